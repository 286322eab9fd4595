"""The process in which Z3 runs: one query a line in, one answer a line out.

It is started by its path and imports nothing of casewright.
"""

import functools
import json
import math
import os
import queue
import re
import signal
import sys
import threading
import time
from typing import Any

_MOST_SERIES = 6
_MOST_SESSIONS = 8
_SECONDS_BETWEEN_CHECKS = 0.25
_STRATEGY = """(then simplify
    (cond is-qfnra (or-else qfnra-nlsat smt)
    (cond (or is-qflia is-qfnia)
        (then propagate-values ctx-simplify solve-eqs elim-uncnstr (! smt :auto_config false))
    (cond (and is-nra (not is-lira)) (or-else nlqsat smt) default))))"""
"""Z3's own strategies for these kinds of arithmetic change their method by the clock."""
Answer = tuple[str, str, int]


def _read_queries(queries: "queue.SimpleQueue[str]") -> None:
    """Queues each line of input. When that ends with the parent, exits even within a query."""
    for line in sys.stdin:
        queries.put(line)
    os._exit(0)


class _Solver:
    """The contexts of one owner."""

    def __init__(self) -> None:
        import z3

        self._z3 = z3
        self._series = functools.lru_cache(_MOST_SERIES)(lambda series: z3.Context())
        self._sessions = functools.lru_cache(_MOST_SESSIONS)(lambda session: [None, 0])
        """The context of each session, and how many of its queries that has seen."""

    def _run(self, context: Any, script: str) -> str:
        return str(self._z3.Z3_eval_smtlib2_string(context.ref(), script)).strip()

    def _answer(self, context: Any, query: str, follow_ups: dict[str, str]) -> Answer:
        """The verdict on a query that sets a limit, with its follow-up's output and its effort."""
        run = functools.partial(self._run, context)
        before = _effort_in(run("(get-info :rlimit)"))
        try:
            verdict = run(query)
        except self._z3.Z3Exception as error:
            if not re.search("resource limit|canceled", str(error)):
                raise
            verdict = "broken"
        after = _effort_in(run("(set-option :rlimit 0)(get-info :rlimit)"))
        return verdict, run(follow_ups[verdict]) if verdict in follow_ups else "", after - before

    def check(self, script: str, terms: str, effort: int, series: int | None) -> Answer:
        context = self._z3.Context() if series is None else self._series(series)
        self._run(context, script if series is None else f"(push){script}")
        follow_ups = {"sat": f"(get-value ({terms}))"} if terms else {}
        answer = self._answer(context, f"(set-option :rlimit {effort})(check-sat)", follow_ups)
        if series is not None:
            self._run(context, "(pop)")
        return answer

    def extend(
        self, session: int, seen: int, lasting: str, query: str, follow_ups: dict[str, str]
    ) -> Answer:
        """Add to a session what lasts, and answer a query. `lost` unless it has `seen` so many."""
        state = self._sessions(session)
        if not seen:
            state[0] = self._z3.Context()
        elif seen != state[1]:
            return "lost", "", 0
        state[1] = seen + 1
        self._run(state[0], f"{lasting}(push)")
        answer = self._answer(state[0], query, follow_ups)
        self._run(state[0], "(pop)")
        if answer[0] == "broken":
            state[1] = -1
        return answer


def _effort_in(printed: str) -> int:
    return int(printed.strip("()").split()[-1])


class _Backstop(threading.Thread):
    """Ends the process once its CPU time is past `end`. Some phases of Z3 ignore `rlimit`."""

    start_time, end = 0.0, math.inf
    lock = threading.Lock()

    def run(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_CHECKS)
            with self.lock:
                if (now := time.process_time()) > self.end:
                    print(json.dumps([now - self.start_time, "overrun"]), flush=True)
                    os._exit(0)


def serve() -> None:
    import z3

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when this process ends.
    z3.set_param("ctrl_c", False)
    z3.set_param("tactic.default_tactic", _STRATEGY)
    solvers: dict[int, _Solver] = {}
    print(json.dumps(["ready", ""]), flush=True)
    queries = queue.SimpleQueue[str]()
    threading.Thread(target=_read_queries, args=[queries], daemon=True).start()
    (backstop := _Backstop(daemon=True)).start()
    while True:
        seconds, living, owner, method, *arguments = json.loads(queries.get())
        solvers = {each: solvers[each] for each in living if each in solvers}
        solver = solvers[owner] = solvers.get(owner) or _Solver()
        backstop.start_time = time.process_time()
        backstop.end = backstop.start_time + seconds
        answer = getattr(solver, method)(*arguments)
        with backstop.lock:
            backstop.end = math.inf
        print(json.dumps([time.process_time() - backstop.start_time, *answer]), flush=True)


if __name__ == "__main__":
    try:
        serve()
    finally:  # An orderly exit would abort, since the other thread holds the lock of the input.
        os._exit(1)
