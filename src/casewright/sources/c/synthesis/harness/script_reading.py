"""Turns a script into a draft."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from casewright.core.machine.numbers import MachineInteger
from casewright.model import c_scripts as scripts
from casewright.model.c_scripts import CScript, CValue
from casewright.model.c_types import (
    ArrayType,
    BitField,
    CType,
    FloatType,
    IntegerType,
    PointerType,
    RecordType,
)
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Call,
    Draft,
    Node,
    Number,
    Numbers,
    Pointer,
    ReplyDraft,
    Struct,
    StubDraft,
    Union,
    Unmodelled,
)
from casewright.sources.c.synthesis.harness.interface import Fields, Interface
from casewright.sources.c.synthesis.harness.lengths import Field, is_end
from casewright.sources.c.synthesis.harness.usage import Usage

BYTE = IntegerType(size=1, name="unsigned char", machine=MachineInteger(8, signed=False))
ELEMENT = "element"
"""Names what the pointers in an array point to."""


def draft_of(script: CScript, interface: Interface) -> Draft:
    return _Reader(script, interface).draft()


def zero_of(field: Field, interface: Interface) -> Node:
    return _Reader(CScript(()), interface).node(field, 0)


def link_bounds(nodes: Sequence[Node | None], among: Fields) -> None:
    """Tell each pointer which of its neighbours bounds it."""
    for at, bound_at in among.bounds.items():
        pointer, bound = nodes[at], nodes[bound_at]
        if isinstance(pointer, Pointer) and isinstance(bound, Number | Pointer):
            pointer.bound = bound
            if isinstance(bound, Pointer):
                bound.is_end = is_end(among.fields[bound_at])


def written_through(parameter: CType) -> CType:
    """The type of the elements that a stub writes through a parameter."""
    assert isinstance(parameter, PointerType)
    return parameter.target if parameter.target.size else BYTE


class _Reader:
    def __init__(self, script: CScript, interface: Interface) -> None:
        self._script, self._interface = script, interface
        self._objects = {each.name: each for each in script.objects}
        self._stubs: Mapping[str, scripts.Stub] = {each.name: each for each in script.stubs}
        self._blocks: dict[str, Block] = {}
        self._stub_drafts: dict[str, StubDraft] = {}
        self._calls: list[Call] = []

    def draft(self) -> Draft:
        for call in self._script.calls:
            self._calls.append(self._call(call))
        named = (each for each in self._script.stubs if each.kind != "callback")
        stubs = {each.name: self._stub(each) for each in named}
        for procedure in (call.procedure for call in self._calls):
            for callee in self._interface.stubbed(procedure):
                if callee.name not in stubs and not callee.is_library:
                    stubs[callee.name] = self._stub(
                        scripts.Stub(callee.name, callee.type, "missing")
                    )
        registers = {
            each.storage: self._block(each.name, self._interface.register_usage(each.storage))
            for each in self._script.objects
            if isinstance(each.storage, int)
        }
        return Draft(self._calls, stubs, registers)

    def _call(self, call: scripts.CCall) -> Call:
        procedure = self._interface.program.procedures[call.function]
        parameters, inputs = (
            self._interface.parameters(procedure),
            self._interface.inputs(procedure),
        )
        given = zip(parameters.fields, call.arguments, strict=True)
        arguments = [self.node(field, each.value) for field, each in given]
        link_bounds(arguments, parameters)
        assignments = {}
        for name, type, value in call.assignments:
            usage = self._interface.usage(self._interface.variables[name])
            assignments[name] = self.node(Field(name, type, usage), value)
        if inputs.bounds:
            link_bounds([assignments.get(each.name) for each in inputs.fields], inputs)
        return Call(procedure, arguments, assignments, call.repeats)

    def node(self, field: Field, value: CValue, bits: BitField | None = None) -> Node:
        name, type, usage = field
        if isinstance(type, IntegerType | FloatType):
            machine = replace(type.machine, bits=bits.width) if bits else type.machine
            return Number(type, usage, machine, value if isinstance(value, int | float) else 0)
        if isinstance(type, PointerType):
            return self._pointer(Pointer(name, type, usage), value)
        if isinstance(type, ArrayType) and type.length:
            return self._array(Field(name, type.element, usage), type.length, value)
        if isinstance(type, RecordType) and type.layout.members:
            return self._record(type, value)
        return Unmodelled(type)

    def _array(self, element: Field, length: int, value: CValue) -> Numbers | Array:
        values = value if isinstance(value, tuple) else ()
        if isinstance(element.type, IntegerType | FloatType):
            return Numbers(
                element.type, element.usage, length, list(cast("Sequence[float]", values))
            )
        parts = [self.node(element._replace(name=ELEMENT), each) for each in values]
        return Array(element.type, element.usage, length, parts)

    def _record(self, type: RecordType, value: CValue) -> Node:
        members, among = type.layout.members, self._interface.members(type.layout)
        if type.layout.is_union:
            chosen = value if isinstance(value, scripts.UnionValue) else scripts.UnionValue(0, 0)
            at = chosen.member
            return Union(type, at, self.node(among.fields[at], chosen.value, members[at].bits))
        values = value if isinstance(value, tuple) else ()
        parts = [
            Unmodelled(field.type)
            if member.bits and not member.name
            else self.node(field, values[at] if at < len(values) else 0, member.bits)
            for at, (field, member) in enumerate(zip(among.fields, members, strict=True))
        ]
        link_bounds(parts, among)
        return Struct(type, parts)

    def _pointer(self, pointer: Pointer, value: CValue) -> Pointer:
        match value:
            case scripts.Address(name) if name in self._objects:
                pointer.target = self._block(name, pointer.usage.pointee, pointer.name)
                pointer.offset = value.offset
            case scripts.FunctionAddress(name) if name in self._stubs:
                stub = self._stubs[name]
                pointer.target = self._stub(stub) if stub.kind == "callback" else value
            case scripts.EarlierResult(call) if call < len(self._calls):
                pointer.target = self._calls[call]
            case scripts.Address() | scripts.FunctionAddress():
                pointer.target = value
        return pointer

    def _block(self, name: str, usage: Usage, pointer_name: str = "") -> Block:
        if name not in self._blocks:
            given = self._objects[name]
            address = given.storage if isinstance(given.storage, int) else None
            block = self._blocks[name] = Block(name, Unmodelled(given.type), address)
            block.content = self.node(Field(pointer_name, given.type, usage), given.value)
        return self._blocks[name]

    def _stub(self, stub: scripts.Stub) -> StubDraft:
        if stub.name not in self._stub_drafts:
            procedure = self._interface.program.procedures.get(stub.name)
            usage = self._interface.result_usage(procedure or stub.type)
            nothing = ReplyDraft(Unmodelled(stub.type.result))
            draft = StubDraft(stub.name, stub.type, stub.kind, usage, stub.forwards_to, nothing)
            self._stub_drafts[stub.name] = draft
            draft.otherwise = self._reply(draft, stub.otherwise)
            draft.replies = [self._reply(draft, each) for each in stub.replies]
        return self._stub_drafts[stub.name]

    def _reply(self, stub: StubDraft, reply: scripts.Reply) -> ReplyDraft:
        value = None if isinstance(reply.result, scripts.Forwarded) else reply.result
        result = self.node(Field(f"{stub.name}_result", stub.type.result, stub.result_usage), value)
        writes = {}
        for position, values in reply.writes:
            type = written_through(stub.type.parameters[position])
            element = Field(stub.name, type, self._interface.written_usage(stub.name, position))
            writes[position] = self._array(element, len(values), values)
        return ReplyDraft(result, reply.result is scripts.Forwarded.RESULT, writes)
