"""Suites and bounds by SAT, for decisions with too many vectors to list."""

import itertools
from collections.abc import Mapping, Sequence

from casewright.core.formulas import NEVER, Cube, Formula, all_of, lowest_bit, set_bits
from casewright.logic.feasibility.coupling import VectorSearch
from casewright.logic.feasibility.search_space import SearchSpace, Witness
from casewright.logic.goals import Pair, Point, Query
from casewright.logic.vector_table import VectorTable
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_MOST_REPRESENTATIVES = 3000
_LITERAL = 0.2
"""The microseconds to read the value of a literal in a model."""


def greedy_suite(
    witnesses: Mapping[Query, Witness], space: SearchSpace, deadline: Deadline
) -> list[int]:
    """Vectors that meet every query. Out of time, a query gets the witness that it came with."""
    chained = [query for query in witnesses if isinstance(query, Pair) and query.major is not None]
    vectors = _chain_pairs(chained, witnesses, space, deadline)

    def unmet() -> list[Query]:
        table = space.tabulate(vectors)
        return [query for query in witnesses if not table.rows_for(query)]

    points = [point for query in unmet() for point in as_points(query, witnesses[query], space)]
    vectors += _first_fit(points, space, deadline)
    vectors += [vector for query in unmet() for vector in witnesses[query]]
    return list(dict.fromkeys(vectors))


def _chain_pairs(
    pairs: list[Pair], witnesses: Mapping[Query, Witness], space: SearchSpace, deadline: Deadline
) -> list[int]:
    """Vectors that meet each pair, by adding one beside an earlier one where that can be."""
    vectors = list(space.known.vectors or (space.seeds.vectors if pairs else ()))
    while not deadline.passed:
        table = space.tabulate(vectors)
        if not (pairs := [pair for pair in pairs if not table.rows_for(pair)]):
            break
        joined = (_pair_reusing_row(pair, table, space, deadline) for pair in pairs)
        vectors += [v for v in next(filter(None, joined), witnesses[pairs[0]]) if v not in vectors]
    return vectors


def _pair_reusing_row(
    pair: Pair, table: VectorTable, space: SearchSpace, deadline: Deadline
) -> Witness | None:
    """Two vectors that meet `pair`, of which one is in `table`, if such are found."""
    anchors = [table.where(pair.first), table.where(pair.second)]
    if not any(anchors) or deadline.passed:
        return None
    search = VectorSearch(space.coupling, deadline)
    rows, everything = search.rows_meeting(pair), (1 << space.coupling.width) - 1
    reused = [
        row.literal(Cube(everything, table.vectors[anchor]).formula())
        for row, among in zip(rows, anchors, strict=True)
        for anchor in set_bits(among)
    ]
    search.solver.require(*reused)
    return tuple(row.vector() for row in rows) if search.solve() else None


def as_points(query: Query, witness: Witness, space: SearchSpace) -> list[Formula]:
    """The query as points. Those of a pair are narrowed so that any cases avoid its clashes."""
    if isinstance(query, Point):
        return [query.formula]
    first = space.tabulate([witness[0]])
    return [
        all_of([query.first, *(~f for f, _ in query.clashes if not first.where(f))]),
        all_of([query.second, *(~g for f, g in query.clashes if first.where(f))]),
    ]


def _first_fit(points: Sequence[Formula], space: SearchSpace, deadline: Deadline) -> list[int]:
    """Vectors that meet the points, by first fit: each takes on every remaining one that it can."""
    search = VectorSearch(space.coupling, deadline)
    row, vectors = search.new_row(), []
    waiting = [row.literal(point) for point in points if not deadline.passed]
    while waiting and not deadline.passed:
        taken: list[int] = []
        left, vector, met = [], 0, set[int]()
        for point in waiting:
            if point in met:
                taken.append(point)
            elif search.solve([*taken, point]):
                taken.append(point)
                spend(_LITERAL * len(waiting))
                vector, met = row.vector(), set(filter(search.solver.holds, waiting))
            else:
                left.append(point)
        if not taken:
            break
        vectors.append(vector)
        waiting = left
    return vectors


def _formulas(query: Query) -> list[Formula]:
    return [query.formula] if isinstance(query, Point) else [query.first, query.second]


def exclusion_bound(
    queries: Sequence[Query], suite: VectorTable, space: SearchSpace, deadline: Deadline
) -> int:
    """A lower bound on the cases to add: a count of unmet points of which no case meets two.

    Walking a first-fit suite backwards makes the bound tight for singular predicates.
    """
    points = [formula for query in queries for formula in _formulas(query)]
    search = VectorSearch(space.coupling, deadline)
    row, count, rows_used, any_chosen = search.new_row(), 0, 0, NEVER
    for point in sorted(points, key=lambda point: -lowest_bit(suite.where(point))):
        if suite.where(point) & rows_used or space.known.where(point) or deadline.passed:
            continue
        if search.solve([row.literal(point), row.literal(any_chosen)]) is False:
            count, rows_used = count + 1, rows_used | suite.where(point)
            any_chosen |= point
    return count


def representatives(
    queries: Sequence[Query], space: SearchSpace, deadline: Deadline
) -> VectorTable | None:
    """One vector for each class that the queries can tell apart, if the classes are few.

    For MC/DC these are the short-circuit vectors, which are far fewer than the rows of the table.
    """
    features: dict[Formula, None] = {}
    for query in queries:
        clashes = query.clashes if isinstance(query, Pair) else ()
        features |= dict.fromkeys(itertools.chain(_formulas(query), *clashes))
    search = VectorSearch(space.coupling, deadline)
    row, vectors = search.new_row(), list[int]()
    literals = [row.literal(feature) for feature in features if not deadline.passed]
    while len(vectors) < _MOST_REPRESENTATIVES and (answer := search.solve()) is not None:
        if not answer:
            return space.tabulate([*dict.fromkeys([*space.known.vectors, *vectors])])
        vectors.append(row.vector())
        spend(2 * _LITERAL * len(literals))
        search.solver.require(*(-x if search.solver.holds(x) else x for x in literals))
    return None
