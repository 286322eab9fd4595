"""The reference interpreter of the machines, which replays every trace.

docs/diagrams-semantics.md states each rule. Every outcome that the drawing allows is given.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar, assert_never

from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.expressions import TRUE
from casewright.core.values import Inputs, Value, show_value
from casewright.model.statecharts import semantics
from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.sources.statecharts.semantics.charts import (
    STATE_KINDS,
    Chart,
    child_towards,
    is_within,
)
from casewright.sources.statecharts.semantics.events import overwritten
from casewright.sources.statecharts.semantics.system import System

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Configuration:
    """The whole state of a system between steps: active states, history, variables and queues."""

    active: frozenset[Vertex]
    history: frozenset[Vertex]
    """The last state of each region that a history can restore."""
    variables: tuple[tuple[str, Value], ...]
    queues: tuple[tuple[str, ...], ...]
    """The waiting messages of each machine, in the order of the machines."""


@dataclass(frozen=True, slots=True)
class MachineStep:
    """One run-to-completion step of one machine, and the configuration that it leads to."""

    machine: str | None
    """The machine that steps. None for the initial step, which starts every machine."""
    event: str | None
    outside: bool
    after: Configuration
    fired: tuple[Transition, ...] = ()
    emitted: tuple[semantics.Send | semantics.Output, ...] = ()
    guards_read: tuple[tuple[Transition, Configuration], ...] = ()
    """Each transition from a pseudostate whose guard it read, with the configuration then."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*(action.text for action in self.emitted if isinstance(action, semantics.Output)),)

    @property
    def sent(self) -> tuple[semantics.Send, ...]:
        return (*(action for action in self.emitted if isinstance(action, semantics.Send)),)


class BlockReason(NamedTuple):
    """The reason why a step is blocked."""

    code: Literal["overflow", "queue", "choice", "undefined", "unmodelled"]
    why: str


class _CompoundTransition(NamedTuple):
    """A path from active states, through any junctions, to the next state, choice or fork."""

    sources: tuple[Vertex, ...]
    transitions: tuple[Transition, ...]


class Interpreter:
    """Computes the possible steps of a system, for fixed values of the inputs."""

    def __init__(self, system: System, inputs: Inputs) -> None:
        self._system, self._inputs = system, inputs
        self._order = {name: index for index, name in enumerate(system.charts)}
        self.block_reasons: dict[BlockReason, None] = {}
        """The reasons for which steps have been blocked so far."""

    def initial_steps(self) -> list[MachineStep]:
        """Each way in which all the machines can take their initial transitions."""
        known, charts = self._system.variables.all.values(), self._system.charts.values()
        variables = (*((var.name, var.initial) for var in known if var.role == "variable"),)
        empty = Configuration(frozenset(), frozenset(), variables, ((),) * len(self._order))
        regions = [(chart, region) for chart in charts for region in chart.regions.get(None, ())]
        start = MachineStep(None, None, False, empty)
        return _in_sequence(start, regions, lambda step, top: self._enter(step, *top, ()))

    def internal_steps(self, now: Configuration) -> list[MachineStep]:
        """The steps of all machines that need no outside event."""
        names = self._system.charts
        return [step for name in names for step in self.internal_steps_of(now, name) or ()]

    def event_steps(self, now: Configuration, machine: str, event: str) -> list[MachineStep]:
        """The steps on an outside event. There are none while the machine has something to do."""
        if self.internal_steps_of(now, machine) is not None:
            return []
        step, chart = MachineStep(machine, event, True, now), self._system.charts[machine]
        if self._system.arrives_only_if_enabled(event) and not self._enabled(now, chart, event):
            return []
        if self._defers(now, chart, event):
            return [*self._enqueue(step, event, machine)]
        return self._fire(step, chart, self._enabled(now, chart, event))

    def internal_steps_of(self, now: Configuration, machine: str) -> list[MachineStep] | None:
        """A machine's steps that need no outside event: None if it is idle, empty if blocked."""
        chart, index = self._system.charts[machine], self._order[machine]
        if enabled := self._enabled(now, chart, None):
            return self._fire(MachineStep(machine, None, False, now), chart, enabled)
        for position, event in enumerate(queue := now.queues[index]):
            if not self._defers(now, chart, event):
                rest = _replaced(now.queues, index, queue[:position] + queue[position + 1 :])
                step = MachineStep(machine, event, False, replace(now, queues=rest))
                return self._fire(step, chart, self._enabled(now, chart, event))
        return None

    def has_eventless_step(self, now: Configuration, machine: str) -> bool:
        """Whether a machine has an enabled transition that needs no event."""
        return bool(self._enabled(now, self._system.charts[machine], None))

    def guards_read(
        self, now: Configuration, machine: str, event: str | None
    ) -> Iterator[Transition]:
        """The transitions whose guards are read on `event`, and that no enabled one preempts."""
        chart = self._system.charts[machine]
        enabled = self._enabled(now, chart, event)
        for candidate in self._candidates(now, chart, event):
            if any(_has_priority(rival, candidate, chart) for rival in enabled):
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
        tests = {name: state in now.active for name, state in self._system.state_tests.items()}
        return {**self._inputs, **dict(now.variables), **tests}

    def _guard_holds(self, transition: Transition, now: Configuration) -> bool:
        guard = self._system.guards[transition]
        return guard == TRUE or bool(try_evaluate(guard, self.values(now)))

    # Choosing transitions

    def _enabled(
        self, now: Configuration, chart: Chart, event: str | None
    ) -> list[_CompoundTransition]:
        return [
            _CompoundTransition(sources, leading[:-1] + path)
            for sources, leading in self._candidates(now, chart, event)
            if all(self._guard_holds(segment, now) for segment in leading[:-1])
            for path in self._enabled_paths(leading[-1], now, chart)
        ]

    def _candidates(
        self, now: Configuration, chart: Chart, event: str | None
    ) -> Iterator[_CompoundTransition]:
        """The transitions that wait for `event`, up to any junction, whatever their guards."""
        for state in _active_states(now, chart, None):
            for transition in chart.outgoing[state] if state.kind == "state" else ():
                joins = transition.target.kind == "join"
                first = chart.incoming[transition.target] if joins else [transition]
                path = (*first, *(chart.outgoing[transition.target] if joins else ()))
                events = {name for segment in path for name in self._system.events[segment]}
                if transition is first[0] and (event in events if event else not events):
                    triggered = any(segment.label.triggers for segment in path)
                    if all(_is_ready(segment, now, chart, triggered) for segment in first):
                        yield _CompoundTransition((*(segment.source for segment in first),), path)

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
        self, step: MachineStep, chart: Chart, enabled: Sequence[_CompoundTransition]
    ) -> list[MachineStep]:
        """The steps that take a maximal conflict-free set of the transitions with priority."""

        def take(step: MachineStep, compound: _CompoundTransition) -> Iterator[MachineStep]:
            return self._take(step, chart, *compound)

        best = [a for a in enabled if not any(_has_priority(b, a, chart) for b in enabled)]
        sets = _maximal_sets(best, lambda a, b: _may_exit(a, b, chart) or _may_exit(b, a, chart))
        return [after for chosen in sets for after in _in_sequence(step, chosen, take)]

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
            yield from self._execute(step, effects)
            return
        domain = chart.domain([*sources, *targets], path)
        for exited in self._exit(step, chart, domain):
            for acted in self._execute(exited, effects):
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
        for emptied in _in_sequence(
            step, regions, lambda step, inner: self._exit(step, chart, inner)
        ):
            for done in self._execute(emptied, self._system.on_exit(state)):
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
        for entered in self._execute(replace(step, after=after), self._system.on_entry(state)):
            yield from _in_sequence(entered, chart.regions.get(state, ()), inside)

    def _execute(self, step: MachineStep, actions: Sequence[semantics.Action]) -> list[MachineStep]:
        return _in_sequence(step, actions, self._perform)

    def _perform(self, step: MachineStep, action: semantics.Action) -> Iterable[MachineStep]:
        match action:
            case semantics.Assign():
                return self._assign(step, action)
            case semantics.Output():
                return [replace(step, emitted=(*step.emitted, action))]
            case semantics.Send(message, receivers):
                step = replace(step, emitted=(*step.emitted, action))
                return _in_sequence(
                    step, receivers, lambda step, to: self._enqueue(step, message, to)
                )
            case semantics.If(test, then, otherwise):
                is_true = evaluate(test, self.values(step.after))
                return self._execute(step, then if is_true else otherwise)
            case semantics.Stop(code, why):
                self.block_reasons[BlockReason(code, why)] = None
                return []
            case _:
                assert_never(action)

    def _assign(self, step: MachineStep, action: semantics.Assign) -> Iterator[MachineStep]:
        declared = self._system.variables.all[action.variable].type
        wanted = try_evaluate(action.value, self.values(step.after))
        if (value := semantics.stored_value(wanted, declared)) is None:
            what = "undefined" if wanted is None else f"{show_value(wanted)}, outside {declared}"
            self.block_reasons[BlockReason("overflow", f"{action.variable} would be {what}")] = None
        else:
            variables = (*(dict(step.after.variables) | {action.variable: value}).items(),)
            yield replace(step, after=replace(step.after, variables=variables))

    def _enqueue(self, step: MachineStep, message: str, receiver: str) -> Iterator[MachineStep]:
        queues, index = step.after.queues, self._order[receiver]
        if self._system.carries_values(message) and message in queues[index]:
            self.block_reasons[BlockReason("unmodelled", overwritten(message))] = None
        elif len(queues[index]) == self._system.queues[receiver]:
            why = f"the queue of {receiver} has no room for {message}"
            self.block_reasons[BlockReason("queue", why)] = None
        else:
            queues = _replaced(queues, index, (*queues[index], message))
            yield replace(step, after=replace(step.after, queues=queues))


def _replaced(items: tuple[T, ...], index: int, item: T) -> tuple[T, ...]:
    return (*items[:index], item, *items[index + 1 :])


def _in_sequence(
    step: MachineStep, items: Iterable[T], do: Callable[[MachineStep, T], Iterable[MachineStep]]
) -> list[MachineStep]:
    """Every outcome of continuing `step` with `do` for each item in order."""
    steps = [step]
    for item in items:
        steps = [after for step in steps for after in do(step, item)]
    return steps


def _active_states(now: Configuration, chart: Chart, owner: Vertex | None) -> Iterator[Vertex]:
    """The active states inside `owner`: outer ones first, and regions in the order drawn."""
    for region in chart.regions.get(owner, ()):
        for state in filter(now.active.__contains__, chart.children[region]):
            yield from (state, *_active_states(now, chart, state))


def _is_ready(transition: Transition, now: Configuration, chart: Chart, triggered: bool) -> bool:
    """Whether its source is active and, for a completion transition, has completed."""
    unfinished = map(now.active.isdisjoint, filter(None, chart.finals(transition.source)))
    return transition.source in now.active and (
        triggered or transition.internal or not any(unfinished)
    )


def _has_priority(first: _CompoundTransition, second: _CompoundTransition, chart: Chart) -> bool:
    """Whether `first` preempts `second`: by a deeper source, or in SCXML by document order."""
    if chart.drawing.ordered and first.sources == second.sources:
        order = chart.outgoing[first.sources[0]]
        return order.index(first.transitions[0]) < order.index(second.transitions[0])
    return any(outer in inner.lineage[1:] for inner in first.sources for outer in second.sources)


def _may_exit(first: _CompoundTransition, second: _CompoundTransition, chart: Chart) -> bool:
    """Whether `first` shares a source with `second`, or may exit one of its sources."""
    if not {*first.sources}.isdisjoint(second.sources):
        return True
    if first.transitions[0].internal:
        return False
    domain = chart.widest_domain(first.sources, first.transitions)
    return any(is_within(source, domain) for source in second.sources)


def _maximal_sets(items: Sequence[T], clash: Callable[[T, T], bool]) -> Iterator[list[T]]:
    """Each set of items with no clash in it, to which no item can be added."""

    def grow(chosen: list[T], free: list[T], tried: list[T]) -> Iterator[list[T]]:
        if not free and not tried:
            yield sorted(chosen, key=items.index)
        # Each such set has the first free item, or one that clashes with it.
        for pick in [item for item in free if item is free[0] or clash(item, free[0])]:
            free = [item for item in free if item is not pick]
            fitting = ([item for item in group if not clash(item, pick)] for group in (free, tried))
            yield from grow([*chosen, pick], *fitting)
            tried = [*tried, pick]

    return grow([], [*items], [])
