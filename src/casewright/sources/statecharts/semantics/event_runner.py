"""Runs the machines on the events of `explain --events`, each until they are stable again."""

from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import Place, SourceText, refusal, suggestion
from casewright.core.values import Value
from casewright.formats.cells import parse_value
from casewright.model.statecharts.semantics import StableConfiguration
from casewright.sources.statecharts.readers.labels import one_line
from casewright.sources.statecharts.semantics.events import arguments_of
from casewright.sources.statecharts.semantics.interpreter import Interpreter, MachineStep
from casewright.sources.statecharts.semantics.system import System

_MOST_STEPS = 1000
_OPTION = Place("--events")


def run_events(system: System, items: Sequence[str]) -> Iterator[StableConfiguration]:
    """Yields the stable configuration after the start, and after each event or `input=value`.

    Of several possible steps, it takes the first.
    """
    runner = _EventRunner(system)
    yield runner.start()
    for item in map(one_line, items):
        name, sign, value = item.rpartition("=")
        if (event := system.event_names.of_message(item)) in system.listeners:
            yield runner.deliver(event, item)
        elif sign and name.strip() in runner.inputs:
            yield runner.change(name.strip(), value.strip())
        else:
            word, kind = (name, "input") if sign else (item, "event")
            hint = suggestion(word, runner.inputs if sign else system.listeners)
            raise refusal("unknown-name", f"'{word}' is no {kind}", _OPTION, hint)


class _EventRunner:
    def __init__(self, system: System) -> None:
        self._system = system
        variables = system.variables.all.values()
        self.inputs = {var.name: var.initial for var in variables if var.role != "variable"}
        self._interpreter = Interpreter(system, self.inputs)
        self._steps: list[MachineStep] = []
        self._notes: dict[str, None] = {}

    def start(self) -> StableConfiguration:
        if not (starts := self._interpreter.initial_steps()):
            why = "; ".join(blocked.why for blocked in self._interpreter.block_reasons)
            raise refusal("contradiction", f"the machines cannot start: {why}", _OPTION)
        self._take(starts)
        return self._run_until_stable(None, {})

    def deliver(self, event: str, text: str) -> StableConfiguration:
        parameters = self._system.event_names.parameters.get(event, {}).values()
        for (name, _), argument in zip(parameters, arguments_of(text), strict=False):
            self._set(name, argument)
        for machine in self._system.listeners[event]:
            if not (steps := self._interpreter.event_steps(self._now, machine, event)):
                self._notes[f"{machine} cannot take {event} now"] = None
                continue
            if not steps[0].fired:
                fate = "ignores" if steps[0].after == self._now else "defers"
                self._notes[f"{machine} {fate} {event}"] = None
            self._take(steps)
        return self._run_until_stable(event, {})

    def change(self, name: str, text: str) -> StableConfiguration:
        self._set(name, text)
        return self._run_until_stable(None, {name: self.inputs[name]})

    def _set(self, name: str, text: str) -> None:
        variable = self._system.variables.all[name]
        value = parse_value(SourceText(text, _OPTION), variable.type)
        allowed = variable.type if variable.declared else self._system.variables.types[name]
        if value not in allowed:
            message = f"{text} is outside {variable.type}"
            raise refusal("value", message, _OPTION, f"give {name} another value")
        self.inputs[name] = value

    def _take(self, steps: Sequence[MachineStep]) -> None:
        first = steps[0]
        if len({(step.after, step.outputs) for step in steps if step.machine == first.machine}) > 1:
            who = first.machine or "the start"
            self._notes[f"{who} has a tie; this run takes the first transition"] = None
        self._steps.append(first)
        self._now = first.after

    def _run_until_stable(self, event: str | None, inputs: dict[str, Value]) -> StableConfiguration:
        seen = {self._now}
        while steps := self._interpreter.internal_steps(self._now):
            self._take(steps)
            if self._now in seen or len(seen) > _MOST_STEPS:
                self._notes["it does not settle; the run goes on from here"] = None
                break
            seen.add(self._now)
        taken, self._steps = self._steps, []
        notes = (*self._notes, *(f"blocked: {why}" for _, why in self._interpreter.block_reasons))
        charts, active = self._system.charts.values(), self._now.active
        self._notes.clear()
        self._interpreter.block_reasons.clear()
        return StableConfiguration(
            event=event,
            inputs=inputs,
            states={chart.name: chart.innermost(active) for chart in charts},
            variables=dict(self._now.variables),
            outputs=(*(text for step in taken for text in step.outputs),),
            fired=(*(str(transition) for step in taken for transition in step.fired),),
            notes=notes,
            active=frozenset(state for chart in charts for state in chart.as_drawn(active)),
        )
