"""The preconditions of a function, from its docstring and from `--assume`."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence, Set

from casewright.core.diagnostics import Place, refusal
from casewright.sources.python.syntax.ast_queries import bound_in, find_all
from casewright.sources.python.syntax.outline import Function

_LINE = re.compile(r"(?im)^\s*(?::?pre(?:condition)?\s*:|@requires\b\s*:?)[ \t]*(.*?)\s*;?$")


def parse_condition(text: str, place: Place) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        message = f"the precondition '{text}' is not a Python expression"
        hint = "write it on one line, as in x > 0 and y == 1"
        raise refusal("syntax", message, place, hint) from None


def unknown_names(condition: ast.expr, function: Function, module_names: Set[str]) -> list[str]:
    known = {*bound_in(function.args, condition), *module_names, *vars(builtins)}
    return [name for name in _names(condition) if name not in known]


def _names(condition: ast.expr) -> list[str]:
    return [node.id for node in find_all(condition, ast.Name)]


def applies_to(assumption: ast.expr, function: Function, module_names: Set[str]) -> bool:
    parameters = set(bound_in(function.args)).intersection(_names(assumption))
    return bool(parameters) and not unknown_names(assumption, function, module_names)


def from_docstring(function: Function, file: str, module_names: Set[str]) -> list[ast.expr]:
    """The preconditions that the docstring states. Raises `InputError` for a bad one."""
    text, conditions = ast.get_docstring(function, clean=False) or "", []
    for line in _LINE.finditer(text):
        place = Place(file, function.body[0].lineno + text.count("\n", 0, line.start(1)))
        conditions.append(condition := parse_condition(line[1], place))
        for name in unknown_names(condition, function, module_names):
            message = f"the precondition speaks of '{name}', which is no parameter"
            raise refusal("unknown-name", message, place)
    return conditions


def conjuncts(conditions: Sequence[ast.expr]) -> Iterator[ast.expr]:
    for condition in conditions:
        match condition:
            case ast.BoolOp(ast.And(), parts):
                yield from conjuncts(parts)
            case ast.Compare(first, operators, rights):
                for left, operator, right in zip([first, *rights], operators, rights, strict=False):
                    yield ast.Compare(left, [operator], [right])
            case _:
                yield condition
