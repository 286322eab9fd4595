"""Which steps a test can take at all, which it should avoid, and how far it is from the end."""

import math
from collections.abc import Iterator
from functools import cache, cached_property

from casewright.core.expressions import conjunction
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import Set
from casewright.sources.statecharts.sequences.runs import Runs, Spots
from casewright.sources.statecharts.sequences.sightings import Sightings


class Terrain:
    def __init__(self, runs: Runs, deadline: Deadline, *, steps: float, to_final: bool) -> None:
        """A sequence has at most so many `steps`. What is not explored in time is in `doubt`."""
        self.runs, self.sightings, self.steps = runs, Sightings(runs), steps
        leaving = {
            each: runs.leading(self.sightings.blocked(each.__eq__)) for each in runs.rig.artefacts
        }
        self.sound = ~runs.space.any(leaving.values())
        """The starts of the steps that stay within the ranges and queues that are searched."""
        self.starts, late = runs.space.false, None
        for layer in self.layers(runs.resets, self.sound, math.inf):
            self.starts |= layer
            if deadline.passed:
                late = "not all runs were explored in time; raise --time-limit"
                break
        self.seen = runs.spots(self.starts)
        asked = runs.resets | runs.starts(runs.configurations(self.seen.last))
        met = (block for block, own in leaving.items() if (own & asked).satisfiable())
        self.doubt = late or runs.rig.doubt(met)
        self.ends = self._ends() if to_final else []
        """The configurations that are at most 0, 1, 2, ... steps from the final states."""
        self._room = cache(lambda left: runs.before(self.leeway(left)))

    def layers(self, starts: Set, allowed: Set, left: float) -> Iterator[Set]:
        """The starts of the first step, of the second, and so on, from new configurations only."""
        runs = self.runs
        seen = runs.space.false if starts == runs.resets else runs.configurations(starts)
        while left > 0 and (starts := starts & allowed & self._leaving(left - 1)).satisfiable():
            yield starts
            new = runs.after(starts) & ~seen
            seen, starts, left = seen | new, runs.starts(new), left - 1

    def _ends(self) -> list[Set]:
        runs = self.runs
        ending = (
            chart
            for chart in runs.rig.charts.values()
            if any(vertex.kind == "final" and not vertex.parent for vertex in chart.vertices)
        )
        ends = [runs.encoding.truth(conjunction(*map(runs.reduced.finished, ending)))]
        steps = self.starts & ~runs.resets
        while (more := ends[-1] | runs.configurations(runs.before(ends[-1]) & steps)) != ends[-1]:
            ends.append(more)
        return ends

    def leeway(self, left: float) -> Set:
        """The configurations from which a sequence can end as it should in `left` steps."""
        if left == math.inf or left + 1 >= len(self.ends):
            return self.runs.space.true
        return self.ends[int(left)] | ~self.ends[-1]

    def _leaving(self, left: float) -> Set:
        return (
            self._room(left) if ~self.leeway(left) != self.runs.space.false else self.leeway(left)
        )

    @cached_property
    def usable(self) -> Spots:
        """What sequences of the allowed length go through."""
        if self.steps == math.inf:
            return self.seen
        runs = self.runs
        return runs.spots(runs.space.any(self.layers(runs.resets, self.starts, self.steps)))

    @cached_property
    def easy(self) -> Spots:
        """What they go through with no tie."""
        runs = self.runs
        return runs.spots(runs.space.any(self.layers(runs.resets, self._calm, self.steps)))

    @cached_property
    def anyhow(self) -> Spots:
        """What runs go through if inputs and events may come at any moment."""
        reachable = self.runs.model.reachable
        return Spots(reachable | self.runs.resets, reachable, reachable, reachable)

    @cached_property
    def _calm(self) -> Set:
        blocked = self.sightings.blocked(lambda each: each.code != "queue")
        return self.starts & ~self.runs.leading(self.sightings.ties().joined(blocked))

    @cached_property
    def preferences(self) -> list[Set]:
        """Ever larger sets of starts: with one run, with no tie or held-up step, and all."""
        alone = self._calm & ~self.runs.leading(self.sightings.races())
        return [*dict.fromkeys([alone, self._calm, self.starts])]
