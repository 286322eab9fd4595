"""Values as the cells of a table hold them, such that what is written reads back the same."""

import re
from dataclasses import replace

from casewright.core import types
from casewright.core.diagnostics import InputError, SourceText, refusal
from casewright.core.printing import Notation
from casewright.core.syntax.declarations import is_plain_number, parse_number
from casewright.core.syntax.sofl_literals import read_literal
from casewright.core.syntax.tokens import fold_lookalikes, normal_name
from casewright.core.syntax.value_tables import parse_value_table
from casewright.core.types import NIL, Boolean, Char, Enumeration, Number, Scalar, SeqOf, Type
from casewright.core.values import Character, FloatSpecial, SeqValue, Symbol, Value
from casewright.formats.cell_quoting import is_quoted

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'", "＝", "＋", "－", "＠")
RETIRED_SHEET = "Retired results"
"""The sheet for what a tester wrote beside cases that have since changed or gone."""
REPORT_SHEETS = frozenset(
    {"Summary", "Scenarios", "Missing", "Trace", "Infeasible", "Faults", "Findings", "Variables"}
    | {"Rule trace", "Problems", "Run", RETIRED_SHEET}
)
"""The sheets of our workbooks that hold no tests."""
_TRUE = ("true", "t", "1", "yes", "y", "on", "wahr", "vrai", "verdadero", "真", "○")
_FALSE = ("false", "f", "0", "no", "n", "off", "falsch", "faux", "falso", "偽", "假", "×")
_TRUTH = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)


def escape_formula(text: str) -> str:
    """Text for a CSV cell, after an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text


_SPECIALS = {
    "nan": FloatSpecial.NAN,
    **dict.fromkeys(("inf", "infinity", "∞"), FloatSpecial.INFINITY),
    **dict.fromkeys(("-inf", "-infinity", "-∞"), FloatSpecial.NEGATIVE_INFINITY),
}


def is_truth(text: str) -> bool:
    return text.casefold() in _TRUTH


def parse_truth(source: SourceText) -> bool:
    truth = _TRUTH.get(source.text.casefold(), _TRUTH.get(normal_name(source.text).casefold()))
    if truth is None:
        message = f"'{source.text}' is not a truth value"
        raise refusal("value", message, source.place, "write true or false, T or F, 1 or 0")
    return truth


def parse_value(source: SourceText, declared: Type, *, notation: Notation = "standard") -> Value:
    """A cell's value, of the right kind for `declared`, though perhaps not in its range."""
    values = declared.values if isinstance(declared, Enumeration) else ()
    has_symbols = values and isinstance(values[0], Symbol)
    if notation == "sofl" or has_symbols or not isinstance(declared, Scalar):
        return _parse_sofl(source, declared)
    if (named := _from_value_table(source, declared)) is not None:
        return named
    if isinstance(declared, Boolean):
        return parse_truth(source)
    if isinstance(declared, Number) or (isinstance(declared, Enumeration) and declared.numeric):
        special = _SPECIALS.get(normal_name(source.text).casefold().removeprefix("+"))
        if special and isinstance(declared, Number) and declared.machine:
            return special
        number = parse_number(source)
        if isinstance(declared, Number) and not number and source.text.startswith("-"):
            return FloatSpecial.NEGATIVE_ZERO if declared.specials else declared.cast(0)
        if isinstance(declared, Number) and number in declared:
            return declared.cast(number)
        return number
    text = source.text[1:-1] if is_quoted(source.text) else source.text
    if isinstance(declared, Enumeration) and text not in declared.values:
        key = normal_name(text).casefold()
        alike = [value for value in declared.values if str(value).casefold() == key]
        if not alike and declared.open and key in _TRUTH:  # `Y`, where a requirement says `yes`.
            alike = [v for v in declared.values if _TRUTH.get(str(v).casefold()) is _TRUTH[key]]
        return alike[0] if len(alike) == 1 else text
    return text


def is_value_name(text: str, declared: Type) -> bool:
    """Whether a cell gives a value by its name in a value table, and not as a number."""
    try:
        return _from_value_table(SourceText(text), declared) is not None
    except InputError:  # It names several.
        return True


def _from_value_table(source: SourceText, declared: Type) -> Value | None:
    """The value that a cell gives by its name, its number, or both as in `1=R` and `R (1)`."""
    if not (table := types.named_values(declared)):
        return None
    text = normal_name(source.text)
    entries = types.values_named(text[1:-1] if is_quoted(text) else text, declared)
    if is_plain_number(text):
        if not isinstance(declared, Enumeration):
            return None
        entries = [entry for entry in table if entry.low == parse_number(source)]
    elif not entries:
        both = re.fullmatch(r"(\S+) \((.+)\)", text)
        flipped = f"{both[1]}={both[2]}" if both and is_plain_number(both[1]) else text
        entries = [e for e in parse_value_table(replace(source, text=flipped)) if e in table]
    if not entries:
        return None
    if entries[1:] or entries[0].low != entries[0].high:
        message = f"'{source.text}' stands for several values"
        raise refusal("value", message, source.place, "write the number instead")
    if isinstance(declared, Enumeration):
        return entries[0].name
    return bool(entries[0].low) if isinstance(declared, Boolean) else entries[0].low


def _parse_sofl(source: SourceText, declared: Type) -> Value:
    """A SOFL literal, or one number, truth value or string as a spreadsheet would write it."""
    kinds = [member for member in types.members_of(declared) if member != NIL]
    plain = source.text != "nil" and len(kinds) == 1
    if plain and isinstance(kinds[0], Boolean | Number) and "/" not in source.text:
        return parse_value(source, kinds[0])
    if (
        plain
        and kinds[0] == SeqOf(Char())
        and not fold_lookalikes(source.text).startswith(('"', "["))
    ):
        return SeqValue.of_text(source.text)
    if plain and kinds[0] == Char() and len(source.text) == 1:
        return Character(ord(source.text))
    return read_literal(source, declared)


def is_unnamed(value: Value, declared: Type) -> bool:
    """Whether `value` is in an inferred enumeration only because that takes any text."""
    if not isinstance(declared, Enumeration) or value in declared.values:
        return False
    truths = {_TRUTH.get(str(option).casefold()) for option in (value, *declared.values)}
    return truths != {True, False} and not re.fullmatch("other[0-9]*", str(value))
