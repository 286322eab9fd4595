"""Finds inputs on which a predicate in machine arithmetic has undefined behaviour."""

from dataclasses import replace
from typing import cast

from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    Apply,
    Conditional,
    Expr,
    Gate,
    Not,
    children,
    conditions_in,
    conjunction,
)
from casewright.core.machine.st_types import PlcInteger
from casewright.core.values import Inputs
from casewright.logic.boolean_structure import Structure, non_controlling
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.generation.boundary_values import inputs_of
from casewright.logic.goals import Point
from casewright.logic.lint.constant_and_dead import finding, undecided
from casewright.model.decisions import NO_UNDEFINED_BEHAVIOUR, Decision
from casewright.model.findings import Finding
from casewright.runtime.deadline import Deadline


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
    failed = _first_undefined(decision.predicate, witness)
    if not failed and decision.notation == "st":  # Its AND and OR may evaluate every operand.
        found = (_first_undefined(c, witness) for c in conditions_in(decision.predicate))
        failed = next(filter(None, found), None)
    cause = f"`{decision.show(failed)}` {_cause(failed)}" if failed else _OF_A_PATH
    message = f"the predicate can have undefined behaviour: {cause}"
    return [replace(finding("undefined-behaviour", "warning", decision, message), witness=witness)]


_OF_A_PATH = "it reads through a null pointer, or past the end of an array"


def _first_undefined(expr: Expr, inputs: Inputs) -> Expr | None:
    """The first operation without a value that evaluation from left to right reaches."""
    reached = [*children(expr)]
    if isinstance(expr, Conditional):
        reached.remove(expr.otherwise if try_evaluate(expr.test, inputs) else expr.then)
    for position, child in enumerate(reached):
        if failed := _first_undefined(child, inputs):
            return failed
        is_short = isinstance(expr, Gate) and expr.kind not in ("xor", "iff")
        if is_short and try_evaluate(child, inputs) != non_controlling(cast(Gate, expr))[position]:
            break
    return expr if try_evaluate(expr, inputs) is None else None


def _cause(operation: Expr) -> str:
    match operation:
        case Apply("require", _, failure):
            return str(failure)
        case Apply("fit", _, integer) if integer.bits % 8 and not isinstance(integer, PlcInteger):
            return "is negative, and is shifted left"
        case Apply("fit", _, integer):
            return f"overflows {integer}"
        case Apply("truncate", _, conversion):
            return f"does not fit {conversion.type}"
        case Apply("count", _, bits):
            return f"is a shift count outside 0..{bits - 1}"
        case Apply("sqrt"):
            return "has no value"
    return "divides by zero"
