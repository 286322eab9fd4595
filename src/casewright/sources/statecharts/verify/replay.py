"""Runs a witness on the interpreter, which shares no logic with the engines."""

import itertools
from collections.abc import Collection, Sequence

from casewright.core.evaluate import attempt
from casewright.core.values import Inputs, Value
from casewright.model.statecharts.designs import Output, Send
from casewright.model.statecharts.verdicts import Trace, TraceStep
from casewright.sources.statecharts.interpreter import Configuration, Interpreter, Step
from casewright.sources.statecharts.reduction import NOWHERE, Reduced, memory_of
from casewright.sources.statecharts.system import System, event_name
from casewright.sources.statecharts.verify.rules import Rule, Rules, flag
from casewright.sources.statecharts.verify.witnesses import Witness


class Mismatch(Exception):
    """An engine gave a run that the machines do not have."""


def values_in(now: Configuration, reduced: Reduced, rules: Rules) -> dict[str, Value]:
    """A configuration as the rules have it, with no flag raised."""
    values: dict[str, Value] = dict.fromkeys(rules.start.updates, NOWHERE)
    values.update(dict.fromkeys(rules.flags, False))
    values.update(now.variables)
    values.update(map(reduced.places.__getitem__, now.active))
    values.update((memory_of(reduced.places[each][0]), each.id) for each in now.history)
    for slots, queue in itertools.compress(
        zip(rules.queues.values(), now.queues, strict=True), now.queues
    ):
        values.update(zip(slots, queue, strict=False))
    return values


def _says(step: Step, wanted: Sequence[Send | Output]) -> bool:
    signed = [(each, each.by) for each in wanted]
    return [own for each in step.said if (own := (each, each.by)) in signed] == signed


class Replayer:
    def __init__(
        self, system: System, reduced: Reduced, rules: Rules, fair: Collection[str] | None
    ) -> None:
        self._system, self._reduced, self._rules, self._fair = system, reduced, rules, fair
        self._inputs: dict[str, Value] = {}
        self._interpreter = Interpreter(system, self._inputs)

    def replay(self, witness: Witness) -> Trace:
        """Raises `Mismatch`."""
        self._inputs.update(witness.first_inputs)
        values, taken, shown = dict[str, Value](), list[Step](), list[TraceStep]()
        held: list[tuple[Configuration, Inputs]] = []
        for at, (rule, changes) in enumerate(witness.steps):
            values |= {name: changes[name] for name in changes if name in self._rules.start.updates}
            options = self._options(rule, taken[-1].after) if at else self._interpreter.starts()
            options = [
                option for option in options if not witness.said or _says(option, witness.said[at])
            ]
            if not (
                step := next((option for option in options if self._values(option) == values), None)
            ):
                raise Mismatch(f"step {at} is not possible")
            shown.append(self._told(step, taken[-1].after if at else None))
            self._inputs.update({name: changes[name] for name in self._rules.inputs})
            taken.append(step)
            held.append((step.after, {**self._inputs}))
            for predicate in (own for steps, own in witness.claims if at in steps):
                if not attempt(predicate, values | self._inputs):
                    raise Mismatch(f"step {at} does not show what it should")
        last = {**self._inputs}
        if (loop := witness.loop) is not None:
            if held[loop] != held[-1] or loop == len(held) - 1:
                raise Mismatch("the loop does not close")
            self._require_fair(taken[loop + 1 :], held[loop + 1 :])
        return Trace((*shown,), None if loop is None else loop + 1, last)

    def _options(self, rule: Rule, now: Configuration) -> Sequence[Step]:
        if rule.machine is None:
            return [] if self._interpreter.steps(now) else [Step(None, None, False, now)]
        if rule.outside:
            return self._interpreter.arrivals(now, rule.machine, rule.event or "")
        own = self._interpreter.own_steps(now, rule.machine) or ()
        return [each for each in own if each.event == rule.event]

    def _values(self, step: Step) -> Inputs:
        values = values_in(step.after, self._reduced, self._rules)
        seen = [*(e.message for e in step.sent), *map(event_name, step.outputs)]
        raised = {*map(flag, seen), flag(step.event or "") if step.outside else ""}
        return values | {name: name in raised for name in self._rules.flags}

    def _require_fair(
        self, steps: Sequence[Step], states: Sequence[tuple[Configuration, Inputs]]
    ) -> None:
        done = {(step.machine, step.event if step.outside else None) for step in steps}

        def able(machine: str, event: str | None, now: Configuration, inputs: Inputs) -> bool:
            self._inputs.update(inputs)
            if event:
                return bool(self._interpreter.arrivals(now, machine, event))
            return bool(self._interpreter.own_steps(now, machine))

        for machine in self._system.charts if self._fair is not None else ():
            events = (each for each in self._system.outside(machine) if each in (self._fair or ()))
            for event in (each for each in (None, *events) if (machine, each) not in done):
                if all(able(machine, event, *state) for state in states):
                    raise Mismatch(f"the loop is not fair to {machine}")

    def _told(self, step: Step, before: Configuration | None) -> TraceStep:
        charts, active = self._system.charts, step.after.active
        moved = [charts[step.machine]] if step.machine else [] if before else [*charts.values()]
        pairs = zip(step.after.variables, (before or step.after).variables, strict=True)
        return TraceStep(
            machine=step.machine,
            event=step.event,
            outside=step.outside,
            inputs={**self._inputs},
            states={chart.name: chart.innermost(active) for chart in moved},
            variables=dict(new for new, old in pairs if new != old or not before),
            outputs=step.outputs,
            sent=(*((each.message, to) for each in step.sent for to in each.receivers),),
            fired=(*(str(each) for each in step.fired if each.drawn),),
            active=frozenset(each for chart in moved for each in chart.as_drawn(active)),
        )
