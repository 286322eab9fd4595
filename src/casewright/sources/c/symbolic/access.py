"""Loads and stores through symbolic pointers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import cast

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_types import BitField, CType, IntegerType, ScalarType
from casewright.solve.smt.terms import Term, TermNode
from casewright.sources.c.symbolic.contents import Cell, merged, with_cell
from casewright.sources.c.symbolic.operators import Require
from casewright.sources.c.symbolic.scalars import Scalars
from casewright.sources.c.symbolic.state import Memory
from casewright.sources.c.symbolic.values import (
    Contents,
    Exposure,
    Format,
    MemoryObject,
    Pointer,
    Scalar,
    Slice,
    Value,
)

_MOST_OFFSETS = 1024
"""An access that can be at more places than this reads or leaves any value."""
_MOST_COMPARED = 3


class Access:
    def __init__(self, scalars: Scalars) -> None:
        self._scalars, self._smt = scalars, scalars.smt
        self._known = defaultdict[tuple[Contents, CType], dict[Term, Value]](dict)
        """What was read or stored at each offset, for those that have too many values."""
        self.most_unbounded_offsets = _MOST_OFFSETS
        """The limit for an object whose size is not known."""

    def any_value(self, type: CType) -> Value:
        if isinstance(type, ScalarType):
            return self._scalars.any_value(Format.of(type))
        return Slice(self._scalars.any_contents())

    def choose(self, test: Term, then: Value, otherwise: Value, size: int) -> Value:
        if not isinstance(then, Slice):
            return self._scalars.choose(test, then, cast(Scalar, otherwise))
        first, second = (self._aligned(cast(Slice, each), size) for each in (then, otherwise))
        return Slice(merged(self._scalars, test, first, second))

    def _aligned(self, value: Slice, size: int) -> Contents:
        if not value.offset:
            return value.contents
        return with_cell(self._scalars, value.contents, Cell(0, size, value, None))

    def require_valid(self, pointer: Pointer, size: Term, require: Require) -> None:
        """State that so many bytes at a pointer are inside its object."""
        if len(pointer.targets) == 1:  # Most accesses are to a variable by its name.
            [(object, (_, offset))] = pointer.targets.items()
            if offset == 0 and object.size and object.size == size:
                return
        smt, null, outside = self._smt, list[Term](), list[Term]()
        for object, (when, offset) in pointer.targets.items():
            if object is self._scalars.nothing:
                null.append(when)
            elif object.size is not None:
                inside = smt.between(0, offset, smt.minus(object.size, size))
                outside.append(smt.and_(when, smt.not_(inside)))
            elif object.exposure is Exposure.UNIDENTIFIED and isinstance(object.address, TermNode):
                null.append(smt.and_(when, smt.equal(object.address, 0)))
        require(smt.not_(smt.any_(null)), "follows a null pointer")
        require(smt.not_(smt.any_(outside)), "is outside its object")

    def load(self, memory: Memory, pointer: Pointer, type: CType) -> Value:
        """The value at a pointer, wherever that is valid."""
        result: Value | None = None
        for object, (when, offset) in pointer.targets.items():
            if object is not self._scalars.nothing:
                value = self._read(object, memory[object], offset, type)
                result = value if result is None else self.choose(when, value, result, type.size)
        return self.any_value(type) if result is None else result

    def _read(self, object: MemoryObject, contents: Contents, offset: Term, type: CType) -> Value:
        if not (places := self._places(object, offset, type.size)):
            return self._far_read(contents, offset, type)
        result = _read_at(contents, places[0], type)
        for place in places[1:]:
            value = _read_at(contents, place, type)
            result = self.choose(self._smt.equal(offset, place), value, result, type.size)
        if object.size is None:
            self._known[contents, type][offset] = result
        return result

    def _far_read(self, contents: Contents, offset: Term, type: CType) -> Value:
        """Any value, but that an integer agrees with the latest reads if they were at its place."""
        if offset not in (known := self._known[contents, type]):
            value = self.any_value(type)
            for place in [*known][-_MOST_COMPARED:] if isinstance(type, IntegerType) else ():
                value = self.choose(self._smt.equal(offset, place), known[place], value, type.size)
            known[offset] = value
        return known[offset]

    def _places(self, object: MemoryObject, offset: Term, size: int) -> range:
        """The values of an offset that lie in the object, or none if they are too many."""
        if offset == 0 and object.size == size:
            return range(1)
        interval = self._smt.interval(offset)
        low, high, most = interval.low, interval.high, self.most_unbounded_offsets
        if object.size is not None:
            low, high, most = 0, self._smt.interval(object.size).high - size, _MOST_OFFSETS
        places = interval.within(low, high)
        return range(0) if places[most:] else places

    def stored(self, memory: Memory, pointer: Pointer, type: CType, value: Value) -> Memory:
        """The memory after a store. It may be the given one, changed."""
        result = None
        for object, when, contents in self._written(memory, pointer, type, value):
            changed = memory.copy() if len(pointer.targets) > 1 else memory
            changed.write(object, contents)
            result = changed.merged(when, result) if result else changed
        return result or memory

    def _written(
        self, memory: Memory, pointer: Pointer, type: CType, value: Value
    ) -> Iterator[tuple[MemoryObject, Term, Contents]]:
        scalars, format = self._scalars, Format.of(type) if isinstance(type, ScalarType) else None
        for object, (when, offset) in pointer.targets.items():
            if object is scalars.nothing:
                continue
            old, places = memory[object], self._places(object, offset, type.size)
            if not places or not type.size:
                new = scalars.any_contents()
                self._known[new, type][offset] = value
            else:
                new = old
                for place in places:
                    stored = value
                    if places[1:]:  # The places may overlap, so this reads the latest contents.
                        is_here = self._smt.equal(offset, place)
                        stored = self.choose(is_here, value, _read_at(new, place, type), type.size)
                    new = with_cell(scalars, new, Cell(place, place + type.size, stored, format))
            yield object, when, new

    def load_bits(
        self, memory: Memory, pointer: Pointer, type: IntegerType, bits: BitField
    ) -> Term:
        unit, shift = self._unit_of(bits)
        whole = cast(Term, self.load(memory, pointer, unit))
        return self._scalars.field(whole, shift, MachineInteger(bits.width, type.machine.signed))

    def stored_bits(self, memory: Memory, pointer: Pointer, bits: BitField, value: Term) -> Memory:
        smt, (unit, shift) = self._smt, self._unit_of(bits)
        field = MachineInteger(bits.width, signed=False)
        old = cast(Term, self.load(memory, pointer, unit))
        kept = smt.bitwise("&", old, unit.machine.high - (field.high << shift))
        new = smt.bitwise(
            "|", kept, smt.shifted(smt.wrapped(value, field), shift, shift, left=True)
        )
        return self.stored(memory, pointer, unit, new)

    def _unit_of(self, bits: BitField) -> tuple[IntegerType, int]:
        """The integer that has the bytes of a bit-field, and the bits of it that lie below."""
        size = bytes_of(bits)
        shift = 8 * size - bits.start - bits.width if self._scalars.is_big_endian else bits.start
        return IntegerType(size=size, machine=MachineInteger(8 * size, signed=False)), shift


def bytes_of(bits: BitField) -> int:
    return (bits.start + bits.width + 7) // 8


def _read_at(contents: Contents, offset: int, type: CType) -> Value:
    if isinstance(type, ScalarType):
        return contents.read(offset, Format.of(type))
    return Slice(contents, offset)
