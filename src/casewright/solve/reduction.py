"""Shrinks a covering problem without changing the size of its best answer.

A set of points is an integer whose bit i stands for point i.
"""

from collections import defaultdict
from collections.abc import Iterable

from casewright.core.formulas import members, union
from casewright.runtime.deadline import Deadline


def smallest_first(sets: Iterable[int]) -> list[int]:
    return sorted(set(sets), key=lambda points: (points.bit_count(), points))


def minimal_sets(sets: Iterable[int], deadline: Deadline) -> list[int]:
    """Without the sets that contain another: to hit the smaller is to hit both."""
    minimal: list[int] = []
    for each in smallest_first(sets):
        if deadline.passed or not any(smaller & each == smaller for smaller in minimal):
            minimal.append(each)
    return minimal


def undominated(sets: Iterable[int], deadline: Deadline) -> int:
    """The points worth choosing: no other point is in all the sets that such a point is in."""
    holding: defaultdict[int, list[int]] = defaultdict(list)
    ordered = smallest_first(sets)
    alive = union(ordered)
    for each in ordered:
        if deadline.passed:
            return alive
        for point in members(each):
            holding[point].append(each)
    for point in sorted(holding, reverse=True):
        rivals = others = alive ^ 1 << point
        for each in holding[point]:
            if not (rivals := rivals & each):
                break
        else:
            alive = others
    return alive


def reduced(sets: Iterable[int], deadline: Deadline) -> list[int]:
    """Drop needless sets and dominated points, in turn, until none is left to drop."""
    while True:
        minimal = minimal_sets(sets, deadline)
        useful = undominated(minimal, deadline)
        if useful == union(minimal):
            return minimal
        sets = [each & useful for each in minimal]


def independent_groups(sets: Iterable[int]) -> list[list[int]]:
    """Groups of sets that share no point with another group, the smallest group first."""
    groups: dict[int, list[int]] = {}
    for each in sets:
        touched = [points for points in groups if points & each]
        joined = [member for points in touched for member in groups.pop(points)]
        groups[union(touched) | each] = [*joined, each]
    return sorted(map(smallest_first, groups.values()), key=len)
