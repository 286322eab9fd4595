"""Fixed points that do not take a round for each value of a counter.

They rest on iterative squaring (Burch, Clarke, McMillan, Dill and Hwang, 1990). Only small
relations are squared: a step that repeats, or the effect on one counter of a way round a loop.
A leap adds only states that the relations do lead to, so one that is not found costs only time.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, partial

from casewright.runtime.deadline import Deadline
from casewright.runtime.work import current_counter
from casewright.solve.bdd import BddSpace, Closure, Round, StateSet, TransitionRelation
from casewright.solve.bdd_periods import MANY_TURNS, PeriodLeaps
from casewright.solve.bdd_relations import NOW, SPARE, THEN, Image, by_doubling, composed

PATIENCE = 4
"""The rounds of a fixed point after which a counter is taken to be the cause."""
_LONGEST_LOOP = 32
"""The rounds in which a loop has to close, to be found."""
_PERIODS, _COUNTS = 0.2, 0.1
"""The shares of the time that may go in vain on seeking periods, and loops that count."""
_GRACE = 50_000
"""The microseconds that each share has from the start, and that a search gets at least."""

_Relations = tuple[TransitionRelation, ...]


def leaping_closure(
    space: BddSpace, relations: Iterable[TransitionRelation], *, backward: bool = False
) -> Closure:
    """The same function as `BddSpace.closure` gives, which is quicker where something counts."""
    if not space.counters:
        return space.closure(relations, backward=backward)
    return _Leaps(space, relations, backward).close


class _Leaps:
    def __init__(
        self, space: BddSpace, relations: Iterable[TransitionRelation], backward: bool
    ) -> None:
        self._space, self._close = (
            space,
            space.closure(relations, backward=backward, leap=self._leap),
        )
        self._image = TransitionRelation.backward if backward else TransitionRelation.forward
        self._periods = PeriodLeaps(space, self._image)
        self._began, self._wasted = 0, defaultdict[float, int](int)
        self._power = cache(self._squared)
        self._parts, self._loops = cache(self._split), cache(self._self_loops)
        self._tried = defaultdict[object, StateSet](lambda: space.false)
        """For some relations and a block: the control states at which a loop has been sought."""

    def close(self, states: StateSet, bound: StateSet) -> StateSet:
        self._began = self._work_so_far()
        self._wasted.clear()
        return self._close(states, bound)

    def _work_so_far(self) -> int:
        self._space.count_work()
        return current_counter().microseconds

    def _leap(self, round: Round) -> StateSet:
        states = round.states
        if round.number <= PATIENCE:
            return states
        for relation in round.own:
            for loop in self._loops(relation):
                states = self._along(loop, states, round.bound, self._image)
        is_sampled = round.number % 13 in (1, 5, 9)  # A fixed stride could always miss the waits.
        if is_sampled and any(r.is_wait for r in (*round.own, *round.lower)):
            states = self._periods.along_known(replace(round, states=states))
            if round.number > 2 * PATIENCE:
                now = replace(round, states=states)
                states = self._attempt(_PERIODS, partial(self._periods.along_new, now), states)
        if round.number > 2 * PATIENCE and round.number.bit_count() <= 2:  # Ever more seldom.
            parts = (*(part for r in (*round.own, *round.lower) for part in self._parts(r)),)
            for block in (b for b in self._space.counting_blocks if self._goes_far(b, round)):
                now = replace(round, states=states)
                states = self._attempt(
                    _COUNTS, partial(self._round_a_loop, block, parts, now), states
                )
        return states

    def _goes_far(self, block: Iterable[str], round: Round) -> bool:
        """Whether some variable of a block has a value that leaves room for many turns."""
        space, known = self._space, round.states if round.bound.valid() else round.bound
        high = (bit for name in block for bit in space.digits(name)[MANY_TURNS.bit_length() - 1 :])
        return (known & space.any(high)).satisfiable()

    def _attempt(
        self, share: float, search: Callable[[Deadline], StateSet], states: StateSet
    ) -> StateSet:
        """The states and what a search adds. Those that add none get a `share` of the time."""
        start = self._work_so_far()
        if (allowed := (start - self._began) * share + _GRACE - self._wasted[share]) <= 0:
            return states
        if (more := states | search(Deadline(max(allowed, _GRACE) / 1e6))) == states:
            self._wasted[share] += self._work_so_far() - start
        return more

    def _split(self, relation: TransitionRelation) -> list[TransitionRelation]:
        """The relation in parts, each of which writes only the counting blocks that it changes."""
        space, parts = self._space, [relation]
        for block in space.counting_blocks:
            if names := [name for name in relation.written if name in block]:
                kept, wholes, parts = space.relation(space.true, names), parts, []
                for whole in wholes:
                    others = (name for name in whole.written if name not in block)
                    parts.append(
                        space.relation(space.product(whole.holds, kept.same, kept.then), others)
                    )
                    parts.append(replace(whole, holds=whole.holds & ~kept.same))
                parts = [part for part in parts if part.written and part.holds.satisfiable()]
        return parts

    def _self_loops(self, relation: TransitionRelation) -> list[TransitionRelation]:
        """The parts of a relation that count, and change no control variable."""
        space, loops, counters = (
            self._space,
            [],
            self._space.counters.difference(self._space.clocks),
        )
        for part in self._parts(relation):
            control = space.relation(space.true, (n for n in part.written if n not in space.wide))
            holds = space.product(part.holds, control.same, control.then)
            if holds.satisfiable() and counters.intersection(part.written):
                loops.append(space.relation(holds, (n for n in part.written if n in space.wide)))
        return loops

    def _squared(
        self, relation: TransitionRelation, bound: StateSet, times: int
    ) -> TransitionRelation | None:
        if not times:
            return replace(relation, holds=relation.holds & bound)
        half = self._power(relation, bound, times - 1)
        return half and composed(self._space, half, half)

    def _along(
        self, relation: TransitionRelation, states: StateSet, bound: StateSet, image: Image
    ) -> StateSet:
        """The states, and those within a bound that 1, 2, 4, ... further steps lead to."""
        return by_doubling(partial(self._power, relation, bound), image, states, bound)

    def _round_a_loop(
        self, block: Collection[str], parts: _Relations, round: Round, patience: Deadline
    ) -> StateSet:
        """Some states that going round a loop, again and again, leads to.

        It takes a *slice* of the states, which have one value of the block and one control state.
        If a way round leads to all of that slice at another value, only the values need to go on.
        """
        space, bound = self._space, round.bound
        written = {name for part in parts for name in part.written}
        others = written.difference(block)
        if written == others or (slice := self._new_slice(block, others, parts, round)) is None:
            return space.false
        own, rest = space.relation(space.true, block), space.bits(others)
        unmoved = space.renamed(own.same, block, {THEN: SPARE})  # The spare copy stays behind.
        waits = [
            loop for part in parts if others.issuperset(part.written) for loop in self._loops(part)
        ]
        ahead = slice & unmoved & bound
        for _ in range(min(round.number, _LONGEST_LOOP)):
            space.check_deadline()
            for part in parts:
                space.count_work()
                if patience.passed:
                    return space.false
                ahead |= self._image(part, ahead) & bound
            for loop in waits:
                ahead = self._along(loop, ahead, bound, self._image)
            again = (~slice | ahead).forall(rest) & slice.exists(rest) & ~unmoved
            if again.satisfiable():
                way = replace(own, holds=space.renamed(again, block, {SPARE: NOW, NOW: THEN}))
                values = (~slice | round.states).forall(rest)
                far = self._power(way, space.true, MANY_TURNS.bit_length() - 1)
                if far and not far.forward(values).satisfiable():
                    break
                return slice & self._along(way, values, space.true, TransitionRelation.forward)
        return space.false

    def _new_slice(
        self, block: Collection[str], others: set[str], parts: _Relations, round: Round
    ) -> StateSet | None:
        """Some states that the round has added and that differ only in data, without the block.

        They are not yet there for all values of the block. None if no such states are found.
        """
        space, own = self._space, self._space.bits(block)
        fresh = round.states & ~round.earlier & (round.bound & ~round.states).exists(own)
        if not fresh.satisfiable():
            return None
        if not (untried := fresh & ~self._tried[parts, block]).satisfiable():
            untried, self._tried[parts, block] = fresh, space.false
        point = space.pick_state(untried, [*sorted(others - space.wide), *block])
        self._tried[parts, block] |= point.exists(own)
        return space.product(fresh, point, own)
