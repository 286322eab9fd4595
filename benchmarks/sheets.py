"""Times the reading of tests and each writer, at one size and at ten times that.

Each figure is from a process of its own. It fails if time or memory grows more than twelvefold.
"""

import csv
import os
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import workloads
import xlsxwriter

import casewright

SIZES = {"rows": (5_000, 50_000), "requirements": (300, 3_000)}
MOST_GROWTH = 12
WRITE = (
    "import casewright, pathlib, pickle, sys;"
    "result = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes());"
    "[casewright.write(result, name) for name in sys.argv[2:]]"
)


def measured(*arguments, statuses=(0,)):
    """The CPU seconds and megabytes of a run of Python."""
    command = [sys.executable, *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def as_workbook(table):
    """The table with shared strings, numbers and a style, as a spreadsheet would save it."""
    path = table.with_suffix(".xlsx")
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book, table.open() as file:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": "0.0"})
        for number, row in enumerate(csv.reader(file)):
            sheet.write_row(number, 0, row, style)
    return path


def saved_result(folder, count):
    path = folder / "result.pickle"
    path.write_bytes(pickle.dumps(casewright.generate(*workloads.requirements(folder, count))))
    return path


def apart(function, *arguments):
    """The result of a call in another process. A child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def assessing(folder, rows):
    table, requirements = workloads.tests(folder, rows, 100), workloads.requirements(folder, 100)
    command = ["-m", "casewright", "assess", "--format", "json", "--jobs", 1, *requirements]
    return {
        f"`assess`, {tests.suffix}": measured(*command, tests, statuses=(0, 1))
        for tests in (table, apart(as_workbook, table))
    }


def writing(folder, count):
    """For each format, the seconds that it adds to loading the result, and the whole memory."""
    saved = apart(saved_result, folder, count)
    figures, (loading, _) = {}, measured("-c", WRITE, saved)
    for suffix in (".json", ".txt", ".csv", ".xlsx", ".html"):
        seconds, megabytes = measured("-c", WRITE, saved, folder / f"out-{count}{suffix}")
        figures[f"Writing {suffix}"] = max(seconds - loading, 0), megabytes
    return figures


def main():
    too_steep = []
    for (noun, sizes), job in zip(SIZES.items(), (assessing, writing), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            small, large = (job(Path(folder), size) for size in sizes)
        print(f"\n| Job | {sizes[0]:,} {noun} | {sizes[1]:,} {noun} |\n|---|---|---|")
        for name, (seconds, megabytes) in small.items():
            cells = (f"{s:.2f} s, {mb:.0f} MB" for s, mb in (small[name], large[name]))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
            # A tenth of a second is within the noise.
            if max(large[name][0] / (seconds + 0.1), large[name][1] / megabytes) > MOST_GROWTH:
                too_steep.append(name)
    if too_steep:
        sys.exit(f"More than {MOST_GROWTH} times: {', '.join(too_steep)}")


if __name__ == "__main__":
    main()
