"""Makes the test sequences of diagrams, or scores recorded ones."""

import math
from dataclasses import replace
from functools import partial

from casewright.core.diagnostics import Diagnostic, UsageError
from casewright.logic import justifications
from casewright.model.findings import Finding
from casewright.model.kept_tables import KeptTables, TableOfTests
from casewright.model.result import Result
from casewright.model.result_parts import DesignPart
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.suites import Suite
from casewright.sources.base.invocation import next_case_numbers
from casewright.sources.base.request import Request
from casewright.sources.registry import justifiable_criteria
from casewright.sources.statecharts import suite_jobs
from casewright.sources.statecharts.commands.invocation import DiagramsInvocation
from casewright.sources.statecharts.sequences.recorded_sequences import (
    RecordedTest,
    read_recordings,
)
from casewright.sources.statecharts.sequences.search import SequenceOptions
from casewright.sources.statecharts.sequences.tolerances import Tolerance, parse_tolerance


def make_or_score(request: Request) -> Result:
    """The result of `generate` or `assess` for diagrams."""
    if request.max_steps is not None and request.max_steps < 1:
        raise UsageError("--max-steps counts the start, and so is at least 1")
    criterion = request.criterion
    max_steps = request.max_steps or math.inf
    options = SequenceOptions(criterion, request.invalid, max_steps, request.to_final)
    tolerance, run = parse_tolerance(request.tolerance), DiagramsInvocation(request)
    result, part = Result(), DesignPart(run.design())
    if run.log.failed and run.charts:
        run.log.warn("skipped", "no sequences are made or scored while the model has errors")
    elif not run.log.failed:
        with run.log.catching():
            result = _with_suites(run, options, tolerance)
    return run.finish(
        replace(result, part=part),
        criterion=criterion,
        invalid="events too" if request.invalid else "",
        max_steps=f"{request.max_steps:g}" if request.max_steps else "",
        ends="in final states" if request.to_final else "",
    )


def _read_tests(run: DiagramsInvocation) -> tuple[list[RecordedTest], list[TableOfTests]]:
    """The recorded sequences and their tables. Raises `InputError` if a file cannot be read."""
    by_id, all_tables = dict[str, RecordedTest](), list[TableOfTests]()
    for path in run.request.tests:
        recordings, tables = read_recordings(path, run.system, run.encoding, run.log)
        all_tables += tables
        for recording in recordings:
            if (first := by_id.setdefault(recording.id, recording)) is not recording:
                message = f"the case id '{recording.id}' is already used at {first.place}"
                run.log.error("duplicate", message, recording.place, "give each its own id")
    return [*by_id.values()], all_tables


def _with_suites(run: DiagramsInvocation, options: SequenceOptions, tolerance: Tolerance) -> Result:
    log, scored, charts = run.log, run.request.command == "assess", run.system.charts
    recordings, tables = _read_tests(run)  # Without one of the files, any result would mislead.
    if scored and recordings and all(s.wait is None for test in recordings for s in test.steps):
        options = replace(options, durations=False)
    file, criteria = run.request.justifications, justifiable_criteria()
    entries = justifications.read_justifications(file, run.encoding, criteria, log)
    strays = (entry for entry in entries if entry.subject not in charts)
    justifications.applicable(strays, "", lambda entry: None, log)
    names = (diagram.name for diagram in run.chosen)
    chosen = {name for name in names if name in charts and charts[name].drawing.transitions}
    order = suite_jobs.SequenceRequest(
        system=run.system,
        interactions=run.interactions,
        chosen=chosen,
        options=options,
        justifications=entries,
        first_numbers={**next_case_numbers(recording.id for recording in recordings)},
        seconds=run.seconds,
        scored=scored,
        tolerance=tolerance,
    )
    components = suite_jobs.groups_to_test(run.system, recordings if charts else ())
    subjects: list[suite_jobs.MachineGroup | Interaction] = [
        c for c in components if chosen.intersection(c.machines)
    ]
    subjects += () if scored else run.scenarios
    suites, findings = list[Suite](), list[Finding]()
    origins = {("", test.id): [step.place for step in test.steps] for test in recordings}
    titles = [s.name if isinstance(s, Interaction) else ", ".join(s.machines) for s in subjects]
    for outcome in run.outcomes(partial(suite_jobs.run_job, order), subjects, titles):
        for diagnostic in [outcome] if isinstance(outcome, Diagnostic) else outcome.log:
            log.add(diagnostic)
        if not isinstance(outcome, Diagnostic):
            suites, findings = suites + outcome.suites, findings + outcome.findings
            origins |= {("", id): [*places] for id, places in outcome.origins.items()}
    if not suites and not log.failed:
        log.error("empty", "there is no state machine with a transition to test")
    spare = {case.id for suite in suites for case in suite.cases if scored and case.counts}
    spare = spare.difference(*(suite.needed_case_ids() for suite in suites))
    return Result(
        suites=tuple(suites),
        findings=tuple(findings),
        redundant=tuple((test.id, test.place) for test in recordings if test.id in spare),
        kept=KeptTables() if scored else KeptTables(tables, origins),
    )
