"""The drawing as a slice or an abstraction first has it, before anything comes back."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from casewright.model.statecharts.diagrams import Machine, Transition
from casewright.model.statecharts.verdicts import Relevance
from casewright.sources.statecharts.phrases import actions_of
from casewright.sources.statecharts.system import System
from casewright.sources.statecharts.verify.narrowing import Focus


def relevance(text: str, focus: Focus, system: System) -> Relevance:
    levels: dict[int, list[str]] = {level: [] for level in (1, 2, 3, 4)}
    for name, chart in system.charts.items():
        if (level := focus.levels[name]) > 2:
            levels[level].append(name)
        for transition in (
            transition for transition in chart.transitions if level == 2 and transition.drawn
        ):
            levels[1 if transition in focus.way else 2].append(f"{name}: {transition}")
    return Relevance(text, {n: (*own,) for n, own in levels.items()}, (*sorted(focus.related),))


def pruned(system: System, focus: Focus, level: int, *, abstract: bool) -> Iterator[Machine]:
    """It changes the actions of the drawn states."""
    own = (each for each in system.quantities.all.values() if each.role == "variable")
    hidden = {each.name for each in own if abstract and each.name not in focus.related}
    for chart in (e for name, e in system.charts.items() if focus.levels[name] <= max(level, 2)):
        way = {chart.drawn_as.get(each) for each in focus.way}
        transitions = [
            transition for transition in chart.drawing.transitions if level > 1 or transition in way
        ]
        ends = {
            e
            for transition in transitions
            for end in (transition.source, transition.target)
            for e in end.lineage
        }
        vertices = [vertex for vertex in chart.drawing.vertices if level > 1 or vertex in ends]
        for texts in (e for state in vertices for e in (state.entry, state.do, state.exit)):
            texts[:] = filter(None, (_actions_without(text, hidden) for text in texts))
        yield replace(
            chart.drawing,
            vertices=vertices,
            transitions=[_without(transition, hidden) for transition in transitions],
        )


def _mentions(text: str, names: Collection[str]) -> bool:
    return any(each in names for each in re.findall(r"[\w.]+", text))


def _actions_without(text: str, names: Collection[str]) -> str:
    if not _mentions(text, names):
        return text
    kept = (each for each in actions_of(text) if not _mentions(each.text, names))
    return "; ".join("^" * getattr(each, "sends", False) + each.text for each in kept)


def _without(transition: Transition, names: Collection[str]) -> Transition:
    """A guard that goes is left as `true` where the arrow would otherwise be bare."""
    triggers, guard, action = transition.label
    action = _actions_without(action or "", names) or None
    guard = None if _mentions(guard or "", names) else guard
    if any(transition.label) and not (triggers or guard or action):
        guard = "true"
    return replace(transition, label=transition.label._replace(guard=guard, action=action))
