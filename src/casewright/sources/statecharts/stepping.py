"""Plays a list of events, each until the machines are stable again."""

from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import Place, Source, refusal, suggestion
from casewright.core.values import Value
from casewright.formats.cells import parse_value
from casewright.model.statecharts.designs import Moment
from casewright.sources.statecharts.interpreter import Interpreter, Step
from casewright.sources.statecharts.readers.labels import one_line
from casewright.sources.statecharts.system import System, event_name

_MOST_STEPS = 1000
_OPTION = Place("--events")


def play(system: System, items: Sequence[str]) -> Iterator[Moment]:
    """An item is an event, or `input=value`. Of several possible steps, it takes the first."""
    player = _Player(system)
    yield player.start()
    for item in map(one_line, items):
        name, sign, value = item.rpartition("=")
        if event_name(item) in system.listeners:
            yield player.deliver(event_name(item))
        elif sign and name.strip() in player.inputs:
            yield player.change(name.strip(), value.strip())
        else:
            hint = suggestion(name if sign else item, player.inputs if sign else system.listeners)
            raise refusal(
                "unknown-name",
                f"'{name if sign else item}' is no {'input' if sign else 'event'}",
                _OPTION,
                hint,
            )


class _Player:
    def __init__(self, system: System) -> None:
        self._system = system
        every = system.quantities.all.values()
        self.inputs: dict[str, Value] = {e.name: e.initial for e in every if e.role != "variable"}
        self._interpreter = Interpreter(system, self.inputs)
        self._steps: list[Step] = []
        self._notes: dict[str, None] = {}

    def start(self) -> Moment:
        if not (starts := self._interpreter.starts()):
            why = "; ".join(each.why for each in self._interpreter.obstacles)
            raise refusal("contradiction", f"the machines cannot start: {why}", _OPTION)
        self._take(starts)
        return self._settle(None, {})

    def deliver(self, event: str) -> Moment:
        for machine in self._system.listeners[event]:
            if not (steps := self._interpreter.arrivals(self._now, machine, event)):
                self._notes[f"{machine} cannot take {event} now"] = None
                continue
            if not steps[0].fired:
                fate = "ignores" if steps[0].after == self._now else "defers"
                self._notes[f"{machine} {fate} {event}"] = None
            self._take(steps)
        return self._settle(event, {})

    def change(self, name: str, text: str) -> Moment:
        quantity = self._system.quantities.all[name]
        value = parse_value(Source(text, _OPTION), quantity.type)
        if value not in (
            quantity.type if quantity.declared else self._system.quantities.types[name]
        ):
            raise refusal(
                "value", f"{text} is outside {quantity.type}", _OPTION, f"give {name} another value"
            )
        self.inputs[name] = value
        return self._settle(None, {name: value})

    def _take(self, steps: Sequence[Step]) -> None:
        first = steps[0]
        if len({(step.after, step.outputs) for step in steps if step.machine == first.machine}) > 1:
            self._notes[
                f"{first.machine or 'the start'} has a tie; this run takes the first arrow"
            ] = None
        self._steps.append(first)
        self._now = first.after

    def _settle(self, event: str | None, inputs: dict[str, Value]) -> Moment:
        seen = {self._now}
        while steps := self._interpreter.steps(self._now):
            self._take(steps)
            if self._now in seen or len(seen) > _MOST_STEPS:
                self._notes["it does not settle; the run goes on from here"] = None
                break
            seen.add(self._now)
        taken, self._steps = self._steps, []
        notes = (*self._notes, *(f"blocked: {each.why}" for each in self._interpreter.obstacles))
        self._notes.clear()
        self._interpreter.obstacles.clear()
        return Moment(
            event=event,
            inputs=inputs,
            states={n: own.innermost(self._now.active) for n, own in self._system.charts.items()},
            variables=dict(self._now.variables),
            outputs=(*(text for step in taken for text in step.outputs),),
            fired=(*(str(transition) for step in taken for transition in step.fired),),
            notes=notes,
            active=frozenset(
                e for own in self._system.charts.values() for e in own.as_drawn(self._now.active)
            ),
        )
