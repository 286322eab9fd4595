"""Expressions as text, in the one spelling that reports use."""

import re
from typing import assert_never

from casewright.core.expressions import Apply, Compare, Const, Expr, Gate, Member, Not, Var
from casewright.core.values import show_value

BINDING = {
    "iff": 1,
    "implies": 2,
    "or": 3,
    "xor": 4,
    "and": 5,
    "not": 6,
    "compare": 7,
    "+": 8,
    "-": 8,
    "*": 9,
    "/": 9,
    "%": 9,
    "negate": 10,
}
"""How tightly each operator holds its operands. The parser reads by the same table."""

_TIGHTEST = max(BINDING.values()) + 1
_PLAIN_NAME = re.compile(
    r"(?is)(?!(and|or|not|xor|implies|iff|in|true|false)$|[0-9])([^\0-\x7f]|[\w.]|\[[0-9]+\])+(\(.*\))?"
)
_SIGNS = {"implies": "->", "iff": "<->"}


def show(expr: Expr) -> str:
    """Text that parses back to `expr`."""
    return _show(expr, 0)


def _show(expr: Expr, context: int) -> str:
    text, binding = _spell(expr)
    return f"({text})" if binding < context else text


def _spell(expr: Expr) -> tuple[str, int]:
    operand_of_relation = BINDING["compare"] + 1
    match expr:
        case Const(str(text), bare=False):
            return (f"'{text}'" if '"' in text else f'"{text}"'), _TIGHTEST
        case Const(value):
            return show_value(value), _TIGHTEST
        case Var(name):
            return (name if _PLAIN_NAME.fullmatch(name) else f"`{name}`"), _TIGHTEST
        case Not(operand):
            return f"not {_show(operand, _TIGHTEST)}", BINDING["not"]
        case Gate(kind, operands):
            # Mixed connectives get brackets even where precedence would do without.
            parts = [_show(each, BINDING["not"]) for each in operands]
            return f" {_SIGNS.get(kind, kind)} ".join(parts), BINDING[kind]
        case Compare(relation, left, right):
            sides = [_show(each, operand_of_relation) for each in (left, right)]
            return f" {relation} ".join(sides), BINDING["compare"]
        case Member(element, options, set_name):
            among = set_name or "{" + ", ".join(map(show, options)) + "}"
            return f"{_show(element, operand_of_relation)} in {among}", BINDING["compare"]
        case Apply("negate", arguments):
            return f"-{_show(arguments[0], _TIGHTEST)}", BINDING["negate"]
        case Apply(sign, (left, right)) if sign in BINDING:
            binding = BINDING[sign]
            return f"{_show(left, binding)} {sign} {_show(right, binding + 1)}", binding
        case Apply(function, arguments):
            return f"{function}({', '.join(map(show, arguments))})", _TIGHTEST
        case _:
            assert_never(expr)
