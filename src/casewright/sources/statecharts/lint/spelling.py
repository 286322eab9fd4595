"""Names that are used once, and are one slip away from another."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from casewright.core.diagnostics import Place
from casewright.core.expressions import names_in
from casewright.core.misspellings import Spellings
from casewright.model.results import Finding
from casewright.model.statecharts.designs import Output
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.system import System, event_name, place_of

Where = tuple[str, Place]


def slips(system: System) -> Iterator[Finding]:
    uses, first = Counter[str](), dict[str, Where]()
    read: dict[str, Where] = {}
    for chart in system.charts.values():
        states = [vertex for vertex in chart.vertices if vertex.kind == "state"]
        transitions = {
            state: len(chart.leaving[state]) + len(chart.arriving[state]) for state in states
        }
        ends = (
            state
            for state in states
            if not (chart.leaving[state] and chart.arriving[state]) and not chart.regions.get(state)
        )
        lonely = {e.name: (chart.name, e.place) for e in sorted(ends, key=transitions.__getitem__)}
        yield from _slips("state", lonely, [state.name for state in states])
        for transition in chart.transitions:
            uses.update(system.events[transition])
            first |= dict.fromkeys(system.events[transition], (chart.name, transition.place))
            read |= dict.fromkeys(
                names_in(system.guards[transition]), (chart.name, transition.place)
            )
    sent = {message for message, _ in system.sent}
    once = {
        event: first[event] for event, count in uses.items() if count == 1 and event not in sent
    }
    yield from _slips("event", once, uses)
    for chart, key, action in (
        (c, k, a) for k, c in system.owners.items() for a in system.actions[k]
    ):
        if isinstance(action, Output) and system.charts.keys() - {chart.name}:
            theirs = [
                event for event, machines in system.listeners.items() if chart.name not in machines
            ]
            yield from _slips(
                "message", {event_name(action.text): (chart.name, place_of(key))}, theirs
            )
    every = system.quantities.all
    unset = {
        n: at
        for n, at in read.items()
        if n in every and every[n].role == "input" and not every[n].declared
    }
    yield from _slips("variable", unset, every)


def _slips(kind: str, suspects: Mapping[str, Where], names: Collection[str]) -> Iterator[Finding]:
    spellings = Spellings(names if suspects else ())
    named: set[str] = set()
    for name, (diagram, place) in suspects.items():
        if meant := next((other for other in spellings.meant_by(name) if other not in named), None):
            named.add(name)
            yield finding(
                "misspelling",
                diagram,
                f"the {kind} `{name}` may be a slip for `{meant}`",
                place,
                meant,
            )
