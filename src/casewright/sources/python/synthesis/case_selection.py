"""Settles each obligation from the confirmed tests, and keeps the tests that are needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from casewright.core.values import Value
from casewright.coverage.items import Coverage, items_in
from casewright.model.call_scripts import RESULT, Script, json_value
from casewright.model.suites import Case, Obligation, Status
from casewright.sources.python.synthesis.jobs import CodeMutant
from casewright.sources.python.synthesis.obligations import CodeObligation
from casewright.sources.python.synthesis.subjects import Subject

_UNNOTICED = "no input was found whose test fails when the condition is negated"


@dataclass(frozen=True, slots=True, eq=False)
class GeneratedTest:
    subject: Subject
    script: Script
    coverage: Coverage
    claims: Coverage = frozenset()
    """What the search saw it cover and detect, which is not yet confirmed."""


_Tests = Sequence[GeneratedTest]


class CaseSelection:
    def __init__(
        self,
        obligations: Mapping[Subject, Sequence[CodeObligation]],
        tests: _Tests,
        kept: Coverage,
        detectors: Mapping[CodeMutant, _Tests],
    ) -> None:
        self._kept, self._detectors = kept, detectors
        self._coverage = {test: set(test.coverage) for test in tests}
        for mutant, able in detectors.items():
            for test in able:
                self._coverage[test] |= mutant.detections(test.coverage)
        self._met_by: dict[CodeObligation, _Tests] = {}
        """The tests that meet each obligation, which are none where existing tests do."""
        for subject, of_subject in obligations.items():
            own_first = sorted(tests, key=lambda test: test.subject is not subject)
            for obligation in of_subject:
                if sets := self._covering_sets(obligation, own_first):
                    self._met_by[obligation] = self._with_detector(sets[0], obligation.negation)
        self.cases: dict[Subject, list[Case]] = {subject: [] for subject in obligations}
        self.ids: dict[GeneratedTest, str] = {}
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

    def _covering_sets(self, obligation: CodeObligation, tests: _Tests) -> list[_Tests]:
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

    def _with_detector(self, tests: _Tests, negation: CodeMutant | None) -> _Tests:
        """The tests, and if none of them detects the negation, another that does."""
        able = self._detectors[negation] if negation and tests else ()
        return tests if set(able) & set(tests) else (*tests, *able[:1])

    def _add(self, test: GeneratedTest, covers: Sequence[CodeObligation], label: str) -> None:
        script, cases, checks = test.script, self.cases[test.subject], dict(test.script.checks)
        self.ids[test] = f"{test.subject.name}-{len(cases) + 1}"
        returned = {"result": json_value(checks[RESULT])} if RESULT in checks else {}
        case = Case(
            id=self.ids[test],
            inputs=json_inputs(script),
            expected={"raises": script.raises.kind.path} if script.raises else returned,
            covers=tuple(obligation.id for obligation in covers),
            vector="",
            script=replace(script, label=label),
        )
        cases.append(case)

    def settled(self, obligation: CodeObligation, why_unmet: str) -> Obligation:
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
            return report(status=Status.UNDECIDED, reason=why_unmet)
        return report(status=obligation.status, reason=obligation.reason)


def json_inputs(script: Script) -> dict[str, Value]:
    return {name.partition(":")[0]: json_value(value) for name, value in script.inputs}


def _most_telling(mutants: Sequence[CodeMutant]) -> list[CodeMutant]:
    """The mutants, with those last after which a test is best named."""
    return sorted(mutants, key=lambda mutant: mutant.label.endswith("boundary"))
