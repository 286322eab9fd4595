"""Walks from one aim to the nearest that is left. The sets lead, and the interpreter follows."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping

from casewright.solve.bdd import Exhausted, Set, Space
from casewright.sources.statecharts.sequences.aims import Aim
from casewright.sources.statecharts.sequences.hops import Hop, Hops, Walk
from casewright.sources.statecharts.sequences.terrain import Terrain

_ATTEMPTS = 3
"""At an aim that steps can meet, but not so that it can be seen."""


class _Targets:
    """For each aim, the starts that can meet it. Their union is kept in a tree."""

    def __init__(self, space: Space, targets: Mapping[Aim, Set]) -> None:
        self._aims, self._size = [*targets], max(1, len(targets))
        self._leaves = {aim: at for at, aim in enumerate(targets, self._size)}
        self._tree = [space.false] * (2 * self._size)
        for aim, starts in targets.items():
            self.set(aim, starts)

    @property
    def union(self) -> Set:
        return self._tree[1]

    def of(self, aim: Aim) -> Set:
        return self._tree[self._leaves[aim]]

    def set(self, aim: Aim, starts: Set) -> None:
        self._tree[at := self._leaves[aim]] = starts
        while at := at // 2:
            self._tree[at] = self._tree[2 * at] | self._tree[2 * at + 1]

    def meeting(self, starts: Set, at: int = 1) -> Iterator[Aim]:
        if (self._tree[at] & starts).satisfiable():
            if at >= self._size:
                yield self._aims[at - self._size]
            else:
                yield from (*self.meeting(starts, 2 * at), *self.meeting(starts, 2 * at + 1))


class Pathfinder:
    def __init__(self, terrain: Terrain, hops: Hops, targets: Mapping[Aim, Set]) -> None:
        self._terrain, self._runs, self._hops = terrain, terrain.runs, hops
        self._targets, self._misses = _Targets(terrain.runs.space, targets), Counter[Aim]()
        self.walks: list[Walk] = []
        """They stand even if `walk` runs out of time."""

    def walk(self) -> None:
        walk: Walk = []
        for allowed in self._terrain.preferences:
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
        runs, ends = self._runs, self._terrain.ends
        if walk and not self._lands(walk[-1], self._terrain.leeway(0)):
            routes = (self._route(walk, runs.before(ends[0]), e) for e in self._terrain.preferences)
            if route := next(filter(None, routes), None):
                self._approach(walk, route)
                self._take(walk, route[-1], ends[0])

    def _route(self, walk: Walk, targets: Set, allowed: Set) -> list[Set]:
        """For each step of a shortest way there, the starts that it may have."""
        runs, layers = self._runs, list[Set]()
        here = runs.starts(runs.holding(walk[-1].end.now)) if walk else runs.resets
        for layer in self._terrain.layers(here, allowed, self._terrain.steps - len(walk)):
            if (hit := layer & targets).satisfiable():
                route = [hit]
                for earlier in reversed(layers):
                    route.append(earlier & runs.before(runs.configurations(route[-1])))
                return route[::-1]
            layers.append(layer)
        return []

    def _approach(self, walk: Walk, route: list[Set]) -> None:
        for starts, later in itertools.pairwise(route):
            self._take(walk, starts, self._runs.configurations(later))

    def _pursue(self, walk: Walk, route: list[Set]) -> None:
        self._approach(walk, route)
        starts, aims = self._here(walk, route[-1]), list[Aim]()
        for aim in self._targets.meeting(starts):  # As many at once as can be.
            if (fewer := starts & self._targets.of(aim)).satisfiable():
                starts, aims = fewer, [*aims, aim]
        if aims:
            self._take(walk, starts, self._terrain.leeway(self._terrain.steps - len(walk) - 1))
        for aim in (each for each in aims if each not in walk[-1].meets):
            self._misses[aim] += 1
            tried = starts if self._misses[aim] < _ATTEMPTS else self._runs.space.true
            self._targets.set(aim, self._targets.of(aim) & ~tried)

    def _here(self, walk: Walk, starts: Set) -> Set:
        return starts & self._runs.holding(walk[-1].end.now) if walk else starts

    def _lands(self, hop: Hop, configurations: Set) -> bool:
        return (self._runs.holding(hop.end.now) & configurations).satisfiable()

    def _take(self, walk: Walk, starts: Set, landing: Set) -> None:
        hops = self._hops.among(walk[-1].end.now if walk else None, self._here(walk, starts))
        if not (fitting := [each for each in hops if self._lands(each, landing)]):
            raise Exhausted("the interpreter does not have a step that the engine found")
        walk.append(hop := max(fitting, key=lambda each: sum(map(self._is_left, each.meets))))
        for aim in filter(self._is_left, hop.meets):
            self._targets.set(aim, self._runs.space.false)

    def _is_left(self, aim: Aim) -> bool:
        return self._targets.of(aim).satisfiable()
