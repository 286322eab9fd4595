"""Floats of 32 bits, which a Python test must give with all their digits."""

from fractions import Fraction

from casewright.core.machine.numbers import FLOAT32
from casewright.core.types import Enumeration, Number
from casewright.core.values import Value
from casewright.model.decisions import Decision


def single_names(decision: Decision) -> list[str]:
    """The variables of a decision that are floats of 32 bits."""
    numbers = {
        v.name: v.type for v in decision.variables if isinstance(v.type, Number | Enumeration)
    }
    return [name for name, declared in numbers.items() if declared.machine == FLOAT32]


def widened(value: Value) -> Value:
    """The float of 32 bits that a decimal stands for, as the double that equals it."""
    return Fraction(repr(FLOAT32.nearest(value))) if isinstance(value, Fraction) else value
