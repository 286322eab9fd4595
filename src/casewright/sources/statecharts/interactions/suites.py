"""The suite of an interaction: test sequences that together have each of its messages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from casewright.core.expressions import TRUE
from casewright.core.units.quantities import simplest
from casewright.core.values import counted
from casewright.model.decisions import Decision
from casewright.model.statecharts.diagrams import Interaction, Message
from casewright.model.statecharts.semantics import Output
from casewright.model.suites import Case, Obligation, Status, Suite
from casewright.runtime.deadline import CUT_SHORT, StageTimer
from casewright.solve.bdd import RESOURCE_ERRORS, ResourcesExhausted, StateSet, exhaustion_reason
from casewright.sources.statecharts.interactions import product_search, verdicts
from casewright.sources.statecharts.interactions.product_search import ProductPath, ProductStep
from casewright.sources.statecharts.interactions.regular_terms import Occurrence
from casewright.sources.statecharts.sequences import suites
from casewright.sources.statecharts.sequences.coverage_items import Accepted
from casewright.sources.statecharts.sequences.greedy_walks import GreedyWalker
from casewright.sources.statecharts.sequences.reachability import Reachability
from casewright.sources.statecharts.sequences.search import SequenceOptions
from casewright.sources.statecharts.sequences.sequence_replay import replay_walk, steps_in
from casewright.sources.statecharts.sequences.simulator import Simulator, Stimulus
from casewright.sources.statecharts.sequences.step_graph import StepGraph, Walk, end_of
from casewright.sources.statecharts.sequences.symbolic_steps import SymbolicSteps
from casewright.sources.statecharts.sequences.targets import TargetMatcher
from casewright.sources.statecharts.verify.replay import ReplayError


class InteractionSuite:
    def __init__(
        self,
        diagram: Interaction,
        interaction: verdicts.InteractionModel,
        options: SequenceOptions,
        clock: StageTimer,
    ) -> None:
        self._diagram, self._model = diagram, interaction
        self._options, self._clock = options, clock
        messages = dict.fromkeys(o.message for o in interaction.monitor.occurrences)
        self._by_message = {
            message: Obligation(id=f"m{number}", text=_text(message), status=Status.UNDECIDED)
            for number, message in enumerate(messages, 1)
        }
        self._cases: list[Case] = []
        self._cut_short = False

    def suite(self, ids: Iterator[str]) -> Suite:
        reason = suites.UNOBSERVABLE
        try:
            self._search(ids)
        except (*RESOURCE_ERRORS, ReplayError) as error:
            reason = exhaustion_reason(error)
        for message, obligation in self._by_message.items():
            if obligation.status == Status.UNDECIDED and not obligation.reason:
                self._by_message[message] = replace(obligation, reason=reason)
        text, diagram = counted(len(self._by_message), "message"), self._diagram
        inputs, notes = self._model.test_model.input_variables, self._model.notes
        return Suite(
            decision=Decision(diagram.name, text, TRUE, inputs, place=diagram.place),
            criterion="messages",
            cases=(*self._cases,),
            obligations=(*self._by_message.values(),),
            lower_bound=min(1, len(self._cases)),
            notes=(
                *(f"{note[0].upper()}{note[1:]}." for note in notes),
                *[CUT_SHORT] * self._cut_short,
            ),
        )

    def _search(self, ids: Iterator[str]) -> None:
        model, monitor, options = self._model.test_model, self._model.monitor, self._options
        symbolic = SymbolicSteps(model, self._clock.restart())
        deadline = symbolic.space.deadline = self._clock.restart()
        reach = Reachability(symbolic, deadline, options.steps, options.to_final)
        self._cut_short = deadline.cut_short
        searched = (
            self._model.symbolic_steps(self._clock.restart())
            if self._model.has_delays
            else symbolic
        )
        searched.space.deadline, possible = self._clock.restart(), []
        search = product_search.ProductSearch(searched.model, monitor, searched.pauses)
        for occurrence, outcome in search.covering():
            if outcome.impossible:
                self._refuse(occurrence.message, outcome, searched)
            else:
                possible.append(outcome.run)
        symbolic.space.deadline = searched.space.deadline
        matcher = TargetMatcher(filter(None, map(_acceptance, monitor.occurrences)))
        graph = StepGraph(symbolic, Simulator(model, model.reduced, {}), matcher)
        simulator = Simulator(model, model.unbounded, {})
        for run in product_search.without_redundant(possible):
            walk, steps = _walk(run, searched, search.pauses, graph)
            steps = {m: steps_in(walk[: edge + 1], simulator) - 1 for m, edge in steps.items()}
            GreedyWalker(reach, graph, {}).finish(walk)
            self._add(walk, steps, simulator, ids)

    def _needs_a_tie(self, message: Message, symbolic: SymbolicSteps) -> bool:
        """Whether a message is on a run whose events may come just as a timer is due."""
        if not symbolic.is_timed:
            return False
        monitor = self._model.monitor
        search = product_search.ProductSearch(symbolic.model, monitor, symbolic.with_ties().pauses)
        copies = (occurrence for occurrence in monitor.occurrences if occurrence.message == message)
        return any(not search.through(occurrence).impossible for occurrence in copies)

    def _refuse(self, message: Message, outcome: ProductPath, symbolic: SymbolicSteps) -> None:
        obligation, incompleteness = self._by_message[message], self._model.incompleteness(symbolic)
        if self._needs_a_tie(message, symbolic):
            incompleteness = "the runs that were found need an event just as a timer is due"
        cause = verdicts.why_impossible(outcome, verdicts.trace_of(outcome.run, symbolic))
        reason = f"with each step run until the machines are stable, {cause}"
        status = Status.UNDECIDED if incompleteness else Status.INFEASIBLE
        reason = incompleteness or self._model.test_model.with_assumptions(reason)
        self._by_message[message] = replace(obligation, status=status, reason=reason)

    def _add(
        self, walk: Walk, steps: Mapping[Message, int], simulator: Simulator, ids: Iterator[str]
    ) -> None:
        replay = replay_walk(simulator, walk)
        if replay.departure:
            raise ResourcesExhausted(replay.departure)
        new = {m: step for m, step in steps.items() if not self._by_message[m].cases}
        if (length := len(replay.steps)) > self._options.steps:
            reason = f"the sequence that was found has {length} steps; raise --max-steps"
            self._by_message |= {m: replace(self._by_message[m], reason=reason) for m in new}
            return
        id, covers = next(ids), defaultdict[suites.StepId, list[str]](list)
        for message, step in new.items():
            obligation = self._by_message[message]
            covered = replace(obligation, status=Status.COVERED, cases=(id,), reason=None)
            self._by_message[message] = suites.with_proviso(covered, [(id, step)], {id: replay})
            covers[id, step].append(covered.id)
        self._cases.append(suites.case_of(id, replay, covers))


def _text(message: Message) -> str:
    drawn = f"{message.sender or '?'} -> {message.receiver or '?'} : {message.text}"
    return f"`{drawn}` happens in a whole run"


def _walk(
    run: Sequence[ProductStep], symbolic: SymbolicSteps, pauses: StateSet, graph: StepGraph
) -> tuple[Walk, dict[Message, int]]:
    """The run as a walk whose steps end at pauses, and the edge that completes each message."""
    walk, steps, begin, is_waiting = Walk(), dict[Message, int](), 0, False
    for index, last in enumerate(run):
        if not (last.after & pauses).satisfiable():
            continue
        moves, rule, begin = run[begin : index + 1], run[begin].rule, index + 1
        inputs = symbolic.encoding.read(moves[0].before, symbolic.rules.inputs)
        event = () if symbolic.rules.is_urgent(rule) else (rule.machine, rule.event)
        stimulus = Stimulus((*inputs.items(),), *event)
        if rule.ticks:
            goes_on = is_waiting and walk[-1].stimulus.inputs == stimulus.inputs
            earlier = walk.pop().stimulus.wait if goes_on else 0
            stimulus = stimulus._replace(wait=simplest(earlier + rule.ticks * symbolic.rules.tick))
        is_waiting = bool(last.rule.ticks)
        outputs = Counter(e.text for m in moves for e in m.view.emissions if isinstance(e, Output))
        fitting = (
            edge
            for edge in graph.of(end_of(walk), stimulus)
            if (symbolic.state_of(edge.end.after) & last.after).satisfiable()
            and not outputs - Counter(edge.end.outputs)
        )
        if not (edge := next(fitting, None)):
            raise ReplayError(f"step {len(walk)} does not replay")
        for occurrence in (occurrence for move in moves for occurrence in move.done):
            if not (accepted := _acceptance(occurrence)) or accepted in edge.meets:
                steps.setdefault(occurrence.message, len(walk))
        walk.append(edge)
    return walk, steps


def _acceptance(occurrence: Occurrence) -> Accepted | None:
    """The item that a step must surely cover for an occurrence, since only outputs can be seen."""
    return Accepted(occurrence.receiver, occurrence.name) if occurrence.receiver else None
