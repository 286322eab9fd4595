"""Exact search for pairs that each have a pivot of their own, as in RACC.

Such pairs form a forest over the cases, so n pairs in t trees take n + t cases. Each pair owns one
row and takes its partner from among the others; SAT is asked for one tree, then two, and so on.
"""

from collections.abc import Sequence

from casewright.logic.coupling import Search
from casewright.logic.goals import Need, Pair
from casewright.logic.space import Space
from casewright.runtime.deadline import Deadline
from casewright.solve.sat import Row

_MOST_CLAUSES = 400_000


def applies(needs: Sequence[Need]) -> bool:
    pivots = {(n.family, n.pivot) for n in needs if isinstance(n, Pair) and n.pivot is not None}
    return len(pivots) == len(needs)


def grow(pairs: Sequence[Pair], space: Space, deadline: Deadline) -> tuple[list[int] | None, int]:
    """The vectors of a forest for each family, if all were found, and a lower bound."""
    vectors: list[int] | None = []
    bound = 0
    for family in dict.fromkeys(pair.family for pair in pairs):
        found, least = _grow([pair for pair in pairs if pair.family == family], space, deadline)
        vectors = None if vectors is None or found is None else vectors + found
        bound += least
    return vectors, bound


def _grow(pairs: Sequence[Pair], space: Space, deadline: Deadline) -> tuple[list[int] | None, int]:
    bound = len(pairs) + 1
    for trees in range(1, len(pairs) + 1):
        size = len(pairs) + trees
        if deadline.passed or 2 * len(pairs) * size * space.coupling.width > _MOST_CLAUSES:
            break
        search = Search(space.coupling, deadline.share(0.5))
        rows = _plant(search, pairs, size)
        answer = search.solve()
        if answer:
            return list(dict.fromkeys(row.vector() for row in rows)), bound
        if answer is False:
            bound = size + 1
    return None, bound


def _plant(search: Search, pairs: Sequence[Pair], size: int) -> list[Row]:
    variable, require = search.solver.variable, search.solver.require
    rows = [search.row() for _ in range(size)]
    for at, pair in enumerate(pairs):
        own, partner, forwards = rows[at], search.row(), variable()
        for way, first, second in ((forwards, own, partner), (-forwards, partner, own)):
            require(-way, first.literal(pair.first))
            require(-way, second.literal(pair.second))
        search.forbid_clashes(pair, own, partner)  # The clashes of a pivot's pair are symmetric.
        # Any case can be its tree's root, so the first pair may as well hang from one.
        others = [row for row in rows if row is not own] if at else [rows[-1]]
        picks = [variable() for _ in others]
        require(*picks)
        for pick, other in zip(picks, others, strict=True):
            for ours, theirs in zip(partner.atoms, other.atoms, strict=True):
                require(-pick, ours, -theirs)
                require(-pick, -ours, theirs)
    return rows
