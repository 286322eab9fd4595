"""The work of making or scoring suites, in pieces that can each be done in another process."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from casewright.core.diagnostics import Log, Place, refusal
from casewright.logic import justifications as excuses
from casewright.model.results import Finding
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.suites import Suite
from casewright.runtime.deadline import Clock
from casewright.solve.bdd import EXHAUSTION, why, with_deep_stack
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.lint.guards import dead_guards
from casewright.sources.statecharts.scenarios.checking import Staging, passed_over
from casewright.sources.statecharts.scenarios.suites import Rehearsal
from casewright.sources.statecharts.sequences.cues import cues_of, machines_of
from casewright.sources.statecharts.sequences.following import Course, follow
from casewright.sources.statecharts.sequences.player import Player
from casewright.sources.statecharts.sequences.recordings import Recording
from casewright.sources.statecharts.sequences.rig import Rig
from casewright.sources.statecharts.sequences.search import Wishes
from casewright.sources.statecharts.sequences.suites import Campaign
from casewright.sources.statecharts.sequences.teams import groups
from casewright.sources.statecharts.system import System


@dataclass(frozen=True, slots=True)
class Team:
    """Machines that run together."""

    machines: Sequence[str]
    recordings: Sequence[Recording] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Order:
    """What all the pieces share."""

    system: System
    interactions: Sequence[Interaction]
    chosen: Collection[str]
    wishes: Wishes
    justifications: Sequence[excuses.Justification]
    first_numbers: Mapping[str, int]
    """By subject, for the id of its first new case."""
    seconds: float
    scored: bool

    def ids(self, subject: str) -> Iterator[str]:
        return (f"{subject}-{each}" for each in itertools.count(self.first_numbers.get(subject, 1)))


@dataclass(slots=True)
class Delivery:
    suites: list[Suite] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    log: Log = field(default_factory=Log)


def teams(system: System, recordings: Iterable[Recording]) -> list[Team]:
    """A recording can join machines that otherwise share nothing."""
    found = [*map(Team, groups(system))]
    for recording in recordings:
        named = machines_of(recording, system)
        first, *others = (each for each in found if not (named and named.isdisjoint(each.machines)))
        joined = (first, *others)
        machines = [name for name in system.charts if any(name in e.machines for e in joined)]
        merged = Team(
            machines, [*(recording for own in joined for recording in own.recordings), recording]
        )
        found = [merged if each is first else each for each in found if each not in others]
    return found


def deliver(order: Order, piece: Team | Interaction) -> Delivery:
    clock, delivery = Clock(order.seconds), Delivery()
    if isinstance(piece, Team):
        with_deep_stack(partial(_test, piece, order, clock, delivery), clock.stop)
    else:
        with_deep_stack(partial(_rehearse, piece, order, clock, delivery), clock.stop)
    return delivery


def _test(team: Team, order: Order, clock: Clock, delivery: Delivery) -> None:
    names, log = [machine for machine in team.machines if machine in order.chosen], delivery.log
    rig = Rig(order.system, team.machines, pairs=order.wishes.criterion == "transition-pairs")
    campaign, given = Campaign(rig, names, order.wishes), {}
    for name in names:
        dead = dead_guards(order.system.charts[name], order.system, clock.restart())
        delivery.findings += {(found.message, found.place): found for found in dead}.values()
    for recording in team.recordings:
        with log.catching():
            course, departure = _followed(recording, campaign.player, scored=order.scored)
            given[recording.id] = course
            if departure:
                delivery.findings.append(
                    finding("wrong-outcome", names[0], *departure, "", certain=True)
                )
    entries = excuses.applying(
        (justification for justification in order.justifications if justification.subject in names),
        order.wishes.criterion,
        lambda each: campaign.quotation(each.subject, each.obligation) or each.predicate,
        log,
    )
    reasons = {entry.obligation: entry.reason for entry in entries}
    delivery.suites += campaign.suites(
        given, reasons, order.ids(names[0]), clock, scored=order.scored
    )
    excuses.report_idle(entries, delivery.suites, log)


def _followed(
    recording: Recording, player: Player, *, scored: bool
) -> tuple[Course, tuple[str, Place] | None]:
    """With where it leaves the model. A scored one counts up to there; a kept one is corrected."""
    entries, cues = zip(*cues_of(recording, player.rig), strict=True)
    try:
        course = follow(player, cues, choosing=False)
        kept = course if scored else follow(player, cues, choosing=True)
    except EXHAUSTION as error:
        message = f"{recording.id} cannot be followed: {why(error)}"
        raise refusal("too-large", message, recording.place) from None
    if not course.departure:
        return kept, None
    at = len(course.steps)
    step = f"step {at}" + (f" (`{cues[at].event}`)" if cues[at].event else "")
    return kept, (
        f"{recording.id} leaves the model at {step}: {course.departure}",
        entries[at].place,
    )


def _rehearse(diagram: Interaction, order: Order, clock: Clock, delivery: Delivery) -> None:
    try:
        if staging := Staging(diagram, order.interactions, order.system):
            ids = order.ids(diagram.name)
            delivery.suites.append(Rehearsal(diagram, staging, order.wishes, clock).suite(ids))
        else:
            delivery.log.add(passed_over(diagram, order.system))
    except EXHAUSTION as error:
        message = f"no test is made of it: {why(error)}"
        delivery.findings.append(finding("undecided", diagram.name, message, diagram.place, ""))
