"""Diagrams as PlantUML, which reads back as the same diagrams."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.statecharts.diagrams import (
    DEFAULT_NAMES,
    Fragment,
    Interaction,
    Label,
    Machine,
    Message,
    Operand,
    Region,
    Transition,
    Vertex,
)
from casewright.reports.words import SHAFTS

_STEREOTYPES = {
    "initial": "start",
    "final": "end",
    "shallow history": "history",
    "deep history": "history*",
    "entry point": "entryPoint",
    "exit point": "exitPoint",
}
_OPERATORS = ("alt", "opt", "loop", "par", "break", "critical")
_RESERVED = re.compile(
    r"(?i)state|note|end|hide|show|title|set|scale|legend|header|footer|remove|skin|url|as|caption"
)
_OBEYED = r"""\\|%(?=\w+\()|/(?=')|<(?=/?[A-Za-z][^<>]*>)|\*(?=\*)|\[(?=\[)|[\x00-\x09\x0b-\x1f]"""
"""What PlantUML would take for a command, a comment or markup."""


def render(result: Result, options: ReportOptions) -> bytes:
    assert result.design
    texts = [_Writer(machine).lines(result.design.caveat) for machine in result.design.machines]
    texts += map(_interaction, result.design.interactions)
    return "\n".join("".join(f"{line}\n" for line in text) for text in texts).encode(
        errors="backslashreplace"
    )


def escaped(text: str, more: str = "") -> str:
    obeyed = f"{_OBEYED}|[{re.escape(more)}]" if more else _OBEYED
    return re.sub(obeyed, lambda match: f"<U+{ord(match[0]):04X}>", text).replace("\n", "\\n")


def _opening(name: str) -> str:
    return "@startuml " + escaped(name, '()"')


def _label(label: Label) -> str:
    balanced = label.guard and label.guard.count("[") == label.guard.count("]")
    triggers = (
        *(
            escaped(trigger, "[]/^|," if re.search(r"[\[\]/^|,]", trigger) else "")
            for trigger in label.triggers
        ),
    )
    guard = label.guard and escaped(label.guard, "" if balanced else "[]")
    return str(Label(triggers, guard, label.action and escaped(label.action)))


class _Writer:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._children, self._regions = (
            machine,
            machine.children(),
            machine.regions(),
        )
        self._transitions: defaultdict[Region | Vertex, list[Transition]] = defaultdict(list)
        homes = defaultdict(set)
        for transition in machine.transitions:
            around = {each.region for each in transition.target.lineage}
            home = next(
                (e.region for e in transition.source.lineage if e.region in around),
                transition.source.lineage[-1].region,
            )
            self._transitions[transition.source if transition.internal else home].append(transition)
            for end in (transition.source, transition.target):
                homes[end].add((home, end is transition.source))
        self._ids, taken = dict[Vertex, str](), set[str]()
        for vertex in machine.vertices:
            alike = (
                sum(other.kind == vertex.kind for other in self._children[vertex.region])
                if vertex.kind in DEFAULT_NAMES
                else 0
            )
            is_bare = (
                vertex.name == "[*]"
                and alike == 1
                and homes[vertex] == {(vertex.region, vertex.kind == "initial")}
            )
            self._ids[vertex] = "[*]" if is_bare else _unused(vertex, taken)

    def lines(self, caveat: str) -> Iterator[str]:
        yield _opening(self._machine.name)
        yield "hide empty description"
        if caveat:
            yield f"caption {caveat}"
        if self._machine.ordered:
            yield "' In the source, the first transition of a state wins a tie. Here it does not."
        yield from self._inside(None, "")
        yield "@enduml"

    def _inside(self, owner: Vertex | None, indent: str) -> Iterator[str]:
        for at, region in enumerate(self._regions.get(owner, ())):
            yield from [f"{indent}--"] * (at > 0)
            for vertex in self._children[region]:
                yield from self._vertex(vertex, indent) if self._ids[vertex] != "[*]" else ()
            for transition in self._transitions[region]:
                eager = (
                    self._machine.ordered
                    and transition.source.kind == "state"
                    and transition.label == Label()
                )
                own = Label(guard="true") if eager else transition.label
                if transition.source.kind == "initial" and (owner, at) == (None, 0):
                    starts = (f"{n} = {v}" for n, v in self._machine.initial_values.items())
                    own = own._replace(action="; ".join(filter(None, (*starts, own.action))))
                label = "<<local>> " * transition.local + _label(own)
                ends = f"{indent}{self._ids[transition.source]} --> {self._ids[transition.target]}"
                yield f"{ends} : {label.rstrip()}" if label else ends

    def _vertex(self, vertex: Vertex, indent: str) -> Iterator[str]:
        id = self._ids[vertex]
        title = (
            ""
            if vertex.name in (id, DEFAULT_NAMES.get(vertex.kind))
            else '"' + escaped(vertex.name, '"') + '" as '
        )
        stereotype = (
            "" if vertex.kind == "state" else f" <<{_STEREOTYPES.get(vertex.kind, vertex.kind)}>>"
        )
        if vertex in self._regions:
            yield f"{indent}state {title}{id}{stereotype} {{"
            yield from self._inside(vertex, f"{indent}  ")
            yield f"{indent}}}"
        else:
            yield f"{indent}state {title}{id}{stereotype}"
        body = [escaped(description, "/:;") for description in vertex.descriptions]
        body += [f"include / {escaped(vertex.submachine)}"] if vertex.submachine is not None else []
        body += [
            f"{word} / {escaped(each)}"
            for word in ("entry", "do", "exit")
            for each in getattr(vertex, word)
        ]
        body += [f"{_label(Label((each,)))} / defer" for each in vertex.defers]
        for transition in self._transitions[vertex]:
            plain = transition.label.action and all(
                re.fullmatch(r"(?!(entry|enter|exit|do)$)\w+", trigger)
                for trigger in transition.label.triggers
            )
            body.append("Internal: " * (not plain) + _label(transition.label))
        yield from (f"{indent}{id} : {each}" for each in body)


def _unused(vertex: Vertex, taken: set[str]) -> str:
    own = (
        vertex.id if re.fullmatch(r"[^\W_]\w*", vertex.id) and len(vertex.id) < 20 else vertex.name
    )
    base = (
        "_".join(re.findall(r"\w+", vertex.kind if vertex.name in DEFAULT_NAMES.values() else own))
        or "s"
    )
    options = itertools.chain([base], (f"{base}_{n}" for n in itertools.count(2)))
    taken.add(
        id := next(
            option for option in options if option not in taken and not _RESERVED.fullmatch(option)
        )
    )
    return id


def _interaction(interaction: Interaction) -> Iterator[str]:
    ids = {name: f"L{at}" for at, name in enumerate(dict.fromkeys(interaction.lifelines), 1)}

    def steps(operand: Operand, indent: str) -> Iterator[str]:
        for step in operand.steps:
            if isinstance(step, Message):
                sender, receiver = ids.get(step.sender or ""), ids.get(step.receiver or "")
                tail, head = f"{sender} " if sender else "[", f" {receiver}" if receiver else "]"
                transition = tail + SHAFTS[step.sort] + head
                yield f"{indent}{transition} : {escaped(step.text)}".rstrip()
            elif isinstance(step, Fragment):
                opening = (
                    step.operator
                    if step.operator in _OPERATORS
                    else f"group {escaped(step.operator)}"
                )
                for at, each in enumerate(step.operands or [Operand()]):
                    yield f"{indent}{'else' if at else opening} {escaped(each.guard, '#')}".rstrip()
                    yield from steps(each, f"{indent}  ")
                yield f"{indent}end"
            else:
                yield f"{indent}ref over L1 : {escaped(step.name) or '?'}"

    yield _opening(interaction.name)
    yield from ('participant "' + escaped(name, '"') + f'" as {id}' for name, id in ids.items())
    yield from steps(interaction.body, "")
    yield "@enduml"
