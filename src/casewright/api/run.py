"""A call whose sources are requirements or specifications."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from casewright.api.kinds import source_kind
from casewright.core.diagnostics import Diagnostic, Place, UsageError
from casewright.core.syntax import SYNTAXES
from casewright.formats.tables import Table
from casewright.model.decisions import Decision
from casewright.model.processes import Process
from casewright.model.result import NOUNS, Command, Result
from casewright.model.result_parts import SpecificationPart
from casewright.runtime.arguments import File, Options, one_of, several
from casewright.runtime.files import decode, read_bytes
from casewright.sources.base.invocation import Invocation
from casewright.sources.base.request import Request as _Request
from casewright.sources.requirements import read_requirements
from casewright.sources.requirements.headings import Headings

S = TypeVar("S")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Request:
    """What `generate` or `assess` asks for."""

    command: Command
    criterion: str
    tests: Sequence[Path]
    faults: bool
    invalid: bool
    justifications: File | None

    @property
    def settings(self) -> dict[str, str]:
        return {
            "criterion": self.criterion,
            "faults": "injected" * self.faults,
            "invalid": "inputs too" * self.invalid,
        }


class Run(Invocation):
    def __init__(
        self, sources: Sequence[File], options: Options, tests: Sequence[Path] = ()
    ) -> None:
        super().__init__(_Request("check", source_kind(sources), sources, options))
        self.syntax = one_of(options.get("syntax", "standard"), [*SYNTAXES, "sofl"], "syntax")
        self._columns = options.get("columns") or {}
        self.headings = Headings(self._columns)
        self.processes: list[Process] = []
        self.texts: dict[str, str] = {}
        """Of the specifications, by file."""
        self.tests: Mapping[Path, Sequence[Table]] | None = {}
        """Of requirements: the tables in each file of `tests`, or None if one cannot be read."""
        paths, predicates = [*map(Path, sources)], several(options.get("predicates", ()))
        if self.source == "sofl" or self.syntax == "sofl":
            self.everything = self._read_sofl(paths, predicates)
        else:
            reading = read_requirements(
                paths,
                predicates=predicates,
                declarations=self.declared,
                assume=self.assume,
                tests=tests,
                syntax=self.syntax,
                headings=self.headings,
                encoding=self.encoding,
                log=self.log,
            )
            self.everything, self.tests = reading.decisions, reading.tests
        self.read_whole = not self.log.failed
        self.chosen = self._choose()
        subjects = {each.subject for each in self.chosen}
        self.chosen_processes = [
            process for process in self.processes if process.subject in subjects
        ]

    def _read_sofl(self, paths: Sequence[Path], predicates: Sequence[str]) -> list[Decision]:
        from casewright.sources.sofl.reading import read_predicates, read_processes
        from casewright.sources.sofl.syntax.tree import Document

        log, self.syntax = self.log, "sofl"
        if not paths:
            return read_predicates(predicates, self.declared, self.assume, log)
        if self.source != "sofl":
            raise UsageError("SOFL is read from .sofl and .asfl files, or else from -e")
        documents = []
        for path in dict.fromkeys(paths):
            with log.catching():
                text = decode(read_bytes(path, log), place := Place(str(path)), self.encoding, log)
                documents.append(Document(text, place, log))
                self.texts[str(path)] = documents[-1].text
        self.processes = read_processes(documents, self.declared, self.assume, log)
        return [process.decision for process in self.processes]

    def _choose(self) -> list[Decision]:
        has_modules = any("module" in each.lower() for each in self.texts.values())
        if not self.everything and has_modules and not self.log.failed:
            self.log.warn(
                "empty", "the specification has no process", Place(next(iter(self.texts)))
            )
        elif not self.everything and not self.log.failed:
            self.log.error(
                "empty",
                f"there is no {NOUNS[self.source]} to read",
                hint="give a table, a specification, diagrams, Python files, or -e PREDICATE",
            )
        groups = defaultdict(list)
        for each in self.everything:
            groups[each.group or ""].append(each.subject)
        chosen = self.select([each.subject for each in self.everything], groups)
        return [each for each in self.everything if each.subject in chosen]

    def each(self, work: Callable[[S], T], subjects: Sequence[tuple[Decision, S]]) -> list[T]:
        """The results of `work`, in order. A refusal is logged as one about its decision."""
        outcomes, results = self.outcomes(work, [subject for _, subject in subjects]), []
        for (decision, _), outcome in zip(subjects, outcomes, strict=True):
            if isinstance(outcome, Diagnostic):
                self.log.add(decision.refusing(outcome))
            else:
                results.append(outcome)
        return results

    def finish(self, result: Result, **settings: str) -> Result:
        unread = {process.subject for process in self.processes if not process.readable}
        chosen = [each for each in self.chosen if each.subject not in unread]
        own = replace(
            result,
            part=SpecificationPart(
                tuple(self.chosen_processes),
                tuple(self.texts.values()),
                dict(each.partition(":")[::2] for each in self.declared if self.texts),
            )
            if self.source == "sofl"
            else result.part,
            decisions=tuple(chosen),
            subjects=tuple(each.subject for each in chosen),
        )
        columns = "; ".join(f"{role}={heading}" for role, heading in self._columns.items())
        return super().finish(own, **settings, syntax=self.syntax, column=columns)
