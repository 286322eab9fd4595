"""The process in which Z3 runs: one query a line in, one answer a line out.

It is started by its path, with that of Z3's shared library. To start quickly, it imports nothing of
casewright, and calls the library without Z3's Python package.
"""

import ctypes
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

_MOST_SERIES = 6
_MOST_SESSIONS = 8
_SECONDS_BETWEEN_CHECKS = 0.25
_STRATEGY = """(then simplify
    (cond is-qfnra (or-else qfnra-nlsat smt)
    (cond (or is-qflia is-qfnia)
        (then propagate-values ctx-simplify solve-eqs elim-uncnstr (! smt :auto_config false))
    (cond (and is-nra (not is-lira)) (or-else nlqsat smt) default))))"""
"""Z3's own strategies for these kinds of arithmetic change their method by the clock."""
_SMTLIB2_COMPLIANT = 2
_LEAST_TRIAL, _TRIAL_SHARE, _MOST_TRIAL = 100_000, 16, 500_000
"""The `rlimit` of a first try, which shows what a unit costs in a hard query."""
_BRANCH = 600
"""The units that a step of branch and bound on integers is worth. Z3 counts few of them."""
_NLSAT_ALONE, _NLSAT_AS_HELPER = 15, 2
"""What a unit is worth where Z3 calculates with algebraic numbers."""
_STATISTICS = "(get-info :all-statistics)"
_DECIDED = ("sat", "unsat")
Answer = tuple[str, str, int]


@functools.cache
def _library() -> ctypes.CDLL:
    """Z3's C interface, with the signatures of the functions that are used."""
    z3, pointer, text = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p, ctypes.c_char_p
    z3.Z3_global_param_set.argtypes = [text, text]
    z3.Z3_mk_context_rc.argtypes, z3.Z3_mk_context_rc.restype = [pointer], pointer
    z3.Z3_del_context.argtypes = z3.Z3_get_error_code.argtypes = [pointer]
    z3.Z3_set_error_handler.argtypes = [pointer, pointer]
    z3.Z3_set_ast_print_mode.argtypes = [pointer, ctypes.c_int]
    z3.Z3_eval_smtlib2_string.argtypes, z3.Z3_eval_smtlib2_string.restype = [pointer, text], text
    return z3


class _ScriptError(Exception):
    """Z3 stopped at a command. The message is what it printed."""


class _Context:
    """A context of Z3, which keeps the declarations and assertions of the scripts that it ran."""

    def __init__(self) -> None:
        self._z3 = _library()
        self._pointer = self._z3.Z3_mk_context_rc(None)
        self._z3.Z3_set_error_handler(self._pointer, None)
        self._z3.Z3_set_ast_print_mode(self._pointer, _SMTLIB2_COMPLIANT)

    def __del__(self) -> None:
        self._z3.Z3_del_context(self._pointer)

    def run(self, script: str) -> str:
        """What the script prints."""
        printed: str = self._z3.Z3_eval_smtlib2_string(self._pointer, script.encode()).decode()
        if self._z3.Z3_get_error_code(self._pointer):
            raise _ScriptError(printed)
        return printed.strip()


def _read_queries(queries: "queue.SimpleQueue[str]") -> None:
    """Queues each line of input. When that ends with the parent, exits even within a query."""
    for line in sys.stdin:
        queries.put(line)
    os._exit(0)


class _Session:
    context: _Context
    seen = 0
    """How many of the session's queries the context has seen."""


class _Solver:
    """The contexts of one owner."""

    def __init__(self) -> None:
        self._series = functools.lru_cache(_MOST_SERIES)(lambda series: _Context())
        self._sessions = functools.lru_cache(_MOST_SESSIONS)(lambda session: _Session())

    def _answer(self, context: _Context, query: str, follow_ups: dict[str, str]) -> Answer:
        """The verdict on a query that sets a limit, with its follow-up's output and its effort."""
        run = context.run
        before = _effort_in(run("(get-info :rlimit)"))
        try:
            verdict = run(query)
        except _ScriptError as error:
            if not re.search("resource limit|canceled", str(error)):
                raise
            verdict = "broken"
        after = _effort_in(run("(set-option :rlimit 0)(get-info :rlimit)"))
        return verdict, run(follow_ups[verdict]) if verdict in follow_ups else "", after - before

    def check(self, script: str, terms: str, effort: int, series: int | None) -> Answer:
        """The answer to a query. `effort` is in ordinary units, both here and in the answer."""
        limit = min(effort, max(_LEAST_TRIAL, min(effort // _TRIAL_SHARE, _MOST_TRIAL)))
        (verdict, printed, units), spent = self._try(script, terms, limit, series)
        if verdict not in _DECIDED and units >= limit and spent < effort:
            limit = (effort - spent) * units // spent + 1
            (verdict, printed, units), more = self._try(script, terms, limit, series)
            spent += more
        was_cut = verdict not in _DECIDED and units >= limit
        return verdict, printed, max(spent, effort) if was_cut else spent

    def _try(self, script: str, terms: str, limit: int, series: int | None) -> tuple[Answer, int]:
        """The answer within an `rlimit`, and how many ordinary units its work is worth."""
        context = _Context() if series is None else self._series(series)
        context.run(script if series is None else f"(push){script}")
        follow_ups = {"sat": f"(get-value ({terms}))"} if terms else {}
        before = context.run(_STATISTICS)
        answer = self._answer(context, f"(set-option :rlimit {limit})(check-sat)", follow_ups)
        after = context.run(_STATISTICS)
        if series is not None:
            context.run("(pop)")
        return answer, _ordinary_units(answer[2], before, after)

    def extend(
        self, session: int, seen: int, lasting: str, query: str, follow_ups: dict[str, str]
    ) -> Answer:
        """Add to a session what lasts, and answer a query. `lost` unless it has `seen` so many."""
        state = self._sessions(session)
        if not seen:
            state.context = _Context()
        elif seen != state.seen:
            return "lost", "", 0
        state.seen = seen + 1
        state.context.run(f"{lasting}(push)")
        answer = self._answer(state.context, query, follow_ups)
        state.context.run("(pop)")
        if answer[0] == "broken":
            state.seen = -1
        return answer


def _effort_in(printed: str) -> int:
    return int(printed.strip("()").split()[-1])


def _ordinary_units(units: int, before: str, after: str) -> int:
    """What some units of `rlimit` are worth, given Z3's statistics before and after them."""

    def steps(name: str) -> int:
        return max(0, _statistic(after, name) - _statistic(before, name))

    if steps("nlsat-stages"):
        units *= _NLSAT_AS_HELPER if steps("final-checks") else _NLSAT_ALONE
    return units + _BRANCH * steps("arith-branch")


def _statistic(printed: str, name: str) -> int:
    found = re.search(rf":{name}\s+(\d+)", printed)
    return int(found[1]) if found else 0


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
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when this process ends.
    _library().Z3_global_param_set(b"ctrl_c", b"false")
    _library().Z3_global_param_set(b"tactic.default_tactic", _STRATEGY.encode())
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
