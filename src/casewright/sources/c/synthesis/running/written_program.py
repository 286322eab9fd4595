"""Builds a file of tests as its user will, and runs it."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from casewright.runtime.workspace import Workspace
from casewright.sources.c.synthesis.running.compilation import Compilers, Recipe, Unrunnable
from casewright.sources.c.synthesis.running.confinement import Filters, environment, fixed_addresses
from casewright.sources.c.synthesis.runs import Fault

EVERY_TEST = ""
"""In place of a name, it has the program run all its tests."""
_STATUS_SIZE = 4
_NEVER_RUN = b"\xff" * _STATUS_SIZE
_UNDEFINED = re.compile(r"(?m)([^\s:]+):(\d+):\d+: runtime error: (.*)")
_BAD_MEMORY = re.compile(r"ERROR: AddressSanitizer: ([\w-]+)")
_PLACE_OR_TOTAL = re.compile(r"(?m)^ +.*?\.c:\d+: |^\d+ of \d+ tests passed$")
"""The place is in a temporary file, whose name would differ from run to run."""
_SECONDS_OF_A_RUN = 120
"""The launcher has a shorter limit, but the code may disarm it."""
_LONGEST_MESSAGE = 200


class Outcome(NamedTuple):
    """What one run of the program has left."""

    fault: Fault | None
    flags: bytes
    printed: str


class WrittenProgram:
    def __init__(
        self, source: Path, recipe: Recipe, options: Sequence[str], compilers: Compilers
    ) -> None:
        """Raises `Unrunnable` if it cannot be built."""
        launcher = compilers.object_file([Path(__file__).with_name("launcher.c.txt")])
        self._path = compilers.new_path()
        compilers.run(recipe, [*options, str(source), str(launcher), "-o", str(self._path), "-lm"])

    def run(
        self, names: Sequence[str], flag_count: int, workspace: Workspace, filters: Filters
    ) -> list[Outcome]:
        """Start it anew for each name. Raises `Unrunnable` if it cannot be started."""
        (folder := self._path.with_suffix(".folder")).mkdir(exist_ok=True)
        (folder / "results").write_bytes((_NEVER_RUN + bytes(flag_count)) * len(names))
        command = [str(self._path), str(flag_count), *map(str, filters), *names]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with (
            fixed_addresses(),
            workspace.running(command, cwd=folder, env=environment(), **streams) as process,
            suppress(subprocess.TimeoutExpired),
        ):
            process.wait(_SECONDS_OF_A_RUN * len(names))
        results, size, outcomes = (folder / "results").read_bytes(), _STATUS_SIZE + flag_count, []
        if results.startswith(_NEVER_RUN):
            raise Unrunnable("the program of tests does not start")
        for run, name in enumerate(names):
            record, output = results[run * size : (run + 1) * size], folder / (name or "all")
            printed = output.read_text(errors="replace") if output.exists() else ""
            fault = _fault(record[:_STATUS_SIZE], printed)
            outcomes.append(Outcome(fault, record[_STATUS_SIZE:], printed))
        return outcomes


def _fault(wait_status: bytes, printed: str) -> Fault | None:
    if wait_status == _NEVER_RUN:
        return Fault("timeout", "the program of tests has stopped before it")
    if not (status := os.waitstatus_to_exitcode(int.from_bytes(wait_status, sys.byteorder))):
        return None
    if found := _UNDEFINED.search(printed):
        return Fault("undefined-behaviour", found[3], found[1], int(found[2]))
    if found := _BAD_MEMORY.search(printed):
        return Fault(found[1], f"the address sanitizer reports {found[1]}")
    if status == -signal.SIGALRM:
        return Fault("timeout", "it does not finish")
    if status in (-signal.SIGSYS, -signal.SIGXFSZ):
        return Fault("side-effect", "it changes a file, starts a process or uses the network")
    if status < 0:
        return Fault("crash", f"it ends with the signal {signal.strsignal(-status)}")
    report = _PLACE_OR_TOTAL.sub("", printed.partition("FAILED")[2])
    report = " ".join(report.split())[:_LONGEST_MESSAGE]
    return Fault("failed-check", report or f"it ends with the status {status}")
