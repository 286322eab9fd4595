"""Reads the Mermaid that the Python package `transitions` exports."""

import re
from collections import Counter
from collections.abc import Sequence, Set

from casewright.core.diagnostics import Place
from casewright.model.statecharts.diagrams import Label, Machine, Transition, Vertex
from casewright.sources.statecharts.readers.builders import MachineBuilder
from casewright.sources.statecharts.readers.generators import implied
from casewright.sources.statecharts.readers.lines import Line

_LABEL = re.compile(r"(.*?)( \[internal\])?(?: \[(.*)\])?")
_TIMEOUT = re.compile(r"timeout\(([0-9.]+s)\) -> \((.+)\)")
_MIXED_CALLBACKS = '__unmodelled("a timeout calls an automatic transition beside other callbacks")'


def is_pytransitions(lines: Sequence[Line]) -> bool:
    """Whether a text has the styles that the package names."""
    return any(re.match(r"classDef s_default\b|Class \S+ s_\w+$", text) for _, text in lines)


class PytransitionsBuilder(MachineBuilder):
    """Builds a machine from arrows that each list the transitions between two states."""

    def __init__(self, name: str, place: Place) -> None:
        super().__init__(name, place, adopts=True)
        self._leading: set[Transition] = set()
        """The first transition on each arrow. Arrows are in the order of these."""
        self._timeouts: list[tuple[Vertex, str, list[str]]] = []
        """Each state that has a timeout, with its duration and its callbacks."""

    def declare(
        self, id: str, place: Place, title: str | None = None, stereotype: str = ""
    ) -> Vertex:
        name, *sections = (title or "").split("\\n- ")
        vertex = super().declare(id, place, re.sub(r" \[.*\]$", "", name), stereotype)
        for heading, *callbacks in (re.split(r"\\n\s*\+ ", section) for section in sections):
            if timeout := _TIMEOUT.fullmatch(heading):
                self._timeouts.append((vertex, timeout[1], timeout[2].split(", ")))
                continue
            lists = {"enter:": vertex.entry, "exit:": vertex.exit}
            lists.get(heading, vertex.descriptions).extend(callbacks or [heading])
        return vertex

    def connect(self, source: str, target: str, label: str, place: Place) -> None:
        start, end = self._end(source, place, leaves=True), self._end(target, place, leaves=False)
        texts = [text.strip() for text in label.split("|")]
        for index, parts in enumerate(filter(None, map(_LABEL.fullmatch, texts))):
            event, internal, conditions = parts.groups()
            if event or len(texts) == 1:
                guard = conditions and conditions.replace(" & ", " && ")
                written = Label((event,) if event else (), guard or None)
                is_local = start in end.lineage[1:]
                transition = Transition(start, end, written, place, bool(internal), is_local)
                self.machine.transitions.append(transition)
                self._leading.update(() if index else [transition])

    def finish(self) -> Machine:
        machine = super().finish()
        triggers = {name for t in machine.transitions for name in t.label.triggers}
        names = Counter(vertex.name for vertex in machine.vertices)
        for state in (vertex for vertex in machine.vertices if vertex.kind == "state"):
            state.name = state.id if names[state.name] > 1 else state.name
            for callbacks in (state.entry, state.exit):
                callbacks[:] = ("send " * (name in triggers) + name for name in callbacks)
        for state, duration, callbacks in self._timeouts:
            self._add_timeout(state, duration, callbacks, triggers)
        implied.make_marked_states_final(machine)
        implied.rank_as_written(machine, self._is_in_order)
        implied.start_lone_states(machine)
        implied.rest_in_composites(machine)
        return machine

    def _add_timeout(
        self, state: Vertex, duration: str, callbacks: list[str], triggers: Set[str]
    ) -> None:
        """Adds the transition that calls the callbacks. The package's own `to_NAME` goes there."""
        automatic = {f"to_{vertex.id}": vertex for vertex in self.machine.vertices}
        moves = [name for name in callbacks if name in automatic and name not in triggers]
        target = automatic[moves[0]] if moves and not callbacks[1:] else None
        action = "; ".join("send " * (name in triggers) + name for name in callbacks)
        if moves:
            action = "" if target else _MIXED_CALLBACKS
        label = Label((f"after({duration})",), None, action or None)
        self.machine.transitions.append(
            Transition(state, target or state, label, state.place, internal=not target)
        )

    def _is_in_order(self, rivals: list[Transition]) -> bool:
        return self._leading.issuperset(rivals) or len({rival.target for rival in rivals}) == 1
