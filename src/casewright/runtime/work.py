"""Counts the work of searches, so that a limit ends one at the same step under any load.

Work is stated in the microseconds that it takes on an idle core of the machine that
docs/performance.md names. Each search calls `spend` with its own steps times their cost there.
`benchmarks/counted_work.py` shows how well the two agree.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(eq=False, slots=True, weakref_slot=True)
class WorkCounter:
    microseconds: int = 0
    set_aside: int = 0
    """The microseconds that were counted against accounts instead."""
    solver_seconds: float = 0.0
    """The CPU time that solvers have really taken in other processes. Only the backstop uses it."""
    clock_struck: bool = False
    """Whether the clock or the memory has limited a search, so that the result may vary."""
    is_closed: bool = False
    """Whether its block has ended, so that a solver may forget the queries that were put in it."""

    @property
    def cpu_seconds(self) -> float:
        return time.process_time() + self.solver_seconds

    def take_clock_struck(self) -> bool:
        """`clock_struck`, for a caller that reports it. Outer counters then do not learn of it."""
        struck, self.clock_struck = self.clock_struck, False
        return struck


_counter = ContextVar[WorkCounter]("work")


def current_counter() -> WorkCounter:
    if not (counter := _counter.get(None)):
        _counter.set(counter := WorkCounter())
    return counter


def spend(microseconds: float) -> None:
    """Count some work against every deadline that is running."""
    (_counter.get(None) or current_counter()).microseconds += int(microseconds)


@contextmanager
def counted_apart() -> Iterator[WorkCounter]:
    """A counter of its own for some work, which outer deadlines do not see. Z3 starts afresh in it.

    Whatever is cached beyond one subject has to be worked out like this. Otherwise a subject would
    have more or less time left, depending on which others its process had handled.
    """
    outer, token = current_counter(), _counter.set(counter := WorkCounter())
    try:
        yield counter
    finally:
        _counter.reset(token)
        counter.is_closed = True
        outer.clock_struck |= counter.clock_struck
