"""The faults that show in a drawing, without running it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import closest
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import CALLS, Interaction, Remark
from casewright.model.statecharts.semantics import Send
from casewright.sources.statecharts.lint import guards, spelling, structure
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.semantics.events import event_name
from casewright.sources.statecharts.semantics.inexact_notations import NOTATIONS
from casewright.sources.statecharts.semantics.parsed_labels import place_of
from casewright.sources.statecharts.semantics.system import System


def lint(system: System, interactions: Sequence[Interaction], *, seconds: float) -> list[Finding]:
    """The static findings on all the diagrams. The guards of each machine get `seconds`."""
    findings: list[Finding] = []
    for chart in system.charts.values():
        faults = [
            *structure.findings(chart),
            *guards.findings(chart, system, seconds),
            *_notation_warnings(chart.name, chart.remarks),
        ]
        findings += sorted(faults, key=lambda fault: fault.place.line or 0)
    findings += [*_unreceived_sends(system), *_overfull_queues(system)]
    findings += spelling.misspellings(system)
    for interaction in interactions:
        findings += _unreceived_messages(interaction, system)
    return [*{(fault.subject, fault.message, fault.place): fault for fault in findings}.values()]


def _notation_warnings(diagram: str, remarks: Sequence[Remark]) -> Iterator[Finding]:
    for notation, element, place in remarks:
        entry = NOTATIONS[notation]
        message = f"`{element}`: {entry.message}" if element else entry.message
        if entry.fate == "warned of":
            yield finding("notation", diagram, message, place, entry.instead)


def _unreceived_sends(system: System) -> Iterator[Finding]:
    """The findings on messages to nobody. Those of a lone machine are meant for its environment."""
    for chart, place, text in system.unreceived:
        is_addressed = text.partition(".")[0] in system.charts
        if (
            len(system.charts) == 1
            and not is_addressed
            and not closest(text, system.listeners, likeness=0.85)
        ):
            continue
        message = f"no machine has `{text}` as a trigger, so nobody receives it"
        machine, _, event = event_name(text).partition(".")
        event = event if machine in system.charts else text
        fix = f"STATE --> NEXT : {event}" + f"    (in {machine})" * (machine in system.charts)
        yield finding("unreceived", chart.name, message, place, fix)


def _overfull_queues(system: System) -> Iterator[Finding]:
    for site, actions in system.actions.items():
        sends = (action for action in actions if isinstance(action, Send))
        for to, count in Counter(to for send in sends for to in send.receivers).items():
            if count > system.queues[to]:
                message = f"this never happens: it sends {to} more messages than its queue holds"
                sender = system.owners[site].name
                yield finding("full", sender, message, place_of(site), f"queue {to} {count}")


def _unreceived_messages(interaction: Interaction, system: System) -> Iterator[Finding]:
    for sent in interaction.messages:
        machine = system.machine_named(sent.receiver, interaction.aliases)
        listeners = system.listeners.get(system.event_names.of_message(sent.text), ())
        if machine and sent.sort in CALLS and machine not in listeners:
            message = f"{machine} has no trigger `{sent.text}`, so it does not receive that message"
            fix = f"STATE --> NEXT : {sent.text}    (in {machine})"
            yield finding("unreceived", interaction.name, message, sent.place, fix)
