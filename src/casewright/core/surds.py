"""Exact arithmetic with square roots, so that `sqrt(2) * sqrt(8) = 4` is true."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import total_ordering


@dataclass(frozen=True, slots=True, eq=False)
class _Radical:
    """The square root of a positive number, in which only roots of a lower `rank` occur."""

    radicand: Exact
    rank: int = field(default_factory=itertools.count().__next__)


@total_ordering
@dataclass(frozen=True, slots=True, eq=False)
class Surd:
    """The number `a + b * root`, where `a` and `b` have only roots of a lower rank.

    One number can have many forms, and may even be rational. Comparisons go by value.
    """

    a: Exact
    b: Exact
    root: _Radical

    def _aligned(self, other: Exact) -> tuple[Exact, Exact, Exact, Exact, _Radical]:
        """`a` and `b` of both numbers, for the highest root that either has."""
        if not isinstance(other, Surd) or other.root.rank < self.root.rank:
            return self.a, self.b, other, 0, self.root
        if other.root is self.root:
            return self.a, self.b, other.a, other.b, self.root
        return self, 0, other.a, other.b, other.root

    def __add__(self, other: Exact) -> Exact:
        a, b, c, d, root = self._aligned(other)
        return _surd(a + c, b + d, root)

    def __mul__(self, other: Exact) -> Exact:
        a, b, c, d, root = self._aligned(other)
        return _surd(a * c + b * d * root.radicand, a * d + b * c, root)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Exact:
        return self * -1

    def __abs__(self) -> Exact:
        return self * sign(self)

    def __sub__(self, other: Exact) -> Exact:
        return self + -other

    def __rsub__(self, other: Exact) -> Exact:
        return -self + other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int | Fraction | Surd) and sign(self - other) == 0

    def __lt__(self, other: Exact) -> bool:
        return sign(self - other) < 0

    def __floor__(self) -> int:
        high = _magnitude_bound(self) + 1
        low = -high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self < middle else (middle, high)
        return low

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __float__(self) -> float:
        return float(self.a) + float(self.b) * math.sqrt(max(0.0, float(self.root.radicand)))

    @property
    def norm(self) -> Exact:
        """The product with `a - b * root`, in which the root no longer occurs."""
        return self.a * self.a - self.b * self.b * self.root.radicand


Exact = int | Fraction | Surd


def _surd(a: Exact, b: Exact, root: _Radical) -> Exact:
    return Surd(a, b, root) if isinstance(b, Surd) or b else a


def _magnitude_bound(number: Exact) -> int:
    """A whole number that is no less than `abs(number)`."""
    if not isinstance(number, Surd):
        return math.ceil(max(number, -number))
    root = math.isqrt(_magnitude_bound(number.root.radicand)) + 1
    return _magnitude_bound(number.a) + _magnitude_bound(number.b) * root


def sign(number: Exact) -> int:
    if not isinstance(number, Surd):
        return (number > 0) - (number < 0)
    of_a, of_b = sign(number.a), sign(number.b)
    return (of_a or of_b) if of_a * of_b >= 0 else of_a * sign(number.norm)


def square_root(number: Exact) -> Exact:
    """The square root that is not negative. Raises `ArithmeticError` for a negative `number`."""
    if (its_sign := sign(number)) < 0:
        raise ArithmeticError
    if not isinstance(number, Surd):
        root = Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
        if root * root == number:
            return root
    return _surd(0, its_sign, _Radical(number))


def quotient(dividend: Exact, divisor: Exact) -> Exact:
    """The exact quotient. Raises `ZeroDivisionError`."""
    if not isinstance(divisor, Surd):
        if isinstance(dividend, Surd):
            return dividend * Fraction(1, divisor)
        return Fraction(dividend, divisor)
    if sign(norm := divisor.norm):
        return quotient(dividend * Surd(divisor.a, -divisor.b, divisor.root), norm)
    # The two terms are of one size, so their sum is twice the first, or zero.
    return quotient(dividend, 2 * divisor.a if sign(divisor) else 0)


def remainder(dividend: Exact, divisor: Exact) -> Exact:
    """The remainder of a division, with the sign of the divisor."""
    if isinstance(dividend, Surd) or isinstance(divisor, Surd):
        return dividend - divisor * math.floor(quotient(dividend, divisor))
    return dividend % divisor


def power(base: Exact, exponent: int) -> Exact:
    """`base` to a whole power. Raises `ZeroDivisionError`."""
    product: Exact = 1
    for _ in range(abs(exponent)):
        product *= base
    return product if exponent >= 0 else quotient(1, product)


def rounded(number: Exact, places: int = 0) -> Exact:
    """The nearest number with so many decimal places. A half goes away from zero."""
    steps = math.floor(abs(number) * power(10, places) + Fraction(1, 2))
    return sign(number) * steps * power(10, -places)
