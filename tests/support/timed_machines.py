"""Random timed machines, and what they do by plain enumeration over ticks. It imports no product.

Each region hears signals of its own, so an event fires one transition. M may send `m` to N.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple


class TooManyStates(Exception):
    pass


@dataclass(eq=False)
class State:
    name: str
    machine: str
    parent: "State | None" = None
    regions: list = field(default_factory=list)
    """Lists of states, of which the first is initial."""
    timers: list = field(default_factory=list)

    def within(self):
        return [self, *(s for region in self.regions for child in region for s in child.within())]

    def entered(self):
        return [self, *(state for region in self.regions for state in region[0].entered())]


@dataclass(eq=False)
class Timer:
    name: str
    milliseconds: int | None
    is_periodic: bool

    def __str__(self):
        return f"{'every' if self.is_periodic else 'after'}({self.name})"


class Transition(NamedTuple):
    source: State
    target: State | None
    """None if it is internal."""
    trigger: Timer | str | None
    needs: tuple | None = None
    """The values of `x` for which its guard holds."""
    assigns: int | None = None
    sends: bool = False

    def __str__(self):
        guard = f"[{' || '.join(f'x == {n}' for n in self.needs)}]" if self.needs else ""
        actions = [f"x = {self.assigns}"] * (self.assigns is not None) + ["^m"] * self.sends
        ends = self.source.name + (f" --> {self.target.name}" if self.target else "")
        return f"{ends} : {self.trigger or ''} {guard} / {'; '.join(actions) or 'o()'}"


class TimedMachines:
    def __init__(self, random, durations, machines=2, *, linked=True):
        """Unless they are `linked`, only M uses `x`, and nothing is sent."""
        self._random, self._durations, self._numbers = random, durations, itertools.count()
        self.tops = {name: self._region(name, None) for name in "MN"[:machines]}
        self.states = [s for top in self.tops.values() for state in top for s in state.within()]
        self.transitions = []
        for state in self.states:
            self._add_transitions(state, linked or state.machine == "M", linked and machines > 1)
        if not any(transition.trigger == "m" for transition in self.transitions):
            self.transitions = [transition._replace(sends=False) for transition in self.transitions]

    def _region(self, machine, parent):
        choose = self._random.choice
        count = 2 if parent else choose([2, 3])
        states = [State(f"s{next(self._numbers)}", machine, parent) for _ in range(count)]
        if not parent and (machine == "M" or choose([0, 0, 1])):
            outer = choose(states)
            outer.regions = [self._region(machine, outer) for _ in range(choose([1, 1, 2]))]
        return states

    def _add_transitions(self, state, has_data, has_messages):
        choose, top = self._random.choice, self.tops[state.machine]
        peers = next(r for r in state.parent.regions if state in r) if state.parent else top
        others = [peer for peer in peers if peer is not state]
        targets = [*others * 3, state, None, *(s for s in top if s is not state.parent)]
        for _ in range(choose([0, 1, 1, 1, 2])):
            length = choose([*self._durations * 3, None])
            is_periodic = length is not None and choose([False, False, True])
            state.timers.append(Timer(f"T{next(self._numbers)}", length, is_periodic))
        triggers = [*state.timers, *[f"to_{peers[0].name}"] * choose([not state.timers, 1, 0])]
        if has_messages and state.machine == "N" and not state.parent and choose([0, 1]):
            triggers.append("m")
        for trigger in triggers:
            for _ in range(choose([1, 1, 1, 2])):
                needs = choose([None] * 4 + [(0,), (1,), (1, 2)]) if has_data else None
                assigns = choose([None] * 3 + [0, 1, 2]) if has_data else None
                sends = has_messages and state.machine == "M" and choose([True, False, False])
                self.transitions.append(
                    Transition(state, choose(targets), trigger, needs, assigns, sends)
                )
        if has_data and not (state.parent or state.regions) and self._random.random() < 0.15:
            self.transitions.append(Transition(state, choose(others), None, (2,), 0))

    @property
    def timers(self):
        return [timer for state in self.states for timer in state.timers if timer.milliseconds]

    @property
    def bodies(self):
        """The PlantUML of each machine."""

        def drawn(region):
            for state in region:
                inner = "\n--\n".join("\n".join(drawn(inside)) for inside in state.regions)
                yield f"state {state.name}" + f" {{\n{inner}\n}}" * bool(inner)
            yield f"[*] --> {region[0].name}"

        return [
            "\n".join(
                [*drawn(top), *(str(t) for t in self.transitions if t.source.machine == name)]
            )
            for name, top in self.tops.items()
        ]

    @property
    def declarations(self):
        lines = [f"const {timer.name} = {timer.milliseconds}ms" for timer in self.timers]
        return ["var x : 0..2 = 0", *lines, *["queue N 1"] * ("N" in self.tops)]


class Situation(NamedTuple):
    active: frozenset
    x: int
    has_message: bool
    left: frozenset
    """The timers that run, each with its ticks."""


class TickGraph:
    """All the situations of some machines, with `per_ms` ticks in a millisecond."""

    def __init__(self, machines, per_ms, most):
        self._machines, self.per_ms = machines, per_ms
        self._hears = any(transition.sends for transition in machines.transitions)
        entered = [state for top in machines.tops.values() for state in top[0].entered()]
        left = frozenset(self._started(entered).items())
        situations = [Situation(frozenset(entered), 0, False, left)]
        numbers, self.steps, self.ticks = {situations[0]: 0}, [], []
        """By the number of a situation: those that follow at once, and after a tick."""

        def number(situation):
            if situation not in numbers:
                numbers[situation] = len(situations)
                situations.append(situation)
            return numbers[situation]

        for now in situations:
            if len(situations) > most:
                raise TooManyStates
            forced, free = self._steps(now)
            later = now._replace(left=frozenset((timer, n - 1) for timer, n in now.left))
            self.steps.append({*map(number, forced + free)})
            self.ticks.append(set() if forced else {number(later)})
        self.situations, self.all = situations, {*range(len(situations))}

    def _started(self, states):
        timers = (timer for state in states for timer in state.timers if timer.milliseconds)
        return {timer: timer.milliseconds * self.per_ms for timer in timers}

    def _steps(self, now):
        """The situations after the steps that must come before time passes, and after the rest."""
        forced, free = [], []
        for machine in self._machines.tops:
            enabled = [
                transition
                for transition in self._machines.transitions
                if transition.source.machine == machine and transition.source in now.active
                if not transition.needs or now.x in transition.needs
            ]
            if any(transition.trigger is None for transition in enabled):
                forced += self._fired(enabled, None, now)
            elif machine == "N" and now.has_message:
                forced += self._fired(enabled, "m", now._replace(has_message=False))
            else:
                for timer, ticks in now.left:
                    if not ticks and any(
                        timer in s.timers for s in now.active if s.machine == machine
                    ):
                        left = now.left - {(timer, 0)}
                        left |= (
                            {(timer, timer.milliseconds * self.per_ms)}
                            if timer.is_periodic
                            else set()
                        )
                        forced += self._fired(enabled, timer, now._replace(left=left))
                for trigger in {transition.trigger for transition in enabled}:
                    is_signal = isinstance(trigger, str) and not (trigger == "m" and self._hears)
                    if is_signal or (isinstance(trigger, Timer) and not trigger.milliseconds):
                        free += self._fired(enabled, trigger, now)
        return forced, free

    def _fired(self, enabled, trigger, now):
        if not (taken := [transition for transition in enabled if transition.trigger == trigger]):
            return [now]
        return [self._after(t, now) for t in taken if not (t.sends and now.has_message)]

    def _after(self, transition, now):
        source, target, active, left = transition.source, transition.target, now.active, now.left
        if target:
            exited = (source if source.parent is target.parent else source.parent).within()
            stopped = {timer for state in exited for timer in state.timers}
            left = {timer: ticks for timer, ticks in left if timer not in stopped}
            left = frozenset((left | self._started(target.entered())).items())
            active = active.difference(exited).union(target.entered())
        x = now.x if transition.assigns is None else transition.assigns
        return Situation(active, x, now.has_message or transition.sends, left)

    def where(self, test):
        return {number for number, situation in enumerate(self.situations) if test(situation)}

    def following(self, number):
        return self.steps[number] | self.ticks[number]

    def leading_to(self, goal):
        before = [set() for _ in self.all]
        for number in self.all:
            for later in self.following(number):
                before[later].add(number)
        return _closure(goal, before.__getitem__)

    def by_ticks(self, starts, way):
        """The situations of `way` that runs from `starts` are in after 0, 1, ... ticks.

        The second result says whether they go on for ever.
        """
        seen, now = {}, starts & way
        while now := frozenset(_closure(now, lambda number: self.steps[number] & way)):
            if now in seen:
                return [*seen], True
            seen[now] = None
            now = {later for number in now for later in self.ticks[number]}
        return [*seen], False


def _closure(start, successors):
    reached, pending = {*start}, [*start]
    while pending:
        new = successors(pending.pop()) - reached
        reached |= new
        pending += new
    return reached


class Scope:
    """The parts of the runs from an `opening` to a `closing`, either of which may be None."""

    def __init__(self, graph, opening, closing, must_close):
        self._graph, self._closing = graph, closing or set()
        self._still = graph.all - self._closing
        self._counts = graph.leading_to(self._closing) if must_close else graph.all
        self._must_close = must_close
        self._opening = opening or set()
        self._first = ({0} if opening is None else opening) & self._still
        self._open = _closure(self._first, lambda number: graph.following(number) & self._still)

    def reaches(self, goal):
        return bool(self._open & goal & self._counts)

    def misses(self, cause, response):
        """Whether the response can fail to follow the cause."""
        graph = self._graph
        layers, is_endless = graph.by_ticks(self._open & cause, self._still - response)
        closes = any(graph.following(n) & self._closing for layer in layers for n in layer)
        return closes or (is_endless and not self._must_close)

    def longest(self, cause, way):
        """The milliseconds for which a run can stay in `way` from the cause on, if any can."""
        way = way & self._still & self._counts
        layers, is_endless = self._graph.by_ticks(self._open & cause, way)
        return (
            math.inf if is_endless else (len(layers) - 1) / self._graph.per_ms if layers else None
        )

    def shortest(self, holds):
        """The least milliseconds from a predicate's becoming true to its becoming false."""
        graph, off = self._graph, self._graph.all - holds
        starts = {later for number in self._open & off for later in graph.following(number)}
        starts |= self._opening & {later for number in off for later in graph.following(number)}
        layers, _ = graph.by_ticks(starts | self._first & {0}, holds & self._still)
        ends = off & self._still & self._counts
        ticks = (t for t, layer in enumerate(layers) if any(graph.steps[n] & ends for n in layer))
        return next((tick / graph.per_ms for tick in ticks), None)
