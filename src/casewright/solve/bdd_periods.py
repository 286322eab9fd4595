"""Leaps over the periods of short timers, while long ones run down.

A timer of 20 ms beside one of 24 h would take a fixed point millions of rounds. So the few steps
are sought that keep the short timers going. With them, the passing of one tick is a small relation
that leaves the long clocks out. It is squared, and the long clocks are moved on by subtraction.
Only the system's own steps are composed, so a cycle that is not found costs only time.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import BddSpace, Round, StateSet, TransitionRelation
from casewright.solve.bdd_clocks import RUNNING, after_ticks, countdown
from casewright.solve.bdd_relations import Image, composed, repeated

MANY_TURNS = 32
"""The turns of a loop that make a leap worth its cost. Shorter loops take plain rounds."""
_LONGEST_CYCLE = 32
"""The steps in which a cycle has to close, to be found."""


class _Regime(NamedTuple):
    """Some steps that go on while the `long` clocks only run down."""

    steps: tuple[TransitionRelation, ...]
    long: tuple[str, ...]
    least: int
    """The value down to which those are followed. The last periods are left to plain rounds."""
    setting: StateSet
    """The values of the stopped clocks that the steps do not start."""


class PeriodLeaps:
    """Adds to a round of a fixed point the states that many periods lead to."""

    def __init__(self, space: BddSpace, image: Image) -> None:
        self._space, self._image = space, image
        self._regimes: dict[_Regime, int] = {}
        """Those that have been of use, each with the top of the relations that it was found in."""
        self._countdown, self._long_run = (
            cache(partial(countdown, space)),
            cache(self._running_down),
        )
        self._power, self._zero_time = cache(self._squared), cache(self._instant)
        self._keeps_to, self._tried = cache(self._is_closed), space.false
        self._retry_at = MANY_TURNS
        self._domain = cache(lambda relation: relation.holds.exists(relation.then))

    def along_known(self, round: Round) -> StateSet:
        """The states of a round, and those that the regimes found so far lead to."""
        states = round.states
        for regime, top in self._regimes.items():
            if top >= round.own[0].top:
                states = self._along(regime, states, round.bound)
        return states

    def along_new(self, round: Round, patience: Deadline) -> StateSet:
        """The states of a round, and those that the regimes of its new states lead to."""
        space, states, relations = self._space, round.states, (*round.own, *round.lower)
        written = {name for relation in relations for name in relation.written}
        control = sorted(written.difference(space.wide, space.clocks))
        waiting = space.any(self._domain(relation) for relation in relations if relation.is_wait)
        fresh = states & ~round.earlier & waiting
        # Where only the clocks are new, a period is the likely cause.
        if (repeats := fresh & round.earlier.exists(space.bits(space.clocks))).satisfiable():
            fresh = repeats
        if round.number >= self._retry_at and not (fresh & ~self._tried).satisfiable():
            self._tried, self._retry_at = space.false, 2 * round.number
        while (untried := fresh & ~self._tried).satisfiable() and not patience.passed:
            start = space.pick_state(untried)
            self._tried |= space.pick_state(start, control)
            space.count_work()
            for regime in self._regimes_at(start, control, round, patience):
                if regime not in self._regimes:
                    self._regimes[regime] = round.own[0].top
                    states = self._along(regime, states, round.bound)
        return states

    # Leaping

    def _along(self, regime: _Regime, states: StateSet, bound: StateSet) -> StateSet:
        space, ticks = self._space, 1
        short_bound = self._short_bound(regime, bound)
        if not self._keeps_to(regime, bound, short_bound):
            return states
        ahead = states & regime.setting
        while power := self._power(regime, short_bound, ticks):
            space.check_deadline()
            more = ahead | self._after(regime, power, ticks, ahead, self._image) & bound
            if more == ahead:
                break
            ahead, ticks = more, 2 * ticks
        return states | ahead

    def _short_bound(self, regime: _Regime, bound: StateSet) -> StateSet:
        return self._space.product(bound, regime.setting, self._space.bits(regime.long))

    def _after(
        self, regime: _Regime, step: TransitionRelation, ticks: int, states: StateSet, image: Image
    ) -> StateSet:
        countdowns = (self._countdown(clock, ticks, regime.least) for clock in regime.long)
        for relation in (step, *countdowns):
            states = image(relation, states)
        return states

    def _is_closed(self, regime: _Regime, bound: StateSet, short_bound: StateSet) -> bool:
        """Whether the regime stays in a bound as long as all but its long clocks do."""
        if bound.valid():
            return True
        instant, tick = self._zero_time(regime, short_bound), self._power(regime, short_bound, 1)
        if not (instant and tick):
            return False
        starts = bound & self._domain(self._long_run(regime.long, regime.least))
        later = self._after(regime, tick, 1, starts, TransitionRelation.forward)
        return not ((instant.forward(starts) | later) & ~bound).satisfiable()

    def _squared(self, regime: _Regime, bound: StateSet, ticks: int) -> TransitionRelation | None:
        """The passing of a power of two of ticks, without the long clocks. None if too large."""
        space = self._space
        if ticks > 1:
            half = self._power(regime, bound, ticks // 2)
            return half and composed(space, half, half)
        if not (instant := self._zero_time(regime, bound)):
            return None
        waits = (step for step in regime.steps if step.is_wait)
        tick = self._union(regime, waits, bound)
        short = (clock for clock in space.clocks if clock not in regime.long)
        one = space.all(after_ticks(space, clock, 1) for clock in short)
        return composed(space, instant, replace(tick, holds=tick.holds & one))

    def _instant(self, regime: _Regime, bound: StateSet) -> TransitionRelation | None:
        """Any number of the regime's steps that take no time."""
        steps = self._union(regime, (step for step in regime.steps if not step.is_wait), bound)
        paths = repeated(self._space, steps)
        return paths and replace(paths, holds=paths.holds & bound)

    def _union(
        self, regime: _Regime, steps: Iterable[TransitionRelation], bound: StateSet
    ) -> TransitionRelation:
        """Some steps without the long clocks, between states of a bound."""
        space = self._space
        written = sorted({name for step in regime.steps for name in step.written} - {*regime.long})
        union = space.union_of((self._without_long(regime, step) for step in steps), written)
        ends = space.product(bound, union.same, union.now)
        return replace(union, holds=union.holds & bound & ends)

    def _without_long(self, regime: _Regime, step: TransitionRelation) -> TransitionRelation:
        """What a step does, whatever is left on the long clocks, if it only lets them run down."""
        space, tick = self._space, self._long_run(regime.long, regime.least)
        given = tick.holds if step.is_wait else self._domain(tick) & tick.same
        holds = ~space.product(given, ~step.holds, tick.now & tick.then)
        written = (name for name in step.written if name not in regime.long)
        return replace(space.relation(holds, written), is_wait=step.is_wait)

    def _running_down(self, long: tuple[str, ...], least: int) -> TransitionRelation:
        ticks = (self._countdown(clock, 1, least).holds for clock in long)
        return self._space.relation(self._space.all(ticks), long)

    # Finding regimes

    def _regimes_at(
        self, start: StateSet, control: Sequence[str], round: Round, patience: Deadline
    ) -> Iterator[_Regime]:
        """The regimes of a state: with its shortest timer going round, then two, and so on.

        Only those are given that can last for many periods.
        """
        space, relations = self._space, (*round.own, *round.lower)
        place = space.pick_state(start, control)
        known = round.states if round.bound.valid() else round.bound
        alike = space.product(known, place, space.bits(space.levels.keys() - {*space.clocks}))
        lengths = {clock: space.greatest(alike, clock) for clock in space.clocks}
        running = sorted((c for c in lengths if lengths[c] >= RUNNING), key=lengths.__getitem__)
        long, steps = [*running], {relation for relation in relations if relation.is_wait}
        for clock in running:
            search = _CycleSearch(space, start, [c for c in running if c != clock], control)
            if not (cycle := search.lasting_cycle(relations, round.bound, patience)):
                continue
            long.remove(clock)
            steps.update(cycle)
            changed = {name for step in steps if not step.is_wait for name in step.written}
            shortest = min(lengths[other] for other in running if other not in long)
            if long:
                is_slow = min(map(lengths.__getitem__, long)) > MANY_TURNS * (shortest - 1)
            else:  # Something counts, or several periods take long to come back into phase.
                is_slow = bool(running[1:] or (changed & space.counters) - {*space.clocks})
            stopped = (name for name in space.clocks if name not in (*changed, *running))
            if is_slow:
                setting = space.pick_state(start, stopped)
                in_order = (*(relation for relation in relations if relation in steps),)
                yield _Regime(in_order, (*sorted(long),), shortest + 1, setting)


class _CycleSearch:
    """A breadth-first search for a way from a state back to it, which begins with a wait.

    No time passes for the `frozen` clocks, and no step may set them. Wide data need not return.
    """

    def __init__(
        self, space: BddSpace, start: StateSet, frozen: Collection[str], control: Collection[str]
    ) -> None:
        self._space, self._frozen = space, space.bits(frozen)
        self._start, self._held = start.exists(self._frozen), space.pick_state(start, frozen)
        self._stopped = space.all(space.equal(clock, 0) for clock in frozen)
        self._data = space.bits(space.levels.keys() - {*control, *space.clocks})

    def lasting_cycle(
        self, relations: Sequence[TransitionRelation], bound: StateSet, patience: Deadline
    ) -> list[TransitionRelation]:
        """The relations of a shortest way; none if there is none, or if it soon comes to an end."""
        space, waits = self._space, [relation for relation in relations if relation.is_wait]
        layers, home = [self._start], self._start.exists(self._data)
        seen = end = space.false
        while not end.satisfiable():
            space.check_deadline()
            usable = relations if layers[1:] else waits
            layer = space.any(self._images(usable, layers[-1], TransitionRelation.forward))
            layer = space.product(bound, layer & ~seen, self._frozen)
            if not layer.satisfiable() or len(layers) > _LONGEST_CYCLE or patience.passed:
                return []
            layers.append(layer)
            seen, end = seen | layer.exists(self._data), layer & home
        steps = list[TransitionRelation]()
        for layer in layers[-2:0:-1]:
            origins = self._images(relations, end, TransitionRelation.backward)
            pairs = zip(relations, (states & layer for states in origins), strict=True)
            step, end = next(pair for pair in pairs if pair[1].satisfiable())
            steps.insert(0, step)
        states = self._start
        for group in [waits, *(waits if step.is_wait else [step] for step in steps)] * MANY_TURNS:
            states = space.any(self._images(group, states, TransitionRelation.forward))
        return steps if states.satisfiable() else []

    def _images(
        self, relations: Iterable[TransitionRelation], states: StateSet, image: Image
    ) -> Iterator[StateSet]:
        held, stopped = states & self._held, states & self._stopped
        for relation in relations:
            start, kept = (stopped, self._stopped) if relation.is_wait else (held, self._held)
            yield self._space.product(image(relation, start), kept, self._frozen)
