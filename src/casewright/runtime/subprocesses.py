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


def run_apart(
    module: str,
    job: object,
    wait: Callable[["subprocess.Popen[Any]", Path], T],
    *,
    environment: Mapping[str, str] | None = None,
    in_scratch: bool = False,
) -> tuple[list[Any], T]:
    """The `main` of `module` has to `serve`. It lives until `wait`, given it and its file, ends."""
    with Workspace() as workspace:
        question, answer = workspace.folder / "job", workspace.folder / "answers"
        question.write_bytes(pickle.dumps(job))
        answer.touch()
        program = f"from {module} import main; main()"
        command = [sys.executable, "-P", "-c", program, str(question), str(answer)]
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        folder = workspace.folder if in_scratch else None
        with workspace.running(command, cwd=folder, env=environment, **streams) as process:
            ending = wait(process, answer)
        answers = []
        with answer.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                answers.append(pickle.load(file))
    return answers, ending


def serve(answers: Callable[[Any], Iterable[object]]) -> NoReturn:
    question, answer = map(Path, sys.argv[1:])
    with answer.open("wb", buffering=0) as file:
        for each in answers(pickle.loads(question.read_bytes())):
            file.write(pickle.dumps(each))
    os._exit(FINISHED)  # The user's threads and exit handlers have no say.
