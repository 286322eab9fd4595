"""Counts the work of searches, so that a limit ends one at the same step under any load.

Work is stated in the microseconds that it takes on an idle core of the machine that
docs/performance.md names. Each search calls `spend` with its own steps times their cost there.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True)
class WorkCounter:
    microseconds: int = 0
    clock_struck: bool = False
    """Whether the clock has ended a search whose work had not. The result may then vary."""


_counter = ContextVar[WorkCounter]("work")


def current_counter() -> WorkCounter:
    if not (counter := _counter.get(None)):
        _counter.set(counter := WorkCounter())
    return counter


def spend(microseconds: float) -> None:
    """Count some work against every deadline that is running."""
    current_counter().microseconds += int(microseconds)


@contextmanager
def counted_apart() -> Iterator[WorkCounter]:
    """A counter of its own for some work, which outer deadlines do not see.

    Whatever is cached beyond one subject has to be worked out like this. Otherwise a subject would
    have more or less time left, depending on which others its process had handled.
    """
    outer, token = current_counter(), _counter.set(counter := WorkCounter())
    try:
        yield counter
    finally:
        _counter.reset(token)
        outer.clock_struck |= counter.clock_struck
