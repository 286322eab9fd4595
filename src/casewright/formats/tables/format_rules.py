"""Evaluates the usual rules of conditional formats, where Excel and LibreOffice agree on them."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from casewright.formats.tables.number_formats import COMPARISONS

Stored = bool | float | str | None
"""The value of a cell, which is None if it is blank."""

_TOKEN = re.compile(r'"(?:[^"]|"")*"|<[=>]|>=|[\w$.-]+\(?|\S')
_REFERENCE = re.compile(r"(\$?)([A-Z]{1,3})(\$?)([0-9]{1,7})")
_NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+")
_MOST_TOKENS = 200
_OPERATORS = {
    "equal": "=",
    "notEqual": "<>",
    "lessThan": "<",
    "lessThanOrEqual": "<=",
    "greaterThan": ">",
    "greaterThanOrEqual": ">=",
}
_WITH_FORMULA = ("expression", "containsText", "notContainsText")


class Unknown(Exception):
    """The value of a rule is not known."""


class _NoValue(Exception):
    """The spreadsheet's error `#VALUE!`, under which a rule does not apply."""


@dataclass(frozen=True, slots=True)
class Reference:
    """A cell, as the first cell of the rule's range refers to it."""

    letters: str
    row: int
    has_fixed_column: bool
    has_fixed_row: bool


@dataclass(frozen=True, slots=True)
class _Call:
    """A function or a comparison."""

    name: str
    arguments: Sequence["Formula"]


Formula = Stored | Reference | _Call


def parse(rule: Element, first_cell: str) -> tuple[Formula, int] | None:
    """The formula of a `cfRule` element and its size, or None if it cannot be read."""
    text = rule.findtext("{*}formula") or rule.findtext("{*}f", "")
    if rule.get("type") == "cellIs" and (operator := _OPERATORS.get(rule.get("operator", ""))):
        text = f"{first_cell}{operator}({text})"
    elif rule.get("type") not in _WITH_FORMULA:
        return None
    tokens = _TOKEN.findall(text.removeprefix("="))[::-1]
    with contextlib.suppress(Unknown, IndexError):
        if (size := len(tokens)) <= _MOST_TOKENS:
            formula = _comparison(tokens)
            return None if tokens else (formula, size)
    return None


def _comparison(tokens: list[str]) -> Formula:
    """The next token is the last of `tokens`."""
    left = _operand(tokens)
    if tokens and tokens[-1] in COMPARISONS:
        return _Call(tokens.pop(), [left, _operand(tokens)])
    return left


def _operand(tokens: list[str]) -> Formula:
    word = (token := tokens.pop()).upper()
    if token.startswith('"') and token[1:]:
        return token[1:-1].replace('""', '"')
    if word.endswith("("):
        arguments = [] if tokens[-1] == ")" else [_comparison(tokens)]
        while (separator := tokens.pop()) == ",":
            arguments.append(_comparison(tokens))
        if separator == ")":
            return _Call(word[:-1], arguments)
    elif word in ("TRUE", "FALSE"):
        return word == "TRUE"
    elif _NUMBER.fullmatch(word):
        return float(word)
    elif cell := _REFERENCE.fullmatch(word):
        return Reference(cell[2], int(cell[4]), bool(cell[1]), bool(cell[3]))
    raise Unknown


def holds(rule: Formula, cell: Callable[[Reference], Stored]) -> bool | None:
    """Whether the rule applies, or None if that is unknown. `cell` may raise `Unknown`."""
    try:
        return _truth(_value(rule, cell))
    except _NoValue:
        return False
    except Unknown:
        return None


def _value(formula: Formula, cell: Callable[[Reference], Stored]) -> Stored:
    if isinstance(formula, Reference):
        return cell(formula)
    if not isinstance(formula, _Call):
        return formula
    try:
        values = [_value(argument, cell) for argument in formula.arguments]
    except _NoValue:
        if formula.name in ("ISERROR", "ISNUMBER", "ISBLANK"):
            return formula.name == "ISERROR"
        if formula.name in ("", "AND", "OR", "NOT", "SEARCH", *COMPARISONS):
            raise
        raise Unknown from None  # Such as IFERROR.
    return _apply(formula.name, values)


def _apply(name: str, values: Sequence[Stored]) -> Stored:
    match name, values:
        case "", [value]:
            return value
        case "TRUE" | "FALSE", []:
            return name == "TRUE"
        case "AND" | "OR", _:
            if not (truths := [_truth(value) for value in values if value is not None]):
                raise _NoValue
            return all(truths) if name == "AND" else any(truths)
        case "NOT", [value]:
            return not _truth(value)
        case "ISBLANK", [value]:
            return value is None
        case "ISERROR", [_]:
            return False
        case "ISNUMBER", [value] if not isinstance(value, bool):
            return isinstance(value, float)
        case "SEARCH", [str(part), text] if re.fullmatch("[^*?~]+", part):  # No wildcards.
            if (at := _text(text).lower().find(part.lower())) < 0:
                raise _NoValue
            return at + 1.0
        case _, [left, right] if name in COMPARISONS:
            return _compare(name, left, right)
    raise Unknown


def _truth(value: Stored) -> bool:
    if isinstance(value, str) and value:
        raise Unknown
    return bool(value)


def _text(value: Stored) -> str:
    """How a truth value or a fraction is spelt depends on the spreadsheet's language."""
    if isinstance(value, bool) or (isinstance(value, float) and not value.is_integer()):
        raise Unknown
    return f"{value:.15g}" if isinstance(value, float) else value or ""


def _compare(operator: str, left: Stored, right: Stored) -> bool:
    """A blank is 0, false or the empty text, and no text equals a number."""
    if left is None:
        left = 0.0 if right is None else type(right)()
    if right is None:
        right = type(left)()
    if isinstance(left, str) or isinstance(right, str):
        if operator not in ("=", "<>"):
            raise Unknown
        is_equal = type(left) is type(right) and str(left).lower() == str(right).lower()
        return is_equal == (operator == "=")
    # In Excel a truth value is greater than any number, but in LibreOffice it is 0 or 1.
    keys = [(isinstance(value, bool), float(f"{value:.15g}")) for value in (left, right)]
    in_excel = COMPARISONS[operator](*keys)
    if in_excel != COMPARISONS[operator](keys[0][1], keys[1][1]):
        raise Unknown
    return bool(in_excel)
