"""The size of the smallest cover of a few sets, found sooner than a linear solver could load."""

from collections.abc import Iterator, Sequence

from casewright.core.formulas import set_bits
from casewright.runtime.work import spend
from casewright.solve.set_cover.local_search import Choice

_MOST_SETS = 100
_EFFORT = 50_000
"""The sets that the search may look at, over all its nodes."""
_EFFORT_WITH_CHOICES = 10_000
_SET = 0.2
"""What a look costs, in microseconds."""


def packing_bound(sets: Sequence[int]) -> int:
    """A lower bound on the size of a cover: a count of sets of which no two share a point."""
    count = taken = 0
    for points in sets:
        if not points & taken:
            count, taken = count + 1, taken | points
    return count


def least_size(sets: Sequence[int], known_size: int) -> int | None:
    """The size of the smallest cover, given the size of one; or None if that takes too long."""
    if len(sets) > _MOST_SETS:
        return None
    best, effort, pending = known_size, 0, [(0, sets, 0, 0)]
    while pending and effort < _EFFORT:
        size, before, chosen, barred = pending.pop()
        unmet = sorted([s & ~barred for s in before if not s & chosen], key=int.bit_count)
        effort += len(before)
        if not unmet:
            best = min(best, size)
        elif size + packing_bound(unmet) < best:
            if (effort := effort + len(unmet) * unmet[0].bit_count()) > _EFFORT:
                break
            pending += reversed([(size + 1, unmet, *branch) for branch in _branches(unmet)])
    spend(_SET * min(effort, _EFFORT))
    return best if effort < _EFFORT else None


def least_size_with_choices(
    sets: Sequence[int], choices: Sequence[Choice], known_size: int, bound: int
) -> int | None:
    """As `least_size`, for a cover that must meet some choices too, and has `bound` or more."""
    best, effort, pending = known_size, 0, [(sets, choices, 0, 0)]
    while pending and best > bound and effort < _EFFORT_WITH_CHOICES:
        sets, choices, chosen, barred = pending.pop()
        effort += len(sets) + sum(map(len, choices))
        sets = [points for points in sets if not points & chosen]
        choices = [c for c in choices if not any(a & chosen and b & chosen for a, b in c)]
        needs = [*sets, *(side for choice in choices for side in _needs(choice, chosen))]
        needs = sorted([points & ~barred for points in needs], key=int.bit_count)
        if not needs:
            best = min(best, chosen.bit_count())
        elif chosen.bit_count() + packing_bound(needs) < best:
            effort += needs[0].bit_count()
            for point in set_bits(needs[0]):
                pending.append((sets, choices, chosen | 1 << point, barred))
                barred |= 1 << point
    spend(3 * _SET * effort)
    return None if pending and best > bound else best


def _needs(choice: Choice, chosen: int) -> tuple[int, int]:
    """Two sets of points, each of which has to be hit if a choice that is unmet is to be met."""
    first = second = 0
    for a, b in choice:
        first |= b if a & chosen else a
        second |= a if b & chosen else b
    return first, second


def _branches(sets: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Each undominated point of the first set, the most useful first, with those before it."""
    points = (1 << point for point in set_bits(sets[0]))
    hits = {bit: sum([1 << i for i, s in enumerate(sets) if s & bit]) for bit in points}
    tried, earlier = list[int](), 0
    for bit in sorted(hits, key=lambda bit: -hits[bit].bit_count()):
        if all(hits[bit] & ~other for other in tried):
            tried.append(hits[bit])
            yield bit, earlier
        earlier |= bit
