"""The reference interpreter of the machines, which replays every trace.

docs/diagrams-semantics.md states each rule. Every outcome that the drawing allows is given.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.expressions import TRUE
from casewright.core.units.quantities import simplest
from casewright.core.values import Inputs, Numeric, is_number
from casewright.model.statecharts import semantics
from casewright.model.statecharts.diagrams import (
    CANCEL,
    HISTORIES,
    INVOKE,
    START,
    Region,
    Transition,
    Vertex,
)
from casewright.runtime.work import spend
from casewright.sources.statecharts.semantics import scxml_microsteps as scxml
from casewright.sources.statecharts.semantics.action_runner import (
    ActionRunner,
    in_sequence,
    replaced,
    with_raised,
)
from casewright.sources.statecharts.semantics.charts import (
    STATE_KINDS,
    Chart,
    child_towards,
)
from casewright.sources.statecharts.semantics.clocks import DUE
from casewright.sources.statecharts.semantics.compound_transitions import (
    CompoundTransition,
    active_states,
    has_priority,
    is_ready,
    maximal_sets,
    may_exit,
)
from casewright.sources.statecharts.semantics.configurations import (
    BlockReason,
    Configuration,
    MachineStep,
)
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.timers import Timer

_STEP, _FIRING, _STATE, _CANDIDATE = 15, 60, 4, 2
"""Microseconds of work, beside those of guards and actions."""


class Interpreter:
    """Computes the possible steps of a system, for fixed values of the inputs."""

    def __init__(self, system: System, inputs: Inputs) -> None:
        self._system, self._actions = system, ActionRunner(system, inputs)
        self._order = {name: index for index, name in enumerate(system.charts)}
        self.block_reasons = self._actions.block_reasons
        """The reasons for which steps have been blocked so far."""

    def initial_steps(self) -> list[MachineStep]:
        """Each way in which all the machines can take their initial transitions."""
        known, charts = self._system.variables.all.values(), self._system.charts.values()
        variables = (*((var.name, var.initial) for var in known if var.role == "variable"),)
        empty = Configuration(frozenset(), frozenset(), variables, ((),) * len(self._order))
        running = (chart for chart in charts if not chart.drawing.is_invoked)
        return in_sequence(MachineStep(None, None, False, empty), running, self._start)

    def _start(self, step: MachineStep, chart: Chart) -> list[MachineStep]:
        if chart.drawing.ordered:
            return self._run(step, scxml.start(chart, step.after.recorded))
        regions = chart.regions.get(None, ())
        return in_sequence(step, regions, lambda step, top: self._enter(step, chart, top, ()))

    def internal_steps(self, now: Configuration) -> list[MachineStep]:
        """The steps of all machines that need no outside event."""
        names = self._system.charts
        return [step for name in names for step in self.internal_steps_of(now, name) or ()]

    def event_steps(self, now: Configuration, machine: str, event: str) -> list[MachineStep]:
        """The steps on an outside event. There are none while the machine has something to do."""
        if self.internal_steps_of(now, machine) is not None:
            return []
        step, chart = MachineStep(machine, event, True, now), self._system.charts[machine]
        clocks, begun = self._system.clocks, [step]
        if arrives := clocks.arrivals.get((machine, event)):
            expiry = clocks.on_expiry[machine, event]
            begun = (
                self._actions.execute(step, expiry)
                if evaluate(arrives, dict(now.variables))
                else []
            )
        if chart.drawing.ordered:
            return [end for step in begun for end in self._microstep(step, chart)]
        enabled = self._enabled(now, chart, event)
        if arrives:
            return [end for step in begun for end in self._fire(step, chart, enabled)]
        if self._system.arrives_only_if_enabled(machine, event) and not enabled:
            return []
        if self._defers(now, chart, event):
            return [*self._actions.enqueue(step, semantics.Send(event, (machine,)), machine)]
        return self._fire(step, chart, enabled)

    def timer_steps(self, now: Configuration) -> list[MachineStep]:
        """The steps on the timers that are due."""
        values, events = dict(now.variables), self._system.clocks.events
        due = (key for key, is_due in events.items() if evaluate(is_due, values))
        return [step for machine, event in due for step in self.event_steps(now, machine, event)]

    def is_running(self, now: Configuration, timer: Timer) -> bool:
        """Whether a timer's state is active, or its delayed event is pending."""
        if pending := self._system.clocks.pending.get(timer):
            return bool(evaluate(pending, dict(now.variables)))
        return timer.state in now.active

    def time_left(self, now: Configuration) -> Numeric | None:
        """The seconds until the next timer becomes due; None if none is running."""
        clocks, values = self._system.clocks, dict(now.variables)
        counts = filter(is_number, map(values.__getitem__, clocks.names))
        return min(((count - DUE) * clocks.tick for count in counts if count > DUE), default=None)

    def after_waiting(self, now: Configuration, seconds: Numeric) -> Configuration | None:
        """The configuration some time later; None if something has to happen before then.

        A timer whose step is blocked stays due, and does not hold time up.
        """
        left = self.time_left(now)
        if (
            (left is not None and left < seconds)
            or self.internal_steps(now)
            or self.timer_steps(now)
        ):
            return None
        clocks, values = self._system.clocks, dict(now.variables)
        for name in clocks.names:
            if is_number(count := values[name]) and count > DUE:
                values[name] = simplest(count - seconds / clocks.tick)
        return replace(now, variables=(*values.items(),))

    def internal_steps_of(self, now: Configuration, machine: str) -> list[MachineStep] | None:
        """A machine's steps that need no outside event: None if it is idle, empty if blocked."""
        chart, index = self._system.charts[machine], self._order[machine]
        if chart.drawing.ordered:
            step = self._next_event(now, chart)
            return self._microstep(step, chart) if step else None
        if enabled := self._enabled(now, chart, None):
            return self._fire(MachineStep(machine, None, False, now), chart, enabled)
        for position, event in enumerate(queue := now.queues[index]):
            if not self._defers(now, chart, event):
                rest = replaced(now.queues, index, queue[:position] + queue[position + 1 :])
                step = MachineStep(machine, event, False, replace(now, queues=rest))
                return self._fire(step, chart, self._enabled(now, chart, event))
        return None

    def has_eventless_step(self, now: Configuration, machine: str) -> bool:
        """Whether a machine has an enabled transition that needs no event."""
        if (chart := self._system.charts[machine]).drawing.ordered:
            return bool(self._select(now, chart, None).optimal)
        return bool(self._enabled(now, chart, None))

    def guards_read(
        self, now: Configuration, machine: str, event: str | None
    ) -> Iterator[Transition]:
        """The transitions whose guards are read on `event`, and that no enabled one preempts."""
        if (chart := self._system.charts[machine]).drawing.ordered:
            yield from self._select(now, chart, event).tried
            return
        enabled = self._enabled(now, chart, event)
        for candidate in self._candidates(now, chart, event):
            if any(has_priority(rival, candidate) for rival in enabled):
                continue
            for transition in candidate.transitions[:-1]:
                yield transition
                if not self._guard_holds(transition, now):
                    break
            else:
                yield from self._guards_read(candidate.transitions[-1], now, chart)

    def _defers(self, now: Configuration, chart: Chart, event: str) -> bool:
        """Whether an active state defers the event, and no transition takes it."""
        own_states = (state for state in now.active if state in chart.outgoing)
        deferred = (name for state in own_states for name in state.defers)
        awaited = (name for text in deferred for name in self._system.event_names.awaited(text))
        return event in awaited and not self._enabled(now, chart, event)

    def values(self, now: Configuration) -> Inputs:
        """The value of each name that a guard can read: inputs, variables and state tests."""
        return self._actions.values(now)

    def _guard_holds(self, transition: Transition, now: Configuration) -> bool:
        guard = self._system.guards[transition]
        return guard == TRUE or bool(try_evaluate(guard, self.values(now)))

    # SCXML

    def _next_event(self, now: Configuration, chart: Chart) -> MachineStep | None:
        """The start of a step: with no event, an internal one, `INVOKE` or an external one."""
        name, index = chart.name, self._order[chart.name]
        if self._select(now, chart, None).optimal:
            return MachineStep(name, None, False, now)
        if raised := dict(now.raised).get(name):
            return MachineStep(name, raised[0], False, with_raised(now, name, raised[1:]))
        if self._select(now, chart, INVOKE).optimal:
            return MachineStep(name, INVOKE, False, now)
        if queue := now.queues[index]:
            rest = replaced(now.queues, index, queue[1:])
            return MachineStep(name, queue[0], False, replace(now, queues=rest))
        return None

    def _select(self, now: Configuration, chart: Chart, event: str | None) -> scxml.Selection:
        def matches(transition: Transition) -> bool:
            spend(_CANDIDATE)
            events = self._system.events[transition]
            return event in events if event else not events

        spend(_STATE * (1 + len(now.active)))
        return scxml.select_transitions(
            chart, now.active, matches, lambda transition: self._guard_holds(transition, now)
        )

    def _microstep(self, step: MachineStep, chart: Chart) -> list[MachineStep]:
        """Continues a step that has its event with the reception, and the optimal transitions."""
        spend(_STEP + _FIRING)
        now, event = step.after, step.event
        if event == START:
            return self._start(step, chart)
        if event == CANCEL:
            return self._run(step, scxml.cancel(chart, now.active, now.recorded))
        optimal = self._select(now, chart, event).optimal
        plan = scxml.microstep(chart, optimal, now.active, now.recorded)
        reception = self._system.on_reception(chart.name, event)
        return [
            end
            for begun in self._actions.execute(step, reception)
            for end in self._run(begun, plan)
        ]

    def _run(self, step: MachineStep, plan: scxml.Microstep) -> list[MachineStep]:
        def go_on(step: MachineStep, part: Transition | Vertex) -> list[MachineStep]:
            if isinstance(part, Transition):
                step = replace(step, fired=(*step.fired, part))
                return self._actions.execute(step, self._system.effect(part))
            after = replace(step.after, active=step.after.active | {part})
            return self._actions.execute(replace(step, after=after), self._system.on_entry(part))

        step = replace(step, after=replace(step.after, recorded=plan.recorded))
        exited = in_sequence(step, plan.exits, self._deactivate)
        return [end for step in exited for end in in_sequence(step, plan.then, go_on)]

    # Choosing transitions in UML

    def _enabled(
        self, now: Configuration, chart: Chart, event: str | None
    ) -> list[CompoundTransition]:
        return [
            CompoundTransition(sources, leading[:-1] + path)
            for sources, leading in self._candidates(now, chart, event)
            if all(self._guard_holds(segment, now) for segment in leading[:-1])
            for path in self._enabled_paths(leading[-1], now, chart)
        ]

    def _candidates(
        self, now: Configuration, chart: Chart, event: str | None
    ) -> Iterator[CompoundTransition]:
        """The transitions that wait for `event`, up to any junction, whatever their guards."""
        for state in active_states(now.active, chart, None):
            spend(_STATE + _CANDIDATE * len(chart.outgoing[state]))
            for transition in chart.outgoing[state] if state.kind == "state" else ():
                joins = transition.target.kind == "join"
                first = chart.incoming[transition.target] if joins else [transition]
                path = (*first, *(chart.outgoing[transition.target] if joins else ()))
                events = {name for segment in path for name in self._system.events[segment]}
                if transition is first[0] and (event in events if event else not events):
                    triggered = any(segment.label.triggers for segment in path)
                    if all(is_ready(segment, now.active, chart, triggered) for segment in first):
                        yield CompoundTransition((*(segment.source for segment in first),), path)

    def _enabled_paths(
        self, transition: Transition, now: Configuration, chart: Chart
    ) -> Iterator[tuple[Transition, ...]]:
        """Each path on from `transition` through junctions whose guards all hold."""
        if not self._guard_holds(transition, now):
            return
        if transition.target.kind != "junction":
            yield (transition,)
            return
        for branch in chart.outgoing[transition.target]:
            yield from ((transition, *path) for path in self._enabled_paths(branch, now, chart))

    def _guards_read(
        self, transition: Transition, now: Configuration, chart: Chart
    ) -> Iterator[Transition]:
        """The transition, and those beyond each junction that true guards lead to."""
        yield transition
        if transition.target.kind == "junction" and self._guard_holds(transition, now):
            for branch in chart.outgoing[transition.target]:
                yield from self._guards_read(branch, now, chart)

    def _fire(
        self, step: MachineStep, chart: Chart, enabled: Sequence[CompoundTransition]
    ) -> list[MachineStep]:
        """The steps that take a maximal conflict-free set of the transitions with priority."""
        spend(_STEP + _FIRING * len(enabled))

        def take(step: MachineStep, compound: CompoundTransition) -> Iterator[MachineStep]:
            return self._take(step, chart, *compound)

        best = [a for a in enabled if not any(has_priority(b, a) for b in enabled)]
        sets = maximal_sets(best, lambda a, b: may_exit(a, b, chart) or may_exit(b, a, chart))
        return [after for chosen in sets for after in in_sequence(step, chosen, take)]

    # Taking them

    def _take(
        self, step: MachineStep, chart: Chart, sources: Sequence[Vertex], path: Sequence[Transition]
    ) -> Iterator[MachineStep]:
        """Continues `step` with the exits, effects and entries of a compound transition."""
        end = path[-1].target
        forked = chart.outgoing[end] if end.kind == "fork" else []
        path, targets = [*path, *forked], [branch.target for branch in forked] or [end]
        effects = [action for segment in path for action in self._system.effect(segment)]
        step = replace(step, fired=(*step.fired, *path))
        if path[0].internal:
            for acted in self._actions.execute(step, effects):
                goes_on = end.kind == "choice"
                yield from (
                    self._branch(acted, chart, chart.outgoing[end], end) if goes_on else [acted]
                )
            return
        domain = chart.domain([*sources, *targets], path)
        for exited in self._exit(step, chart, domain):
            for acted in self._actions.execute(exited, effects):
                for entered in self._enter(acted, chart, domain, targets):
                    if end.kind in ("choice", "initial"):
                        yield from self._branch(entered, chart, chart.outgoing[end], end)
                    else:
                        yield entered

    def _branch(
        self, step: MachineStep, chart: Chart, branches: Sequence[Transition], pseudostate: Vertex
    ) -> Iterator[MachineStep]:
        """Continues `step` along each enabled branch of a pseudostate."""
        now = step.after
        paths = [path for branch in branches for path in self._enabled_paths(branch, now, chart)]
        if not paths:
            self.block_reasons[
                BlockReason("choice", f"no branch of {pseudostate.name} is open")
            ] = None
        reads = (
            (read, now) for branch in branches for read in self._guards_read(branch, now, chart)
        )
        step = replace(step, guards_read=(*step.guards_read, *reads))
        for path in paths:
            yield from self._take(step, chart, [path[0].source], path)

    def _exit(self, step: MachineStep, chart: Chart, region: Region) -> Iterator[MachineStep]:
        state = next(filter(step.after.active.__contains__, chart.children[region]), None)
        if not state:
            yield step
            return
        regions = chart.regions.get(state, ())
        for emptied in in_sequence(
            step, regions, lambda step, inner: self._exit(step, chart, inner)
        ):
            yield from self._deactivate(emptied, state)

    def _deactivate(self, step: MachineStep, state: Vertex) -> Iterator[MachineStep]:
        for done in self._actions.execute(step, self._system.on_exit(state)):
            yield replace(done, after=replace(done.after, active=done.after.active - {state}))

    def _enter(
        self, step: MachineStep, chart: Chart, region: Region, targets: Sequence[Vertex]
    ) -> Iterator[MachineStep]:
        """Enters a region towards `targets`, or by its initial transition if it holds none."""
        if not (child := child_towards(region, targets)):
            initial = chart.initial_transitions[region]
            yield from self._branch(step, chart, initial, initial[0].source)
        elif child.kind in STATE_KINDS:
            yield from self._activate(
                step, chart, child, lambda step, inner: self._enter(step, chart, inner, targets)
            )
        elif child.kind in HISTORIES:
            deep = child.kind == "deep history"
            yield from self._restore(step, chart, region, chart.continuations(child), deep=deep)
        else:
            yield step

    def _restore(
        self,
        step: MachineStep,
        chart: Chart,
        region: Region,
        default: Sequence[Transition],
        *,
        deep: bool,
    ) -> Iterator[MachineStep]:
        """Enters a region by its history, or by the `default` transitions if it has none."""

        def inside(step: MachineStep, inner: Region) -> Iterator[MachineStep]:
            if deep:
                defaults = chart.initial_transitions[inner]
                return self._restore(step, chart, inner, defaults, deep=True)
            return self._enter(step, chart, inner, ())

        if last := next(filter(step.after.history.__contains__, chart.children[region]), None):
            return self._activate(step, chart, last, inside)
        return self._branch(step, chart, default, default[0].source)

    def _activate(
        self,
        step: MachineStep,
        chart: Chart,
        state: Vertex,
        inside: Callable[[MachineStep, Region], Iterable[MachineStep]],
    ) -> Iterator[MachineStep]:
        """Makes a state active, runs its entry actions, and enters its regions with `inside`."""
        history = step.after.history
        if state.region in chart.history_regions:
            history = history.difference(chart.children[state.region])
            history |= {state} if state.kind == "state" else set()
        after = replace(step.after, active=step.after.active | {state}, history=history)
        for entered in self._actions.execute(
            replace(step, after=after), self._system.on_entry(state)
        ):
            yield from in_sequence(entered, chart.regions.get(state, ()), inside)
