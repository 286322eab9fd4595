"""Adds calls to a draft, with all the memory, variables and stubs that they need."""

from dataclasses import replace
from random import Random

from casewright.model.c_scripts import Address
from casewright.model.c_types import (
    ArrayType,
    CType,
    FunctionType,
    RecordLayout,
    RecordType,
    VoidType,
)
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.call_graph import signature
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Block,
    Call,
    Draft,
    Node,
    Number,
    Numbers,
    Pointer,
    Struct,
    Union,
    element_type,
    fitted,
    parts_of,
)
from casewright.sources.c.synthesis.harness.extents import Extent, buffer_at, extent_of, length_of
from casewright.sources.c.synthesis.harness.interface import Interface, layout_at
from casewright.sources.c.synthesis.harness.lengths import Field
from casewright.sources.c.synthesis.harness.random_numbers import RandomNumbers
from casewright.sources.c.synthesis.harness.script_reading import (
    BYTE,
    ELEMENT,
    link_bounds,
    zero_of,
)
from casewright.sources.c.synthesis.harness.stub_builder import StubBuilder
from casewright.sources.c.synthesis.harness.value_flow import Use

MOST_CALLS = 12
_DEEPEST = 3
"""The pointers that are followed from an argument to make new memory."""
_AMPLE_BLOCKS = 30
"""With each so many new blocks, one pointer fewer is followed."""
_ROOM = 64
"""The elements of a buffer whose length nothing states."""
_MOST_FILLED, _MOST_PARTS = 16, 4
"""The numbers, and the other elements, of a new array that are not left zero."""


class Builder:
    """Makes values for `subject` and the calls around it.

    With a `plain_length` it leaves nothing to chance: no pointer is null or shared, numbers are
    zero, and buffers have that length.
    """

    def __init__(
        self,
        interface: Interface,
        draft: Draft,
        subject: Procedure,
        random: Random,
        *,
        plain_length: int | None = None,
    ) -> None:
        self._interface, self._draft, self._random = interface, draft, random
        self._plain_length = plain_length
        self._enclosing: list[RecordLayout] = []
        """The structs that are being filled. A pointer to one of their kind is a link of a list."""
        self.numbers = RandomNumbers(random, interface.constants(subject))
        self.stubs = StubBuilder(interface, draft, random, self._happens, self.value)
        self._blocks = 0

    def _happens(self, chance: float) -> bool:
        return self._plain_length is None and self._random.random() < chance

    def add_call(
        self,
        procedure: Procedure,
        position: int,
        given: tuple[int, Block | Call] | None = None,
        depth: int = 0,
    ) -> Call:
        """Insert a call. `given` is the position of one of its pointers, and a target for it."""
        interface, parameters = self._interface, self._interface.parameters(procedure)
        call = Call(procedure, [zero_of(field, interface) for field in parameters.fields])
        self._draft.calls.insert(position, call)
        link_bounds(call.arguments, parameters)
        if given and isinstance(pointer := call.arguments[given[0]], Pointer):
            pointer.target = given[1]
        self._fill_all(call.arguments, depth, call)
        if len(self._draft.calls) == 1 or self._happens(0.5):
            self.assign_inputs(call)
        for callee in interface.stubbed(procedure):
            if callee.name not in self._draft.stubs:
                self._draft.stubs[callee.name] = self.stubs.stub(callee.name, callee.type, callee)
        for address, type in interface.registers(procedure).items():
            if address not in self._draft.registers:
                field = Field(f"register_{address:x}", type, interface.register_usage(address))
                self._draft.registers[address] = Block(field.name, self.value(field), address)
        return call

    def assign_inputs(self, call: Call) -> None:
        """Set the global variables that a call can read, and that it has not set yet."""
        inputs = self._interface.inputs(call.procedure)
        missing = (each for each in inputs.fields if each.name not in call.assignments)
        added = {each.name: zero_of(each, self._interface) for each in missing}
        call.assignments |= added
        link_bounds([call.assignments[each.name] for each in inputs.fields], inputs)
        self._fill_all(list(added.values()), 0, call)

    def value(self, field: Field, depth: int = 1) -> Node:
        self.fill(node := zero_of(field, self._interface), depth)
        return node

    def fill(self, node: Node, depth: int = 1, call: Call | None = None) -> None:
        """Give a node a new value. If it is an input of a `call`, earlier calls may make it."""
        match node:
            case Number() if self._happens(0.85):
                node.value = self.numbers.any(node.type, node.machine, node.usage)
            case Numbers() if self._happens(0.8):
                filled = self.numbers.run(node.element, node.usage, min(node.length, _MOST_FILLED))
                node.values = filled[: node.length]
            case Array():
                element = Field(ELEMENT, node.element, node.usage)
                count = min(node.length, _MOST_PARTS)
                node.parts = [self.value(element, depth) for _ in range(count)]
            case Struct():
                self._enclosing.append(node.type.layout)
                self._fill_all(node.parts, depth, None)
                self._enclosing.pop()
            case Union():
                members = self._interface.members(node.type.layout).fields
                usable = [n for n, each in enumerate(node.type.layout.members) if not each.bits]
                if usable and self._happens(1):
                    node.member = self._random.choice(usable)
                    node.part = zero_of(members[node.member], self._interface)
                self.fill(node.part, depth)
            case Pointer():
                self.point(node, depth, call)

    def _fill_all(self, nodes: list[Node], depth: int, call: Call | None) -> None:
        """Fill neighbours. Buffers come last, as they set their lengths."""
        for node in sorted(nodes, key=lambda each: isinstance(each, Pointer) and bool(each.bound)):
            if not (isinstance(node, Pointer) and node.target):
                self.fill(node, depth, call)

    def point(self, pointer: Pointer, depth: int, call: Call | None) -> None:
        """Give a pointer a new target."""
        uses, random = pointer.usage.uses, self._random
        pointer.target, pointer.offset = None, 0
        deepest = max(_DEEPEST - self._blocks // _AMPLE_BLOCKS, depth if call else 0)
        is_link = depth > 0 and layout_at(pointer.type) in self._enclosing
        is_null = (is_link and depth >= deepest) or self._happens(0.1 + is_link * depth / 4)
        if pointer.is_end or (is_null and Use.TESTED in uses) or (depth > 0 and not uses):
            return
        if isinstance(pointer.type.target, FunctionType):
            pointer.target = self.stubs.function(pointer.name, pointer.type.target)
        elif pointer.usage.known_targets and self._happens(0.3):
            pointer.target = Address(random.choice(pointer.usage.known_targets).name)
        elif call and (layout := layout_at(pointer.type)) and self._happens(0.6):
            pointer.target = self._constructed(pointer, layout, call, depth)
        if not pointer.target and (depth > deepest or self._happens(0.08)):
            shared = self.targets_for(pointer, call)
            pointer.target = random.choice(shared) if shared else None
        if not pointer.target and depth <= deepest:
            self._allocate(pointer, depth)

    def targets_for(self, pointer: Pointer, call: Call | None) -> list[Block | Call]:
        """The memory of the draft, and the results before a call, that a pointer could share."""
        wanted, is_single = signature(self._pointee(pointer)), extent_of(pointer) is Extent.SINGLE
        blocks = [
            each
            for each in parts_of(self._draft)
            if isinstance(each, Block)
            and each.address is None
            and signature(element_type(each.content)) == wanted
            and is_single != isinstance(each.content, Numbers | Array)
        ]
        calls, type = self._draft.calls, signature(pointer.type)
        earlier = calls[: calls.index(call)] if call and not pointer.bound else ()
        return [
            *blocks,
            *(each for each in earlier if signature(each.procedure.type.result) == type),
        ]

    def _constructed(
        self, pointer: Pointer, layout: RecordLayout, call: Call, depth: int
    ) -> Block | Call | None:
        """A struct that the unit's own functions make, or have made, before a call."""
        calls, random = self._draft.calls, self._random
        position = calls.index(call)
        made = [
            each for each in calls[:position] if layout_at(each.procedure.type.result) is layout
        ]
        if made and random.random() < 0.5:
            return random.choice(made)
        if len(calls) >= MOST_CALLS or depth >= 2:
            return None
        is_single = extent_of(pointer) is Extent.SINGLE
        initialisers = self._interface.initialisers(layout) if is_single else []
        if initialisers and all(each is not call.procedure for each, _ in initialisers):
            field = Field(pointer.name, self._pointee(pointer), pointer.usage.pointee)
            block = Block(pointer.name, zero_of(field, self._interface))
            initialiser, at = random.choice(initialisers)
            self.add_call(initialiser, position, (at, block), depth + 1)
            return block
        makers = self._interface.makers(layout)
        return self.add_call(random.choice(makers), position, None, depth + 1) if makers else None

    def _pointee(self, pointer: Pointer) -> CType:
        type = pointer.type.target
        if isinstance(type, VoidType) and (casts := pointer.usage.casts):
            type = self._random.choice(casts) if self._happens(1 - 1 / len(casts)) else casts[0]
        return replace(type, const=False) if type.size else BYTE

    def _allocate(self, pointer: Pointer, depth: int) -> None:
        type, extent = self._pointee(pointer), extent_of(pointer)
        length = self._length(pointer, type, extent)
        is_untyped = type is BYTE and not pointer.type.target.size
        if extent is not Extent.SINGLE or is_untyped:
            type = ArrayType(size=type.size * max(length, 1), element=type, length=max(length, 1))
        content = zero_of(Field(pointer.name, type, pointer.usage.pointee), self._interface)
        pointer.target, self._blocks = Block(pointer.name, content), self._blocks + 1
        self.fill(content, depth + 1)
        if isinstance(buffer := buffer_at(pointer), Numbers) and buffer.element.size == 1:
            if pointer.usage.strings and self._happens(0.3):
                text = self._random.choice(pointer.usage.strings)
                buffer.values = [fitted(byte, buffer.element.machine) for byte in text]
                length = len(text)
            elif extent is Extent.STRING and self._plain_length:
                buffer.values = [ord("a")] * length
            elif extent is Extent.STRING:
                buffer.values = [each for each in buffer.values if each]
        if number := length_of(pointer):
            number.value = fitted(length, number.machine)

    def _length(self, pointer: Pointer, element: CType, extent: Extent) -> int:
        spanned = -(-pointer.usage.span // element.size)
        if extent is Extent.DECLARED:
            return pointer.type.length or 1
        if extent is Extent.SINGLE:
            return _ROOM
        if extent is Extent.UNKNOWN:
            is_open = pointer.usage.is_array or Use.READ_AS_STRING in pointer.usage.uses
            room = (
                max(_MOST_PARTS, _ROOM // element.size)
                if isinstance(element, RecordType)
                else _ROOM
            )
            return max(spanned, room) if is_open or not spanned else spanned
        if self._plain_length is not None:
            return max(self._plain_length, spanned)
        return self._random.choice((0, 1, 2, 3, 4, 4, 6, 8, 8, 12, 16, 32, spanned))
