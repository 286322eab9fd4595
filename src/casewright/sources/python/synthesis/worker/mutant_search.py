"""Searches for inputs whose tests detect mutants, by changing inputs that already reach them."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from casewright.coverage.items import Coverage, CoverageItem
from casewright.model.call_scripts import Script
from casewright.runtime.clock_deadline import ClockDeadline
from casewright.sources.python.synthesis.jobs import PythonMutant, SearchJob
from casewright.sources.python.synthesis.worker import assertions
from casewright.sources.python.synthesis.worker.call_limits import Stopped
from casewright.sources.python.synthesis.worker.domains import ValueTree, mutated
from casewright.sources.python.synthesis.worker.harness import Candidate, Harness
from casewright.sources.python.synthesis.worker.input_search import GuidedSearch
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.mutant_runner import MutantRunner
from casewright.sources.python.synthesis.worker.script_runner import run

_TRIES = 250
_TRIES_FOR_NEGATION = 1200
"""The inputs to try for a mutant. Counting them, and not seconds, makes runs repeatable."""
_EXTRA_RUNS = 600
"""Runs of mutants in which to find inputs that detect more at once."""
_MOST_PARENTS = 200
_OBSERVING_SECONDS = 1.0
_HANG_SECONDS = 0.02
_HANG_FACTOR = 20


class Detector:
    """Finds which mutants the test of an input would detect."""

    def __init__(self, loaded: LoadedModule, mutants: Sequence[PythonMutant]) -> None:
        self._loaded, self.mutants = loaded, mutants
        self._runner = MutantRunner(loaded)
        self.hanging: set[PythonMutant] = set()
        """The mutants that have hung. They are costly to run."""

    def detections(
        self,
        script: Script,
        coverage: Coverage,
        mutants: Iterable[PythonMutant],
        *,
        all_of: bool = False,
    ) -> Coverage:
        """The items for the detected mutants. With `all_of`, one survivor ends the work."""
        reached = [mutant for mutant in mutants if mutant.is_reached(coverage)]
        start = time.process_time()
        if not reached or not (test := self._asserting(script)):
            return frozenset()
        seconds = max(_HANG_SECONDS, _HANG_FACTOR * (time.process_time() - start))
        items: set[CoverageItem] = set()
        for mutant in reached:
            result = self._runner.result(test, mutant, seconds)
            self.hanging.update([mutant] * (result == "hangs"))
            # Steps that are there only to fail on a mutant would puzzle a reader.
            if result in ("fails", "hangs"):
                items |= mutant.detections(coverage)
            elif all_of:
                break
        is_steady = not items or self._runner.result(test, None, _OBSERVING_SECONDS) == "passes"
        return frozenset(items if is_steady else ())

    def _asserting(self, script: Script) -> Script | None:
        """The script with what its test would assert, or None if that cannot be read."""
        loaded = self._loaded
        loaded.start_log(wanted=False)
        outcome = run(script, loaded, _OBSERVING_SECONDS, checked=False)
        if not outcome.usable:
            return None
        try:
            with loaded.limiter.limiting(_OBSERVING_SECONDS):
                raises = assertions.raised(outcome, loaded.environment)
                values = assertions.observable_values(script, outcome, loaded)
        except (Exception, Stopped):
            return None
        return replace(script, raises=raises, checks=tuple(values.items()))

    def judged(
        self, candidate: Candidate, mutants: Iterable[PythonMutant], *, all_of: bool = False
    ) -> Candidate:
        """The candidate, with an item in its coverage for each of these mutants that it detects.

        A crash is no behaviour to keep, so it is only asked about negations.
        """
        asked = (mutant for mutant in mutants if mutant.decision or not candidate.crashed)
        items = self.detections(candidate.script, candidate.coverage, asked, all_of=all_of)
        return candidate._replace(coverage=candidate.coverage | items)

    def with_exact_checks(
        self, candidates: Sequence[Candidate], kept: Coverage, deadline: ClockDeadline
    ) -> Iterator[Candidate]:
        """The candidates. One tells 2 from 2.0 if a mutant shows in nothing else."""
        detected = kept.union(*(candidate.coverage for candidate in candidates))
        for candidate in candidates:
            left = [m for m in self.mutants if m.detected not in detected and not deadline.passed]
            exact = self.judged(
                candidate._replace(script=replace(candidate.script, exact=True)), left
            )
            detected |= exact.coverage
            yield candidate if exact.coverage == candidate.coverage else exact

    def meeting(
        self, harness: Harness, tree: ValueTree, required: Sequence[Coverage]
    ) -> Candidate | None:
        """The candidate for an input, if it covers an item of each `required` set."""
        candidate = harness.execute(tree)
        open_sides = [side for side in required if side.isdisjoint(candidate.coverage)]
        ids = {item.where for side in open_sides for item in side if item.kind == "detects"}
        mutants = [mutant for mutant in self.mutants if mutant.id in ids]
        possible = frozenset().union(*(m.detections(candidate.coverage) for m in mutants))
        if any(side.isdisjoint(possible) for side in open_sides):
            return None
        mutants.sort(key=lambda mutant: (mutant in self.hanging, not mutant.decision))
        candidate = self.judged(candidate, mutants, all_of=True)
        return None if any(map(candidate.coverage.isdisjoint, open_sides)) else candidate


class MutantSearch:
    """Each target is a mutant, with the items of which a test that detects it should earn one."""

    def __init__(self, job: SearchJob, guided: GuidedSearch, detector: Detector) -> None:
        self._guided, self._detector = guided, detector
        by_id = {mutant.id: mutant for mutant in detector.mutants}
        sides = (side for goal in job.detection_goals for option in goal for side in option)
        self._targets = {
            side: by_id[min(side).where]
            for side in sides
            if side.isdisjoint(job.kept) and min(side).where in by_id
        }
        self._tries = Counter[Coverage]()
        self._parents: dict[Coverage, list[Candidate]] = {side: [] for side in self._targets}
        self._seen: set[Script] = set()
        self._found: list[Candidate] = []

    def candidates(self, first: Sequence[Candidate], deadline: ClockDeadline) -> list[Candidate]:
        """The `first` inputs and those that detect more, each with all that it detects."""
        guided, hunting = self._guided, deadline.share(0.7)
        for candidate in (*first, *guided.corpus, *guided.candidates):
            if not hunting.passed:
                self._try(candidate, is_parent=True)
        while (wanted := [*filter(self._has_tries_left, self._targets)]) and not hunting.passed:
            for side in wanted:
                if side in self._targets and not hunting.passed:
                    tries = self._tries[side]
                    self._try(guided.harness.execute(self._next_input(side)), is_parent=False)
                    self._tries[side] = tries + 1
        detected = frozenset().union(*(candidate.coverage for candidate in self._found))
        mutants = [m for m in self._detector.mutants if m.detected in detected]
        mutants = [mutant for mutant in mutants if mutant not in self._detector.hanging]
        pool = {candidate.script: candidate for candidate in (*first, *self._found)}
        for _ in range(min(40, _EXTRA_RUNS // len(mutants)) if mutants and len(pool) > 1 else 0):
            other = guided.harness.execute(mutated(guided.rng.pick(self._found).tree, guided.rng))
            pool.setdefault(other.script, other)
        return [
            candidate
            if deadline.passed
            else self._detector.judged(candidate, self._unasked(candidate, mutants))
            for candidate in pool.values()
        ]

    @staticmethod
    def _unasked(candidate: Candidate, mutants: Sequence[PythonMutant]) -> list[PythonMutant]:
        return [mutant for mutant in mutants if mutant.detected not in candidate.coverage]

    def _has_tries_left(self, side: Coverage) -> bool:
        most = _TRIES_FOR_NEGATION if self._targets[side].decision else _TRIES
        return bool(self._parents[side]) and self._tries[side] < most

    def _next_input(self, side: Coverage) -> ValueTree:
        rng = self._guided.rng
        if not rng.choice(6):
            return self._guided.next_input()
        parent = rng.pick(self._parents[side])
        rng.compared = parent.compared
        return mutated(parent.tree, rng)

    def _try(self, candidate: Candidate, *, is_parent: bool) -> None:
        """Run the mutants that an input could be the first to detect, and keep it if it is."""
        if not candidate.coverage or candidate.script in self._seen:
            return
        self._seen.add(candidate.script)
        reached = {
            side: mutant
            for side, mutant in self._targets.items()
            if not side.isdisjoint(mutant.detections(candidate.coverage))
            and (is_parent or not self._parents[side] or self._has_tries_left(side))
        }
        judged = self._detector.judged(candidate, dict.fromkeys(reached.values()))
        met = [side for side in reached if not side.isdisjoint(judged.coverage)]
        self._found += [judged] * bool(met)
        for side in reached:
            self._tries[side] += not is_parent
            if side in met and not candidate.crashed:
                del self._targets[side]
            elif len(parents := self._parents[side]) < _MOST_PARENTS:
                is_new = met or all(parent.coverage != candidate.coverage for parent in parents)
                if is_parent or is_new or not self._guided.rng.choice(16):
                    parents.append(candidate)
