"""State machines and sequence diagrams as they are drawn, whichever tool drew them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from casewright.core.diagnostics import Place, SourceText

VertexKind = Literal[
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
MessageSort = Literal["synchronous", "asynchronous", "reply", "create", "destroy"]
CALLS = ("synchronous", "asynchronous")
"""The sorts of message that a machine needs a trigger for."""
HISTORIES = ("shallow history", "deep history")
DEFAULT_NAMES: dict[VertexKind, str] = {
    "initial": "[*]",
    "final": "[*]",
    "shallow history": "[H]",
    "deep history": "[H*]",
}
"""The name that an unnamed vertex of each kind is given, which is PlantUML's sign for it."""
INVOKE, START, CANCEL = "platform.invoke", "platform.start", "platform.cancel"
"""SCXML's own events: the end of a macrostep, and the start and end of an invoked machine."""
_SERIALS = itertools.count()
"""A vertex or a transition keeps its number in a copy, and in another process."""


class Region(NamedTuple):
    owner: Vertex | None
    """The composite state that it belongs to, or None for a top-level region."""
    number: int = 0


@dataclass(eq=False, slots=True)
class Vertex:
    """A state or a pseudostate."""

    id: str
    """Unique within its machine, unlike `name`."""
    name: str
    kind: VertexKind
    region: Region
    place: Place
    entry: list[str] = field(default_factory=list)
    do: list[str] = field(default_factory=list)
    exit: list[str] = field(default_factory=list)
    defers: list[str] = field(default_factory=list)
    descriptions: list[str] = field(default_factory=list)
    submachine: str | None = None
    """The name of the machine inside it. It is empty if the drawing has not chosen one yet."""
    invariant: str | None = None
    is_parallel: bool = False
    """Whether it is SCXML's `<parallel>`, each of whose regions holds one state."""
    serial: int = field(default_factory=_SERIALS.__next__)

    @property
    def parent(self) -> Vertex | None:
        return self.region.owner

    @property
    def lineage(self) -> list[Vertex]:
        """This vertex followed by its ancestors, innermost first."""
        chain = [self]
        while parent := chain[-1].parent:
            chain.append(parent)
        return chain

    def __repr__(self) -> str:
        return self.id


def are_concurrent(first: Vertex, second: Vertex) -> bool:
    """Whether two vertices lie in different regions of one state, or of the top."""
    pairs = zip(reversed(first.lineage), reversed(second.lineage), strict=False)
    return next((a.region != b.region for a, b in pairs if a is not b), False)


class Label(NamedTuple):
    """The text on a transition, split as `triggers [guard] / action`."""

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
    """Whether it stays inside the composite state that is its source or its target."""
    drawn: bool = True
    """False if the file only implies it."""
    rank: int | None = None
    """Its place among the transitions of its source that are tried in order. None comes last."""
    caption: Label | None = None
    """The label as its file has it, if `label` spells out more than that."""
    serial: int = field(default_factory=_SERIALS.__next__)

    @property
    def shown(self) -> Label:
        return self.caption or self.label

    def __str__(self) -> str:
        ends = self.source.name if self.internal else f"{self.source.name} --> {self.target.name}"
        return f"{ends} : {' '.join(str(self.shown).split())}".removesuffix(" : ")


class Remark(NamedTuple):
    """A use of a notation that has no exact model, or that its tool draws otherwise."""

    notation: str
    """A key of the table `NOTATIONS`."""
    element: str
    place: Place


@dataclass(eq=False, slots=True)
class Reception:
    """What a machine does on taking an event, before any transition that the event fires."""

    event: str
    action: str
    place: Place


@dataclass(eq=False, slots=True)
class Machine:
    """A state machine as drawn, with its labels still as text."""

    name: str
    place: Place
    vertices: list[Vertex] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    ordered: bool = False
    """Whether it follows SCXML's algorithm, in which document order breaks every tie."""
    falls_through: bool = False
    """Whether an event goes on to later transitions after an internal one, as in StateSmith."""
    unbounded: bool = False
    """Whether its notation sets no limit to its queue, as in SCXML."""
    language: Literal["c", "javascript"] = "c"
    """The language of its guards and actions."""
    initial_values: dict[str, str] = field(default_factory=dict)
    receptions: list[Reception] = field(default_factory=list)
    is_invoked: bool = False
    """Whether it runs only from the event `START` to `CANCEL`, which another machine sends."""
    sessions: dict[str, Machine] = field(default_factory=dict, repr=False)
    """The machine that each target of `send e to TARGET` stands for, such as `#_parent`."""
    own_events: set[str] = field(default_factory=set)
    """The triggers that never come from outside, even if no machine sends them."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """For a prefix such as `door.`, the trigger that stands for the other events that have it."""
    hidden: set[str] = field(default_factory=set)
    """The variables that its reader added, which no test can see."""
    defined_by: dict[str, list[str]] = field(default_factory=dict)
    """For a variable, the hidden ones that must all be true for it to have a value."""
    declarations: list[SourceText] = field(default_factory=list)
    """The C declarations in its own file, such as `uint8_t n`. `volatile` marks an input."""
    missing_files: list[Remark] = field(default_factory=list)
    """The files that it includes and that could not be read. They may hold more of it."""

    def children(self) -> dict[Region, list[Vertex]]:
        """The vertices directly inside each region."""
        children: dict[Region, list[Vertex]] = {}
        for vertex in self.vertices:
            children.setdefault(vertex.region, []).append(vertex)
        return children

    def regions(self) -> dict[Vertex | None, list[Region]]:
        """The regions of each composite state, and under None of the top, in the order drawn."""
        regions: dict[Vertex | None, list[Region]] = {}
        for region in sorted(self.children(), key=lambda region: region.number):
            regions.setdefault(region.owner, []).append(region)
        return regions


@dataclass(frozen=True, slots=True)
class Message:
    sender: str | None
    """A lifeline, or None for the outside of the diagram. The same holds for `receiver`."""
    receiver: str | None
    text: str
    sort: MessageSort
    place: Place


@dataclass(frozen=True, slots=True)
class InteractionUse:
    """A `ref` frame, which stands for the sequence diagram of that name."""

    name: str
    place: Place

    def __str__(self) -> str:
        return f"ref {self.name}"


@dataclass(frozen=True, slots=True)
class StateInvariant:
    """A state or a condition that must hold of a lifeline before the next message."""

    lifeline: str | None
    text: str
    place: Place

    def __str__(self) -> str:
        return f"{{{self.text.strip('{}')}}}"


@dataclass(frozen=True, slots=True)
class Destruction:
    """The cross that ends a lifeline."""

    lifeline: str
    place: Place

    def __str__(self) -> str:
        return f"destroy {self.lifeline}"


@dataclass(frozen=True, slots=True)
class TimeConstraint:
    """A delay between messages, as in `5 s later`; or in braces, a constraint on other times."""

    text: str
    place: Place

    def __str__(self) -> str:
        return f"...{self.text}..."


@dataclass(eq=False, slots=True)
class InteractionOperand:
    """One compartment of a combined fragment, or the body of a whole sequence diagram."""

    guard: str = ""
    steps: list[InteractionStep] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Fragment:
    """A combined fragment, such as `alt`, `opt`, `loop` or `par`."""

    operator: str
    place: Place
    operands: list[InteractionOperand] = field(default_factory=list)


InteractionStep = (
    Message | InteractionUse | Fragment | StateInvariant | Destruction | TimeConstraint
)


@dataclass(eq=False, slots=True)
class Interaction:
    """A sequence diagram as drawn."""

    name: str
    place: Place
    lifelines: list[str] = field(default_factory=list)
    body: InteractionOperand = field(default_factory=InteractionOperand)
    aliases: dict[str, str] = field(default_factory=dict)
    """For a lifeline, the name by which its file refers to it."""

    def steps(self) -> Iterator[InteractionStep]:
        """Every step, at any depth, from top to bottom."""
        pending = self.body.steps[::-1]
        while pending:
            yield (step := pending.pop())
            if isinstance(step, Fragment):
                pending += [step for operand in step.operands for step in operand.steps][::-1]

    @property
    def messages(self) -> Sequence[Message]:
        return [step for step in self.steps() if isinstance(step, Message)]


Diagram = Machine | Interaction
