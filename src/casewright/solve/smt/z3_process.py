"""Puts SMT-LIB queries to Z3 in another process, because Z3 can overrun its own limits.

Z3's answers depend on the earlier queries in a context. So each `WorkCounter` has contexts of its
own, which stay in one worker until the counter is closed.
"""

import atexit
import importlib.util
import itertools
import os
import sys
import threading
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from casewright.core.diagnostics import refusal
from casewright.runtime.deadline import Deadline, backstop_for
from casewright.runtime.json_worker import JsonWorker
from casewright.runtime.work import WorkCounter, current_counter, spend

UNIT, _UNIT_OF_NUMBERS, _UNIT_OF_FLOATS = 0.3, 0.2, 0.7
"""What a unit of Z3's `rlimit` costs in microseconds: in a session, and in single queries."""
_QUERY, _CONTEXT, _CHARACTER = 600, 5_000, 0.2
"""What each costs besides."""
_OWNERS = itertools.count()
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
"""Or glibc hands the large tables of each context back to the system, and pages them in again."""


def _library_path() -> str:
    """Z3's shared library: the one in its package, or else the name for the system to look up."""
    name = {"win32": "libz3.dll", "darwin": "libz3.dylib"}.get(sys.platform, "libz3.so")
    package = importlib.util.find_spec("z3")
    homes = [Path(package.origin).parent] if package and package.origin else []
    found = (path for home in homes for path in sorted((home / "lib").glob(f"{name}*")))
    return str(next(found, name))


class Answer(NamedTuple):
    verdict: str
    """`sat`, `unsat`, or why there is none."""
    printed: str = ""
    effort: int = 0
    """What the query took, in units of `rlimit`, where costly ones count several times."""


class _Worker:
    """A process that answers one query at a time. It is started again if it has ended."""

    def __init__(self) -> None:
        self.lock, self.parent_id = threading.Lock(), os.getpid()
        self.owners = WeakKeyDictionary[WorkCounter, int]()
        """The counters that may have contexts here, each with its number."""
        self._process: JsonWorker | None = None

    def ask(self, request: list[object], owner: int, backstop: float) -> tuple[Answer, float]:
        """The answer, and the CPU seconds that it took."""
        reply = None
        with self.lock:
            with _choosing:
                living = [number for each, number in self.owners.items() if not each.is_closed]
            try:
                process = self._process or self._started()
                process.send([backstop, living, owner, *request])
                reply = process.receive(None)  # It ends itself, by its own CPU time.
            finally:
                if not reply or reply[1] == "overrun":
                    self.stop()
        return (Answer(*reply[1:]), reply[0]) if reply else (Answer("unknown"), 0)

    def _started(self) -> JsonWorker:
        script, env = str(Path(__file__).with_name("z3_worker.py")), {**_KEEP_MEMORY, **os.environ}
        self._process = JsonWorker("-P", "-S", script, _library_path(), env=env)
        if not self._process.receive(None):
            hint = "it needs memory, and its package: pip install --force-reinstall z3-solver"
            raise refusal("installation", "the solver Z3 did not start", hint=hint)
        return self._process

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()


_workers: list[_Worker] = []
_choosing = threading.Lock()


def _worker_of(counter: WorkCounter) -> _Worker:
    """The worker that has the counter's contexts, or else an idle or a new one."""
    with _choosing:
        own = [each for each in _workers if each.parent_id == os.getpid()]  # None after a fork.
        homes = (each for each in own if counter in each.owners)
        idle = (each for each in own if not each.lock.locked())
        if not (worker := next(itertools.chain(homes, idle), None)):
            _workers.append(worker := _Worker())
            atexit.register(worker.stop)
        worker.owners.setdefault(counter, next(_OWNERS))
        return worker


def check(script: str, terms: str, deadline: Deadline, *, series: int | None = 0) -> Answer:
    """Z3's verdict, and with `sat` the values of `terms` as it prints them.

    Queries of one `series` share a context, which is quicker, but each answer may then depend on
    the earlier ones. A query of none starts afresh, and gets all of Z3's preprocessing.
    """
    spend(_CHARACTER * len(script) + _CONTEXT * (series is None))
    unit = _UNIT_OF_FLOATS if "fp." in script else _UNIT_OF_NUMBERS
    return ask(["check", script, terms, deadline.affordable(unit), series], deadline, unit)


def ask(request: list[object], deadline: Deadline, unit: float = UNIT) -> Answer:
    """The answer of a worker to the name of a method and its arguments.

    Raises `InputError` if Z3 does not start.
    """
    worker = _worker_of(counter := current_counter())
    answer, seconds = worker.ask(request, worker.owners[counter], backstop_for(deadline.remaining))
    counter.solver_seconds += seconds
    spend(_QUERY + unit * answer.effort)
    if answer.verdict == "overrun":
        deadline.record_backstop()
    return answer
