"""Looks for tests that detect the mutants which those for coverage leave, cheapest first."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random

from casewright.coverage.outline import ParsedScope
from casewright.model.c_scripts import CScript
from casewright.solve.smt.answers import NoValues
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.candidates import Candidates
from casewright.sources.c.synthesis.mutation.mutants import CMutant, text_with
from casewright.sources.c.synthesis.options import SynthesisOptions
from casewright.sources.c.synthesis.search.corpus import Entry
from casewright.sources.c.synthesis.search.mutation import Mutation
from casewright.sources.c.synthesis.searches import Searches
from casewright.sources.c.synthesis.solving import read_schema, scripts_distinguishing

_KNOWN_SCRIPTS, _NEW_SCRIPTS = 30, 200
"""The most that are tried for one function: from the corpus, and made by changing those."""
_NEW_SCRIPTS_PER_MUTANT = 25
_SOLVING = 0.05
"""A share of a function's time limit."""


class MutantSearch:
    def __init__(
        self, unit: Unit, searches: Searches, candidates: Candidates, options: SynthesisOptions
    ) -> None:
        self._unit, self._searches, self._options = unit, searches, options
        self._candidates, self._corpus, self._random = candidates, searches.inputs.corpus, Random(0)
        self._hopeless: set[CMutant] = set()
        """Those that no test within the solver's bounds detects."""

    def run(self, mutants: Mapping[ParsedScope, Sequence[CMutant]]) -> None:
        for of_function in mutants.values():
            self._try_corpus(of_function)
        left = self._survivors(m for of_function in mutants.values() for m in of_function)
        schema = read_schema(self._unit, text_with(self._unit, left)) if left else self._unit
        for scope, of_function in mutants.items():
            if self._survivors(of_function):
                self._solve(scope, of_function, schema)
                self._try_changes(scope, of_function)
            self._options.advance(0.2)

    def _survivors(self, mutants: Iterable[CMutant]) -> list[CMutant]:
        """Those that a test can reach, and may yet detect."""
        left = (
            m for m in mutants if not self._candidates.is_detected(m) and m not in self._hopeless
        )
        return [mutant for mutant in left if mutant.reached_by <= self._corpus.covered]

    def _reaching(self, mutant: CMutant) -> Sequence[Entry]:
        [statement] = mutant.reached_by
        return self._corpus.covering(statement)

    def _try_corpus(self, mutants: Sequence[CMutant]) -> None:
        """The latest entries come first, as they are nearest to the boundaries of comparisons."""
        tries = self._options.runs(_KNOWN_SCRIPTS)
        while tries:
            untried = (
                next(
                    (e for e in reversed(self._reaching(m)) if not self._candidates.has_tried(e)),
                    None,
                )
                for m in self._survivors(mutants)
            )
            if not (entries := [*dict.fromkeys(filter(None, untried))][:tries]):
                return
            tries -= len(entries)
            for entry in entries:
                self._candidates.add(entry)

    def _solve(self, scope: ParsedScope, mutants: Sequence[CMutant], schema: Unit) -> None:
        left, budget = self._survivors(mutants), self._options.work(_SOLVING)
        shapes = self._searches.shapes(scope.name, frozenset().union(*(m.reached_by for m in left)))
        answers = scripts_distinguishing(
            schema, self._searches.harness, shapes[:1], [m.number for m in left], budget
        )
        self._hopeless.update(m for m in left if answers[m.number] is NoValues.IMPOSSIBLE)
        for script in dict.fromkeys(each for each in answers.values() if isinstance(each, CScript)):
            self._admit(script)

    def _try_changes(self, scope: ParsedScope, mutants: Sequence[CMutant]) -> None:
        harness, subject = self._searches.harness, self._unit.program.procedures[scope.name]
        tries = min(_NEW_SCRIPTS, _NEW_SCRIPTS_PER_MUTANT * len(self._survivors(mutants)))
        for _ in range(self._options.runs(tries)):
            if not (left := self._survivors(mutants)):
                return
            parent = self._random.choice(self._reaching(self._random.choice(left)))
            draft = Mutation(parent, subject, harness, self._corpus, self._random).draft()
            run = self._searches.obstacles.run(script := harness.script(draft))
            reached = (mutant for mutant in left if mutant.is_reached(run.coverage))
            if not run.fault and self._candidates.detected(script, reached):
                self._admit(script)

    def _admit(self, script: CScript) -> None:
        if entry := self._searches.inputs.add(script):
            self._candidates.add(entry)
