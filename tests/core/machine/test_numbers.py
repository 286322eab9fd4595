"""Floats round as IEEE 754 says, and are written so that they read back."""

import math
import random
from fractions import Fraction

import pytest

from casewright.core.machine.numbers import FLOAT32, FLOAT64
from casewright.core.values import FloatSpecial

formats = pytest.mark.parametrize("format", [FLOAT32, FLOAT64], ids=str)


def positions(format):
    """Those at the ends of the subnormals and of all values, at powers of two, and seeded ones."""
    chance, hidden, last = random.Random(1), 1 << format.precision - 1, format.last_ordinal
    powers = [hidden * chance.randrange(1, last // hidden) for _ in range(20)]
    edges = [n + off for n in (1, hidden, last - 1, *powers) for off in (-1, 0, 1)]
    return edges + [chance.randrange(last) for _ in range(200)]


@formats
def test_a_number_between_two_floats_goes_to_the_nearer_and_a_tie_to_the_even(format):
    for position in positions(format):
        below, above = format.decoding(position), format.decoding(position + 1)
        overflow = 2**2 ** (format.exponent_bits - 1)
        gap = Fraction(overflow if math.isinf(above) else above) - Fraction(below)
        middle, hair = Fraction(below) + gap / 2, gap / 2**80
        expected = {
            Fraction(below) + hair: below,
            middle - hair: below,
            middle: above if position % 2 else below,
            middle + hair: above,
            middle + gap / 2: above,
        }
        for number, nearest in expected.items():
            assert format.nearest(number).hex() == nearest.hex()
            assert format.nearest(-number).hex() == (-nearest).hex()


@formats
def test_a_float_is_written_as_a_decimal_that_rounds_to_it(format):
    for position in positions(format):
        decimal = format.at_ordinal(position)
        assert format.nearest(decimal) == format.decoding(position)
        assert (format.ordinal(decimal), format.ordinal(-decimal)) == (position, -position)


@formats
@pytest.mark.parametrize("special", FloatSpecial)
def test_a_special_value_keeps_its_name(format, special):
    assert format.written(format.nearest(special)) is special


@formats
def test_what_is_far_out_of_range_becomes_infinity_or_zero(format):
    assert format.nearest(-(10**400)) == -math.inf
    assert format.nearest(Fraction(-1, 10**400)).hex() == "-0x0.0p+0"
