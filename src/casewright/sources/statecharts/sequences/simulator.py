"""Simulates the steps of a test on the interpreter, and gives every outcome that the model allows.

The machines *pause* where they are stable, or where they could go on for ever. A step makes one
move, and then runs on to a pause. Its inputs stay as they are all the while. A timer that is due
fires as a machine's own steps do, so that no event can come beside it.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from casewright.core import limits
from casewright.core.evaluate import evaluate
from casewright.core.values import Inputs, Numeric, Value
from casewright.logic.boolean_structure import Structure
from casewright.model.statecharts.diagrams import Transition
from casewright.model.test_steps import Observation
from casewright.runtime.work import spend
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.semantics.charts import STATE_KINDS
from casewright.sources.statecharts.semantics.configurations import (
    BlockReason,
    Configuration,
    MachineStep,
)
from casewright.sources.statecharts.semantics.interpreter import Interpreter
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.sequences import coverage_items as items
from casewright.sources.statecharts.sequences.guard_decisions import boundaries_of, guard_vector
from casewright.sources.statecharts.sequences.test_model import TestModel

_OUTCOME, _ITEM, _ATOM = 15, 1, 15
"""Microseconds of work, beside those of the interpreter."""


class Stimulus(NamedTuple):
    inputs: tuple[tuple[str, Value], ...]
    machine: str | None = None
    event: str | None = None
    wait: Numeric = 0
    """The seconds that pass first. They do not go beyond the next timer."""
    stops_short: bool = False
    """Whether the timer that the wait makes due is left to the next step."""


class StepResult(NamedTuple):
    after: Configuration
    outputs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StepCoverage:
    """The coverage items of some runs that look alike."""

    sure: frozenset[items.Item] = frozenset()
    """What all of them do."""
    possible: frozenset[items.Item] = frozenset()
    timeouts: tuple[tuple[str, str], ...] = ()
    """The machine and the event of each timer that fires, in the order of one of the runs."""

    def __add__(self, later: "StepCoverage") -> "StepCoverage":
        timeouts = self.timeouts + later.timeouts
        return StepCoverage(self.sure | later.sure, self.possible | later.possible, timeouts)

    def __or__(self, other: "StepCoverage") -> "StepCoverage":
        return StepCoverage(self.sure & other.sure, self.possible | other.possible, self.timeouts)


Outcomes = dict[StepResult, StepCoverage]


class Simulator:
    def __init__(
        self, model: TestModel, system: System, guards: Mapping[Transition, Structure]
    ) -> None:
        self.test_model, self.system, self.guards = model, system, guards
        self.boundaries = {t: boundaries_of(guard, model.finite) for t, guard in guards.items()}
        self.eventless = [name for name in system.charts if guards and _has_eventless(system, name)]
        """The machines that may read a guard with no event."""
        self._by_inputs: dict[Hashable, _FixedInputSimulator] = {}
        self._outcomes: dict[tuple[Configuration | None, Stimulus], Outcomes] = {}
        self._observations: dict[Configuration, Observation] = {}

    def simulate(self, now: Configuration | None, stimulus: Stimulus) -> Outcomes:
        """Every outcome of a step, or from None of the start. Too many raise `ResourcesExhausted`.

        Inputs may be left out. The first of those that the step reads raises `KeyError`.
        """
        if (outcomes := self._outcomes.get((now, stimulus))) is None:
            if not (fixed := self._by_inputs.get(inputs := stimulus.inputs)):
                fixed = self._by_inputs[inputs] = _FixedInputSimulator(self, dict(inputs))
            outcomes = self._outcomes[now, stimulus] = fixed.timed_step(now, stimulus)
        return outcomes

    def obstacles(self, now: Configuration | None, stimulus: Stimulus) -> Collection[BlockReason]:
        fixed = _FixedInputSimulator(self, dict(stimulus.inputs))
        fixed.timed_step(now, stimulus)
        return fixed.interpreter.block_reasons

    def time_left(self, now: Configuration) -> Numeric | None:
        """The seconds until the next timer becomes due; None if none is running."""
        return Interpreter(self.system, {}).time_left(now)

    def due_timers(self, now: Configuration) -> list[Timer]:
        values = dict(now.variables)
        return [timer for timer, due in self.system.clocks.due.items() if evaluate(due, values)]

    def observe(self, end: StepResult) -> Observation:
        if not (seen := self._observations.get(end.after)):
            now, model = end.after, self.test_model
            states = {name: chart.innermost(now.active) for name, chart in model.charts.items()}
            visible = self.system.visible(now.variables)
            variables = {name: visible[name] for name in visible if name in model.observable}
            seen = self._observations[end.after] = Observation(states, variables, ())
        return Observation(seen.states, seen.variables, end.outputs)


def _has_eventless(system: System, machine: str) -> bool:
    """Whether a transition leaves some state of a machine with no event."""
    transitions = system.charts[machine].transitions
    return any(t.source.kind in STATE_KINDS and not system.events[t] for t in transitions)


def _of_one_run(seen: Iterable[items.Item], *timeouts: tuple[str, str]) -> StepCoverage:
    return StepCoverage(sure := frozenset(seen), sure, timeouts)


def _merged(outcomes: Iterable[tuple[StepResult, StepCoverage]]) -> Outcomes:
    by_result: Outcomes = {}
    for end, coverage in outcomes:
        spend(_OUTCOME + _ITEM * len(coverage.possible))
        by_result[end] = by_result[end] | coverage if end in by_result else coverage
        if len(by_result) > limits.OUTCOMES:
            raise ResourcesExhausted(f"one step has more than {limits.OUTCOMES:,} outcomes")
    return by_result


def followed_by(outcomes: Outcomes, more: Callable[[Configuration], Outcomes]) -> Outcomes:
    """The outcomes of two steps taken as one."""
    return _merged(
        (StepResult(end.after, first.outputs + end.outputs), earlier + later)
        for first, earlier in outcomes.items()
        for end, later in more(first.after).items()
    )


class _FixedInputSimulator:
    """Simulates steps for one set of values of the inputs."""

    def __init__(self, simulator: Simulator, inputs: Inputs) -> None:
        self._model, self._system = simulator.test_model, simulator.system
        self._guards, self._boundaries = simulator.guards, simulator.boundaries
        self._eventless = simulator.eventless
        self.interpreter = Interpreter(simulator.system, inputs)
        self._moves: dict[Configuration, list[MachineStep]] = {}
        self._diverges: dict[Hashable, bool] = {}
        self._ends: dict[Configuration, Outcomes] = {}
        self._budget = 0

    def timed_step(self, now: Configuration | None, stimulus: Stimulus) -> Outcomes:
        """The outcomes of a step with its wait. There are none if that much time cannot pass."""
        if now and stimulus.wait:
            if not (now := self.interpreter.after_waiting(now, stimulus.wait)):
                return {}
            if stimulus.stops_short:
                return {StepResult(now, ()): StepCoverage()}
        return self.step(now, stimulus.machine, stimulus.event)

    def step(self, now: Configuration | None, machine: str | None, event: str | None) -> Outcomes:
        self._budget = limits.SETTLING
        if now is None:
            return self._outcomes(None, self.interpreter.initial_steps())
        if machine is None or event is None:
            return self._outcomes(now, self._internal_steps(now)) or self._settle(now)
        if self._pauses(now):  # Otherwise, what the new inputs set off comes before the event.
            return self._outcomes(now, self.interpreter.event_steps(now, machine, event))
        return followed_by(self._settle(now), lambda paused: self.step(paused, machine, event))

    def _internal_steps(self, now: Configuration) -> list[MachineStep]:
        if now not in self._moves:
            if (budget := self._budget - 1) < 0:
                reason = f"one step passes more than {limits.SETTLING:,} configurations"
                raise ResourcesExhausted(reason)
            steps = self.interpreter.internal_steps(now)
            steps += self.interpreter.timer_steps(now) if self._system.clocks.names else ()
            self._budget, self._moves[now] = budget, steps
        return self._moves[now]

    def _pauses(self, now: Configuration) -> bool:
        return not self._internal_steps(now) or self._can_diverge(now)

    def _can_diverge(self, now: Configuration) -> bool:
        """Whether a cycle can be reached. To meet what is still being searched is to close one."""
        spend(_OUTCOME)
        variables = (*(pair for pair in now.variables if pair[0] not in self._model.irrelevant),)
        if (key := replace(now, variables=variables)) not in self._diverges:
            self._diverges[key] = True
            try:
                diverges = False
                for step in self._internal_steps(now):
                    if diverges := self._can_diverge(step.after):
                        break
            except (ResourcesExhausted, KeyError):
                del self._diverges[key]
                raise
            self._diverges[key] = diverges
        return self._diverges[key]

    def _settle(self, now: Configuration) -> Outcomes:
        if now not in self._ends:
            if self._pauses(now):
                self._ends[now] = {StepResult(now, ()): _of_one_run(self._waiting(now))}
            else:
                self._ends[now] = self._outcomes(now, self._internal_steps(now))
        return self._ends[now]

    def _outcomes(self, now: Configuration | None, steps: Iterable[MachineStep]) -> Outcomes:
        outcomes: list[tuple[StepResult, StepCoverage]] = []
        for step in steps:
            first = _of_one_run(self._items(now, step), *self._timeouts(step))
            for end, rest in self._settle(step.after).items():
                outcomes.append((StepResult(end.after, step.outputs + end.outputs), first + rest))
        return _merged(outcomes)

    def _waiting(self, now: Configuration) -> Iterator[items.Evaluated]:
        """The guards that keep a machine from going on with no event."""
        for machine in self._eventless:
            if not self.interpreter.has_eventless_step(now, machine):
                tried = self.interpreter.guards_read(now, machine, None)
                yield from self._guard_reads(((transition, now) for transition in tried), ())

    def _guard_reads(
        self, tried: Iterable[tuple[Transition, Configuration]], fired: Collection[Transition]
    ) -> Iterator[items.Evaluated]:
        for transition, now in (pair for pair in tried if pair[0] in self._guards):
            spend(_ATOM * len(self._guards[transition].atoms))
            values = self.interpreter.values(now)
            vector = guard_vector(self._guards[transition], values, fired=transition in fired)
            if vector is not None:
                yield items.Evaluated(transition, vector)
                tests = self._boundaries[transition].items()
                mask = sum(1 << clause for clause, test in tests if evaluate(test, values))
                yield items.Evaluated(transition, vector, mask)

    def _timeouts(self, step: MachineStep) -> list[tuple[str, str]]:
        """The machine and the event of a step, if a clock sends that."""
        key = step.machine or "", step.event or ""
        return [key] if step.outside and key in self._system.clocks.events else []

    def _is_idle(self, now: Configuration, step: MachineStep) -> bool:
        """Whether a step sends nothing, and leaves the states and the variables as they were."""
        changed = (name for name, _ in {*step.after.variables}.difference(now.variables))
        is_same = now.active == step.after.active and {*changed}.isdisjoint(self._model.observable)
        return is_same and not step.emitted

    def _items(self, now: Configuration | None, step: MachineStep) -> Iterator[items.Item]:
        yield from map(items.Visited, step.after.active - now.active if now else step.after.active)
        yield from self._guard_reads(step.guards_read, step.fired)
        for transition in step.fired:
            for taken in (transition, *self._model.equivalent_transitions(transition, step.event)):
                yield items.Taken(taken, step.event if self._system.events[taken][1:] else None)
            if transition.source.kind != "state" and self._model.entry_variables:
                arriving = (first for first in step.fired if first.target is transition.source)
                yield from (items.TakenInTurn(first, transition) for first in arriving)
        if not (now and step.machine):
            return
        chart, before = self._model.charts[step.machine], dict(now.variables)
        for transition in (t for t in step.fired if t.source in self._model.entry_variables):
            if number := before[self._model.entry_variables[transition.source]]:
                assert isinstance(number, int)
                yield items.TakenInTurn(chart.incoming[transition.source][number - 1], transition)
        for transition in step.fired if self._timeouts(step) else ():
            for taken in (transition, *self._model.equivalent_transitions(transition, step.event)):
                shown = [*self._model.timing.timed_out(taken, step, before)]
                if shown and not (self._model.may_pass_unseen(taken) and self._is_idle(now, step)):
                    yield from shown
        events = [None, step.event] if step.machine in self._eventless else [step.event]
        for event in dict.fromkeys(events) if self._guards else ():
            tried = self.interpreter.guards_read(now, step.machine, event)
            yield from self._guard_reads(((transition, now) for transition in tried), step.fired)
        if step.event and step.fired:
            yield items.Accepted(step.machine, step.event)
        if step.event and step.outside and not step.fired and step.after == now:
            yield from (items.Ignored(s, step.event) for s in now.active if s in chart.outgoing)
