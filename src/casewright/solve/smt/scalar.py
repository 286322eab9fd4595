"""Solves constraints over truth values, numbers and enumerations, which need no search by size."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import assert_never, cast

from casewright.core.expressions import Expr
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Inputs, Value
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.bounded import BoundedEncoding, SizeBound
from casewright.solve.smt.expression_encoder import ExpressionEncoder
from casewright.solve.smt.queries import find_solution
from casewright.solve.smt.terms import Term, TermBuilder


class ScalarProblem:
    """Some scalar variables, about which many queries can be asked."""

    def __init__(
        self, types: Mapping[str, ClosedScalar], encoding: BoundedEncoding | None = None
    ) -> None:
        if not encoding:
            builder = TermBuilder(Deadline(math.inf), is_scalar=True)
            encoding = BoundedEncoding(builder, SizeBound(0, 0), texts=())
        self._types, self._smt = types, encoding.smt
        self._encoder = ExpressionEncoder(encoding, types)
        self._terms = {name: self._encoder.variable(name).as_number() for name in types}
        self._facts: dict[int, tuple[Expr, Term]] = {}
        self._grids: dict[Fraction, list[Term]] = {}

    def solve(
        self, constraints: Iterable[Expr], deadline: Deadline, *, grid: Fraction | None = None
    ) -> Inputs | NoValues:
        """Values that meet `constraints`. With a `grid`, reals without a step are its multiples."""
        facts = [*map(self._holds, constraints), *(self._on_grid(grid) if grid else ())]
        values = find_solution(self._encoder, facts, deadline, series=0)
        if isinstance(values, NoValues):
            return values
        return {name: _typed(values[name], declared) for name, declared in self._types.items()}

    def _holds(self, constraint: Expr) -> Term:
        # Queries repeat their constraints. A key by identity spares hashing each tree again.
        if (known := self._facts.get(id(constraint))) is None:
            known = self._facts[id(constraint)] = constraint, self._encoder.holds(constraint)
        return known[1]

    def _on_grid(self, grid: Fraction) -> list[Term]:
        """The facts that each real without a step is a multiple of `grid`."""
        smt = self._smt
        if grid not in self._grids:
            self._grids[grid] = [
                smt.equal(self._terms[name], smt.times(grid, smt.fresh("Int")))
                for name, declared in self._types.items()
                if isinstance(declared, Number) and declared.spacing is None
            ]
        return self._grids[grid]


def _typed(value: Value, declared: ClosedScalar) -> Value:
    """The solver's value as the type spells it. To the solver, 2 and 2.0 are one number."""
    match declared:
        case Boolean():
            return value
        case Number():
            return declared.cast(cast(Fraction, value))
        case Enumeration(values):
            return values[values.index(value)]
        case _:
            assert_never(declared)
