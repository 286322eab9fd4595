"""The structure of a chart in SCXML's terms: targets, domains and queues."""

from collections.abc import Iterator

from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.model.statecharts.semantics import Send
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.system import System


def child_states(chart: Chart, owner: Vertex | None) -> list[Vertex]:
    """The states directly inside a state, or at the top, in document order."""
    return [child for child in chart.subvertices(owner) if child.kind in STATE_KINDS]


def histories_of(chart: Chart, owner: Vertex | None) -> list[Vertex]:
    return [child for child in chart.subvertices(owner) if child.kind in HISTORIES]


def segments(chart: Chart, transition: Transition) -> tuple[Transition, ...]:
    """A transition, and the branches of the fork that stands for its several targets."""
    return (transition, *(chart.outgoing[transition.target] * (transition.target.kind == "fork")))


def targets_of(chart: Chart, transition: Transition) -> list[Vertex]:
    """The states and histories in the `target` attribute."""
    ends = (segment.target for segment in segments(chart, transition))
    return [] if transition.internal else [end for end in ends if end.kind != "fork"]


def domain_of(chart: Chart, transition: Transition) -> Region | None:
    """The region whose states a transition exits, which is never one of a `<parallel>`.

    A history counts as a child of its parent. The reader refuses a chart in which that matters.
    """
    if not (targets := targets_of(chart, transition)):
        return None
    around = transition.source.lineage[0 if transition.local else 1 :]
    compound = (state for state in around if not state.is_parallel)
    holders = (s for s in compound if all(s in target.lineage[1:] for target in targets))
    return Region(next(holders, None))


def recorded_regions(chart: Chart) -> Iterator[tuple[Vertex, Region]]:
    """Each history of an SCXML machine, with each region whose state it records."""
    for history in (v for v in chart.vertices if chart.drawing.ordered and v.kind in HISTORIES):
        for region in chart.children:
            is_nested = region.owner is not None and history.parent in region.owner.lineage
            if region.owner is history.parent or (is_nested and history.kind == "deep history"):
                yield history, region


def is_internal(send: Send, receiver: Chart) -> bool:
    """Whether a message goes to the internal queue of its receiver."""
    return send.is_raised and receiver.drawing.ordered and send.by == receiver.name


def queued_events(system: System) -> list[tuple[str, str, bool]]:
    """Each message that is sent, with a receiver and whether it goes to its internal queue."""
    sends = actions_of(system, Send)
    routes = ((send, to) for send in sends for to in send.receivers if to in system.charts)
    return sorted({(s.message, to, is_internal(s, system.charts[to])) for s, to in routes})
