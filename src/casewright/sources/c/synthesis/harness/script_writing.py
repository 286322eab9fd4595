"""Turns a draft into a script."""

import math
from collections.abc import Iterable
from itertools import count

from casewright.model import c_scripts as scripts
from casewright.model.c_scripts import CScript, CValue
from casewright.model.c_types import ArrayType, CType, RecordType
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
    parts_of,
)
from casewright.sources.c.synthesis.harness.extents import fit_buffers
from casewright.sources.c.synthesis.harness.interface import Interface


def script_of(draft: Draft, interface: Interface) -> CScript:
    """The script, without what nothing points to. Its buffers are first fitted to their lengths."""
    return _Writer(draft, interface).script()


class _Writer:
    def __init__(self, draft: Draft, interface: Interface) -> None:
        fit_buffers(parts := parts_of(draft))
        self._draft, self._interface = draft, interface
        self._positions = {call: position for position, call in enumerate(draft.calls)}
        self._blocks = [each for each in parts if isinstance(each, Block)]
        self._stubs = [each for each in parts if isinstance(each, StubDraft)]
        may_free = any(interface.may_free(call.procedure) for call in draft.calls)
        pointers = (each for each in parts if isinstance(each, Pointer)) if may_free else ()
        self._freed = {each.target for each in pointers if each.may_be_freed}
        self._taken = set[str]()
        self._names: dict[Block | StubDraft, str] = {}
        for register in draft.registers.values():
            self._names[register] = self._free_name(register.name)
        for pointer in (each for each in parts if isinstance(each, Pointer)):
            if (
                isinstance(target := pointer.target, Block | StubDraft)
                and target not in self._names
            ):
                suffix = "_stub" * isinstance(target, StubDraft)
                self._names[target] = self._free_name(pointer.name.lstrip("_") + suffix)
        self._names |= {stub: name for name, stub in draft.stubs.items()}

    def _free_name(self, wanted: str) -> str:
        name = wanted if wanted.isidentifier() else "memory"
        declared = self._interface.program.ordinary_names
        name += "_data" * (name in declared)
        stem, numbers = name + "_" * name[-1].isdigit(), count(2)
        while name in self._taken or name in declared:
            name = f"{stem}{next(numbers)}"
        self._taken.add(name)
        return name

    def script(self) -> CScript:
        stubs = (self._stub(each) for each in self._stubs)
        return CScript(
            tuple(map(self._call, self._draft.calls)),
            tuple(map(self._object, self._blocks)),
            tuple(each for each in stubs if each.kind != "missing" or not _is_idle(each)),
        )

    def _call(self, call: Call) -> scripts.CCall:
        procedure, variables = call.procedure, self._interface.variables
        arguments = zip(procedure.parameters, call.arguments, strict=True)
        assignments = ((variables[name], node) for name, node in call.assignments.items())
        inputs = (
            tuple(scripts.Input(each.name, each.type, self._value(node)) for each, node in given)
            for given in (arguments, assignments)
        )
        return scripts.CCall(
            procedure.name, procedure.type, next(inputs), next(inputs), call.repeats
        )

    def _object(self, block: Block) -> scripts.CObject:
        name, type, value = self._names[block], _type_of(block.content), self._value(block.content)
        if block.address is not None:
            return scripts.CObject(name, type, value, block.address)
        return scripts.CObject(name, type, value, "heap" if block in self._freed else "automatic")

    def _stub(self, stub: StubDraft) -> scripts.Stub:
        replies, otherwise = [*map(self._reply, stub.replies)], self._reply(stub.otherwise)
        return scripts.Stub(
            self._names[stub], stub.type, stub.kind, tuple(replies), otherwise, stub.forwards_to
        )

    def _reply(self, reply: ReplyDraft) -> scripts.Reply:
        writes = []
        for position, written in sorted(reply.writes.items()):
            values = self._elements(written)
            zero: CValue = 0 if isinstance(written, Numbers) else ()
            writes.append((position, (*values, *[zero] * (written.length - len(values)))))
        result = scripts.Forwarded.RESULT if reply.forwards else self._value(reply.result)
        return scripts.Reply(result, tuple(writes))

    def _elements(self, array: Numbers | Array) -> list[CValue]:
        return [*array.values] if isinstance(array, Numbers) else [*map(self._value, array.parts)]

    def _value(self, node: Node) -> CValue:
        match node:
            case Number():
                return node.value
            case Numbers() | Array():
                return _without_last_zeros(self._elements(node))
            case Struct():
                return _without_last_zeros(map(self._value, node.parts))
            case Union():
                return scripts.UnionValue(node.member, self._value(node.part))
            case Pointer():
                return self._address(node)
        return () if isinstance(node.type, ArrayType | RecordType) else 0

    def _address(self, pointer: Pointer) -> CValue:
        match target := pointer.target:
            case Block():
                return scripts.Address(self._names[target], pointer.offset)
            case StubDraft():
                return scripts.FunctionAddress(self._names[target])
            case Call():
                position = self._positions.get(target)
                return None if position is None else scripts.EarlierResult(position)
        return target


def _type_of(content: Node) -> CType:
    if isinstance(content, Numbers | Array):
        element = content.element
        return ArrayType(size=element.size * content.length, element=element, length=content.length)
    return content.type


def _without_last_zeros(values: Iterable[CValue]) -> tuple[CValue, ...]:
    kept = list(values)
    while kept and _is_zero(kept[-1]):
        kept.pop()
    return tuple(kept)


def _is_zero(value: CValue | scripts.Forwarded) -> bool:
    return not value and not (isinstance(value, float) and math.copysign(1, value) < 0)


def _is_idle(stub: scripts.Stub) -> bool:
    return not stub.replies and not stub.otherwise.writes and _is_zero(stub.otherwise.result)
