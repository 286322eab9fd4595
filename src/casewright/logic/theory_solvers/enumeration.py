"""The theory solver that tries a short list of values, among which is every behaviour."""

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import assert_never

from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Defined,
    Expr,
    Member,
    Var,
    children,
    constants_in,
    names_in,
    walk,
)
from casewright.core.formulas import Cube
from casewright.core.machine.numbers import Conversion, MachineFloat
from casewright.core.surds import Surd
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number, Scalar, close_texts
from casewright.core.values import FloatSpecial, Inputs, Numeric, Value, decimal_places, is_number
from casewright.logic.theory_solvers.base import Component, TheorySolver, distance_at
from casewright.runtime.deadline import Deadline

_MOST_COMBINATIONS = 600
_MOST_STEPS = 500_000
"""The limit on evaluation steps for the longer list that a single variable may have."""


def values_to_try(
    component: Component, types: Mapping[str, ClosedScalar]
) -> list[Sequence[Value]] | None:
    """For each variable the values to try, plainest first; None if there would be too many."""
    if (lists := _value_lists(component, types)) is None:
        return None
    count, nodes = math.prod(map(len, lists)), sum(1 for _ in walk(*component.exprs))
    few = count <= _MOST_COMBINATIONS or (len(lists) == 1 and count * nodes <= _MOST_STEPS)
    return lists if few else None


def deciding_values(component: Component) -> list[Sequence[Value]] | None:
    """For each variable some values, among whose combinations is every behaviour, however many."""
    scalars = {v.name: v.type for v in component.variables if isinstance(v.type, Scalar)}
    return _value_lists(component, close_texts(scalars, constants_in(*component.exprs)))


def _value_lists(
    component: Component, types: Mapping[str, ClosedScalar]
) -> list[Sequence[Value]] | None:
    entangled = {
        name
        for node in walk(*component.exprs)
        if isinstance(node, Compare | Member | Defined) and not _against_constants(node, types)
        for name in names_in(node)
    }
    has_only_decimals = None not in map(decimal_places, component.numbers)
    lists: list[Sequence[Value]] = []
    for name, declared in types.items():
        match declared:
            case Boolean():
                lists.append((False, True))
            case Enumeration(values):
                lists.append(values)
            case Number():
                # No decimal is at 250/9, so a list would not show that a real can be.
                is_listed = declared.spacing or declared.machine or has_only_decimals
                alone = name not in entangled and is_listed
                numbers = _near_constants(declared, component) if alone else _all_values(declared)
                if numbers is None:
                    return None
                lists.append([*sorted(numbers, key=lambda n: (n < 0, abs(n))), *declared.specials])
            case _:
                assert_never(declared)
    return lists


def _against_constants(comparison: Expr, types: Mapping[str, ClosedScalar]) -> bool:
    """Whether one side is a variable, as it is or as a float, and all others are constants."""
    others = [child for child in children(comparison) if not isinstance(child, Const)]
    if len(others) == 1 and isinstance(others[0], Var):
        return True
    varying = [other for other in others if names_in(other)]
    return len(varying) == 1 and _float_read(varying[0], types) is not None


def _float_read(side: Expr, types: Mapping[str, ClosedScalar]) -> MachineFloat | None:
    """The format of the float variable whose value `side` is, perhaps in a wider format."""
    match side:
        case Var(name) if isinstance(declared := types[name], Number):
            return declared.machine if isinstance(declared.machine, MachineFloat) else None
        case Apply("convert", (operand,), Conversion(MachineFloat(bits))):
            read = _float_read(operand, types)
            return read if read and read.bits <= bits else None
    return None


def _all_values(declared: Number) -> set[Numeric] | None:
    """Every value of the type, or None if it has too many."""
    if declared.low is None or declared.high is None or declared.spacing is None:
        return None
    count = (declared.high - declared.low) // declared.spacing + 1
    if count > _MOST_COMBINATIONS:
        return None
    return {declared.cast(declared.low + n * declared.spacing) for n in range(count)}


def _near_constants(declared: Number, component: Component) -> set[Numeric]:
    """A value at each constant and in each gap between constants, wherever the type has one."""
    resolution, constants = component.resolution, {0, *component.numbers}
    steps = [declared.spacing] if declared.spacing else [resolution, resolution / 10]
    if not isinstance(format := declared.machine, MachineFloat):
        return {value for n in constants for step in steps for value in declared.around(n, step)}
    floats: set[Numeric] = {
        near for n in (*constants, *_compared_constants(component)) for near in format.neighbours(n)
    }
    if declared.step:
        return {value for near in floats for value in declared.around(near, declared.step)}
    plain = (value for n in constants for value in declared.around(n, resolution))
    floats.update(value for value in plain if format.written(format.nearest(value)) == value)
    return {declared.nearest(near) for near in floats}


def _compared_constants(component: Component) -> list[Numeric | float]:
    """The values of the sides that have no variable, as far as they are numbers and not NaN."""
    comparisons = (node for node in walk(*component.exprs) if isinstance(node, Compare | Member))
    sides = (side for node in comparisons for side in children(node) if not names_in(side))
    values: list[object] = [try_evaluate(side, {}) for side in sides]
    numbers = (float(value) if isinstance(value, Surd) else value for value in values)
    return [n for n in numbers if isinstance(n, int | Fraction | float) and n == n]


class EnumeratingSolver(TheorySolver):
    has_plainest_patterns_first = True

    def __init__(
        self,
        component: Component,
        types: Mapping[str, ClosedScalar],
        values: Sequence[Sequence[Value]],
    ) -> None:
        super().__init__(component)
        self._stepped = {name for name, t in types.items() if isinstance(t, Number) and t.step}
        self._evaluated: list[tuple[int, Inputs]] = []
        for combination in itertools.product(*values):
            inputs = dict(zip(types, combination, strict=True))
            if (pattern := self.pattern(inputs)) is not None:
                self._evaluated.append((pattern, inputs))
        self._patterns = list(dict.fromkeys(pattern for pattern, _ in self._evaluated))

    def admits(self, cube: Cube) -> bool:
        return any(map(cube.holds, self._patterns))

    def patterns(self, deadline: Deadline) -> list[int]:
        return self._patterns

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        fitting = (inputs for pattern, inputs in self._evaluated if cube.holds(pattern))
        return min(fitting, key=lambda inputs: self._cost(inputs, distances))

    def _cost(self, inputs: Inputs, distances: Sequence[Expr]) -> tuple[Numeric | float, ...]:
        """The key that orders inputs: preferences kept, then boundaries neared, then plainness."""
        numbers = [value for value in inputs.values() if is_number(value)]
        free = (n for name, n in inputs.items() if is_number(n) and name not in self._stepped)
        too_fine = sum(n % self.component.resolution != 0 for n in free if n.denominator > 1)
        specials = sum(isinstance(value, FloatSpecial) for value in inputs.values())
        unmet = sum(not evaluate(preference, inputs) for preference in self.component.preferences)
        sizes = [distance_at(distance, inputs) for distance in distances]
        # The float next to a boundary has many digits, and is what a case there needs.
        order = (*sizes, too_fine) if self.component.has_floats else (too_fine, *sizes)
        return specials, unmet, *order, sum(n < 0 for n in numbers)
