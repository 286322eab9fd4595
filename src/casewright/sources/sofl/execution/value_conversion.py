"""Converts SOFL's values to Python's, and back."""

import contextlib
import enum
import inspect
import math
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, assert_never

from casewright.core import types, values

_ANY = types.Anything()
_EVERYTHING = (
    types.Boolean(),
    types.Number(False),
    types.SeqOf(_ANY),
    types.SetOf(_ANY),
    types.MapOf(_ANY, _ANY),
)
_FLOAT_ERROR = 1e-12
_CANCELLING = Fraction(1, 10**15)


class _HashableDict(dict[Any, Any]):
    """A dict that can be a member of a set, or a key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(dict.values(self)))


class AttributeDict(_HashableDict):
    """A composite for which the module has no class. `c.f` and `c["f"]` both work."""

    __setattr__ = dict.__setitem__

    def __getattribute__(self, name: str) -> Any:
        """A field named `items` wins over the method."""
        return self[name] if name in self else super().__getattribute__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return AttributeDict, ([*dict.items(self)],)


class ConversionError(Exception):
    """A Python value stands for no value of the type."""


def to_python(
    value: values.Value, declared: types.Type, module: object, *, frozen: bool = False
) -> Any:
    """The Python form of a value, which can be hashed if `frozen`.

    A class of `module` is used for the type of its name.
    """
    user_class = None
    while isinstance(declared, types.Named | types.OneOf):
        if isinstance(declared, types.Named):
            user_class, declared = getattr(module, declared.name, user_class), declared.base
        else:
            declared = next(member for member in declared.members if value in member)

    def inner(item: values.Value, part: str, *, hashed: bool = frozen) -> Any:
        return to_python(item, getattr(declared, part, _ANY), module, frozen=hashed)

    match value:
        case values.Mark():
            return True if value is values.Mark.SIGNAL else None
        case values.Character(code):
            return chr(code)
        case str():
            members: Iterable[object] = user_class if isinstance(user_class, enum.EnumMeta) else ()
            return next((member for member in members if _is_symbol(member, value)), str(value))
        case values.SetValue():
            elements = (inner(item, "element", hashed=True) for item in value.items)
            return frozenset(elements) if frozen else set(elements)
        case values.SeqValue(is_text=True):
            return value.text
        case values.SeqValue():
            return (tuple if frozen else list)(inner(item, "element") for item in value.items)
        case values.MapValue():
            pairs = {inner(k, "key", hashed=True): inner(v, "value") for k, v in value.pairs}
            return _HashableDict(pairs) if frozen else pairs
        case values.Record():
            parts = getattr(declared, "parts", [_ANY] * len(value.items))
            typed = zip(value.items, parts, strict=True)
            items = [to_python(item, part, module, frozen=frozen) for item, part in typed]
            fields = dict(zip(value.fields, items, strict=False))
            make = user_class if inspect.isclass(user_class) else AttributeDict
            return make(**fields) if fields else tuple(items)
        case Fraction() | values.FloatSpecial():
            return float(value)
        case int():
            return value
        case _:
            assert_never(value)


def _is_symbol(given: object, symbol: values.Value) -> bool:
    if isinstance(given, enum.Enum):
        name = str(symbol).casefold().replace(" ", "_")
        return given.value == symbol or given.name.casefold() == name
    return given in (symbol, f"<{symbol}>")


def from_python(given: Any, declared: types.Type) -> values.Value:
    """The SOFL value of the right kind, and if possible of the type. Raises `ConversionError`."""
    if given is None:
        return values.Mark.NIL
    members, candidates = types.members_of(declared), []
    for member in _EVERYTHING if _ANY in members else members:
        with contextlib.suppress(ConversionError):
            candidates.append(_from_python_as(given, member))
    if not candidates:
        raise ConversionError
    return next((value for value in candidates if value in declared), candidates[0])


def _from_python_as(given: Any, declared: types.Type) -> values.Value:
    match declared, given:
        case types.Boolean(), bool():
            return given
        case types.Singleton(values.Mark.SIGNAL), True | "!":
            return values.Mark.SIGNAL
        case types.Number(), Real() | Decimal() if not isinstance(given, bool) and (
            isinstance(given, Rational) or math.isfinite(given)
        ):
            return _exact(given)
        case types.Char(), str() if len(given) == 1:
            return values.Character(ord(given))
        case types.Enumeration(symbols), str() | enum.Enum():
            return next(
                (value for value in symbols if _is_symbol(given, value)), values.Symbol(given)
            )
        case types.SeqOf(element), str() if types.unnamed(element) in (types.Char(), _ANY):
            return values.SeqValue.of_text(given)
        case types.SetOf(element), Set() | list() | tuple() if (
            isinstance(given, Set) or element != _ANY
        ):
            members = values.SetValue(from_python(item, element) for item in given)
            if len(members.items) == len(given):  # A list with a repeat in it is no set.
                return members
        case types.SeqOf(element), Iterable() if not isinstance(given, Set | Mapping | str):
            return values.SeqValue(from_python(item, element) for item in given)
        case types.MapOf(keys, targets), Mapping():
            pairs = given.items()
            return values.MapValue(
                (from_python(k, keys), from_python(v, targets)) for k, v in pairs
            )
        case types.Composite(), _:
            return declared.make(map(from_python, _field_values(given, declared), declared.parts))
    raise ConversionError


def _field_values(given: Any, composite: types.Composite) -> list[Any]:
    fields = composite.fields
    if isinstance(given, Mapping) and fields and {*given} == {*fields}:
        return [given[field] for field in fields]
    if fields and not isinstance(given, Mapping) and all(field in dir(given) for field in fields):
        return [getattr(given, field) for field in fields]
    if isinstance(given, tuple | list) and len(given) == len(composite.parts):
        return [*given]
    raise ConversionError


def _exact(number: Any) -> values.Numeric:
    """The exact number; for a float, the simplest fraction that it could be a rounding of."""
    exact = Fraction(number)
    if not isinstance(number, float):
        return int(exact) if exact.denominator == 1 else exact
    simpler = (exact.limit_denominator(10**digits) for digits in range(5))
    return next((near for near in simpler if _is_near(near, exact)), Fraction(repr(number)))


def _is_near(left: values.Numeric, right: values.Numeric) -> bool:
    return math.isclose(left, right, rel_tol=_FLOAT_ERROR, abs_tol=_FLOAT_ERROR)


def snap_to_exact(outcome: values.Inputs, exact: Iterable[values.Value]) -> values.Inputs:
    """The outcome, with each real replaced by a number in `exact` that is within rounding error."""
    leaves = (leaf for value in exact for leaf in values.leaves_of(value))
    numbers = [leaf for leaf in leaves if values.is_number(leaf) and -(10**300) < leaf < 10**300]
    # A difference of two floats keeps the error of the larger.
    sizes = [abs(Fraction(number)) for number in numbers if number.denominator > 1]
    spare = _CANCELLING * max(sizes, default=Fraction(0))

    def snap(leaf: values.Value) -> values.Value:
        if type(leaf) is not Fraction:
            return leaf
        return next((n for n in numbers if _is_near(n, leaf) or abs(n - leaf) <= spare), leaf)

    return {name: values.with_leaves(value, snap) for name, value in outcome.items()}
