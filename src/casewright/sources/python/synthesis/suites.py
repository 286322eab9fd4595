"""From one file to a suite for each of its chosen functions."""

import ast
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from casewright.core.diagnostics import InputError, Place, refusal
from casewright.core.expressions import TRUE
from casewright.coverage.scoring.vectors import SHORT_CIRCUIT
from casewright.model.decisions import Assumption, Decision
from casewright.model.suites import Status, Suite
from casewright.sources.python.bindings import bound_in
from casewright.sources.python.parsed_file import PythonFile
from casewright.sources.python.synthesis import preconditions
from casewright.sources.python.synthesis.case_selection import Assembly, Test
from casewright.sources.python.synthesis.confirmation import confirm
from casewright.sources.python.synthesis.import_names import importing
from casewright.sources.python.synthesis.jobs import (
    Entry,
    Found,
    Items,
    Module,
    Search,
    Unimportable,
    items_of,
    meets,
)
from casewright.sources.python.synthesis.obligations import Aim, aims_of, breaches
from casewright.sources.python.synthesis.subjects import Subject, entries_for, subjects_in
from casewright.sources.python.synthesis.worker_process import Work

_NOT_FOUND = "no input was found, and none was ruled out"
_UNSTEADY = "what the input that was found does can differ between runs or machines"


@dataclass(frozen=True, kw_only=True)
class Wishes:
    root: Path
    criterion: str
    assumptions: Sequence[ast.expr]
    invalid: bool
    side_effects: bool
    seconds: float
    each: Callable[..., Iterable[Any]]
    """A `map`, which may work in parallel."""
    work: Work
    done: Callable[[], object]
    """Called after each subject."""


class Synthesis:
    def __init__(self, parsed: PythonFile, file: Path, wishes: Wishes) -> None:
        self._parsed, self._wishes, self.subjects = parsed, wishes, subjects_in(parsed)
        self.assumed: set[ast.expr] = set()
        """The assumptions that apply to some function."""
        self._names = set(bound_in(*(s for s in parsed.module.body if not hasattr(s, "body")))) | {
            str(getattr(node, "name", "")) for node in parsed.module.body
        }
        self._conjuncts: dict[Subject, list[ast.expr]] = {}
        self._obstacles: dict[Subject, str | None] = {}
        self._unpinned: dict[Subject, str | None] = {}
        self._kept, self._file = items_of(parsed.recorded), file

    def _read_preconditions(self, chosen: Sequence[Subject]) -> Module:
        """One that cannot be read costs its function."""
        parsed, texts = self._parsed, dict[Entry, tuple[str, ...]]()
        for subject in self.subjects:
            own = [
                a
                for a in self._wishes.assumptions
                if preconditions.applies(a, subject.node, self._names)
            ]
            self.assumed.update(own)
            texts[subject.entry] = ("False",)  # Until it is read, nothing may call the function.
            try:
                given = [*preconditions.documented(subject.node, parsed.name, self._names), *own]
                self._conjuncts[subject] = list(preconditions.conjuncts(given))
                texts[subject.entry] = tuple(map(ast.unparse, self._conjuncts[subject]))
            except InputError as error:
                if subject in chosen:
                    parsed.log.add(error.diagnostic)
                elif any(other.entry.name.startswith(_class_of(subject)) for other in chosen):
                    parsed.log.add(replace(error.diagnostic, severity="warning"))
        parsed.preconditions = {
            s.scopes[0]: given for s, given in self._conjuncts.items() if s.is_public
        }
        name, search_path = importing(self._file, self._wishes.root)
        if (top := name.partition(".")[0]) in sys.stdlib_module_names:
            message = f"the tests may get the standard library's `{top}` in place of this module"
            parsed.log.warn("import", message, Place(parsed.name), "give it another name")
        clauses = self._wishes.criterion not in (*SHORT_CIRCUIT, "path")
        given_texts = {entry: given for entry, given in texts.items() if given}
        return Module(
            str(self._file), name, search_path, given_texts, clauses, self._wishes.side_effects
        )

    def suites(self, chosen: Sequence[Subject], *, directly: bool) -> list[Suite]:
        """With `directly`, even a private function is called by its own name."""
        module, wishes = self._read_preconditions(chosen), self._wishes
        aims = {subject: self._aims(subject) for subject in chosen if subject in self._conjuncts}
        tests: list[Test] = []
        # Public functions go first, since their tests cover much of the private ones.
        for public in (True, False):
            known = self._kept.union(*(test.items for test in tests))
            group = [subject for subject in aims if subject.is_public == public]
            for found in wishes.each(
                lambda s, known=known: self._search(s, aims[s], module, known, directly), group
            ):
                tests += found
                wishes.done()
        assembly = Assembly(aims, self._confirmed(tests, module), self._kept)
        hoped = self._kept.union(*(test.items for test in tests))
        return [self._suite(subject, own, assembly, hoped) for subject, own in aims.items() if own]

    def _confirmed(self, tests: Sequence[Test], module: Module) -> list[Test]:
        scripts, uses_sets = [test.script for test in tests], _uses_sets(self._parsed.module)
        replays = confirm(
            module, scripts, uses_sets=uses_sets, each=self._wishes.each, work=self._wishes.work
        )
        confirmed = []
        for test, replay in zip(tests, replays, strict=True):
            if replay:
                # An invalid input earns nothing but its breach.
                broken = frozenset(item for item in test.items if item.kind == "broken")
                confirmed.append(Test(test.subject, replay[0], broken or replay[1]))
        return confirmed

    def _aims(self, subject: Subject) -> list[Aim]:
        parsed, given = self._parsed, self._conjuncts[subject]
        prover = parsed.prover(subject.scopes[0])
        if given and prover and (why := prover.against_statement(subject.node.body[0])):
            message = f"no input meets the preconditions of `{subject.name}`: {why}"
            parsed.log.error("contradiction", message, parsed.place(subject.node.lineno))
            return []
        aims = aims_of(parsed, subject, paths=self._wishes.criterion == "path")
        return [*aims, *breaches(subject, given if self._wishes.invalid else [])]

    def _search(
        self, subject: Subject, aims: Sequence[Aim], module: Module, known: Items, directly: bool
    ) -> list[Test]:
        wanted = (
            aim for aim in aims if aim.status == Status.MISSING and not meets(aim.need, known)
        )
        if not (needs := tuple(need for aim in wanted for need in (aim.need, aim.better) if need)):
            return []
        own = directly and "." not in subject.entry.name
        entries = (
            [subject.entry] if own else entries_for(subject, self.subjects, self._parsed.module)
        )
        seconds = self._wishes.seconds
        job = Search(module, tuple(entries), needs, known, seconds)
        answers, failure = self._wishes.work(job, 1.5 * seconds + 3, {"PYTHONHASHSEED": "0"})
        if not answers or isinstance(answers[0], Unimportable):
            why = answers[0].why if answers else failure
            raise refusal(
                "import", f"the module cannot be imported: {why}", Place(self._parsed.name)
            )
        found: Found = answers[-1]
        self._obstacles[subject] = failure or found.obstacle
        self._unpinned[subject] = found.unpinned
        return [Test(subject, script, items) for script, items in found.scripts]

    def _suite(
        self, subject: Subject, aims: Sequence[Aim], assembly: Assembly, hoped: Items
    ) -> Suite:
        def why_unmet(aim: Aim) -> str:
            if meets(aim.need, hoped):
                return self._unpinned.get(subject) or _UNSTEADY
            return aim.reason or self._obstacles.get(subject) or _NOT_FOUND

        given = (
            Assumption(f"`{ast.unparse(conjunct)}`", TRUE) for conjunct in self._conjuncts[subject]
        )
        text, place = f"({ast.unparse(subject.node.args)})", self._parsed.place(subject.node.lineno)
        return Suite(
            decision=Decision(subject.name, text, TRUE, (), tuple(given), place=place),
            criterion=self._wishes.criterion,
            conditions=(),
            cases=tuple(assembly.cases[subject]),
            obligations=tuple(assembly.obligation(aim, why_unmet(aim)) for aim in aims),
            lower_bound=min(1, len(assembly.cases[subject])),
        )


def _class_of(subject: Subject) -> tuple[str, ...]:
    """How the names of the methods start whose tests may have to call this one."""
    owner = subject.entry.name.rpartition(".")[0]
    return (f"{owner}.",) if owner else ()


def _uses_sets(module: ast.Module) -> bool:
    return any(
        isinstance(node, ast.Set | ast.SetComp)
        or getattr(node, "id", "") in ("set", "frozenset", "hash")
        for node in ast.walk(module)
    )
