"""Replays a witness on the interpreter, which shares no logic with the engines."""

import itertools
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from casewright.core.evaluate import try_evaluate
from casewright.core.units.quantities import simplest
from casewright.core.values import Inputs, Numeric, Value
from casewright.model.statecharts.diagrams import HISTORIES, Vertex
from casewright.model.statecharts.semantics import Output, Send
from casewright.model.statecharts.verdicts import Trace, TraceStep
from casewright.sources.statecharts.semantics.configurations import Configuration, MachineStep
from casewright.sources.statecharts.semantics.events import event_name
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.interpreter import Interpreter
from casewright.sources.statecharts.semantics.programs import NO_STATE, history_variable
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.ctl import CtlNode
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.step_rules import STOPWATCH, StepRule, sent_flag
from casewright.sources.statecharts.verify.witnesses import Witness


class ReplayError(Exception):
    """An engine gave a run that the machines do not have."""


def configuration_values(
    now: Configuration, reduced: ReducedSystem, rules: RuleSet
) -> dict[str, Value]:
    """The values of the rules' variables in a configuration, with no flag raised."""
    values: dict[str, Value] = dict.fromkeys(rules.start.updates, NO_STATE)
    values.update(dict.fromkeys(rules.flags, False))
    values.pop(STOPWATCH, None)
    values.update(now.variables)
    values.update(map(reduced.state_encoding.__getitem__, now.active))
    for state in now.history:
        values[history_variable(reduced.state_encoding[state][0])] = state.id
    for history, state in now.recorded:
        values[history_variable(reduced.state_encoding[state][0], history)] = state.id
    queues = zip(rules.queues.values(), now.queues, strict=True)
    for slots, queue in itertools.compress(queues, now.queues):
        values.update(zip(slots, queue, strict=False))
    for machine, queue in now.raised:
        values.update(zip(rules.internal_queues[machine], queue, strict=False))
    return values


def configuration_with(
    values: Inputs, system: System, reduced: ReducedSystem, rules: RuleSet
) -> Configuration:
    """The configuration in which the rules' variables have these values."""

    def held(variable_of: Callable[[str], str]) -> frozenset[Vertex]:
        codes = reduced.state_encoding.items()
        return frozenset(s for s, (region, id) in codes if values.get(variable_of(region)) == id)

    def queue(slots: Sequence[str]) -> tuple[str, ...]:
        return (*(str(values[slot]) for slot in slots if values[slot] != NO_STATE),)

    known = system.variables.all.values()
    histories = (v for c in system.charts.values() for v in c.vertices if v.kind in HISTORIES)
    raised = ((machine, queue(slots)) for machine, slots in rules.internal_queues.items())
    return Configuration(
        active=held(str),
        history=held(history_variable),
        variables=(*((var.name, values[var.name]) for var in known if var.role == "variable"),),
        queues=(*map(queue, rules.queues.values()),),
        raised=frozenset((machine, events) for machine, events in raised if events),
        recorded=frozenset(
            (history, state)
            for history in histories
            for state in held(partial(history_variable, history=history))
        ),
    )


def _emits(step: MachineStep, wanted: Sequence[Send | Output]) -> bool:
    """Whether the step has just these sends and outputs, in this order, among any others."""
    signed = [(action, action.by) for action in wanted]
    return [pair for action in step.emitted if (pair := (action, action.by)) in signed] == signed


def _require_delay(seconds: Numeric, timed: CtlNode) -> None:
    if not (seconds > timed.seconds if timed.operator == "EU>" else seconds < timed.seconds):
        raise ReplayError("the run does not take the time that it should")


def _timed(trace: Trace, waits: Sequence[Numeric]) -> Trace:
    """The trace with the time of each step. A wait takes in the idle steps just before it."""
    steps, loop = list[TraceStep](), None
    timeline = zip(trace.steps, waits, itertools.accumulate(waits), strict=True)
    for index, (step, wait, time) in enumerate(timeline):
        if index == trace.loop:
            loop = len(steps)
        elif wait and steps[1:] and not steps[-1].machine and steps[-1].inputs == step.inputs:
            wait += steps.pop().wait
        steps.append(replace(step, wait=simplest(wait), time=simplest(time)))
    return replace(trace, steps=(*steps,), loop=loop)


class WitnessReplayer:
    """Repeats a run of the symbolic model on the interpreter."""

    def __init__(
        self, system: System, reduced: ReducedSystem, rules: RuleSet, fair: Collection[str] | None
    ) -> None:
        self._system, self._reduced, self._rules, self._fair = system, reduced, rules, fair
        self._inputs: dict[str, Value] = {}
        self._interpreter = Interpreter(system, self._inputs)

    def replay(self, witness: Witness) -> Trace:
        """The trace of a witness. Raises `ReplayError` if the machines have no such run."""
        self._inputs.update(witness.first_inputs)
        values, taken, shown = dict[str, Value](), list[MachineStep](), list[TraceStep]()
        held: list[tuple[Configuration, Inputs]] = []
        for index, (rule, changes) in enumerate(witness.steps):
            values |= {name: changes[name] for name in changes if name in self._rules.start.updates}
            values.pop(STOPWATCH, None)
            options = (
                self._steps(rule, taken[-1].after) if index else self._interpreter.initial_steps()
            )
            if witness.emissions:
                options = [option for option in options if _emits(option, witness.emissions[index])]
            values |= dict.fromkeys(self._rules.ignored, 0)
            step = next((option for option in options if self._values(option) == values), None)
            if not step:
                raise ReplayError(f"step {index} is not possible")
            shown.append(self._trace_step(step, taken[-1].after if index else None))
            self._inputs.update({name: changes[name] for name in self._rules.inputs})
            taken.append(step)
            held.append((step.after, {**self._inputs}))
            for predicate in (claim for steps, claim in witness.claims if index in steps):
                if not try_evaluate(predicate, values | self._inputs):
                    raise ReplayError(f"step {index} does not show what it should")
        last, waits = {**self._inputs}, [rule.ticks * self._rules.tick for rule, _ in witness.steps]
        if witness.delay:
            _require_delay(sum(waits[index] for index in witness.delay[0]), witness.delay[1])
        if (loop := witness.loop) is not None:
            if self._searched(*held[loop]) != self._searched(*held[-1]) or loop == len(held) - 1:
                raise ReplayError("the loop does not close")
            if self._rules.has_timers and not any(waits[loop + 1 :]):
                raise ReplayError("no time passes in the loop")
            self._require_fair(taken[loop + 1 :], held[loop + 1 :])
        trace = Trace((*shown,), None if loop is None else loop + 1, last)
        return _timed(trace, waits) if self._rules.has_timers or any(waits) else trace

    def _steps(self, rule: StepRule, now: Configuration) -> Sequence[MachineStep]:
        if rule.ticks:
            later = self._interpreter.after_waiting(now, rule.ticks * self._rules.tick)
            return [MachineStep(None, None, False, later)] if later else []
        if rule.machine is None:
            is_stable = not self._interpreter.internal_steps(now)
            return [MachineStep(None, None, False, now)] if is_stable else []
        if rule.outside:
            return self._interpreter.event_steps(now, rule.machine, rule.event or "")
        steps = self._interpreter.internal_steps_of(now, rule.machine) or ()
        return [step for step in steps if step.event == rule.event]

    def _values(self, step: MachineStep) -> Inputs:
        values = configuration_values(step.after, self._reduced, self._rules)
        seen = [*(send.message for send in step.sent), *map(event_name, step.outputs)]
        raised = {*map(sent_flag, seen), sent_flag(step.event or "") if step.outside else ""}
        raised |= {self._rules.passing_flags.get(fired.target, "") for fired in step.fired}
        values |= dict.fromkeys(self._rules.ignored, 0)
        return values | {name: name in raised for name in self._rules.flags}

    def _searched(self, now: Configuration, inputs: Inputs) -> tuple[Configuration, Inputs]:
        """A state without the variables that the search has ignored."""
        kept = (pair for pair in now.variables if pair[0] not in self._rules.ignored)
        return replace(now, variables=(*kept,)), inputs

    def _require_fair(
        self, steps: Sequence[MachineStep], states: Sequence[tuple[Configuration, Inputs]]
    ) -> None:
        done = {(step.machine, step.event if step.outside else None) for step in steps}

        def is_enabled(machine: str, event: str | None, now: Configuration, inputs: Inputs) -> bool:
            self._inputs.update(inputs)
            if event:
                return bool(self._interpreter.event_steps(now, machine, event))
            return bool(self._interpreter.internal_steps_of(now, machine))

        for machine in self._system.charts if self._fair is not None else ():
            outside = self._system.outside_events(machine)
            fair = (event for event in outside if event in (self._fair or ()))
            for event in (event for event in (None, *fair) if (machine, event) not in done):
                if all(is_enabled(machine, event, *state) for state in states):
                    raise ReplayError(f"the loop is not fair to {machine}")

    def _trace_step(self, step: MachineStep, before: Configuration | None) -> TraceStep:
        charts, active = self._system.charts, step.after.active
        moved = [charts[step.machine]] if step.machine else [] if before else [*charts.values()]
        old = self._system.visible(before.variables if before else ())
        new = self._system.visible(step.after.variables)
        return TraceStep(
            machine=step.machine,
            event=step.event,
            outside=step.outside,
            inputs={**self._inputs},
            states={chart.name: chart.innermost(active) for chart in moved},
            variables={name: value for name, value in new.items() if old.get(name) != value},
            outputs=step.outputs,
            sent=(*((send.message, to) for send in step.sent for to in send.receivers),),
            fired=(*(str(transition) for transition in step.fired if transition.drawn),),
            active=frozenset(state for chart in moved for state in chart.as_drawn(active)),
        )
