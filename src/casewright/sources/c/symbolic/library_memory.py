"""Models of the functions that copy, fill and allocate memory."""

from collections.abc import Sequence
from typing import cast

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_types import ArrayType, IntegerType
from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.contents import Bytes, Cell, with_cell
from casewright.sources.c.symbolic.library_call import LibraryCall, Model
from casewright.sources.c.symbolic.objects import heap_object
from casewright.sources.c.symbolic.values import Contents, Pointer, Slice

BYTE_TYPE = IntegerType(size=1, machine=MachineInteger(8, signed=False))
MOST_BYTES = 80
"""Bytes are followed one by one only up to so many. Past that, anything may be read or left."""
_LARGEST_TYPICAL_ALLOCATION = 1 << 20


def room_at(call: LibraryCall, pointer: Pointer) -> int:
    """The most bytes that there can be from a pointer to the end of its object."""
    interval, everything = call.smt.interval, call.evaluator.scalars.address_type.high
    return max(
        everything if o.size is None else interval(o.size).high - max(interval(at.offset).low, 0)
        for o, at in pointer.targets.items()
    )


def byte_at(call: LibraryCall, pointer: Pointer, index: int) -> Term:
    place = call.evaluator.scalars.moved(pointer, index)
    return cast(Term, call.evaluator.access.load(call.state.memory, place, BYTE_TYPE))


def require_bytes(call: LibraryCall, pointer: Pointer, count: Term) -> None:
    """State that there are so many bytes at a pointer. No proof rests on this if that is none."""
    smt, is_empty = call.smt, call.smt.equal(count, 0)

    def require(holds: Term, failure: str, *, may_be_assumed: bool = True) -> None:
        call.require(smt.or_(is_empty, holds), failure, may_be_assumed=may_be_assumed)
        call.require(smt.implies(is_empty, holds), failure, may_be_assumed=False)

    call.evaluator.access.require_valid(pointer, count, require)


def write_bytes(call: LibraryCall, target: Pointer, data: Sequence[Term], count: Term) -> None:
    """Store the first `count` of some bytes. If that can be more, the object may hold anything."""
    evaluator, smt, state = call.evaluator, call.smt, call.state
    require_bytes(call, target, count)
    most = min(smt.interval(count).high, room_at(call, target))
    for index, byte in enumerate(data[: max(most, 0)]):
        stored = smt.ite(smt.less(index, count), byte, byte_at(call, target, index))
        place = evaluator.scalars.moved(target, index)
        state.memory = evaluator.access.stored(state.memory, place, BYTE_TYPE, stored)
    if most > len(data):
        forgotten = state.memory.copy()
        for object in (each for each in target.targets if each is not evaluator.scalars.nothing):
            forgotten.write(object, evaluator.scalars.any_contents())
        state.memory = forgotten.merged(smt.less(len(data), count), state.memory)


def _block(size: int) -> ArrayType:
    return ArrayType(size=size, element=BYTE_TYPE, length=size)


def _store_block(call: LibraryCall, target: Pointer, block: Slice, size: int) -> None:
    require_bytes(call, target, size)
    access, state = call.evaluator.access, call.state
    state.memory = access.stored(state.memory, target, _block(size), block)


def _memmove(call: LibraryCall, target: Pointer, source: Pointer, count: Term) -> Pointer:
    require_bytes(call, source, count)
    if isinstance(count, int) and count > 0:
        block = call.evaluator.access.load(call.state.memory, source, _block(count))
        _store_block(call, target, cast(Slice, block), count)
    else:
        rooms = room_at(call, source), room_at(call, target)
        most = min(call.smt.interval(count).high, *rooms, MOST_BYTES)
        write_bytes(call, target, [byte_at(call, source, at) for at in range(most)], count)
    return target


def _memcpy(call: LibraryCall, target: Pointer, source: Pointer, count: Term) -> Pointer:
    smt = call.smt
    for object, a in target.targets.items():
        if b := source.targets.get(object):
            overlaps = smt.and_(a.when, b.when, smt.less(smt.distance(a.offset, b.offset), count))
            call.require(smt.not_(overlaps), "copies onto its source", may_be_assumed=False)
    return _memmove(call, target, source, count)


def _memset(call: LibraryCall, target: Pointer, value: Term, count: Term) -> Pointer:
    byte = call.smt.wrapped(value, BYTE_TYPE.machine)
    if isinstance(count, int) and isinstance(byte, int) and count > 0 and (not byte or count < 1e6):
        data = bytes([byte]) * count if byte else b""
        _store_block(call, target, Slice(Bytes(call.evaluator.scalars, data)), count)
    else:
        write_bytes(call, target, [byte] * MOST_BYTES, count)
    return target


def allocated(call: LibraryCall, size: Term, contents: Contents | None = None) -> Pointer:
    """A pointer to a new object, or null."""
    smt, scalars = call.smt, call.evaluator.scalars
    call.change_library_state()
    object = heap_object(scalars, "allocated memory", size)
    if contents:
        call.state.memory.held[object] = contents
    if call.is_typical:
        is_small = smt.at_most(size, _LARGEST_TYPICAL_ALLOCATION)
        succeeds = smt.or_(is_small, smt.fresh("Bool"))
    else:
        succeeds = smt.fresh("Bool")
    return cast(Pointer, scalars.choose(succeeds, Pointer.to(object), scalars.null))


def _calloc(call: LibraryCall, count: Term, size: Term) -> Pointer:
    return allocated(call, call.smt.times(count, size), Bytes(call.evaluator.scalars))


def _realloc(call: LibraryCall, old: Pointer, size: Term) -> Pointer:
    scalars = call.evaluator.scalars
    contents: Contents = scalars.any_contents()
    [(object, target), *others] = old.targets.items()
    if not others and target.offset == 0 and isinstance(object.size, int) and object.size:
        kept = Cell(0, object.size, Slice(call.state.memory[object]), None)
        contents = with_cell(scalars, contents, kept)
    return allocated(call, size, contents)


def _free(call: LibraryCall, _: Pointer) -> int:
    """Freed memory keeps its contents, since no defined run reads them."""
    call.change_library_state()
    return 0


MODELS = {
    "memcpy": Model("p:ppi", _memcpy),
    "memmove": Model("p:ppi", _memmove),
    "memset": Model("p:pii", _memset),
    "malloc": Model("p:i", allocated),
    "calloc": Model("p:ii", _calloc),
    "realloc": Model("p:pi", _realloc),
    "free": Model("v:p", _free),
}
