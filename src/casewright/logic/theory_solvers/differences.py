"""The theory solver for intervals and differences, which decides them exactly without SMT."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import cast

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.types import ClosedScalar, Number
from casewright.core.values import Inputs, Numeric
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.difference_encoding import DifferenceEncoding
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.zones import (
    BeyondZones,
    Junction,
    Zone,
    narrowed,
    negation,
    tightened,
    unconstrained,
)

_MOST_VARIABLES = 12
_MOST_ATOMS_OF_ONE = 8
"""With more atoms on a single variable, it is quicker to try a value in each of their gaps."""
_WORK_TO_ENCODE = 20


class _Grid:
    """A component whose reals without a step are multiples of some number."""

    def __init__(
        self, component: Component, types: Mapping[str, ClosedScalar], grid: Fraction | None
    ) -> None:
        self._encoding = encoding = DifferenceEncoding(types, grid)
        self._atoms = {index: encoding.constraint(atom) for index, atom in component.atoms.items()}
        facts = [*encoding.ranges, *map(encoding.constraint, component.constraints())]
        spend(_WORK_TO_ENCODE * (len(self._atoms) + len(component.assumptions)))
        self.is_exact = encoding.is_exact
        self._zones = {(0, 0): narrowed([unconstrained(len(types))], Junction(True, facts))}
        self._objectives: dict[Expr, list[tuple[Junction, int, int, Numeric, Numeric]]] = {}

    def zones(self, cube: Cube) -> list[Zone]:
        """The solutions of a cube. Cubes that begin alike share the work."""
        if (zones := self._zones.get(cube)) is None:
            zones, mask = self._zones[0, 0], 0
            for index, value in cube.literals():
                mask |= 1 << index
                if (start := (mask, cube.bits & mask)) not in self._zones:
                    atom = self._atoms[index]
                    self._zones[start] = narrowed(zones, atom if value else negation(atom))
                zones = self._zones[start]
        return zones

    def patterns(self) -> list[int]:
        """The feasible patterns of a single variable, in the order of their plainest values."""
        cubes = [Cube()]
        for index in self._atoms:
            longer = [cube.fixing(index, value) for cube in cubes for value in (False, True)]
            cubes = [cube for cube in longer if self.zones(cube)]

        def plainness(cube: Cube) -> tuple[bool, float]:
            zones = self.zones(cube)
            for nonnegative in self._encoding.nonnegative.values():
                if not (zones := narrowed(zones, nonnegative)):
                    return True, -max([zone[1][0] for zone in self.zones(cube)])
            return False, -max([zone[0][1] for zone in zones])

        return [cube.bits for cube in sorted(cubes, key=plainness) if self.zones(cube)]

    def nearest(self, zones: list[Zone], distance: Expr) -> list[Zone]:
        """The parts of some zones in which a distance is least."""
        if (pieces := self._objectives.get(distance)) is None:
            spend(_WORK_TO_ENCODE)
            pieces = self._objectives[distance] = [
                (Junction(True, where), *value.as_difference(), value.constant)
                for where, value in self._encoding.pieces(distance)
            ]
        found = [
            (constant - factor * cast(int, zone[right][left]), zone, left, right)
            for where, left, right, factor, constant in pieces
            for zone in narrowed(zones, where)
        ]
        if (least := min([size for size, *_ in found])) < 0:
            raise BeyondZones
        return [_at_least(zone, left, right) for size, zone, left, right in found if size == least]

    def plainest(self, zones: list[Zone]) -> Inputs:
        """The solution with no needless negative number, and then each value nearest to zero."""
        negative = []
        for unknown, nonnegative in self._encoding.nonnegative.items():
            if kept := narrowed(zones, nonnegative):
                zones = kept
            else:
                negative.append(unknown)
        positions = []
        for unknown in range(1, size := len(zones[0])):
            left, right = (0, unknown) if unknown in negative else (unknown, 0)
            room = cast(int, max([zone[right][left] for zone in zones]))
            positions.append(room if right else -room)
            if unknown + 1 < size:
                zones = [_at_least(z, left, right) for z in zones if z[right][left] == room]
        spend(2 * size * size)
        return self._encoding.inputs(positions)


def _at_least(zone: Zone, left: int, right: int) -> Zone:
    """The part of a zone in which `left` exceeds `right` by as little as it can."""
    return cast(Zone, tightened(zone, left, right, -zone[right][left]))


class DifferenceSolver(TheorySolver):
    """Raises `BeyondZones` for a component with any other arithmetic.

    A `general` solver is made only for a question that falls into too many zones, or whose answer
    lies between the decimals that are tried.
    """

    def __init__(
        self,
        component: Component,
        types: Mapping[str, ClosedScalar],
        general: Callable[[], TheorySolver],
    ) -> None:
        if len(types) > _MOST_VARIABLES or (
            len(types) == 1 and len(component.atoms) > _MOST_ATOMS_OF_ONE
        ):
            raise BeyondZones
        super().__init__(component)
        self._types, self._make_general = types, general
        self._is_dense = any(isinstance(t, Number) and not t.spacing for t in types.values())
        self._coarse = _Grid(component, types, component.resolution if self._is_dense else None)
        self.has_plainest_patterns_first = len(types) == 1

    @cached_property
    def _fine(self) -> _Grid:
        return _Grid(self.component, self._types, self.component.resolution / 10)

    @cached_property
    def _general(self) -> TheorySolver:
        return self._make_general()

    def _grid_for(self, cube: Cube) -> _Grid:
        return self._fine if self._is_dense and not self._coarse.zones(cube) else self._coarse

    def admits(self, cube: Cube) -> bool | None:
        try:
            grid = self._grid_for(cube)
            if (zones := grid.zones(cube)) or grid.is_exact:
                return bool(zones)
        except BeyondZones:
            pass
        return self._general.admits(cube)

    def patterns(self, deadline: Deadline) -> list[int] | None:
        if not self.has_plainest_patterns_first:
            return super().patterns(deadline)
        with suppress(BeyondZones):
            if (grid := self._fine if self._is_dense else self._coarse).is_exact:
                return grid.patterns()
        return self._general.patterns(deadline)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        zones: list[Zone] = []
        try:
            grid = self._grid_for(cube)
            if zones := grid.zones(cube):
                for distance in distances:
                    zones = grid.nearest(zones, distance)
                return grid.plainest(zones)
        except BeyondZones:
            pass
        if self._general.admits(cube) or not zones:
            return self._general.choose(cube, distances)
        return grid.plainest(zones)  # The time is up, which costs only nearness.
