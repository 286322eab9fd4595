"""The operators of expressions as circuits, on numbers that are encoded by their bits."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import assert_never

from casewright.core.expressions import Apply, Relation
from casewright.core.machine.numbers import MachineInteger
from casewright.core.types import Enumeration, Number, Type
from casewright.core.values import Numeric, is_number
from casewright.solve.bdd import BddSpace, StateSet
from casewright.solve.bdd_words import Word, signed_width

_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


@dataclass(frozen=True, slots=True, eq=False)
class ScaledWord:
    """A rational number that depends on the state: a word over a constant denominator."""

    numerator: Word
    denominator: int
    defined: StateSet
    """The states in which it has a value. In the others its bits are arbitrary."""

    @classmethod
    def constant(cls, space: BddSpace, number: Numeric) -> ScaledWord:
        return cls(Word.constant(space, number.numerator), number.denominator, space.true)

    @classmethod
    def of_cases(cls, space: BddSpace, cases: Mapping[Numeric, StateSet]) -> ScaledWord:
        """The number that has each of some values in its states."""
        denominator = math.lcm(*(value.denominator for value in cases))
        numerators = {int(value * denominator): states for value, states in cases.items()}
        low, high = min(numerators, default=0), max(numerators, default=0)
        bits = (
            space.any(states for number, states in numerators.items() if number >> place & 1)
            for place in range(signed_width(low, high))
        )
        word = Word(space, (*bits,), low, high).narrowed(low, high)
        return cls(word, denominator, space.any(cases.values()))

    def _value(self, numerator: int) -> Numeric:
        return numerator if self.denominator == 1 else Fraction(numerator, self.denominator)

    @property
    def ends(self) -> tuple[Numeric, Numeric]:
        """A lower and an upper bound of its values."""
        return self._value(self.numerator.low), self._value(self.numerator.high)

    def cases(self, states: StateSet) -> Iterator[tuple[Numeric, StateSet]]:
        """Each value that it has in some of the states, with those states. The least is first."""
        return ((self._value(n), part) for n, part in self.numerator.cases(states & self.defined))

    def only_in(self, states: StateSet) -> ScaledWord:
        return replace(self, defined=self.defined & states)


def _aligned(a: ScaledWord, b: ScaledWord | Numeric) -> tuple[Word, Word, int]:
    """Two numerators over their common denominator, and that denominator."""
    b = b if isinstance(b, ScaledWord) else ScaledWord.constant(a.numerator.space, b)
    common = math.lcm(a.denominator, b.denominator)
    left, right = (
        x.numerator if x.denominator == common else x.numerator * (common // x.denominator)
        for x in (a, b)
    )
    return left, right, common


def compared(relation: Relation, a: ScaledWord, b: ScaledWord | Numeric) -> StateSet:
    """The states in which the relation holds, if both sides have a value."""
    left, right, _ = _aligned(a, b)
    match relation:
        case "=" | "!=":
            states = left.equals(right)
        case "<" | ">=":
            states = left.below(right)
        case ">" | "<=":
            states = right.below(left)
        case _:
            assert_never(relation)
    return states if relation in ("=", "<", ">") else ~states


def chosen(yes: StateSet, then: ScaledWord, no: StateSet, otherwise: ScaledWord) -> ScaledWord:
    """One number in the states `yes`, another in the states `no`, and none in the rest."""
    left, right, denominator = _aligned(then, otherwise)
    defined = yes & then.defined | no & otherwise.defined
    return ScaledWord(left.where(yes, right), denominator, defined)


def applied(call: Apply, operands: Sequence[ScaledWord]) -> ScaledWord | None:
    """The result of an operator, or None if it has no circuit for these operands."""
    result = _exact(call, operands) or _on_integers(call, operands)
    space = operands[0].numerator.space
    return result and result.only_in(space.all(operand.defined for operand in operands))


def _exact(call: Apply, operands: Sequence[ScaledWord]) -> ScaledWord | None:
    """The operators that take fractions too."""
    a, b = operands[0], operands[-1]
    word, denominator, true = a.numerator, a.denominator, a.numerator.space.true
    match call.name:
        case "+" | "-":
            left, right, common = _aligned(a, b)
            return ScaledWord(left + right if call.name == "+" else left - right, common, true)
        case "*":
            return _product(a, b)
        case "/" if (divisor := b.ends[0]) == b.ends[1] != 0:
            return _product(a, ScaledWord.constant(word.space, 1 / Fraction(divisor)))
        case "%":
            left, right, common = _aligned(a, b)
            return ScaledWord(divmod(left, right)[1], common, ~right.equals(0))
        case "pow" if b.ends == (2, 2):
            return _product(a, a)
        case "negate" | "abs":
            return replace(a, numerator=-word if call.name == "negate" else abs(word))
        case "min" | "max":
            return reduce(lambda x, y: _extreme(x, y, is_least=call.name == "min"), operands)
        case "floor":
            return ScaledWord(divmod(word, denominator)[0], 1, true)
        case "ceil":
            return ScaledWord(-divmod(-word, denominator)[0], 1, true)
        case "round" if not operands[1:]:
            size = divmod(abs(word) * 2 + denominator, 2 * denominator)[0]
            return ScaledWord((-size).where(word.is_negative, size), 1, true)
        case "truncate":
            return _between(_truncated(a), call.detail.type.low, call.detail.type.high)
        case "store":
            return _stored(a, call.detail)
    return None


def _on_integers(call: Apply, operands: Sequence[ScaledWord]) -> ScaledWord | None:
    """The operators of machine integers."""
    if any(operand.denominator != 1 for operand in operands):
        return None
    first, a, b = operands[0], operands[0].numerator, operands[-1].numerator
    match call.name:
        case "convert" if isinstance(to := call.detail.type, MachineInteger):
            return replace(first, numerator=a.wrapped(to.low, to.high))
        case "fit":
            return _between(first, call.detail.low, call.detail.high)
        case "count":
            return _between(first, 0, call.detail - 1)
        case "quot" | "crem":
            return ScaledWord(a.truncated_division(b)[call.name == "crem"], 1, ~b.equals(0))
        case "&" | "|" | "^":
            return replace(first, numerator=_BITWISE[call.name](a, b))
        case "~":
            return replace(first, numerator=~a)
        case "<<" | ">>":
            count = b.narrowed(0, call.detail)
            return replace(first, numerator=a << count if call.name == "<<" else a >> count)
    return None


def _product(a: ScaledWord, b: ScaledWord) -> ScaledWord:
    return replace(
        a, numerator=a.numerator * b.numerator, denominator=a.denominator * b.denominator
    )


def _extreme(a: ScaledWord, b: ScaledWord, *, is_least: bool) -> ScaledWord:
    left, right, common = _aligned(a, b)
    pick, wins = (min, left.below(right)) if is_least else (max, right.below(left))
    word = left.where(wins, right).narrowed(pick(left.low, right.low), pick(left.high, right.high))
    return replace(a, numerator=word, denominator=common)


def _truncated(number: ScaledWord) -> ScaledWord:
    if number.denominator == 1:
        return number
    whole, _ = number.numerator.truncated_division(number.denominator)
    return ScaledWord(whole, 1, number.defined)


def _between(number: ScaledWord, low: Numeric, high: Numeric) -> ScaledWord:
    """The number, which is undefined outside these bounds."""
    word, denominator = number.numerator, number.denominator
    ends = math.ceil(low * denominator), math.floor(high * denominator)
    return ScaledWord(word.narrowed(*ends), denominator, number.defined & word.within(*ends))


def _stored(number: ScaledWord, declared: Type) -> ScaledWord | None:
    """What a variable holds once it is assigned the number."""
    match declared:
        case Number(integral, low, high) if low is not None and high is not None:
            kept = _between(_truncated(number) if integral else number, low, high)
            if not declared.step:
                return kept
            word, step, common = _aligned(kept, declared.step)
            if (origin := low * common).denominator != 1:  # Every step misses these numbers.
                return kept.only_in(word.space.false)
            return kept.only_in(divmod(word - int(origin), step)[1].equals(0))
        case Enumeration(values):
            listed = (compared("=", number, value) for value in values if is_number(value))
            return number.only_in(number.numerator.space.any(listed))
    return None
