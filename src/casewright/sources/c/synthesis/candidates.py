"""The scripts among which the tests are chosen, each with what it covers and detects."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from casewright.coverage.items import Coverage
from casewright.model.c_scripts import CScript
from casewright.sources.c.synthesis.mutation.mutants import CMutant
from casewright.sources.c.synthesis.obstacles import ObstacleLog
from casewright.sources.c.synthesis.running import Runner, Variant
from casewright.sources.c.synthesis.runs import Fault
from casewright.sources.c.synthesis.search.corpus import Entry

_STEPS_OF_A_RUN = 1000
"""A run that takes so many steps costs as much as another run."""
_RUNS_TO_OBSERVE = 5
_RUNS_OF_A_MUTANT = 30
"""After that, a mutant is tried only on request, or by a short call of its own function."""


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
        self._mutants, self._detected = mutants, set[CMutant]()
        self._spent_on = Counter[CMutant]()
        self.spent = 0
        """The work on mutants so far, in short runs."""
        self._tried: dict[Entry, Candidate | None] = {}
        self.faults: list[tuple[CScript, Fault]] = []
        """The scripts that have turned out to be no tests."""

    @property
    def every(self) -> list[Candidate]:
        return [*filter(None, self._tried.values())]

    def has_tried(self, entry: Entry) -> bool:
        return entry in self._tried

    def is_detected(self, mutant: CMutant) -> bool:
        return mutant in self._detected

    def add(self, entry: Entry, also: Iterable[CMutant] = ()) -> Candidate | None:
        """An entry's candidate, if it makes a test. It is tried on the mutants `also` too."""
        if entry not in self._tried:
            self._tried[entry], test = None, self._runner.observed(entry.script)
            if isinstance(test, Fault):
                self._reject(entry, test)
                return None
            tried = self._worth_trying(entry, {*also})
            self._detected.update(detected := self.detected(test, tried, entry.run.steps))
            coverage = entry.run.coverage.union(mutant.detected for mutant in detected)
            self._tried[entry] = Candidate(entry, test, coverage)
        return self._tried[entry]

    def _worth_trying(self, entry: Entry, wanted: Set[CMutant]) -> list[CMutant]:
        """The more that each test is known to detect, the fewer tests the cover needs."""
        cost, called = _cost(entry.run.steps), entry.script.calls[-1].function
        chosen = [
            mutant
            for mutant in self._mutants
            if mutant.is_reached(entry.run.coverage)
            and (
                mutant in wanted
                or self._spent_on[mutant] + cost <= _RUNS_OF_A_MUTANT
                or (mutant.function.name == called and cost <= 2)
            )
        ]
        self._spent_on.update(dict.fromkeys(chosen, cost))
        return chosen

    def detected(
        self, script: CScript, mutants: Iterable[CMutant], steps: int = 0
    ) -> list[CMutant]:
        """Those of some mutants on which the test of a script fails. Its run takes `steps`."""
        if not (by_number := {mutant.number: mutant for mutant in mutants}) or not self._variant:
            return []
        self.spent += _cost(steps) * (_RUNS_TO_OBSERVE + len(by_number))
        return [by_number[number] for number in self._variant.killed(script, by_number)]

    def discard(self, candidate: Candidate, fault: Fault) -> None:
        self._tried[candidate.entry] = None
        self._reject(candidate.entry, fault)

    def _reject(self, entry: Entry, fault: Fault) -> None:
        self._obstacles.note(entry.run.coverage, fault)
        self.faults.append((entry.script, fault))


def _cost(steps: int) -> int:
    return 1 + steps // _STEPS_OF_A_RUN
