"""The same input gives the same bytes, even where the limit cuts a search short."""

import itertools
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import casewright
from casewright.runtime import deadline

from support import ROOT, codes, run, write
from support.c_reports import build
from support.measuring import measure

EXAMPLES = ROOT / "examples"
REQUIREMENTS = [
    "A,x * y > z + 7 and (x * x < 50 * z or p)",
    "B,x * x * x + y * y * y = z * z * z + 33 or p and y > z",
    "C,x + 2 * y > z and (z * y = 391 or x - y > 8)",
]
PROCESSES = [
    "process A(s: set of int) y: int post card(s) > 2 and y inset s or s = {} and y = 0",
    "process B(q: seq of nat) y: bool post y = (exists[i: inds(q)] | q(i) > 9)",
]
PYTHON = """
def f(a: int, b: int, c: int):
    if a * a * a + b * b * b == c * c * c + 33 and a > 5 and a < 3 + b * b:
        return 1

def g(a: int):
    return a > 5 and a > 3
"""
C = """
static int level;
void raise_level(void) { if (level < 9) level++; }
int too_high(void) { return level > 9 || level < 0; }
int factors(unsigned short a, unsigned short b) { return 1u * a * b == 2147483647u && a > 1; }
"""


def requirements(rows=REQUIREMENTS):
    return write("r.csv", "\n".join(["id,predicate", *rows]))


def specification(processes=PROCESSES):
    body = "".join(f"{process} end_process;\n" for process in processes)
    return write("s.sofl", f"module M;\n{body}end_module;")


def measured(name, text):
    if not Path(name).exists():
        assert measure(write(name, f"{text}f(1, 2, 3), g(9)")).returncode == 0
    return name


COMMANDS = {
    "requirements": lambda: ["generate", requirements(), "--time-limit", 0.03],
    "sofl": lambda: ["generate", specification(), "--time-limit", 0.05],
    "dmn": lambda: ["generate", EXAMPLES / "rental.dmn", "--time-limit", 0.0001],
    "sequences": lambda: ["generate", EXAMPLES / "charger.puml", "--time-limit", 0.005],
    "properties": lambda: ["check", *sorted(EXAMPLES.glob("charger.*")), "--time-limit", 0.002],
    "python": lambda: ["check", write("a.py", PYTHON), "--time-limit", 0.02],
    "c": lambda: ["check", write("a.c", C), write("b.c", C), "--time-limit", 0.1],
    "report": lambda: ["report", measured("m.py", PYTHON), "--prove", "--time-limit", 0.02],
}


def arguments_of(source, jobs):
    options = [] if source == "report" else [f"--jobs={jobs}"]
    return [*map(str, COMMANDS[source]()), "--format=json", *options]


def output_of(source):
    return run(*arguments_of(source, jobs=1)).stdout


@pytest.mark.parametrize("source", COMMANDS)
def test_neither_the_clock_nor_an_earlier_run_changes_a_byte(source, folder, monkeypatch):
    first, jumps = output_of(source), itertools.count(time.monotonic(), 1000)
    for name in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, name, jumps.__next__)
    monkeypatch.setattr(time, "process_time", lambda: 0.0)
    assert output_of(source) == first
    assert any(sign in first for sign in ("undecided", "time limit cut", "unproved", "unknown"))


@pytest.mark.parametrize(
    ("file_of", "subjects"), [(requirements, REQUIREMENTS), (specification, PROCESSES)]
)
def test_a_suite_does_not_depend_on_the_other_subjects(file_of, subjects, folder):
    def suites(subjects, **options):
        result = casewright.generate(file_of(subjects), time_limit=0.05, **options)
        return {
            suite.subject: ([case.inputs for case in suite.cases], suite.score, suite.notes)
            for suite in result.suites
        }

    together = suites(subjects)
    assert len(together) == len(subjects)
    assert suites(subjects[-1:]).items() <= together.items()
    with ThreadPoolExecutor(2) as threads:
        assert suites(subjects[::-1], executor=threads) == together


@pytest.mark.slow
def test_neither_the_hash_seed_nor_the_jobs_change_a_byte(folder):
    program = """if __name__ == "__main__":
        import contextlib, json, sys, casewright.cli
        for command in json.loads(sys.argv[1]):
            with contextlib.suppress(SystemExit):
                casewright.cli.main(command)
    """
    outputs = [
        subprocess.check_output(
            [
                sys.executable,
                "-c",
                program,
                json.dumps([arguments_of(s, number) for s in COMMANDS]),
            ],
            env=os.environ | {"PYTHONHASHSEED": str(number)},
        )
        for number in (1, 2)
    ]
    assert outputs[0] == outputs[1]
    assert outputs[0].count(b'"diagnostics"') == len(COMMANDS)


@pytest.mark.parametrize(("seconds", "cut"), [(1e-6, ["`g`"]), (10, [])])
@pytest.mark.parametrize("language", ["python", "c"])
def test_a_report_names_the_functions_whose_proofs_were_cut_short(language, seconds, cut, folder):
    if language == "python":
        measure(write("m.py", "def g(a: int):\n    return a > 5 and a > 3\ng(9)"))
    else:
        text = "int g(int a) { return a > 5 && a > 3; }\nint main(void) { return !g(9); }"
        build(write("m.c", text))
    result = casewright.report(prove=True, time_limit=seconds)
    assert [each.message.split()[-1] for each in result.diagnostics] == cut


def test_the_backstop_is_reported_with_its_subject(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(deadline, "backstop_for", lambda seconds: -1)
        result = casewright.assess(
            requirements(["R-7,x * y > 7 and p"]), tests=write("t.csv", "x,y,p\n3,4,true")
        )
    assert "clock" in codes(result)
    for name in ("out.json", "out.html", "out.txt", "out.xml"):
        casewright.write(result, name)
        assert "R-7: the clock ended a search" in Path(name).read_text(encoding="utf-8")
