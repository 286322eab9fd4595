"""Reads Mermaid's state diagrams and sequence diagrams."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from casewright.core.diagnostics import Log, Place
from casewright.model.statecharts.diagrams import Diagram, Interaction, Machine, MessageSort, Remark
from casewright.sources.statecharts.readers.builders import InteractionBuilder, MachineBuilder
from casewright.sources.statecharts.readers.generators.python_statemachine import (
    PythonStatemachineBuilder,
    is_python_statemachine,
)
from casewright.sources.statecharts.readers.generators.pytransitions import (
    PytransitionsBuilder,
    is_pytransitions,
)
from casewright.sources.statecharts.readers.generators.statesmith import (
    StateSmithBuilder,
    is_statesmith,
)
from casewright.sources.statecharts.readers.lines import Line, unreadable

_ENTITY = re.compile(r"#(\w+);")
_ID = r'[^\s:{}"]+?'
_CLASS = r"(?::::[\w-]+)?"
_TRANSITION = re.compile(rf"({_ID}){_CLASS}\s*-->\s*({_ID}){_CLASS}\s*(?::(.*)|;)?")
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


def read(source: Sequence[Line], name: str, log: Log) -> Iterator[Diagram]:
    """The diagram of a Mermaid text, if it has one. Without a title it is called `name`."""
    lines = [(place, text) for place, raw in source if (text := re.sub(r"%%.*", "", raw).strip())]
    rules = [index for index, (_, text) in enumerate(lines) if text == "---"]
    start = rules[1] + 1 if rules[:1] == [0] and rules[1:] else 0
    titles = (re.fullmatch(r"title(?:\s*:|\s++(?![-:]))\s*(.+)", text) for _, text in lines)
    name = next((title[1].strip("\"'") for title in titles if title), name)
    if not lines[start:]:
        return
    (place, header), *body = lines[start:]
    with log.catching():
        if header.startswith("stateDiagram"):
            yield _state_machine([*_without_decoration(body)], _builder(name, place, source, body))
        elif header.startswith("sequenceDiagram"):
            yield _interaction([*_statements(_without_decoration(body))], name, place)
        else:
            log.warn("skipped", f"{name} is neither a state machine nor a sequence diagram", place)


def _without_decoration(lines: Sequence[Line]) -> Iterator[Line]:
    rest = iter(lines)
    for line in rest:
        if re.fullmatch(r"(?i)note\s+(left|right)\s+of\s+[^:]+|accDescr\s*\{[^}]*", line[1]):
            closing = re.compile(r"\}$" if "{" in line[1] else r"(?i)end\s*note$")
            if not any(closing.search(text) for _, text in rest):
                raise unreadable(line, "it opens a block that is never closed")
        elif not _DECORATION.fullmatch(line[1]):
            yield line


def _statements(lines: Iterable[Line]) -> Iterator[Line]:
    """Splits lines at each semicolon that another message or an `end` follows."""
    for place, text in lines:
        parts = re.split(r";\s*(?=end\b|\w+\s*--?(?:>>|>|x|\))[^:;]+:)", text)
        yield from ((place, part) for part in parts)


def _decoded(text: str | None) -> str:
    """The text with Mermaid's entity codes, such as `#59;`, as their characters."""
    return _ENTITY.sub(
        lambda code: html.unescape(f"&{'#' * code[1].isdigit()}{code[1]};"), text or ""
    )


def _builder(
    name: str, place: Place, source: Sequence[Line], body: Sequence[Line]
) -> MachineBuilder:
    """The builder for the tool that the text shows itself to be written by."""
    if is_statesmith(source):
        return StateSmithBuilder(name, place, (), adopts=True)
    if is_pytransitions(body):
        return PytransitionsBuilder(name, place)
    if is_python_statemachine(body):
        return PythonStatemachineBuilder(name, place)
    return MachineBuilder(name, place, adopts=True)


def _state_machine(lines: Sequence[Line], builder: MachineBuilder) -> Machine:
    last = None
    for line in lines:
        place, text = line
        if transition := _TRANSITION.fullmatch(text):
            builder.connect(transition[1], transition[2], _decoded(transition[3]), place)
            if re.search(r";\s*\S", _ENTITY.sub("", transition[3] or "")):
                drawn = f"{transition[1]} --> {transition[2]} : {_decoded(transition[3]).strip()}"
                builder.machine.remarks.append(Remark("semicolon", drawn, place))
        elif state := _STATE.fullmatch(text):
            title, stereotype = _decoded(state["title"]), state["stereotype"] or ""
            last = builder.declare(state["id"], place, title, stereotype)
            builder.describe(last, _decoded(state["body"]), place)
            if state["open"] and not state["shut"]:
                builder.open(last, place)
        elif text == "{" and last:
            builder.open(last, place)
        elif text == "}":
            builder.close(line)
        elif text == "--":
            builder.next_region()
        elif "->" not in text.partition(":")[0] and (body := _BODY.fullmatch(text)):
            vertex = (builder.declare if body[2] is None else builder.mention)(body[1], place)
            builder.describe(vertex, _decoded(body[2]), place)
        else:
            hint = "write A --> B : trigger [guard] / action, with no spaces in a name"
            raise unreadable(line, hint)
    return builder.finish()


def _interaction(lines: Sequence[Line], name: str, place: Place) -> Interaction:
    builder, destroyed = InteractionBuilder(name, place), list[str]()
    created: str | None = None
    for line in lines:
        place, text = line
        word, _, tail = text.partition(" ")
        if lifeline := _LIFELINE.fullmatch(text):
            builder.lifeline(lifeline[2], _decoded(lifeline[3]).strip('"'))
            created = lifeline[2] if lifeline[1] else created
        elif fragment := _FRAGMENT.fullmatch(text):
            operator = None if fragment[1] in ("rect", "box") else fragment[1].removesuffix("_over")
            builder.open(operator, _decoded(fragment[2]), place)
        elif word in ("else", "and", "option"):
            builder.next_operand(_decoded(tail), line)
        elif text == "end":
            builder.close(line)
        elif word == "destroy":
            destroyed.append(tail.strip())
        elif message := _MESSAGE.fullmatch(text):
            sender, shaft, head, receiver, label = message.groups()
            sort: MessageSort = "reply" if shaft == "--" else "synchronous"
            sort, receiver = "asynchronous" if head == ")" else sort, receiver.rstrip()
            sort = "create" if receiver == created else "destroy" if receiver in destroyed else sort
            builder.send(sender, receiver, _decoded(label), sort, place)
            for ended in (id for id in destroyed if id != receiver):
                builder.destroy(ended, place)
            created, destroyed = None, []
        else:
            raise unreadable(line, "write A->>B: message")
    return builder.finish()
