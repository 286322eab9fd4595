"""Chooses the fewest vectors that meet some needs, and proves a bound on how few there can be.

The methods are tried from cheapest to dearest, until the best suite meets the best bound.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from casewright.core.deadline import Deadline
from casewright.core.formulas import members
from casewright.logic.goals import Need, Pair, Point
from casewright.logic.minimise import forest, greedy
from casewright.logic.space import Space, Witness
from casewright.logic.table import Table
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
    """The smallest suite found for needs that are each known to be feasible, and a bound."""
    needs = list(witnesses)
    best: Sequence[int] = list(dict.fromkeys(v for each in witnesses.values() for v in each))
    bound = _counting_bound(needs)
    methods = _methods(witnesses, space, deadline)
    while len(best) > bound and (selection := next(methods, None)):
        bound = max(bound, selection.bound)
        if selection.vectors is not None and len(selection.vectors) < len(best):
            best = selection.vectors
    return best, bound


def _methods(
    witnesses: Mapping[Need, Witness], space: Space, deadline: Deadline
) -> Iterator[Selection]:
    needs = list(witnesses)
    if all(map(space.seeds.witness, needs)):
        yield Selection(space.seeds.vectors, 0)
    table = space.table
    if table is None:
        pool = space.tabulate(greedy.build(witnesses, space, deadline.share(0.5)))
        yield Selection(_cover(pool, needs, deadline.share(0.2)).vectors, 0)
        yield Selection(None, greedy.exclusive_count(needs, pool, space, deadline.share(0.3)))
        table = greedy.representatives(needs, space, deadline.share(0.3))
    pairs = [need for need in needs if isinstance(need, Pair)]
    if forest.applies(needs) and (table is None or _many_options(table, pairs)):
        yield Selection(*forest.grow(pairs, space, deadline.share(0.7)))
    if table is not None:
        yield _cover(table, needs, deadline)


def _counting_bound(needs: Iterable[Need]) -> int:
    """What follows from the kinds of the needs alone; see `Pair.pivot` and `Point.alone`."""
    least = alone = 0
    pivots: defaultdict[Hashable, set[int]] = defaultdict(set)
    for need in needs:
        least = max(least, 1 if isinstance(need, Point) else 2)
        if isinstance(need, Point):
            alone += need.alone
        elif need.pivot is not None:
            pivots[need.family].add(need.pivot)
    return max(least, alone, sum(len(each) + 1 for each in pivots.values()))


def _many_options(table: Table, pairs: Sequence[Pair]) -> bool:
    options = itertools.chain.from_iterable(map(table.options, pairs))
    return any(itertools.islice(options, _FEW_OPTIONS * len(pairs), None))


def _cover(table: Table, needs: Sequence[Need], deadline: Deadline) -> Selection:
    """The bound holds only if `table` has a vector for each way of meeting the needs."""
    sets = [table.where(need.formula) for need in needs if isinstance(need, Point)]
    choices = []
    for pair in (need for need in needs if isinstance(need, Pair)):
        if deadline.passed:
            return Selection(None, 0)
        choices.append(list(table.options(pair)))
    cover = smallest_cover(sets, choices, deadline, at_least=_counting_bound(needs))
    return Selection([table.vectors[row] for row in members(cover.points)], cover.bound)
