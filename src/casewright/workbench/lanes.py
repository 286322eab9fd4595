"""Worker processes. A lane does one job at a time, and a job that nobody waits for is killed."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

from casewright.core import limits
from casewright.runtime.workspace import Workspace

_MOST_IDLE = 20
_PATIENCE = 0.1
"""Seconds between looks at whether the page still waits."""
_ANSWER_BYTES = 10 * limits.UNPACKED_BYTES


IsLeft = Callable[[], Awaitable[bool]]
"""Whether the page has stopped waiting."""


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process, workspace: Workspace) -> None:
        self.process, self._workspace = process, workspace

    @classmethod
    async def start(cls) -> "_Worker":
        workspace = Workspace()
        # With -P, no file of the user's can be imported in the place of a module.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "casewright.workbench.worker"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(workspace.folder)},
            limit=_ANSWER_BYTES,
            start_new_session=True,
        )
        workspace.adopt(process.pid)
        return cls(process, workspace)

    async def lines(self, job: object, is_left: IsLeft) -> AsyncIterator[bytes]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{json.dumps(job)}\n".encode())
        while not await is_left():
            with contextlib.suppress(TimeoutError):
                yield await asyncio.wait_for(self.process.stdout.readline(), _PATIENCE)

    def kill(self) -> None:
        """With the solver that it may have started."""
        self._workspace.close()


class Lanes:
    def __init__(self) -> None:
        self._idle: dict[str, _Worker] = {}
        """By lane. The one that was used last comes last."""
        self._busy: set[_Worker] = set()

    async def run(self, lane: str, job: object, is_left: IsLeft) -> AsyncIterator[bytes]:
        """Lines of JSON: any number with `progress`, and then the answer."""
        self._busy.add(worker := self._idle.pop(lane, None) or await _Worker.start())
        answer = b'{"error": "the worker stopped; memory may have run out"}\n'
        try:
            async for line in worker.lines(job, is_left):
                if not line.startswith(b'{"progress"'):
                    answer = line or answer
                    if line:
                        self._rest(lane, worker)
                    break
                yield line
        finally:
            if worker in self._busy:
                self._busy.remove(worker)
                worker.kill()
        yield answer

    def _rest(self, lane: str, worker: _Worker) -> None:
        self._busy.discard(worker)
        spare = [
            self._idle.pop(each)
            for each in (lane, *[*self._idle][:-_MOST_IDLE])
            if each in self._idle
        ]
        self._idle[lane] = worker
        for each in spare:
            each.kill()

    def release(self, prefix: str) -> None:
        """Ends the idle workers of the lanes whose names start so."""
        for lane in [each for each in self._idle if each.startswith(prefix)]:
            self._idle.pop(lane).kill()

    def close(self) -> None:
        self.release("")
        while self._busy:
            self._busy.pop().kill()
