"""SCXML. Executable content becomes actions, and scripts are text."""

import itertools
import re
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import refusal, suggestion
from casewright.formats.xml_tree import Element
from casewright.model.statecharts.diagrams import (
    MARKS,
    Kind,
    Label,
    Machine,
    Region,
    Remark,
    Transition,
    Vertex,
)
from casewright.sources.statecharts.readers.labels import one_line

_STATES = ("state", "parallel", "final", "history")
_COMMENT = re.compile(r"""(?s)("[^"\n]*"|'[^'\n]*')|/\*.*?\*/|//[^\n]*""")


def read(root: Element, name: str) -> Machine:
    return _Reader(root, root["name"] or name).machine


class _Reader:
    def __init__(self, root: Element, name: str) -> None:
        self.machine = Machine(name, root.place, ordered=True, unbounded=True)
        self._has_comments = "python" not in root["datamodel"].lower()
        self._vertices: dict[str, Vertex] = {}
        self._elements: dict[Vertex, Element] = {}
        self._numbers = itertools.count(1)
        self._raised = [each["event"] for each in root.walk() if each.tag == "raise"]
        self._heard = {e for t in root.walk() if t.tag == "transition" for e in t["event"].split()}
        sent = (each["event"] for each in root.walk() if each.tag == "send")
        ending = (each for each in root.walk() if each.tag == "state" and each.all("final"))
        self._dones = {f"done.state.{each['id']}" for each in ending}
        known = {*self._raised, *self._heard, *sent, *self._dones}
        self._events = sorted(each for each in known if "*" not in each)
        self._declare(root, None)
        self._start(root, None)
        scripts = [each["src"] or self._code(each.text) for each in root.all("script")]
        for start in self.machine.transitions[:1] if scripts else ():
            action = "; ".join(filter(None, [*scripts, start.label.action]))
            start.label = start.label._replace(action=action or None)
        for vertex, element in [*self._elements.items()]:
            self._start(element, vertex)
            for transition in element.all("transition"):
                self._transition(transition, vertex)
        for data in (each for each in root.walk() if each.tag == "data"):
            fetched = f"src({data['id']})" if data["src"] else ""
            if value := self._code(data["expr"]) or fetched or one_line(data.text):
                self.machine.initial_values[data["id"]] = value

    def _vertex(self, kind: Kind, region: Region, element: Element, id: str = "") -> Vertex:
        if id in self._vertices:
            raise refusal(
                "duplicate", f"two states have the id '{id}'", element.place, "rename one"
            )
        own = id or f"{kind}{next(self._numbers)}"
        vertex = self._vertices[own] = Vertex(
            own, id or MARKS.get(kind, own), kind, region, element.place
        )
        self.machine.vertices.append(vertex)
        return vertex

    def _declare(self, element: Element, owner: Vertex | None) -> None:
        regions = itertools.count() if element.tag == "parallel" else itertools.repeat(0)
        for child in element.all(*_STATES):
            history: Kind = "deep history" if child["type"] == "deep" else "shallow history"
            kind: Kind = (
                history if child.tag == "history" else "final" if child.tag == "final" else "state"
            )
            region = Region(owner, 0 if kind == history else next(regions))
            self._elements[vertex := self._vertex(kind, region, child, child["id"])] = child
            vertex.entry += filter(None, map(self._actions, child.all("onentry")))
            vertex.exit += filter(None, map(self._actions, child.all("onexit")))
            for invoke in child.all("invoke"):
                self._remark("invoke", vertex.name, invoke)
            if kind == "final" and self._is_heard(done := f"done.state.{element['id']}"):
                vertex.entry += [f"^{done}"] * (element.tag == "state")
            self._declare(child, vertex)

    def _is_heard(self, event: str) -> bool:
        return any(f"{event}.".startswith(f"{each.removesuffix('.*')}.") for each in self._heard)

    def _remark(self, notation: str, what: str, element: Element) -> None:
        self.machine.remarks.append(Remark(notation, what, element.place))

    def _start(self, element: Element, owner: Vertex | None) -> None:
        states = (
            [v for v, own in self._elements.items() if own.tag != "history" and v.parent is owner]
            if element.all(*_STATES)
            else []
        )
        for first in states if element.tag == "parallel" else states[:1]:
            initial = self._vertex("initial", first.region, element)
            if written := [
                each for holder in element.all("initial") for each in holder.all("transition")
            ]:
                self._transition(written[0], initial)
            else:
                targets = self._targets(element["initial"], element) or [first]
                self._connect(
                    Transition(initial, initial, Label(), element.place, drawn=False),
                    targets,
                    element,
                )

    def _targets(self, ids: str, element: Element) -> list[Vertex]:
        for id in (each for each in ids.split() if each not in self._vertices):
            raise refusal(
                "unknown-name",
                f"no state has the id '{id}'",
                element.place,
                suggestion(id, self._vertices),
            )
        return [self._vertices[each] for each in ids.split()]

    def _transition(self, element: Element, source: Vertex) -> None:
        events = [each.removesuffix(".*") for each in element["event"].split()]
        if events == [f"done.state.{source.id}"] and self._elements[source].tag == "parallel":
            self._remark("parallel done", source.name, element)
            events = [f"when({self._done(self._elements[source])})"]
        elif not events and source.kind == "state" and self._elements[source].all("final"):
            events = ["when(true)"]
        elif "*" in element["event"] or any(e.startswith("done.") for e in {*events} - self._dones):
            self._remark("event pattern", element["event"], element)
        events += [
            each for event in events for each in self._events if each.startswith(f"{event}.")
        ]
        label = Label(
            (*dict.fromkeys(events),),
            one_line(self._code(element["cond"])) or None,
            self._actions(element) or None,
        )
        targets = self._targets(element["target"], element)
        local = element["type"] == "internal" and all(
            source in target.lineage[1:] for target in targets
        )
        transition = Transition(
            source,
            source,
            label,
            element.place,
            internal=not targets,
            local=local and bool(targets),
        )
        self._connect(transition, targets or [source], element)

    def _done(self, element: Element) -> str:
        if element.tag == "parallel":
            return " && ".join(f"({self._done(e)})" for e in element.all("state", "parallel"))
        finals = (v for v, own in self._elements.items() if own in element.all("final"))
        return " || ".join(f"In('{each.id}')" for each in finals) or "false"

    def _connect(self, transition: Transition, targets: Sequence[Vertex], element: Element) -> None:
        self.machine.transitions.append(transition)
        transition.target = (
            self._vertex("fork", transition.source.region, element) if targets[1:] else targets[0]
        )
        for target in targets if targets[1:] else ():
            self.machine.transitions.append(
                Transition(transition.target, target, Label(), element.place, drawn=False)
            )

    def _code(self, text: str) -> str:
        """Without its comments, which would swallow what is joined to it."""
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
                    if child.tag == "send" and self._raised and child["event"] in self._heard:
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
