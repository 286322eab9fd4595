"""What code can read, change and call, as far as its text shows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from casewright.model.c_types import PointerType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Variable
from casewright.sources.c.program.operands import named_callee, nodes_in
from casewright.sources.c.proofs.escape_analysis import EscapeAnalysis
from casewright.sources.c.proofs.library import is_self_contained, only_reads
from casewright.sources.c.proofs.places import Extent, extent_of


@dataclass(slots=True)
class Effects:
    """Its dictionaries are sets that keep their order."""

    written: dict[Extent, None] = field(default_factory=dict)
    used: dict[Variable, None] = field(default_factory=dict)
    """Those that it reads or writes, by name or as private variables through pointers."""
    callees: dict[Procedure, None] = field(default_factory=dict)
    """Those with bodies that it names."""
    writes_exposed: bool = False
    """Whether it stores through a pointer."""
    calls_outside: bool = False
    calls_pointer: bool = False
    is_unmodelled: bool = False
    has_loop: bool = False

    @property
    def changed(self) -> dict[Variable, None]:
        return {extent.variable: None for extent in self.written}


def joined(parts: Iterable[Effects]) -> Effects:
    whole = Effects()
    for part in parts:
        whole.written |= part.written
        whole.used |= part.used
        whole.callees |= part.callees
        whole.writes_exposed |= part.writes_exposed
        whole.calls_outside |= part.calls_outside
        whole.calls_pointer |= part.calls_pointer
        whole.is_unmodelled |= part.is_unmodelled
        whole.has_loop |= part.has_loop
    return whole


def effects_of(code: Sequence[ir.Instruction], escapes: EscapeAnalysis, *, locals: bool) -> Effects:
    """Without those of its callees. `locals` is whether its own automatic variables count."""
    effects = Effects()

    def write_through(pointer: ir.Expression) -> None:
        effects.writes_exposed = True
        effects.written |= dict.fromkeys(map(Extent.whole, escapes.targets(pointer)))

    for node in nodes_in(code):
        match node:
            case ir.Store(place):
                if not (variable := ir.variable_at(place.address)):
                    write_through(place.address)
                elif locals or variable.storage != "automatic":
                    effects.written[extent_of(place, variable)] = None
            case ir.AddressOf(_, Variable() as variable):
                effects.used[variable] = None
            case ir.Load() | ir.Temporary() if isinstance(node.type, PointerType):
                effects.used |= dict.fromkeys(escapes.targets(node))
            case ir.Loop():
                effects.has_loop = True
            case ir.Unmodelled():
                effects.is_unmodelled = True
            case ir.Call(arguments=arguments):
                if not (callee := named_callee(node)):
                    effects.calls_pointer = True
                elif callee.body is not None:
                    effects.callees[callee] = None
                elif not is_self_contained(callee):
                    effects.calls_outside = True
                elif not only_reads(callee):
                    effects.writes_exposed = True
                    for argument in arguments:
                        write_through(argument)
    return effects
