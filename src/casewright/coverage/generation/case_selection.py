"""Settles each obligation from the confirmed tests, and keeps the tests that are needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Protocol, TypeVar

from casewright.coverage.generation.mutants import CodeMutant
from casewright.coverage.generation.obligations import CodeObligation
from casewright.coverage.items import Coverage, items_in
from casewright.model.suites import Case, Mutant, Obligation, Status

_UNNOTICED = "no input was found whose test fails when the condition is negated"


class Named(Protocol):
    @property
    def name(self) -> str: ...


SubjectT = TypeVar("SubjectT", bound=Named)
ScriptT = TypeVar("ScriptT")
MutantT = TypeVar("MutantT", bound=CodeMutant)


@dataclass(frozen=True, slots=True, eq=False)
class GeneratedTest(Generic[SubjectT, ScriptT]):
    subject: SubjectT
    """The function under which it is listed."""
    script: ScriptT
    coverage: Coverage
    claims: Coverage = frozenset()
    """What the search saw it cover and detect, which is not yet confirmed."""


_Tests = Sequence[GeneratedTest[SubjectT, ScriptT]]


class CaseSelection(Generic[SubjectT, ScriptT]):
    def __init__(
        self,
        obligations: Mapping[SubjectT, Sequence[CodeObligation]],
        tests: _Tests[SubjectT, ScriptT],
        kept: Coverage,
        detectors: Mapping[MutantT, _Tests[SubjectT, ScriptT]],
        case_of: Callable[[ScriptT, str], Case],
    ) -> None:
        """`case_of` makes a case of a script and its label. Its id and `covers` are set here."""
        self._kept, self._case_of = kept, case_of
        self._detectors = dict[CodeMutant, _Tests[SubjectT, ScriptT]](detectors.items())
        self._coverage = {test: set(test.coverage) for test in tests}
        for mutant, able in detectors.items():
            for test in able:
                self._coverage[test] |= mutant.detections(test.coverage)
        self._met_by: dict[CodeObligation, _Tests[SubjectT, ScriptT]] = {}
        """The tests that meet each obligation, which are none where existing tests do."""
        for subject, of_subject in obligations.items():
            own_first = sorted(tests, key=lambda test: test.subject is not subject)
            for obligation in of_subject:
                if sets := self._covering_sets(obligation, own_first):
                    self._met_by[obligation] = self._with_detector(sets[0], obligation.negation)
        self.cases: dict[SubjectT, list[Case]] = {subject: [] for subject in obligations}
        self.ids: dict[GeneratedTest[SubjectT, ScriptT], str] = {}
        """The tests that are kept, each with the id of its case."""
        for test in tests:
            served = [o for o, needed in self._met_by.items() if test in needed]
            covers = [o for o in served if o in obligations[test.subject]]
            others = [other for other in tests if other is not test]
            alone = [o for o in covers if not self._covering_sets(o, others)]
            detected = [mutant for mutant, able in detectors.items() if test in able[:1]]
            # A test that is there to detect a negation may have the condition's other value.
            shown = (o for o in (*served, *covers, *alone) if test.coverage & items_in([o.goal]))
            if served or detected:
                reasons = [*shown] or _most_telling(detected)
                self._add(test, covers, label=reasons[-1].label if reasons else "")

    def _covering_sets(
        self, obligation: CodeObligation, tests: _Tests[SubjectT, ScriptT]
    ) -> list[_Tests[SubjectT, ScriptT]]:
        """The sets of tests that meet an obligation beside the existing ones, smallest first."""
        sets = []
        for goal in (obligation.preferred, obligation.goal):
            for option in goal:
                sides = (side for side in option if side.isdisjoint(self._kept))
                showing = [
                    [test for test in tests if not side.isdisjoint(self._coverage[test])]
                    for side in sides
                ]
                if all(showing):
                    sets.append(tuple(dict.fromkeys(able[0] for able in showing)))
            if sets:
                break
        return sorted(sets, key=len)

    def _with_detector(
        self, tests: _Tests[SubjectT, ScriptT], negation: CodeMutant | None
    ) -> _Tests[SubjectT, ScriptT]:
        """The tests, and if none of them detects the negation, another that does."""
        able = self._detectors[negation] if negation and tests else ()
        return tests if set(able) & set(tests) else (*tests, *able[:1])

    def _add(
        self, test: GeneratedTest[SubjectT, ScriptT], covers: Sequence[CodeObligation], label: str
    ) -> None:
        cases, case = self.cases[test.subject], self._case_of(test.script, label)
        self.ids[test] = f"{test.subject.name}-{len(cases) + 1}"
        cases.append(replace(case, id=self.ids[test], covers=tuple(o.id for o in covers)))

    def reported(
        self, mutants: Sequence[MutantT], detectors: Mapping[MutantT, _Tests[SubjectT, ScriptT]]
    ) -> tuple[Mutant, ...] | None:
        """The mutants of one function, each with the cases that detect it."""
        reports = []
        for number, mutant in enumerate(mutants, 1):
            cases = tuple(filter(None, map(self.ids.get, detectors[mutant])))
            report = partial(Mutant, id=f"m{number}", kind=mutant.kind, text=mutant.text)
            reports.append(report(status="detected" if cases else "undetected", detected_by=cases))
        return tuple(reports) or None

    def settled(
        self, obligation: CodeObligation, why_unmet: Callable[[CodeObligation], str]
    ) -> Obligation:
        """An obligation with its final status. What ran outranks a proof or a pragma.

        A justified condition stays so, since nothing has checked that its negation shows.
        """
        report = partial(Obligation, id=obligation.id, text=obligation.text)
        is_unchecked = obligation.status == Status.JUSTIFIED and obligation.condition
        if obligation in self._met_by and not is_unchecked:
            ids = tuple(self.ids[test] for test in self._met_by[obligation])
            if ids and obligation.negation and not self._detectors[obligation.negation]:
                return report(status=Status.UNDECIDED, reason=_UNNOTICED)
            reason = None if ids else "the tests that exist cover it"
            return report(status=Status.COVERED, cases=ids, reason=reason)
        if obligation.status == Status.MISSING:
            return report(status=Status.UNDECIDED, reason=why_unmet(obligation))
        return report(status=obligation.status, reason=obligation.reason)


def _most_telling(mutants: Sequence[CodeMutant]) -> list[CodeMutant]:
    """The mutants, with those last after which a test is best named."""
    return sorted(mutants, key=lambda mutant: mutant.label.endswith("boundary"))
