"""Puts SMT-LIB queries to Z3 in another process, because Z3 can overrun its own timeout."""

import atexit
import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path

from casewright.core.diagnostics import refusal

_GRACE_SECONDS = 0.5
_START_SECONDS = 60


class _Worker:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("z3_worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        atexit.register(self.stop)
        if not self._answer(_START_SECONDS):
            self.stop()
            hint = "it needs memory, and its package: pip install --force-reinstall z3-solver"
            raise refusal("installation", "the solver Z3 did not start", hint=hint)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._answers.put(line)
        self._answers.put("")

    def _answer(self, seconds: float) -> str:
        with contextlib.suppress(queue.Empty):
            return self._answers.get(timeout=seconds)
        return ""

    def ask(self, query: str, seconds: float) -> str:
        """The answer, or nothing if the process died or took too long."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            print(query, file=self._process.stdin, flush=True)
        return self._answer(seconds + _GRACE_SECONDS)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        if self.owner == os.getpid():
            assert self._process.stdin
            self._process.kill()
            self._process.wait()
            with contextlib.suppress(OSError):
                self._process.stdin.close()


_idle: list[_Worker] = []
"""Workers between queries. One is taken out while it works, so threads never share one."""


def _take() -> _Worker:
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).owner != os.getpid():
            pass  # Inherited through a fork.
        return worker
    return _Worker()


def check(script: str, terms: str, seconds: float, *, series: int | None = 0) -> tuple[str, str]:
    """`sat`, `unsat` or `unknown`, and with `sat` the values of `terms` as Z3 prints them.

    Queries of one `series` share a context, which is quicker, but each answer may then depend on
    the earlier ones. A query of none starts afresh, and gets all of Z3's preprocessing.
    """
    worker, answer = _take(), ""
    seconds = min(seconds, 86_400)
    try:
        query = [script, terms, max(1, round(seconds * 1000)), series]
        answer = worker.ask(json.dumps(query), seconds)
    finally:
        if answer:
            _idle.append(worker)
        else:
            worker.stop()
    verdict, values = json.loads(answer) if answer else ("unknown", "")
    return verdict, values
