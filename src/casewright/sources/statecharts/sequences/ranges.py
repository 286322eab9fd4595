"""Finite types for the numbers of some machines, and what a search loses by them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from casewright.core import limits
from casewright.core.expressions import (
    Compare,
    Const,
    Expr,
    Member,
    Var,
    children,
    conditions_in,
    names_in,
)
from casewright.core.types import Enumeration, Number, Type
from casewright.core.values import Numeric, decimal_places, is_number
from casewright.model.statecharts.designs import Assign, Quantity
from casewright.sources.statecharts.guesses import missed_values
from casewright.sources.statecharts.sequences.teams import actions_of
from casewright.sources.statecharts.system import System

_SLACK = 8
"""How far a guessed range is widened at least, so that a counter can step over its last mark."""


def unbounded(own: Quantity) -> Quantity:
    """Without the range that was guessed for it."""
    if own.declared or not isinstance(own.type, Number):
        return own
    return replace(own, type=Number(own.type.integral))


class Ranges:
    def __init__(self, system: System, quantities: Iterable[Quantity]) -> None:
        self._system, self._assigns = system, actions_of(system, system.charts, Assign)
        self.narrowed: list[str] = []
        """The variables for which an overflow may only mean that the search stops there."""
        self.sampled: list[str] = []
        """The inputs whose values do not stand for all that they can have."""
        self.fractions: dict[str, Numeric] = {}
        """For an input that is only guessed to be whole: a fraction that the guards tell apart."""
        self.quantities = [
            replace(quantity, type=self._finite(quantity)) for quantity in quantities
        ]

    def _finite(self, own: Quantity) -> Type:
        if not isinstance(own.type, Number):
            self.narrowed += [] if own.declared or own.role != "variable" else [own.name]
            return own.type
        marks = {own.initial, own.type.low, own.type.high, *self._system.quantities.marks[own.name]}
        finite = self._variable if own.role == "variable" else self._input
        return finite(own, own.type, {*filter(is_number, marks)})

    def _variable(self, own: Quantity, declared: Number, marks: set[Numeric]) -> Type:
        if own.declared and _is_small(declared):
            return declared
        self.narrowed.append(own.name)
        if not own.declared and declared.high is not None and declared.low is not None:
            slack = max(_SLACK, (declared.high - declared.low) // 8)
            declared = replace(declared, low=declared.low - slack, high=declared.high + slack)
        if _is_small(declared):
            return declared
        stores = (each.value for each in self._assigns if each.variable == own.name)
        spacing, start = declared.spacing or _resolution(marks), own.initial
        assert is_number(start)
        steps = range(-_SLACK, limits.VARIABLE_VALUES // 4) if names_in(*stores) else ()
        return _sample(own, marks, {declared.cast(start + step * spacing) for step in steps})

    def _input(self, own: Quantity, declared: Number, marks: set[Numeric]) -> Type:
        """One that is only compared with constants needs just the values at and beside them."""
        guards = (each for own in self._system.guards.values() for each in conditions_in(own))
        uses = [guard for guard in guards if own.name in names_in(guard)]
        stores = [each.value for each in self._assigns if own.name in names_in(each.value)]
        if stores or not all(map(is_constant_test, uses)):
            if own.declared and _is_small(declared):
                return declared
            self.sampled.append(own.name)
        others = map(self._system.quantities.all.get, names_in(*uses, *stores))
        types = (each.type for each in others if each and isinstance(each.type, Number))
        ends = (end for each in types for end in (each.low, each.high) if end is not None)
        sample = _sample(own, {*marks, *ends}, set())
        if own.name in self._system.quantities.maybe_fractional:
            for value in missed_values(self._system, own.name, filter(is_number, sample.values)):
                self.fractions.setdefault(own.name, value)
        return sample


def _sample(own: Quantity, marks: set[Numeric], more: set[Numeric]) -> Enumeration:
    """The values at and beside the marks, and `more`. The plainest come first."""
    allowed, marks = unbounded(own).type, {0, *marks}
    assert isinstance(allowed, Number)
    spacing = allowed.spacing or _resolution(marks)
    values = {value for mark in marks for value in allowed.around(mark, spacing)}
    values |= {each for each in more if each in allowed}
    return Enumeration((*sorted(values, key=lambda e: (e != own.initial, e < 0, abs(e))),))


def _is_small(declared: Number) -> bool:
    if declared.low is None or declared.high is None or not declared.spacing:
        return False
    return (declared.high - declared.low) // declared.spacing < limits.VARIABLE_VALUES


def is_constant_test(condition: Expr) -> bool:
    others: Sequence[Expr] = [
        child for child in children(condition) if not isinstance(child, Const)
    ]
    return isinstance(condition, Compare | Member) and [*map(type, others)] == [Var]


def _resolution(marks: Collection[Numeric]) -> Fraction:
    """The last decimal place written; or the next, if that leaves no room between two marks."""
    step = Fraction(1, 10 ** max([1, *(decimal_places(mark) or 0 for mark in marks)]))
    return step / 10 if any(mark + step in marks for mark in marks) else step
