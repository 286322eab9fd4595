"""What a unit takes from its surroundings: variables, registers and other functions."""

import re
from functools import cache
from typing import NamedTuple

from casewright.model.c_types import (
    CType,
    FunctionType,
    PointerType,
    RecordLayout,
    RecordType,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Program, Variable
from casewright.sources.c.synthesis.harness.call_graph import CallGraph
from casewright.sources.c.synthesis.harness.lengths import Field, bounds_among
from casewright.sources.c.synthesis.harness.literals import Literals, literals_in
from casewright.sources.c.synthesis.harness.stubbing import needs_stub
from casewright.sources.c.synthesis.harness.usage import Usage
from casewright.sources.c.synthesis.harness.value_flow import (
    FREES,
    Holder,
    MemberOf,
    Passed,
    Register,
    Use,
    ValueFlow,
    held_at,
    is_member,
    result_holder,
)

_INITIALISES = re.compile(r"(?i)init|create|setup|open|reset|begin|start|new|mount|config")


class Fields(NamedTuple):
    """The parameters of a function, or the members of a struct."""

    fields: list[Field]
    bounds: dict[int, int]


class Constants(NamedTuple):
    numbers: list[int | float]
    strings: list[bytes]


class Interface:
    """Each answer is worked out when it is first asked for."""

    def __init__(self, program: Program) -> None:
        self.program, self.calls = program, CallGraph(program)
        self._flow = ValueFlow(program, self.calls)
        self.variables = {each.name: each for each in program.variables if not each.owner}
        self.usage, self.parameters = cache(self._usage), cache(self._parameters)
        self.members, self.inputs = cache(self._members), cache(self._inputs)
        self.registers, self.stubbed = cache(self._registers), cache(self._stubbed)
        self.constants, self.may_free = cache(self._constants), cache(self._may_free)
        self.takers, self.makers = cache(self._takers), cache(self._makers)
        self.sharing_state, self.has_effect = cache(self._sharing_state), cache(self._has_effect)
        self.written_usage, self.entries = cache(self._written_usage), cache(self.calls.entries)
        self.callers_by_distance = cache(self.calls.callers_by_distance)
        self._literals_in = cache(literals_in)

    def _usage(self, holder: Holder) -> Usage:
        return Usage(self._flow, [holder])

    def result_usage(self, callee: Procedure | FunctionType) -> Usage:
        return self.usage(result_holder(callee))

    def register_usage(self, address: int) -> Usage:
        return self.usage(Register(address))

    def _written_usage(self, callee: str, position: int) -> Usage:
        """That of what a stub writes through one of its parameters."""
        places = map(held_at, self._passed(callee, position))
        return Usage(self._flow, list(filter(None, places)))

    def room(self, callee: str, position: int) -> int | None:
        """The bytes that a stub can write through a parameter, if each call names its object."""
        sizes = []
        for argument in self._passed(callee, position):
            while isinstance(argument, ir.Convert):
                argument = argument.operand
            is_named = isinstance(argument, ir.AddressOf) or is_member(argument)
            if not (is_named and isinstance(argument.type, PointerType)):
                return None
            sizes.append(argument.type.target.size)
        return min(sizes, default=None)

    def _passed(self, callee: str, position: int) -> list[ir.Expression]:
        name = callee if callee in self.program.procedures else ""
        return self._flow.passed.get(Passed(name, position), [])

    def _parameters(self, procedure: Procedure) -> Fields:
        fields = self._fields_of(procedure.parameters)
        return Fields(fields, bounds_among(fields, are_parameters=True))

    def _members(self, layout: RecordLayout) -> Fields:
        fields = [
            Field(each.name, each.type, self.usage(MemberOf(layout, each.offset)))
            for each in layout.members
        ]
        return Fields(fields, {} if layout.is_union else bounds_among(fields))

    def _inputs(self, procedure: Procedure) -> Fields:
        """The global variables that a test may set for it."""
        fields = self._fields_of([v for v in self.calls.variables(procedure) if _is_input(v)])
        return Fields(fields, bounds_among(fields))

    def _fields_of(self, variables: list[Variable]) -> list[Field]:
        return [Field(each.name, each.type, self.usage(each)) for each in variables]

    def _literals(self, procedure: Procedure) -> list[Literals]:
        """Those of all that it may call, and of the data that they name."""
        code = (*self.calls.reached_from(procedure), *self.calls.variables(procedure))
        return [self._literals_in(each) for each in code]

    def _registers(self, procedure: Procedure) -> dict[int, CType]:
        """The fixed addresses that it uses, each with its type. No two of them overlap."""
        found = (register for each in self._literals(procedure) for register in each.registers)
        registers, end = {}, 0
        for address, type in sorted(found, key=lambda each: (each[0], -each[1].size)):
            if address >= end:
                registers[address], end = type, address + type.size
        return registers

    def _stubbed(self, procedure: Procedure) -> list[Procedure]:
        """The functions that it may call, whose part a test plays."""
        return [each for each in self.calls.reached_from(procedure) if needs_stub(each)]

    def _constants(self, procedure: Procedure) -> Constants:
        literals = self._literals(procedure)
        numbers = dict.fromkeys(number for each in literals for number in each.numbers)
        strings = dict.fromkeys(string for each in literals for string in each.strings)
        return Constants(list(numbers), list(strings))

    def _may_free(self, procedure: Procedure) -> bool:
        callees = self.calls.reached_from(procedure)
        return any(each.body is None and FREES.fullmatch(each.name) for each in callees)

    def _has_effect(self, procedure: Procedure) -> bool:
        """Whether it may leave anything behind for a later call to find."""
        reached = self.calls.reached_from(procedure)
        return any(_is_lasting(each) for callee in reached for each in ir.walk(callee.body or ()))

    def _makers(self, layout: RecordLayout) -> list[Procedure]:
        """The public functions that return a pointer to such a struct."""
        return [each for each in self.calls.public if layout_at(each.type.result) is layout]

    def _takers(self, layout: RecordLayout) -> list[tuple[Procedure, int]]:
        """The public functions that take a pointer to such a struct, and at which position."""
        return [
            (procedure, position)
            for procedure in self.calls.public
            for position, type in enumerate(procedure.type.parameters)
            if layout_at(type) is layout
        ]

    def initialisers(self, layout: RecordLayout) -> list[tuple[Procedure, int]]:
        """Those of its takers that seem to prepare such a struct for use."""
        return [
            (procedure, position)
            for procedure, position in self.takers(layout)
            if _INITIALISES.search(procedure.name)
            and procedure not in self.makers(layout)
            and Use.WRITTEN in self.usage(procedure.parameters[position]).uses
        ]

    def _sharing_state(self, procedure: Procedure) -> list[Procedure]:
        """The public functions that can reach some of the changing data that it can reach."""
        state = {each for each in self.calls.variables(procedure) if _may_change(each)}
        public = self.calls.public if state else ()
        return [each for each in public if not state.isdisjoint(self.calls.variables(each))]


def layout_at(type: CType) -> RecordLayout | None:
    """That of the struct or union to which a type points, if it does."""
    if isinstance(type, PointerType) and isinstance(type.target, RecordType):
        return type.target.layout
    return None


def _is_input(variable: Variable) -> bool:
    type = variable.type
    is_visible = variable.storage == "external" or (type.volatile and not variable.owner)
    return is_visible and bool(type.size) and not (type.const or variable.is_library)


def _is_lasting(instruction: ir.Instruction) -> bool:
    match instruction:
        case ir.Store(place=place):
            variable = ir.variable_at(place.address)
            return not variable or variable.storage != "automatic"
        case ir.Call(callee=ir.AddressOf(target=Procedure(body=None, type=type))):
            return any(isinstance(p, PointerType) and not p.target.const for p in type.parameters)
    return isinstance(instruction, ir.Unmodelled)


def _may_change(variable: Variable) -> bool:
    return not variable.type.const and (variable.is_assigned or variable.address_taken)
