"""Times each writer on the suites of some requirements, and of ten times as many.

Each figure is from a process of its own. It fails if time or memory grows more than twelvefold.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import workloads

import casewright

SMALL, LARGE = 100, 1000
MOST_GROWTH = 12
NOISE_SECONDS = 0.1
WRITE = (
    "import casewright, pathlib, pickle, sys;"
    "write, result = casewright.write, pickle.loads(pathlib.Path(sys.argv[1]).read_bytes());"
    "[write(result, name) for name in sys.argv[2:]]"
)


def measured(*files):
    """The CPU seconds and megabytes of loading the first file, and writing the others."""
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", WRITE, *files]).pid, 0)
    if status:
        sys.exit("The result could not be written.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def save_result(path, count):
    result = casewright.generate(*workloads.requirements(path.parent, count))
    path.write_bytes(pickle.dumps(result))


def figures(count):
    """For each format, the seconds that it adds to loading the result, and the whole memory."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "result.pickle")
        with ProcessPoolExecutor(1) as pool:  # A child inherits its parent's peak of memory.
            pool.submit(save_result, saved, count).result()
        loading, _ = measured(saved)
        for suffix in (".json", ".txt", ".csv", ".xlsx", ".html"):
            seconds, megabytes = measured(saved, saved.with_suffix(suffix))
            yield suffix, (max(seconds - loading, 0), megabytes)


def main():
    small, large = dict(figures(SMALL)), dict(figures(LARGE))
    print(f"| Format | {SMALL:,} requirements | {LARGE:,} requirements |\n|---|---|---|")
    too_steep = []
    for suffix, (seconds, megabytes) in small.items():
        cells = (f"{s:.2f} s, {mb:.0f} MB" for s, mb in (small[suffix], large[suffix]))
        print(f"| `{suffix}` | {' | '.join(cells)} |")
        growth = large[suffix][0] / (seconds + NOISE_SECONDS), large[suffix][1] / megabytes
        too_steep += [suffix] * (max(growth) > MOST_GROWTH)
    if too_steep:
        sys.exit(f"More than {MOST_GROWTH} times: {', '.join(too_steep)}")


if __name__ == "__main__":
    main()
