"""Rewrites the time triggers of a chart, so that each event stands for one running timer."""

from collections import defaultdict
from collections.abc import Mapping

from casewright.core.units.durations import seconds
from casewright.model.statecharts.diagrams import Region, Transition, Vertex
from casewright.sources.statecharts.semantics.charts import Chart, is_else
from casewright.sources.statecharts.semantics.triggers import (
    TimeTrigger,
    is_time_trigger,
    parse_trigger,
)

_CONDITIONAL = ("junction", "join")


def normalise_time_triggers(chart: Chart) -> None:
    """Reads `[after 2s]` as a trigger, and renames those of states that can be active together."""
    for transition in chart.transitions:
        if (guard := transition.label.guard) and _is_timeout(guard, transition, chart):
            transition.label = transition.label._replace(triggers=(guard,), guard=None)
    users = defaultdict[str, list[Transition]](list)
    for transition in chart.transitions:
        for trigger in filter(is_time_trigger, transition.label.triggers):
            users[trigger].append(transition)
    for trigger, transitions in users.items():
        names = _distinct_names([transition.source for transition in transitions])
        for transition in transitions if names else ():
            own = f"{trigger} in {names[transition.source]}"
            renamed = (own if text == trigger else text for text in transition.label.triggers)
            transition.label = transition.label._replace(triggers=(*renamed,))


def _is_timeout(guard: str, transition: Transition, chart: Chart) -> bool:
    """Whether a guard says only that some time has passed, and nothing else is waited for."""
    trigger, source = parse_trigger(guard), transition.source
    if not isinstance(trigger, TimeTrigger) or seconds(trigger.duration) is None:
        return False
    waits = transition.label.triggers or any(chart.finals(source))
    has_else = any(map(is_else, chart.outgoing[source]))
    may_stay = transition.internal or transition.local or transition.target.kind in _CONDITIONAL
    return source.kind == "state" and not (waits or has_else or may_stay)


def _distinct_names(sources: list[Vertex]) -> Mapping[Vertex, str]:
    """Names that differ between regions, for the sources of a trigger; none if they share one."""

    def region_of(source: Vertex) -> Region | Vertex:
        return source.region if source.kind == "state" else source

    if len({*map(region_of, sources)}) == 1:
        return {}
    namesakes = defaultdict[str, dict[Region | Vertex, int]](dict)
    for source in sources:
        regions = namesakes[source.name]
        regions.setdefault(region_of(source), len(regions) + 1)
    numbers = {source: namesakes[source.name][region_of(source)] for source in sources}
    return {source: source.name + f" #{n}" * (n > 1) for source, n in numbers.items()}
