"""The theory solver for values that proofs allow and cases avoid: guessed fractions, and NaN."""

from collections.abc import Callable, Sequence
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.values import Inputs
from casewright.logic.theory_solvers.base import Component, TheorySolver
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
        if self._usual.has_plainest_patterns_first and self._any.has_plainest_patterns_first:
            usual, every = self._usual.patterns(deadline), self._any.patterns(deadline)
            return None if every is None else list(dict.fromkeys([*(usual or ()), *every]))
        return super().patterns(deadline)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if self._usual.admits(cube):
            return self._usual.choose(cube, distances)
        theory = self._any
        for variable in self.component.variables:  # Not all of them need an unusual value.
            if variable.has_unusual_values:
                narrower = self._solver_for(theory.component.with_usual_values(only=variable.name))
                theory = narrower if narrower.admits(cube) else theory
        return theory.choose(cube, distances)
