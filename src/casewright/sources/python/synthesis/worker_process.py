"""Runs the user's code in another process, in a scratch folder, for a limited time."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from casewright.runtime.clock_deadline import ClockDeadline
from casewright.runtime.subprocesses import FINISHED, run_in_subprocess
from casewright.sources.python.synthesis.jobs import IMPORT_SECONDS, REFUSED, Job

WorkerAnswers = tuple[list[Any], str | None]
HUNG = "it hung, and its process was ended"
_STARTUP = {
    *("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "HOME"),
    *("SYSTEMROOT", "APPDATA", "USERPROFILE", "COMSPEC", "PATHEXT"),
}
"""The variables by which Python finds its libraries. A worker gets no others."""


class Workers(NamedTuple):
    """How the caller wants jobs run: `run` is like `run_job`, and `map` may work in parallel."""

    run: Callable[[Job, float, Mapping[str, str]], WorkerAnswers]
    map: Callable[..., Iterable[Any]]


def run_job(job: Job, seconds: float, variables: Mapping[str, str]) -> WorkerAnswers:
    """The answers that the worker gave, and how it failed if it did.

    The time runs from its first answer. Until then it is importing, which has a limit of its own.
    """
    environment = {name: value for name, value in os.environ.items() if name in _STARTUP}
    environment |= {"OPENBLAS_NUM_THREADS": "1", **variables}
    wait = partial(_wait, seconds=seconds)
    module = f"{__package__}.worker.main"
    return run_in_subprocess(module, job, wait, environment=environment, in_scratch=True)


def _wait(process: "subprocess.Popen[Any]", answer: Path, seconds: float) -> str | None:
    deadline, started = ClockDeadline(IMPORT_SECONDS + 5), False
    while not deadline.passed:
        with suppress(subprocess.TimeoutExpired):
            status = process.wait(0.05)
            if os.name == "posix" and status == -signal.SIGSYS:
                return REFUSED
            return None if status == FINISHED else f"its process ended abruptly (status {status})"
        if not started and answer.stat().st_size:
            deadline, started = ClockDeadline(seconds), True
    return HUNG
