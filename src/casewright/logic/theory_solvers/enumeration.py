"""The theory solver that tries a short list of values, among which is every behaviour."""

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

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
    names_in,
    walk,
)
from casewright.core.formulas import Cube, set_bits, union
from casewright.core.machine.numbers import Conversion, MachineFloat
from casewright.core.surds import Surd
from casewright.core.types import ClosedScalar, Enumeration, Number
from casewright.core.values import FloatSpecial, Inputs, Numeric, Value, decimal_places, is_number
from casewright.logic.theory_solvers.base import Component, TheorySolver, distance_at
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_MOST_COMBINATIONS = 600
_MOST_MASKED_BITS = 7
_WORK_TO_EVALUATE = 2
_MOST_STEPS = 500_000
"""The limit on evaluation steps for the longer list that a single variable may have."""


def values_to_try(
    component: Component, types: Mapping[str, ClosedScalar]
) -> list[Sequence[Value]] | None:
    """For each variable the values to try, plainest first; None if there would be too many."""
    if len(types) > 1:
        return _value_lists(component, types, _MOST_COMBINATIONS)
    if masked := _masked_values(component, types):
        return [masked]
    lists = _value_lists(component, types)
    if lists and (count := len(lists[0])) > _MOST_COMBINATIONS:
        return lists if count * len([*walk(*component.exprs)]) <= _MOST_STEPS else None
    return lists


def _masked_values(component: Component, types: Mapping[str, ClosedScalar]) -> list[int]:
    """For a word that is only read through masks: each combination of their bits, if few."""
    match [*types.values()]:
        case [Number(integral=True, low=0, step=None) as word]:
            nodes = [*walk(*component.exprs)]
        case _:
            return []
    masks = [mask for mask in map(_mask_applied, nodes) if mask is not None]
    bits = [1 << bit for bit in set_bits(union(masks))]
    if not masks or len(masks) < [*map(type, nodes)].count(Var) or len(bits) > _MOST_MASKED_BITS:
        return []
    values = [0]
    for bit in bits:
        values += [value | bit for value in values]
    return [value for value in values if value in word]


def _mask_applied(node: Expr) -> int | None:
    """The constant, if the node takes the bits that it shares with a variable."""
    match node:
        case Apply("&", (Var(), Const(int(mask))) | (Const(int(mask)), Var())) if mask >= 0:
            return mask
    return None


def deciding_values(component: Component) -> list[Sequence[Value]] | None:
    """For each variable some values, among whose combinations is every behaviour, however many."""
    return _value_lists(component, component.closed_types)


def _value_lists(
    component: Component, types: Mapping[str, ClosedScalar], most: float = math.inf
) -> list[Sequence[Value]] | None:
    """The values to try, or None if they would have more than `most` combinations."""
    lists: dict[str, Sequence[Value]] = {}
    numbers: dict[str, Number] = {}
    for name, declared in types.items():
        if isinstance(declared, Number):
            numbers[name] = declared
        else:
            lists[name] = declared.values if isinstance(declared, Enumeration) else (False, True)
    count = math.prod(map(len, lists.values()))
    whole = _needing_all_values(component, types, numbers) if numbers else {}
    sizes = [*map(_size, whole.values())]
    if max(sizes, default=0) > _MOST_COMBINATIONS or count * math.prod(sizes) > most:
        return None
    for name, number in numbers.items():
        values = _all_values(number) if name in whole else _near_constants(number, component)
        spend(len(values) * (3 if number.integral else 15))
        lists[name] = [*sorted(values, key=lambda n: (n < 0, abs(n))), *number.specials]
        if (count := count * len(lists[name])) > most:
            return None
    return [lists[name] for name in types]


def _needing_all_values(
    component: Component, types: Mapping[str, ClosedScalar], numbers: Mapping[str, Number]
) -> dict[str, Number]:
    """Those of the numbers for which it is not enough to try the values near the constants."""
    entangled = {
        name
        for node in walk(*component.exprs)
        if isinstance(node, Compare | Member | Defined) and not _against_constants(node, types)
        for name in names_in(node)
    }
    return {
        name: number
        for name, number in numbers.items()
        if name in entangled
        # No decimal is at 250/9, so a list would not show that a real can be.
        or (
            not (number.spacing or number.machine)
            and None in map(decimal_places, component.numbers)
        )
    }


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


def _size(declared: Number) -> int:
    """The number of values of the type, or more than can be tried if it has no end of them."""
    if declared.low is None or declared.high is None or declared.spacing is None:
        return _MOST_COMBINATIONS + 1
    return (declared.high - declared.low) // declared.spacing + 1


def _all_values(declared: Number) -> set[Numeric]:
    low, spacing = declared.low, declared.spacing
    assert low is not None and spacing
    return {declared.cast(low + n * spacing) for n in range(_size(declared))}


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
        self._types = types
        self._has_numbers = not all(isinstance(v, (bool, str)) for listed in values for v in listed)
        self._evaluated: list[tuple[int, Inputs]] = []
        for combination in itertools.product(*values):
            inputs = dict(zip(types, combination, strict=True))
            if (pattern := self.pattern(inputs)) is not None:
                self._evaluated.append((pattern, inputs))
        self._patterns = [*dict(self._evaluated)]
        checks = len(component.atoms) + len(component.assumptions)
        spend(math.prod(map(len, values)) * (2 + _WORK_TO_EVALUATE * checks))

    @cached_property
    def _stepped(self) -> set[str]:
        return {name for name, t in self._types.items() if isinstance(t, Number) and t.step}

    def admits(self, cube: Cube) -> bool:
        return any(map(cube.holds, self._patterns))

    def patterns(self, deadline: Deadline) -> list[int]:
        return self._patterns

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        mask, bits = cube
        fitting = [inputs for pattern, inputs in self._evaluated if pattern & mask == bits]
        if len(fitting) == 1 or not (distances or self._has_numbers):
            return fitting[0]
        spend(len(fitting) * (5 + 3 * _WORK_TO_EVALUATE * len(distances)))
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
