"""Shows what a slice or an abstraction keeps of the state machines, before it is refined."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from casewright.model.statecharts.diagrams import Machine, Transition
from casewright.model.statecharts.verdicts import Relevance
from casewright.sources.statecharts.action_language.statements import statements_in
from casewright.sources.statecharts.semantics.components import is_variable
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.slicing import SliceLevels


def relevance(text: str, slices: SliceLevels, system: System) -> Relevance:
    """The parts of the system at each slice level of a property, as `explain` shows them."""
    levels: dict[int, list[str]] = {level: [] for level in (1, 2, 3, 4)}
    for name, chart in system.charts.items():
        if (level := slices.levels[name]) > 2:
            levels[level].append(name)
        for transition in chart.transitions:
            if level == 2 and transition.drawn:
                levels[1 if transition in slices.transitions else 2].append(f"{name}: {transition}")
    parts = {level: (*names,) for level, names in levels.items()}
    return Relevance(text, parts, (*sorted(slices.related),))


def slice_machines(
    system: System, slices: SliceLevels, level: int, *, abstract: bool
) -> Iterator[Machine]:
    """The machines of the slice at `level`. It edits the actions of the drawn states in place."""
    variables = {name for name in system.variables.all if is_variable(system, name)}
    hidden = variables.difference(slices.related) if abstract else set()
    for chart in (c for c in system.charts.values() if slices.levels[c.name] <= max(level, 2)):
        transitions, vertices = [*chart.drawing.transitions], [*chart.drawing.vertices]
        if level == 1:
            kept = {*map(chart.drawn_transition.get, slices.transitions)}
            transitions = [transition for transition in transitions if transition in kept]
            ends = {end for t in transitions for end in (*t.source.lineage, *t.target.lineage)}
            vertices = [vertex for vertex in vertices if vertex in ends]
        for texts in (texts for state in vertices for texts in (state.entry, state.do, state.exit)):
            texts[:] = filter(None, (_actions_without(text, hidden) for text in texts))
        transitions = [_without(transition, hidden) for transition in transitions]
        yield replace(chart.drawing, vertices=vertices, transitions=transitions)


def _mentions(text: str, names: Collection[str]) -> bool:
    return any(word in names for word in re.findall(r"[\w.]+", text))


def _actions_without(text: str, names: Collection[str]) -> str:
    if not _mentions(text, names):
        return text
    return "; ".join(part for part in statements_in(text) if not _mentions(part, names))


def _without(transition: Transition, names: Collection[str]) -> Transition:
    """The transition with no guard or action on `names`. A label left empty becomes `[true]`."""
    triggers, guard, action = transition.label
    action = _actions_without(action or "", names) or None
    guard = None if _mentions(guard or "", names) else guard
    if any(transition.label) and not (triggers or guard or action):
        guard = "true"
    return replace(transition, label=transition.label._replace(guard=guard, action=action))
