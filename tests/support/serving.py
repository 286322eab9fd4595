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
    """The ids of its children. It needs Linux."""
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return {int(each) for file in lists for each in file.read_text().split()}
