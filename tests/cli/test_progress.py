"""A long run says how far it has come, and a short one says nothing."""

import os
import sys

import pytest

from casewright.cli import progress
from casewright.cli.progress import ProgressText, progress_display
from casewright.runtime.progress import Stage, note_search, stage, tracked, watched_stages


def texts(total, done_each_second):
    text, current = ProgressText(), Stage("generate", total, "done")
    for second, current.done in enumerate(done_each_second):
        yield text.at(second, [current])


def test_there_is_an_estimate_once_some_steps_have_been_timed():
    assert [*texts(1000, [0, 1, 100])] == [
        "generate: 0 of 1,000 done",
        "generate: 1 of 1,000 done",
        "generate: 100 of 1,000 done, about 20 s left",
    ]


def test_the_estimate_follows_a_change_of_pace():
    *_, quicker = texts(1000, [0, 10, 20, 120, 220, 320, 420, 520])
    assert quicker.endswith("about 5 s left")
    *_, stalled = texts(1000, [0, 100, *[200] * 59])
    assert stalled.endswith("about 4 min left")


def test_the_outermost_stage_with_steps_left_is_shown():
    text = ProgressText()
    with watched_stages() as stages, stage("check", 1, "done"):
        assert text.at(0, stages) == "check: working"
        shown = [text.at(0, stages) for _ in tracked("ab", "reading a.csv", "rows")]
        assert shown == ["reading a.csv: 0 of 2 rows", "reading a.csv: 1 of 2 rows"]
        with stage("reading a.xlsx", 300) as reading, stage("inner", 2):
            reading.done = 299
            assert text.at(0, stages) == "reading a.xlsx: 99%"
        note_search(lambda: 6.2)
        assert text.at(0, stages) == "check: search 1 may take 7 s more"


def test_a_short_run_shows_nothing(capsys):
    with progress_display("generate") as update:
        update(1, 2)
    assert capsys.readouterr() == ("", "")


def test_a_log_gets_few_lines(capsys):
    progress._log((second, str(second)) for second in range(600))
    assert [*map(int, capsys.readouterr().err.split())] == [10, 25, 48, 82, 133, 209, 323, 443, 563]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_gets_one_line_that_is_erased(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    screen, terminal = os.openpty()
    with os.fdopen(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        with progress_display("generate") as update:
            update(3, 8)
            shown = os.read(screen, 999)
        while not shown.endswith(b" \r"):
            shown += os.read(screen, 999)
    os.close(screen)
    assert shown.startswith(b"\r| generate: 3 of 8 done\r")
    assert shown.endswith(b"\r" + b" " * 23 + b"\r")
