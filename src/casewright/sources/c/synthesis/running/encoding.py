"""Writes scripts as the server reads them. `server/1_messages.c.txt` has the form of a field."""

import ctypes
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_scripts import (
    Address,
    CCall,
    CObject,
    CScript,
    CValue,
    EarlierResult,
    Forwarded,
    FunctionAddress,
    Input,
    Reply,
    Stub,
    UnionValue,
)
from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    Member,
    PointerType,
    RecordType,
)
from casewright.sources.c.building.unit import Precondition
from casewright.sources.c.synthesis.running.glue import (
    CALLBACKS_OF_A_TYPE,
    MOST_VARIADIC_ARGUMENTS,
    Glue,
    signature_of,
)

T = TypeVar("T")
_WORD = struct.Struct("=Q").pack
_ALL_BITS = (1 << 64) - 1
_NAMED, _EARLIER_RESULT = 0, 1
_STORAGES, _FIXED = {"automatic": 0, "heap": 1}, 2
_MOST_REMEMBERED = 20_000
BYTE = IntegerType(size=1, machine=MachineInteger(8, signed=False))


class InvalidScript(Exception):
    """A script asks for what the build does not have."""


def words(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}Q", *numbers)


def blob(content: bytes | bytearray) -> bytes:
    return _WORD(len(content)) + content + bytes(-len(content) % 8)


def _name(text: str) -> bytes:
    return blob(text.encode() + b"\0")


def _listed(parts: Sequence[bytes]) -> bytes:
    return _WORD(len(parts)) + b"".join(parts)


class Encoder:
    """A search changes a little of a script at a time, so the encoding of each part is kept."""

    def __init__(self, glue: Glue, preconditions: Mapping[str, Sequence[Precondition]]) -> None:
        self._glue = glue
        self._preconditions = {
            function: blob(words(*(glue.callers[each.test.name] for each in group)))
            for function, group in preconditions.items()
        }
        self._remembered: dict[int, tuple[object, Any]] = {}
        """By the `id` of each part, which is held so that no other gets the same."""

    def script(self, script: CScript) -> tuple[bytes, dict[int, str]]:
        """The encoding, and the name that the script gives each callback that it uses."""
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        stubs, callbacks = [], dict[int, str]()
        for stub in script.stubs:
            first, encoded = self._once(self._stub, stub)
            number = first
            if stub.kind == "callback":
                number += sum(first <= used < first + CALLBACKS_OF_A_TYPE for used in callbacks)
                callbacks[number] = stub.name
                if number == first + CALLBACKS_OF_A_TYPE:
                    raise InvalidScript("it has too many callbacks of one type")
            stubs.append(_WORD(number) + encoded)
        objects = [self._once(_object, each) for each in script.objects]
        calls = [self._once(self._call, each) for each in script.calls]
        return _listed(stubs) + _listed(objects) + _listed(calls), callbacks

    def _once(self, encode: Callable[[Any], T], part: object) -> T:
        if (known := self._remembered.get(id(part))) is None:
            known = self._remembered[id(part)] = part, encode(part)
        encoded: T = known[1]
        return encoded

    def _stub(self, stub: Stub) -> tuple[int, bytes]:
        if stub.kind == "callback":
            number = self._glue.callbacks.get(signature_of(stub.type) or "")
        else:
            number = self._glue.stub_numbers.get(stub.name)
        if number is None:
            raise InvalidScript(f"`{stub.name}` can have no stub")
        replies = [_reply(each, stub.type) for each in (*stub.replies, stub.otherwise)]
        names = _name(stub.name) + _name(stub.forwards_to or "")
        return number, blob(names + _WORD(len(stub.replies)) + b"".join(replies))

    def _call(self, call: CCall) -> bytes:
        if (caller := self._glue.callers.get(call.function)) is None:
            raise InvalidScript(f"`{call.function}` cannot be called")
        if not _can_pass(call):
            raise InvalidScript(f"`{call.function}` cannot be given these arguments")
        assignments = [_name(each.name) + self._once(_input, each) for each in call.assignments]
        return blob(
            words(caller, call.repeats, call.type.result.size)
            + self._preconditions.get(call.function, _WORD(0))
            + blob(words(*self._glue.spare_calls.get(call.function, ())))
            + _listed(assignments)
            + _listed([self._once(_input, each) for each in call.arguments])
        )


def _can_pass(call: CCall) -> bool:
    more = [each.type for each in call.arguments[len(call.type.parameters) :]]
    return (
        len(call.arguments) >= len(call.type.parameters)
        and len(more) <= MOST_VARIADIC_ARGUMENTS * call.type.is_variadic
        and all(isinstance(each, IntegerType | PointerType) for each in more)
    )


def _input(input: Input) -> bytes:
    return _value(input.type, input.value)


def _object(object: CObject) -> bytes:
    storage = object.storage
    place = words(_FIXED, storage) if isinstance(storage, int) else words(_STORAGES[storage], 0)
    return _name(object.name) + place + _value(object.type, object.value)


def _reply(reply: Reply, type: FunctionType) -> bytes:
    writes = []
    for position, elements in reply.writes:
        pointer = type.parameters[position]
        assert isinstance(pointer, PointerType)
        element, count = pointer.target if pointer.target.size else BYTE, len(elements)
        array = ArrayType(size=element.size * count, element=element, length=count)
        writes.append(_WORD(position) + _value(array, elements))
    if isinstance(reply.result, Forwarded):
        return blob(_WORD(True) + blob(b"") + _listed(writes))
    return blob(_WORD(False) + _value(type.result, reply.result) + _listed(writes))


def _value(type: CType, value: CValue) -> bytes:
    """The bytes of a value, and what the server is to fill in among them."""
    memory, relocations = bytearray(type.size), list[bytes]()
    if type.size:
        _store(memory, 0, type, value, relocations)
    return blob(blob(memory) + _listed(relocations))


def _store(memory: bytearray, at: int, type: CType, value: CValue, left: list[bytes]) -> None:
    """Put a value among zeros. What depends on the run is `left` to the server."""
    size = type.size
    match value:
        case int() | float() if isinstance(type, FloatType):
            number = ctypes.c_float(value) if size == 4 else ctypes.c_double(value)
            memory[at : at + size] = bytes(number)
        case int() if isinstance(type, IntegerType | PointerType):
            memory[at : at + size] = (value & ((1 << 8 * size) - 1)).to_bytes(size, "little")
        case int() | float() if value and type.name == "long double":
            memory[at : at + size] = bytes(ctypes.c_longdouble(value))[:size]
        case tuple() if isinstance(type, ArrayType):
            _store_elements(memory, at, type, value, left)
        case tuple() if isinstance(type, RecordType):
            for member, part in zip(type.layout.members, value, strict=False):
                _store_member(memory, at, member, part, left)
        case UnionValue(position, part) if isinstance(type, RecordType):
            _store_member(memory, at, type.layout.members[position], part, left)
        case Address(name, offset):
            left.append(words(_NAMED, at, offset & _ALL_BITS) + _name(name))
        case FunctionAddress(name):
            left.append(words(_NAMED, at, 0) + _name(name))
        case EarlierResult(call):
            left.append(words(_EARLIER_RESULT, at, call, size))
        case _ if value:
            raise InvalidScript(f"{value!r} is no value of its type")


def _store_elements(
    memory: bytearray, at: int, array: ArrayType, values: tuple[Any, ...], left: list[bytes]
) -> None:
    step = array.element.size
    values = values[: (array.size or len(memory) - at) // max(step, 1)]
    if step == 1 and all(type(each) is int for each in values):
        memory[at : at + len(values)] = [each & 255 for each in values]
    else:
        for index, value in enumerate(values):
            _store(memory, at + index * step, array.element, value, left)


def _store_member(
    memory: bytearray, at: int, member: Member, value: CValue, left: list[bytes]
) -> None:
    at += member.offset
    if not member.bits:
        _store(memory, at, member.type, value, left)
    elif isinstance(value, int):
        start, width = member.bits
        field = slice(at, at + (start + width + 7) // 8)
        bits = int.from_bytes(memory[field], "little") | (value & ((1 << width) - 1)) << start
        memory[field] = bits.to_bytes(field.stop - at, "little")
