"""Builds a suite for each chosen function of one C file."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from casewright.core.expressions import TRUE
from casewright.coverage.generation.case_selection import CaseSelection, GeneratedTest
from casewright.coverage.items import Coverage, CoverageGoal, goal_of, items_in, meets
from casewright.coverage.outline import ParsedScope
from casewright.formats.c_tests import case_of
from casewright.model.c_scripts import CScript
from casewright.model.c_sources import CTest
from casewright.model.decisions import Assumption, Decision
from casewright.model.findings import Finding
from casewright.model.suites import Case, Status, Suite
from casewright.sources.c.building.tested_source import source_of
from casewright.sources.c.synthesis.candidates import Candidate, Candidates
from casewright.sources.c.synthesis.findings import findings_of
from casewright.sources.c.synthesis.lower_bounds import least_calls
from casewright.sources.c.synthesis.minimisation import Minimiser, is_single_call
from casewright.sources.c.synthesis.mutation.mutants import CMutant, mutants_of, text_with
from casewright.sources.c.synthesis.mutation.search import MutantSearch
from casewright.sources.c.synthesis.options import SynthesisOptions
from casewright.sources.c.synthesis.running import Runner, Unrunnable, Variant, confirm
from casewright.sources.c.synthesis.runs import Fault
from casewright.sources.c.synthesis.search.crashes import Crash
from casewright.sources.c.synthesis.searches import Searches
from casewright.sources.c.unit_file import UnitFile

_Test = GeneratedTest[ParsedScope, CScript]
_CONFIRMATIONS = 4
"""The times that a test file is built, each without the tests that have failed before."""


class CSuiteBuilder:
    def __init__(
        self,
        file: UnitFile,
        scopes: Sequence[ParsedScope],
        runner: Runner,
        options: SynthesisOptions,
    ) -> None:
        self._file, self._runner, self._options = file, runner, options
        self._searches = Searches(file, scopes, runner, options)
        self._mutants = mutants_of(file, [*self._searches.obligations])
        every = [mutant for mutants in self._mutants.values() for mutant in mutants]
        self._candidates = Candidates(runner, self._searches.obstacles, self._variant(every), every)
        self._minimiser = Minimiser(self._searches, self._candidates, every)

    def _variant(self, mutants: Sequence[CMutant]) -> Variant | None:
        try:
            return self._runner.variant(text_with(self._file.host, mutants)) if mutants else None
        except Unrunnable as problem:
            message = f"no test is added to detect mutants, since {problem}"
            self._file.log.warn("unsupported", message, self._file.place(1))
            self._mutants = {scope: [] for scope in self._mutants}
            return None

    def suites(self) -> list[Suite]:
        searches = self._searches
        searches.run()
        obligations = (o for of_scope in searches.obligations.values() for o in of_scope)
        goals = [
            obligation.goal for obligation in obligations if obligation.status == Status.MISSING
        ]
        self._minimiser.fewest(goals)
        MutantSearch(self._file, searches, self._candidates, self._options).run(self._mutants)
        goals += (goal_of(m.detected) for mutants in self._mutants.values() for m in mutants)
        tests = self._confirmed(goals)
        confirmed = frozenset().union(*(test.coverage for test in tests))
        searches.withdraw_wrong_proofs(confirmed)
        detectors = self._detectors(tests, exhaustive=False)
        cases = partial(case_of, source_of(self._file.host))
        selection = CaseSelection(searches.obligations, tests, searches.kept, detectors, cases)
        if self._options.faults:
            detectors = self._detectors([*selection.ids], exhaustive=True)
        return [
            self._suite(scope, selection, detectors, confirmed) for scope in searches.obligations
        ]

    def findings(self) -> list[Finding]:
        crashes = self._searches.inputs.crashes()
        defects = (each for each in self._candidates.faults if each[1].is_defect)
        crashes += (Crash(script, fault, None) for script, fault in defects)
        return [*findings_of(crashes, self._file, self._searches.harness)]

    def _confirmed(self, goals: Sequence[CoverageGoal]) -> list[_Test]:
        """The fewest tests that pass in the real test file, with what they cover there."""
        for _ in range(_CONFIRMATIONS):
            chosen = self._minimiser.shrunk(self._minimiser.fewest(goals), goals)
            owners = {candidate: self._owner(candidate, chosen) for candidate in chosen}
            chosen.sort(key=lambda c: (owners[c].lines.start, self._position(c, owners[c])))
            scripts, is_allowed = [each.test for each in chosen], self._options.side_effects
            results = confirm(self._file.host, scripts, allow_side_effects=is_allowed)
            tests = []
            for each, result in zip(chosen, results, strict=True):
                if isinstance(result, Fault):
                    self._candidates.discard(each, result)
                else:
                    tests.append(GeneratedTest(owners[each], each.test, result, each.coverage))
            if len(tests) == len(chosen):
                break
        return tests

    def _owner(self, candidate: Candidate, chosen: Sequence[Candidate]) -> ParsedScope:
        """The function under which a test is listed: the one it calls, unless another needs it."""
        others = self._searches.kept.union(*(c.coverage for c in chosen if c is not candidate))
        called, alone = candidate.test.calls[-1].function, candidate.coverage - others

        def claim(scope: ParsedScope) -> tuple[bool, bool, bool, bool]:
            wanted, mutants = self._wanted[scope], self._mutants[scope]
            detects = any(mutant.detected in alone for mutant in mutants)
            is_used = bool(wanted & candidate.coverage)
            return bool(wanted & alone), detects, scope.name == called, is_used

        return max(self._wanted, key=claim)

    @cached_property
    def _wanted(self) -> dict[ParsedScope, Coverage]:
        obligations = self._searches.obligations
        return {scope: items_in([o.goal for o in obligations[scope]]) for scope in obligations}

    def _position(self, candidate: Candidate, scope: ParsedScope) -> int:
        """Tests are listed by how far into their function they get."""
        goals = (obligation.goal for obligation in self._searches.obligations[scope])
        shown = (n for n, goal in enumerate(goals) if candidate.coverage & items_in([goal]))
        return max(shown, default=0)

    def _detectors(self, tests: Sequence[_Test], *, exhaustive: bool) -> dict[CMutant, list[_Test]]:
        """The tests that detect each mutant: all if `exhaustive`, or else those known to."""
        every = [mutant for mutants in self._mutants.values() for mutant in mutants]
        detectors: dict[CMutant, list[_Test]] = {mutant: [] for mutant in every}
        for test in tests:
            detected = [mutant for mutant in every if mutant.detected in test.claims]
            if exhaustive:
                reached = (mutant for mutant in every if mutant.is_reached(test.coverage))
                detected = self._candidates.detected(test.script, reached)
            for mutant in detected:
                detectors[mutant].append(test)
        return detectors

    def _suite(
        self,
        scope: ParsedScope,
        selection: CaseSelection[ParsedScope, CScript],
        detectors: Mapping[CMutant, Sequence[_Test]],
        confirmed: Coverage,
    ) -> Suite:
        searches, file, cases = self._searches, self._file, selection.cases[scope]
        why_open = partial(searches.why_open, scope, confirmed=confirmed)
        obligations = [selection.settled(o, why_open) for o in searches.obligations[scope]]
        mutants = self._mutants[scope]
        if all(obligation.status != Status.UNDECIDED for obligation in obligations):
            # What no test reaches is then dead or justified.
            mutants = [mutant for mutant in mutants if mutant.is_reached(confirmed)]
        given = file.unit.preconditions.get(scope.name, ())
        assumptions = tuple(Assumption(f"`{each.text}`", TRUE) for each in given)
        place = file.place(scope.lines.start)
        return Suite(
            decision=Decision(
                scope.name, _parameters(file, scope), TRUE, (), assumptions, place=place
            ),
            criterion=self._options.criterion,
            cases=tuple(cases),
            obligations=tuple(obligations),
            lower_bound=self._lower_bound(scope, cases, confirmed),
            mutants=selection.reported(mutants, detectors),
            has_all_detectors=self._options.faults,
        )

    def _lower_bound(self, scope: ParsedScope, cases: Sequence[Case], confirmed: Coverage) -> int:
        """It is above one only where each test makes one call, and nothing else makes any."""
        searches, procedure = self._searches, self._file.host.program.procedures[scope.name]
        scripts = (case.script.script for case in cases if isinstance(case.script, CTest))
        has_callers = searches.harness.interface.calls.callers(procedure)
        if has_callers or not all(map(is_single_call, scripts)):
            return min(1, len(cases))
        known = confirmed | searches.kept
        goals = (o.goal for o in searches.obligations[scope] if meets(o.goal, known))
        return min(max(1, least_calls(scope.node, goals, searches.kept)), len(cases))


def _parameters(file: UnitFile, scope: ParsedScope) -> str:
    parameters = file.host.program.procedures[scope.name].parameters
    return f"({', '.join(parameter.name for parameter in parameters)})"
