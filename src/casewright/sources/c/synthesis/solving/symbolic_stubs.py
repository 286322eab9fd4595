"""Plays the part of a script's stubs in a symbolic run."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from casewright.core.machine.numbers import MachineInteger
from casewright.model.c_types import IntegerType
from casewright.solve.smt.terms import Term
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.symbolic.contents import Bytes
from casewright.sources.c.symbolic.executor import Executor, Returned
from casewright.sources.c.symbolic.library import library_result
from casewright.sources.c.symbolic.state import Guard, State
from casewright.sources.c.symbolic.values import Exposure, Format, MemoryObject, Pointer, Value
from casewright.sources.c.synthesis.harness.drafts import Draft, ReplyDraft, StubDraft, Unmodelled
from casewright.sources.c.synthesis.solving.script_memory import ScriptMemory, type_of

_COUNT = IntegerType(size=4, machine=MachineInteger(32, signed=False))


class StubCall(NamedTuple):
    stub: StubDraft
    guard: Guard
    number: Term
    """How often that stub was called before."""
    arguments: Sequence[Value]


class SymbolicStubs:
    """Each stub counts its calls in an object of its own, so the count merges as memory does."""

    def __init__(self, draft: Draft, memory: ScriptMemory, executor: Executor) -> None:
        self._draft, self._memory = draft, memory
        self._executor, self._access = executor, executor.access
        self._counters: dict[StubDraft, MemoryObject] = {}
        self.calls: list[StubCall] = []

    def standing_for(self, callee: Procedure) -> StubDraft | None:
        return self._memory.stubs.get(callee) or self._draft.stubs.get(callee.name)

    def counts(self, state: State) -> dict[StubDraft, Term]:
        """How often each stub has been called."""
        stubs = (*self._draft.stubs.values(), *self._memory.stubs.values())
        format = Format.of(_COUNT)
        return {
            each: cast(Term, state.memory[self._counter(each)].read(0, format)) for each in stubs
        }

    def _counter(self, stub: StubDraft) -> MemoryObject:
        if stub not in self._counters:
            zero, size = Bytes(self._executor.scalars), _COUNT.size
            self._counters[stub] = MemoryObject("", Exposure.STATIC, size, lambda: zero, lambda: 0)
        return self._counters[stub]

    def call(
        self, stub: StubDraft, call: ir.Call, arguments: Sequence[Value], state: State
    ) -> Returned | None:
        """What a stub does, on each of the paths with the reply that is next there."""
        smt, counter = self._executor.smt, Pointer.to(self._counter(stub))
        number = cast(Term, self._access.load(state.memory, counter, _COUNT))
        self.calls.append(StubCall(stub, state.guard, number, arguments))
        state.memory = self._access.stored(state.memory, counter, _COUNT, smt.plus(number, 1))
        choices = [(smt.equal(number, at), reply) for at, reply in enumerate(stub.replies)]
        choices.append((smt.at_most(len(stub.replies), number), stub.otherwise))
        result: Returned | None = None
        for when, reply in choices:
            if branch := self._executor.branching.where(state, when):
                value, memory = self._replied(stub, reply, call, arguments, branch), branch.memory
                if result:
                    value = self._access.choose(when, value, result.value, call.result.type.size)
                    memory = memory.merged(when, result.state.memory)
                result = Returned(State(state.guard, memory), value)
        return result

    def _replied(
        self,
        stub: StubDraft,
        reply: ReplyDraft,
        call: ir.Call,
        arguments: Sequence[Value],
        state: State,
    ) -> Value:
        for position, written in reply.writes.items():
            if isinstance(pointer := arguments[position], Pointer):
                real = {
                    o: t
                    for o, t in pointer.targets.items()
                    if o is not self._executor.scalars.nothing
                }
                require = self._executor.requirer(call.span, state)
                self._access.require_valid(Pointer(real), type_of(written).size, require)
                self._memory.assign(pointer, written, state)
        if reply.forwards and stub.forwards_to:
            real_function = Procedure(
                name=stub.forwards_to,
                type=stub.type,
                is_external=True,
                is_library=True,
                never_returns=False,
            )
            value = library_result(
                self._executor, real_function, call, arguments, state, is_typical=True
            )
            return self._access.any_value(call.result.type) if value is None else value
        is_unmodelled = isinstance(reply.result, Unmodelled) and not call.result.type.size
        return 0 if is_unmodelled else self._memory.value(reply.result)
