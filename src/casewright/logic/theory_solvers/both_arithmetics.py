"""The theory solver for a predicate that may be meant exactly or as a machine calculates it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from casewright.core.definedness import total
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import Expr, Gate
from casewright.core.formulas import Cube
from casewright.core.machine.numbers import Target
from casewright.core.machine.readings import exact_type, machine_reading
from casewright.core.types import Number, Type, Variable
from casewright.core.values import Inputs, listed, show_value
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.model.decisions import AGREEMENT, Assumption

SolverFor = Callable[[Component], TheorySolver]


def solver_for_both(component: Component, solver_for: SolverFor) -> TheorySolver:
    """The solver for a component with a `target`: a plain one, unless the two can differ."""
    types, target = {v.name: v.type for v in component.variables}, component.target
    assert target
    lowered = {i: machine_atom(atom, types, target) for i, atom in component.atoms.items()}
    plain = replace(component, target=None)
    if lowered == component.atoms and all(a.role == "fact" for a in component.assumptions):
        return solver_for(plain)
    return BothArithmeticsSolver(plain, lowered, solver_for)


def machine_atom(atom: Expr, types: Mapping[str, Type], target: Target) -> Expr:
    """The exact atom as a machine calculates it. It is false where it has no value."""
    with suppress(InputError):  # Only a mutant can fail here, as by a constant that overflows.
        machine = machine_reading(atom, SourceText(""), types, target)
        return atom if machine == atom else total(machine)
    return atom


class BothArithmeticsSolver(TheorySolver):
    """Admits a cube if one case gives it in both arithmetics, and refutes it if both do."""

    def __init__(
        self, component: Component, lowered: dict[int, Expr], solver_for: SolverFor
    ) -> None:
        self._lowered, self._solver_for = lowered, solver_for
        agreements = (
            Assumption(AGREEMENT, Gate("iff", (atom, lowered[index])), role="agreement")
            for index, atom in component.atoms.items()
            if atom != lowered[index]
        )
        assumptions = tuple(dict.fromkeys((*component.assumptions, *agreements)))
        super().__init__(replace(component, assumptions=assumptions))

    @cached_property
    def _both(self) -> TheorySolver:
        return self._solver_for(replace(self.component, atoms=self._lowered))

    @cached_property
    def _exact(self) -> TheorySolver:
        variables = (replace(v, type=exact_type(v.type)) for v in self.component.variables)
        facts = (a for a in self.component.assumptions if a.role in ("fact", "exact"))
        return self._solver_for(Component(self.component.atoms, (*variables,), (*facts,)))

    @cached_property
    def _machine(self) -> TheorySolver:
        variables = map(_with_specials, self.component.variables)
        facts = (a for a in self.component.assumptions if a.role in ("fact", "machine"))
        return self._solver_for(Component(self._lowered, (*variables,), (*facts,)))

    def admits(self, cube: Cube) -> bool | None:
        if self._exact.admits(cube) is False:
            return False if self._machine.admits(cube) is False else None
        return self._both.admits(cube) or None

    def why_unsettled(self, cube: Cube) -> str:
        for theory in (self._machine, self._exact):
            if theory.admits(cube):
                values = theory.choose(cube, ()).items()
                units = {variable.name: variable.unit for variable in self.component.variables}
                case = listed([f"{n} = {show_value(v)} {units[n]}".rstrip() for n, v in values])
                return (
                    f"exact and machine arithmetic differ on a case that it needs, such as {case}; "
                    "give --arithmetic machine or --arithmetic exact"
                )
        return ""

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        return self._both.choose(cube, distances)


def _with_specials(variable: Variable) -> Variable:
    declared = variable.type
    return (
        replace(variable, type=replace(declared, finite=False))
        if isinstance(declared, Number)
        else variable
    )
