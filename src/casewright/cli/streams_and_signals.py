"""Guards the command's standard streams against write errors, and handles Ctrl-C."""

import contextlib
import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, NoReturn, TextIO


class _TolerantStream(io.RawIOBase):
    """A standard stream that notes its first error and drops the rest, so that the run goes on."""

    def __init__(self, stream: TextIO | None) -> None:
        self.error: OSError | None = None
        self._stream = stream
        """The real stream. None if it was closed when the command started."""

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def fileno(self) -> int:
        if self._stream is None:
            raise OSError(errno.EBADF, "it is closed")
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        if data and not self.error:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                self.error = error
        return len(data)

    def as_text(self) -> TextIO:
        if self._stream and self._stream.isatty():  # A Windows console takes no plain bytes.
            return self._stream
        encoding, errors = (getattr(self._stream, name, None) for name in ("encoding", "errors"))
        return io.TextIOWrapper(io.BufferedWriter(self), encoding, errors, line_buffering=True)


def _on_interrupt(number: int, frame: object) -> NoReturn:
    from casewright.runtime.workspace import kill_all

    kill_all()  # Or the threads that wait for those processes would hold up the exit.
    raise KeyboardInterrupt


@contextlib.contextmanager
def guarded_process() -> Iterator[None]:
    """Guard the streams and Ctrl-C in the block. Exit with 2 if standard output failed."""
    output = _TolerantStream(sys.stdout)
    sys.stdout, sys.stderr = output.as_text(), _TolerantStream(sys.stderr).as_text()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_interrupt)
    try:
        yield
    finally:
        sys.stdout.flush()
        if output.error:
            message = f"error[file]: cannot write to standard output: {output.error.strerror}"
            print(message, file=sys.stderr)
            sys.exit(2)


def exit_if_output_failed() -> None:
    """Exit with 2 now if standard output failed, for a command that runs until it is stopped."""
    output = getattr(sys.stdout.buffer, "raw", None)
    if isinstance(output, _TolerantStream) and output.error:
        sys.exit(2)
