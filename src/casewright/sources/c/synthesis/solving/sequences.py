"""Puts calls before the last of a script, to bring static data into another state."""

from itertools import islice
from random import Random

from casewright.model.c_scripts import CScript
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.harness.interface import Interface

_PLAIN_LENGTH = 8
_MOST_FUNCTIONS = 6


def with_earlier_calls(
    harness: Harness, script: CScript, calls: int
) -> tuple[CScript, range] | None:
    """The script with about so many more calls, and their positions. None if they cannot matter.

    The functions that write static data of the last take turns. So leaving some calls out gives
    every short sequence of them.
    """
    interface, draft = harness.interface, harness.draft(script)
    subject, first = draft.calls[-1].procedure, len(draft.calls) - 1
    if not (writers := _writers(interface, subject)):
        return None
    builder = Builder(interface, draft, subject, Random(0), plain_length=_PLAIN_LENGTH)
    added = writers * max(calls // len(writers), 1)
    for position, procedure in enumerate(added, first):
        builder.add_call(procedure, position)
    return harness.script(draft), range(first, first + len(added))


def _writers(interface: Interface, subject: Procedure) -> list[Procedure]:
    """The public functions that may change static data that the subject can read."""
    state = [v for v in interface.calls.variables(subject) if v.storage == "static"]
    pointed_to = {v for v in state if v.address_taken and not (v.type.const or v.is_assigned)}

    def writes(entry: Procedure) -> bool:
        code = (i for p in interface.calls.reached_from(entry) for i in ir.walk(p.body or ()))
        assigned = {ir.variable_at(i.place.address) for i in code if isinstance(i, ir.Store)}
        may_point = not pointed_to.isdisjoint(interface.calls.variables(entry))
        return may_point or not assigned.isdisjoint(state)

    return [*islice(filter(writes, interface.sharing_state(subject)), _MOST_FUNCTIONS)]
