"""State machines and sequence diagrams as they are drawn, whichever tool drew them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from casewright.core.diagnostics import Place

Kind = Literal[
    "state",
    "initial",
    "final",
    "choice",
    "junction",
    "fork",
    "join",
    "shallow history",
    "deep history",
    "entry point",
    "exit point",
    "terminate",
]
Sort = Literal["synchronous", "asynchronous", "reply"]
HISTORIES = ("shallow history", "deep history")
MARKS: dict[Kind, str] = {
    "initial": "[*]",
    "final": "[*]",
    "shallow history": "[H]",
    "deep history": "[H*]",
}
"""The names of vertices that have none."""
_SERIALS = itertools.count()
"""A vertex or an arrow keeps its number in a copy, and in another process."""


class Region(NamedTuple):
    owner: Vertex | None
    """None at the top."""
    number: int = 0


@dataclass(eq=False, slots=True)
class Vertex:
    id: str
    """No other vertex of its machine has it."""
    name: str
    kind: Kind
    region: Region
    place: Place
    entry: list[str] = field(default_factory=list)
    do: list[str] = field(default_factory=list)
    exit: list[str] = field(default_factory=list)
    defers: list[str] = field(default_factory=list)
    descriptions: list[str] = field(default_factory=list)
    submachine: str | None = None
    serial: int = field(default_factory=_SERIALS.__next__)

    @property
    def parent(self) -> Vertex | None:
        return self.region.owner

    @property
    def lineage(self) -> list[Vertex]:
        """Itself, and then the states around it."""
        line = [self]
        while parent := line[-1].parent:
            line.append(parent)
        return line

    def __repr__(self) -> str:
        return self.id


class Label(NamedTuple):
    triggers: tuple[str, ...] = ()
    guard: str | None = None
    action: str | None = None

    def __str__(self) -> str:
        parts = (
            " | ".join(self.triggers),
            self.guard and f"[{self.guard}]",
            self.action and f"/ {self.action}",
        )
        return " ".join(filter(None, parts))


@dataclass(eq=False, slots=True)
class Transition:
    source: Vertex
    target: Vertex
    label: Label
    place: Place
    internal: bool = False
    local: bool = False
    """Whether it stays inside its source, a composite state."""
    drawn: bool = True
    """False if the file only implies it."""
    serial: int = field(default_factory=_SERIALS.__next__)

    def __str__(self) -> str:
        ends = self.source.name if self.internal else f"{self.source.name} --> {self.target.name}"
        return f"{ends} : {' '.join(str(self.label).split())}".removesuffix(" : ")


class Remark(NamedTuple):
    """Of notation that is read but not modelled as its author may expect."""

    notation: str
    """A key of `statecharts.notations`."""
    element: str
    place: Place


@dataclass(eq=False, slots=True)
class Machine:
    name: str
    place: Place
    vertices: list[Vertex] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    ordered: bool = False
    """Whether the first arrow drawn wins a tie, and one with no label never waits, as in SCXML."""
    unbounded: bool = False
    """Whether its notation sets no limit to its queue, as in SCXML."""
    initial_values: dict[str, str] = field(default_factory=dict)

    def children(self) -> dict[Region, list[Vertex]]:
        found: dict[Region, list[Vertex]] = {}
        for vertex in self.vertices:
            found.setdefault(vertex.region, []).append(vertex)
        return found

    def regions(self) -> dict[Vertex | None, list[Region]]:
        """Of each state that has any, and of the top, in the order drawn."""
        found: dict[Vertex | None, list[Region]] = {}
        for each in sorted(self.children(), key=lambda region: region.number):
            found.setdefault(each.owner, []).append(each)
        return found


@dataclass(frozen=True, slots=True)
class Message:
    sender: str | None
    """None if it comes from outside the diagram; and so for the receiver."""
    receiver: str | None
    text: str
    sort: Sort
    place: Place


@dataclass(frozen=True, slots=True)
class Reference:
    name: str
    place: Place


@dataclass(eq=False, slots=True)
class Operand:
    guard: str = ""
    steps: list[Message | Reference | Fragment] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Fragment:
    operator: str
    place: Place
    operands: list[Operand] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Interaction:
    name: str
    place: Place
    lifelines: list[str] = field(default_factory=list)
    body: Operand = field(default_factory=Operand)
    remarks: list[Remark] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """For a lifeline, the name by which its file refers to it."""

    def steps(self) -> Iterator[Message | Reference | Fragment]:
        """All of them, at any depth, from top to bottom."""
        pending = self.body.steps[::-1]
        while pending:
            yield (step := pending.pop())
            if isinstance(step, Fragment):
                pending += [step for operand in step.operands for step in operand.steps][::-1]

    @property
    def messages(self) -> Sequence[Message]:
        return [each for each in self.steps() if isinstance(each, Message)]


Diagram = Machine | Interaction
