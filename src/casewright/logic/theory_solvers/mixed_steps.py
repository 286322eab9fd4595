"""The theory solver for differences between numbers of unlike steps, such as an integer and a real.

Those are no zones. But a zone of reals has a least solution, and raising each lower bound to the
next step, until none moves, gives the least solution on the steps or shows that there is none.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.types import ClosedScalar, Number
from casewright.core.values import Inputs, Value, is_number
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.differences import Grid
from casewright.runtime.work import spend
from casewright.solve.zones import BeyondZones, Zone, pinned, tightened

_MOST_ROUNDS = 20


class MixedStepSolver(TheorySolver):
    """Leaves the choice of values to a `general` solver. Raises `BeyondZones` as `Grid` does."""

    def __init__(
        self,
        component: Component,
        types: Mapping[str, ClosedScalar],
        general: Callable[[], TheorySolver],
    ) -> None:
        super().__init__(component)
        self._numbers = {name: t for name, t in types.items() if isinstance(t, Number)}
        self._make_general, grid = general, component.resolution / 10
        self._steps: dict[int, tuple[int, int]] = {}
        """For the unknown of each number with a step: its origin and its step, on the grid."""
        for unknown, declared in enumerate(types.values(), 1):
            if isinstance(declared, Number) and declared.spacing:
                if declared.origin % (10 * grid) or declared.spacing % (10 * grid):
                    raise BeyondZones
                self._steps[unknown] = declared.origin // grid, declared.spacing // grid
        reals = {name: Number(False, t.low, t.high) for name, t in self._numbers.items()}
        self._grid = Grid(component, {**types, **reals}, grid)

    @cached_property
    def _general(self) -> TheorySolver:
        return self._make_general()

    def _solutions(self, cube: Cube) -> Zone | None:
        """Some of the solutions, or None if the grid has none. Raises `BeyondZones`."""
        for zone in self._grid.zones(cube):
            if part := self._on_steps(zone):
                return part
        return None

    def _on_steps(self, whole: Zone) -> Zone | None:
        """The part of a zone in which each number with a step is least. Raises `BeyondZones`."""
        zone, is_cut = whole, False
        for _ in range(_MOST_ROUNDS):
            spend(2 * len(zone) * len(self._steps))
            before = zone
            for unknown, (origin, step) in self._steps.items():
                if (least := -zone[0][unknown]) == -math.inf:
                    least, is_cut = min(zone[unknown][0], step) - step, True
                if not (raised := tightened(zone, 0, unknown, -least - (origin - least) % step)):
                    if is_cut:
                        raise BeyondZones
                    return None
                zone = raised
            if zone is before:
                for unknown in self._steps:
                    zone = pinned(zone, unknown, 0, int(-zone[0][unknown]))
                return zone
        raise BeyondZones

    def admits(self, cube: Cube) -> bool | None:
        with suppress(BeyondZones):
            if (zone := self._solutions(cube)) or self._grid.is_exact:
                return bool(zone)
        return self._general.admits(cube)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if self._general.admits(cube) or not (zone := self._solutions(cube)):
            return self._general.choose(cube, distances)
        inputs: dict[str, Value] = {**self._grid.plainest([zone])}
        for name, number in self._numbers.items():  # The time is up, which costs only nearness.
            if is_number(value := inputs[name]):
                inputs[name] = number.cast(value)
        return inputs
