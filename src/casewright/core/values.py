"""Values and how they are written. Arithmetic is exact: a real is a fraction, never a float."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import Any, TypeGuard

Numeric = int | Fraction


class Symbol(str):
    """An enumeration's value that is written in angle brackets."""

    __slots__ = ()


class Mark(Enum):
    NIL = "nil"
    SIGNAL = "!"


@dataclass(frozen=True, slots=True)
class Character:
    code: int


class Compound:
    """A value made of others. It is immutable, and equal to any that has the same `key`."""

    __slots__ = ("key",)
    key: tuple[Any, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compound) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return _show_compound(self)


class SetValue(Compound):
    """Its `items` are in ascending order."""

    __slots__ = ("_keys", "items")

    def __init__(self, items: Iterable[Value] = ()) -> None:
        self._keys = {key_of(item): item for item in items}
        self.key = (5, *sorted(self._keys))
        self.items: tuple[Value, ...] = tuple(self._keys[each] for each in self.key[1:])

    def __contains__(self, value: Value) -> bool:
        return key_of(value) in self._keys


class SeqValue(Compound):
    """A string is a sequence of characters. `is_text` only says how to write an empty one."""

    __slots__ = ("is_text", "items")

    def __init__(self, items: Iterable[Value] = (), *, is_text: bool = False) -> None:
        self.items: tuple[Value, ...] = tuple(items)
        self.key = (6, *map(key_of, self.items))
        self.is_text = (
            all(isinstance(item, Character) for item in self.items) if self.items else is_text
        )

    @classmethod
    def of_text(cls, text: str) -> SeqValue:
        return cls((Character(ord(each)) for each in text), is_text=True)

    @property
    def text(self) -> str:
        return "".join(chr(item.code) for item in self.items if isinstance(item, Character))


class MapValue(Compound):
    """Its `pairs` are in the order of their keys. Of two with one key, the later counts."""

    __slots__ = ("_keys", "pairs")

    def __init__(self, pairs: Iterable[tuple[Value, Value]] = ()) -> None:
        self._keys = {key_of(key): (key, value) for key, value in pairs}
        self.pairs: tuple[tuple[Value, Value], ...] = tuple(
            self._keys[each] for each in sorted(self._keys)
        )
        self.key = (7, *((key_of(key), key_of(value)) for key, value in self.pairs))

    def __contains__(self, key: Value) -> bool:
        return key_of(key) in self._keys

    def __getitem__(self, key: Value) -> Value:
        return self._keys[key_of(key)][1]


class Record(Compound):
    """A composite; or with no `fields` a tuple, whose `name` then does not matter."""

    __slots__ = ("fields", "items", "name")

    def __init__(self, name: str, fields: tuple[str, ...], items: Iterable[Value]) -> None:
        self.name, self.fields = name, fields
        self.items: tuple[Value, ...] = tuple(items)
        self.key = (8, name if fields else "", fields, *map(key_of, self.items))


Value = bool | int | Fraction | str | Mark | Character | SetValue | SeqValue | MapValue | Record
"""An enumeration's value is its name."""

Inputs = Mapping[str, Value]


def key_of(value: Value) -> tuple[Any, ...]:
    """Puts all values in one order, and tells `true` from 1 as Python does not."""
    match value:
        case bool():
            return 1, value
        case int() | Fraction():
            return 2, value
        case str():
            return 3, value
        case Compound():
            return value.key
        case Character(code):
            return 4, code
        case Mark():
            return 0, value.value


def same(one: Value, two: Value) -> bool:
    return one == two and isinstance(one, bool) == isinstance(two, bool)


def is_number(value: object) -> TypeGuard[Numeric]:
    return type(value) in (int, Fraction)


def with_leaves(value: Value, change: Callable[[Value], Value]) -> Value:
    """`value` with each part that has no parts changed, in order."""
    match value:
        case SetValue():
            return SetValue([with_leaves(item, change) for item in value.items])
        case SeqValue():
            return SeqValue(
                [with_leaves(item, change) for item in value.items], is_text=value.is_text
            )
        case MapValue():
            return MapValue(
                [(with_leaves(k, change), with_leaves(v, change)) for k, v in value.pairs]
            )
        case Record():
            return Record(
                value.name, value.fields, [with_leaves(item, change) for item in value.items]
            )
    return change(value)


def leaves_of(value: Value) -> list[Value]:
    match value:
        case MapValue():
            return [leaf for pair in value.pairs for side in pair for leaf in leaves_of(side)]
        case SetValue() | SeqValue() | Record():
            return [leaf for item in value.items for leaf in leaves_of(item)]
    return [value]


def decimal_places(number: Numeric) -> int | None:
    """How many digits `number` needs after the point, or None if they never end."""
    enough = range(number.denominator.bit_length())
    return next((places for places in enough if 10**places % number.denominator == 0), None)


def show_value(value: Value) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case Fraction() if (places := decimal_places(value)) is not None:
            places = max(places, 1)
            whole, part = divmod(int(abs(value) * 10**places), 10**places)
            return f"{'-' if value < 0 else ''}{whole}.{part:0{places}}"
        case Symbol():
            return f"<{value}>"
        case Mark():
            return value.value
        case Character(code):
            return f"'{chr(code)}'"
        case _:
            return str(value)


def _show_compound(value: Compound) -> str:
    def commas(items: Iterable[Value]) -> str:
        return ", ".join(map(show_value, items))

    match value:
        case SetValue():
            return f"{{{commas(value.items)}}}"
        case SeqValue() if value.is_text and '"' not in value.text:  # There are no escapes.
            return f'"{value.text}"'
        case SeqValue():
            return f"[{commas(value.items)}]"
        case MapValue():
            pairs = (" -> ".join(map(show_value, pair)) for pair in value.pairs)
            return f"{{{', '.join(pairs) or '->'}}}"
    assert isinstance(value, Record)
    return f"mk_{value.name}({commas(value.items)})"


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def listed(words: list[str]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
