"""Expressions as sets of states: for each value, the states in which the expression has it."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never

from casewright.core import limits
from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    Apply,
    Binding,
    Bound,
    Call,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Member,
    Not,
    Var,
    children,
    names_in,
    with_children,
)
from casewright.core.types import Enumeration, Number, Type
from casewright.core.values import Inputs, Value
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import Exhausted, Relation, Set, Space
from casewright.sources.statecharts.verify.ordering import ordered
from casewright.sources.statecharts.verify.rules import Rule, Rules

Cases = dict[Value, Set]
"""It is undefined in the states that no value has."""


def values_of(name: str, declared: Type) -> Sequence[Value]:
    match declared:
        case Enumeration(values):
            return values
        case Number(_, low, high) if low is not None and high is not None and declared.spacing:
            if (count := (high - low) // declared.spacing + 1) <= limits.VARIABLE_VALUES:
                return [declared.cast(low + at * declared.spacing) for at in range(count)]
        case _ if not isinstance(declared, Number):
            return (False, True)
    advice = (
        f"declare a range of at most {limits.VARIABLE_VALUES:,} values, with a step if it is real"
    )
    raise Exhausted(f"`{name}` is {declared}; {advice}")


def _early(rules: Rules) -> set[str]:
    """A guess at the variables that the first steps write."""
    values = {n: e.value for n, e in rules.start.updates.items() if isinstance(e, Const)}
    for name, expr in rules.definitions.items():
        if isinstance(expr, Defined):
            values[name] = True
        elif isinstance(expr, Apply) and expr.name == "store":
            continue
        elif values.keys() >= {*names_in(expr)} and (value := attempt(expr, values)) is not None:
            values[name] = value
    able = (e for e in rules.all if isinstance(e.guard, Var) and values.get(e.guard.name))
    return {name for each in able for name in each.updates}


class Encoding:
    def __init__(self, rules: Rules, deadline: Deadline, extra: Mapping[str, Type]) -> None:
        """No rule knows of the `extra` variables, which come first in the order."""
        types = {**extra, **rules.types}
        self.values = {name: values_of(name, each) for name, each in types.items()}
        others = [name for name in rules.types if name not in rules.flags]
        order = [*extra, *rules.flags, *ordered(others, map(rules.uses, rules.all), _early(rules))]
        self.space = space = Space({name: len(self.values[name]) for name in order}, deadline)
        self._numbers = {n: {v: at for at, v in enumerate(own)} for n, own in self.values.items()}
        self._cases: dict[str, Cases] = {
            name: {value: space.equal(name, at) for at, value in enumerate(own)}
            for name, own in self.values.items()
        }
        coins = {name: space.spare_bit() for name in rules.coins}
        self._cases |= {name: self._decided(bit) for name, bit in coins.items()}
        self._coins = space.all(coins.values())
        for name, expr in rules.definitions.items():
            space.tick()
            own = self._decided(self.truth(expr)) if name in rules.truths else self._of(expr)
            self._cases[name] = own

    def valid(self, names: Iterable[str]) -> Set:
        """Where their bits spell values."""
        return self.space.all(self.space.any(self._cases[name].values()) for name in names)

    def truth(self, expr: Expr) -> Set:
        return self._of(expr).get(True, self.space.false)

    def possible(self, expr: Expr) -> Set:
        """Where it holds, if ties go its way."""
        return self.tossed(self.truth(expr))

    def tossed(self, states: Set) -> Set:
        return states.exists(self._coins)

    def having(self, values: Inputs) -> Set:
        """Empty if a value is not one of its variable's."""
        return self.space.all(self._cases[n].get(v, self.space.false) for n, v in values.items())

    def read(self, state: Set, names: Iterable[str]) -> dict[str, Value]:
        """The values in a single state."""
        return {n: self.values[n][at] for n, at in self.space.numbers(state, names).items()}

    def least(self, states: Set, names: Iterable[str]) -> dict[str, Value]:
        """For each variable in turn, its first value that is left in `states`."""
        found = {}
        for name in names:
            number, states = self.space.least(states, name)
            found[name] = self.values[name][number]
        return found

    def relation(self, rule: Rule, valid: Set) -> Relation:
        space, parts = self.space, [self.truth(rule.guard), valid]
        for name, expr in rule.updates.items():
            numbers = self._numbers[name]
            cases = (item for item in self._of(expr).items() if item[0] in numbers)
            parts.append(space.any(s & space.equal(name, numbers[v], then=True) for v, s in cases))
        return space.relation(self.tossed(space.all(parts)), rule.updates)

    def _decided(self, states: Set) -> Cases:
        return {True: states, False: ~states}

    def _of(self, expr: Expr) -> Cases:
        space = self.space
        match expr:
            case Const(value):
                return {value: space.true}
            case Var(name):
                return self._cases[name]
            case Compare("=", Var(name), Const(value)) if name in self.values:
                return self._decided(self._cases[name].get(value, space.false))
            case Not(operand):
                return {not value: states for value, states in self._of(operand).items()}
            case Gate("and" | "or" as kind, operands):
                own, decisive = [*map(self._of, operands)], kind == "or"
                return {
                    decisive: space.any(each.get(decisive, space.false) for each in own),
                    not decisive: space.all(each.get(not decisive, space.false) for each in own),
                }
            case Gate("implies", (premise, conclusion)):
                return self._of(Gate("or", (Not(premise), conclusion)))
            case Conditional(test, then, otherwise):
                where, one, two = self.truth(test), self._of(then), self._of(otherwise)
                return {
                    value: where.ite(one.get(value, space.false), two.get(value, space.false))
                    for value in one | two
                }
            case Defined(operand):
                return self._decided(space.any(self._of(operand).values()))
            case Apply() | Compare() | Member() | Gate():  # Each is undefined where a child is.
                return self._tabled(expr)
            case Bound() | Binding() | Call():
                raise TypeError("no label of a diagram has a quantifier or a function")
            case _:
                assert_never(expr)

    def _tabled(self, expr: Expr) -> Cases:
        """The values of `expr`, by plain evaluation on each combination of its children's."""
        space, own = self.space, [self._of(child) for child in children(expr)]
        if math.prod(map(len, own)) > limits.VALUE_PAIRS:
            message = f"an operation has more than {limits.VALUE_PAIRS:,} pairs of values"
            raise Exhausted(f"{message}; narrow the ranges")
        found: Cases = {}
        for values in itertools.product(*own):
            space.tick()
            states = space.true
            for cases, each in zip(own, values, strict=True):
                states &= cases[each]
            if states == space.false:
                continue
            if (value := attempt(with_children(expr, [*map(Const, values)]), {})) is not None:
                found[value] = found.get(value, space.false) | states
        return found
