"""Shows on standard error how far a long run has come."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0
"""A run that ends sooner shows nothing."""
_LOG_SECONDS = 10.0
"""Between lines, where standard error is not a terminal."""


class _ProgressThread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self._done = self._total = 0

    def update(self, done: int, total: int) -> None:
        self._done, self._total = done, total

    def run(self) -> None:
        if not sys.stderr.isatty():
            while not self.finished.wait(_LOG_SECONDS):
                done = f"{self._done} of {self._total} done" if self._total else "reading"
                print(done, file=sys.stderr, flush=True)
        elif not self.finished.wait(_QUIET_SECONDS):
            self._animate()

    def _animate(self) -> None:
        from rich import progress
        from rich.console import Console

        columns = progress.SpinnerColumn(), progress.BarColumn(), progress.MofNCompleteColumn()
        console = Console(stderr=True)
        with progress.Progress(*columns, console=console, transient=True) as bar:
            console.show_cursor()  # SIGTERM would leave it hidden.
            task = bar.add_task("", total=None)
            while not self.finished.wait(0.1):
                bar.update(task, completed=self._done, total=self._total or None)


@contextmanager
def progress_display() -> Iterator[Callable[[int, int], None]]:
    """Show progress during the block. It gives the function to call with `done` and `total`."""
    display = _ProgressThread()
    display.start()
    try:
        yield display.update
    finally:
        display.finished.set()
        display.join()
