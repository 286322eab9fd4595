"""`generate`, `assess`, `check` and `explain` where the sources are SOFL specifications."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from casewright.api.run import Request, Run
from casewright.core.diagnostics import Place, UsageError
from casewright.logic import justifications as excuses
from casewright.model.existing_tests import Task
from casewright.model.kept_tables import Kept
from casewright.model.processes import Process
from casewright.model.report_options import module_of
from casewright.model.result import Result
from casewright.model.suites import Suite
from casewright.sources.base.invocation import first_numbers
from casewright.sources.sofl.checks import check_process
from casewright.sources.sofl.rows import Row
from casewright.sources.sofl.running import run_suite, without_credit
from casewright.sources.sofl.suites import Job, Wishes, build_suite
from casewright.sources.sofl.tables import read_rows


def check(run: Run) -> Result:
    jobs = [(process.decision, process) for process in run.chosen_processes if process.readable]
    found = run.each(partial(check_process, seconds=run.seconds), jobs)
    return run.finish(
        Result(command="check", findings=tuple(each for some in found for each in some))
    )


def suites(run: Run, request: Request) -> Result:
    """Without tests, there is nothing to score, and so cases are generated."""
    command, criterion, tests = request.command, request.criterion, request.tests
    processes, log = [process for process in run.chosen_processes if process.readable], run.log
    rows: dict[str, list[Row]] | None = None
    with log.catching():
        rows, tables = read_rows(
            tests if processes else (),
            run.processes,
            {p.subject for p in processes},
            run.encoding,
            log,
        )
    every = excuses.read_justifications(request.justifications, run.encoding, log)
    entries = excuses.applying(every, criterion, partial(_excused_text, run.processes), log)
    if rows is None:
        return Result(command=command)
    numbers = first_numbers(row.id for own in rows.values() for row in own)
    jobs = [
        Job(
            p,
            (*rows[p.subject],),
            Task(p.decision, (), excuses.reasons(entries, p.subject), numbers[p.subject]),
        )
        for p in processes
    ]
    scored = command == "assess" and bool(tests)
    wishes = Wishes(
        criterion=criterion,
        seconds=run.seconds,
        scored=scored,
        invalid=request.invalid,
        faults=request.faults,
    )
    built = run.each(
        partial(build_suite, wishes=wishes), [(job.process.decision, job) for job in jobs]
    )
    for diagnostic in (diagnostic for one in built for diagnostic in one.diagnostics):
        log.add(diagnostic)
    found = tuple(each.suite for each in built)
    excuses.report_idle(entries, found, log)
    origins = {(subject, row.id): [row.place] for subject, own in rows.items() for row in own}
    return Result(
        command=command,
        suites=found,
        findings=tuple(finding for one in built for finding in one.findings),
        redundant=tuple(row for suite in found for row in _redundant(suite, rows[suite.subject]))
        if scored
        else (),
        kept=Kept() if scored else Kept(tables, origins),
    )


def _excused_text(processes: Sequence[Process], entry: excuses.Justification) -> str | None:
    """What a justification has to quote: its scenario's guard, or else the pre-condition."""
    for process in (
        process for process in processes if process.subject == entry.subject and process.readable
    ):
        own = (
            s.guard
            for s in process.scenarios
            if entry.obligation.partition(".")[0] == f"s{s.number}"
        )
        return process.show(next(own, process.pre))
    return None


def _redundant(suite: Suite, rows: Sequence[Row]) -> list[tuple[str, Place]]:
    spare = {case.id for case in suite.cases if case.counts and case.scenario} - suite.needed()
    return [(row.id, row.place) for row in rows if row.id in spare]


def against(result: Result, run: Run, target: str) -> Result:
    """`result`, with its cases run on the code."""
    if not (module := module_of(target)):
        raise UsageError(f"'{target}' is neither the name of a module nor a .py file")
    folders = [Path(target).parent] if target.endswith(".py") else []
    folders += [Path.cwd(), *(Path(name).parent for name in run.texts)]
    work = partial(
        run_suite,
        against=module,
        folders=[folder.resolve() for folder in folders],
        seconds=run.seconds,
    )
    ran = {
        suite.subject: (suite, found)
        for suite, found in run.each(work, [(s.decision, s) for s in result.suites])
    }
    return replace(
        result,
        suites=tuple(
            without_credit(ran[s.subject][0] if s.subject in ran else s) for s in result.suites
        ),
        findings=(*result.findings, *(each for _, found in ran.values() for each in found)),
    )
