"""Worker processes. A lane does one job at a time, and a job that nobody waits for is killed."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable

from casewright.core import limits

_MOST_LANES = 10
_PATIENCE = 0.1
"""Seconds between looks at whether the page still waits."""
_ANSWER_BYTES = 10 * limits.UNPACKED_BYTES


class Lane:
    def __init__(self) -> None:
        self.busy = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

    async def _started(self) -> asyncio.subprocess.Process:
        if not self._process or self._process.returncode is not None:
            # With -P, no file of the user's can be imported in the place of a module.
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "casewright.workbench.worker", self._scratch.name),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                limit=_ANSWER_BYTES,
                start_new_session=True,
            )
        return self._process

    async def run(
        self, job: object, is_left: Callable[[], Awaitable[bool]]
    ) -> AsyncIterator[bytes]:
        """Lines of JSON: any number with `progress`, and then the answer."""
        async with self.busy:
            process, is_done = await self._started(), False
            assert process.stdin and process.stdout
            try:
                process.stdin.write(f"{json.dumps(job)}\n".encode())
                while not (is_done or await is_left()):
                    with contextlib.suppress(TimeoutError):
                        if not (
                            line := await asyncio.wait_for(process.stdout.readline(), _PATIENCE)
                        ):
                            yield b'{"error": "the worker stopped; memory may have run out"}\n'
                            return
                        is_done = not line.startswith(b'{"progress"')
                        yield line
            finally:
                if not is_done:
                    self.kill()

    def kill(self) -> None:
        """With the solver that the worker may have started, where there are process groups."""
        process, self._process = self._process, None
        with contextlib.suppress(ProcessLookupError):
            if process and sys.platform == "win32":
                process.kill()
            elif process:
                os.killpg(process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._scratch.cleanup()


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[str, Lane] = {}
        """The one that was used last comes last."""

    def __getitem__(self, name: str) -> Lane:
        lane = self._lanes.pop(name, None) or Lane()
        idle = [name for name, each in self._lanes.items() if not each.busy.locked()]
        for each in idle[: max(0, len(self._lanes) + 1 - _MOST_LANES)]:
            self._lanes.pop(each).close()
        self._lanes[name] = lane
        return lane

    def close(self) -> None:
        for each in self._lanes.values():
            each.close()
