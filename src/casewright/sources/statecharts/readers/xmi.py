"""UML 2 in XMI, as Papyrus, Enterprise Architect and MagicDraw write it.

They differ in whether a part is an attribute, a child, or a reference to an element elsewhere.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from casewright.core.diagnostics import Log, refusal
from casewright.formats.xml_tree import Element
from casewright.model.statecharts.diagrams import (
    MARKS,
    Diagram,
    Fragment,
    Interaction,
    Kind,
    Label,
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
from casewright.sources.statecharts.readers.labels import label_of, one_line

PSEUDOSTATES: dict[str, Kind] = {
    "initial": "initial",
    "choice": "choice",
    "junction": "junction",
    "fork": "fork",
    "join": "join",
    "shallowHistory": "shallow history",
    "deepHistory": "deep history",
    "entryPoint": "entry point",
    "exitPoint": "exit point",
    "terminate": "terminate",
}
_DEFAULTS = {"LiteralBoolean": "false", "LiteralInteger": "0"}
"""A literal with this value is saved without it."""


def _type(element: Element) -> str:
    return (element["xmi:type"] or element["xsi:type"] or element.tag).rpartition(":")[2]


def read(root: Element, name: str, log: Log) -> Iterator[Diagram]:
    if root["xmi.version"].startswith("1"):
        raise refusal("file", "XMI 1 is not read", root.place, "export it as XMI 2.1 or later")
    root.children = [child for child in root.children if child.tag != "Extension"]
    model = _Model(root)
    for element in root.walk():
        with log.catching():
            if _type(element) in ("StateMachine", "ProtocolStateMachine") and element["xmi:id"]:
                yield _MachineReader(model, element, name).machine
            elif _type(element) == "Interaction" and element.all("lifeline"):
                yield _InteractionReader(model, element, name).interaction


class _Model:
    def __init__(self, root: Element) -> None:
        self._elements = {each["xmi:id"]: each for each in root.walk() if each["xmi:id"]}
        self.names_are_labels = any(
            "Enterprise Architect" in child["exporter"] for child in root.children
        )
        """Elsewhere a transition's name is only for reference."""
        self._owners = {inner: each for each in root.walk() for inner in each.children}
        self._attributes = defaultdict[str, list[Element]](list)
        for each in (each for each in root.walk() if each.tag == "ownedAttribute"):
            self._attributes[each["name"]].append(each)

    def default(self, name: str, machine: Element) -> str:
        """Of the attribute of the machine or its class; or else of all that have that name."""
        every, near = self._attributes[name], (machine, self._owners.get(machine))
        own = [each for each in every if self._owners[each] in near] or every
        values = {self.text(each, "defaultValue") for each in own}
        return f"default({name})" if len(values) > 1 else "".join(values)

    def parts(self, owner: Element, role: str) -> list[Element]:
        found = [self._elements.get(each) for each in owner[role].split()]
        found += [
            self._elements.get(e["xmi:idref"] or e["href"].partition("#")[2], e)
            for e in owner.all(role)
        ]
        return [*dict.fromkeys(filter(None, found))]

    def part(self, owner: Element, role: str) -> Element | None:
        return next(iter(self.parts(owner, role)), None)

    def text(self, owner: Element, role: str) -> str:
        """Of a behaviour, constraint or expression: its body, or else its name."""
        for each in (
            e
            for part in self.parts(owner, role)
            for e in (*part.all("specification", "expr"), part)
        ):
            bodies = "\n".join(body.text for body in each.all("body")).strip()
            if (
                found := bodies
                or each["body"]
                or each["value"]
                or each["symbol"]
                or self._expression(each)
                or _DEFAULTS.get(_type(each))
            ):
                return found
        return next((each["name"] for each in self.parts(owner, role)), "")

    def _expression(self, element: Element) -> str:
        return self.text(element, "expr") if element.all("expr") else ""

    def event(self, trigger: Element) -> str:
        event = self.part(trigger, "event") or trigger
        if _type(event) == "TimeEvent":
            return f"after({self.text(event, 'when') or event['name']})"
        if _type(event) == "ChangeEvent":
            return f"when({self.text(event, 'changeExpression') or event['name']})"
        if _type(event) == "AnyReceiveEvent":
            return "all"
        named = (self.part(event, "signal"), self.part(event, "operation"), event, trigger)
        return next(
            (one_line(each["name"]) for each in named if each and each["name"]), "unnamed event"
        )


class _MachineReader:
    def __init__(self, model: _Model, element: Element, name: str) -> None:
        self._model, self.machine = model, Machine(one_line(element["name"]) or name, element.place)
        self._vertices: dict[Element, Vertex] = {}
        self._transitions: list[Element] = []
        self._contents(element, None)
        for transition in self._transitions:
            self._transition(transition)
        actions = [transition.label.action or "" for transition in self.machine.transitions]
        actions += [e for vertex in self.machine.vertices for e in (*vertex.entry, *vertex.exit)]
        assigned = {*re.findall(r"\b(\w+)\s*(?:\+\+|--|[-+*/]?=(?!=))", "\n".join(actions))}
        self.machine.initial_values |= {
            name: value for name in sorted(assigned) if (value := model.default(name, element))
        }

    def _contents(self, element: Element, owner: Vertex | None) -> None:
        for number, region in enumerate(element.all("region")):
            self._transitions += region.all("transition")
            for each in region.all("subvertex"):
                self._vertex(each, Region(owner, number))
        for each in element.all("connectionPoint", "connection"):
            self._vertex(each, Region(owner))

    def _vertex(self, element: Element, region: Region) -> None:
        model, name = self._model, one_line(element["name"])
        kind: Kind | None = "final" if _type(element) == "FinalState" else "state"
        if _type(element) == "Pseudostate" or element.tag == "connectionPoint":
            kind = PSEUDOSTATES.get(element["kind"] or "initial")
        elif element.tag == "connection":
            point = model.part(element, "entry") or model.part(element, "exit")
            kind = "entry point" if model.part(element, "entry") else "exit point"
            name = one_line(point["name"]) if point else name
        if not kind:
            raise refusal(
                "unsupported",
                f"'{element['kind']}' is no kind of pseudostate",
                element.place,
                "redraw it",
            )
        vertex = Vertex(element["xmi:id"], name or MARKS.get(kind, ""), kind, region, element.place)
        self._vertices[element] = vertex
        self.machine.vertices.append(vertex)
        if kind == "state":
            for role, texts in (
                ("entry", vertex.entry),
                ("doActivity", vertex.do),
                ("exit", vertex.exit),
            ):
                texts += filter(None, [model.text(element, role)])
            vertex.defers += map(model.event, model.parts(element, "deferrableTrigger"))
            if element["submachine"] or element.all("submachine"):
                inner = model.part(element, "submachine")
                vertex.submachine = one_line(inner["name"]) if inner else ""
            if model.parts(element, "stateInvariant"):
                self.machine.remarks.append(Remark("state invariant", vertex.name, element.place))
            self._contents(element, vertex)

    def _transition(self, element: Element) -> None:
        model = self._model
        source, target = (
            self._vertices.get(model.part(element, role) or element)
            for role in ("source", "target")
        )
        if not (source and target):
            message = "this transition has an end that is not in its state machine"
            raise refusal(
                "unknown-name", message, element.place, "connect it, or delete it from the model"
            )
        label = label_of(
            element.place, "", model.text(element, "guard"), model.text(element, "effect")
        )
        label = label._replace(
            triggers=(*dict.fromkeys(map(model.event, model.parts(element, "trigger"))),)
        )
        if "all" in label.triggers:
            self.machine.remarks.append(Remark("event pattern", "all", element.place))
        if model.names_are_labels and label == Label():
            label = label_of(element.place, element["name"])
        local = element["kind"] == "local" and source in target.lineage[1:]
        internal = element["kind"] == "internal" and source is target
        self.machine.transitions.append(
            Transition(source, target, label, element.place, internal, local)
        )


class _InteractionReader:
    def __init__(self, model: _Model, element: Element, name: str) -> None:
        self._model = model
        self.interaction = Interaction(one_line(element["name"]) or name, element.place)
        self.interaction.lifelines += map(self._lifeline, element.all("lifeline"))
        self._unplaced = dict.fromkeys(element.all("message"))
        ends = (
            (model.part(each, role), each)
            for each in self._unplaced
            for role in ("sendEvent", "receiveEvent")
        )
        self._by_end = {end: message for end, message in ends if end}
        self._fill(self.interaction.body, element)
        self.interaction.body.steps += map(self._message, [*self._unplaced])

    def _lifeline(self, element: Element) -> str:
        role = self._model.part(element, "represents")
        named = (element, role, role and self._model.part(role, "type"))
        return next(
            (one_line(each["name"]) for each in named if each and each["name"]), element["xmi:id"]
        )

    def _fill(self, operand: Operand, element: Element) -> None:
        model = self._model
        for each in element.all("fragment"):
            if (message := self._by_end.get(each)) and message in self._unplaced:
                operand.steps.append(self._message(message))
            elif _type(each) == "CombinedFragment":
                operand.steps.append(
                    fragment := Fragment(each["interactionOperator"] or "seq", each.place)
                )
                for inner in each.all("operand"):
                    fragment.operands.append(Operand(one_line(model.text(inner, "guard"))))
                    self._fill(fragment.operands[-1], inner)
            elif _type(each) == "InteractionUse":
                operand.steps.append(
                    Reference((model.part(each, "refersTo") or each)["name"], each.place)
                )
            elif _type(each) == "StateInvariant":
                self.interaction.remarks.append(
                    Remark("state invariant", model.text(each, "invariant"), each.place)
                )

    def _message(self, element: Element) -> Message:
        del self._unplaced[element]
        model, sort = self._model, element["messageSort"] or "synchCall"
        ends = (model.part(element, role) for role in ("sendEvent", "receiveEvent"))
        lifelines = (end and model.part(end, "covered") for end in ends)
        sender, receiver = (
            self._lifeline(lifeline) if lifeline else None for lifeline in lifelines
        )
        text = one_line(element["name"] or (model.part(element, "signature") or element)["name"])
        if note := {"createMessage": "create", "deleteMessage": "destroy"}.get(sort):
            self.interaction.remarks.append(Remark(note, text, element.place))
        waits: Sort = "synchronous" if sort == "synchCall" else "asynchronous"
        return Message(sender, receiver, text, "reply" if sort == "reply" else waits, element.place)
