"""Runs the machines as they are drawn. It is the reference that replays every trace.

docs/diagrams-semantics.md states each rule. Every outcome that the drawing allows is given.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

from casewright.core.evaluate import attempt
from casewright.core.expressions import TRUE
from casewright.core.values import Inputs, Value, show_value
from casewright.model.statecharts.designs import Action, Assign, Output, Send, stored
from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.sources.statecharts.charts import RESTING, Chart, is_within
from casewright.sources.statecharts.system import System, event_name

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Configuration:
    active: frozenset[Vertex]
    history: frozenset[Vertex]
    """The last state of each region that a history can restore."""
    variables: tuple[tuple[str, Value], ...]
    queues: tuple[tuple[str, ...], ...]
    """In the order of the machines."""


@dataclass(frozen=True, slots=True)
class Step:
    machine: str | None
    """None for the start."""
    event: str | None
    outside: bool
    after: Configuration
    fired: tuple[Transition, ...] = ()
    said: tuple[Send | Output, ...] = ()
    tried: tuple[tuple[Transition, Configuration], ...] = ()
    """The arrows from pseudostates whose guards it read on its way, and where it then was."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*(each.text for each in self.said if isinstance(each, Output)),)

    @property
    def sent(self) -> tuple[Send, ...]:
        return (*(each for each in self.said if isinstance(each, Send)),)


class Obstacle(NamedTuple):
    """Why a step does not happen."""

    code: Literal["overflow", "queue", "choice"]
    why: str


class _Compound(NamedTuple):
    """Arrows from some active states, through any junctions, to where a guard is next read."""

    sources: tuple[Vertex, ...]
    transitions: tuple[Transition, ...]


class Interpreter:
    """For one set of values of the inputs."""

    def __init__(self, system: System, inputs: Inputs) -> None:
        self._system, self._inputs = system, inputs
        self._order = {name: at for at, name in enumerate(system.charts)}
        self.obstacles: dict[Obstacle, None] = {}
        """Those that have been met."""

    def starts(self) -> list[Step]:
        own = (each for each in self._system.quantities.all.values() if each.role == "variable")
        variables = (*((each.name, each.initial) for each in own),)
        nothing = Configuration(frozenset(), frozenset(), variables, ((),) * len(self._order))
        regions = [
            (chart, r)
            for chart in self._system.charts.values()
            for r in chart.regions.get(None, ())
        ]
        return _in_turn(
            Step(None, None, False, nothing),
            regions,
            lambda step, each: self._enter(step, *each, ()),
        )

    def steps(self, now: Configuration) -> list[Step]:
        """Those that need no outside event."""
        return [each for name in self._system.charts for each in self.own_steps(now, name) or ()]

    def arrivals(self, now: Configuration, machine: str, event: str) -> list[Step]:
        """Of an outside event. There are none while the machine has something to do."""
        if self.own_steps(now, machine) is not None:
            return []
        step, chart = Step(machine, event, True, now), self._system.charts[machine]
        if self._system.only_fires(event) and not self._enabled(now, chart, event):
            return []
        if self._defers(now, chart, event):
            return [*self._post(step, event, machine)]
        return self._fire(step, chart, self._enabled(now, chart, event))

    def own_steps(self, now: Configuration, machine: str) -> list[Step] | None:
        """None if it has nothing to do; but no steps if what it has to do is blocked."""
        chart, at = self._system.charts[machine], self._order[machine]
        if enabled := self._enabled(now, chart, None):
            return self._fire(Step(machine, None, False, now), chart, enabled)
        for position, event in enumerate(queue := now.queues[at]):
            if not self._defers(now, chart, event):
                rest = _with(now.queues, at, queue[:position] + queue[position + 1 :])
                step = Step(machine, event, False, replace(now, queues=rest))
                return self._fire(step, chart, self._enabled(now, chart, event))
        return None

    def is_eager(self, now: Configuration, machine: str) -> bool:
        """Whether it has a transition to take with no event."""
        return bool(self._enabled(now, self._system.charts[machine], None))

    def tried(self, now: Configuration, machine: str, event: str | None) -> Iterator[Transition]:
        """Those whose guards decide whether they fire on `event`: no other arrow outranks them."""
        chart = self._system.charts[machine]
        enabled = self._enabled(now, chart, event)
        for sources, leading in self._candidates(now, chart, event):
            if any(_outranks(each, _Compound(sources, leading), chart) for each in enabled):
                continue
            for transition in leading[:-1]:
                yield transition
                if not self._is_open(transition, now):
                    break
            else:
                yield from self._read(leading[-1], now, chart)

    def _defers(self, now: Configuration, chart: Chart, event: str) -> bool:
        deferred = (e for state in now.active if state in chart.leaving for e in state.defers)
        return event in map(event_name, deferred) and not self._enabled(now, chart, event)

    def values(self, now: Configuration) -> Inputs:
        tests = {name: state in now.active for name, state in self._system.tests.items()}
        return {**self._inputs, **dict(now.variables), **tests}

    def _is_open(self, transition: Transition, now: Configuration) -> bool:
        guard = self._system.guards[transition]
        return guard == TRUE or bool(attempt(guard, self.values(now)))

    # Choosing transitions

    def _enabled(self, now: Configuration, chart: Chart, event: str | None) -> list[_Compound]:
        return [
            _Compound(sources, leading[:-1] + way)
            for sources, leading in self._candidates(now, chart, event)
            if all(self._is_open(each, now) for each in leading[:-1])
            for way in self._ways(leading[-1], now, chart)
        ]

    def _candidates(
        self, now: Configuration, chart: Chart, event: str | None
    ) -> Iterator[_Compound]:
        """Those that wait for `event`, up to any junction, whatever their guards."""
        for state in _active(now, chart, None):
            for transition in chart.leaving[state] if state.kind == "state" else ():
                joins = transition.target.kind == "join"
                first = chart.arriving[transition.target] if joins else [transition]
                leading = [*first, *(chart.leaving[transition.target] if joins else ())]
                events = {e for each in leading for e in self._system.events[each]}
                if transition is first[0] and (event in events if event else not events):
                    triggered = any(each.label.triggers for each in leading)
                    if all(self._is_ready(each, now, chart, triggered) for each in first):
                        yield _Compound((*(each.source for each in first),), (*leading,))

    def _is_ready(
        self, transition: Transition, now: Configuration, chart: Chart, triggered: bool
    ) -> bool:
        finals = (
            [e for e in chart.children[r] if e.kind == "final"]
            for r in chart.regions.get(transition.source, ())
        )
        finished = (
            triggered
            or transition.internal
            or all(not now.active.isdisjoint(e) for e in finals if e)
        )
        return transition.source in now.active and finished

    def _ways(
        self, transition: Transition, now: Configuration, chart: Chart
    ) -> Iterator[tuple[Transition, ...]]:
        if not self._is_open(transition, now):
            return
        if transition.target.kind != "junction":
            yield (transition,)
            return
        for each in chart.leaving[transition.target]:
            yield from ((transition, *way) for way in self._ways(each, now, chart))

    def _read(
        self, transition: Transition, now: Configuration, chart: Chart
    ) -> Iterator[Transition]:
        """The arrow, and those beyond each junction that open guards lead to."""
        yield transition
        if transition.target.kind == "junction" and self._is_open(transition, now):
            for each in chart.leaving[transition.target]:
                yield from self._read(each, now, chart)

    def _fire(self, step: Step, chart: Chart, enabled: Sequence[_Compound]) -> list[Step]:
        best = [
            each for each in enabled if not any(_outranks(other, each, chart) for other in enabled)
        ]
        return [
            after
            for chosen in _largest_sets(
                best, lambda one, two: _ousts(one, two, chart) or _ousts(two, one, chart)
            )
            for after in _in_turn(step, chosen, lambda s, each: self._travel(s, chart, *each))
        ]

    # Taking them

    def _travel(
        self, step: Step, chart: Chart, sources: Sequence[Vertex], transitions: Sequence[Transition]
    ) -> Iterator[Step]:
        end, first = transitions[-1].target, transitions[0]
        transitions = [*transitions, *(chart.leaving[end] if end.kind == "fork" else ())]
        targets = [each.target for each in chart.leaving[end]] if end.kind == "fork" else [end]
        effects = [
            action for transition in transitions for action in self._system.effect(transition)
        ]
        step = replace(step, fired=(*step.fired, *transitions))
        if first.internal:
            yield from self._act(step, effects)
            return
        scope = chart.scope([*sources, *targets], transitions)
        for left in self._leave(step, chart, scope):
            for acted in self._act(left, effects):
                for entered in self._enter(acted, chart, scope, targets):
                    goes_on = end.kind in ("choice", "initial")
                    yield from (
                        self._branch(entered, chart, chart.leaving[end], end)
                        if goes_on
                        else [entered]
                    )

    def _branch(
        self, step: Step, chart: Chart, transitions: Sequence[Transition], at: Vertex
    ) -> Iterator[Step]:
        if not (
            ways := [
                way
                for transition in transitions
                for way in self._ways(transition, step.after, chart)
            ]
        ):
            self.obstacles[Obstacle("choice", f"no branch of {at.name} is open")] = None
        tried = (
            each for transition in transitions for each in self._read(transition, step.after, chart)
        )
        step = replace(step, tried=(*step.tried, *((each, step.after) for each in tried)))
        for way in ways:
            yield from self._travel(step, chart, [way[0].source], way)

    def _leave(self, step: Step, chart: Chart, region: Region) -> Iterator[Step]:
        if not (state := next((e for e in chart.children[region] if e in step.after.active), None)):
            yield step
            return
        for inner in _in_turn(
            step, chart.regions.get(state, ()), lambda s, r: self._leave(s, chart, r)
        ):
            for each in self._act(inner, self._system.on_exit(state)):
                yield replace(each, after=replace(each.after, active=each.after.active - {state}))

    def _enter(
        self, step: Step, chart: Chart, region: Region, targets: Sequence[Vertex]
    ) -> Iterator[Step]:
        own = next((e for target in targets for e in target.lineage if e.region == region), None)
        if not own:
            yield from self._branch(
                step, chart, chart.starts[region], chart.starts[region][0].source
            )
        elif own.kind in RESTING:
            yield from self._arrive(
                step, chart, own, lambda s, r: self._enter(s, chart, r, targets)
            )
        elif own.kind in HISTORIES:
            yield from self._restore(
                step, chart, region, chart.onward(own), deep=own.kind == "deep history"
            )
        else:
            yield step

    def _restore(
        self, step: Step, chart: Chart, region: Region, default: Sequence[Transition], *, deep: bool
    ) -> Iterator[Step]:
        def inside(step: Step, inner: Region) -> Iterator[Step]:
            if deep:
                return self._restore(step, chart, inner, chart.starts[inner], deep=True)
            return self._enter(step, chart, inner, ())

        if last := next((e for e in chart.children[region] if e in step.after.history), None):
            return self._arrive(step, chart, last, inside)
        return self._branch(step, chart, default, default[0].source)

    def _arrive(
        self,
        step: Step,
        chart: Chart,
        state: Vertex,
        inside: Callable[[Step, Region], Iterable[Step]],
    ) -> Iterator[Step]:
        history = step.after.history
        if state.region in chart.remembering:
            history = history.difference(chart.children[state.region]) | (
                {state} if state.kind == "state" else set()
            )
        step = replace(
            step, after=replace(step.after, active=step.after.active | {state}, history=history)
        )
        for each in self._act(step, self._system.on_entry(state)):
            yield from _in_turn(each, chart.regions.get(state, ()), inside)

    def _act(self, step: Step, actions: Sequence[Action]) -> list[Step]:
        def one(step: Step, action: Action) -> Iterable[Step]:
            if isinstance(action, Output):
                return [replace(step, said=(*step.said, action))]
            if isinstance(action, Assign):
                return self._assign(step, action)
            step = replace(step, said=(*step.said, action))
            return _in_turn(step, action.receivers, lambda s, to: self._post(s, action.message, to))

        return _in_turn(step, actions, one)

    def _assign(self, step: Step, action: Assign) -> Iterator[Step]:
        declared = self._system.quantities.all[action.variable].type
        wanted = attempt(action.value, self.values(step.after))
        if (value := stored(wanted, declared)) is None:
            what = "undefined" if wanted is None else f"{show_value(wanted)}, outside {declared}"
            self.obstacles[Obstacle("overflow", f"{action.variable} would be {what}")] = None
        else:
            variables = (*(dict(step.after.variables) | {action.variable: value}).items(),)
            yield replace(step, after=replace(step.after, variables=variables))

    def _post(self, step: Step, message: str, receiver: str) -> Iterator[Step]:
        queues, at = step.after.queues, self._order[receiver]
        if len(queues[at]) == self._system.queues[receiver]:
            self.obstacles[
                Obstacle("queue", f"the queue of {receiver} has no room for {message}")
            ] = None
        else:
            yield replace(
                step, after=replace(step.after, queues=_with(queues, at, (*queues[at], message)))
            )


def _with(items: tuple[T, ...], at: int, item: T) -> tuple[T, ...]:
    return (*items[:at], item, *items[at + 1 :])


def _in_turn(step: Step, items: Iterable[T], do: Callable[[Step, T], Iterable[Step]]) -> list[Step]:
    steps = [step]
    for item in items:
        steps = [after for step in steps for after in do(step, item)]
    return steps


def _active(now: Configuration, chart: Chart, owner: Vertex | None) -> Iterator[Vertex]:
    """Outer states first, and regions in the order drawn."""
    for region in chart.regions.get(owner, ()):
        for state in filter(now.active.__contains__, chart.children[region]):
            yield from (state, *_active(now, chart, state))


def _outranks(one: _Compound, two: _Compound, chart: Chart) -> bool:
    if chart.drawing.ordered and one.sources == two.sources:
        order = chart.leaving[one.sources[0]]
        return order.index(one.transitions[0]) < order.index(two.transitions[0])
    return any(outer in inner.lineage[1:] for inner in one.sources for outer in two.sources)


def _ousts(one: _Compound, two: _Compound, chart: Chart) -> bool:
    """Whether `one` shares a source with `two`, or may leave one."""
    if not {*one.sources}.isdisjoint(two.sources):
        return True
    if one.transitions[0].internal:
        return False
    scope = chart.widest_scope(one.sources, one.transitions)
    return any(is_within(source, scope) for source in two.sources)


def _largest_sets(items: Sequence[T], clash: Callable[[T, T], bool]) -> Iterator[list[T]]:
    """Each set with no clash in it, to which nothing can be added."""

    def grow(chosen: list[T], free: list[T], tried: list[T]) -> Iterator[list[T]]:
        if not free and not tried:
            yield sorted(chosen, key=items.index)
        # Each such set has the first free item, or one that clashes with it.
        for pick in [each for each in free if each is free[0] or clash(each, free[0])]:
            free = [each for each in free if each is not pick]
            fitting = ([each for each in own if not clash(each, pick)] for own in (free, tried))
            yield from grow([*chosen, pick], *fitting)
            tried = [*tried, pick]

    return grow([], [*items], [])
