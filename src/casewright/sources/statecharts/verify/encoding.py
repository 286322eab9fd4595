"""Expressions as sets of states: for each value, the states in which the expression has it."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never

from casewright.core import expressions as exp
from casewright.core import limits
from casewright.core.evaluate import try_evaluate
from casewright.core.types import Boolean, ClosedScalar, Enumeration, Number
from casewright.core.values import Inputs, Value
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import BddSpace, ResourcesExhausted, StateSet, TransitionRelation
from casewright.sources.statecharts.verify.rules import RuleSet, StepRule
from casewright.sources.statecharts.verify.variable_order import variable_order

ValueStates = dict[Value, StateSet]
"""An expression's values, each with its states. It is undefined in all other states."""


def values_of(name: str, declared: ClosedScalar) -> Sequence[Value]:
    """Every value of a variable's type. Raises `ResourcesExhausted` if they are too many."""
    match declared:
        case Boolean():
            return (False, True)
        case Enumeration(values):
            return values
        case Number(_, low, high):
            if low is not None and high is not None and (spacing := declared.spacing):
                count = (high - low) // spacing + 1
                if count <= limits.VARIABLE_VALUES:
                    return [declared.cast(low + step * spacing) for step in range(count)]
        case _:
            assert_never(declared)
    advice = f"declare a range of at most {limits.VARIABLE_VALUES:,} values"
    raise ResourcesExhausted(f"`{name}` is {declared}; {advice}, with a step if it is real")


def _written_early(rules: RuleSet) -> set[str]:
    """A guess at the variables that the first steps write."""
    values = {name: e.value for name, e in rules.start.updates.items() if isinstance(e, exp.Const)}
    for name, expr in rules.definitions.items():
        if isinstance(expr, exp.Defined):
            values[name] = True
        elif isinstance(expr, exp.Apply) and expr.name == "store":
            continue
        elif (
            values.keys() >= {*exp.names_in(expr)}
            and (value := try_evaluate(expr, values)) is not None
        ):
            values[name] = value
    enabled = (r for r in rules.all if isinstance(r.guard, exp.Var) and values.get(r.guard.name))
    return {name for rule in enabled for name in rule.updates}


class Encoding:
    """The variables of some step rules as bits of a BDD space, and expressions as sets in it."""

    def __init__(
        self, rules: RuleSet, deadline: Deadline, extra: Mapping[str, ClosedScalar]
    ) -> None:
        """No rule knows of the `extra` variables, which come first in the order."""
        types = {**extra, **rules.types}
        self.values = {name: values_of(name, declared) for name, declared in types.items()}
        others = [name for name in rules.types if name not in rules.flags]
        rest = variable_order(others, map(rules.uses, rules.all), _written_early(rules))
        order = [*extra, *rules.flags, *rest]
        self.space = space = BddSpace({name: len(self.values[name]) for name in order}, deadline)
        self._numbers = {name: {v: i for i, v in enumerate(self.values[name])} for name in types}
        self._cases: dict[str, ValueStates] = {
            name: {value: space.equal(name, i) for i, value in enumerate(self.values[name])}
            for name in types
        }
        choices = {name: space.spare_bit() for name in rules.choices}
        self._cases |= {name: self._boolean(bit) for name, bit in choices.items()}
        self._choices = space.all(choices.values())
        for name, expr in rules.definitions.items():
            space.check_deadline()
            is_truth = name in rules.truths
            self._cases[name] = self._boolean(self.truth(expr)) if is_truth else self._encode(expr)

    def valid(self, names: Iterable[str]) -> StateSet:
        """The states in which the bits of these variables encode values of their types."""
        return self.space.all(self.space.any(self._cases[name].values()) for name in names)

    def truth(self, expr: exp.Expr) -> StateSet:
        return self._encode(expr).get(True, self.space.false)

    def possible(self, expr: exp.Expr) -> StateSet:
        """The states in which the expression is true for some nondeterministic choice."""
        return self.any_choice(self.truth(expr))

    def any_choice(self, states: StateSet) -> StateSet:
        """The states, with the choice variables quantified away."""
        return states.exists(self._choices)

    def states_with(self, values: Inputs) -> StateSet:
        """The states with these values; none if a value is outside its variable's type."""
        return self.space.all(self._cases[n].get(values[n], self.space.false) for n in values)

    def read(self, state: StateSet, names: Iterable[str]) -> dict[str, Value]:
        """The values of some variables in a single state."""
        return {name: self.values[name][i] for name, i in self.space.numbers(state, names).items()}

    def least(self, states: StateSet, names: Iterable[str]) -> dict[str, Value]:
        """For each variable in turn, its first value that is left in `states`."""
        values = {}
        for name in names:
            number, states = self.space.least(states, name)
            values[name] = self.values[name][number]
        return values

    def relation(self, rule: StepRule, valid: StateSet) -> TransitionRelation:
        """The transition relation of a rule, from the `valid` states."""
        space, parts = self.space, [self.truth(rule.guard), valid]
        for name, expr in rule.updates.items():
            numbers = self._numbers[name]
            cases = (item for item in self._encode(expr).items() if item[0] in numbers)
            parts.append(space.any(s & space.equal(name, numbers[v], then=True) for v, s in cases))
        return space.relation(self.any_choice(space.all(parts)), rule.updates)

    def _boolean(self, states: StateSet) -> ValueStates:
        return {True: states, False: ~states}

    def _encode(self, expr: exp.Expr) -> ValueStates:
        space = self.space
        match expr:
            case exp.Const(value):
                return {value: space.true}
            case exp.Var(name):
                return self._cases[name]
            case exp.Compare("=", exp.Var(name), exp.Const(value)) if name in self.values:
                return self._boolean(self._cases[name].get(value, space.false))
            case exp.Not(operand):
                return {not value: states for value, states in self._encode(operand).items()}
            case exp.Gate("and" | "or" as kind, operands):
                parts, decisive = [*map(self._encode, operands)], kind == "or"
                return {
                    decisive: space.any(part.get(decisive, space.false) for part in parts),
                    not decisive: space.all(part.get(not decisive, space.false) for part in parts),
                }
            case exp.Gate("implies", (premise, conclusion)):
                return self._encode(exp.Gate("or", (exp.Not(premise), conclusion)))
            case exp.Conditional(test, then, otherwise):
                where, yes, no = self.truth(test), self._encode(then), self._encode(otherwise)
                false = space.false
                return {v: where.ite(yes.get(v, false), no.get(v, false)) for v in yes | no}
            case exp.Defined(operand):
                return self._boolean(space.any(self._encode(operand).values()))
            # Each is undefined where a child is.
            case exp.Apply() | exp.Compare() | exp.Member() | exp.Gate():
                return self._tabulate(expr)
            case exp.Bound() | exp.Binding() | exp.Call():
                raise TypeError("no label of a diagram has a quantifier or a function")
            case _:
                assert_never(expr)

    def _tabulate(self, expr: exp.Expr) -> ValueStates:
        """The result of an operation, by plain evaluation on each combination of operand values."""
        space, encoded = self.space, [self._encode(child) for child in exp.children(expr)]
        if math.prod(map(len, encoded)) > limits.VALUE_PAIRS:
            message = f"an operation has more than {limits.VALUE_PAIRS:,} pairs of values"
            raise ResourcesExhausted(f"{message}; narrow the ranges")
        table: ValueStates = {}
        for values in itertools.product(*encoded):
            space.check_deadline()
            states = space.true
            for cases, given in zip(encoded, values, strict=True):
                states &= cases[given]
            if states == space.false:
                continue
            value = try_evaluate(exp.with_children(expr, [*map(exp.Const, values)]), {})
            if value is not None:
                table[value] = table.get(value, space.false) | states
        return table
