"""Diagrams as one picture. Graphviz lays out the machines; a sequence needs no layout."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import count
from typing import NamedTuple

from casewright.core.diagnostics import refusal
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.statecharts.diagrams import (
    Fragment,
    Interaction,
    Machine,
    Message,
    Operand,
    Vertex,
)
from casewright.reports.characters import printable, width

_FONT, _LETTER, _ROW = "Helvetica, Arial, sans-serif", 7, 32
_MOST_ARROWS = 1000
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
        pictures.insert(0, _Picture(_LETTER * len(caveat) * 1.3, 0, _words(4, 16, caveat)))
    return _stacked(pictures).encode()


def picture(machine: Machine, marks: Marks | None = None) -> str:
    """Each vertex has the class `v` and its number; and each arrow likewise, with `a`."""
    return _stacked([_machine(machine, marks)])


def sequence_picture(interaction: Interaction) -> str:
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
    """Graphviz measures East Asian text as half as wide as it is, so spaces make room."""
    own = (printable(each) for text in lines for each in text.split("\n"))
    padded = ((pad := " " * (width(each) - len(each))) + each + pad for each in own)
    safe = (each.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for each in padded)
    return '"{}"'.format("\\n".join(safe))


def _machine(machine: Machine, marks: Marks | None = None) -> _Picture:
    try:
        import pygraphviz
    except ImportError:
        raise refusal(
            "installation", "a picture needs pygraphviz", hint="pip install 'casewright[draw]'"
        ) from None
    if len(machine.transitions) > _MOST_ARROWS:
        raise refusal(
            "too-large", f"{machine.name} has more than {_MOST_ARROWS:,} arrows", hint="write .puml"
        )
    svg = (
        pygraphviz.AGraph(string="\n".join(_dot(machine, marks or {})))
        .draw(format="svg", prog="dot")
        .decode()
    )
    box = re.search(r'viewBox="\S+ \S+ (\S+) (\S+)"[^>]*>(.*)</svg>', svg, re.DOTALL)
    assert box
    return _Picture(
        float(box[1]), float(box[2]), re.sub(r' id="\w+"|<title>.*?</title>|<!--.*?-->', "", box[3])
    )


def _dot(machine: Machine, marks: Marks) -> Iterator[str]:
    numbers = {each: at for at, each in enumerate(machine.vertices)}
    children, regions = machine.children(), machine.regions()
    bodies = {
        v: [f"{word} / {e}" for word in ("entry", "do", "exit") for e in getattr(v, word)]
        for v in numbers
    }
    for transition in (transition for transition in machine.transitions if transition.internal):
        bodies[transition.source].append(
            f"{transition.label} {marks.get(transition.serial, '')}".rstrip()
        )

    def vertex(each: Vertex) -> Iterator[str]:
        node = f"v{numbers[each]}"
        name = f"{each.name} {marks.get(each.serial, '')}".rstrip()
        text = _quoted(name, *bodies[each], *(f"{e} / defer" for e in each.defers))
        if each in regions:
            yield f"subgraph cluster_{node} {{ label={text}; style=rounded; class={node};"
            yield from (f"{node} [shape=point style=invis];", *inside(each), "}")
        elif each.kind in _LETTERS:
            yield f'{node} [{_RING} label="{_LETTERS[each.kind]}"];'
        else:
            yield f"{node} [class={node} {_SHAPES.get(each.kind, f'label={text}')}];"

    def inside(owner: Vertex | None) -> Iterator[str]:
        own = regions.get(owner, [])
        for region in own:
            lines = [line for each in children[region] for line in vertex(each)]
            name = f"cluster_{numbers[owner] if owner else 'top'}_{region.number}"
            framed = (f'subgraph {name} {{ label=""; style=dashed;', *lines, "}")
            yield from framed if len(own) > 1 else lines

    font = f'fontname="{_FONT}" fontsize=11'
    yield f"digraph {{ graph [compound=true labelloc=t label={_quoted(machine.name)} {font}];"
    yield f'node [shape=box style="rounded,filled" fillcolor="#eef3f8" {font}];'
    yield f"edge [arrowhead=vee {font}];"
    yield from inside(None)
    for at, transition in (each for each in enumerate(machine.transitions) if not each[1].internal):
        ends = (
            ("ltail", transition.source, transition.target),
            ("lhead", transition.target, transition.source),
        )
        clips = " ".join(
            f"{side}=cluster_v{numbers[own]}"
            for side, own, other in ends
            if own in regions and own not in other.lineage
        )
        label = _quoted(f" {transition.label} {marks.get(transition.serial, '')}")
        look = f"class=a{at} label={label} {clips}"
        yield f"v{numbers[transition.source]} -> v{numbers[transition.target]} [{look}];"
    yield "}"


def _words(x: float, y: float, text: str, anchor: str = "start") -> str:
    look = f'text-anchor="{anchor}" stroke="none" fill="black"'
    return f'<text x="{x:g}" y="{y:g}" {look}>{escape(printable(text))}</text>'


def _sequence(interaction: Interaction) -> _Picture:
    names = [*dict.fromkeys(interaction.lifelines)]
    texts = [*names, *(message.text for message in interaction.messages)]
    gap = min(400, _LETTER * max(map(width, texts), default=0) + 30)
    x = {name: gap * (at + 0.5) + 40 for at, name in enumerate(names)}
    right = gap * (len(names) + 0.5) + 40
    parts, rows = list[str](), count(3 * _ROW, _ROW)

    def message(step: Message, y: int) -> str:
        start, end = x.get(step.sender or "", 10), x.get(step.receiver or "", right - 10)
        route = f"M{start} {y}h24v10h-24" if start == end else f"M{start} {y}H{end}"
        back, tip = 8 if end <= start else -8, y + 10 * (start == end)
        dashes = ' stroke-dasharray="5 3"' * (step.sort == "reply")
        head = (
            f'<path d="M{end + back} {tip - 4}L{end} {tip}L{end + back} {tip + 4}"'
            + ' fill="black"' * (step.sort == "synchronous")
        )
        return (
            f'<path d="{route}"{dashes}/>{head}/>{_words(min(start, end) + 10, y - 5, step.text)}'
        )

    def draw(operand: Operand, margin: int) -> None:
        for step in operand.steps:
            top = next(rows)
            if isinstance(step, Message):
                parts.append(message(step, top))
                continue
            title = step.operator if isinstance(step, Fragment) else f"ref {step.name}"
            for at, each in enumerate(step.operands if isinstance(step, Fragment) else [Operand()]):
                y = next(rows) if at else top
                parts.append(
                    f'<path d="M{margin} {y - 16}H{right - margin}" stroke-dasharray="3 3"/>'
                )
                caption = [title] * (not at) + [f"[{each.guard}]"] * bool(each.guard)
                parts.append(_words(margin + 4, y - 3, " ".join(caption)))
                draw(each, margin + 5)
            size = f'width="{right - 2 * margin}" height="{next(rows) - top}"'
            parts.append(f'<rect x="{margin}" y="{top - 16}" {size}/>')

    draw(interaction.body, 4)
    bottom = next(rows)
    for name, at in x.items():
        half = _LETTER * width(name) / 2 + 8
        parts.append(f'<path d="M{at} 56V{bottom}" stroke="#888" stroke-dasharray="4 4"/>')
        parts.append(
            f'<rect x="{at - half}" y="30" width="{2 * half}" height="26" fill="#eef3f8"/>'
        )
        parts.append(_words(at, 47, name, "middle"))
    look = f'font-family="{_FONT}" font-size="12" fill="none" stroke="black"'
    return _Picture(
        right, bottom, f"<g {look}>{_words(4, 16, interaction.name)}{''.join(parts)}</g>"
    )
