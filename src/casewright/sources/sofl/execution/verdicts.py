"""Runs a suite on an implementation in Python, and gives each case its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from casewright.core.expressions import TRUE, names_in
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs, leaves_of, listed
from casewright.model.findings import Finding
from casewright.model.processes import Process, plain_name
from casewright.model.suites import Mutant, Obligation, Status, Suite
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive
from casewright.sources.sofl.analysis.explanations import show_equations, undecided_finding
from casewright.sources.sofl.analysis.result_solver import AllowedResult, ResultSolver
from casewright.sources.sofl.execution.calling_convention import CallFailure, CallOutcome
from casewright.sources.sofl.execution.value_conversion import snap_to_exact
from casewright.sources.sofl.execution.worker import call_in_worker


def with_initial_names(process: Process, inputs: Inputs) -> Inputs:
    """The inputs under the names that the process uses, with `~` before each written store."""
    return {variable.name: inputs[plain_name(variable.name)] for variable in process.inputs}


def judge_outcome(
    results: ResultSolver, inputs: Inputs, outcome: CallOutcome, seconds: float
) -> str | Inconclusive | None:
    """What is wrong with the outcome of a call, or None if the process allows it."""
    if isinstance(outcome, CallFailure):
        return outcome.why
    initial, deadline = with_initial_names(results.process, inputs), Deadline(seconds)
    try:
        objection = results.objection(initial, outcome, deadline)
        if objection and isinstance(allowed := results.allowed(initial, deadline), AllowedResult):
            rounded = snap_to_exact(outcome, [*allowed.values.values(), *initial.values()])
            if rounded != outcome:
                objection = results.objection(initial, rounded, deadline)
    except Unevaluable as error:
        return Inconclusive(why=str(error))
    if not isinstance(objection, str):
        return objection
    leaves = (leaf for value in inputs.values() for leaf in leaves_of(value))
    inexact = any(isinstance(leaf, Fraction) and leaf != float(leaf) for leaf in leaves)
    rounding = "; an input has no exact float, so rounding may be the cause"
    return f"it gave {show_equations(outcome)}, but {objection}" + rounding * inexact


def _why_unchecked(results: ResultSolver, inputs: Inputs) -> Inconclusive | None:
    """Why a result proves nothing, if what the process asks of it is not all formal."""
    process = results.process
    if process.outputs and all(s.guard == s.defines == TRUE for s in process.scenarios):
        return Inconclusive(why="the process has no post-condition to judge it by")
    scenarios = results.applicable_scenarios(with_initial_names(process, inputs))
    read = names_in(*(part for s in scenarios for part in (s.defines, s.constraints)))
    informal = [f"`{v.name}`" for v in process.locals if v.inferred and v.name in read]
    return Inconclusive(why=f"only a person can check {listed(informal)}") if informal else None


def discount_unjudged_cases(suite: Suite) -> Suite:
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
    cases = (replace(c, covers=tuple(id for id in c.covers if id in met)) for c in suite.cases)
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
    inputs = [case.inputs for case in runnable]
    outcomes = call_in_worker(process, inputs, against, folders, seconds)
    results, findings, judged = ResultSolver(process), [], {}
    for case, outcome in zip(runnable, outcomes, strict=True):
        wrong = judge_outcome(results, case.inputs, outcome, seconds)
        why, failed = wrong or _why_unchecked(results, case.inputs), isinstance(wrong, str)
        judged[case.id] = replace(
            case, verdict="failed" if failed else "skipped" if why else "passed"
        )
        place = process.scenarios[(case.scenario or 1) - 1].place
        if why:
            message = f"the result of {case.id} could not be judged: {why}"
            finding = replace(undecided_finding(process, message, place), witness=case.inputs)
            if failed:
                message = f"{case.id} fails: {why}"
                finding = replace(finding, code="failed", severity="error", message=message)
            findings.append(finding)
    notes = []
    for reason in dict.fromkeys(filter(None, reasons.values())):
        skipped = [case for case in suite.cases if reasons[case.id] == reason]
        message = f"{listed([case.id for case in skipped])} did not run: {reason}"
        if skipped[0].scenario is None:  # Nothing is asked of the code, so nothing is in doubt.
            notes.append(f"{message}.")
        else:
            findings.append(undecided_finding(process, message, process.decision.place))
    cases = (judged.get(case.id) or replace(case, verdict="skipped") for case in suite.cases)
    return replace(suite, cases=(*cases,), notes=(*suite.notes, *notes)), findings
