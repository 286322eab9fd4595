"""`generate` and `assess` where the sources are diagrams."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from casewright.api.diagrams import Sources
from casewright.core.diagnostics import Diagnostic, UsageError
from casewright.logic import justifications as excuses
from casewright.logic.criteria import CRITERIA, OF_MACHINES
from casewright.model.kept_tables import Kept
from casewright.model.result import Command, Result
from casewright.model.result_parts import (
    DesignPart,
)
from casewright.model.results import Finding
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.suites import Suite
from casewright.runtime.arguments import File, Options, one_of
from casewright.sources.base.invocation import first_numbers
from casewright.sources.statecharts.sequences.recordings import Recording, read_recordings
from casewright.sources.statecharts.sequences.search import Wishes
from casewright.sources.statecharts.testing import Order, Team, deliver, teams


def wishes(
    criterion: str | None,
    invalid: bool,
    max_steps: int | None = None,
    to_final: bool = False,
) -> Wishes:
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
    result = Result(command=command, part=DesignPart(read.design()))
    if read.log.failed and read.charts:
        read.log.warn("skipped", "no sequences are made or scored while the model has errors")
    elif not read.log.failed:
        with read.log.catching():
            result = _with_suites(result, read, wishes, _recordings(read, tests), justifications)
    return read.finish(
        result,
        criterion=wishes.criterion,
        invalid="events too" if wishes.invalid else "",
        max_steps=f"{wishes.steps:g}" if wishes.steps < math.inf else "",
        ends="in final states" if wishes.to_final else "",
    )


def _recordings(read: Sources, tests: Sequence[Path]) -> list[Recording]:
    """Raises `InputError` if a file cannot be read at all: any result would then mislead."""
    known: dict[str, Recording] = {}
    for path in tests:
        recordings, tables = read_recordings(path, read.system, read.encoding, read.log)
        read.tables += tables
        for recording in recordings:
            if known.setdefault(recording.id, recording) is not recording:
                message = (
                    f"the case id '{recording.id}' is already used at {known[recording.id].place}"
                )
                read.log.error("duplicate", message, recording.place, "give each its own id")
    return [*known.values()]


def _with_suites(
    result: Result,
    read: Sources,
    wishes: Wishes,
    recordings: Sequence[Recording],
    justifications: File | None,
) -> Result:
    log, scored, charts = read.log, result.command == "assess", read.system.charts
    entries = excuses.read_justifications(justifications, read.encoding, log)
    excuses.applying(
        (entry for entry in entries if entry.subject not in charts), "", lambda each: None, log
    )
    order = Order(
        system=read.system,
        interactions=read.interactions,
        chosen={
            e.name for e in read.chosen if e.name in charts and charts[e.name].drawing.transitions
        },
        wishes=wishes,
        justifications=entries,
        first_numbers={**first_numbers(recording.id for recording in recordings)},
        seconds=read.seconds,
        scored=scored,
    )
    every = teams(read.system, recordings if charts else ())
    pieces: list[Team | Interaction] = [
        e for e in every if any(n in order.chosen for n in e.machines)
    ]
    pieces += () if scored else read.scenarios
    found, findings = list[Suite](), list[Finding]()
    for each in read.outcomes(partial(deliver, order), pieces):
        for diagnostic in [each] if isinstance(each, Diagnostic) else each.log:
            log.add(diagnostic)
        if not isinstance(each, Diagnostic):
            found, findings = found + each.suites, findings + each.findings
    if not found and not log.failed:
        log.error("empty", "there is no state machine with a transition to test")
    spare = {case.id for suite in found for case in suite.cases if scored and case.counts}
    spare = spare.difference(*(each.needed() for each in found))
    redundant = (
        (recording.id, recording.place) for recording in recordings if recording.id in spare
    )
    origins = {("", one.id): [step.place for step in one.entries] for one in recordings}
    kept = Kept() if scored else Kept(read.tables, origins)
    return replace(
        result, suites=(*found,), findings=(*findings,), redundant=(*redundant,), kept=kept
    )
