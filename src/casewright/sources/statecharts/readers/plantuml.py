"""Finds the diagrams in PlantUML, and leaves out what only says how to draw them."""

import re
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import Log
from casewright.model.statecharts.diagrams import Diagram
from casewright.sources.statecharts.readers import plantuml_sequences, plantuml_states
from casewright.sources.statecharts.readers.builders import MachineBuilder
from casewright.sources.statecharts.readers.generators.sismic import SismicBuilder, is_sismic
from casewright.sources.statecharts.readers.generators.statesmith import (
    StateSmithBuilder,
    is_statesmith,
)
from casewright.sources.statecharts.readers.labels import display_text
from casewright.sources.statecharts.readers.lines import Line, unreadable
from casewright.sources.statecharts.readers.plantuml_text import (
    DiagramText,
    diagram_texts,
    uncommented,
)
from casewright.sources.statecharts.readers.preprocessor.directives import Preprocessor
from casewright.sources.statecharts.readers.preprocessor.expressions import applied
from casewright.sources.statecharts.readers.preprocessor.includes import Includes

_BLOCKS = [
    (re.compile(opening, re.IGNORECASE), re.compile(closing, re.IGNORECASE))
    for opening, closing in {
        r"(floating\s+)?[hr]?note\s+(left|right|top|bottom|over|across|on|as)\b"
        r'("[^"]*"|[^:"])*': r"end\s*[hr]?note",
        r"legend(\s+(left|right|top|bottom|center))*": r"end\s*legend",
        r"((left|right|center)\s+)?(title|header|footer)": r"end\s*(title|header|footer)",
        r"<style>": r".*</style>",
        r"(skinparam|json|sprite)\b.*\{": r"\}",
    }.items()
]
_DECORATION = re.compile(
    r"(?i)(skinparam|skin|hide|show|remove|scale|caption|header|footer|mainframe|sprite|url"
    r"|[hr]?note|set|floating note|(left|right|center) (header|footer))\s++(?![-<:]).*"
    r"|(left to right|top to bottom) direction|allow_?mixing"
    r"|<style>.*</style>"
)
_STATE_SYNTAX = re.compile(
    r"(?i)^state\s|\[\*\]|\[H\*?\]|-(left|right|up|down|[lrud])-+>|^hide empty desc"
)
_OTHER_SYNTAX = re.compile(
    r"(?i)(abstract |class |interface |enum |component |usecase |node |package "
    r"|object |rectangle |start$|:.*;$|\(\*\)|robust |concise )\s*+(?![-<:])"
)


def read(lines: Sequence[Line], name: str, encoding: str | None, log: Log) -> Iterator[Diagram]:
    """The diagrams of a text; an untitled one is called `name`. An error costs only its own."""
    for text in diagram_texts(lines):
        with log.catching():
            if diagram := _diagram(text, name, Includes(encoding, log), log):
                yield diagram


def _diagram(source: DiagramText, name: str, includes: Includes, log: Log) -> Diagram | None:
    whole = Preprocessor(includes, [*uncommented(source.lines)]).lines()
    titles, body = list[str](), list[Line]()
    for line in _without_blocks(whole):
        if re.fullmatch(r"(?i)title\s++(?![-<])\W?(.*?)\"?|title:(.*)", line[1]):
            titles.append(display_text(line[1][6:]).strip('"'))
        elif not _DECORATION.fullmatch(line[1]):
            body.append((line[0], str(applied(line[1], line[0]))))
    name, place = display_text(source.name) or next(iter(titles), name), source.place
    if not any(_STATE_SYNTAX.search(text.partition(":")[0]) for _, text in whole):
        if not body or any(_OTHER_SYNTAX.match(text) for _, text in body):
            log.warn("skipped", f"{name} is neither a state machine nor a sequence diagram", place)
            return None
        if not any(re.match(r"\w+\s*:", text) for _, text in body):
            return plantuml_sequences.read(body, name, place)
    machine = plantuml_states.read(body, _builder(name, source, whole, body))
    machine.missing_files = includes.missing
    return machine


def _builder(
    name: str, source: DiagramText, whole: Sequence[Line], body: Sequence[Line]
) -> MachineBuilder:
    """The builder for the tool that the text shows itself to be written by, or for."""
    if is_statesmith([*source.lines, *body]):
        return StateSmithBuilder(name, source.place, source.lines, adopts=False)
    if is_sismic(body):
        return SismicBuilder(name, source.place, whole)
    is_flat = any(re.fullmatch(r"(?i)set \w*separator none", text) for _, text in whole)
    return MachineBuilder(name, source.place, nests_by_dots=not is_flat)


def _without_blocks(lines: Sequence[Line]) -> Iterator[Line]:
    """The lines outside notes, legends and styles."""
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
