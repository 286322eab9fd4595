"""Reads typed values from the copies of memory that an observed run has made."""

import struct
from collections.abc import Sequence
from enum import Enum, IntEnum
from typing import NamedTuple

from casewright.model.c_scripts import Address, AnyAddress, Expected, FunctionAddress, Text
from casewright.model.c_types import (
    ArrayType,
    BitField,
    CType,
    FloatType,
    IntegerType,
    Member,
    PointerType,
)
from casewright.sources.c.synthesis.running.responses import FieldReader, Response

_LONGEST_TEXT = 255
_REGISTERS_END, _ADDRESSES_END = 1 << 32, 1 << 47


class Event(IntEnum):
    """When a snapshot is taken. The server has the same numbers, as it has for `RegionKind`."""

    START = 0
    BEFORE_CALL = 1
    AFTER_CALL = 2
    STUB_CALL = 3


class RegionKind(IntEnum):
    OBJECT = 1
    ALLOCATION = 2
    VARIABLE = 3
    UNNAMED = 4
    FUNCTION = 5


class Region(NamedTuple):
    kind: int
    name: str
    start: int
    size: int
    content: bytes
    """It may be only the first part."""


class Unreadable(Enum):
    VALUE = "what was not copied, is freed, or is no value of its type"


UNREADABLE = Unreadable.VALUE


class Place(NamedTuple):
    """An lvalue that a check can name."""

    expression: str
    type: CType
    root: str | int
    """An object or a variable; or the position of a stub's argument, with 0 for a result."""
    offsets: tuple[int, ...] = (0,)
    """A pointer is followed at each but the last."""
    bits: BitField | None = None
    as_string: bool = False
    """Whether a character array, or what a pointer to characters leads to, is read as a string."""

    def member(self, member: Member) -> "Place":
        text = self.expression
        if member.name:
            text = f"{text[1:]}->" if text.startswith("*") else f"{text}."
            text = f"({text[:-2]})->" if text.startswith("*") else text
        return self._part(text + member.name, member.type, member.offset)._replace(bits=member.bits)

    def element(self, index: int) -> "Place":
        assert isinstance(self.type, ArrayType)
        element = self.type.element
        return self._part(f"{self._operand}[{index}]", element, index * element.size)

    def target(self) -> "Place":
        assert isinstance(self.type, PointerType)
        return Place(f"*{self.expression}", self.type.target, self.root, (*self.offsets, 0))

    def first(self, count: int, element: CType) -> "Place":
        """The first elements of an array, or of those to which a pointer leads."""
        array = ArrayType(size=count * element.size, element=element, length=count)
        offsets = (*self.offsets, 0) if isinstance(self.type, PointerType) else self.offsets
        return Place(self.expression, array, self.root, offsets)

    @property
    def _operand(self) -> str:
        return f"({self.expression})" if self.expression.startswith("*") else self.expression

    def _part(self, expression: str, type: CType, offset: int) -> "Place":
        return Place(expression, type, self.root, (*self.offsets[:-1], self.offsets[-1] + offset))


class Snapshot:
    """Memory at one moment. That of the `start` has the names, and the size of a pointer."""

    def __init__(self, fields: FieldReader, start: "Snapshot | None") -> None:
        self.event, self.number = fields.word(), fields.word()
        """The number is the position of a call, or that of a stub among the glue's."""
        self._values = [fields.blob() for _ in range(fields.word())]
        self.regions = [
            Region(kind, fields.blob().decode(), fields.word(), fields.word(), fields.blob())
            for kind in iter(fields.word, 0)
        ]
        self._names: Sequence[Region] = start.regions if start else ()
        self._pointer_size: int = (start or self).number
        self._named = {region.name: region.content for region in self.regions}

    def memory_at(self, place: Place) -> bytes:
        """What was copied from a place on."""
        root = place.root
        memory = self._values[root] if isinstance(root, int) else self._named.get(root, b"")
        for offset in place.offsets[:-1]:
            pointer = memory[offset : offset + self._pointer_size]
            memory = self._memory_from(int.from_bytes(pointer, "little"))
        return memory[place.offsets[-1] :]

    def address_in(self, pointer: Place) -> int:
        return int.from_bytes(self.memory_at(pointer)[: pointer.type.size], "little")

    def region_at(self, address: int) -> Region | None:
        return next((r for r in self.regions if 0 <= address - r.start < len(r.content)), None)

    def _memory_from(self, address: int) -> bytes:
        holding = (r for r in self.regions if 0 <= address - r.start < len(r.content))
        return max((r.content[address - r.start :] for r in holding), key=len, default=b"")

    def read(self, place: Place) -> Expected | Unreadable:
        """What a check of a scalar, an array of numbers or a string would expect."""
        type, memory = place.type, self.memory_at(place)
        if place.bits and isinstance(type, IntegerType):
            return _bit_field(memory, place.bits, type)
        if len(memory) < type.size:
            return UNREADABLE
        if isinstance(type, PointerType):
            return self._pointer(self.address_in(place), place)
        if not isinstance(type, ArrayType):
            return _number(memory, type)
        if place.as_string:
            return _text(memory[: type.size]) or UNREADABLE
        starts = range(0, type.size, type.element.size)
        elements = [_number(memory[at:], type.element) for at in starts]
        numbers = tuple(each for each in elements if each is not UNREADABLE)
        return numbers if len(numbers) == len(elements) else UNREADABLE

    def _pointer(self, address: int, place: Place) -> Expected | Unreadable:
        if not address:
            return None
        objects = (region for region in self.regions if region.kind == RegionKind.OBJECT)
        around = [r for r in (*objects, *self._names) if 0 <= address - r.start <= r.size]
        if named := min(around, key=lambda r: address == r.start + r.size, default=None):
            if named.kind == RegionKind.FUNCTION:
                return FunctionAddress(named.name)
            return Address(named.name, address - named.start)
        if memory := self._memory_from(address):
            return (place.as_string and _text(memory)) or AnyAddress.NOT_NULL
        if address < _REGISTERS_END:
            return address
        is_result = place.root == 0 and len(place.offsets) == 1  # Such as a library's `FILE *`.
        return AnyAddress.NOT_NULL if is_result and address < _ADDRESSES_END else UNREADABLE


class Trace:
    """The snapshots of one run."""

    def __init__(self, response: Response) -> None:
        fields, every = FieldReader(response.snapshots), list[Snapshot]()
        while fields.has_more:
            every.append(Snapshot(fields, every[0] if every else None))
        self.before = [each for each in every if each.event == Event.BEFORE_CALL]
        self.after = [each for each in every if each.event == Event.AFTER_CALL]
        self.at_stubs = [each for each in every if each.event == Event.STUB_CALL]
        self.stub_order = [each.number for each in self.at_stubs]
        self.ended_by = response.message.decode(errors="replace")


def are_same(left: Expected | Unreadable, right: Expected | Unreadable) -> bool:
    """As a check compares them, for which one NaN is like another."""
    return left == right or repr(left) == repr(right)


def _number(memory: bytes, type: CType) -> int | float | Unreadable:
    if isinstance(type, FloatType):
        real: float = struct.unpack_from("f" if type.size == 4 else "d", memory)[0]
        return real
    if not isinstance(type, IntegerType):
        return UNREADABLE
    value = int.from_bytes(memory[: type.size], "little", signed=type.machine.signed)
    return UNREADABLE if type.is_boolean and value > 1 else value


def _bit_field(memory: bytes, bits: BitField, type: IntegerType) -> int | Unreadable:
    size = (bits.start + bits.width + 7) // 8
    value = int.from_bytes(memory[:size], "little") >> bits.start & ((1 << bits.width) - 1)
    if type.machine.signed and value >> bits.width - 1:
        value -= 1 << bits.width
    return value if len(memory) >= size else UNREADABLE


def _text(memory: bytes) -> Text | None:
    content, end, _ = memory[: _LONGEST_TEXT + 1].partition(b"\0")
    return Text(content) if end else None
