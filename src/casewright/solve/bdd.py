"""Sets of states as binary decision diagrams, and their closure under relations by saturation."""

from __future__ import annotations

import gc
import math
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from oxidd.bcdd import BCDDFunction, BCDDManager
from oxidd.util import BooleanOperator, DDMemoryError

from casewright.runtime.deadline import Deadline
from casewright.runtime.recursion import recursing

T = TypeVar("T")
Set = BCDDFunction
_AND = BooleanOperator.AND
_NODES, _CACHE, _STACK, _DEPTH = 1 << 26, 1 << 20, 255 << 20, 200_000
_REMEMBERED, _NODE_BYTES, _LEAST_ROOM = 2_000_000, 16, 400 << 20
_starting = threading.Lock()


class Exhausted(Exception):
    """The search cannot go on. The message says why, and what to do."""


EXHAUSTION = (Exhausted, DDMemoryError, MemoryError, RecursionError)


def why(error: BaseException) -> str:
    is_memory = isinstance(error, DDMemoryError | MemoryError | RecursionError)
    return "memory ran out; narrow the ranges, or shorten the queues" if is_memory else str(error)


def tick(deadline: Deadline) -> None:
    if deadline.passed:
        raise Exhausted(f"{deadline.seconds:g} s were not enough; raise --time-limit")


@dataclass(frozen=True, slots=True, eq=False)
class Relation:
    """Between a state and the next values of the variables that it writes. The rest stay."""

    holds: Set
    now: Set
    then: Set
    """The bits that it writes, and their next copies."""
    same: Set
    """Where those are equal."""
    top: int

    def forward(self, states: Set) -> Set:
        moved = states.apply_exists(_AND, self.holds, self.now)
        return moved.apply_exists(_AND, self.same, self.then)

    def backward(self, states: Set) -> Set:
        renamed = states.apply_exists(_AND, self.same, self.now)
        return renamed.apply_exists(_AND, self.holds, self.then)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """A few variables, while the others keep their values. Work on it is as small as they are."""

    rest: Set
    """The values of the others."""
    others: Set

    def of(self, states: Set) -> Set:
        return states.apply_exists(_AND, self.rest, self.others)


def _room() -> float:
    """The bytes of address space that are left, where a cap is set and can be seen."""
    if sys.platform != "linux":
        return math.inf
    import resource

    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY:
        return math.inf
    gc.collect()  # Earlier managers are held in cycles.
    return cap - int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def _manager() -> BCDDManager:
    """It reserves all of its memory at once, and ends the process if it cannot."""
    with _starting:
        if (room := _room()) < _LEAST_ROOM:
            raise MemoryError
        os.environ["OXIDD_STACK_SIZE"] = str(int(min(_STACK, room / 16)))
        return BCDDManager(int(min(_NODES, room / 8 / _NODE_BYTES)), _CACHE, 1)


class Space:
    """Each variable has a value from 0 to its size. A bit's next copy is just below it."""

    def __init__(self, sizes: Mapping[str, int], deadline: Deadline) -> None:
        self._manager, self.deadline = _manager(), deadline
        self.true, self.false = self._manager.true(), self._manager.false()
        self.levels = {
            name: self._manager.add_vars(2 * (size - 1).bit_length())[::2]
            for name, size in sizes.items()
        }
        self.owners = {level: name for name, own in self.levels.items() for level in own}
        self._bits = [*map(self._manager.var, range(self._manager.num_vars()))]

    def tick(self) -> None:
        tick(self.deadline)

    def spare_bit(self) -> Set:
        return self._manager.var(self._manager.add_vars(1)[0])

    def all(self, sets: Iterable[Set]) -> Set:
        """From the bottom up, so that each step is short."""
        found = self.true
        for states in sorted(sets, key=self.level, reverse=True):
            found &= states
        return found

    def any(self, sets: Iterable[Set]) -> Set:
        return ~self.all(~states for states in sets)

    def level(self, states: Set) -> int:
        level = states.node_level()
        return sys.maxsize if level is None else level

    def equal(self, name: str, number: int, *, then: bool = False) -> Set:
        found = self.true
        for at, level in enumerate(reversed(self.levels[name])):
            bit = self._bits[level + then]
            found &= bit if number >> at & 1 else ~bit
        return found

    def bits(self, names: Iterable[str], *, then: bool = False) -> Set:
        return self.all(self._bits[level + then] for name in names for level in self.levels[name])

    @cached_property
    def _every_bit(self) -> Set:
        return self.bits(self.levels)

    def view(self, state: Set, names: Iterable[str]) -> View:
        own = self.bits(names)
        return View(state.exists(own), self._every_bit.exists(own))

    def one(self, states: Set, names: Iterable[str] | None = None) -> Set:
        """A single state of them, with a value for every bit, or for those of `names`."""
        if names is not None:
            return self.all(self.equal(*pair) for pair in self.numbers(states, names).items())
        cube = states.pick_cube_dd()
        if cube.node_count() > len(self.owners):
            return cube
        bits = cube.pick_cube() or []
        return cube & self.all(~self._bits[level] for level in self.owners if bits[level] is None)

    def least(self, states: Set, name: str) -> tuple[int, Set]:
        """The variable's least value in them, and those that have it."""
        number = 0
        for level in self.levels[name]:
            is_set = not (lower := states & ~self._bits[level]).satisfiable()
            number, states = 2 * number + is_set, states if is_set else lower
        return number, states

    def is_single(self, states: Set) -> bool:
        return self.one(states) == states

    def numbers(self, state: Set, names: Iterable[str]) -> dict[str, int]:
        """The values in a single state."""
        bits = state.pick_cube() or []
        return {
            name: sum(bool(bits[level]) << at for at, level in enumerate(self.levels[name][::-1]))
            for name in names
        }

    def relation(self, holds: Set, written: Iterable[str]) -> Relation:
        names = [*written]
        levels = [level for name in names for level in self.levels[name]]
        same = self.all(self._bits[level].equiv(self._bits[level + 1]) for level in levels)
        top = min([self.level(holds), *levels])
        top = self.levels[self.owners[top]][0] if top in self.owners else top
        return Relation(holds, self.bits(names), self.bits(names, then=True), same, top)

    def joined(self, relations: Iterable[Relation], written: Collection[str]) -> Relation:
        """One that does what any of them does. They write nothing but `written`."""
        same = self.relation(self.true, written).same
        holds = self.any(r.holds & same.exists(r.now & r.then) for r in relations)
        return self.relation(holds, written)

    def closure(
        self, relations: Iterable[Relation], *, backward: bool = False
    ) -> Callable[[Set, Set], Set]:
        """Gives what some states lead to, or come from, without leaving a bound that holds them.

        The lower part of a diagram is closed under the lower relations before a higher one is used.
        """
        tops, groups = _by_top(relations)
        image = Relation.backward if backward else Relation.forward
        known: dict[tuple[Set, Set, int], Set] = {}

        def close(states: Set, bound: Set, at: int = 0) -> Set:
            if at == len(tops) or states in (bound, self.false):
                return states
            if (found := known.get((states, bound, at))) is not None:
                return found
            level = min(self.level(states), self.level(bound))
            if level < tops[at]:
                (high, low), (above, below) = _split(states, level), _split(bound, level)
                found = self._bits[level].ite(close(high, above, at), close(low, below, at))
            else:
                found, last = close(states, bound, at + 1), None
                while found not in (last, bound):
                    self.tick()
                    last = found
                    for relation in groups[at]:
                        if (more := found | image(relation, found) & bound) != found:
                            found = close(more, bound, at + 1)
            if len(known) > _REMEMBERED:
                known.clear()
            known[states, bound, at] = known[found, bound, at] = found
            return found

        return close

    def before(self, states: Set, relations: Iterable[Relation]) -> Set:
        """The states with one step into `states`. Each relation meets only the nodes at its top."""
        tops, groups = _by_top(relations)
        known: dict[tuple[Set, int], Set] = {}

        def back(own: Set, at: int) -> Set:
            if at == len(tops) or own == self.false:
                return self.false
            if (found := known.get((own, at))) is None:
                if (level := self.level(own)) < tops[at]:
                    high, low = _split(own, level)
                    found = self._bits[level].ite(back(high, at), back(low, at))
                else:
                    self.tick()
                    found = back(own, at + 1)
                    for relation in groups[at]:
                        found |= relation.backward(own)
                known[own, at] = found
            return found

        return back(states, 0)


def _by_top(relations: Iterable[Relation]) -> tuple[Sequence[int], Sequence[Sequence[Relation]]]:
    groups = defaultdict(list)
    for relation in relations:
        groups[relation.top].append(relation)
    return sorted(groups), [groups[top] for top in sorted(groups)]


def _split(states: Set, level: int) -> tuple[Set, Set]:
    return (states.node_level() == level and states.cofactors()) or (states, states)


def with_deep_stack(work: Callable[[], T], stop: Callable[[], object]) -> T:
    """Diagrams are as deep as they have bits. On Ctrl-C, `stop` has to make `work` end."""
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    with recursing(_DEPTH):
        with _starting:  # The size is one for the whole process.
            size = threading.stack_size(_STACK)
            try:
                (thread := threading.Thread(target=run)).start()
            finally:
                threading.stack_size(size)
        try:
            return outcome.result()
        finally:
            stop()
            thread.join()
