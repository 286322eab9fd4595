"""Reads UML 2 in XMI, as Papyrus, Enterprise Architect, MagicDraw and Visual Paradigm write it.

They differ in whether a part is an attribute, a child, or a reference to an element elsewhere.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from casewright.core.diagnostics import Log, refusal
from casewright.core.units.durations import seconds
from casewright.formats.xml_tree import Element
from casewright.model.statecharts import diagrams as uml
from casewright.sources.statecharts.readers import visual_paradigm
from casewright.sources.statecharts.readers.labels import label_from_fields, one_line

PSEUDOSTATES: dict[str, uml.VertexKind] = {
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
_ENDS, _MESSAGE_ENDS = ("source", "target"), ("sendEvent", "receiveEvent")
_SORTS: dict[str, uml.MessageSort] = {
    "synchCall": "synchronous",
    "reply": "reply",
    "createMessage": "create",
    "deleteMessage": "destroy",
}
_SHOWS_NAMES = re.compile("Enterprise Architect|Visual Paradigm")
_TIME_KEYWORD = re.compile(r"(?i)(after|every|at|tm)[ (]")
_TIME_CONSTRAINTS = ("DurationConstraint", "TimeConstraint")
_ASSIGNED = re.compile(r"\b(\w+) *(?:\+\+|--|(?:[-+*/%&|^:]|<<|>>)?=(?!=))|(?:\+\+|--)(\w+)")
_VALUES = ("value", "body", "symbol")
_DEFAULTS = {"LiteralBoolean": "false", "LiteralInteger": "0"}
"""A literal with this value is saved without it."""


def behaviours_by_role(state: uml.Vertex) -> dict[str, list[str]]:
    """A state's lists of entry, do and exit actions, by their names in the UML metamodel."""
    return {"entry": state.entry, "doActivity": state.do, "exit": state.exit}


def _metaclass(element: Element) -> str:
    return (element["xmi:type"] or element["xsi:type"] or element.tag).rpartition(":")[2]


def _first_name(elements: Iterable[Element | None], default: str) -> str:
    names = (element["name"] for element in elements if element)
    return next(map(one_line, filter(None, names)), default)


def read(root: Element, name: str, log: Log) -> Iterator[uml.Diagram]:
    """The state machines and interactions of an XMI document. An unnamed one is called `name`."""
    if root["xmi.version"].startswith("1"):
        raise refusal("file", "XMI 1 is not read", root.place, "export it as XMI 2.1 or later")
    root.children = [child for child in root.children if child.tag != "Extension"]
    if visual_paradigm.is_visual_paradigm(root):
        visual_paradigm.standardise(root, log)
    model = _XmiModel(root)
    for element in root.walk():
        with log.catching():
            is_machine = _metaclass(element) in ("StateMachine", "ProtocolStateMachine")
            if is_machine and element["xmi:id"]:
                yield _XmiMachineReader(model, element, name).machine
            elif _metaclass(element) == "Interaction" and element.all("lifeline"):
                yield _XmiInteractionReader(model, element, name).interaction


class _XmiModel:
    """Looks up the parts of elements, whichever way the tool stored them."""

    def __init__(self, root: Element) -> None:
        identified = (element for element in root.walk() if element["xmi:id"])
        self._elements = {element["xmi:id"]: element for element in identified}
        exporters = (child["exporter"] for child in root.children)
        self.names_are_labels = any(map(_SHOWS_NAMES.search, exporters))
        """Whether a transition's name is its label. In other tools it is only for reference."""
        self.names_are_triggers = visual_paradigm.is_visual_paradigm(root)
        """Whether a transition's name is drawn in place of a trigger, before a guard or effect."""
        self._owners = {child: owner for owner in root.walk() for child in owner.children}
        self._attributes = defaultdict[str, list[Element]](list)
        for element in root.walk():
            if element.tag == "ownedAttribute":
                self._attributes[element["name"]].append(element)

    def default(self, name: str, machine: Element) -> str:
        """The default value of the attribute `name` of a machine or its class, or else of any.

        Where the attributes of that name disagree, it is an unknown call.
        """
        named, near = self._attributes[name], (machine, self._owners.get(machine))
        nearest = [attribute for attribute in named if self._owners[attribute] in near] or named
        values = {self.text(attribute, "defaultValue") for attribute in nearest}
        return f"default({name})" if len(values) > 1 else "".join(values)

    def is_read_only(self, name: str) -> bool:
        """Whether there are attributes of this name, and each is a constant."""
        return {attribute["isReadOnly"] for attribute in self._attributes[name]} == {"true"}

    def parts(self, owner: Element, role: str) -> list[Element]:
        """The elements in a role of `owner`, whether it contains them or refers to them."""
        parts = [self._elements.get(id) for id in owner[role].split()]
        for child in owner.all(role):
            id = child["xmi:idref"] or child["href"].partition("#")[2]
            parts.append(self._elements.get(id, child))
        return [*dict.fromkeys(filter(None, parts))]

    def part(self, owner: Element, role: str) -> Element | None:
        return next(iter(self.parts(owner, role)), None)

    def text(self, owner: Element, role: str) -> str:
        """The body, or else the name, of the behaviour, constraint or expression in a role."""
        parts = self.parts(owner, role)
        holders = (inner for part in parts for inner in (*part.all("specification", "expr"), part))
        return next(filter(None, map(self._body, holders)), parts[0]["name"] if parts else "")

    def _body(self, element: Element) -> str:
        texts = [body.text for body in element.all("body") if body.text.strip()]
        # With several languages, each body says the same in one of them.
        bodies = "\n".join(texts[:1] if element.all("language")[1:] else texts).strip()
        if text := bodies or element["body"] or element["value"] or element["symbol"]:
            return text
        nested = self.text(element, "expr") if element.all("expr") else ""
        return nested or _DEFAULTS.get(_metaclass(element), "")

    def event(self, trigger: Element) -> str:
        """The event of a trigger, as it would be written in a label."""
        event = self.part(trigger, "event") or trigger
        if _metaclass(event) in ("TimeEvent", "TimeTrigger"):
            return self._time_event(event, trigger)
        if _metaclass(event) == "ChangeEvent":
            return f"when({self.text(event, 'changeExpression') or event['name']})"
        if _metaclass(event) == "AnyReceiveEvent":
            return "all"
        named = (self.part(event, "signal"), self.part(event, "operation"), event, trigger)
        return _first_name(named, "unnamed event")

    def _time_event(self, event: Element, trigger: Element) -> str:
        """`after(…)`, or `at(…)` if it is not relative; unless its text has a keyword already.

        A literal that is saved with no value may never have been given one, so it is not 0.
        """
        when = self.part(event, "when")
        parts = [*when.walk()][::-1] if when else []
        is_given = any(part[key] for part in parts for key in _VALUES) or any(
            part.text.strip() for part in parts if part.tag == "body"
        )
        value = self.text(event, "when") if is_given else "" if when else event["when"]
        names = [one_line(element["name"]) for element in (event, trigger, *parts)]
        timed = (name for name in names if _TIME_KEYWORD.match(name) or seconds(name))
        text = one_line(value) or next(timed, None) or next(filter(None, names), "")
        if _TIME_KEYWORD.match(text):
            return text
        return f"{'after' if event['isRelative'] == 'true' else 'at'}({text})"


class _XmiMachineReader:
    def __init__(self, model: _XmiModel, element: Element, name: str) -> None:
        self._model = model
        self.machine = uml.Machine(one_line(element["name"]) or name, element.place)
        self._vertices: dict[Element, uml.Vertex] = {}
        self._transitions: list[Element] = []
        self._contents(element, None)
        for transition in self._transitions:
            self._transition(transition)
        labels = [transition.label for transition in self.machine.transitions]
        texts = [label.action or "" for label in labels]
        texts += (re.sub(r"(?<![-+|&])=", "==", label.guard or "") for label in labels)
        for vertex in self.machine.vertices:
            texts += (*vertex.entry, *vertex.do, *vertex.exit)
        assigned = {before or after for before, after in _ASSIGNED.findall("\n".join(texts))}
        fixed = filter(model.is_read_only, re.findall(r"\w+", " ".join(texts)))
        defaults = ((name, model.default(name, element)) for name in sorted({*assigned, *fixed}))
        self.machine.initial_values |= {name: value for name, value in defaults if value}

    def _contents(self, element: Element, owner: uml.Vertex | None) -> None:
        for number, region in enumerate(element.all("region")):
            self._transitions += region.all("transition")
            for child in region.all("subvertex"):
                self._vertex(child, uml.Region(owner, number))
        for point in element.all("connectionPoint", "connection"):
            self._vertex(point, uml.Region(owner))

    def _vertex(self, element: Element, region: uml.Region) -> None:
        model, name = self._model, one_line(element["name"])
        kind: uml.VertexKind | None = "final" if _metaclass(element) == "FinalState" else "state"
        if _metaclass(element) == "Pseudostate" or element.tag == "connectionPoint":
            kind = PSEUDOSTATES.get(element["kind"] or "initial")
        elif element.tag == "connection":
            point = model.part(element, "entry") or model.part(element, "exit")
            kind = "entry point" if model.part(element, "entry") else "exit point"
            name = one_line(point["name"]) if point else name
        if not kind:
            message = f"'{element['kind']}' is no kind of pseudostate"
            raise refusal("unsupported", message, element.place, "redraw it")
        name = name or uml.DEFAULT_NAMES.get(kind, "")
        vertex = uml.Vertex(element["xmi:id"], name, kind, region, element.place)
        self._vertices[element] = vertex
        self.machine.vertices.append(vertex)
        if kind == "state":
            for role, texts in behaviours_by_role(vertex).items():
                texts += filter(None, [model.text(element, role)])
            vertex.defers += map(model.event, model.parts(element, "deferrableTrigger"))
            if element["submachine"] or element.all("submachine"):
                inner = model.part(element, "submachine")
                vertex.submachine = one_line(inner["name"] if inner else "") or vertex.name
            vertex.invariant = one_line(model.text(element, "stateInvariant")) or None
            self._contents(element, vertex)

    def _transition(self, element: Element) -> None:
        model, place = self._model, element.place
        source, target = (self._vertices.get(model.part(element, end) or element) for end in _ENDS)
        if not (source and target):
            message = "this transition has an end that is not in its state machine"
            raise refusal("unknown-name", message, place, "connect it, or delete it from the model")
        guard, effect = model.text(element, "guard"), model.text(element, "effect")
        triggers = dict.fromkeys(map(model.event, model.parts(element, "trigger")))
        label = label_from_fields(place, "", guard, effect)._replace(triggers=(*triggers,))
        if "all" in triggers:
            self.machine.remarks.append(uml.Remark("any event", "all", place))
        if model.names_are_labels and label == uml.Label():
            label = label_from_fields(place, element["name"])
        elif model.names_are_triggers and not triggers and source.kind == "state":
            label = label._replace(triggers=label_from_fields(place, element["name"]).triggers)
        local = element["kind"] == "local" and source in target.lineage[1:]
        internal = element["kind"] == "internal" and source is target
        self.machine.transitions.append(
            uml.Transition(source, target, label, place, internal, local)
        )


class _XmiInteractionReader:
    def __init__(self, model: _XmiModel, element: Element, name: str) -> None:
        self._model = model
        self.interaction = uml.Interaction(one_line(element["name"]) or name, element.place)
        self.interaction.lifelines += map(self._lifeline, element.all("lifeline"))
        self._unplaced = dict.fromkeys(element.all("message"))
        roles = ((message, role) for message in self._unplaced for role in _MESSAGE_ENDS)
        ends = ((model.part(message, role), message) for message, role in roles)
        self._by_end = {end: message for end, message in ends if end}
        self._fill(self.interaction.body, element)
        self.interaction.body.steps += map(self._message, [*self._unplaced])
        rules = (rule for rule in element.walk() if _metaclass(rule) in _TIME_CONSTRAINTS)
        self.interaction.body.steps += map(self._time_constraint, rules)

    def _time_constraint(self, rule: Element) -> uml.TimeConstraint:
        interval = self._model.part(rule, "specification") or rule
        bounds = (one_line(self._model.text(interval, end)) for end in ("min", "max"))
        return uml.TimeConstraint(f"{{{'..'.join(bounds)}}}", rule.place)

    def _lifeline(self, element: Element) -> str:
        role = self._model.part(element, "represents")
        named = (element, role, role and self._model.part(role, "type"))
        return _first_name(named, element["xmi:id"])

    def _fill(self, operand: uml.InteractionOperand, element: Element) -> None:
        model = self._model
        for child in element.all("fragment"):
            lifeline = self._lifeline(line) if (line := model.part(child, "covered")) else None
            if (message := self._by_end.get(child)) and message in self._unplaced:
                operand.steps.append(self._message(message))
            elif _metaclass(child) == "CombinedFragment":
                fragment = uml.Fragment(child["interactionOperator"] or "seq", child.place)
                operand.steps.append(fragment)
                for inner in child.all("operand"):
                    fragment.operands.append(
                        uml.InteractionOperand(self._guard(inner, fragment.operator))
                    )
                    self._fill(fragment.operands[-1], inner)
            elif _metaclass(child) == "InteractionUse":
                name = (model.part(child, "refersTo") or child)["name"]
                operand.steps.append(uml.InteractionUse(name, child.place))
            elif _metaclass(child) == "StateInvariant":
                invariant = one_line(model.text(child, "invariant"))
                operand.steps.append(uml.StateInvariant(lifeline, invariant, child.place))
            if _metaclass(child).startswith("Destruction") and lifeline:
                operand.steps.append(uml.Destruction(lifeline, child.place))

    def _guard(self, operand: Element, operator: str) -> str:
        """The guard of an operand, after the bounds of a loop, as in `(1, 3) [n < 5]`."""
        model = self._model
        text, guard = one_line(model.text(operand, "guard")), model.part(operand, "guard")
        if operator != "loop" or not (guard and model.part(guard, "maxint")):
            return text
        bounds = f"({model.text(guard, 'minint') or 0}, {model.text(guard, 'maxint') or '*'})"
        return f"{bounds} [{text}]" if text else bounds

    def _message(self, element: Element) -> uml.Message:
        del self._unplaced[element]
        model, written = self._model, element["messageSort"] or "synchCall"
        ends = (model.part(element, role) for role in _MESSAGE_ENDS)
        lifelines = (end and model.part(end, "covered") for end in ends)
        sender, receiver = (self._lifeline(line) if line else None for line in lifelines)
        signature = model.part(element, "signature")
        operation = signature and model.part(signature, "operation")
        is_action = signature and _metaclass(signature).endswith("Action")
        text = _first_name((element, operation if is_action else signature), "")
        sort = _SORTS.get(written, "asynchronous")
        return uml.Message(sender, receiver, text, sort, element.place)
