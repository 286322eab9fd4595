"""Times bulk work on Linux: beside an older release, and at ten times the size.

Each command has its default number of processes, and times include start-up.
"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import workloads
from harness import casewright

TCAS = Path(__file__).parents[1] / "examples" / "tcas.csv"


def requirements(folder, count):
    return ["generate", *workloads.requirements(folder, count)]


def assessment(folder, count, suffix=".csv", subjects=100):
    tests = workloads.tests(folder, count, subjects, suffix)
    return ["assess", *workloads.requirements(folder, 100), tests]


def sequences(folder, count):
    return ["generate", *workloads.guarded_machine(folder, count)]


def faults(folder, count):
    return ["generate", TCAS, "-c", "faults"]


# The title, the function that writes the files and gives the command, and the size.
JOBS = [
    ("{:,} requirements", requirements, 1000),
    ("`assess`, {:,} rows of a workbook", partial(assessment, suffix=".xlsx"), 10_000),
    ("`assess`, {:,} rows of CSV", assessment, 10_000),
    ("`assess`, {:,} rows that name no requirement", partial(assessment, subjects=None), 10_000),
    ("Sequences for {:,} guarded transitions", sequences, 1000),
    ("TCAS II, `faults`", faults, 0),
]


class Figures(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    size: int
    """The cases, or the steps of sequences."""
    undecided: int
    errors: list[str]


def _figures(arguments, **program):
    *costs, output = casewright(*arguments, all_cores=True, **program)
    suites = output.get("suites", [])
    return Figures(
        *costs,
        sum(len(case.get("steps") or [case]) for suite in suites for case in suite["cases"]),
        sum(each["status"] == "undecided" for suite in suites for each in suite["obligations"]),
        [each["message"] for each in output["diagnostics"] if each["severity"] == "error"],
    )


def measured(arguments, **program):
    """The figures of a command, from a fresh process, since a child inherits the peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_figures, arguments, **program).result()


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*titles):
    row(*titles)
    print("|---" * len(titles) + "|")


def beside(older, jobs, folder):
    """The older release has all the time that it needs for a complete answer."""
    header("Job", "CPU s before", "Now", "Times faster", "Size before", "Now", "Undecided")
    for title, job, count in jobs:
        arguments = job(folder, count)
        old, new = measured([*arguments, "--time-limit", 600], program=[older]), measured(arguments)
        assert not old.errors + new.errors, old.errors + new.errors
        times = (old.cpu_seconds, new.cpu_seconds, old.cpu_seconds / new.cpu_seconds)
        sizes = (old.size, new.size, new.undecided)
        row(title.format(count), *(f"{t:.1f}" for t in times), *(f"{n:,}" for n in sizes))
    print()


def growth(jobs, folder):
    """Ten times as many rows would pass the limit on a file's size, so those start at a tenth."""
    header("Job", "Seconds", "CPU s", "MB", "Undecided", "Times the CPU", "Times the memory")
    for title, job, count in jobs:
        first, least = None, count // 10 if "rows" in title else count
        for size in (least, 10 * least) if count else ():
            run = measured(job(folder, size))
            assert not run.errors, run.errors
            cells = [f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}", f"{run.megabytes:.0f}"]
            ratios = ["", ""]
            if first:
                shares = run.cpu_seconds / first.cpu_seconds, run.megabytes / first.megabytes
                ratios = [f"{share:.1f}" for share in shares]
            row(title.format(size), *cells, f"{run.undecided:,}", *ratios)
            first = run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--older", metavar="COMMAND", help="the `casewright` of an older release")
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    parser.add_argument("--only", default="", metavar="WORD", help="the jobs with it in the title")
    options = parser.parse_args()
    jobs = [(t, job, round(options.scale * count)) for t, job, count in JOBS if options.only in t]
    with tempfile.TemporaryDirectory() as folder:
        if options.older:
            beside(options.older, jobs, Path(folder))
        growth(jobs, Path(folder))


if __name__ == "__main__":
    main()
