"""Reads a variable's value from a cell of a test, in the variable's own unit."""

import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from casewright.core.diagnostics import Diagnostic, InputError, SourceText, refusal
from casewright.core.machine.st_literals import parse_literal
from casewright.core.machine.st_types import unit_of_time
from casewright.core.types import Boolean, Enumeration, Number, Variable
from casewright.core.units import conversion_between, is_unit, same_unit, split_quantity
from casewright.core.units.adoption import may_have_unit
from casewright.core.units.quantities import show_amount
from casewright.core.values import (
    FloatSpecial,
    Mark,
    Numeric,
    Value,
    decimal_places,
    is_number,
    listed,
    show_value,
)
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import is_value_name, parse_value

_C_LITERAL = re.compile(
    r"(?i)(?P<integer>-?(?:0x[0-9a-f]{1,32}|0b[01]{1,64}|0|[1-9][0-9]{0,31}))(?:u?l{0,2}|l{1,2}u)"
    r"|(?P<real>-?[0-9]+\.[0-9]+(?:e[-+]?[0-9]+)?)f"
)
_PLAIN_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]{0,19}))(?:\.([0-9]{1,20}))?")
_FRACTION = re.compile(r"(-?[0-9]{1,40})/([1-9][0-9]{0,39})")
_DOUBLE_PRECISION = Fraction(1, 10**13)


CellDecoder = Callable[[SourceText, Variable, str], Value]
"""Gives the value in a cell whose column has some unit, in range or not. Raises `InputError`."""


def plain_number(text: str, variable: Variable, column_unit: str) -> Numeric | None:
    """The value of a cell such as `12` or `-0.5`. None for any that needs `read_cell`."""
    declared = variable.type
    if not (isinstance(declared, Number) and column_unit in ("", variable.unit)):
        return None
    if declared.names or not (parts := _PLAIN_NUMBER.fullmatch(text)):
        return None
    whole, decimals = parts.groups("")
    number = Fraction(int(whole + decimals), 10 ** len(decimals)) if decimals else int(whole)
    is_negative_zero = whole == "-0" and not number
    return declared.cast(number) if number in declared and not is_negative_zero else None


def decode_cell(source: SourceText, variable: Variable, column_unit: str) -> Value:
    """The `CellDecoder` for the types of requirements."""
    numeral, unit = _numeral_and_unit(source.text, variable, column_unit)
    return _converted(replace(source, text=numeral), unit, variable)


def read_cell(
    source: SourceText, variable: Variable, column_unit: str, decode: CellDecoder = decode_cell
) -> Value | Diagnostic:
    """The value, or why the cell has none that the variable can take."""
    if source.text in DASHES and Mark.NIL in variable.type:
        return Mark.NIL
    if source.text in ("", *DASHES):
        hint = "a condition that is skipped still needs a value"
        return Diagnostic("value", f"the row gives '{variable.name}' no value", source.place, hint)
    try:
        value = decode(source, variable, column_unit)
    except InputError as error:
        return error.diagnostic
    if value in variable.type:
        return value
    problem = f"'{source.text}' is outside `{variable}`"
    hint = "declare the variable, if that guess is wrong" if variable.inferred else ""
    if is_number(value) and (typed := as_typed(source.text, variable, column_unit)):
        where, declared = "outside", variable.type
        spacing = declared.spacing if isinstance(declared, Number) else None
        near = declared.around(value, spacing) if isinstance(declared, Number) and spacing else []
        if len(near) == 2:
            where = f"between the values {listed([*map(show_value, near)])} of"
            hint = f"nothing is rounded: give the value in {variable.unit}, or declare a real"
        problem = f"'{typed}' is {show_amount(value, variable.unit)}, {where} `{variable}`"
    message = f"{problem}, so the row does not count"
    return Diagnostic("outside", message, source.place, hint, "warning")


def as_typed(text: str, variable: Variable, column_unit: str) -> str:
    """The quantity in a cell with its unit, if that is not the variable's; otherwise nothing."""
    numeral, unit = _numeral_and_unit(text, variable, column_unit)
    if not (unit and variable.unit) or same_unit(unit, variable.unit):
        return ""
    if split_quantity(text) == (numeral, unit):
        return text
    # A cell such as `NaN` would not be read back with a unit after it.
    return typed if split_quantity(typed := f"{numeral} {unit}")[1] else ""


def _is_iec_literal(text: str) -> bool:
    """Whether it is written like `16#FF` or `T#5s`."""
    prefix, sign, _ = text.partition("#")
    return bool(sign) and prefix.replace("_", "").isalnum()


def _without_c_notation(text: str, variable: Variable) -> str:
    """A literal such as `0x10U` or `1.5f` as a plain number, and any other text itself."""
    declared, literal = variable.type, _C_LITERAL.fullmatch(text)
    is_coded = isinstance(declared, Enumeration) and (declared.codes or declared.numeric)
    if not (literal and (is_coded or isinstance(declared, Number | Boolean))):
        return text
    if (suffix := split_quantity(text)[1]) in ("F", "L", "l"):  # It may be a unit.
        is_on_machine = isinstance(declared, Number) and declared.machine
        if not is_on_machine or (variable.unit and conversion_between(suffix, variable.unit)):
            return text
    return literal["real"] or str(int(literal["integer"], 0))


def _numeral_and_unit(text: str, variable: Variable, column_unit: str) -> tuple[str, str]:
    """The parts of a cell. Its own unit goes before that of its column."""
    if is_value_name(text, variable.type):  # It stands for a value in the variable's own unit.
        return text, ""
    text = _without_c_notation(text, variable)
    if not may_have_unit(variable.type) or (_is_iec_literal(text) and unit_of_time(variable.type)):
        return text, ""
    numeral, unit = (text, "") if _is_iec_literal(text) else split_quantity(text)
    if unit and (variable.unit or (unit != "%" and is_unit(unit))):
        return numeral, unit
    return text, column_unit if variable.unit else ""


def _converted(numeral: SourceText, unit: str, variable: Variable) -> Value:
    declared = variable.type
    value: Value
    if isinstance(declared, Number) and _is_iec_literal(numeral.text):
        value = parse_literal(numeral, declared.machine)
    elif isinstance(declared, Number) and decimal_places(declared.step or 1) is None:
        value = _on_endless_step(numeral, declared)
    else:
        value = parse_value(numeral, declared)
    if not unit:
        return value
    if not variable.unit:
        message = f"this cell is in {unit}, but '{variable.name}' has no unit"
        hint = f"declare its unit, or head the column '{variable.name} ({unit})'"
        raise refusal("unit", message, numeral.place, hint)
    if not (conversion := conversion_between(unit, variable.unit)):
        message = f"this cell is in {unit}, but '{variable.name}' is in {variable.unit}"
        raise refusal("unit", message, numeral.place, "these cannot be converted")
    if value is FloatSpecial.NEGATIVE_ZERO and conversion.offset:
        value = 0
    if not is_number(value):  # NaN and the infinities are the same in any unit.
        return value
    number = conversion(value)
    return declared.cast(number) if isinstance(declared, Number) and number in declared else number


def _on_endless_step(numeral: SourceText, declared: Number) -> Value:
    """A value of a type with a step such as 100/255: a fraction, or what a double holds of one."""
    if fraction := _FRACTION.fullmatch(numeral.text):
        return Fraction(int(fraction[1]), int(fraction[2]))
    if not is_number(value := parse_value(numeral, declared)):
        return value
    near = declared.nearest(value)
    return near if abs(Fraction(near - value)) <= abs(Fraction(near)) * _DOUBLE_PRECISION else value
