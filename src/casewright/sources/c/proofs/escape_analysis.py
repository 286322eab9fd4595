"""Finds the variables whose address is taken but stays in the unit, and what may point to them.

It is Andersen's analysis (1994), without pointers in memory: an address is followed through
temporaries, and through pointer variables that only their names reach. Anywhere else it escapes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from casewright.model.c_types import IntegerType, PointerType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Program, Variable
from casewright.sources.c.program.operands import named_callee, nodes_in
from casewright.sources.c.proofs.library import is_self_contained

_Holder = Variable | ir.Temporary | None
"""What can hold an address. None stands for all that is not followed."""


class EscapeAnalysis:
    def __init__(
        self, program: Program, procedures: Sequence[Procedure], entries: Collection[Procedure]
    ) -> None:
        self._held = defaultdict[_Holder, dict[Variable, None]](dict)
        code = [each for procedure in procedures for each in procedure.body or ()]
        nodes = [*nodes_in([*code, *(i for each in program.variables for i in each.initialiser)])]
        flows = [flow for node in nodes for flow in _flows(node)]
        flows += [
            (None, _value_of(each.result)) for each in procedures if each in entries and each.result
        ]
        flows += [
            (None, each) for procedure in procedures for each in _given_to_assembly(procedure)
        ]
        flows = [flow for flow in flows if isinstance(flow[1].type, PointerType)]
        size = -1
        while size != (size := sum(map(len, self._held.values()))):
            for holder, value in flows:
                self._held[holder].update(self._sources(value))
        opaque = {procedure.name for procedure in procedures if _has_unmodelled(procedure)}
        self.private = {
            variable
            for node in nodes
            if isinstance(node, ir.AddressOf) and isinstance(variable := node.target, Variable)
            if variable.address_taken and variable.storage != "external"
            if not variable.is_used_unseen and variable not in self._held[None]
            if not opaque or (variable.storage == "automatic" and variable.owner not in opaque)
        }

    def targets(self, pointer: ir.Expression) -> list[Variable]:
        """The private variables into which a pointer may point."""
        return [each for each in self._sources(pointer) if each in self.private]

    def _sources(self, pointer: ir.Expression) -> dict[Variable, None]:
        match pointer:
            case ir.AddressOf(_, Variable() as variable):
                return {variable: None}
            case ir.Offset(_, start) | ir.Convert(_, start):
                return self._sources(start)
            case ir.Temporary():
                return self._held[pointer]
            case ir.Load() if holder := _holder_at(pointer):
                return self._held[holder]
        return {}


def _holder_at(place: ir.Load) -> Variable | None:
    variable = ir.variable_at(place.address)
    if not variable or variable.address_taken or variable.storage == "external":
        return None
    return (
        variable if isinstance(variable.type, PointerType) and not variable.type.volatile else None
    )


def _value_of(variable: Variable) -> ir.Load:
    return ir.Load(variable.type, ir.AddressOf(PointerType(target=variable.type), variable))


def _flows(node: ir.Instruction | ir.Expression) -> Iterator[tuple[_Holder, ir.Expression]]:
    """Each value that a node passes on, with where it goes."""
    match node:
        case ir.Let(temporary, value):
            yield temporary, value
        case ir.Store(place, value):
            yield _holder_at(place), value
        case ir.Convert(type, operand) if not isinstance(type, PointerType):
            if not (isinstance(type, IntegerType) and type.is_boolean):
                yield None, operand
        case ir.Call():
            yield from _call_flows(node)


def _call_flows(call: ir.Call) -> Iterator[tuple[_Holder, ir.Expression]]:
    callee = named_callee(call)
    if callee and is_self_contained(callee):
        yield from ((call.result, argument) for argument in call.arguments)
        return
    parameters = callee.parameters if callee and callee.body is not None else []
    for at, argument in enumerate(call.arguments):
        yield _holder_at(_value_of(parameters[at])) if parameters[at:] else None, argument
    if callee and callee.result:
        yield call.result, _value_of(callee.result)


def _has_unmodelled(procedure: Procedure) -> bool:
    return any(isinstance(each, ir.Unmodelled) for each in ir.walk(procedure.body or ()))


def _given_to_assembly(procedure: Procedure) -> list[ir.Expression]:
    """The values that code which is not modelled may have as operands."""
    nodes = nodes_in(procedure.body or ()) if _has_unmodelled(procedure) else ()
    return [each for each in nodes if isinstance(each, ir.Load | ir.Temporary)]
