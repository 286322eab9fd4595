"""Comparisons such as `adc * 3.3f / 4095 > 2.5f`, as thresholds on the exact number inside.

Rounding never reverses an order, so bisection finds where such a comparison changes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from casewright.core.evaluate import RELATE, evaluate, try_evaluate
from casewright.core.expressions import MIRRORED, Apply, Compare, Expr, Relation, Var, names_in
from casewright.core.machine.numbers import Conversion, MachineFloat
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.verify.word_operators import ScaledWord

_OPERAND = Var("operand")


@dataclass(frozen=True, slots=True)
class FloatThreshold:
    """A comparison of a monotonic function of `operand` with a constant."""

    operand: Expr
    function: Expr
    relation: Relation
    limit: float

    def holds(self, number: ScaledWord) -> StateSet:
        """The states in which it is true, where `number` is the operand."""
        word = number.numerator

        def side(numerator: int) -> int:
            exact = Fraction(numerator, number.denominator)
            value = cast(float, evaluate(self.function, {_OPERAND.name: exact}))
            return (value > self.limit) - (value < self.limit)

        slope = -1 if side(word.low) > side(word.high) else 1
        reaches = _first(lambda n: slope * side(n) >= 0, word.low, word.high)
        passes = _first(lambda n: slope * side(n) > 0, word.low, word.high)
        parts = {-slope: word.below(reaches), 0: word.within(reaches, passes - 1)}
        parts[slope] = ~word.below(passes)
        return word.space.any(parts[sign] for sign in parts if RELATE[self.relation](sign, 0))


def float_threshold(test: Compare) -> FloatThreshold | None:
    """The comparison as a threshold, or None if it is not of that form."""
    mirrored = MIRRORED.get(test.relation, test.relation)
    ways = (test.left, test.relation, test.right), (test.right, mirrored, test.left)
    for side, relation, other in ways:
        if (parts := _monotonic(side)) and (limit := _finite_constant(other)) is not None:
            return FloatThreshold(*parts, relation, limit)
    return None


def _monotonic(expr: Expr) -> tuple[Expr, Expr] | None:
    """What a float is first converted from, and the float as a monotonic function of that."""
    match expr:
        case Apply("convert", (inner,), Conversion(MachineFloat())) if names_in(inner):
            operand, function = _monotonic(inner) or (inner, _OPERAND)
            return operand, Apply("convert", (function,), expr.detail)
        case Apply("f+" | "f-" | "f*" | "f/" as name, (left, right), format):
            if (parts := _monotonic(left)) and _finite_constant(right):
                return parts[0], Apply(name, (parts[1], right), format)
            if name != "f/" and (parts := _monotonic(right)) and _finite_constant(left):
                return parts[0], Apply(name, (left, parts[1]), format)
    return None


def _finite_constant(expr: Expr) -> float | None:
    value = None if names_in(expr) else try_evaluate(expr, {})
    return value if isinstance(value, float) and math.isfinite(value) else None


def _first(is_reached: Callable[[int], bool], low: int, high: int) -> int:
    """The least integer from which a test is true, or `high + 1`. `bisect` stops at 63 bits."""
    while low <= high:
        middle = (low + high) // 2
        low, high = (low, middle - 1) if is_reached(middle) else (middle + 1, high)
    return low
