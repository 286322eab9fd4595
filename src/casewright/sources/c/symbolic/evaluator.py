"""Evaluates expressions and stores in a symbolic state."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import assert_never, cast

from casewright.model.c_types import (
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    ScalarType,
    VoidType,
    has_volatile_part,
)
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Program, Variable
from casewright.sources.c.symbolic.access import Access, bytes_of
from casewright.sources.c.symbolic.contents import Arbitrary, Bytes
from casewright.sources.c.symbolic.objects import object_for
from casewright.sources.c.symbolic.operators import Operators, Require
from casewright.sources.c.symbolic.scalars import Scalars
from casewright.sources.c.symbolic.state import Branching, Memory, State
from casewright.sources.c.symbolic.trace import Evaluation, Event, Requirement, Site
from casewright.sources.c.symbolic.values import Contents, MemoryObject, Pointer, Slice, Value
from casewright.sources.c.syntax.tree import Span

_BEFORE_START = Procedure(
    name="",
    type=FunctionType(result=VoidType(), parameters=()),
    is_external=False,
    is_library=False,
    never_returns=False,
)
"""Stands for the function in which the initialisers of static variables run."""


@dataclass(eq=False, slots=True)
class Frame:
    """One call of a function, on all the paths that are merged there."""

    procedure: Procedure
    objects: dict[Variable, MemoryObject] = field(default_factory=dict)
    temporaries: dict[ir.Temporary, Value] = field(default_factory=dict)
    waiting: dict[ir.Label, list[State]] = field(default_factory=dict)
    """The states that have jumped to each label."""
    evaluations: dict[int, Evaluation] = field(default_factory=dict)
    """The latest of each decision."""


class Evaluator:
    """What is not modelled gets any value. So every real run is among the symbolic ones."""

    def __init__(self, program: Program, smt: IntervalBuilder) -> None:
        self.program, self.smt = program, smt
        self.scalars = scalars = Scalars(smt, program.data_model, Arbitrary)
        self.access, self.branching = Access(scalars), Branching(scalars)
        self.operators = Operators(scalars, signed_wraps=program.data_model.signed_wraps)
        self.trace: list[Event] = []
        self.frames = [Frame(_BEFORE_START)]
        self.objects: dict[Variable | Procedure, MemoryObject] = {}
        """Those that last as long as the program."""

    def start(self) -> State:
        """The state in which the program starts."""
        return State((), Memory(self.scalars))

    def site(self, span: Span) -> Site:
        return Site(self.frames[-1].procedure, span)

    def object_of(self, declared: Variable | Procedure) -> MemoryObject:
        if isinstance(declared, Variable) and declared.storage == "automatic":
            objects = self.frames[-1].objects
            if declared not in objects:
                objects[declared] = object_for(self.scalars, declared, self.scalars.any_contents)
            return objects[declared]
        if declared not in self.objects:
            self.objects[declared] = object_for(
                self.scalars, declared, partial(self.initial, declared)
            )
        return self.objects[declared]

    def initial(self, declared: Variable | Procedure) -> Contents:
        """What an object holds when the program starts. It is worked out when it is first read."""
        if isinstance(declared, Procedure) or not declared.is_defined:
            return self.scalars.any_contents()
        state, object = self.start(), self.object_of(declared)
        state.memory.held[object] = Bytes(self.scalars)
        if any(not isinstance(each, ir.Store) for each in declared.initialiser):
            return self.scalars.any_contents()
        for store in cast(list[ir.Store], declared.initialiser):
            self.store(store.place, self.value(store.value, state), state)
        return state.memory[object]

    def requirer(self, span: Span, state: State) -> Require:
        def require(holds: Term, failure: str, *, may_be_assumed: bool = True) -> None:
            if (holds := self.branching.under(state.guard, holds)) is not True:
                site = self.site(span)
                self.trace.append(Requirement(state.guard, holds, failure, site, may_be_assumed))

        return require

    def truth(self, expression: ir.Expression, state: State) -> Term:
        if isinstance(value := self.value(expression, state), Slice):
            return self.smt.fresh("Bool")
        return self.operators.truth(value, expression.type)

    def value(self, expression: ir.Expression, state: State) -> Value:
        match expression:
            case ir.Constant(type, value):
                return self._constant(type, value)
            case ir.Temporary():
                return self.frames[-1].temporaries[expression]
            case ir.AddressOf(_, target):
                return Pointer.to(self.object_of(target))
            case ir.Load():
                return self.load(expression, state)
            case ir.Unknown(type):
                return self.access.any_value(type)
            case ir.Offset(_, pointer, index, scale):
                start, count = self.value(pointer, state), self.value(index, state)
                return self.scalars.moved(
                    cast(Pointer, start), self.smt.times(cast(Term, count), scale)
                )
            case ir.Difference(_, left, right, scale):
                ends = (cast(Pointer, self.value(each, state)) for each in (left, right))
                return self.smt.quot(self.scalars.distance(*ends), scale)
            case ir.Convert() | ir.Negate():
                return self._unary(expression, self.value(expression.operand, state), state)
            case ir.Arithmetic() | ir.Compare():
                a, b = self.value(expression.left, state), self.value(expression.right, state)
                return self.binary(expression, a, b, state)
            case _:
                assert_never(expression)

    def _constant(self, type: CType, value: int | float | bytes) -> Value:
        if isinstance(value, bytes):
            return Slice(Bytes(self.scalars, value))
        if isinstance(type, FloatType):
            return self.smt.float_constant(type.machine.nearest(value), type.machine)
        if isinstance(type, PointerType):
            return self.scalars.pointer_at(int(value))
        return int(value) if isinstance(type, IntegerType) else self.access.any_value(type)

    def _unary(self, node: ir.Convert | ir.Negate, operand: Value, state: State) -> Value:
        old, new, require = node.operand.type, node.type, self.requirer(node.span, state)
        if isinstance(operand, Slice) or not isinstance(new, ScalarType):
            return self.access.any_value(new)
        if isinstance(node, ir.Convert):
            return self.operators.converted(operand, cast(ScalarType, old), new, require)
        assert not isinstance(new, PointerType)
        return self.operators.negated(cast(Term, operand), new, require)

    def binary(self, node: ir.Arithmetic | ir.Compare, a: Value, b: Value, state: State) -> Value:
        type = node.type
        if (
            isinstance(a, Slice)
            or isinstance(b, Slice)
            or not isinstance(type, IntegerType | FloatType)
        ):
            return self.access.any_value(type)
        if isinstance(node, ir.Arithmetic):
            require = self.requirer(node.span, state)
            return self.operators.calculated(
                node.operator, cast(Term, a), cast(Term, b), type, require
            )
        if isinstance(a, Pointer):
            holds = self.scalars.compare_pointers(node.relation, a, cast(Pointer, b))
        else:
            holds = self.scalars.compare(node.relation, a, cast(Term, b))
        return self.smt.ite(holds, 1, 0)

    def load(self, place: ir.Load, state: State) -> Value:
        pointer = self._checked_address(place, state)
        if has_volatile_part(place.type):
            return self.read_volatile(place, pointer, state)
        return self.read(place, pointer, state.memory)

    def read(self, place: ir.Load, pointer: Pointer, memory: Memory) -> Value:
        """What memory holds for an lvalue that is at this address."""
        if place.bits and isinstance(place.type, IntegerType):
            return self.access.load_bits(memory, pointer, place.type, place.bits)
        return self.access.load(memory, pointer, place.type)

    def read_volatile(self, place: ir.Load, pointer: Pointer, state: State) -> Value:
        """The value of a volatile read, which is any that fits."""
        return self.read(place, pointer, self._arbitrary_memory())

    def _arbitrary_memory(self) -> Memory:
        memory = Memory(self.scalars)
        memory.forget(*memory.defaults)
        return memory

    def store(self, place: ir.Load, value: Value, state: State) -> None:
        pointer = self._checked_address(place, state)
        if place.bits:
            state.memory = self.access.stored_bits(
                state.memory, pointer, place.bits, cast(Term, value)
            )
        else:
            state.memory = self.access.stored(state.memory, pointer, place.type, value)

    def _checked_address(self, place: ir.Load, state: State) -> Pointer:
        pointer = cast(Pointer, self.value(place.address, state))
        if len(pointer.targets) > 1:
            under = partial(self.branching.under, state.guard)
            possible = {o: t for o, t in pointer.targets.items() if under(t.when) is not False}
            pointer = Pointer(possible or pointer.targets)
        if place.type.volatile and self.scalars.nothing in pointer.targets:
            return self.scalars.pointer_at(self.scalars.any_address())  # A register may be at 0.
        size = bytes_of(place.bits) if place.bits else place.type.size
        self.access.require_valid(pointer, size, self.requirer(place.span, state))
        return pointer
