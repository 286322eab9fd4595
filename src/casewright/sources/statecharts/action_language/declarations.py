"""The C declarations in the text of an action, such as `uint8_t low = 0, high`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from casewright.core.machine.c_types import type_named
from casewright.core.machine.numbers import MachineFloat, MachineInteger, Target
from casewright.core.types import Boolean
from casewright.sources.statecharts.action_language import names
from casewright.sources.statecharts.action_language.writes import assigned_names
from casewright.sources.statecharts.readers import labels

_DECLARATION = re.compile(
    rf"(?m)(?:^|[;{{])\s*((?:\w+ +){{1,4}})(?={names.VARIABLE} *(?:=(?!=)|[,;]|$))([^;\n]*)"
)


class LocalDeclaration(NamedTuple):
    """A variable that a label declares and assigns."""

    name: str
    kind: MachineInteger | MachineFloat | Boolean | None
    """Its type, or None for `auto`."""
    is_static: bool
    follows_use: bool
    """Whether the label has the name before it declares it."""


def local_declarations(text: str, target: Target) -> Iterator[LocalDeclaration]:
    """The declarations in a text. Prose such as `long beep` is none, as it assigns nothing."""
    code = labels.uncommented(text)
    for match in _DECLARATION.finditer(code):
        words = match[1].split()
        kind = Boolean() if words[-1] in ("bool", "_Bool") else type_named(match[1], target)
        if not (kind or words[-1] == "auto"):
            continue
        assigned, earlier = {*assigned_names(text)}, names.words_in(code[: match.start()])
        for declarator in labels.split_top_level(match[2], ","):
            if (name := declarator.partition("=")[0].strip()) in assigned:
                yield LocalDeclaration(name, kind, "static" in words, name in earlier)
