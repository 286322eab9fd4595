"""Finds likely misspellings: names that are used once, and are one typing slip from another."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from casewright.core.diagnostics import Place
from casewright.core.expressions import names_in
from casewright.core.misspellings import MisspellingIndex
from casewright.model.findings import Finding
from casewright.model.statecharts.semantics import Output, flattened
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.events import event_name
from casewright.sources.statecharts.semantics.parsed_labels import place_of
from casewright.sources.statecharts.semantics.system import System

_Location = tuple[str, Place]


def misspellings(system: System) -> Iterator[Finding]:
    """The findings on states, events, messages and variables that may be misspelt."""
    event_uses = Counter(event for events in system.events.values() for event in events)
    sent = dict.fromkeys(sorted(message for message, _ in system.sent))
    reads: dict[str, _Location] = {}
    for chart in system.charts.values():
        yield from _misspelt_states(chart)
        places: dict[str, _Location] = {}
        for transition in chart.transitions:
            location = chart.name, transition.place
            places |= dict.fromkeys(system.events[transition], location)
            reads |= dict.fromkeys(names_in(system.guards[transition]), location)
        # Of two that are used once, the later is the slip. Machines need not spell alike.
        rare = {e: places[e] for e in reversed(places) if event_uses[e] == 1 and e not in sent}
        yield from reversed([*_near_misses("event", rare, places | sent)])
    for site, chart in system.owners.items():
        for action in flattened(system.actions[site]):
            if isinstance(action, Output) and len(system.charts) > 1:
                theirs = [event for event, by in system.listeners.items() if chart.name not in by]
                output = {event_name(action.text): (chart.name, place_of(site))}
                yield from _near_misses("message", output, theirs)
    variables = system.variables.all
    inputs = {name for name, var in variables.items() if var.role == "input" and not var.declared}
    unset = {name: location for name, location in reads.items() if name in inputs}
    yield from _near_misses("variable", unset, variables)


def _misspelt_states(chart: Chart) -> Iterator[Finding]:
    """The findings on simple states with no way in or no way out, and a name like another's."""
    states = [vertex for vertex in chart.vertices if vertex.kind == "state"]
    simple = (state for state in states if state not in chart.regions)
    ends = [state for state in simple if not (chart.outgoing[state] and chart.incoming[state])]
    ends.sort(key=lambda state: len(chart.outgoing[state]) + len(chart.incoming[state]))
    suspects = {state.name: (chart.name, state.place) for state in ends}
    return _near_misses("state", suspects, [state.name for state in states])


def _near_misses(
    kind: str, suspects: Mapping[str, _Location], names: Collection[str]
) -> Iterator[Finding]:
    spellings = MisspellingIndex(names if suspects else ())
    named: set[str] = set()
    for name, (diagram, place) in suspects.items():
        if meant := next((other for other in spellings.meant_by(name) if other not in named), None):
            named.add(name)
            message = f"the {kind} `{name}` may be a slip for `{meant}`"
            yield finding("misspelling", diagram, message, place, meant)
