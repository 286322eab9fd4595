"""The verdict on a sequence diagram, with runs that the interpreter has replayed."""

from collections.abc import Sequence
from dataclasses import replace

from casewright.core.diagnostics import Diagnostic
from casewright.core.values import listed
from casewright.model.results import Finding
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.statecharts.verdicts import DiagramVerdict, Trace
from casewright.runtime.deadline import Clock
from casewright.solve.bdd import EXHAUSTION, Exhausted, why
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.scenarios.monitor import Monitor
from casewright.sources.statecharts.scenarios.reading import Reader
from casewright.sources.statecharts.scenarios.search import Outcome, RunSearch, Stride, fewest
from casewright.sources.statecharts.sequences.rig import Rig
from casewright.sources.statecharts.sequences.runs import Runs
from casewright.sources.statecharts.sequences.teams import groups
from casewright.sources.statecharts.system import System
from casewright.sources.statecharts.verify.assumptions import blocks
from casewright.sources.statecharts.verify.replay import Mismatch, Replayer
from casewright.sources.statecharts.verify.witnesses import Witness

GUARDED = "the guards of its fragments are not read: any branch may be taken"


class Staging:
    """A diagram, with the machines that it needs. It is false if none of them has a lifeline."""

    def __init__(self, diagram: Interaction, others: Sequence[Interaction], system: System) -> None:
        """Raises `Exhausted`."""
        reader = Reader(system, others)
        self.monitor = Monitor(reader.term(diagram))
        self.notes: tuple[str, ...] = (GUARDED,) if reader.is_guarded else ()
        if replies := listed([*reader.unknown_replies]):
            self.notes += (f"dashed replies that no machine knows are passed over: {replies}",)
        if self.monitor.lines and reader.problem:
            raise Exhausted(reader.problem)
        involved = (each for each in groups(system) if not self.monitor.machines.isdisjoint(each))
        self.rig = Rig(system, [name for each in involved for name in each])

    def __bool__(self) -> bool:
        return bool(self.monitor.lines)

    def doubt(self, runs: Runs) -> str | None:
        """Why a run that was not found may exist all the same."""
        codes = {each.code for each in self.rig.artefacts}
        return self.rig.doubt(block for _, block in blocks(runs.model, *codes))


def judge(
    diagram: Interaction, others: Sequence[Interaction], system: System, clock: Clock
) -> tuple[DiagramVerdict, Finding | None] | None:
    """None if it is not about the machines."""
    unknown = DiagramVerdict(diagram=diagram.name, verdict="unknown", place=diagram.place)
    try:
        staging = Staging(diagram, others, system)
        return _judge(unknown, staging, clock) if staging else None
    except (*EXHAUSTION, Mismatch) as error:
        return replace(unknown, notes=(why(error),)), None


def _judge(
    unknown: DiagramVerdict, staging: Staging, clock: Clock
) -> tuple[DiagramVerdict, Finding | None]:
    if staging.rig.given.unmodelled:
        raise Exhausted(staging.rig.doubt(()))
    runs, found = Runs(staging.rig, clock.restart()), []
    runs.space.deadline = clock.restart()
    for _, outcome in RunSearch(runs.model, staging.monitor).covering():
        if not (culprit := outcome.culprit):
            found.append(outcome.run)
            continue
        if doubt := staging.doubt(runs):
            raise Exhausted(doubt)
        trace, drawn = trace_of(outcome.run, runs), culprit.message
        message, fix = (
            staging.rig.qualified(complaint(outcome, trace)),
            "mend the order, or draw the transition",
        )
        fault = finding(
            "order", unknown.diagram, message, drawn.place, fix, certain=not staging.rig.assumed
        )
        states = states_after(trace)
        impossible = replace(unknown, verdict="impossible", message=drawn.text, states=states)
        return impossible, replace(fault, trace=trace if trace.steps else None)
    traces = (*(trace_of(each, runs) for each in fewest(found)),)
    return replace(unknown, verdict="possible", runs=traces, notes=staging.notes), None


def passed_over(diagram: Interaction, system: System) -> Diagnostic:
    message = f"no message of {diagram.name} goes from or to a machine, so it is not run"
    hint = f"name a lifeline after a machine, such as {next(iter(system.charts))}"
    return Diagnostic("skipped", message, diagram.place, hint, "warning")


def states_after(trace: Trace) -> dict[str, tuple[str, ...]]:
    return {name: states for step in trace.steps for name, states in step.states.items()}


def complaint(outcome: Outcome, trace: Trace) -> str:
    culprit = outcome.culprit
    assert culprit
    states, message = states_after(trace), culprit.message
    ends = dict.fromkeys(each for each in (culprit.receiver, culprit.sender) if each in states)
    where = listed([f"{name} is in `{', '.join(states[name])}`" for name in ends if name])
    route = f" from {message.sender}" * bool(message.sender)
    route += f" to {message.receiver}" * bool(message.receiver)
    why_not = ", and ".join(filter(None, (where, outcome.cause)))
    return f"`{message.text}`{route} cannot happen here" + (f": {why_not}" if why_not else "")


def trace_of(run: Sequence[Stride], runs: Runs) -> Trace:
    """Raises `Mismatch`."""
    if not run:
        return Trace()
    read, inputs = runs.encoding.read, runs.rules.inputs
    witness = Witness(first_inputs=read(run[0].before, inputs))
    for stride, later in zip(run, [*(each.before for each in run[1:]), run[-1].after], strict=True):
        witness.steps.append(
            (stride.rule, read(stride.after, stride.rule.updates) | read(later, inputs))
        )
        witness.said.append(stride.doing.said)
    return Replayer(runs.rig.finite, runs.reduced, runs.rules, None).replay(witness)
