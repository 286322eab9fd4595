"""Shrinks a covering problem without changing the size of its best answer.

A set of points is never empty, and is an integer whose bit i stands for point i.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from casewright.core.formulas import set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_SETS_BETWEEN_CHECKS = 32
_OPERATION, _BIT, _MEMBERSHIP = 0.04, 0.00002, 0.4
"""The microseconds for an operation on a set, for each bit of its width, and to list one point."""


def cost_of_scan(sets: Sequence[int]) -> float:
    """The microseconds that one operation on each set takes, if the last is of a usual width."""
    return len(sets) * (_OPERATION + _BIT * sets[-1].bit_length())


def smallest_first(sets: Iterable[int]) -> list[int]:
    return sorted(sorted(set(sets)), key=int.bit_count)


def minimal_sets(sets: Iterable[int], deadline: Deadline) -> list[int]:
    """The sets that contain no other: to hit the smaller is to hit both."""
    ordered, minimal, tops = smallest_first(sets), list[int](), 0
    by_top: defaultdict[int, list[int]] = defaultdict(list)  # By each one's highest point.

    def contains_another(points: int) -> bool:
        candidates, compared, is_found = points & tops, 0, False
        while candidates and not is_found:
            candidates ^= 1 << (top := candidates.bit_length() - 1)
            compared += 4 + len(by_top[top])
            for smaller in by_top[top]:
                if is_found := smaller & points == smaller:
                    break
        spend(1 + compared * (_OPERATION + _BIT * points.bit_length()))
        return is_found

    for done, points in enumerate(ordered):
        if done % _SETS_BETWEEN_CHECKS == 0 and deadline.passed:
            return minimal + ordered[done:]
        if not contains_another(points):
            minimal.append(points)
            by_top[top := points.bit_length() - 1].append(points)
            tops |= 1 << top
    return minimal


def _without_private_points(sets: Sequence[int]) -> int:
    """The points in two sets or more, and one point of each set that has none of those."""
    seen = shared = 0
    for points in sets:
        seen, shared = seen | points, shared | seen & points
    return shared | union(points & -points for points in sets if not points & shared)


def undominated(sets: Iterable[int], deadline: Deadline, suspects: int = -1) -> int:
    """The points worth choosing: no other point is in all the sets that such a point is in.

    Only the `suspects` may be dominated.
    """
    holding: defaultdict[int, list[int]] = defaultdict(list)
    ordered = smallest_first(sets)
    alive = _without_private_points(ordered)
    for points in ordered:
        if deadline.passed:
            return alive
        spend((points & suspects).bit_count() * (_MEMBERSHIP + _BIT * points.bit_length()))
        for point in set_bits(points & alive & suspects):
            holding[point].append(points)
    for point in sorted(holding, reverse=True):
        bit, common = 1 << point, alive
        for subset in holding[point]:
            if (common := common & subset) == bit:
                break
        else:
            alive ^= bit
    return alive


def reduced(sets: Iterable[int], deadline: Deadline) -> list[int]:
    """The sets once supersets and dominated points are dropped, in turn, until none is left."""
    minimal, suspects = minimal_sets(sets, deadline), -1
    while suspects:
        useful = undominated(minimal, deadline, suspects)
        if union(minimal) == useful:
            break
        narrowed = {points & useful for points in minimal}
        minimal = minimal_sets(narrowed, deadline)
        # A point is dominated anew only if one of its own sets has gone.
        suspects = union(narrowed.difference(minimal))
    return minimal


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
