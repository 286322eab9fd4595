"""Compares the work that a command counts with the CPU time that it takes, function by function.

The arguments are those of casewright: `counted_work.py generate brakes.csv -o /dev/null`. Under a
deadline, the ratio should lie between 0.5 and 2. The second table shows the code that ran while
nothing was counted, which is harmless only outside searches. Z3's process is included, but the
workers of `--jobs` are not.
"""

import contextlib
import sys
import threading
import time
from collections import Counter

from casewright import cli
from casewright.runtime import work

INTERVAL = 0.002
ROWS = 40
WAITING = ("_listen", "with_deep_stack", "_ProgressThread.run")


class Sampler(threading.Thread):
    """Gives the CPU time and the counted work of each interval to the stack at its start."""

    def __init__(self):
        super().__init__(daemon=True)
        self.cpu, self.counted, self.uncounted = Counter(), Counter(), Counter()
        self.counters, self.closed, self.is_over = [], (0.0, 0.0), False

    def totals(self):
        """The CPU seconds and the counted seconds so far."""
        cpu, counted = self.closed
        for counter in [*self.counters]:
            is_closed = counter.is_closed
            cpu, counted = cpu + counter.solver_seconds, counted + work_in(counter)
            if is_closed:
                self.counters.remove(counter)
                last = counter.solver_seconds, work_in(counter)
                self.closed = self.closed[0] + last[0], self.closed[1] + last[1]
        return cpu + time.process_time() - time.thread_time(), counted

    def run(self):
        before, stack = self.totals(), []
        while not self.is_over:
            time.sleep(INTERVAL)
            now = self.totals()
            cpu, counted = now[0] - before[0], now[1] - before[1]
            for name in {"all", *stack}:
                self.cpu[name] += cpu
                self.counted[name] += counted
            if stack and counted < cpu / 20:
                self.uncounted[" < ".join([*dict.fromkeys(stack)][:3])] += cpu
            before, stack = now, working_stack()


def work_in(counter):
    return (counter.microseconds + counter.set_aside) / 1e6


def working_stack():
    """Casewright's functions in the thread that is at work, the innermost first."""
    stacks = [[*functions_in(frame)] for frame in sys._current_frames().values()]
    busy = (stack for stack in stacks if stack and not stack[0].endswith(WAITING))
    return max(busy, key=len, default=[])


def functions_in(frame):
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("casewright.") and "<" not in frame.f_code.co_name:
            yield f"{module.rpartition('.')[2]}.{frame.f_code.co_qualname}"
        frame = frame.f_back


def main(arguments):
    sampler, make_counter = Sampler(), work.WorkCounter

    def watched_counter():
        sampler.counters.append(counter := make_counter())
        return counter

    work.WorkCounter = watched_counter
    sys.setswitchinterval(INTERVAL)
    sampler.start()
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
        cli.main(arguments, prog_name="casewright")
    sampler.is_over = True
    sampler.join()
    print("  CPU s  counted  ratio  function, with those that it calls")
    shown = None
    rows = []
    for name, cpu in sampler.cpu.most_common():
        if cpu and shown != (shown := f"{cpu:7.2f} {sampler.counted[name]:8.2f}"):
            rows.append(f"{shown} {sampler.counted[name] / cpu:6.2f}  {name}")
    print(*rows[:ROWS], sep="\n")
    print("\n  CPU s  while nothing was counted: function < its callers")
    for name, cpu in sampler.uncounted.most_common(ROWS // 3):
        print(f"{cpu:7.2f}  {name}")


if __name__ == "__main__":
    main(sys.argv[1:])
