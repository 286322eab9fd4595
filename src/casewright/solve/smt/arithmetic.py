"""Each operator on numbers as an SMT term, with the condition under which it is defined."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import assert_never, cast

from casewright.core.domains import every_value
from casewright.core.operators import OPERATORS, Arithmetic, SoflArithmetic, Undefined, Unevaluable
from casewright.core.types import Type
from casewright.core.values import is_number
from casewright.solve.smt.encoding import SmtEncoding
from casewright.solve.smt.terms import Term, TermBuilder, Unsupported

NumericOperator = Arithmetic | SoflArithmetic

_EXPONENTS = range(-4, 33)
"""The exponents that are tried for `**`, whose exponent has no declared range."""


def encode_arithmetic(
    encoding: SmtEncoding, name: NumericOperator, operands: Sequence[Term], detail: Type | None
) -> tuple[Term, Term]:
    """Where the operator is defined, and its value there. `detail` is an exponent's type."""
    smt, a, b = encoding.smt, operands[0], operands[-1]
    match name:
        case "+":
            return True, smt.plus(a, b)
        case "-":
            return True, smt.minus(a, b)
        case "*":
            return True, smt.times(a, b)
        case "/":
            return smt.not_(smt.equal(b, 0)), smt.divide(a, b)
        case "%":
            return smt.not_(smt.equal(b, 0)), _remainder(smt, a, b)
        case "div" | "rem" | "mod":
            divide = smt.div if name == "div" else smt.mod
            return smt.not_(smt.equal(b, 0)), divide(smt.cast(a, "Int"), smt.cast(b, "Int"))
        case "negate":
            return True, smt.negate(a)
        case "abs":
            return True, smt.distance(a, 0)
        case "min":
            return True, reduce(smt.minimum, operands)
        case "max":
            return True, reduce(smt.maximum, operands)
        case "floor":
            return True, smt.cast(a, "Int")
        case "ceil":
            return True, smt.minus(0, smt.cast(smt.minus(0, a), "Int"))
        case "round" if operands[1:]:
            scale = Fraction(10) ** cast(int, b)
            return True, smt.divide(_rounded(smt, smt.times(a, scale)), scale)
        case "round":
            return True, _rounded(smt, a)
        case "sqrt":
            return smt.at_most(0, a), smt.square_root(a)
        case "pow":
            exponents: Sequence[object] = (detail and every_value(detail)) or [b]
            return _power(smt, a, b, [n for n in exponents if isinstance(n, int)])
        case "**":
            return _any_power(encoding, a, b)
        case _:
            assert_never(name)


def _remainder(smt: TermBuilder, a: Term, b: Term) -> Term:
    """The remainder of `a` by `b`, with the sign of `b`."""
    if smt.is_integral(a) and smt.is_integral(b):
        return smt.modulo(a, b)
    return smt.minus(a, smt.times(b, smt.cast(smt.divide(a, b), "Int")))


def _rounded(smt: TermBuilder, a: Term) -> Term:
    """The nearest integer. A half goes away from zero."""
    if smt.is_integral(a):
        return a
    size = smt.cast(smt.plus(smt.distance(a, 0), Fraction(1, 2)), "Int")
    return smt.ite(smt.less(a, 0), smt.minus(0, size), size)


def _any_power(encoding: SmtEncoding, base: Term, exponent: Term) -> tuple[Term, Term]:
    """SOFL's `**`. An exponent that is not constant is assumed to be among `_EXPONENTS`."""
    if is_number(base) and is_number(exponent):
        try:
            return True, OPERATORS["**"].evaluate(base, exponent)
        except Undefined:
            return False, 0
        except Unevaluable:
            raise Unsupported from None
    exponents = [n for n in _EXPONENTS if encoding.smt.equal(exponent, n) is not False]
    encoding.assume(encoding.smt.any_(encoding.smt.equal(exponent, n) for n in exponents))
    return _power(encoding.smt, base, exponent, exponents)


def _power(
    smt: TermBuilder, base: Term, exponent: Term, exponents: Sequence[int]
) -> tuple[Term, Term]:
    """A choice among products, for an exponent that is one of `exponents`."""
    power: Term = Fraction(0)
    for position, n in enumerate(exponents):
        product = reduce(smt.times, [base] * abs(n)) if n else 1
        is_chosen = not position or smt.equal(exponent, n)
        power = smt.ite(is_chosen, smt.divide(1, product) if n < 0 else product, power)
    return smt.or_(smt.not_(smt.equal(base, 0)), smt.at_most(0, exponent)), power
