"""The theory solver for values that proofs allow and cases avoid: guessed fractions, and NaN."""

from collections.abc import Callable, Sequence
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.values import Inputs
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.enumeration import EnumeratingSolver
from casewright.runtime.deadline import Deadline


class UsualValuesFirstSolver(TheorySolver):
    """Asks about whole and finite numbers first, and about the others only where none will do."""

    def __init__(
        self, component: Component, solver_for: Callable[[Component], TheorySolver]
    ) -> None:
        super().__init__(component)
        self._solver_for = solver_for
        self._usual = solver_for(component.with_usual_values())

    @cached_property
    def _any(self) -> TheorySolver:
        return self._solver_for(self.component)

    def admits(self, cube: Cube) -> bool | None:
        return self._usual.admits(cube) or self._any.admits(cube)

    def patterns(self, deadline: Deadline) -> list[int] | None:
        if isinstance(self._usual, EnumeratingSolver) and isinstance(self._any, EnumeratingSolver):
            both = [*self._usual.patterns(deadline), *self._any.patterns(deadline)]
            return list(dict.fromkeys(both))
        return super().patterns(deadline)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if self._usual.admits(cube):
            return self._usual.choose(cube, distances)
        theory = self._any
        for variable in self.component.variables:  # Not all of them need an unusual value.
            if variable != variable.with_usual_values():
                narrower = self._solver_for(theory.component.with_usual_values(only=variable.name))
                theory = narrower if narrower.admits(cube) else theory
        return theory.choose(cube, distances)
