"""Looks for tests that detect the mutants which those for coverage leave, cheapest first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile, zip_longest
from random import Random
from typing import TypeVar

from casewright.coverage.items import CoverageItem, goal_of, items_in
from casewright.coverage.outline import ParsedScope
from casewright.model.c_scripts import CScript, reused_results
from casewright.model.suites import Status
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.candidates import Candidates
from casewright.sources.c.synthesis.containment import contained
from casewright.sources.c.synthesis.mutation.mutants import CMutant, text_with
from casewright.sources.c.synthesis.options import SynthesisOptions
from casewright.sources.c.synthesis.runs import vector_item
from casewright.sources.c.synthesis.search.corpus import Entry, Place, place_of
from casewright.sources.c.synthesis.search.mutation import Mutation
from casewright.sources.c.synthesis.searches import Searches
from casewright.sources.c.synthesis.solving import read_schema, scripts_distinguishing
from casewright.sources.c.unit_file import UnitFile

T = TypeVar("T")
_ON_KNOWN_SCRIPTS, _ON_OTHER_COUNTS, _ON_NEW_SCRIPTS = 1500, 300, 2000
"""The runs of mutants that one function gets for each way to find a script."""
_NEW_SCRIPTS, _NEW_SCRIPTS_PER_MUTANT = 250, 40
_NEARING = 200
_STEP = "detecting the mutants of"
_SOLVING = 0.09
"""A share of a function's time limit."""


class MutantSearch:
    def __init__(
        self, file: UnitFile, searches: Searches, candidates: Candidates, options: SynthesisOptions
    ) -> None:
        self._unit, self._searches, self._options = file.host, searches, options
        self._file = file
        self._candidates, self._corpus, self._random = candidates, searches.inputs.corpus, Random(0)
        self._hopeless: set[CMutant] = set()
        """Those that no test within the solver's bounds detects."""

    def run(self, mutants: Mapping[ParsedScope, Sequence[CMutant]]) -> None:
        for scope, of_function in mutants.items():
            with contained(self._file, scope, _STEP):
                self._try_corpus(of_function)
                self._near_boundaries(of_function)
                self._try_other_counts(of_function)
            self._options.advance(0.1)
        left = self._survivors(m for of_function in mutants.values() for m in of_function)
        schema = cache(lambda: read_schema(self._unit, text_with(self._unit, left)))
        waiting = [scope for scope, of_function in mutants.items() if self._survivors(of_function)]
        pool = self._options.pool(_SOLVING, len(mutants))
        for done, scope in enumerate(waiting):
            with contained(self._file, scope, _STEP):
                with pool.drawn(len(waiting) - done) as deadline:
                    self._solve(scope, mutants[scope], schema(), deadline)
                self._try_changes(scope, mutants[scope])
            self._options.advance(0.15 * len(mutants) / len(waiting))

    def _survivors(self, mutants: Iterable[CMutant]) -> list[CMutant]:
        """Those that a test can reach, and may yet detect."""
        left = (
            m for m in mutants if not self._candidates.is_detected(m) and m not in self._hopeless
        )
        return [mutant for mutant in left if mutant.reached_by <= self._corpus.covered]

    def _reaching(self, mutant: CMutant) -> Sequence[Entry]:
        [statement] = mutant.reached_by
        return self._corpus.covering(statement)

    def _within(self, runs: int, items: Iterable[T]) -> Iterator[T]:
        """Some items, until the work on them has taken so many runs."""
        end = self._candidates.spent + self._options.runs(runs)
        return takewhile(lambda _: self._candidates.spent < end, items)

    def _try_corpus(self, mutants: Sequence[CMutant]) -> None:
        """The latest entries come first, as they are nearest to the boundaries of comparisons."""
        latest = {mutant: self._reaching(mutant)[::-1] for mutant in self._survivors(mutants)}
        in_turn = (entry for entries in zip_longest(*latest.values()) for entry in entries if entry)
        for entry in self._within(_ON_KNOWN_SCRIPTS, dict.fromkeys(in_turn)):
            left = [m for m in self._survivors(latest) if m.is_reached(entry.run.coverage)]
            if left:
                self._candidates.add(entry, left)

    def _near_boundaries(self, mutants: Sequence[CMutant]) -> None:
        """The input search, given goals that it cannot meet, keeps whatever nears a comparison."""
        left = [m for m in self._survivors(mutants) if m.label.endswith("boundary")]
        places = sorted({place for mutant in left for place in _decisions_around(mutant)})
        goals = [goal_of(CoverageItem(*place, "boundary")) for place in places]
        runs = self._options.runs
        self._searches.inputs.pursue(goals, runs(_NEARING), runs(_NEARING // 2))
        self._try_corpus(left)

    def _try_other_counts(self, mutants: Sequence[CMutant]) -> None:
        """Only the last of many equal calls is checked, which hides a count that ends too soon."""
        entries = {e: None for mutant in self._survivors(mutants) for e in self._reaching(mutant)}
        tried = sorted(
            filter(self._candidates.has_tried, entries), key=lambda e: -e.script.calls[-1].repeats
        )
        scripts = (other for entry in tried for other in _with_other_counts(entry.script))
        for script in self._within(_ON_OTHER_COUNTS, scripts):
            self._try(script, self._survivors(mutants))

    def _solve(
        self, scope: ParsedScope, mutants: Sequence[CMutant], schema: Unit, deadline: Deadline
    ) -> None:
        searches, left = self._searches, self._likeliest_first(scope, self._survivors(mutants))
        [shape, *_] = searches.shapes(scope.name, frozenset().union(*(m.reached_by for m in left)))
        numbers = [mutant.number for mutant in left]
        answers = scripts_distinguishing(schema, searches.harness, [shape], numbers, deadline)
        subject = self._unit.program.procedures[scope.name]
        if subject.is_external and not searches.harness.interface.sharing_state(subject):
            self._hopeless.update(m for m in left if answers[m.number] is NoValues.IMPOSSIBLE)
        for script in dict.fromkeys(each for each in answers.values() if isinstance(each, CScript)):
            self._admit(script, left)

    def _likeliest_first(self, scope: ParsedScope, mutants: Sequence[CMutant]) -> list[CMutant]:
        """Boundaries come first. Where a decision has a dead part, most mutants are equivalent."""
        proved = (o for o in self._searches.obligations[scope] if o.status == Status.INFEASIBLE)
        places = {*map(place_of, items_in([obligation.goal for obligation in proved]))}

        def rank(mutant: CMutant) -> tuple[bool, bool, bool]:
            is_in_dead_part = not places.isdisjoint(_decisions_around(mutant))
            is_arithmetic = mutant.kind == "arithmetic"
            return is_in_dead_part, not mutant.label.endswith("boundary"), is_arithmetic

        return sorted(mutants, key=rank)

    def _try_changes(self, scope: ParsedScope, mutants: Sequence[CMutant]) -> None:
        harness, subject = self._searches.harness, self._unit.program.procedures[scope.name]
        tries = min(_NEW_SCRIPTS, _NEW_SCRIPTS_PER_MUTANT * len(self._survivors(mutants)))
        for _ in self._within(_ON_NEW_SCRIPTS, range(self._options.runs(tries))):
            if not (left := self._survivors(mutants)):
                return
            parent = self._parent(self._random.choice(left))
            draft = Mutation(parent, subject, harness, self._corpus, self._random).draft()
            self._try(harness.script(draft), left)

    def _parent(self, mutant: CMutant) -> Entry:
        """A script that reaches a mutant. One with a rare vector there is likelier to be near."""
        near = (self._corpus.parent(place, self._random) for place in _decisions_around(mutant))
        return next(filter(None, near), None) or self._random.choice(self._reaching(mutant))

    def _try(self, script: CScript, mutants: Sequence[CMutant]) -> None:
        if mutants and not (run := self._searches.obstacles.run(script)).fault:
            reached = (mutant for mutant in mutants if mutant.is_reached(run.coverage))
            if detected := self._candidates.detected(script, reached, run.steps):
                self._admit(script, detected)

    def _admit(self, script: CScript, mutants: Sequence[CMutant]) -> None:
        if entry := self._searches.inputs.add(script):
            self._candidates.add(entry, mutants)


def _decisions_around(mutant: CMutant) -> list[Place]:
    return [
        place_of(vector_item(mutant.function.name, number, ""))
        for number, decision in enumerate(mutant.function.decisions)
        if decision.span.holds(mutant.mutation.span)
    ]


def _with_other_counts(script: CScript) -> Iterator[CScript]:
    *earlier, last = script.calls
    if last.repeats > 1 and not reused_results(script):
        split = (replace(last, repeats=last.repeats - 1), replace(last, repeats=1))
        for calls in (split, split * 2, [replace(last, repeats=last.repeats // 2)]):
            yield replace(script, calls=(*earlier, *calls))
