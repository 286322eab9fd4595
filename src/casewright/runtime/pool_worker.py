"""A process that applies one function to batches of subjects, and ends when its owner does.

The messages are pickles, each after its length. The worker gets the function, and then
the batches. It answers a batch with its results, or with an empty message if anything raised.
An empty message dismisses it.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from casewright.runtime.garbage_collection import collect_seldom

_LENGTH_BYTES = 8


class PoolWorker:
    """The owner's side."""

    def __init__(self) -> None:
        program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", program, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the owner, which then kills the worker.
        )

    def send(self, message: bytes) -> None:
        """Write a message. If the worker has died, `receive` will show it."""
        assert self._process.stdin
        with suppress(OSError):
            _write(self._process.stdin, message)

    def receive(self) -> bytes | None:
        """The next answer, or None if the worker has died."""
        assert self._process.stdout
        return _read(self._process.stdout)

    def dismiss(self) -> None:
        """Let the process end its own children and exit, and wait for that."""
        self.send(b"")
        self._process.wait()

    def kill(self) -> None:
        """End the process. Another thread may call this while one waits for an answer."""
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:  # This closes the pipes, and waits.
            self.kill()


def serve() -> None:
    """The worker's side."""
    collect_seldom()
    signal.signal(signal.SIGINT, lambda number, frame: None)  # Windows has no sessions.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    messages = queue.SimpleQueue[bytes]()

    def listen() -> None:
        while message := _read(requests):
            messages.put(message)
        if message is None:
            os._exit(1)
        messages.put(message)

    threading.Thread(target=listen, daemon=True).start()
    function, work = messages.get(), None
    while batch := messages.get():
        answer = b""
        with suppress(Exception):  # The owner does the batch again, and raises it in its place.
            work = work or pickle.loads(function)
            answer = pickle.dumps([work(subject) for subject in pickle.loads(batch)])
        with suppress(OSError):
            _write(answers, answer)
    gc.freeze()  # Python would collect several times more as it exits.


def _write(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(_LENGTH_BYTES))
    stream.write(message)
    stream.flush()


def _read(stream: IO[bytes]) -> bytes | None:
    header = stream.read(_LENGTH_BYTES)
    message = stream.read(length := int.from_bytes(header))
    return message if (len(header), len(message)) == (_LENGTH_BYTES, length) else None
