"""Diagrams as PlantUML, which reads back as the same diagrams."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from casewright.formats.text_escaping import encode_lines
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.statecharts import diagrams as uml
from casewright.reports.phrases import MESSAGE_ARROWS

_STEREOTYPES = {
    "initial": "start",
    "final": "end",
    "shallow history": "history",
    "deep history": "history*",
    "entry point": "entryPoint",
    "exit point": "exitPoint",
}
_LIFECYCLE_MARKS = {"create": " **", "destroy": " !!"}
_OPERATORS = ("alt", "opt", "loop", "par", "break", "critical")
_RESERVED = re.compile(
    r"(?i)state|note|end|hide|show|title|set|scale|legend|header|footer|remove|skin|url|as|caption"
)
_OBEYED = r"""\\|%(?=\w+\()|/(?=')|<(?=/?[A-Za-z][^<>]*>)|\*(?=\*)|\[(?=\[)|[\x00-\x09\x0b-\x1f]"""
"""What PlantUML would take for a command, a comment or markup."""


def render(result: Result, options: ReportOptions) -> bytes:
    assert result.design
    design = result.design
    diagrams = [_MachineWriter(machine).lines(design.caveat) for machine in design.machines]
    diagrams += map(_interaction, design.interactions)
    return b"\n".join(map(encode_lines, diagrams))


def escaped(text: str, more: str = "") -> str:
    """`text` with what PlantUML would obey, and the characters in `more`, written as escapes."""
    obeyed = f"{_OBEYED}|[{re.escape(more)}]" if more else _OBEYED
    return re.sub(obeyed, lambda match: f"<U+{ord(match[0]):04X}>", text).replace("\n", "\\n")


def _opening(name: str) -> str:
    return "@startuml " + escaped(name, '()"')


def _label(label: uml.Label) -> str:
    balanced = label.guard and label.guard.count("[") == label.guard.count("]")
    triggers = tuple(
        escaped(trigger, "[]/^|," if re.search(r"[\[\]/^|,]", trigger) else "")
        for trigger in label.triggers
    )
    guard = label.guard and escaped(label.guard, "" if balanced else "[]")
    return str(uml.Label(triggers, guard, label.action and escaped(label.action)))


def _ranked(rank: int | None, label: uml.Label) -> str:
    return _label(label) if rank is None or label == uml.Label() else f"{rank}. {_label(label)}"


class _MachineWriter:
    def __init__(self, machine: uml.Machine) -> None:
        self._machine = machine
        self._children, self._regions = machine.children(), machine.regions()
        self._transitions = defaultdict[uml.Region | uml.Vertex, list[uml.Transition]](list)
        homes = defaultdict(set)
        for transition in machine.transitions:
            around = {vertex.region for vertex in transition.target.lineage}
            outwards = [vertex.region for vertex in transition.source.lineage]
            home = next((region for region in outwards if region in around), outwards[-1])
            self._transitions[transition.source if transition.internal else home].append(transition)
            for end in (transition.source, transition.target):
                homes[end].add((home, end is transition.source))
        self._ids, taken = dict[uml.Vertex, str](), set[str]()
        for vertex in machine.vertices:
            is_bare = (
                vertex.name == "[*]"
                and vertex.kind in uml.DEFAULT_NAMES
                and sum(other.kind == vertex.kind for other in self._children[vertex.region]) == 1
                and homes[vertex] == {(vertex.region, vertex.kind == "initial")}
            )
            self._ids[vertex] = "[*]" if is_bare else _unused_id(vertex, taken)

    def lines(self, caveat: str) -> Iterator[str]:
        yield _opening(self._machine.name)
        yield "hide empty description"
        if caveat:
            yield f"caption {caveat}"
        if self._machine.ordered:
            yield "' In the source, the first transition of a state wins a tie. Here it does not."
        if self._machine.falls_through:
            yield "' Behaviours are tried in order, as in StateSmith."
        yield from self._inside(None, "")
        if declarations := [text.text for text in self._machine.declarations]:
            yield from ("/'! $CONFIG : toml", 'RenderConfig.AutoExpandedVars = """')
            yield from (*(f"  {text};" for text in declarations), '"""', "'/")
        yield "@enduml"

    def _inside(self, owner: uml.Vertex | None, indent: str) -> Iterator[str]:
        for index, region in enumerate(self._regions.get(owner, ())):
            yield from [f"{indent}--"] * (index > 0)
            for vertex in self._children[region]:
                yield from self._vertex(vertex, indent) if self._ids[vertex] != "[*]" else ()
            for transition in self._transitions[region]:
                yield indent + self._transition(transition, at_top=(owner, index) == (None, 0))

    def _transition(self, transition: uml.Transition, *, at_top: bool) -> str:
        label, kind = transition.label, transition.source.kind
        if self._machine.ordered and kind == "state" and not label.triggers:
            inside = self._children.get(uml.Region(transition.source), ())
            if any(child.kind == "final" for child in inside):  # It does not wait for that.
                label = label._replace(triggers=("when(true)",))
            elif label == uml.Label():
                label = uml.Label(guard="true")
        if kind == "initial" and at_top:
            starts = (f"{name} = {value}" for name, value in self._machine.initial_values.items())
            label = label._replace(action="; ".join(filter(None, (*starts, label.action))))
        text = "<<local>> " * transition.local + _ranked(transition.rank, label)
        ends = f"{self._ids[transition.source]} --> {self._ids[transition.target]}"
        return f"{ends} : {text.rstrip()}" if text else ends

    def _vertex(self, vertex: uml.Vertex, indent: str) -> Iterator[str]:
        id, title, stereotype = self._ids[vertex], "", ""
        if vertex.name not in (id, uml.DEFAULT_NAMES.get(vertex.kind)):
            title = '"' + escaped(vertex.name, '"') + '" as '
        if vertex.kind != "state":
            stereotype = f" <<{_STEREOTYPES.get(vertex.kind, vertex.kind)}>>"
        if vertex in self._regions:
            yield f"{indent}state {title}{id}{stereotype} {{"
            yield from self._inside(vertex, f"{indent}  ")
            yield f"{indent}}}"
        else:
            yield f"{indent}state {title}{id}{stereotype}"
        body = [escaped(description, "/:;") for description in vertex.descriptions]
        body += [f"include / {escaped(vertex.submachine)}"] if vertex.submachine is not None else []
        for word in ("entry", "do", "exit"):
            body += [f"{word} / {escaped(action)}" for action in getattr(vertex, word)]
        body += [f"{_label(uml.Label((event,)))} / defer" for event in vertex.defers]
        for transition in self._transitions[vertex]:
            plain = transition.label.action and all(
                re.fullmatch(r"(?!(entry|enter|exit|do)$)\w+", trigger)
                for trigger in transition.label.triggers
            )
            text = _ranked(transition.rank, transition.label)
            if self._machine.falls_through:
                body.append(text if transition.label.action else f"{text} /")
            else:
                body.append("Internal: " * (not plain or transition.rank is not None) + text)
        yield from (f"{indent}{id} : {line}" for line in body)


def _unused_id(vertex: uml.Vertex, taken: set[str]) -> str:
    is_usable = re.fullmatch(r"[^\W_]\w*", vertex.id) and len(vertex.id) < 20
    text = vertex.id if is_usable else vertex.name
    words = re.findall(r"\w+", vertex.kind if vertex.name in uml.DEFAULT_NAMES.values() else text)
    base = "_".join(words) or "s"
    candidates = itertools.chain([base], (f"{base}_{n}" for n in itertools.count(2)))
    id = next(name for name in candidates if name not in taken and not _RESERVED.fullmatch(name))
    taken.add(id)
    return id


def _interaction(interaction: uml.Interaction) -> Iterator[str]:
    ids = {name: f"L{n}" for n, name in enumerate(dict.fromkeys(interaction.lifelines), 1)}

    def steps(operand: uml.InteractionOperand, indent: str) -> Iterator[str]:
        for step in operand.steps:
            if isinstance(step, uml.Message):
                sender, receiver = ids.get(step.sender or ""), ids.get(step.receiver or "")
                tail, head = f"{sender} " if sender else "[", f" {receiver}" if receiver else "]"
                mark = _LIFECYCLE_MARKS.get(step.sort, "") if receiver else ""
                ends = tail + MESSAGE_ARROWS[step.sort] + head + mark
                yield f"{indent}{ends} : {escaped(step.text)}".rstrip()
            elif isinstance(step, uml.Fragment):
                opening = "group " * (step.operator not in _OPERATORS) + escaped(step.operator)
                for index, branch in enumerate(step.operands or [uml.InteractionOperand()]):
                    guard = escaped(branch.guard, "#")
                    yield f"{indent}{'else' if index else opening} {guard}".rstrip()
                    yield from steps(branch, f"{indent}  ")
                yield f"{indent}end"
            elif isinstance(step, uml.Destruction):
                yield from [f"{indent}destroy {ids[step.lifeline]}"] if step.lifeline in ids else ()
            elif isinstance(step, uml.StateInvariant):
                lifeline = ids.get(step.lifeline or "", "L1")
                yield f"{indent}hnote over {lifeline} : {escaped(str(step))}"
            elif isinstance(step, uml.TimeConstraint):
                yield f"{indent}...{escaped(step.text)}..."
            else:
                yield f"{indent}ref over L1 : {escaped(step.name) or '?'}"

    yield _opening(interaction.name)
    yield from ('participant "' + escaped(name, '"') + f'" as {id}' for name, id in ids.items())
    yield from steps(interaction.body, "")
    yield "@enduml"
