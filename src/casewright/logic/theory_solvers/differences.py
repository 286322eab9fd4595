"""The theory solver for intervals and differences, which decides them exactly without SMT."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import compress, repeat
from operator import eq

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.types import ClosedScalar, Number
from casewright.core.values import Inputs
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.difference_encoding import DifferenceEncoding, Edge
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.zones import (
    BeyondZones,
    Junction,
    Zone,
    narrowed,
    negation,
    pinned,
    within,
)

_MOST_VARIABLES = 12
_MOST_ATOMS_OF_ONE = 8
"""With more atoms on a single variable, it is quicker to try a value in each of their gaps."""
_WORK_TO_ENCODE = 20


class Grid:
    """A component whose reals without a step are multiples of some number."""

    def __init__(
        self, component: Component, types: Mapping[str, ClosedScalar], grid: Fraction | None
    ) -> None:
        if len(types) > _MOST_VARIABLES:
            raise BeyondZones
        self._encoding = encoding = DifferenceEncoding(types, grid)
        self._atoms = {index: encoding.constraint(atom) for index, atom in component.atoms.items()}
        zones = within(encoding.ranges)
        for assumption in component.assumptions:
            zones = narrowed(zones, encoding.constraint(assumption.expr))
        spend(_WORK_TO_ENCODE * (1 + len(self._atoms) + len(component.assumptions)))
        self.is_exact = encoding.is_exact
        self._zones = {(0, 0): zones}
        self._edges: dict[int, tuple[Expr, list[Edge]]] = {}

    def zones(self, cube: Cube) -> list[Zone]:
        """The solutions of a cube. Cubes that begin alike share the work."""
        (mask, bits), missing = cube, []
        while (zones := self._zones.get((mask, bits & mask))) is None:
            missing.append(mask)
            mask ^= 1 << mask.bit_length() - 1
        for mask in reversed(missing):
            atom = self._atoms[last := mask.bit_length() - 1]
            zones = narrowed(zones, atom if bits >> last & 1 else negation(atom))
            self._zones[mask, bits & mask] = zones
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
        # A key by identity spares hashing the tree. The entry keeps it alive.
        if (known := self._edges.get(id(distance))) is None:
            spend(_WORK_TO_ENCODE)
            known = self._edges[id(distance)] = distance, self._encoding.edges(distance)
        found = []
        for edge in known[1]:
            for zone in narrowed(zones, Junction(True, edge.where)) if edge.where else zones:
                least, most = -zone[edge.right][edge.left], zone[edge.left][edge.right]
                for near in edge.beside:
                    at = least if near < least else most if near > most else near
                    found.append((edge, zone, int(at)))
        if len(found) > 1:
            sizes = [edge.distance_at(at) for edge, _, at in found]
            found = [*compress(found, map(eq, sizes, repeat(min(sizes))))]
        spend(_WORK_TO_ENCODE / 4 * len(zones) * len(known[1]))
        parts = [pinned(zone, edge.left, edge.right, at) for edge, zone, at in found]
        return [*dict.fromkeys(parts)] if parts[1:] else parts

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
            widest = max([z[right][left] for z in zones]) if zones[1:] else zones[0][right][left]
            room = int(widest)
            positions.append(room if right else -room)
            if unknown + 1 < size:
                zones = [pinned(z, left, right, -room) for z in zones if z[right][left] == room]
        spend(2 * size * size)
        return self._encoding.inputs(positions)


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
        if len(types) == 1 and len(component.atoms) > _MOST_ATOMS_OF_ONE:
            raise BeyondZones
        super().__init__(component)
        self._types, self._make_general = types, general
        self._is_dense = any(isinstance(t, Number) and not t.spacing for t in types.values())
        self._coarse = Grid(component, types, component.resolution if self._is_dense else None)
        self.has_plainest_patterns_first = len(types) == 1

    @cached_property
    def _fine(self) -> Grid:
        return Grid(self.component, self._types, self.component.resolution / 10)

    @cached_property
    def _general(self) -> TheorySolver:
        return self._make_general()

    def _grid_for(self, cube: Cube) -> Grid:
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
