"""The theory solver for differences between numbers of unlike steps, such as an integer and a real.

Those are no zones. But most such questions have the same answer with fewer values, or with more.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.types import ClosedScalar, Number
from casewright.core.values import Inputs, Numeric, Value, is_number
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.differences import Grid
from casewright.solve.zones import BeyondZones


class MixedStepSolver(TheorySolver):
    """Looks for a case on a step that all the numbers share, and for a proof among the reals.

    It leaves the rest to a `general` solver, and raises `BeyondZones` as `DifferenceSolver` does.
    """

    def __init__(
        self,
        component: Component,
        types: Mapping[str, ClosedScalar],
        general: Callable[[], TheorySolver],
    ) -> None:
        super().__init__(component)
        numbers = {name: t for name, t in types.items() if isinstance(t, Number)}
        steps = [number.spacing for number in numbers.values() if number.spacing]
        if not steps or any(n.spacing and n.origin % n.spacing for n in numbers.values()):
            raise BeyondZones
        self._numbers, self._make_general = numbers, general
        self._reals = {**types, **{n: Number(False, t.low, t.high) for n, t in numbers.items()}}
        self._fewer = Grid(component, self._reals, _common_multiple(steps))

    @cached_property
    def _more(self) -> Grid:
        return Grid(self.component, self._reals, self.component.resolution / 10)

    @cached_property
    def _general(self) -> TheorySolver:
        return self._make_general()

    def admits(self, cube: Cube) -> bool | None:
        with suppress(BeyondZones):
            if self._fewer.zones(cube):
                return True
            if self._more.is_exact and not self._more.zones(cube):
                return False
        return self._general.admits(cube)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if self._general.admits(cube):
            return self._general.choose(cube, distances)
        inputs: dict[str, Value] = {**self._fewer.plainest(self._fewer.zones(cube))}
        for name, number in self._numbers.items():  # The time is up, which costs only nearness.
            if is_number(value := inputs[name]):
                inputs[name] = number.cast(value)
        return inputs


def _common_multiple(steps: Sequence[Numeric]) -> Fraction:
    """The least number that is a whole multiple of each step."""
    numerators, denominators = zip(*(step.as_integer_ratio() for step in steps), strict=True)
    return Fraction(math.lcm(*numerators), math.gcd(*denominators))
