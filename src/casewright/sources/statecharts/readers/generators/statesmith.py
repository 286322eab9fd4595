"""Reads the diagrams from which StateSmith generates code, with the meaning of that code.

A state's behaviours are tried in order, and one that is no transition lets the next be tried too.
With no trigger, a behaviour waits for the event `do`. Transitions are local.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from casewright.core.diagnostics import InputError, Place, refusal
from casewright.model.statecharts.diagrams import (
    DEFAULT_NAMES,
    Label,
    Machine,
    Region,
    Transition,
    Vertex,
    VertexKind,
)
from casewright.sources.statecharts.readers import labels
from casewright.sources.statecharts.readers.builders import MachineBuilder
from casewright.sources.statecharts.readers.generators.implied import rest_in_composites
from casewright.sources.statecharts.readers.generators.statesmith_settings import read_settings
from casewright.sources.statecharts.readers.lines import Line

_SIGN = re.compile(
    r"""(?i)^/'!\s*\$CONFIG\b|^(?:'|%%).*\bStateSmith\b|:.*\bvia (?:entry|exit) \w+$"""
    r"""|^state\s+"\$(?:HC?|choice|initial_state|parent_alias|NOTES|ORTHO)\b"""
    r"|^\w+\s*:\s*[0-9.]+\.\s*\w+\s*(?:\[.*\]\s*)?/\s*\w+(?:\(|\+\+|--|\s*[-+]?=)"
)
_NUMBERED = re.compile(r":\s*[0-9.]+\.\s*\w+\s*(?:$|[\[/])")
_ENTER = re.compile(r"\w+\s*:\s*enter\s*/")
_KINDS: dict[str, VertexKind] = {
    "$initial_state": "initial",
    "$h": "shallow history",
    "$choice": "choice",
    "entry": "entry point",
    "exit": "exit point",
}
_SPECIAL_NAME = re.compile(r"(?i)(\$\w+|(?:entry|exit)(?=\s*:))[\s0-9.]*:?\s*(.*)")
_ORDER = re.compile(r"([-+]?[0-9]+(?:\.[0-9]+)?)\s*\.(?![0-9])")
_VIA = re.compile(r"\s*\bvia\s+(entry|exit)\s+(\w+)\s*$")
_ESCAPES = {"n": "\n", "t": " ", "l": " ", "r": " ", "\\": "<U+005C>"}
_VARIABLES_PATH = re.compile(r"\b(?:sm|self|this)(?:->|\.)vars\.")
_UNNUMBERED = 1e6


def is_statesmith(lines: Sequence[Line]) -> bool:
    """Whether a text, with its comments, shows that it is written for StateSmith."""
    texts = [text for _, text in lines]
    is_numbered = any(map(_ENTER.match, texts)) and any(map(_NUMBERED.search, texts))
    return is_numbered or any(map(_SIGN.search, texts))


def _unsupported(what: str, place: Place, hint: str) -> InputError:
    return refusal("unsupported", f"StateSmith's {what} is not read", place, hint)


def _decoded(text: str) -> str:
    return re.sub(r"\\([ntlr\\])", lambda escape: _ESCAPES[escape[1]], text)


class _Behaviour(NamedTuple):
    source: Vertex
    target: Vertex | None
    order: float
    label: Label
    vias: dict[str, str]
    """The names of the points that it goes through, by `entry` and `exit`."""
    place: Place


def _behaviour(source: Vertex, target: Vertex | None, text: str, place: Place) -> _Behaviour:
    """Parses `order. triggers [guard] / action via entry name`."""
    vias, order = dict[str, str](), _UNNUMBERED
    while via := _VIA.search(text):
        vias[via[1]], text = via[2], text[: via.start()]
    if number := _ORDER.match(text):
        order, text = float(number[1]), text[number.end() :]
    text = re.sub(r"^\s*\(([\w\s,]+)\)", r"\1", _VARIABLES_PATH.sub("", text))
    label = labels.parse_label(re.sub(r"^([\w\s,]*\w)([\[/])", r"\1 \2", text), place)
    if label.triggers == ("else",) or label.guard == "else":
        triggers = label.triggers if label.guard else ()
        order = math.inf
        label = Label(triggers, None if source.kind == "state" else "else", label.action)
    if re.search(r"\bconsume_event\b", label.action or ""):
        label = label._replace(action='__unmodelled("consume_event is not modelled")')
    return _Behaviour(source, target, order, label, vias, place)


class StateSmithBuilder(MachineBuilder):
    """Builds a machine from StateSmith's notation. A state is where it is first mentioned."""

    def __init__(self, name: str, place: Place, source: Sequence[Line], *, adopts: bool) -> None:
        super().__init__(name, place, adopts=adopts)
        self._settings = read_settings(source)
        self._texts = defaultdict[Vertex, list[Line]](list)
        """The behaviours inside each state."""
        self._arrows: list[_Behaviour] = []
        self._marked = defaultdict[str, list[Vertex]](list)
        """The vertices called `$NOTES`, `$HC` and `$parent_alias`, by that name in lower case."""

    def _move(self, vertex: Vertex, region: Region) -> None:
        if self._adopts:
            super()._move(vertex, region)

    def declare(
        self, id: str, place: Place, title: str | None = None, stereotype: str = ""
    ) -> Vertex:
        name, _, behaviours = _decoded(title or "").partition("\n")
        vertex = super().declare(id, place, name, stereotype)
        if special := _SPECIAL_NAME.fullmatch(vertex.name):
            if (word := special[1].lower()) not in (*_KINDS, "$notes", "$hc", "$parent_alias"):
                raise _unsupported(special[1], place, "draw an ordinary state, or another machine")
            self._marked[word].append(vertex)
            vertex.kind = _KINDS.get(word, vertex.kind)
            vertex.name = DEFAULT_NAMES.get(vertex.kind, special[2] or id)
        self.describe(vertex, behaviours, place)
        return vertex

    def describe(self, vertex: Vertex, text: str, place: Place) -> None:
        texts, text = self._texts[vertex], _decoded(text)
        if texts and texts[-1][1].count("{") > texts[-1][1].count("}"):
            texts[-1] = texts[-1][0], f"{texts[-1][1]}\n{text}"
        elif text.strip():
            texts.append((place, text))

    def connect(self, source: str, target: str, label: str, place: Place) -> None:
        start, end = self._end(source, place, leaves=True), self._end(target, place, leaves=False)
        texts = _lines(_decoded(label.replace("<<local>>", ""))) or [""]
        self._arrows += (_behaviour(start, end, text, place) for text in texts)

    def finish(self) -> Machine:
        machine = super().finish()
        machine.falls_through = True
        notes = {*self._marked["$notes"]}
        hidden = {vertex for vertex in machine.vertices if not notes.isdisjoint(vertex.lineage)}
        written = [*self._inner_behaviours(), *self._arrows]
        behaviours = [b for b in written if hidden.isdisjoint((b.source, b.target))]
        events = self._spellings(behaviours)
        for behaviour in sorted(behaviours, key=lambda behaviour: behaviour.order):
            self._add_behaviour(behaviour, events)
        self._rank()
        hidden.update(self._marked["$parent_alias"], self._marked["$hc"])
        machine.vertices = [vertex for vertex in machine.vertices if vertex not in hidden]
        self._continue_histories()
        rest_in_composites(machine)
        self._settings.declare_variables(machine)
        return machine

    def _inner_behaviours(self) -> list[_Behaviour]:
        """The behaviours inside the states. A line that can be none becomes a description."""
        events = {name.casefold() for arrow in self._arrows for name in arrow.label.triggers}
        behaviours = []
        for state, texts in self._texts.items():
            for place, line in ((place, line) for place, text in texts for line in _lines(text)):
                is_event = line.casefold() in events - {state.name.casefold()}
                if re.match(r"\$(mod|cmd)\b", line):  # It only renames states in the code.
                    continue
                if is_event or re.match(r"[-+\w\s.,|()]*(\[.*\]\s*$|(\[.*\]\s*)?/)", line, re.S):
                    behaviours.append(_behaviour(state, None, line, place))
                else:
                    state.descriptions.append(labels.unescaped(line))
        return behaviours

    def _spellings(self, behaviours: Sequence[_Behaviour]) -> dict[str, list[str]]:
        """The events that each trigger stands for, by its name in lower case."""
        spelt = {"do": "do", "enter": "entry", "entry": "entry", "exit": "exit"}
        for name in (name for behaviour in behaviours for name in behaviour.label.triggers):
            spelt.setdefault(name.casefold(), name)
        return self._settings.events_of_triggers(spelt)

    def _add_behaviour(self, behaviour: _Behaviour, events: dict[str, list[str]]) -> None:
        source, target, _, label, _, place = behaviour
        triggers = dict.fromkeys(e for name in label.triggers for e in events[name.casefold()])
        if not label.triggers and source.kind == "state" and "exit" not in behaviour.vias:
            triggers = {"do": None}
        for word in ("entry", "exit") if target is None else ():
            if word in triggers:
                del triggers[word]
                getattr(source, word).extend(_conditional(label))
        label = label._replace(triggers=(*triggers,))
        if target:
            self.machine.transitions.append(
                self._transition(behaviour._replace(label=label), target)
            )
        elif triggers:
            self.machine.transitions.append(Transition(source, source, label, place, internal=True))

    def _transition(self, behaviour: _Behaviour, target: Vertex) -> Transition:
        source, target = (
            end.parent if end.parent and end in self._marked["$parent_alias"] else end
            for end in (behaviour.source, target)
        )
        if name := behaviour.vias.get("exit"):
            source = self._point(source, "exit point", name, behaviour.place)
        if name := behaviour.vias.get("entry"):
            target = self._point(target, "entry point", name, behaviour.place)
        if target.kind == "entry point" and target.parent in source.lineage:
            hint = "go through a choice outside the state"
            raise _unsupported("way to an entry point from its own state", behaviour.place, hint)
        is_nested = source in target.lineage[1:] or target in source.lineage[1:]
        is_local = is_nested and not (source.kind == "exit point" and target is source.parent)
        return Transition(source, target, behaviour.label, behaviour.place, local=is_local)

    def _point(self, state: Vertex, kind: VertexKind, name: str, place: Place) -> Vertex:
        for vertex in self.machine.vertices:
            if (vertex.parent, vertex.kind, vertex.name) == (state, kind, name):
                return vertex
        hint = f'declare it inside: state "{kind.split()[0]} : {name}" as point_{name}'
        raise refusal("unknown-name", f"{state.name} has no {kind} {name}", place, hint)

    def _rank(self) -> None:
        """Numbers the transitions of each vertex. An entry or exit point is a choice."""
        outgoing = defaultdict[Vertex, list[Transition]](list)
        for transition in self.machine.transitions:
            outgoing[transition.source].append(transition)
        for source, transitions in outgoing.items():
            if source.kind in ("entry point", "exit point"):
                source.kind = "choice"
            for rank, transition in enumerate(transitions if transitions[1:] else (), 1):
                transition.rank, label = rank, transition.label
                if source.kind != "state" and rank < len(transitions) and not label.guard:
                    transition.label = label._replace(guard="true")

    def _continue_histories(self) -> None:
        """Makes a history deep if `$HC` carries it into every composite state below it."""
        continued = {vertex.parent: vertex for vertex in self._marked["$hc"]}
        composites = {vertex.parent for vertex in self.machine.vertices if vertex.parent}
        for history in [v for v in self.machine.vertices if v.kind == "shallow history"]:
            around = (state for state in composites if state is not history.parent)
            below = {s for s in around if history.region in (outer.region for outer in s.lineage)}
            if not any(state.region == history.region for state in below.intersection(continued)):
                continue
            if not below <= continued.keys():
                hint = "put $HC in every composite state below the history, or in none"
                raise _unsupported("$HC in only some substates", history.place, hint)
            history.kind, history.name = "deep history", DEFAULT_NAMES["deep history"]


def _lines(text: str) -> list[str]:
    """The behaviours in a text: its lines, unless a bracket joins them."""
    return labels.split_top_level(labels.uncommented(text), "\n")


def _conditional(label: Label) -> list[str]:
    """The code of an entry or exit behaviour, under its guard if it has one."""
    if not label.action:
        return []
    action = label.action if label.action.endswith((";", "}")) else f"{label.action};"
    return [f"if ({label.guard}) {{ {action} }}" if label.guard else label.action]
