"""The values of a type: its simplest one, all of them where they are few, and their normal form."""

import itertools
import math
from collections.abc import Sequence
from typing import assert_never, cast

from casewright.core import types
from casewright.core.types import Type, members_of, unnamed
from casewright.core.values import Character, MapValue, Numeric, Record, SeqValue, SetValue, Value

_MOST_LISTED = 256


def simplest_value(declared: Type) -> Value:
    """The simplest value of a type, such as false, the number nearest zero or the empty set."""
    match declared:
        case types.Number(_, low, high) as number:
            return number.cast(0 if 0 in number else low if low is not None else high or 0)
        case types.Enumeration(values):
            return values[0]
        case types.Char():
            return Character(ord("a"))
        case types.Singleton(mark):
            return mark
        case types.SetOf():
            return SetValue()
        case types.SeqOf():
            return normalised(SeqValue(), declared)
        case types.MapOf():
            return MapValue()
        case types.Composite() as composite:
            return composite.make(map(simplest_value, composite.parts))
        case types.OneOf((first, *_)):
            return simplest_value(first)
        case types.Boolean() | types.OneOf() | types.Anything():
            return False
        case types.String():
            return ""
        case types.Named(_, base):
            return simplest_value(base)
        case _:
            assert_never(declared)


def every_value(declared: Type) -> Sequence[Value] | None:
    """All the values of a type, or None if they are too many to list."""
    match declared:
        case types.Boolean():
            return (False, True)
        case types.Enumeration(values, is_open):
            return None if is_open else values
        case types.Singleton(mark):
            return (mark,)
        case types.Number(True, int(low), int(high)) if high - low < _MOST_LISTED:
            return [value for value in range(low, high + 1) if value in declared]
        case types.Composite():
            parts = _value_lists(declared.parts)
            few = parts and math.prod(map(len, parts)) <= _MOST_LISTED
            return [*map(declared.make, itertools.product(*parts))] if few else None
        case types.OneOf(members):
            parts = _value_lists(members)
            return SetValue(itertools.chain(*parts)).items if parts else None
        case types.Named(_, base):
            return every_value(base)
        case types.Number() | types.String() | types.Char() | types.Anything():
            return None
        case types.SetOf() | types.SeqOf() | types.MapOf():
            return None
        case _:
            assert_never(declared)


def _value_lists(parts: Sequence[Type]) -> list[Sequence[Value]]:
    """The values of each type, or no lists at all if one type has too many."""
    lists = [values for part in parts if (values := every_value(part)) is not None]
    return lists if len(lists) == len(parts) else []


def normalised(value: Value, declared: Type) -> Value:
    """The same value, written as its type has it: 2 or 2.0, and `[]` or `""`."""
    match member := next((member for member in members_of(declared) if value in member), None):
        case types.Number():
            return member.cast(cast(Numeric, value))
        case types.SetOf(element):
            return SetValue(normalised(item, element) for item in cast(SetValue, value).items)
        case types.SeqOf(element):
            items = (normalised(item, element) for item in cast(SeqValue, value).items)
            return SeqValue(items, is_text=unnamed(element) == types.Char())
        case types.MapOf(keys, values):
            pairs = cast(MapValue, value).pairs
            return MapValue(
                (normalised(key, keys), normalised(item, values)) for key, item in pairs
            )
        case types.Composite():
            return member.make(map(normalised, cast(Record, value).items, member.parts))
        case types.Boolean() | types.Enumeration() | types.String() | types.Char():
            return value
        case types.Singleton() | types.Anything() | None:
            return value
        case _:
            assert_never(member)
