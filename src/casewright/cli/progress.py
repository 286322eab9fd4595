"""Shows on standard error how far a long run has come, and about how long the rest will take."""

import itertools
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from casewright.formats.text_escaping import inert, width
from casewright.runtime.progress import Stage, watched_stages

_TICK_SECONDS = 0.2
_QUIET_SECONDS = 1.0
"""A run that ends sooner shows nothing."""
_LOG_SECONDS = 10.0
"""Before the first line, where standard error is not a terminal. Each pause is then longer."""
_LONGEST_LOG_PAUSE = 120.0
_LEAST_STEPS, _LEAST_SECONDS = 2, 1.0
"""What must have been watched before the rest is estimated."""


class ProgressText:
    """Words the state of the stages. Its estimates rest on the states that it was given before."""

    def __init__(self) -> None:
        self._counted: Stage | None = None
        self._samples: list[tuple[float, int]] = []
        """When the counted stage was first seen to have each number of steps done."""

    def at(self, now: float, stages: Sequence[Stage]) -> str:
        counted = next((s for s in stages if s.total > 1 and s.done < s.total), None)
        parts = [_share_done(counted)] if counted else []
        if counted and (seconds := self._seconds_left(now, counted)):
            parts.append(f"about {_duration(seconds)} left")
        elif seconds := (inner := stages[-1]).search_seconds_left():
            parts.append(f"search {inner.searches} may take {_duration(seconds)} more")
        return f"{(counted or stages[-1]).title}: {', '.join(parts) or 'working'}"

    def _seconds_left(self, now: float, stage: Stage) -> float | None:
        """The estimate at the pace of the later steps, since workers may have joined."""
        if stage is not self._counted:
            self._counted, self._samples = stage, [(now, stage.done)]
        elif stage.done != self._samples[-1][1]:
            self._samples.append((now, stage.done))
        samples, done = self._samples, self._samples[-1][1]
        if done - samples[0][1] < _LEAST_STEPS or now - samples[0][0] < _LEAST_SECONDS:
            return None
        then, done_then = samples[max(0, len(samples) // 2 - 1)]
        return (now - then) / (done - done_then) * (stage.total - done)


def _share_done(stage: Stage) -> str:
    if stage.unit:
        return f"{stage.done:,} of {stage.total:,} {stage.unit}"
    return f"{100 * stage.done // stage.total}%"


def _duration(seconds: float) -> str:
    """A time that is rounded up, and no finer than an estimate deserves."""
    if seconds > 5400:
        return f"{seconds / 3600:.1f} h"
    if seconds > 90:
        return f"{math.ceil(seconds / 60)} min"
    return f"{math.ceil(seconds) if seconds < 10 else 5 * math.ceil(seconds / 5)} s"


def _log(lines: Iterator[tuple[float, str]]) -> None:
    due = pause = _LOG_SECONDS
    for seconds, line in lines:
        if seconds >= due:
            print(line, file=sys.stderr, flush=True)
            due = seconds + (pause := min(1.5 * pause, _LONGEST_LOG_PAUSE))


def _animate(lines: Iterator[tuple[float, str]]) -> None:
    """Draw each line over the last, and at the end leave the row blank."""
    drawn, spinner = 0, itertools.cycle("|/-\\")
    for line in (f"{next(spinner)} {line}" for seconds, line in lines if seconds >= _QUIET_SECONDS):
        room = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        while width(line) > room:
            line = line[:-1]
        sys.stderr.write(f"\r{line}{' ' * (min(drawn, room) - width(line))}")
        sys.stderr.flush()
        drawn = width(line)
    if drawn:
        print(f"\r{' ' * drawn}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def progress_display(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show progress during the block. It gives the function that the API takes as `progress`."""
    finished, start, text = threading.Event(), time.monotonic(), ProgressText()

    def lines() -> Iterator[tuple[float, str]]:
        while not finished.wait(_TICK_SECONDS):
            seconds = time.monotonic() - start
            yield seconds, inert(text.at(seconds, [*stages]))

    def update(done: int, total: int) -> None:
        if total != stages[0].total or done < stages[0].done:  # Another pass over the subjects.
            stages[0] = Stage(title, total, "done")
        stages[0].done = done

    with watched_stages() as stages:
        stages.append(Stage(title))
        show = _animate if sys.stderr.isatty() else _log
        (thread := threading.Thread(target=show, args=[lines()], daemon=True)).start()
        try:
            yield update
        finally:
            finished.set()
            thread.join()
