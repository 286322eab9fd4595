"""SAT over the atoms, kept true to what they mean: lazy SMT, with a solver for each component.

The SAT solver sees only truth values. When it proposes a vector that no inputs produce, a theory
solver says which atoms conflict, and that conflict is kept for every later search.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from casewright.core.formulas import Cube
from casewright.logic.boolean_structure import Structure
from casewright.logic.goals import Pair, Point, Query
from casewright.logic.theory_solvers import Component, TheorySolver, components_of, theory_solver
from casewright.logic.theory_solvers.flags import FlagSolver
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.sat import SatSolver, SatVector

SolverFactory = Callable[[Component, Deadline], TheorySolver]


@dataclass(frozen=True, slots=True)
class Conflict:
    """Truth values for which no inputs were found. Unless it is `proved`, there may be some."""

    theory: TheorySolver
    cube: Cube
    proved: bool


def _minimal_conflict(theory: TheorySolver, cube: Cube) -> Conflict:
    """A conflict of as few values of an impossible cube as are still impossible."""
    for index, _ in reversed(cube.literals()):
        if theory.admits(shorter := cube.without(index)) is False:
            cube = shorter
    return Conflict(theory, cube, True)


class Coupling:
    """The theory solvers of a decision, and the conflicts that they have reported so far."""

    def __init__(
        self, structure: Structure, deadline: Deadline, context: TheorySolver | None = None
    ) -> None:
        solver_for: SolverFactory = theory_solver
        self.prover_for: SolverFactory = theory_solver
        """Makes the solver whose refutations are proofs."""
        if structure.decision.notation == "st":
            from casewright.logic.theory_solvers.vendor_results import (
                AnyVendorSolver,
                EveryVendorSolver,
            )

            solver_for = partial(EveryVendorSolver, structure=structure)
            self.prover_for = partial(AnyVendorSolver, structure=structure)
        self.theories = (
            [context] if context else [solver_for(c, deadline) for c in components_of(structure)]
        )
        self._constraining = [t for t in self.theories if type(t) is not FlagSolver]
        self.width = len(structure.atoms)
        self.conflicts: list[Conflict] = []
        self._admitted: dict[tuple[TheorySolver, int], bool] = {}

    def admits(self, vector: int) -> bool:
        """Whether inputs are known for `vector`. If none are, `conflicts` rules it out."""
        spend(1 + len(self.theories) / 2)
        answers = [self._admits(theory, vector) for theory in self._constraining]
        return all(answers)  # Every theory solver is asked, so that one round teaches all it can.

    def verdict(self, cube: Cube) -> Conflict | bool | None:
        """True if some inputs give `cube`, a conflict if none can, and None if that is unknown."""
        spend(2 * len(self.theories))
        unknown = False
        for theory in self.theories:
            answer = theory.admits(local := Cube.of(cube.bits, cube.mask & theory.mask))
            if answer is False:
                return _minimal_conflict(theory, local)
            unknown |= answer is None
        return None if unknown else True

    def _admits(self, theory: TheorySolver, vector: int) -> bool:
        key = theory, vector & theory.mask
        if key not in self._admitted:
            cube = Cube.of(vector, theory.mask)
            answer = theory.admits(cube)
            self._admitted[key] = bool(answer)
            if not answer:
                unproved = Conflict(theory, cube, False)
                conflict = _minimal_conflict(theory, cube) if answer is False else unproved
                if conflict not in self.conflicts:
                    self.conflicts.append(conflict)
        return self._admitted[key]


class VectorSearch:
    """A SAT problem whose unknowns, its rows, can only be feasible vectors."""

    def __init__(self, coupling: Coupling, deadline: Deadline) -> None:
        self.solver = SatSolver()
        self._coupling, self._deadline = coupling, deadline
        self._rows: list[SatVector] = []
        self._selectors: dict[int, Conflict] = {}
        self.why_unsettled = ""
        """After an answer of None: the reason, unless it is only that a search ran out."""

    def new_row(self) -> SatVector:
        """A new unknown vector. All rows are made before the first `solve`."""
        assert not self._selectors
        self._rows.append(SatVector(self.solver, self._coupling.width))
        return self._rows[-1]

    def rows_meeting(self, query: Query) -> list[SatVector]:
        """New rows that are required to meet `query`."""
        first = self.new_row()
        if isinstance(query, Point):
            self.solver.require(first.literal(query.formula))
            return [first]
        second = self.new_row()
        self.solver.require(first.literal(query.first))
        self.solver.require(second.literal(query.second))
        self.forbid_clashes(query, first, second)
        return [first, second]

    def forbid_clashes(self, pair: Pair, first: SatVector, second: SatVector) -> None:
        for f, g in pair.clashes:
            self.solver.require(-first.literal(f), -second.literal(g))

    def solve(self, assumed: Sequence[int] = ()) -> bool | None:
        """True with a solution, False with a proof that there is none, and otherwise None."""
        while True:
            self._add_conflicts()
            answer = self.solver.solve([*self._selectors, *assumed], self._deadline)
            if answer is None:
                return None
            if not answer:
                if self._refuted_by_proofs(assumed):
                    return False
                self.why_unsettled = self._reason_for_no_proof(assumed)
                return None
            if all(self._coupling.admits(row.vector()) for row in self._rows):
                return True

    def _reason_for_no_proof(self, assumed: Sequence[int]) -> str:
        """After a refutation that rests on unproved conflicts: what keeps those from a proof."""
        unproved = [conflict for conflict in self._selectors.values() if not conflict.proved]
        if size := min(conflict.theory.searched_to(conflict.cube) for conflict in unproved):
            return f"none up to size {size}, and larger collections were not ruled out"
        if not self.solver.solve([*self._proved(), *assumed], self._deadline):
            return ""
        vectors = [row.vector() for row in self._rows]
        needed = (c for c in unproved if any(map(c.cube.holds, vectors)))
        return next(filter(None, (c.theory.why_unsettled(c.cube) for c in needed)), "")

    def minimal_core(self) -> list[Conflict]:
        """After a refutation: a minimal unsatisfiable core of the conflicts."""
        core = self.solver.core()
        needed = [selector for selector in self._proved() if selector in core]
        for selector in list(needed):
            rest = [other for other in needed if other != selector]
            if self.solver.solve(rest, self._deadline) is False:
                needed = rest
        return [self._selectors[selector] for selector in needed]

    def _add_conflicts(self) -> None:
        for conflict in self._coupling.conflicts[len(self._selectors) :]:
            self._selectors[selector := self.solver.variable()] = conflict
            for row in self._rows:
                self.solver.require(-selector, *(-x for x in row.literals(conflict.cube)))

    def _proved(self) -> list[int]:
        return [selector for selector, conflict in self._selectors.items() if conflict.proved]

    def _refuted_by_proofs(self, assumed: Sequence[int]) -> bool:
        """Whether the last refutation stands without the conflicts that are not proved."""
        if len(proved := self._proved()) == len(self._selectors):
            return True
        return self.solver.solve([*proved, *assumed], self._deadline) is False
