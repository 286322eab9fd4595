"""Keeps each buffer of a draft as long as its declaration, its length or its string says."""

from enum import Enum, auto
from typing import TypeGuard

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_types import ArrayType, CType, IntegerType, PointerType, RecordType
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Number,
    Numbers,
    Part,
    Pointer,
    copy_of,
)
from casewright.sources.c.synthesis.harness.lengths import is_terminated
from casewright.sources.c.synthesis.harness.value_flow import Use

MOST_ELEMENTS = 70_000
"""A greater length is passed with a shorter buffer, for code that refuses it."""
_MOST_POINTERS = 64


class Extent(Enum):
    """What says how much memory a pointer points to."""

    DECLARED = auto()
    BOUND = auto()
    STRING = auto()
    SINGLE = auto()
    UNKNOWN = auto()


def extent_of(pointer: Pointer) -> Extent:
    usage, target = pointer.usage, pointer.type.target
    if pointer.type.length:
        return Extent.DECLARED
    if pointer.bound:
        return Extent.BOUND
    if isinstance(target, IntegerType) and (target.const or Use.WRITTEN not in usage.uses):
        is_only_passed_on = target.is_plain_char and not (usage.is_array or usage.span)
        if is_only_passed_on or (target.size == 1 and is_terminated(usage)):
            return Extent.STRING
    is_bytes = isinstance(target, IntegerType) and target.size == 1 and not target.is_boolean
    is_passed_on = is_bytes and (
        Use.PASSED_OUT in usage.uses or any(t.size > 1 for t in usage.casts)
    )
    is_open = usage.is_array or is_passed_on or has_flexible_member(target)
    return Extent.UNKNOWN if is_open or usage.span > target.size else Extent.SINGLE


def has_flexible_member(type: CType) -> bool:
    """Whether a struct ends with an array that takes its length from the memory after it."""
    last = type.layout.members[-1:] if isinstance(type, RecordType) else ()
    return any(isinstance(each.type, ArrayType) and not each.type.size for each in last)


def buffer_at(pointer: Pointer) -> Numbers | Array | None:
    content = pointer.target.content if isinstance(pointer.target, Block) else None
    return content if isinstance(content, Numbers | Array) else None


def length_of(pointer: Pointer) -> Number | None:
    """The number that says how many elements a pointer points to."""
    match pointer.bound:
        case Number() as length:
            return length
        case Pointer(is_end=False, target=Block(content=Number() as length)):
            return length
    return None


def is_overstated(pointer: Pointer) -> bool:
    """Whether the length beside a pointer promises memory that is not there."""
    if not (length := length_of(pointer)):
        return False
    buffer = buffer_at(pointer)
    if _holds_trusted_pointers(buffer):
        return (
            not 0
            <= length.value
            <= sum(isinstance(p, Pointer) and bool(p.target) for p in buffer.parts)
        )
    return not 0 <= length.value <= (buffer.length if buffer else int(bool(pointer.target)))


def _holds_trusted_pointers(buffer: Numbers | Array | None) -> TypeGuard[Array]:
    """Whether its elements are pointers that the code follows, and never tests."""
    is_of_pointers = isinstance(buffer, Array) and isinstance(buffer.element, PointerType)
    uses = buffer.usage.uses if buffer and is_of_pointers else frozenset()
    return Use.FOLLOWED in uses and Use.TESTED not in uses


def fit_buffers(parts: list[Part]) -> None:
    """Give each buffer the length that the pointers to it need, and no more."""
    needs: dict[Numbers | Array, int] = {}
    pointers = [each for each in parts if isinstance(each, Pointer) and not each.is_end]
    for pointer in pointers:
        if buffer := buffer_at(pointer):
            before = pointer.offset // max(buffer.element.size, 1)
            needs[buffer] = max(needs.get(buffer, 1), before + _needed(pointer, buffer))
    for buffer, length in needs.items():
        buffer.length = length
        del (buffer.values if isinstance(buffer, Numbers) else buffer.parts)[length:]
        if _holds_trusted_pointers(buffer) and buffer.parts and length <= _MOST_POINTERS:
            buffer.parts += [copy_of(buffer.parts[-1]) for _ in range(length - len(buffer.parts))]
    for pointer in pointers:
        if isinstance(end := pointer.bound, Pointer) and end.is_end:
            buffer = buffer_at(pointer)
            end.target = pointer.target
            end.offset = buffer.length * buffer.element.size if buffer else 0


def _needed(pointer: Pointer, buffer: Numbers | Array) -> int:
    extent, length = extent_of(pointer), length_of(pointer)
    is_string = Use.READ_AS_STRING in pointer.usage.uses
    if extent is Extent.DECLARED:
        return pointer.type.length or 1
    if length and 0 <= length.value <= MOST_ELEMENTS:
        is_input = is_string and Use.WRITTEN not in pointer.usage.uses
        if is_input and isinstance(buffer, Numbers):
            del buffer.values[int(length.value) :]
        return int(length.value) + is_input
    if isinstance(buffer, Array):
        return buffer.length
    while buffer.values and buffer.values[-1] == 0:
        buffer.values.pop()
    if extent is Extent.STRING:
        return len(buffer.values) + 1
    return max(buffer.length, len(buffer.values) + (not length and is_text(pointer)))


def is_text(pointer: Pointer) -> bool:
    """Whether what it points to, if it has no length beside it, must end with a zero."""
    target = pointer.type.target
    return isinstance(target, IntegerType) and (
        target.is_plain_char or is_terminated(pointer.usage)
    )


def pointers_to(buffer: Numbers | Array, parts: list[Part]) -> list[Pointer]:
    return [each for each in parts if isinstance(each, Pointer) and buffer_at(each) is buffer]


def is_resizable(buffer: Numbers | Array, parts: list[Part]) -> bool:
    """Whether the code is told its length, by a number or by the zero that ends a string."""
    extents = {extent_of(each) for each in pointers_to(buffer, parts) if not each.is_end}
    return bool(extents) and extents <= {Extent.BOUND, Extent.STRING}


def set_length(buffer: Numbers | Array, length: int, parts: list[Part]) -> None:
    """Change the length of a buffer, if that is free, and each number that states it."""
    pointers = pointers_to(buffer, parts)
    if pointers and all(extent_of(each) is Extent.UNKNOWN for each in pointers):
        buffer.length = max(length, buffer.length)
    elif is_resizable(buffer, parts):
        buffer.length = max(length, 1)
        for number in filter(None, map(length_of, pointers)):
            if isinstance(number.machine, MachineInteger):
                number.value = min(length, number.machine.high)
    del (buffer.values if isinstance(buffer, Numbers) else buffer.parts)[buffer.length :]
