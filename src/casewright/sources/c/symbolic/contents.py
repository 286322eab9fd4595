"""The contents of an object. Each kind works out a scalar only when that is read."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, cast

from casewright.core.machine.numbers import MachineInteger
from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.scalars import Scalars
from casewright.sources.c.symbolic.values import Contents, Format, Scalar, Slice, Value

BYTE = Format(1, MachineInteger(8, signed=False))
_START, _END = attrgetter("start"), attrgetter("end")


class Bytes:
    """Constant bytes, with zeros after them."""

    def __init__(self, scalars: Scalars, data: bytes = b"") -> None:
        self._scalars, self._data = scalars, data

    def read(self, offset: int, format: Format) -> Scalar:
        data = self._data[offset : offset + format.size].ljust(format.size, b"\0")
        bits = int.from_bytes(data, "big" if self._scalars.is_big_endian else "little")
        return self._scalars.from_bits(bits, format)


class Cell(NamedTuple):
    """A value that was stored."""

    start: int
    end: int
    value: Value
    format: Format | None
    """None for a slice."""


class Stored:
    """Cells, in order and without overlaps, on top of earlier contents."""

    def __init__(self, scalars: Scalars, earlier: Contents, cells: Sequence[Cell] = ()) -> None:
        self._scalars, self.earlier, self.cells = scalars, earlier, cells

    def overlapping(self, start: int, end: int) -> slice:
        return slice(
            bisect_right(self.cells, start, key=_END), bisect_left(self.cells, end, key=_START)
        )

    def read(self, offset: int, format: Format) -> Scalar:
        end, scalars = offset + format.size, self._scalars
        if not (cells := self.cells[self.overlapping(offset, end)]):
            return self.earlier.read(offset, format)
        start, stop, value, held_as = cells[0]
        if start <= offset and end <= stop:
            if isinstance(value, Slice):
                return value.contents.read(value.offset + offset - start, format)
            assert held_as
            if held_as.size == format.size:
                return scalars.reinterpreted(value, held_as, format)
            if format.size == 1:
                return scalars.from_bits(scalars.byte(value, held_as, offset - start), format)
        parts = [cast(Term, self.read(at, BYTE)) for at in range(offset, end)]
        return scalars.from_bytes(parts, format)


def with_cell(scalars: Scalars, contents: Contents, cell: Cell) -> Stored:
    """The contents after a store."""
    old = contents if isinstance(contents, Stored) else Stored(scalars, contents)
    where, cells = old.overlapping(cell.start, cell.end), [cell]
    if replaced := old.cells[where]:
        if (start := replaced[0].start) < cell.start:
            cells.insert(0, Cell(start, cell.start, Slice(old, start), None))
        if (end := replaced[-1].end) > cell.end:
            cells.append(Cell(cell.end, end, Slice(old, cell.end), None))
    return Stored(
        scalars, old.earlier, [*old.cells[: where.start], *cells, *old.cells[where.stop :]]
    )


class Arbitrary:
    """Any bytes. Two reads of the same ones agree."""

    def __init__(self, scalars: Scalars) -> None:
        self._scalars, self._seen = scalars, Stored(scalars, self)

    def read(self, offset: int, format: Format) -> Scalar:
        seen, end = self._seen, offset + format.size
        if seen.cells[seen.overlapping(offset, end)]:
            return seen.read(offset, format)
        # All of a `bool` is arbitrary, as the same byte may later be read as another type.
        is_partial = format.machine and format.machine.bits < 8 * format.size
        whole = (
            Format(format.size, MachineInteger(8 * format.size, False)) if is_partial else format
        )
        value = self._scalars.any_value(whole)
        self._seen = with_cell(self._scalars, seen, Cell(offset, end, value, whole))
        return self._scalars.reinterpreted(value, whole, format)


class Merged:
    """One of two contents, as a test says."""

    def __init__(self, scalars: Scalars, test: Term, then: Contents, otherwise: Contents) -> None:
        self._scalars, self.test, self.then, self.otherwise = scalars, test, then, otherwise
        self._known: dict[tuple[int, Format], Scalar] = {}

    def read(self, offset: int, format: Format) -> Scalar:
        if (key := (offset, format)) not in self._known:
            then, otherwise = self.then.read(*key), self.otherwise.read(*key)
            self._known[key] = self._scalars.choose(self.test, then, otherwise)
        return self._known[key]


def merged(scalars: Scalars, test: Term, then: Contents, otherwise: Contents) -> Contents:
    if then is otherwise or isinstance(test, bool):
        return then if test else otherwise
    return Merged(scalars, test, then, otherwise)
