"""Deadlines, delays and findings on small timed machines, whose answers were worked out by hand."""

from fractions import Fraction

import pytest

import casewright

from support.charts import puml, run_of

pytestmark = pytest.mark.usefixtures("folder")

DOOR = (
    "[*] --> Shut ;; Shut --> Opening : push ;; Opening --> Open : after(1500ms) ;; "
    "Open --> Closing : after(OPEN_MS) ;; Open : every(1s) / beep() ;; Open : look / log() ;; "
    "Closing --> Opening : push ;; Closing --> Shut : after 2 s"
)
CONSTANTS = "const OPEN_MS = 4500\n"


def verdict(text, body=DOOR, declared=CONSTANTS):
    (only,) = casewright.check(*puml(body, ctl=declared + text)).properties
    return only


def findings(*bodies, ctl=None, code):
    return [f for f in casewright.check(*puml(*bodies, ctl=ctl)).findings if f.code == code]


@pytest.mark.parametrize(
    ("text", "expected", "delay"),
    [
        ("Opening leads to Open within 1.5s", "holds", 1.5),
        ("Opening leads to Open within 1499 ms", "fails", 1.5),
        ("Opening leads to Closing within OPEN_MS + 1500", "holds", 6),
        ("Opening leads to Closing", "holds", 6),
        ("Closing leads to Shut within 1 h", "fails", None),
        ("Open lasts at least 4.5s", "holds", 4.5),
        ("Open lasts at most 4s", "fails", 4.5),
        ("Closing lasts at least 1ms", "fails", 0),
        ("Closing lasts at least 2s after Shut until Open", "holds", None),
    ],
)
def test_deadlines_and_their_worst_cases(text, expected, delay):
    found = verdict(text)
    assert (found.verdict, found.delay) == (expected, delay)


@pytest.mark.parametrize(
    ("text", "delay"),
    [
        ("not beep lasts at least 1s", 1),
        ("beep lasts at most 1ms", 0),
        ("beep leads to not beep within 1ms", 0),
    ],
)
def test_a_message_lasts_no_time(text, delay):
    found = verdict(text, "[*] --> a ;; a : every(1s) / beep() ;; a : look / log()", "")
    assert (found.verdict, found.delay) == ("holds", delay)
    assert all(step.wait or step.fired for step in found.trace.steps[1:])


def test_time_passes_after_a_message_in_a_part_of_the_rules():
    idle = " ;; ".join(f"c : e{n} / log{n}()" for n in range(30))
    body = f"[*] --> a ;; a --> b : after(1s) / beep() ;; b --> c : after(1s) ;; {idle}"
    result = casewright.check(*puml(body, ctl="REACHABLE(c)\nREACHABLE(beep)"))
    assert [found.verdict for found in result.properties] == ["holds", "holds"]


@pytest.mark.parametrize(
    ("loop", "text"),
    [
        ("a --> b : after(0) ;; b --> a : after(0)", "a or b lasts at most 1s"),
        ("a --> b ;; b --> a", "a or b lasts at most 1s"),
        ("a --> a : after(0) ;; a --> b : e ;; b --> a : f", "eventually b"),
    ],
)
def test_no_verdict_rests_on_a_loop_that_stops_time(loop, text):
    assert verdict(text, f"[*] --> a ;; {loop}", "").verdict == "unknown"
    assert findings(f"[*] --> a ;; {loop}", code="livelock")


@pytest.mark.parametrize(
    "blocked",
    ["state c <<choice>> ;; a --> c : after(1s) ;; c --> a : [n > 0]", "a : after(1s) / n = n - 1"],
)
def test_a_blocked_timeout_does_not_hold_up_a_later_one(blocked):
    body = f"[*] --> a ;; {blocked} ;; a --> b : after(2s)"
    assert verdict("eventually b within 2s", body, "var n : 0..1 = 0\n").delay == 2


def test_a_short_period_that_a_property_names_is_leapt_over():
    body = "[*] --> a ;; a : every(20ms) / beep() ;; a --> b : after(24h) / done() ;; b --> a : e"
    result = casewright.check(*puml(body, ctl="a leads to done within 24h\nREACHABLE(beep)"))
    assert result.properties[0].delay == 24 * 3600


def test_a_delay_may_have_more_ticks_than_a_machine_word_holds():
    body = "[*] --> a ;; a --> b : after(1ns) ;; b --> a : after(20000 wk)"
    assert verdict("a lasts at most 1s", body, "").delay == Fraction(1, 10**9)


def test_the_run_of_a_worst_case_takes_that_long():
    steps = verdict("Opening leads to Closing within 1 min").trace.steps
    pushed = next(step.time for step in steps if step.event == "push")
    assert steps[-1].time - pushed == 6


def test_a_delay_can_begin_at_the_start_of_machines_with_inputs():
    body = "[*] --> a ;; a --> b : after(1s) ;; b --> a : [pin]"
    found = verdict("eventually b within 1s", body, "input pin : bool\n")
    assert (found.verdict, found.delay) == ("holds", 1)


@pytest.mark.parametrize("end", ["in 2s", "after 2s", "before Shut within 2s"])
def test_a_misplaced_duration_is_named(end):
    result = casewright.check(*puml(DOOR, ctl=f"{CONSTANTS}Opening leads to Open {end}"))
    assert result.diagnostics[0].message == "the duration 2s cannot stand here"


def test_a_plain_response_is_measured_through_many_retries():
    body = "[*] --> a ;; a --> a : after(1s) [n < 99] / n++ ;; a --> b : after(1s) [n == 99]"
    found = verdict("a leads to b", body, "var n : 0..99 = 0\n")
    assert (found.verdict, found.delay, found.trace.steps[-1].time) == ("holds", 100, 100)


def test_a_response_that_waits_for_a_fair_event_has_no_worst_case():
    body = "[*] --> a ;; a --> b : after(1s) ;; b --> c : go"
    found = verdict("a leads to c", body, "fair go\n")
    assert (found.verdict, found.delay) == ("holds", None)
    assert found.notes == ("it can take more than 2 s",)


def test_a_verdict_names_the_timer_of_unknown_duration_that_it_depends_on():
    found = verdict("Open leads to Closing", declared="")
    assert found.verdict == "fails"
    assert "`after(OPEN_MS)`" in " ".join(found.notes)
    assert "OPEN_MS" not in " ".join(verdict("Opening leads to Open", declared="").notes)


def test_endless_steps_in_no_time_refute_nothing():
    body = "[*] --> a ;; a : poke / n = 1 - n ;; a --> b : after(1s)"
    assert verdict("LIVE(b)", body, "var n : 0..1 = 0\n").verdict == "holds"


@pytest.mark.parametrize(
    "rival", ["a --> a : after(1s)", "a --> c : tm(4999)", "a --> b : go ;; a --> c : after(1s)"]
)
def test_a_timeout_that_is_always_overtaken_is_dead(rival):
    (dead,) = findings(f"[*] --> a ;; a --> b : stop | after(5s) ;; {rival}", code="dead")
    assert "`after(5s)` can never fire" in dead.message


def test_an_internal_transition_starves_no_timeout():
    assert not findings("[*] --> a ;; a : every(1s) / f() ;; a --> b : after(5s)", code="dead")


REGIONS = "[*] --> P ;; state P {{ ;; [*] --> a ;; {} ;; -- ;; [*] --> x ;; {} ;; }}"
RETRIES = (
    "[*] --> P ;; state P {{ ;; [*] --> a ;; a --> a : after(100ms) [n < 2] / n++ ;; }} ;; "
    "a --> b : after(100ms) [n == 2] ;; P --> c : after({})"
)
BOUNCE = "[*] --> P ;; state P {{ ;; [*] --> u ;; u --> v : go ;; }} ;; P --> c : after(1h) ;; {}"


@pytest.mark.parametrize(
    ("bodies", "difference"),
    [
        (["[*] --> a ;; a --> b : after(1s) ;; a --> c : after(1000ms)"], "M is in b"),
        ([RETRIES.format("300ms")], "M is in b"),
        ([RETRIES.format("301ms")], None),
        (["[*] --> a ;; a : every(1s) / beep() ;; a --> b : after(3s)"], "it outputs beep()"),
        (["[*] --> a ;; a : every(2s) / beep() ;; a --> b : after(3s)"], None),
        ([REGIONS.format("a --> b : after(1s) / n = 1", "x --> y : after(1s) / n = 2")], "n = 2"),
        ([REGIONS.format("a --> b : after(1s) / n++", "x --> y : after(1s) / n++")], None),
        ([REGIONS.format("a --> b : after(1s) / f()", "x --> y : after(1s) / g()")], None),
        (
            [
                "[*] --> a ;; a --> b : after(1s) / ^done",
                "[*] --> w ;; w --> ok : done ;; w --> late : after(1s)",
            ],
            "N is in ok",
        ),
        ([BOUNCE.format("v --> u : after(20ms) / click()")], None),
        ([BOUNCE.format("v --> b : after(20ms)")], "M is in b"),
    ],
)
def test_timers_race_only_if_their_order_shows(bodies, difference):
    races = findings(*bodies, ctl="var n : 0..2 = 0", code="race")
    assert [difference in race.message for race in races] == [True] * bool(difference)


def test_explain_waits_and_fires_what_comes_due_meanwhile():
    run = run_of(puml(DOOR, ctl=CONSTANTS), "push, wait 3s, look, after(OPEN_MS), 1999ms, 1 ms")
    assert [(now.states["M"][0], now.time, len(now.outputs)) for now in run[2:]] == [
        ("Open", 3, 1),
        ("Open", 3, 1),
        ("Closing", 6, 3),
        ("Closing", Fraction("7.999"), 0),
        ("Shut", 8, 0),
    ]


def test_explain_refuses_a_wait_with_too_many_timeouts(monkeypatch):
    monkeypatch.setattr("casewright.core.limits.TIMEOUTS", 10)
    result = casewright.explain(*puml("[*] --> a ;; a : every(1ms) / f()"), events="wait 1h")
    assert [diagnostic.code for diagnostic in result.diagnostics] == ["too-large"]


@pytest.mark.parametrize(
    ("file", "shown"),
    [
        ("out.txt", "1.5 s  wait 1.5 s"),
        ("out.html", "<td>1.5 s</td><td>wait 1.5 s</td>"),
        ("out.puml", "... 1.5 s later, at 1.5 s ..."),
        ("out.json", '"time": 1.5'),
    ],
)
def test_traces_show_the_time(file, shown, tmp_path):
    files = puml(DOOR, ctl=f"{CONSTANTS}never Open")
    casewright.write(casewright.check(*files), tmp_path / file)
    assert shown in (tmp_path / file).read_text(encoding="utf-8")
