"""A worker process that takes a line of JSON, and answers with one within a time limit."""

import json
import os
import queue
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any


class JsonWorker:
    """A lasting Python process, to which each request and answer is one line of JSON."""

    def __init__(self, *arguments: str, **options: Any) -> None:
        """Starts Python with these arguments. The `options` are those of `Popen`."""
        options = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, **options}
        self._process = Popen([sys.executable, *arguments], text=True, **options)
        self.parent_id = os.getpid()
        """A fork of this process inherits the object, but must leave the worker alone."""
        self._lines = queue.SimpleQueue[str]()
        if self._process.stdout:  # Only a thread can wait on a pipe with a timeout on Windows.
            threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put("")

    def send(self, message: object) -> None:
        """Writes a message as one line. If the worker has died, `receive` will show it."""
        with suppress(OSError):
            print(json.dumps(message), file=self._process.stdin, flush=True)

    def receive(self, seconds: float | None) -> Any:
        """The worker's next answer, or None if it dies or takes longer than `seconds`."""
        with suppress(queue.Empty):
            if (line := self._lines.get(timeout=seconds)).endswith("\n"):
                return json.loads(line)
        return None

    def kill(self) -> None:
        if self.parent_id == os.getpid():
            assert self._process.stdin
            self._process.kill()
            self._process.wait()
            with suppress(OSError):
                self._process.stdin.close()
