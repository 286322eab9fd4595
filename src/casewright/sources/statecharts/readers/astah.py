"""astah's project files: a zip of one stream of Java objects, whose fields are read by name."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from casewright.core import limits
from casewright.core.diagnostics import Log, Place, refusal
from casewright.formats.java_serialization import Malformed, Object, TooDeep, read_stream
from casewright.model.statecharts.diagrams import (
    MARKS,
    Diagram,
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
from casewright.sources.statecharts.readers.labels import label_of, one_line
from casewright.sources.statecharts.readers.sketching import too_deep
from casewright.sources.statecharts.readers.xmi import PSEUDOSTATES

_SPLIT = "save the diagrams in a project of their own"
_MAGIC = bytes.fromhex("aced0005")
_EXTRA = bytes.fromhex("00ee0001")
"""astah puts this after Java's magic number."""
_CREATE, _REPLY, _STOP, _DESTROY = 0, 2, 4, 6


def _get(start: Any, path: str) -> Any:
    for name in path.split("."):
        start = start.fields.get(name) if isinstance(start, Object) else None
    return start


def _members(start: Any, path: str) -> list[Object]:
    found = _get(start, path)
    return (
        [member for member in found.members if isinstance(member, Object)]
        if isinstance(found, Object)
        else []
    )


def _text(start: Any, path: str) -> str:
    return found.strip() if isinstance(found := _get(start, path), str) else ""


def _name(start: Any, path: str = "") -> str:
    return _text(start, f"{path}.name.body".lstrip("."))


def read(data: bytes, place: Place, log: Log) -> Iterator[Diagram]:
    elements = [each for root in _contents(data, place) for each in _members(root, "store")]
    machines = [element for element in elements if element.kind == "UStateMachineImp"]
    sequences = [element for element in elements if element.kind == "USequenceDiagramImp"]
    for machine in sorted(machines, key=lambda each: (_title(each), _text(each, "id"))):
        with log.catching():
            yield _MachineReader(machine, replace(place, sheet=_title(machine))).machine
    for sequence in sorted(sequences, key=lambda each: (_name(each), _text(each, "id"))):
        with log.catching():
            yield _InteractionReader(
                sequence, replace(place, sheet=one_line(_name(sequence)))
            ).interaction


def _contents(data: bytes, place: Place) -> list[Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("EntityStore") as member:
            stream = member.read(limits.UNPACKED_BYTES + 1)
        if len(stream) > limits.UNPACKED_BYTES:
            message = f"the file unpacks to more than {limits.UNPACKED_BYTES // 10**6} MB"
            raise refusal("too-large", message, place, _SPLIT)
        if not stream.startswith(_MAGIC):
            raise Malformed("it holds no Java objects")
        return read_stream(stream, 8 if stream.startswith(_EXTRA, 4) else 4)
    except TooDeep:
        message = f"its objects are nested more than {limits.OBJECT_NESTING:,} deep"
        raise refusal("too-large", message, place, _SPLIT) from None
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, Malformed) as error:
        why = error if isinstance(error, Malformed) else "it is no zip of an EntityStore"
        raise refusal(
            "file", f"this is not an astah project: {why}", place, "save it again"
        ) from None


def _title(machine: Any) -> str:
    return (
        one_line(_name(machine, "diagram") or _name(machine) or _name(machine, "context"))
        or "Machine"
    )


class _MachineReader:
    def __init__(self, element: Object, place: Place) -> None:
        self.machine, self._place = Machine(_title(element), place), place
        self._vertices: dict[Object, Vertex] = {}
        self._contents(_get(element, "top"), None, 0)
        for each in _members(element, "transition"):
            source, target = (self._vertices.get(_get(each, end)) for end in ("source", "target"))
            if not (source and target):
                raise refusal(
                    "unknown-name",
                    "a transition has an end that is not in its diagram",
                    place,
                    "redraw it",
                )
            self._transition(each, source, target, internal=False)

    def _contents(self, state: Any, owner: Vertex | None, depth: int) -> None:
        if depth > limits.DIAGRAM_NESTING:
            raise too_deep(self._place)
        regions = _members(state, "subvertex") if _get(state, "isOrthogonal") else [state]
        for number, region in enumerate(regions):
            for each in _members(region, "subvertex"):
                if each not in self._vertices:
                    self._contents(each, self._vertex(each, Region(owner, number)), depth + 1)

    def _vertex(self, element: Object, region: Region) -> Vertex:
        kinds: dict[str, Kind] = {"UFinalStateImp": "final", "UStubStateImp": "entry point"}
        kind, label = kinds.get(element.kind, "state"), _text(element, "kind.label")
        if element.kind == "UPseudostateImp":
            if label not in PSEUDOSTATES:
                raise refusal(
                    "unsupported",
                    f"'{label}' is no known kind of pseudostate",
                    self._place,
                    "export it as XMI",
                )
            kind = PSEUDOSTATES[label]
        if element.kind == "UStubStateImp" and _members(element, "outgoing"):
            kind = "exit point"
        # Pseudostates have automatic names, which the picture does not show.
        shown = kind in ("state", "entry point", "exit point")
        name = one_line(_name(element)) if shown else MARKS.get(kind, "")
        vertex = self._vertices[element] = Vertex(
            _text(element, "id"), name, kind, region, self._place
        )
        self.machine.vertices.append(vertex)
        for role, texts in (
            ("entry", vertex.entry),
            ("doActivity", vertex.do),
            ("exit", vertex.exit),
        ):
            texts += filter(None, [_name(element, role)])
        if element.kind == "USubmachineStateImp":
            vertex.submachine = _title(inner) if (inner := _get(element, "submachine")) else ""
        for each in _members(element, "internalTransitions"):
            self._transition(each, vertex, vertex, internal=True)
        return vertex

    def _transition(
        self, element: Object, source: Vertex, target: Vertex, *, internal: bool
    ) -> None:
        label = label_of(
            self.machine.place, *(_name(element, role) for role in ("trigger", "guard", "effect"))
        )
        if internal and label.action == "defer":
            source.defers += label.triggers
        else:
            self.machine.transitions.append(
                Transition(source, target, label, self._place, internal)
            )


def _lifeline(role: Any) -> str | None:
    if not isinstance(role, Object) or role.kind != "UClassifierRoleImp":
        return None
    return one_line(":".join(filter(None, (_name(role), _name(role, "base"))))) or "unnamed"


def _height(drawn: Object) -> float:
    points = _members(drawn, "allPoints")
    return float(_get(points[0], "y") if points else _get(drawn, "location.y") or 0)


class _InteractionReader:
    """The order of the steps is that of the picture."""

    def __init__(self, diagram: Object, place: Place) -> None:
        self.interaction, self._place = Interaction(place.sheet or "Sequence", place), place
        self._operands: dict[Object, Operand] = {}
        drawn = _members(diagram, "presentation")
        roles = sorted(
            (e for e in drawn if e.kind == "ClassifierRolePresentation"),
            key=lambda e: _get(e, "location.x") or 0,
        )
        self.interaction.lifelines += filter(
            None, (_lifeline(_get(role, "model")) for role in roles)
        )
        for each in sorted(drawn, key=_height):
            model = _get(each, "model")
            if each.kind == "MessagePresentation":
                self._message(model)
            elif isinstance(model, Object) and model.kind == "UInteractionUseImp":
                name = _name(model, "refersTo.diagram") or _name(model, "refersTo") or _name(model)
                self._operand(_get(model, "enclosingOperand")).steps.append(
                    Reference(one_line(name), place)
                )
            elif isinstance(model, Object) and model.kind == "UStateInvariantImp":
                self._remark("state invariant", _name(model))

    def _remark(self, notation: str, element: str) -> None:
        self.interaction.remarks.append(Remark(notation, element, self._place))

    def _operand(self, element: Any, depth: int = 0) -> Operand:
        """A fragment takes its place when the first step inside it does."""
        if not (owner := _get(element, "enclosingFragment")):
            return self.interaction.body
        if depth > limits.DIAGRAM_NESTING:
            raise too_deep(self._place)
        if element not in self._operands:
            own = {
                e: Operand(one_line(_name(e, "guard")))
                for e in (*_members(owner, "operands"), element)
            }
            outer = self._operand(_get(owner, "enclosingOperand"), depth + 1)
            outer.steps.append(
                Fragment(_text(owner, "operator.label"), self._place, [*own.values()])
            )
            self._operands |= own
        return self._operands[element]

    def _message(self, model: Any) -> None:
        sort, (sender, receiver) = (
            _get(model, "action.actionType"),
            (_lifeline(_get(model, e)) for e in ("sender", "receiver")),
        )
        if sort == _STOP:
            return self._remark("stop", receiver or sender or "")
        text = one_line(_name(model, "action.operation") or _name(model))
        if arguments := [
            *filter(
                None,
                (_text(e, "value.body.body") for e in _members(model, "action.actualArgument")),
            )
        ]:
            text += f"({', '.join(arguments)})"
        if sort in (_CREATE, _DESTROY):
            self._remark("create" if sort == _CREATE else "destroy", text)
        waits: Sort = (
            "asynchronous"
            if sort in (_CREATE, _DESTROY) or _get(model, "action.asynchronous")
            else "synchronous"
        )
        step: Message | Fragment = Message(
            sender, receiver, text, "reply" if sort == _REPLY else waits, self._place
        )
        if guard := one_line(_name(model, "guard")):
            step = Fragment("opt", self._place, [Operand(guard, [step])])
        return self._operand(_get(model, "operand")).steps.append(step)
