"""Chooses the fewest vectors that meet some needs, and proves a bound on how few there can be.

The methods are tried from cheapest to dearest, until the best suite meets the best bound.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from casewright.core.formulas import members, union
from casewright.logic.goals import Need, Pair, Point
from casewright.logic.minimise import forest, greedy
from casewright.logic.space import Space, Witness
from casewright.logic.table import Table
from casewright.runtime.deadline import Deadline
from casewright.solve.cover import smallest_cover

_FEW_OPTIONS = 40
"""With more ways than this to make the average pair, growing a forest beats covering."""


class Selection(NamedTuple):
    vectors: Sequence[int] | None
    """Vectors that meet every need, if the method found some."""
    bound: int


def fewest_vectors(
    witnesses: Mapping[Need, Witness], space: Space, deadline: Deadline
) -> tuple[Sequence[int], int]:
    """The fewest vectors found to add to the known ones, and a bound.

    Each need is feasible, as its witness shows, and the known vectors do not meet it.
    """
    known = set(space.known.vectors)

    def new(vectors: Iterable[int]) -> list[int]:
        return [vector for vector in dict.fromkeys(vectors) if vector not in known]

    best = new(vector for witness in witnesses.values() for vector in witness)
    points = [need for need in witnesses if isinstance(need, Point)]
    bound = max(counting_bound(witnesses) - len(known), counting_bound(points), bool(witnesses))
    methods = _methods(witnesses, space, deadline)
    while len(best) > bound and (selection := next(methods, None)):
        bound = max(bound, selection.bound)
        if selection.vectors is not None:
            best = min(best, new(selection.vectors), key=len)
    return best, int(bound)


def _methods(
    witnesses: Mapping[Need, Witness], space: Space, deadline: Deadline
) -> Iterator[Selection]:
    needs, known = list(witnesses), set(space.known.vectors)
    if not known and all(map(space.seeds.witness, needs)):
        yield Selection(space.seeds.vectors, 0)
    table = space.table
    if table is None:
        pool = space.tabulate(greedy.build(witnesses, space, deadline.share(0.5)))
        yield Selection(_cover(pool, needs, known, deadline.share(0.2)).vectors, 0)
        yield Selection(None, greedy.exclusive_count(needs, pool, space, deadline.share(0.3)))
        table = greedy.representatives(needs, space, deadline.share(0.3))
    pairs = [need for need in needs if isinstance(need, Pair)]
    # Known vectors are free to use, so with them the pairs need not be a forest.
    if not known and forest.applies(needs) and (table is None or _many_options(table, pairs)):
        yield Selection(*forest.grow(pairs, space, deadline.share(0.7)))
    if table is not None:
        yield _cover(table, needs, known, deadline)


def counting_bound(needs: Iterable[Need]) -> int:
    """What follows from the kinds of the needs alone; see `Pair.pivot` and `Point.alone`."""
    least = alone = 0
    pivots: defaultdict[Hashable, set[int]] = defaultdict(set)
    for need in needs:
        least = max(least, 1 if isinstance(need, Point) else 2)
        if isinstance(need, Point):
            alone += need.alone
        elif need.pivot is not None:
            pivots[need.family].add(need.pivot)
    return max(least, alone, sum(len(family) + 1 for family in pivots.values()))


def _many_options(table: Table, pairs: Sequence[Pair]) -> bool:
    options = itertools.chain.from_iterable(map(table.options, pairs))
    return any(itertools.islice(options, _FEW_OPTIONS * len(pairs), None))


def _cover(table: Table, needs: Sequence[Need], known: Set[int], deadline: Deadline) -> Selection:
    """The bound holds only if `table` has a vector for each way of meeting the needs."""
    sets = [table.where(need.formula) for need in needs if isinstance(need, Point)]
    choices = []
    for pair in (need for need in needs if isinstance(need, Pair)):
        if deadline.passed:
            return Selection(None, 0)
        choices.append(list(table.options(pair)))
    # A known vector that can be half of a pair is forced into the cover, and then not counted.
    sides = (side for choice in choices for option in choice for side in option)
    halves = union(sides) if known else 0
    forced = [1 << row for row in members(halves) if table.vectors[row] in known]
    cover = smallest_cover([*sets, *forced], choices, deadline, at_least=counting_bound(needs))
    vectors = [table.vectors[row] for row in members(cover.points)]
    return Selection(vectors, cover.bound - len(forced))
