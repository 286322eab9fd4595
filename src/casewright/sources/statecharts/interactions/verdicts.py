"""The verdict on an interaction, with runs that the interpreter has replayed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from casewright.core.diagnostics import Diagnostic
from casewright.core.values import listed
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.statecharts.verdicts import DiagramVerdict, Trace
from casewright.runtime.deadline import Deadline, StageTimer
from casewright.solve.bdd import RESOURCE_ERRORS, ResourcesExhausted, exhaustion_reason
from casewright.sources.statecharts.interactions import product_search
from casewright.sources.statecharts.interactions import regular_terms as terms
from casewright.sources.statecharts.interactions.monitor import Monitor
from casewright.sources.statecharts.interactions.product_search import ProductPath, ProductStep
from casewright.sources.statecharts.interactions.translation import InteractionTranslator
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.semantics.components import machine_groups
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.sequences.symbolic_steps import SymbolicSteps
from casewright.sources.statecharts.sequences.test_model import TestModel
from casewright.sources.statecharts.verify.guessed_bounds import blocking_states
from casewright.sources.statecharts.verify.replay import ReplayError, WitnessReplayer
from casewright.sources.statecharts.verify.witnesses import Witness

_ASSERTED = "it is possible, but not checked to be the only way on, as its `assert` says"


class InteractionModel:
    """An interaction's monitor and the machines that it needs. False if none has a lifeline."""

    def __init__(self, diagram: Interaction, others: Sequence[Interaction], system: System) -> None:
        """Raises `ResourcesExhausted`."""
        translator = InteractionTranslator(system, others)
        term = translator.term(diagram)
        parts = (term, *(part for _, neg in translator.negs for part in neg.parts))
        occurrences = [occurrence for part in parts for occurrence in terms.occurrences_in(part)]
        lifelines = {name for o in occurrences for name in (o.sender, o.receiver) if name}
        system = translator.guards.system_with_tests(lifelines)
        needed = lifelines | translator.guards.machines
        machines = [m for g in machine_groups(system) if not needed.isdisjoint(g) for m in g]
        timers = [timer for timer in system.clocks.timers if timer.machine in machines]
        is_timed = any(timer.seconds is not None for timer in timers)
        if is_timed and translator.time_constraints:
            term = (translator := translator.with_time()).term(diagram)
        self.asserts, self._horizon = translator.asserts, sum(translator.delays) or None
        self.monitor = Monitor(term, lifelines, timers)
        self.forbidden = [
            (fragment, Monitor(way, lifelines, timers), [*terms.occurrences_in(inside)])
            for fragment, neg in translator.negs
            if (way := terms.up_to(term, neg)) and (inside := terms.sequence(*neg.parts))
        ]
        """For each `neg`: a monitor of the runs into it, and the occurrences inside it."""
        self.notes: tuple[str, ...] = ()
        if prose := listed([f"`{text}`" for text in translator.guards.prose]):
            self.notes += (f"guards that do not test the machines may be true or false: {prose}",)
        if messages := listed([*translator.passed_over]):
            self.notes += (f"these are passed over, since no machine knows them: {messages}",)
        if not is_timed and (times := listed([*translator.time_constraints])):
            self.notes += (f"no timer has a known duration, so these are not checked: {times}",)
        if occurrences and translator.problem:
            raise ResourcesExhausted(translator.problem)
        self.test_model = TestModel(system, machines, delays=translator.delays)

    def __bool__(self) -> bool:
        return bool(self.monitor.occurrences)

    @property
    def has_delays(self) -> bool:
        return self._horizon is not None

    def symbolic_steps(self, deadline: Deadline) -> SymbolicSteps:
        """The steps of the machines, with a stopwatch if the diagram has delays."""
        return SymbolicSteps(self.test_model, deadline, horizon=self._horizon)

    def timing_notes(self, traces: Sequence[Trace]) -> tuple[str, ...]:
        """The note, if any, that some runs rest on timers with no known duration."""
        steps = [step for trace in traces for step in trace.steps]
        fired, waits = {(s.machine, s.event) for s in steps}, any(s.wait for s in steps)
        free = (timer for timer in self.test_model.system.clocks.timers if timer.seconds is None)
        met = (timer for timer in free if waits or (timer.machine, timer.event) in fired)
        events = listed([*dict.fromkeys(f"`{timer.event}`" for timer in met)])
        return (f"these have no known duration, and may come at any time: {events}",) * bool(events)

    def incompleteness(self, symbolic: SymbolicSteps) -> str | None:
        """Why a run that was not found may exist all the same."""
        codes = {bound.code for bound in self.test_model.artificial_bounds}
        blocked = blocking_states(symbolic.model, *codes)
        return self.test_model.incompleteness(bound for _, bound in blocked)


def check_interaction(
    diagram: Interaction, others: Sequence[Interaction], system: System, clock: StageTimer
) -> tuple[DiagramVerdict, list[Finding]] | None:
    """An interaction's verdict, with its findings. None if it has no machine."""
    unknown = DiagramVerdict(diagram=diagram.name, verdict="unknown", place=diagram.place)
    try:
        interaction = InteractionModel(diagram, others, system)
        is_run = interaction or interaction.forbidden
        return _verdict(unknown, interaction, clock) if is_run else None
    except (*RESOURCE_ERRORS, ReplayError) as error:
        return replace(unknown, notes=(exhaustion_reason(error),)), []


def _verdict(
    unknown: DiagramVerdict, interaction: InteractionModel, clock: StageTimer
) -> tuple[DiagramVerdict, list[Finding]]:
    model = interaction.test_model
    symbolic, possible = interaction.symbolic_steps(clock.restart()), []
    symbolic.space.deadline = clock.restart()
    forbidden = _forbidden_runs(unknown.diagram, interaction, symbolic)
    faults = [*{fault.place: fault for fault in forbidden}.values()]  # A loop repeats its `neg`.
    for _, outcome in product_search.ProductSearch(symbolic.model, interaction.monitor).covering():
        if not (missed := outcome.impossible):
            possible.append(outcome.run)
            continue
        if incompleteness := interaction.incompleteness(symbolic):
            raise ResourcesExhausted(incompleteness)
        trace, drawn = trace_of(outcome.run, symbolic), missed.message
        message, certain = model.with_assumptions(why_impossible(outcome, trace)), not model.assumed
        fix = "mend the order, or draw the transition"
        fault = finding("order", unknown.diagram, message, drawn.place, fix, certain=certain)
        states = states_after(trace)
        impossible = replace(unknown, verdict="impossible", message=drawn.text, states=states)
        return impossible, [*faults, replace(fault, trace=trace if trace.steps else None)]
    traces = (*(trace_of(run, symbolic) for run in product_search.without_redundant(possible)),)
    if interaction.asserts:
        return replace(unknown, notes=(f"{_ASSERTED}; state that as P leads to Q",)), faults
    notes = interaction.notes + interaction.timing_notes(traces)
    return replace(unknown, verdict="possible", runs=traces, notes=notes), faults


def _forbidden_runs(
    diagram: str, interaction: InteractionModel, symbolic: SymbolicSteps
) -> Iterator[Finding]:
    """A finding for each `neg` whose messages can happen. Raises `ResourcesExhausted`."""
    for fragment, monitor, inside in interaction.forbidden:
        paths = map(product_search.ProductSearch(symbolic.model, monitor).through, inside)
        if path := next((path for path in paths if not path.impossible), None):
            message, fix = "the machines can do what this `neg` forbids", "guard the transition"
            trace = trace_of(path.run, symbolic)
            is_certain = not (interaction.notes or interaction.timing_notes([trace]))
            fault = finding("forbidden", diagram, message, fragment.place, fix, certain=is_certain)
            yield replace(fault, trace=trace)
        elif incompleteness := interaction.incompleteness(symbolic):
            raise ResourcesExhausted(incompleteness)


def skip_warning(diagram: Interaction, system: System) -> Diagnostic:
    """The warning for an interaction that has no message from or to a machine."""
    message = f"no message of {diagram.name} goes from or to a machine, so it is not run"
    hint = f"name a lifeline after a machine, such as {next(iter(system.charts))}"
    return Diagnostic("skipped", message, diagram.place, hint, "warning")


def states_after(trace: Trace) -> dict[str, tuple[str, ...]]:
    return {name: states for step in trace.steps for name, states in step.states.items()}


def why_impossible(outcome: ProductPath, trace: Trace) -> str:
    """The sentence that says which message cannot happen, and where the machines then are."""
    missed = outcome.impossible
    assert missed
    states, message = states_after(trace), missed.message
    ends = dict.fromkeys(end for end in (missed.receiver, missed.sender) if end in states)
    where = listed([f"{name} is in `{', '.join(states[name])}`" for name in ends if name])
    route = f" from {message.sender}" * bool(message.sender)
    route += f" to {message.receiver}" * bool(message.receiver)
    why_not = ", and ".join(filter(None, (where, outcome.cause)))
    return f"`{message.text}`{route} cannot happen here" + (f": {why_not}" if why_not else "")


def trace_of(run: Sequence[ProductStep], symbolic: SymbolicSteps) -> Trace:
    """The run as the interpreter replays it. Raises `ReplayError`."""
    if not run:
        return Trace()
    read, inputs = symbolic.encoding.read, symbolic.rules.inputs
    witness = Witness(first_inputs=read(run[0].before, inputs))
    for step, later in zip(run, [*(step.before for step in run[1:]), run[-1].after], strict=True):
        values = read(step.after, step.rule.updates) | read(later, inputs)
        witness.steps.append((step.rule, values))
        witness.emissions.append(step.view.emissions)
    replayer = WitnessReplayer(symbolic.test_model.finite, symbolic.reduced, symbolic.rules, None)
    return replayer.replay(witness)
