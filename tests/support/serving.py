"""A workbench in a process of its own."""

import contextlib
import re
import signal
import subprocess
import sys
from pathlib import Path


@contextlib.contextmanager
def serving(folder):
    """Gives its address and its process."""
    command = [sys.executable, "-m", "casewright", "serve", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(30)


def workers_of(process):
    """The ids of its children, other than the reapers. It needs Linux."""
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    workers = set()
    for child in (pid for file in lists for pid in file.read_text().split()):
        with contextlib.suppress(OSError):
            if b"workbench.worker" in Path(f"/proc/{child}/cmdline").read_bytes():
                workers.add(int(child))
    return workers
