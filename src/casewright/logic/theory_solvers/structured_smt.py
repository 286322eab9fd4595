"""The theory solver for collections, composites, unions and partial operators, by SMT."""

import itertools
from collections.abc import Sequence

from casewright.core.expressions import Compare, Const, Expr, Not, conjunction
from casewright.core.formulas import Cube
from casewright.core.operators import Unevaluable
from casewright.core.values import Inputs
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, IntegerFirstProblem, Sat, Unsat
from casewright.solve.smt.answers import replays
from casewright.solve.smt.structured import has_cardinality

_MOST_PATTERNS = 128
_QUERY_SHARE = 0.25
_PREFERENCE_SHARE = 0.08
"""The shares of a subject's time for one query, and for one that would only make a case better."""


class StructuredSolver(TheorySolver):
    def __init__(self, component: Component, deadline: Deadline) -> None:
        super().__init__(component)
        self._deadline = deadline
        minor = [assumption.expr for assumption in component.assumptions if assumption.minor]
        types = {variable.name: variable.type for variable in component.variables}
        self._problem = IntegerFirstProblem(types, component.exprs, minor=minor)
        self._witnesses: dict[int, Sat] = {}
        self._case_numbers = itertools.count(1)
        self._complete = False
        """Whether every feasible pattern has its witness."""
        self._refuted: list[Cube] = []
        self._unsettled: dict[Cube, Inconclusive] = {}

    def admits(self, cube: Cube) -> bool | None:
        if any(map(cube.holds, self._witnesses)):
            return True
        refuted = (Cube.of(cube.bits, core.mask & cube.mask) == core for core in self._refuted)
        if self._complete or any(refuted):
            return False
        if cube not in self._unsettled:
            answer = self._ask([self._literals(cube)], self._time_share(_QUERY_SHARE))
            if isinstance(answer, Sat):
                return True
            if isinstance(answer, Unsat):
                self._refuted.append(cube)
                return False
            self._unsettled[cube] = answer
        return None

    def searched_to(self, cube: Cube) -> int:
        return self._unsettled.get(cube, Inconclusive()).size

    def patterns(self, deadline: Deadline) -> list[int] | None:
        """All feasible patterns, asked for one by one until it is proved that none is left."""
        while not self._complete:
            known = (Not(self._literals(Cube(self.mask, witness))) for witness in self._witnesses)
            answer = self._ask([*known], deadline)
            if isinstance(answer, Inconclusive) or len(self._witnesses) > _MOST_PATTERNS:
                return None
            self._complete = isinstance(answer, Unsat)
        return sorted(self._witnesses)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        best = next(found for pattern, found in self._witnesses.items() if cube.holds(pattern))
        facts = self.component.constraints(self._literals(cube))
        for distance in distances:
            for near in (Compare("<=", distance, Const(most)) for most in (0, 1)):
                deadline = self._time_share(_PREFERENCE_SHARE)
                if has_cardinality(distance):  # The witness may have too little room for that.
                    found = self._problem.improve(best, facts, near, deadline)
                elif replays([near], best.inputs):
                    found = best
                else:
                    found = self._problem.within(best.bound, [*facts, near], deadline)
                if found:
                    best, facts = found, [*facts, near]
                    break
        deadline, grain = self._time_share(_PREFERENCE_SHARE), self.component.resolution
        tidy, varied = self._problem.simplify, next(self._case_numbers)
        inputs = tidy(facts, best, deadline, least=distances, varied=varied, grain=grain)
        return inputs if self._pattern(inputs) is not None else best.inputs

    def _time_share(self, share: float) -> Deadline:
        return Deadline(self._deadline.seconds * share, within=self._deadline)

    def _literals(self, cube: Cube) -> Expr:
        return conjunction(*self.component.literals(cube))

    def _pattern(self, inputs: Inputs) -> int | None:
        try:
            return self.pattern(inputs)
        except Unevaluable:
            return None

    def _ask(self, facts: list[Expr], deadline: Deadline) -> Sat | Unsat | Inconclusive:
        answer = self._problem.solve(self.component.constraints(*facts), deadline)
        if isinstance(answer, Sat):
            if (pattern := self._pattern(answer.inputs)) is None:
                return Inconclusive()
            self._witnesses[pattern] = answer
        return answer
