"""Expressions as text, in the one spelling that reports use for each notation."""

import re
from collections.abc import Iterable
from typing import Literal, assert_never

from casewright.core.expressions import (
    Apply,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Member,
    Not,
    Var,
)
from casewright.core.values import Symbol, is_number, show_value

Notation = Literal["standard", "sofl"]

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
    r"(?is)(?!(and|or|not|xor|implies|iff|in|true|false)$|[0-9])([^\0-\x7f]|[\w.]|\[[0-9]+\])++(\(.*\))?"
)
_SIGNS: dict[Notation, dict[str, str]] = {
    "standard": {"implies": "->", "iff": "<->"},
    "sofl": {"implies": "=>", "iff": "<=>", "xor": "<>", "!=": "<>"},
}
_BRACKETS = {"set": "{}", "seq": "[]", "map": "{}"}

_Spelling = tuple[str, int]
"""Text, and how tightly it holds together."""


def show(expr: Expr, notation: Notation = "standard") -> str:
    """Text that parses back to `expr`."""
    return _Printer(notation).show(expr)


class _Printer:
    def __init__(self, notation: Notation) -> None:
        self._sofl, self._signs = notation == "sofl", _SIGNS[notation]

    def show(self, expr: Expr, context: int = 0) -> str:
        text, binding = self._spell(expr)
        return f"({text})" if binding < context else text

    def _commas(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(map(self.show, exprs))

    def _infix(self, sign: str, left: Expr, right: Expr, binding: int) -> _Spelling:
        chains = binding > BINDING["compare"]
        sides = self.show(left, binding + (not chains)), self.show(right, binding + 1)
        return f" {self._signs.get(sign, sign)} ".join(sides), binding

    def _spell(self, expr: Expr) -> _Spelling:
        match expr:
            case Const(name=str(name)) | Bound(name):
                return name, _TIGHTEST
            case Const(str(text), bare=False) if not isinstance(text, Symbol):
                return (f"'{text}'" if '"' in text else f'"{text}"'), _TIGHTEST
            case Const(value):
                quotient = is_number(value) and "/" in show_value(value)
                return show_value(value), BINDING["/"] if quotient else _TIGHTEST
            case Var(name):
                return name if self._sofl or _PLAIN_NAME.fullmatch(name) else f"`{name}`", _TIGHTEST
            case Not(operand):
                return f"not {self.show(operand, _TIGHTEST)}", BINDING["not"]
            case Gate(kind, operands):
                # Mixed connectives get brackets even where precedence would do without.
                context = _TIGHTEST if self._sofl and kind == "xor" else BINDING["not"]
                parts = [self.show(operand, context) for operand in operands]
                return f" {self._signs.get(kind, kind)} ".join(parts), BINDING[kind]
            case Compare(relation, left, right):
                return self._infix(relation, left, right, BINDING["compare"])
            case Member(element, options, set_name):
                among = set_name or f"{{{self._commas(options)}}}"
                left_side = self.show(element, BINDING["compare"] + 1)
                return f"{left_side} in {among}", BINDING["compare"]
            case Call(definition, arguments):
                return f"{definition.name}({self._commas(arguments)})", _TIGHTEST
            case Defined(operand):
                return f"defined({self.show(operand)})", _TIGHTEST
            case Conditional(test, then, otherwise):
                return (
                    f"if {self.show(test)} then {self.show(then, 1)} else {self.show(otherwise)}",
                    0,
                )
            case Binding():
                return self._binding(expr)
            case Apply():
                return self._operation(expr)
            case _:
                assert_never(expr)

    def _binding(self, expr: Binding) -> _Spelling:
        binders = ", ".join(
            f"{binder.name}: {binder.type or (binder.domain and self.show(binder.domain, 1))}"
            for binder in expr.binders
        )
        if expr.kind not in _BRACKETS:
            return f"{expr.kind}[{binders}] | {self.show(expr.condition)}", 0
        result = " -> ".join(self.show(each, 1) for each in expr.results)
        condition = f" & {self.show(expr.condition)}" * (expr.condition != Const(True))
        return f"{result} | {binders}{condition}".join(_BRACKETS[expr.kind]), _TIGHTEST

    def _operation(self, expr: Apply) -> _Spelling:
        match expr.name, expr.arguments:
            case "negate", (operand,):
                return f"-{self.show(operand, _TIGHTEST)}", BINDING["negate"]
            case sign, (left, right) if sign in BINDING:
                return self._infix(sign, left, right, BINDING[sign])
            case "as", (value,):
                return self._spell(value)
            case "inset" | "notin", (left, right):
                return self._infix(expr.name, left, right, BINDING["compare"])
            case "between", (element, *ends):
                whole = Apply("set range", tuple(ends))
                return self._infix("inset", element, whole, BINDING["compare"])
            case "div" | "rem" | "mod", (left, right):
                return self._infix(expr.name, left, right, BINDING["*"])
            case "**", _:
                sides = (self.show(argument, _TIGHTEST) for argument in expr.arguments)
                return " ** ".join(sides), BINDING["negate"]
        return self._closed(expr), _TIGHTEST

    def _closed(self, expr: Apply) -> str:
        """An operation that ends in a bracket or a name."""
        name, arguments = str(expr.name), expr.arguments
        match name, expr.detail:
            case "undefined", _:
                return name
            case "set" | "seq", _:
                return self._commas(arguments).join(_BRACKETS[name])
            case "set range" | "seq range", _:
                return ", ..., ".join(map(self.show, arguments)).join(_BRACKETS[name[:3]])
            case "map", _:
                pairs = zip(arguments[::2], arguments[1::2], strict=True)
                maplets = (" -> ".join(self.show(each, 1) for each in pair) for pair in pairs)
                return f"{{{', '.join(maplets) or '->'}}}"
            case "index" | "slice" | "lookup", _:
                return f"{self.show(arguments[0], _TIGHTEST)}({self._commas(arguments[1:])})"
            case "field", (composite, at):
                selector = f".{composite.fields[at]}" if composite.fields else f"({at + 1})"
                return self.show(arguments[0], _TIGHTEST) + selector
            case "modify", (composite, positions):
                labels = (composite.fields[at] if composite.fields else at + 1 for at in positions)
                changes = zip(labels, map(self.show, arguments[1:]), strict=True)
                listing = ", ".join(f"{label} -> {value}" for label, value in changes)
                return f"modify({self.show(arguments[0])}, {listing})"
            case "make", composite:
                name = f"mk_{composite.name}"
            case "is", wanted:
                name = f"is_{wanted}"
        return f"{name}({self._commas(arguments)})"
