"""The process in which Z3 runs: one query a line in, one answer a line out.

It is started by its path and imports nothing of casewright.
"""

import functools
import json
import os
import queue
import signal
import sys
import threading

_MOST_SERIES = 6


def _read_queries(queries: "queue.SimpleQueue[str]") -> None:
    """Queues each line of input. When that ends with the parent, exits even within a query."""
    for line in sys.stdin:
        queries.put(line)
    os._exit(0)


def serve() -> None:
    import z3

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when this process ends.
    z3.set_param("ctrl_c", False)
    contexts = functools.lru_cache(_MOST_SERIES)(lambda series: z3.Context())

    def run(script: str) -> str:
        return str(z3.Z3_eval_smtlib2_string(context.ref(), script)).strip()

    print(json.dumps(["ready", ""]), flush=True)
    queries = queue.SimpleQueue[str]()
    threading.Thread(target=_read_queries, args=[queries], daemon=True).start()
    while True:
        script, terms, milliseconds, series = json.loads(queries.get())
        context, push, pop = (
            (z3.Context(), "", "") if series is None else (contexts(series), "(push)", "(pop)")
        )
        verdict = run(f"(set-option :timeout {milliseconds}){push}{script}(check-sat)")
        values = run(f"(get-value ({terms}))") if verdict == "sat" and terms else "()"
        run(f"(set-option :timeout 4294967295){pop}")
        print(json.dumps([verdict, values]), flush=True)


if __name__ == "__main__":
    try:
        serve()
    finally:  # An orderly exit would abort, since the other thread holds the lock of the input.
        os._exit(1)
