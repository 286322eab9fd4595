"""The types of variables. A type is the set of values that a test may give."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import assert_never, cast

from casewright.core.machine.numbers import MachineFloat, MachineInteger, MachineType
from casewright.core.values import (
    Character,
    FloatSpecial,
    MapValue,
    Mark,
    Numeric,
    Record,
    SeqValue,
    SetValue,
    Value,
    is_number,
    show_value,
)


@dataclass(frozen=True, slots=True)
class NamedValue:
    """An entry of a value table: the name of a number, or of those from `low` to `high`."""

    name: str
    low: Numeric
    high: Numeric


@dataclass(frozen=True, slots=True)
class Boolean:
    names: tuple[NamedValue, ...] = field(default=(), compare=False, repr=False)
    """What a value table calls 0 and 1."""

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, bool)

    def __str__(self) -> str:
        return "bool"


@dataclass(frozen=True, slots=True)
class Number:
    """Integers or reals from `low` to `high`. A `step` counts from `low`, or else from zero."""

    integral: bool = True
    low: Numeric | None = None
    high: Numeric | None = None
    step: Numeric | None = None
    prefers_whole: bool = False
    """Whether cases give a real a fraction only where no whole number will do."""
    machine: MachineType | None = None
    """How a processor holds it. A float is written as a decimal, and rounded when it is read."""
    finite: bool = False
    """Whether a float is kept from the `FloatSpecial` values that its range allows."""
    names: tuple[NamedValue, ...] = field(default=(), compare=False, repr=False)
    """What a value table calls some of the values."""

    @classmethod
    def of_machine(cls, machine: MachineType) -> Number:
        """The type with all the values of a machine type."""
        if isinstance(machine, MachineInteger):
            return cls(True, machine.low, machine.high, machine=machine)
        return cls(False, machine=machine)

    @property
    def specials(self) -> list[FloatSpecial]:
        """The values that are no fractions. Any bound excludes NaN."""
        if self.finite or self.step or not isinstance(self.machine, MachineFloat):
            return []
        allowed = {
            FloatSpecial.NAN: self.low is None and self.high is None,
            FloatSpecial.INFINITY: self.high is None,
            FloatSpecial.NEGATIVE_INFINITY: self.low is None,
            FloatSpecial.NEGATIVE_ZERO: 0 in self,
        }
        return [special for special, is_allowed in allowed.items() if is_allowed]

    @property
    def spacing(self) -> Numeric | None:
        """The distance between neighbouring values. A real without a step has none."""
        return self.step or (1 if self.integral else None)

    @property
    def origin(self) -> Numeric:
        """The value from which steps are counted."""
        return self.low if self.step and self.low is not None else 0

    def cast(self, number: Numeric) -> Numeric:
        """The number as this type holds it: an `int`, which drops a fraction, or a `Fraction`."""
        is_whole = self.integral or (self.prefers_whole and number.denominator == 1)
        return int(number) if is_whole else Fraction(number) if type(number) is int else number

    def nearest(self, number: Numeric) -> Numeric:
        """The value of the type that is nearest to `number`."""
        if self.high is not None:
            number = min(number, self.high)
        if self.low is not None:
            number = max(number, self.low)
        near = self.around(number, self.spacing) if self.spacing else [self.cast(number)]
        return min(near, key=lambda value: max(value - number, number - value))

    def around(self, point: Numeric, spacing: Numeric) -> list[Numeric]:
        """The type's values at `point` and next to it on each side, in steps of `spacing`."""
        steps, is_between = divmod(point - self.origin, spacing)
        near = range(steps - (not is_between), steps + 2)
        return [self.cast(value) for n in near if (value := self.origin + n * spacing) in self]

    def __contains__(self, value: Value) -> bool:
        if not is_number(value):
            return isinstance(value, FloatSpecial) and value in self.specials
        if (self.low is not None and value < self.low) or (
            self.high is not None and value > self.high
        ):
            return False
        if not (step := self.step):
            return not self.integral or value.denominator == 1
        offset = value - self.low if self.low else value
        return not offset.numerator * step.denominator % (offset.denominator * step.numerator)

    def __str__(self) -> str:
        low, high = ("" if end is None else show_value(end) for end in (self.low, self.high))
        bounds = f" {low}..{high}" if low or high else ""
        step = f" step {show_value(self.step)}" if self.step else ""
        name = "int" if self.integral else "number" if self.prefers_whole else "real"
        if self.machine and replace(self, finite=False) == Number.of_machine(self.machine):
            return str(self.machine)
        return name + bounds + step + f" in {self.machine}" * bool(self.machine)


@dataclass(frozen=True, slots=True)
class Enumeration:
    """Listed names or numbers. An inferred one is `open`: it may have names that nobody wrote."""

    values: tuple[Value, ...]
    open: bool = False
    codes: tuple[int, ...] = ()
    """The number of each name, if they have numbers."""
    machine: MachineType | None = None
    """How a processor holds its numbers."""

    def held_in(self, named: Type | None) -> Enumeration:
        """A copy with the machine type of `named`, if that has one which holds these numbers."""
        if isinstance(named, Number) and all(n in named for n in self.codes or self.values):
            return replace(self, machine=named.machine)
        return self

    def code_of(self, name: Value) -> int | None:
        return self.codes[self.values.index(name)] if self.codes and name in self.values else None

    @property
    def numeric(self) -> bool:
        return any(map(is_number, self.values))

    def __contains__(self, value: Value) -> bool:
        if isinstance(value, bool):
            return False
        return value in self.values or (self.open and isinstance(value, str))

    def __str__(self) -> str:
        if self == POINTER:
            return "pointer"
        names = [f"{code}={name}" for code, name in zip(self.codes, self.values, strict=False)]
        return "{" + ", ".join([*(names or map(show_value, self.values)), *["…"] * self.open]) + "}"


@dataclass(frozen=True, slots=True)
class String:
    def __contains__(self, value: Value) -> bool:
        return isinstance(value, str)

    def __str__(self) -> str:
        return "string"


@dataclass(frozen=True, slots=True)
class Char:
    def __contains__(self, value: Value) -> bool:
        return isinstance(value, Character)

    def __str__(self) -> str:
        return "char"


@dataclass(frozen=True, slots=True)
class Singleton:
    """The type with one value: nil, or a signal."""

    mark: Mark

    def __contains__(self, value: Value) -> bool:
        return value is self.mark

    def __str__(self) -> str:
        return "nil" if self.mark is Mark.NIL else "sign"


@dataclass(frozen=True, slots=True)
class SetOf:
    element: Type

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, SetValue) and all(item in self.element for item in value.items)

    def __str__(self) -> str:
        return f"set of {_tight(self.element)}"


@dataclass(frozen=True, slots=True)
class SeqOf:
    element: Type

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, SeqValue) and all(item in self.element for item in value.items)

    def __str__(self) -> str:
        return "string" if self.element == Char() else f"seq of {_tight(self.element)}"


@dataclass(frozen=True, slots=True)
class MapOf:
    key: Type
    value: Type

    def __contains__(self, value: Value) -> bool:
        return isinstance(value, MapValue) and all(
            key in self.key and item in self.value for key, item in value.pairs
        )

    def __str__(self) -> str:
        return f"map {_tight(self.key)} to {_tight(self.value)}"


@dataclass(frozen=True, slots=True)
class Composite:
    """A record type; or with no `fields`, a tuple type."""

    name: str
    fields: tuple[str, ...]
    parts: tuple[Type, ...]

    @property
    def layout(self) -> tuple[str, tuple[str, ...], int]:
        """What the values of two composite types must share to be comparable."""
        return self.name if self.fields else "", self.fields, len(self.parts)

    def make(self, items: Iterable[Value]) -> Record:
        return Record(self.name, self.fields, items)

    def __contains__(self, value: Value) -> bool:
        return (
            isinstance(value, Record)
            and (*value.key[1:3], len(value.items)) == self.layout
            and all(item in part for item, part in zip(value.items, self.parts, strict=True))
        )

    def __str__(self) -> str:
        if self.name or not self.fields:
            return self.name or " * ".join(map(_tight, self.parts))
        fields = (f"{name}: {part}" for name, part in zip(self.fields, self.parts, strict=True))
        return f"composed of {' '.join(fields)} end"


@dataclass(frozen=True, slots=True)
class OneOf:
    """A union. With no members it has no values, like the elements of `{}`."""

    members: tuple[Type, ...]

    def __contains__(self, value: Value) -> bool:
        return any(value in member for member in self.members)

    def __str__(self) -> str:
        return " | ".join(map(str, self.members)) or "nothing"


@dataclass(frozen=True, slots=True)
class Anything:
    def __contains__(self, value: Value) -> bool:
        return True

    def __str__(self) -> str:
        return "universal"


@dataclass(frozen=True, slots=True)
class Named:
    """A type that a specification declares under a name."""

    name: str
    base: Type
    module: str = ""
    """Two modules may give one name different invariants."""
    parent: Type | None = None
    """The composite that it inherits from."""

    def __contains__(self, value: Value) -> bool:
        return value in self.base

    def __str__(self) -> str:
        return self.name


ClosedScalar = Boolean | Number | Enumeration
"""A scalar type in which texts are finitely many, as `close_texts` leaves it."""
Scalar = ClosedScalar | String
"""A type that a variable of a requirement can have."""
Concrete = Scalar | Char | Singleton | SetOf | SeqOf | MapOf | Composite | Anything
Type = Concrete | OneOf | Named

ANY_NUMBER = Number(integral=False, prefers_whole=True)
"""The type of a number of which nothing says whether it is whole."""
POINTER = Enumeration(("NULL", "non-null"), open=True)
"""A pointer is null, or names one of any number of objects."""
NIL = Singleton(Mark.NIL)
NOTHING = OneOf(())


def _tight(inner: Type) -> str:
    """The type as text, in brackets if it would be ambiguous inside another."""
    loose = isinstance(inner, OneOf | MapOf) or (isinstance(inner, Composite) and not inner.name)
    return f"({inner})" if loose else str(inner)


def unnamed(declared: Type) -> Concrete | OneOf:
    """The type that a name stands for; any other type itself."""
    return unnamed(declared.base) if isinstance(declared, Named) else declared


def members_of(declared: Type) -> list[Concrete]:
    """The members of a union, none of them a union or a name; or else the type itself."""
    if isinstance(plain := unnamed(declared), OneOf):
        return [inner for member in plain.members for inner in members_of(member)]
    return [plain]


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    type: Type
    inferred: bool = False
    unit: str = ""
    """The unit of measure, as the user spells it. Its values and bounds are in that unit."""
    may_be_nan: bool = False
    """Whether a program may hold it in a float, though its type does not say so."""

    @property
    def prefers_whole(self) -> bool:
        """Whether it is a number of which nothing says whether it is whole."""
        return isinstance(self.type, Number) and self.type.prefers_whole

    def has_guessed_fraction(self, value: Value) -> bool:
        """Whether `value` is a fraction, although the variable may have to be whole."""
        return self.prefers_whole and value not in Number()

    @property
    def has_guessed_machine_type(self) -> bool:
        return self.inferred and isinstance(self.type, Number) and bool(self.type.machine)

    @property
    def has_unusual_values(self) -> bool:
        """Whether `with_usual_values` takes any away."""
        number = self.type
        return isinstance(number, Number) and (number.prefers_whole or bool(number.specials))

    def with_usual_values(self) -> Variable:
        """The type without what cases avoid: guessed fractions, NaN and infinities."""
        if not isinstance(number := self.type, Number):
            return self
        if number.prefers_whole:
            return replace(self, type=replace(number, integral=True, prefers_whole=False))
        return replace(self, type=replace(number, finite=True)) if number.specials else self

    def __str__(self) -> str:
        values = f"{self.type} {self.unit}".rstrip()
        return f"{self.name}: {values}{' (inferred)' if self.inferred else ''}"


def close_texts(types: Mapping[str, Scalar], constants: Iterable[Value]) -> dict[str, ClosedScalar]:
    """The types, with each string and open enumeration as a finite list that behaves the same.

    Text is only compared for equality. So the texts that anything names, and one more for each
    variable, can do whatever any other text could.
    """
    if not any(map(_is_open, types.values())):
        return cast(dict[str, ClosedScalar], {**types})
    members = (
        v for scalar in types.values() if isinstance(scalar, Enumeration) for v in scalar.values
    )
    named = dict.fromkeys(v for v in (*constants, *members) if isinstance(v, str))
    taken = {text.casefold() for text in named}
    names = ("other" if n == 1 else f"other{n}" for n in itertools.count(1))
    spare = list(itertools.islice((name for name in names if name not in taken), len(types)))

    def close(scalar: Scalar) -> ClosedScalar:
        match scalar:
            case String():
                return Enumeration((*spare, *named))
            case Enumeration(values, open=True):
                return Enumeration(tuple(dict.fromkeys((*values, *spare, *named))))
            case Boolean() | Number() | Enumeration():
                return scalar
            case _:
                assert_never(scalar)

    return {name: close(scalar) for name, scalar in types.items()}


def _is_open(scalar: Scalar) -> bool:
    return scalar.open if isinstance(scalar, Enumeration) else isinstance(scalar, String)


def named_values(declared: Type) -> tuple[NamedValue, ...]:
    """The value table of a type, which is empty if it has none."""
    if isinstance(declared, Enumeration):
        pairs = zip(declared.values, declared.codes, strict=False)
        return tuple([NamedValue(str(name), code, code) for name, code in pairs])
    return declared.names if isinstance(declared, (Boolean, Number)) else ()


def values_named(word: str, declared: Type) -> list[NamedValue]:
    """The entries of a type's value table with this name: exactly, or else in any letter case."""
    if not (table := named_values(declared)):
        return []
    key = word.casefold().replace("_", " ")
    exact = [entry for entry in table if entry.name == word]
    return exact or [entry for entry in table if entry.name.casefold().replace("_", " ") == key]
