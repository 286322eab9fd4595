"""The theory solver that tries a short list of values, among which is every behaviour."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import assert_never

from casewright.core.evaluate import evaluate
from casewright.core.expressions import Compare, Const, Expr, Member, Var, children, names_in, walk
from casewright.core.formulas import Cube
from casewright.core.operators import Undefined
from casewright.core.surds import Surd
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Inputs, Numeric, Value, is_number
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.runtime.deadline import Deadline

_MOST_COMBINATIONS = 600
_MOST_STEPS = 500_000
"""The limit on evaluation steps for the longer list that a single variable may have."""


def values_to_try(
    component: Component, types: Mapping[str, ClosedScalar]
) -> list[Sequence[Value]] | None:
    """For each variable the values to try, plainest first; None if there would be too many."""
    entangled = {
        name
        for node in walk(*component.exprs)
        if isinstance(node, Compare | Member) and not _against_constants(node)
        for name in names_in(node)
    }
    lists: list[Sequence[Value]] = []
    for name, declared in types.items():
        match declared:
            case Boolean():
                lists.append((False, True))
            case Enumeration(values):
                lists.append(values)
            case Number():
                alone = name not in entangled
                numbers = _near_constants(declared, component) if alone else _all_values(declared)
                if numbers is None:
                    return None
                lists.append(sorted(numbers, key=lambda n: (n < 0, abs(n))))
            case _:
                assert_never(declared)
    count, nodes = math.prod(map(len, lists)), sum(1 for _ in walk(*component.exprs))
    few = count <= _MOST_COMBINATIONS or (len(lists) == 1 and count * nodes <= _MOST_STEPS)
    return lists if few else None


def _against_constants(comparison: Compare | Member) -> bool:
    others = [child for child in children(comparison) if not isinstance(child, Const)]
    return len(others) == 1 and isinstance(others[0], Var)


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
    return {value for n in constants for step in steps for value in declared.around(n, step)}


class EnumeratingSolver(TheorySolver):
    def __init__(
        self,
        component: Component,
        types: Mapping[str, ClosedScalar],
        values: Sequence[Sequence[Value]],
    ) -> None:
        super().__init__(component)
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

    def _cost(self, inputs: Inputs, distances: Sequence[Expr]) -> tuple[Value | float, ...]:
        """The key that orders inputs: preferences kept, then boundaries neared, then plainness."""
        numbers = [value for value in inputs.values() if is_number(value)]
        too_fine = sum(n % self.component.resolution != 0 for n in numbers if n.denominator > 1)
        unmet = sum(not evaluate(preference, inputs) for preference in self.component.preferences)
        sizes = (_value_of(distance, inputs) for distance in distances)
        return unmet, too_fine, *sizes, sum(n < 0 for n in numbers)


def _value_of(distance: Expr, inputs: Inputs) -> Value | float:
    try:
        size: Value | Surd = evaluate(distance, inputs)
        return float(size) if isinstance(size, Surd) else size
    except Undefined:
        return math.inf
