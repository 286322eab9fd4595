"""Says what a function may write, so that a test can check that it did not."""

import re
from typing import NamedTuple

from casewright.sources.c.program import instructions as ir

_ASSIGNED_MEMBER = re.compile(
    r"(?:->|\.)\s*(\w+)\s*(?:\[[^;=]*\]\s*)?\)*\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
)


class Writes(NamedTuple):
    """It is a guess, and only decides which checks are worth their lines."""

    variables: frozenset[str]
    members: frozenset[str]
    through_pointers: bool


def writes_of(function: ir.Procedure) -> Writes:
    """What a function writes, with those that it calls by name."""
    reached, variables, members = [function], set[str](), set[str]()
    through_pointers = False
    for procedure in reached:  # It grows on the way.
        members.update(_ASSIGNED_MEMBER.findall(procedure.text))
        through_pointers |= procedure.is_library and bool(
            re.search("cpy|set|printf", procedure.name)
        )
        for instruction in ir.walk(procedure.body or ()):
            match instruction:
                case ir.Store(place) if variable := ir.variable_at(place.address):
                    variables.update([] if variable.owner else [variable.name])
                case ir.Store():
                    through_pointers = True
                case ir.Call(callee=ir.AddressOf(target=ir.Procedure() as callee)):
                    reached += [callee] * (callee not in reached)
    return Writes(frozenset(variables), frozenset(members), through_pointers)
