"""The same input gives the same file in every format, whatever the clock, hashing and `--jobs`."""

import os
import subprocess
import sys

import openpyxl
import pytest

from support import BRAKES, ROOT

EXAMPLES = ROOT / "examples"
TABLES = ["out.xlsx", "out.csv"]
REPORTS = ["out.html", "out.json", "out.txt"]
JOBS = {
    "requirements": (["generate", *BRAKES, "--faults", "--against", "m:f"], [*TABLES, "out.py"]),
    "assess": (["assess", *BRAKES, EXAMPLES / "brake-tests.csv"], ["out.xlsx", "out.xml"]),
    "table": (["generate", EXAMPLES / "rental.dmn"], [*TABLES, "out.xml"]),
    "machine": (["generate", *EXAMPLES.glob("turnstile.[cp][tu]*")], [*TABLES, "out.c"]),
}
LATER = """
import datetime, time
real, days = time.time, 400
time.time = lambda: real() + days * 86_400

class Later(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return super().now(tz) + datetime.timedelta(days)

datetime.datetime = Later
"""
MAIN = "from casewright.__main__ import main; main()"


def files_written(folder, arguments, *, differently):
    """The files in `folder` after a run, perhaps on another day, with other hashes and jobs."""
    folder.mkdir(exist_ok=True)
    script, seed, jobs = (LATER + MAIN, "2", "2") if differently else (MAIN, "1", "1")
    command = [sys.executable, "-c", script, *arguments, "--jobs", jobs]
    environment = os.environ | {"PYTHONHASHSEED": seed}
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    assert run.returncode in (0, 1), run.stderr
    return {"output": run.stdout} | {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_each_format_has_the_same_bytes(tmp_path, job):
    arguments, outputs = JOBS[job]
    arguments = [*arguments, *(f"--output={name}" for name in outputs + REPORTS)]
    first = files_written(tmp_path / "first", arguments, differently=False)
    second = files_written(tmp_path / "second", arguments, differently=True)
    assert first.keys() >= {*outputs, *REPORTS}
    assert [name for name in first if first[name] != second[name]] == []


@pytest.mark.slow
def test_a_workbook_that_is_merged_with_a_testers_entries_has_the_same_bytes(tmp_path):
    arguments = ["generate", *BRAKES, "--only", "BRK-02", "--output=out.xlsx"]
    files_written(first := tmp_path / "first", arguments, differently=False)
    book = openpyxl.load_workbook(first / "out.xlsx")
    column = book["Cases"].max_column + 1
    book["Cases"].cell(1, column, "tester")
    book["Cases"].cell(2, column, "Ada")
    book.save(first / "out.xlsx")
    (second := tmp_path / "second").mkdir()
    (second / "out.xlsx").write_bytes((first / "out.xlsx").read_bytes())
    merged = files_written(first, arguments, differently=False)
    assert merged == files_written(second, arguments, differently=True)
    assert openpyxl.load_workbook(first / "out.xlsx")["Cases"].cell(2, column).value == "Ada"
