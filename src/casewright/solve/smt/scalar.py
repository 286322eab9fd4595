"""Solves constraints over truth values, numbers and enumerations, which need no search by size."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction

from casewright.core.expressions import Expr
from casewright.core.types import Enumeration, FiniteText, Number
from casewright.core.values import Inputs
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.encoder import Encoder
from casewright.solve.smt.slots import Room, Slots
from casewright.solve.smt.solutions import solution
from casewright.solve.smt.terms import Term, Terms


class ScalarProblem:
    """Some typed variables, about which many queries can be asked."""

    def __init__(self, types: Mapping[str, FiniteText]) -> None:
        self._types = types
        self._slots = Slots(Terms(Deadline(math.inf)), Room(0, 0), texts=())
        self._encoder = Encoder(self._slots, types)
        self._terms = {name: self._slots.term(self._encoder.variable(name)) for name in types}
        self._grids: dict[Fraction, list[Term]] = {}

    def solve(
        self, constraints: Iterable[Expr], deadline: Deadline, *, grid: Fraction | None = None
    ) -> Inputs | NoValues:
        """Values that meet `constraints`. With a `grid`, reals without a step are its multiples."""
        facts = [*map(self._encoder.true, constraints), *(self._on_grid(grid) if grid else ())]
        found = solution(self._encoder, facts, deadline, series=0)
        if isinstance(found, NoValues):
            return found
        # The solver's 2 and 2.0 are one number, which an enumeration spells in its own way.
        return {
            name: own.values[own.values.index(found[name])]
            if isinstance(own, Enumeration)
            else found[name]
            for name, own in self._types.items()
        }

    def _on_grid(self, grid: Fraction) -> list[Term]:
        t = self._slots.t
        if grid not in self._grids:
            self._grids[grid] = [
                t.equal(self._terms[name], t.times(grid, t.unknown("Int")))
                for name, declared in self._types.items()
                if isinstance(declared, Number) and declared.spacing is None
            ]
        return self._grids[grid]
