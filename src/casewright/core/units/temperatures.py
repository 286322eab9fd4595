"""Tells whether `t - 68 °F` is a lower temperature, or the distance from a reference."""

from collections.abc import Callable
from fractions import Fraction
from typing import Literal

from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Compare, Const, Expr, Member, Var, children, names_in
from casewright.core.units.registry import Unit
from casewright.core.values import is_number

Role = Literal["temperature", "difference"] | None
"""What the place of an expression calls for. None is a place that could take either."""
UnitOf = Callable[[Expr], Unit | None]

_FREEZING = Fraction("273.15")
_COLDEST_REFERENCE = 100
"""In kelvin. Whoever measures in °C or °F has no reference below it."""


def role_of(child: Expr, parent: Expr, parents_role: Role, unit_of: UnitOf) -> Role:
    """What `parent` calls for in the place of `child`."""
    others = [other for other in children(parent) if other is not child]
    match parent:
        case Apply("abs"):
            return "difference"
        case Compare() if _is_difference(others[0], unit_of):
            return "difference"
        case Compare() | Member() | Apply("min" | "max" | "-") if any(
            _is_temperature(other, unit_of) for other in others
        ):
            return "temperature"
        case Compare() | Member() if all(_is_on_scale_of(child, o, unit_of) for o in others):
            return "temperature"  # Both readings then come to the same.
        case Apply("+" | "-" | "min" | "max") if parents_role == "temperature":
            return "temperature"
    return None


def role_by_size(subtracted: Expr, unit: Unit) -> Role:
    """What is left of a temperature less this constant, if only one reading of that is sensible."""
    if (kelvin := _in_kelvin(subtracted, unit)) is None:
        return None
    if kelvin < _COLDEST_REFERENCE:
        return "temperature"
    return "difference" if (kelvin - _FREEZING) % Fraction(1, 2) == 0 else None


def _is_difference(expr: Expr, unit_of: UnitOf) -> bool:
    """Whether it is `t1 - t2`, a few kelvin, or anything in a unit of differences."""
    if isinstance(expr, Apply):
        return expr.name == "abs" or (expr.name == "-" and all(map(names_in, expr.arguments)))
    if not (unit := unit_of(expr)):
        return False
    kelvin = _in_kelvin(expr, unit)
    return unit.zero is None or (kelvin is not None and kelvin < _COLDEST_REFERENCE)


def _in_kelvin(constant: Expr, unit: Unit) -> Fraction | None:
    """The size of a constant on an absolute scale, or None for anything else."""
    value = None if unit.zero != 0 or names_in(constant) else try_evaluate(constant, {})
    return value * unit.scale if is_number(value) else None


def _is_temperature(expr: Expr, unit_of: UnitOf) -> bool:
    """Whether it is a variable on a scale of temperature, perhaps with a constant added."""
    match expr:
        case Apply("+", (left, right)) if not (names_in(left) and names_in(right)):
            return _is_temperature(left, unit_of) or _is_temperature(right, unit_of)
        case Var():
            return (unit := unit_of(expr)) is not None and unit.zero is not None
    return False


def _is_on_scale_of(subtraction: Expr, other: Expr, unit_of: UnitOf) -> bool:
    """Whether `other` is a constant on the scale of what is subtracted."""
    match subtraction, other:
        case Apply("-", (_, subtracted)), Const():
            first, second = unit_of(subtracted), unit_of(other)
            return bool(first and second and first.zero == second.zero)
    return False
