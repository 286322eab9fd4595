"""Each operator on numbers as an SMT term, with the condition under which it is defined."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import assert_never

from casewright.core.domains import every_value
from casewright.core.operators import (
    OPERATORS,
    Arithmetic,
    SoflArithmetic,
    Undefined,
    Unevaluable,
)
from casewright.core.types import Type
from casewright.core.values import is_number
from casewright.solve.smt.terms import Node, Term, Terms, sort_of
from casewright.solve.smt.universe import Universe, Unsupported

_EXPONENTS = range(-4, 33)
"""Those that are tried for `**`, whose exponent has no declared range."""


def calculate(
    u: Universe, name: Arithmetic | SoflArithmetic, operands: Sequence[Term], last: Type | None
) -> tuple[Term, Term]:
    """Where the operator has a value, and that value. `last` is the type of a last operand."""
    t, a, b = u.t, operands[0], operands[-1]
    match name:
        case "+":
            return True, t.plus(a, b)
        case "-":
            return True, t.minus(a, b)
        case "*":
            return True, t.times(a, b)
        case "/":
            return t.not_(t.equal(b, 0)), t.over(a, b)
        case "%":
            return t.not_(t.equal(b, 0)), _remainder(t, a, b)
        case "div" | "rem" | "mod":
            divide = t.div if name == "div" else t.mod
            return t.not_(t.equal(b, 0)), divide(t.cast(a, "Int"), t.cast(b, "Int"))
        case "negate":
            return True, t.minus(0, a)
        case "abs":
            return True, t.distance(a, 0)
        case "min":
            return True, reduce(t.smaller, operands)
        case "max":
            return True, reduce(t.larger, operands)
        case "floor":
            return True, t.cast(a, "Int")
        case "ceil":
            return True, t.minus(0, t.cast(t.minus(0, a), "Int"))
        case "round" if operands[1:]:
            assert isinstance(b, int)
            return True, t.over(_rounded(t, t.times(a, Fraction(10) ** b)), Fraction(10) ** b)
        case "round":
            return True, _rounded(t, a)
        case "sqrt":
            return t.at_most(0, a), t.square_root(a)
        case "pow":
            exponents = ((last and every_value(last)) or ()) if isinstance(b, Node) else [b]
            return _power(t, a, b, [n for n in exponents if isinstance(n, int)])
        case "**":
            return _any_power(u, a, b)
        case _:
            assert_never(name)


def _remainder(t: Terms, a: Term, b: Term) -> Term:
    """What is left of `a` by `b`, with the sign of `b`. SMT-LIB's `mod` is never negative."""
    if sort_of(a) == sort_of(b) == "Int":
        return t.ite(t.less(0, b), t.mod(a, b), t.minus(0, t.mod(t.minus(0, a), t.minus(0, b))))
    return t.minus(a, t.times(b, t.cast(t.over(a, b), "Int")))


def _rounded(t: Terms, a: Term) -> Term:
    """The nearest integer. A half goes away from zero."""
    if sort_of(a) == "Int":
        return a
    size = t.cast(t.plus(t.distance(a, 0), Fraction(1, 2)), "Int")
    return t.ite(t.less(a, 0), t.minus(0, size), size)


def _any_power(u: Universe, base: Term, exponent: Term) -> tuple[Term, Term]:
    if is_number(base) and is_number(exponent):
        try:
            return True, OPERATORS["**"].evaluate(base, exponent)
        except Undefined:
            return False, 0
        except Unevaluable:
            raise Unsupported from None
    exponents = [n for n in _EXPONENTS if u.t.equal(exponent, n) is not False]
    u.assume(u.t.any_(u.t.equal(exponent, n) for n in exponents))
    return _power(u.t, base, exponent, exponents)


def _power(t: Terms, base: Term, exponent: Term, exponents: Sequence[int]) -> tuple[Term, Term]:
    """A choice among products, for an exponent that is one of `exponents`."""
    power: Term = Fraction(0)
    for position, n in enumerate(exponents):
        product = reduce(t.times, [base] * abs(n)) if n else 1
        is_chosen = not position or t.equal(exponent, n)
        power = t.ite(is_chosen, t.over(1, product) if n < 0 else product, power)
    return t.or_(t.not_(t.equal(base, 0)), t.at_most(0, exponent)), power
