"""Shares the subjects of a command between this process and workers, if those repay their cost.

This process takes the subjects one at a time, in order. For each worker a thread takes them in
batches, so the workers stay busy however long this process spends on one subject.
"""

import heapq
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Generic, TypeVar

from casewright.runtime.work import current_counter

if TYPE_CHECKING:
    from casewright.runtime.pool_worker import PoolWorker

S = TypeVar("S")
T = TypeVar("T")

_SECONDS_A_PROCESS = 2.5
"""The least work that must be left for each process. A worker takes a fifth of that to start."""
_DOUBLING_SECONDS = 1.0
"""The processes double only after this much work, since the first subjects may be the slowest."""
_BATCH_SECONDS = 0.25
_POLL_SECONDS = 0.1


def processes_worth_using(seconds: float, begun: int, waiting: int) -> int:
    """How many processes should share the `waiting` subjects, if those `begun` took `seconds`."""
    repaid = int(seconds / begun * waiting / _SECONDS_A_PROCESS)
    return max(1, min(repaid, 1 + waiting, 1 << int(seconds / _DOUBLING_SECONDS)))


class ProcessPool(Generic[S, T]):
    """Applies `work` to each subject, in at most `size` processes, of which this is one.

    What cannot be pickled, or raises in a worker, is done here. So the results are those of a
    plain loop, except that the subjects of a worker that dies get `if_lost`.
    """

    def __init__(
        self, work: Callable[[S], T], subjects: Sequence[S], *, size: int, if_lost: T
    ) -> None:
        self._work, self._subjects, self._if_lost = work, subjects, if_lost
        self._size = min(size, len(subjects))
        self._changed = threading.Condition()
        """Guards all that follows."""
        self._waiting: list[int] = [*range(len(subjects))]
        """A heap of the subjects that nobody has taken, by their indices."""
        self._results: dict[int, T] = {}
        self._workers: list[PoolWorker] = []
        self._threads: list[threading.Thread] = []
        self._ended = threading.Event()
        self._begun_here = 0
        self._counter = current_counter()
        self._start_cpu, self._start_work = time.process_time(), self._counter.microseconds

    def results(self, *, on_demand: bool) -> Generator[T, None, None]:
        """The results in order. The workers start at once, or `on_demand` as the work warrants."""
        try:
            for index in range(len(self._subjects)):
                while (own := self._take_unless_done(index)) is not None:
                    if self._begun_here == 1 and self._size > 1:
                        self._start(self._grow) if on_demand else self._grow_to(self._size)
                    self._results[own] = self._work(self._subjects[own])
                yield self._results.pop(index)
        except BaseException:
            self._end(at_once=True)
            raise
        self._end(at_once=False)

    def _take_unless_done(self, index: int) -> int | None:
        """A subject for this process, or None as soon as subject `index` has its result."""
        with self._changed:
            while index not in self._results:
                if self._waiting:
                    self._begun_here += 1
                    return heapq.heappop(self._waiting)
                self._changed.wait(_POLL_SECONDS)  # On Windows, Ctrl-C does not end a wait.
        return None

    def _take_batch(self, wanted: int) -> list[int]:
        """Subjects for a worker: fewer towards the end, so that all processes finish together."""
        with self._changed:
            share = -(-len(self._waiting) // (2 * self._size))
            return [heapq.heappop(self._waiting) for _ in range(min(wanted, share))]

    def _start(self, target: Callable[..., None], *arguments: object) -> None:
        thread = threading.Thread(target=target, args=arguments, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _grow(self) -> None:
        """Add workers as the estimate rises. A busy machine does not raise it."""
        while not self._ended.wait(_POLL_SECONDS):
            # Only the counted work includes that of Z3, which has a process of its own.
            counted = (self._counter.microseconds - self._start_work) / 1e6
            seconds = max(time.process_time() - self._start_cpu, counted)
            worth = processes_worth_using(seconds, self._begun_here, len(self._waiting))
            self._grow_to(min(worth, self._size))

    def _grow_to(self, size: int) -> None:
        # If the system allows no more processes, those that are there do the work.
        with self._changed, suppress(OSError, RuntimeError):
            while 1 + len(self._workers) < size and self._waiting and not self._ended.is_set():
                from casewright.runtime.pool_worker import PoolWorker

                self._workers.append(worker := PoolWorker())
                self._start(self._feed, worker, [self._waiting[0]])
                heapq.heappop(self._waiting)

    def _feed(self, worker: "PoolWorker", batch: list[int]) -> None:
        """Keep a worker busy, until nothing waits or it fails."""
        import pickle

        with closing(worker), suppress(Exception):
            worker.send(pickle.dumps(self._work))
            while batch:
                start = time.perf_counter()
                worker.send(pickle.dumps([self._subjects[index] for index in batch]))
                answer = worker.receive()
                results = [self._if_lost] * len(batch) if answer is None else pickle.loads(answer)
                fitting = int(len(batch) * _BATCH_SECONDS / (time.perf_counter() - start))
                with self._changed:
                    self._results.update(zip(batch, results, strict=True))
                    self._changed.notify()
                batch = [] if answer is None else self._take_batch(max(1, fitting))
            worker.dismiss()
        with self._changed:
            for index in batch:
                heapq.heappush(self._waiting, index)
            self._changed.notify()

    def _end(self, *, at_once: bool) -> None:
        with self._changed:
            self._waiting.clear()
            self._ended.set()
        for worker in self._workers if at_once else ():
            worker.kill()
        for thread in self._threads:
            thread.join()
