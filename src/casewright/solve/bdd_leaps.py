"""Fixed points that do not take a round for each value of a counter.

They rest on iterative squaring (Burch, Clarke, McMillan, Dill and Hwang, 1990). Only small
relations are squared: a step that repeats, or the effect on one counter of a way round a loop.
A leap adds only states that the relations do lead to, so one that is not found costs only time.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache

from casewright.solve.bdd import BddSpace, Closure, Round, StateSet, TransitionRelation

PATIENCE = 4
"""The rounds of a fixed point after which a counter is taken to be the cause."""
_MOST_SQUARED = 20_000
"""The nodes of a relation that is still composed with another."""
_LONGEST_LOOP = 32
"""The rounds in which a loop has to close, to be found."""
_NOW, _THEN, _SPARE = range(3)
"""The copies of a bit."""

_Relations = tuple[TransitionRelation, ...]
_Image = Callable[[TransitionRelation, StateSet], StateSet]


def composed(
    space: BddSpace, first: TransitionRelation, second: TransitionRelation
) -> TransitionRelation | None:
    """Two relations that write the same variables, in turn. None if they are too large."""
    space.check_deadline()
    if max(first.holds.node_count(), second.holds.node_count()) > _MOST_SQUARED:
        return None
    before = space.renamed(first.holds, first.written, {_THEN: _SPARE})
    after = space.renamed(second.holds, first.written, {_NOW: _SPARE})
    between = space.renamed(first.now, first.written, {_NOW: _SPARE})
    holds = space.product(before, after, between)
    return replace(first, holds=holds, top=min(first.top, second.top))


def repeated(space: BddSpace, relation: TransitionRelation) -> TransitionRelation | None:
    """The relation taken any number of times, or not at all. None if that is too large."""
    paths = replace(relation, holds=relation.holds | relation.same)
    while (longer := composed(space, paths, paths)) and longer.holds != paths.holds:
        paths = longer
    return longer


def returns(space: BddSpace, relation: TransitionRelation) -> StateSet | None:
    """The pairs of a state and a next one from which the relation can lead back to it."""
    if not (paths := repeated(space, relation)):
        return None
    return space.renamed(paths.holds, paths.written, {_NOW: _THEN, _THEN: _NOW})


def leaping_closure(
    space: BddSpace, relations: Iterable[TransitionRelation], *, backward: bool = False
) -> Closure:
    """The same function as `BddSpace.closure` gives, which is quicker where something counts."""
    leap = _Leaps(space, backward).leap if space.counters else None
    return space.closure(relations, backward=backward, leap=leap)


class _Leaps:
    def __init__(self, space: BddSpace, backward: bool) -> None:
        self._space = space
        self._image = TransitionRelation.backward if backward else TransitionRelation.forward
        self._power = cache(self._squared)
        self._parts, self._loops = cache(self._split), cache(self._self_loops)
        self._tried = defaultdict[object, StateSet](lambda: space.false)
        """For some relations and a block: the control states at which a loop has been sought."""

    def leap(self, round: Round) -> StateSet:
        states = round.states
        for relation in round.own if round.number > PATIENCE else ():
            for loop in self._loops(relation):
                states = self._along(loop, states, round.bound, self._image)
        if round.number > 2 * PATIENCE and round.number.bit_count() <= 2:  # Ever more seldom.
            parts = (*(part for r in (*round.own, *round.lower) for part in self._parts(r)),)
            for block in self._space.counting_blocks:
                states |= self._round_a_loop(block, parts, replace(round, states=states))
        return states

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
        space, loops = self._space, []
        for part in self._parts(relation):
            control = space.relation(space.true, (n for n in part.written if n not in space.wide))
            holds = space.product(part.holds, control.same, control.then)
            if holds.satisfiable() and space.counters.intersection(part.written):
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
        self, relation: TransitionRelation, states: StateSet, bound: StateSet, image: _Image
    ) -> StateSet:
        """The states, and those within a bound that 1, 2, 4, ... further steps lead to."""
        for times in itertools.count():
            power = self._power(relation, bound, times)
            if not power or (more := states | image(power, states) & bound) == states:
                break
            states = more
        return states

    def _round_a_loop(self, block: Collection[str], parts: _Relations, round: Round) -> StateSet:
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
        unmoved = space.renamed(own.same, block, {_THEN: _SPARE})  # The spare copy stays behind.
        waits = [
            loop for part in parts if others.issuperset(part.written) for loop in self._loops(part)
        ]
        ahead = slice & unmoved & bound
        for _ in range(min(round.number, _LONGEST_LOOP)):
            space.check_deadline()
            for part in parts:
                ahead |= self._image(part, ahead) & bound
            for loop in waits:
                ahead = self._along(loop, ahead, bound, self._image)
            again = (~slice | ahead).forall(rest) & slice.exists(rest) & ~unmoved
            if again.satisfiable():
                way = replace(own, holds=space.renamed(again, block, {_SPARE: _NOW, _NOW: _THEN}))
                values = (~slice | round.states).forall(rest)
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
