"""`generate` and `assess` where the sources are diagrams."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from casewright.api.diagrams import Sources
from casewright.api.run import File, Options, first_numbers, one_of
from casewright.core.deadline import Clock
from casewright.core.diagnostics import Place, UsageError, refusal
from casewright.core.diagrams import Machine
from casewright.core.results import Command, Finding, Result
from casewright.core.suites import Suite
from casewright.logic.criteria import CRITERIA, OF_MACHINES
from casewright.requirements import justifications as excuses
from casewright.solve.bdd import EXHAUSTION, why, with_deep_stack
from casewright.statecharts.lint.findings import finding
from casewright.statecharts.scenarios.checking import Staging
from casewright.statecharts.scenarios.suites import Rehearsal
from casewright.statecharts.sequences.cues import cues_of, machines_of
from casewright.statecharts.sequences.following import Course, follow
from casewright.statecharts.sequences.recordings import Recording, read_recordings
from casewright.statecharts.sequences.rig import Rig
from casewright.statecharts.sequences.search import Wishes
from casewright.statecharts.sequences.suites import Campaign
from casewright.statecharts.sequences.teams import groups


def wishes(
    criterion: str | None,
    faults: bool,
    invalid: bool,
    max_steps: int | None = None,
    to_final: bool = False,
) -> Wishes:
    if faults:
        raise UsageError("--faults is for requirements and specifications")
    if max_steps is not None and max_steps < 1:
        raise UsageError("--max-steps counts the start, and so is at least 1")
    name = one_of(criterion or "mcdc", [*OF_MACHINES, *CRITERIA], "criterion")
    return Wishes(name, invalid, max_steps or math.inf, to_final)


def suites(
    command: Command,
    sources: Sequence[File],
    options: Options,
    wishes: Wishes,
    tests: Sequence[Path],
    justifications: File | None,
) -> Result:
    read = Sources(sources, options)
    job = _Job(read, wishes, scored=command == "assess")
    found: list[Suite] = []
    if read.log.failed and read.charts:
        read.log.warn("skipped", "no sequences are made or scored while the model has errors")
    elif not read.log.failed:
        with read.log.catching():
            job.read(tests, justifications)
            progress = options.get("progress") or (lambda done, total: None)
            found = with_deep_stack(lambda: job.run(progress), job.clock.stop)
    settings = {
        "criterion": wishes.criterion,
        "invalid": "events too" if wishes.invalid else "",
        "max steps": f"{wishes.steps:g}".replace("inf", ""),
        "ends": "in final states" if wishes.to_final else "",
        "time limit": f"{read.seconds:g} s",
    }
    result = Result(
        command=command,
        suites=(*found,),
        findings=(*job.findings,),
        redundant=job.redundant(found),
        design=read.design(),
        settings={name: text for name, text in settings.items() if text},
    )
    return read.finish(result)


class _Job:
    def __init__(self, read: Sources, wishes: Wishes, *, scored: bool) -> None:
        self._read, self._log, self._wishes, self._scored = read, read.log, wishes, scored
        self.clock, self.findings = Clock(read.seconds), list[Finding]()
        self._recordings: list[Recording] = []
        self._excuses: list[excuses.Justification] = []

    def read(self, tests: Sequence[Path], justifications: File | None) -> None:
        """Raises `InputError` if a file cannot be read at all: any result would then mislead."""
        read, known = self._read, dict[str, Recording]()
        for path in tests:
            for each in read_recordings(path, read.system, read.encoding, self._log):
                if known.setdefault(each.id, each) is not each:
                    message = f"the case id '{each.id}' is already used at {known[each.id].place}"
                    self._log.error("duplicate", message, each.place, "give each its own id")
        self._recordings = [*known.values()]
        if justifications:
            self._excuses = excuses.read_justifications(
                Path(justifications), read.encoding, self._log
            )

    def _ids(self, subject: str) -> Iterator[str]:
        first = first_numbers(each.id for each in self._recordings)[subject]
        return (f"{subject}-{each}" for each in itertools.count(first))

    def run(self, progress: Callable[[int, int], object]) -> list[Suite]:
        read, found = self._read, list[Suite]()
        chosen = {each.name for each in read.chosen if isinstance(each, Machine)}
        teams = [own for own in self._teams() if not chosen.isdisjoint(own[0])]
        diagrams = [] if self._scored else read.scenarios
        total = len(teams) + len(diagrams)
        for at, (machines, recordings) in enumerate(teams):
            progress(at, total)
            drawn = (e for e in machines if e in chosen and read.system.charts[e].drawing.arrows)
            if names := [*drawn]:
                rig = Rig(read.system, machines, pairs=self._wishes.criterion == "transition-pairs")
                found += self._suites(Campaign(rig, names, self._wishes), names, recordings)
        for at, diagram in enumerate(diagrams, len(teams)):
            progress(at, total)
            try:
                if staging := Staging(diagram, read.interactions, read.system):
                    rehearsal = Rehearsal(diagram, staging, self._wishes, self.clock)
                    found.append(rehearsal.suite(self._ids(_free(diagram.name, found))))
                else:
                    read.pass_over(diagram)
            except EXHAUSTION as error:
                message = f"no test is made of it: {why(error)}"
                self.findings.append(finding("undecided", diagram.name, message, diagram.place, ""))
        if not found and not self._log.failed:
            self._log.error("empty", "there is no state machine with a transition to test")
        return found

    def _teams(self) -> list[tuple[list[str], list[Recording]]]:
        """The machines that run together, with their recordings. A recording can join several."""
        system = self._read.system
        teams = [(own, list[Recording]()) for own in groups(system)]
        for recording in self._recordings:
            named = machines_of(recording, system)
            joined = [each for each in teams if not named or not named.isdisjoint(each[0])]
            machines = [name for name in system.charts if any(name in own for own, _ in joined)]
            merged = machines, [*(e for _, own in joined for e in own), recording]
            teams = [
                merged if each is joined[0] else each for each in teams if each not in joined[1:]
            ]
        return teams

    def _suites(
        self, campaign: Campaign, names: Sequence[str], recordings: Iterable[Recording]
    ) -> list[Suite]:
        given = {}
        for recording in recordings:
            with self._log.catching():
                given[recording.id] = self._followed(recording, campaign, names[0])
        own = (
            e for e in self._excuses if e.subject in names and e.criterion == self._wishes.criterion
        )
        entries = excuses.current(
            own,
            lambda e: campaign.quotation(e.subject, e.obligation) or e.predicate,
            str.split,
            self._log,
        )
        reasons = {each.obligation: each.reason for each in entries}
        found = [
            *campaign.suites(given, reasons, self._ids(names[0]), self.clock, scored=self._scored)
        ]
        excuses.report_idle(entries, found, self._log)
        return found

    def _followed(self, recording: Recording, campaign: Campaign, subject: str) -> Course:
        """A kept sequence is corrected. A scored one counts up to where it leaves the model."""
        entries, cues = zip(*cues_of(recording, campaign.player.rig), strict=True)
        try:
            course = follow(campaign.player, cues, choosing=False)
            if course.departure:
                at = len(course.steps)
                step = f"step {at}" + (f" (`{cues[at].event}`)" if cues[at].event else "")
                message = f"{recording.id} leaves the model at {step}: {course.departure}"
                wrong = finding(
                    "wrong-outcome", subject, message, entries[at].place, "", certain=True
                )
                self.findings.append(wrong)
            return course if self._scored else follow(campaign.player, cues, choosing=True)
        except EXHAUSTION as error:
            message = f"{recording.id} cannot be followed: {why(error)}"
            raise refusal("too-large", message, recording.place) from None

    def redundant(self, suites: Sequence[Suite]) -> tuple[tuple[str, Place], ...]:
        cases = [case for suite in suites for case in suite.cases if self._scored]
        spare = {e.id for e in cases if e.counts} - {
            id for suite in suites for id in suite.needed()
        }
        return (*((each.id, each.place) for each in self._recordings if each.id in spare),)


def _free(name: str, suites: Sequence[Suite]) -> str:
    """A sequence diagram may have the name of a machine."""
    return f"{name}-messages" if any(each.subject == name for each in suites) else name
