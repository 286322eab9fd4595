"""The fewest tests that meet some goals, given what each covers."""

from collections.abc import Sequence
from functools import cache, partial

from casewright.core.formulas import lowest_bit, set_bits, union
from casewright.coverage.items import Coverage, CoverageGoal, meets
from casewright.runtime.deadline import Deadline
from casewright.solve.set_cover import smallest_cover

_SECONDS = 1.0


def minimum_cover(
    tests: Sequence[Coverage], goals: Sequence[CoverageGoal], known: Coverage
) -> list[int]:
    """The positions of the fewest tests that, beside what is `known`, meet all that they can."""
    covering, sets, choices = cache(partial(_covering, tests)), [], []
    for goal in (goal for goal in goals if not meets(goal, known)):
        singles, pairs = 0, []
        for option in goal:
            sides = [covering(side) for side in option if side.isdisjoint(known)]
            if all(sides):
                singles |= sides[0] & sides[-1]
                pairs.append((sides[0], sides[-1]))
        if singles:
            sets.append(singles)
        elif pairs:
            choices.append(pairs)
    if not (sets or choices):
        return []
    return [*set_bits(smallest_cover(sets, choices, Deadline(_SECONDS)).points)]


def least_items(sides: Sequence[Coverage]) -> int:
    """A lower bound on the number of items that have one in each of some sets."""
    bits = {item: 1 << at for at, item in enumerate(sorted(frozenset().union(*sides)))}
    sets = [union(bits[item] for item in side) for side in sides]
    return smallest_cover(sets, (), Deadline(_SECONDS)).bound if sets else 0


def duties(
    tests: Sequence[Coverage], goals: Sequence[CoverageGoal], known: Coverage
) -> dict[int, list[Coverage]]:
    """For the position of each test that is needed: the sets of which it must cover an item."""
    required: dict[int, list[Coverage]] = {}
    everything = known.union(*tests)
    for goal in goals:
        option = next((option for option in goal if meets([option], everything)), ())
        for side in (side for side in option if side.isdisjoint(known)):
            required.setdefault(lowest_bit(_covering(tests, side)), []).append(side)
    return dict(sorted(required.items()))


def _covering(tests: Sequence[Coverage], side: Coverage) -> int:
    """The tests that cover any of these items, as a bit set."""
    return union(1 << at for at, coverage in enumerate(tests) if not side.isdisjoint(coverage))
