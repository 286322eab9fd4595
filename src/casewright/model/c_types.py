"""The types of C, with their sizes and layouts on one target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from casewright.core.machine.numbers import MachineFloat, MachineInteger

BOOLEAN = MachineInteger(1, signed=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Type:
    size: int = 0
    """In bytes. It is 0 for a type that is incomplete, or whose size is known only at run time."""
    name: str = ""
    """Such as `uint8_t` or `struct motor`. It is empty if the source gives the type no name."""
    const: bool = False
    volatile: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class VoidType(_Type):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class IntegerType(_Type):
    """An integer, a character, an enumeration or `bool`."""

    machine: MachineInteger
    enumerators: tuple[tuple[str, int], ...] = ()
    is_plain_char: bool = False

    @property
    def is_boolean(self) -> bool:
        return self.machine == BOOLEAN


@dataclass(frozen=True, slots=True, kw_only=True)
class FloatType(_Type):
    machine: MachineFloat


@dataclass(frozen=True, slots=True, kw_only=True)
class PointerType(_Type):
    target: CType
    length: int | None = None
    """For a parameter that is declared as an array: its number of elements."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ArrayType(_Type):
    element: CType
    length: int | None


class BitField(NamedTuple):
    start: int
    """From 0 to 7: the bits of its first byte that are allocated before it."""
    width: int


class Member(NamedTuple):
    name: str
    """Empty for an anonymous struct or union, and for a bit-field that is only padding."""
    type: CType
    offset: int
    bits: BitField | None = None


@dataclass(eq=False, slots=True)
class RecordLayout:
    """The members of a struct or union. It is an object of its own, as they may point to it."""

    is_union: bool
    members: list[Member] = field(default_factory=list, repr=False)

    def named_members(self) -> Iterator[Member]:
        """The members that `.` can name, with those of anonymous structs and unions."""
        for member in self.members:
            if member.name:
                yield member
            elif isinstance(member.type, RecordType):
                for inner in member.type.layout.named_members():
                    type = qualified_like(inner.type, member.type)
                    yield inner._replace(type=type, offset=member.offset + inner.offset)


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordType(_Type):
    """A struct or a union."""

    layout: RecordLayout


@dataclass(frozen=True, slots=True, kw_only=True)
class FunctionType(_Type):
    result: CType
    parameters: tuple[CType, ...]
    is_variadic: bool = False
    has_prototype: bool = True
    """False for `int f()` before C23, which takes any arguments."""


@dataclass(frozen=True, slots=True, kw_only=True)
class OpaqueType(_Type):
    """A type whose values are not modelled, such as `long double`, a complex number or a vector."""


ScalarType = IntegerType | FloatType | PointerType
CType = ScalarType | VoidType | ArrayType | RecordType | FunctionType | OpaqueType
T = TypeVar("T", bound=CType)


def qualified_like(type: T, whole: CType) -> T:
    """The type of a member or an element, with the qualifiers that it has from the whole."""
    const, volatile = type.const or whole.const, type.volatile or whole.volatile
    if (const, volatile) == (type.const, type.volatile):
        return type
    return replace(type, const=const, volatile=volatile)


def has_volatile_part(type: CType) -> bool:
    if isinstance(type, RecordType):
        return type.volatile or any(has_volatile_part(each.type) for each in type.layout.members)
    return type.volatile or (isinstance(type, ArrayType) and has_volatile_part(type.element))
