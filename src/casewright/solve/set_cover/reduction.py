"""Shrinks a covering problem without changing the size of its best answer.

A set of points is an integer whose bit i stands for point i.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import length_hint

from casewright.core.formulas import set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_SETS_BETWEEN_CHECKS = 32
_OPERATION, _BIT, _MEMBERSHIP = 0.04, 0.00002, 0.25
"""The microseconds for an operation on a set, for each bit of its width, and to list one point."""


def cost_of_scan(sets: Sequence[int]) -> float:
    """The microseconds that one operation on each set takes, if the last is of a usual width."""
    return len(sets) * (_OPERATION + _BIT * sets[-1].bit_length()) if sets else 0


def smallest_first(sets: Iterable[int]) -> list[int]:
    return sorted(set(sets), key=lambda points: (points.bit_count(), points))


def minimal_sets(sets: Iterable[int], deadline: Deadline) -> list[int]:
    """The sets that contain no other: to hit the smaller is to hit both."""
    minimal: list[int] = []
    ordered = smallest_first(sets)
    everything = union(ordered)
    for done, points in enumerate(ordered):
        rest = iter(minimal)
        is_minimal = all(map((everything ^ points).__and__, rest))
        spend(1 + (len(minimal) - length_hint(rest)) * (_OPERATION + _BIT * points.bit_length()))
        if is_minimal:
            minimal.append(points)
        if done % _SETS_BETWEEN_CHECKS == 0 and deadline.passed:
            return minimal + ordered[done + 1 :]
    return minimal


def undominated(sets: Iterable[int], deadline: Deadline) -> int:
    """The points worth choosing: no other point is in all the sets that such a point is in."""
    holding: defaultdict[int, list[int]] = defaultdict(list)
    ordered = smallest_first(sets)
    alive = union(ordered)
    for points in ordered:
        if deadline.passed:
            return alive
        spend(_MEMBERSHIP * points.bit_count())
        for point in set_bits(points):
            holding[point].append(points)
    for point in sorted(holding, reverse=True):
        spend(1 + cost_of_scan(holding[point]))
        rivals = others = alive ^ 1 << point
        for subset in holding[point]:
            if not (rivals := rivals & subset):
                break
        else:
            alive = others
    return alive


def reduced(sets: Iterable[int], deadline: Deadline) -> list[int]:
    """The sets once supersets and dominated points are dropped, in turn, until none is left."""
    while True:
        minimal = minimal_sets(sets, deadline)
        useful = undominated(minimal, deadline)
        if useful == union(minimal):
            return minimal
        sets = [points & useful for points in minimal]


def independent_groups(sets: Iterable[int]) -> list[list[int]]:
    """Groups of sets that share no point with another group, the smallest group first.

    One `&` tests a whole group, where the general `components` would visit each point of each set.
    """
    groups: dict[int, list[int]] = {}
    for subset in sets:
        spend(1 + len(groups) * (_OPERATION + _BIT * subset.bit_length()))
        touched = [points for points in groups if points & subset]
        joined = [member for points in touched for member in groups.pop(points)]
        groups[union(touched) | subset] = [*joined, subset]
    return sorted(map(smallest_first, groups.values()), key=len)
