"""Respells a type of Structured Text, as a VAR block has it, for the parser of declarations."""

import re
from dataclasses import replace

from casewright.core.diagnostics import SourceText, refusal
from casewright.core.expressions import Apply, Const, walk
from casewright.core.machine.st_literals import literal_of, scan_st
from casewright.core.machine.st_types import NUMBER_TYPES, Time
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
        ends = (_bound(replace(source, text=end), subrange[1]) for end in subrange[2].split(".."))
        text = f"{subrange[1]} {'..'.join(ends)}"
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


def _bound(source: SourceText, type_name: str) -> str:
    """The value of a literal, in decimal. Raises `InputError`."""
    sign = "-" * source.text.lstrip().startswith("-")
    token, *rest = scan_st(source)[len(sign) :]
    if token.kind not in ("number", "time") or len(rest) != 1:
        raise refusal("declaration", f"'{source.text}' is not a literal", source.place)
    literal = literal_of(token, source)
    kind = literal.detail.type if isinstance(literal, Apply) else None
    if isinstance(kind, Time) and kind != NUMBER_TYPES.get(type_name.upper()):
        raise refusal("declaration", f"'{source.text}' is not a {type_name}", source.place)
    value = next(node.value for node in walk(literal) if isinstance(node, Const))
    return sign + show_value(value)
