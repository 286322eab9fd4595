"""A time limit that the steps of one search share."""

from __future__ import annotations

import time

CUT_SHORT = "The time limit cut a search short. With more time, the cases and values may differ."
"""The note on a suite whose deadline was `cut_short`."""
_CLOCK_TOLERANCE = 0.005
"""In seconds. The solver has its own clock, and counts in milliseconds."""


class Deadline:
    def __init__(self, seconds: float, *, within: Deadline | None = None) -> None:
        """A deadline `within` another ends no later than that one."""
        self.seconds = min(seconds, within.remaining) if within else seconds
        self._end = time.monotonic() + self.seconds
        self._outer = within
        self.cut_short = False
        """Whether some search stopped at this deadline, or at one within it."""

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def passed(self) -> bool:
        """Whether the time is up. The caller is expected to stop, so this sets `cut_short`."""
        if passed := time.monotonic() >= self._end:
            self.record_cut()
        return passed

    def record_cut(self) -> None:
        """Note that a search stopped for lack of time."""
        self.cut_short = True
        if self._outer:
            self._outer.record_cut()

    def record_no_answer(self) -> None:
        """Note that the solver gave up, which is a cut only if it had used up its time."""
        if self.remaining < _CLOCK_TOLERANCE:
            self.record_cut()

    def expire(self) -> None:
        self._end = 0.0

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, which leaves the rest of the time for later steps."""
        return Deadline(self.remaining * fraction, within=self)


class StageTimer:
    """Gives each stage of some work the same time, until it is stopped."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._current = seconds, Deadline(seconds)

    def restart(self, share: float = 1.0) -> Deadline:
        """The deadline of the next stage, which may get only a `share` of the time."""
        self._current = Deadline(self._seconds * share)
        return self._current

    def stop(self) -> None:
        """Ends this stage and all later ones at once. Another thread may call it."""
        self._seconds = 0
        self._current.expire()
