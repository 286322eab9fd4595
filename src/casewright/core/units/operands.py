"""A numeric expression with its unit, and whether its own constants convert it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Const, ConversionConst, Expr, names_in
from casewright.core.printing import show
from casewright.core.units.quantities import UnitConversion, simplest
from casewright.core.units.registry import Unit
from casewright.core.values import is_number

_TOLERANCE = Fraction(1, 100)
"""1.6 is taken for a conversion from miles to kilometres."""
_CONVERSION_FACTORS = (Fraction("1.609"), Fraction("3.6"), 60, 1000, 3600, 10**6)
_MOST_FACTORS = 8


@dataclass(frozen=True, slots=True)
class Measured:
    """An expression, and the unit that it has if its plain constants have none."""

    expr: Expr
    unit: Unit | None = None
    """None for a plain number or a variable with no unit, which fit any."""
    is_literal: bool = False
    """Whether it has only numerals, with or without units."""
    factors: tuple[Fraction, ...] = ()
    """The plain constants by which the predicate multiplies it, perhaps to convert it."""
    shift: Fraction = Fraction()
    """The plain constant that it then adds."""
    weight: Fraction = Fraction(1)
    """How often it counts the zero of its scale: once for a temperature, never for a difference."""
    is_mixed: bool = False
    """Whether it adds variables in several units, so that `unit` is only our choice."""
    is_partial: bool = False
    """Whether it is a product with a variable that has no unit."""

    @property
    def text(self) -> str:
        return show(self.expr)

    @property
    def is_constant(self) -> bool:
        return not names_in(self.expr)

    @property
    def plain_value(self) -> Fraction | None:
        """Its value, if it is a constant with no unit."""
        value = None if self.unit or names_in(self.expr) else try_evaluate(self.expr, {})
        return Fraction(value) if is_number(value) else None

    @property
    def rank(self) -> tuple[bool, bool, bool, Fraction]:
        """Least for the operand to whose unit others are converted: a variable, and the finest."""
        assert self.unit
        is_plain = not self.factors and not self.shift
        return self.is_literal, self.is_constant, not is_plain, self.unit.scale

    def scaled(self, constant: Fraction) -> Measured:
        """What is known of its product with a plain constant."""
        is_factor = not self.is_literal and abs(constant) not in (0, 1)
        factors = (*self.factors, abs(constant)) if is_factor else self.factors
        weight = self.weight * constant
        return replace(self, factors=factors, shift=self.shift * constant, weight=weight)

    def converted(self, conversion: UnitConversion) -> Expr:
        """The expression in another unit, such that it is still shown as it was written."""
        expr = self.expr
        if conversion == UnitConversion():
            return expr
        if not names_in(expr) and is_number(value := try_evaluate(expr, {})):
            name = self.text if isinstance(expr, Const) else f"({self.text})"
            return Const(conversion(value), name=name, span=expr.span)
        if conversion.factor != 1:
            expr = Apply("*", (expr, ConversionConst(simplest(conversion.factor))), span=expr.span)
        if conversion.offset:
            expr = Apply("+", (expr, ConversionConst(simplest(conversion.offset))), span=expr.span)
        return expr


def is_usual_factor(number: Fraction) -> bool:
    """Whether the number or its reciprocal is one by which people often convert, such as 1000."""
    sizes = (abs(number), 1 / abs(number)) if number else ()
    return any(_is_near(size, factor) for size in sizes for factor in _CONVERSION_FACTORS)


def converts_by_hand(part: Measured, target: Measured) -> bool | None:
    """Whether the constants of two operands of one dimension take them to the same unit.

    None if they look like a conversion, but are not the whole of the right one.
    """
    assert part.unit and target.unit
    needed, offset = part.unit.scale / target.unit.scale, part.unit.offset_to(target.unit)
    factors = [*part.factors, *(1 / factor for factor in target.factors)][:_MOST_FACTORS]
    # Beside a conversion there may be a margin, as in `limit * 1.609 * 1.1`.
    sizes = range(1, len(factors) + 1)
    products = [Fraction(math.prod(chosen)) for n in sizes for chosen in combinations(factors, n)]
    if needed != 1 and not any(_is_near(product, needed) for product in products):
        if any(is_usual_factor(product) or _is_near(product, 1 / needed) for product in products):
            return None
        shifts = abs(part.shift * needed - target.shift)
        return None if offset and shifts > 200 and shifts > abs(offset) / 2 else False
    if not (offset and part.weight and target.weight):
        return needed != 1
    # Both sides are then in the unit that the target has after its own factors.
    offset *= math.prod(target.factors)
    if abs(part.shift - target.shift - offset) < 1:
        return True
    return False if needed == 1 and abs(part.shift - target.shift) < abs(offset) / 2 else None


def _is_near(number: Fraction | int, wanted: Fraction | int) -> bool:
    return abs(Fraction(number) - wanted) <= _TOLERANCE * wanted
