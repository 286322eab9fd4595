"""The plain meaning of each machine operator. Integers are Python's, and floats are `float`."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import cast

from casewright.core.machine.numbers import Conversion, MachineFloat, MachineInteger
from casewright.core.values import FloatSpecial, Numeric


def convert(conversion: Conversion, number: Numeric | float | FloatSpecial) -> int | float:
    """Any number rounded to a float, or an integer wrapped into another type."""
    if isinstance(conversion.type, MachineFloat):
        return conversion.type.nearest(number)
    return conversion.type.wrap(cast(int, number))


def truncate(conversion: Conversion, number: Numeric | float) -> int:
    """A real without its fraction. Raises `ArithmeticError` unless the rest fits the type."""
    if number != number:
        raise ArithmeticError
    return require_fit(cast(MachineInteger, conversion.type), math.trunc(number))


def require_fit(declared: MachineInteger, number: int) -> int:
    """The number itself. Raises `ArithmeticError` if it overflows the type."""
    if not declared.low <= number <= declared.high:
        raise ArithmeticError
    return number


def required(failure: str, condition: bool, number: float) -> float:
    """The number itself. Raises `ArithmeticError`, saying `failure`, unless the condition holds."""
    if not condition:
        raise ArithmeticError(failure)
    return number


def shift_count(bits: int, count: int) -> int:
    """The count itself. Raises `ArithmeticError` unless an operand of so many bits allows it."""
    if not 0 <= count < bits:
        raise ArithmeticError
    return count


def truncated_quotient(dividend: int, divisor: int) -> int:
    return dividend // divisor if (dividend < 0) == (divisor < 0) else -(-dividend // divisor)


def truncated_remainder(dividend: int, divisor: int) -> int:
    """What is left by division towards zero. It has the sign of the dividend."""
    return dividend - divisor * truncated_quotient(dividend, divisor)


def rounding(calculate: Callable[..., float]) -> Callable[..., float]:
    """`calculate` as an operator that takes its format first.

    Rounding to 64 bits and then to 32 is harmless for the basic operations (Figueroa, 1995).
    """

    def operate(format: MachineFloat, *operands: float) -> float:
        return format.nearest(calculate(*operands))

    return operate


def float_quotient(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def float_root(number: float) -> float:
    return float("nan") if number < 0 else math.sqrt(number)


def float_integral(mode: str, number: float) -> float:
    """C's `floor`, `ceil`, `trunc` or `round`, as `mode` names it."""
    if not math.isfinite(number):
        return number
    exact = Fraction(number)
    whole = {
        "floor": math.floor(exact),
        "ceil": math.ceil(exact),
        "trunc": math.trunc(exact),
        "round": math.floor(abs(exact) + Fraction(1, 2)),
    }[mode]
    return math.copysign(whole, number)
