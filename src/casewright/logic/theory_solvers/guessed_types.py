"""The theory solver for numbers whose machine types were guessed, on which no proof may rest."""

from collections.abc import Sequence

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.values import Inputs, listed
from casewright.logic.theory_solvers.base import TheorySolver


class GuessedTypeSolver(TheorySolver):
    """Gives the cases of another solver, and none of its refutations."""

    def __init__(self, solver: TheorySolver) -> None:
        super().__init__(solver.component)
        self._solver = solver

    def admits(self, cube: Cube) -> bool | None:
        return self._solver.admits(cube) or None

    def why_unsettled(self, cube: Cube) -> str:
        if self._solver.admits(cube) is None:
            return ""
        guessed = [f"`{v}`" for v in self.component.variables if v.has_guessed_machine_type]
        return f"there is no case with {listed(guessed)}, but another type may have one; declare it"

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        return self._solver.choose(cube, distances)
