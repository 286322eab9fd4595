"""Puts SMT-LIB queries to Z3 in another process, because Z3 can overrun its own limits."""

import atexit
import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from casewright.core.diagnostics import refusal
from casewright.runtime.deadline import Deadline, backstop_for
from casewright.runtime.json_worker import JsonWorker
from casewright.runtime.work import spend

_QUERY, _CONTEXT, _CHARACTER, _UNIT = 400, 5_000, 0.3, 0.4
"""What each costs, in microseconds. The unit is that of Z3's `rlimit`."""
_MOST_EFFORT = 2**32 - 1
_idle: list[JsonWorker] = []
"""Workers between queries. One is taken out while it works, so threads never share one."""


class Answer(NamedTuple):
    verdict: str
    """`sat`, `unsat`, or why there is none."""
    printed: str = ""
    effort: int = 0
    """What the query took, in the units of `rlimit`."""


def _take_worker() -> JsonWorker:
    """An idle worker, or else a new one. Raises `InputError` if Z3 does not start."""
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).parent_id != os.getpid():
            pass  # Inherited through a fork.
        return worker
    worker = JsonWorker("-P", str(Path(__file__).with_name("z3_worker.py")))
    atexit.register(worker.kill)
    if not worker.receive(None):
        _discard(worker)
        hint = "it needs memory, and its package: pip install --force-reinstall z3-solver"
        raise refusal("installation", "the solver Z3 did not start", hint=hint)
    return worker


def _discard(worker: JsonWorker) -> None:
    atexit.unregister(worker.kill)
    worker.kill()


def check(script: str, terms: str, deadline: Deadline, *, series: int | None = 0) -> Answer:
    """Z3's verdict, and with `sat` the values of `terms` as it prints them.

    Queries of one `series` share a context, which is quicker, but each answer may then depend on
    the earlier ones. A query of none starts afresh, and gets all of Z3's preprocessing.
    """
    spend(_QUERY + _CHARACTER * len(script) + _CONTEXT * (series is None))
    effort = min(int(deadline.remaining * 1e6 / _UNIT) + 1, _MOST_EFFORT)
    answer = ask(["check", script, terms, effort, series], deadline)
    spend(_UNIT * answer.effort)
    return answer


def ask(request: list[object], deadline: Deadline) -> Answer:
    """The answer of a worker to the name of a method and its arguments."""
    worker, reply = _take_worker(), None
    try:
        worker.send([backstop_for(deadline.remaining), *request])
        reply = worker.receive(None)  # The worker ends itself, by its own CPU time.
    finally:
        if reply and reply[0] != "overrun":
            _idle.append(worker)
        else:
            _discard(worker)
    if reply and reply[0] == "overrun":
        deadline.record_backstop()
    return Answer(*reply) if reply else Answer("unknown")
