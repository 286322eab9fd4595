"""Keeps the fewest tests that meet the goals, and shrinks each while it still meets them."""

from collections.abc import Sequence
from functools import partial

from casewright.coverage.generation.minimum_cover import duties, minimum_cover
from casewright.coverage.items import Coverage, CoverageGoal, items_in
from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.candidates import Candidate, Candidates
from casewright.sources.c.synthesis.mutation.mutants import CMutant
from casewright.sources.c.synthesis.search.corpus import Entry
from casewright.sources.c.synthesis.search.shrinking import shrunk
from casewright.sources.c.synthesis.searches import Searches

_SHRINKING_TRIES, _SHRINKING_STEPS = 100, 2_000_000
"""The most that is spent on one test."""


class Minimiser:
    def __init__(
        self, searches: Searches, candidates: Candidates, mutants: Sequence[CMutant]
    ) -> None:
        self._searches, self._candidates, self._kept = searches, candidates, searches.kept
        self._shrunk: set[Candidate] = set()
        self._mutants = {mutant.detected: mutant for mutant in mutants}

    def fewest(self, goals: Sequence[CoverageGoal]) -> list[Candidate]:
        """A minimum cover from the whole corpus, without each script that turns out no test."""
        while True:
            pool = {c.entry: c.coverage for c in self._candidates.every}
            for entry in self._searches.inputs.corpus.entries:
                if not self._candidates.has_tried(entry):
                    pool[entry] = entry.run.coverage
            chosen = [*map(self._candidates.add, self._cover(pool, goals))]
            if all(chosen):
                return [*filter(None, chosen)]

    def _cover(self, pool: dict[Entry, Coverage], goals: Sequence[CoverageGoal]) -> list[Entry]:
        """Several calls in one test would hide the number of cases, so they are a last resort."""
        chosen, wanted = list[Entry](), items_in(goals)
        for is_single in (True, False):
            smallest: dict[Coverage, Entry] = {}
            for entry in sorted(pool, key=lambda entry: entry.size):
                if is_single_call(entry.script) == is_single:
                    smallest.setdefault(pool[entry] & wanted, entry)
            known, entries = self._kept.union(*(pool[e] for e in chosen)), [*smallest.values()]
            chosen += (entries[at] for at in minimum_cover([*smallest], goals, known))
        return [chosen[at] for at in minimum_cover([pool[e] for e in chosen], goals, self._kept)]

    def shrunk(self, chosen: Sequence[Candidate], goals: Sequence[CoverageGoal]) -> list[Candidate]:
        required = duties([candidate.coverage for candidate in chosen], goals, self._kept)
        plainer = [
            chosen[at] if chosen[at] in self._shrunk else self._shrink(chosen[at], sides)
            for at, sides in required.items()
        ]
        self._shrunk.update(plainer)
        return [
            plainer[at] for at in minimum_cover([c.coverage for c in plainer], goals, self._kept)
        ]

    def _shrink(self, candidate: Candidate, sides: Sequence[Coverage]) -> Candidate:
        searches, script = self._searches, candidate.entry.script
        mutants = [self._mutants[item] for side in sides for item in side if item in self._mutants]
        to_cover = [side for side in sides if side.isdisjoint(self._mutants)]
        holds = partial(self._still_serves, to_cover, mutants)
        tries = min(
            _SHRINKING_TRIES,
            _SHRINKING_STEPS // (candidate.entry.run.steps * (1 + len(mutants)) + 1),
        )
        best = shrunk(script, holds, searches.harness, tries)
        entry = None if best is script else searches.inputs.add(best)
        plainer = entry and self._candidates.add(entry, mutants)
        return (
            plainer if plainer and not any(map(plainer.coverage.isdisjoint, sides)) else candidate
        )

    def _still_serves(
        self, sides: Sequence[Coverage], mutants: Sequence[CMutant], script: CScript
    ) -> bool:
        run = self._searches.obstacles.run(script)
        if run.fault or any(map(run.coverage.isdisjoint, sides)):
            return False
        is_reached = all(mutant.is_reached(run.coverage) for mutant in mutants)
        return is_reached and len(self._candidates.detected(script, mutants)) == len(mutants)


def is_single_call(script: CScript) -> bool:
    return len(script.calls) == 1 == script.calls[0].repeats
