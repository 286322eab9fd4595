"""Numbers that may be whole: proofs allow them fractions, and solutions avoid those."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from casewright.core.expressions import Expr
from casewright.core.types import Composite, MapOf, Number, OneOf, SeqOf, SetOf, Type
from casewright.core.values import Inputs
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import Found, Impossible, Unsettled, replays
from casewright.solve.smt.problem import Problem
from casewright.solve.smt.slots import Room


def _with_integers(declared: Type) -> Type:
    """The type with an integer for each number in it that prefers whole values."""
    match declared:
        case Number(prefers_whole=True):
            return replace(declared, integral=True, prefers_whole=False)
        case SetOf(element) | SeqOf(element):
            return replace(declared, element=_with_integers(element))
        case MapOf(key, value):
            return MapOf(_with_integers(key), _with_integers(value))
        case Composite(parts=parts):
            return replace(declared, parts=tuple(map(_with_integers, parts)))
        case OneOf(members):
            return OneOf(tuple(map(_with_integers, members)))
    return declared


class WholeFirstProblem:
    """A `Problem` that asks about integers first, and about reals only where none will do."""

    def __init__(
        self, types: Mapping[str, Type], about: Sequence[Expr] = (), *, minor: Sequence[Expr] = ()
    ) -> None:
        self._types, self._about, self._minor = types, about, minor
        narrowed = {name: _with_integers(declared) for name, declared in types.items()}
        self._whole = {name: own for name, own in narrowed.items() if own != types[name]}
        self._problems: dict[frozenset[str], Problem] = {}

    def solve(
        self, constraints: Sequence[Expr], deadline: Deadline, *, unchecked: Sequence[Expr] = ()
    ) -> Found | Impossible | Unsettled:
        def ask(whole: set[str], deadline: Deadline) -> Found | Impossible | Unsettled:
            return self._problem(whole).solve(constraints, deadline, unchecked=unchecked)

        if self._whole and isinstance(answer := ask({*self._whole}, deadline.share(0.6)), Found):
            return answer
        answer = ask(set(), deadline)
        for name in self._whole:  # Not all of them need a fraction.
            if isinstance(answer, Found) and name not in (whole := self._whole_in(answer)):
                better = ask({*whole, name}, deadline.share(0.3))
                answer = better if isinstance(better, Found) else answer
        return answer

    def improve(
        self, found: Found, constraints: Sequence[Expr], wish: Expr, deadline: Deadline
    ) -> Found | None:
        """A solution that also meets `wish`, which is `found` itself if that does."""
        if replays([wish], found.inputs):
            return found
        answer = self._problem(self._whole_in(found)).solve([*constraints, wish], deadline)
        return answer if isinstance(answer, Found) else None

    def within(self, room: Room, constraints: Sequence[Expr], deadline: Deadline) -> Found | None:
        """Only whole values are tried, since nothing is concluded from finding none."""
        return self._problem({*self._whole}).within(room, constraints, deadline)

    def tidy(
        self,
        constraints: Sequence[Expr],
        found: Found,
        deadline: Deadline,
        *,
        least: Sequence[Expr] = (),
        varied: int = 0,
        grain: Fraction = Fraction(1, 10),
    ) -> Inputs:
        problem = self._problem(self._whole_in(found))
        return problem.tidy(constraints, found, deadline, least=least, varied=varied, grain=grain)

    def _whole_in(self, found: Found) -> set[str]:
        return {name for name, own in self._whole.items() if found.inputs[name] in own}

    def _problem(self, whole: set[str]) -> Problem:
        """The problem in which the `whole` variables have integers."""
        if (key := frozenset(whole)) not in self._problems:
            types = {**self._types, **{name: self._whole[name] for name in whole}}
            self._problems[key] = Problem(types, self._about, minor=self._minor)
        return self._problems[key]
