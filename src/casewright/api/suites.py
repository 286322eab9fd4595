"""Generating suites, and scoring those that exist."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

from casewright.api.call import first_numbers
from casewright.api.kinds import source_kind
from casewright.api.options import File, Files, Options, one_of, paths_in
from casewright.api.run import Run
from casewright.core.decisions import Decision
from casewright.core.diagnostics import Place, Source, UsageError
from casewright.core.expressions import Expr
from casewright.core.results import Result
from casewright.core.suites import Suite
from casewright.core.syntax import parse
from casewright.core.trials import Task
from casewright.logic import justifications as excuses
from casewright.logic.criteria import CRITERIA
from casewright.logic.injection import mutable_structure
from casewright.logic.structure import Structure
from casewright.logic.suites import assess_suite, generate_suite
from casewright.requirements.trials import Telling, Trials


def generate(
    *sources: File,
    criterion: str | None = None,
    keep: Files | None = None,
    faults: bool = False,
    justifications: File | None = None,
    invalid: bool = False,
    allow_side_effects: bool = False,
    root: File | None = None,
    max_steps: int | None = None,
    to_final: bool = False,
    **options: Unpack[Options],
) -> Result:
    """The smallest suite that meets `criterion` for each requirement, with the tests in `keep`.

    For Python files, `keep` names coverage data, and `root` the folder that tests import from.
    For diagrams, a case is a sequence of at most `max_steps`, which `to_final` takes to the end.
    """
    if allow_side_effects and source_kind(sources) != "python":
        raise UsageError("--allow-side-effects is for Python files")
    if source_kind(sources) == "diagrams":
        from casewright.api import sequences

        wishes = sequences.wishes(criterion, faults, invalid, max_steps, to_final)
        kept = paths_in(keep or ())
        return sequences.suites("generate", sources, options, wishes, kept, justifications)
    if max_steps is not None or to_final:
        raise UsageError("--max-steps and --to-final are for diagrams")
    if source_kind(sources) == "python":
        from casewright.api import python

        if faults or justifications:
            raise UsageError(
                "--faults and --justifications are for requirements, and not for Python"
            )
        own = {"invalid": invalid, "allow_side_effects": allow_side_effects}
        kept = paths_in(keep or ())
        return python.generate(
            sources, options, criterion=criterion or "masking", keep=kept, root=root, **own
        )
    criterion, run = one_of(criterion or "mcdc", CRITERIA, "criterion"), Run(sources, options)
    settings = _settings(run, criterion, faults, invalid)
    if run.source == "sofl":
        from casewright.api import sofl

        result = sofl.suites(
            "generate",
            run,
            criterion=criterion,
            tests=paths_in(keep or ()),
            faults=faults,
            invalid=invalid,
            justifications=justifications,
        )
        return run.finish(result, **settings)
    trials = _read_trials(run, keep or (), None)
    build = partial(generate_suite, criterion=criterion, seconds=run.seconds, faults=faults)
    suites = _build(run, build, criterion, trials, justifications)
    result = Result(
        command="generate", suites=suites, findings=tuple(trials.findings if trials else ())
    )
    return run.finish(result, **settings)


def assess(
    *sources: File,
    tests: Files = (),
    against: str | None = None,
    invalid: bool = False,
    criterion: str | None = None,
    fail_under: float | None = None,
    faults: bool = False,
    justifications: File | None = None,
    **options: Unpack[Options],
) -> Result:
    """Score `tests` under `criterion`, and find the cases that they lack.

    For a specification, `against` names a module to run them on. Without `tests`, they are
    generated.
    """
    if source_kind(sources) == "python":
        raise UsageError("Python's tests are scored by `casewright run` and `casewright report`")
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise UsageError("the threshold is a percentage, from 0 to 100")
    if against and source_kind(sources) != "sofl":
        raise UsageError("assess runs code only against a SOFL specification")
    if not ((paths := paths_in(tests)) or against):
        raise UsageError("give a table of tests, or for a specification --against MODULE")
    if source_kind(sources) == "diagrams":
        from casewright.api import sequences

        wishes = sequences.wishes(criterion, faults, invalid)
        result = sequences.suites("assess", sources, options, wishes, paths, justifications)
        threshold = {} if fail_under is None else {"fail under": f"{fail_under:g}%"}
        return replace(result, fail_under=fail_under, settings={**result.settings, **threshold})
    criterion, run = one_of(criterion or "mcdc", CRITERIA, "criterion"), Run(sources, options)
    settings = _settings(run, criterion, faults, invalid)
    settings |= {
        "fail_under": "" if fail_under is None else f"{fail_under:g}%",
        "against": against or "",
    }
    if run.source == "sofl":
        from casewright.api import sofl

        result = sofl.suites(
            "assess",
            run,
            criterion=criterion,
            tests=paths,
            faults=faults,
            invalid=invalid,
            justifications=justifications,
        )
        result = sofl.against(result, run, against) if against else result
        return run.finish(replace(result, fail_under=fail_under), **settings)

    def telling(decision: Decision) -> list[Expr]:
        orders = CRITERIA[criterion].orders
        return (mutable_structure(decision) if faults else Structure(decision, orders=orders)).atoms

    trials = _read_trials(run, paths, telling)
    build = partial(assess_suite, criterion=criterion, seconds=run.seconds, faults=faults)
    suites = _build(run, build, criterion, trials, justifications)
    result = Result(
        command="assess",
        suites=suites,
        findings=tuple(trials.findings if trials else ()),
        redundant=_redundant(trials, suites) if trials else (),
        fail_under=fail_under,
    )
    return run.finish(result, **settings)


def _settings(run: Run, criterion: str, faults: bool, invalid: bool) -> dict[str, str]:
    if invalid and run.source != "sofl":
        raise UsageError("--invalid is for specifications, diagrams and Python files")
    return {
        "criterion": criterion,
        "faults": "injected" * faults,
        "invalid": "inputs too" * invalid,
    }


def _read_trials(run: Run, files: Files, telling: Telling | None) -> Trials | None:
    """None if a file could not be read at all: any result would then mislead."""
    trials = Trials(
        run.everything, {each.subject for each in run.chosen}, run.headings, telling, run.log
    )
    paths = paths_in(files)
    with run.log.catching():
        for path in paths if run.chosen else ():
            trials.read(path, run.encoding, alone=len(paths) == 1)
        return trials
    return None


def _build(
    run: Run,
    build: Callable[[Task], Suite],
    criterion: str,
    trials: Trials | None,
    file: File | None,
) -> tuple[Suite, ...]:
    if trials is None:
        return ()
    texts = {each.subject: each.text for each in run.everything}
    entries = excuses.applying(
        excuses.read_justifications(file, run.encoding, run.log),
        criterion,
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
    suites = tuple(run.each(build, tasks))
    excuses.report_idle(entries, suites, run.log)
    return suites


def _meaning(syntax: str, predicate: str) -> object:
    return predicate.split() if syntax == "sofl" else parse(Source(predicate), syntax)


def _redundant(trials: Trials, suites: Sequence[Suite]) -> tuple[tuple[str, Place], ...]:
    """The rows that meet no obligation, are half of no suggested pair and alone detect nothing."""
    needed = {subject: set(rows) for subject, rows in trials.of.items()}
    for suite in suites:
        needed[suite.subject] &= suite.needed()
    places = {trials.of[subject][id].place for subject, ids in needed.items() for id in ids}
    places |= trials.spoken_for
    spare = [(id, place) for place, id in trials.valid.items() if place not in places]
    return tuple(sorted(spare, key=lambda row: (row[1].file, row[1].sheet or "", row[1].line)))
