"""Judges the rows of a saved table: which are tests of a process, and which of those are wrong."""

from dataclasses import dataclass, field

from casewright.core.diagnostics import Diagnostic, Place
from casewright.core.evaluate import attempt
from casewright.core.expressions import Const, substituted
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs, listed, show_value
from casewright.model.existing_tests import Trial
from casewright.model.results import Finding
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Unsettled, WholeFirstProblem
from casewright.sources.sofl.context import Context
from casewright.sources.sofl.questions import shown
from casewright.sources.sofl.results import Allowed


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    inputs: Inputs
    """It may lack the stores that are only linked to the process."""
    stated: Inputs
    """The outputs that it expects."""
    place: Place
    scenario: int | None = None
    invalid: bool = False
    """Whether it says that it breaks the pre-condition."""


@dataclass(slots=True)
class Judged:
    trials: list[Trial] = field(default_factory=list)
    invalid: dict[str, Inputs] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


def judge(rows: tuple[Row, ...], context: Context, seconds: float) -> Judged:
    judged = Judged()
    for row in rows:
        try:
            why = _judge(row, context, judged, Deadline(seconds))
        except Unevaluable as error:
            why = Unsettled(why=f"it cannot be evaluated, because {error}")
        if isinstance(why, Unsettled):
            judged.findings.append(
                Finding(
                    code="undecided",
                    severity="warning",
                    subject=context.process.subject,
                    message=f"{row.id} could not be judged, and does not count: {why}",
                    place=row.place,
                )
            )
        elif why:
            message = f"{row.id} does not count for {context.process.subject}: {why}"
            judged.diagnostics.append(Diagnostic("outside", message, row.place, severity="warning"))
    return judged


def _judge(
    row: Row, context: Context, judged: Judged, deadline: Deadline
) -> str | Unsettled | None:
    """Adds the row to `judged`, or returns why it does not count."""
    process, results = context.process, context.results
    if (inputs := _completed(row, context, deadline)) is None:
        return "no values of the stores that it leaves out were found to keep the invariants"
    if broken := [
        assumption
        for assumption in process.decision.assumptions
        if not attempt(assumption.expr, inputs)
    ]:
        if broken[0].shared or not row.invalid:
            what = "the assumption that" if broken[0].shared else "the pre-condition"
            return f"it breaks {what} {broken[0].text}"
        judged.invalid[row.id] = inputs
        return None
    if not results.applying(inputs):
        return "no scenario applies to it"
    allowed = results.allowed(inputs, deadline, first=row.scenario)
    if isinstance(allowed, Unsettled):
        return allowed
    own, objection = allowed if isinstance(allowed, Allowed) else None, None
    if row.stated:  # Where scenarios overlap, the row is of the one whose result it expects.
        stated = results.allowed(inputs, deadline, first=row.scenario, stated=row.stated)
        if isinstance(stated, Allowed) and own and stated.sound == own.sound:
            own = stated
        elif isinstance(objection := results.objection(inputs, row.stated, deadline), Unsettled):
            return objection
    if objection:
        stated_text = listed(
            [f"`{name} = {show_value(value)}`" for name, value in row.stated.items()]
        )
        message = f"{row.id} expects {stated_text}, which is not allowed: {objection}"
        judged.findings.append(
            Finding(
                code="wrong-outcome",
                severity="error",
                subject=process.subject,
                message=message,
                witness=shown(inputs),
                place=row.place,
            )
        )
    if (whole := context.hidden(inputs, own)) is None:
        return (
            "its result breaks an invariant" if own else "the specification allows no result for it"
        )
    judged.trials.append(Trial(row.id, whole, row.place, counts=not objection))
    return None


def _completed(row: Row, context: Context, deadline: Deadline) -> Inputs | None:
    decision = context.process.decision
    if not (
        absent := {
            name: declared for name, declared in decision.types.items() if name not in row.inputs
        }
    ):
        return row.inputs
    known = {name: Const(value) for name, value in row.inputs.items()}
    facts = [
        substituted(assumption.expr, known)
        for assumption in decision.assumptions
        if assumption.shared
    ]
    problem = WholeFirstProblem(absent, facts)
    if not isinstance(found := problem.solve(facts, deadline), Found):
        return None
    whole = {**row.inputs, **problem.tidy(facts, found, deadline)}
    return {name: whole[name] for name in decision.types}
