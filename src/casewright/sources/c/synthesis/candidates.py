"""The scripts among which the tests are chosen, each with what it covers and detects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from casewright.coverage.items import Coverage
from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.mutation.mutants import CMutant
from casewright.sources.c.synthesis.obstacles import ObstacleLog
from casewright.sources.c.synthesis.running import Runner, Variant
from casewright.sources.c.synthesis.runs import Fault
from casewright.sources.c.synthesis.search.corpus import Entry

_ENOUGH_DETECTORS = 8
"""A mutant that has as many is tried no more, unless it is in a function that a script calls."""


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    entry: Entry
    test: CScript
    """The entry's script with its checks."""
    coverage: Coverage
    """With an item for each mutant that it is known to detect."""


class Candidates:
    def __init__(
        self,
        runner: Runner,
        obstacles: ObstacleLog,
        variant: Variant | None,
        mutants: Sequence[CMutant],
    ) -> None:
        self._runner, self._obstacles, self._variant = runner, obstacles, variant
        self._mutants, self._detectors = mutants, Counter[CMutant]()
        self._tried: dict[Entry, Candidate | None] = {}
        self.faults: list[tuple[CScript, Fault]] = []
        """The scripts that have turned out to be no tests."""

    @property
    def every(self) -> list[Candidate]:
        return [*filter(None, self._tried.values())]

    def has_tried(self, entry: Entry) -> bool:
        return entry in self._tried

    def is_rejected(self, entry: Entry) -> bool:
        return entry in self._tried and not self._tried[entry]

    def is_detected(self, mutant: CMutant) -> bool:
        return self._detectors[mutant] > 0

    def add(self, entry: Entry, also: Iterable[CMutant] = ()) -> Candidate | None:
        """An entry's candidate, if it makes a test. It is tried on the mutants `also` too."""
        if entry not in self._tried:
            self._tried[entry], test = None, self._runner.observed(entry.script)
            if isinstance(test, Fault):
                self._reject(entry, test)
                return None
            called, wanted = entry.script.calls[-1].function, {*also}
            tried = (
                mutant
                for mutant in self._mutants
                if mutant.is_reached(entry.run.coverage)
                and (
                    self._detectors[mutant] < _ENOUGH_DETECTORS
                    or mutant.function.name == called
                    or mutant in wanted
                )
            )
            self._detectors.update(detected := self.detected(test, tried))
            coverage = entry.run.coverage.union(mutant.detected for mutant in detected)
            self._tried[entry] = Candidate(entry, test, coverage)
        return self._tried[entry]

    def detected(self, script: CScript, mutants: Iterable[CMutant]) -> list[CMutant]:
        """Those of some mutants on which the test of a script fails."""
        by_number = {mutant.number: mutant for mutant in mutants}
        killed = self._variant.killed(script, by_number) if self._variant and by_number else ()
        return [by_number[number] for number in killed]

    def discard(self, candidate: Candidate, fault: Fault) -> None:
        self._tried[candidate.entry] = None
        self._reject(candidate.entry, fault)

    def _reject(self, entry: Entry, fault: Fault) -> None:
        self._obstacles.note(entry.run.coverage, fault)
        self.faults.append((entry.script, fault))
