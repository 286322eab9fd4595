"""C's arithmetic on typed operands: promotions, conversions, wrapping and overflow.

Each integer is tracked with the interval of its values. An operation that cannot wrap or overflow
stays the exact one, so a predicate on which the two kinds of arithmetic agree is left as it is.
"""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Literal, cast

from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
)
from casewright.core.machine.numbers import (
    FLOAT64,
    Conversion,
    MachineFloat,
    MachineInteger,
    MachineType,
    Target,
)
from casewright.core.operators import OperatorName
from casewright.core.values import is_number

Bound = int | float
"""An end of an interval, which may be infinite."""
Kind = MachineType | Literal["integer", "real"]
"""A machine type, or exact numbers, as a variable has them that is declared by its range alone."""

_EXACT: dict[str, Callable[[Bound, Bound], Bound]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda a, b: a and b and a * b,
}


@dataclass(frozen=True, slots=True)
class Operand:
    """A lowered number, with its type. An integer lies from `low` to `high`."""

    expr: Expr
    kind: Kind
    low: Bound = -math.inf
    high: Bound = math.inf

    @staticmethod
    def exact(literal: Expr, value: int | Fraction) -> "Operand":
        """A literal that has no machine type."""
        if isinstance(value, Fraction):
            return Operand(literal, "real")
        return Operand(literal, "integer", value, value)

    @property
    def is_integer(self) -> bool:
        return isinstance(self.kind, MachineInteger) or self.kind == "integer"

    def fits(self, integer: MachineInteger) -> bool:
        return self.is_integer and integer.low <= self.low and self.high <= integer.high


class CArithmetic:
    """The operators as the C standard has them, with IEEE floats as in its Annex F."""

    def __init__(self, source: SourceText, target: Target) -> None:
        self.source, self.target = source, target

    def error(self, expr: Expr, message: str, hint: str = "") -> InputError:
        return self.source.error(expr.span, "type", message, hint)

    # Conversions

    def promoted(self, operand: Operand) -> Operand:
        """The operand after the integer promotions (C17 6.3.1.1)."""
        if isinstance(operand.kind, MachineInteger) and operand.kind.bits < self.target.int_bits:
            return replace(operand, kind=self.target.signed_int)
        return operand

    def common_kind(self, a: Kind, b: Kind) -> Kind:
        """The type that the usual arithmetic conversions give two promoted types (C17 6.3.1.8)."""
        if floats := [kind for kind in (a, b) if isinstance(kind, MachineFloat)]:
            return FLOAT64 if "real" in (a, b) else max(floats, key=lambda kind: kind.bits)
        if isinstance(a, MachineInteger) and isinstance(b, MachineInteger):
            return max(a, b, key=lambda kind: (kind.bits, not kind.signed))
        return "real" if "real" in (a, b) else "integer"

    def balanced(self, a: Operand, b: Operand) -> tuple[Operand, Operand]:
        """Two operands in their common type. Beside an exact real, a literal is exact too."""
        if "real" in (a.kind, b.kind):
            a, b = exact_if_literal(a), exact_if_literal(b)
        a, b = self.promoted(a), self.promoted(b)
        if isinstance(kind := self.common_kind(a.kind, b.kind), str):
            return replace(a, kind=kind), replace(b, kind=kind)
        return self.converted(a, Conversion(kind)), self.converted(b, Conversion(kind))

    def converted(self, operand: Operand, conversion: Conversion) -> Operand:
        """The operand in another type. An idle conversion is kept only if it is written."""
        to = conversion.type
        is_same = operand.fits(to) if isinstance(to, MachineInteger) else operand.kind == to
        if is_same and conversion == Conversion(to):
            return replace(operand, kind=to)
        drops_fraction = isinstance(to, MachineInteger) and not operand.is_integer
        expr = Apply("truncate" if drops_fraction else "convert", (operand.expr,), conversion)
        if is_same or isinstance(to, MachineFloat):
            return replace(operand, expr=expr, kind=to)
        return Operand(expr, to, to.low, to.high)

    def result(self, exact: Operand) -> Operand:
        """An exact result in its type: it wraps if that is unsigned, and else must fit."""
        if not isinstance(kind := exact.kind, MachineInteger) or exact.fits(kind):
            return exact
        if not kind.signed:
            return self.converted(exact, Conversion(kind))
        low, high = max(exact.low, kind.low), min(exact.high, kind.high)
        return Operand(Apply("fit", (exact.expr,), kind), kind, low, high)

    # Operators

    def operation(self, written: Apply, name: OperatorName, operands: list[Operand]) -> Operand:
        if name in ("&", "|", "^", "~", "<<", ">>"):
            if not all(isinstance(operand.kind, MachineInteger) for operand in operands):
                hint = "declare its operands with types such as uint8_t"
                raise self.error(written, f"'{name}' takes integers of a known size", hint)
            if name in ("<<", ">>"):
                return self.shift(name, *map(self.promoted, operands))
        if name in ("min", "max"):
            return reduce(lambda a, b: self._extreme(name, *self.balanced(a, b)), operands)
        if name == "pow" and (product := self._small_power(written, *operands)):
            return product
        if name == "pow" or (name == "round" and operands[1:]):
            return self._exact_function(written, operands)
        if len(operands) == 1:
            return self._unary(name, self.promoted(operands[0]))
        a, b = self.balanced(*operands)
        if isinstance(a.kind, MachineFloat):
            if name == "%":
                raise self.error(written, "'%' takes integers", "for floats, C has fmod")
            return Operand(Apply(cast(OperatorName, f"f{name}"), (a.expr, b.expr), a.kind), a.kind)
        if not a.is_integer:
            return Operand(Apply(name, (a.expr, b.expr)), a.kind)
        if name in _EXACT:
            corners = [_EXACT[name](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
            return self.result(_spanning(Apply(name, (a.expr, b.expr)), a.kind, corners))
        return self._division(name, a, b) if name in ("/", "%") else _bitwise(name, a, b)

    def _division(self, name: OperatorName, a: Operand, b: Operand) -> Operand:
        size, is_natural = max(-a.low, a.high), a.low >= 0 and b.low >= 0
        may_overflow = (
            isinstance(a.kind, MachineInteger) and a.low == a.kind.low < 0 and b.low <= -1 <= b.high
        )
        high = (
            size
            if may_overflow or not isinstance(a.kind, MachineInteger)
            else min(size, a.kind.high)
        )
        low = (
            0
            if is_natural
            else max(-size, a.kind.low if isinstance(a.kind, MachineInteger) else -size)
        )
        quotient = self.result(Operand(Apply("quot", (a.expr, b.expr)), a.kind, low, high))
        if name == "/":
            return quotient
        expr: Expr = Apply("%" if is_natural else "crem", (a.expr, b.expr))
        if may_overflow:  # Where `a / b` is undefined, so is `a % b` (C17 6.5.5).
            expr = Apply("after", (quotient.expr, expr))
        most = min(size, max(-b.low, b.high, 1) - 1)
        return Operand(expr, a.kind, 0 if a.low >= 0 else -most, most)

    def shift(self, name: OperatorName, a: Operand, count: Operand) -> Operand:
        """A shift. A signed `<<` must not overflow or take a negative, and `>>` keeps the sign."""
        kind = cast(MachineInteger, a.kind)
        steps = count.expr
        if count.low < 0 or count.high >= kind.bits:
            steps = Apply("count", (steps,), kind.bits)
        least, most = (int(min(max(end, 0), kind.bits - 1)) for end in (count.low, count.high))
        if name == "<<" and a.low < 0:
            natural = MachineInteger(kind.bits - 1, signed=False)
            a = Operand(Apply("fit", (a.expr,), natural), kind, 0, max(a.high, 0))
        move = operator.lshift if name == "<<" else operator.rshift
        corners = [move(int(end), by) for end in (a.low, a.high) for by in (least, most)]
        return self.result(_spanning(Apply(name, (a.expr, steps), most), kind, corners))

    def _unary(self, name: OperatorName, a: Operand) -> Operand:
        if name == "sqrt" and isinstance(a.kind, MachineInteger):
            a = self.converted(a, Conversion(self.target.double))
        if isinstance(a.kind, MachineFloat) and name not in ("negate", "abs"):
            expr = (
                Apply("fsqrt", (a.expr,), a.kind)
                if name == "sqrt"
                else Apply("fround", (a.expr,), name)
            )
            return Operand(expr, a.kind)
        if name in ("floor", "ceil", "round") and a.is_integer:
            return a
        expr = Apply(name, (a.expr,))
        if not a.is_integer or name == "sqrt":
            return Operand(expr, "real" if a.is_integer else a.kind)
        ends = {"negate": (-a.high, -a.low), "~": (-a.high - 1, -a.low - 1)}
        return self.result(Operand(expr, a.kind, *ends.get(name, (0, max(-a.low, a.high)))))

    def _extreme(self, name: OperatorName, a: Operand, b: Operand) -> Operand:
        if isinstance(a.kind, MachineFloat):  # As the usual macro has it, even for NaN.
            test = Compare("<" if name == "min" else ">", a.expr, b.expr)
            return Operand(Apply("choice", (Conditional(test, a.expr, b.expr),)), a.kind)
        pick = min if name == "min" else max
        return Operand(
            Apply(name, (a.expr, b.expr)), a.kind, pick(a.low, b.low), pick(a.high, b.high)
        )

    def _small_power(self, written: Apply, base: Operand, exponent: Operand) -> Operand | None:
        """The square of a float, which `pow` rounds as it would the product; or else None."""
        if not (isinstance(base.kind, MachineFloat) and exponent.expr == Const(2)):
            return None
        return self.operation(
            written, "*", [self.converted(base, Conversion(self.target.double))] * 2
        )

    def _exact_function(self, written: Apply, operands: list[Operand]) -> Operand:
        """`pow`, or `round` to some places. A library's result for a float is not specified."""
        first = exact_if_literal(operands[0])
        if isinstance(first.kind, MachineFloat):
            message = f"what {written.name} gives for a float depends on the library"
            hint = "multiply it out, or give --arithmetic exact"
            raise self.source.error(written.span, "unsupported", message, hint)
        return Operand(replace(written, arguments=(first.expr, written.arguments[1])), "real")


def exact_if_literal(operand: Operand) -> Operand:
    """A float literal as the decimal that is written; any other operand itself."""
    match operand.expr:
        case Apply("convert", (Const(value) as literal,)) if is_number(value):
            return Operand(literal, "real") if isinstance(operand.kind, MachineFloat) else operand
    return operand


def _spanning(expr: Expr, kind: Kind, corners: Iterable[Bound]) -> Operand:
    ends = [*corners]
    if any(end != end for end in ends):  # Infinity less infinity.
        return Operand(expr, kind)
    return Operand(expr, kind, min(ends), max(ends))


def _bitwise(name: OperatorName, a: Operand, b: Operand) -> Operand:
    """`&`, `|` or `^`, which cannot leave the type of its operands."""
    kind = cast(MachineInteger, a.kind)
    expr, natural = Apply(name, (a.expr, b.expr)), [o.high for o in (a, b) if o.low >= 0]
    if name == "&" and natural:
        return Operand(expr, kind, 0, min(natural))
    if len(natural) == 2:
        return Operand(expr, kind, 0, (1 << int(max(natural)).bit_length()) - 1)
    return Operand(expr, kind, kind.low, kind.high)
