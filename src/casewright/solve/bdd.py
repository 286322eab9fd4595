"""Sets of states as binary decision diagrams, and their closure under relations by saturation."""

import itertools
import math
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeVar

from oxidd.bcdd import BCDDFunction
from oxidd.util import BooleanOperator, DDMemoryError

from casewright.core import limits
from casewright.runtime.deadline import Deadline
from casewright.runtime.recursion import recursion_limit
from casewright.runtime.work import spend
from casewright.solve.bdd_nodes import STACK_BYTES, NodeTable, node_count, starting

T = TypeVar("T")
StateSet = BCDDFunction
Closure = Callable[[StateSet, StateSet], StateSet]
"""From some states, within a bound, to all that they lead to or come from."""
_AND = BooleanOperator.AND
_DEPTH, _MOST_CACHED = 200_000, 2_000_000
_USUAL_SECONDS, _NODES_A_SECOND = 10, 600_000
_FEW_RELATIONS = 400
"""The most relations that are applied in turn, without saturation, if clocks are interleaved."""
_CHECK, _IMAGE, _STEP, _BIT = 3, 4, 2, 0.2
"""The microseconds of work beside the nodes made. A step handles one diagram in Python."""


class ResourcesExhausted(Exception):
    """The search ran out of time or another resource. The message says which, and what to do."""


class CircuitTooLarge(ResourcesExhausted):
    """One bit of a calculation needs more nodes than the limit allows."""


RESOURCE_ERRORS = (ResourcesExhausted, DDMemoryError, MemoryError, RecursionError)


def exhaustion_reason(error: BaseException) -> str:
    is_memory = isinstance(error, DDMemoryError | MemoryError | RecursionError)
    return "memory ran out; narrow the ranges, or shorten the queues" if is_memory else str(error)


def check_deadline(deadline: Deadline) -> None:
    """Raises `ResourcesExhausted` if the deadline has passed."""
    if deadline.passed:
        raise ResourcesExhausted(f"{deadline.seconds:g} s were not enough; raise --time-limit")


@dataclass(frozen=True, slots=True, eq=False)
class TransitionRelation:
    """A transition relation: from a state to the next values of the variables that it writes."""

    holds: StateSet
    now: StateSet
    then: StateSet
    """The bits that it writes, and their next copies."""
    same: StateSet
    """Where those are equal."""
    top: int
    written: tuple[str, ...]
    is_wait: bool = False
    """Whether time passes in it, so that it counts all the running clocks down."""

    def forward(self, states: StateSet) -> StateSet:
        """The image of the states. Variables that are not written keep their values."""
        spend(_IMAGE)
        moved = states.apply_exists(_AND, self.holds, self.now)
        return moved.apply_exists(_AND, self.same, self.then)

    def backward(self, states: StateSet) -> StateSet:
        spend(_IMAGE)
        renamed = states.apply_exists(_AND, self.same, self.now)
        return renamed.apply_exists(_AND, self.holds, self.then)


@dataclass(frozen=True, slots=True, eq=False)
class Projection:
    """A few variables, while the others keep their values. Work on it is as small as they are."""

    rest: StateSet
    """The values of the others."""
    others: StateSet

    def of(self, states: StateSet) -> StateSet:
        """The states in which the other variables have their values, without those variables."""
        return states.apply_exists(_AND, self.rest, self.others)


@dataclass(frozen=True, slots=True, eq=False)
class Round:
    """The outcome of one round of saturation, in which each relation of one level had a turn."""

    number: int
    states: StateSet
    earlier: StateSet
    bound: StateSet
    own: Sequence[TransitionRelation]
    lower: Sequence[TransitionRelation]


class BddSpace:
    """Encodes variables that run from 0 to their sizes in bits, each above its next-state copy."""

    def __init__(
        self,
        blocks: Iterable[Mapping[str, int]],
        deadline: Deadline,
        wide: Collection[str] = (),
        counters: Collection[str] = (),
        clocks: Collection[str] = (),
    ) -> None:
        """A block has the sizes of some variables, whose bits of equal weight stand together.

        The `wide` variables hold data, and the others control. The `counters` among the wide ones
        may take very many steps to go through their values. So may the `clocks`, which waits count.
        """
        # Nothing but a full table stops an operation, and on wide variables one can explode.
        nodes = max(deadline.seconds, _USUAL_SECONDS) * _NODES_A_SECOND if wide else math.inf
        self._table, self.deadline = NodeTable(nodes), deadline
        self._manager, self._steps = self._table.manager, 0
        self.wide, self.counters = frozenset(wide), frozenset(counters)
        self.clocks, self.counting_blocks = (*clocks,), list[tuple[str, ...]]()
        self.true, self.false = self._manager.true(), self._manager.false()
        self.levels: dict[str, list[int]] = {}
        """The bits of each variable, the highest first."""
        self.sizes, self._block_tops = dict[str, int](), dict[int, int]()
        copies = (
            3 if counters or clocks else 2
        )  # The third is the state between two composed steps.
        for block in blocks:
            widths = {name: (size - 1).bit_length() for name, size in block.items()}
            places = reversed(range(max(widths.values())))
            owners = [name for place in places for name in block if place < widths[name]]
            levels = self._manager.add_vars(copies * len(owners))[::copies]
            self.levels |= {name: [] for name in block}
            self.sizes |= block
            self.counting_blocks += [(*block,)] if self.counters & block.keys() - {*clocks} else []
            for name, level in zip(owners, levels, strict=True):
                self.levels[name].append(level)
                self._block_tops[level] = levels[0]
        self.owners = {level: name for name, levels in self.levels.items() for level in levels}
        self._bits = [*map(self._manager.var, range(self._manager.num_vars()))]
        self._frame = cache(self._unconstrained)

    def count_work(self) -> None:
        """Spends the work done since the last call. It is also the time to collect garbage."""
        spend(_CHECK + _STEP * self._steps)
        self._steps = 0
        self._table.count_work()

    def check_deadline(self) -> None:
        """Raises `ResourcesExhausted` if it has passed."""
        self.count_work()
        check_deadline(self.deadline)

    @contextmanager
    def time_share(self, fraction: float) -> Iterator[Deadline]:
        """Gives some work that may be left undone only a part of the time that is left."""
        self.count_work()
        whole, self.deadline = self.deadline, self.deadline.share(fraction)
        try:
            yield self.deadline
        finally:
            self.deadline = whole

    def limited(self, states: StateSet) -> StateSet:
        """The states, if they are few enough nodes to calculate on. Nothing stops an operation."""
        self.check_deadline()
        if node_count(states) > limits.CIRCUIT_NODES:
            raise CircuitTooLarge("a calculation is too large to verify; narrow the ranges")
        return states

    @cached_property
    def interleaves_clocks(self) -> bool:
        """Whether there are wide clocks, and all of those are in one block."""
        wide = self.wide.intersection(self.clocks)
        return len({self._block_tops[self.levels[name][0]] for name in wide}) == 1

    def spare_bit(self) -> StateSet:
        return self._manager.var(self._manager.add_vars(1)[0])

    def all(self, sets: Iterable[StateSet]) -> StateSet:
        """The intersection, taken from the bottom up so that each step is short."""
        result = self.true
        for states in sorted(sets, key=self.level, reverse=True):
            result &= states
        return result

    def any(self, sets: Iterable[StateSet]) -> StateSet:
        return ~self.all(~states for states in sets)

    def level(self, states: StateSet) -> int:
        self._steps += 1
        level = states.node_level()
        return sys.maxsize if level is None else level

    def equal(self, name: str, number: int, *, then: bool = False) -> StateSet:
        """The states in which the variable, or with `then` its next copy, has this value."""
        result = self.true
        for place, level in enumerate(reversed(self.levels[name])):
            bit = self._bits[level + then]
            result &= bit if number >> place & 1 else ~bit
        return result

    def digits(self, name: str, *, then: bool = False) -> list[StateSet]:
        """For each bit of a variable or its next copy, from the lowest, where it is set."""
        return [self._bits[level + then] for level in reversed(self.levels[name])]

    def bits(self, names: Iterable[str], *, then: bool = False) -> StateSet:
        return self.all(self._bits[level + then] for name in names for level in self.levels[name])

    @cached_property
    def _every_bit(self) -> StateSet:
        return self.bits(self.levels)

    def projection(self, state: StateSet, names: Iterable[str]) -> Projection:
        bits = self.bits(names)
        return Projection(state.exists(bits), self._every_bit.exists(bits))

    def pick_state(self, states: StateSet, names: Iterable[str] | None = None) -> StateSet:
        """A single one of the states, with a value for every bit, or for those of `names`."""
        if names is not None:
            return self.all(self.equal(*pair) for pair in self.numbers(states, names).items())
        spend(_BIT * len(self._bits))
        cube = states.pick_cube_dd()
        if node_count(cube) > len(self.owners):
            return cube
        bits = cube.pick_cube() or []
        return cube & self.all(~self._bits[level] for level in self.owners if bits[level] is None)

    def pick_unlike(self, states: StateSet, state: StateSet) -> StateSet:
        """A single one of the states that, bit by bit, differs from `state` wherever it can."""
        bits = state.pick_cube() or []
        opposite = self.all(~self._bits[at] if bits[at] else self._bits[at] for at in self.owners)
        return self.pick_state(states.pick_cube_dd_set(opposite))

    def least(self, states: StateSet, name: str) -> tuple[int, StateSet]:
        """The variable's least value in the states, and the states that have it."""
        number = 0
        for level in self.levels[name]:
            is_set = not (lower := states & ~self._bits[level]).satisfiable()
            number, states = 2 * number + is_set, states if is_set else lower
        return number, states

    def greatest(self, states: StateSet, name: str) -> int:
        """The variable's greatest value in the states."""
        number = 0
        for level in self.levels[name]:
            is_set = (higher := states & self._bits[level]).satisfiable()
            number, states = 2 * number + is_set, higher if is_set else states
        return number

    def is_single(self, states: StateSet) -> bool:
        return self.pick_state(states) == states

    def numbers(self, state: StateSet, names: Iterable[str]) -> dict[str, int]:
        """The values of these variables in a single state."""
        spend(_STEP + _BIT * len(self._bits))
        bits = state.pick_cube() or []
        return {
            name: sum(bool(bits[level]) << i for i, level in enumerate(self.levels[name][::-1]))
            for name in names
        }

    def relation(self, holds: StateSet, written: Iterable[str]) -> TransitionRelation:
        return self.restricted(self._frame((*written,)), holds)

    def _unconstrained(self, written: tuple[str, ...]) -> TransitionRelation:
        """The relation that writes any values to some variables."""
        levels = [level for name in written for level in self.levels[name]]
        same = self.all(self._bits[level].equiv(self._bits[level + 1]) for level in levels)
        top = min(map(self._block_tops.__getitem__, levels), default=sys.maxsize)
        now, then = self.bits(written), self.bits(written, then=True)
        return TransitionRelation(self.true, now, then, same, top, written)

    def restricted(self, relation: TransitionRelation, holds: StateSet) -> TransitionRelation:
        """The relation with only these of its pairs, which may depend on further variables."""
        top = self._block_tops.get(level := self.level(holds), level)
        return replace(relation, holds=holds, top=min(relation.top, top))

    def union_of(
        self, relations: Iterable[TransitionRelation], written: Collection[str]
    ) -> TransitionRelation:
        """The union of relations that write nothing but `written`."""
        same = self.relation(self.true, written).same
        holds = self.any(r.holds & same.exists(r.now & r.then) for r in relations)
        return self.relation(holds, written)

    def product(self, left: StateSet, right: StateSet, bits: StateSet) -> StateSet:
        """The intersection, with some bits quantified away."""
        self._steps += 1
        return left.apply_exists(_AND, right, bits)

    def renamed(self, states: StateSet, names: Iterable[str], copies: dict[int, int]) -> StateSet:
        """The states, with some copies of the variables' bits replaced by others."""
        levels = [level for name in names for level in self.levels[name]]
        pairs = [(at + old, self._bits[at + new]) for at in levels for old, new in copies.items()]
        return states.substitute(states.make_substitution(pairs))

    def closure(
        self,
        relations: Iterable[TransitionRelation],
        *,
        backward: bool = False,
        leap: Callable[[Round], StateSet] | None = None,
    ) -> Closure:
        """A function from states, within a bound, to all that they lead to or come from.

        No path leaves the bound. This is saturation: the lower part of a diagram is closed under
        the lower relations before a higher one is used. After a round, `leap` may add states.
        """
        # Backwards, steps that take no time fill in much of what a wait would make intricate.
        tops, groups = self._by_top(relations, waits_last=backward)
        image = TransitionRelation.backward if backward else TransitionRelation.forward
        known: dict[tuple[StateSet, StateSet, int], StateSet] = {}
        lower = cache(lambda group: [*itertools.chain(*groups[group + 1 :])])

        def close(states: StateSet, bound: StateSet, group: int = 0) -> StateSet:
            if group == len(tops) or states in (bound, self.false):
                return states
            if (result := known.get((states, bound, group))) is not None:
                return result
            level = min(self.level(states), self.level(bound))
            if level < tops[group]:
                (high, low), (above, below) = _cofactors(states, level), _cofactors(bound, level)
                result = self._bits[level].ite(close(high, above, group), close(low, below, group))
            else:
                result, last, rounds = close(states, bound, group + 1), None, 0
                own, waited = groups[group], dict[TransitionRelation, StateSet]()
                if self.clocks and result != bound != self.true:
                    own = [r for r in own if r.is_wait or (r.holds & bound).satisfiable()]
                while result not in (last, bound):
                    self.check_deadline()
                    last, rounds = result, rounds + 1
                    for relation in own:
                        start = result
                        if relation.is_wait:  # It is costly, so it gets only what is new to it.
                            start &= ~waited.get(relation, self.false)
                            waited[relation] = result
                        if (more := result | image(relation, start) & bound) != result:
                            result = close(more, bound, group + 1)
                    if leap and result != last:
                        more = leap(Round(rounds, result, last, bound, own, lower(group)))
                        result = close(more, bound, group + 1)
            if len(known) > _MOST_CACHED:
                known.clear()
            known[states, bound, group] = known[result, bound, group] = result
            return result

        return close

    def preimage(self, states: StateSet, relations: Iterable[TransitionRelation]) -> StateSet:
        """The preimage: the states one step before. Each relation meets only nodes at its top."""
        tops, groups = self._by_top(relations)
        known: dict[tuple[StateSet, int], StateSet] = {}

        def back(targets: StateSet, group: int) -> StateSet:
            if group == len(tops) or targets == self.false:
                return self.false
            if (result := known.get((targets, group))) is None:
                if (level := self.level(targets)) < tops[group]:
                    high, low = _cofactors(targets, level)
                    result = self._bits[level].ite(back(high, group), back(low, group))
                else:
                    self.check_deadline()
                    result = back(targets, group + 1)
                    for relation in groups[group]:
                        result |= relation.backward(targets)
                known[targets, group] = result
            return result

        return back(states, 0)

    def _by_top(
        self, relations: Iterable[TransitionRelation], *, waits_last: bool = False
    ) -> tuple[list[int], list[list[TransitionRelation]]]:
        relations, groups = [*relations], defaultdict(list)
        if self.interleaves_clocks and len(relations) <= _FEW_RELATIONS:
            flat = [
                replace(relation, top=0) if relation.top else relation for relation in relations
            ]
            waits = [relation for relation in flat if relation.is_wait and waits_last]
            parts = [part for part in (waits, [r for r in flat if r not in waits]) if part]
            return [0] * len(parts), parts
        for relation in relations:
            groups[relation.top].append(relation)
        return sorted(groups), [groups[top] for top in sorted(groups)]


def _cofactors(states: StateSet, level: int) -> tuple[StateSet, StateSet]:
    return (states.node_level() == level and states.cofactors()) or (states, states)


def with_deep_stack(work: Callable[[], T], stop: Callable[[], object]) -> T:
    """The result of `work`, run on a stack as deep as a BDD. On Ctrl-C, `stop` has to end it."""
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    with recursion_limit(_DEPTH):
        with starting:  # The size is one for the whole process.
            size = threading.stack_size(STACK_BYTES)
            try:
                (thread := threading.Thread(target=copy_context().run, args=[run])).start()
            finally:
                threading.stack_size(size)
        try:
            return outcome.result()
        finally:
            stop()
            thread.join()
