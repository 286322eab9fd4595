"""Follows calls where that is affordable, and else forgets all that they can change."""

from abc import ABC
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

from casewright.model.c_types import IntegerType, OpaqueType, PointerType
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Variable
from casewright.sources.c.proofs.effects import Effects
from casewright.sources.c.proofs.events import Assumption, InvariantPoint, Scope
from casewright.sources.c.proofs.facts import UnitFacts
from casewright.sources.c.proofs.library import (
    is_given_volatile,
    is_self_contained,
    only_reads,
    scans_unknown_memory,
)
from casewright.sources.c.proofs.places import Extent, Place
from casewright.sources.c.proofs.plans import Context, Plan
from casewright.sources.c.proofs.recorder import Recorder
from casewright.sources.c.symbolic.executor import Returned
from casewright.sources.c.symbolic.library import library_result
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.symbolic.values import Exposure, MemoryObject, Pointer, Value

_MOST_STEPS = 30_000
_MOST_TERMS = 12_000
"""Past either of these, no more calls are followed and no more loops are unrolled."""
_MOST_FRAMES = 10
_MOST_SCANS = 3
"""The calls in a small function that are followed byte by byte through unknown memory."""


class CallAbstraction(Recorder, ABC):
    def __init__(self, facts: UnitFacts, smt: IntervalBuilder, plan: Plan) -> None:
        super().__init__(facts, smt)
        self.graph, self.plan, self.root, self.context = facts.graph, plan, plan.root, plan.context
        self.knows_statics = self.context is not Context.LOCAL and not facts.is_shared(self.root)
        self._scans = iter([True] * _MOST_SCANS if self.graph.is_small(self.root) else [])
        self.discarded_terms = 0
        self.skipped: dict[Procedure, None] = {}
        """The functions that may have been called without being followed."""
        self.kept: dict[Variable, dict[str, None]] = {}
        """The static variables that only a call of an active function could change, with the
        names of the outside functions that are taken to make no such call."""

    @property
    def is_affordable(self) -> bool:
        terms = self.smt.size - self.discarded_terms
        return (
            self.context is not Context.LOCAL and self.steps < _MOST_STEPS and terms < _MOST_TERMS
        )

    def run_root(self) -> None:
        """Execute the function, on any arguments and from any state that its context allows."""
        state = self.start()
        state.memory.forget(Exposure.STATIC, Exposure.PRIVATE, Exposure.EXPOSED)
        arguments = [self.access.any_value(each.type) for each in self.root.parameters]
        effects = self.graph.effects(self.root)
        self._state_point(effects.used, state, is_check=False)
        if self.context is Context.OUTSIDE_CALL and not self.root.address_taken:
            self._assume_preconditions(arguments, state)
        if returned := self.inline(self.root, arguments, state):
            self._state_point(effects.used, returned.state, is_check=True)

    def _assume_preconditions(self, arguments: Sequence[Value], state: State) -> None:
        for precondition in self.facts.unit.preconditions.get(self.root.name, ()):
            start, copy = len(self.events), State(state.guard, state.memory.copy())
            if returned := self.inline(precondition.test, arguments, copy):
                is_met = self.smt.not_(self.smt.equal(cast(Term, returned.value), 0))
                holds = self.smt.and_(*returned.state.guard, is_met)
                self.events[start:] = [Assumption(precondition, state.guard, holds)]
            else:
                del self.events[start:]

    # Memory

    def object_of(self, declared: Variable | Procedure) -> MemoryObject:
        object = super().object_of(declared)
        if isinstance(declared, Variable):
            if self.knows_statics and declared in self.graph.unchanged:
                object.exposure = Exposure.CONSTANT
            elif object.exposure is Exposure.EXPOSED and self._is_private(declared):
                object.exposure = Exposure.PRIVATE
        return object

    def _is_private(self, variable: Variable) -> bool:
        if variable.storage == "automatic":
            return variable in self.graph.escapes.private or variable.type.const
        return variable in self.graph.escapes.private and not self.facts.is_shared(self.root)

    def object_in_use(self, variable: Variable) -> MemoryObject | None:
        """None for an automatic variable that no active call has touched."""
        if variable.storage != "automatic":
            return self.object_of(variable)
        return next((f.objects[variable] for f in self.frames if variable in f.objects), None)

    def store(self, place: ir.Load, value: Value, state: State) -> None:
        if not ir.variable_at(place.address) and self.graph.escapes.targets(place.address):
            self._forget_targets(place.address, self.value(place.address, state), state)
        super().store(place, value, state)

    def _forget_targets(self, address: ir.Expression, pointer: Value, state: State) -> None:
        """Forget the private variables that a pointer may reach without its being known."""
        if isinstance(pointer, Pointer) and any(
            object.exposure is Exposure.UNIDENTIFIED for object in pointer.targets
        ):
            self._forget_extents(map(Extent.whole, self.graph.escapes.targets(address)), state)

    def _forget_extents(self, extents: Iterable[Extent], state: State) -> None:
        for variable, offset, size, bits in extents:
            if not (object := self.object_in_use(variable)):
                continue
            pointer, type = Pointer.to(object, offset), OpaqueType(size=size)
            if bits:
                any_bits = self.smt.fresh_integer(0, (1 << bits.width) - 1)
                state.memory = self.access.stored_bits(state.memory, pointer, bits, any_bits)
            else:
                value = self.access.any_value(type)
                state.memory = self.access.stored(state.memory, pointer, type, value)

    def forget(self, effects: Effects, state: State) -> None:
        """Let all that some code can change hold anything, and so what it lets callbacks change."""
        if effects.is_unmodelled:
            state.memory.forget(*(each for each in Exposure if each is not Exposure.CONSTANT))
        if effects.writes_exposed:
            state.memory.forget(Exposure.EXPOSED, Exposure.UNIDENTIFIED)
        self._forget_extents(effects.written, state)
        if effects.calls_outside or effects.calls_pointer:
            callbacks = self.callbacks(may_reenter=effects.calls_pointer)
            state.memory.forget(Exposure.EXPOSED, Exposure.UNIDENTIFIED)
            if callbacks.is_unmodelled or not self.knows_statics:
                state.memory.forget(Exposure.STATIC, Exposure.PRIVATE)
            else:
                self._forget_extents(callbacks.written, state)

    def callbacks(self, *, may_reenter: bool) -> Effects:
        active = () if may_reenter else (frame.procedure for frame in self.frames)
        return self.graph.callbacks(frozenset(active))

    # Invariants

    def note_point(
        self, scope: Scope, places: Iterable[Place], state: State, *, is_check: bool
    ) -> None:
        if values := {place: self.read_place(place, state) for place in places}:
            self.events.append(InvariantPoint(scope, state.guard, values, is_check))

    def read_place(self, place: Place, state: State) -> Term:
        variable, offset, _, bits = place.extent
        pointer = Pointer.to(self.object_in_use(variable) or self.object_of(variable))
        if place.is_pointee:
            pointer = cast(Pointer, self.access.load(state.memory, pointer, variable.type))
        pointer = self.scalars.moved(pointer, offset)
        if bits and isinstance(place.type, IntegerType):
            return self.access.load_bits(state.memory, pointer, place.type, bits)
        value = self.access.load(state.memory, pointer, place.type)
        if isinstance(place.type, PointerType):
            return self.smt.ite(self.operators.truth(cast(Pointer, value), place.type), 1, 0)
        return cast(Term, value)

    def _state_point(self, used: dict[Variable, None], state: State, *, is_check: bool) -> None:
        """Check or assume the invariants of the static state that is near these variables."""
        may_interrupt = self.root.is_used_unseen and not is_check
        if self.context is Context.OUTSIDE_CALL and self.knows_statics and not may_interrupt:
            own = self.graph.effects(self.root)
            relevant = set(self.facts.state_near(own.changed if is_check else own.used))
            places = (each for each in self.facts.state_near(used) if each in relevant)
            self.note_point(None, places, state, is_check=is_check)

    def check_state(self, state: State, *, may_reenter: bool) -> None:
        """Check the invariants on which a call from outside would now rely."""
        self._state_point(self.callbacks(may_reenter=may_reenter).used, state, is_check=True)

    # Calls

    def call(
        self, callee: Procedure | None, call: ir.Call, arguments: Sequence[Value], state: State
    ) -> Returned | None:
        if not callee:
            self.skipped |= dict.fromkeys(self.graph.pointed_to)
            self._leave_unit("", state)
        elif callee.body is None and callee.never_returns:  # It may be a `longjmp`.
            self.check_state(state, may_reenter=True)
            return None
        elif is_self_contained(callee):
            return self._library_call(callee, call, arguments, state)
        elif callee.body is None:
            self._leave_unit(callee.name, state)
        elif self._follows(callee):
            return self.inline(callee, arguments, state)
        else:
            self._skip(callee, state)
        return Returned(state, self.access.any_value(call.result.type))

    def _follows(self, callee: Procedure) -> bool:
        is_active = any(frame.procedure is callee for frame in self.frames)
        is_wanted = callee in self.plan.through or not self.graph.is_large(callee, self.root)
        return (
            is_wanted and self.is_affordable and not is_active and len(self.frames) < _MOST_FRAMES
        )

    def _library_call(
        self, callee: Procedure, call: ir.Call, arguments: Sequence[Value], state: State
    ) -> Returned:
        result = None
        if not is_given_volatile(call, arguments) and (
            not scans_unknown_memory(callee, arguments) or next(self._scans, False)
        ):
            result = library_result(self, callee, call, arguments, state)
        if not only_reads(callee):
            for expression, value in zip(call.arguments, arguments, strict=False):
                if result is None:
                    targets = self.graph.escapes.targets(expression)
                    self._forget_extents(map(Extent.whole, targets), state)
                else:
                    self._forget_targets(expression, value, state)
            if result is None:
                state.memory.forget(Exposure.EXPOSED, Exposure.UNIDENTIFIED)
        return Returned(
            state, self.access.any_value(call.result.type) if result is None else result
        )

    def _leave_unit(self, name: str, state: State) -> None:
        """A call of outside code, or without a name one through a pointer. It may call back."""
        callbacks = self.callbacks(may_reenter=not name)
        self._state_point(callbacks.used, state, is_check=True)
        self.forget(Effects(calls_outside=True, calls_pointer=not name), state)
        # Only the plain plan proves the invariants, and it may have known where a pointer leads.
        if name or self.plan == Plan(self.root, self.context):
            self._state_point(callbacks.used, state, is_check=False)
        if name and self.knows_statics:
            used, everything = self.graph.effects(self.root).used, self.callbacks(may_reenter=True)
            for variable in dict.fromkeys(
                each.variable for each in everything.written if each not in callbacks.written
            ):
                if variable in used and variable.storage == "static":
                    self.kept.setdefault(variable, {})[name] = None

    def _skip(self, callee: Procedure, state: State) -> None:
        self.skipped[callee] = None
        effects = self.graph.effects(callee)
        direct = replace(effects, calls_outside=False, calls_pointer=False)
        self.forget(direct, state)
        if effects.calls_outside or effects.calls_pointer:
            self._leave_unit("", state)
            self.forget(direct, state)
            self.check_state(state, may_reenter=True)
