"""Suites and bounds by SAT, for decisions with too many vectors to list."""

import itertools
from collections.abc import Mapping, Sequence

from casewright.core.formulas import NEVER, Cube, Formula, all_of, lowest, members
from casewright.logic.coupling import Search
from casewright.logic.goals import Need, Pair, Point
from casewright.logic.space import Space, Witness
from casewright.logic.table import Table
from casewright.runtime.deadline import Deadline

_MOST_REPRESENTATIVES = 3000


def build(witnesses: Mapping[Need, Witness], space: Space, deadline: Deadline) -> list[int]:
    """Vectors that meet every need. Out of time, a need gets the witness that it came with."""
    chained = [need for need in witnesses if isinstance(need, Pair) and need.pivot is not None]
    vectors = _chain(chained, witnesses, space, deadline)

    def unmet() -> list[Need]:
        table = space.tabulate(vectors)
        return [need for need in witnesses if not table.witness(need)]

    points = [point for need in unmet() for point in _as_points(need, witnesses[need], space)]
    vectors += _pack(points, space, deadline)
    vectors += [vector for need in unmet() for vector in witnesses[need]]
    return list(dict.fromkeys(vectors))


def _chain(
    pairs: list[Pair], witnesses: Mapping[Need, Witness], space: Space, deadline: Deadline
) -> list[int]:
    """Meet each pair with one new vector beside one that is there already, where that can be."""
    vectors = list(space.known.vectors or (space.seeds.vectors if pairs else ()))
    while not deadline.passed:
        table = space.tabulate(vectors)
        if not (pairs := [pair for pair in pairs if not table.witness(pair)]):
            break
        joined = (_beside(pair, table, space, deadline) for pair in pairs)
        vectors += [v for v in next(filter(None, joined), witnesses[pairs[0]]) if v not in vectors]
    return vectors


def _beside(pair: Pair, table: Table, space: Space, deadline: Deadline) -> Witness | None:
    anchors = [table.where(pair.first), table.where(pair.second)]
    if not any(anchors) or deadline.passed:
        return None
    search = Search(space.coupling, deadline)
    rows, everything = search.meeting(pair), (1 << space.coupling.width) - 1
    reused = [
        row.literal(Cube(everything, table.vectors[anchor]).formula())
        for row, among in zip(rows, anchors, strict=True)
        for anchor in members(among)
    ]
    search.solver.require(*reused)
    return tuple(row.vector() for row in rows) if search.solve() else None


def _as_points(need: Need, witness: Witness, space: Space) -> list[Formula]:
    """A pair becomes two points, narrowed so that any cases for them avoid its clashes."""
    if isinstance(need, Point):
        return [need.formula]
    first = space.tabulate([witness[0]])
    return [
        all_of([need.first, *(~f for f, _ in need.clashes if not first.where(f))]),
        all_of([need.second, *(~g for f, g in need.clashes if first.where(f))]),
    ]


def _pack(points: Sequence[Formula], space: Space, deadline: Deadline) -> list[int]:
    """First fit: each new vector takes on every remaining point that it can."""
    search = Search(space.coupling, deadline)
    row, vectors = search.row(), []
    waiting = [row.literal(point) for point in points if not deadline.passed]
    while waiting and not deadline.passed:
        taken: list[int] = []
        left, vector, met = [], 0, set[int]()
        for point in waiting:
            if point in met:
                taken.append(point)
            elif search.solve([*taken, point]):
                taken.append(point)
                vector, met = row.vector(), set(filter(search.solver.holds, waiting))
            else:
                left.append(point)
        if not taken:
            break
        vectors.append(vector)
        waiting = left
    return vectors


def _formulas(need: Need) -> list[Formula]:
    return [need.formula] if isinstance(need, Point) else [need.first, need.second]


def exclusive_count(needs: Sequence[Need], suite: Table, space: Space, deadline: Deadline) -> int:
    """A lower bound: the number of some unmet points of which no case can meet two.

    Walking a first-fit suite backwards makes the bound tight for singular predicates.
    """
    points = [formula for need in needs for formula in _formulas(need)]
    search = Search(space.coupling, deadline)
    row, count, rows_used, any_chosen = search.row(), 0, 0, NEVER
    for point in sorted(points, key=lambda point: -lowest(suite.where(point))):
        if suite.where(point) & rows_used or space.known.where(point) or deadline.passed:
            continue
        if search.solve([row.literal(point), row.literal(any_chosen)]) is False:
            count, rows_used = count + 1, rows_used | suite.where(point)
            any_chosen |= point
    return count


def representatives(needs: Sequence[Need], space: Space, deadline: Deadline) -> Table | None:
    """One vector for each class that the needs can tell apart, if the classes are few.

    For MC/DC these are the short-circuit vectors, which are far fewer than the rows of the table.
    """
    features: dict[Formula, None] = {}
    for need in needs:
        clashes = need.clashes if isinstance(need, Pair) else ()
        features |= dict.fromkeys(itertools.chain(_formulas(need), *clashes))
    search = Search(space.coupling, deadline)
    row, vectors = search.row(), list[int]()
    literals = [row.literal(feature) for feature in features if not deadline.passed]
    while len(vectors) < _MOST_REPRESENTATIVES and (answer := search.solve()) is not None:
        if not answer:
            return space.tabulate([*dict.fromkeys([*space.known.vectors, *vectors])])
        vectors.append(row.vector())
        search.solver.require(*(-x if search.solver.holds(x) else x for x in literals))
    return None
