"""Runs a command, and measures it from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    """With those of the processes that it starts."""
    megabytes: float
    """Of the largest process."""
    output: dict


def casewright(*arguments, program=(sys.executable, "-m", "casewright"), all_cores=False):
    cores = os.sched_getaffinity(0)
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*program, *map(str, arguments), "--format", "json"],
            stdout=output,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, cores if all_cores else {min(cores)}),
        )
        _, _, usage = os.wait4(process.pid, 0)
        seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        output.seek(0)
        return Run(seconds, cpu_seconds, usage.ru_maxrss / 1024, json.load(output))
