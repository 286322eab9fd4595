"""How many processor cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """Those of its affinity, or fewer under a container's quota. `root` holds /proc and /sys."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, min([cores, *map(math.floor, _quotas(root))]))


def _quotas(root: Path) -> Iterator[float]:
    """In cores, the quota of each control group of Linux that holds this process and has one."""
    memberships, mount = list[str](), root / "sys/fs/cgroup"
    with suppress(OSError):
        memberships = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    for _, controllers, group in (line.split(":", 2) for line in memberships):
        if not controllers:  # Version 2.
            files = ["cpu.max"]
        elif "cpu" in controllers.split(","):
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (mount / controllers / each for each in (own, *own.parents)):
            with suppress(OSError, ValueError):  # With no quota, it is "max" or -1.
                quota, period = map(int, " ".join((folder / f).read_text() for f in files).split())
                if quota > 0:
                    yield quota / period
