"""Finds inputs on which a predicate in machine arithmetic has undefined behaviour."""

from dataclasses import replace

from casewright.core.expressions import (
    Not,
    conditions_in,
    conjunction,
)
from casewright.core.machine.failures import describe_failure, first_undefined
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.generation.boundary_values import inputs_of
from casewright.logic.goals import Point
from casewright.logic.lint.constant_and_dead import finding, undecided
from casewright.model.decisions import NO_UNDEFINED_BEHAVIOUR, Decision
from casewright.model.findings import Finding
from casewright.runtime.deadline import Deadline

_OF_A_PATH = "it reads through a null pointer, or past the end of an array"


def check_undefined_behaviour(decision: Decision, *, seconds: float) -> list[Finding]:
    """A finding with a witness, if some inputs that the other assumptions allow have it."""
    needs = [a for a in decision.assumptions if a.text == NO_UNDEFINED_BEHAVIOUR]
    if decision.target or decision.is_default or not needs:
        return []
    fails = Not(conjunction(*(need.expr for need in needs)))
    others = tuple(assumption for assumption in decision.assumptions if assumption not in needs)
    structure = Structure(replace(decision, predicate=fails, assumptions=others))
    space, point = SearchSpace(structure, Deadline(seconds)), Point(structure.outcome)
    if isinstance(answer := space.search(point), Infeasible):
        return []
    if answer is None:
        return [undecided(space, "whether the predicate can have undefined behaviour")]
    witness = inputs_of(answer[0], space, point, ())
    failed = first_undefined(decision.predicate, witness)
    if not failed and decision.notation == "st":  # Its AND and OR may evaluate every operand.
        found = (first_undefined(c, witness) for c in conditions_in(decision.predicate))
        failed = next(filter(None, found), None)
    cause = describe_failure(failed, decision.notation) if failed else _OF_A_PATH
    message = f"the predicate can have undefined behaviour: {cause}"
    return [replace(finding("undefined-behaviour", "warning", decision, message), witness=witness)]
