"""The parts of variables that code names by constant offsets."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_types import (
    ArrayType,
    BitField,
    CType,
    IntegerType,
    PointerType,
    RecordType,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Variable
from casewright.sources.c.symbolic.access import bytes_of

_LONGEST_ARRAY = 8
"""No invariant is sought for the elements of a longer one."""


class Extent(NamedTuple):
    """Some bytes of a variable, or a bit-field in them."""

    variable: Variable
    offset: int
    size: int
    bits: BitField | None = None

    @classmethod
    def whole(cls, variable: Variable) -> "Extent":
        return cls(variable, 0, variable.type.size)

    def overlaps(self, other: "Extent") -> bool:
        last, other_last = self.offset + self.size, other.offset + other.size
        return self.variable is other.variable and self.offset < other_last and other.offset < last


class Place(NamedTuple):
    """An integer or a pointer in a variable. Of a pointer, it counts only whether it is null."""

    extent: Extent
    name: str
    low: int
    high: int
    type: IntegerType | PointerType
    is_pointee: bool = False
    """Whether it is not in the variable of its extent, but in what that points to."""

    def __hash__(self) -> int:
        return hash(self.extent)


def places_in(variable: Variable, *, is_pointee: bool = False) -> list[Place]:
    """The scalars about which an invariant can speak, in a variable or in its pointee."""

    def inside(type: CType, name: str, offset: int, bits: BitField | None) -> Iterator[Place]:
        extent = Extent(variable, offset, bytes_of(bits) if bits else type.size, bits)
        match type:
            case _ if type.volatile:
                pass
            case PointerType():
                yield Place(extent, name, 0, 1, type, is_pointee)
            case IntegerType(machine=machine):
                machine = MachineInteger(bits.width, machine.signed) if bits else machine
                yield Place(extent, name, machine.low, machine.high, type, is_pointee)
            case RecordType(layout=layout):
                for each in layout.named_members():
                    yield from inside(
                        each.type, f"{name}.{each.name}", offset + each.offset, each.bits
                    )
            case ArrayType(element=element, length=int(length)) if length <= _LONGEST_ARRAY:
                for at in range(length):
                    yield from inside(element, f"{name}[{at}]", offset + at * element.size, None)

    if not variable.name or not is_pointee:
        return [*inside(variable.type, variable.name, 0, None)] if variable.name else []
    type = variable.type
    if (
        not isinstance(type, PointerType)
        or type.volatile
        or not isinstance(type.target, RecordType)
    ):
        return []
    places = inside(type.target, variable.name, 0, None)
    return [each._replace(name=each.name.replace(".", "->", 1)) for each in places]


def padding_of(type: CType) -> list[tuple[int, int]]:
    """The start and the end of each stretch of bytes that belongs to no member."""
    gaps, reached = [], 0
    for start, stop in sorted(_used_bytes(type, 0)):
        gaps.append((reached, start))
        reached = max(reached, stop)
    return [(start, stop) for start, stop in (*gaps, (reached, type.size)) if start < stop]


def _used_bytes(type: CType, offset: int) -> Iterator[tuple[int, int]]:
    match type:
        case RecordType(layout=layout):
            for member in layout.named_members():
                start = offset + member.offset
                if member.bits:
                    yield start, start + bytes_of(member.bits)
                else:
                    yield from _used_bytes(member.type, start)
        case ArrayType(element=element, length=int(length)) if padding_of(element):
            for at in range(length):
                yield from _used_bytes(element, offset + at * element.size)
        case _:
            yield offset, offset + type.size


def constant_offset(address: ir.Expression) -> int | None:
    """The bytes that an address adds to the pointer from which it is formed, if they are fixed."""
    if not isinstance(address, ir.Offset):
        return 0
    start, index = constant_offset(address.pointer), address.index
    if start is None or not isinstance(index, ir.Constant) or not isinstance(index.value, int):
        return None
    return start + index.value * address.scale


def extent_of(place: ir.Load, variable: Variable) -> Extent:
    """What an lvalue that is formed from the name of a variable can cover."""
    size = bytes_of(place.bits) if place.bits else place.type.size
    if (offset := constant_offset(place.address)) is None or not size:
        return Extent.whole(variable)
    return Extent(variable, offset, size, place.bits)
