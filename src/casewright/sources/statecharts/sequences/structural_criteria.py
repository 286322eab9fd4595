"""The obligations of the structural criteria: states, transitions, pairs and invalid events."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.core.units.durations import show_duration
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.triggers import is_time_trigger
from casewright.sources.statecharts.sequences import coverage_items as items
from casewright.sources.statecharts.sequences.test_model import TestModel

_ASPECT_TEXTS: dict[items.Aspect, str] = {
    "due": "is taken when {timer} is due",
    "early": "is not taken {margin} before {timer} is due",
    "again": "is taken after a later period of {timer}",
    "restart": "waits for all of {timer} again after a self-transition",
    "inner": "is not put off by a transition within {state}",
}


class ItemObligation(NamedTuple):
    id: str
    text: str
    item: items.Structural


def transition_ids(chart: Chart) -> dict[Transition, str]:
    drawn = (transition for transition in chart.transitions if transition.drawn)
    return {transition: f"t{number}" for number, transition in enumerate(drawn, 1)}


def structural_obligations(
    chart: Chart, model: TestModel, criterion: str, invalid: bool
) -> Iterator[ItemObligation]:
    drawn = (v for v in chart.vertices if v.kind in STATE_KINDS and v in chart.drawn_vertex)
    states = {state: f"s{number}" for number, state in enumerate(drawn, 1)}
    transitions = transition_ids(chart)
    if criterion == "states":
        for state, id in states.items():
            yield ItemObligation(id, f"{state_phrase(state)} is active", items.Visited(state))
    else:
        yield from _transitions(transitions, model)
    if criterion == "transition-pairs":
        for first, id in transitions.items():
            for second in filter(transitions.__contains__, chart.outgoing[first.target]):
                pair, text = f"{id}-{transitions[second]}", f"`{first}` is followed by `{second}`"
                yield ItemObligation(pair, text, items.TakenInTurn(first, second))
    if invalid:
        yield from _ignored(states, chart, model.system)


def state_phrase(state: Vertex) -> str:
    around = f" of `{state.parent.name}`" if state.parent else ""
    return f"the {state.kind} state{around}" if state.name == "[*]" else f"`{state.name}`"


def _transitions(ids: dict[Transition, str], model: TestModel) -> Iterator[ItemObligation]:
    for transition, id in ids.items():
        if len(events := model.system.events[transition]) < 2:
            yield ItemObligation(id, f"`{transition}` is taken", items.Taken(transition))
            yield from (o for event in events for o in _timeouts(id, transition, event, model))
            continue
        for number, event in enumerate(events, 1):
            text = f"`{transition}` is taken on `{event}`"
            yield ItemObligation(f"{id}.e{number}", text, items.Taken(transition, event))
            yield from _timeouts(f"{id}.e{number}", transition, event, model)


def _timeouts(
    id: str, transition: Transition, event: str, model: TestModel
) -> Iterator[ItemObligation]:
    """The obligations of a trigger that is a timer, unless no test can see when it fires."""
    timers = model.timing.timers_of(model.owners[transition.source].name, transition, event)
    for number, timer in enumerate(() if model.is_invisible(transition) else timers, 1):
        state, stem = state_phrase(timer.state), f"{id}.d{number}" if timers[1:] else id
        name = f"`{event}`" if model.system.events[transition][1:] else "its timer"
        name = f"the `{event}` that {state} sends" if timers[1:] else name
        margin = show_duration(model.timing.margin(timer))
        for aspect in model.timing.aspects(transition, timer):
            text = _ASPECT_TEXTS[aspect].format(timer=name, margin=margin, state=state)
            item = items.TimedOut(transition, timer, aspect)
            yield ItemObligation(f"{stem}.{aspect}", f"`{transition}` {text}", item)


def _ignored(states: dict[Vertex, str], chart: Chart, system: System) -> Iterator[ItemObligation]:
    """An obligation for each event that a state ignores. No test sends timers or unnamed events."""
    transitions = chart.drawn_transition.values()
    written = {
        e
        for t in transitions
        for text in t.label.triggers
        for e in system.event_names.awaited(text)
    }
    outside = system.outside_events(chart.name)
    events = [event for event in outside if event in written and not is_time_trigger(event)]
    events = [event for event in events if not system.on_reception(chart.name, event)]
    for state, id in (pair for pair in states.items() if pair[0] not in chart.regions):
        leaving = (transition for outer in state.lineage for transition in chart.outgoing[outer])
        handled = {event for transition in leaving for event in system.events[transition]}
        handled |= {
            e
            for outer in state.lineage
            for text in outer.defers
            for e in system.event_names.awaited(text)
        }
        for number, event in enumerate(events, 1):
            if event not in handled:
                text = f"`{event}` is ignored in {state_phrase(state)}"
                yield ItemObligation(f"{id}.e{number}", text, items.Ignored(state, event))
