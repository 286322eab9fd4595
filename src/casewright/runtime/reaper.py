"""The process that cleans up after a `Workspace` whose owner has died, even by SIGKILL.

It is started by its path and imports nothing of casewright. Each line of its input is JSON: a
folder to remove, or the id of a process group to kill. The input ends when the owner does.
"""

import contextlib
import json
import os
import shutil
import signal
import sys


def kill_group(leader: int) -> None:
    """Kills a process with all that it started; or on Windows, which has no groups, only itself."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager sends it to every process.
    folder, *leaders = map(json.loads, sys.stdin)
    for leader in leaders:
        kill_group(leader)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
