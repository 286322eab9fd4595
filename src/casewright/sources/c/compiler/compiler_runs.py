"""Runs the real compiler, and leaves nothing behind if a signal ends the build."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from casewright.sources.c.compiler.command_line import CommandLine, response_file
from casewright.sources.c.compiler.process_exit import die_by

Run = subprocess.CompletedProcess[bytes]
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_LONGEST_COMMAND = 30_000
"""In characters. Windows allows little more."""


class CompilerRuns:
    """The runs of the compiler for one command, and their scratch folder."""

    scratch: Path

    def __init__(self, command: CommandLine, *, owns_process: bool = False) -> None:
        """Only `casewright cc` owns its process, and so may handle its signals."""
        self._command, self._signals = command, _SIGNALS if owns_process else ()
        self._child: subprocess.Popen[bytes] | None = None
        reads_input = any(source.name == "-" for source in command.sources)
        self._input = sys.stdin.buffer.read() if reads_input else None
        outputs = {Path(command.output_of(source)) for source in command.sources}
        self._provisional = {output: _version_of(output) for output in outputs}

    def __enter__(self) -> Self:
        self.scratch = Path(tempfile.mkdtemp(prefix="casewright-cc-"))
        for number in (getattr(signal, name) for name in self._signals if hasattr(signal, name)):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._stop)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        for output, before in self._provisional.items():
            if _version_of(output) not in (before, None):
                output.unlink()

    def keep_outputs(self) -> None:
        """Until this, what is written may lack probes or notes, and `make` must not find it."""
        self._provisional = {}

    def _stop(self, number: int, _frame: object) -> None:
        # This raises nothing, since an exception in a callback of libclang would be lost.
        if self._child:
            with contextlib.suppress(OSError):
                os.kill(self._child.pid, number)
                os.waitpid(self._child.pid, 0)
        self.__exit__()
        die_by(number)

    def original(self, added: Sequence[str] = (), *, shown: bool = True) -> Run:
        """Run the user's own command, with anything that is `added` to its end."""
        return self._run([*self._command.as_given, *added], None if shown else subprocess.PIPE)

    def captured(self, arguments: Sequence[str]) -> Run:
        """Run the compiler with other arguments, and show nothing."""
        if sum(map(len, arguments)) > _LONGEST_COMMAND:
            (path := self.scratch / "arguments").write_bytes(response_file(arguments))
            arguments = [f"@{path}"]
        return self._run([*self._command.compiler, *arguments], subprocess.PIPE)

    def _run(self, words: Sequence[str], output: int | None) -> Run:
        source = None if self._input is None else subprocess.PIPE
        # The descriptors of make's job server stay open, for `-flto=jobserver`.
        self._child = child = subprocess.Popen(
            words, stdin=source, stdout=output, stderr=output, close_fds=False
        )
        printed, errors = child.communicate(self._input)
        self._child = None
        return Run(words, child.returncode, printed, errors)


def _version_of(path: Path) -> tuple[int, int] | None:
    """What changes when a regular file is written. None for anything else."""
    if not os.path.isfile(path) or path.is_symlink():  # noqa: PTH113
        return None
    return (status := path.stat()).st_ino, status.st_mtime_ns
