"""A part that is solved by trying a short list of values, among which is every behaviour."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import assert_never

from casewright.core.evaluate import evaluate
from casewright.core.expressions import Compare, Const, Expr, Member, Var, children, names_in, walk
from casewright.core.formulas import Cube
from casewright.core.operators import Undefined
from casewright.core.surds import Surd
from casewright.core.types import Boolean, Enumeration, FiniteText, Number
from casewright.core.values import Inputs, Numeric, Value, is_number
from casewright.logic.parts.base import Part, Piece
from casewright.runtime.deadline import Deadline

_MOST_COMBINATIONS = 600
_MOST_STEPS = 500_000
"""Of evaluation, for the longer list that a single variable may have."""


def candidates(piece: Piece, types: Mapping[str, FiniteText]) -> list[Sequence[Value]] | None:
    """For each variable the values to try, plainest first; None if there would be too many."""
    entangled = {
        name
        for node in walk(*piece.exprs)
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
                numbers = _every(declared) if name in entangled else _landmarks(declared, piece)
                if numbers is None:
                    return None
                lists.append(sorted(numbers, key=lambda n: (n < 0, abs(n))))
            case _:
                assert_never(declared)
    count, nodes = math.prod(map(len, lists)), sum(1 for _ in walk(*piece.exprs))
    few = count <= _MOST_COMBINATIONS or (len(lists) == 1 and count * nodes <= _MOST_STEPS)
    return lists if few else None


def _against_constants(comparison: Compare | Member) -> bool:
    others = [child for child in children(comparison) if not isinstance(child, Const)]
    return len(others) == 1 and isinstance(others[0], Var)


def _every(declared: Number) -> set[Numeric] | None:
    if declared.low is None or declared.high is None or declared.spacing is None:
        return None
    count = (declared.high - declared.low) // declared.spacing + 1
    if count > _MOST_COMBINATIONS:
        return None
    return {declared.cast(declared.low + n * declared.spacing) for n in range(count)}


def _landmarks(declared: Number, piece: Piece) -> set[Numeric]:
    """A value at each constant and in each gap between constants, wherever the type has one."""
    spacings = [declared.spacing] if declared.spacing else [piece.resolution, piece.resolution / 10]
    marks = {0, *piece.numbers}
    return {value for mark in marks for step in spacings for value in declared.around(mark, step)}


class ListedPart(Part):
    def __init__(
        self, piece: Piece, types: Mapping[str, FiniteText], values: Sequence[Sequence[Value]]
    ) -> None:
        super().__init__(piece)
        self._trials: list[tuple[int, Inputs]] = []
        for combination in itertools.product(*values):
            inputs = dict(zip(types, combination, strict=True))
            if (pattern := self.pattern(inputs)) is not None:
                self._trials.append((pattern, inputs))
        self._patterns = list(dict.fromkeys(pattern for pattern, _ in self._trials))

    def admits(self, cube: Cube) -> bool:
        return any(map(cube.holds, self._patterns))

    def patterns(self, deadline: Deadline) -> list[int]:
        return self._patterns

    def choose(self, cube: Cube, gaps: Sequence[Expr]) -> Inputs:
        fitting = (inputs for pattern, inputs in self._trials if cube.holds(pattern))
        return min(fitting, key=lambda inputs: self._cost(inputs, gaps))

    def _cost(self, inputs: Inputs, gaps: Sequence[Expr]) -> tuple[Value | float, ...]:
        numbers = [value for value in inputs.values() if is_number(value)]
        too_fine = sum(n % self.piece.resolution != 0 for n in numbers if n.denominator > 1)
        unmet = sum(not evaluate(wish, inputs) for wish in self.piece.preferences)
        return unmet, too_fine, *(_size(gap, inputs) for gap in gaps), sum(n < 0 for n in numbers)


def _size(gap: Expr, inputs: Inputs) -> Value | float:
    try:
        size: Value | Surd = evaluate(gap, inputs)
        return float(size) if isinstance(size, Surd) else size
    except Undefined:
        return math.inf
