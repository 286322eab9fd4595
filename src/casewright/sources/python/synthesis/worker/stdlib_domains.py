"""The domains of the standard library's plain types, and of values that are given as examples."""

import datetime as dt
import pathlib
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

from casewright.model.call_scripts import Call, Display, Imported, Literal, Recipe, builtin
from casewright.sources.python.synthesis.worker.domains import (
    Domain,
    Draft,
    Many,
    Record,
    Scalar,
    Seeded,
    Source,
    either,
    fixed,
)
from casewright.sources.python.synthesis.worker.random_values import Dice
from casewright.sources.python.synthesis.worker.value_recipes import imported

NONE = fixed(Literal(None))
FUNCTIONS = either(
    [fixed(Imported("builtins", name)) for name in ("bool", "str", "abs", "len", "max")]
)
_MOMENTS: dict[type, dict[str, int]] = {
    dt.date: {"year": 2020, "month": 1, "day": 1},
    dt.datetime: {"year": 2020, "month": 1, "day": 1, "hour": 0, "minute": 0},
    dt.time: {"hour": 0, "minute": 0, "second": 0},
    dt.timedelta: {"days": 0, "seconds": 0},
}
_STANDING_IN: dict[str, type] = {
    **dict.fromkeys(("SupportsInt", "SupportsIndex", "Integral", "Rational", "Number"), int),
    **dict.fromkeys(("SupportsFloat", "SupportsAbs", "Real"), float),
    "PathLike": pathlib.Path,
}


def display(kind: type) -> Callable[..., Recipe]:
    """Makes a container from its items. Those of a dict are pairs, or None for one left out."""

    def wrap(*items: Any) -> Recipe:
        if kind is dict:
            pairs = dict(filter(None, items)).items()
            return Display(dict, tuple(part for pair in pairs for part in pair))
        if kind in (set, frozenset):
            unique = Display(set, tuple(dict.fromkeys(items)))
            return unique if kind is set else builtin("frozenset", unique)
        return Display(kind, items)

    return wrap


def plain(kind: type) -> Domain | None:
    def through(
        name: Imported, scalar: type, show: Callable[[Any], Any] = lambda value: value
    ) -> Domain:
        return Scalar(scalar, lambda value: Call(name, (Literal(show(value)),)))

    if kind.__module__ in ("typing", "numbers", "os"):
        kind = _STANDING_IN.get(kind.__name__, kind)
    if kind in (int, float, str, bytes):
        return Scalar(kind)
    if kind is bool:
        return either([fixed(Literal(False)), fixed(Literal(True))])
    if kind is Decimal:
        return through(imported(kind), float, lambda value: f"{value:.6f}".rstrip("0").rstrip("."))
    if kind in (bytearray, Fraction, complex):
        return through(imported(kind), bytes if kind is bytearray else int)
    if kind is slice:
        return Record([either([NONE, Scalar(int)])] * 2, lambda *ends: builtin("slice", *ends))
    if issubclass(kind, pathlib.PurePath):
        return through(Imported("pathlib", kind.__name__), str)
    if kind is dt.datetime:
        return either([_moment(kind), _moment(kind, Imported("datetime", "timezone.utc"))])
    return _moment(kind) if kind in _MOMENTS else None


class _Moment(Record):
    def draw(self, source: Source) -> Draft:
        """Most triples of numbers are no date."""
        plainest, span = self.simplest(), 12 if isinstance(source, Dice) else 2
        parts = (part._replace(value=part.value + source.choice(span)) for part in plainest.parts)
        return plainest._replace(parts=tuple(parts))


def _moment(kind: type, zone: Recipe | None = None) -> Domain:
    names, name = _MOMENTS[kind], Imported("datetime", kind.__name__)

    def wrap(*values: Recipe) -> Recipe:
        named = tuple(zip(names, values, strict=True))
        if kind is dt.timedelta:
            return Call(name, (), named)
        return Call(name, values, (("tzinfo", zone),) if zone else ())

    def related(dice: Dice) -> list[int] | None:
        if (value := dice.operand(kind)) is None:
            return None
        with suppress(OverflowError, TypeError):
            value += dt.timedelta(days=dice.pick((0, 1, -1, dice.step(), -dice.step())))
        return [getattr(value, name) for name in names]

    return _Moment([Scalar(int, origin=origin) for origin in names.values()], wrap, related)


def example(value: Any) -> Seeded:
    """A literal's value, and those of the same shape."""
    kind = type(value)
    if kind in (int, float, str, bytes):
        return Seeded(Draft(Scalar(kind), value))
    if kind not in (list, tuple, set, dict):
        return Seeded(fixed(Literal(value if kind is bool else None)).simplest())
    items: list[Domain] = [*map(example, value)]
    if kind is dict:
        items = [Record([example(k), example(v)], lambda *pair: pair) for k, v in value.items()]
    item = either(items) if items else fixed(None) if kind is dict else Scalar(int)
    return Seeded(Draft(Many(item, display(kind)), None, tuple(item.simplest() for item in items)))
