"""Mermaid's state diagrams and sequence diagrams."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from casewright.core.diagnostics import Log, Place
from casewright.model.statecharts.diagrams import Diagram, Interaction, Machine, Remark, Sort
from casewright.sources.statecharts.readers.sketching import (
    InteractionSketch,
    Line,
    MachineSketch,
    unreadable,
)

_ENTITY = re.compile(r"#(\w+);")
_ID = r'[^\s:{}"]+?'
_CLASS = r"(?::::[\w-]+)?"
_ARROW = re.compile(rf"({_ID}){_CLASS}\s*-->\s*({_ID}){_CLASS}\s*(?::(.*)|;)?")
_STATE = re.compile(
    rf'state\s+(?:"(?P<title>[^"]*)"\s+as\s+)?(?P<id>{_ID}){_CLASS}'
    r"\s*(?:(?:<<|\[\[)(?P<stereotype>\w+)(?:>>|\]\]))?\s*(?:(?P<open>\{)\s*(?P<shut>\})?|:(?P<body>.*))?"
)
_BODY = re.compile(rf"({_ID}){_CLASS}\s*(?::(.*))?")
_DECORATION = re.compile(
    r"(?i)(direction|classDef|class|style|click|hide|scale|note|autonumber|activate|deactivate|links?|properties|title)"
    r"(\s++(?![-:]).*)?|(accTitle|accDescr|title)\s*:.*"
)
_MESSAGE = re.compile(r"(.+?)(?<!\s)\s*+(?:<<)?(--?)(>>|>|x|\))\s*+[+-]?\s*+([^:>]++):(.*)")
_LIFELINE = re.compile(r"(create\s+)?(?:participant|actor)\s+(.+?)(?:@\{.*\})?(?:\s+as\s+(.+))?")
_FRAGMENT = re.compile(r"(alt|opt|loop|par|par_over|break|critical|rect|box)(?:\s+(.*))?")


def read(lines: Sequence[Line], name: str, log: Log) -> Iterator[Diagram]:
    lines = [(place, text) for place, raw in lines if (text := re.sub(r"%%.*", "", raw).strip())]
    rules = [at for at, (_, text) in enumerate(lines) if text == "---"]
    start = rules[1] + 1 if rules[:1] == [0] and rules[1:] else 0
    titles = (re.fullmatch(r"title(?:\s*:|\s++(?![-:]))\s*(.+)", text) for _, text in lines)
    name = next((each[1].strip("\"'") for each in titles if each), name)
    if not lines[start:]:
        return
    (place, header), *body = lines[start:]
    with log.catching():
        if header.startswith("stateDiagram"):
            yield _states([*_meaningful(body)], name, place)
        elif header.startswith("sequenceDiagram"):
            yield _sequence([*_statements(_meaningful(body))], name, place)
        else:
            log.warn("skipped", f"{name} is neither a state machine nor a sequence diagram", place)


def _meaningful(lines: Sequence[Line]) -> Iterator[Line]:
    rest = iter(lines)
    for line in rest:
        if re.fullmatch(r"(?i)note\s+(left|right)\s+of\s+[^:]+|accDescr\s*\{[^}]*", line[1]):
            closing = re.compile(r"\}$" if "{" in line[1] else r"(?i)end\s*note$")
            if not any(closing.search(text) for _, text in rest):
                raise unreadable(line, "it opens a block that is never closed")
        elif not _DECORATION.fullmatch(line[1]):
            yield line


def _statements(lines: Iterable[Line]) -> Iterator[Line]:
    """A semicolon ends a message, if another message or an `end` follows."""
    for place, text in lines:
        parts = re.split(r";\s*(?=end\b|\w+\s*--?(?:>>|>|x|\))[^:;]+:)", text)
        yield from ((place, part) for part in parts)


def _decoded(text: str | None) -> str:
    return _ENTITY.sub(lambda m: html.unescape(f"&{'#' * m[1].isdigit()}{m[1]};"), text or "")


def _states(lines: Sequence[Line], name: str, place: Place) -> Machine:
    sketch, last = MachineSketch(name, place, adopts=True), None
    for line in lines:
        place, text = line
        if transition := _ARROW.fullmatch(text):
            sketch.connect(transition[1], transition[2], _decoded(transition[3]), place)
            if re.search(r";\s*\S", _ENTITY.sub("", transition[3] or "")):
                sketch.machine.remarks.append(
                    Remark("semicolon", str(sketch.machine.transitions[-1]), place)
                )
        elif state := _STATE.fullmatch(text):
            last = sketch.declare(
                state["id"], place, _decoded(state["title"]), state["stereotype"] or ""
            )
            sketch.describe(last, _decoded(state["body"]), place)
            if state["open"] and not state["shut"]:
                sketch.open(last, place)
        elif text == "{" and last:
            sketch.open(last, place)
        elif text == "}":
            sketch.close(line)
        elif text == "--":
            sketch.next_region()
        elif "->" not in text.partition(":")[0] and (body := _BODY.fullmatch(text)):
            vertex = (
                sketch.declare(body[1], place)
                if body[2] is None
                else sketch.mention(body[1], place)
            )
            sketch.describe(vertex, _decoded(body[2]), place)
        else:
            raise unreadable(
                line, "write A --> B : trigger [guard] / action, with no spaces in a name"
            )
    return sketch.finish()


def _sequence(lines: Sequence[Line], name: str, place: Place) -> Interaction:
    sketch, note = InteractionSketch(name, place), ""
    for line in lines:
        place, text = line
        word, _, tail = text.partition(" ")
        if lifeline := _LIFELINE.fullmatch(text):
            sketch.lifeline(lifeline[2], _decoded(lifeline[3]).strip('"'))
            note = "create" if lifeline[1] else note
        elif fragment := _FRAGMENT.fullmatch(text):
            operator = None if fragment[1] in ("rect", "box") else fragment[1].removesuffix("_over")
            sketch.open(operator, _decoded(fragment[2]), place)
        elif word in ("else", "and", "option"):
            sketch.next_operand(_decoded(tail), line)
        elif text == "end":
            sketch.close(line)
        elif word == "destroy":
            note = "destroy"
        elif message := _MESSAGE.fullmatch(text):
            sender, shaft, head, receiver, label = message.groups()
            if note:
                sketch.remark(note, _decoded(label).strip(), place)
            waits: Sort = "reply" if shaft == "--" else "synchronous"
            sketch.send(
                sender,
                receiver.rstrip(),
                _decoded(label),
                "asynchronous" if note or head == ")" else waits,
                place,
            )
            note = ""
        else:
            raise unreadable(line, "write A->>B: message")
    return sketch.finish()
