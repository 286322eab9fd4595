"""Local search for a smaller cover, by swapping points under goal weights.

After Gao, Yao, Weise and Li's row weighting (2015): hold one point fewer than the best cover, swap
the least useful point for one that meets an unmet goal, and make the goals that stay unmet heavier.
It is extended here to goals that need a pair of points.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from casewright.core.formulas import lowest_bit, set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_SWAP, _LOOK, _SET_GOAL, _PAIR_GOAL, _PARTNER = 8, 0.1, 0.35, 6, 0.3
"""The microseconds for a swap, a look at a point or goal, an update of a goal, and a partner."""

Option = tuple[int, int]
"""Two disjoint sets of points, from each of which one is needed."""
Choice = Sequence[Option]
"""A goal that any one of these options meets."""


class _SetGoal:
    cost = _SET_GOAL

    def __init__(self, points: int) -> None:
        self.points = points

    def critical_points(self, chosen: int) -> list[int] | None:
        """The chosen points that it cannot do without, or None if it is unmet."""
        hit = self.points & chosen
        if not hit:
            return None
        return [] if hit & hit - 1 else [hit.bit_length() - 1]

    def helpful_points(self, chosen: int) -> int:
        """The points that would meet it, or failing that bring it nearer."""
        return self.points


class _PairGoal(_SetGoal):
    cost = _PAIR_GOAL

    def __init__(self, choice: Choice) -> None:
        super().__init__(union(a | b for a, b in choice))
        self._partners: defaultdict[int, int] = defaultdict(int)
        for option in choice:
            for side, other in (option, option[::-1]):
                spend(1 + _PARTNER * side.bit_count())
                for point in set_bits(side):
                    self._partners[point] |= other

    def critical_points(self, chosen: int) -> list[int] | None:
        hit = self.points & chosen
        degrees = {point: (self._partners[point] & hit).bit_count() for point in set_bits(hit)}
        pairs = sum(degrees.values()) // 2
        return [point for point, degree in degrees.items() if degree == pairs] if pairs else None

    def helpful_points(self, chosen: int) -> int:
        return union(self._partners[p] for p in set_bits(self.points & chosen)) or self.points


class LocalSearch:
    """A search that keeps its weights between calls, and repeats itself exactly from run to run."""

    def __init__(self, sets: Sequence[int], choices: Sequence[Choice], start: int) -> None:
        self._goals = [*map(_SetGoal, sets), *map(_PairGoal, choices)]
        self._weights = [1] * len(self._goals)
        self._critical: list[list[int] | None] = [None] * len(self._goals)
        self._unmet = dict.fromkeys(range(len(self._goals)))
        self._loss: defaultdict[int, int] = defaultdict(int)
        self._touching: dict[int, list[int]] = {}
        self._toggle_costs: dict[int, float] = {}
        self._chosen = 0
        self._oldest_first: dict[int, None] = {}
        self._random = random.Random(0)
        for point in set_bits(start):
            self._toggle(point)
        while self._unmet:
            self._toggle(self._best_addition(0))
        self.best = self._chosen

    def improve(self, target: int, deadline: Deadline, patience: float) -> int:
        """The best cover, once it has `target` points or `patience` swaps have gained nothing."""
        idle, newest = 0, -1
        while self.best.bit_count() > target and idle < patience and not deadline.passed:
            spend(_SWAP + _LOOK * (len(self._oldest_first) + len(self._unmet)))
            removable = [point for point in self._oldest_first if point != newest] or [newest]
            self._toggle(removed := min(removable, key=self._loss.__getitem__))
            if self._chosen.bit_count() + 1 < self.best.bit_count() and self._unmet:
                self._toggle(newest := self._best_addition(1 << removed))
            for unmet in self._unmet:
                self._weights[unmet] += 1
            idle += 1
            if not self._unmet:
                self.best, idle = self._chosen, 0
        return self.best

    def _best_addition(self, tabu: int) -> int:
        """A point for a random unmet goal, which also serves the heaviest others that it can."""
        unmet = list(self._unmet)
        spend(len(unmet) * self._goals[-1].cost / 2)
        points = self._goals[self._random.choice(unmet)].helpful_points(self._chosen)
        points = points & ~tabu or points
        for index in sorted(unmet, key=self._weights.__getitem__, reverse=True):
            points = points & self._goals[index].helpful_points(self._chosen) or points
        skipped = self._random.randrange(points.bit_length())
        return skipped + lowest_bit(points >> skipped)

    def _toggle(self, point: int) -> None:
        self._chosen ^= (bit := 1 << point)
        if point in self._oldest_first:
            del self._oldest_first[point]
        else:
            self._oldest_first[point] = None
        if point not in self._touching:
            self._touching[point] = [i for i, goal in enumerate(self._goals) if goal.points & bit]
            self._toggle_costs[point] = sum(self._goals[i].cost for i in self._touching[point])
            spend(_LOOK * len(self._goals))
        spend(self._toggle_costs[point])
        for index in self._touching[point]:
            before, after = self._critical[index], self._goals[index].critical_points(self._chosen)
            if before == after:
                continue
            self._critical[index] = after
            for critical in before or ():
                self._loss[critical] -= self._weights[index]
            for critical in after or ():
                self._loss[critical] += self._weights[index]
            if after is None:
                self._unmet[index] = None
            elif before is None:
                del self._unmet[index]
