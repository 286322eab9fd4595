"""The number formats of a processor, and the data models that give C's types their formats."""

import math
import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from casewright.core.values import FloatSpecial, Numeric


@dataclass(frozen=True, slots=True)
class MachineInteger:
    """An integer of so many bits, in two's complement if it is signed."""

    bits: int
    signed: bool

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1

    def wrap(self, number: int) -> int:
        """The value that has the low bits of `number`."""
        return (number - self.low) % (1 << self.bits) + self.low

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}"


@dataclass(frozen=True, slots=True)
class MachineFloat:
    """An IEEE 754 binary number of 32 or 64 bits. Python's `float` can hold each of its values."""

    bits: int

    @property
    def precision(self) -> int:
        """The bits of the significand, with the hidden one."""
        return 24 if self.bits == 32 else 53

    @property
    def exponent_bits(self) -> int:
        return self.bits - self.precision

    def nearest(self, number: Numeric | float | FloatSpecial) -> float:
        """The nearest value. A tie goes to the even one, and what is too large to infinity."""
        try:
            double = float(number)
            if self.bits == 64:
                return double
            single = float(struct.unpack("<f", struct.pack("<f", double))[0])
        except OverflowError:
            return self._rounded(Fraction(cast(Numeric, number)))
        # Rounding twice goes wrong only where the first result is halfway between two values.
        may_be_halfway = single != double and (math.frexp(double)[0] * 2**25).is_integer()
        return self._rounded(Fraction(cast(Numeric, number))) if may_be_halfway else single

    def _rounded(self, number: Fraction) -> float:
        size, bias = abs(number), 2 ** (self.exponent_bits - 1) - 1
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent -= size < Fraction(2) ** exponent
        spacing = Fraction(2) ** (max(exponent, 1 - bias) - self.precision + 1)
        rounded = round(size / spacing) * spacing
        magnitude = float(rounded) if rounded < 2 ** (bias + 1) else math.inf
        return magnitude if number > 0 else -magnitude

    def encoding(self, number: float) -> int:
        """The bits of a value."""
        return int.from_bytes(struct.pack(">f" if self.bits == 32 else ">d", number))

    def decoding(self, bits: int) -> float:
        """The value that has these bits."""
        code = ">f" if self.bits == 32 else ">d"
        return float(struct.unpack(code, bits.to_bytes(self.bits // 8))[0])

    def ordinal(self, number: Numeric | float) -> int:
        """The position of the nearest value among all values in order, where zero has 0."""
        position = self.encoding(abs(self.nearest(number)))
        return position if number > 0 else -position

    @property
    def last_ordinal(self) -> int:
        """The position of the largest finite value."""
        return self.encoding(math.inf) - 1

    def at_ordinal(self, position: int) -> Fraction:
        """The finite value at this position, as its `shortest` decimal."""
        size = self.shortest(self.decoding(abs(position)))
        return size if position > 0 else -size

    def shortest(self, number: float) -> Fraction:
        """The decimal with the fewest digits that rounds to a finite value."""
        if self.bits == 64:
            return Fraction(repr(number))
        decimals = (Fraction(f"{number:.{places}e}") for places in range(9))
        return next(decimal for decimal in decimals if self.nearest(decimal) == number)

    def neighbours(self, number: Numeric | float) -> list[Fraction]:
        """The finite value that is nearest to `number`, and the one on each side of it."""
        positions = range(self.ordinal(number) - 1, self.ordinal(number) + 2)
        return [self.at_ordinal(n) for n in positions if abs(n) <= self.last_ordinal]

    def written(self, number: float) -> Fraction | FloatSpecial:
        """A value as a case gives it."""
        if math.isnan(number):
            return FloatSpecial.NAN
        if math.isinf(number):
            return FloatSpecial.INFINITY if number > 0 else FloatSpecial.NEGATIVE_INFINITY
        is_negative_zero = number == 0 and math.copysign(1, number) < 0
        return FloatSpecial.NEGATIVE_ZERO if is_negative_zero else self.shortest(number)

    def __str__(self) -> str:
        return f"float{self.bits}"


MachineType = MachineInteger | MachineFloat
FLOAT32, FLOAT64 = MachineFloat(32), MachineFloat(64)


@dataclass(frozen=True, slots=True)
class Target:
    """A data model: the bits of those types of C whose size the standard leaves open."""

    int_bits: int
    long_bits: int
    size_bits: int
    double_bits: int = 64
    is_char_signed: bool = True

    @property
    def signed_int(self) -> MachineInteger:
        return MachineInteger(self.int_bits, True)

    @property
    def integers(self) -> list[MachineInteger]:
        """`int`, `long` and `long long`."""
        return [MachineInteger(bits, True) for bits in (self.int_bits, self.long_bits, 64)]

    @property
    def double(self) -> MachineFloat:
        return MachineFloat(self.double_bits)


TARGETS = {
    "ilp32": Target(32, 32, 32),
    "lp64": Target(32, 64, 64),
    "llp64": Target(32, 32, 64),
    "ip16": Target(16, 32, 16),
    "arm32": Target(32, 32, 32, is_char_signed=False),
    "arm64": Target(32, 64, 64, is_char_signed=False),
    "avr": Target(16, 32, 16, double_bits=32),
}
DEFAULT_TARGET = "ilp32"


@dataclass(frozen=True, slots=True)
class Conversion:
    """The detail of the operators `convert` and `truncate`."""

    type: MachineType
    written: str = "{}"
    """How the source spells it, with braces for the operand."""
