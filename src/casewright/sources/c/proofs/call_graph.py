"""Which functions of a unit call which, and what each can change with all that it calls."""

from collections.abc import Collection, Iterable
from functools import cache

from casewright.model.c_types import has_volatile_part
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Variable
from casewright.sources.c.program.operands import named_callee
from casewright.sources.c.proofs.effects import Effects, effects_of, joined
from casewright.sources.c.proofs.escape_analysis import EscapeAnalysis

_SMALL_CALLEE, _SMALL_RUN = 300, 2000
"""In instructions."""


class CallGraph:
    def __init__(self, unit: Unit) -> None:
        tests = [each.test for some in unit.preconditions.values() for each in some]
        defined = (each for each in unit.program.procedures.values() if each.body is not None)
        self.procedures = [each for each in defined if each not in tests]
        self.pointed_to = [each for each in self.procedures if each.address_taken]
        self.entries = self._entries()
        """The functions that code outside the unit can call, and those that nothing calls."""
        self.escapes = escapes = EscapeAnalysis(unit.program, self.procedures, self.entries)
        self.own = {
            p: effects_of(p.body or (), escapes, locals=False) for p in [*self.procedures, *tests]
        }
        """The effects of each function without those of its callees."""
        self.reached = cache(lambda procedure: self._closure([procedure]))
        """A function, and all that it can call without leaving the unit."""
        self.effects = cache(lambda procedure: joined(self.own[p] for p in self.reached(procedure)))
        self.callbacks, self._size = cache(self._callbacks), cache(self._inlined_size)
        self.loop_effects = cache(self._loop_effects)
        everything = joined(self.own.values())
        self.statics = [
            variable
            for variable in unit.program.variables
            if variable.storage == "static" and not variable.type.const
            if not variable.address_taken or variable in escapes.private
        ]
        """The static variables that only the unit's own code can change."""
        changed = set(self.statics) if everything.is_unmodelled else everything.changed
        self.unchanged: set[Variable] = {
            each
            for each in self.statics
            if each not in changed and not has_volatile_part(each.type)
        }

    def _entries(self) -> list[Procedure]:
        named = {p: [*_named_callees(p)] for p in self.procedures}
        entries = [p for p in self.procedures if p.is_external or p.address_taken]
        called = {callee for p in self.procedures for callee in named[p] if callee is not p}
        entries += [p for p in self.procedures if p not in called and p not in entries]
        reached = [*entries]
        for procedure in reached:  # It grows on the way.
            reached += [each for each in named.get(procedure, ()) if each not in reached]
        return entries + [each for each in self.procedures if each not in reached]

    def is_small(self, procedure: Procedure) -> bool:
        return self._size(procedure) <= _SMALL_CALLEE

    def is_large(self, callee: Procedure, root: Procedure) -> bool:
        """Whether it costs too much to follow the calls of a function, in a run of another."""
        return not self.is_small(callee) and self._size(root) > _SMALL_RUN

    def _inlined_size(self, procedure: Procedure) -> int:
        """Its instructions, with those of the functions that it calls. Recursion makes it large."""
        callees = self.own[procedure].callees
        if any(procedure in self.reached(each) for each in callees):
            return _SMALL_RUN + 1
        code = [*ir.walk(procedure.body or ())]
        called = (named_callee(each) for each in code if isinstance(each, ir.Call))
        return len(code) + sum(self._size(each) for each in called if each in callees)

    def _callees(self, effects: Effects) -> list[Procedure]:
        return [*effects.callees, *(self.pointed_to if effects.calls_pointer else ())]

    def callers(self, procedure: Procedure) -> list[Procedure]:
        return [each for each in self.procedures if procedure in self._callees(self.own[each])]

    def _closure(
        self, starts: Iterable[Procedure], without: Collection[Procedure] = ()
    ) -> dict[Procedure, None]:
        reached, pending = dict[Procedure, None](), [*starts]
        for procedure in pending:  # It grows on the way.
            if procedure not in reached and procedure not in without:
                reached[procedure] = None
                pending += self._callees(self.own[procedure])
        return reached

    def _callbacks(self, active: frozenset[Procedure]) -> Effects:
        """What outside code can do by calling the unit, if that calls no active function."""
        return joined(self.own[each] for each in self._closure(self.entries, active))

    def _loop_effects(self, loop: ir.Loop) -> Effects:
        own = effects_of(loop.body, self.escapes, locals=True)
        return joined([own, *map(self.effects, self._callees(own))])


def _named_callees(procedure: Procedure) -> Iterable[Procedure]:
    calls = (each for each in ir.walk(procedure.body or ()) if isinstance(each, ir.Call))
    return dict.fromkeys(filter(None, map(named_callee, calls)))
