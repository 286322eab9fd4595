"""How the text of a predicate is to be read: its syntax, its arithmetic and its target."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from casewright.core.machine.numbers import DEFAULT_TARGET, TARGETS, MachineInteger, Target
from casewright.core.types import Number, Type

T = TypeVar("T", bound=Type)
ArithmeticMode = Literal["both", "exact", "machine"]
ARITHMETIC_MODES: tuple[ArithmeticMode, ...] = ("both", "exact", "machine")


@dataclass(frozen=True, slots=True)
class Dialect:
    syntax: str = "standard"
    arithmetic: ArithmeticMode = "exact"
    """With `both`, cases and proofs hold whether numbers are exact or are those of a machine."""
    target: Target = TARGETS[DEFAULT_TARGET]


EXACT = Dialect()


def on_machine(declared: T, target: Target) -> T | Number:
    """The type as a program has it: a real is a `double`, and an open-ended integer an `int`."""
    if not isinstance(declared, Number) or declared.machine or declared.prefers_whole:
        return declared
    if not declared.integral:
        return replace(declared, machine=target.double)
    if declared.low is not None and declared.high is not None:
        return declared
    bound = declared.low or declared.high or 0
    holding = (kind for kind in target.integers if kind.low <= bound <= kind.high)
    if not (kind := next(holding, None)):
        return declared
    low = kind.low if declared.low is None else declared.low
    if declared.step and declared.low is None:
        low += -low % declared.step
    high = kind.high if declared.high is None else declared.high
    return replace(declared, low=low, high=high, machine=kind)


def guessed_type(declared: Number, target: Target, *, has_bits_read: bool) -> Number:
    """A machine type for a number that has none, and on which a program calculates."""
    if not declared.prefers_whole:
        return replace(declared, machine=target.double)
    if declared.low is not None and declared.high is not None:
        holding = (k for k in target.integers if k.low <= declared.low and declared.high <= k.high)
        return replace(declared, integral=True, prefers_whole=False, machine=next(holding, None))
    return Number.of_machine(MachineInteger(target.int_bits, signed=not has_bits_read))
