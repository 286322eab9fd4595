"""Runs an implementation in Python on the cases of a process, and judges what it returns."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from casewright.core.deadline import Deadline
from casewright.core.operations import Unevaluable
from casewright.core.processes import Process, plain_name
from casewright.core.results import Finding
from casewright.core.suites import Suite
from casewright.core.values import Inputs, leaves_of, listed, show_value
from casewright.sofl.results import Allowed, Results
from casewright.sofl.running.calling import Failure
from casewright.sofl.running.conversion import snapped
from casewright.sofl.running.worker import call_apart
from casewright.solve.structured import Unsettled


def own_names(process: Process, inputs: Inputs) -> Inputs:
    """With `~` before each written store."""
    return {each.name: inputs[plain_name(each.name)] for each in process.inputs}


def complaint(
    results: Results, inputs: Inputs, outcome: Inputs | Failure, seconds: float
) -> str | Unsettled | None:
    """What is wrong with the outcome of a call."""
    if isinstance(outcome, Failure):
        return outcome.why
    own, deadline = own_names(results.process, inputs), Deadline(seconds)
    try:
        objection = results.objection(own, outcome, deadline)
        if objection and isinstance(allowed := results.allowed(own, deadline), Allowed):
            rounded = snapped(outcome, [*allowed.values.values(), *own.values()])
            objection = (
                results.objection(own, rounded, deadline) if rounded != outcome else objection
            )
    except Unevaluable as error:
        return Unsettled(why=str(error))
    if not isinstance(objection, str):
        return objection
    given = listed([f"`{name} = {show_value(value)}`" for name, value in outcome.items()])
    reals = (
        each for value in inputs.values() for each in leaves_of(value) if isinstance(each, Fraction)
    )
    rounding = "; an input has no exact float, so rounding may be the cause"
    return f"it gave {given}, but {objection}" + rounding * any(
        each != float(each) for each in reals
    )


def run_suite(
    suite: Suite, *, against: str, folders: Sequence[Path], seconds: float
) -> tuple[Suite, list[Finding]]:
    """The suite with a verdict on each case, and a finding for each that did not pass."""
    process = suite.process
    assert process
    reasons = {case.id: suite.why_not_runnable(case) for case in suite.cases}
    runnable = [case for case in suite.cases if not reasons[case.id]]
    outcomes = call_apart(process, [case.inputs for case in runnable], against, folders, seconds)
    results, findings, judged = Results(process), [], {}
    for case, outcome in zip(runnable, outcomes, strict=True):
        why = complaint(results, case.inputs, outcome, seconds)
        judged[case.id] = replace(
            case, verdict="failed" if isinstance(why, str) else "skipped" if why else "passed"
        )
        if why:
            failed = isinstance(why, str)
            findings.append(
                Finding(
                    code="failed" if failed else "undecided",
                    severity="error" if failed else "warning",
                    subject=suite.subject,
                    message=f"{case.id} fails: {why}"
                    if failed
                    else f"the result of {case.id} could not be judged: {why}",
                    witness=case.inputs,
                    place=process.scenarios[(case.scenario or 1) - 1].place,
                )
            )
    notes = [
        f"{listed([id for id, own in reasons.items() if own == why])} did not run: {why}."
        for why in dict.fromkeys(filter(None, reasons.values()))
    ]
    cases = (judged.get(case.id) or replace(case, verdict="skipped") for case in suite.cases)
    return replace(suite, cases=(*cases,), notes=(*suite.notes, *notes)), findings
