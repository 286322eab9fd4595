"""What each criterion asks of a machine, other than of its guards."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.sources.statecharts.charts import RESTING, TIMER, Chart
from casewright.sources.statecharts.sequences.facts import Followed, Ignored, Plain, Took, Visited
from casewright.sources.statecharts.system import System, event_name


class Entry(NamedTuple):
    id: str
    text: str
    fact: Plain


def transition_ids(chart: Chart) -> dict[Transition, str]:
    return {
        each: f"t{at}"
        for at, each in enumerate(
            (transition for transition in chart.transitions if transition.drawn), 1
        )
    }


def entries(chart: Chart, system: System, criterion: str, *, invalid: bool) -> Iterator[Entry]:
    drawn = (
        vertex for vertex in chart.vertices if vertex.kind in RESTING and vertex in chart.drawn_from
    )
    states, transitions = (
        {each: f"s{at}" for at, each in enumerate(drawn, 1)},
        transition_ids(chart),
    )
    if criterion == "states":
        yield from (Entry(id, f"{named(e)} is active", Visited(e)) for e, id in states.items())
    else:
        yield from _transitions(transitions, system)
    if criterion == "transition-pairs":
        for first, id in transitions.items():
            for second in (each for each in chart.leaving[first.target] if each in transitions):
                text = f"`{first}` is followed by `{second}`"
                yield Entry(f"{id}-{transitions[second]}", text, Followed(first, second))
    if invalid:
        yield from _ignored(states, chart, system)


def named(state: Vertex) -> str:
    around = f" of `{state.parent.name}`" if state.parent else ""
    return f"the {state.kind} state{around}" if state.name == "[*]" else f"`{state.name}`"


def _transitions(transitions: dict[Transition, str], system: System) -> Iterator[Entry]:
    for transition, id in transitions.items():
        if len(events := system.events[transition]) < 2:
            yield Entry(id, f"`{transition}` is taken", Took(transition))
            continue
        for at, event in enumerate(events, 1):
            yield Entry(
                f"{id}.e{at}", f"`{transition}` is taken on `{event}`", Took(transition, event)
            )


def _ignored(states: dict[Vertex, str], chart: Chart, system: System) -> Iterator[Entry]:
    """A tester can send neither a timer, nor the unnamed event of a bare arrow."""
    written = {
        event_name(trigger) for own in chart.drawn_as.values() for trigger in own.label.triggers
    }
    events = [e for e in system.outside(chart.name) if e in written and not TIMER.match(e)]
    for state, id in (each for each in states.items() if each[0] not in chart.regions):
        heard = {e for own in state.lineage for a in chart.leaving[own] for e in system.events[a]}
        heard |= {event_name(each) for own in state.lineage for each in own.defers}
        for at, event in enumerate(events, 1):
            if event not in heard:
                text = f"`{event}` is ignored in {named(state)}"
                yield Entry(f"{id}.e{at}", text, Ignored(state, event))
