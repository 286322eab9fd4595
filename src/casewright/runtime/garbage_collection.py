"""Keeps the garbage collector from going over the same living objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_seldom() -> None:
    """Tune the collector for bulk work. This is only for a process that is all casewright's own."""
    gc.set_threshold(500_000, 2, 10)


@contextmanager
def no_collection() -> Iterator[None]:
    """Pause the collector, for work that makes many objects and little garbage."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
