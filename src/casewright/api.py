"""The functions that the package offers. The command line is a thin caller of these."""

import codecs
import fnmatch
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from casewright.core.decisions import Decision
from casewright.core.diagnostics import Diagnostic, InputError, Log, Place, UsageError, suggestion
from casewright.core.suites import Result
from casewright.core.syntax import SYNTAXES
from casewright.logic.criteria import CRITERIA
from casewright.logic.suites import build_suite
from casewright.requirements import read_requirements

T = TypeVar("T")
Texts = str | Iterable[str]
Progress = Callable[[int, int], object]


def generate(
    *sources: str | os.PathLike[str],
    predicates: Texts = (),
    criterion: str = "mcdc",
    variables: Texts | Mapping[str, str] = (),
    assume: Texts = (),
    only: Texts = (),
    syntax: str = "standard",
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    time_limit: float = 10.0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Result:
    """The smallest suite that meets `criterion`, for each requirement in the files or given.

    Bad input is reported in the result's diagnostics, and costs only the rows that it touches.
    An argument that is wrong in itself, such as an unknown criterion, raises `ValueError`.
    `progress` is called with the number of subjects done and their total.
    """
    criterion = _one_of(criterion, CRITERIA, "criterion")
    syntax = _one_of(syntax, SYNTAXES, "syntax")
    if not time_limit > 0 or jobs < 1:
        raise UsageError("the time limit and the number of jobs must be above zero")
    if isinstance(variables, Mapping):
        variables = [f"{name}: {declared}" for name, declared in variables.items()]
    log, decisions = Log(), []
    with log.catching():
        decisions = read_requirements(
            [Path(source) for source in sources],
            predicates=_several(predicates),
            declarations=_several(variables),
            assume=_several(assume),
            syntax=syntax,
            columns=columns or {},
            encoding=encoding and _encoding(encoding),
            log=log,
        )
    chosen = _select(decisions, _several(only), log)
    build = partial(build_suite, criterion=criterion, seconds=time_limit)
    suites = tuple(_each(build, chosen, jobs, progress, log))
    return Result(suites=suites, diagnostics=tuple(log))


def _several(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _one_of(name: str, known: Iterable[str], what: str) -> str:
    if name.lower() not in known:
        raise UsageError(f"'{name}' is not a {what}; {suggestion(name, known)}")
    return name.lower()


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise UsageError(f"'{name}' is not an encoding; try utf-8, cp1252 or cp932") from None


def _select(decisions: Sequence[Decision], only: Sequence[str], log: Log) -> Sequence[Decision]:
    """The decisions whose subjects are named in `only`, exactly or with `*` and `?`."""
    if not decisions and not any(each.severity == "error" for each in log):
        log.error("empty", "there is no requirement to read", hint="give a table, or -e PREDICATE")
    subjects, chosen = [each.subject for each in decisions], set()
    for name in only:
        matches = (
            [name] if name in subjects else [s for s in subjects if fnmatch.fnmatchcase(s, name)]
        )
        if decisions and not matches:
            message = f"no requirement that could be read has the id '{name}'"
            log.error("unknown-name", message, Place("--only"), suggestion(name, subjects))
        chosen.update(matches)
    return [each for each in decisions if not only or each.subject in chosen]


def _attempt(work: Callable[[Decision], T], decision: Decision) -> T | Diagnostic:
    try:
        return work(decision)
    except InputError as error:
        return error.diagnostic


def _each(
    work: Callable[[Decision], T],
    decisions: Sequence[Decision],
    jobs: int,
    progress: Progress | None,
    log: Log,
) -> Iterator[T]:
    """The results of `work`, in order. A decision that is refused goes to `log`."""
    report = progress or (lambda done, total: None)
    report(0, len(decisions))
    for done, outcome in enumerate(_map(partial(_attempt, work), decisions, jobs), 1):
        report(done, len(decisions))
        if isinstance(outcome, Diagnostic):
            log.add(outcome)
        else:
            yield outcome


def _map(work: Callable[[Decision], T], decisions: Sequence[Decision], jobs: int) -> Iterator[T]:
    if min(jobs, len(decisions)) <= 1:
        yield from map(work, decisions)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Not forked: the solvers and the progress display keep threads.
    pool = ProcessPoolExecutor(min(jobs, len(decisions)), multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(work, decisions)
    finally:
        pool.shutdown(cancel_futures=True)
