"""Scoring and keeping sequences that were recorded with time."""

from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest

import casewright
from casewright.reports.sequence_tables import step_rows

from support import ROOT, codes, run, write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

DOOR = "[*] --> Shut ;; Shut --> Open : push ;; Open --> Shut : pull | after(2500ms)"
BEAT = "[*] --> A ;; A : every(1s) / beat() ;; A --> B : stop"
STORED = ROOT / "tests" / "stored" / "sequences-1"


def log(text):
    return write("log.csv", text.replace(" / ", "\n") + "\n")


def scored(text, body=DOOR, **options):
    return casewright.assess(*puml(body), tests=log(text), **options)


def covered(result):
    assert (result.findings, result.diagnostics) == ((), ())
    return {o.id for o in result.suites[0].obligations if o.status == "covered"}


def waits(result):
    return [float(step.wait) for step in result.suites[0].cases[0].steps]


def departure(result):
    [finding] = result.findings
    assert finding.code == "wrong-outcome"
    return finding.message.partition("): ")[2] or finding.message.partition(": ")[2]


@pytest.mark.parametrize(
    "column",
    [
        "wait | | 1 | 2.5",
        "wait [ms] | | 1000 | 2500",
        "dt | 0 | 1 s | 2500ms",
        "time | 7 | 8 | 10.5",
        "t_us | 0 | 1000000 | 3500000",
        "Time (min) | 0 | 0.016666666667 | 0.058333333333",
        "millis() | 0 | 1000 | 3500",
        "tick_ms | 0 | 1000 | 3500",
        "Time [s] | -0.5 | 0.5 | 3",
        "time elapsed | 0 | 1 | 3.5",
        "ts | 1767225600000 | 1767225601000 | 1767225603500",
        'asctime | "[00:00:00.000,100]" | "[00:00:01.000,100]" | "[00:00:03.500,100]"',
        "timeMs | 0 | 1000 | 3500",
        "timestamp | 1767225600 | 1767225601 | 1767225603.5",
        "timestamp | 1767225600000 | 1767225601000 | 1767225603500",
        "t | [ 0.000] | [ 1.000] | [ 3.500]",
        "time | 23:59:58.000 | 23:59:59 | 00:00:01.500",
        "time | 11:59:58 AM | 11:59:59 AM | 12:00:01.5 PM",
        "elapsed | 59:58.0 | 59:59.0 | 1:00:01.5",
        'time | "10:00:00,000" | "10:00:01,000" | "10:00:03,500"',
        "timestamp | 2025-12-31T23:59:58Z | 2026-01-01T00:59:59+01:00 | 2026-01-01 00:00:01.5",
        "time | 31.12.2025 23:59:58 | 31.12.2025 23:59:59 | 1.1.2026 00:00:01.500",
        "time | Dec 30 07:00:00 | Dec 30 07:00:01 | Dec 30 07:00:03.500",
    ],
)
def test_times_are_read_as_loggers_write_them(column):
    events = ("event", "(start)", "push", "after(2500ms)")
    rows = (f"{cell.strip()},{e}" for cell, e in zip(column.split("|"), events, strict=True))
    assert waits(scored(" / ".join(rows), criterion="states")) == [0, 1, 2.5]


@pytest.mark.parametrize("start", [datetime(2025, 12, 31, 23, 59, 58), timedelta(hours=23.9995)])
def test_a_workbook_has_its_own_times(start):
    (book := openpyxl.Workbook()).active.append(["time", "event"])
    for seconds, event in ((0, "(start)"), (1, "push"), (3.5, "timeout")):
        book.active.append([start + timedelta(seconds=seconds), event])
    book.save("log.xlsx")
    assert waits(casewright.assess(*puml(DOOR), tests="log.xlsx")) == [0, 1, 2.5]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("time,event / 0,push / 2500,after(2500ms)", "ambiguous"),
        ("time,event / 46022.50001,push / 46022.50004,after(2500ms)", "ambiguous"),
        ("time,event / 10:15,push", "ambiguous"),
        ("time [ticks],event / 10,push", "ambiguous"),
        ("time,event / 1/2/26 23:59:59,push / 2/2/26 00:00:01,pull", "ambiguous"),
        ("time,event / 0,(start) / ,push / 2.5,after(2500ms)", "ambiguous"),
        ("time,event / 2,push / 1,pull", "value"),
        ("wait,event / soon,push", "value"),
        ("wait,event / -1,push", "value"),
    ],
)
def test_a_time_that_is_not_clear_is_refused(text, code):
    assert scored(text).diagnostics[0].code == code


def test_a_log_may_have_the_outputs_of_a_machine_that_it_sends_nothing():
    steps = log("time,event,outputs / 0.5,push, / 1.5,pull,beat()")
    assert casewright.assess(*puml(DOOR, BEAT), tests=steps, criterion="states").findings == ()


def test_a_log_has_to_say_when_a_first_timer_started():
    assert codes(scored("time,event / 10:15:00,stop", BEAT)) == ["ambiguous"]
    assert codes(scored("case,time,event / a,0.5,stop / b,0.7,stop", BEAT)) == ["ambiguous"]
    assert "t2.due" in covered(scored("time,event / 1.01,every(1s)", BEAT))


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("3,after(2500ms),", "comes 500 ms late; --tolerance allows 125 ms"),
        ("2.25,after(2500ms),", "comes 250 ms early; --tolerance allows 125 ms"),
        ("2,,Shut", "comes 500 ms early; --tolerance allows 125 ms"),
        ("3,,Open", "comes 500 ms late, or more; --tolerance allows 125 ms"),
    ],
)
def test_a_timeout_beyond_the_tolerance_leaves_the_model(row, reason):
    text = f"time,event,state / 0,push,Open / {row}"
    assert departure(scored(text)) == f"`after(2500ms)` {reason}"
    assert scored(text, tolerance="0.5s").findings == scored(text, tolerance="20%").findings == ()


def test_the_tolerance_is_an_option_and_a_setting():
    files = (*puml(DOOR), log("time,event / 0,push / 2.6,after(2500ms)"))
    assert "within 5% of its duration" in run("assess", *files).stdout
    assert run("assess", *files, "--tolerance", "soon").exit_code == 2
    write("pyproject.toml", '[tool.casewright]\ntolerance = "10ms"\n')
    assert run("assess", *files).exit_code == 1


def test_only_rows_near_a_timeout_show_its_time():
    def timed(rows):
        found = covered(scored(f"time,event,state / 0,push,Open / {rows}"))
        return sorted(id for id in found if id.startswith("t3"))

    assert timed("60,,Shut") == ["t3.e2"]
    assert timed("2.51,,Shut") == ["t3.e2", "t3.e2.due"]
    assert timed("2.45,,Open / 2.55,,Shut") == ["t3.e2", "t3.e2.due", "t3.e2.early"]
    assert timed("2,pull,Shut") == ["t3.e1"]
    assert timed("2.45,pull,Shut") == []


@pytest.mark.parametrize("times", ["1.03 2.06 3.09 4.12", "1.03 1.99 3.04 3.98"])
def test_a_period_may_count_from_when_it_came_or_was_due(times):
    rows = " / ".join(f"{time},every(1s)" for time in times.split())
    assert "t2.again" in covered(scored(f"time,event / {rows}", BEAT))


def test_the_outputs_of_unnamed_timeouts_belong_to_the_next_row():
    assert "t2" in covered(scored("time,event,outputs / 2.5,stop,beat();beat()", BEAT))
    assert scored("time,event,outputs / 2.5,stop,beat()", BEAT).findings


@pytest.mark.parametrize(
    "idle", ["A --> B : every(20ms) [ready]", "A : every(20ms) [!ready] / o()"]
)
def test_a_day_of_periods_that_show_nothing_is_skipped(idle):
    body = f"[*] --> A ;; {idle} ;; A --> C : stop"
    assert "t3" in covered(scored("time,event,ready / 0,(start),0 / 86400.01,stop,", body))


def test_timers_of_one_instant_may_have_a_row_each():
    body = "[*] --> A ;; A : after(1s) / a() ;; A : after(1000ms) / b()"
    text = "wait,event,outputs / 1,after(1000ms),b() / 0,after(1s),a()"
    assert {"t2", "t3"} <= covered(scored(text, body))


@pytest.mark.parametrize("suffix", ["json", "csv", "xlsx"])
def test_generated_sequences_score_in_full_and_are_kept_as_they_are(suffix):
    files = puml(f"{DOOR} ;; Open --> Open : push ;; Shut : every(15ms) [on] / blink()")
    casewright.write(first := casewright.generate(*files), tests := f"tests.{suffix}")
    assert covered(casewright.assess(*files, tests=tests)) == covered(first)
    again = casewright.generate(*files, keep=tests).suites[0]
    assert [[*step_rows(c)] for c in again.cases] == [
        [*step_rows(c)] for c in first.suites[0].cases
    ]


def test_a_kept_log_becomes_an_exact_test_with_its_notes():
    tests = log("time,event,comment / 0,(start), / 1.02,every(1s),one / 2.52,stop,two")
    result = casewright.generate(*puml(BEAT), keep=tests)
    assert [row[1] for row in step_rows(result.suites[0].cases[0])][1:] == [
        *["wait 1 s: every(1s)"] * 2,
        "wait 500 ms, stop",
    ]
    casewright.write(result, "out.csv")
    rows = Path("out.csv").read_text(encoding="utf-8-sig").splitlines()[2:5]
    assert [row.split(",")[-2:] for row in rows] == [["1.02", "one"], ["", ""], ["2.52", "two"]]


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_sequences_of_the_first_release_wait_for_each_timeout(suffix):
    model, tests = STORED / "door.puml", STORED / f"door-tests.{suffix}"
    result = casewright.assess(model, tests=tests, fail_under=100)
    assert (covered(result), result.exit_code) == ({"t1", "t2", "t3", "t4", "t5"}, 0)
    assert "durations of timers are not scored" in " ".join(result.suites[0].notes)
    assert {"t3.due", "t5.due"} <= {
        *casewright.generate(model, keep=tests).suites[0].cases[0].covers
    }
