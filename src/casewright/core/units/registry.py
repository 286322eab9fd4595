"""What the spelling of a unit means, in exact fractions. Only this module imports pint."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, cast

from casewright.core.syntax.tokens import normal_name

if TYPE_CHECKING:
    import pint

_COMMON = re.compile(
    r"[mµμun]?s|sec|min|h|[kcm]?m|km/h|mph|m/s2?|°[CF]?|K|deg|rad|%|[km]?[VAW]|[kM]?Hz|rpm"
    r"|[km]?g|k?N|Nm|m?bar|[khM]?Pa|psi|m?[lL]|ft"
)
"""Spellings that are units, which can be told without loading pint."""
_COUNTED = re.compile(
    r"(?i)(count|cnt|tick|pulse|step|sample|cycle|digit|increment|frame|lsb)s?|dB[a-z]{0,2}|%RH"
)
"""Units that are like only themselves. For pint a cycle is an angle, and decibels are a ratio."""
_IN_ANY_CASE = {
    **dict.fromkeys(("km/h", "kmh", "kph", "kmph", "km/hr"), "km/h"),
    **dict.fromkeys(("rpm", "r/min", "u/min"), "rpm"),
    **dict.fromkeys(("°c", "degc", "oc", "celsius", "degreec", "degreesc"), "degC"),
    **dict.fromkeys(("°f", "degf", "fahrenheit", "degreef", "degreesf"), "degF"),
    **dict.fromkeys(("pct", "percent"), "%"),
    **{name.lower(): name for name in ("mph", "psi", "ppm", "bar", "sec", "Hz", "kHz", "kPa")},
}
_WORDS = {
    "Nm": "(N*m)",
    "kNm": "(kN*m)",
    "mNm": "(mN*m)",
    "rev": "turn",
    "revs": "turn",
    "°": "deg",
    "°K": "K",
    "ΔK": "K",
    "Δ°C": "delta_degC",
    "Δ°F": "delta_degF",
    "Ohm": "ohm",
    "kOhm": "kohm",
    "MOhm": "Mohm",
    "Vdc": "V",
    "VDC": "V",
    "kts": "knot",
    "fps": "Hz",
    "gpm": "(gallon/min)",
    "lpm": "(L/min)",
    "fpm": "(ft/min)",
    "mil": "thou",
}
"""How engineers write what pint lacks, or reads otherwise: its `Nm` is a count of yarn."""
_READINGS = {
    "C": ("degC", "coulomb"),
    "F": ("degF", "farad"),
    "g": ("gram", "standard_gravity"),
    "mg": ("milligram", "millistandard_gravity"),
    "G": ("standard_gravity", "gauss"),
}
_WORD = re.compile(r"(?:[^\W\d]|°)+")
_MULTIPLE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,12})?(?:[eE]-?[0-9]{1,2})?) ?(?=[^\W\d]|[°%])")
_PER_HUNDRED = re.compile(r"([^/]+)/ ?100 ?([^\W\d]+)")
_PLAIN = re.compile(r"(?:[^\W\d]|[%‰°*/ ()]|\^-?[1-9](?![\d^])|(?<!\w)1/){1,60}")
"""What is given to pint, which would calculate any power."""
_PI = Fraction(314159265358979323846264338327950288419716939937510, 10**50)
_PI_DENOMINATOR = 10**21
"""It leaves π right to 40 digits but with no decimal form, so that no case can be equal to it."""


@dataclass(frozen=True, slots=True)
class Unit:
    """A unit of measure: `scale` times a product of powers of base units."""

    text: str
    powers: Mapping[str, Fraction]
    scale: Fraction = Fraction(1)
    zero: Fraction | None = None
    """For a scale of temperature, its zero in kelvin."""
    is_known: bool = True
    """False if it is like only itself, as `ticks` is."""

    def times(self, other: Unit, exponent: int) -> Unit:
        """The product with `other` raised to `exponent`."""
        powers = {
            base: power
            for base in {*self.powers, *other.powers}
            if (power := self.powers.get(base, Fraction()) + exponent * other.powers.get(base, 0))
        }
        raised = other.text if abs(exponent) == 1 else f"({other.text})^{abs(exponent)}"
        text = f"{self.text or 1} / {raised}" if exponent < 0 else f"{self.text} * {raised}"
        scale, is_known = self.scale * other.scale**exponent, self.is_known and other.is_known
        return Unit(text.removeprefix(" * "), powers, scale, None, is_known)

    def offset_to(self, other: Unit) -> Fraction:
        """What this scale's zero is on the other, if both are scales of temperature."""
        if self.zero is None or other.zero is None:
            return Fraction()
        return (self.zero - other.zero) / other.scale

    def is_same(self, other: Unit) -> bool:
        is_alike = (self.powers, self.scale) == (other.powers, other.scale)
        return is_alike and not self.offset_to(other)


ONE = Unit("", {})


def opaque_unit(text: str) -> Unit:
    """A unit that is like only itself, in the singular or the plural."""
    base = normal_name(text)
    base = base.casefold().removesuffix("s") if len(base) > 3 else base
    return Unit(text, {f"[{base}]": Fraction(1)}, is_known=False)


@cache
def _registry() -> pint.UnitRegistry[Any]:
    import pint

    # Given its definitions afterwards, a registry works out only the units that are asked for.
    registry: pint.UnitRegistry[Any]
    registry = pint.UnitRegistry(None, non_int_type=Fraction, on_redefinition="ignore")
    registry.load_definitions(str(files("pint") / "default_en.txt"))
    registry.define(f"pi = {_PI.limit_denominator(_PI_DENOMINATOR)} = π")
    return registry


def _for_pint(spelling: str) -> str:
    """The spelling as pint has it. `m/s²` has been folded to `m/s2` by now."""
    if whole := _IN_ANY_CASE.get(spelling.lower().replace(" ", "").replace("_", "")):
        return whole
    spelt = re.sub(r"(?<=[^\W\d])(-?[1-4])\b", r"^\1", spelling)
    spelt = re.sub(r"(?<=\w)[.-](?=[^\W\d])", "*", spelt)
    return _WORD.sub(lambda word: _WORDS.get(word[0], word[0]), spelt)


def _defined(text: str, spelt: str) -> Unit | None:
    """The unit that pint reads in `spelt`, if it knows one that is linear and rational."""
    is_letter = len(spelt) == 1 and spelt.islower() and spelt not in "dghlmst"
    if is_letter or "**" in spelt or not _PLAIN.fullmatch(spelt):  # In `2a`, no year is meant.
        return None
    registry = _registry()
    try:
        unit = registry.parse_units(spelt)
        zero, one = (registry.Quantity(Fraction(n), unit).to_root_units() for n in (0, 1))
    except Exception:  # Pint's parser raises errors of many classes.
        return None
    if not isinstance(scale := one.magnitude - zero.magnitude, Fraction):
        return None
    powers = dict(cast(Iterable[tuple[str, Fraction]], one.unit_items()))
    is_temperature = powers == {"kelvin": 1} and not spelt.startswith("delta_")
    return Unit(text, powers, scale, Fraction(zero.magnitude) if is_temperature else None)


@cache
def _meanings(text: str) -> tuple[Unit, ...]:
    spelling = normal_name(text.replace("˚", "°"))
    if multiple := _MULTIPLE.match(spelling):  # A register may count in 0.1 V.
        units = _meanings(spelling[multiple.end() :]) if (size := Fraction(multiple[1])) else ()
        return tuple(replace(unit, text=text, scale=unit.scale * size) for unit in units)
    if per := _PER_HUNDRED.fullmatch(spelling):
        units = _meanings(f"{per[1]}/{per[2]}")
        return tuple(replace(unit, text=text, scale=unit.scale / 100) for unit in units)
    if _COUNTED.fullmatch(spelling):
        return ()
    options = _READINGS.get(spelling) or [_for_pint(spelling)]
    return tuple(unit for spelt in options if (unit := _defined(text, spelt)))


def readings(text: str, beside: Iterable[str]) -> tuple[Unit, ...]:
    """What a spelling can mean among other units, likeliest first: `g` may be an acceleration."""
    units = _meanings(text) or (opaque_unit(text),)
    others = (unit for other in beside for unit in _meanings(other))
    if _for_pint(text) == "rpm" and any(other.powers == {"second": -1} for other in others):
        return (*units, replace(_meanings("1/min")[0], text=text))  # Then turns are counted.
    return units


def is_unit(text: str) -> bool:
    """Whether the text is surely a unit, and not some other word."""
    return bool(text and (_COMMON.fullmatch(text) or _COUNTED.fullmatch(text) or _meanings(text)))


def alike(first: str, second: str) -> tuple[Unit, Unit] | None:
    """The two units, read such that they have one dimension, or None if they cannot be."""
    pairs = ((a, b) for a in readings(first, [second]) for b in readings(second, [first]))
    return next(((a, b) for a, b in pairs if a.powers == b.powers), None)


def same_unit(first: str, second: str) -> bool:
    """Whether two spellings are of one unit, as `kph` and `km/h` are."""
    if normal_name(first) == normal_name(second):
        return True
    return (pair := alike(first, second)) is not None and pair[0].is_same(pair[1])
