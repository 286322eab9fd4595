"""Settles each obligation from the confirmed tests, and keeps the tests that are needed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from casewright.model.call_scripts import RESULT, Script, json_value
from casewright.model.suites import Case, Obligation, Status
from casewright.sources.python.synthesis.jobs import Coverage
from casewright.sources.python.synthesis.obligations import CodeObligation
from casewright.sources.python.synthesis.subjects import Subject


class GeneratedTest(NamedTuple):
    subject: Subject
    script: Script
    coverage: Coverage


_Tests = Sequence[GeneratedTest]


class CaseSelection:
    def __init__(
        self, obligations: Mapping[Subject, Sequence[CodeObligation]], tests: _Tests, kept: Coverage
    ) -> None:
        self._kept = kept
        self._met_by: dict[CodeObligation, _Tests] = {}
        """The tests that meet each obligation, which are none where existing tests do."""
        for subject, of_subject in obligations.items():
            own_first = sorted(tests, key=lambda test: test.subject is not subject)
            for obligation in of_subject:
                if sets := self._covering_sets(obligation, own_first):
                    self._met_by[obligation] = sets[0]
        self.cases: dict[Subject, list[Case]] = {subject: [] for subject in obligations}
        self._ids: dict[GeneratedTest, str] = {}
        for test in tests:
            if served := [o for o, needed in self._met_by.items() if test in needed]:
                covers = [o for o in served if o in obligations[test.subject]]
                others = [other for other in tests if other is not test]
                alone = [o for o in covers if not self._covering_sets(o, others)]
                self._add(test, covers, label=(alone or covers or served)[-1].label)

    def _covering_sets(self, obligation: CodeObligation, tests: _Tests) -> list[_Tests]:
        """The sets of tests that meet an obligation beside the existing ones, smallest first."""
        sets = []
        for option in (*obligation.preferred, *obligation.goal):
            sides = (side for side in option if side.isdisjoint(self._kept))
            showing = [[t for t in tests if not side.isdisjoint(t.coverage)] for side in sides]
            if all(showing):
                sets.append(tuple(dict.fromkeys(able[0] for able in showing)))
        return sorted(sets, key=len)

    def _add(self, test: GeneratedTest, covers: Sequence[CodeObligation], label: str) -> None:
        script, cases, checks = test.script, self.cases[test.subject], dict(test.script.checks)
        self._ids[test] = f"{test.subject.name}-{len(cases) + 1}"
        returned = {"result": json_value(checks[RESULT])} if RESULT in checks else {}
        case = Case(
            id=self._ids[test],
            inputs={name.partition(":")[0]: json_value(value) for name, value in script.inputs},
            expected={"raises": script.raises.kind.path} if script.raises else returned,
            covers=tuple(obligation.id for obligation in covers),
            vector="",
            script=replace(script, label=label),
        )
        cases.append(case)

    def settled(self, obligation: CodeObligation, why_unmet: str) -> Obligation:
        """An obligation with its final status. What ran outranks a proof or a pragma."""
        report = partial(Obligation, id=obligation.id, text=obligation.text)
        if obligation in self._met_by:
            ids = tuple(self._ids[test] for test in self._met_by[obligation])
            reason = None if ids else "the tests that exist cover it"
            return report(status=Status.COVERED, cases=ids, reason=reason)
        if obligation.status == Status.MISSING:
            return report(status=Status.UNDECIDED, reason=why_unmet)
        return report(status=obligation.status, reason=obligation.reason)
