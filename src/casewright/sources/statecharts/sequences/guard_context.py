"""The context of a guard: the truth values that its atoms can have in the runs of the machines."""

from collections.abc import Sequence
from functools import cached_property

from casewright.core.expressions import Expr
from casewright.core.formulas import Cube
from casewright.core.values import Inputs
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.coupling import Conflict, Coupling
from casewright.logic.theory_solvers import Component, TheorySolver
from casewright.runtime.deadline import Deadline
from casewright.sources.statecharts.sequences.symbolic_steps import StepStates
from casewright.sources.statecharts.sequences.target_states import GuardStates

_MOST_LISTED = 512


class GuardContext(TheorySolver):
    def __init__(
        self,
        guard: Structure,
        states: GuardStates,
        seen: StepStates,
        deadline: Deadline,
        *,
        whole: bool,
    ) -> None:
        """Unless `seen` is the `whole` of the runs, only logic rules a vector out."""
        super().__init__(Component(dict(enumerate(guard.atoms)), guard.decision.variables, ()))
        self._guard, self._states, self._seen = guard, states, seen
        self._whole, self._deadline = whole, deadline

    @cached_property
    def _logic(self) -> Coupling:
        return Coupling(self._guard, self._deadline)

    def admits(self, cube: Cube) -> bool | None:
        if self._states.where(cube.formula()) & self._seen:
            return True
        return False if self._whole or isinstance(self._logic.verdict(cube), Conflict) else None

    def patterns(self, deadline: Deadline) -> list[int] | None:
        cubes = [Cube()]
        for atom in self.component.atoms:
            longer = [cube.fixing(atom, value) for cube in cubes for value in (False, True)]
            answers = [*map(self.admits, longer)]
            cubes = [cube for cube, answer in zip(longer, answers, strict=True) if answer]
            if None in answers or len(cubes) > _MOST_LISTED or deadline.passed:
                return None
        return [cube.bits for cube in cubes if self.admits(cube)]

    def choose(self, cube: Cube, gaps: Sequence[Expr]) -> Inputs:
        """No inputs yet: they depend on the run that leads to the guard."""
        return {}
