"""The table that holds the nodes of decision diagrams, and the work that making them counts as.

An operation takes about as long as the nodes that it makes, and the table knows their number.
That does not depend on the library's cache, since a node that is made again is found in the table.
"""

import gc
import math
import os
import sys
import threading
from pathlib import Path

from oxidd.bcdd import BCDDFunction, BCDDManager

from casewright.runtime.work import current_counter, spend

STACK_BYTES = 255 << 20
_MOST_NODES, _CACHE, _NODE_BYTES, _LEAST_ROOM = 1 << 26, 1 << 20, 16, 400 << 20
_NODE_MADE, _NODE_VISITED, _COLLECTION = 0.45, 0.04, 20_000
"""Microseconds of work."""
_FULL = 0.94
"""The part of the table beyond which the library collects garbage in a thread of its own."""
starting = threading.Lock()
"""Held while a setting of the whole process is changed, to start a manager or a thread."""


def node_count(states: BCDDFunction) -> int:
    """The size of a diagram. It takes a visit to each node, which counts as work."""
    count = states.node_count()
    spend(_NODE_VISITED * count)
    return count


class NodeTable:
    def __init__(self, nodes: float) -> None:
        """A table for so many nodes, or for fewer if memory is capped.

        The manager reserves all its memory at once, and ends the process if it cannot.
        """
        wanted = int(min(nodes, _MOST_NODES))
        with starting:
            if (room := _free_address_space()) < _LEAST_ROOM:
                raise MemoryError
            os.environ["OXIDD_STACK_SIZE"] = str(int(min(STACK_BYTES, room / 16)))
            self._capacity = int(min(wanted, room / 8 / _NODE_BYTES))
            self.manager = BCDDManager(self._capacity, _CACHE, 1)
        self._is_capped = self._capacity < wanted
        self._collect_at = self._capacity // 2 if nodes < math.inf else math.inf
        self._counted = self._collections = 0

    def count_work(self) -> None:
        """Spends the work of the nodes made since the last call. If they are many, frees some."""
        nodes = self.manager.approx_num_inner_nodes()
        was_full = nodes > _FULL * self._capacity or self.manager.gc_count() != self._collections
        spend(_NODE_MADE * ((self._capacity if was_full else nodes) - self._counted))
        self._counted = nodes
        if was_full or nodes > self._collect_at:
            # What still fits then depends on the library's thread, or on the memory that was free.
            current_counter().clock_struck |= was_full or self._is_capped
            self._collect()

    def _collect(self) -> None:
        gc.collect()  # Otherwise the nodes that stay would depend on when Python last did.
        self.manager.gc()
        spend(_COLLECTION + _NODE_VISITED * self._counted)
        self._counted = self.manager.approx_num_inner_nodes()
        self._collections = self.manager.gc_count()
        self._collect_at = (self._counted + self._capacity) // 2


def _free_address_space() -> float:
    """The bytes of address space that are left, where a cap is set and can be seen."""
    if sys.platform != "linux":
        return math.inf
    import resource

    if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) == resource.RLIM_INFINITY:
        return math.inf
    gc.collect()  # Earlier managers are held in cycles.
    return cap - int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
