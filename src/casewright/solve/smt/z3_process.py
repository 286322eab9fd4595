"""Puts SMT-LIB queries to Z3 in another process, because Z3 can overrun its own timeout."""

import atexit
import contextlib
import os
from pathlib import Path
from typing import cast

from casewright.core.diagnostics import refusal
from casewright.runtime.json_worker import JsonWorker

_GRACE_SECONDS = 0.5
_START_SECONDS = 60
_LONGEST_SECONDS = 86_400
_idle: list[JsonWorker] = []
"""Workers between queries. One is taken out while it works, so threads never share one."""


def _take_worker() -> JsonWorker:
    """An idle worker, or else a new one. Raises `InputError` if Z3 does not start."""
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).parent_id != os.getpid():
            pass  # Inherited through a fork.
        return worker
    worker = JsonWorker("-P", str(Path(__file__).with_name("z3_worker.py")))
    atexit.register(worker.kill)
    if not worker.receive(_START_SECONDS):
        _discard(worker)
        hint = "it needs memory, and its package: pip install --force-reinstall z3-solver"
        raise refusal("installation", "the solver Z3 did not start", hint=hint)
    return worker


def _discard(worker: JsonWorker) -> None:
    atexit.unregister(worker.kill)
    worker.kill()


def check(script: str, terms: str, seconds: float, *, series: int | None = 0) -> tuple[str, str]:
    """`sat`, `unsat` or `unknown`, and with `sat` the values of `terms` as Z3 prints them.

    Queries of one `series` share a context, which is quicker, but each answer may then depend on
    the earlier ones. A query of none starts afresh, and gets all of Z3's preprocessing.
    """
    answer = ask(["check", script, terms, milliseconds(seconds), series], seconds)
    verdict, values = answer or ("unknown", "")
    return verdict, values


def milliseconds(seconds: float) -> int:
    """A timeout as Z3 takes it."""
    return max(1, round(min(seconds, _LONGEST_SECONDS) * 1000))


def ask(request: list[object], seconds: float) -> list[str] | None:
    """The answer of a worker to the name of a method and its arguments, if it comes in time."""
    worker, answer = _take_worker(), None
    try:
        worker.send(request)
        answer = worker.receive(min(seconds, _LONGEST_SECONDS) + _GRACE_SECONDS)
    finally:
        if answer:
            _idle.append(worker)
        else:
            _discard(worker)
    return cast(list[str] | None, answer)
