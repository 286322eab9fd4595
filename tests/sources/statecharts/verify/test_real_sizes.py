"""Models of the size that designers draw, and timers of very different lengths."""

from pathlib import Path

import pytest

import casewright
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.verify.property_search import PropertySearch

from support import write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

EXAMPLES = Path(__file__).parents[4] / "examples"
A_DAY = "[*] --> On ;; On --> Expired : after(24h) ;; Expired --> On : reset"


@pytest.fixture
def small_bdd_cache():
    """These models keep the usual cache."""


def checked(*bodies, ctl):
    return casewright.check(*puml(*bodies, ctl=ctl), time_limit=60).properties


@pytest.mark.slow
def test_every_property_of_the_charger_is_decided():
    result = casewright.check(EXAMPLES / "charger.puml", EXAMPLES / "charger.ctl", time_limit=60)
    *holding, failing = result.properties
    assert [p.verdict for p in result.properties] == ["holds"] * len(holding) + ["fails"]
    assert [p.delay for p in holding if p.delay] == [4 * 3600, 21 * 60]
    assert failing.trace.steps


def test_a_short_period_beside_a_day_is_leapt(monkeypatch):
    monkeypatch.setattr("casewright.core.limits.RUN_WAITS", 10)
    blinking = "state On { ;; [*] --> A ;; A --> B : after(20ms) ;; B --> A : after(30ms) ;; }"
    [late] = checked(f"{blinking} ;; {A_DAY}", ctl="On leads to Expired within 23h")
    assert (late.verdict, late.delay, late.trace.steps) == ("fails", 24 * 3600, ())
    assert "the run is not shown, since it has too many timeouts" in late.notes


def test_a_counter_that_nothing_reads_is_not_searched_but_is_shown():
    body = "[*] --> A ;; A --> B : e / n = n * n + 3 ;; B --> A : [true] / copy = n ;; A --> C : f"
    once, never = checked(body, ctl="var uint32_t n, copy\nfair e\nSAFE(B)\nLIVE(C)")
    assert once.trace.steps[-1].variables == {"n": 3}
    assert (never.verdict, never.trace.loop) == ("fails", 1)
    assert "the loop need not restore `copy` and `n`, on which nothing depends" in never.notes


@pytest.mark.parametrize(
    ("declared", "reading", "code"),
    [
        ("var n : 0..200", "A --> B : f", "overflow"),
        ("var uint8_t n\nvar m : 0..9", "A --> B : f / m = n", "overflow"),
        ("var uint8_t n", "A --> B : f / if (n > 2) ^g ;; A : g / o()", "discarded"),
    ],
)
def test_a_counter_that_can_have_an_effect_is_searched(declared, reading, code):
    files = puml(f"[*] --> A ;; A : e / n++ ;; {reading} ;; B --> A : h", ctl=declared)
    assert code in {finding.code for finding in casewright.check(*files).findings}


def fischer(count, ask, wait):
    process = (
        "@startuml P#\n[*] --> Idle\nIdle --> Ask : try# [id == 0]\n"
        "Ask --> Wait : write# / id = #\n"
        f"Ask --> Wait : after({ask}) / id = #\nWait --> Inside : after({wait}) [id == #]\n"
        f"Wait --> Idle : after({wait}) [id != #]\nInside --> Idle : leave# / id = 0\n@enduml\n"
    )
    text = "".join(process.replace("#", str(number + 1)) for number in range(count))
    ctl = f"var id : 0..{count} = 0\nnever P1 = Inside and P2 = Inside"
    return write("model.puml", text), write("model.ctl", ctl)


@pytest.mark.parametrize(("wait", "verdict"), [("1h", "holds"), ("1ms", "fails")])
def test_many_clocks_are_first_timed_loosely(wait, verdict, monkeypatch):
    monkeypatch.setattr("casewright.sources.statecharts.verify.run_findings._DEADLOCK_SHARE", 0)
    [only] = casewright.check(*fischer(6, "1ms", wait), time_limit=60).properties
    assert only.verdict == verdict


def test_machines_that_share_only_time_are_verified_apart():
    other = "[*] --> C ;; C : every(7ms) / beat()"
    [late] = checked(A_DAY, other, ctl="On leads to Expired within 23h")
    assert (late.verdict, late.delay, len(late.trace.steps)) == ("fails", 24 * 3600, 2)
    assert "the run leaves out the machines that cannot affect it: N" in late.notes


def test_another_machine_counts_if_it_stops_time_or_comes_between_two_steps():
    locking = "[*] --> C ;; C --> D : after(1s) ;; D --> E : / o() ;; E --> D : / o()"
    assert checked(A_DAY, locking, ctl="SAFE(Expired)")[0].verdict == "holds"
    passing = "[*] --> A ;; A --> B : go ;; B --> C : / o() ;; C --> A : after(1s)"
    [only] = checked(passing, "[*] --> D ;; D : every(1s) / beat()", ctl="never B and not go")
    assert only.verdict == "fails"


@pytest.mark.parametrize(
    ("other", "code"), [("C : every(1s) / beat()", "stuck"), ("C --> [*] : after(2s)", "deadlock")]
)
def test_a_part_that_halts_is_a_deadlock_only_if_the_others_can_halt(other, code):
    halting = "[*] --> A ;; A --> B : after(1s) / x = 1 ;; B --> A : go [x == 0]"
    findings = casewright.check(
        *puml(halting, f"[*] --> C ;; {other}", ctl="var x : 0..1")
    ).findings
    assert {finding.code for finding in findings} & {"stuck", "deadlock"} == {code}


def test_a_race_is_seen_in_a_counter_that_is_not_searched():
    regions = "[*] --> A ;; A : after(1s) / n++ ;; -- ;; [*] --> B ;; B : after(1000ms) / n = 0"
    files = puml(
        f"[*] --> On ;; state On {{ ;; {regions} ;; }} ;; On --> On : go", ctl="var uint8 n"
    )
    [race] = [finding for finding in casewright.check(*files).findings if finding.code == "race"]
    assert "n would go from 0 to 1" in race.message


def test_a_deadline_can_hold_whenever_the_timers_of_other_machines_come(monkeypatch):
    answer = PropertySearch.answer

    def with_one_clock(search, prop):
        if search._system.clocks.names[1:]:
            raise ResourcesExhausted("too slow")
        return answer(search, prop)

    monkeypatch.setattr(PropertySearch, "answer", with_one_clock)
    gate = "[*] --> A ;; A --> B : go ;; B --> A : after(2s) ;; B --> A : stop"
    ctl = "B leads to A within 2s\nB leads to A within 1s"
    own, shared = checked(gate, "[*] --> C ;; C : every(50ms) / ^stop", ctl=ctl)
    assert (own.verdict, own.delay, shared.verdict) == ("holds", None, "unknown")
    assert "the worst case is no worse than 2 s" in own.notes
