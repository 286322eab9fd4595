"""Exact integer arithmetic on vectors of binary decision diagrams.

A result is as wide as its interval needs, so nothing wraps unless `wrapped` is asked for.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from casewright.solve.bdd import BddSpace, StateSet


def signed_width(low: int, high: int) -> int:
    """The bits that two's complement needs for every integer from `low` to `high`."""
    return 1 + max(max(end, ~end).bit_length() for end in (low, high))


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """An integer from `low` to `high` that depends on the state."""

    space: BddSpace
    bits: tuple[StateSet, ...]
    """For each bit, the states in which it is set. The lowest is first, and the sign last."""
    low: int
    high: int

    @classmethod
    def constant(cls, space: BddSpace, number: int) -> Word:
        places = range(signed_width(number, number))
        bits = (space.true if number >> place & 1 else space.false for place in places)
        return cls(space, (*bits,), number, number)

    @classmethod
    def natural(cls, space: BddSpace, bits: Sequence[StateSet]) -> Word:
        """The number that has these bits, and no sign."""
        return cls(space, (*bits, space.false), 0, (1 << len(bits)) - 1)

    @property
    def is_negative(self) -> StateSet:
        return self.bits[-1]

    def _resized(self, width: int) -> tuple[StateSet, ...]:
        return self.bits[:width] + self.bits[-1:] * (width - len(self.bits))

    def _word(self, other: Word | int) -> Word:
        return other if isinstance(other, Word) else Word.constant(self.space, other)

    def _pairs(self, other: Word) -> Iterator[tuple[StateSet, StateSet]]:
        width = max(len(self.bits), len(other.bits))
        return zip(self._resized(width), other._resized(width), strict=True)

    def narrowed(self, low: int, high: int) -> Word:
        """The same number where it lies from `low` to `high`. Elsewhere it is arbitrary."""
        low, high = max(low, self.low), min(high, self.high)
        if low >= high:
            return self._word(low)
        bits = self._resized(signed_width(low, high))
        return Word(self.space, (*bits[:-1], self.space.false) if low >= 0 else bits, low, high)

    def wrapped(self, low: int, high: int) -> Word:
        """The number with the same low bits, in the range of a machine integer."""
        if low <= self.low and self.high <= high:
            return self
        bits = self._resized((high - low).bit_length())
        return Word(self.space, bits, low, high) if low else Word.natural(self.space, bits)

    def where(self, condition: StateSet, otherwise: Word) -> Word:
        """This number in the states of `condition`, and the other in the rest."""
        if condition in (self.space.true, self.space.false):
            return self if condition.valid() else otherwise
        bits = (self.space.limited(condition.ite(a, b)) for a, b in self._pairs(otherwise))
        low, high = min(self.low, otherwise.low), max(self.high, otherwise.high)
        return Word(self.space, (*bits,), low, high)

    # Comparisons

    def equals(self, other: Word | int) -> StateSet:
        result = self.space.true
        for a, b in self._pairs(self._word(other)):
            result = self.space.limited(result & a.equiv(b))
        return result

    def below(self, other: Word | int) -> StateSet:
        other, result = self._word(other), self.space.false
        if self.high < other.low or self.low >= other.high:
            return self.space.true if self.high < other.low else result
        *rest, signs = self._pairs(other)
        for a, b in (*rest, signs[::-1]):
            result = self.space.limited((a ^ b).ite(b, result))
        return result

    def within(self, low: int, high: int) -> StateSet:
        return ~self.below(low) & self.below(high + 1)

    # Arithmetic

    def _sum(self, other: Word, low: int, high: int, *, subtracts: bool = False) -> Word:
        """A ripple-carry adder."""
        space, width, bits = self.space, signed_width(low, high), []
        carry = space.true if subtracts else space.false
        for a, b in zip(self._resized(width), other._resized(width), strict=True):
            differ = a.equiv(b) if subtracts else a ^ b
            bits.append(differ ^ carry)
            carry = space.limited(differ.ite(carry, a))
        return Word(space, (*bits,), low, high)

    def __add__(self, other: Word | int) -> Word:
        other = self._word(other)
        if other.low == other.high == 0:
            return self
        return self._sum(other, self.low + other.low, self.high + other.high)

    def __sub__(self, other: Word | int) -> Word:
        other = self._word(other)
        return self._sum(other, self.low - other.high, self.high - other.low, subtracts=True)

    def __neg__(self) -> Word:
        return self._word(0) - self

    def _negated_in(self, states: StateSet) -> Word:
        return (-self).where(states, self) if states.satisfiable() else self

    def __abs__(self) -> Word:
        return self._negated_in(self.is_negative).narrowed(0, max(-self.low, self.high))

    def __mul__(self, other: Word | int) -> Word:
        """Long multiplication, with a row for each bit of the factor that has fewer values."""
        short, long = sorted((self, self._word(other)), key=lambda word: word.high - word.low)
        total = zero = self._word(0)
        for place, bit in enumerate(short.bits):
            if bit.satisfiable():
                row = long._shifted(place).where(bit, zero)
                total = total - row if place == len(short.bits) - 1 else row + total
        corners = [a * b for a in (short.low, short.high) for b in (long.low, long.high)]
        return total.narrowed(min(corners), max(corners))

    def _long_division(self, divisor: Word) -> tuple[Word, Word]:
        """The quotient and the remainder of natural numbers."""
        if divisor.low == divisor.high and divisor.low.bit_count() == 1:
            return self._shifted(1 - divisor.low.bit_length()), self & self._word(divisor.low - 1)
        rest, digits = self._word(0), []
        for bit in reversed(self.bits[:-1]):
            rest = Word(self.space, (bit, *rest.bits), 0, 2 * rest.high + 1)
            less = rest - divisor
            digits.append(~less.is_negative)
            rest = rest.where(less.is_negative, less).narrowed(0, min(rest.high, divisor.high - 1))
        most = self.high // max(divisor.low, 1)
        return Word.natural(self.space, digits[::-1]).narrowed(0, most), rest

    def truncated_division(self, divisor: Word | int) -> tuple[Word, Word]:
        """The quotient towards zero, and its remainder. Both are arbitrary for a divisor of 0."""
        divisor = self._word(divisor)
        quotient, rest = abs(self)._long_division(abs(divisor))
        differ = self.is_negative ^ divisor.is_negative
        return quotient._negated_in(differ), rest._negated_in(self.is_negative)

    def __divmod__(self, divisor: Word | int) -> tuple[Word, Word]:
        """The quotient rounded down, and its remainder, which has the sign of the divisor."""
        divisor = self._word(divisor)
        quotient, rest = self.truncated_division(divisor)
        if (differ := self.is_negative ^ divisor.is_negative).satisfiable():
            is_over = differ & ~rest.equals(0)
            quotient = (quotient - 1).where(is_over, quotient)
            rest = (rest + divisor).where(is_over, rest)
        return quotient, rest.narrowed(min(divisor.low + 1, 0), max(divisor.high - 1, 0))

    # Bits

    def _bitwise(self, other: Word, gate: Callable[[StateSet, StateSet], StateSet]) -> Word:
        bits = [self.space.limited(gate(a, b)) for a, b in self._pairs(other)]
        size = 1 << len(bits) - 1
        return Word(self.space, (*bits,), -size if bits[-1].satisfiable() else 0, size - 1)

    def __and__(self, other: Word) -> Word:
        result = self._bitwise(other, operator.and_)
        masks = [word.high for word in (self, other) if word.low >= 0]
        return result.narrowed(0, min(masks)) if masks else result

    def __or__(self, other: Word) -> Word:
        return self._bitwise(other, operator.or_)

    def __xor__(self, other: Word) -> Word:
        return self._bitwise(other, operator.xor)

    def __invert__(self) -> Word:
        return Word(self.space, (*(~bit for bit in self.bits),), ~self.high, ~self.low)

    def _shifted(self, places: int) -> Word:
        """Shifted to the left; or by a negative number of places, to the right."""
        if places < 0:
            bits = self.bits[-places:] or self.bits[-1:]
            return Word(self.space, bits, self.low >> -places, self.high >> -places)
        bits = (self.space.false,) * places + self.bits
        return Word(self.space, bits, self.low << places, self.high << places)

    def _barrel_shifted(self, count: Word, direction: int) -> Word:
        result = self
        for place, bit in enumerate(count.bits[:-1]):
            result = result._shifted(direction << place).where(bit, result)
        return result

    def __lshift__(self, count: Word) -> Word:
        corners = [end << by for end in (self.low, self.high) for by in (count.low, count.high)]
        return self._barrel_shifted(count, 1).narrowed(min(corners), max(corners))

    def __rshift__(self, count: Word) -> Word:
        return self._barrel_shifted(count, -1)

    # Values

    def cases(self, states: StateSet) -> Iterator[tuple[int, StateSet]]:
        """Each value that it has in some of the states, with those states. The least is first."""
        sign = len(self.bits) - 1
        pending = [(0, sign, states)]
        while pending:
            number, place, states = pending.pop()
            if not states.satisfiable():
                continue
            if place < 0:
                yield number, states
                continue
            bit, weight = self.bits[place], -(1 << place) if place == sign else 1 << place
            halves = [
                (number + weight, place - 1, states & bit),
                (number, place - 1, states & ~bit),
            ]
            pending += halves[::-1] if place == sign else halves
