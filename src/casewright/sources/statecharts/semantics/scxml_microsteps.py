"""Which transitions an SCXML machine takes, and which states it then exits and enters.

This is appendix D of the W3C recommendation "State Chart XML" (2015). The interpreter runs it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.sources.statecharts.semantics.charts import Chart, child_towards, is_within
from casewright.sources.statecharts.semantics.configurations import Records
from casewright.sources.statecharts.semantics.scxml_charts import (
    child_states,
    domain_of,
    histories_of,
    segments,
    targets_of,
)


class Selection(NamedTuple):
    optimal: list[Transition]
    """The optimal transition set, in the order of the atomic states that selected them."""
    tried: list[Transition]
    """The transitions whose guards were read."""


class Microstep(NamedTuple):
    """What one step does, in order, and what the histories hold after it."""

    exits: Sequence[Vertex]
    then: Sequence[Transition | Vertex]
    """Each transition whose content runs, and each state that is entered."""
    recorded: Records


def select_transitions(
    chart: Chart,
    active: Set[Vertex],
    matches: Callable[[Transition], bool],
    holds: Callable[[Transition], bool],
) -> Selection:
    """The first enabled transition of each atomic state or its ancestors, less the conflicts."""
    enabled, tried = dict[Transition, None](), dict[Transition, None]()
    for state in _active_inside(chart, active, None):
        if state not in chart.regions:
            for transition in (t for s in state.lineage for t in chart.outgoing[s] if matches(t)):
                tried[transition] = None
                if holds(transition):
                    enabled[transition] = None
                    break
    return Selection(_without_conflicts(chart, enabled), [*tried])


def _without_conflicts(chart: Chart, enabled: Iterable[Transition]) -> list[Transition]:
    """The transitions that win their conflicts: the inner one, and otherwise the earlier."""
    kept: list[Transition] = []
    for transition in enabled:
        rivals = [rival for rival in kept if _conflict(chart, transition, rival)]
        if all(rival.source in transition.source.lineage[1:] for rival in rivals):
            kept = [*(other for other in kept if other not in rivals), transition]
    return kept


def _conflict(chart: Chart, first: Transition, second: Transition) -> bool:
    one, other = domain_of(chart, first), domain_of(chart, second)
    if one is None or other is None:
        return False
    return is_within(first.source, other) or is_within(second.source, one)


def microstep(
    chart: Chart, transitions: Sequence[Transition], active: Set[Vertex], recorded: Records
) -> Microstep:
    """All the exits, then the content of all the transitions, and then all the entries."""
    domains = {t: domain for t in transitions if (domain := domain_of(chart, t)) is not None}
    exits = [s for domain in domains.values() for s in _active_inside(chart, active, domain.owner)]
    for history in (history for state in exits for history in histories_of(chart, state)):
        inside = _active_inside(chart, active, history.parent)
        kept = (s for s in inside if history.kind == "deep history" or s.parent is history.parent)
        recorded = frozenset(pair for pair in recorded if pair[0] is not history)
        recorded |= {(history, state) for state in kept}
    then: list[Transition | Vertex] = [part for t in transitions for part in segments(chart, t)]
    for transition, domain in domains.items():
        then += _entries(chart, domain.owner, targets_of(chart, transition), recorded)
    return Microstep(exits[::-1], then, recorded)


def start(chart: Chart, recorded: Records) -> Microstep:
    """The entry into the initial configuration, with nothing in the machine's histories."""
    others = frozenset(pair for pair in recorded if pair[0] not in chart.outgoing)
    return Microstep((), [*_entries(chart, None, (), others)], others)


def cancel(chart: Chart, active: Set[Vertex], recorded: Records) -> Microstep:
    """The exit from every state, when the state that invoked the machine has been exited."""
    return Microstep([*_active_inside(chart, active, None)][::-1], (), recorded)


def _active_inside(chart: Chart, active: Set[Vertex], owner: Vertex | None) -> Iterator[Vertex]:
    """The active descendants of a state, or of the document, in document order."""
    for state in filter(active.__contains__, chart.subvertices(owner)):
        yield from (state, *_active_inside(chart, active, state))


def _entries(
    chart: Chart, owner: Vertex | None, targets: Sequence[Vertex], recorded: Records
) -> Iterator[Transition | Vertex]:
    """The states to enter inside `owner`, each after any default transition that leads to it."""
    if history := next((t for t in targets if t.kind in HISTORIES and t.parent is owner), None):
        targets = [state for holder, state in recorded if holder is history]
        if not targets and chart.outgoing[history]:
            yield from _by_default(chart, chart.outgoing[history][0], recorded)
            return
    if not (children := child_states(chart, owner)):
        return
    if not (owner and owner.is_parallel):
        if not (child := child_towards(Region(owner), targets)):
            yield from _by_default(chart, chart.initial_transitions[Region(owner)][0], recorded)
            return
        children = [child]
    for child in children:
        yield from (child, *_entries(chart, child, targets, recorded))


def _by_default(
    chart: Chart, default: Transition, recorded: Records
) -> Iterator[Transition | Vertex]:
    yield from segments(chart, default)
    yield from _entries(chart, default.source.parent, targets_of(chart, default), recorded)
