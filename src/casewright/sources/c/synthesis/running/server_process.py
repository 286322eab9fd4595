"""The process that runs scripts on one build of a unit."""

import os
import select
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from casewright.runtime.workspace import Workspace
from casewright.sources.c.compiler.preprocessing import first_error
from casewright.sources.c.synthesis.running.compilation import Unrunnable
from casewright.sources.c.synthesis.running.confinement import Filters, environment, fixed_addresses
from casewright.sources.c.synthesis.running.encoding import blob, words
from casewright.sources.c.synthesis.running.line_finder import LineFinder
from casewright.sources.c.synthesis.running.responses import Response, read_response

_LONGEST_SILENCE = 60
"""In seconds. The server has its own limits, but the code may disarm them."""
_ROOM_IN_PIPE = 8192
"""Linux gives a pipe two pages at least."""
_SECONDS_TO_END = 1
_LARGEST_MESSAGE = 32 << 20
_LOST = Response(b"crash", b"it destroys the process that runs it")
_SANITIZER_OPTIONS = (
    *("handle_segv=0", "handle_sigbus=0", "handle_sigfpe=0"),  # The server has its own handlers.
    *("malloc_context_size=0", "quarantine_size_mb=32"),
    *("detect_odr_violation=0", "protect_shadow_gap=0"),
)


class Conditions(NamedTuple):
    """How a script is run. The server reads these in this order."""

    is_observed: bool = False
    """Whether memory is copied around each call."""
    most_steps: int = 5_000_000
    """How much work it may take. By default that is as much as a test may."""
    fill: int = 0xFE
    """The byte that uninitialised memory holds. GCC's pattern for variables is the same."""
    environment: int = 0
    """Decides the time and random numbers."""
    mutant: int = 0


def request(conditions: Conditions, script: bytes, *, is_restorable: bool) -> bytes:
    """Unless the state `is_restorable`, the next run gets a new process."""
    return blob(words(*conditions, not is_restorable) + script)


class ServerProcess:
    """It is started at once, and again whenever the code has destroyed it."""

    def __init__(
        self, program: Path, library: Path, workspace: Workspace, filters: Filters
    ) -> None:
        self._library, self._workspace = library, workspace
        self._command = [program, library, *filters]
        self.lines = LineFinder(library)
        self._start()

    def _start(self) -> None:
        (folder := self._library.with_suffix(".folder")).mkdir(exist_ok=True)
        errors = self._library.with_suffix(".errors")
        try:
            with errors.open("wb") as error_file, fixed_addresses():
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=error_file,
                    cwd=folder,
                    env=environment(*_SANITIZER_OPTIONS),
                    start_new_session=True,
                )
        except OSError as error:
            reason = f"this machine cannot run what its compiler builds: {error.strerror}"
            raise Unrunnable(reason) from error
        self._workspace.adopt(self._process.pid)
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._responses = self._process.stdin, self._process.stdout.fileno()
        self._received = b""
        self._poll = select.poll()
        self._poll.register(self._responses, select.POLLIN)
        if self._receive() is None:
            self._stop()
            raise Unrunnable(f"its program does not start: {first_error(errors.read_bytes())}")

    def _stop(self) -> None:
        """End it, by closing its input if that is enough."""
        with suppress(BrokenPipeError):
            self._requests.close()
        self._poll.poll(1000 * _SECONDS_TO_END)
        self._workspace.end(self._process.pid)
        with self._process:
            self._process.wait()

    def close(self) -> None:
        if self._process.returncode is None:
            self._stop()
        self.lines.close()

    def answers(self, requests: Sequence[bytes]) -> list[Response]:
        responses: list[Response] = []
        while len(responses) < len(requests):
            batch = [*_first_batch(requests[len(responses) :])]
            with suppress(BrokenPipeError):
                self._requests.write(b"".join(batch))
                self._requests.flush()
            for _ in batch:
                if (message := self._receive()) is None:
                    responses.append(_LOST)
                    self._stop()
                    self._start()
                    break
                responses.append(read_response(message))
        return responses

    def _receive(self) -> bytes | None:
        """The next message, or None if the server is gone or talks nonsense."""
        if not self._have(8):
            return None
        end = 8 + int.from_bytes(self._received[:8], "little")
        if end > _LARGEST_MESSAGE or not self._have(end):
            return None
        message, self._received = self._received[8:end], self._received[end:]
        return message

    def _have(self, size: int) -> bool:
        while len(self._received) < size:
            is_ready = self._poll.poll(1000 * _LONGEST_SILENCE)
            if not (more := is_ready and os.read(self._responses, 1 << 16)):
                return False
            self._received += more
        return True


def _first_batch(requests: Sequence[bytes]) -> Iterator[bytes]:
    """As many requests as can be written before any response is read, or else one."""
    size = 0
    for each in requests:
        if size and size + len(each) > _ROOM_IN_PIPE:
            return
        size += len(each)
        yield each
