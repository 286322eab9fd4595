"""The timers of a test model: how finely a test waits, and what it can ask of each timeout."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction

from casewright.core.evaluate import evaluate
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Var,
    conjunction,
    disjunction,
    names_in,
)
from casewright.core.types import Number
from casewright.core.units.quantities import simplest
from casewright.core.values import Inputs, Numeric
from casewright.model.statecharts.diagrams import Transition
from casewright.model.statecharts.semantics import Action, Assign, If, StateVariable
from casewright.sources.statecharts.semantics.clocks import DUE, Clocks
from casewright.sources.statecharts.semantics.configurations import MachineStep
from casewright.sources.statecharts.semantics.parsed_labels import ActionSite
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.sequences.coverage_items import Aspect, Item, TimedOut

_SPARE_CLOCKS = 1
"""For delayed events that pile up. A second makes the search for tests 30 times slower."""
_USUAL_MARGIN = Fraction(1, 1000)
_NO, _YES, _LEFT_LATE = map(Const, range(3))
"""Values of a history variable. The last is set as a state is left after time has passed."""


def _round_below(seconds: Numeric) -> Fraction:
    """The greatest of 1 ms, 0.1 ms and so on that is at most `seconds`."""
    margin = _USUAL_MARGIN
    while margin > seconds:
        margin /= 10
    return margin


def _finer_tick(clocks: Clocks) -> Fraction:
    """A part of the tick, so that an event can come between timers. It stays a round figure."""
    shortest = min((timer.seconds for timer in clocks.due if timer.seconds), default=20)
    unit = _round_below(Fraction(shortest, 20))
    ticks = (clocks.tick / parts for parts in ((4, 5, 3, 2) if clocks.names[1:] else (2, 3, 5)))
    is_too_coarse = shortest == clocks.tick and clocks.tick % unit == 0
    return next((t for t in ticks if t % unit == 0), unit if is_too_coarse else clocks.tick)


class Timing:
    """The timeouts of a system, which gets a finer tick and *history variables*.

    A history variable is hidden, and holds what last happened to its timer.
    """

    def __init__(self, system: System) -> None:
        self._system = system
        system.use_clocks(
            Clocks(system.clocks.timers, spares=_SPARE_CLOCKS, tick=_finer_tick(system.clocks))
        )
        self.clocks, self._by_event = system.clocks, defaultdict[object, list[Timer]](list)
        for timer in (timer for timer in self.clocks.due if timer.seconds):
            self._by_event[timer.machine, timer.event].append(timer)
        self._histories = {timer: self._record(timer) for timer in self.clocks.due}

    def timers_of(self, machine: str, transition: Transition, event: str | None) -> list[Timer]:
        """The timers for which a transition waits with an event, unless they have no length.

        Of several delayed sends of the event, they are those nearest to its source.
        """
        timers, source = self._by_event.get((machine, event), ()), transition.source
        sends = [timer for timer in timers if timer.send]
        near = [t for t in sends if source in t.state.lineage or t.state in source.lineage]
        return [timer for timer in timers if timer.state is source] or near or sends

    def margin(self, timer: Timer) -> Numeric:
        """The seconds before a timer is due at which a test sees that nothing has happened yet."""
        return simplest(_round_below(min(Fraction(timer.seconds or 1, 20), self.clocks.tick)))

    def aspects(self, transition: Transition, timer: Timer) -> dict[Aspect, Expr]:
        """What can be asked of a timeout, each with what has to hold as the timer fires."""
        aspects: dict[Aspect, Expr] = {"due": TRUE, "early": TRUE, **self._histories[timer]}
        if not (transition.internal or transition.local or self._system.guards[transition] != TRUE):
            aspects.pop("again", None)
        return {aspect: conjunction(self.clocks.due[timer], aspects[aspect]) for aspect in aspects}

    def is_restart(self, loop: Transition) -> bool:
        """Whether a self-transition can restart a timer that is running."""
        timers = (t for t in self.clocks.due if t.state is loop.source and not t.send)
        return not loop.internal and any(self._interrupts(loop, timer) for timer in timers)

    def from_now_on(self, timer: Timer) -> list[Timer]:
        """A timer that is running, and those that its clock counts down to after it."""
        return [timer, *(t for t in self.clocks.due if t != timer and self.follows(t, timer))]

    def follows(self, later: Timer, timer: Timer) -> bool:
        """Whether a clock goes on to `later` when `timer` fires, and its state stays active."""
        if later.is_periodic or timer.is_periodic:
            return later == timer
        is_chained = later.state is timer.state and not (later.send or timer.send)
        return is_chained and (later.seconds or 0) > (timer.seconds or 0)

    def timed_out(
        self, transition: Transition, step: MachineStep, before: Inputs
    ) -> Iterator[Item]:
        """What a transition that a step takes may show of its timer, whatever the wait."""
        for timer in self.timers_of(step.machine or "", transition, step.event):
            for aspect, condition in self.aspects(transition, timer).items():
                if evaluate(condition, before):
                    yield from TimedOut(transition, timer, aspect).variants

    def shown_after(self, wait: Numeric, items: Iterable[Item]) -> frozenset[Item]:
        """The items of a step, without those that need a longer or a shorter wait than it has."""

        def is_shown(item: TimedOut) -> bool:
            timer = item.timer
            match item.aspect:
                case "due" | "again" | "inner":
                    return True
                case "early" | "restart":
                    return wait <= self.margin(timer)
                case "unbroken":
                    return wait > self.margin(timer)
                case "whole":
                    return wait == timer.seconds

        return frozenset(item for item in items if not isinstance(item, TimedOut) or is_shown(item))

    def runs(self, timer: Timer) -> Expr:
        """A condition that holds while a timer runs, at least if its state is active."""
        clocks = {*names_in(self.clocks.due[timer])}.intersection(self.clocks.names)
        running = disjunction(*(Compare(">", Var(name), Const(DUE)) for name in sorted(clocks)))
        return self.clocks.pending.get(timer, running)

    def can_wait(self, seconds: Numeric) -> Expr:
        """The condition that no timer becomes due before some seconds are over."""
        least = Const(DUE - (-seconds // self.clocks.tick))
        return conjunction(
            *(
                disjunction(Compare("<=", Var(name), Const(DUE)), Compare(">=", Var(name), least))
                for name in self.clocks.names
            )
        )

    def _record(self, timer: Timer) -> dict[Aspect, Expr]:
        """Gives a timer the history variables that it needs. Returns what each aspect asks."""
        state, chart = timer.state, self._system.charts[timer.machine]
        if not timer.seconds or (is_fresh := conjunction(*self._first_settings(timer))) == TRUE:
            return {}
        others = [t for t in chart.transitions if t.drawn and self._interrupts(t, timer)]
        inner = [t for t in others if self._stays_within(t, timer)]
        loops = [t for t in others if t.source is t.target is state and t not in inner]
        histories: dict[Aspect, Expr] = {}
        if timer.is_periodic:
            histories["again"] = self._new_history(timer, "again", on_expiry=_YES)[1]
        if loops:
            name, histories["restart"] = self._new_history(timer, "restart", on_expiry=_NO)
            self._add((state, "exit"), timer, If(is_fresh, (), (Assign(name, _LEFT_LATE),)))
            for leaving in (t for t in chart.outgoing[state] if t not in inner):
                then = Assign(name, _YES if leaving in loops else _NO)
                self._add(leaving, timer, If(Compare("=", Var(name), _LEFT_LATE), (then,)))
        if inner:
            name, histories["inner"] = self._new_history(timer, "inner", on_expiry=_NO)
            for transition in inner:
                self._add(transition, timer, If(is_fresh, (), (Assign(name, _YES),)))
        return histories

    def _new_history(self, timer: Timer, aspect: Aspect, *, on_expiry: Const) -> tuple[str, Expr]:
        """A variable that is cleared as the timer's state is left, and the test that it is set."""
        system, key = self._system, (timer.machine, timer.event)
        name = f"{timer.machine} {timer.state.id} {timer.event} {aspect}"
        values = Number(True, 0, 2 if aspect == "restart" else 1)
        system.variables.all[name] = StateVariable(name, values, "variable", 0, True)
        system.hidden_variables = {*system.hidden_variables, name}
        expiry = If(self.clocks.due[timer], (Assign(name, on_expiry),))
        self.clocks.on_expiry[key] = (expiry, *self.clocks.on_expiry[key])
        self._add((timer.state, "exit"), timer, Assign(name, _NO))
        return name, Compare("=", Var(name), _YES)

    def _add(self, site: ActionSite, timer: Timer, action: Action) -> None:
        system = self._system
        system.actions[site] = (*system.actions.get(site, ()), action)
        system.owners[site] = system.charts[timer.machine]

    def _first_settings(self, timer: Timer) -> Iterator[Expr]:
        """Conditions that all hold for less than a tick after the timer's state is entered."""
        own = names_in(self.clocks.due[timer])
        for action in self.clocks.on_entry.get(timer.state, ()):
            if isinstance(action, Assign) and action.variable in own:
                name, value = Var(action.variable), action.value
                if action.variable not in self.clocks.names:
                    yield Compare("=", name, value)
                elif isinstance(value, Const) and isinstance(value.value, int):
                    yield Compare(">", name, Const(value.value - 1))

    def _interrupts(self, transition: Transition, timer: Timer) -> bool:
        """Whether a transition has a trigger other than the timer, so can come while it runs."""
        return bool({*self._system.events[transition]} - {timer.event})

    def _stays_within(self, transition: Transition, timer: Timer) -> bool:
        source, target, state = transition.source, transition.target, timer.state
        if source is state:
            return transition.internal
        return state in source.lineage and state in target.lineage[1:] and target.kind == "state"
