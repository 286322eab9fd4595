"""Walks for machines with several clocks, whose exact runs are too intricate to explore.

The steps with loose waits tell how far a target is, and short searches with the real waits find
steps that bring it nearer. This is enforced hill-climbing (Hoffmann and Nebel, "The FF planning
system", 2001). It may miss a target that a run can meet.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import cast

from casewright.core import limits
from casewright.core.values import Numeric
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.bdd import StateSet
from casewright.solve.bdd_nodes import node_count
from casewright.sources.statecharts.semantics.clocks import DUE
from casewright.sources.statecharts.sequences.coverage_items import TimedOut
from casewright.sources.statecharts.sequences.greedy_walks import GreedyWalker
from casewright.sources.statecharts.sequences.reachability import LONG_WAY, Reachability
from casewright.sources.statecharts.sequences.step_graph import StepGraph, Walk, end_of
from casewright.sources.statecharts.sequences.symbolic_steps import SymbolicSteps
from casewright.sources.statecharts.sequences.targets import Target

_NEAR = 4
"""The steps of the search for a configuration that is nearer to a target."""
_INTRICATE = 3000
"""The nodes of a layer at which a search with the real waits ends."""
_DETOUR = 8
"""How much further off a target may get while a walk only lets timers fire."""
_LOOKUP = 2
"""The microseconds of work to test one set that is at hand."""


class _Distances:
    """How many steps with loose waits lead to some starts. The layers grow on demand."""

    def __init__(self, loose: SymbolicSteps, goal: StateSet, allowed: StateSet) -> None:
        self._loose, self._allowed, self._layer = loose, allowed, goal
        self._starts = [goal]

    def within(self, distance: int) -> StateSet:
        """The starts from which it takes at most so many more steps."""
        loose, starts = self._loose, self._starts
        while len(starts) <= distance and self._layer.satisfiable():
            later = loose.configurations(self._layer & ~loose.resets)
            self._layer = loose.before(later) & self._allowed & ~starts[-1]
            starts.append(starts[-1] | self._layer)
        return starts[min(distance, len(starts) - 1)] if distance >= 0 else loose.space.false

    def configurations(self, distance: int) -> StateSet:
        return self._loose.configurations(self.within(distance) & ~self._loose.resets)

    def of(self, starts: StateSet) -> int | None:
        """The least distance of some starts, or the limit. None if they lead nowhere."""
        for distance in range(limits.RUN_STEPS):
            spend(_LOOKUP)
            if (self.within(distance) & starts).satisfiable():
                return distance
            if self.within(distance) == self.within(distance - 1):
                return None
        return limits.RUN_STEPS


class GuidedWalker(GreedyWalker):
    """Walks to targets with real waits, led by the distances that loose waits give."""

    def __init__(
        self,
        reach: Reachability,
        graph: StepGraph,
        targets: Mapping[Target, StateSet],
        loose: Reachability,
        next_stage: Callable[[], Deadline],
    ) -> None:
        """`reach` has the real waits, and `loose` the same steps with loose ones."""
        super().__init__(reach, graph, targets)
        self._loose, self._order, self._next_stage = loose, [*targets], next_stage
        self._is_careful = True
        """Whether the walk takes a race of timers only if all its orders end alike."""
        self._raced = reach.symbolic.space.false
        """The loose starts that can fire a timer whose long wait has ended in another race."""

    def walk(self) -> None:
        """Walks to the other targets, and in a stage of their own to those that time a timeout."""
        surest, *others = self._reach.preferences
        walk = self._walk_to([t for t in self._order if not isinstance(t, TimedOut)], [], surest)
        self._symbolic.space.deadline = self._next_stage()
        walk = self._walk_to(self._order, walk, surest)
        self._is_careful, self._raced = False, self._symbolic.space.false
        for allowed in others or [surest]:
            walk = self._walk_to(self._order, walk, allowed)
        for walk in self.walks:
            self.finish(walk)

    def _walk_to(self, left: list[Target], walk: Walk, allowed: StateSet) -> Walk:
        """Goes on from a walk to each target in turn, and returns the walk that it ends on."""
        while left := [t for t in left if (self._targets.of(t) & allowed).satisfiable()]:
            spend(_LOOKUP * len(left))
            goal, length = self._targets.of(left[0]), len(walk)
            route = self._search(walk, self._targets.union, allowed) if walk else []
            route = route or (self._route(walk, goal, allowed) if walk else [])
            if not route and self._is_left(left[0]) and not (self._is_careful and walk[length:]):
                self.walks.append(another := Walk())
                if route := self._route(another, goal, allowed):
                    walk = another
            if route:
                self._pursue(walk, route)
            else:
                del left[0]
        return walk

    def _distances(self, targets: StateSet, allowed: StateSet) -> _Distances:
        """The distances to some starts, of which those that wait for a timer have any time left.

        They leave out which data can be reached, and so ignore the data that no target needs.
        """
        symbolic, loose, space = self._symbolic, self._loose, self._symbolic.space
        data, clocks = space.bits(space.wide.difference(space.clocks)), space.bits(space.clocks)
        possible = (loose.symbolic.starts(space.true) | symbolic.resets) & ~self._raced
        goal = targets | (targets & symbolic.timeout).exists(clocks)
        # A loose timeout can fire any timer. If one is to be avoided, the others take two steps.
        guide = symbolic.timeout.ite(loose.starts & loose.untied, allowed)
        goal &= self._reach.starts.exists(data)
        return _Distances(loose.symbolic, goal & possible, guide.exists(data) & possible)

    def _route(self, walk: Walk, targets: StateSet, allowed: StateSet) -> list[StateSet]:
        """The last steps of a way there. It takes the others, also if it then finds no way."""
        symbolic, distances = self._symbolic, self._distances(targets, allowed)
        if walk and not self._loose.may_lead(self._starts(walk), distances.within(0)):
            return []
        while (distance := distances.of(self._starts(walk))) is not None:
            if distance == limits.RUN_STEPS:
                self._distant |= symbolic.space.false if walk else targets
                break
            if distance < 2 and (route := self._search(walk, targets, allowed, _NEAR)):
                return route
            nearer = distances.configurations(distance - 1)
            plain = self._starts(walk) & distances.within(distance) & ~symbolic.waiting & allowed
            if distance and plain.satisfiable() and len(walk) < self._reach.steps:
                self._take(walk, plain, nearer)
            elif not (
                self._advance(walk, nearer, allowed, _NEAR)
                or self._await_timers(walk, targets & allowed, distances, distance)
                or self._advance(walk, nearer, allowed)
            ):
                return self._search(walk, targets, allowed)
        return []

    # Searches with the real waits

    def _layers(self, walk: Walk, allowed: StateSet, most: int) -> Iterator[StateSet]:
        layers = self._reach.layers(self._starts(walk), allowed, self._reach.steps - len(walk))
        for layer in itertools.islice(layers, most):
            yield layer
            if node_count(layer) > _INTRICATE:
                return

    def _search(
        self, walk: Walk, targets: StateSet, allowed: StateSet, most: int = LONG_WAY
    ) -> list[StateSet]:
        layers = list[StateSet]()
        for layer in self._layers(walk, allowed, most):
            if (hit := layer & targets).satisfiable():
                return self._traced(layers, hit)
            layers.append(layer)
        return []

    def _advance(
        self, walk: Walk, nearer: StateSet, allowed: StateSet, most: int = LONG_WAY
    ) -> bool:
        """Takes a few steps to one of some configurations, and says whether there are such."""
        symbolic, layers = self._symbolic, list[StateSet]()
        for layer in self._layers(walk, allowed, most) if nearer.satisfiable() else ():
            if (ends := symbolic.after(layer) & nearer).satisfiable():
                self._approach(walk, [*self._traced(layers, layer & symbolic.before(ends)), ends])
                return True
            layers.append(layer)
        return False

    def _await_timers(
        self, walk: Walk, targets: StateSet, distances: _Distances, distance: int
    ) -> bool:
        """Lets the timers that are running fire, until a target or a nearer start is at hand."""
        symbolic, left, length = self._symbolic, self._time_for_timers(walk), len(walk)
        allowed = self._reach.starts & symbolic.timeout
        allowed &= self._reach.untied if self._is_careful else allowed
        landing = cache(distances.configurations)
        while left > 0 and len(walk) < self._reach.steps - 1:
            ends = symbolic.after(starts := self._starts(walk) & allowed)
            fitting = (ends & landing(n) for n in range(distance, distance + _DETOUR))
            if (
                not ends.satisfiable()
                or (end := next(filter(StateSet.satisfiable, fitting), None)) is None
            ):
                break
            starts &= starts if end == ends else symbolic.before(end)
            if self._is_careful and not self._graph.among(end_of(walk), starts, end)[0].certain:
                if len(walk) > length + LONG_WAY:
                    self._avoid_race(starts)
                break
            self._take(walk, starts, end)
            left -= walk[-1].stimulus.wait
            here = self._starts(walk)
            due = symbolic.waits.after_longest(here & symbolic.timeout)
            if (here & targets | (here | due) & landing(distance - 1)).satisfiable():
                return True
        return False

    def _avoid_race(self, starts: StateSet) -> None:
        """Keeps careful walks from waiting again for the longest of the timers of a step."""
        symbolic, due = self._symbolic, self._symbolic.test_model.timing.clocks.due
        passed, truth = symbolic.passing(starts).internal, symbolic.encoding.truth
        timers = (timer for timer in due if (passed & truth(due[timer])).satisfiable())
        longest = truth(due[max(timers, key=lambda timer: timer.seconds or 0)])
        self._raced |= self._loose.symbolic.starts_through(
            symbolic.empty._replace(internal=longest)
        )

    def _time_for_timers(self, walk: Walk) -> Numeric:
        """The seconds in which each running timer comes, if a sequence can wait for it."""
        rules, clocks = self._symbolic.rules, self._symbolic.test_model.timing.clocks
        counts = cast(Mapping[str, int], dict(walk[-1].end.after.variables) if walk else {})
        near = (timer.seconds or 0 for timer in clocks.due if timer not in self._loose.distant)
        longest = max(near, default=0)
        lefts = ((counts.get(clock, DUE) - DUE) * rules.tick for clock in rules.clocks)
        return max((left for left in lefts if left <= longest), default=0)
