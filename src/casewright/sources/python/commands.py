"""`generate`, `check` and `explain` where the sources are Python files."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar

from casewright.core.diagnostics import Diagnostic, Log, Place, suggestion
from casewright.model.result import Result
from casewright.model.result_parts import CodePart
from casewright.model.suites import Suite
from casewright.runtime.arguments import holds_function, names_function, split_source
from casewright.runtime.files import read_bytes
from casewright.sources.base.invocation import Invocation
from casewright.sources.base.request import Request
from casewright.sources.python.arguments import read_data, scorable
from casewright.sources.python.inspecting import check_function, explain_function
from casewright.sources.python.outline import Scope, deep_stack
from casewright.sources.python.proving import Codebase
from casewright.sources.python.recording.data import Data, digest_of
from casewright.sources.python.recording.facts import Facts
from casewright.sources.python.recording.selection import Selection, name_for
from casewright.sources.python.scoring.survey import Standard, Survey
from casewright.sources.python.synthesis.jobs import Replay, Search
from casewright.sources.python.synthesis.preconditions import parse_condition
from casewright.sources.python.synthesis.spawning import Answers, work
from casewright.sources.python.synthesis.suites import Synthesis, Wishes

T = TypeVar("T")
_WAITING_THREADS = 32
"""Each has one job with an executor at a time."""


class _Sources(Invocation):
    """The files, each with the names that were asked for in it."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._offered = list[str]()
        self._texts: dict[Path, bytes] = {}
        self._names: dict[Path, list[str]] = {}
        for path, name in map(split_source, request.files):
            inside = Selection(path.resolve(), ["."], ()).files() if path.is_dir() else None
            for file in (
                sorted(path / each.relative_to(path.resolve()) for each in inside)
                if inside
                else [path]
            ):
                self._names.setdefault(file, []).append(name or "*")
        self.root = Path(request.root or ".").resolve()
        self._assigned_in = cache(Codebase(self.root, self._names).assigned_in)

    def surveys(
        self, standard: Standard, kept: Data | None = None
    ) -> Iterator[tuple[Path, Survey]]:
        for path in self._names:
            with self.log.catching():
                source = self._texts[path] = read_bytes(path, self.log)
                facts = self._facts(path, source, kept) if kept else Facts()
                assigned = self._assigned_in(path)
                yield path, Survey(str(path), source, facts, standard, self.log, assigned)

    def _facts(self, path: Path, source: bytes, kept: Data) -> Facts:
        """Data of this very text counts, wherever the file stood when it ran."""
        here, facts = name_for(path.resolve(), Path.cwd()), Facts()
        versions = {
            key: own
            for key, own in kept.files.items()
            if Path(key[0]).name == path.name
            and (path.resolve().as_posix().endswith(key[0]) or key[0].endswith(here))
        }
        for own in (own for (_, digest), own in versions.items() if digest == digest_of(source)):
            facts.absorb(own)
        if not facts.statements and b"def " in source:
            why = (
                "the file has changed since it was measured"
                if versions
                else "no run measured this file"
            )
            self.log.warn(
                "stale", f"{why}, so nothing is kept", Place(str(path)), "measure it again"
            )
        return facts

    def chosen(self, path: Path, named: Sequence[tuple[str, T]]) -> list[T]:
        names, asked = [name for name, _ in named], self._names[path]
        self._offered += names
        for pattern in asked:
            if pattern != "*" and not any(holds_function(pattern, name) for name in names):
                message = f"there is no function or class '{pattern}'"
                self.log.error(
                    "unknown-name", message, Place(str(path)), suggestion(pattern, names)
                )
        named = [
            (name, each) for name, each in named if any(holds_function(p, name) for p in asked)
        ]
        return [
            each for name, each in named if any(names_function(p, name) for p in self.only or ["*"])
        ]

    def is_narrowed(self, path: Path) -> bool:
        return bool(self.only) or "*" not in self._names[path]

    def inspected(self, work: Callable[[Survey, Scope], T]) -> list[tuple[str, T]]:
        """For each chosen function, its name and the result of `work`."""
        names, functions = [], []
        with deep_stack():
            for path, survey in self.surveys(Standard("masking")):
                for at in self.chosen(
                    path, [(e.name, at) for at, e in enumerate(survey.functions)]
                ):
                    names.append(survey.functions[at].name)
                    functions.append((str(path), self._texts[path], self._assigned_in(path), at))
        found = []
        outcomes = self.outcomes(partial(_inspect, work, self.seconds), functions)
        for name, outcome in zip(names, outcomes, strict=True):
            if isinstance(outcome, Diagnostic):
                self.log.add(outcome)
            else:
                found.append((name, outcome))
        _survey.cache_clear()
        return found

    def finish(self, result: Result, **settings: str) -> Result:
        for pattern in self.only:
            if not any(names_function(pattern, name) for name in self._offered):
                message, hint = (
                    f"no function is named '{pattern}'",
                    suggestion(pattern, self._offered),
                )
                self.log.error("unknown-name", message, Place("--only"), hint)
        if not result.subjects and not self.log.failed:
            self.log.error("empty", "there is no function to work on")
        return super().finish(result, **settings)


@lru_cache(maxsize=1)
def _survey(name: str, source: bytes, assigned: frozenset[str], seconds: float) -> Survey:
    standard = Standard("masking", proof_seconds=seconds)
    return Survey(name, source, Facts(), standard, Log(), assigned)


def _inspect(
    work: Callable[[Survey, Scope], T],
    seconds: float,
    function: tuple[str, bytes, frozenset[str], int],
) -> T:
    """A survey does not pickle, so each process makes its own."""
    name, source, assigned, at = function
    with deep_stack():
        survey = _survey(name, source, assigned, seconds)
        return work(survey, survey.functions[at])


def check(request: Request) -> Result:
    files = _Sources(request)
    found = files.inspected(check_function)
    findings = tuple(each for _, some in found for each in some)
    return files.finish(
        Result(command="check", findings=findings, subjects=tuple(name for name, _ in found))
    )


def explain(request: Request) -> Result:
    files = _Sources(request)
    found = tuple(each for _, each in files.inspected(explain_function) if each)
    return files.finish(
        Result(command="explain", part=CodePart(found), subjects=tuple(each.name for each in found))
    )


def generate(request: Request) -> Result:
    criterion, files, kept = scorable(request.criterion, "path"), _Sources(request), Data()
    keep, invalid, allow_side_effects = request.tests, request.invalid, request.allow_side_effects
    log, texts, suites = files.log, files.assume, list[Suite]()
    done, total, executor = itertools.count(1), 0, files.executor
    threads = _WAITING_THREADS if executor else files.jobs

    def apart(job: Search | Replay, seconds: float, setting: Mapping[str, str]) -> Answers:
        task = partial(work, job, seconds, setting)
        return executor.submit(task).result() if executor else task()

    with log.catching(), deep_stack(), ThreadPoolExecutor(threads) as pool:
        for path in keep:
            kept.absorb(read_data(path, str(path), log))
        wishes = Wishes(
            root=files.root,
            criterion=criterion,
            assumptions=[parse_condition(text, Place("--assume")) for text in texts],
            invalid=invalid,
            side_effects=allow_side_effects,
            seconds=files.seconds,
            each=pool.map,
            work=apart,
            done=lambda: files.progress(next(done), total),
        )
        standard = Standard(
            "masking" if criterion == "path" else criterion,
            kept.options - {"asserts"} | {"clauses"},
            proof_seconds=files.seconds / 2,
        )
        applied, surveys = set(), list(files.surveys(standard, kept if keep else None))
        for path, survey in surveys:
            with log.catching():
                synthesis = Synthesis(survey, path.resolve(), wishes)
                chosen = files.chosen(
                    path, [(subject.name, subject) for subject in synthesis.subjects]
                )
                total += len(chosen)
                own = synthesis.suites(chosen, directly=files.is_narrowed(path))
                suites += [_prefixed(each, path) for each in own] if len(surveys) > 1 else own
                applied |= synthesis.assumed
        for text, assumption in zip(texts, wishes.assumptions, strict=True):
            if assumption not in applied and not log.failed:
                log.error(
                    "unknown-name",
                    f"no function has the parameters that '{text}' speaks of",
                    Place("--assume"),
                )
                suites.clear()
    return files.finish(
        Result(
            command="generate",
            suites=tuple(suites),
            subjects=tuple(suite.subject for suite in suites),
        ),
        criterion=criterion,
        invalid="inputs too" if invalid else "",
        side_effects="allowed" if allow_side_effects else "",
    )


def _prefixed(suite: Suite, path: Path) -> Suite:
    """Two files may have functions of one name."""
    prefix = f"{os.fspath(path)}::"
    return replace(
        suite,
        decision=replace(suite.decision, subject=prefix + suite.subject),
        cases=tuple(replace(case, id=prefix + case.id) for case in suite.cases),
        obligations=tuple(
            replace(o, cases=tuple(prefix + id for id in o.cases)) for o in suite.obligations
        ),
    )
