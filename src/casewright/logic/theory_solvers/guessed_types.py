"""The theory solvers for numbers whose machine types were guessed, on which no proof may rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from casewright.core.expressions import Compare, Expr, Gate, Not, Var, names_in, rewritten
from casewright.core.formulas import Cube
from casewright.core.types import Boolean, Variable
from casewright.core.values import Inputs, listed
from casewright.logic.theory_solvers.base import Component, TheorySolver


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


class PossibleNanSolver(TheorySolver):
    """Gives the cases of another solver, and those of its refutations that hold for NaN too."""

    def __init__(
        self, solver: TheorySolver, solver_for: Callable[[Component], TheorySolver]
    ) -> None:
        super().__init__(solver.component)
        self._solver, self._solver_for = solver, solver_for
        variables = self.component.variables
        self._is_nan = {v.name: Var(f"<{v.name} is NaN>") for v in variables if v.may_be_nan}

    @cached_property
    def _with_nan(self) -> TheorySolver:
        component = self.component
        atoms = {i: rewritten(atom, self._unordered) for i, atom in component.atoms.items()}
        facts = (replace(a, expr=rewritten(a.expr, self._unordered)) for a in component.assumptions)
        flags = (Variable(flag.name, Boolean()) for flag in self._is_nan.values())
        return self._solver_for(Component(atoms, (*component.variables, *flags), (*facts,)))

    def _unordered(self, node: Expr) -> Expr | None:
        """A comparison such that NaN makes it false, or true if it is `!=`."""
        if not isinstance(node, Compare):
            return None
        if not (flags := [self._is_nan[name] for name in names_in(node) if name in self._is_nan]):
            return node
        if node.relation == "!=":
            return Gate("or", (*flags, node))
        return Gate("and", (*map(Not, flags), node))

    def admits(self, cube: Cube) -> bool | None:
        answer = self._solver.admits(cube)
        return None if answer is False and self._with_nan.admits(cube) is not False else answer

    def why_unsettled(self, cube: Cube) -> str:
        if self._solver.admits(cube) is None or not self._with_nan.admits(cube):
            return self._solver.why_unsettled(cube)
        inputs = self._with_nan.choose(cube, ())
        names = listed([f"`{name}`" for name, flag in self._is_nan.items() if inputs[flag.name]])
        return (
            f"only NaN in {names} gives a case that it needs; declare a type, such as int or float"
        )

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        return self._solver.choose(cube, distances)
