"""The verdict on an interaction, with runs that the interpreter has replayed."""

from collections.abc import Sequence
from dataclasses import replace

from casewright.core.diagnostics import Diagnostic
from casewright.core.values import listed
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import Interaction
from casewright.model.statecharts.verdicts import DiagramVerdict, Trace
from casewright.runtime.deadline import StageTimer
from casewright.solve.bdd import RESOURCE_ERRORS, ResourcesExhausted, exhaustion_reason
from casewright.sources.statecharts.interactions import product_search
from casewright.sources.statecharts.interactions.monitor import Monitor
from casewright.sources.statecharts.interactions.product_search import ProductPath, ProductStep
from casewright.sources.statecharts.interactions.translation import InteractionTranslator
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.semantics.components import machine_groups
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.sequences.symbolic_steps import SymbolicSteps
from casewright.sources.statecharts.sequences.test_model import TestModel
from casewright.sources.statecharts.verify.guessed_bounds import blocking_states
from casewright.sources.statecharts.verify.replay import Replayer, ReplayError
from casewright.sources.statecharts.verify.witnesses import Witness

GUARDED = "the guards of its fragments are not read: any branch may be taken"


class InteractionModel:
    """An interaction's monitor and the machines that it needs. False if none has a lifeline."""

    def __init__(self, diagram: Interaction, others: Sequence[Interaction], system: System) -> None:
        """Raises `ResourcesExhausted`."""
        translator = InteractionTranslator(system, others)
        self.monitor = Monitor(translator.term(diagram))
        self.notes: tuple[str, ...] = (GUARDED,) if translator.is_guarded else ()
        if replies := listed([*translator.unknown_replies]):
            self.notes += (f"dashed replies that no machine knows are passed over: {replies}",)
        if self.monitor.occurrences and translator.problem:
            raise ResourcesExhausted(translator.problem)
        groups, lifelines = machine_groups(system), self.monitor.machines
        involved = [name for group in groups if not lifelines.isdisjoint(group) for name in group]
        self.test_model = TestModel(system, involved)

    def __bool__(self) -> bool:
        return bool(self.monitor.occurrences)

    def incompleteness(self, symbolic: SymbolicSteps) -> str | None:
        """Why a run that was not found may exist all the same."""
        codes = {bound.code for bound in self.test_model.artificial_bounds}
        blocked = blocking_states(symbolic.model, *codes)
        return self.test_model.incompleteness(bound for _, bound in blocked)


def check_interaction(
    diagram: Interaction, others: Sequence[Interaction], system: System, clock: StageTimer
) -> tuple[DiagramVerdict, Finding | None] | None:
    """An interaction's verdict, with a finding if it is impossible. None if it has no machine."""
    unknown = DiagramVerdict(diagram=diagram.name, verdict="unknown", place=diagram.place)
    try:
        interaction = InteractionModel(diagram, others, system)
        return _verdict(unknown, interaction, clock) if interaction else None
    except (*RESOURCE_ERRORS, ReplayError) as error:
        return replace(unknown, notes=(exhaustion_reason(error),)), None


def _verdict(
    unknown: DiagramVerdict, interaction: InteractionModel, clock: StageTimer
) -> tuple[DiagramVerdict, Finding | None]:
    if (model := interaction.test_model).system.unmodelled:
        raise ResourcesExhausted(model.incompleteness(()))
    symbolic, possible = SymbolicSteps(model, clock.restart()), []
    symbolic.space.deadline = clock.restart()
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
        return impossible, replace(fault, trace=trace if trace.steps else None)
    traces = (*(trace_of(run, symbolic) for run in product_search.without_redundant(possible)),)
    return replace(unknown, verdict="possible", runs=traces, notes=interaction.notes), None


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
    replayer = Replayer(symbolic.test_model.finite, symbolic.reduced, symbolic.rules, None)
    return replayer.replay(witness)
