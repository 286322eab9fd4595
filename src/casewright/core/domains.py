"""The values of a type: its plainest one, all of them where they are few, and their normal form."""

import itertools
import math
from collections.abc import Sequence

from casewright.core.types import (
    Boolean,
    Char,
    Composite,
    Enumeration,
    MapOf,
    Number,
    OneOf,
    Only,
    SeqOf,
    SetOf,
    Type,
    members_of,
    unnamed,
)
from casewright.core.values import (
    Character,
    MapValue,
    Record,
    SeqValue,
    SetValue,
    Value,
    is_number,
)

_MOST_LISTED = 256


def plainest(declared: Type) -> Value:
    match unnamed(declared):
        case Number(_, low, high) as number:
            return number.cast(0 if 0 in number else low if low is not None else high or 0)
        case Enumeration(values):
            return values[0]
        case Char():
            return Character(ord("a"))
        case Only(mark):
            return mark
        case SetOf():
            return SetValue()
        case SeqOf():
            return normal(SeqValue(), declared)
        case MapOf():
            return MapValue()
        case Composite() as composite:
            return composite.make(map(plainest, composite.parts))
        case OneOf((first, *_)):
            return plainest(first)
    return False


def every_value(declared: Type) -> Sequence[Value] | None:
    """None if there are many."""
    match unnamed(declared):
        case Boolean():
            return (False, True)
        case Enumeration(values, open=False):
            return values
        case Only(mark):
            return (mark,)
        case Number(True, int(low), int(high)) as number if high - low < _MOST_LISTED:
            return [each for each in range(low, high + 1) if each in number]
        case Composite() as composite if parts := _of_each(composite.parts):
            if math.prod(map(len, parts)) <= _MOST_LISTED:
                return [*map(composite.make, itertools.product(*parts))]
        case OneOf(members) if parts := _of_each(members):
            return SetValue(itertools.chain(*parts)).items
    return None


def _of_each(types: Sequence[Type]) -> list[Sequence[Value]]:
    lists = [values for each in types if (values := every_value(each)) is not None]
    return lists if len(lists) == len(types) else []


def normal(value: Value, declared: Type) -> Value:
    """The same value, written as its type has it: 2 or 2.0, and `[]` or `""`."""
    match value, next((member for member in members_of(declared) if value in member), None):
        case _, Number() as number if is_number(value):
            return number.cast(value)
        case SetValue(), SetOf(element):
            return SetValue(normal(item, element) for item in value.items)
        case SeqValue(), SeqOf(element):
            items = (normal(item, element) for item in value.items)
            return SeqValue(items, is_text=unnamed(element) == Char())
        case MapValue(), MapOf(keys, values):
            return MapValue((normal(k, keys), normal(v, values)) for k, v in value.pairs)
        case Record(), Composite() as composite:
            return composite.make(map(normal, value.items, composite.parts))
    return value
