"""Reads SCXML. Executable content becomes the text of actions, and no script is run."""

import itertools
import re
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import refusal, suggestion
from casewright.formats.xml_tree import Element
from casewright.model.statecharts import diagrams as uml
from casewright.sources.statecharts.readers.labels import one_line

_STATES = ("state", "parallel", "final", "history")
_COMMENT = re.compile(r"""(?s)("[^"\n]*"|'[^'\n]*')|/\*.*?\*/|//[^\n]*""")


def read(root: Element, name: str) -> uml.Machine:
    return _ScxmlReader(root, root["name"] or name).machine


def _tagged(root: Element, tag: str) -> Iterator[Element]:
    return (element for element in root.walk() if element.tag == tag)


class _ScxmlReader:
    def __init__(self, root: Element, name: str) -> None:
        self.machine = uml.Machine(name, root.place, ordered=True, unbounded=True)
        self._has_comments = "python" not in root["datamodel"].lower()
        self._vertices: dict[str, uml.Vertex] = {}
        self._elements: dict[uml.Vertex, Element] = {}
        self._numbers = itertools.count(1)
        self._raised = [element["event"] for element in _tagged(root, "raise")]
        awaited = (element["event"].split() for element in _tagged(root, "transition"))
        self._descriptors = {*itertools.chain(*awaited)}
        sent = (element["event"] for element in _tagged(root, "send"))
        ending = (state for state in _tagged(root, "state") if state.all("final"))
        self._done_events = {f"done.state.{state['id']}" for state in ending}
        known = {*self._raised, *self._descriptors, *sent, *self._done_events}
        self._events = sorted(event for event in known if "*" not in event)
        self._declare(root, None)
        self._add_initial(root, None)
        scripts = [script["src"] or self._code(script.text) for script in root.all("script")]
        for start in self.machine.transitions[:1] if scripts else ():
            action = "; ".join(filter(None, [*scripts, start.label.action]))
            start.label = start.label._replace(action=action or None)
        for vertex, element in [*self._elements.items()]:
            self._add_initial(element, vertex)
            for transition in element.all("transition"):
                self._transition(transition, vertex)
        for data in _tagged(root, "data"):
            fetched = f"src({data['id']})" if data["src"] else ""
            if value := self._code(data["expr"]) or fetched or one_line(data.text):
                self.machine.initial_values[data["id"]] = value

    def _vertex(
        self, kind: uml.VertexKind, region: uml.Region, element: Element, id: str = ""
    ) -> uml.Vertex:
        if id in self._vertices:
            message = f"two states have the id '{id}'"
            raise refusal("duplicate", message, element.place, "rename one")
        key = id or f"{kind}{next(self._numbers)}"
        shown = id or uml.DEFAULT_NAMES.get(kind, key)
        vertex = uml.Vertex(key, shown, kind, region, element.place)
        self._vertices[key] = vertex
        self.machine.vertices.append(vertex)
        return vertex

    def _declare(self, element: Element, owner: uml.Vertex | None) -> None:
        regions = itertools.count() if element.tag == "parallel" else itertools.repeat(0)
        for child in element.all(*_STATES):
            history: uml.VertexKind = (
                "deep history" if child["type"] == "deep" else "shallow history"
            )
            kinds: dict[str, uml.VertexKind] = {"history": history, "final": "final"}
            kind = kinds.get(child.tag, "state")
            region = uml.Region(owner, 0 if kind == history else next(regions))
            self._elements[vertex := self._vertex(kind, region, child, child["id"])] = child
            vertex.entry += filter(None, map(self._actions, child.all("onentry")))
            vertex.exit += filter(None, map(self._actions, child.all("onexit")))
            for invoke in child.all("invoke"):
                self._remark("invoke", vertex.name, invoke)
            if kind == "final" and self._is_awaited(done := f"done.state.{element['id']}"):
                vertex.entry += [f"^{done}"] * (element.tag == "state")
            self._declare(child, vertex)

    def _is_awaited(self, event: str) -> bool:
        """Whether the event descriptor of some transition matches `event`."""
        prefixes = (f"{descriptor.removesuffix('.*')}." for descriptor in self._descriptors)
        return any(map(f"{event}.".startswith, prefixes))

    def _remark(self, notation: str, what: str, element: Element) -> None:
        self.machine.remarks.append(uml.Remark(notation, what, element.place))

    def _add_initial(self, element: Element, owner: uml.Vertex | None) -> None:
        """Gives each region of a state, or of the document, its initial pseudostate."""
        if not element.all(*_STATES):
            return
        children = (vertex for vertex in self._elements if vertex.parent is owner)
        states = [child for child in children if child.kind not in uml.HISTORIES]
        written = [edge for holder in element.all("initial") for edge in holder.all("transition")]
        for first in states if element.tag == "parallel" else states[:1]:
            initial = self._vertex("initial", first.region, element)
            if written:
                self._transition(written[0], initial)
            else:
                implied = uml.Transition(initial, initial, uml.Label(), element.place, drawn=False)
                targets = self._targets(element["initial"], element)
                self._connect(implied, targets or [first], element)

    def _targets(self, ids: str, element: Element) -> list[uml.Vertex]:
        for id in ids.split():
            if id not in self._vertices:
                hint = suggestion(id, self._vertices)
                raise refusal("unknown-name", f"no state has the id '{id}'", element.place, hint)
        return [self._vertices[id] for id in ids.split()]

    def _transition(self, element: Element, source: uml.Vertex) -> None:
        events = [descriptor.removesuffix(".*") for descriptor in element["event"].split()]
        unknown = {*events} - self._done_events
        if events == [f"done.state.{source.id}"] and self._elements[source].tag == "parallel":
            self._remark("parallel done", source.name, element)
            events = [f"when({self._done_condition(self._elements[source])})"]
        elif not events and source.kind == "state" and self._elements[source].all("final"):
            events = ["when(true)"]
        elif "*" in element["event"] or any(event.startswith("done.") for event in unknown):
            self._remark("event pattern", element["event"], element)
        prefixes = [f"{event}." for event in events]
        events += [name for prefix in prefixes for name in self._events if name.startswith(prefix)]
        guard = one_line(self._code(element["cond"]))
        label = uml.Label((*dict.fromkeys(events),), guard or None, self._actions(element) or None)
        targets = self._targets(element["target"], element)
        inward = bool(targets) and all(source in target.lineage[1:] for target in targets)
        local = inward and element["type"] == "internal"
        transition = uml.Transition(source, source, label, element.place, not targets, local)
        self._connect(transition, targets or [source], element)

    def _done_condition(self, element: Element) -> str:
        """A guard that holds once a state, or each region of a parallel one, is done."""
        if element.tag == "parallel":
            regions = element.all("state", "parallel")
            return " && ".join(f"({self._done_condition(region)})" for region in regions)
        finals = (state for state, node in self._elements.items() if node in element.all("final"))
        return " || ".join(f"In('{final.id}')" for final in finals) or "false"

    def _connect(
        self, transition: uml.Transition, targets: Sequence[uml.Vertex], element: Element
    ) -> None:
        """Adds a transition and points it at its target, or at a new fork if there are several."""
        self.machine.transitions.append(transition)
        transition.target = targets[0]
        if targets[1:]:
            fork = transition.target = self._vertex("fork", transition.source.region, element)
            for target in targets:
                branch = uml.Transition(fork, target, uml.Label(), element.place, drawn=False)
                self.machine.transitions.append(branch)

    def _code(self, text: str) -> str:
        """A script or expression without its comments, which would swallow what is joined to it."""
        bare = _COMMENT.sub(lambda match: match[1] or " ", text) if self._has_comments else text
        return bare.strip()

    def _actions(self, element: Element) -> str:
        return "; ".join(self._statements(element))

    def _statements(self, element: Element) -> Iterator[str]:
        for child in element.children:
            match child.tag:
                case "assign" | "var":
                    name = child["location"] or child["name"]
                    yield f"{name} = {one_line(self._code(child['expr'] or child.text))}"
                case "send" if child["target"] not in ("", "#_internal") or child["targetexpr"]:
                    target = child["target"] or child["targetexpr"]
                    yield f"{child['event'] or child['eventexpr']} to {target}"
                case "send" if child["delay"] or child["delayexpr"]:
                    self._remark("delayed send", child["event"], child)
                    yield f"start timer for {child['event']}"
                case "raise" | "send":
                    if child.tag == "send" and self._raised and child["event"] in self._descriptors:
                        self._remark("own send", child["event"], child)
                    yield f"^{child['event'] or child['eventexpr']}"
                case "script":
                    yield child["src"] or self._code(child.text)
                case "if" | "foreach":
                    head = child["cond"] or child["array"]
                    self._remark("conditional action", head, child)
                    yield f"{child.tag} ({one_line(head)}) {{ {self._actions(child)} }}"
                case "log" | "cancel":
                    about = child["label"] or child["expr"] or child["sendid"]
                    yield f"{child.tag}({one_line(about)})"
