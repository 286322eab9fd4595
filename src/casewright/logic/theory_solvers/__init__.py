"""Theory solvers: which truth values the atoms can really take together, and with what inputs.

Atoms and assumptions that share no variable cannot constrain each other, so a decision falls into
components that are solved one by one.
"""

from functools import partial

from casewright.core.components import components
from casewright.core.expressions import constants_in, names_in
from casewright.core.types import Scalar, close_texts
from casewright.logic.boolean_structure import Structure
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.logic.theory_solvers.enumeration import EnumeratingSolver, values_to_try
from casewright.logic.theory_solvers.integers_first import IntegerFirstSolver
from casewright.logic.theory_solvers.scalar_smt import ScalarSolver
from casewright.runtime.deadline import Deadline

__all__ = ["Component", "TheorySolver", "components_of", "theory_solver"]


def components_of(structure: Structure) -> list[Component]:
    """The connected components of a decision's atoms and assumptions, linked by their variables."""
    atoms, decision = structure.atoms, structure.decision
    exprs = [*atoms, *(assumption.expr for assumption in decision.assumptions)]

    def component(indices: list[int]) -> Component:
        names = set(names_in(*(exprs[i] for i in indices)))
        return Component(
            {i: atoms[i] for i in indices if i < len(atoms)},
            tuple(variable for variable in decision.variables if variable.name in names),
            tuple(decision.assumptions[i - len(atoms)] for i in indices if i >= len(atoms)),
        )

    groups, used = components(range(len(exprs)), lambda i: names_in(exprs[i])), names_in(*exprs)
    unused = [Component({}, (v,), ()) for v in decision.variables if v.name not in used]
    return unused + [component(indices) for indices in sorted(groups, key=max)]


def theory_solver(component: Component, deadline: Deadline) -> TheorySolver:
    """The solver for a component: by enumeration where few values are enough, else by SMT."""
    if not component.is_scalar:
        from casewright.logic.theory_solvers.structured_smt import StructuredSolver

        return StructuredSolver(component, deadline)
    if any(variable.prefers_whole for variable in component.variables):
        return IntegerFirstSolver(component, partial(_scalar_solver, deadline=deadline))
    return _scalar_solver(component, deadline)


def _scalar_solver(component: Component, deadline: Deadline) -> TheorySolver:
    scalars = {v.name: v.type for v in component.variables if isinstance(v.type, Scalar)}
    types = close_texts(scalars, constants_in(*component.exprs))
    if (values := values_to_try(component, types)) is not None:
        return EnumeratingSolver(component, types, values)
    return ScalarSolver(component, types, deadline)
