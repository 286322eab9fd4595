"""Models of the functions that measure, search, compare and copy strings."""

from collections.abc import Callable
from functools import partial
from typing import cast

from casewright.solve.smt.terms import Term
from casewright.sources.c.symbolic.library_call import LibraryCall, Model
from casewright.sources.c.symbolic.library_memory import (
    BYTE_TYPE,
    MOST_BYTES,
    byte_at,
    require_bytes,
    room_at,
    write_bytes,
)
from casewright.sources.c.symbolic.values import Pointer

_Outcome = tuple[Term, Term]
"""Whether a scan stops at a byte, and what it has then found."""


def _scanned(
    call: LibraryCall, pointers: list[Pointer], limit: Term | None, step: Callable[..., _Outcome]
) -> tuple[Term, Term]:
    """Where a scan stops, and what it finds. At the limit it finds 0.

    `step` takes a byte from each pointer, and finds -1, 0 or 1.
    """
    smt, scalars = call.smt, call.evaluator.scalars
    room = max(min(room_at(call, each) for each in pointers), 0)
    end = room if limit is None else min(room, smt.interval(limit).high)
    outcomes: list[_Outcome] = []
    while len(outcomes) < min(end, MOST_BYTES) and not (outcomes and outcomes[-1][0] is True):
        stops, found = step(*(byte_at(call, each, len(outcomes)) for each in pointers))
        is_at_limit = limit is not None and smt.equal(limit, len(outcomes))
        outcomes.append((smt.or_(is_at_limit, stops), smt.ite(is_at_limit, 0, found)))
    position: Term = len(outcomes)
    result: Term = 0
    if len(outcomes) < end:
        position = smt.maximum(smt.any_integer(scalars.address_type), position)
        position = position if limit is None else smt.minimum(position, limit)
        result = smt.ite(smt.fresh("Bool"), 0, smt.ite(smt.fresh("Bool"), 1, -1))
    for index, (stops, found) in reversed([*enumerate(outcomes)]):
        position, result = smt.ite(stops, index, position), smt.ite(stops, found, result)
    read = smt.plus(position, 1)
    for pointer in pointers:
        require_bytes(call, pointer, read if limit is None else smt.minimum(read, limit))
    return position, result


def _length(call: LibraryCall, text: Pointer, limit: Term | None = None) -> Term:
    return _scanned(call, [text], limit, lambda byte: (call.smt.equal(byte, 0), 0))[0]


def _compare(
    call: LibraryCall, left: Pointer, right: Pointer, limit: Term | None = None, *, is_text: bool
) -> Term:
    smt = call.smt

    def step(a: Term, b: Term) -> _Outcome:
        are_equal = smt.equal(a, b)
        stops = smt.or_(
            smt.not_(are_equal), is_text and smt.equal(a, 0), is_text and smt.equal(b, 0)
        )
        return stops, smt.ite(are_equal, 0, smt.ite(smt.less(a, b), -1, 1))

    _, sign = _scanned(call, [left, right], limit, step)
    if call.is_typical:
        for pointer in () if is_text or limit is None else (left, right):
            require_bytes(call, pointer, limit or 0)
        return sign
    negative = smt.minimum(call.unspecified(-1), -1)
    return smt.ite(smt.less(sign, 0), negative, smt.ite(smt.less(0, sign), call.any_positive(), 0))


def _find(call: LibraryCall, start: Pointer, sought: Term, limit: Term | None = None) -> Pointer:
    """`memchr`, or without a limit `strchr`."""
    smt, scalars = call.smt, call.evaluator.scalars

    def step(byte: Term) -> _Outcome:
        is_found = smt.equal(byte, smt.wrapped(sought, BYTE_TYPE.machine))
        return smt.or_(is_found, limit is None and smt.equal(byte, 0)), smt.ite(is_found, 1, 0)

    position, found = _scanned(call, [start], limit, step)
    place = scalars.moved(start, position)
    return cast(Pointer, scalars.choose(smt.equal(found, 0), scalars.null, place))


def _copy(call: LibraryCall, target: Pointer, source: Pointer, size: Term | None = None) -> Pointer:
    """`strncpy`, or without a size `strcpy`."""
    smt, length = call.smt, _length(call, source, size)
    count = smt.plus(length, 1) if size is None else size
    indexes = range(min(smt.interval(count).high, MOST_BYTES))
    data = [smt.ite(smt.less(at, length), byte_at(call, source, at), 0) for at in indexes]
    write_bytes(call, target, data, count)
    return target


def _append(call: LibraryCall, target: Pointer, source: Pointer) -> Pointer:
    _copy(call, call.evaluator.scalars.moved(target, _length(call, target)), source)
    return target


MODELS = {
    "strlen": Model("i:p", _length),
    "strnlen": Model("i:pi", _length),
    "memcmp": Model("i:ppi", partial(_compare, is_text=False)),
    "strcmp": Model("i:pp", partial(_compare, is_text=True)),
    "strncmp": Model("i:ppi", partial(_compare, is_text=True)),
    "memchr": Model("p:pii", _find),
    "strchr": Model("p:pi", _find),
    "strcpy": Model("p:pp", _copy),
    "strncpy": Model("p:ppi", _copy),
    "strcat": Model("p:pp", _append),
}
