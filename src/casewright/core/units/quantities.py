"""Single numbers with units, as cells, bounds and durations have them."""

import re
from dataclasses import dataclass
from fractions import Fraction

from casewright.core.syntax.tokens import UNIT, fold_lookalikes, normal_name
from casewright.core.units.registry import alike
from casewright.core.values import Numeric, decimal_places, show_value

_QUANTITY = re.compile(
    rf"(?![-+]?0[xXbB][0-9a-fA-F])([-+]?[0-9.,]++(?:[eE][-+]?[0-9]+)?+)\s*({UNIT})"
)


@dataclass(frozen=True, slots=True)
class UnitConversion:
    """Takes a number from one unit to another."""

    factor: Fraction = Fraction(1)
    offset: Fraction = Fraction()

    def __call__(self, number: Numeric) -> Numeric:
        if self == UnitConversion():
            return number
        return simplest(number * self.factor + self.offset)


def simplest(number: Numeric) -> Numeric:
    """The number as an `int`, if it is whole."""
    return int(number) if number.denominator == 1 else number


def conversion_between(
    source: str, target: str, *, of_difference: bool = False
) -> UnitConversion | None:
    """The exact conversion, or None if the units are unlike. A difference takes no offset."""
    if normal_name(source) == normal_name(target):
        return UnitConversion()
    if not (pair := alike(source, target)):
        return None
    old, new = pair
    offset = Fraction() if of_difference else old.offset_to(new)
    return UnitConversion(old.scale / new.scale, offset)


def split_quantity(text: str) -> tuple[str, str]:
    """The numeral and the unit of `25 mph`. Any other text is returned whole, with no unit."""
    match = _QUANTITY.fullmatch(fold_lookalikes(text).strip())
    return (match[1], normal_name(match[2])) if match else (text, "")


def show_amount(number: Numeric, unit: str = "") -> str:
    """A quantity for a message: in full if that is short, and otherwise its first digits."""
    is_short = decimal_places(Fraction(number)) in range(13) or abs(Fraction(number)) > 10**15
    digits = show_value(number).removesuffix(".0") if is_short else f"about {float(number):.7g}"
    return f"{digits} {unit}".rstrip()
