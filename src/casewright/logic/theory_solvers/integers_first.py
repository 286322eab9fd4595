"""The theory solver for numbers that may be whole: proofs allow fractions, cases avoid them."""

from collections.abc import Callable, Sequence
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.values import Inputs
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.enumeration import EnumeratingSolver
from casewright.runtime.deadline import Deadline


class IntegerFirstSolver(TheorySolver):
    """Asks about integers first, and about real numbers only where no integers will do."""

    def __init__(
        self, component: Component, solver_for: Callable[[Component], TheorySolver]
    ) -> None:
        super().__init__(component)
        self._solver_for = solver_for
        self._whole = solver_for(component.with_whole_numbers())

    @cached_property
    def _real(self) -> TheorySolver:
        return self._solver_for(self.component)

    def admits(self, cube: Cube) -> bool | None:
        return self._whole.admits(cube) or self._real.admits(cube)

    def patterns(self, deadline: Deadline) -> list[int] | None:
        if isinstance(self._whole, EnumeratingSolver) and isinstance(self._real, EnumeratingSolver):
            both = [*self._whole.patterns(deadline), *self._real.patterns(deadline)]
            return list(dict.fromkeys(both))
        return super().patterns(deadline)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if self._whole.admits(cube):
            return self._whole.choose(cube, distances)
        theory = self._real
        for variable in self.component.variables:  # Not all of them need a fraction.
            if variable.prefers_whole:
                narrower = self._solver_for(theory.component.with_whole_numbers(only=variable.name))
                theory = narrower if narrower.admits(cube) else theory
        return theory.choose(cube, distances)
