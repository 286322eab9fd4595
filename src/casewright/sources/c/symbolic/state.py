"""The state of a symbolic run: the condition under which it is reached, and its memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from operator import attrgetter
from typing import cast

from casewright.solve.smt.terms import Term, TermNode
from casewright.sources.c.symbolic.contents import merged
from casewright.sources.c.symbolic.scalars import Scalars
from casewright.sources.c.symbolic.values import Contents, Exposure, MemoryObject

Guard = tuple[TermNode, ...]
"""The conjuncts of a path condition, oldest first."""
_MOST_PATHS = 16
_Defaults = Callable[[MemoryObject], Contents]
_INITIAL: _Defaults = attrgetter("initial")


class Memory:
    def __init__(self, scalars: Scalars) -> None:
        self._scalars = scalars
        self.held: dict[MemoryObject, Contents] = {}
        """The objects that have been written since their kind was last forgotten."""
        self.defaults = dict.fromkeys(Exposure, _INITIAL)
        """What the other objects hold."""

    def __getitem__(self, object: MemoryObject) -> Contents:
        return self.held.get(object) or self.defaults[object.exposure](object)

    def copy(self) -> Memory:
        twin = Memory(self._scalars)
        twin.held, twin.defaults = self.held.copy(), self.defaults.copy()
        return twin

    def write(self, object: MemoryObject, contents: Contents) -> None:
        """Change an object, and forget those that may overlap it."""
        if object.exposure is Exposure.UNIDENTIFIED:
            self.forget(Exposure.EXPOSED, Exposure.UNIDENTIFIED)
        elif object.exposure in (Exposure.PRIVATE, Exposure.EXPOSED):
            self.forget(Exposure.UNIDENTIFIED)
        self.held[object] = contents

    def forget(self, *exposures: Exposure) -> None:
        """Let all the objects of some kinds hold anything."""
        self.held = {o: held for o, held in self.held.items() if o.exposure not in exposures}
        self.defaults |= dict.fromkeys(exposures, cache(lambda _: self._scalars.any_contents()))

    def merged(self, test: Term, otherwise: Memory) -> Memory:
        """This memory where the test holds, and else the other."""
        scalars, result = self._scalars, Memory(self._scalars)

        def either(first: _Defaults, second: _Defaults) -> _Defaults:
            if first is second:
                return first
            return cache(lambda object: merged(scalars, test, first(object), second(object)))

        result.defaults = {e: either(self.defaults[e], otherwise.defaults[e]) for e in Exposure}
        for object in self.held | otherwise.held:
            result.held[object] = merged(scalars, test, self[object], otherwise[object])
        return result


@dataclass(slots=True)
class State:
    guard: Guard
    memory: Memory


class Branching:
    """Splits states on a test, and merges them again."""

    def __init__(self, scalars: Scalars) -> None:
        self._smt = scalars.smt
        self.alternatives: dict[Term, list[Guard]] = {}
        """For each conjunct that a merge has made: the conjunctions of which one holds."""
        self.contexts: dict[Term, Guard] = {}
        """For each of those: the guard that came before it."""

    def under(self, guard: Guard, test: Term) -> Term:
        """A test, or its value if the guard has it or its negation."""
        if isinstance(test, TermNode) and (test in guard or self._smt.not_(test) in guard):
            return test in guard
        return test

    def narrowed(self, guard: Guard, test: Term) -> Guard | None:
        """The guard and a test, or None if they plainly conflict."""
        test = self.under(guard, test)
        return (*guard, test) if isinstance(test, TermNode) else guard if test else None

    def where(self, state: State, test: Term) -> State | None:
        """A copy of the state, for the runs in which a test holds."""
        guard = self.narrowed(state.guard, test)
        return None if guard is None else State(guard, state.memory.copy())

    def merge(self, states: Iterable[State | None]) -> State | None:
        """The state that is any one of some that exclude each other."""
        live = [state for state in states if state]
        return reduce(self._merge_two, reversed(live)) if live else None

    def _merge_two(self, later: State, earlier: State) -> State:
        smt, pairs = self._smt, enumerate(zip(earlier.guard, later.guard, strict=False))
        shortest = min(len(earlier.guard), len(later.guard))
        shared = next((at for at, (a, b) in pairs if a is not b), shortest)
        guard, first, second = later.guard[:shared], earlier.guard[shared:], later.guard[shared:]
        are_opposed = first and second and first[0] is smt.not_(second[0])
        memory = earlier.memory.merged(first[0] if are_opposed else smt.all_(first), later.memory)
        return State((*guard, *self._either(guard, first, second)), memory)

    def _either(self, context: Guard, first: Guard, second: Guard) -> Guard:
        """The conjuncts that say that one of two conjunctions holds."""
        smt = self._smt
        for paths in ([first, second], [*self._paths(first), *self._paths(second)]):
            if len(paths := self._joined(paths)) == 1:
                return paths[0]
        if not isinstance(either := smt.or_(smt.all_(first), smt.all_(second)), TermNode):
            return ()
        self.alternatives[either] = paths if len(paths) <= _MOST_PATHS else [first, second]
        self.contexts[either] = context
        return (either,)

    def _paths(self, conjuncts: Guard) -> list[Guard]:
        """A conjunction as several that have no conjunct from a merge, if those are few."""
        choices = [self.alternatives.get(each, [(each,)]) for each in conjuncts]
        if math.prod(map(len, choices)) > _MOST_PATHS:
            return [conjuncts]
        return [sum(parts, ()) for parts in product(*choices)]

    def _joined(self, paths: Iterable[Guard]) -> list[Guard]:
        """The same disjunction, with one path for each two that differ only in their last test."""
        joined: dict[Guard, None] = {}
        for path in paths:
            while path and (twin := (*path[:-1], self._smt.not_(path[-1]))) in joined:
                del joined[cast(Guard, twin)]
                path = path[:-1]
            joined[path] = None
        return list(joined)
