"""What each criterion asks of a machine, other than of its guards."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.core.diagrams import Arrow, Vertex
from casewright.statecharts.charts import RESTING, TIMER, Chart
from casewright.statecharts.sequences.facts import Followed, Ignored, Plain, Took, Visited
from casewright.statecharts.system import System, event_name


class Entry(NamedTuple):
    id: str
    text: str
    fact: Plain


def arrow_ids(chart: Chart) -> dict[Arrow, str]:
    return {each: f"t{at}" for at, each in enumerate((e for e in chart.arrows if e.drawn), 1)}


def entries(chart: Chart, system: System, criterion: str, *, invalid: bool) -> Iterator[Entry]:
    drawn = (each for each in chart.vertices if each.kind in RESTING and each in chart.drawn_from)
    states, arrows = {each: f"s{at}" for at, each in enumerate(drawn, 1)}, arrow_ids(chart)
    if criterion == "states":
        yield from (Entry(id, f"{named(e)} is active", Visited(e)) for e, id in states.items())
    else:
        yield from _transitions(arrows, system)
    if criterion == "transition-pairs":
        for first, id in arrows.items():
            for second in (each for each in chart.leaving[first.target] if each in arrows):
                text = f"`{first}` is followed by `{second}`"
                yield Entry(f"{id}-{arrows[second]}", text, Followed(first, second))
    if invalid:
        yield from _ignored(states, chart, system)


def named(state: Vertex) -> str:
    around = f" of `{state.parent.name}`" if state.parent else ""
    return f"the {state.kind} state{around}" if state.name == "[*]" else f"`{state.name}`"


def _transitions(arrows: dict[Arrow, str], system: System) -> Iterator[Entry]:
    for arrow, id in arrows.items():
        if len(events := system.events[arrow]) < 2:
            yield Entry(id, f"`{arrow}` is taken", Took(arrow))
            continue
        for at, event in enumerate(events, 1):
            yield Entry(f"{id}.e{at}", f"`{arrow}` is taken on `{event}`", Took(arrow, event))


def _ignored(states: dict[Vertex, str], chart: Chart, system: System) -> Iterator[Entry]:
    """A tester can send neither a timer, nor the unnamed event of a bare arrow."""
    written = {event_name(each) for own in chart.drawn_as.values() for each in own.label.triggers}
    events = [e for e in system.outside(chart.name) if e in written and not TIMER.match(e)]
    for state, id in (each for each in states.items() if each[0] not in chart.regions):
        heard = {e for own in state.lineage for a in chart.leaving[own] for e in system.events[a]}
        heard |= {event_name(each) for own in state.lineage for each in own.defers}
        for at, event in enumerate(events, 1):
            if event not in heard:
                text = f"`{event}` is ignored in {named(state)}"
                yield Entry(f"{id}.e{at}", text, Ignored(state, event))
