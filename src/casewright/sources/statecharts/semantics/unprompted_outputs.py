"""What a machine may output while it is sent nothing, as when a test is about other machines."""

from collections.abc import Collection

from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import Output, flattened
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.parsed_labels import vertex_of
from casewright.sources.statecharts.semantics.system import System


def unprompted_outputs(system: System, machine: str) -> set[str]:
    """The outputs that need no event from outside, but for timeouts. Guards are not read."""
    chart = system.charts[machine]
    prompts = {
        e for e in system.outside_events(machine) if (machine, e) not in system.clocks.events
    }

    def is_free(transition: Transition) -> bool:
        events = system.events[transition]
        return not (events and prompts.issuperset(events))

    def first_vertices(owner: Vertex | None) -> list[Vertex]:
        regions = chart.regions.get(owner, ())
        return [t.source for region in regions for t in chart.initial_transitions.get(region, ())]

    reached, pending = set[Vertex](), first_vertices(None)
    while pending:
        if (vertex := pending.pop()) not in reached:
            reached.add(vertex)
            pending += [*vertex.lineage, *first_vertices(vertex)]
            pending += (t.target for t in chart.outgoing[vertex] if is_free(t))
    sites = (s for s in system.actions if not isinstance(s, Transition) or is_free(s))
    actions = (a for site in sites if vertex_of(site) in reached for a in system.actions[site])
    return {action.text for action in flattened(actions) if isinstance(action, Output)}


def outputs_of(system: System, machines: Collection[str]) -> set[str]:
    return {output.text for output in actions_of(system, Output, machines)}
