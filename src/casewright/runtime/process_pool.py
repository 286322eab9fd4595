"""A pool of worker processes that end when this process does, however it ends."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor


def process_pool(size: int) -> ProcessPoolExecutor:
    if sys.platform != "win32":
        from multiprocessing import resource_tracker

        # The tracker inherits the mask, and so outlives a hangup to free the pool's semaphores.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    # Not forked: the solvers and the progress display keep threads.
    return ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _watch_parent)


def _watch_parent() -> None:
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
