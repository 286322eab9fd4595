"""What a deadline counts, and what it records of the searches that it bounds."""

import math
import time

from casewright.runtime.clock_deadline import ClockDeadline
from casewright.runtime.deadline import Deadline, WorkAccount, backstop_for
from casewright.runtime.work import counted_apart, spend


def test_a_solver_that_gives_up_was_cut_short_only_if_its_work_was_used_up():
    whole = Deadline(3600)
    part = whole.share(0.5)
    part.record_no_answer()
    assert not whole.cut_short
    spend(1800e6)
    part.record_no_answer()
    assert (whole.cut_short, whole.remaining) == (True, 1800)


def test_work_that_is_counted_apart_costs_nothing():
    deadline = Deadline(1)
    with counted_apart():
        spend(5e6)
    assert deadline.remaining == 1


def test_an_account_pays_only_for_its_own_blocks():
    account, outer = WorkAccount(3), Deadline(10)
    with account.drawn(2) as deadline:
        spend(0.5e6)
        assert deadline.remaining == 1.5
    spend(4e6)
    assert (account.remaining, outer.remaining) == (2.5, 6)


def test_no_limit_gives_a_solver_the_most_that_it_takes():
    assert Deadline(math.inf).affordable(0.3, 1000) == 1000


def test_the_backstop_ends_a_search_that_counts_nothing(monkeypatch):
    with counted_apart() as counter:
        deadline, later = Deadline(1), time.process_time() + backstop_for(1) + 1
        assert not deadline.passed
        monkeypatch.setattr(time, "process_time", lambda: later)
        assert deadline.passed
        assert counter.take_clock_struck()


def test_a_share_of_real_time_is_real_time(monkeypatch):
    share, later = ClockDeadline(100).share(0.5), time.monotonic() + 60
    spend(1e9)
    assert not share.passed
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert share.passed
