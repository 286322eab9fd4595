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


class UnknownValue(Exception):
    """The value of a rule is not known."""


class _CellValueError(Exception):
    """The spreadsheet's error `#VALUE!`, under which a rule does not apply."""


@dataclass(frozen=True, slots=True)
class CellReference:
    """A cell, as the first cell of the rule's range refers to it."""

    letters: str
    row: int
    has_fixed_column: bool
    has_fixed_row: bool


@dataclass(frozen=True, slots=True)
class _FormulaCall:
    """A function or a comparison."""

    name: str
    arguments: Sequence["RuleFormula"]


RuleFormula = Stored | CellReference | _FormulaCall


def parse(rule: Element, first_cell: str) -> tuple[RuleFormula, int]:
    """The formula of a `cfRule` element and its size, which is 0 if it cannot be read."""
    text = rule.findtext("{*}formula") or rule.findtext("{*}f", "")
    if rule.get("type") == "cellIs" and (operator := _OPERATORS.get(rule.get("operator", ""))):
        text = f"{first_cell}{operator}({text})"
    elif rule.get("type") not in _WITH_FORMULA:
        return None, 0
    tokens = _TOKEN.findall(text.removeprefix("="))[::-1]
    with contextlib.suppress(UnknownValue, IndexError):
        if (size := len(tokens)) <= _MOST_TOKENS:
            formula = _comparison(tokens)
            return formula, 0 if tokens else size
    return None, 0


def _comparison(tokens: list[str]) -> RuleFormula:
    """Parses an operand or a comparison of two, taking tokens from the end of the list."""
    left = _operand(tokens)
    if tokens and tokens[-1] in COMPARISONS:
        return _FormulaCall(tokens.pop(), [left, _operand(tokens)])
    return left


def _operand(tokens: list[str]) -> RuleFormula:
    word = (token := tokens.pop()).upper()
    if token.startswith('"') and token[1:]:
        return token[1:-1].replace('""', '"')
    if word.endswith("("):
        arguments = [] if tokens[-1] == ")" else [_comparison(tokens)]
        while (separator := tokens.pop()) == ",":
            arguments.append(_comparison(tokens))
        if separator == ")":
            return _FormulaCall(word[:-1], arguments)
    elif word in ("TRUE", "FALSE"):
        return word == "TRUE"
    elif _NUMBER.fullmatch(word):
        return float(word)
    elif cell := _REFERENCE.fullmatch(word):
        return CellReference(cell[2], int(cell[4]), bool(cell[1]), bool(cell[3]))
    raise UnknownValue


def holds(rule: RuleFormula, cell: Callable[[CellReference], Stored]) -> bool | None:
    """Whether the rule applies, or None if that is unknown. `cell` may raise `UnknownValue`."""
    try:
        return _truth(_evaluate(rule, cell))
    except _CellValueError:
        return False
    except UnknownValue:
        return None


def _evaluate(formula: RuleFormula, cell: Callable[[CellReference], Stored]) -> Stored:
    if isinstance(formula, CellReference):
        return cell(formula)
    if not isinstance(formula, _FormulaCall):
        return formula
    try:
        values = [_evaluate(argument, cell) for argument in formula.arguments]
    except _CellValueError:
        if formula.name in ("ISERROR", "ISNUMBER", "ISBLANK"):
            return formula.name == "ISERROR"
        if formula.name in ("", "AND", "OR", "NOT", "SEARCH", *COMPARISONS):
            raise
        raise UnknownValue from None  # Such as IFERROR.
    return _call_function(formula.name, values)


def _call_function(name: str, values: Sequence[Stored]) -> Stored:
    match name, values:
        case "", [value]:
            return value
        case "TRUE" | "FALSE", []:
            return name == "TRUE"
        case "AND" | "OR", _:
            if not (truths := [_truth(value) for value in values if value is not None]):
                raise _CellValueError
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
            if (index := _text(text).lower().find(part.lower())) < 0:
                raise _CellValueError
            return index + 1.0
        case _, [left, right] if name in COMPARISONS:
            return _compare(name, left, right)
    raise UnknownValue


def _truth(value: Stored) -> bool:
    if isinstance(value, str) and value:
        raise UnknownValue
    return bool(value)


def _text(value: Stored) -> str:
    """A value as text. Unknown for a truth value or fraction, whose spelling is by language."""
    if isinstance(value, bool) or (isinstance(value, float) and not value.is_integer()):
        raise UnknownValue
    return f"{value:.15g}" if isinstance(value, float) else value or ""


def _compare(operator: str, left: Stored, right: Stored) -> bool:
    """Compares as a spreadsheet does: a blank is 0, false or "", and no text equals a number."""
    if left is None:
        left = 0.0 if right is None else type(right)()
    if right is None:
        right = type(left)()
    if isinstance(left, str) or isinstance(right, str):
        if operator not in ("=", "<>"):
            raise UnknownValue
        is_equal = type(left) is type(right) and str(left).lower() == str(right).lower()
        return is_equal == (operator == "=")
    # In Excel a truth value is greater than any number, but in LibreOffice it is 0 or 1.
    keys = [(isinstance(value, bool), float(f"{value:.15g}")) for value in (left, right)]
    in_excel = COMPARISONS[operator](*keys)
    if in_excel != COMPARISONS[operator](keys[0][1], keys[1][1]):
        raise UnknownValue
    return bool(in_excel)
