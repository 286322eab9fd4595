"""What every command does: read the sources, work through them, and record how."""

import codecs
import contextlib
import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypedDict, TypeVar

from casewright.core.decisions import Decision
from casewright.core.diagnostics import Diagnostic, InputError, Log, Place, UsageError, suggestion
from casewright.core.files import decode, read_bytes
from casewright.core.operations import Unevaluable
from casewright.core.processes import Process
from casewright.core.results import NOUNS, Result, SourceKind
from casewright.core.syntax import SYNTAXES
from casewright.requirements import read_requirements
from casewright.requirements.headings import Headings

S = TypeVar("S")
T = TypeVar("T")
Texts = str | Iterable[str]
File = str | os.PathLike[str]

DIAGRAM_SUFFIXES = {
    ".puml",
    ".plantuml",
    ".pu",
    ".iuml",
    ".wsd",
    ".mmd",
    ".mermaid",
    ".md",
    ".markdown",
}
DIAGRAM_SUFFIXES |= {".asta", ".uml", ".xmi", ".scxml", ".xml", ".ctl"}
SOFL_SUFFIXES = (".sofl", ".asfl")


class Options(TypedDict, total=False):
    """The keywords that every function takes."""

    predicates: Texts
    variables: Texts | Mapping[str, str]
    assume: Texts
    only: Texts
    syntax: str
    columns: Mapping[str, str] | None
    encoding: str | None
    time_limit: float
    jobs: int
    progress: Callable[[int, int], object] | None
    """Called with the number of subjects done, and their total."""


def one_of(name: str, known: Iterable[str], what: str) -> str:
    if name.lower() not in known:
        raise UsageError(f"'{name}' is not a {what}; {suggestion(name, known)}")
    return name.lower()


def split_source(source: File) -> tuple[Path, str]:
    """A file, and the name after its `::` if it has one."""
    file, _, name = os.fspath(source).partition("::")
    return Path(file), name.replace("::", ".")


def _holds_python(folder: Path) -> bool:
    return folder.is_dir() and any(folder.rglob("*.py"))


def _kind_of(path: Path) -> SourceKind:
    if path.suffix.lower() == ".py" or _holds_python(path):
        return "python"
    if path.suffix.lower() in DIAGRAM_SUFFIXES or _starts_diagram(path):
        return "diagrams"
    return "sofl" if path.suffix.lower() in SOFL_SUFFIXES else "requirements"


def _starts_diagram(path: Path) -> bool:
    if path.suffix.lower() not in ("", ".txt") or not path.is_file():
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        return bool(
            re.search(rb"(?m)^\W*(@startuml|stateDiagram|sequenceDiagram)", file.read(4096))
        )
    return False


def source_kind(sources: Iterable[File]) -> SourceKind:
    kinds = {_kind_of(split_source(each)[0]) for each in sources}
    if len(kinds) > 1:
        raise UsageError(
            "tables, specifications, diagrams and Python files cannot be given together"
        )
    return kinds.pop() if kinds else "requirements"


def first_numbers(ids: Iterable[str]) -> defaultdict[str, int]:
    """By subject, the number for a new case that follows those of `ids`."""
    numbers = defaultdict[str, int](lambda: 1)
    for match in filter(None, map(re.compile(r"(?s)(.*)-([0-9]{1,9})").fullmatch, ids)):
        numbers[match[1]] = max(numbers[match[1]], int(match[2]) + 1)
    return numbers


class Run:
    @staticmethod
    def vet(options: Options) -> None:
        if not options.get("time_limit", 1) > 0 or options.get("jobs", 1) < 1:
            raise UsageError("the time limit and the number of jobs must be above zero")
        for keyword in options.keys() - Options.__annotations__.keys():
            raise TypeError(
                f"unexpected keyword '{keyword}'; {suggestion(keyword, Options.__annotations__)}"
            )

    @staticmethod
    def declarations(options: Options) -> list[str]:
        variables = options.get("variables", ())
        if isinstance(variables, Mapping):
            return [f"{name}: {declared}" for name, declared in variables.items()]
        return several(variables)

    def __init__(self, sources: Sequence[File], options: Options) -> None:
        self.vet(options)
        self.log = Log()
        self.syntax = one_of(options.get("syntax", "standard"), [*SYNTAXES, "sofl"], "syntax")
        self.encoding = encoding_named(options.get("encoding"))
        self.seconds, self._jobs = options.get("time_limit", 10.0), options.get("jobs", 1)
        self._progress = options.get("progress") or (lambda done, total: None)
        self.headings = Headings(columns := options.get("columns") or {})
        declarations = self.declarations(options)
        assume, only = several(options.get("assume", ())), several(options.get("only", ()))
        self.source, self._declarations = source_kind(sources), declarations
        self.processes: list[Process] = []
        self.texts: dict[str, str] = {}
        """Of the specifications, by file."""
        paths, predicates = [*map(Path, sources)], several(options.get("predicates", ()))
        if self.source == "sofl" or self.syntax == "sofl":
            self.everything = self._read_sofl(paths, predicates, assume)
        else:
            self.everything = read_requirements(
                paths,
                predicates=predicates,
                declarations=declarations,
                assume=assume,
                syntax=self.syntax,
                headings=self.headings,
                encoding=self.encoding,
                log=self.log,
            )
        self.read_whole = not self.log.failed
        self.chosen = self._select(only)
        subjects = {each.subject for each in self.chosen}
        self.chosen_processes = [each for each in self.processes if each.subject in subjects]
        self._settings = {
            "time limit": f"{self.seconds:g} s",
            "syntax": self.syntax,
            "var": "; ".join(declarations),
            "assume": "; ".join(assume),
            "only": "; ".join(only),
            "column": "; ".join(f"{role}={heading}" for role, heading in columns.items()),
            "encoding": self.encoding or "",
        }

    def _read_sofl(
        self, paths: Sequence[Path], predicates: Sequence[str], assume: Sequence[str]
    ) -> list[Decision]:
        from casewright.sofl.reading import read_predicates, read_processes
        from casewright.sofl.syntax.tree import Document

        log, self.syntax = self.log, "sofl"
        if not paths:
            return read_predicates(predicates, self._declarations, assume, log)
        if predicates or self.source != "sofl":
            raise UsageError("SOFL is read from .sofl and .asfl files, or else from -e")
        documents = []
        for path in dict.fromkeys(paths):
            with log.catching():
                text = decode(read_bytes(path, log), place := Place(str(path)), self.encoding, log)
                documents.append(Document(text, place, log))
                self.texts[str(path)] = documents[-1].text
        self.processes = read_processes(documents, self._declarations, assume, log)
        return [each.decision for each in self.processes]

    def _select(self, only: Sequence[str]) -> list[Decision]:
        """The decisions whose ids or groups are named in `only`, exactly or with `*` and `?`."""
        has_modules = any("module" in each.lower() for each in self.texts.values())
        if not self.everything and has_modules and not self.log.failed:
            self.log.warn(
                "empty", "the specification has no process", Place(next(iter(self.texts)))
            )
        elif not self.everything and not self.log.failed:
            self.log.error(
                "empty",
                f"there is no {NOUNS[self.source]} to read",
                hint="give a table, a specification, or -e PREDICATE",
            )
        subjects, chosen = [each.subject for each in self.everything], set()
        for name in only:
            matches = (
                [name]
                if name in subjects
                else [s for s in subjects if fnmatch.fnmatchcase(s, name)]
            )
            matches = matches or [each.subject for each in self.everything if each.group == name]
            if subjects and not matches:
                message = f"no {NOUNS[self.source]} that could be read has the id '{name}'"
                self.log.error("unknown-name", message, Place("--only"), suggestion(name, subjects))
            chosen.update(matches)
        return [each for each in self.everything if not only or each.subject in chosen]

    def each(self, work: Callable[[S], T], subjects: Sequence[tuple[Decision, S]]) -> list[T]:
        """The results of `work`, in order. A refusal is logged as one about its decision."""
        self._progress(0, len(subjects))
        outcomes = _map(partial(_attempt, work), [subject for _, subject in subjects], self._jobs)
        results = []
        for done, ((decision, _), outcome) in enumerate(zip(subjects, outcomes, strict=True), 1):
            self._progress(done, len(subjects))
            if isinstance(outcome, Diagnostic):
                self.log.add(decision.refusing(outcome))
            else:
                results.append(outcome)
        return results

    def finish(self, result: Result, **settings: str) -> Result:
        unread = {each.subject for each in self.processes if not each.readable}
        chosen = [each for each in self.chosen if each.subject not in unread]
        return replace(
            result,
            source=self.source,
            processes=tuple(self.chosen_processes),
            specifications=tuple(self.texts.values()),
            declarations=dict(
                each.partition(":")[::2] for each in self._declarations if self.texts
            ),
            diagnostics=tuple(self.log),
            decisions=tuple(chosen),
            subjects=tuple(each.subject for each in chosen),
            settings={k.replace("_", " "): v for k, v in (settings | self._settings).items() if v},
            checksums=self.log.checksums,
        )


def several(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def encoding_named(name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise UsageError(f"'{name}' is not an encoding; try utf-8, cp1252 or cp932") from None


def _attempt(work: Callable[[S], T], subject: S) -> T | Diagnostic:
    try:
        return work(subject)
    except InputError as error:
        return error.diagnostic
    except Unevaluable as error:
        return Diagnostic("too-large", f"a case cannot be evaluated, because {error}")


def _map(work: Callable[[S], T], subjects: Sequence[S], jobs: int) -> Iterator[T]:
    if min(jobs, len(subjects)) <= 1:
        yield from map(work, subjects)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Not forked: the solvers and the progress display keep threads.
    pool = ProcessPoolExecutor(min(jobs, len(subjects)), multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(work, subjects)
    finally:
        pool.shutdown(cancel_futures=True)
