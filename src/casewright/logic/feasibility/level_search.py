"""Finds feasible vectors that have given levels, with one SAT problem for all such questions.

The solver is told what the levels imply, so that it seldom proposes a vector that no inputs give.
That only guides the search: the theory solvers admit each answer, and no failure here is a proof.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence

from casewright.core.definedness import total
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Expr, Gate, Not, names_in
from casewright.core.formulas import Cube, Formula, all_of, any_of, lowest_bit
from casewright.logic.boolean_structure import Structure, non_controlling
from casewright.logic.factors import level_ranges
from casewright.logic.feasibility.coupling import Coupling, VectorSearch
from casewright.logic.goals import LevelPair
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.covering_array import nearest_row


class LevelSearch:
    def __init__(self, structure: Structure, coupling: Coupling, deadline: Deadline) -> None:
        self._structure, self.factors = structure, level_ranges(structure.factors)
        self._by_name = {factor.name: factor for factor in structure.factors}
        self._search = VectorSearch(coupling, deadline)
        self._row, self._random = self._search.new_row(), random.Random(0)
        self._literals = [self._row.atoms[atom] for atom in structure.levels]
        self._found: list[int] = []
        self._having = defaultdict[tuple[Formula, int], int](int)
        """For a formula and a level, the set of the vectors found that meet both."""
        self._state_facts()

    def _state_facts(self) -> None:
        structure, require, literal = (
            self._structure,
            self._search.solver.require,
            self._row.literal,
        )
        for levels in self.factors:
            require(*(literals := [self._literals[level] for level in levels]))
            for one, other in itertools.combinations(literals, 2):
                require(-one, -other)
        for index, atom in enumerate(structure.own_atoms):
            if meaning := self._in_levels(atom):
                require(-literal(meaning ^ structure.value(index)))
        for assumption in structure.decision.assumptions:
            if meaning := self._in_levels(assumption.expr):
                require(literal(meaning))

    def _in_levels(self, expr: Expr) -> Formula | None:
        """A predicate as a formula over the levels, if they decide it."""
        if isinstance(expr, Not):
            return (inner := self._in_levels(expr.operand)) and ~inner
        if isinstance(expr, Gate):
            if len(parts := [*filter(None, map(self._in_levels, expr.operands))]) < len(
                expr.operands
            ):
                return None
            if expr.kind in ("xor", "iff"):
                return (parts[0] ^ parts[1]).equals(expr.kind == "xor")
            idle = all_of(map(Formula.equals, parts, non_controlling(expr)))
            return idle.equals(expr.kind == "and")
        factor = self._by_name.get(names[0]) if len(names := names_in(expr)) == 1 else None
        if not factor or (factor.uniform is not None and expr not in factor.uniform):
            return None
        true = (each for each in factor.levels if evaluate(total(expr), {factor.name: each.sample}))
        return any_of(self._structure.value(self._structure.index[each.atom]) for each in true)

    def solve(self, levels: Sequence[int], where: Formula) -> int | frozenset[int]:
        """A vector with these levels in which `where` holds, or else the levels to blame."""
        literals = [self._literals[level] for level in levels]
        if answer := self._search.solve([self._row.literal(where), *literals]):
            return self._row.vector()
        core = {*literals} if answer is None else self._search.solver.core()
        return frozenset(level for level in levels if self._literals[level] in core)

    def row_with(self, levels: Sequence[int], where: Formula) -> list[int] | frozenset[int]:
        """As `solve`, with all the levels of the vector."""
        answer = self.solve(levels, where)
        return answer if isinstance(answer, frozenset) else self.levels_of(answer)

    def levels_of(self, vector: int) -> list[int]:
        spend(len(self._structure.levels) / 10)
        return [level for level, atom in enumerate(self._structure.levels) if vector >> atom & 1]

    def extended(self, vector: int) -> int | None:
        """A vector of the atoms that are no levels, with levels that suit it."""
        own = (1 << len(self._structure.own_atoms)) - 1
        answer = self.solve((), Cube(own, vector).formula())
        return None if isinstance(answer, frozenset) else answer

    def vector_with(self, pair: LevelPair) -> int | None:
        """A vector that has a pair. Its other levels are random, so that it serves later pairs."""
        first, second, where = pair
        if known := self._having[where, first] & self._having[where, second]:
            return self._found[lowest_bit(known)]
        if isinstance(self.solve((first, second), where), frozenset):
            return None
        others = (levels for levels in self.factors if first not in levels and second not in levels)
        wanted = [first, second, *map(self._random.choice, others)]
        if not nearest_row(lambda levels, _: self.row_with(levels, where), wanted, None, pair[:2]):
            return None
        for level in self.levels_of(vector := self._row.vector()):
            self._having[where, level] |= 1 << len(self._found)
        self._found.append(vector)
        return vector
