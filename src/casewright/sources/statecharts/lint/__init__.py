"""The faults that show in a drawing, without running it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from casewright.model.results import Finding
from casewright.model.statecharts.designs import Send
from casewright.model.statecharts.diagrams import Fragment, Interaction, Remark
from casewright.sources.statecharts.lint import arithmetic, guards, spelling, structure
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.notations import NOTATIONS
from casewright.sources.statecharts.system import System, event_name, place_of

_MODELLED = ("alt", "opt", "loop", "par", "break")


def lint(system: System, interactions: Sequence[Interaction], *, seconds: float) -> list[Finding]:
    found: list[Finding] = []
    for chart in system.charts.values():
        own = [
            *structure.faults(chart),
            *guards.faults(chart, system, seconds),
            *_notations(chart.name, [*chart.remarks, *arithmetic.remarks(chart, system)]),
        ]
        found += sorted(own, key=lambda each: each.place.line or 0)
    found += [*_unheard(system), *_crowded(system), *spelling.slips(system)]
    for interaction in interactions:
        odd = (
            s
            for s in interaction.steps()
            if isinstance(s, Fragment) and s.operator not in _MODELLED
        )
        found += _notations(
            interaction.name,
            [*interaction.remarks, *(Remark("other fragment", s.operator, s.place) for s in odd)],
        )
        found += _untaken(interaction, system)
    return [*{(each.subject, each.message, each.place): each for each in found}.values()]


def _notations(diagram: str, remarks: Sequence[Remark]) -> Iterator[Finding]:
    for notation, element, place in remarks:
        own = NOTATIONS[notation]
        message = f"`{element}`: {own.message}" if element else own.message
        yield finding("notation", diagram, message, place, own.instead)


def _unheard(system: System) -> Iterator[Finding]:
    for chart, place, text in system.unheard:
        message = f"no machine has `{text}` as a trigger, so nobody receives it"
        machine, _, event = event_name(text).partition(".")
        event = event if machine in system.charts else text
        fix = f"STATE --> NEXT : {event}" + f"    (in {machine})" * (machine in system.charts)
        yield finding("unreceived", chart.name, message, place, fix)


def _crowded(system: System) -> Iterator[Finding]:
    for key, actions in system.actions.items():
        sent = Counter(
            to for action in actions if isinstance(action, Send) for to in action.receivers
        )
        for to, count in (each for each in sent.items() if each[1] > system.queues[each[0]]):
            message = f"this never happens: it sends {to} more messages than its queue holds"
            sender = system.owners[key].name
            yield finding("full", sender, message, place_of(key), f"queue {to} {count}")


def _untaken(interaction: Interaction, system: System) -> Iterator[Finding]:
    for each in interaction.messages:
        machine = system.machine_named(each.receiver, interaction.aliases)
        if (
            machine
            and each.sort != "reply"
            and machine not in system.listeners.get(event_name(each.text), ())
        ):
            message = f"{machine} has no trigger `{each.text}`, so it does not receive that message"
            yield finding(
                "unreceived",
                interaction.name,
                message,
                each.place,
                f"STATE --> NEXT : {each.text}    (in {machine})",
            )
