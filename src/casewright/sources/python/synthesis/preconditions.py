"""The preconditions of a function, from its docstring and from `--assume`."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence, Set

from casewright.core.diagnostics import Place, refusal
from casewright.sources.python.bindings import bound_in
from casewright.sources.python.outline import Function

_LINE = re.compile(r"(?im)^\s*(?::?pre(?:condition)?\s*:|@requires\b\s*:?)[ \t]*(.*?)\s*;?$")


def parse_condition(text: str, place: Place) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        message = f"the precondition '{text}' is not a Python expression"
        raise refusal(
            "syntax", message, place, "write it on one line, as in x > 0 and y == 1"
        ) from None


def unknown_names(condition: ast.expr, function: Function, module_names: Set[str]) -> list[str]:
    known = {*bound_in(function.args, condition), *module_names, *vars(builtins)}
    return [name for name in _names(condition) if name not in known]


def _names(condition: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(condition) if isinstance(node, ast.Name)]


def applies(assumption: ast.expr, function: Function, module_names: Set[str]) -> bool:
    own = set(bound_in(function.args)).intersection(_names(assumption))
    return bool(own) and not unknown_names(assumption, function, module_names)


def documented(function: Function, file: str, module_names: Set[str]) -> list[ast.expr]:
    text, found = ast.get_docstring(function, clean=False) or "", []
    for line in _LINE.finditer(text):
        place = Place(file, function.body[0].lineno + text.count("\n", 0, line.start(1)))
        found.append(condition := parse_condition(line[1], place))
        for name in unknown_names(condition, function, module_names):
            raise refusal(
                "unknown-name", f"the precondition speaks of '{name}', which is no parameter", place
            )
    return found


def conjuncts(conditions: Sequence[ast.expr]) -> Iterator[ast.expr]:
    for condition in conditions:
        match condition:
            case ast.BoolOp(ast.And(), parts):
                yield from conjuncts(parts)
            case ast.Compare(left, operators, rights):
                sides = [left, *rights]
                yield from (
                    ast.Compare(sides[at], [op], [sides[at + 1]]) for at, op in enumerate(operators)
                )
            case _:
                yield condition
