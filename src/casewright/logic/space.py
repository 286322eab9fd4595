"""The feasible vectors of a decision, and whether any of them meet a need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from casewright.logic.coupling import Conflict, Coupling, Search
from casewright.logic.goals import Need
from casewright.logic.parts import Part
from casewright.logic.singular import independent_vectors
from casewright.logic.structure import Structure
from casewright.logic.table import Table
from casewright.runtime.deadline import Deadline

_MOST_ROWS = 1 << 16

Witness = tuple[int, ...]
"""The vector, or the two vectors, that meet a need."""


@dataclass(frozen=True, slots=True)
class Impossible:
    """A proof that no cases meet a need."""

    conflicts: tuple[Conflict, ...] | None = ()
    """Empty if the predicate's form is enough; None if there was no time to single them out."""


class Feasibility(Protocol):
    """What a criterion may ask about a decision."""

    structure: Structure
    deadline: Deadline

    def find(self, need: Need) -> Witness | Impossible | None: ...


class Space:
    def __init__(
        self,
        structure: Structure,
        deadline: Deadline,
        known: Sequence[int] = (),
        context: Part | None = None,
    ) -> None:
        """A `context` has all the atoms, and stands in place of the types and assumptions."""
        self.structure, self.deadline = structure, deadline
        self.coupling = Coupling(structure, deadline, context)
        self.known = self.tabulate(known)
        """The vectors of the cases that exist already."""
        self._found: dict[Need, Witness | Impossible | None] = {}
        self._searched: dict[Need, int] = {}

    def tabulate(self, vectors: Sequence[int]) -> Table:
        return Table(vectors, self.coupling.width)

    @cached_property
    def seeds(self) -> Table:
        """Feasible vectors that cost no search, and often are the whole answer."""
        return self.tabulate([*filter(self.coupling.admits, independent_vectors(self.structure))])

    @cached_property
    def table(self) -> Table | None:
        """Every feasible vector, or None if they cannot all be listed."""
        deadline, lists = self.deadline.share(0.3), []
        for part in self.coupling.parts:
            if (patterns := part.patterns(deadline)) is None:
                return None
            lists.append(patterns)
            if math.prod(map(len, lists)) > _MOST_ROWS:
                return None
        vectors = [0]
        for patterns in lists:
            vectors = [vector | pattern for pattern in patterns for vector in vectors]
        return self.tabulate(vectors)

    def find(self, need: Need) -> Witness | Impossible | None:
        """Vectors that meet `need`, or a proof that none do, or None for neither."""
        if need not in self._found:
            self._found[need] = self._find(need)
        return self._found[need]

    def doubt(self, need: Need) -> str:
        """Why `find` gave neither answer."""
        if size := self._searched.get(need):
            return f"none up to size {size}, and larger collections were not ruled out"
        decimal = " with decimal values" * all(part.piece.is_scalar for part in self.coupling.parts)
        return f"no case{decimal} was found, and none was ruled out"

    def _find(self, need: Need) -> Witness | Impossible | None:
        if found := self.known.vectors_for(need) or self.seeds.vectors_for(need):
            return found
        if self.table is None:
            return self.search(need)
        if found := self.table.vectors_for(need):
            return found
        if len(self.table.vectors) == 1 << self.coupling.width:
            return Impossible()
        return self.search(need) or Impossible(None)  # Proved already; the search finds out why.

    def search(self, need: Need) -> Witness | Impossible | None:
        """As `find`, by SAT alone. For a few needs that is cheaper than making the table."""
        if self.deadline.passed:
            return None
        search = Search(self.coupling, self.deadline.share(0.5))
        rows = search.meeting(need)
        answer = search.solve()
        if answer is None:
            self._searched[need] = search.searched_to
            return None
        return tuple(row.vector() for row in rows) if answer else Impossible((*search.culprits(),))
