"""Builds diagrams from a text that names its elements as it goes, as PlantUML and Mermaid do."""

import re
from collections import Counter
from functools import partial, reduce

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.model.statecharts.diagrams import (
    DEFAULT_NAMES,
    Destruction,
    Fragment,
    Interaction,
    InteractionOperand,
    InteractionStep,
    InteractionUse,
    Label,
    Machine,
    Message,
    MessageSort,
    Region,
    TimeConstraint,
    Transition,
    Vertex,
    VertexKind,
)
from casewright.sources.statecharts.readers.labels import display_text, parse_labels, split_rank
from casewright.sources.statecharts.readers.lines import Line, unreadable
from casewright.sources.statecharts.readers.state_bodies import StateBodyReader

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
_HISTORY_LETTERS: dict[str, VertexKind] = {"H": "shallow history", "H*": "deep history"}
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


class MachineBuilder:
    """Builds a state machine from statements that name its states as they go.

    A state is where it is first declared; or if it never is, where it is first mentioned.
    """

    def __init__(
        self, name: str, place: Place, *, adopts: bool = False, nests_by_dots: bool = False
    ) -> None:
        """If it `adopts`, a composite state takes in any state of the top that it mentions.

        If it `nests_by_dots`, `Outer.Inner` names a substate.
        """
        self.machine, self._adopts = Machine(name, place), adopts
        self._nests_by_dots = nests_by_dots
        self._dotted: dict[str, dict[Vertex | None, Vertex]] = {}
        """The states that dotted names made, by the last part of the name and by parent."""
        self._vertices: dict[str, Vertex] = {}
        self._declared: set[Vertex] = set()
        self._lettered: list[Vertex] = []
        """The vertices that are declared with the title `H` or `H*`."""
        self._open = [Region(None)]
        self._bodies = StateBodyReader(self.machine)

    def _move(self, vertex: Vertex, region: Region) -> None:
        if vertex not in (region.owner.lineage if region.owner else ()):
            vertex.region = region

    def mention(
        self, id: str, place: Place, kind: VertexKind = "state", region: Region | None = None
    ) -> Vertex:
        """The vertex with this id, created if it is new."""
        here = region or self._open[-1]
        if self._nests_by_dots and not region and _DOTTED_NAME.fullmatch(id):
            outermost, *inner = id.split(".")
            if len(inner) > limits.DIAGRAM_NESTING:
                raise too_deep(place)
            return reduce(partial(self._substate, place), inner, self.mention(outermost, place))
        if not (vertex := self._known(id, place)):
            vertex = self._add(Vertex(id, DEFAULT_NAMES.get(kind, id), kind, here, place))
        elif self._adopts and not vertex.parent and vertex not in self._declared and here.owner:
            self._move(vertex, here)
        return vertex

    def _add(self, vertex: Vertex) -> Vertex:
        self._vertices[vertex.id] = vertex
        self.machine.vertices.append(vertex)
        return vertex

    def _known(self, id: str, place: Place) -> Vertex | None:
        """The vertex that a name without dots stands for: the nearest, or else the only one."""
        dotted = self._dotted.get(id, {})
        near = (dotted[region.owner] for region in self._open[::-1] if region.owner in dotted)
        if vertex := next(near, None) or self._vertices.get(id):
            return vertex
        if len(dotted) > 1 and not self._open[-1].owner:
            names = " or ".join(vertex.id for vertex in dotted.values())
            raise refusal("syntax", f"several states are called {id}", place, f"write {names}")
        return None if self._open[-1].owner else next(iter(dotted.values()), None)

    def _substate(self, place: Place, parent: Vertex, name: str) -> Vertex:
        if (plain := self._vertices.get(name)) and plain.parent is parent:
            return plain
        if parent not in (dotted := self._dotted.setdefault(name, {})):
            region = next((open for open in self._open if open.owner is parent), Region(parent))
            dotted[parent] = self._add(Vertex(f"{parent.id}.{name}", name, "state", region, place))
            self._declared.add(dotted[parent])
        return dotted[parent]

    def declare(
        self, id: str, place: Place, title: str | None = None, stereotype: str = ""
    ) -> Vertex:
        """The vertex with this id, moved into the open region if this is its first declaration."""
        vertex = self.mention(id, place)
        if vertex not in self._declared:
            self._move(vertex, self._open[-1])
            self._declared.add(vertex)
        vertex.name = display_text(title) if title else vertex.name
        self._bodies.read_title(vertex, title or "", place)
        self._lettered += [vertex] * (title in _HISTORY_LETTERS)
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
        rank, text = split_rank(before + after)
        stays = bool(local) and (start in end.lineage[1:] or end in start.lineage[1:])
        self.machine.transitions += (
            Transition(start, end, parsed, place, local=stays, rank=rank)
            for parsed in parse_labels(text, place)
        )

    def _is_used_as_history(self, vertex: Vertex) -> bool:
        """Whether it is an empty substate, with at most a bare transition to a state beside it."""
        machine = self.machine
        exits = [transition for transition in machine.transitions if transition.source is vertex]
        beside = [v for v in machine.vertices if v.region == vertex.region and v.kind == "state"]
        is_empty = not (vertex.entry or vertex.do or vertex.exit or vertex in machine.regions())
        is_default = all(out.label == Label() and out.target in beside for out in exits)
        is_substate = vertex.kind == "state" and bool(vertex.parent and beside[1:])
        return is_substate and is_empty and is_default and not exits[1:]

    def finish(self) -> Machine:
        """The machine, with forks told from joins, and `if x` after a choice read as a guard."""
        if unclosed := self._open[-1].owner:
            message = f"the state {unclosed.name} is never closed"
            raise refusal("syntax", message, unclosed.place, "add '}'")
        for vertex in filter(self._is_used_as_history, self._lettered):
            vertex.kind = _HISTORY_LETTERS.get(vertex.name, vertex.kind)
        names = Counter(vertex.name for vertex in self.machine.vertices)
        for vertex in self.machine.vertices:
            if vertex.name in self._dotted and names[vertex.name] > 1 and vertex.parent:
                vertex.name = f"{vertex.parent.id}.{vertex.name}"
        outgoing = Counter(transition.source for transition in self.machine.transitions)
        incoming = Counter(transition.target for transition in self.machine.transitions)
        for owner in filter(None, self.machine.regions()):  # On a composite, `<<end>>` is a style.
            owner.kind = "state" if owner.kind == "final" else owner.kind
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

    def constrain_time(self, text: str, place: Place) -> None:
        if shown := display_text(text):
            self._add(TimeConstraint(shown, place))

    def destroy(self, id: str, place: Place) -> None:
        self._add(Destruction(self.lifeline(id), place))

    def open(self, operator: str | None, guard: str, place: Place) -> None:
        if len(self._open) >= limits.DIAGRAM_NESTING:
            raise too_deep(place)
        fragment = (
            Fragment(operator, place, [InteractionOperand(display_text(guard))])
            if operator
            else None
        )
        if fragment:
            self._add(fragment)
        self._open.append(fragment)

    def next_operand(self, guard: str, line: Line) -> None:
        if not self._open:
            raise unreadable(line, "it belongs inside alt or par")
        if fragment := self._open[-1]:
            fragment.operands.append(InteractionOperand(display_text(guard)))

    def close(self, line: Line) -> None:
        if not self._open:
            raise unreadable(line, "no fragment is open here")
        self._open.pop()

    def finish(self) -> Interaction:
        if unclosed := next(filter(None, self._open), None):
            message = f"this {unclosed.operator} is never closed"
            raise refusal("syntax", message, unclosed.place, "add 'end'")
        return self.interaction
