"""Builds diagrams from a text that names its elements as it goes, as PlantUML and Mermaid do."""

import re
from collections import Counter

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.model.statecharts.diagrams import (
    MARKS,
    Fragment,
    Interaction,
    Kind,
    Machine,
    Message,
    Operand,
    Reference,
    Region,
    Remark,
    Sort,
    Transition,
    Vertex,
)
from casewright.sources.statecharts.readers.bodies import Bodies
from casewright.sources.statecharts.readers.labels import parse_label, shown

Line = tuple[Place, str]

STEREOTYPES: dict[str, Kind] = {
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
    message = f"the diagram is nested more than {limits.DIAGRAM_NESTING} deep"
    return refusal("too-large", message, place, "move parts of it into diagrams of their own")


def unreadable(line: Line, hint: str) -> InputError:
    return refusal("syntax", f"this line is not understood: {line[1][:80]}", line[0], hint)


class MachineSketch:
    """A state is where it is first declared; or if it never is, where it is first mentioned."""

    def __init__(self, name: str, place: Place, *, adopts: bool) -> None:
        """If it `adopts`, a composite state takes in any state of the top that it mentions."""
        self.machine, self._adopts = Machine(name, place), adopts
        self._vertices: dict[str, Vertex] = {}
        self._declared: set[Vertex] = set()
        self._open = [Region(None)]
        self._bodies = Bodies(self.machine)

    def _move(self, vertex: Vertex, region: Region) -> None:
        if vertex not in (region.owner.lineage if region.owner else ()):
            vertex.region = region

    def mention(
        self, id: str, place: Place, kind: Kind = "state", region: Region | None = None
    ) -> Vertex:
        here, (outer, _, inner) = region or self._open[-1], id.rpartition(".")
        if not (region or self._adopts or id in self._vertices) and outer in self._vertices:
            own = self._vertices.get(inner)
            id = inner if not own or own.parent is self._vertices[outer] else id
            self._declared.add(self.mention(id, place, kind, Region(self._vertices[outer])))
        if not (vertex := self._vertices.get(id)):
            vertex = self._vertices[id] = Vertex(id, MARKS.get(kind, id), kind, here, place)
            self.machine.vertices.append(vertex)
        elif self._adopts and not vertex.parent and vertex not in self._declared and here.owner:
            self._move(vertex, here)
        return vertex

    def declare(
        self, id: str, place: Place, title: str | None = None, stereotype: str = ""
    ) -> Vertex:
        vertex = self.mention(id, place)
        if vertex not in self._declared:
            self._move(vertex, self._open[-1])
            self._declared.add(vertex)
        vertex.name = shown(title) if title else vertex.name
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
        owner, _, mark = text.partition("[")
        kinds: dict[str, Kind] = {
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
        if (
            start.kind == "initial"
            and not end.parent
            and end not in self._declared
            and end.kind == "state"
        ):
            self._move(end, start.region)
        before, local, after = label.partition("<<local>>")
        stays = bool(local) and start in end.lineage[1:]
        self.machine.transitions.append(
            Transition(start, end, parse_label(before + after, place), place, local=stays)
        )

    def finish(self) -> Machine:
        if unclosed := self._open[-1].owner:
            raise refusal(
                "syntax", f"the state {unclosed.name} is never closed", unclosed.place, "add '}'"
            )
        leaving = Counter(transition.source for transition in self.machine.transitions)
        arriving = Counter(transition.target for transition in self.machine.transitions)
        for vertex in self.machine.vertices:  # Both are drawn as a bar, and people use either word.
            if vertex.kind in ("fork", "join") and (leaving[vertex] > 1) != (arriving[vertex] > 1):
                vertex.kind = "fork" if leaving[vertex] > 1 else "join"
        for transition in (
            transition
            for transition in self.machine.transitions
            if transition.source.kind == "choice"
        ):
            words = re.fullmatch(r"(?i)if\b\s*(.+)|(else)", " || ".join(transition.label.triggers))
            if words and not transition.label.guard:
                transition.label = transition.label._replace(
                    triggers=(), guard=words[1] or words[2]
                )
        return self.machine


class InteractionSketch:
    def __init__(self, name: str, place: Place) -> None:
        self.interaction = Interaction(name, place)
        self._titles: dict[str, str] = {}
        self._open: list[Fragment | None] = []
        """None for a frame that only decorates."""

    def lifeline(self, id: str, title: str | None = None) -> str:
        if (id := id.strip('"')) not in self._titles:
            self._titles[id] = shown(title or id)
            self.interaction.lifelines.append(self._titles[id])
            self.interaction.aliases[self._titles[id]] = id
        return self._titles[id]

    def _add(self, step: Message | Reference | Fragment) -> None:
        inner = next(filter(None, reversed(self._open)), None)
        (inner.operands[-1] if inner else self.interaction.body).steps.append(step)

    def send(
        self,
        sender: str | None,
        receiver: str | None,
        text: str,
        sort: Sort,
        place: Place,
    ) -> Message:
        first, second = (self.lifeline(each) if each else None for each in (sender, receiver))
        self._add(message := Message(first, second, shown(text), sort, place))
        return message

    def refer(self, name: str, place: Place) -> None:
        self._add(Reference(shown(name), place))

    def remark(self, notation: str, element: str, place: Place) -> None:
        self.interaction.remarks.append(Remark(notation, element, place))

    def open(self, operator: str | None, guard: str, place: Place) -> None:
        if len(self._open) >= limits.DIAGRAM_NESTING:
            raise too_deep(place)
        fragment = Fragment(operator, place, [Operand(shown(guard))]) if operator else None
        if fragment:
            self._add(fragment)
        self._open.append(fragment)

    def next_operand(self, guard: str, line: Line) -> None:
        if not self._open:
            raise unreadable(line, "it belongs inside alt or par")
        if fragment := self._open[-1]:
            fragment.operands.append(Operand(shown(guard)))

    def close(self, line: Line) -> None:
        if not self._open:
            raise unreadable(line, "no fragment is open here")
        self._open.pop()

    def finish(self) -> Interaction:
        for each in filter(None, self._open):
            raise refusal(
                "syntax", f"this {each.operator} is never closed", each.place, "add 'end'"
            )
        return self.interaction
