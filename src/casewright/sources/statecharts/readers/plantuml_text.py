"""Cuts a PlantUML text into its diagrams, and takes the comments out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.core.diagnostics import Place
from casewright.sources.statecharts.readers.lines import Line, unreadable

_START = re.compile(r'(?i)@startuml\b[\s(]*(?:id=)?"?(.*?)[")]*')
_COMMENT_START = re.compile(r"(?<!')/'")
"""But `'/'` is a character."""
_COMMENT = re.compile(rf"{_COMMENT_START.pattern}.*?'/")


class DiagramText(NamedTuple):
    """The lines between `@startuml` and `@enduml`."""

    name: str
    place: Place
    lines: Sequence[Line]


def diagram_texts(lines: Sequence[Line]) -> Iterator[DiagramText]:
    """The diagrams of a text. One that has no `@startuml` is a single diagram."""
    starts = [index for index, (_, text) in enumerate(lines) if _START.fullmatch(text)]
    for start, end in zip(starts or [0], [*starts[1:], len(lines)], strict=True):
        if block := lines[start:end]:
            texts = (text.lower() for _, text in block)
            ends = (index for index, text in enumerate(texts) if text.startswith("@enduml"))
            opening = _START.fullmatch(block[0][1])
            inside = block[bool(opening) : next(ends, None)]
            yield DiagramText(opening[1] if opening else "", block[0][0], inside)


def uncommented(lines: Sequence[Line]) -> Iterator[Line]:
    """The lines without comments, and with each that ends in a backslash joined to the next."""
    opened, held = None, list[Line]()
    for place, text in lines:
        if not opened and text.startswith("'"):
            continue
        line, text = (place, text), _COMMENT.sub("", "/'" * bool(opened) + text)
        text, *commented = _COMMENT_START.split(text, 1)
        opened = (opened or line) if commented else None
        if text.endswith("\\"):
            held.append((place, text[:-1]))
        elif whole := "".join([*(part for _, part in held), text]).strip():
            yield held[0][0] if held else place, whole
            held.clear()
    if opened:
        raise unreadable(opened, "it opens a comment that is never closed")
