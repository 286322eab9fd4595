"""Builds diagrams from a text that names its elements as it goes, as PlantUML and Mermaid do."""

import re
from collections import Counter

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.model.statecharts.diagrams import (
    DEFAULT_NAMES,
    Destruction,
    Fragment,
    Interaction,
    InteractionStep,
    InteractionUse,
    Machine,
    Message,
    MessageSort,
    Operand,
    Region,
    Transition,
    Vertex,
    VertexKind,
)
from casewright.sources.statecharts.readers.labels import display_text, parse_label
from casewright.sources.statecharts.readers.state_bodies import StateBodyReader

Line = tuple[Place, str]

STEREOTYPES: dict[str, VertexKind] = {
    "choice": "choice",
    "junction": "junction",
    "fork": "fork",
    "join": "join",
    "start": "initial",
    "end": "final",
    "history": "shallow history",
    "history*": "deep history",
    "entrypoint": "entry point",
    "exitpoint": "exit point",
    "inputpin": "entry point",
    "outputpin": "exit point",
    "terminate": "terminate",
}


def too_deep(place: Place) -> InputError:
    """The error for a diagram that is nested beyond the limit."""
    message = f"the diagram is nested more than {limits.DIAGRAM_NESTING} deep"
    return refusal("too-large", message, place, "move parts of it into diagrams of their own")


def unreadable(line: Line, hint: str) -> InputError:
    """The syntax error for a line that is not understood."""
    return refusal("syntax", f"this line is not understood: {line[1][:80]}", line[0], hint)


class MachineBuilder:
    """Builds a state machine from statements that name its states as they go.

    A state is where it is first declared; or if it never is, where it is first mentioned.
    """

    def __init__(self, name: str, place: Place, *, adopts: bool) -> None:
        """If it `adopts`, a composite state takes in any state of the top that it mentions."""
        self.machine, self._adopts = Machine(name, place), adopts
        self._vertices: dict[str, Vertex] = {}
        self._declared: set[Vertex] = set()
        self._open = [Region(None)]
        self._bodies = StateBodyReader(self.machine)

    def _move(self, vertex: Vertex, region: Region) -> None:
        if vertex not in (region.owner.lineage if region.owner else ()):
            vertex.region = region

    def mention(
        self, id: str, place: Place, kind: VertexKind = "state", region: Region | None = None
    ) -> Vertex:
        """The vertex with this id, created if it is new. `Outer.Inner` names a substate."""
        here, (outer, _, inner) = region or self._open[-1], id.rpartition(".")
        if not (region or self._adopts or id in self._vertices) and outer in self._vertices:
            known = self._vertices.get(inner)
            id = inner if not known or known.parent is self._vertices[outer] else id
            self._declared.add(self.mention(id, place, kind, Region(self._vertices[outer])))
        if not (vertex := self._vertices.get(id)):
            vertex = self._vertices[id] = Vertex(id, DEFAULT_NAMES.get(kind, id), kind, here, place)
            self.machine.vertices.append(vertex)
        elif self._adopts and not vertex.parent and vertex not in self._declared and here.owner:
            self._move(vertex, here)
        return vertex

    def declare(
        self, id: str, place: Place, title: str | None = None, stereotype: str = ""
    ) -> Vertex:
        """The vertex with this id, moved into the open region if this is its first declaration."""
        vertex = self.mention(id, place)
        if vertex not in self._declared:
            self._move(vertex, self._open[-1])
            self._declared.add(vertex)
        vertex.name = display_text(title) if title else vertex.name
        vertex.kind = STEREOTYPES.get(stereotype.lower(), vertex.kind)
        return vertex

    def open(self, state: Vertex, place: Place) -> None:
        if len(self._open) > limits.DIAGRAM_NESTING:
            raise too_deep(place)
        self._open.append(Region(state))

    def next_region(self) -> None:
        self._open[-1] = Region(self._open[-1].owner, self._open[-1].number + 1)

    def close(self, line: Line) -> None:
        if len(self._open) == 1:
            raise unreadable(line, "no state is open here")
        self._open.pop()

    def describe(self, vertex: Vertex, text: str, place: Place) -> None:
        self._bodies.read(vertex, text, place)

    def _end(self, text: str, place: Place, *, leaves: bool) -> Vertex:
        """The vertex at one end of a transition, which may be `[*]`, `[H]` or `State[H*]`."""
        owner, _, mark = text.partition("[")
        kinds: dict[str, VertexKind] = {
            "*]": "initial" if leaves else "final",
            "H]": "shallow history",
            "H*]": "deep history",
        }
        if not (kind := kinds.get(mark.upper())):
            return self.mention(text.strip('"'), place)
        region = Region(self.mention(owner, place)) if owner else self._open[-1]
        return self.mention(f"{region.owner or ''}[{kind} {region.number}]", place, kind, region)

    def connect(self, source: str, target: str, label: str, place: Place) -> None:
        start, end = self._end(source, place, leaves=True), self._end(target, place, leaves=False)
        is_unplaced = end.kind == "state" and not end.parent and end not in self._declared
        if start.kind == "initial" and is_unplaced:
            self._move(end, start.region)
        before, local, after = label.partition("<<local>>")
        parts, stays = parse_label(before + after, place), bool(local) and start in end.lineage[1:]
        self.machine.transitions.append(Transition(start, end, parts, place, local=stays))

    def finish(self) -> Machine:
        """The machine, with forks told from joins, and `if x` after a choice read as a guard."""
        if unclosed := self._open[-1].owner:
            message = f"the state {unclosed.name} is never closed"
            raise refusal("syntax", message, unclosed.place, "add '}'")
        outgoing = Counter(transition.source for transition in self.machine.transitions)
        incoming = Counter(transition.target for transition in self.machine.transitions)
        for vertex in self.machine.vertices:  # Both are drawn as a bar, and people use either word.
            if vertex.kind in ("fork", "join") and (outgoing[vertex] > 1) != (incoming[vertex] > 1):
                vertex.kind = "fork" if outgoing[vertex] > 1 else "join"
        for transition in self.machine.transitions:
            label = transition.label
            words = re.fullmatch(r"(?i)if\b\s*(.+)|(else)", " || ".join(label.triggers))
            if words and transition.source.kind == "choice" and not label.guard:
                transition.label = label._replace(triggers=(), guard=words[1] or words[2])
        return self.machine


class InteractionBuilder:
    """Builds a sequence diagram from its statements, in order."""

    def __init__(self, name: str, place: Place) -> None:
        self.interaction = Interaction(name, place)
        self._titles: dict[str, str] = {}
        self._open: list[Fragment | None] = []
        """The frames that are not yet closed, with None for one that only decorates."""

    def lifeline(self, id: str, title: str | None = None) -> str:
        """The title of the lifeline with this id, which is added if it is new."""
        if (id := id.strip('"')) not in self._titles:
            self._titles[id] = display_text(title or id)
            self.interaction.lifelines.append(self._titles[id])
            self.interaction.aliases[self._titles[id]] = id
        return self._titles[id]

    def _add(self, step: InteractionStep) -> None:
        inner = next(filter(None, reversed(self._open)), None)
        (inner.operands[-1] if inner else self.interaction.body).steps.append(step)

    def send(
        self, sender: str | None, receiver: str | None, text: str, sort: MessageSort, place: Place
    ) -> None:
        source, target = (self.lifeline(end) if end else None for end in (sender, receiver))
        self._add(Message(source, target, display_text(text), sort, place))

    def refer(self, name: str, place: Place) -> None:
        self._add(InteractionUse(display_text(name), place))

    def destroy(self, id: str, place: Place) -> None:
        self._add(Destruction(self.lifeline(id), place))

    def open(self, operator: str | None, guard: str, place: Place) -> None:
        if len(self._open) >= limits.DIAGRAM_NESTING:
            raise too_deep(place)
        fragment = Fragment(operator, place, [Operand(display_text(guard))]) if operator else None
        if fragment:
            self._add(fragment)
        self._open.append(fragment)

    def next_operand(self, guard: str, line: Line) -> None:
        if not self._open:
            raise unreadable(line, "it belongs inside alt or par")
        if fragment := self._open[-1]:
            fragment.operands.append(Operand(display_text(guard)))

    def close(self, line: Line) -> None:
        if not self._open:
            raise unreadable(line, "no fragment is open here")
        self._open.pop()

    def finish(self) -> Interaction:
        if unclosed := next(filter(None, self._open), None):
            message = f"this {unclosed.operator} is never closed"
            raise refusal("syntax", message, unclosed.place, "add 'end'")
        return self.interaction
