"""A temporary folder and the processes that work in it, none of which outlives this process."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from casewright.runtime import reaper
from casewright.runtime.json_worker import JsonWorker

_running: set[int] = set()
"""The leaders of the process groups of all workspaces."""


class Workspace:
    """A temporary folder with its processes. `close` ends both, or the `reaper` if we die first.

    So SIGTERM needs no handler, which would have to wait for a solver's native code to return.
    """

    def __init__(self) -> None:
        self._reaper = JsonWorker(
            "-I", "-S", reaper.__file__, stdout=subprocess.DEVNULL, start_new_session=True
        )
        self._leaders: list[int] = []
        self.folder = Path(tempfile.mkdtemp(prefix="casewright-"))
        self._reaper.send(str(self.folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def adopt(self, leader: int) -> None:
        """Takes charge of a process that was started with `start_new_session`."""
        self._reaper.send(leader)
        self._leaders.append(leader)
        _running.add(leader)

    @contextlib.contextmanager
    def running(self, command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[Any]"]:
        """A new process, which is killed at the end of the block with all that it has started."""
        with subprocess.Popen(command, start_new_session=True, **options) as process:
            try:
                self.adopt(process.pid)
                yield process
            finally:
                self._kill()

    def end(self, leader: int) -> None:
        """Kills an adopted process with all that it has started."""
        reaper.kill_group(leader)
        self._leaders.remove(leader)
        _running.discard(leader)

    def _kill(self) -> None:
        while self._leaders:
            self.end(self._leaders[-1])

    def close(self) -> None:
        self._kill()
        shutil.rmtree(self.folder, ignore_errors=True)
        self._reaper.kill()


def kill_all() -> None:
    """Kills the processes of every workspace. Ctrl-C does not reach them, in their own sessions."""
    for leader in [*_running]:
        reaper.kill_group(leader)
