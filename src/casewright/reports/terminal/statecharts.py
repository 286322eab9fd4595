"""Diagrams as text: what was drawn, how it was read, and a run of it."""

from collections.abc import Iterator

from casewright.core.units.durations import show_duration
from casewright.core.values import counted
from casewright.formats.text_escaping import inert
from casewright.model.statecharts import diagrams as uml
from casewright.model.statecharts.semantics import Design, StableConfiguration, kind_of
from casewright.reports.phrases import MESSAGE_ARROWS, active_states, assignments
from casewright.reports.terminal.layout import Screen

_GIVE_A_DURATION = "write after(200ms); or in the .ctl file, const DELAY = 200ms or time unit ms"
_ROLES = {
    "variable": "assumed",
    "input": "assumed; set from outside",
    "unknown": "an unknown condition",
}


def design_lines(design: Design, screen: Screen) -> Iterator[str]:
    if design.run:
        yield from (line for stable in design.run for line in _configuration(stable, screen))
        return
    for machine in design.machines:
        yield from _machine(machine, design, screen)
    for interaction in design.interactions:
        yield from _interaction(interaction, screen)
    if design.outside:
        yield from (*screen.wrapped("outside events:", design.outside), "")
    timers = (timer for reading in design.readings.values() for timer in reading.timers)
    if free := [*dict.fromkeys(timer.event for timer in timers if timer.seconds is None)]:
        yield from screen.wrapped("timers with no known duration:", free)
        yield from (screen.faint(f"  {_GIVE_A_DURATION}"), "")
    if design.quantities:
        yield screen.paint("variables, as lines of a .ctl file", "strong")
    for variable in design.quantities:
        remark = "" if variable.declared else screen.faint(f"  # {_ROLES[variable.role]}")
        yield f"  {inert(variable.declaration)}{remark}"
    for relevance in design.relevance:
        yield from ("", screen.strong(relevance.text))
        for level, parts in relevance.levels.items():
            yield from (f"  level {level}: {inert(part)}" for part in parts)
        yield from screen.wrapped("  related:", relevance.related, ",")


def _machine(machine: uml.Machine, design: Design, screen: Screen) -> Iterator[str]:
    children, regions = machine.children(), machine.regions()

    def inside(owner: uml.Vertex | None, indent: str) -> Iterator[str]:
        for index, region in enumerate(regions.get(owner, ())):
            yield from [f"{indent}--"] * (index > 0)
            for vertex in (child for child in children[region] if child.name != "[*]"):
                kind = kind_of(vertex, len(regions.get(vertex, ())))
                yield indent + inert(vertex.name) + screen.faint(f" ({kind})") * (kind != "simple")
                for word in ("entry", "do", "exit"):
                    if (vertex, word) in design.readings:
                        yield screen.faint(f"{indent}  {word}: {design.readings[vertex, word]}")
                yield from (screen.faint(f"{indent}  defers {event}") for event in vertex.defers)
                yield from inside(vertex, f"{indent}  ")

    transitions = [transition for transition in machine.transitions if transition.drawn]
    states = counted(sum(vertex.kind == "state" for vertex in machine.vertices), "state")
    yield f"{screen.strong(machine.name)}: {states}, {counted(len(transitions), 'transition')}"
    yield from (*inside(None, "  "), "")
    for transition in transitions:
        yield f"  {inert(str(transition))}" + " (internal)" * transition.internal
        reading, triggers = design.readings.get(transition), transition.shown.triggers
        if reading and (
            reading.guard or reading.actions or reading.timers or reading.events != triggers
        ):
            yield screen.faint(f"    {reading}")
    yield ""


def _interaction(interaction: uml.Interaction, screen: Screen) -> Iterator[str]:
    def steps(operand: uml.InteractionOperand, indent: str) -> Iterator[str]:
        for step in operand.steps:
            if isinstance(step, uml.Message):
                ends = f"{step.sender or '?'} {MESSAGE_ARROWS[step.sort]} {step.receiver or '?'}"
                yield indent + inert(f"{ends} : {step.text}")
            elif isinstance(step, uml.Fragment):
                for index, branch in enumerate(step.operands):
                    opening = f"{'else' if index else step.operator} {branch.guard}"
                    yield indent + inert(opening.rstrip())
                    yield from steps(branch, f"{indent}  ")
            else:
                yield indent + inert(str(step))

    yield f"{screen.strong(interaction.name)}: {counted(len(interaction.messages), 'message')}"
    yield from (*steps(interaction.body, "  "), "")


def _configuration(stable: StableConfiguration, screen: Screen) -> Iterator[str]:
    cause = screen.strong(stable.event or ", ".join(assignments(stable.inputs)) or "start")
    yield cause + (screen.faint(f"  at {show_duration(stable.time)}") if stable.time else "")
    yield from (screen.faint(f"  {transition}") for transition in stable.fired)
    yield from screen.wrapped("  outputs:", stable.outputs)
    now = active_states(stable.states) + assignments(stable.variables)
    yield from screen.wrapped("  now:", now)
    yield from (f"  {screen.paint(inert(note), 'notable')}" for note in stable.notes)
