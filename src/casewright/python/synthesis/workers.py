"""Runs the user's code in another process, in a scratch folder, for a limited time."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from casewright.core.deadline import Deadline
from casewright.python.recording.session import VARIABLE
from casewright.python.synthesis.jobs import FINISHED, IMPORT_SECONDS, Replay, Search


def work(
    job: Search | Replay, seconds: float, setting: Mapping[str, str]
) -> tuple[list[Any], str | None]:
    """The answers that the worker gave, and how it failed if it did.

    The time runs from its first answer. Until then it is importing, which has a limit of its own.
    """
    environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
    environment |= {"OPENBLAS_NUM_THREADS": "1", **setting}
    with tempfile.TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True) as scratch:
        question, answer = Path(scratch, "job"), Path(scratch, "answers")
        question.write_bytes(pickle.dumps(job))
        answer.touch()
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(question), str(answer)]
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, cwd=scratch, env=environment, **streams) as process:
            try:
                failure = _wait(process, answer, seconds)
            finally:
                process.kill()
        answers = []
        with answer.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                answers.append(pickle.load(file))
    return answers, failure


def _wait(process: "subprocess.Popen[Any]", answer: Path, seconds: float) -> str | None:
    deadline, started = Deadline(IMPORT_SECONDS + 5), False
    while not deadline.passed:
        with suppress(subprocess.TimeoutExpired):
            status = process.wait(0.05)
            return None if status == FINISHED else f"its process ended abruptly (status {status})"
        if not started and answer.stat().st_size:
            deadline, started = Deadline(seconds), True
    return "it hung, and its process was ended"
