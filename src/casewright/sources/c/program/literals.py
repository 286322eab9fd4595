"""The bytes of string literals."""

import re

from casewright.model.c_types import ArrayType
from casewright.sources.c.syntax.libclang import Node

_CHARACTER = re.compile(r'""|\\x[0-9A-F]+|\\u[0-9A-F]{4}|\\U[0-9A-F]{8}|\\[0-7]{3}|\\?.')
"""As clang prints a literal, which is not as the source has it."""
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def string_bytes(literal: Node, type: ArrayType, *, is_big_endian: bool) -> bytes:
    """The contents of an array that a literal initialises, up to the zeros at its end."""
    width, units = type.element.size, list[int]()
    for text in _CHARACTER.findall(literal.name[:-1].partition('"')[2]):
        if text.startswith("\\U") and width == 2:
            high, low = divmod(int(text[2:], 16) - 0x10000, 0x400)
            units += 0xD800 + high, 0xDC00 + low
        elif text != '""':
            units.append(_code_of(text))
    data = (unit.to_bytes(width, "big" if is_big_endian else "little") for unit in (*units, 0))
    return b"".join(data)[: type.size or None]


def _code_of(text: str) -> int:
    if len(text) <= 2:
        return ord(_ESCAPES.get(text[1], text[1]) if text[1:] else text)
    return int(text[1:], 8) if text[1].isdigit() else int(text[2:], 16)
