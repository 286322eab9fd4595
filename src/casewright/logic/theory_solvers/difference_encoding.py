"""Encodes conditions as differences of integers, each the position of a value in its type."""

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

from casewright.core.evaluate import RELATE, try_evaluate
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    Relation,
    Var,
    names_in,
)
from casewright.core.machine.numbers import MachineFloat
from casewright.core.types import ClosedScalar, Enumeration, Number
from casewright.core.values import Inputs, Numeric, Value, is_number
from casewright.solve.zones import BeyondZones, Constraint, Difference, Junction, negation

_MOST_PIECES = 32
_MOST_COMBINATIONS = 64
"""The limit on the combinations of listed values that a condition on several variables has."""
_LARGEST = 10**100
"""Sums of larger bounds could not be added to the infinite float that stands for no bound."""


class Linear(NamedTuple):
    """A constant plus multiples of unknowns. No factor is zero."""

    factors: Mapping[int, Numeric]
    constant: Numeric

    def times(self, number: Numeric) -> "Linear":
        factors = {unknown: factor * number for unknown, factor in self.factors.items() if number}
        return Linear(factors, self.constant * number)

    def plus(self, other: "Linear") -> "Linear":
        factors = {**self.factors}
        for unknown, factor in other.factors.items():
            if total := factors.pop(unknown, 0) + factor:
                factors[unknown] = total
        return Linear(factors, self.constant + other.constant)

    def minus(self, other: "Linear") -> "Linear":
        if other.factors:
            return self.plus(other.times(-1))
        constant = self.constant - other.constant if self.constant else -other.constant
        return Linear(self.factors, constant)

    def as_difference(self) -> tuple[int, int, Numeric]:
        """Two unknowns, and the positive factor of their difference. Raises `BeyondZones`."""
        match [*self.factors.items()]:
            case [(unknown, factor)]:
                return (unknown, 0, factor) if factor.numerator > 0 else (0, unknown, -factor)
            case [(first, factor), (second, opposite)] if factor == -opposite:
                return (first, second, factor) if factor > 0 else (second, first, opposite)
            case []:
                return 0, 0, 1
        raise BeyondZones


Piece = tuple[tuple[Constraint, ...], Linear]
"""Some constraints, and the value that a term has where they all hold."""


class Edge(NamedTuple):
    """Where a distance is the size of `factor` times a difference of unknowns, plus `constant`."""

    where: tuple[Constraint, ...]
    left: int
    right: int
    factor: Numeric
    constant: Numeric
    beside: tuple[int, ...]
    """The difference at which the distance is zero, or else the whole one on each side of that."""

    def distance_at(self, difference: int) -> Numeric:
        offset = self.factor * difference + self.constant
        return -offset if offset < 0 else offset


class DifferenceEncoding:
    """The unknowns of some variables. All that encodes raises `BeyondZones` where it cannot."""

    def __init__(self, types: Mapping[str, ClosedScalar], grid: Fraction | None) -> None:
        """Reals without a step are taken to be multiples of `grid`."""
        self._types = types
        self._unknowns = {name: unknown for unknown, name in enumerate(types, 1)}
        self._listed: dict[str, Sequence[Value]] = {}
        self._numbers: dict[str, Linear] = {}
        self._dense: set[int] = set()
        self._has_bounds_in_tens = True
        self.ranges: list[tuple[float, float]] = []
        """The first and last position in each type."""
        self.nonnegative: dict[int, Constraint] = {}
        """For the unknown of each number whose type has negative values: that it is none."""
        for name, declared in types.items():
            if isinstance(declared, Number):
                self._add_number(name, declared, grid)
            else:
                self._add_listed(name, declared)

    @property
    def is_exact(self) -> bool:
        """Whether what is encoded so far has a solution on the grid if it has any.

        That is so if the bounds on reals without a step are whole tens of positions, and a cycle
        of them has at most ten: each strict one then gives up a position, which the cycle has.
        """
        return self._has_bounds_in_tens and len(self._dense) < 10

    def _add_listed(self, name: str, declared: ClosedScalar) -> None:
        values = declared.values if isinstance(declared, Enumeration) else (False, True)
        self._listed[name] = values
        self.ranges.append((0, len(values) - 1))

    def _add_number(self, name: str, declared: Number, grid: Fraction | None) -> None:
        if isinstance(declared.machine, MachineFloat):
            raise BeyondZones
        unknown, low, high = self._unknowns[name], declared.low, declared.high
        first, last = -math.inf, math.inf
        if not (spacing := declared.spacing):
            assert grid
            spacing = grid
            self._dense.add(unknown)
        origin = _plain(declared.origin)
        self._numbers[name] = Linear({unknown: spacing}, origin)
        if low is not None:
            first = -self._at_most(0, unknown, origin - (low := _plain(low)), spacing).most
        if high is not None:
            last = self._at_most(unknown, 0, _plain(high) - origin, spacing).most
        self.ranges.append((first, last))
        if low is None or low < 0:
            self.nonnegative[unknown] = self._at_most(0, unknown, origin, spacing)

    def inputs(self, positions: Sequence[int]) -> Inputs:
        """The values at these positions, which are in the order of the variables."""
        inputs: dict[str, Value] = {}
        for (name, declared), position in zip(self._types.items(), positions, strict=True):
            if isinstance(declared, Number):
                factors, origin = self._numbers[name]
                step, parts = factors[self._unknowns[name]].as_integer_ratio()
                offset = Fraction(step * position, parts) if parts > 1 else step * position
                inputs[name] = declared.cast(origin + offset if origin else offset)
            else:
                inputs[name] = self._listed[name][position]
        return inputs

    def constraint(self, expr: Expr) -> Constraint:
        """What the unknowns meet exactly where a predicate holds."""
        if isinstance(expr, Not):
            return negation(self.constraint(expr.operand))
        if isinstance(expr, Gate):
            return self._gate(expr)
        if self._listed:
            names = names_in(expr)
            if all(name in self._listed for name in names):
                return self._by_evaluation(expr, names)
        if isinstance(expr, Compare):
            return self._comparison(expr.relation, expr.left, expr.right)
        if isinstance(expr, Member):
            return Junction(False, [self._comparison("=", expr.element, o) for o in expr.options])
        raise BeyondZones

    def _gate(self, gate: Gate) -> Constraint:
        parts = [*map(self.constraint, gate.operands)]
        if gate.kind in ("and", "or"):
            return Junction(gate.kind == "and", parts)
        left, right = parts
        if gate.kind == "implies":
            return Junction(False, [negation(left), right])
        if any(isinstance(part, Gate) and part.kind in ("iff", "xor") for part in gate.operands):
            raise BeyondZones  # Each level would double the size.
        both, neither = Junction(True, parts), negation(Junction(False, parts))
        same = Junction(False, [both, neither])
        return same if gate.kind == "iff" else negation(same)

    def _by_evaluation(self, condition: Expr, names: Sequence[str]) -> Constraint:
        """A condition on variables whose values are listed, as the ranges in which it holds."""
        if not names:
            return Junction(_truth(condition, {}), ())
        *leading, last = names
        if leading and math.prod(len(self._listed[name]) for name in names) > _MOST_COMBINATIONS:
            raise BeyondZones
        ways: list[Constraint] = []
        for positions in itertools.product(*(range(len(self._listed[n])) for n in leading)):
            chosen = [*zip(leading, positions, strict=True)]
            given, start = {name: self._listed[name][at] for name, at in chosen}, 0
            fixed = [bound for name, at in chosen for bound in self._between(name, at, at)]
            truths = [_truth(condition, {**given, last: value}) for value in self._listed[last]]
            for holds, run in itertools.groupby(truths):
                end = start + len([*run])
                if holds:
                    ways.append(Junction(True, [*fixed, *self._between(last, start, end - 1)]))
                start = end
        return ways[0] if len(ways) == 1 else Junction(False, ways)

    def _between(self, name: str, first: int, last: int) -> list[Constraint]:
        unknown = self._unknowns[name]
        return [Difference(0, unknown, -first), Difference(unknown, 0, last)]

    def _comparison(self, relation: Relation, left: Expr, right: Expr) -> Constraint:
        ways: list[Constraint] = []
        for where, one, other in self._paired(self._pieces(left), self._pieces(right)):
            holds = self._against_zero(one.minus(other), relation)
            ways.append(Junction(True, [*where, holds]) if where else holds)
        return ways[0] if len(ways) == 1 else Junction(False, ways)

    def _against_zero(self, term: Linear, relation: Relation) -> Constraint:
        if not term.factors:
            return Junction(RELATE[relation](term.constant, 0), ())
        left, right, factor = term.as_difference()
        if left and right and (left in self._dense) != (right in self._dense):
            raise BeyondZones
        if relation in ("<=", ">"):
            at_most = self._at_most(left, right, -term.constant, factor)
            return at_most if relation == "<=" else negation(at_most)
        at_least = self._at_most(right, left, term.constant, factor)
        if relation in (">=", "<"):
            return at_least if relation == ">=" else negation(at_least)
        equal = Junction(True, [at_least, self._at_most(left, right, -term.constant, factor)])
        return equal if relation == "=" else negation(equal)

    def _at_most(self, left: int, right: int, limit: Numeric, factor: Numeric) -> Difference:
        """That `factor` times the difference of two unknowns is at most `limit`."""
        most, rest = _quotient(limit, factor)
        if (left or right) in self._dense and (rest or most % 10):
            self._has_bounds_in_tens = False
        return Difference(left, right, most)

    def edges(self, distance: Expr) -> list[Edge]:
        """The edges of an absolute value, or of the least of several."""
        if not isinstance(distance, Apply) or distance.name not in ("abs", "min"):
            raise BeyondZones
        if distance.name == "min":
            return [edge for part in distance.arguments for edge in self.edges(part)]
        edges = []
        for where, value in self._pieces(distance.arguments[0]):
            left, right, factor = value.as_difference()
            steps, is_between = _quotient(value.constant, factor)
            beside = (-steps - 1, -steps) if is_between else (-steps,)
            edges.append(Edge(where, left, right, factor, value.constant, beside))
        return edges

    def _pieces(self, term: Expr) -> list[Piece]:
        """The linear pieces of a number. Together they cover all values of the unknowns."""
        if isinstance(term, Var) and term.name in self._numbers:
            return [((), self._numbers[term.name])]
        if isinstance(term, Const) and is_number(term.value):
            return [((), Linear({}, term.value))]
        if not isinstance(term, Apply) or not term.arguments or term.detail is not None:
            raise BeyondZones
        pieces, *others = map(self._pieces, term.arguments)
        if term.name == "negate":
            return [(where, value.times(-1)) for where, value in pieces]
        if term.name == "abs":
            return [p for where, v in pieces for p in self._by_sign(where, v, v.times(-1), v)]
        if not others:
            raise BeyondZones
        for other in others:
            pairs = self._paired(pieces, other)
            pieces = [piece for pair in pairs for piece in self._applied(term.name, *pair)]
        return pieces

    def _paired(
        self, firsts: list[Piece], seconds: list[Piece]
    ) -> list[tuple[tuple[Constraint, ...], Linear, Linear]]:
        if len(firsts) * len(seconds) > _MOST_PIECES:
            raise BeyondZones
        return [(here + there, one, other) for here, one in firsts for there, other in seconds]

    def _applied(
        self, name: str, where: tuple[Constraint, ...], one: Linear, other: Linear
    ) -> list[Piece]:
        match name:
            case "-":
                return [(where, one.minus(other))]
            case "+":
                return [(where, one.plus(other))]
            case "*" if not other.factors:
                return [(where, one.times(other.constant))]
            case "*" if not one.factors:
                return [(where, other.times(one.constant))]
            case "/" if not other.factors and other.constant:
                return [(where, one.times(1 / Fraction(other.constant)))]
            case "min":
                return self._by_sign(where, one.minus(other), one, other)
            case "max":
                return self._by_sign(where, one.minus(other), other, one)
        raise BeyondZones

    def _by_sign(
        self, where: tuple[Constraint, ...], test: Linear, up_to_zero: Linear, above: Linear
    ) -> list[Piece]:
        is_low = self._against_zero(test, "<=")
        return [((*where, is_low), up_to_zero), ((*where, negation(is_low)), above)]


def _quotient(number: Numeric, divisor: Numeric) -> tuple[int, int]:
    """The quotient rounded down, and a number that is zero if that is exact."""
    (a, b), (c, d) = number.as_integer_ratio(), divisor.as_integer_ratio()
    whole, rest = divmod(a * d, b * c)
    if abs(whole) > _LARGEST:
        raise BeyondZones
    return whole, rest


def _truth(condition: Expr, inputs: Inputs) -> bool:
    if (truth := try_evaluate(condition, inputs)) is None:
        raise BeyondZones
    return cast(bool, truth)


def _plain(number: Numeric) -> Numeric:
    """A whole number as an `int`, with which arithmetic is many times quicker."""
    return number.numerator if number.denominator == 1 else number
