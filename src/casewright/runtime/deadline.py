"""A limit on the work that the steps of one search share. It is stated in seconds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from casewright.core.diagnostics import Diagnostic
from casewright.runtime.progress import note_search
from casewright.runtime.work import current_counter

CUT_SHORT = "The time limit cut a search short. With more time, the cases and values may differ."
"""The note on a suite whose deadline was `cut_short`."""
_COST_OF_A_CHECK = 5
_BACKSTOP_FACTOR, _BACKSTOP_SECONDS = 10, 20


def backstop_for(seconds: float) -> float:
    """The CPU seconds after which a search is ended, even if its counted work is still less."""
    return _BACKSTOP_FACTOR * seconds + _BACKSTOP_SECONDS


def backstop_warning(subject: str) -> Diagnostic:
    message = f"{subject}: the clock ended a search, or memory was full, "
    message += "so another run may give another result"
    hint = "what is reported still holds; a higher --time-limit also gives the clock longer"
    return Diagnostic("clock", message, hint=hint, severity="warning")


class Deadline:
    def __init__(self, seconds: float, *, within: Deadline | None = None) -> None:
        """A deadline `within` another ends no later than that one."""
        self.seconds = min(seconds, within.remaining) if within else seconds
        self._counter, self._outer = current_counter(), within
        self._start, self._allowed = self._counter.microseconds, self.seconds * 1e6
        self._backstop = self._counter.cpu_seconds + backstop_for(self.seconds)
        self.cut_short = False
        """Whether some search stopped at this deadline, or at one within it."""

    @property
    def remaining(self) -> float:
        return self.work_left / 1e6

    @property
    def work_left(self) -> float:
        """`remaining` in microseconds, the unit of `spend`."""
        if self._outer and not self._outer.remaining:  # It may have been stopped.
            return 0.0
        return max(0.0, self._allowed - (self._counter.microseconds - self._start))

    def affordable(self, cost: float, most: int = 2**31 - 1) -> int:
        """How many steps of this cost use up what is left, as the limit for a solver."""
        return int(min(self.work_left / cost + 1, most))

    @property
    def passed(self) -> bool:
        """Whether the work is used up. The caller is expected to stop, so this sets `cut_short`."""
        self._counter.microseconds += _COST_OF_A_CHECK
        if self.remaining and self._counter.cpu_seconds > self._backstop:
            self.record_backstop()
        if passed := not self.remaining:
            self.record_cut()
        return passed

    def record_cut(self) -> None:
        """Note that a search stopped for lack of time."""
        self.cut_short = True
        if self._outer:
            self._outer.record_cut()

    def record_no_answer(self) -> None:
        """Note that the solver gave up, which is a cut only if it had used up its work."""
        if not self.remaining:
            self.record_cut()

    def record_backstop(self) -> None:
        """End a search that has taken far more CPU time than its work accounts for."""
        self._counter.clock_struck = True
        self.expire()
        self.record_cut()

    def expire(self) -> None:
        self._allowed = 0.0

    def share(self, fraction: float) -> Self:
        """An earlier deadline, which leaves the rest of the work for later steps."""
        return type(self)(self.remaining * fraction, within=self)


class WorkAccount:
    """Some seconds of work, on which searches draw now and then, with other work between them."""

    def __init__(self, seconds: float) -> None:
        self.remaining = seconds

    @contextmanager
    def drawn(self, most: float = math.inf) -> Iterator[Deadline]:
        """A deadline for a block. Its work counts against this account, and nothing outside."""
        counter = current_counter()
        start = counter.microseconds
        try:
            yield Deadline(min(most, self.remaining))
        finally:
            self.remaining = max(0.0, self.remaining - (counter.microseconds - start) / 1e6)
            counter.set_aside += counter.microseconds - start
            counter.microseconds = start


class StageTimer:
    """Gives each stage of some work the same time, until it is stopped."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._current = seconds, Deadline(seconds)

    def restart(self, share: float = 1.0) -> Deadline:
        """The deadline of the next stage, which may get only a `share` of the time."""
        self._current = Deadline(self._seconds * share)
        note_search(lambda: self._current.remaining)
        return self._current

    def stop(self) -> None:
        """Ends this stage and all later ones at once. Another thread may call it."""
        self._seconds = 0
        self._current.expire()
