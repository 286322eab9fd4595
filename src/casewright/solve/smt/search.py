"""The order in which the encodings are tried."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from casewright.core.expressions import (
    Expr,
    constants_in,
    disjunction,
    with_bodies,
)
from casewright.core.values import is_number, leaves_of
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import Found, Impossible, NoValues, replays
from casewright.solve.smt.slots import Room, Slots

if TYPE_CHECKING:
    from casewright.solve.smt.problem import Problem

_SMALL = (Room(2, 2), Room(4, 2), Room(4, 4))
_MEDIUM = (Room(8, 4), Room(4, 2, runs=True), Room(8, 2, runs=True))
_LARGE = tuple(room for n in range(4, 11) for room in (Room(2**n, 2), Room(2, 2**n // 2)))
_FIRST_PROOF_SECONDS = 0.25


class Search:
    """The attempts at one query, from the cheapest on."""

    def __init__(
        self, problem: Problem, checked: Sequence[Expr], unchecked: Sequence[Expr]
    ) -> None:
        self._problem, self._checked, self._all = problem, checked, [*checked, *unchecked]
        self._major = [e for e in self._all if not any(e is minor for minor in problem.minor)]
        self._empty: Slots | None = None
        """The last slots in which there was no solution."""
        self.size = 0

    def steps(self, deadline: Deadline) -> Iterator[Found | Impossible | None]:
        """A proof that runs out of time changes no value, so `deadline` records no cut for it."""
        for room in _SMALL:
            if room.outer == room.inner or (self._empty and self._empty.nested):
                yield self._find(room, deadline.share(0.4))
        yield self._refute(self._major, _briefly(deadline))
        yield self._refute_larger(_briefly(deadline))
        for room in _MEDIUM:
            yield self._find(room, deadline.share(0.3))
            if not room.runs:
                yield self._refute(self._all, _briefly(deadline))
                yield self._refute_larger(_briefly(deadline))
        yield self._refute(self._all, Deadline(deadline.remaining * 0.4))
        # Large collections seldom help unless a large number asks for them.
        numbers = (n for each in constants_in(*with_bodies(self._all)) for n in leaves_of(each))
        largest = 4 * max([4, *(max(n, -n) for n in numbers if is_number(n))])
        for room in (each for each in _LARGE if max(each.outer, each.inner) <= largest):
            if room.outer > room.inner or (self._empty and self._empty.nested):
                yield self._find(room, deadline.share(0.5))

    def _find(self, room: Room, deadline: Deadline) -> Found | Impossible | None:
        found, slots = self._problem.in_room(room, self._all, deadline)
        if not isinstance(found, NoValues):
            return Found(found, room) if replays(self._checked, found) else None
        if found is NoValues.IMPOSSIBLE and slots and not room.runs:
            self._empty = slots
            self.size = max(self.size, min(room.outer, room.inner) if slots.nested else room.outer)
            return Impossible() if slots.exact and not slots.overflows else None
        return None

    def _refute(self, constraints: Sequence[Expr], deadline: Deadline) -> Impossible | None:
        return Impossible() if self._problem.refutes(constraints, deadline) else None

    def _refute_larger(self, deadline: Deadline) -> Impossible | None:
        """Where the constraints themselves bound the sizes, slots have seen everything."""
        if not (self._empty and self._empty.exact):
            return None
        return self._refute([*self._major, disjunction(*self._empty.overflows)], deadline)


def _briefly(deadline: Deadline) -> Deadline:
    return Deadline(min(_FIRST_PROOF_SECONDS, deadline.remaining / 4))
