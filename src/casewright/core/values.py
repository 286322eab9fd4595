"""Values and how they are written. A real is a fraction, even where a machine will round it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeGuard, assert_never, cast

Numeric = int | Fraction
_MOST_ZEROS = 12


class Symbol(str):
    """An enumeration's value that is written in angle brackets."""

    __slots__ = ()


class Mark(Enum):
    """A value that carries no data: nil, or a signal."""

    NIL = "nil"
    SIGNAL = "!"


class FloatSpecial(Enum):
    """A value of a machine's float that no fraction stands for."""

    NAN = "NaN"
    INFINITY = "Infinity"
    NEGATIVE_INFINITY = "-Infinity"
    NEGATIVE_ZERO = "-0.0"

    def __float__(self) -> float:
        return float(self.value)


@dataclass(frozen=True, slots=True)
class Character:
    code: int


class _CompoundValue:
    """A value made of others. It is immutable, and equal to any that has the same `key`."""

    __slots__ = ("key",)
    key: tuple[Any, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _CompoundValue) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return show_value(cast(Value, self))


class SetValue(_CompoundValue):
    """A finite set. Its `items` are in ascending order."""

    __slots__ = ("_keys", "items")

    def __init__(self, items: Iterable[Value] = ()) -> None:
        self._keys = {_sort_key(item): item for item in items}
        self.key = (5, *sorted(self._keys))
        self.items: tuple[Value, ...] = tuple(self._keys[key] for key in self.key[1:])

    def __contains__(self, value: Value) -> bool:
        return _sort_key(value) in self._keys


class SeqValue(_CompoundValue):
    """A sequence, or a string of characters. `is_text` only says how to write an empty one."""

    __slots__ = ("is_text", "items")

    def __init__(self, items: Iterable[Value] = (), *, is_text: bool = False) -> None:
        self.items: tuple[Value, ...] = tuple(items)
        self.key = (6, *map(_sort_key, self.items))
        self.is_text = (
            all(isinstance(item, Character) for item in self.items) if self.items else is_text
        )

    @classmethod
    def of_text(cls, text: str) -> SeqValue:
        return cls((Character(ord(letter)) for letter in text), is_text=True)

    @property
    def text(self) -> str:
        return "".join(chr(item.code) for item in self.items if isinstance(item, Character))


class MapValue(_CompoundValue):
    """A finite map, whose `pairs` are sorted by key. Of two with one key, the later counts."""

    __slots__ = ("_keys", "pairs")

    def __init__(self, pairs: Iterable[tuple[Value, Value]] = ()) -> None:
        self._keys = {_sort_key(key): (key, value) for key, value in pairs}
        self.pairs = tuple(self._keys[key] for key in sorted(self._keys))
        self.key = (7, *((_sort_key(key), _sort_key(value)) for key, value in self.pairs))

    def __contains__(self, key: Value) -> bool:
        return _sort_key(key) in self._keys

    def __getitem__(self, key: Value) -> Value:
        return self._keys[_sort_key(key)][1]


class Record(_CompoundValue):
    """A value of a composite type; or with no `fields` a tuple, whose `name` does not matter."""

    __slots__ = ("fields", "items", "name")

    def __init__(self, name: str, fields: tuple[str, ...], items: Iterable[Value]) -> None:
        self.name, self.fields = name, fields
        self.items: tuple[Value, ...] = tuple(items)
        self.key = (8, name if fields else "", fields, *map(_sort_key, self.items))

    def __getitem__(self, field: str) -> Value:
        return dict(zip(self.fields, self.items, strict=False))[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def keys(self) -> tuple[str, ...]:
        """Its fields, so that `dict(record)` has their values."""
        return self.fields


ScalarValue = bool | int | Fraction | FloatSpecial | str
Value = ScalarValue | Mark | Character | SetValue | SeqValue | MapValue | Record
"""An enumeration's value is its name."""

Inputs = Mapping[str, Value]


def _sort_key(value: Value) -> tuple[Any, ...]:
    """A key that puts all values in one order, and tells `true` from 1 as Python does not."""
    match value:
        case bool():
            return 1, value
        case int() | Fraction():
            return 2, value
        case str():
            return 3, value
        case _CompoundValue():
            return value.key
        case Character(code):
            return 4, code
        case Mark() | FloatSpecial():
            return 0, value.value
        case _:
            assert_never(value)


def same(left: Value, right: Value) -> bool:
    """Whether two values are equal. `true` is not 1."""
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def is_number(value: object) -> TypeGuard[Numeric]:
    return type(value) in (int, Fraction)


def with_leaves(value: Value, change: Callable[[Value], Value]) -> Value:
    """`value` with `change` applied, in order, to each part that has no parts."""

    def changed(items: Iterable[Value]) -> list[Value]:
        return [with_leaves(item, change) for item in items]

    if not isinstance(value, _CompoundValue):
        return change(value)
    match value:
        case SetValue():
            return SetValue(changed(value.items))
        case SeqValue():
            return SeqValue(changed(value.items), is_text=value.is_text)
        case MapValue():
            return MapValue((key, item) for key, item in map(changed, value.pairs))
        case Record():
            return Record(value.name, value.fields, changed(value.items))
        case _:
            assert_never(value)


def _parts_of(value: Value) -> Sequence[Value]:
    if isinstance(value, MapValue):
        return [side for pair in value.pairs for side in pair]
    return value.items if isinstance(value, _CompoundValue) else ()


def texts_in(value: Value) -> list[str]:
    """The strings and lone characters in a value."""
    if isinstance(value, Character):
        return [chr(value.code)]
    if isinstance(value, SeqValue) and value.is_text:
        return [value.text]
    return [text for part in _parts_of(value) for text in texts_in(part)]


def leaves_of(value: Value) -> list[Value]:
    """The atomic values in a value, in order."""
    if not isinstance(value, _CompoundValue):
        return [value]
    return [leaf for part in _parts_of(value) for leaf in leaves_of(part)]


def decimal_places(number: Numeric) -> int | None:
    """How many digits `number` needs after the point, or None if they never end."""
    denominator = number.denominator
    for places in range(denominator.bit_length()):
        if 10**places % denominator == 0:
            return places
    return None


def show_value(value: Value) -> str:
    """The value as reports write it, such as `true`, `0.5`, `<on>` or `{1, 2}`."""
    if type(value) is int or type(value) is str:
        return str(value)
    match value:
        case bool():
            return "true" if value else "false"
        case Fraction():
            return _show_fraction(*value.as_integer_ratio())
        case Symbol():
            return f"<{value}>"
        case Mark() | FloatSpecial():
            return str(value.value)
        case Character(code):
            return f"'{chr(code)}'"
        case int() | str():
            return str(value)
        case SetValue():
            return f"{{{_commas(value.items)}}}"
        case SeqValue() if value.is_text and '"' not in value.text:  # There are no escapes.
            return f'"{value.text}"'
        case SeqValue():
            return f"[{_commas(value.items)}]"
        case MapValue():
            pairs = (" -> ".join(map(show_value, pair)) for pair in value.pairs)
            return f"{{{', '.join(pairs) or '->'}}}"
        case Record():
            return f"mk_{value.name}({_commas(value.items)})"
        case _:
            assert_never(value)


@lru_cache(maxsize=1 << 12)
def _show_fraction(numerator: int, denominator: int) -> str:
    """A real in decimals, if they end. It takes integers, which are far quicker to hash."""
    if (places := decimal_places(number := Fraction(numerator, denominator))) is None:
        return str(number)
    return "-" * (number < 0) + _decimal(abs(number), max(places, 1))


def _decimal(size: Fraction, places: int) -> str:
    """A number's digits, with an exponent in place of a long run of zeros."""
    digits = str(int(size * 10**places))
    significant, exponent = digits.rstrip("0"), len(digits) - places - 1
    if max(-exponent, exponent - len(significant)) > _MOST_ZEROS:
        return f"{significant[0]}.{significant[1:] or 0}e{exponent}"
    return f"{digits[:-places] or 0}.{digits[-places:]:0>{places}}"


def _commas(items: Iterable[Value]) -> str:
    return ", ".join(map(show_value, items))


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as `1 case` or `1,200 cases`."""
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def listed(words: list[str]) -> str:
    """The words as a list in prose: `a`, `a and b`, or `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
