"""Diagrams in JSON."""

from dataclasses import asdict, fields
from typing import Any

from casewright.model.statecharts.diagrams import (
    Fragment,
    Interaction,
    Machine,
    Message,
    Operand,
    Transition,
)
from casewright.model.statecharts.semantics import Design, StableConfiguration, kind_of
from casewright.model.statecharts.verdicts import DiagramVerdict, Trace, TraceStep, Verdict
from casewright.model.test_steps import Observation, SequenceStep

Object = dict[str, Any]


def described(design: Design) -> Object:
    return {
        "machines": [_machine(machine, design) for machine in design.machines],
        "interactions": [*map(_interaction, design.interactions)],
        "variables": [
            {
                "name": quantity.name,
                "type": str(quantity.type),
                "role": quantity.role,
                "initial": quantity.initial,
                "inferred": not quantity.declared,
                "declaration": quantity.declaration,
            }
            for quantity in design.quantities
        ],
        "outside": design.outside,
        "steps": [*map(_undrawn, design.run)],
        "relevance": [*map(asdict, design.relevance)],
        "fixes": design.fixes,
    }


def verdict_of(verdict: Verdict) -> Object:
    own = {key: getattr(verdict, key) for key in ("text", "verdict", "vacuous", "notes")}
    return own | {"line": verdict.place.line} | trace_of(verdict.trace)


def diagram_verdict_of(verdict: DiagramVerdict) -> Object:
    keys = ("diagram", "verdict", "message", "states", "notes")
    runs = [trace_of(each)["trace"] for each in verdict.runs]
    return {key: getattr(verdict, key) for key in keys} | {"runs": runs}


def step_of(step: SequenceStep) -> Object:
    def seen(own: Observation) -> Object:
        return {"states": own.states, "variables": own.variables, "outputs": own.outputs}

    return {
        "event": step.event,
        "inputs": step.inputs,
        "expected": seen(step.expected),
        "alternatives": [*map(seen, step.alternatives)],
        "covers": step.covers,
    }


def trace_of(trace: Trace) -> Object:
    return {"trace": [*map(_undrawn, trace.steps)], "loop": trace.loop, "last_inputs": trace.inputs}


def _undrawn(step: TraceStep | StableConfiguration) -> Object:
    return {each.name: getattr(step, each.name) for each in fields(step) if each.name != "active"}


def _machine(machine: Machine, design: Design) -> Object:
    regions = machine.regions()
    states = [
        {
            "name": vertex.name,
            "id": vertex.id,
            "kind": kind_of(vertex, len(regions.get(vertex, ()))),
            "parent": vertex.parent and vertex.parent.name,
            "region": vertex.region.number,
            **{
                word: getattr(vertex, word)
                for word in ("entry", "do", "exit", "defers", "submachine")
            },
        }
        for vertex in machine.vertices
    ]
    drawn = [
        _transition(transition, design) for transition in machine.transitions if transition.drawn
    ]
    return {"name": machine.name, "states": states, "transitions": drawn}


def _transition(transition: Transition, design: Design) -> Object:
    reading = design.readings.get(transition)
    return {
        "source": transition.source.name,
        "target": transition.target.name,
        "ends": [transition.source.id, transition.target.id],
        "trigger": " | ".join(transition.label.triggers) or None,
        "guard": transition.label.guard,
        "action": transition.label.action,
        "internal": transition.internal,
        "line": transition.place.line,
        "reading": reading
        and {
            "events": reading.events,
            "guard": reading.guard,
            "actions": [*map(str, reading.actions)],
        },
    }


def _interaction(interaction: Interaction) -> Object:
    numbers = {id(each): at for at, each in enumerate(interaction.messages)}

    def steps(operand: Operand) -> list[Object]:
        return [
            {"message_index": numbers[id(step)]}
            if isinstance(step, Message)
            else {
                "operator": step.operator,
                "operands": [
                    {"guard": operand.guard or None, "steps": steps(operand)}
                    for operand in step.operands
                ],
            }
            if isinstance(step, Fragment)
            else {"ref": step.name}
            for step in operand.steps
        ]

    messages = [
        {key: getattr(message, key) for key in ("sender", "receiver", "text", "sort")}
        for message in interaction.messages
    ]
    return {
        "name": interaction.name,
        "lifelines": interaction.lifelines,
        "messages": messages,
        "steps": steps(interaction.body),
    }
