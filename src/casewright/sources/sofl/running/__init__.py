"""Runs an implementation in Python on the cases of a process, and judges what it returns."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from casewright.core.expressions import TRUE, names_in
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs, leaves_of, listed, show_value
from casewright.model.processes import Process, plain_name
from casewright.model.results import Finding
from casewright.model.suites import Mutant, Obligation, Status, Suite
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Unsettled
from casewright.sources.sofl.results import Allowed, Results
from casewright.sources.sofl.running.calling import Failure
from casewright.sources.sofl.running.conversion import snapped
from casewright.sources.sofl.running.worker import call_apart


def own_names(process: Process, inputs: Inputs) -> Inputs:
    """With `~` before each written store."""
    return {variable.name: inputs[plain_name(variable.name)] for variable in process.inputs}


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
        leaf for value in inputs.values() for leaf in leaves_of(value) if isinstance(leaf, Fraction)
    )
    rounding = "; an input has no exact float, so rounding may be the cause"
    return f"it gave {given}, but {objection}" + rounding * any(
        real != float(real) for real in reals
    )


def _unchecked(results: Results, inputs: Inputs) -> Unsettled | None:
    """Why a result proves nothing, if what the process asks of it is not all formal."""
    process = results.process
    if process.outputs and all(s.guard == s.defines == TRUE for s in process.scenarios):
        return Unsettled(why="the process has no post-condition to judge it by")
    scenarios = results.applying(own_names(process, inputs))
    read = names_in(
        *(part for scenario in scenarios for part in (scenario.defines, scenario.besides))
    )
    informal = [
        f"`{local.name}`" for local in process.locals if local.inferred and local.name in read
    ]
    return Unsettled(why=f"only a person can check {listed(informal)}") if informal else None


def without_credit(suite: Suite) -> Suite:
    """The suite in which a case that was not run, or not judged, earns nothing."""
    idle = {case.id: case for case in suite.cases if case.verdict not in ("passed", "failed")}

    def obligation_left(obligation: Obligation) -> Obligation:
        if not (lacking := [id for id in obligation.cases if id in idle]):
            return obligation
        reason = f"the code was not judged on {listed(lacking)}"
        return replace(obligation, status=Status.MISSING, cases=(), reason=reason)

    def mutant_left(mutant: Mutant) -> Mutant:
        detectors = tuple(id for id in mutant.detected_by if id not in idle)
        if detectors or not mutant.detected_by:
            return replace(mutant, detected_by=detectors)
        witness = idle[mutant.detected_by[0]].inputs
        return replace(mutant, status="undetected", detected_by=(), witness=witness)

    obligations = tuple(map(obligation_left, suite.obligations))
    met = {obligation.id for obligation in obligations if obligation.cases}
    cases = (
        replace(case, covers=tuple(id for id in case.covers if id in met)) for case in suite.cases
    )
    mutants = suite.mutants and tuple(map(mutant_left, suite.mutants))
    return replace(suite, cases=tuple(cases), obligations=obligations, mutants=mutants)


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
        why = complaint(results, case.inputs, outcome, seconds) or _unchecked(results, case.inputs)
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
    notes = []
    for reason in dict.fromkeys(filter(None, reasons.values())):
        skipped = [case for case in suite.cases if reasons[case.id] == reason]
        message = f"{listed([case.id for case in skipped])} did not run: {reason}"
        if skipped[0].scenario is None:  # Nothing is asked of the code, so nothing is in doubt.
            notes.append(f"{message}.")
        else:
            findings.append(
                Finding(
                    code="undecided",
                    severity="warning",
                    subject=suite.subject,
                    message=message,
                    place=process.decision.place,
                )
            )
    cases = (judged.get(case.id) or replace(case, verdict="skipped") for case in suite.cases)
    return replace(suite, cases=(*cases,), notes=(*suite.notes, *notes)), findings
