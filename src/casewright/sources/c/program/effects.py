"""What instructions can read and write, with the functions that they call."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import IntEnum

from casewright.model.c_types import FloatType, IntegerType, VoidType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Instruction, Procedure, Variable
from casewright.sources.c.program.rewriting import loads_in

_CALLS_OF_STUBS = Variable("", VoidType(), "static")
"""Stands for a test's list of them."""


class Reach(IntEnum):
    """What can be accessed without naming it. Each includes those before it."""

    NOTHING = 0
    POINTEES = 1
    STATICS = 2
    EVERYTHING = 3

    @staticmethod
    def needed_for(variable: Variable) -> Reach:
        if variable.address_taken or variable.storage == "external":
            return Reach.POINTEES
        return Reach.STATICS if variable.storage == "static" else Reach.EVERYTHING


@dataclass(slots=True)
class Footprint:
    """Some memory. The variables are keys, so that they keep their order."""

    variables: dict[Variable, None] = field(default_factory=dict)
    reach: Reach = Reach.NOTHING

    def __bool__(self) -> bool:
        return bool(self.variables or self.reach)

    def add(self, other: Footprint) -> None:
        self.variables |= other.variables
        self.reach = max(self.reach, other.reach)

    def add_place(self, place: ir.Load) -> None:
        if not (variable := ir.variable_at(place.address)):
            self.reach = max(self.reach, Reach.POINTEES)
        elif variable.storage == "automatic" or not variable.type.const:
            self.variables[variable] = None

    def overlaps(self, other: Footprint) -> bool:
        return (
            bool(self.reach and other.reach)
            or not self.variables.keys().isdisjoint(other.variables)
            or self._reaches(other)
            or other._reaches(self)
        )

    def _reaches(self, other: Footprint) -> bool:
        return any(Reach.needed_for(variable) <= self.reach for variable in other.variables)


@dataclass(slots=True)
class Effects:
    reads: Footprint = field(default_factory=Footprint)
    writes: Footprint = field(default_factory=Footprint)
    has_probes: bool = False
    may_stop: bool = False
    """Whether it can jump away, end the program or loop for ever."""

    @property
    def is_active(self) -> bool:
        """Whether it can change what other code does."""
        return bool(self.writes) or self.may_stop

    def add(self, other: Effects) -> None:
        self.reads.add(other.reads)
        self.writes.add(other.writes)
        self.has_probes |= other.has_probes
        self.may_stop |= other.may_stop

    def disturbs(self, other: Effects) -> bool:
        """Whether it matters to other code if this has run before it."""
        return self.may_prevent(other) or self.may_change(other)

    def assigns_name_in(self, other: Effects) -> bool:
        named = other.reads.variables | other.writes.variables
        return not self.writes.variables.keys().isdisjoint(named)

    def may_prevent(self, other: Effects) -> bool:
        return self.may_stop and (other.has_probes or other.is_active)

    def may_change(self, other: Effects) -> bool:
        return self.writes.overlaps(other.reads) or self.writes.overlaps(other.writes)


class EffectAnalysis:
    """`bodies` have no `Loop`. The `pure` functions have no body, and change nothing.

    With `has_stubs` it is about tests, in which the user's other functions are stubs.
    """

    def __init__(
        self,
        bodies: Mapping[Procedure, Sequence[Instruction]],
        pure: Set[Procedure],
        *,
        has_stubs: bool = False,
    ) -> None:
        self._bodies, self._pure, self._has_stubs = bodies, pure, has_stubs
        self._own: dict[Procedure, tuple[Effects, list[Procedure]]] = {}
        self._of_calls: dict[Procedure, Effects] = {}

    def of(self, code: Sequence[Instruction]) -> Effects:
        effects, callees = self._without_callees(code)
        for callee in callees:
            effects.add(self.of_call(callee))
        return effects

    def of_call(self, procedure: Procedure) -> Effects:
        if procedure not in self._of_calls:
            total, reached, seen = Effects(), [procedure], {procedure}
            for each in reached:  # It grows on the way.
                effects, callees = self._of_body(each)
                total.add(effects)
                reached += (callee for callee in callees if callee not in seen)
                seen.update(callees)
            self._of_calls[procedure] = total
        return self._of_calls[procedure]

    def _of_body(self, procedure: Procedure) -> tuple[Effects, list[Procedure]]:
        if procedure in self._pure:
            return Effects(reads=Footprint(reach=Reach.POINTEES)), []
        if procedure.name == "__builtin_trap":
            return Effects(may_stop=True), []
        if procedure not in self._bodies:
            is_stub = self._has_stubs and not procedure.is_library
            return _of_stub(procedure) if is_stub else _anything(Reach.STATICS), []
        if procedure not in self._own:
            effects, _ = self._own[procedure] = self._without_callees(self._bodies[procedure])
            for part in (effects.reads, effects.writes):
                part.variables = {v: None for v in part.variables if v.storage != "automatic"}
        return self._own[procedure]

    def _without_callees(self, code: Iterable[Instruction]) -> tuple[Effects, list[Procedure]]:
        effects, callees, ahead = Effects(), dict[Procedure, None](), set[ir.Label]()
        for instruction in code:
            for load in loads_in(instruction):
                if not load.type.volatile:  # It gives any value, whenever it is read.
                    effects.reads.add_place(load)
            match instruction:
                case ir.Store(place):
                    effects.writes.add_place(place)
                case ir.Call(callee=ir.AddressOf(target=Procedure() as callee)):
                    callees[callee] = None
                case ir.Call():
                    effects.add(_anything(Reach.STATICS))
                case ir.Unmodelled():
                    effects.add(_anything(Reach.EVERYTHING))
                case ir.ConditionProbe() | ir.StatementProbe():
                    effects.has_probes = True
                case ir.Jump(label):
                    ahead.add(label)
                case ir.Label():
                    ahead.discard(instruction)
        effects.may_stop |= bool(ahead)  # Some jump goes back, or out.
        return effects, [*callees]


def _of_stub(procedure: Procedure) -> Effects:
    """A stub notes its call, and may read and write through its arguments."""
    type = procedure.type
    are_numbers = all(isinstance(each, IntegerType | FloatType) for each in type.parameters)
    is_plain = are_numbers and type.has_prototype and not type.is_variadic
    reach = Reach.NOTHING if is_plain else Reach.POINTEES
    return Effects(Footprint(reach=reach), Footprint({_CALLS_OF_STUBS: None}, reach))


def _anything(reach: Reach) -> Effects:
    """The effects of code that is not known. It may call the functions of the unit."""
    return Effects(Footprint(reach=reach), Footprint(reach=reach), has_probes=True, may_stop=True)
