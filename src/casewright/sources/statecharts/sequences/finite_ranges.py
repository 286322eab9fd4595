"""Finite types for the numeric variables and inputs, and what a search loses by them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from fractions import Fraction
from typing import assert_never

from casewright.core.expressions import conditions_in, constants_in, names_in
from casewright.core.machine.numbers import MachineFloat
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Numeric, decimal_places, is_number
from casewright.model.statecharts.semantics import Assign, StateVariable
from casewright.sources.statecharts.semantics.components import actions_of, unbounded
from casewright.sources.statecharts.semantics.missed_values import missed_values
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.sequences.guard_decisions import is_constant_test
from casewright.sources.statecharts.verify.value_lists import is_finite

_Finite = Number | Enumeration
_SLACK = 8
"""How far a guessed range is widened at least, so that a counter can step over its last mark."""
_COUNTED = 1024
"""How far the search follows a counter that has no range."""


class FiniteRanges:
    """Some `variables` with finite types, and which of them lose values by that."""

    def __init__(self, system: System, variables: Iterable[StateVariable]) -> None:
        self._system, self._assigns = system, actions_of(system, Assign)
        self.narrowed: list[str] = []
        """The variables for which an overflow may only mean that the search stops there."""
        self.sampled: list[str] = []
        """The inputs whose values do not stand for all that they can have."""
        self.fractions: dict[str, Numeric] = {}
        """For an input that is only guessed to be whole: a fraction that the guards tell apart."""
        self.variables = [replace(given, type=self._finite(given)) for given in variables]

    def _finite(self, variable: StateVariable) -> ClosedScalar:
        name, declared, is_stored = variable.name, variable.type, variable.role == "variable"
        match declared:
            case Boolean() | Enumeration():
                self.narrowed += [name] if is_stored and not variable.declared else []
                return declared
            case Number(_, low, high):
                marks = {variable.initial, low, high}
                marks.update(self._system.variables.related_constants[name])
                finite = self._variable if is_stored else self._input
                return finite(variable, declared, {*filter(is_number, marks)})
            case _:
                assert_never(declared)

    def _variable(self, variable: StateVariable, declared: Number, marks: set[Numeric]) -> _Finite:
        if variable.declared and is_finite(declared):
            return declared
        self.narrowed.append(variable.name)
        if not variable.declared and declared.high is not None and declared.low is not None:
            slack = max(_SLACK, (declared.high - declared.low) // 8)
            declared = replace(declared, low=declared.low - slack, high=declared.high + slack)
        if is_finite(declared):
            return declared
        stores = (assign.value for assign in self._assigns if assign.variable == variable.name)
        spacing, start = declared.spacing or _resolution(marks), variable.initial
        assert is_number(start)
        steps = range(-_SLACK, _COUNTED) if names_in(*stores) else ()
        return _sample(variable, marks, {declared.cast(start + step * spacing) for step in steps})

    def _input(self, variable: StateVariable, declared: Number, marks: set[Numeric]) -> _Finite:
        """An input's finite type. If it meets only constants, the values around them will do."""
        name, system = variable.name, self._system
        tests = (test for guard in system.tests for test in conditions_in(guard))
        uses = [test for test in tests if name in names_in(test)]
        stores = [assign.value for assign in self._assigns if name in names_in(assign.value)]
        if stores or not all(map(is_constant_test, uses)):
            if variable.declared and is_finite(declared):
                return declared
            self.sampled.append(name)
        others = map(self._system.variables.all.get, names_in(*uses, *stores))
        types = (other.type for other in others if other and isinstance(other.type, Number))
        ends = (end for number in types for end in (number.low, number.high) if end is not None)
        sample = _sample(variable, {*marks, *ends, *filter(is_number, constants_in(*uses))}, set())
        if name in system.variables.maybe_fractional:
            for value in missed_values(system, name, filter(is_number, sample.values)):
                self.fractions.setdefault(name, value)
        return sample


def _sample(variable: StateVariable, marks: set[Numeric], more: set[Numeric]) -> Enumeration:
    """The values at and beside the marks, and `more`. The plainest come first."""
    allowed, marks = unbounded(variable).type, {0, *marks}
    assert isinstance(allowed, Number)
    spacing = allowed.spacing or _resolution(marks)
    values = {value for mark in marks for value in allowed.around(mark, spacing)}
    if isinstance(held := allowed.machine, MachineFloat) and not allowed.step:
        coarse = (mark for mark in marks if held.nearest(mark + spacing) == held.nearest(mark))
        more = more.union(*map(held.neighbours, coarse))
    values |= {value for value in more if value in allowed}
    return Enumeration((*sorted(values, key=lambda v: (v != variable.initial, v < 0, abs(v))),))


def _resolution(marks: Collection[Numeric]) -> Fraction:
    """The last decimal place written; or the next, if that leaves no room between two marks."""
    step = Fraction(1, 10 ** max([1, *(decimal_places(mark) or 0 for mark in marks)]))
    return step / 10 if any(mark + step in marks for mark in marks) else step
