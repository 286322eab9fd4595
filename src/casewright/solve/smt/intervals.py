"""Builds bit-vector terms of which it knows the range, and folds whatever that settles.

Each integer gets only the bits that its range needs. So a counter that is raised in eight branches
is a sum of four bits, and needs no solver to be found at most 8.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple, cast

from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.core.machine.operations import truncated_quotient, truncated_remainder
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.bit_vectors import BitVectorBuilder, format_of, width_of
from casewright.solve.smt.terms import BitOperator, Term, TermNode, sort_of

_BIT_OPERATIONS = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


class Interval(NamedTuple):
    """The integers from `low` to `high`, in steps of `stride`. That is 0 for a single one."""

    low: int
    high: int
    stride: int = 1

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def within(self, low: int, high: int) -> range:
        """Those of its integers that lie between two others."""
        step = self.stride or 1
        first = self.low if self.low >= low else low + (self.low - low) % step
        return range(first, min(self.high, high) + 1, step)


class IntervalBuilder(BitVectorBuilder):
    def __init__(self, deadline: Deadline) -> None:
        super().__init__(deadline)
        self._intervals: dict[TermNode, Interval] = {}
        self._negations: dict[TermNode, TermNode] = {}
        self._choices: dict[Term, tuple[Term, int, int]] = {}
        """The test and the two values of each `ite` that chooses between constants."""
        self._floats: dict[Term, float] = {}
        self.applications: dict[Term, tuple[str, tuple[Term, ...]]] = {}
        """The function and the operands of each node."""

    def apply(self, function: str, sort: str, *arguments: Term) -> TermNode:
        node = super().apply(function, sort, *arguments)
        self.applications[node] = function, arguments
        return node

    def interval(self, term: Term) -> Interval:
        if not isinstance(term, TermNode):
            return Interval(int(term), int(term), 0)
        if known := self._intervals.get(term):
            return known
        half = 1 << width_of(term) - 1
        return Interval(-half, half - 1)

    def float_value(self, term: Term) -> float | None:
        """The value of a float, if it is a constant."""
        return self._floats.get(term)

    def _known_in(self, term: Term, interval: Interval) -> Term:
        """A term that is known to lie in the interval, in the fewest bits."""
        if interval.low == interval.high:
            return interval.low
        narrow = self._resized(term, _width_for(interval))
        self._intervals.setdefault(narrow, interval)
        return narrow

    def _modular(self, function: str, interval: Interval, a: Term, b: Term) -> Term:
        """An operation whose low bits depend only on those of its operands."""
        if interval.low == interval.high:
            return interval.low
        return self._known_in(self._in_width(function, _width_for(interval), a, b), interval)

    def any_integer(self, integer: MachineInteger) -> Term:
        """A new integer that can have each value of the type."""
        fresh = self.fresh_integer(integer.low, integer.high)
        return self._known_in(fresh, Interval(integer.low, integer.high))

    # Logic

    def not_(self, term: Term) -> Term:
        if not isinstance(term, TermNode):
            return not term
        if term not in self._negations:
            negation = self._negations[term] = self.apply("not", "Bool", term)
            self._negations[negation] = term
        return self._negations[term]

    def ite(self, test: Term, then: Term, otherwise: Term) -> Term:
        if not isinstance(test, TermNode):
            return then if test else otherwise
        chosen = super().ite(test, then, otherwise)
        if chosen in (then, otherwise) or sort_of(chosen) == "Bool" or format_of(chosen):
            return chosen
        a, b = self.interval(then), self.interval(otherwise)
        stride = math.gcd(a.stride, b.stride, a.low - b.low)
        chosen = self._known_in(chosen, Interval(min(a.low, b.low), max(a.high, b.high), stride))
        if not (a.stride or b.stride):
            self._choices[chosen] = test, a.low, b.low
        return chosen

    # Comparisons

    def equal(self, left: Term, right: Term) -> Term:
        if isinstance(left, int) and isinstance(right, int):
            return left == right
        if format_of(left) or format_of(right):
            return self._float_relation(operator.eq, left, right, super().equal(left, right))
        a, b = self.interval(left), self.interval(right)
        if left == right or a.high < b.low or b.high < a.low:
            return left == right
        if not a.stride:
            left, right = right, left
        if left in self._choices and not isinstance(right, TermNode):
            test, then, otherwise = self._choices[left]
            return test if right == then else right == otherwise and self.not_(test)
        return super().equal(left, right)

    def less(self, a: Term, b: Term) -> Term:
        if isinstance(a, int) and isinstance(b, int):
            return a < b
        if format_of(a) or format_of(b):
            return self._float_relation(operator.lt, a, b, super().less(a, b))
        if a == b or self.interval(a).low >= self.interval(b).high:
            return False
        return self.interval(a).high < self.interval(b).low or super().less(a, b)

    def at_most(self, a: Term, b: Term) -> Term:
        if format_of(a) or format_of(b):
            return self._float_relation(operator.le, a, b, super().at_most(a, b))
        return self.not_(self.less(b, a))

    def between(self, low: Term, term: Term, high: Term) -> Term:
        if isinstance(low, int) and isinstance(term, int) and isinstance(high, int):
            return low <= term <= high
        return super().between(low, term, high)

    def _float_relation(
        self, holds: Callable[[float, float], bool], a: Term, b: Term, unfolded: Term
    ) -> Term:
        if a in self._floats and b in self._floats:
            return holds(self._floats[a], self._floats[b])
        return unfolded

    # Integers

    def sum(self, terms: Iterable[Term]) -> Term:
        return reduce(self._add, terms, cast(Term, 0))

    def _add(self, a: Term, b: Term) -> Term:
        if a == 0 or b == 0:
            return b if a == 0 else a
        x, y = self.interval(a), self.interval(b)
        interval = Interval(x.low + y.low, x.high + y.high, math.gcd(x.stride, y.stride))
        return self._modular("bvadd", interval, a, b)

    def minus(self, a: Term, b: Term) -> Term:
        if b == 0 or a == b:
            return a if b == 0 else 0
        x, y = self.interval(a), self.interval(b)
        interval = Interval(x.low - y.high, x.high - y.low, math.gcd(x.stride, y.stride))
        return self._modular("bvsub", interval, a, b)

    def times(self, a: Term, b: Term) -> Term:
        if a == 1 or b == 1:
            return b if a == 1 else a
        x, y = self.interval(a), self.interval(b)
        corners = [p * q for p in (x.low, x.high) for q in (y.low, y.high)]
        stride = math.gcd(x.stride * y.stride, x.stride * y.low, y.stride * x.low)
        return self._modular("bvmul", Interval(min(corners), max(corners), stride), a, b)

    def quot(self, a: Term, b: Term) -> Term:
        """The quotient towards zero. Here a divisor of zero counts as 1."""
        b = self._not_zero(b)
        x, y = self.interval(a), self.interval(b)
        if y.low > 0 or y.high < 0:
            corners = [truncated_quotient(p, q) for p in (x.low, x.high) for q in (y.low, y.high)]
        else:
            corners = [0 if min(x.low, y.low) >= 0 else -x.magnitude, x.magnitude]
        return self._known_in(super().quot(a, b), Interval(min(corners), max(corners)))

    def crem(self, a: Term, b: Term) -> Term:
        b = self._not_zero(b)
        x, y = self.interval(a), self.interval(b)
        if not (x.stride or y.stride):
            return truncated_remainder(x.low, y.low)
        most = y.magnitude - 1
        interval = Interval(max(min(x.low, 0), -most), min(max(x.high, 0), most))
        return self._known_in(super().crem(a, b), interval)

    def _not_zero(self, divisor: Term) -> Term:
        return self.ite(self.equal(divisor, 0), 1, divisor)

    def wrapped(self, a: Term, integer: MachineInteger) -> Term:
        if isinstance(a, int):
            return integer.wrap(a)
        x = self.interval(a)
        shift = integer.wrap(x.low) - x.low
        if x.high + shift <= integer.high:
            return self.plus(a, shift)
        step = math.gcd(x.stride, 1 << integer.bits)
        low = integer.low + (x.low - integer.low) % step
        interval = Interval(low, integer.high - (integer.high - low) % step, step)
        return self._known_in(super().wrapped(a, integer), interval)

    def bitwise(self, name: BitOperator, a: Term, b: Term) -> Term:
        if not isinstance(a, TermNode):
            a, b = b, a
        x, y = self.interval(a), self.interval(b)
        if not x.stride:
            return int(_BIT_OPERATIONS[name](x.low, y.low))
        ones = (1 << x.high.bit_length()) - 1
        if name == "&" and not y.stride and x.low >= 0 and y.low & ones in (0, ones):
            return a if y.low & ones else 0
        if b == 0:
            return 0 if name == "&" else a
        result = super().bitwise(name, a, b)
        limits = [each.high for each in (x, y) if each.low >= 0]
        if name == "&" and limits:
            return self._known_in(result, Interval(0, min(limits)))
        if len(limits) == 2:
            return self._known_in(result, Interval(0, (1 << max(limits).bit_length()) - 1))
        return result

    def shifted(self, a: Term, count: Term, most: int, *, left: bool) -> Term:
        """`a` shifted. Here a count that is not from 0 to `most` counts as 0."""
        count = self.ite(self.between(0, count, most), count, 0)
        x, counts = self.interval(a), self.interval(count).within(0, most)
        if count == 0 or not counts:
            return a
        move = operator.lshift if left else operator.rshift
        corners = [move(value, by) for value in (x.low, x.high) for by in (counts[0], counts[-1])]
        interval = Interval(min(corners), max(corners), 1 << counts[0] if left else 1)
        return self._known_in(super().shifted(a, count, counts[-1], left=left), interval)

    # Floats

    def float_constant(self, number: float, format: MachineFloat) -> TermNode:
        constant = super().float_constant(number, format)
        self._floats[constant] = number
        return constant

    def to_float(self, a: Term, format: MachineFloat) -> TermNode:
        if a in self._floats and math.isfinite(self._floats[a]):
            return self.float_constant(format.nearest(self._floats[a]), format)
        return super().to_float(a, format)

    def float_of_bits(self, bits: Term, format: MachineFloat) -> TermNode:
        """The float whose encoding is this integer."""
        if isinstance(bits, TermNode):
            return self.float_from_bits(self._resized(bits, format.bits), format)
        return self.float_constant(format.decoding(int(bits) % (1 << format.bits)), format)

    def bits_of_float(self, number: Term, format: MachineFloat) -> Term:
        """An encoding of a float, without a sign. NaN has many."""
        if number in self._floats and math.isfinite(self._floats[number]):
            return format.encoding(self._floats[number])
        bits = self.any_integer(MachineInteger(format.bits, signed=False))
        same = self.apply("=", "Bool", self.float_of_bits(bits, format), number)
        self.add_axiom(cast(TermNode, bits), same)
        return bits


def _width_for(interval: Interval) -> int:
    return max(width_of(interval.low), width_of(interval.high))
