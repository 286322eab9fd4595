"""Makes the stubs of a draft, and what they return and write."""

from collections.abc import Callable
from functools import cached_property
from random import Random

from casewright.model.c_scripts import FunctionAddress
from casewright.model.c_types import (
    ArrayType,
    CType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordType,
    VoidType,
)
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.call_graph import signature
from casewright.sources.c.synthesis.harness.drafts import (
    Array,
    Draft,
    Node,
    Numbers,
    ReplyDraft,
    StubDraft,
    parts_of,
)
from casewright.sources.c.synthesis.harness.interface import Interface
from casewright.sources.c.synthesis.harness.lengths import Field
from casewright.sources.c.synthesis.harness.script_reading import (
    BYTE,
    written_through,
    zero_of,
)
from casewright.sources.c.synthesis.harness.stubbing import allocator_like
from casewright.sources.c.synthesis.harness.value_flow import Use

_MOST_CALLBACKS = 3
"""Further pointers to functions of one type share these stubs."""
_MOST_WRITTEN = 64
_REPLY_DEPTH = 2
"""What a stub gives counts as so many pointers away from an argument, and so stays small."""


class StubBuilder:
    """`happens` draws whether something of a given chance does, and `value` makes a new value."""

    def __init__(
        self,
        interface: Interface,
        draft: Draft,
        random: Random,
        happens: Callable[[float], bool],
        value: Callable[[Field, int], Node],
    ) -> None:
        self._interface, self._draft, self._random = interface, draft, random
        self._happens, self._value = happens, value

    def function(self, name: str, type: FunctionType) -> StubDraft | FunctionAddress:
        """A stub, or a function of the right type that a user of the unit could name."""
        known = self._interface.calls.of_type(type)
        usable = [each for each in known if each.is_external and each.address_taken]
        if usable and self._happens(0.5):
            return FunctionAddress(self._random.choice(usable).name)
        alike = [each for each in self._callbacks if signature(each.type) == signature(type)]
        if len(alike) >= _MOST_CALLBACKS:
            return self._random.choice(alike)
        return self.stub(f"{name}_stub", type, None)

    @cached_property
    def _callbacks(self) -> list[StubDraft]:
        stubs = (each for each in parts_of(self._draft) if isinstance(each, StubDraft))
        return [each for each in stubs if each.kind == "callback"]

    def stub(self, name: str, type: FunctionType, procedure: Procedure | None) -> StubDraft:
        """That of a function, or without one a callback."""
        usage = self._interface.result_usage(procedure or type)
        nothing = ReplyDraft(zero_of(Field(name, type.result, usage), self._interface))
        stub = StubDraft(name, type, "callback", usage, allocator_like(name, type), nothing)
        if procedure:
            stub.kind = "library" if procedure.is_library else "missing"
        else:
            self._callbacks.append(stub)
        if stub.forwards_to:
            nothing.forwards = True
        else:
            stub.otherwise = self.reply(stub)
        return stub

    def reply(self, stub: StubDraft) -> ReplyDraft:
        """What a stub might do in one call."""
        field = Field(f"{stub.name}_result", stub.type.result, stub.result_usage)
        reply = ReplyDraft(zero_of(field, self._interface))
        if stub.forwards_to:
            reply.forwards = not self._happens(0.5)
            return reply
        may_be_zero = isinstance(field.type, IntegerType) or Use.TESTED in field.usage.uses
        if not (may_be_zero and self._happens(0.4)):
            reply.result = self._value(field, _REPLY_DEPTH)
        for position, type in enumerate(stub.type.parameters):
            is_written = _is_output(type) and not self._happens(0.2)
            if is_written and (written := self._written(stub, position)):
                reply.writes[position] = written
        return reply

    def _written(self, stub: StubDraft, position: int) -> Numbers | Array | None:
        element = written_through(stub.type.parameters[position])
        length = self._written_length(stub, position, element)
        type = ArrayType(size=length * element.size, element=element, length=length)
        field = Field(stub.name, type, self._interface.written_usage(stub.name, position))
        written = self._value(field, _REPLY_DEPTH)
        return written if isinstance(written, Numbers | Array) else None

    def _written_length(self, stub: StubDraft, position: int, element: CType) -> int:
        """As many elements as each call has room for. Where that is not known, it is a guess."""
        if (room := self._interface.room(stub.name, position)) is not None:
            return min(room // element.size, _MOST_WRITTEN)
        if isinstance(element, RecordType):
            return int(self._happens(0.2))  # It is more likely a handle than a result.
        if element is BYTE and not any(isinstance(p, IntegerType) for p in stub.type.parameters):
            return 0
        is_buffer = element.size == 1 and self._happens(1)
        return self._random.choice((1, 2, 4, 8, 16)) if is_buffer else 1


def _is_output(parameter: CType) -> bool:
    if not isinstance(parameter, PointerType) or parameter.target.const:
        return False
    return bool(parameter.target.size) or isinstance(parameter.target, VoidType)
