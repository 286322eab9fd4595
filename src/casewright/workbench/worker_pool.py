"""The workbench's worker processes. Each does one job at a time, and dies if it is abandoned."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Self

from casewright.core import limits
from casewright.runtime.workspace import Workspace

_MOST_IDLE = 20
_POLL_SECONDS = 0.1
_ANSWER_BYTES = 10 * limits.UNPACKED_BYTES

IsAbandoned = Callable[[], Awaitable[bool]]
"""Whether the page has stopped waiting for a job, or the server is stopping."""


class _WorkbenchWorker:
    """A worker that asyncio reads. A `JsonWorker` would block, and not kill what it starts."""

    def __init__(self, process: asyncio.subprocess.Process, workspace: Workspace) -> None:
        self.process, self._workspace = process, workspace

    @classmethod
    async def start(cls) -> Self:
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

    async def lines(self, job: object, is_abandoned: IsAbandoned) -> AsyncIterator[bytes]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(f"{json.dumps(job)}\n".encode())
        while not await is_abandoned():
            with contextlib.suppress(TimeoutError):
                yield await asyncio.wait_for(self.process.stdout.readline(), _POLL_SECONDS)

    def kill(self) -> None:
        """Kill the process, and the solver that it may have started."""
        self._workspace.close()


class WorkerPool:
    """Runs jobs in named workers, which stay alive between jobs to keep their results."""

    def __init__(self) -> None:
        self._idle: dict[str, _WorkbenchWorker] = {}
        """The idle workers, by the page's names. The one that was used last comes last."""
        self._busy: set[_WorkbenchWorker] = set()

    async def run(self, name: str, job: object, is_abandoned: IsAbandoned) -> AsyncIterator[bytes]:
        """Run a job in the named worker. Yields lines of JSON: any `progress`, then the answer."""
        self._busy.add(worker := self._idle.pop(name, None) or await _WorkbenchWorker.start())
        answer = b'{"error": "the workbench was stopped"}\n'
        try:
            async for line in worker.lines(job, is_abandoned):
                if not line.startswith(b'{"progress"'):
                    answer = line or b'{"error": "the worker stopped; memory may have run out"}\n'
                    if line:
                        self._keep_idle(name, worker)
                    break
                yield line
        finally:
            if worker in self._busy:
                self._busy.remove(worker)
                worker.kill()
        yield answer

    def _keep_idle(self, name: str, worker: _WorkbenchWorker) -> None:
        self._busy.discard(worker)
        for surplus in {name, *[*self._idle][:-_MOST_IDLE]} & self._idle.keys():
            self._idle.pop(surplus).kill()
        self._idle[name] = worker

    def release(self, prefix: str) -> None:
        """Kill the idle workers whose names start with `prefix`."""
        for name in [name for name in self._idle if name.startswith(prefix)]:
            self._idle.pop(name).kill()

    def close(self) -> None:
        self.release("")
        while self._busy:
            self._busy.pop().kill()
