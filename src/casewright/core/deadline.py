"""A time limit that the steps of one search share."""

from __future__ import annotations

import time


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    def expire(self) -> None:
        self._end = 0.0

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, which leaves the rest of the time for later steps."""
        return Deadline(self.remaining * fraction)


class Clock:
    """Gives each stage of some work the same time, until it is stopped."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._current = seconds, Deadline(seconds)

    def restart(self) -> Deadline:
        self._current = Deadline(self._seconds)
        return self._current

    def stop(self) -> None:
        """From another thread."""
        self._seconds = 0
        self._current.expire()
