"""The process in which the user's code runs, so that a hang or a crash costs only one case."""

import contextlib
import faulthandler
import importlib
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from casewright.core.diagnostics import Diagnostic, InputError, Place
from casewright.core.processes import Process
from casewright.core.values import Inputs
from casewright.sofl.running.calling import Failure, call

_IMPORT_SECONDS = 60


def call_apart(
    process: Process, cases: Sequence[Inputs], against: str, folders: Sequence[Path], seconds: float
) -> list[Inputs | Failure]:
    """The outcome of each case. Raises `InputError` if the code cannot be called at all."""
    outcomes: list[Inputs | Failure] = []
    while len(outcomes) < len(cases):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "outcomes")
            order = (process, cases[len(outcomes) :], against, [*map(str, folders)], seconds, file)
            done = subprocess.run(
                [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
                input=pickle.dumps(order),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                check=False,
            )
            answers = _answers(file)
        for each in answers:
            if isinstance(each, Diagnostic):
                raise InputError(each)
        if not answers:
            raise InputError(_unloadable(against, "Python ended, or hung"))
        outcomes += [each for each in answers if not isinstance(each, float | Diagnostic)]
        if isinstance(started := answers[-1], float):
            hung = time.time() - started >= seconds
            outcomes.append(
                Failure(
                    f"it ran for more than {seconds:g} s"
                    if hung
                    else f"it ended Python, with status {done.returncode}"
                )
            )
    return outcomes


def _answers(file: Path) -> list[Inputs | Failure | Diagnostic | float]:
    answers = []
    with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), file.open("rb") as stream:
        while True:
            answers.append(pickle.load(stream))
    return answers


def _unloadable(against: str, why: str) -> Diagnostic:
    hint = "name a module that can be imported from here, or a .py file"
    return Diagnostic("import", f"{against} cannot be imported: {why}", Place("--against"), hint)


def serve() -> None:
    """Writes the time before each call, and its outcome after it."""
    process, cases, against, folders, seconds, file = pickle.load(sys.stdin.buffer)
    sys.path[:0] = folders
    with file.open("wb", buffering=0) as stream:
        faulthandler.dump_traceback_later(_IMPORT_SECONDS, exit=True)
        try:
            module = importlib.import_module(against)
        except (Exception, SystemExit) as error:
            return pickle.dump(_unloadable(against, repr(error)), stream)
        for inputs in cases:
            pickle.dump(time.time(), stream)
            faulthandler.dump_traceback_later(min(seconds, 86_400), exit=True)
            try:
                pickle.dump(call(process, inputs, module), stream)
            except InputError as error:
                return pickle.dump(error.diagnostic, stream)
    return None
