"""Executes the calls of a script from the program's start, within bounds."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import cast

from casewright.model.c_types import PointerType
from casewright.runtime.work import spend
from casewright.solve.circuits.blasting import InputBuilder
from casewright.solve.circuits.inputs import InputSolver
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.symbolic.executor import Executor, Returned
from casewright.sources.c.symbolic.library import library_result
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.symbolic.trace import Requirement
from casewright.sources.c.symbolic.values import Exposure, MemoryObject, Pointer, Value
from casewright.sources.c.synthesis.harness import drafts
from casewright.sources.c.synthesis.solving.bounds import QUICK_QUERY
from casewright.sources.c.synthesis.solving.script_memory import ScriptMemory
from casewright.sources.c.synthesis.solving.symbolic_script import SymbolicScript
from casewright.sources.c.synthesis.solving.symbolic_stubs import SymbolicStubs

_INSTRUCTION = 12
"""Its cost in microseconds, without that of its terms."""
_DEEPEST = 40
_FIRST_ADDRESS, _ADDRESS_STEP = 0x6000_0000, 0x2_0000
_MOST_TURNS = 1100
"""Of a loop in all, with the turns that do not depend on the inputs."""


class ScriptExecutor(Executor):
    """It follows only runs that a test can have. A volatile object keeps what was stored in it.

    It leaves part of the work for the queries.
    """

    def __init__(
        self, unit: Unit, script: SymbolicScript, smt: InputBuilder, solver: InputSolver
    ) -> None:
        super().__init__(unit.program, smt)
        self._unit, self._script, self._solver = unit, script, solver
        self._own_run = solver.preferred() if script.bounds.is_concolic else None
        self._deadline, self._reserve = smt.deadline, smt.deadline.work_left / 2
        self._least_reserve = self._reserve / 3
        self.ran_out = False
        """Whether the deadline has ended the execution."""
        self.memory = ScriptMemory(script, self)
        self.stubs = SymbolicStubs(script.draft, self.memory, self)
        self.preconditions: list[Term] = []
        self.is_cut = False
        """Whether some run was not followed to its end."""
        self._defined: Term = True
        self._events_seen = 0
        # No test may depend on where an object is, so each can be put anywhere.
        addresses = count(_FIRST_ADDRESS, _ADDRESS_STEP)
        self.scalars.any_address = lambda: next(addresses)  # type: ignore[method-assign]

    @property
    def defined(self) -> Term:
        """That nothing so far has undefined behaviour."""
        smt, events = self.smt, self.trace[self._events_seen :]
        needs = (each for each in events if isinstance(each, Requirement))
        latest = [smt.implies(smt.all_(each.guard), each.holds) for each in needs]
        self._defined, self._events_seen = smt.and_(self._defined, *latest), len(self.trace)
        return self._defined

    def start_with(self, settings: Mapping[str, int]) -> State:
        """The state before the first call, with values for some of the unit's variables."""
        self._map_registers(state := self.start())
        for name, value in settings.items():
            if variable := self.memory.variables.get(name):
                place = Pointer.to(self.object_of(variable))
                state.memory = self.access.stored(state.memory, place, variable.type, value)
        return state

    def run_script(self, state: State | None) -> State | None:
        """The state at the end of the runs that get there."""
        for call in self._script.draft.calls:
            if not state:
                break
            is_made = self._script.is_made.get(call, True)
            skipped = self.branching.where(state, self.smt.not_(is_made))
            made = self.branching.where(state, is_made)
            state = self.branching.merge([made and self._make(call, made), skipped])
        return state

    def _map_registers(self, state: State) -> None:
        """Make the fixed addresses one object, which overlaps no other."""
        [registers] = self.scalars.pointer_at(1).targets
        registers.exposure = Exposure.STATIC
        for address, block in self._script.draft.registers.items():
            self.memory.assign(self.scalars.pointer_at(address), block.content, state)

    def _make(self, call: drafts.Call, state: State) -> State | None:
        for name, node in call.assignments.items():
            self.memory.assign(Pointer.to(self.object_of(self.memory.variables[name])), node, state)
        arguments = [self.memory.value(each) for each in call.arguments]
        procedure = self.program.procedures[call.procedure.name]  # The program may be a variant.
        for _ in range(call.repeats):
            self._note_preconditions(procedure, arguments, state)
            if not (returned := self.inline(procedure, arguments, state)):
                return None
            state, self.memory.results[call] = returned
        return state

    def _note_preconditions(self, callee: Procedure, arguments: list[Value], state: State) -> None:
        smt = self.smt
        for precondition in self._unit.preconditions.get(callee.name, ()):
            copy = State(state.guard, state.memory.copy())
            holds: Term = False
            if tested := self.inline(precondition.test, arguments, copy):
                holds = smt.and_(*tested.state.guard, smt.equal(cast(Term, tested.value), 1))
            self.preconditions.append(smt.implies(smt.all_(state.guard), holds))

    def object_of(self, declared: ir.Variable | Procedure) -> MemoryObject:
        object = super().object_of(declared)
        if object.size is None:  # A test defines what another unit would, with its declared type.
            object.size = declared.type.size or None
        return object

    def value(self, expression: ir.Expression, state: State) -> Value:
        if isinstance(expression, ir.Unknown) and expression.likely is not None:
            return expression.likely
        return super().value(expression, state)

    # Bounds

    def execute(self, instruction: ir.Instruction, state: State) -> State | None:
        spend(_INSTRUCTION)
        if not (state.guard or self.ran_out):  # Narrower bounds would not save what every run does.
            self._reserve = max(self._deadline.work_left / 2, self._least_reserve)
        self.ran_out |= self._deadline.work_left <= self._reserve
        if not self.ran_out:
            after = super().execute(instruction, state)
            if not (isinstance(instruction, ir.StatementProbe) and self._has_strayed(state)):
                return after
        self.is_cut = True
        return None

    def _has_strayed(self, state: State) -> bool:
        own_run = self._own_run
        return bool(own_run and not all(own_run[each] for each in reversed(state.guard)))

    def _goes_on(self, state: State, *, is_within_bounds: bool) -> bool:
        if self._own_run:
            return not self._has_strayed(state) and len(self.frames) < _DEEPEST
        if not self._solver.may_hold([*state.guard, self.defined], QUICK_QUERY):
            return False
        self.is_cut |= not is_within_bounds
        return is_within_bounds

    def loop(self, loop: ir.Loop, state: State | None) -> State | None:
        left: list[State | None] = []
        turns = 0
        while (state or not left) and len(left) < _MOST_TURNS:
            guard, held = (state.guard, state.memory.held.copy()) if state else (None, None)
            state, fallen = self.turn(loop, state)
            left.append(fallen)
            if state and state.guard != guard:
                turns += 1
                if not self._goes_on(state, is_within_bounds=turns <= self._script.bounds.turns):
                    break
            elif state and state.memory.held == held:
                break  # It never ends, as where it polls a register that a test cannot change.
        return self.branching.merge(left)

    # What is outside the unit

    def unmodelled(self, instruction: ir.Unmodelled, state: State) -> State | None:
        """Such code mostly changes nothing that matters, and a wrong guess fails its replay."""
        return state

    def read_volatile(self, place: ir.Load, pointer: Pointer, state: State) -> Value:
        return self.read(place, pointer, state.memory)

    def call(
        self, callee: Procedure | None, call: ir.Call, arguments: Sequence[Value], state: State
    ) -> Returned | None:
        if not callee or (callee.never_returns and callee.body is None):
            return None
        if stub := self.stubs.standing_for(callee):
            return self.stubs.call(stub, call, arguments, state)
        value = library_result(self, callee, call, arguments, state, is_typical=True)
        if value is not None:
            return Returned(state, value)
        if callee.body is None:
            return self._unknown(call, arguments, state)
        nested = sum(frame.procedure is callee for frame in self.frames)
        is_shallow = nested <= self._script.bounds.turns // 2 or not state.guard
        is_shallow &= len(self.frames) < _DEEPEST
        if nested and not self._goes_on(state, is_within_bounds=is_shallow):
            return None
        return self.inline(callee, arguments, state)

    def _unknown(self, call: ir.Call, arguments: Sequence[Value], state: State) -> Returned:
        """A function of the library that may write through its arguments, and return anything."""
        for expression, value in zip(call.arguments, arguments, strict=False):
            type = expression.type
            if (
                isinstance(value, Pointer)
                and isinstance(type, PointerType)
                and not type.target.const
            ):
                for object in value.targets:
                    if object.exposure is Exposure.EXPOSED:
                        state.memory.write(object, self.scalars.any_contents())
        return Returned(state, self.access.any_value(call.result.type))
