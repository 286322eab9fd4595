"""The process in which Z3 runs: one query a line in, one answer a line out.

It is started by its path and imports nothing of casewright.
"""

import functools
import json
import os
import queue
import re
import signal
import sys
import threading
from typing import Any

_MOST_SERIES = 6
_MOST_SESSIONS = 8


def _read_queries(queries: "queue.SimpleQueue[str]") -> None:
    """Queues each line of input. When that ends with the parent, exits even within a query."""
    for line in sys.stdin:
        queries.put(line)
    os._exit(0)


class _Solver:
    def __init__(self) -> None:
        import z3

        self._z3 = z3
        self._series = functools.lru_cache(_MOST_SERIES)(lambda series: z3.Context())
        self._sessions = functools.lru_cache(_MOST_SESSIONS)(lambda session: [None, 0])
        """The context of each session, and how many of its queries that has seen."""

    def _run(self, context: Any, script: str) -> str:
        return str(self._z3.Z3_eval_smtlib2_string(context.ref(), script)).strip()

    def check(self, script: str, terms: str, milliseconds: int, series: int | None) -> list[str]:
        context, push, pop = (
            (self._z3.Context(), "", "")
            if series is None
            else (self._series(series), "(push)", "(pop)")
        )
        run = functools.partial(self._run, context)
        verdict = run(f"(set-option :timeout {milliseconds}){push}{script}(check-sat)")
        values = run(f"(get-value ({terms}))") if verdict == "sat" and terms else "()"
        run(f"(set-option :timeout 4294967295){pop}")
        return [verdict, values]

    def extend(
        self, session: int, seen: int, lasting: str, query: str, follow_ups: dict[str, str]
    ) -> list[str]:
        """Add to a session what lasts, and answer a query. `lost` unless it has `seen` so many."""
        state = self._sessions(session)
        if not seen:
            state[0] = self._z3.Context()
        elif seen != state[1]:
            return ["lost", "", "0"]
        state[1] = seen + 1
        run = functools.partial(self._run, state[0])
        before = _work_in(run(f"{lasting}(push)(get-info :rlimit)"))
        try:
            verdict = run(query)
        except self._z3.Z3Exception as error:
            if not re.search("resource limit|canceled", str(error)):
                raise
            state[1], verdict = -1, "unknown"
        run("(set-option :rlimit 0)(set-option :timeout 4294967295)")
        printed = run(follow_ups.get(verdict, ""))
        return [verdict, printed, str(_work_in(run("(get-info :rlimit)(pop)")) - before)]


def _work_in(printed: str) -> int:
    return int(printed.strip("()").split()[-1])


def serve() -> None:
    import z3

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when this process ends.
    z3.set_param("ctrl_c", False)
    solver = _Solver()
    print(json.dumps(["ready", ""]), flush=True)
    queries = queue.SimpleQueue[str]()
    threading.Thread(target=_read_queries, args=[queries], daemon=True).start()
    while True:
        method, *arguments = json.loads(queries.get())
        print(json.dumps(getattr(solver, method)(*arguments)), flush=True)


if __name__ == "__main__":
    try:
        serve()
    finally:  # An orderly exit would abort, since the other thread holds the lock of the input.
        os._exit(1)
