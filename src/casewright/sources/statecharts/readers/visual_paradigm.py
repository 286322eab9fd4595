"""Rewrites the XMI of Visual Paradigm into the form that other tools write.

It keeps vertices and transitions as members of any package, with no state machine around them. The
order of messages, and the fragment that each is in, show only in the geometry of its diagrams.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from casewright.core.diagnostics import Log, refusal
from casewright.formats.xml_tree import Element

_VERTICES = ("State", "FinalState", "Pseudostate")
_SORTS = {
    "ReplyAction": "reply",
    "SendSignalAction": "asynchSignal",
    "CreateObjectAction": "createMessage",
    "DestroyObjectAction": "deleteMessage",
}
_KINDS = {"create": "createMessage", "destroy": "deleteMessage"}
_FRAMES = ("CombinedFragment", "InteractionUse", "InteractionOccurrence")


class _Box(NamedTuple):
    """The bounds of a shape. For a message, its first point."""

    top: float
    left: float
    bottom: float
    right: float

    def holds(self, other: "_Box") -> bool:
        is_across = self.left <= other.right and other.left <= self.right
        return is_across and self.top <= other.top and other.bottom <= self.bottom


def is_visual_paradigm(root: Element) -> bool:
    return any("Visual Paradigm" in child["exporter"] for child in root.children)


def _metaclass(element: Element) -> str:
    return element["xmi:type"].removeprefix("uml:")


def _extension(element: Element, tag: str) -> str:
    """The value that Visual Paradigm adds to an element under this tag."""
    parts = (part for extension in element.all("Extension") for part in extension.all(tag))
    return next((part["xmi:value"] or part["value"] for part in parts), "")


def standardise(root: Element, log: Log) -> None:
    """Rewrites the document. A diagram that cannot be rewritten is logged, and left out."""
    for element in root.walk():
        for key, text in element.attributes.items():
            element.attributes[key] = _unescaped(text) if "\\u" in text else text
    diagrams = root.all("Diagram")
    root.children = [child for child in root.children if child.tag != "Diagram"]
    shapes = [shape for diagram in diagrams for shape in diagram.walk() if shape["subject"]]
    boxes = {shape["subject"]: box for shape in shapes if (box := _box(shape["geometry"]))}
    for interaction in [e for e in root.walk() if _metaclass(e) == "Interaction"]:
        members, interaction.children = interaction.children, []
        with log.catching():
            interaction.children = _ordered(interaction, members, boxes)
    root.children += _gathered_machines(root, diagrams)


def _unescaped(text: str) -> str:
    """The text with Java's escapes, in which it writes all but ASCII, as characters."""
    units = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _box(geometry: str) -> _Box | None:
    """The box of a shape, `x,y,width,height`, or of a line, `x,y;x,y;`."""
    numbers = [*map(float, re.findall(r"-?[0-9]{1,9}(?:\.[0-9]+)?", geometry))]
    if len(numbers) < 4:
        return None
    if ";" in geometry:
        return _Box(numbers[1], min(numbers[::2]), numbers[1], max(numbers[::2]))
    left, top, width, height = numbers[:4]
    return _Box(top, left, top + height, left + width)


# Sequence diagrams


def _ordered(
    interaction: Element, members: list[Element], boxes: Mapping[str, _Box]
) -> list[Element]:
    """The members of an interaction, with its messages and frames nested and ordered as drawn."""
    whole = Element("", {}, interaction.place, members)
    owned = [*_owned(whole)]
    steps = [element for element in owned if _metaclass(element) in ("Message", *_FRAMES)]
    operands = [element for element in owned if _metaclass(element) == "InteractionOperand"]
    places = _places(steps, operands, boxes)
    events = {element["xmi:id"]: element for element in owned if element["covered"]}
    for holder in (whole, *operands):
        holder.children = [c for c in holder.children if c.tag != "fragment" and c not in places]
    for step in sorted(steps, key=places.__getitem__):
        around = (o for o in operands if places[o].holds(places[step]) and o not in step.walk())
        holder = min(around, key=lambda o: places[o].bottom - places[o].top, default=whole)
        if _metaclass(step) == "Message":
            step.tag, step.attributes["messageSort"] = "message", _sort(step)
            whole.children.append(step)
            holder.children += filter(
                None, map(events.get, (step["sendEvent"], step["receiveEvent"]))
            )
        else:
            _standardise_frame(step, places)
            holder.children.append(step)
    return whole.children


def _owned(element: Element) -> Iterator[Element]:
    for child in element.children:
        if child.tag != "Extension" and _metaclass(child) != "Interaction":
            yield from (child, *_owned(child))


def _places(
    steps: list[Element], operands: list[Element], boxes: Mapping[str, _Box]
) -> dict[Element, _Box]:
    """Where each is drawn. With no picture and no frame, the numbers of messages give the order."""
    if not (hidden := [e for e in (*steps, *operands) if e["xmi:id"] not in boxes]):
        return {element: boxes[element["xmi:id"]] for element in (*steps, *operands)}
    numbers = {step: re.findall("[0-9]{1,9}", _extension(step, "number")) for step in steps}
    if operands or not all(numbers.values()):
        message = "this part of a sequence diagram is in no picture, so its place is not known"
        hint = "export the diagram with its model, or delete the part from the model"
        raise refusal("unsupported", message, hidden[0].place, hint)
    ordered = sorted(steps, key=lambda step: [*map(int, numbers[step])])
    return {step: _Box(index, 0, index, 0) for index, step in enumerate(ordered)}


def _sort(message: Element) -> str:
    signatures = (_SORTS.get(_metaclass(signature)) for signature in message.all("signature"))
    sort = _KINDS.get(_extension(message, "type").lower()) or next(signatures, None)
    is_asynchronous = _extension(message, "asynshronous") == "true"  # Its own spelling.
    return sort or message["messageSort"] or ("asynchCall" if is_asynchronous else "synchCall")


def _standardise_frame(frame: Element, places: Mapping[Element, _Box]) -> None:
    operands = [child for child in frame.children if _metaclass(child) == "InteractionOperand"]
    for operand in operands:
        operand.tag = "operand"
    others = [child for child in frame.children if child not in operands]
    frame.tag, frame.children = "fragment", [*others, *sorted(operands, key=places.__getitem__)]
    if _metaclass(frame) != "CombinedFragment":
        frame.attributes["xmi:type"] = "uml:InteractionUse"


# State machines


def _gathered_machines(root: Element, diagrams: list[Element]) -> Iterator[Element]:
    """A state machine for the loose vertices of each diagram, and one for those in no diagram."""
    loose = [*_loose_members(root)]
    transitions = [e for owner in loose for e in owner.walk() if _metaclass(e) == "Transition"]
    tops = [element for element in loose if _metaclass(element) != "Transition"]
    for top in tops:
        _standardise_vertex(top)
    views = [(d, {shape["subject"] for shape in d.walk()}) for d in diagrams]
    drawn = [(d, [top for top in tops if top["xmi:id"] in ids]) for d, ids in views]
    undrawn = Element("", {"xmi:id": "undrawn"}, root.place), tops
    for diagram, members in [view for view in drawn if view[1]] or [undrawn] * bool(tops):
        ids = {vertex["xmi:id"] for member in members for vertex in member.walk()}
        own = [t for t in transitions if {t["source"], t["target"]} & ids or not t["source"]]
        for transition in own:
            transition.tag = "transition"
        region = Element("region", {}, diagram.place, [*members, *own])
        attributes = {"xmi:type": "uml:StateMachine", "name": diagram["name"]}
        yield Element("", attributes | {"xmi:id": diagram["xmi:id"]}, members[0].place, [region])


def _loose_members(element: Element) -> Iterator[Element]:
    """The outermost vertices and transitions that no region of a state machine holds."""
    for child in element.children:
        if _metaclass(child) in (*_VERTICES, "Transition"):
            yield child
        elif _metaclass(child) == "StateMachine" and not child.all("region"):
            child.attributes["xmi:type"] = "uml:Package"
            yield from _loose_members(child)
        elif child.tag != "Extension" and _metaclass(child) != "StateMachine":
            yield from _loose_members(child)


def _standardise_vertex(vertex: Element) -> None:
    """Puts the vertices inside a vertex into regions, and leaves the transitions out."""
    vertex.tag = "subvertex"
    regions = [c for c in vertex.children if c.tag == "region" or _metaclass(c) == "Region"]
    direct = [
        c for c in vertex.children if _metaclass(c) in _VERTICES and c.tag != "connectionPoint"
    ]
    taken = (*regions, *direct)
    vertex.children = [child for child in vertex.children if child not in taken]
    regions = regions or [Element("region", {}, vertex.place)] * bool(direct)
    for region in regions[:1]:
        region.children += direct
    for region in regions:
        region.tag = "region"
        region.children = [child for child in region.children if _metaclass(child) in _VERTICES]
        for child in region.children:
            _standardise_vertex(child)
    vertex.children += regions
