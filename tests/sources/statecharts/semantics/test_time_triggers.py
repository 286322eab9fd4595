"""Which labels are timers, how long each takes, and when its clock starts."""

from fractions import Fraction

import pytest

import casewright

from support import run, write
from support.charts import explained, puml, run_of

pytestmark = pytest.mark.usefixtures("folder")

MS = Fraction(1, 1000)
UNKNOWN, EVENT = [None], []
CONSTANTS = """const RETRY_MS = 200\nconst WAIT_S = 2\nconst TICK_MS = 10\nconst HOLD_MIN = 5
const LONG = 2s\nconst LONGER = 2 * LONG + 500ms
const N = 3\nvar backoff_ms : 1..9 = 1\ninput LIMIT_MS : 1..9\n"""


def durations(*files):
    """For each transition after the first, the seconds of the timers that it waits for."""
    design = explained(*files)
    drawn = [t for t in design.machines[0].transitions if t.drawn and t.source.kind != "initial"]
    return [[timer.seconds for timer in design.readings[t].timers] for t in drawn]


def assert_read(expected, ctl=CONSTANTS, head=""):
    lines = (f"S{n} --> S{n + 1} : {label}" for n, label in enumerate(expected))
    found = durations(*puml(" ;; ".join([head, "[*] --> S0", *lines]), ctl=ctl))
    assert dict(zip(expected, found, strict=True)) == expected


def test_words_with_one_plain_reading_get_a_clock():
    five = (
        "after(5s)|After 5 seconds|after5s|after: 5 s|after(5, sec)|after(T#5s)|after T#5s|tm(5000)"
        "|timeout (5s)|Timeout 5 s|timeout after 5s|timeout=5s|5s timeout|5 s elapsed|5s|5000 ms"
        "|timer(5s)|timer expires (5s)|timed out after 5s|wait 5s|5 seconds have passed|5秒経過"
        "|after（5秒）|[after 5s]|[after(5s)]|[5s elapsed]|after(5s) [ok] / go()|every 5s"
        "|after 5 seconds elapsed|after(pdMS_TO_TICKS(5000))|after(K_SECONDS(5))|after(10/2 s)"
        "|after(std::chrono::seconds(5))|after((value=5, unit=s))|after(25 * RETRY_MS)"
        "|after 25 * RETRY_MS|after(5 * LONG / 2)"
    )
    others = {
        "after(1 h 30 min)": 5400,
        "after 1m30s": 90,
        "after(1/2 s)": 500 * MS,
        "after RETRY_MS": 200 * MS,
        "after(RETRY_MS / 3)": 66 * MS,
        "tm(WAIT_S * 1000)": 2,
        "after(N, min)": 180,
        "after(0)": 0,
        "after(RETRY_MS + 1 s)": 1200 * MS,
        "after(LONG - RETRY_MS)": 1800 * MS,
        "after(N * 1min + 5s)": 185,
        "after(LONGER)": 4500 * MS,
    }
    assert_read({k: [v] for k, v in (dict.fromkeys(five.split("|"), 5) | others).items()})


def test_no_duration_is_guessed():
    unknown = (
        "after(500)|after 500|after(5..10s)|after(10-5 s)|after 5-10 s|after(1,5 s)|after(> 5s)"
        "|after(~5 s)|after(backoff_ms)|after(2 * backoff_ms)|after(LIMIT_MS)|after(OTHER_MS)"
        "|after(N)|after(5, tick)|after(RETRY_MS + WAIT_S)|after(RETRY_MS / TICK_MS)|tm(WAIT_S)"
        "|after(LONG + 1)|after(LONG * LONG)|after(TICKS_TO_MS(5))|after 5s or on reset"
        "|after 5s in total|After 2s (if enabled)|timeout(x)|after(HOLD_MIN)|after(-1 s)"
        "|after(5s +- 1s)|after(1s-2s)|after(2s * 2s)"
    )
    events = (
        "timeout|after login|after 3 retries|session timeout (30 min)|at(12:00)|t > 5s|[t > 5]|3D"
        "|5 m|500|delay(500)|timer(id)|held for 5s|go [after 5s]|retry after 3s|10s inactivity"
    )
    assert_read(
        dict.fromkeys(unknown.split("|"), UNKNOWN) | dict.fromkeys(events.split("|"), EVENT)
    )


def test_the_declared_unit_is_only_for_numbers_that_tell_none():
    expected = {
        "after(500)": [500 * MS],
        "after(WAIT_S)": [2],
        "after(WAIT_S * 1000)": [2],
        "after(HOLD_MIN)": UNKNOWN,
    }
    assert_read(expected, f"{CONSTANTS}time unit ms")


def test_the_declared_unit_is_not_that_of_a_name_with_another():
    expected = {
        "after(RETRY_MS * 60)": UNKNOWN,
        "after(HOLD_MIN * 60)": [300],
        "after(RETRY_MS * 20 / 1000)": [4],
        "after(TWICE)": [400 * MS],
        "after(AGAIN + 1)": [401 * MS],
        "after(TWICE + WAIT_S)": UNKNOWN,
        "after(COUNT)": UNKNOWN,
        "after(COUNT * TICK_MS)": [200 * MS],
    }
    derived = "const TWICE = 2 * RETRY_MS\n#define AGAIN TWICE\nconst COUNT = RETRY_MS / TICK_MS\n"
    assert_read(expected, f"{CONSTANTS}{derived}time unit s")


def test_a_unit_is_not_lost_on_the_way_through_macros():
    head = (
        "!define RETRY_MS 200 ;; !define AGAIN RETRY_MS ;; !define PLAIN 3 ;; "
        "!$twice = 2 * %intval(AGAIN) ;; !define LABEL after(RETRY_MS) ;; "
        "!define WAIT(t) after(t) ;; "
        "!function $delay() !return RETRY_MS ;; !$called = $delay() ;; "
        "!procedure $go($t) ;; S0 --> S0 : after($t) ;; !endprocedure"
    )
    expected = {
        "after(AGAIN)": [200 * MS],
        "after($twice)": [400 * MS],
        "after(PLAIN)": [3],
        "after(4) / log(RETRY_MS)": [4],
        "WAIT(5)": [5],
        **dict.fromkeys(["LABEL", "WAIT(RETRY_MS)", "after($delay())", "after($called)"], UNKNOWN),
        "after(2 * (RETRY_MS + 1))": UNKNOWN,
    }
    assert_read(expected, "time unit s", head)
    files = puml(f"{head} ;; [*] --> S0 ;; $go(RETRY_MS) ;; $go(7)", ctl="time unit s")
    assert durations(*files) == [[200 * MS], [7]]


def test_a_name_of_the_preprocessor_keeps_its_unit():
    head = "!define RETRY_MS 200 ;; !$WAIT_S = 2 ;; !define FULL_MS 300ms ;; !define HOLD_MIN 5"
    expected = {
        "after(RETRY_MS)": [200 * MS],
        "go | after(2 * RETRY_MS) / log(RETRY_MS)": [400 * MS],
        "after $WAIT_S [ok]": [2],
        "after(RETRY_MS ms)": [200 * MS],
        "after(FULL_MS)": [300 * MS],
        "after(RETRY_MS + $WAIT_S)": UNKNOWN,
        "after(HOLD_MIN)": UNKNOWN,
    }
    assert_read(expected, "time unit h", head)


def test_the_time_events_of_xmi():
    def literal(kind, attributes):
        return f'<when name="timeExpression"><expr xmi:type="uml:{kind}" {attributes}/></when>'

    relative = 'isRelative="true"'
    events = [
        (relative, literal("LiteralString", 'value="500 ms"'), [500 * MS]),
        (relative, literal("LiteralInteger", 'value="5000"'), [5]),
        (relative, literal("LiteralString", 'value="(value=2, unit=s)"'), [2]),
        (relative, "<when><expr><language>C</language><body>3 s</body></expr></when>", [3]),
        (relative, literal("LiteralInteger", 'name="4s"'), [4]),
        (relative, literal("LiteralInteger", ""), UNKNOWN),
        (f'{relative} name="6 s"', "", [6]),
        (f'{relative} when="7s"', "", [7]),
        ("", literal("LiteralString", 'value="after(8s)"'), [8]),
        ("", literal("LiteralString", 'value="12h"'), EVENT),
    ]
    transitions = "".join(
        f'<transition source="a" target="a"><trigger><event xmi:type="uml:TimeEvent" {head}>'
        f"{body}</event></trigger></transition>"
        for head, body, _ in events
    )
    region = f'<region><subvertex xmi:id="a" name="a"/>{transitions}</region>'
    file = write("m.uml", f'<x><m xmi:type="uml:StateMachine" xmi:id="m">{region}</m></x>')
    assert durations(file, write("m.ctl", "time unit ms")) == [wanted for *_, wanted in events]


def test_explain_says_how_to_give_a_duration():
    shown = run("explain", *puml("[*] --> A ;; A --> B : 5s ;; B --> A : after(x)")).output
    assert "on 5s, which comes after 5 s" in shown
    assert "timers with no known duration: after(x)\n  write after(200ms)" in shown


def states_in_time(files, events):
    return [" ".join(sum(moment.states.values(), ())) for moment in run_of(files, events)[1:]]


OUTER = "[*] --> P ;; state P { ;; [*] --> A ;; A --> B : go ;; } ;; P --> Late : after(3s) ;; "
CHOICE = "state c <<choice>> ;; "
FORK = "state f <<fork>> ;; state j <<join>> ;; [*] --> f ;; f --> A ;; f --> C ;; "


@pytest.mark.parametrize(
    ("body", "at_3s", "at_5s"),
    [
        (OUTER, "Late", "Late"),
        (f"{OUTER}P : e / log()", "Late", "Late"),
        (f"{OUTER}P --> B : <<local>> e", "Late", "Late"),
        (f"{OUTER}P --> P : e", "A", "Late"),
        (f"{OUTER}P --> P[H] : e", "A", "Late"),
        (f"{OUTER}{CHOICE}P --> c : e ;; c --> P", "A", "Late"),
        ("[*] --> A ;; A --> Late : after(3s) [n > 0] ;; A : after(4s) / n = 1", "A", "A"),
        ("[*] --> A ;; A --> Late : every(2s) [n > 0] ;; A : after 3 s / n = 1", "A", "Late"),
        ("[*] --> A ;; A --> B : e ;; B --> Late : after(0)", "Late", "Late"),
        (
            f"{FORK}A --> B : after(3s) ;; C --> D : e ;; D --> E : after(3s) ;; "
            "B --> j ;; E --> j ;; j --> Late",
            "B D",
            "Late",
        ),
    ],
)
def test_a_timer_runs_from_the_entry_of_its_state(body, at_3s, at_5s):
    files = puml(f"{body} ;; Late --> Late : e")
    found = states_in_time(files, "wait 2s,e,wait 1s,wait 2s")
    assert found[2:] == [at_3s, at_5s]


def test_each_use_of_a_submachine_has_its_own_timer():
    inner = "[*] --> A ;; A --> B : after(3s)"
    outer = (
        "[*] --> P ;; state P { ;; [*] --> L ;; L : include / N ;; -- ;; "
        "[*] --> Off ;; Off --> R : e ;; R : include / N ;; }"
    )
    found = states_in_time(puml(outer, inner), "wait 2s,e,wait 1s,wait 2s")
    assert [[name[-1] for name in states.split()] for states in found[2:]] == [[*"BA"], [*"BB"]]


@pytest.mark.parametrize(
    ("body", "ctl"),
    [
        ("A --> Bad : after(1000ms)", ""),
        ("A --> Bad : after(2s)", "event after(2s)"),
        ("state A { ;; [*] --> I ;; I : after(1s) / defer ;; } ;; A --> Bad : after(2s)", ""),
        ("A --> Bad : after(limit_ms) ;; A : tune / limit_ms = 1", "var limit_ms : 1..2000 = 2000"),
    ],
)
def test_a_timer_that_need_not_be_later_can_win(body, ctl):
    files = puml(f"[*] --> A ;; A --> B : after(1s) ;; {body}", ctl=f"{ctl}\nSAFE(Bad)")
    assert casewright.check(*files).properties[0].verdict == "fails"


def sismic(*lines):
    text = 'state "r" as r {{\n[*] --> a\nstate "a" as a {{\n{}\n}}\nstate "b" as b {{\n}}\n}}'
    return [write("m.puml", text.format("\n".join(lines)))]


@pytest.mark.parametrize(
    ("lines", "events", "states"),
    [
        (["a --> b : [idle(2)]"], "wait 1s,wait 1s", "a b"),
        (["a --> b : [after(2) and y]"], "y=true,wait 1s,wait 1s", "a a b"),
        (["a --> b : [after(2) and y]"], "wait 3s,y=true", "a b"),
        (["a --> b : go [after(2)]", "a --> a : e"], "wait 3s,e,go,wait 2s,go", "a a a a b"),
        (["a : [idle(1)] / n = n + 1", "a --> b : [n == 2]"], "wait 1s,wait 1s", "a b"),
    ],
)
def test_a_time_guard_of_sismic_stays_true(lines, events, states):
    assert states_in_time(sismic(*lines), events) == states.split()


@pytest.mark.parametrize("callback", ["give_up", "to_b"])
def test_a_timeout_of_transitions_calls_back(callback):
    text = (
        "stateDiagram-v2\nclassDef s_default fill:white\n"
        f'state "a\\n- timeout(2s) -> ({callback})" as a\nstate "b" as b\n'
        "[*] --> a\na --> b: give_up"
    )
    assert states_in_time([write("m.mmd", text)], "wait 1s,wait 1s") == ["a", "b"]
