"""The worker in which the user's code runs, so that a hang or a crash costs only one case."""

import faulthandler
import importlib
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from casewright.core.diagnostics import Diagnostic, InputError, Place
from casewright.core.values import Inputs
from casewright.model.processes import Process
from casewright.runtime.subprocesses import run_in_subprocess, serve
from casewright.sources.sofl.execution import calling_convention
from casewright.sources.sofl.execution.calling_convention import CallFailure, CallOutcome

_IMPORT_SECONDS = 60


def call_in_worker(
    process: Process, cases: Sequence[Inputs], against: str, folders: Sequence[Path], seconds: float
) -> list[CallOutcome]:
    """The outcome of each case, run in a worker. Raises `InputError` if no call can be made."""
    outcomes: list[CallOutcome] = []
    while len(outcomes) < len(cases):
        order = (process, cases[len(outcomes) :], against, [*map(str, folders)], seconds)
        answers, status = run_in_subprocess(__name__, order, lambda worker, file: worker.wait())
        for answer in answers:
            if isinstance(answer, Diagnostic):
                raise InputError(answer)
        if not answers:
            raise InputError(_import_error(against, "Python ended, or hung"))
        outcomes += [answer for answer in answers if not isinstance(answer, float | Diagnostic)]
        if isinstance(started := answers[-1], float):
            hung = time.time() - started >= seconds
            ended = f"it ended Python, with status {status}"
            outcomes.append(CallFailure(f"it ran for more than {seconds:g} s" if hung else ended))
    return outcomes


def _import_error(against: str, why: str) -> Diagnostic:
    hint = "name a module that can be imported from here, or a .py file"
    return Diagnostic("import", f"{against} cannot be imported: {why}", Place("--against"), hint)


def main() -> None:
    serve(lambda order: _answers(*order))


def _answers(
    process: Process, cases: Sequence[Inputs], against: str, folders: Sequence[str], seconds: float
) -> Iterator[CallOutcome | Diagnostic | float]:
    """The time before each call, and its outcome after it."""
    sys.path[:0] = folders
    faulthandler.dump_traceback_later(_IMPORT_SECONDS, exit=True)
    try:
        module = importlib.import_module(against)
    except (Exception, SystemExit) as error:
        yield _import_error(against, repr(error))
        return
    try:
        for inputs in cases:
            yield time.time()
            faulthandler.dump_traceback_later(min(seconds, 86_400), exit=True)
            yield calling_convention.call_function(process, inputs, module)
    except InputError as error:
        yield error.diagnostic
