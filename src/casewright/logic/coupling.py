"""SAT over the atoms, kept true to what they mean.

The solver sees only truth values. When it proposes a vector that no inputs produce, the part at
fault says which of its atoms conflict, and that lesson is kept for every later search.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from casewright.core.formulas import Cube
from casewright.logic.goals import Need, Pair, Point
from casewright.logic.parts import Part, part_of, split
from casewright.logic.structure import Structure
from casewright.runtime.deadline import Deadline
from casewright.solve.sat import Row, Solver


@dataclass(frozen=True, slots=True)
class Conflict:
    """Truth values for which no inputs were found. Unless it is `proved`, there may be some."""

    part: Part
    cube: Cube
    proved: bool


def _conflict(part: Part, cube: Cube) -> Conflict:
    """As few values of an impossible cube as are still impossible."""
    for index, _ in reversed(cube.literals()):
        if part.admits(shorter := cube.without(index)) is False:
            cube = shorter
    return Conflict(part, cube, True)


class Coupling:
    def __init__(
        self, structure: Structure, deadline: Deadline, context: Part | None = None
    ) -> None:
        self.parts = [context] if context else [part_of(c, deadline) for c in split(structure)]
        self.width = len(structure.atoms)
        self.conflicts: list[Conflict] = []
        self._seen: dict[tuple[Part, int], bool] = {}

    def admits(self, vector: int) -> bool:
        """Whether inputs are known for `vector`. If none are, `conflicts` rules it out."""
        answers = [self._admits(part, vector) for part in self.parts]
        return all(answers)  # Every part is asked, so that one round teaches all it can.

    def verdict(self, cube: Cube) -> Conflict | bool | None:
        """True if some inputs give `cube`, a conflict if none can, and None if that is unknown."""
        unknown = False
        for part in self.parts:
            answer = part.admits(own := Cube.of(cube.bits, cube.mask & part.mask))
            if answer is False:
                return _conflict(part, own)
            unknown |= answer is None
        return None if unknown else True

    def _admits(self, part: Part, vector: int) -> bool:
        key = part, vector & part.mask
        if key not in self._seen:
            cube = Cube.of(vector, part.mask)
            answer = part.admits(cube)
            self._seen[key] = bool(answer)
            if not answer:
                found = _conflict(part, cube) if answer is False else Conflict(part, cube, False)
                if found not in self.conflicts:
                    self.conflicts.append(found)
        return self._seen[key]


class Search:
    """A SAT problem whose rows are all feasible vectors."""

    def __init__(self, coupling: Coupling, deadline: Deadline) -> None:
        self.solver = Solver()
        self._coupling, self._deadline = coupling, deadline
        self._rows: list[Row] = []
        self._switches: dict[int, Conflict] = {}
        self.searched_to = 0
        """After an answer of None: a size of collections up to which there is no solution."""

    def row(self) -> Row:
        """A new unknown vector. All rows are made before the first `solve`."""
        assert not self._switches
        self._rows.append(Row(self.solver, self._coupling.width))
        return self._rows[-1]

    def meeting(self, need: Need) -> list[Row]:
        """New rows that are required to meet `need`."""
        first = self.row()
        if isinstance(need, Point):
            self.solver.require(first.literal(need.formula))
            return [first]
        second = self.row()
        self.solver.require(first.literal(need.first))
        self.solver.require(second.literal(need.second))
        self.forbid_clashes(need, first, second)
        return [first, second]

    def forbid_clashes(self, pair: Pair, first: Row, second: Row) -> None:
        for f, g in pair.clashes:
            self.solver.require(-first.literal(f), -second.literal(g))

    def solve(self, assumed: Sequence[int] = ()) -> bool | None:
        """True with a solution, False with a proof that there is none, and otherwise None."""
        while True:
            self._learn()
            answer = self.solver.solve([*self._switches, *assumed], self._deadline)
            if answer is None:
                return None
            if not answer:
                if self._refuted_by_proofs(assumed):
                    return False
                doubted = (c for c in self._switches.values() if not c.proved)
                self.searched_to = min(c.part.searched_to(c.cube) for c in doubted)
                return None
            if all(self._coupling.admits(row.vector()) for row in self._rows):
                return True

    def culprits(self) -> list[Conflict]:
        """After a refutation: conflicts that are enough for it, none of which can be spared."""
        core = self.solver.core()
        needed = [switch for switch in self._proved() if switch in core]
        for switch in list(needed):
            rest = [other for other in needed if other != switch]
            if self.solver.solve(rest, self._deadline) is False:
                needed = rest
        return [self._switches[switch] for switch in needed]

    def _learn(self) -> None:
        for conflict in self._coupling.conflicts[len(self._switches) :]:
            self._switches[switch := self.solver.variable()] = conflict
            for row in self._rows:
                self.solver.require(-switch, *(-literal for literal in row.literals(conflict.cube)))

    def _proved(self) -> list[int]:
        return [switch for switch, conflict in self._switches.items() if conflict.proved]

    def _refuted_by_proofs(self, assumed: Sequence[int]) -> bool:
        """Whether the last refutation stands without the conflicts that are not proved."""
        if len(proved := self._proved()) == len(self._switches):
            return True
        return self.solver.solve([*proved, *assumed], self._deadline) is False
