"""Makes or scores the suites of state machines and interactions, as jobs for separate workers."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from casewright.core.components import components
from casewright.core.diagnostics import Log, Place
from casewright.logic.justifications import Justification, applicable, warn_of_unused
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.suites import Case, Suite
from casewright.runtime.deadline import StageTimer
from casewright.solve.bdd import RESOURCE_ERRORS, exhaustion_reason, with_deep_stack
from casewright.sources.statecharts.interactions.suites import InteractionSuite
from casewright.sources.statecharts.interactions.verdicts import InteractionModel, skip_warning
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.lint.guards import dead_guards
from casewright.sources.statecharts.semantics.components import machine_groups
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.unprompted_outputs import (
    outputs_of,
    unprompted_outputs,
)
from casewright.sources.statecharts.sequences.recorded_replay import replay_recording
from casewright.sources.statecharts.sequences.recorded_sequences import RecordedTest
from casewright.sources.statecharts.sequences.recorded_steps import machines_of
from casewright.sources.statecharts.sequences.search import SequenceOptions
from casewright.sources.statecharts.sequences.suites import MachineSuites
from casewright.sources.statecharts.sequences.test_model import TestModel
from casewright.sources.statecharts.sequences.tolerances import Tolerance


@dataclass(frozen=True, slots=True)
class MachineGroup:
    """Machines that run together, with the recorded sequences that are about them."""

    machines: Sequence[str]
    recordings: Sequence[RecordedTest] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class SequenceRequest:
    """The model and the options that all the jobs share."""

    system: System
    interactions: Sequence[Interaction]
    chosen: Collection[str]
    options: SequenceOptions
    justifications: Sequence[Justification]
    first_numbers: Mapping[str, int]
    """For each subject, the number in the id of its first new case."""
    seconds: float
    scored: bool
    tolerance: Tolerance

    def ids(self, subject: str) -> Iterator[str]:
        return (f"{subject}-{n}" for n in itertools.count(self.first_numbers.get(subject, 1)))


@dataclass(slots=True)
class JobOutput:
    suites: list[Suite] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    log: Log = field(default_factory=Log)
    origins: dict[str, Sequence[Place]] = field(default_factory=dict)
    """For each kept sequence, the rows from which its steps came."""


def groups_to_test(system: System, recordings: Iterable[RecordedTest]) -> list[MachineGroup]:
    """The groups of machines that run together. A recording can join ones that share nothing."""
    parts = [*map(MachineGroup, _distinguishable_groups(system))]
    for recording in recordings:
        named = machines_of(recording, system)
        first, *others = (part for part in parts if not (named and named.isdisjoint(part.machines)))
        joined = (first, *others)
        machines = [name for name in system.charts if any(name in part.machines for part in joined)]
        earlier = [known for part in joined for known in part.recordings]
        merged = MachineGroup(machines, [*earlier, recording])
        parts = [merged if part is first else part for part in parts if part not in others]
    return parts


def _distinguishable_groups(system: System) -> list[list[str]]:
    """The groups of machines, joined where one has an output that another gives as time passes."""
    groups, timed = machine_groups(system), {timer.machine for timer in system.clocks.due}
    if not (timed and groups[1:]):
        return groups
    own = {machine: group for group in groups for machine in group}
    unprompted = {output for machine in timed for output in unprompted_outputs(system, machine)}

    def links(machine: str) -> set[object]:
        return {(*own[machine],), *unprompted & outputs_of(system, [machine])}

    return components([*system.charts], links)


def _ignoring_other_machines(suites: Iterable[Suite], system: System) -> Iterator[Suite]:
    """The suites, whose sequences pass over what only the machines that they leave out output."""
    unprompted = cache(partial(unprompted_outputs, system))

    def ignoring(case: Case) -> Case:
        own = case.steps[0].expected.states if case.steps else system.charts
        others = {
            output for name in system.charts if name not in own for output in unprompted(name)
        }
        return replace(case, ignored_outputs=(*sorted(others - outputs_of(system, own)),))

    return (replace(suite, cases=(*map(ignoring, suite.cases),)) for suite in suites)


def run_job(request: SequenceRequest, job: MachineGroup | Interaction) -> JobOutput:
    """The suites and findings for one component or one interaction."""
    clock, result = StageTimer(request.seconds), JobOutput()
    if isinstance(job, MachineGroup):
        with_deep_stack(partial(_test_component, job, request, clock, result), clock.stop)
    else:
        with_deep_stack(partial(_test_interaction, job, request, clock, result), clock.stop)
    result.suites = [*_ignoring_other_machines(result.suites, request.system)]
    return result


def _test_component(
    group: MachineGroup, request: SequenceRequest, clock: StageTimer, result: JobOutput
) -> None:
    names = [machine for machine in group.machines if machine in request.chosen]
    system, options, log = request.system, request.options, result.log
    model = TestModel(system, group.machines, pairs=options.criterion == "transition-pairs")
    builder, given = MachineSuites(model, names, options), {}
    for name in names:
        dead = dead_guards(system.charts[name], system, clock.restart())
        result.findings += {(found.message, found.place): found for found in dead}.values()
    for recording in group.recordings:
        with log.catching():
            given[recording.id], departure, result.origins[recording.id] = replay_recording(
                recording, builder.simulator, request.tolerance, scored=request.scored
            )
            if departure:
                wrong = finding("wrong-outcome", names[0], *departure, "", certain=True)
                result.findings.append(wrong)

    def quote(entry: Justification) -> str | None:
        return builder.quotation(entry.subject, entry.obligation) or entry.predicate

    relevant = (entry for entry in request.justifications if entry.subject in names)
    entries = applicable(relevant, options.criterion, quote, log)
    reasons = {entry.obligation: entry.reason for entry in entries}
    ids = request.ids(names[0])
    result.suites += builder.suites(given, reasons, ids, clock, scored=request.scored)
    warn_of_unused(entries, result.suites, log)


def _test_interaction(
    diagram: Interaction, request: SequenceRequest, clock: StageTimer, result: JobOutput
) -> None:
    try:
        if interaction := InteractionModel(diagram, request.interactions, request.system):
            builder = InteractionSuite(diagram, interaction, request.options, clock)
            result.suites.append(builder.suite(request.ids(diagram.name)))
        else:
            result.log.add(skip_warning(diagram, request.system))
    except RESOURCE_ERRORS as error:
        message = f"no test is made of it: {exhaustion_reason(error)}"
        result.findings.append(finding("undecided", diagram.name, message, diagram.place, ""))
