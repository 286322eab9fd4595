"""Generating sequences that wait."""

from fractions import Fraction

import pytest

import casewright
from casewright.reports.sequence_tables import step_rows

from support import write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

DOOR = "[*] --> Shut ;; Shut --> Open : push ;; Open --> Shut : after(2500ms)"


def suite(body, ctl=None, **options):
    result = casewright.generate(*puml(body, ctl=ctl), **options)
    assert result.diagnostics == ()
    return result.suites[0]


def parallel(*regions):
    return "[*] --> P ;; state P { ;; " + " ;; -- ;; ".join(regions) + " ;; }"


def unmet(own):
    return {o.id: (o.status, o.reason) for o in own.obligations if o.status != "covered"}


def actions(own):
    return " | ".join("; ".join([row[1] for row in step_rows(case)][1:]) for case in own.cases)


def steps(own):
    return [step for case in own.cases for step in case.steps]


def test_an_event_can_come_during_a_timer_that_has_no_round_part():
    assert not unmet(suite("[*] --> A ;; A --> B : after(23ms) ;; A --> A : kick ;; B --> A : e"))


def test_a_timeout_is_tested_on_both_sides_and_after_one_whole_wait():
    own = suite(DOOR)
    assert [o.id for o in own.obligations] == ["t1", "t2", "t3", "t3.due", "t3.early"]
    assert "push; wait 2.5 s: after(2500ms)" in actions(own)
    assert "push; wait 2.499 s; wait 1 ms: after(2500ms)" in actions(own)


@pytest.mark.parametrize(
    ("length", "margin"), [("20ms", "1 ms"), ("10ms", "100 us"), ("1ms", "10 us")]
)
def test_the_margin_is_well_under_a_tenth(length, margin):
    assert f"wait {margin}: after" in actions(suite(f"[*] --> A ;; A --> B : after({length})"))


def test_a_starved_timeout_is_infeasible():
    own = suite("[*] --> A ;; A --> A : after(1s) / beat() ;; A --> B : after(5s)")
    reason = "`after(5s)` is starved: no run lets its timer run until it is due"
    assert unmet(own)["t3"] == unmet(own)["t3.early"] == ("infeasible", reason)


def test_a_self_transition_restarts_a_timer_and_an_internal_one_does_not():
    own = suite("[*] --> A ;; A --> A : kick ;; A : poll / read() ;; A --> B : after(2s)")
    assert (unmet(own), own.notes) == ({}, ())
    assert "wait 1 s, kick; wait 1.999 s; wait 1 ms: after(2s)" in actions(own)
    assert "wait 1 s, poll; wait 1 s: after(2s)" in actions(own)


def test_a_periodic_timer_is_tested_again():
    assert "t2.again" in suite("[*] --> A ;; A : every(1s) / beat()").cases[0].covers


def test_a_timeout_is_timed_only_where_it_changes_something():
    body = "[*] --> A ;; A : every(1s) / x = true ;; A : clear / x = false"
    own = suite(body, "var x : bool = true")
    timed = [n for n, step in enumerate(steps(own)) if {"t2.due", "t2.early"} & {*step.covers}]
    assert [steps(own)[n - 1].expected.variables for n in timed] == [{"x": False}] * 2


def test_timers_of_one_instant_are_one_step_with_alternatives():
    left, right = "A --> A2 : after(1s) / x = 1", "B --> B2 : after(1000ms) / x = 2"
    own = suite(parallel(f"[*] --> A ;; {left}", f"[*] --> B ;; {right}"), "var x : 0..2")
    step = next(step for step in steps(own) if step.is_timeout)
    assert {step.event, *step.also_due} == {"after(1s)", "after(1000ms)"}
    assert {seen.variables["x"] for seen in (step.expected, *step.alternatives)} == {1, 2}


def test_what_only_a_tie_reaches_is_undecided():
    own = suite("[*] --> A ;; A --> B : go ;; B --> A : after(0ms) ;; B --> C : stop")
    assert [(id, status) for id, (status, _) in unmet(own).items()] == [("t4", "undecided")]


def test_an_event_can_come_between_two_ticks():
    first = "[*] --> A ;; A --> A2 : after(1s)"
    second = (
        "[*] --> B ;; B --> B2 : go [in(A)] ;; B2 --> B3 : after(1s) ;; B2 --> B4 : ask [in(A2)]"
    )
    assert unmet(suite(parallel(first, second), criterion="transitions")) == {}


def test_a_day_beside_milliseconds_is_one_wait():
    own = suite("[*] --> A ;; A --> B : after(20ms) ;; B --> A : after(24h)")
    assert unmet(own) == {}
    assert {Fraction(1, 50), 86_400} <= {step.wait for step in steps(own)}


def test_a_day_of_short_periods_is_too_far():
    own = suite("[*] --> A ;; A : every(20ms) / beat() ;; A --> B : after(24h) ;; B --> A : go")
    assert {id[:2] for id in unmet(own)} == {"t3", "t4"}
    assert all("shorter timeouts come before `after(24h)`" in why for _, why in unmet(own).values())


def test_parallel_timers_of_all_sizes_are_not_explored_exactly():
    regions = (
        f"[*] --> {n}0 ;; {n}0 --> {n}1 : go{n} ;; {n}1 --> {n}0 : after({length})"
        for n, length in zip("ABCD", ("20ms", "750ms", "30s", "24h"), strict=True)
    )
    assert unmet(suite(parallel(*regions))) == {}


def test_the_step_just_before_a_timeout_counts_towards_the_limit():
    own = suite(DOOR, max_steps=3)
    assert ([*unmet(own)], actions(own)) == (["t3.early"], "push; wait 2.5 s: after(2500ms)")


def test_each_delayed_send_of_an_event_is_timed():
    document = """<scxml xmlns="http://www.w3.org/2005/07/scxml" initial="on"><state id="on">
      <state id="a"><onentry><send id="x" event="late" delay="1s"/></onentry>
        <onexit><cancel sendid="x"/></onexit><transition event="go" target="b"/></state>
      <state id="b"><onentry><send id="y" event="late" delay="3s"/></onentry>
        <onexit><cancel sendid="y"/></onexit></state>
      <transition event="late" target="off"/></state><state id="off"/></scxml>"""
    [own] = casewright.generate(write("m.scxml", document)).suites
    assert unmet(own) == {}
    assert {1, 3, Fraction(999, 1000), Fraction(2999, 1000)} <= {step.wait for step in steps(own)}
