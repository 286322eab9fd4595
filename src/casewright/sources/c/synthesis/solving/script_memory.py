"""The symbolic values and objects that a script provides."""

from functools import partial
from typing import cast

from casewright.core.machine.numbers import MachineFloat
from casewright.model.c_scripts import Address, FunctionAddress
from casewright.model.c_types import ArrayType, CType, Member
from casewright.solve.smt.terms import Term
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.symbolic.contents import Bytes, Cell, Stored
from casewright.sources.c.symbolic.evaluator import Evaluator
from casewright.sources.c.symbolic.state import Memory, State
from casewright.sources.c.symbolic.values import (
    Contents,
    Exposure,
    Format,
    MemoryObject,
    Pointer,
    Slice,
    Value,
)
from casewright.sources.c.synthesis.harness import drafts
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Node,
    Number,
    Numbers,
    NumberType,
    Struct,
    StubDraft,
    Union,
    Unmodelled,
)
from casewright.sources.c.synthesis.solving.symbolic_script import SymbolicScript


def type_of(node: Node) -> CType:
    if isinstance(node, Numbers | Array):
        size = node.element.size * node.length
        return ArrayType(size=size, element=node.element, length=node.length)
    return node.type


class ScriptMemory:
    def __init__(self, script: SymbolicScript, evaluator: Evaluator) -> None:
        self._script, self._evaluator = script, evaluator
        self._scalars, self._smt = evaluator.scalars, evaluator.smt
        self.variables = {each.name: each for each in evaluator.program.variables if not each.owner}
        self.blocks: dict[Block, MemoryObject] = {}
        self.stubs: dict[Procedure, StubDraft] = {}
        """Those that pointers lead to."""
        self.results: dict[drafts.Call, Value] = {}

    def value(self, node: Node) -> Value:
        match node:
            case Number():
                return self._number(node.type, node.value, self._script.numbers.get(node))
            case drafts.Pointer():
                is_null, null = self._script.is_null.get(node, False), self._scalars.null
                return self._scalars.choose(is_null, null, self._pointer(node))
        return Slice(self._contents(node))

    def assign(self, place: Pointer, node: Node, state: State) -> None:
        if not isinstance(node, Unmodelled):
            access = self._evaluator.access
            state.memory = access.stored(state.memory, place, type_of(node), self.value(node))

    def _number(self, type: NumberType, value: float, term: Term | None) -> Term:
        if not isinstance(machine := type.machine, MachineFloat):
            return int(value) if term is None else term
        if term is None:
            return self._smt.float_constant(machine.nearest(value), machine)
        return self._smt.float_of_bits(term, machine)

    def _pointer(self, pointer: drafts.Pointer) -> Pointer:
        object_of, procedures = self._evaluator.object_of, self._evaluator.program.procedures
        match target := pointer.target:
            case Block(address=int(address)):
                return self._scalars.pointer_at(address + pointer.offset)
            case Block():
                return Pointer.to(self._block(target), pointer.offset)
            case drafts.Call():
                return cast(Pointer, self.results.get(target, self._scalars.null))
            case StubDraft():
                return Pointer.to(object_of(self._callback(target)))
            case Address(name, offset) if name in self.variables:
                return Pointer.to(object_of(self.variables[name]), offset)
            case FunctionAddress(name) if name in procedures:
                return Pointer.to(object_of(procedures[name]))
        return (
            self._scalars.pointer_at(self._scalars.any_address()) if target else self._scalars.null
        )

    def _callback(self, stub: StubDraft) -> Procedure:
        procedure = next((known for known, its in self.stubs.items() if its is stub), None)
        procedure = procedure or Procedure(
            name=stub.name, type=stub.type, is_external=False, is_library=False, never_returns=False
        )
        self.stubs[procedure] = stub
        return procedure

    def _block(self, block: Block) -> MemoryObject:
        if block not in self.blocks:
            content, lengths = block.content, self._script.lengths
            size: Term = type_of(content).size
            if isinstance(content, Numbers | Array) and content in lengths:
                size = self._smt.times(lengths[content], content.element.size)
            initial, address = partial(self._contents, content), self._scalars.any_address
            self.blocks[block] = MemoryObject(block.name, Exposure.EXPOSED, size, initial, address)
        return self.blocks[block]

    def _contents(self, node: Node) -> Contents:
        scalars = self._scalars
        if isinstance(node, Numbers):
            format, terms = Format.of(node.element), self._script.elements.get(node, [])
            numbers = [self._number(node.element, 0, term) for term in terms]
            numbers += [self._number(node.element, v, None) for v in node.values[len(terms) :]]
            size = format.size
            cells = [Cell(at * size, (at + 1) * size, n, format) for at, n in enumerate(numbers)]
            return Stored(scalars, Bytes(scalars), cells)
        object = MemoryObject("", Exposure.AUTOMATIC, None, lambda: Bytes(scalars), lambda: 0)
        access, memory = self._evaluator.access, Memory(scalars)
        for part, member in _members(node):
            place, value = Pointer.to(object, member.offset), self.value(part)
            if member.bits:
                memory = access.stored_bits(memory, place, member.bits, cast(Term, value))
            else:
                memory = access.stored(memory, place, member.type, value)
        return memory[object]


def _members(node: Node) -> list[tuple[Node, Member]]:
    """The parts of a value that may not be zero, each with its place. A scalar is its own."""
    match node:
        case Struct(type, parts):
            members = [*zip(parts, type.layout.members, strict=True)]
        case Union(type, member, part):
            members = [(part, type.layout.members[member])]
        case Array(element, parts=parts):
            members = [(p, Member("", element, at * element.size)) for at, p in enumerate(parts)]
        case _:
            members = [(node, Member("", type_of(node), 0))]
    return [(part, member) for part, member in members if not isinstance(part, Unmodelled)]
