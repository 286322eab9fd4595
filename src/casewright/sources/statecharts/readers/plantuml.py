"""Finds the diagrams in PlantUML, and leaves out what only says how to draw them."""

import re
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import Log
from casewright.model.statecharts.diagrams import Diagram
from casewright.sources.statecharts.readers import plantuml_sequences, plantuml_states
from casewright.sources.statecharts.readers.builders import Line, unreadable
from casewright.sources.statecharts.readers.labels import display_text

_START = re.compile(r'(?i)@startuml\b[\s(]*(?:id=)?"?(.*?)[")]*')
_COMMENT_START = re.compile(r"(?<!')/'")
"""But `'/'` is a character."""
_COMMENT = re.compile(rf"{_COMMENT_START.pattern}.*?'/")
_MACRO = "(procedure|function|definelong)"
_BLOCKS = [
    (re.compile(opening, re.IGNORECASE), re.compile(closing, re.IGNORECASE))
    for opening, closing in {
        r"(floating\s+)?[hr]?note\s+(left|right|top|bottom|over|across|on|as)\b"
        r'("[^"]*"|[^:"])*': r"end\s*[hr]?note",
        r"legend(\s+(left|right|top|bottom|center))*": r"end\s*legend",
        r"((left|right|center)\s+)?(title|header|footer)": r"end\s*(title|header|footer)",
        r"<style>": r".*</style>",
        r"(skinparam|json|sprite)\b.*\{": r"\}",
        rf"!(unquoted\s+)?{_MACRO}\b(?!.*!return).*": rf"!end\s*{_MACRO}",
    }.items()
]
_DECORATION = re.compile(
    r"(?i)(skinparam|skin|hide|show|remove|scale|caption|header|footer|mainframe|sprite|url"
    r"|[hr]?note|set|floating note|(left|right|center) (header|footer))\s++(?![-<:]).*"
    r"|(left to right|top to bottom) direction|allow_?mixing"
    r"|!(theme|pragma)\b.*|<style>.*</style>"
)
_STATE_SYNTAX = re.compile(
    r"(?i)^state\s|\[\*\]|\[H\*?\]|-(left|right|up|down|[lrud])-+>|^hide empty desc"
)
_OTHER_SYNTAX = re.compile(
    r"(?i)(abstract |class |interface |enum |component |usecase |node |package "
    r"|object |rectangle |start$|:.*;$|\(\*\)|robust |concise )\s*+(?![-<:])"
)


def read(lines: Sequence[Line], name: str, log: Log) -> Iterator[Diagram]:
    """The diagrams of a text; an untitled one is called `name`. An error costs only its own."""
    starts = [index for index, (_, text) in enumerate(lines) if _START.fullmatch(text)]
    for start, end in zip(starts or [0], [*starts[1:], len(lines)], strict=True):
        block = lines[start:end]
        texts = (text.lower() for _, text in block)
        ends = (index for index, text in enumerate(texts) if text.startswith("@enduml"))
        with log.catching():
            if block and (diagram := _diagram(block[: next(ends, None)], name, log)):
                yield diagram


def _diagram(lines: Sequence[Line], name: str, log: Log) -> Diagram | None:
    place, opening = lines[0][0], _START.fullmatch(lines[0][1])
    whole = [*_uncommented(lines[bool(opening) :])]
    titles, body = list[str](), list[Line]()
    for line in _without_blocks(whole):
        if re.fullmatch(r"(?i)title\s++(?![-<])\W?(.*?)\"?|title:(.*)", line[1]):
            titles.append(display_text(line[1][6:]).strip('"'))
        elif line[1].startswith("!") and not _DECORATION.fullmatch(line[1]):
            message = f"'{line[1].split()[0]}' is not followed, so what it would add is not read"
            hint = "if it holds more than styles, write that out here"
            log.warn("skipped", message, line[0], hint)
        elif not _DECORATION.fullmatch(line[1]):
            body.append(line)
    name = (opening and display_text(opening[1])) or next(iter(titles), name)
    if any(_STATE_SYNTAX.search(text.partition(":")[0]) for _, text in whole):
        return plantuml_states.read(body, name, place)
    if not body or any(_OTHER_SYNTAX.match(text) for _, text in body):
        log.warn("skipped", f"{name} is neither a state machine nor a sequence diagram", place)
        return None
    if any(re.match(r"\w+\s*:", text) for _, text in body):
        return plantuml_states.read(body, name, place)
    return plantuml_sequences.read(body, name, place)


def _uncommented(lines: Sequence[Line]) -> Iterator[Line]:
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


def _without_blocks(lines: Sequence[Line]) -> Iterator[Line]:
    """The lines outside notes, legends, styles and macro definitions."""
    rest = iter(lines)
    for line in rest:
        closing = next((end for start, end in _BLOCKS if start.fullmatch(line[1])), None)
        if not closing:
            yield line
            continue
        depth = 1
        for _, text in rest:
            depth += text.endswith("{") and bool(closing.fullmatch("}"))
            depth -= bool(closing.fullmatch(text))
            if not depth:
                break
        else:
            raise unreadable(line, "it opens a block that is never closed")
