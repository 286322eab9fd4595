"""Greedy walks, each time to the nearest target that is left.

A route is found on sets of states, and the simulator then takes its steps.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping

from casewright.core import limits
from casewright.runtime.work import spend
from casewright.solve.bdd import BddSpace, ResourcesExhausted, StateSet
from casewright.sources.statecharts.sequences.reachability import LONG_WAY, Reachability
from casewright.sources.statecharts.sequences.step_graph import StepEdge, StepGraph, Walk, end_of
from casewright.sources.statecharts.sequences.targets import Target

_ATTEMPTS = 3
"""How often to try for a target that steps can meet, but not so that it can be seen."""
_STEP, _NODE = 60, 1
"""Microseconds of work for a step that is taken, and for a node of the tree of targets."""


class _TargetTree:
    """For each target, the starts that can meet it. Their union is kept in a segment tree."""

    def __init__(self, space: BddSpace, targets: Mapping[Target, StateSet]) -> None:
        self._order, self._size = [*targets], max(1, len(targets))
        self._leaves = {target: leaf for leaf, target in enumerate(targets, self._size)}
        self._tree = [space.false] * (2 * self._size)
        self.update(targets)

    @property
    def union(self) -> StateSet:
        return self._tree[1]

    def of(self, target: Target) -> StateSet:
        return self._tree[self._leaves[target]]

    def update(self, targets: Mapping[Target, StateSet]) -> None:
        """Gives some targets other starts. The work does not depend on their order."""
        for target, starts in targets.items():
            self._tree[self._leaves[target]] = starts
        leaves = map(self._leaves.__getitem__, targets)
        above = {leaf >> up for leaf in leaves for up in range(1, leaf.bit_length())}
        spend(_NODE * len(above))
        for node in sorted(above, reverse=True):
            self._tree[node] = self._tree[2 * node] | self._tree[2 * node + 1]

    def meeting(self, starts: StateSet, node: int = 1) -> Iterator[Target]:
        spend(_NODE)
        if (self._tree[node] & starts).satisfiable():
            if node >= self._size:
                yield self._order[node - self._size]
            else:
                yield from (*self.meeting(starts, 2 * node), *self.meeting(starts, 2 * node + 1))


class GreedyWalker:
    def __init__(
        self, reach: Reachability, graph: StepGraph, targets: Mapping[Target, StateSet]
    ) -> None:
        self._reach, self._symbolic, self._graph = reach, reach.symbolic, graph
        self._targets, self._misses = _TargetTree(reach.symbolic.space, targets), Counter[Target]()
        self.walks: list[Walk] = []
        """The walks so far, which stand even if `walk` runs out of time."""
        self._may_count = reach.steps == math.inf and bool(reach.symbolic.space.counters)
        self._distant = reach.symbolic.space.false
        """The starts that were given up, since a walk would have to count too far for them."""

    @property
    def too_far(self) -> list[Target]:
        """The targets that are left because no walk of a bearable length meets them."""
        return [*self._targets.meeting(self._distant)]

    def walk(self) -> None:
        walk: Walk = []
        for allowed in self._reach.preferences:
            while (targets := self._targets.union & allowed).satisfiable():
                if not (walk and (route := self._route(walk, targets, allowed))):
                    if not (route := self._route([], targets, allowed)):
                        break
                    self.finish(walk)
                    self.walks.append(walk := [])
                self._pursue(walk, route)
        self.finish(walk)

    def finish(self, walk: Walk) -> None:
        """Goes on to the final states, if that is asked for and can be done."""
        reach, ends = self._reach, self._reach.ends
        if walk and not self._lands(walk[-1], reach.finishable(0)):
            last = self._symbolic.before(ends[0])
            routes = (self._route(walk, last, allowed) for allowed in reach.preferences)
            if route := next(filter(None, routes), None):
                self._approach(walk, route)
                self._take(walk, route[-1], ends[0])

    def _route(self, walk: Walk, targets: StateSet, allowed: StateSet) -> list[StateSet]:
        """For each step of a shortest way there, the starts that it may have."""
        here, layers = self._starts(walk), list[StateSet]()
        for layer in self._reach.layers(here, allowed, self._reach.steps - len(walk)):
            if (hit := layer & targets).satisfiable():
                return self._traced(layers, hit)
            layers.append(layer)
            if len(layers) == LONG_WAY and self._may_count:
                return self._long_route(here, targets, allowed)
        return []

    def _starts(self, walk: Walk) -> StateSet:
        symbolic = self._symbolic
        return symbolic.starts(symbolic.state_of(walk[-1].end.after)) if walk else symbolic.resets

    def _traced(self, layers: list[StateSet], last: StateSet) -> list[StateSet]:
        """The route through some layers to the `last` starts, which follow them."""
        symbolic, route = self._symbolic, [last]
        for earlier in reversed(layers):
            route.append(earlier & symbolic.before(symbolic.configurations(route[-1])))
        return route[::-1]

    def _long_route(self, here: StateSet, targets: StateSet, allowed: StateSet) -> list[StateSet]:
        """The same, sought backwards: those sets ignore the counters that no target needs."""
        symbolic, route, seen, layer = self._symbolic, list[StateSet](), targets, targets
        if here != symbolic.resets and not self._reach.may_lead(here, targets & ~symbolic.resets):
            return []
        while not (layer & here).satisfiable():
            route.append(later := layer & ~symbolic.resets)
            if not (
                layer := symbolic.before(symbolic.configurations(later)) & allowed & ~seen
            ).satisfiable():
                return []
            if len(route) == limits.RUN_STEPS:
                self._distant |= targets if here == symbolic.resets else symbolic.space.false
                return []
            seen |= layer
        return [layer & here, *reversed(route)]

    def _approach(self, walk: Walk, route: list[StateSet]) -> None:
        for starts, later in itertools.pairwise(route):
            self._take(walk, starts, self._symbolic.configurations(later))

    def _pursue(self, walk: Walk, route: list[StateSet]) -> None:
        self._approach(walk, route)
        starts, chosen = self._here(walk, route[-1]), list[Target]()
        for target in self._targets.meeting(starts):  # As many at once as can be.
            if (fewer := starts & self._targets.of(target)).satisfiable():
                starts, chosen = fewer, [*chosen, target]
        if chosen:
            self._take(walk, starts, self._reach.finishable(self._reach.steps - len(walk) - 1))
        for target in (target for target in chosen if target not in walk[-1].meets):
            self._misses[target] += 1
            tried = starts if self._misses[target] < _ATTEMPTS else self._symbolic.space.true
            self._targets.update({target: self._targets.of(target) & ~tried})

    def _here(self, walk: Walk, starts: StateSet) -> StateSet:
        return starts & self._symbolic.state_of(walk[-1].end.after) if walk else starts

    def _lands(self, edge: StepEdge, configurations: StateSet) -> bool:
        return (self._symbolic.state_of(edge.end.after) & configurations).satisfiable()

    def _take(self, walk: Walk, starts: StateSet, landing: StateSet) -> None:
        spend(_STEP)
        edges = self._graph.among(end_of(walk), self._here(walk, starts), landing)
        if not (fitting := [edge for edge in edges if self._lands(edge, landing)]):
            raise ResourcesExhausted("the interpreter does not have a step that the engine found")
        walk.append(edge := max(fitting, key=lambda edge: sum(map(self._is_left, edge.meets))))
        met = filter(self._is_left, edge.meets)
        self._targets.update(dict.fromkeys(met, self._symbolic.space.false))

    def _is_left(self, target: Target) -> bool:
        return self._targets.of(target).satisfiable()
