"""Reads the statements of a PlantUML state diagram."""

import re
from collections.abc import Sequence

from casewright.model.statecharts.diagrams import Machine
from casewright.sources.statecharts.readers.builders import MachineBuilder
from casewright.sources.statecharts.readers.lines import Line, unreadable

_ID = r"[^\s\-<>:\[\]{}\"#|]+"
_END = rf'(?:(?:{_ID})?\[[Hh]\*?\]|\[\*\]|{_ID}|"[^"]+")'
_SHAFT = r"-+(?:\[[^\]]*\])?(?:left|right|up|down|le|ri|do|[lrud])?(?:\[[^\]]*\])?-*"
_COLOUR = r"\#++(?:\[\w+\])?[\w\-/|\\]*(?:[.:;][\w.:;]+)?"
_STYLE = rf"(?:\s*(?:<<(?P<stereotype>[^<>]*)>>|{_COLOUR}|(?>\[\[.*?\]\])|\$\w+))*"
_TRANSITION = re.compile(
    rf"(?P<left>{_END})(?:\s*<<[^<>]*>>)?\s*(?:x?(?P<forward>{_SHAFT})>(?:o\s)?|<(?P<back>{_SHAFT}))\s*"
    rf"(?P<right>{_END}){_STYLE}\s*(?::(?P<label>.*))?"
)
_STATE = re.compile(
    rf'(?i)state\s+(?:"(?P<title>[^"]*)"\s+as\s+(?P<id>{_ID})|(?P<first>{_ID})\s+as\s+"(?P<second>[^"]*)"'
    rf'|(?:(?P<word>{_ID})\s+as\s+)?(?P<bare>{_ID})|"(?P<quoted>[^"]+)"){_STYLE}'
    r"\s*(?:(?P<open>\{|begin)\s*(?P<shut>\})?|:(?P<body>.*))?"
)
_BODY = re.compile(rf'({_ID}|"[^"]+")\s*:(.*)')


def read(lines: Sequence[Line], builder: MachineBuilder) -> Machine:
    for line in lines:
        _statement(builder, line)
    return builder.finish()


def _statement(builder: MachineBuilder, line: Line) -> None:
    place, text = line
    if transition := _TRANSITION.fullmatch(text):
        ends = (transition["left"], transition["right"])
        if transition["stereotype"]:
            builder.declare(transition["right"], place, stereotype=transition["stereotype"])
        # A hidden arrow is drawn only to steer the layout.
        if "hidden" not in (transition["forward"] or transition["back"]):
            source, target = ends if transition["forward"] else ends[::-1]
            builder.connect(source, target, transition["label"] or "", place)
    elif state := _STATE.fullmatch(text):
        id = state["id"] or state["first"] or state["bare"] or state["quoted"]
        title = state["title"] or state["second"] or state["word"]
        vertex = builder.declare(id, place, title, (state["stereotype"] or "").strip())
        builder.describe(vertex, state["body"] or "", place)
        if state["open"] and not state["shut"]:
            builder.open(vertex, place)
    elif re.fullmatch(r"(?i)\}|end\s?state", text):
        builder.close(line)
    elif re.fullmatch(r"--+|\|\|+", text):
        builder.next_region()
    elif body := _BODY.fullmatch(text):
        builder.describe(builder.mention(body[1].strip('"'), place), body[2], place)
    else:
        raise unreadable(line, "write A --> B : trigger [guard] / action, with no spaces in a name")
