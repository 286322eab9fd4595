"""Numbers that may be integers: proofs allow them fractions, and solutions avoid those."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

from casewright.core import types
from casewright.core.expressions import Expr
from casewright.core.types import Type
from casewright.core.values import Inputs
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import Answer, NoValues, Sat, replays
from casewright.solve.smt.bounded import SizeBound
from casewright.solve.smt.structured import StructuredProblem


def _with_integers(declared: Type) -> Type:
    """The type with an integer for each number in it that prefers whole values."""
    match declared:
        case types.Number(prefers_whole=True):
            return replace(declared, integral=True, prefers_whole=False)
        case types.SetOf(element) | types.SeqOf(element):
            return replace(declared, element=_with_integers(element))
        case types.MapOf(key, value):
            return types.MapOf(_with_integers(key), _with_integers(value))
        case types.Composite(parts=parts):
            return replace(declared, parts=tuple(map(_with_integers, parts)))
        case types.OneOf(members):
            return types.OneOf(tuple(map(_with_integers, members)))
        case types.Number() | types.Boolean() | types.Enumeration() | types.String():
            return declared
        case types.Char() | types.Singleton() | types.Anything() | types.Named():
            return declared
        case _:
            assert_never(declared)


class IntegerFirstProblem:
    """A `StructuredProblem` that asks about integers first, and about reals where none will do."""

    def __init__(
        self, inputs: Mapping[str, Type], about: Sequence[Expr] = (), *, minor: Sequence[Expr] = ()
    ) -> None:
        self._types, self._about, self._minor = inputs, about, minor
        narrowed = ((name, _with_integers(declared)) for name, declared in inputs.items())
        self._narrowed = {name: narrow for name, narrow in narrowed if narrow != inputs[name]}
        self._problems: dict[frozenset[str], StructuredProblem] = {}

    def solve(
        self, constraints: Sequence[Expr], deadline: Deadline, *, unchecked: Sequence[Expr] = ()
    ) -> Answer:
        """Inputs that make each constraint true, with fractions only where they are needed."""

        def ask(integers: set[str], deadline: Deadline) -> Answer:
            return self._problem(integers).solve(constraints, deadline, unchecked=unchecked)

        answer = ask({*self._narrowed}, deadline.share(0.6)) if self._narrowed else None
        if isinstance(answer, Sat):
            return answer
        answer = ask(set(), deadline)
        for name in self._narrowed:  # Not all of them need a fraction.
            if isinstance(answer, Sat) and name not in (integers := self._integers_in(answer)):
                better = ask({*integers, name}, deadline.share(0.3))
                answer = better if isinstance(better, Sat) else answer
        return answer

    def improve(
        self, found: Sat, constraints: Sequence[Expr], preference: Expr, deadline: Deadline
    ) -> Sat | None:
        """A solution that also meets `preference`, which is `found` itself if that does."""
        if replays([preference], found.inputs):
            return found
        answer = self._problem(self._integers_in(found)).solve([*constraints, preference], deadline)
        return answer if isinstance(answer, Sat) else None

    def within(
        self, bound: SizeBound, constraints: Sequence[Expr], deadline: Deadline
    ) -> Sat | None:
        """A solution within `bound`. Only integers are tried, as finding none proves nothing."""
        problem = self._problem({*self._narrowed})
        inputs, _ = problem.solve_bounded(bound, constraints, deadline)
        if isinstance(inputs, NoValues) or not problem.replays(constraints, inputs):
            return None
        return Sat(inputs, bound)

    def simplify(
        self,
        constraints: Sequence[Expr],
        found: Sat,
        deadline: Deadline,
        *,
        least: Sequence[Expr] = (),
        varied: int = 0,
        grain: Fraction = Fraction(1, 10),
    ) -> Inputs:
        problem = self._problem(self._integers_in(found))
        return problem.simplify(
            constraints, found, deadline, least=least, varied=varied, grain=grain
        )

    def _integers_in(self, found: Sat) -> set[str]:
        """The variables that could have had a fraction in a solution, and have none."""
        return {name for name, narrow in self._narrowed.items() if found.inputs[name] in narrow}

    def _problem(self, integers: set[str]) -> StructuredProblem:
        """The problem in which these variables are integers."""
        if (key := frozenset(integers)) not in self._problems:
            declared = {**self._types, **{name: self._narrowed[name] for name in integers}}
            self._problems[key] = StructuredProblem(declared, self._about, minor=self._minor)
        return self._problems[key]
