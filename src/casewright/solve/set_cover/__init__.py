"""Set cover, as a hitting set: the fewest points that hit some sets and meet some choices.

A choice is the shape of an independence pair; see `local_search.Choice`. Local search finds the
answers. Branch and bound proves the bounds of small problems, and linear and integer programming
those of the others.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from casewright.core.formulas import set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.integer_program import IntegerProgram
from casewright.solve.set_cover import reduction
from casewright.solve.set_cover.branch_and_bound import (
    least_size,
    least_size_with_choices,
    packing_bound,
)
from casewright.solve.set_cover.local_search import Choice, LocalSearch

_PATIENCE_PER_GOAL = 30


class Cover(NamedTuple):
    """A set of points that is an answer, and a lower bound."""

    points: int
    bound: int
    """No answer has fewer points."""

    @property
    def proved(self) -> bool:
        return self.points.bit_count() <= self.bound


def smallest_cover(
    sets: Sequence[int], choices: Sequence[Choice], deadline: Deadline, *, at_least: int = 0
) -> Cover:
    """The smallest cover if the time allows; otherwise the best found, with its bound."""
    sets = [*sets, *(side for choice in choices if len(choice) == 1 for side in choice[0])]
    choices = [choice for choice in choices if len(choice) > 1]
    # Any answer hits both sides of each choice, so the sides taken apart give a bound.
    sides = [union(option[side] for option in choice) for choice in choices for side in (0, 1)]
    relaxed = _hitting_set([*sets, *sides], deadline.share(0.2) if choices else deadline)
    relaxed = Cover(relaxed.points, max(relaxed.bound, at_least))
    if not choices:
        return relaxed
    # The sides stay on as goals: they give local search credit for half a pair.
    sets = reduction.minimal_sets([*sets, *sides], deadline)
    ends = (side for choice in choices for option in choice for side in option)
    useful = reduction.undominated([*sets, *ends], deadline) | relaxed.points
    narrowed = [
        [(a & useful, b & useful) for a, b in choice if a & useful and b & useful]
        for choice in choices
    ]
    return _search([points & useful for points in sets], narrowed, relaxed, deadline)


def _hitting_set(sets: Sequence[int], deadline: Deadline) -> Cover:
    points = bound = 0
    groups = reduction.independent_groups(reduction.reduced(sets, deadline))
    for done, group in enumerate(groups, 1):
        cover = Cover(_first_fit(group), packing_bound(group))
        if not cover.proved:
            share = deadline.share(1 if done == len(groups) else 0.5)
            least = least_size(group, cover.points.bit_count())
            least = least or _CoverProgram(group, ()).program.relaxed_bound(share.share(0.3))
            cover = _search(group, (), Cover(cover.points, max(cover.bound, least)), share)
        points, bound = points | cover.points, bound + cover.bound
    return Cover(points, bound)


def _first_fit(sets: Sequence[int]) -> int:
    """A cover, by taking a point of the smallest set not yet hit that many others share."""
    chosen = 0
    while sets:
        spend(2 * reduction.cost_of_scan(sets))
        shared = sets[0]
        for points in sets:
            shared = shared & points or shared
        chosen |= shared & -shared
        sets = [points for points in sets if not points & chosen]
    return chosen


def _search(
    sets: Sequence[int], choices: Sequence[Choice], start: Cover, deadline: Deadline
) -> Cover:
    """A better cover: by a short local search, a try for a proof, then more local search."""
    search = LocalSearch(sets, choices, start.points)
    if choices:
        least = least_size_with_choices(sets, choices, search.best.bit_count(), start.bound)
        start = Cover(start.points, max(start.bound, least or 0))
    patience = _PATIENCE_PER_GOAL * (len(sets) + len(choices))
    best = Cover(search.improve(start.bound, deadline.share(0.25), patience), start.bound)
    if best.proved or deadline.passed:
        return best
    best = _CoverProgram(sets, choices).improve(best, deadline.share(0.9))
    if best.proved:
        return best
    points = search.improve(best.bound, deadline, math.inf)
    return Cover(min(best.points, points, key=int.bit_count), best.bound)


class _CoverProgram:
    """The zero-one program: a variable for each point, and one for each option."""

    def __init__(self, sets: Sequence[int], choices: Sequence[Choice]) -> None:
        self.program = IntegerProgram()
        self._picks: defaultdict[int, int] = defaultdict(lambda: self.program.variable(cost=1))
        for points in sets:
            self.program.at_least(1, self._picked(points))
        self._options = [self._add(choice) for choice in choices]

    def _picked(self, points: int) -> list[int]:
        return [self._picks[point] for point in set_bits(points)]

    def _add(self, choice: Choice) -> dict[tuple[int, int], int]:
        options = {option: self.program.variable() for option in choice}
        self.program.at_least(1, options.values())
        # One option is enough, so those with a side in common can share its points.
        sharing: defaultdict[int, list[int]] = defaultdict(list)
        for option, taken in options.items():
            for side in option:
                sharing[side].append(taken)
        for side, takers in sharing.items():
            self.program.at_least(0, self._picked(side), takers)
        return options

    def improve(self, best: Cover, deadline: Deadline) -> Cover:
        start = set(self._picked(best.points)) | {
            next(taken for (a, b), taken in options.items() if a & best.points and b & best.points)
            for options in self._options
        }
        chosen, bound = self.program.minimise(deadline, start=start, target=best.bound)
        points = union(1 << point for point, x in self._picks.items() if x in (chosen or start))
        return Cover(min(best.points, points, key=int.bit_count), max(bound, best.bound))
