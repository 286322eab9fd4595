"""From one file to a suite for each of its chosen functions."""

import ast
import itertools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from casewright.core.decisions import Assumption, Decision
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.core.expressions import TRUE
from casewright.core.scripts import RESULT, Script, plain
from casewright.core.suites import Case, Obligation, Status, Suite
from casewright.python.proving.names import bound_in
from casewright.python.scoring.survey import Survey
from casewright.python.scoring.verdicts import SHORT_CIRCUIT
from casewright.python.synthesis import preconditions
from casewright.python.synthesis.aims import Aim, aims_of, breaches
from casewright.python.synthesis.jobs import (
    Entry,
    Found,
    Items,
    Module,
    Search,
    Unimportable,
    items_of,
    meets,
)
from casewright.python.synthesis.replaying import confirm
from casewright.python.synthesis.subjects import Subject, entries_for, importing, subjects_in
from casewright.python.synthesis.workers import work

_NOT_FOUND = "no input was found, and none was ruled out"
_UNSTEADY = "the input that was found does not do the same on every run"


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
    done: Callable[[], object]
    """Called after each subject."""


class _Test(NamedTuple):
    subject: Subject
    script: Script
    items: Items


class Synthesis:
    def __init__(self, survey: Survey, file: Path, wishes: Wishes) -> None:
        self._survey, self._wishes, self.subjects = survey, wishes, subjects_in(survey)
        self.assumed: set[ast.expr] = set()
        """The assumptions that apply to some function."""
        self._names = set(bound_in(*(s for s in survey.module.body if not hasattr(s, "body")))) | {
            str(getattr(each, "name", "")) for each in survey.module.body
        }
        self._conjuncts: dict[Subject, list[ast.expr]] = {}
        self._obstacles: dict[Subject, str | None] = {}
        self._kept, self._file = items_of(survey.facts), file

    def _read_preconditions(self, chosen: Sequence[Subject]) -> Module:
        """One that cannot be read costs its function."""
        survey, texts = self._survey, dict[Entry, tuple[str, ...]]()
        for subject in self.subjects:
            own = [
                a
                for a in self._wishes.assumptions
                if preconditions.applies(a, subject.node, self._names)
            ]
            self.assumed.update(own)
            texts[subject.entry] = ("False",)  # Until it is read, nothing may call the function.
            with survey.log.catching() if subject in chosen else suppress(InputError):
                given = [*preconditions.documented(subject.node, survey.name, self._names), *own]
                self._conjuncts[subject] = list(preconditions.conjuncts(given))
                texts[subject.entry] = tuple(map(ast.unparse, self._conjuncts[subject]))
        survey.preconditions = {
            s.scopes[0]: each for s, each in self._conjuncts.items() if s.is_public
        }
        name, search_path = importing(self._file, self._wishes.root)
        clauses = self._wishes.criterion not in (*SHORT_CIRCUIT, "path")
        given_texts = {entry: each for entry, each in texts.items() if each}
        return Module(
            str(self._file), name, search_path, given_texts, clauses, self._wishes.side_effects
        )

    def suites(self, chosen: Sequence[Subject], *, directly: bool) -> list[Suite]:
        """With `directly`, even a private function is called by its own name."""
        module, wishes = self._read_preconditions(chosen), self._wishes
        aims = {each: self._aims(each) for each in chosen if each in self._conjuncts}
        tests: list[_Test] = []
        # Public functions go first, since their tests cover much of the private ones.
        for public in (True, False):
            known = self._kept.union(*(each.items for each in tests))
            group = [each for each in aims if each.is_public == public]
            for found in wishes.each(
                lambda s, known=known: self._search(s, aims[s], module, known, directly), group
            ):
                tests += found
                wishes.done()
        uses_sets = any(
            isinstance(n, ast.Set | ast.SetComp)
            or getattr(n, "id", "") in ("set", "frozenset", "hash")
            for n in ast.walk(self._survey.module)
        )
        replays = confirm(
            module, [each.script for each in tests], uses_sets=uses_sets, each=wishes.each
        )
        confirmed = [
            _confirmed(test, *replay) for test, replay in zip(tests, replays, strict=True) if replay
        ]
        hoped = self._kept.union(*(each.items for each in tests))
        return self._assemble(
            {subject: own for subject, own in aims.items() if own}, confirmed, hoped
        )

    def _aims(self, subject: Subject) -> list[Aim]:
        aims = aims_of(self._survey, subject, paths=self._wishes.criterion == "path")
        return aims + list(
            breaches(subject, self._conjuncts[subject] if self._wishes.invalid else [])
        )

    def _search(
        self, subject: Subject, aims: Sequence[Aim], module: Module, known: Items, directly: bool
    ) -> list[_Test]:
        wanted = (
            each for each in aims if each.status == Status.MISSING and not meets(each.need, known)
        )
        if not (
            needs := tuple(need for each in wanted for need in (each.need, each.better) if need)
        ):
            return []
        own = directly and "." not in subject.entry.name
        entries = (
            [subject.entry] if own else entries_for(subject, self.subjects, self._survey.module)
        )
        seconds = self._wishes.seconds
        answers, failure = work(
            Search(module, tuple(entries), needs, known, seconds), 1.5 * seconds + 3
        )
        if not answers or isinstance(answers[0], Unimportable):
            why = answers[0].why if answers else failure
            raise refusal(
                "import", f"the module cannot be imported: {why}", Place(self._survey.name)
            )
        found: Found = answers[-1]
        self._obstacles[subject] = failure or found.obstacle
        return [_Test(subject, script, items) for script, items in found.scripts]

    def _assemble(
        self, aims: dict[Subject, list[Aim]], tests: Sequence[_Test], hoped: Items
    ) -> list[Suite]:
        duties = {
            aim: self._meeting(aim, sorted(tests, key=lambda t: t.subject is not subject))
            for subject, own in aims.items()
            for aim in own
        }
        ids, cases = dict[_Test, str](), {subject: list[Case]() for subject in aims}
        for test in tests:
            if served := [aim for aim, own in duties.items() if own and test in own]:
                own = [each for each in served if each in aims[test.subject]]
                others = [other for other in tests if other is not test]
                unique = [each for each in own if self._meeting(each, others) is None]
                ids[test] = f"{test.subject.name}-{len(cases[test.subject]) + 1}"
                script = replace(test.script, label=(unique or own or served)[-1].label)
                cases[test.subject].append(_case(ids[test], script, own))

        def settle(subject: Subject, aim: Aim) -> Obligation:
            obligation = Obligation(id=aim.id, text=aim.text, status=aim.status, reason=aim.reason)
            if (own := duties[aim]) is not None:
                reason = None if own else "the tests that exist cover it"
                return replace(
                    obligation,
                    status=Status.COVERED,
                    cases=tuple(ids[t] for t in own),
                    reason=reason,
                )
            if aim.status != Status.MISSING:
                return obligation
            unsteady = _UNSTEADY if meets(aim.need, hoped) else None
            reason = unsteady or aim.reason or self._obstacles.get(subject) or _NOT_FOUND
            return replace(obligation, status=Status.UNDECIDED, reason=reason)

        return [
            Suite(
                decision=self._heading(subject),
                criterion=self._wishes.criterion,
                conditions=(),
                cases=tuple(cases[subject]),
                obligations=tuple(settle(subject, aim) for aim in own),
                lower_bound=min(1, len(cases[subject])),
            )
            for subject, own in aims.items()
        ]

    def _meeting(self, aim: Aim, tests: Sequence[_Test]) -> tuple[_Test, ...] | None:
        """The tests that meet it, beside those that exist. What ran outranks a proof or pragma."""
        found = []
        for option in itertools.chain(aim.better, aim.need):
            sides = (side for side in option if side.isdisjoint(self._kept))
            own = [next((t for t in tests if not side.isdisjoint(t.items)), None) for side in sides]
            found += [tuple(dict.fromkeys(filter(None, own)))] * all(own)
        return min(found, key=len, default=None)

    def _heading(self, subject: Subject) -> Decision:
        given = (Assumption(f"`{ast.unparse(each)}`", TRUE) for each in self._conjuncts[subject])
        text = f"({ast.unparse(subject.node.args)})"
        return Decision(
            subject.name, text, TRUE, (), tuple(given), place=self._survey.place(subject.node)
        )


def _confirmed(test: _Test, script: Script, items: Items) -> _Test:
    """An invalid input earns nothing but its breach."""
    broken = frozenset(each for each in test.items if each.kind == "broken")
    return _Test(test.subject, script, broken or items)


def _case(id: str, script: Script, aims: Sequence[Aim]) -> Case:
    checks = dict(script.checks)
    expected = {"result": plain(checks[RESULT])} if RESULT in checks else {}
    return Case(
        id=id,
        inputs={name.partition(":")[0]: plain(value) for name, value in script.inputs},
        expected={"raises": script.raises.kind.path} if script.raises else expected,
        covers=tuple(each.id for each in aims),
        vector="",
        script=script,
    )
