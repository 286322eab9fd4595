"""How steps that wait are shown."""

import csv
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import casewright

from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")


def lamp(*waits):
    """The result for a lamp, whose one sequence has these waits after its start."""
    result = casewright.generate(*puml("[*] --> Off ;; Off --> On : press ;; On --> Off : out"))
    (suite,) = result.suites
    (case,) = suite.cases
    start, press, out = case.steps
    steps = (start, press, replace(press, event=None), replace(out, is_timeout=True))
    steps = (replace(step, wait=wait) for step, wait in zip(steps, (0, *waits), strict=True))
    return replace(result, suites=(replace(suite, cases=(replace(case, steps=(*steps,)),)),))


def written(result, name):
    casewright.write(result, name)
    return Path(name).read_text(encoding="utf-8-sig")


TIMED = (90, Fraction("2.499"), Fraction("0.001"))


def test_json_has_waits_as_plain_numbers():
    steps = json.loads(written(lamp(*TIMED), "t.json"))["suites"][0]["cases"][0]["steps"]
    assert [step["wait"] for step in steps] == [0, 90, 2.499, 0.001]
    assert [step["is_timeout"] for step in steps] == [False, False, False, True]


def test_a_sheet_has_a_column_of_waits_only_if_a_step_waits():
    assert "wait" not in written(lamp(0, 0, 0), "t.csv")
    rows = csv.DictReader(written(lamp(*TIMED), "t.csv").splitlines())
    assert [row["wait [s]"] for row in rows] == ["", "90", "2.499", "0.001"]


def test_text_and_html_tell_each_wait():
    for text in (written(lamp(*TIMED), name) for name in ("t.txt", "t.html")):
        assert all(s in text for s in ("wait 1 min 30 s, press", "wait 2.499 s", "wait 1 ms: out"))
