"""Diagrams as text: what was drawn, how it was read, and a run of it."""

from collections.abc import Iterator

from casewright.core.values import counted
from casewright.model.statecharts.diagrams import (
    Fragment,
    Interaction,
    Machine,
    Message,
    Operand,
    Vertex,
)
from casewright.model.statecharts.semantics import Design, StableConfiguration, kind_of
from casewright.reports.characters import inert
from casewright.reports.terminal.layout import Screen
from casewright.reports.words import SHAFTS, assignments

_ROLES = {
    "variable": "assumed",
    "input": "assumed; set from outside",
    "unknown": "an unknown condition",
}


def design_lines(design: Design, screen: Screen) -> Iterator[str]:
    if design.run:
        yield from (line for each in design.run for line in _moment(each, design, screen))
        return
    for machine in design.machines:
        yield from _machine(machine, design, screen)
    for interaction in design.interactions:
        yield from _interaction(interaction, screen)
    if design.outside:
        yield from (*screen.wrapped("outside events:", design.outside), "")
    if design.quantities:
        yield screen.paint("variables, as lines of a .ctl file", "strong")
    for quantity in design.quantities:
        yield f"  {inert(quantity.declaration)}" + screen.paint(
            f"  # {_ROLES[quantity.role]}", "faint"
        ) * (not quantity.declared)
    for own in design.relevance:
        yield from ("", screen.paint(inert(own.text), "strong"))
        for level, parts in own.levels.items():
            yield from (f"  level {level}: {inert(part)}" for part in parts)
        yield from screen.wrapped("  related:", own.related, ",")


def _machine(machine: Machine, design: Design, screen: Screen) -> Iterator[str]:
    children, regions = machine.children(), machine.regions()

    def inside(owner: Vertex | None, indent: str) -> Iterator[str]:
        for at, region in enumerate(regions.get(owner, ())):
            yield from [f"{indent}--"] * (at > 0)
            for each in (each for each in children[region] if each.name != "[*]"):
                kind = kind_of(each, len(regions.get(each, ())))
                yield (
                    indent
                    + inert(each.name)
                    + screen.paint(f" ({kind})", "faint") * (kind != "simple")
                )
                for word in (w for w in ("entry", "do", "exit") if (each, w) in design.readings):
                    yield screen.paint(
                        f"{indent}  {word}: {inert(str(design.readings[each, word]))}", "faint"
                    )
                yield from (
                    screen.paint(f"{indent}  defers {inert(e)}", "faint") for e in each.defers
                )
                yield from inside(each, f"{indent}  ")

    transitions = [transition for transition in machine.transitions if transition.drawn]
    states = counted(sum(vertex.kind == "state" for vertex in machine.vertices), "state")
    name = screen.paint(inert(machine.name), "strong")
    yield f"{name}: {states}, {counted(len(transitions), 'transition')}"
    yield from (*inside(None, "  "), "")
    for transition in transitions:
        yield f"  {inert(str(transition))}" + " (internal)" * transition.internal
        reading = design.readings.get(transition)
        if reading and (
            reading.guard or reading.actions or reading.events != transition.label.triggers
        ):
            yield screen.paint(f"    {inert(str(reading))}", "faint")
    yield ""


def _interaction(interaction: Interaction, screen: Screen) -> Iterator[str]:
    def steps(operand: Operand, indent: str) -> Iterator[str]:
        for step in operand.steps:
            if isinstance(step, Message):
                ends = f"{step.sender or '?'} {SHAFTS[step.sort]} {step.receiver or '?'}"
                yield indent + inert(f"{ends} : {step.text}")
            elif isinstance(step, Fragment):
                for at, each in enumerate(step.operands):
                    yield indent + inert(f"{'else' if at else step.operator} {each.guard}".rstrip())
                    yield from steps(each, f"{indent}  ")
            else:
                yield f"{indent}ref {inert(step.name)}"

    name = screen.paint(inert(interaction.name), "strong")
    yield f"{name}: {counted(len(interaction.messages), 'message')}"
    yield from (*steps(interaction.body, "  "), "")


def _moment(moment: StableConfiguration, design: Design, screen: Screen) -> Iterator[str]:
    yield screen.paint(
        inert(moment.event or ", ".join(assignments(moment.inputs)) or "start"), "strong"
    )
    yield from (screen.paint(f"  {inert(each)}", "faint") for each in moment.fired)
    several = len(moment.states) > 1
    states = [f"{name} = " * several + ", ".join(own) for name, own in moment.states.items()]
    yield from screen.wrapped("  outputs:", moment.outputs)
    yield from screen.wrapped("  now:", [*states, *assignments(moment.variables)])
    yield from (f"  {screen.paint(inert(note), 'notable')}" for note in moment.notes)
