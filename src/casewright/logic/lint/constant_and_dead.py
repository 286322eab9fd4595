"""Finds mistakes in one requirement: a constant outcome, and conditions that can be left out."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from casewright.core.definedness import has_value
from casewright.core.expressions import FALSE, TRUE, Const, Expr, Gate, Not, children, with_children
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.infeasibility_reasons import Reasons
from casewright.logic.feasibility.machine_failures import MachineFailures
from casewright.logic.feasibility.search_space import Answer, Infeasible, SearchSpace
from casewright.logic.generation.completion import require_consistent
from casewright.logic.goals import BOOLEANS, Point
from casewright.model.decisions import (
    NO_DIVISION_BY_ZERO,
    NO_NEGATIVE_ROOT,
    NO_UNDEFINED_BEHAVIOUR,
    Decision,
)
from casewright.model.findings import Finding
from casewright.runtime.deadline import Deadline

Severity = Literal["error", "warning"]
_GUARDED = {
    NO_DIVISION_BY_ZERO: "a division",
    NO_NEGATIVE_ROOT: "a square root",
    NO_UNDEFINED_BEHAVIOUR: "against undefined behaviour",
}


def undecided(space: SearchSpace, question: str) -> Finding:
    """The warning that `question` was not settled, with the latest reason that a search gave."""
    reasons = [reason for reason in space.unsettled.values() if reason]
    space.unsettled.clear()
    message = ": ".join([f"it was not settled {question}", *reasons[-1:]])
    return finding("undecided", "warning", space.structure.decision, message)


def finding(code: str, severity: Severity, decision: Decision, message: str) -> Finding:
    subject, place = decision.subject, decision.place
    return Finding(code=code, severity=severity, subject=subject, message=message, place=place)


def check_decision(decision: Decision, *, seconds: float) -> list[Finding]:
    """A finding if the predicate is constant, or else one for each of its dead conditions."""
    space = SearchSpace(Structure(decision), Deadline(seconds))
    require_consistent(space)
    constant = list(_constant_outcome(space))
    # In a constant predicate every condition is dead, and nobody wrote those of a default rule.
    # If it may be constant, asking after each condition would only repeat that question.
    if decision.is_default or constant:
        return constant
    return [*constant, *_dead_conditions(space)]


def check_constant(decision: Decision, *, seconds: float) -> list[Finding]:
    """The part of `check_decision` that asks whether the predicate has both outcomes."""
    return list(_constant_outcome(SearchSpace(Structure(decision), Deadline(seconds))))


def _constant_outcome(space: SearchSpace) -> Iterator[Finding]:
    decision, reasons = space.structure.decision, Reasons(space)
    if decision.predicate == TRUE:
        return  # Nobody writes `true` by mistake.
    for value, word in BOOLEANS.items():
        answer = space.find_without_table(Point(space.structure.outcome.equals(value)))
        if answer is None:
            yield undecided(space, f"whether the predicate can be {word}")
        elif isinstance(answer, Infeasible):
            why = reasons.why(answer, "that follows from its form, whatever the conditions are")
            if decision.is_default and value:  # It may be there as a precaution.
                message = f"the other rules leave it nothing: {why}"
                yield finding("dead", "warning", decision, message)
                continue
            message = f"the predicate is {'never' if value else 'always'} true: {why}"
            severity: Severity = "warning" if reasons.guessed(answer) else "error"
            yield finding("constant", severity, decision, message)


def _dead_conditions(space: SearchSpace) -> Iterator[Finding]:
    """A finding for each condition that can be left out, such that all can go together."""
    structure, reasons = space.structure, Reasons(space)
    decision, fixed, removals = structure.decision, dict[int, bool](), []
    # From the right, each given that those found before it are gone.
    for position, condition in reversed(list(enumerate(structure.conditions))):
        answers = []
        for value in BOOLEANS:
            simpler = _with_fixed(decision.predicate, {**fixed, position: value})
            answers.append(answer := _difference(simpler, space))
            if isinstance(answer, Infeasible):
                why = reasons.why(answer, "the other conditions decide wherever it would")
                if any(text in why for text in _GUARDED):
                    guarded = next(what for text, what in _GUARDED.items() if text in why)
                    message = f"{condition.text} comes too late to guard {guarded}: {why}"
                    yield finding("dead", "warning", decision, message)
                else:
                    fixed[position] = value
                    message = f"{condition.text} can be left out: {why}"
                    removals.append(finding("dead", "warning", decision, message))
                break
        else:
            if None in answers:
                yield undecided(space, f"whether {condition.text} can be left out")
    simplest = decision.show(_with_fixed(decision.predicate, fixed)) if removals else ""
    yield from (replace(removal, simpler=simplest) for removal in reversed(removals))


def _difference(simpler: Expr, space: SearchSpace) -> Answer:
    """A vector where `simpler` differs from the predicate, if only by dividing by zero."""
    structure = space.structure
    answer = space.find_without_table(Point(structure.formula(simpler) ^ structure.outcome))
    if not isinstance(answer, tuple) and (safe := has_value(simpler)) != TRUE:
        undefined = Structure(replace(structure.decision, predicate=Not(safe)))
        failure = SearchSpace(undefined, space.deadline).search(Point(undefined.outcome))
        if not isinstance(failure, Infeasible):
            return failure
    if isinstance(answer, Infeasible):  # The condition may keep a machine from overflowing.
        return () if MachineFailures(structure, space.deadline).may_occur_in(simpler) else answer
    return answer


def _with_fixed(predicate: Expr, values: dict[int, bool]) -> Expr:
    """The predicate with some conditions, by position, made constant and then simplified away."""
    positions = itertools.count()

    def visit(expr: Expr) -> Expr:
        if isinstance(expr, (Not, Gate)):
            return _folded(with_children(expr, [visit(child) for child in children(expr)]))
        if isinstance(expr, Const) or (position := next(positions)) not in values:
            return expr
        return Const(values[position])

    return visit(predicate)


def _folded(expr: Expr) -> Expr:
    """The node with its constant operands folded away."""
    if Const not in map(type, children(expr)):
        return expr
    match expr:
        case Not(Const(value)):
            return Const(not value)
        case Gate("implies", (left, right)) if Const in (type(left), type(right)):
            return _folded(Gate("or", (_folded(Not(left)), right)))
        case Gate("and" | "or" as kind, operands):
            deciding, idle = (TRUE, FALSE) if kind == "or" else (FALSE, TRUE)
            if deciding in [operand for operand in operands if isinstance(operand, Const)]:
                return deciding
            rest = tuple([operand for operand in operands if not isinstance(operand, Const)])
            return Gate(kind, rest) if len(rest) > 1 else rest[0] if rest else idle
        case Gate("xor" | "iff" as kind, (Const(value), other) | (other, Const(value))):
            return other if value == (kind == "iff") else _folded(Not(other))
    return expr
