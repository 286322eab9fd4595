"""The shortcut for plain numbers gives what the full reading of a cell gives."""

import itertools
from fractions import Fraction

from casewright.core.diagnostics import SourceText
from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.core.types import Number, Variable
from casewright.sources.base.cell_values import plain_number, read_cell

TYPES = [
    Number(integral=True, low=-5, high=300),
    Number(integral=False),
    Number(integral=False, prefers_whole=True),
    Number(integral=False, low=Fraction(1, 10), high=5, step=Fraction(1, 5)),
    Number(integral=False, low=0, high=100, step=Fraction(100, 255)),
    *map(Number.of_machine, [MachineInteger(8, signed=True), MachineFloat(32), MachineFloat(64)]),
]
WHOLES = ["0", "-0", "1", "-5", "-6", "20", "007", "+3", "301", "16777217", "9" * 20, "٣", ""]
ENDINGS = ["", ".", ".0", ".1", ".30", ".280", ".3921568627451", "e2", "_0", " m", "u"]


def test_a_plain_number_has_the_value_and_type_that_the_full_reading_gives():
    taken = 0
    units = [("", ""), ("m", "m"), ("m", "km"), ("°C", "°C"), ("", "m")]
    for declared, (own, of_column) in itertools.product(TYPES, units):
        variable = Variable("x", declared, unit=own)
        for text in map("".join, itertools.product(WHOLES, ENDINGS)):
            if (number := plain_number(text, variable, of_column)) is not None:
                taken += 1
                assert repr(number) == repr(read_cell(SourceText(text), variable, of_column))
    assert taken > 500
