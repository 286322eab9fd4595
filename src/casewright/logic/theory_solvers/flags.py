"""The theory solver for the commonest component: one truth value, on which nothing else bears."""

from collections.abc import Sequence

from casewright.core.expressions import Expr, Var
from casewright.core.formulas import Cube
from casewright.core.types import Boolean
from casewright.core.values import Inputs
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.runtime.deadline import Deadline


def is_flag(component: Component) -> bool:
    """Whether the only atom is the only variable, a truth value, and nothing is assumed."""
    if component.assumptions or len(component.atoms) != 1 or len(component.variables) != 1:
        return False
    [atom], [variable] = component.atoms.values(), component.variables
    return isinstance(atom, Var) and isinstance(variable.type, Boolean)


class FlagSolver(TheorySolver):
    has_plainest_patterns_first = True

    def admits(self, cube: Cube) -> bool:
        return True

    def patterns(self, deadline: Deadline) -> list[int]:
        return [0, self.mask]

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        return {self.component.variables[0].name: bool(cube.bits & self.mask)}
