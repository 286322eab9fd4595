"""Raises Python's recursion limit for a block. It has one limit, which all threads share."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_limits: list[int] = []
"""The limit as it was, and then each that is still needed."""


@contextmanager
def recursion_limit(depth: int) -> Iterator[None]:
    with _lock:
        _limits.extend([depth] if _limits else [sys.getrecursionlimit(), depth])
        sys.setrecursionlimit(raised := max(sys.getrecursionlimit(), depth))
    try:
        yield
    finally:
        with _lock:
            del _limits[_limits.index(depth, 1)]
            if sys.getrecursionlimit() <= max(raised, *_limits):  # A program may set its own.
                sys.setrecursionlimit(max(_limits))
            if not _limits[1:]:
                _limits.clear()
