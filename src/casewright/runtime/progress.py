"""Lets work at any depth say how far it has come. Nothing is noted unless someone is watching."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Stage:
    """A part of the work, which has `done` of its `total` steps. A total of 0 is not known."""

    def __init__(self, title: str, total: int = 0, unit: str = "") -> None:
        self.title, self.total, self.unit = title, total, unit
        self.done = self.searches = 0
        self.search_seconds_left: Callable[[], float] = lambda: 0.0
        """What the latest of its searches has left of the time limit."""


_stages = ContextVar[list[Stage] | None]("stages", default=None)


@contextmanager
def watched_stages() -> Iterator[list[Stage]]:
    """The stages that are under way in the block, outermost first. Another thread may read it."""
    token = _stages.set(stages := list[Stage]())
    try:
        yield stages
    finally:
        _stages.reset(token)


@contextmanager
def stage(title: str, total: int = 0, unit: str = "") -> Iterator[Stage]:
    """A stage that lasts for the block. Steps without a `unit` are shown as a percentage."""
    stages = _stages.get()
    stages = [] if stages is None else stages
    stages.append(current := Stage(title, total, unit))
    try:
        yield current
    finally:
        stages.remove(current)


def tracked(items: Collection[T], title: str, unit: str) -> Iterator[T]:
    """The items, as the steps of a stage."""
    with stage(title, len(items), unit) as current:
        for item in items:
            yield item
            current.done += 1


def note_search(seconds_left: Callable[[], float]) -> None:
    """Say that a search has begun whose steps cannot be foreseen, but whose time is limited."""
    if stages := _stages.get():
        stages[-1].search_seconds_left = seconds_left
        stages[-1].searches += 1
