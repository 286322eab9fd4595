"""A part that has collections, composites, unions or partial operators."""

import itertools
from collections.abc import Sequence

from casewright.core.expressions import (
    Compare,
    Const,
    Expr,
    Not,
    Operation,
    conjunction,
    walk,
    with_bodies,
)
from casewright.core.formulas import Cube
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs
from casewright.logic.parts.base import Part, Piece
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible, Unsettled, WholeFirstProblem

_MOST_PATTERNS = 128
_QUERY_SHARE = 0.25
_WISH_SHARE = 0.08
"""Of a subject's time, for one query; and for one that would only make a case better."""


def _counts(expr: Expr) -> bool:
    nodes = walk(*with_bodies([expr]))
    return any(isinstance(node, Operation) and node.name in ("card", "len") for node in nodes)


class StructuredPart(Part):
    def __init__(self, piece: Piece, deadline: Deadline) -> None:
        super().__init__(piece)
        self._deadline = deadline
        minor = [assumption.expr for assumption in piece.assumptions if assumption.minor]
        types = {variable.name: variable.type for variable in piece.variables}
        self._problem = WholeFirstProblem(types, piece.exprs, minor=minor)
        self._witnesses: dict[int, Found] = {}
        self._cases = itertools.count(1)
        self._complete = False
        """Whether every feasible pattern has its witness."""
        self._refuted: list[Cube] = []
        self._unsettled: dict[Cube, Unsettled] = {}

    def admits(self, cube: Cube) -> bool | None:
        if any(map(cube.holds, self._witnesses)):
            return True
        refuted = (Cube.of(cube.bits, core.mask & cube.mask) == core for core in self._refuted)
        if self._complete or any(refuted):
            return False
        if cube not in self._unsettled:
            answer = self._ask([self._literals(cube)], self._slice(_QUERY_SHARE))
            if isinstance(answer, Found):
                return True
            if isinstance(answer, Impossible):
                self._refuted.append(cube)
                return False
            self._unsettled[cube] = answer
        return None

    def searched_to(self, cube: Cube) -> int:
        return self._unsettled.get(cube, Unsettled()).size

    def patterns(self, deadline: Deadline) -> list[int] | None:
        """Asks for one more pattern, until it is proved that there is none."""
        while not self._complete:
            known = (Not(self._literals(Cube(self.mask, witness))) for witness in self._witnesses)
            answer = self._ask([*known], deadline)
            if isinstance(answer, Unsettled) or len(self._witnesses) > _MOST_PATTERNS:
                return None
            self._complete = isinstance(answer, Impossible)
        return sorted(self._witnesses)

    def choose(self, cube: Cube, gaps: Sequence[Expr]) -> Inputs:
        best = next(found for pattern, found in self._witnesses.items() if cube.holds(pattern))
        facts = self.piece.constraints(self._literals(cube))
        for gap in gaps:
            for wish in (Compare("<=", gap, Const(most)) for most in (0, 1)):
                deadline = self._slice(_WISH_SHARE)
                if _counts(gap):  # It may need larger collections than the witness has room for.
                    found = self._problem.improve(best, facts, wish, deadline)
                else:
                    found = self._problem.within(best.room, [*facts, wish], deadline)
                if found:
                    best, facts = found, [*facts, wish]
                    break
        deadline, grain, varied = self._slice(_WISH_SHARE), self.piece.resolution, next(self._cases)
        inputs = self._problem.tidy(facts, best, deadline, least=gaps, varied=varied, grain=grain)
        return inputs if self._pattern(inputs) is not None else best.inputs

    def _slice(self, share: float) -> Deadline:
        return Deadline(self._deadline.seconds * share, within=self._deadline)

    def _literals(self, cube: Cube) -> Expr:
        return conjunction(*self.piece.literals(cube))

    def _pattern(self, inputs: Inputs) -> int | None:
        try:
            return self.pattern(inputs)
        except Unevaluable:
            return None

    def _ask(self, facts: list[Expr], deadline: Deadline) -> Found | Impossible | Unsettled:
        answer = self._problem.solve(self.piece.constraints(*facts), deadline)
        if isinstance(answer, Found):
            if (pattern := self._pattern(answer.inputs)) is None:
                return Unsettled()
            self._witnesses[pattern] = answer
        return answer
