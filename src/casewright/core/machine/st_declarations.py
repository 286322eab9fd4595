"""Respells a type of Structured Text, as a VAR block has it, for the parser of declarations."""

import re
from dataclasses import replace

from casewright.core.diagnostics import SourceText
from casewright.core.machine.st_literals import parse_literal
from casewright.core.machine.st_types import NUMBER_TYPES
from casewright.core.values import show_value

_STRING = re.compile(r"(?i)\s*W?STRING\s*(\(\s*[\w.]+\s*\)|\[\s*[\w.]+\s*\])\s*")
_ENUMERATION = re.compile(r"\s*\((\s*[^\W\d][^()]*)\)\s*\w*\s*")
_MEMBER = re.compile(r"\s*(\w+)\s*(?::=\s*(-?[0-9]+)\s*)?")
_SUBRANGE = re.compile(r"\s*(\w+)\s*\((.*#.*)\)\s*")


def in_standard_notation(source: SourceText) -> SourceText:
    """`STRING[20]`, `(Idle, Run := 5)` or `TIME(T#0s..T#5s)` respelt, and any other text itself."""
    text = source.text
    if _STRING.fullmatch(text):
        text = "string"
    elif listed := _ENUMERATION.fullmatch(text):
        text = _numbered(listed[1].split(",")) or text
    elif subrange := _SUBRANGE.fullmatch(text):
        kind = NUMBER_TYPES.get(subrange[1].upper())
        ends = (parse_literal(replace(source, text=end), kind) for end in subrange[2].split(".."))
        text = f"{subrange[1]} {'..'.join(map(show_value, ends))}"
    return replace(source, text=text)


def _numbered(members: list[str]) -> str | None:
    """The values with their numbers, each one above the last unless it is given."""
    code, values = -1, []
    for member in members:
        if not (match := _MEMBER.fullmatch(member)):
            return None
        code = int(match[2]) if match[2] else code + 1
        values.append(f"{code}={match[1]}")
    return f"{{{', '.join(values)}}}"
