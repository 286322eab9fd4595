"""`generate`, `assess`, `check` and `explain` where the sources are requirements."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from casewright.api.run import Request, Run
from casewright.core.diagnostics import Place, Source
from casewright.core.expressions import Expr
from casewright.core.syntax import parse
from casewright.formats.tables import Table
from casewright.logic import justifications as excuses
from casewright.logic.checks import check_constant, check_decision
from casewright.logic.criteria import CRITERIA
from casewright.logic.explain import explain_decision
from casewright.logic.groups import check_group
from casewright.logic.injection import mutable_structure
from casewright.logic.structure import Structure
from casewright.logic.suites import assess_suite, generate_suite
from casewright.model.decisions import Decision, group_key
from casewright.model.existing_tests import Task
from casewright.model.kept_tables import Kept
from casewright.model.result import Result
from casewright.model.result_parts import (
    PredicatesPart,
)
from casewright.model.results import Finding
from casewright.model.suites import Suite
from casewright.sources.base.invocation import first_numbers
from casewright.sources.requirements.trials import Telling, Trials


def check(run: Run) -> Result:
    found = run.each(
        partial(check_decision, seconds=run.seconds), [(each, each) for each in run.chosen]
    )
    # A group is checked whole even if only some of it is chosen, or the rest would look like gaps.
    wanted = {group_key(each.group) for each in run.chosen if each.group}
    groups: defaultdict[str, list[Decision]] = defaultdict(list)
    for each in run.everything:
        if (key := group_key(each.group)) in wanted:
            groups[key].append(each)
    work = partial(check_group, seconds=run.seconds, whole=run.read_whole)
    found += run.each(work, [(rules[0], rules) for rules in groups.values()])
    return run.finish(
        Result(command="check", findings=tuple(each for some in found for each in some))
    )


def explain(run: Run, criterion: str) -> Result:
    work = partial(explain_decision, criterion=criterion, seconds=run.seconds)
    explanations = run.each(work, [(each, each) for each in run.chosen])
    return run.finish(Result(command="explain", part=PredicatesPart(tuple(explanations))))


def suites(run: Run, request: Request) -> Result:
    scored = request.command == "assess"
    if run.tests is None:  # Without one of the files, any result would mislead.
        return Result(command=request.command)
    trials = _trials(run, run.tests, partial(_telling, request) if scored else None)
    found = _build(run, request, trials)
    origins = {(s, id): [row.place] for s, rows in trials.of.items() for id, row in rows.items()}
    return Result(
        command=request.command,
        suites=found,
        findings=(*trials.findings, *_constant(run, found)),
        redundant=_redundant(trials, found) if scored else (),
        kept=Kept() if scored else Kept(trials.tables, origins),
    )


def _telling(request: Request, decision: Decision) -> list[Expr]:
    if request.faults:
        return mutable_structure(decision).atoms
    return Structure(decision, orders=CRITERIA[request.criterion].orders).atoms


def _trials(run: Run, tests: Mapping[Path, Sequence[Table]], telling: Telling | None) -> Trials:
    chosen = {decision.subject for decision in run.chosen}
    trials = Trials(run.everything, chosen, run.headings, telling, run.log)
    for path, tables in tests.items() if chosen else ():
        for table in tables:
            with run.log.catching():
                trials.read(table, f"{path.stem}-" if len(tests) > 1 else "")
    return trials


def _constant(run: Run, suites: Sequence[Suite]) -> list[Finding]:
    """What `check` says of the predicates whose cases do not show both outcomes."""
    doubtful = [
        suite.decision
        for suite in suites
        if len({case.expected["outcome"] for case in (*suite.cases, *suite.additions)}) < 2
    ]
    return [found for d in doubtful for found in check_constant(d, seconds=run.seconds)]


def _build(run: Run, request: Request, trials: Trials) -> tuple[Suite, ...]:
    texts = {each.subject: each.text for each in run.everything}
    entries = excuses.applying(
        excuses.read_justifications(request.justifications, run.encoding, run.log),
        request.criterion,
        lambda each: texts.get(each.subject),
        run.log,
        partial(_meaning, run.syntax),
    )
    numbers = first_numbers(trials.ids)
    tasks = [
        (
            d,
            Task(
                d,
                (*trials.of[d.subject].values(),),
                excuses.reasons(entries, d.subject),
                numbers[d.subject],
            ),
        )
        for d in run.chosen
    ]
    build = partial(
        assess_suite if request.command == "assess" else generate_suite,
        criterion=request.criterion,
        seconds=run.seconds,
        faults=request.faults,
    )
    suites = tuple(run.each(build, tasks))
    excuses.report_idle(entries, suites, run.log)
    return suites


def _meaning(syntax: str, predicate: str) -> object:
    return predicate.split() if syntax == "sofl" else parse(Source(predicate), syntax, flags=None)


def _redundant(trials: Trials, suites: Sequence[Suite]) -> tuple[tuple[str, Place], ...]:
    """The rows that meet no obligation, are half of no suggested pair and alone detect nothing."""
    needed = {subject: set(rows) for subject, rows in trials.of.items()}
    for suite in suites:
        needed[suite.subject] &= suite.needed()
    places = {trials.of[subject][id].place for subject, ids in needed.items() for id in ids}
    places |= trials.spoken_for
    spare = [(id, place) for place, id in trials.valid.items() if place not in places]
    return tuple(sorted(spare, key=lambda row: (row[1].file, row[1].sheet or "", row[1].line)))
