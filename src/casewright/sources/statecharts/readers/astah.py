"""Reads astah's project files: a zip of one stream of Java objects, with fields found by name."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from casewright.core import limits
from casewright.core.diagnostics import Log, Place, refusal
from casewright.formats import java_serialization as java
from casewright.model.statecharts import diagrams as uml
from casewright.sources.statecharts.readers.builders import too_deep
from casewright.sources.statecharts.readers.labels import label_from_fields, one_line
from casewright.sources.statecharts.readers.xmi import PSEUDOSTATES, behaviours_by_role

_SPLIT = "save the diagrams in a project of their own"
_MAGIC = bytes.fromhex("aced0005")
_EXTRA = bytes.fromhex("00ee0001")
"""astah puts this after Java's magic number."""
_CREATE, _REPLY, _STOP, _DESTROY = 0, 2, 4, 6
_TIME_CONSTRAINTS = ("UDurationConstraintImp", "UTimeConstraintImp")


def _get(start: Any, path: str) -> Any:
    """The value at a dotted path of fields, or None if one is missing."""
    for name in path.split("."):
        start = start.fields.get(name) if isinstance(start, java.JavaObject) else None
    return start


def _members(start: Any, path: str) -> list[java.JavaObject]:
    members = value.members if isinstance(value := _get(start, path), java.JavaObject) else []
    return [member for member in members if isinstance(member, java.JavaObject)]


def _text(start: Any, path: str) -> str:
    return value.strip() if isinstance(value := _get(start, path), str) else ""


def _name(start: Any, path: str = "") -> str:
    return _text(start, f"{path}.name.body".lstrip("."))


def read(data: bytes, place: Place, log: Log) -> Iterator[uml.Diagram]:
    """The state machines and then the sequence diagrams of a project, each in order of name."""
    elements = [element for root in _contents(data, place) for element in _members(root, "store")]
    machines = [element for element in elements if element.kind == "UStateMachineImp"]
    sequences = [element for element in elements if element.kind == "USequenceDiagramImp"]
    for machine in sorted(machines, key=lambda item: (_title(item), _text(item, "id"))):
        with log.catching():
            yield _AstahMachineReader(machine, replace(place, sheet=_title(machine))).machine
    for sequence in sorted(sequences, key=lambda item: (_name(item), _text(item, "id"))):
        with log.catching():
            title = one_line(_name(sequence))
            yield _AstahInteractionReader(sequence, replace(place, sheet=title)).interaction


def _contents(data: bytes, place: Place) -> list[Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("EntityStore") as member:
            stream = member.read(limits.UNPACKED_BYTES + 1)
        if len(stream) > limits.UNPACKED_BYTES:
            message = f"the file unpacks to more than {limits.UNPACKED_BYTES // 10**6} MB"
            raise refusal("too-large", message, place, _SPLIT)
        if not stream.startswith(_MAGIC):
            raise java.MalformedStream("it holds no Java objects")
        return java.read_stream(stream, 8 if stream.startswith(_EXTRA, 4) else 4)
    except java.StreamTooDeep:
        message = f"its objects are nested more than {limits.OBJECT_NESTING:,} deep"
        raise refusal("too-large", message, place, _SPLIT) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        EOFError,
        RuntimeError,
        java.MalformedStream,
    ) as error:
        why = error if isinstance(error, java.MalformedStream) else "it is no zip of an EntityStore"
        message = f"this is not an astah project: {why}"
        raise refusal("file", message, place, "save it again") from None


def _title(machine: Any) -> str:
    name = _name(machine, "diagram") or _name(machine) or _name(machine, "context")
    return one_line(name) or "Machine"


class _AstahMachineReader:
    def __init__(self, element: java.JavaObject, place: Place) -> None:
        self.machine, self._place = uml.Machine(_title(element), place), place
        self._vertices: dict[java.JavaObject, uml.Vertex] = {}
        self._contents(_get(element, "top"), None, 0)
        for edge in _members(element, "transition"):
            source, target = (self._vertices.get(_get(edge, end)) for end in ("source", "target"))
            if not (source and target):
                message = "a transition has an end that is not in its diagram"
                raise refusal("unknown-name", message, place, "redraw it")
            self._transition(edge, source, target, internal=False)

    def _contents(self, state: Any, owner: uml.Vertex | None, depth: int) -> None:
        if depth > limits.DIAGRAM_NESTING:
            raise too_deep(self._place)
        regions = _members(state, "subvertex") if _get(state, "isOrthogonal") else [state]
        for number, region in enumerate(regions):
            for child in _members(region, "subvertex"):
                if child not in self._vertices:
                    self._contents(child, self._vertex(child, uml.Region(owner, number)), depth + 1)

    def _vertex(self, element: java.JavaObject, region: uml.Region) -> uml.Vertex:
        kinds: dict[str, uml.VertexKind] = {
            "UFinalStateImp": "final",
            "UStubStateImp": "entry point",
        }
        kind, label = kinds.get(element.kind, "state"), _text(element, "kind.label")
        if element.kind == "UPseudostateImp":
            if label not in PSEUDOSTATES:
                message = f"'{label}' is no known kind of pseudostate"
                raise refusal("unsupported", message, self._place, "export it as XMI")
            kind = PSEUDOSTATES[label]
        if element.kind == "UStubStateImp" and _members(element, "outgoing"):
            kind = "exit point"
        # Pseudostates have automatic names, which the picture does not show.
        shown = kind in ("state", "entry point", "exit point")
        name = one_line(_name(element)) if shown else uml.DEFAULT_NAMES.get(kind, "")
        vertex = uml.Vertex(_text(element, "id"), name, kind, region, self._place)
        self._vertices[element] = vertex
        self.machine.vertices.append(vertex)
        for role, texts in behaviours_by_role(vertex).items():
            texts += filter(None, [_name(element, role)])
        if element.kind == "USubmachineStateImp":
            vertex.submachine = _title(inner) if (inner := _get(element, "submachine")) else ""
        for transition in _members(element, "internalTransitions"):
            self._transition(transition, vertex, vertex, internal=True)
        return vertex

    def _transition(
        self, element: java.JavaObject, source: uml.Vertex, target: uml.Vertex, *, internal: bool
    ) -> None:
        fields = (_name(element, role) for role in ("trigger", "guard", "effect"))
        label = label_from_fields(self._place, *fields)
        if internal and label.action == "defer":
            source.defers += label.triggers
        else:
            transition = uml.Transition(source, target, label, self._place, internal)
            self.machine.transitions.append(transition)


def _lifeline(role: Any) -> str | None:
    if not isinstance(role, java.JavaObject) or role.kind != "UClassifierRoleImp":
        return None
    return one_line(":".join(filter(None, (_name(role), _name(role, "base"))))) or "unnamed"


def _y_position(drawn: java.JavaObject) -> float:
    points = _members(drawn, "allPoints")
    return float(_get(points[0], "y") if points else _get(drawn, "location.y") or 0)


class _AstahInteractionReader:
    """Reads a sequence diagram, whose steps are in the order of their positions in the picture."""

    def __init__(self, diagram: java.JavaObject, place: Place) -> None:
        self.interaction, self._place = uml.Interaction(place.sheet or "Sequence", place), place
        self._operands: dict[java.JavaObject, uml.InteractionOperand] = {}
        shapes = _members(diagram, "presentation")
        roles = [shape for shape in shapes if shape.kind == "ClassifierRolePresentation"]
        roles.sort(key=lambda role: _get(role, "location.x") or 0)
        lifelines = (_lifeline(_get(role, "model")) for role in roles)
        self.interaction.lifelines += filter(None, lifelines)
        for shape in sorted(shapes, key=_y_position):
            model = _get(shape, "model")
            if shape.kind == "MessagePresentation":
                self._message(model)
            elif isinstance(model, java.JavaObject) and model.kind == "UInteractionUseImp":
                name = _name(model, "refersTo.diagram") or _name(model, "refersTo") or _name(model)
                operand = self._operand(_get(model, "enclosingOperand"))
                operand.steps.append(uml.InteractionUse(one_line(name), place))
            elif isinstance(model, java.JavaObject) and model.kind == "UStateInvariantImp":
                operand = self._operand(_get(model, "enclosingOperand"))
                operand.steps.append(uml.StateInvariant(None, one_line(_name(model)), place))
            elif isinstance(model, java.JavaObject) and model.kind in _TIME_CONSTRAINTS:
                text = f"{{{one_line(_name(model)) or '..'}}}"
                self.interaction.body.steps.append(uml.TimeConstraint(text, place))

    def _operand(self, element: Any, depth: int = 0) -> uml.InteractionOperand:
        """The operand that an element stands for. Its fragment is placed on first use."""
        if not (owner := _get(element, "enclosingFragment")):
            return self.interaction.body
        if depth > limits.DIAGRAM_NESTING:
            raise too_deep(self._place)
        if element not in self._operands:
            members = (*_members(owner, "operands"), element)
            operands = {
                member: uml.InteractionOperand(one_line(_name(member, "guard")))
                for member in members
            }
            operator = _text(owner, "operator.label")
            fragment = uml.Fragment(operator, self._place, [*operands.values()])
            self._operand(_get(owner, "enclosingOperand"), depth + 1).steps.append(fragment)
            self._operands |= operands
        return self._operands[element]

    def _message(self, model: Any) -> None:
        action = _get(model, "action.actionType")
        sender, receiver = (_lifeline(_get(model, end)) for end in ("sender", "receiver"))
        if action == _STOP:
            end = uml.Destruction(receiver or sender or "unnamed", self._place)
            return self._operand(_get(model, "operand")).steps.append(end)
        text = one_line(_name(model, "action.operation") or _name(model))
        actuals = _members(model, "action.actualArgument")
        if arguments := [*filter(None, (_text(actual, "value.body.body") for actual in actuals))]:
            text += f"({', '.join(arguments)})"
        sort: uml.MessageSort = (
            "asynchronous" if _get(model, "action.asynchronous") else "synchronous"
        )
        if action in (_CREATE, _DESTROY):
            sort = "create" if action == _CREATE else "destroy"
        elif action == _REPLY:
            sort = "reply"
        step: uml.Message | uml.Fragment = uml.Message(sender, receiver, text, sort, self._place)
        if guard := one_line(_name(model, "guard")):
            step = uml.Fragment("opt", self._place, [uml.InteractionOperand(guard, [step])])
        return self._operand(_get(model, "operand")).steps.append(step)
