"""Diagrams as one picture. Graphviz lays out the machines; a sequence needs no layout."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import count
from typing import NamedTuple

from casewright.core.diagnostics import refusal
from casewright.formats.text_escaping import printable, width
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.statecharts import diagrams as uml

_FONT, _LETTER, _ROW = "Helvetica, Arial, sans-serif", 7, 32
_MOST_TRANSITIONS = 1000
_DOT = 'shape=circle style=filled fillcolor=black label="" width=0.16'
_RING = 'shape=circle style="" fixedsize=true width=0.3'
_BAR = 'shape=box style=filled fillcolor=black label="" width=0.7 height=0.06'
_SHAPES = {
    "initial": _DOT,
    "junction": _DOT,
    "final": _DOT.replace("circle", "doublecircle"),
    "choice": 'shape=diamond style="" label="" width=0.3 height=0.3',
    "fork": _BAR,
    "join": _BAR,
}
_LETTERS = {
    "shallow history": "H",
    "deep history": "H*",
    "entry point": "",
    "exit point": "×",
    "terminate": "×",
}

Marks = Mapping[int, str]
"""Signs to write after the labels of the parts that have these serial numbers."""


class _Picture(NamedTuple):
    width: float
    height: float
    content: str


def render(result: Result, options: ReportOptions) -> bytes:
    assert result.design
    pictures = [*map(_machine, result.design.machines), *map(_sequence, result.design.interactions)]
    if caveat := result.design.caveat:
        pictures.insert(0, _Picture(_LETTER * len(caveat) * 1.3, 0, _text(4, 16, caveat)))
    return _stacked(pictures).encode()


def picture(machine: uml.Machine, marks: Marks | None = None) -> str:
    """A machine as SVG. Vertex number n has the CSS class `vn`, and transition n has `an`."""
    return _stacked([_machine(machine, marks)])


def sequence_picture(interaction: uml.Interaction) -> str:
    return _stacked([_sequence(interaction)])


def _stacked(pictures: Sequence[_Picture]) -> str:
    top, parts = 0.0, []
    for picture in pictures:
        parts.append(f'<g transform="translate(0 {top:g})">{picture.content}</g>')
        top += picture.height + _ROW
    wide = max(picture.width for picture in pictures)
    size = f'width="{wide:g}" height="{top:g}" viewBox="0 0 {wide:g} {top:g}"'
    paper = '<rect width="100%" height="100%" fill="white"/>'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size}>'
    return "\n".join((opening, paper, *parts, "</svg>\n"))


def _quoted(*lines: str) -> str:
    """The lines as a DOT string, padded since Graphviz takes East Asian text for half as wide."""
    split = (printable(line) for text in lines for line in text.split("\n"))
    padded = ((pad := " " * (width(line) - len(line))) + line + pad for line in split)
    safe = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in padded)
    return '"{}"'.format("\\n".join(safe))


def _machine(machine: uml.Machine, marks: Marks | None = None) -> _Picture:
    try:
        import pygraphviz
    except ImportError:
        hint = "pip install 'casewright[draw]'"
        raise refusal("installation", "a picture needs pygraphviz", hint=hint) from None
    if len(machine.transitions) > _MOST_TRANSITIONS:
        message = f"{machine.name} has more than {_MOST_TRANSITIONS:,} transitions"
        raise refusal("too-large", message, hint="write .puml")
    graph = pygraphviz.AGraph(string="\n".join(_dot(machine, marks or {})))
    svg = graph.draw(format="svg", prog="dot").decode()
    box = re.search(r'viewBox="\S+ \S+ (\S+) (\S+)"[^>]*>(.*)</svg>', svg, re.DOTALL)
    assert box
    content = re.sub(r' id="\w+"|<title>.*?</title>|<!--.*?-->', "", box[3])
    return _Picture(float(box[1]), float(box[2]), content)


def _dot(machine: uml.Machine, marks: Marks) -> Iterator[str]:
    numbers = {vertex: index for index, vertex in enumerate(machine.vertices)}
    children, regions = machine.children(), machine.regions()
    bodies = {
        v: [f"{word} / {action}" for word in ("entry", "do", "exit") for action in getattr(v, word)]
        for v in numbers
    }

    def marked(text: object, part: uml.Vertex | uml.Transition) -> str:
        return f"{text} {marks.get(part.serial, '')}"

    for transition in machine.transitions:
        if transition.internal:
            bodies[transition.source].append(marked(transition.shown, transition).rstrip())

    def statements(vertex: uml.Vertex) -> Iterator[str]:
        node, name = f"v{numbers[vertex]}", marked(vertex.name, vertex).rstrip()
        text = _quoted(name, *bodies[vertex], *(f"{event} / defer" for event in vertex.defers))
        if vertex in regions:
            yield f"subgraph cluster_{node} {{ label={text}; style=rounded; class={node};"
            yield from (f"{node} [shape=point style=invis];", *inside(vertex), "}")
        elif vertex.kind in _LETTERS:
            yield f'{node} [{_RING} label="{_LETTERS[vertex.kind]}"];'
        else:
            yield f"{node} [class={node} {_SHAPES.get(vertex.kind, f'label={text}')}];"

    def inside(owner: uml.Vertex | None) -> Iterator[str]:
        for region in regions.get(owner, []):
            lines = [line for vertex in children[region] for line in statements(vertex)]
            name = f"cluster_{numbers[owner] if owner else 'top'}_{region.number}"
            framed = (f'subgraph {name} {{ label=""; style=dashed;', *lines, "}")
            yield from framed if len(regions[owner]) > 1 else lines

    font = f'fontname="{_FONT}" fontsize=11'
    yield f"digraph {{ graph [compound=true labelloc=t label={_quoted(machine.name)} {font}];"
    yield f'node [shape=box style="rounded,filled" fillcolor="#eef3f8" {font}];'
    yield f"edge [arrowhead=vee {font}];"
    yield from inside(None)
    for index, transition in enumerate(machine.transitions):
        if transition.internal:
            continue
        source, target = transition.source, transition.target
        clips = " ".join(
            f"{side}=cluster_v{numbers[end]}"
            for side, end, other in (("ltail", source, target), ("lhead", target, source))
            if end in regions and end not in other.lineage
        )
        label = _quoted(f" {marked(transition.shown, transition)}")
        yield f"v{numbers[source]} -> v{numbers[target]} [class=a{index} label={label} {clips}];"
    yield "}"


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    look = f'text-anchor="{anchor}" stroke="none" fill="black"'
    return f'<text x="{x:g}" y="{y:g}" {look}>{escape(printable(text))}</text>'


def _sequence(interaction: uml.Interaction) -> _Picture:
    names = [*dict.fromkeys(interaction.lifelines)]
    texts = [*names, *(message.text for message in interaction.messages)]
    gap = min(400, _LETTER * max(map(width, texts), default=0) + 30)
    x = {name: gap * (index + 0.5) + 40 for index, name in enumerate(names)}
    right = gap * (len(names) + 0.5) + 40
    parts, rows = list[str](), count(3 * _ROW, _ROW)

    def message(step: uml.Message, y: int) -> str:
        start, end = x.get(step.sender or "", 10), x.get(step.receiver or "", right - 10)
        route = f"M{start} {y}h24v10h-24" if start == end else f"M{start} {y}H{end}"
        back, tip = 8 if end <= start else -8, y + 10 * (start == end)
        dashes = ' stroke-dasharray="5 3"' * (step.sort == "reply")
        fill = ' fill="black"' * (step.sort == "synchronous")
        head = f'<path d="M{end + back} {tip - 4}L{end} {tip}L{end + back} {tip + 4}"{fill}/>'
        return f'<path d="{route}"{dashes}/>{head}{_text(min(start, end) + 10, y - 5, step.text)}'

    def draw(operand: uml.InteractionOperand, margin: int) -> None:
        for step in operand.steps:
            top = next(rows)
            if isinstance(step, uml.Message):
                parts.append(message(step, top))
                continue
            title = step.operator if isinstance(step, uml.Fragment) else str(step)
            operands = (
                step.operands if isinstance(step, uml.Fragment) else [uml.InteractionOperand()]
            )
            for index, branch in enumerate(operands):
                y = next(rows) if index else top
                rule = f"M{margin} {y - 16}H{right - margin}"
                parts.append(f'<path d="{rule}" stroke-dasharray="3 3"/>')
                caption = [title] * (not index) + [f"[{branch.guard}]"] * bool(branch.guard)
                parts.append(_text(margin + 4, y - 3, " ".join(caption)))
                draw(branch, margin + 5)
            size = f'width="{right - 2 * margin}" height="{next(rows) - top}"'
            parts.append(f'<rect x="{margin}" y="{top - 16}" {size}/>')

    draw(interaction.body, 4)
    bottom = next(rows)
    for name, centre in x.items():
        half = _LETTER * width(name) / 2 + 8
        parts += [
            f'<path d="M{centre} 56V{bottom}" stroke="#888" stroke-dasharray="4 4"/>',
            f'<rect x="{centre - half}" y="30" width="{2 * half}" height="26" fill="#eef3f8"/>',
            _text(centre, 47, name, "middle"),
        ]
    look = f'font-family="{_FONT}" font-size="12" fill="none" stroke="black"'
    content = _text(4, 16, interaction.name) + "".join(parts)
    return _Picture(right, bottom, f"<g {look}>{content}</g>")
