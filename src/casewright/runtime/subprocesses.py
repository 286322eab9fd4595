"""Runs a job in a Python of its own, so that a hang or a crash costs only its later answers."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from casewright.runtime.workspace import Workspace

T = TypeVar("T")
FINISHED = 77
"""The exit status of a worker that gave all its answers."""


def run_in_subprocess(
    module: str,
    job: object,
    wait: Callable[["subprocess.Popen[Any]", Path], T],
    *,
    environment: Mapping[str, str] | None = None,
    in_scratch: bool = False,
) -> tuple[list[Any], T]:
    """Runs the `main` of `module`, which must `serve`. Returns its answers, and what `wait` did.

    `wait` gets the process and its file of answers. The process is killed when `wait` returns.
    """
    with Workspace() as workspace:
        job_file, answer_file = workspace.folder / "job", workspace.folder / "answers"
        job_file.write_bytes(pickle.dumps(job))
        answer_file.touch()
        program = f"from {module} import main; main()"
        command = [sys.executable, "-P", "-c", program, str(job_file), str(answer_file)]
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        folder = workspace.folder if in_scratch else None
        with workspace.running(command, cwd=folder, env=environment, **streams) as process:
            ending = wait(process, answer_file)
        answers = []
        with answer_file.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                answers.append(pickle.load(file))
    return answers, ending


def serve(answers_to: Callable[[Any], Iterable[object]]) -> NoReturn:
    """The worker's side: reads the job, writes each answer as it comes, and exits."""
    job_file, answer_file = map(Path, sys.argv[1:])
    with answer_file.open("wb", buffering=0) as file:
        for answer in answers_to(pickle.loads(job_file.read_bytes())):
            file.write(pickle.dumps(answer))
    os._exit(FINISHED)  # The user's threads and exit handlers have no say.
