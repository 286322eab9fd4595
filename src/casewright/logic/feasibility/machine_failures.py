"""Where a variant of an exact predicate would have undefined behaviour on a machine."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from casewright.core.definedness import has_value
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import TRUE, Expr, Not
from casewright.core.formulas import Formula, any_of, restrict
from casewright.core.machine.readings import machine_reading
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.goals import Point
from casewright.logic.theory_solvers.both_arithmetics import machine_atom
from casewright.runtime.deadline import Deadline


class MachineFailures:
    """Answers for a decision that has a `target`. For any other, nothing can fail."""

    def __init__(self, structure: Structure, deadline: Deadline) -> None:
        self._exact, self._deadline, decision = structure, deadline, structure.decision
        facts = (a for a in decision.assumptions if a.role in ("fact", "machine"))
        self._decision = replace(decision, assumptions=(*facts,), target=None)

    def may_occur_in(self, variant: Expr) -> bool:
        """Whether `variant` might have no value on inputs for which the predicate has one."""
        if (safe := self._has_value(variant)) == TRUE:
            return False
        failing = Structure(replace(self._decision, predicate=Not(safe)))
        answer = SearchSpace(failing, self._deadline).search(Point(failing.outcome))
        return not isinstance(answer, Infeasible)

    def may_decide(self, mutant: Formula) -> bool:
        """Whether the outcome of `mutant` might depend on an atom that has no value."""
        if not self._domains:
            return False
        structure = self._space.structure
        ways = (
            (restrict(mutant, atom, True) ^ restrict(mutant, atom, False))
            & ~structure.value(structure.index[domain])
            for atom, domain in self._domains.items()
        )
        return not isinstance(self._space.search(Point(any_of(ways))), Infeasible)

    def _has_value(self, expr: Expr) -> Expr:
        decision = self._exact.decision
        if decision.target:
            with suppress(InputError):  # A mutant's constant may overflow.
                machine = machine_reading(expr, SourceText(""), decision.types, decision.target)
                return TRUE if machine == expr else has_value(machine)
        return TRUE

    @cached_property
    def _domains(self) -> dict[int, Expr]:
        """For each atom that can fail, where it does not."""
        domains = enumerate(map(self._has_value, self._exact.index))
        return {atom: domain for atom, domain in domains if domain != TRUE}

    @cached_property
    def _space(self) -> SearchSpace:
        """The same atoms as a machine calculates them, followed by their domains."""
        exact, target = self._exact, self._exact.decision.target
        assert target
        structure = Structure(self._decision, extra_atoms=[*exact.index, *self._domains.values()])
        lowered = [machine_atom(atom, exact.decision.types, target) for atom in exact.atoms]
        structure.atoms[: len(lowered)] = lowered
        return SearchSpace(structure, self._deadline)
