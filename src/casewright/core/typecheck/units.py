"""Refuses to compare or add quantities whose units differ. Nothing is converted."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, cast

from casewright.core.diagnostics import Source
from casewright.core.expressions import Apply, Const, Expr, Var, children, conditions_in, names_in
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
    """`scale` times a product of powers of base units."""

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
def _known(text: str) -> _Unit | None:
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
    """A unit that pint does not know is like no other."""
    return _known(text) or _Unit(text, {text.casefold(): 1})


def is_unit(text: str) -> bool:
    return _known(text) is not None


def same_unit(one: str, other: str) -> bool:
    return one == other or _unit(one).is_like(_unit(other))


def require_like_units(predicate: Expr, source: Source, units: Mapping[str, str]) -> None:
    """Raises `InputError`. A constant, or a variable that has no unit, goes with any unit."""

    def common(parts: tuple[Expr, ...]) -> _Unit | None:
        known = [(part, unit) for part in parts if (unit := unit_of(part)) and unit.text]
        for part, unit in known[1:]:
            if not unit.is_like(known[0][1]):
                first, its_unit = known[0]
                message = (
                    f"'{show(first)}' is in {its_unit.text}, but '{show(part)}' in {unit.text}"
                )
                hint = "use one unit, convert with constants, or clear the unit of a variable"
                raise source.error(part.span, "unit", message, hint)
        return known[0][1] if known else None

    def unit_of(expr: Expr) -> _Unit | None:
        match expr:
            case Var(name) if name in units:
                return _unit(units[name])
            case Const(value) if is_number(value) and value:
                return replace(_ONE, factor=abs(float(value)))
            case Apply("*" | "/" as sign, (left, right)):
                one, other = unit_of(left), unit_of(right)
                if sign == "/" and one and other and one.text and one.powers == other.powers:
                    common((left, right))  # A ratio is a comparison.
                return one and other and one.times(other, 1 if sign == "*" else -1)
            case Apply("+" | "-" as sign, (left, Const(value))) if is_number(value):
                added = float(value if sign == "+" else -value)
                return (unit := unit_of(left)) and replace(unit, shift=unit.shift + added)
            case Apply("-", sides) if all(map(unit_of, sides)):  # A difference has no zero point.
                return (unit := common(sides)) and replace(unit, offset=None)
            case Apply("sqrt", (base,)):
                return (unit := unit_of(base)) and _ONE.times(unit, 0.5)
            case Apply("pow", (base, Const(int(exponent)))):
                return (unit := unit_of(base)) and _ONE.times(unit, exponent)
            case Apply("pow"):
                return None
        return common(children(expr))

    for condition in conditions_in(predicate):
        if len({units[name] for name in names_in(condition) if name in units}) > 1:
            common(children(condition))
