"""Exact arithmetic with square roots agrees with decimals of many digits."""

import math
import operator
import random
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest

from casewright.core import surds

OPERATIONS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (surds.quotient, operator.truediv),
]
NEGLIGIBLE = Decimal("1e-80")


def random_number(rng, depth):
    """One number in both forms. Its roots are of few numbers, so that they often cancel."""
    if depth == 0:
        whole = rng.choice([0, 1, 2, 3, 8, 18])
        if rng.random() < 0.5:
            return surds.square_root(whole), Decimal(whole).sqrt()
        return whole, Decimal(whole)
    (a, x), (b, y) = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    if rng.random() < 0.15 and abs(x) > NEGLIGIBLE:
        return surds.square_root(abs(a)), abs(x).sqrt()
    exact, plain = rng.choice(OPERATIONS)
    if plain is operator.truediv and abs(y) < NEGLIGIBLE:
        with pytest.raises(ZeroDivisionError):
            exact(a, b)
        return a, x
    return exact(a, b), plain(x, y)


def test_order_and_floor_are_those_of_long_decimals():
    rng, ties = random.Random(0), 0
    with localcontext(prec=120):
        for _ in range(1500):
            (a, x), (b, y) = random_number(rng, 2), random_number(rng, 1)
            is_tie = abs(x - y) < NEGLIGIBLE
            ties += is_tie and isinstance(a, surds.Surd)
            assert (a == b, a < b) == (is_tie, x < y and not is_tie)
            assert math.floor(a) == math.floor(x + NEGLIGIBLE)
            assert math.ceil(a) == math.ceil(x - NEGLIGIBLE)
    assert ties > 5


@pytest.mark.parametrize(
    ("number", "places", "expected"),
    [
        ("2.5", 0, "3"),
        ("-2.5", 0, "-3"),
        ("2.49", 0, "2"),
        ("1.005", 2, "1.01"),
        ("149", -2, "100"),
    ],
)
def test_a_half_is_rounded_away_from_zero(number, places, expected):
    assert surds.rounded(Fraction(number), places) == Fraction(expected)
