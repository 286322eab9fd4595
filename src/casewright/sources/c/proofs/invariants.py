"""The statements about variables that can be invariants of a loop, or of a unit between calls."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, assert_never

from casewright.model.c_types import PointerType
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.proofs.places import Place


class Atom(NamedTuple):
    """A test of a place. `&` and `%` test that their result is 0."""

    place: Place
    operator: Literal["<=", "==", "&", "%"]
    operand: Place | int
    is_true: bool = True

    @property
    def negated(self) -> "Atom":
        return self._replace(is_true=not self.is_true)

    @property
    def places(self) -> tuple[Place, ...]:
        return (self.place,) if isinstance(self.operand, int) else (self.place, self.operand)

    def term(self, smt: IntervalBuilder, value: Callable[[Place], Term]) -> Term:
        a = value(self.place)
        b = self.operand if isinstance(self.operand, int) else value(self.operand)
        match self.operator:
            case "<=":
                test = smt.at_most(a, b)
            case "==":
                test = smt.equal(a, b)
            case "&":
                test = smt.equal(smt.bitwise("&", a, b), 0)
            case "%":
                test = smt.equal(smt.crem(a, b), 0)
            case _:
                assert_never(self.operator)
        return test if self.is_true else smt.not_(test)

    def __str__(self) -> str:
        name, equals = self.place.name, "==" if self.is_true else "!="
        operand = self.operand if isinstance(self.operand, int) else self.operand.name
        match self.operator:
            case "<=" if self.is_true:
                return f"{name} <= {operand}"
            case "<=":
                return (
                    f"{name} >= {operand + 1}"
                    if isinstance(operand, int)
                    else f"{name} > {operand}"
                )
            case "==":
                is_pointer = isinstance(self.place.type, PointerType)
                return f"{name} {equals} {'NULL' if is_pointer else operand}"
            case "&":
                return f"({name} & {operand:#x}) {equals} 0"
            case "%":
                return f"{name} % {operand} {equals} 0"
            case _:
                assert_never(self.operator)


Invariant = tuple[Atom, ...]
"""At least one of these is true."""


def places_of(invariants: Iterable[Invariant]) -> dict[Place, None]:
    return {place: None for each in invariants for atom in each for place in atom.places}


def strongest(invariants: Iterable[Invariant]) -> list[Invariant]:
    """The invariants, without those that plainly follow from another."""
    invariants = list(invariants)
    known = {each[0] for each in invariants if len(each) == 1}
    tightest: dict[tuple[Place, bool], int] = {}
    for place, operator, limit, is_upper in (each[0] for each in invariants if len(each) == 1):
        if operator == "<=" and isinstance(limit, int):
            other = tightest.get((place, is_upper), limit)
            tightest[place, is_upper] = min(limit, other) if is_upper else max(limit, other)

    def is_needed(invariant: Invariant) -> bool:
        if len(invariant) > 1:
            return known.isdisjoint(invariant)
        place, operator, operand, is_true = invariant[0]
        if operator == "<=" and isinstance(operand, int):
            return tightest[place, is_true] == operand
        if operator == "==" and isinstance(operand, int) and not is_true:
            below, top = (
                tightest.get((place, False), place.low - 1),
                tightest.get((place, True), place.high),
            )
            return below < operand <= top
        return True

    return [*filter(is_needed, invariants)]
