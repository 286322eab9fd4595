"""State machines, interactions, their verdicts and their traces as JSON objects."""

from dataclasses import asdict, fields
from typing import assert_never

from casewright.model.statecharts import diagrams as uml
from casewright.model.statecharts.semantics import Design, StableConfiguration, kind_of
from casewright.model.statecharts.verdicts import DiagramVerdict, Trace, TraceStep, Verdict
from casewright.model.test_steps import Observation, SequenceStep
from casewright.reports.json.objects import Object, attributes


def design_json(design: Design) -> Object:
    return {
        "machines": [_machine(machine, design) for machine in design.machines],
        "interactions": [*map(_interaction, design.interactions)],
        "variables": [
            {
                "name": variable.name,
                "type": str(variable.type),
                "role": variable.role,
                "initial": variable.initial,
                "inferred": not variable.declared,
                "declaration": variable.declaration,
            }
            for variable in design.quantities
        ],
        "outside": design.outside,
        "steps": [*map(_trace_step, design.run)],
        "relevance": [*map(asdict, design.relevance)],
        "fixes": design.fixes,
    }


def verdict_json(verdict: Verdict) -> Object:
    shown = attributes(verdict, "text", "verdict", "vacuous", "delay", "notes")
    return shown | {"line": verdict.place.line} | trace_json(verdict.trace)


def diagram_verdict_json(verdict: DiagramVerdict) -> Object:
    runs = [trace_json(run)["trace"] for run in verdict.runs]
    return attributes(verdict, "diagram", "verdict", "message", "states", "notes") | {"runs": runs}


def step_json(step: SequenceStep) -> Object:
    return attributes(step, "event", "wait", "is_timeout", "also_due", "inputs") | {
        "expected": _observation(step.expected),
        "alternatives": [*map(_observation, step.alternatives)],
        "covers": step.covers,
    }


def _observation(observation: Observation) -> Object:
    return attributes(observation, "states", "variables", "outputs")


def trace_json(trace: Trace) -> Object:
    steps = [*map(_trace_step, trace.steps)]
    return {"trace": steps, "loop": trace.loop, "last_inputs": trace.inputs}


def _trace_step(step: TraceStep | StableConfiguration) -> Object:
    return attributes(step, *(field.name for field in fields(step) if field.name != "active"))


def _machine(machine: uml.Machine, design: Design) -> Object:
    regions = machine.regions()
    states = [
        {
            "name": vertex.name,
            "id": vertex.id,
            "kind": kind_of(vertex, len(regions.get(vertex, ()))),
            "parent": vertex.parent and vertex.parent.name,
            "region": vertex.region.number,
            **attributes(vertex, "entry", "do", "exit", "defers", "submachine"),
        }
        for vertex in machine.vertices
    ]
    drawn = [_transition(edge, design) for edge in machine.transitions if edge.drawn]
    return {"name": machine.name, "states": states, "transitions": drawn}


def _transition(transition: uml.Transition, design: Design) -> Object:
    reading = design.readings.get(transition)
    return {
        "source": transition.source.name,
        "target": transition.target.name,
        "ends": [transition.source.id, transition.target.id],
        "trigger": " | ".join(transition.shown.triggers) or None,
        "guard": transition.shown.guard,
        "action": transition.shown.action,
        "internal": transition.internal,
        "line": transition.place.line,
        "reading": reading
        and attributes(reading, "events", "guard")
        | {"actions": [*map(str, reading.actions)], "timers": [*map(asdict, reading.timers)]},
    }


def _interaction(interaction: uml.Interaction) -> Object:
    indexes = {id(message): index for index, message in enumerate(interaction.messages)}

    def operand_json(operand: uml.InteractionOperand) -> Object:
        return {"guard": operand.guard or None, "steps": [*map(step, operand.steps)]}

    def step(item: uml.InteractionStep) -> Object:
        match item:
            case uml.Message():
                return {"message_index": indexes[id(item)]}
            case uml.Fragment():
                return {"operator": item.operator, "operands": [*map(operand_json, item.operands)]}
            case uml.InteractionUse():
                return {"ref": item.name}
            case uml.StateInvariant():
                return {"invariant": item.text, "lifeline": item.lifeline}
            case uml.Destruction():
                return {"destroy": item.lifeline}
            case uml.TimeConstraint():
                return {"time": item.text}
            case _:
                assert_never(item)

    keys = ("sender", "receiver", "text", "sort")
    return attributes(interaction, "name", "lifelines") | {
        "messages": [attributes(message, *keys) for message in interaction.messages],
        "steps": [*map(step, interaction.body.steps)],
    }
