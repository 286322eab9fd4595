"""Which functions may call which, and what each of them mentions."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from casewright.model.c_types import CType, FunctionType, IntegerType, PointerType, RecordType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Expression, Procedure, Program, Variable
from casewright.sources.c.program.operands import named_callee, operands_of


class CallGraph:
    """A call through a pointer may reach each function of its type whose address is taken."""

    def __init__(self, program: Program) -> None:
        self._procedures = list(program.procedures.values())
        self._by_signature = defaultdict[Hashable, list[Procedure]](list)
        for procedure in self._procedures:
            self._by_signature[signature(procedure.type)].append(procedure)
        self._callees = {
            procedure: [
                target
                for call in ir.walk(procedure.body or ())
                if isinstance(call, ir.Call)
                for target in self.targets(call)
            ]
            for procedure in self._procedures
        }
        self._variables = {
            procedure: _variables_in(procedure.body or ()) for procedure in self._procedures
        }
        self._depths: dict[Procedure, dict[Procedure, int]] = {}
        self.public = [p for p in self._procedures if p.is_external and p.outline is not None]
        """The functions that a test may call."""
        self.public += self._callbacks(program)

    def _callbacks(self, program: Program) -> list[Procedure]:
        """The static functions that only other code can call, by an address that it is given."""
        reached = {each for entry in self.public for each in self.reached_from(entry)}
        tables = {
            each for each in program.variables if each.storage == "external" or each.is_used_unseen
        }
        tables.update(each for entry in self.public for each in self.variables(entry))
        for table in (pending := [*tables]):
            pending += (more := {*_variables_in(table.initialiser)} - tables)
            tables |= more
        bodies = [each.body or () for each in reached] + [each.initialiser for each in tables]
        named = {
            each.target
            for body in bodies
            for each in expressions_in(body)
            if isinstance(each, ir.AddressOf)
        }
        others = (p for p in self._procedures if p.outline and p.address_taken and p not in reached)
        return [each for each in others if each in named or each.is_used_unseen]

    def targets(self, call: ir.Call) -> list[Procedure]:
        if procedure := named_callee(call):
            return [procedure]
        match call.callee.type:
            case PointerType(target=FunctionType() as type):
                return [each for each in self.of_type(type) if each.address_taken]
        return []

    def of_type(self, type: FunctionType) -> list[Procedure]:
        return self._by_signature.get(signature(type), [])

    def reached_from(self, procedure: Procedure) -> dict[Procedure, int]:
        """It and all that it may call, each with the fewest calls that lead there."""
        if procedure not in self._depths:
            depths, pending = {procedure: 0}, [procedure]
            for caller in pending:
                for callee in self._callees[caller]:
                    if callee not in depths:
                        depths[callee] = depths[caller] + 1
                        pending.append(callee)
            self._depths[procedure] = depths
        return self._depths[procedure]

    def callers(self, procedure: Procedure) -> list[Procedure]:
        return [each for each in self._procedures if procedure in self._callees[each]]

    def callers_by_distance(self, procedure: Procedure) -> list[list[Procedure]]:
        """Those that may call it, then those that may call them, and so on."""
        callers = defaultdict[int, list[Procedure]](list)
        for each in self._procedures:
            if distance := self.reached_from(each).get(procedure):
                callers[distance].append(each)
        return [callers[distance] for distance in sorted(callers)]

    def entries(self, procedure: Procedure) -> list[Procedure]:
        """The public functions from which it may be reached, the nearest first."""
        callers = [each for each in self.public if procedure in self.reached_from(each)]
        return sorted(callers, key=lambda caller: self.reached_from(caller)[procedure])

    def variables(self, procedure: Procedure) -> list[Variable]:
        """The variables that outlast a call, which it or its callees can reach."""
        reached = self.reached_from(procedure)
        found = dict.fromkeys(each for callee in reached for each in self._variables[callee])
        for variable in (pending := list(found)):
            pending += (more := [v for v in _variables_in(variable.initialiser) if v not in found])
            found |= dict.fromkeys(more)
        return pending


def signature(type: CType) -> Hashable:
    """What is left of a type without its names and qualifiers."""
    match type:
        case FunctionType():
            return signature(type.result), *map(signature, type.parameters), type.is_variadic
        case PointerType():
            return "*", signature(type.target)
        case RecordType():
            return type.layout
        case IntegerType():
            return type.machine
    return type.__class__.__name__, type.size


def expressions_in(body: Sequence[ir.Instruction]) -> Iterator[Expression]:
    """Every expression of some instructions, with all its parts."""
    for instruction in ir.walk(body):
        for operand in operands_of(instruction):
            yield from _parts(operand)


def _parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    for operand in operands_of(expression):
        yield from _parts(operand)


def _variables_in(body: Sequence[ir.Instruction]) -> list[Variable]:
    targets = (each.target for each in expressions_in(body) if isinstance(each, ir.AddressOf))
    variables = (each for each in targets if isinstance(each, Variable))
    return list(dict.fromkeys(each for each in variables if each.storage != "automatic"))
