"""Runs the machines on the events of `explain --events`, each until they are stable again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from casewright.core import limits
from casewright.core.diagnostics import Place, SourceText, refusal, suggestion
from casewright.core.units.durations import show_duration
from casewright.core.values import Numeric, Value
from casewright.model.statecharts.semantics import StableConfiguration
from casewright.sources.statecharts.readers.labels import one_line
from casewright.sources.statecharts.semantics.clocks import Clocks
from casewright.sources.statecharts.semantics.components import unbounded, with_variables
from casewright.sources.statecharts.semantics.configurations import Configuration, MachineStep
from casewright.sources.statecharts.semantics.event_arguments import given_arguments, value_given
from casewright.sources.statecharts.semantics.interpreter import Interpreter
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.timers import Timer

_MOST_STEPS = 1000
_SPARE_CLOCKS = 16
_WAIT = re.compile(r"(?i)wait\b\s*\(?(.+?)\)?|\+?((?:t#)?[0-9.].*)")
_OPTION = Place("--events")


def run_events(system: System, items: Sequence[str]) -> Iterator[StableConfiguration]:
    """Yields the stable configuration after the start, and after each item.

    An item is an event, `input=value` or `wait 2s`. For a timeout, it waits until that is due.
    Of several possible steps, it takes the first. It refuses one whose effect is not known.
    """
    runner, items = _EventRunner(system), [*map(one_line, items)]
    is_timed = any(runner.waited(item) is not None for item in items)
    for item, coming in zip([None, *items], [*items, None], strict=True):
        try:
            snapshot = runner.start() if item is None else runner.follow(item)
        except KeyError as error:
            if (name := error.args[0]) not in runner.names:
                raise
            hint = f"put {name}=VALUE before the event"
            raise refusal("value", f"`{name}` is read, and has no value", _OPTION, hint) from None
        pending = runner.unawaited(coming, is_timed=is_timed)
        yield replace(snapshot, doubts=(*snapshot.doubts, *pending))


def _without_guessed_bounds(system: System) -> System:
    """The system with no limit to its numbers and queues where one was only assumed."""
    known = system.variables.all.values()
    system = with_variables(system, (unbounded(v) if v.role == "variable" else v for v in known))
    system.queues = system.queues | dict.fromkeys(system.unbounded, _MOST_STEPS)
    system.use_clocks(Clocks(system.clocks.timers, spares=_SPARE_CLOCKS))
    return system


class _EventRunner:
    """One run of the machines, which takes the items of `--events` in turn."""

    _now: Configuration

    def __init__(self, system: System) -> None:
        self._system = system = _without_guessed_bounds(system)
        inputs = [
            variable for variable in system.variables.all.values() if variable.role != "variable"
        ]
        self.names = [variable.name for variable in inputs]
        """The names of the inputs. The data of an SCXML event have no value until one is given."""
        self._inputs = {v.name: v.initial for v in inputs if not v.name.startswith("_event.")}
        self._interpreter = Interpreter(system, self._inputs)
        self._steps: list[MachineStep] = []
        self._notes: dict[str, None] = {}
        self._doubts: list[tuple[str, str]] = []
        self._time: Numeric = 0

    def start(self) -> StableConfiguration:
        if not (starts := self._interpreter.initial_steps()):
            self._refuse_unmodelled()
            why = "; ".join(blocked.why for blocked in self._interpreter.block_reasons)
            raise refusal("contradiction", f"the machines cannot start: {why}", _OPTION)
        self._take(starts)
        return self._run_until_stable(None, {})

    def follow(self, item: str) -> StableConfiguration:
        """Sends an event, sets an input, or waits."""
        name, sign, value = map(str.strip, item.rpartition("="))
        event = self._system.event_names.of_message(item)
        if sign and name in self.names and event not in self._system.listeners:
            self._set(name, value)
            return self._run_until_stable(None, {name: self._inputs[name]})
        if (seconds := self.waited(item)) is not None:
            self._wait(seconds)
            return self._run_until_stable(f"wait {show_duration(seconds)}", {})
        if receivers := self._receivers(event):
            return self._deliver(event, item, receivers)
        if not sign and _WAIT.fullmatch(item):
            hint = "write a number with a unit, as in wait 500ms"
            raise refusal("unknown-name", f"'{item}' is no event, and no wait", _OPTION, hint)
        word, kind = (name, "input") if sign else (item, "event")
        hint = suggestion(word, self.names if sign else self._system.listeners)
        raise refusal("unknown-name", f"'{word}' is no {kind}", _OPTION, hint)

    def waited(self, item: str) -> Numeric | None:
        """The seconds of an item such as `wait 2s`; None for any other."""
        is_event = self._system.event_names.of_message(item) in self._system.listeners
        wait = None if is_event else _WAIT.fullmatch(item)
        return self._system.durations.seconds(wait[1] or wait[2]) if wait else None

    def unawaited(self, coming: str | None, *, is_timed: bool) -> Iterator[tuple[str, str]]:
        """The delayed events that would change something, if the items do not say when they come.

        They do if the `coming` item is one, or if they wait and its delay is known.
        """
        pending = self._running(self._system.clocks.pending)
        for timer in () if any(timer.event == coming for timer in pending) else pending:
            machine, event = timer.machine, timer.event
            guards = self._interpreter.guards_read(self._now, machine, event)
            matters = any(guards) or self._system.on_reception(machine, event)
            if matters and not (is_timed and timer.seconds is not None):
                states = ", ".join(self._system.charts[machine].innermost(self._now.active))
                advice = "name that next" + ", or wait" * (timer.seconds is not None)
                yield machine, f"it is in {states} only until the delayed `{event}` comes; {advice}"

    def _running(self, timers: Iterable[Timer]) -> list[Timer]:
        return [timer for timer in timers if self._interpreter.is_running(self._now, timer)]

    def _receivers(self, event: str) -> dict[str, str]:
        """Each machine that gets an event, with the trigger that stands for it there."""
        system, receivers = self._system, {}
        for name in (name for name, chart in system.charts.items() if not chart.drawing.is_invoked):
            if name in system.listeners.get(event, ()):
                receivers[name] = event
            elif "=" not in event and (trigger := system.matching_event(name, event)):
                is_awaited = name in system.listeners.get(trigger, ())
                receivers |= {name: trigger} if is_awaited or event not in system.listeners else {}
        return receivers

    def _deliver(self, event: str, text: str, receivers: dict[str, str]) -> StableConfiguration:
        for argument in given_arguments(text, self._system, receivers):
            self._set(argument.variable, argument.text)
        timers = [t for t in self._system.clocks.timers if receivers.get(t.machine) == t.event]
        running = self._running(timers)
        if (delayed := next((timer for timer in timers if timer.send), None)) and not running:
            message = f"`{event}` is a delayed event of {delayed.machine}, and is not on its way"
            raise refusal("value", message, _OPTION, "name it after the event that sends it")
        if timed := [timer for timer in running if timer.seconds is not None]:
            self._wait(max(timer.seconds or 0 for timer in timed), timed)
        for machine, trigger in receivers.items():
            if not (steps := self._interpreter.event_steps(self._now, machine, trigger)):
                self._refuse_unmodelled()
                self._notes[f"{machine} cannot take {event} now"] = None
                continue
            if not steps[0].fired:
                fate = "ignores" if steps[0].after.queues == self._now.queues else "defers"
                self._notes[f"{machine} {fate} {event}"] = None
            self._take(steps)
        return self._run_until_stable(event, {})

    def _wait(self, seconds: Numeric, awaited: Sequence[Timer] = ()) -> None:
        """Lets time pass and timers fire. It ends early if the awaited are due, or stop."""
        end, events = self._time + seconds, {(timer.machine, timer.event) for timer in awaited}
        for _ in range(2 * limits.TIMEOUTS):
            steps = self._interpreter.timer_steps(self._now)
            has_stopped = awaited and not self._running(awaited)
            if has_stopped or any((step.machine, step.event) in events for step in steps):
                return
            if steps:
                self._take(steps)
                self._settle()
                continue
            self._refuse_unmodelled()
            if not (pause := min(end - self._time, self._interpreter.time_left(self._now) or end)):
                return
            if not (later := self._interpreter.after_waiting(self._now, pause)):
                raise refusal("value", "no time can pass, as the machines do not settle", _OPTION)
            self._now, self._time = later, self._time + pause
        message = f"more than {limits.TIMEOUTS:,} timeouts come in {show_duration(seconds)}"
        raise refusal("too-large", message, _OPTION, "wait less long")

    def _set(self, name: str, text: str) -> None:
        variable = self._system.variables.all[name]
        allowed = variable.type if variable.declared else self._system.variables.types[name]
        value = value_given(SourceText(text, _OPTION), variable.type, self._system)
        if value not in allowed:
            message = f"{text} is outside {variable.type}"
            raise refusal("value", message, _OPTION, f"give {name} another value")
        self._inputs[name] = value

    def _take(self, steps: Sequence[MachineStep]) -> None:
        first = steps[0]
        if len({(step.after, step.outputs) for step in steps if step.machine == first.machine}) > 1:
            who = first.machine or "the start"
            self._notes[f"{who} has a tie; this run takes the first transition"] = None
        self._steps.append(first)
        self._now = first.after

    def _refuse_unmodelled(self) -> None:
        for code, why in self._interpreter.block_reasons:
            if code == "unmodelled":
                raise refusal("unsupported", f"the run cannot go on: {why}", _OPTION)

    def _settle(self) -> None:
        seen = {self._now}
        while steps := self._interpreter.internal_steps(self._now):
            self._take(steps)
            if self._now in seen or len(seen) > _MOST_STEPS:
                self._notes["it does not settle; the run goes on from here"] = None
                if self._system.charts[machine := steps[0].machine or ""].drawing.ordered:
                    self._doubts.append((machine, f"it is not stable after {len(seen):,} steps"))
                break
            seen.add(self._now)
        self._refuse_unmodelled()

    def _run_until_stable(self, event: str | None, inputs: dict[str, Value]) -> StableConfiguration:
        self._settle()
        taken, doubts, self._steps, self._doubts = self._steps, self._doubts, [], []
        notes = (*self._notes, *(f"blocked: {why}" for _, why in self._interpreter.block_reasons))
        charts, active = self._system.charts.values(), self._now.active
        self._notes.clear()
        self._interpreter.block_reasons.clear()
        return StableConfiguration(
            event=event,
            inputs=inputs,
            states={chart.name: chart.innermost(active) for chart in charts},
            variables=self._system.visible(self._now.variables),
            outputs=(*(text for step in taken for text in step.outputs),),
            fired=(*(str(transition) for step in taken for transition in step.fired),),
            notes=notes,
            active=frozenset(state for chart in charts for state in chart.as_drawn(active)),
            doubts=(*doubts,),
            time=self._time if self._system.clocks.names or self._time else None,
        )
