"""Parses a guard, of which any part may be prose."""

import re
from itertools import pairwise
from typing import Literal

from casewright.core.expressions import Expr, Gate, Not, Var
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.side_effects import (
    PureExpression,
    without_side_effects,
)
from casewright.sources.statecharts.readers.labels import outside_brackets

_DEEPEST_PROSE = 20
_CONNECTIVES: dict[Literal["or", "and"], str] = {
    "or": r"\|\||\s(?:or|OR)\s",
    "and": r"&&|\s(?:and|AND)\s",
}
_BETWEEN_CONDITIONS = re.compile(f"({'|'.join(_CONNECTIVES.values())})")
_BACKWARDS = re.compile(r"([^<=>]+)=([<>])([^<=>]+)")
_ORDERED = re.compile(r"(?<![\w.])([\w.]+)\s*[<>](?![<>]|[-=]>)=?\s*([\w.]+)")


def ordered_names(guard: str) -> list[str]:
    """The names, and numbers, on either side of each `<`, `<=`, `>` and `>=`."""
    return [name for sides in _ORDERED.findall(guard) for name in sides]


def parse_guard(text: str, scope: LabelScope) -> PureExpression:
    """A guard as an untyped expression. A part that is no formula is a variable of that name."""
    plain = re.sub(r"^(?:return|if) ", "", normalised(text)).rstrip("; ")
    plain = "".join(_turned_round(part, scope) for part in _BETWEEN_CONDITIONS.split(plain))
    return without_side_effects(_parse_leniently(plain, scope, 0), scope)


def _turned_round(condition: str, scope: LabelScope) -> str:
    """The text with `>=` for a `=>` between numbers, where it is no implication; and so `=<`."""
    if not (match := _BACKWARDS.fullmatch(condition)) or '"' in condition:
        return condition
    left, sign, right = match.groups()
    has_number = any(
        word[0].isdigit() or scope.is_number(word)
        for word in re.findall(r"[\w.]+", re.sub(r"(?<=\w)[(\[].*?[)\]]", "", f"{left} {right}"))
    )
    return f"{left}{sign}={right}" if has_number or sign == "<" else condition


def _parse_leniently(text: str, scope: LabelScope, depth: int) -> Expr:
    if expr := parse_expression(text, scope):
        return expr
    if depth >= _DEEPEST_PROSE:
        return Var(text)
    top = {index for index, _ in outside_brackets(text)}
    for kind, signs in _CONNECTIVES.items():
        cuts = [match.span() for match in re.finditer(signs, text) if match.start() in top]
        spans = pairwise([(0, 0), *cuts, (len(text), 0)])
        parts = [text[start:end].strip() for (_, start), (end, _) in spans]
        if cuts and all(parts):
            return Gate(kind, (*(_parse_leniently(part, scope, depth + 1) for part in parts),))
    is_term = not any(text[index] in "&|^<>=" for index in top)
    if is_term and (negated := re.fullmatch(r"(?i)(?:!|not\s)\s*(.+)", text)):
        return Not(_parse_leniently(negated[1], scope, depth + 1))
    if top == {0} and text[:1] + text[-1:] == "()" and text[1:-1].strip():
        return _parse_leniently(text[1:-1].strip(), scope, depth + 1)
    return Var(text)
