"""Values and how they are written. Arithmetic is exact: a real is a fraction, never a float."""

from collections.abc import Mapping
from fractions import Fraction

Numeric = int | Fraction
Value = bool | int | Fraction | str
"""An enumeration's value is its name."""

Inputs = Mapping[str, Value]


def is_number(value: Value) -> bool:
    return not isinstance(value, bool | str)


def decimal_places(number: Numeric) -> int | None:
    """How many digits `number` needs after the point, or None if they never end."""
    enough = range(number.denominator.bit_length())
    return next((places for places in enough if 10**places % number.denominator == 0), None)


def show_value(value: Value) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case Fraction() if (places := decimal_places(value)) is not None:
            places = max(places, 1)
            whole, part = divmod(int(abs(value) * 10**places), 10**places)
            return f"{'-' if value < 0 else ''}{whole}.{part:0{places}}"
        case _:
            return str(value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: list[str]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
