"""Models of the size that designers draw, and timers of very different lengths."""

from pathlib import Path

import pytest

import casewright

from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

EXAMPLES = Path(__file__).parents[4] / "examples"
A_DAY = "[*] --> On ;; On --> Expired : after(24h) ;; Expired --> On : reset"


def checked(*bodies, ctl):
    return casewright.check(*puml(*bodies, ctl=ctl), time_limit=60).properties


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
