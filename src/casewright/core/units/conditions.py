"""Works out the unit of each part of a condition, and converts the parts that meet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from casewright.core import limits
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Member,
    Var,
    children,
    names_in,
    walk,
    with_children,
)
from casewright.core.units.adoption import unit_of
from casewright.core.units.operands import Measured, converts_by_hand
from casewright.core.units.quantities import UnitConversion, show_amount
from casewright.core.units.registry import ONE, Unit, opaque_unit, same_unit
from casewright.core.units.temperatures import Role, role_by_size, role_of
from casewright.core.values import is_number

_DECLARE = "give each of its variables a unit, and write a unit with no spaces in it"
_DIFFERENCE = "use one scale, or give a difference the unit delta_degC or delta_degF"


class ConditionConverter:
    """Converts one condition, under one reading of its units."""

    def __init__(
        self,
        source: SourceText,
        units: Mapping[str, str],
        meanings: Mapping[str, Unit],
        assumed: Mapping[frozenset[str], str],
        *,
        is_lenient: bool,
        is_code: bool,
    ) -> None:
        """`units` has the spelling for each name, and `meanings` the unit for each spelling."""
        self._is_lenient, self._is_code = is_lenient, is_code
        self._source, self._units, self._meanings = source, units, meanings
        self.assumed, self.notes = {**assumed}, list[str]()

    def _error(self, part: Measured, code: str, message: str, hint: str) -> InputError:
        return self._source.error(part.expr.span, code, message, hint)

    def measure(self, expr: Expr, role: Role = None) -> Measured:
        """The converted expression, with its unit.

        `role` is what its place calls for, as `abs(t - 20 °C)` does for a difference.
        """
        if isinstance(expr, Const | Var):
            unit = self._unit_of(expr)
            if isinstance(expr, Var):
                return Measured(expr, unit)
            return Measured(replace(expr, unit=""), unit, is_literal=bool(expr.unit or not unit))
        parts = [
            self.measure(child, role_of(child, expr, role, self._unit_of))
            for child in children(expr)
        ]
        match expr:
            case Compare() | Member():
                return Measured(self._joined(expr, parts).expr)
            case Conditional():
                both = self._joined(Apply("max", children(expr)[1:]), parts[1:])
                return replace(
                    both, expr=with_children(expr, [parts[0].expr, *children(both.expr)])
                )
            case Apply("+" | "-"):
                return self._sum(expr, parts[0], parts[1], role)
            case Apply("*" | "/"):
                return self._product(expr, *parts)
            case Apply("min" | "max" | "%"):
                return self._joined(expr, parts)
        expr, first = with_children(expr, [part.expr for part in parts]), parts[0]
        match expr:
            case Apply("negate"):
                return replace(first.scaled(Fraction(-1)), expr=expr)
            case Apply("abs" | "floor" | "ceil" | "round" | "convert"):
                return replace(first, expr=expr)
            case Apply("sqrt") if first.unit:
                return _power(expr, first, Fraction(1, 2))
            case Apply("pow") if first.unit and (exponent := parts[1].plain_value) is not None:
                return _power(expr, first, exponent)
        return Measured(expr, is_literal=all(part.is_literal and not part.unit for part in parts))

    # Sums and comparisons

    def _unit_of(self, expr: Expr) -> Unit | None:
        return self._meanings.get(unit_of(expr, self._units))

    def _role_of_remainder(self, subtracted: Measured) -> Role:
        """What is left of a temperature less a constant on another scale. Raises `InputError`."""
        assert subtracted.unit
        if role := role_by_size(subtracted.expr, subtracted.unit):
            return role
        message = f"'{subtracted.text}' could be a reference temperature, or a difference of two"
        hint = (
            "for a reference, compare with a difference such as 5 K; "
            "for a difference, use the unit delta_degC or delta_degF"
        )
        raise self._error(subtracted, "ambiguous", message, hint)

    def _sum(self, expr: Apply, left: Measured, right: Measured, role: Role) -> Measured:
        """A sum or difference. A constant that is added to a temperature is a difference."""
        sign = 1 if expr.name == "+" else -1
        are_unlike = left.unit and right.unit and left.unit.offset_to(right.unit)
        if sign > 0:  # In `20 °C + x` and `t - x`, a variable in kelvin could be either.
            is_in_doubt = left.is_constant and not _is_kelvin(left)
        else:
            is_in_doubt = _is_kelvin(right) and bool(right.weight)
        if are_unlike and is_in_doubt and not right.is_constant:
            message = f"'{right.text}' could be a temperature, or a difference of two"
            raise self._error(right, "ambiguous", message, _DIFFERENCE)
        if are_unlike and sign < 0 and left.weight and right.is_constant and right.weight:
            role = role or self._role_of_remainder(right)
        is_rise_in_kelvin = _is_kelvin(left) or _is_kelvin(right)
        if are_unlike and sign > 0 and is_rise_in_kelvin and left.is_constant == right.is_constant:
            left, right = (_as_difference(p) if _is_kelvin(p) else p for p in (left, right))
        elif right.is_constant and not (sign < 0 and role == "difference" and left.weight):
            right = _as_difference(right)
        elif left.is_constant and sign > 0:
            left = _as_difference(left)
        joined = self._joined(expr, [left, right])
        weights = [p.weight if p.unit and p.unit.zero is not None else 0 for p in (left, right)]
        joined = replace(joined, weight=Fraction(weights[0] + sign * weights[1]))
        if (added := right.plain_value) is not None:
            return replace(joined, shift=left.shift + sign * added)
        if (added := left.plain_value) is not None:
            return replace(joined, shift=added + sign * right.shift)
        return joined

    def _joined(self, expr: Expr, parts: Sequence[Measured]) -> Measured:
        """`expr`, whose operands are compared or added, with all of them in one unit."""
        measured = [part for part in parts if part.unit]
        is_literal = all(part.is_literal for part in parts)
        if not measured:
            return Measured(with_children(expr, [p.expr for p in parts]), is_literal=is_literal)
        target = min(measured, key=lambda part: part.rank)
        if target.is_literal and not is_literal:
            return self._beside_no_unit(expr, parts, target)
        is_sum = isinstance(expr, Apply) and expr.name in ("+", "-", "%")
        operands, result = [], target
        for part in parts:
            conversion = self._conversion(part, target, is_sum) if part.unit else UnitConversion()
            if conversion is None:  # The constants convert, so the unit is of the side with none.
                result = part if target.factors and not part.factors else result
            elif (part.unit and part.is_mixed) or (
                conversion != UnitConversion() and not part.is_constant
            ):
                result = replace(result, is_mixed=True)
            operands.append(self._converted(part, conversion, target))
        for part in parts if result.is_mixed else ():
            if not part.unit and part.plain_value != 0:
                message = f"'{part.text}' has no unit, and stands beside several"
                hint = f"give it one, such as {target.unit and target.unit.text}"
                raise self._error(part, "ambiguous", message, hint)
        return replace(result, expr=with_children(expr, operands), is_literal=is_literal)

    def _beside_no_unit(self, expr: Expr, parts: Sequence[Measured], first: Measured) -> Measured:
        """Like `_joined`, where only the constants have units, as in `raw * 0.1 > 5 V`."""
        assert first.unit
        unknown = next(part for part in parts if not part.unit and not part.is_literal)
        target = first
        if not first.unit.powers and _is_ratio(unknown):
            target = replace(unknown, unit=ONE)
        elif not first.unit.powers and not unknown.factors:
            message = f"'{first.text}' could be a share of something, or a number of percent"
            hint = "declare the unit % for the variables, or write a factor such as 1.1 or 0.15"
            raise self._error(first, "ambiguous", message, hint)
        else:
            self._assume(unknown, first)
        conversions = (self._conversion(p, target, False) if p.unit else None for p in parts)
        operands = map(self._converted, parts, conversions, [target] * len(parts))
        return Measured(with_children(expr, [*operands]), target.unit, is_partial=True)

    def _assume(self, calculation: Measured, quantity: Measured) -> None:
        """Takes a calculation to be in the quantity's unit, unless it was taken in another."""
        assert quantity.unit
        names, unit = frozenset(names_in(calculation.expr)), quantity.unit.text
        if not same_unit(earlier := self.assumed.setdefault(names, unit), unit):
            message = f"'{calculation.text}' could be in {earlier}, or in {unit}"
            raise self._error(calculation, "ambiguous", message, _DECLARE)

    def _conversion(self, part: Measured, target: Measured, is_sum: bool) -> UnitConversion | None:
        """What takes `part` to the target's unit; None if the predicate's own constants do."""
        old, new = part.unit, target.unit
        assert old and new
        if old.powers != new.powers:
            self._require_constant_with_unit(part, target)
            return None
        if old.is_same(new):
            if part.is_literal and not old.powers and new.scale in target.factors:
                message = f"'{target.text}' could be in {new.text}, or a ratio"
                raise self._error(target, "ambiguous", message, "leave out the factor")
            if (part.is_mixed or target.is_mixed) and not (is_sum or part.is_constant):
                self._offset_weight(part, target)
            return UnitConversion()
        if by_hand := converts_by_hand(part, target):
            return None
        units = f"'{target.text}' is in {new.text or 'no unit'}, and '{part.text}' in {old.text}"
        if self._is_code and not part.is_literal:
            raise self._error(part, "unit", units, "code is read as it stands: convert in it")
        if by_hand is None or (not part.is_literal and (part.is_partial or target.is_partial)):
            hint = "write the whole conversion, or none of it"
            raise self._error(part, "ambiguous", f"{units}, but a factor may convert them", hint)
        offset = old.offset_to(new)
        if offset:
            offset *= part.weight if is_sum else self._offset_weight(part, target)
        return UnitConversion(old.scale / new.scale, offset)

    def _offset_weight(self, part: Measured, target: Measured) -> Fraction:
        """1 if two temperatures are compared, and 0 if two differences are."""
        is_flexible = part.is_constant or (_is_kelvin(part) and not target.weight)
        if _is_kelvin(target) and not part.weight and not part.is_constant:
            return part.weight
        is_clear = target.weight in (0, 1) if is_flexible else part.weight == target.weight
        if not is_clear and target.unit and target.unit.zero is not None:
            message = f"'{target.text}' and '{part.text}' could be temperatures, or differences"
            raise self._error(part, "ambiguous", message, _DIFFERENCE)
        return target.weight

    def _require_constant_with_unit(self, part: Measured, target: Measured) -> None:
        """Refuses unlike dimensions, unless a factor may have a unit, as in `v > 0.03 * rpm`."""
        assert part.unit and target.unit
        if self._is_lenient and not part.is_literal:
            if part.factors != target.factors or part.is_partial or target.is_partial:
                return None
        elif self._is_lenient and target.factors and not target.unit.is_known:
            return self._assume(target, part)
        if target.is_partial:
            raise self._error(target, "unit", f"cannot tell the unit of '{target.text}'", _DECLARE)
        old, new = ((side.unit and side.unit.text) or "no unit" for side in (part, target))
        hint = "these measure different things, and cannot be converted"
        if old == "%":
            hint = "for a share of something, multiply, as in 'limit * 110 %'"
        message = f"'{target.text}' is in {new}, but '{part.text}' in {old}"
        raise self._error(part, "unit", message, hint)

    def _converted(
        self, part: Measured, conversion: UnitConversion | None, target: Measured
    ) -> Expr:
        if conversion is None or conversion == UnitConversion():
            return part.expr
        assert part.unit and target.unit
        converted, unit = part.converted(conversion), target.unit.text
        if isinstance(converted, Const) and is_number(converted.value):
            has_zero = part.unit.offset_to(target.unit)
            kind = "a difference of " if has_zero and not conversion.offset else ""
            self.notes.append(f"`{part.text}` is {kind}{show_amount(converted.value, unit)}.")
        else:
            how = [f"times {show_amount(conversion.factor)}"] * (conversion.factor != 1)
            how += [f"plus {show_amount(conversion.offset)}"] * bool(conversion.offset)
            units = f"from {part.unit.text} to {unit or 'a ratio'}"
            self.notes.append(f"`{part.text}` is converted {units}: {', '.join(how)}.")
        return converted

    # Products

    def _product(self, expr: Apply, left: Measured, right: Measured) -> Measured:
        exponent = 1 if expr.name == "*" else -1
        if _is_share(right) and not left.is_literal:
            return self._share_of(expr, left, right, exponent)
        if _is_share(left) and not right.is_literal and exponent > 0:
            return self._share_of(expr, right, left, exponent)
        whole = with_children(expr, [left.expr, right.expr])
        if constant := right.plain_value:
            return replace(left.scaled(constant**exponent), expr=whole)
        if (constant := left.plain_value) and exponent > 0:
            return replace(right.scaled(constant), expr=whole)
        factors = (*left.factors, *(factor**exponent for factor in right.factors))
        is_literal = left.is_literal and right.is_literal
        result = Measured(whole, None, is_literal, factors, weight=Fraction())
        result = result.scaled(constant) if constant else result
        units = [part.unit for part in (left, right) if part.unit]
        if exponent < 0 and len(units) == 2 and units[0].powers == units[1].powers:
            ratio = self._joined(expr, [left, right])  # A ratio is a comparison.
            return replace(result, expr=ratio.expr, unit=ONE)
        unit = (left.unit or ONE).times(right.unit, exponent) if right.unit else left.unit
        return replace(
            result,
            unit=unit,
            weight=result.weight if len(units) == 2 else Fraction(2),  # It could be either.
            is_mixed=left.is_mixed or right.is_mixed,
            is_partial=any(p.is_partial or not (p.unit or p.is_literal) for p in (left, right)),
        )

    def _share_of(self, expr: Apply, whole: Measured, share: Measured, exponent: int) -> Measured:
        """The product `limit * 110 %`, in which the percentage is a plain number."""
        assert share.unit
        number = share.converted(UnitConversion(share.unit.scale))
        is_first = children(expr)[0].span == whole.expr.span
        operands = [whole.expr, number] if is_first else [number, whole.expr]
        size = (Measured(number).plain_value or Fraction(1)) ** exponent
        return replace(whole, expr=with_children(expr, operands), weight=whole.weight * size)


def _is_share(part: Measured) -> bool:
    return part.is_literal and part.unit is not None and not part.unit.powers


def _is_ratio(part: Measured) -> bool:
    """Whether it divides by a variable, as `errors / total` does."""
    divisions = (node for node in walk(part.expr) if isinstance(node, Apply) and node.name == "/")
    return any(names_in(division.arguments[1]) for division in divisions)


def _is_kelvin(part: Measured) -> bool:
    return part.unit is not None and part.unit.zero == 0


def _as_difference(part: Measured) -> Measured:
    return replace(part, weight=Fraction())


def _power(expr: Expr, base: Measured, exponent: Fraction) -> Measured:
    """A power or a root. One whose unit has no rational size is like no other."""
    assert base.unit
    text, scale = f"({base.unit.text})^{exponent}", base.unit.scale
    root = scale if exponent.denominator == 1 else _square_root(scale)
    if root is None or exponent.denominator > 2 or abs(exponent) > limits.EXPONENT:
        return Measured(expr, opaque_unit(text))
    powers = {name: power * exponent for name, power in base.unit.powers.items() if exponent}
    unit = Unit(text, powers, root**exponent.numerator, None, base.unit.is_known)
    factors = tuple(Fraction(float(factor) ** float(exponent)) for factor in base.factors)
    return replace(base, expr=expr, unit=unit, factors=factors, shift=Fraction())


def _square_root(number: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
    return root if root**2 == number else None
