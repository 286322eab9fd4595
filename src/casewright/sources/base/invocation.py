"""What a command does in every source: it chooses subjects, works on them, and records how."""

import contextlib
import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from casewright.core.diagnostics import Diagnostic, InputError, Log, Place, UsageError, suggestion
from casewright.core.operators import Unevaluable
from casewright.model.result import Result
from casewright.runtime.arguments import as_text_list, encoding_named
from casewright.runtime.cores import usable_cores
from casewright.runtime.deadline import backstop_warning
from casewright.runtime.process_pool import ProcessPool
from casewright.runtime.work import counted_apart, spend
from casewright.sources.base.request import Request

if TYPE_CHECKING:
    from concurrent.futures import Executor

S = TypeVar("S")
T = TypeVar("T")
_WORKER_DIED = Diagnostic(
    "too-large",
    "a worker ended before it had an answer; memory may have run out",
    hint="work in fewer processes",
)


class Invocation:
    """One command at work: its checked options, its log and its workers."""

    def __init__(self, request: Request) -> None:
        self.request, options = request, request.options
        self.seconds, jobs = options.get("time_limit", 10.0), options.get("jobs", 1)
        self.jobs = 1 if jobs is None else jobs
        """The number of processes that was asked for."""
        # Two runs of the user's code may clash over a file or a port, so the user has to ask.
        self._on_demand = jobs is None and not request.runs_code
        if not self.seconds > 0 or self.jobs < 1:
            raise UsageError("the time limit and the number of jobs must be above zero")
        self.log, self.executor = Log(), options.get("executor")
        self.encoding = encoding_named(options.get("encoding"))
        self.progress = options.get("progress") or (lambda done, total: None)
        self.only = as_text_list(options.get("only", ()))
        self.assume = as_text_list(options.get("assume", ()))
        self.noun = request.source.traits.noun
        variables = options.get("variables", ())
        if isinstance(variables, Mapping):
            variables = [f"{name}: {declared}" for name, declared in variables.items()]
        self.declared = as_text_list(variables)

    def select(self, subjects: Sequence[str], groups: Mapping[str, Sequence[str]]) -> set[str]:
        """The subjects that `only` names: exactly, with `*` and `?`, or by their group."""
        chosen = set() if self.only else {*subjects}
        for name in self.only:
            alike = (subject for subject in subjects if fnmatch.fnmatchcase(subject, name))
            matches = [name] if name in subjects else [*alike] or groups.get(name, ())
            if subjects and not matches:
                message = f"no {self.noun} that could be read has the id '{name}'"
                self.log.error("unknown-name", message, Place("--only"), suggestion(name, subjects))
            chosen.update(matches)
        return chosen

    def outcomes(
        self, work: Callable[[S], T], subjects: Sequence[S], names: Sequence[str]
    ) -> Iterator[T | Diagnostic]:
        """For each subject in turn, its result or its refusal. All of these must pickle."""
        if not subjects:  # Its progress would replace that of the command's other subjects.
            return
        self.progress(0, len(subjects))
        with contextlib.closing(self._shared(partial(_attempt, work), subjects)) as results:
            for done, result in enumerate(results, 1):
                self.progress(done, len(subjects))
                if isinstance(result, _EndedByClock):
                    self.log.add(backstop_warning(names[done - 1]))
                yield result.outcome if isinstance(result, _EndedByClock) else result

    def _shared(
        self, work: Callable[[S], T | Diagnostic], subjects: Sequence[S]
    ) -> Generator[T | Diagnostic, None, None]:
        if self.executor:
            return _from_executor(self.executor, work, subjects)
        size = usable_cores() if self._on_demand else self.jobs
        pool = ProcessPool[S, T | Diagnostic](work, subjects, size=size, if_lost=_WORKER_DIED)
        return pool.results(on_demand=self._on_demand)

    def finish(self, result: Result, **settings: str) -> Result:
        """`result` with the diagnostics, the checksums, and the settings that are not empty."""
        settings |= {
            "time limit": f"{self.seconds:g} s",
            "var": "; ".join(self.declared),
            "assume": "; ".join(self.assume),
            "only": "; ".join(self.only),
            "encoding": self.encoding or "",
        }
        return replace(
            result,
            command=self.request.command,
            traits=self.request.source.traits,
            diagnostics=(*self.log,),
            settings={name.replace("_", " "): text for name, text in settings.items() if text},
            checksums=self.log.checksums,
        )


@dataclass(frozen=True, slots=True)
class _EndedByClock(Generic[T]):
    outcome: T | Diagnostic


def _attempt(work: Callable[[S], T], subject: S) -> T | Diagnostic | _EndedByClock[T]:
    """The outcome for a subject, which depends on no other that this process has handled."""
    with counted_apart() as counter:
        outcome, is_struck = _outcome(work, subject), counter.take_clock_struck()
    spend(counter.microseconds)  # No deadline spans subjects. The pool estimates the rest by it.
    return _EndedByClock(outcome) if is_struck else outcome


def _outcome(work: Callable[[S], T], subject: S) -> T | Diagnostic:
    """The result of `work`, or the diagnostic with which it refuses the subject."""
    try:
        return work(subject)
    except InputError as error:
        return error.diagnostic
    except Unevaluable as error:
        return Diagnostic("too-large", f"a case cannot be evaluated, because {error}")


def _from_executor(
    executor: "Executor", work: Callable[[S], T], subjects: Sequence[S]
) -> Generator[T | Diagnostic, None, None]:
    from concurrent.futures import BrokenExecutor

    futures = [executor.submit(partial(work, subject)) for subject in subjects]
    try:
        for future in futures:
            try:
                yield future.result()
            except BrokenExecutor:
                yield _WORKER_DIED
    finally:
        for future in futures:
            future.cancel()


def next_case_numbers(ids: Iterable[str]) -> defaultdict[str, int]:
    """The number for each subject's next case, after those of `ids`."""
    numbers = defaultdict[str, int](lambda: 1)
    for match in filter(None, map(re.compile(r"(?s)(.*)-([0-9]{1,9})").fullmatch, ids)):
        numbers[match[1]] = max(numbers[match[1]], int(match[2]) + 1)
    return numbers
