"""Separates what an expression changes, and what it needs to be defined, from its value."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    TRUE,
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Not,
    Var,
)
from casewright.core.machine.numbers import Conversion
from casewright.core.printing import show
from casewright.core.types import Boolean, Number
from casewright.model.statecharts.semantics import Action, Assign, If, Stop, rewritten_actions
from casewright.sources.statecharts.action_language.expressions import LabelScope

Elements = list[tuple[Expr, str]]
"""The variables that a place can be, each with the condition under which it is."""


class DefinednessCheck(NamedTuple):
    """A condition without which an expression has no value, and what then happens."""

    condition: Expr
    otherwise: Stop


@dataclass(frozen=True, slots=True)
class PureExpression:
    """An expression's value, in terms of the variables as they were before its `effects`."""

    value: Expr
    effects: tuple[Action, ...] = ()
    requirements: tuple[DefinednessCheck, ...] = ()

    def rewritten(self, change: Callable[[Expr], Expr]) -> "PureExpression":
        """A copy with `change` applied to each of its expressions."""
        needs = (need._replace(condition=change(need.condition)) for need in self.requirements)
        return PureExpression(
            change(self.value), rewritten_actions(self.effects, change), (*needs,)
        )


def checked(requirements: Iterable[DefinednessCheck], *actions: Action) -> tuple[Action, ...]:
    """The actions, which run only if the requirements are met."""
    for condition, stop in reversed([*requirements]):
        actions = (stop,) if condition == exp.FALSE else (If(condition, actions, (stop,)),)
    return actions


def without_side_effects(expr: Expr, scope: LabelScope) -> PureExpression:
    """An expression's value, effects and requirements. If their order is in doubt, it stops."""
    separator = _Separator(scope)
    value = separator.value(expr, TRUE)
    try:
        effects = (*separator.effects(),)
    except CycleError:
        effects, separator.is_ambiguous = (), True
    if separator.is_ambiguous:
        names = ", ".join(f"`{name}`" for name in dict.fromkeys(separator.written))
        stop = Stop(
            "unmodelled", f"one expression changes {names} in an order that is not modelled"
        )
        return PureExpression(value, (), (DefinednessCheck(exp.FALSE, stop),))
    return PureExpression(value, effects, (*dict.fromkeys(separator.requirements),))


def assignment_of(name: str, value: Expr, scope: LabelScope) -> tuple[Action, ...]:
    """The actions that give a variable the value of an expression, which may change others."""
    pure = without_side_effects(Apply("store", (Var(name), value), (None, False)), scope)
    return checked(pure.requirements, *pure.effects)


class _Write(NamedTuple):
    place: Elements
    value: Expr
    when: Expr


@dataclass(slots=True)
class _Separator:
    """Evaluates an expression symbolically from left to right, and records what it assigns."""

    scope: LabelScope
    requirements: list[DefinednessCheck] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    is_ambiguous: bool = False
    _writes: list[_Write] = field(default_factory=list)
    _current: dict[str, Expr] = field(default_factory=dict)

    def value(self, expr: Expr, when: Expr) -> Expr:
        """The value of an expression that is evaluated where `when` holds."""
        match expr:
            case Var(name):
                return self._current.get(name, expr)
            case Apply("index"):
                return self._read(self._place(expr, when))
            case Apply("store", (target, operand), (sign, is_postfix)):
                place, value = self._place(target, when), self.value(operand, when)
                old = self._read(place)
                new = self._write(place, Apply(sign, (old, value)) if sign else value, when)
                return old if is_postfix else new
            case Gate("and" | "or" as kind, operands):
                values = []
                for operand in operands:
                    values.append(value := self.value(operand, when))
                    when = exp.conjunction(when, value if kind == "and" else Not(value))
                return replace(expr, operands=(*values,))
            case Conditional(test, then, otherwise):
                test = self.value(test, when)
                then = self.value(then, exp.conjunction(when, test))
                return Conditional(
                    test, then, self.value(otherwise, exp.conjunction(when, Not(test)))
                )
        return exp.with_children(expr, [self.value(child, when) for child in exp.children(expr)])

    def _place(self, target: Expr, when: Expr) -> Elements:
        if isinstance(target, Var):
            return [(TRUE, target.name)]
        assert isinstance(target, Apply)
        array, indices = target.detail, [self.value(index, when) for index in target.arguments]
        choices: list[list[tuple[Expr, object]]] = []
        for index, length in zip(indices, self.scope.arrays[array], strict=True):
            fixed = try_evaluate(index, {}) if isinstance(index, Const) else None
            if fixed in range(length):
                choices.append([(TRUE, fixed)])
                continue
            inside = exp.conjunction(
                Compare(">=", index, Const(0)), Compare("<", index, Const(length))
            )
            stop = Stop(
                "undefined", f"`{show(index, 'c')}` is outside the {length} elements of `{array}`"
            )
            self.requirements.append(
                DefinednessCheck(exp.disjunction(*[Not(when)] * (when != TRUE), inside), stop)
            )
            choices.append([(Compare("=", index, Const(n)), n) for n in range(length)])
        return [
            (
                exp.conjunction(*(test for test, _ in picks)),
                array + "".join(f"[{n}]" for _, n in picks),
            )
            for picks in itertools.product(*choices)
        ]

    def _read(self, place: Elements) -> Expr:
        """The value at a place, as a balanced tree of choices among its elements."""
        if len(place) == 1:
            return self._current.get(place[0][1], Var(place[0][1]))
        low, high = place[: len(place) // 2], place[len(place) // 2 :]
        return Conditional(
            exp.disjunction(*(test for test, _ in low)), self._read(low), self._read(high)
        )

    def _write(self, place: Elements, value: Expr, when: Expr) -> Expr:
        """Records the change, and returns the value that the variable then has."""
        names = [name for _, name in place]
        self.is_ambiguous |= not {*names}.isdisjoint(self.written)
        self.written += names
        self._writes.append(_Write(place, value, when))
        match self.scope.names.types.get(names[0]):
            case Number(machine=machine) if machine:
                value = Apply("convert", (value,), Conversion(machine, f"({machine}_t){{}}"))
            case Boolean():
                value = Not(Not(value))
        for test, name in place:
            changes = exp.conjunction(when, test)
            self._current[name] = (
                value if changes == TRUE else Conditional(changes, value, Var(name))
            )
        return value

    def effects(self) -> Iterator[Action]:
        """The assignments, each before any that changes what it reads. Raises `CycleError`."""
        reads = [
            {*exp.names_in(write.value, write.when, *(test for test, _ in write.place))}
            for write in self._writes
        ]
        readers = {
            later: [
                n
                for n, read in enumerate(reads)
                if n != later and any(v in read for _, v in w.place)
            ]
            for later, w in enumerate(self._writes)
        }
        for number in TopologicalSorter(readers).static_order():
            place, value, when = self._writes[number]
            action = _assignment(place, value)
            yield action if when == TRUE else If(when, (action,))


def _assignment(place: Sequence[tuple[Expr, str]], value: Expr) -> Action:
    if len(place) == 1:
        return Assign(place[0][1], value)
    low, high = place[: len(place) // 2], place[len(place) // 2 :]
    test = exp.disjunction(*(test for test, _ in low))
    return If(test, (_assignment(low, value),), (_assignment(high, value),))
