"""Expressions as sets of states: one for each value, or for a wide number one for each bit."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, assert_never, cast

from casewright.core import expressions as exp
from casewright.core import limits
from casewright.core.evaluate import try_evaluate
from casewright.core.surds import Surd
from casewright.core.types import ClosedScalar, Number
from casewright.core.values import Inputs, Numeric, Value, is_number, listed
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.bdd import (
    BddSpace,
    CircuitTooLarge,
    ResourcesExhausted,
    StateSet,
    TransitionRelation,
)
from casewright.solve.bdd_words import Word
from casewright.sources.statecharts.verify import word_operators
from casewright.sources.statecharts.verify.float_thresholds import float_threshold
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.step_rules import StepRule
from casewright.sources.statecharts.verify.value_lists import Progression, values_of
from casewright.sources.statecharts.verify.variable_order import variable_layout
from casewright.sources.statecharts.verify.word_operators import ScaledWord, compared

ValueStates = dict[Value, StateSet]
"""An expression's values, each with its states. It is undefined in all other states."""
Encoded = ValueStates | ScaledWord

_FEW_COMBINATIONS = 256
"""With more combinations of operand values, a circuit is quicker than trying each."""
_EXPRESSION = 4
"""The microseconds of work for each node of an expression, beside that on diagrams."""


class Encoding:
    """The variables of some step rules as bits of a BDD space, and expressions as sets in it."""

    def __init__(
        self,
        rules: RuleSet,
        deadline: Deadline,
        extra: Mapping[str, ClosedScalar],
        predicates: Iterable[exp.Expr] = (),
    ) -> None:
        """The `extra` variables come first in the order. The rules need not know of them.

        The order also suits the `predicates` that will be asked about.
        """
        self._rules, types = rules, {**extra, **rules.types}
        self.values = values = {name: values_of(name, types[name]) for name in types}
        for clock in rules.clocks:  # Spare values are never held, and need no test in a wait.
            if isinstance(values[clock], Progression):
                greatest = (1 << (values[clock].size - 1).bit_length()) - 1
                values[clock] = values_of(clock, Number(True, 0, greatest))
        wide = {n: values[n].size for n in rules.types if isinstance(values[n], Progression)}
        blocks, counters = variable_layout(rules, wide, predicates)
        blocks = [block for block in blocks if extra.keys().isdisjoint(block)]
        blocks = [*([name] for name in (*extra, *rules.flags)), *blocks]
        sizes = ({name: values[name].size for name in block} for block in blocks)
        self.space = space = BddSpace(sizes, deadline, wide, counters, rules.clocks)
        self._terms = {name: self._variable(name) for name in types}
        self._threshold_test = cache(self._operation)
        """Many guards compare one variable with the same constant."""
        choices = {name: space.spare_bit() for name in rules.choices}
        self._terms |= {name: self._boolean(bit) for name, bit in choices.items()}
        self._choices = space.all(choices.values())
        for name, expr in rules.definitions.items():
            space.check_deadline()
            is_truth = name in rules.truths
            self._terms[name] = self._boolean(self.truth(expr)) if is_truth else self._encode(expr)

    def _variable(self, name: str, *, then: bool = False) -> Encoded:
        space, values = self.space, self.values[name]
        if not isinstance(values, Progression):
            return {value: space.equal(name, i, then=then) for i, value in enumerate(values)}
        position = Word.natural(space, space.digits(name, then=then))
        scale = math.lcm(values.first.denominator, values.spacing.denominator)
        steps = position.narrowed(0, values.size - 1) * int(values.spacing * scale)
        return ScaledWord(steps + int(values.first * scale), scale, position.below(values.size))

    def valid(self, names: Iterable[str]) -> StateSet:
        """The states in which the bits of these variables encode values of their types."""
        return self.space.all(self._defined(self._terms[name]) for name in names)

    def truth(self, expr: exp.Expr) -> StateSet:
        return self._cases(expr).get(True, self.space.false)

    def possible(self, expr: exp.Expr) -> StateSet:
        """The states in which the expression is true for some nondeterministic choice."""
        return self.any_choice(self.truth(expr))

    def any_choice(self, states: StateSet) -> StateSet:
        """The states, with the choice variables quantified away."""
        return states.exists(self._choices)

    def number(self, expr: exp.Expr) -> ScaledWord | None:
        """The expression by its bits; None unless all its values are rational numbers."""
        return self._word(self._encode(expr))

    def states_with(self, values: Inputs) -> StateSet:
        """The states with these values; none if a value is outside its variable's type."""
        return self.space.all(self._having(name, value) for name, value in values.items())

    def _having(self, name: str, value: Value, *, then: bool = False) -> StateSet:
        if not then and isinstance(term := self._terms[name], dict):
            return term.get(value, self.space.false)
        position = self.values[name].position(value)
        return self.space.false if position is None else self.space.equal(name, position, then=then)

    def read(self, state: StateSet, names: Iterable[str]) -> dict[str, Value]:
        """The values of some variables in a single state."""
        return {name: self.values[name][i] for name, i in self.space.numbers(state, names).items()}

    def least(self, states: StateSet, names: Iterable[str]) -> dict[str, Value]:
        """For each variable in turn, its first value that is left in `states`.

        A wide number counts up from zero, and then down.
        """
        values: dict[str, Value] = {}
        for name in names:
            if isinstance(term := self._terms[name], ScaledWord) and term.ends[0] < 0:
                natural = states & ~term.numerator.is_negative
                states = natural if natural.satisfiable() else states
                _, states = next(abs(term.numerator).cases(states))
            number, states = self.space.least(states, name)
            values[name] = self.values[name][number]
        return values

    def relation(self, rule: StepRule, valid: StateSet) -> TransitionRelation:
        """The transition relation of a rule, from the `valid` states."""
        parts = [self.truth(rule.guard), valid]
        parts += (self._assignment(name, expr, parts[0]) for name, expr in rule.updates.items())
        relation = self.space.relation(self.any_choice(self.space.all(parts)), rule.updates)
        return replace(relation, is_wait=bool(rule.ticks))

    def _assignment(self, name: str, expr: exp.Expr, guard: StateSet) -> StateSet:
        """Where the next copy of a variable has the value of `expr`, if the guard is true."""
        if not guard.satisfiable():
            return guard
        if isinstance(value := self._encode(expr), dict):
            return self.space.any(s & self._having(name, v, then=True) for v, s in value.items())
        try:
            if isinstance(target := self._variable(name, then=True), dict):
                numbers = filter(is_number, target)
                equal = self.space.any(target[n] & compared("=", value, n) for n in numbers)
            else:
                equal = target.defined & compared("=", value, target)
        except CircuitTooLarge:
            raise self._too_large(f"what is assigned to `{name}`", expr) from None
        return value.defined & equal

    # Expressions

    def _boolean(self, states: StateSet) -> ValueStates:
        return {True: states, False: ~states}

    def _partly(self, holds: StateSet, defined: StateSet) -> ValueStates:
        return {True: defined & holds, False: defined & ~holds}

    def _defined(self, term: Encoded) -> StateSet:
        return self.space.any(term.values()) if isinstance(term, dict) else term.defined

    def _word(self, term: Encoded) -> ScaledWord | None:
        if isinstance(term, ScaledWord):
            return term
        if not all(map(is_number, term)):
            return None
        return ScaledWord.of_cases(self.space, cast(dict[Numeric, StateSet], term))

    def _cases(self, expr: exp.Expr) -> ValueStates:
        return self._table(self._encode(expr), expr)

    def _table(self, term: Encoded, within: exp.Expr) -> ValueStates:
        if isinstance(term, dict):
            return term
        cases = itertools.islice(term.cases(self.space.true), limits.TABULATED_VALUES + 1)
        if len(table := dict[Value, StateSet](cases)) > limits.TABULATED_VALUES:
            raise self._too_large(_kind_of(within), within)
        return table

    def _too_large(self, what: str, expr: exp.Expr) -> ResourcesExhausted:
        names = [f"`{name}`" for name in sorted(self._rules.reads(expr)) if name in self.values]
        advice = f"narrow the range of {listed(names)}"
        return ResourcesExhausted(f"{what} has too many values to verify; {advice}")

    def _encode(self, expr: exp.Expr) -> Encoded:
        space = self.space
        spend(_EXPRESSION)
        match expr:
            case exp.Const(value):
                return {value: space.true}
            case exp.Var(name):
                return self._terms[name]
            case exp.Compare("=", exp.Var(name), exp.Const(value)) if name in self.values:
                return self._boolean(self._having(name, value))
            case exp.Compare(_, exp.Var(), exp.Const()):
                return self._threshold_test(expr)
            case exp.Not(operand):
                return {not value: states for value, states in self._cases(operand).items()}
            case exp.Gate("and" | "or" as kind, operands):
                parts, decisive = [*map(self._cases, operands)], kind == "or"
                return {
                    decisive: space.any(part.get(decisive, space.false) for part in parts),
                    not decisive: space.all(part.get(not decisive, space.false) for part in parts),
                }
            case exp.Gate("implies", (premise, conclusion)):
                return self._encode(exp.Gate("or", (exp.Not(premise), conclusion)))
            case exp.Conditional():
                return self._conditional(expr)
            case exp.Defined(operand):
                return self._boolean(self._defined(self._encode(operand)))
            case exp.Apply("undefined"):
                return {}
            case exp.Apply("choice" | "spelt", (operand,)):
                return self._encode(operand)
            case exp.Apply("after", (needed, operand)):
                return self._encode(exp.Conditional(exp.Defined(needed), operand, exp.UNDEFINED))
            case exp.Apply("require", (condition, operand)):
                return self._encode(exp.Conditional(condition, operand, exp.UNDEFINED))
            # Each is undefined where a child is.
            case exp.Apply() | exp.Compare() | exp.Member() | exp.Gate():
                return self._operation(expr)
            case exp.Bound() | exp.Binding() | exp.Call():
                raise TypeError("no label of a diagram has a quantifier or a function")
            case _:
                assert_never(expr)

    def _conditional(self, expr: exp.Conditional) -> Encoded:
        test, false = self._cases(expr.test), self.space.false
        yes, no = test.get(True, false), test.get(False, false)
        then, otherwise = self._encode(expr.then), self._encode(expr.otherwise)
        is_wide = isinstance(then, ScaledWord) or isinstance(otherwise, ScaledWord)
        if is_wide and (left := self._word(then)) and (right := self._word(otherwise)):
            return word_operators.chosen(yes, left, no, right)
        a, b = self._table(then, expr), self._table(otherwise, expr)
        if yes == ~no:
            return {v: yes.ite(a.get(v, false), b.get(v, false)) for v in a | b}
        return {v: yes & a.get(v, false) | no & b.get(v, false) for v in a | b}

    def _operation(self, expr: exp.Expr) -> Encoded:
        threshold = float_threshold(expr) if isinstance(expr, exp.Compare) else None
        if threshold and isinstance(number := self._encode(threshold.operand), ScaledWord):
            return self._partly(threshold.holds(number), number.defined)
        operands = [self._encode(child) for child in exp.children(expr)]
        sizes = (len(term) if isinstance(term, dict) else math.inf for term in operands)
        if not math.prod(sizes) <= _FEW_COMBINATIONS:
            words = [word for term in operands if (word := self._word(term))]
            try:
                if len(words) == len(operands) and (result := self._circuit(expr, words)):
                    return result
            except CircuitTooLarge:
                raise self._too_large(_kind_of(expr), expr) from None
        return self._tabulate(expr, [self._table(term, expr) for term in operands])

    def _circuit(self, expr: exp.Expr, words: Sequence[ScaledWord]) -> Encoded | None:
        """The result of an operation on numbers, or None if it has no circuit."""
        if isinstance(expr, exp.Apply):
            return word_operators.applied(expr, words)
        relation = expr.relation if isinstance(expr, exp.Compare) else "="
        holds = self.space.any(compared(relation, words[0], other) for other in words[1:])
        return self._partly(holds, self.space.all(word.defined for word in words))

    def _tabulate(self, expr: exp.Expr, operands: Sequence[ValueStates]) -> ValueStates:
        """The result of an operation, by plain evaluation on each combination of operand values."""
        space, table = self.space, ValueStates()
        if math.prod(map(len, operands)) > limits.VALUE_PAIRS:
            raise self._too_large(_kind_of(expr), expr)
        for values in itertools.product(*operands):
            space.check_deadline()
            states = space.true
            for cases, given in zip(operands, values, strict=True):
                states &= cases[given]
            if states == space.false:
                continue
            value = try_evaluate(exp.with_children(expr, [*map(_constant, values)]), {})
            if value is not None:
                key = _key(value)
                table[key] = table.get(key, space.false) | states
        return table


@dataclass(frozen=True, slots=True, eq=False)
class _Unhashable:
    """A value in a table that cannot be its own key: a root, or -0.0, which would pass for 0.0."""

    value: Any


def _key(value: Any) -> Any:
    is_negative_zero = type(value) is float and value == 0 and math.copysign(1, value) < 0
    return _Unhashable(value) if is_negative_zero or isinstance(value, Surd) else value


def _constant(key: Any) -> exp.Const:
    return exp.Const(key.value if isinstance(key, _Unhashable) else key)


def _kind_of(expr: exp.Expr) -> str:
    """What a message calls an operation."""
    match expr:
        case exp.Apply("*" | "pow"):
            return "a product"
        case exp.Apply("/" | "%" | "quot" | "crem"):
            return "a division"
        case exp.Apply("convert" | "f+" | "f-" | "f*" | "f/"):
            return "a calculation with floats"
    return "a calculation"
