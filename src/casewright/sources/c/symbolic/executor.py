"""Executes instructions in the order of the text, as CBMC does (Clarke, Kroening and Lerda, 2004).

A state that jumps waits at its label, where it is merged with the others. Calls are inlined, and
loops are unrolled.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, assert_never, cast

from casewright.model.c_types import CType, ScalarType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.symbolic.evaluator import Evaluator, Frame
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.symbolic.trace import Arrival, Evaluation
from casewright.sources.c.symbolic.values import Exposure, Pointer, Value


class Returned(NamedTuple):
    state: State
    value: Value


class Executor(Evaluator, ABC):
    """A subclass says how far loops and calls are followed, and what is outside the unit.

    Each method may change the state that it is given. It returns None where no run goes on.
    """

    @abstractmethod
    def loop(self, loop: ir.Loop, state: State | None) -> State | None:
        """The state that leaves a loop at its end. The loop is made of calls of `turn`."""

    @abstractmethod
    def call(
        self, callee: Procedure | None, call: ir.Call, arguments: Sequence[Value], state: State
    ) -> Returned | None:
        """A call of a function, which is None if it is not known. `inline` executes a body."""

    def unmodelled(self, instruction: ir.Unmodelled, state: State) -> State | None:
        state.memory.forget(*(each for each in Exposure if each is not Exposure.CONSTANT))
        return state

    def turn(self, loop: ir.Loop, state: State | None) -> tuple[State | None, State | None]:
        """The state that starts the next turn of a loop, and the one that falls out of it."""
        fallen = self.run(loop.body, state)
        return self.branching.merge(self.frames[-1].waiting.pop(loop.start, ())), fallen

    def inline(
        self, callee: Procedure, arguments: Sequence[Value], state: State
    ) -> Returned | None:
        """Execute a function's body, on arguments that have the types of its parameters."""
        assert callee.body is not None
        self.frames.append(frame := Frame(callee))
        for parameter, argument in zip(callee.parameters, arguments, strict=False):
            pointer = Pointer.to(self.object_of(parameter))
            state.memory = self.access.stored(state.memory, pointer, parameter.type, argument)
        returned = None
        if end := self.run(callee.body, state):
            value: Value = 0
            if result := callee.result:
                value = self.access.load(
                    end.memory, Pointer.to(self.object_of(result)), result.type
                )
            for object in frame.objects.values():
                end.memory.held.pop(object, None)
            returned = Returned(end, value)
        self.frames.pop()
        return returned

    def run(self, body: Sequence[ir.Instruction], state: State | None) -> State | None:
        waiting, merge = self.frames[-1].waiting, self.branching.merge
        for instruction in body:
            if isinstance(instruction, ir.Label):
                if instruction in waiting:
                    state = merge([*waiting.pop(instruction), state])
            elif isinstance(instruction, ir.Loop):
                state = self.loop(instruction, merge([*waiting.pop(instruction.start, ()), state]))
            elif state:
                self.smt.step()
                state = self.execute(instruction, state)
        return state

    def execute(self, instruction: ir.Instruction, state: State) -> State | None:
        frame = self.frames[-1]
        match instruction:
            case ir.Let(temporary, value):
                frame.temporaries[temporary] = self.value(value, state)
            case ir.Store(place, value):
                self.store(place, self.value(value, state), state)
            case ir.Jump():
                return self._jump(instruction, state)
            case ir.Call():
                return self._call(instruction, state)
            case ir.ConditionProbe():
                self._note_condition(instruction, state)
            case ir.StatementProbe():
                self.trace.append(Arrival(frame.procedure, instruction, state.guard))
            case ir.Unmodelled():
                return self.unmodelled(instruction, state)
            case ir.Label() | ir.Loop():
                return self.run([instruction], state)
            case _:
                assert_never(instruction)
        return state

    def _jump(self, jump: ir.Jump, state: State) -> State | None:
        test = self.truth(jump.condition, state) if jump.condition else True
        test = self.branching.under(state.guard, test)
        if jumping := state if test is True else self.branching.where(state, test):
            self.frames[-1].waiting.setdefault(jump.label, []).append(jumping)
        guard = self.branching.narrowed(state.guard, self.smt.not_(test))
        return None if guard is None else State(guard, state.memory)

    def _note_condition(self, probe: ir.ConditionProbe, state: State) -> None:
        frame = self.frames[-1]
        latest = frame.evaluations.get(probe.decision)
        if not latest or probe.position <= max(latest.conditions):
            latest = frame.evaluations[probe.decision] = Evaluation(frame.procedure, probe.decision)
            self.trace.append(latest)
        latest.conditions[probe.position] = state.guard, self.truth(probe.value, state)

    def _call(self, call: ir.Call, state: State) -> State | None:
        pointer = cast(Pointer, self.value(call.callee, state))
        arguments = [self.value(argument, state) for argument in call.arguments]
        self.access.require_valid(pointer, 1, self.requirer(call.span, state))
        states, result, type = list[State](), None, call.result.type
        for object, (when, _) in pointer.targets.items():
            branch = None if object is self.scalars.nothing else self.branching.where(state, when)
            callee = object.declared if isinstance(object.declared, Procedure) else None
            passed = self._passed(callee, call, arguments)
            if branch and (returned := self.call(callee, call, passed, branch)):
                value = returned.value
                if callee and not _is_alike(callee.type.result, type):
                    value = self.access.any_value(type)
                result = (
                    value if result is None else self.access.choose(when, value, result, type.size)
                )
                states.append(returned.state)
        if result is not None:
            self.frames[-1].temporaries[call.result] = result
        return self.branching.merge(states)

    def _passed(self, callee: Procedure | None, call: ir.Call, values: list[Value]) -> list[Value]:
        """The arguments, with any value for each that is not of its parameter's type."""
        types = [parameter.type for parameter in callee.parameters] if callee else []
        passed = [
            values[at]
            if at < len(values) and _is_alike(call.arguments[at].type, type)
            else self.access.any_value(type)
            for at, type in enumerate(types)
        ]
        return passed + values[len(types) :]


def _is_alike(first: CType, second: CType) -> bool:
    """Whether the values of one type are those of another."""
    if not isinstance(first, ScalarType) or not isinstance(second, ScalarType):
        return type(first) is type(second) and first.size == second.size
    return getattr(first, "machine", None) == getattr(second, "machine", None)
