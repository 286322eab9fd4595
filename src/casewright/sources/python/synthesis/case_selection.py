"""Settles each obligation from the confirmed tests, and keeps the tests that are needed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from casewright.model.call_scripts import RESULT, Script, plain
from casewright.model.suites import Case, Obligation, Status
from casewright.sources.python.synthesis.jobs import Items
from casewright.sources.python.synthesis.obligations import Aim
from casewright.sources.python.synthesis.subjects import Subject


class Test(NamedTuple):
    subject: Subject
    script: Script
    items: Items


class Assembly:
    def __init__(
        self, aims: Mapping[Subject, Sequence[Aim]], tests: Sequence[Test], kept: Items
    ) -> None:
        self._kept = kept
        self._met_by: dict[Aim, tuple[Test, ...]] = {}
        """Empty where the tests that exist are enough."""
        for subject, own in aims.items():
            own_first = sorted(tests, key=lambda test: test.subject is not subject)
            self._met_by |= {aim: ways[0] for aim in own if (ways := self._ways(aim, own_first))}
        self.cases: dict[Subject, list[Case]] = {subject: [] for subject in aims}
        self._ids: dict[Test, str] = {}
        for test in tests:
            if served := [aim for aim, needed in self._met_by.items() if test in needed]:
                covers = [aim for aim in served if aim in aims[test.subject]]
                others = [other for other in tests if other is not test]
                alone = [aim for aim in covers if not self._ways(aim, others)]
                self._add(test, covers, label=(alone or covers or served)[-1].label)

    def _ways(self, aim: Aim, tests: Sequence[Test]) -> list[tuple[Test, ...]]:
        """The sets of tests that meet it, beside those that exist. The smallest comes first."""
        ways = []
        for option in (*aim.better, *aim.need):
            sides = (side for side in option if side.isdisjoint(self._kept))
            showing = [
                [test for test in tests if not side.isdisjoint(test.items)] for side in sides
            ]
            if all(showing):
                ways.append(tuple(dict.fromkeys(some[0] for some in showing)))
        return sorted(ways, key=len)

    def _add(self, test: Test, covers: Sequence[Aim], label: str) -> None:
        script, cases, checks = test.script, self.cases[test.subject], dict(test.script.checks)
        self._ids[test] = f"{test.subject.name}-{len(cases) + 1}"
        returned = {"result": plain(checks[RESULT])} if RESULT in checks else {}
        case = Case(
            id=self._ids[test],
            inputs={name.partition(":")[0]: plain(value) for name, value in script.inputs},
            expected={"raises": script.raises.kind.path} if script.raises else returned,
            covers=tuple(aim.id for aim in covers),
            vector="",
            script=replace(script, label=label),
        )
        cases.append(case)

    def obligation(self, aim: Aim, why_unmet: str) -> Obligation:
        """What ran outranks a proof or a pragma."""
        obligation = Obligation(id=aim.id, text=aim.text, status=aim.status, reason=aim.reason)
        if aim in self._met_by:
            ids = tuple(self._ids[test] for test in self._met_by[aim])
            reason = None if ids else "the tests that exist cover it"
            return replace(obligation, status=Status.COVERED, cases=ids, reason=reason)
        if aim.status == Status.MISSING:
            return replace(obligation, status=Status.UNDECIDED, reason=why_unmet)
        return obligation
