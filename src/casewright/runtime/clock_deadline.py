"""A limit in real time, for the steps that run the user's code, whose work cannot be counted."""

from __future__ import annotations

import time

from casewright.runtime.deadline import Deadline


class ClockDeadline(Deadline):
    """What is found within it can depend on the machine's speed and load."""

    def __init__(self, seconds: float, *, within: Deadline | None = None) -> None:
        super().__init__(seconds, within=within)
        self._end = time.monotonic() + self.seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def expire(self) -> None:
        self._end = 0.0
