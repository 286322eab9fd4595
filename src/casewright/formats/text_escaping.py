"""Escapes the user's text for a terminal or for markup, and measures its width."""

import re
import unicodedata
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(lambda match: " " if match[0].isspace() else ascii(match[0])[1:-1], text)


def printable(text: str) -> str:
    """`text` with the characters that XML and HTML cannot hold written as escapes."""
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def encode_lines(lines: Iterable[str]) -> bytes:
    """The lines as a UTF-8 file, in which a lone surrogate is written as an escape."""
    return "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def width(text: str) -> int:
    """The columns that `text` takes: two for an East Asian character, none for an accent."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.category(char) == "Mn" for char in text)
