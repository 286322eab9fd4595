"""Puts calls before the last of a script, to bring static data into another state."""

from random import Random

from casewright.model.c_scripts import CScript
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.harness import Harness

_PLAIN_LENGTH = 8
_MOST_FUNCTIONS = 6


def with_earlier_calls(
    harness: Harness, script: CScript, calls: int
) -> tuple[CScript, range] | None:
    """The script with about so many more calls, and their positions. None if they cannot matter.

    The functions that share static data with the last take turns. So leaving some calls out gives
    every short sequence of them.
    """
    interface, draft = harness.interface, harness.draft(script)
    subject, first = draft.calls[-1].procedure, len(draft.calls) - 1
    if not _has_static_state(harness, subject):
        return None
    builder = Builder(interface, draft, subject, Random(0), plain_length=_PLAIN_LENGTH)
    others = interface.sharing_state(subject)[:_MOST_FUNCTIONS]
    added = others * max(calls // max(len(others), 1), 1)
    for position, procedure in enumerate(added, first):
        builder.add_call(procedure, position)
    return harness.script(draft), range(first, first + len(added))


def _has_static_state(harness: Harness, procedure: Procedure) -> bool:
    return any(
        each.storage == "static"
        and not each.type.const
        and (each.is_assigned or each.address_taken)
        for each in harness.interface.calls.variables(procedure)
    )
