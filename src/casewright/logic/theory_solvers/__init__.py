"""Theory solvers: which truth values the atoms can really take together, and with what inputs.

Atoms and assumptions that share no variable cannot constrain each other, so a decision falls into
components that are solved one by one.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from casewright.core.types import ClosedScalar, Number, Variable
from casewright.logic.boolean_structure import Structure
from casewright.logic.theory_solvers.all_defined_first import (
    AllDefinedFirstSolver,
    with_all_defined,
)
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.both_arithmetics import solver_for_both
from casewright.logic.theory_solvers.differences import DifferenceSolver
from casewright.logic.theory_solvers.enumeration import EnumeratingSolver, values_to_try
from casewright.logic.theory_solvers.flags import FlagSolver, is_flag
from casewright.logic.theory_solvers.guessed_types import GuessedTypeSolver, PossibleNanSolver
from casewright.logic.theory_solvers.mixed_steps import MixedStepSolver
from casewright.logic.theory_solvers.usual_values_first import UsualValuesFirstSolver
from casewright.model.decisions import NO_UNDEFINED_BEHAVIOUR
from casewright.runtime.deadline import Deadline
from casewright.solve.zones import BeyondZones

__all__ = ["Component", "TheorySolver", "components_of", "theory_solver"]


def components_of(structure: Structure) -> list[Component]:
    """The parts of a decision that cannot constrain each other."""
    decision, atoms = structure.decision, dict(enumerate(structure.atoms))
    return Component(atoms, decision.variables, decision.assumptions, decision.target).split()


def theory_solver(component: Component, deadline: Deadline) -> TheorySolver:
    """The solver for a component: by zones or by enumeration where those do, else by SMT."""
    if is_flag(component):
        return FlagSolver(component)
    if NO_UNDEFINED_BEHAVIOUR in [assumption.text for assumption in component.assumptions]:
        parts = with_all_defined(component).split()
        if len(parts) > 1:
            return AllDefinedFirstSolver(component, parts, partial(_solver, deadline=deadline))
    return _solver(component, deadline)


def _solver(component: Component, deadline: Deadline) -> TheorySolver:
    if component.target:
        return solver_for_both(component, partial(_solver, deadline=deadline))
    if not component.is_scalar:
        from casewright.logic.theory_solvers.structured_smt import StructuredSolver

        return StructuredSolver(component, deadline)
    if not any(map(_needs_care, variables := component.variables)):
        return _scalar_solver(component, deadline)
    solver_for = partial(_scalar_solver, deadline=deadline)
    has_unusual = any(variable.has_unusual_values for variable in variables)
    solver = UsualValuesFirstSolver(component, solver_for) if has_unusual else solver_for(component)
    if any(variable.has_guessed_machine_type for variable in variables):
        return GuessedTypeSolver(solver)
    may_be_nan = any(variable.may_be_nan for variable in variables)
    return PossibleNanSolver(solver, solver_for) if may_be_nan else solver


def _needs_care(variable: Variable) -> bool:
    """Whether its type may be a guess, or has values that cases avoid."""
    return variable.inferred or variable.may_be_nan or variable.has_unusual_values


def _scalar_solver(component: Component, deadline: Deadline) -> TheorySolver:
    types = component.closed_types
    if [*map(type, types.values())] == [Number]:
        with suppress(BeyondZones):
            return DifferenceSolver(component, types, partial(_general, component, types, deadline))
    return _general(component, types, deadline)


def _general(
    component: Component, types: Mapping[str, ClosedScalar], deadline: Deadline
) -> TheorySolver:
    if (values := values_to_try(component, types)) is not None:
        return EnumeratingSolver(component, types, values)
    if component.has_floats:
        from casewright.logic.theory_solvers.floats import FloatSolver

        return FloatSolver(component, types, deadline, partial(_scalar_solver, deadline=deadline))

    def by_smt() -> TheorySolver:
        from casewright.logic.theory_solvers.scalar_smt import ScalarSolver

        return ScalarSolver(component, types, deadline)

    for by_zones in (DifferenceSolver, MixedStepSolver) if len(types) > 1 else ():
        with suppress(BeyondZones):
            return by_zones(component, types, by_smt)
    return by_smt()
