"""The drawing as a slice or an abstraction first has it, before anything comes back."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from casewright.core.diagrams import Arrow, Machine
from casewright.core.verdicts import Relevance
from casewright.statecharts.phrases import actions_of
from casewright.statecharts.system import System
from casewright.statecharts.verify.narrowing import Focus


def relevance(text: str, focus: Focus, system: System) -> Relevance:
    levels: dict[int, list[str]] = {level: [] for level in (1, 2, 3, 4)}
    for name, chart in system.charts.items():
        if (level := focus.levels[name]) > 2:
            levels[level].append(name)
        for arrow in (each for each in chart.arrows if level == 2 and each.drawn):
            levels[1 if arrow in focus.way else 2].append(f"{name}: {arrow}")
    return Relevance(text, {n: (*own,) for n, own in levels.items()}, (*sorted(focus.related),))


def pruned(system: System, focus: Focus, level: int, *, abstract: bool) -> Iterator[Machine]:
    """It changes the actions of the drawn states."""
    own = (each for each in system.quantities.all.values() if each.role == "variable")
    hidden = {each.name for each in own if abstract and each.name not in focus.related}
    for chart in (e for name, e in system.charts.items() if focus.levels[name] <= max(level, 2)):
        way = {chart.drawn_as.get(each) for each in focus.way}
        arrows = [each for each in chart.drawing.arrows if level > 1 or each in way]
        ends = {e for each in arrows for end in (each.source, each.target) for e in end.lineage}
        vertices = [each for each in chart.drawing.vertices if level > 1 or each in ends]
        for texts in (e for state in vertices for e in (state.entry, state.do, state.exit)):
            texts[:] = filter(None, (_actions_without(each, hidden) for each in texts))
        yield replace(
            chart.drawing, vertices=vertices, arrows=[_without(e, hidden) for e in arrows]
        )


def _mentions(text: str, names: Collection[str]) -> bool:
    return any(each in names for each in re.findall(r"[\w.]+", text))


def _actions_without(text: str, names: Collection[str]) -> str:
    if not _mentions(text, names):
        return text
    kept = (each for each in actions_of(text) if not _mentions(each.text, names))
    return "; ".join("^" * getattr(each, "sends", False) + each.text for each in kept)


def _without(arrow: Arrow, names: Collection[str]) -> Arrow:
    """A guard that goes is left as `true` where the arrow would otherwise be bare."""
    triggers, guard, action = arrow.label
    action = _actions_without(action or "", names) or None
    guard = None if _mentions(guard or "", names) else guard
    if any(arrow.label) and not (triggers or guard or action):
        guard = "true"
    return replace(arrow, label=arrow.label._replace(guard=guard, action=action))
