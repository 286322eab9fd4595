"""Refuses to compare or add quantities whose units differ. Nothing is converted."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, assert_never, cast

from casewright.core.diagnostics import SourceText
from casewright.core.expressions import Apply, Const, Expr, Var, children, conditions_in, names_in
from casewright.core.operators import Arithmetic, is_arithmetic
from casewright.core.printing import show
from casewright.core.values import is_number

if TYPE_CHECKING:
    import pint

_SPELLINGS = {"kmh": "km/h", "km/h": "km/h", "mph": "mph", "rpm": "rpm"}
_PLAIN = re.compile(r"(?:[^\W\d_]|[%°*/ _]|\^-?[1-9](?![\d^])|(?<!\w)1/|[()]){1,40}")
"""What is given to pint, which would calculate any power."""
_CONVERSION_TOLERANCE = 0.01
"""1.6 is taken for a conversion from miles to kilometres."""


@dataclass(frozen=True, slots=True)
class _Unit:
    """A unit of measure: `scale` times a product of powers of base units."""

    text: str
    powers: Mapping[str, float]
    scale: float = 1.0
    offset: float | None = None
    """What zero is in base units, such as 273.15 for °C. None for the result of a calculation."""
    factor: float = 1.0
    """The constant by which the predicate multiplies the quantity, perhaps to convert it."""
    shift: float = 0.0
    """The constant that it then adds."""

    def times(self, other: _Unit, exponent: float) -> _Unit:
        """The product with `other` raised to `exponent`."""
        powers = {
            base: power
            for base in {*self.powers, *other.powers}
            if (power := self.powers.get(base, 0) + exponent * other.powers.get(base, 0))
        }
        raised = other.text if abs(exponent) == 1 else f"({other.text})^{abs(exponent):g}"
        sign = " * " if exponent > 0 else " / "
        return _Unit(
            sign.join(filter(None, (self.text, other.text and raised))),
            powers,
            self.scale * other.scale**exponent,
            other.offset if not self.text else None if other.text else self.offset,
            self.factor * other.factor**exponent,
            self.shift * other.factor**exponent + other.shift * self.factor,
        )

    def converted(self) -> _Unit:
        """The unit that the quantity has if its constants are there to convert it."""
        scale = self.scale / self.factor
        offset = None if self.offset is None else self.offset - self.shift * scale
        return _Unit(self.text, self.powers, scale, offset)

    def is_near(self, other: _Unit, tolerance: float) -> bool:
        return math.isclose(self.scale, other.scale, rel_tol=tolerance) and (
            self.offset is None or other.offset is None or abs(self.offset - other.offset) < 1
        )

    def is_like(self, other: _Unit) -> bool:
        """Whether the units are the same, or the predicate's constants convert between them."""
        if self.powers != other.powers:  # In `speed > 0.03 * rpm`, the constant has a unit.
            return self.factor != other.factor
        converted = self.converted().is_near(other.converted(), _CONVERSION_TOLERANCE)
        return converted or self.is_near(other, 1e-9)


_ONE = _Unit("", {})


@cache
def _registry() -> pint.UnitRegistry[float]:
    import pint

    return pint.UnitRegistry()


@cache
def _parsed_unit(text: str) -> _Unit | None:
    """The unit as pint reads it, or None if pint does not know it."""
    spelt = "N*m" if text == "Nm" else _SPELLINGS.get(text.lower(), text)
    spelt = re.sub(r"(?<=[^\W\d])([2-4])\b", r"^\1", spelt)  # `m/s²` has been folded to `m/s2`.
    if not _PLAIN.fullmatch(spelt) or "**" in spelt:
        return None
    try:
        unit = _registry().parse_units(spelt)
        zero, one = (_registry().Quantity(number, unit).to_root_units() for number in (0.0, 1.0))
    except Exception:  # Pint's parser raises errors of many classes.
        return None
    powers = dict(cast(Iterable[tuple[str, float]], one.unit_items()))
    if zero.magnitude and powers != {"kelvin": 1}:  # Decibels are not linear.
        return _Unit(text, {str(unit): 1})
    return _Unit(text, powers, one.magnitude - zero.magnitude, zero.magnitude)


def _unit(text: str) -> _Unit:
    """The unit with this spelling. One that pint does not know is like no other."""
    return _parsed_unit(text) or _Unit(text, {text.casefold(): 1})


def is_unit(text: str) -> bool:
    return _parsed_unit(text) is not None


def same_unit(first: str, second: str) -> bool:
    return first == second or _unit(first).is_like(_unit(second))


def require_like_units(predicate: Expr, source: SourceText, units: Mapping[str, str]) -> None:
    """Raise `InputError` where units clash. A constant, or a variable with none, fits any unit."""

    def common(parts: tuple[Expr, ...]) -> _Unit | None:
        """The unit that the parts share, if any has one. Raises `InputError` if they differ."""
        known = [(part, unit) for part in parts if (unit := unit_of(part)) and unit.text]
        for part, unit in known[1:]:
            first, wanted = known[0]
            if not unit.is_like(wanted):
                message = f"'{show(first)}' is in {wanted.text}, but '{show(part)}' in {unit.text}"
                hint = "use one unit, convert with constants, or clear the unit of a variable"
                raise source.error(part.span, "unit", message, hint)
        return known[0][1] if known else None

    def unit_of(expr: Expr) -> _Unit | None:
        match expr:
            case Var(name) if name in units:
                return _unit(units[name])
            case Const(value) if is_number(value) and value:
                return replace(_ONE, factor=abs(float(value)))
            case Apply(name, arguments) if is_arithmetic(name):
                return result_of(name, arguments)
        return common(children(expr))

    def result_of(name: Arithmetic, arguments: tuple[Expr, ...]) -> _Unit | None:
        first, last = arguments[0], arguments[-1]
        constant = last.value if isinstance(last, Const) and is_number(last.value) else None
        match name:
            case "*" | "/":
                left, right = unit_of(first), unit_of(last)
                if name == "/" and left and right and left.text and left.powers == right.powers:
                    common(arguments)  # A ratio is a comparison.
                return left and right and left.times(right, 1 if name == "*" else -1)
            case "+" | "-" if constant is not None:
                added = float(constant if name == "+" else -constant)
                return (unit := unit_of(first)) and replace(unit, shift=unit.shift + added)
            case "-" if all(map(unit_of, arguments)):  # A difference has no zero point.
                return (unit := common(arguments)) and replace(unit, offset=None)
            case "sqrt":
                return (unit := unit_of(first)) and _ONE.times(unit, 0.5)
            case "pow" if isinstance(constant, int):
                return (unit := unit_of(first)) and _ONE.times(unit, constant)
            case "pow":
                return None
            case "+" | "-" | "%" | "negate" | "abs" | "min" | "max" | "floor" | "ceil" | "round":
                return common(arguments)
            case _:
                assert_never(name)

    for condition in conditions_in(predicate):
        if len({units[name] for name in names_in(condition) if name in units}) > 1:
            common(children(condition))
