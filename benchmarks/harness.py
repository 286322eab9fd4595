"""Runs a command on one core, and measures it from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    megabytes: float
    """Of the largest process."""
    output: dict


def casewright(*arguments):
    command = [sys.executable, "-m", "casewright", *map(str, arguments), "--format", "json"]
    core = {min(os.sched_getaffinity(0))}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, json.load(output))
