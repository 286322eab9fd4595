"""The physical values of a scaled signal, whose list may have rounded its factor and limits."""

import math
from dataclasses import dataclass
from fractions import Fraction

from casewright.core.values import Numeric, decimal_places

_DOUBLE_DIGITS = 14
_LARGEST_DENOMINATOR = 2**17
_LEAST_ROUNDED_DIGITS = 3


@dataclass(frozen=True, slots=True)
class Scaling:
    """Takes a raw integer to `raw * factor + offset`."""

    factor: Numeric
    offset: Numeric

    def __call__(self, raw: Numeric) -> Numeric:
        return raw * self.factor + self.offset

    def last_within(self, limit: Numeric, end: Numeric | None, *, is_upper: bool) -> Numeric:
        """The outermost value that a limit allows. `end` is that of the raw type, if it has one.

        A value just beyond the limit counts if rounding explains the excess.
        """
        if end is not None and (end <= limit if is_upper else end >= limit):
            return end
        if end is not None and _distance(end, limit) <= self._error_at(end):
            return end
        spacing = abs(Fraction(self.factor))
        steps = (limit - self.offset) / spacing
        inward, outward = (math.floor, math.ceil) if is_upper else (math.ceil, math.floor)
        within, beyond = (self.offset + whole(steps) * spacing for whole in (inward, outward))
        by_limit = min(_half_unit(limit), spacing / 2) if limit.denominator > 1 else 0
        by_factor = min(self._error_at(beyond), spacing / 10)
        return beyond if _distance(beyond, limit) < max(by_limit, by_factor) else within

    def _error_at(self, value: Numeric) -> Fraction:
        """How far a value is off at most, if the factor is rounded. A binary fraction is not."""
        is_binary = self.factor.denominator.bit_count() == 1
        if is_binary or _digits(self.factor) < _LEAST_ROUNDED_DIGITS:
            return Fraction()
        return _distance(value, self.offset) / abs(Fraction(self.factor)) * _half_unit(self.factor)


def unrounded(number: Numeric) -> Numeric:
    """The simple fraction of which a spreadsheet has kept 15 digits; any other number itself."""
    if _digits(number) < _DOUBLE_DIGITS:
        return number
    simple = Fraction(number).limit_denominator(_LARGEST_DENOMINATOR)
    return simple if _distance(simple, number) <= abs(simple) / 10**_DOUBLE_DIGITS else number


def _distance(first: Numeric, second: Numeric) -> Fraction:
    return abs(Fraction(first - second))


def _digits(number: Numeric) -> int:
    """The significant digits of a decimal fraction. Any other number has none."""
    places = decimal_places(number)
    return len(str(int(abs(Fraction(number)) * 10**places))) if places else 0


def _half_unit(number: Numeric) -> Fraction:
    """Half a unit in the last place of a decimal fraction, or zero for any other number."""
    places = decimal_places(number)
    return Fraction(1, 2 * 10**places) if places else Fraction()
