"""The search space of a decision: its feasible vectors, and whether any of them meet a query."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Protocol

from casewright.core.formulas import Cube
from casewright.logic.boolean_structure import Structure
from casewright.logic.feasibility.coupling import Conflict, Coupling, VectorSearch
from casewright.logic.feasibility.level_search import LevelSearch
from casewright.logic.feasibility.singular_vectors import independent_vectors
from casewright.logic.goals import Point, Query
from casewright.logic.theory_solvers import TheorySolver
from casewright.logic.vector_table import VectorTable
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_MOST_ROWS = 1 << 16
_MOST_LEVEL_ROWS = 100
"""With more combinations of levels than this, a minimum cover is seldom found in time."""

Witness = tuple[int, ...]
"""The vector, or the two vectors, that meet a query."""


Conflicts = tuple[Conflict, ...] | None


class Infeasible:
    """A proof that no cases meet a query."""

    def __init__(self, conflicts: Conflicts | Callable[[], Conflicts] = ()) -> None:
        """A function in place of the conflicts is called only if someone asks for them."""
        self._conflicts = conflicts

    @cached_property
    def conflicts(self) -> Conflicts:
        """Empty if the predicate's form is enough; None if there was no time to single them out."""
        return self._conflicts() if callable(self._conflicts) else self._conflicts


Answer = Witness | Infeasible | None


class Feasibility(Protocol):
    """What a criterion may ask about a decision."""

    structure: Structure
    deadline: Deadline

    def find(self, query: Query) -> Answer: ...


class SearchSpace:
    """Answers queries from known vectors, from a table of all feasible ones, or by SAT."""

    def __init__(
        self,
        structure: Structure,
        deadline: Deadline,
        known: Sequence[int] = (),
        context: TheorySolver | None = None,
    ) -> None:
        """A `context` has all the atoms, and stands in place of the types and assumptions."""
        self.structure, self.deadline = structure, deadline
        self.coupling = Coupling(structure, deadline, context)
        self.known = self._latest = VectorTable(tuple(known), self.coupling.width)
        """The vectors of the cases that exist already."""
        self._answers: dict[Query, Answer] = {}
        self._has_used_table = False
        self.unsettled: dict[Query, str] = {}
        """For a query without an answer: the reason, if there is more to say than that."""

    def tabulate(self, vectors: Sequence[int]) -> VectorTable:
        """A table of the vectors: the last one, with what it has found, if they are the same."""
        if (rows := tuple(vectors)) != self._latest.vectors:
            self._latest = VectorTable(rows, self.coupling.width)
        return self._latest

    @cached_property
    def seeds(self) -> VectorTable:
        """Feasible vectors that cost no search, and often are the whole answer."""
        return self.tabulate([*filter(self.coupling.admits, independent_vectors(self.structure))])

    @cached_property
    def table(self) -> VectorTable | None:
        """Every feasible vector, or None if they cannot all be listed."""
        if math.prod(len(factor.levels) for factor in self.structure.factors) > _MOST_LEVEL_ROWS:
            return None
        deadline, lists = self.deadline.share(0.3), []
        for theory in self.coupling.theories:
            if (patterns := theory.patterns(deadline)) is None:
                return None
            lists.append(patterns)
            if math.prod(map(len, lists)) > _MOST_ROWS:
                return None
        vectors = [0]
        for patterns in lists:
            vectors = [vector | pattern for pattern in patterns for vector in vectors]
        spend(len(vectors) * (0.3 + self.coupling.width / 100))
        return self.tabulate(vectors)

    @cached_property
    def levels(self) -> LevelSearch:
        return LevelSearch(self.structure, self.coupling, self.deadline)

    @cached_property
    def without_factors(self) -> "SearchSpace":
        """The space of the atoms that are no levels, in which other queries cost far less."""
        structure = self.structure.without_factors()
        known = (vector & (1 << len(structure.atoms)) - 1 for vector in self.known.vectors)
        return SearchSpace(structure, self.deadline, [*dict.fromkeys(known)])

    def find(self, query: Query) -> Answer:
        """Vectors that meet `query`, or a proof that none do, or None for neither."""
        if query not in self._answers:
            self._answers[query] = self._find(query)
        return self._answers[query]

    def why_undecided(self, query: Query) -> str:
        """The reason to report where `find` gave neither vectors nor a proof."""
        if reason := self.unsettled.get(query):
            return reason
        is_scalar = all(theory.component.is_scalar for theory in self.coupling.theories)
        return f"no case{' with decimal values' * is_scalar} was found, and none was ruled out"

    def _find(self, query: Query) -> Answer:
        if witness := self.known.all and self.known.vectors_for(query):
            return witness
        skips_seeds = self._has_used_table and isinstance(query, Point)
        if not skips_seeds and (witness := self.seeds.vectors_for(query)):
            return witness
        if self.structure.factors:
            return self._find_with_levels(query)
        if self.table is None:
            return self.search(query)
        self._has_used_table = True
        if witness := self.table.vectors_for(query):
            return witness
        if len(self.table.vectors) == 1 << self.coupling.width:
            return Infeasible()
        return Infeasible(partial(_conflicts_of, query, self.coupling, self.deadline))

    def _find_with_levels(self, query: Query) -> Answer:
        if isinstance(query, Point) and (pair := query.levels):
            if (vector := self.levels.vector_with(pair)) is not None:
                return (vector,)
            both = 1 << self.structure.levels[pair.first] | 1 << self.structure.levels[pair.second]
            conflict = self.coupling.verdict(Cube(both, both))
            return Infeasible((conflict,)) if isinstance(conflict, Conflict) else self.search(query)
        if not isinstance(answer := self.without_factors.find(query), tuple):
            self.unsettled[query] = self.without_factors.unsettled.get(query, "")
            return answer
        vectors = tuple(v for v in map(self.levels.extended, answer) if v is not None)
        return vectors if len(vectors) == len(answer) else self.search(query)

    def find_without_table(self, query: Query) -> Answer:
        """As `find`, from the seeds or by SAT. For a few queries that is cheaper than the table."""
        return self.seeds.vectors_for(query) or self.search(query)

    def search(self, query: Query) -> Answer:
        """As `find`, by SAT alone."""
        if self.deadline.passed:
            return None
        search = VectorSearch(self.coupling, self.deadline.share(0.5))
        rows = search.rows_meeting(query)
        if answer := search.solve():
            return tuple(row.vector() for row in rows)
        if answer is None:
            self.unsettled[query] = search.why_unsettled
            return None
        return Infeasible(tuple(search.minimal_core()))


def _conflicts_of(query: Query, coupling: Coupling, deadline: Deadline) -> Conflicts:
    """Why no vectors meet a query that is known to be infeasible."""
    if deadline.passed:
        return None
    search = VectorSearch(coupling, deadline.share(0.5))
    search.rows_meeting(query)
    return tuple(search.minimal_core()) if search.solve() is False else None
