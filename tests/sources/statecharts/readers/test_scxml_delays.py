"""When SCXML's delayed events come, and what `<cancel>` withdraws."""

import pytest

import casewright

from support import write
from support.charts import run_of

pytestmark = pytest.mark.usefixtures("folder")

CANCEL = '<onexit><cancel sendid="t"/></onexit>'
LATE = '<send id="t" event="late" delay="1s"/>'


def document(entry, exit=CANCEL, data='<data id="n" expr="0"/>', more=""):
    """`late` leads from `a` to `on_time`, and from `b` to `stale`. `soon` leads to `early`."""
    return write(
        "m.scxml",
        f"""<scxml name="M" datamodel="ecmascript"><datamodel>{data}</datamodel>
        <state id="a"><onentry>{entry}</onentry>{exit}{more}
        <transition event="late" target="on_time"/><transition event="soon" target="early"/>
        <transition event="leave" target="b"/></state>
        <state id="b"><transition event="late" target="stale"/></state>
        <final id="on_time"/><final id="stale"/><final id="early"/></scxml>""",
    )


def checked(file, *properties):
    return casewright.check(file, write("m.ctl", "\n".join(properties))).properties


def verdicts(file, *properties):
    return [prop.verdict for prop in checked(file, *properties)]


def test_a_delayed_event_comes_exactly_when_it_is_due():
    bounds = (f"M = a leads to not M = a within {bound}" for bound in ("1s", "999ms"))
    assert verdicts(document(LATE), *bounds) == ["holds", "fails"]


def test_a_delayed_event_outlives_its_state_unless_it_is_cancelled():
    assert verdicts(document(LATE), "SAFE(stale)") == ["holds"]
    assert verdicts(document(LATE, exit=""), "SAFE(stale)") == ["fails"]


@pytest.mark.parametrize(
    ("delay", "early", "on_time"),
    [
        ('delay="1ms"', "holds", "fails"),
        ('delay="1000ms"', "holds", "holds"),
        ("delayexpr=\"'.5s'\"", "holds", "fails"),
        ("delayexpr=\"n * 1000 + 'ms'\"", "fails", "holds"),
        ('delayexpr="backoff()"', "holds", "holds"),
        ('delay="500"', "holds", "holds"),
    ],
)
def test_the_shorter_delay_wins_if_both_are_known(delay, early, on_time):
    file = document(f'{LATE}<send event="soon" {delay}/>', data='<data id="n" expr="2"/>')
    assert verdicts(file, "REACHABLE(early)", "REACHABLE(on_time)") == [early, on_time]


def test_an_event_of_unknown_delay_comes_in_the_end_and_a_verdict_on_it_says_so():
    file = document('<send id="t" event="late" delayexpr="backoff()"/>')
    ends, is_safe, is_prompt = checked(
        file, "eventually not M = a", "SAFE(stale)", "M = a leads to not M = a within 1h"
    )
    assert (ends.verdict, is_safe.verdict, is_prompt.verdict) == ("holds", "holds", "fails")
    assert any("no duration is known" in note for note in is_prompt.notes)


COUNT = """<transition event="tick"><assign location="n" expr="n + 1"/></transition>
<transition event="again"><send id="t" event="tick" delay="1s"/></transition>
<transition event="stop"><cancel sendid="t"/></transition>"""


@pytest.mark.parametrize(
    ("events", "counts"),
    [
        ("again,wait 400ms,again,wait 600ms,wait 399ms,wait 1ms", [0, 0, 0, 1, 1, 2]),
        ("again,again,again,again,again,wait 1s", [0, 0, 0, 0, 0, 5]),
        ("again,again,stop,wait 1h", [0, 0, 0, 0]),
    ],
)
def test_each_send_gives_an_event_and_one_cancel_withdraws_them_all(events, counts):
    run = run_of([document("", more=COUNT)], events)
    assert [moment.variables["n"] for moment in run[1:]] == counts


@pytest.mark.parametrize(
    ("entry", "more", "declared"),
    [
        ("", COUNT, "var n : 0..9 = 0"),
        (LATE, "", "event late"),
        (f'{LATE}<send id="t" event="late" delayexpr="backoff()"/>', "", ""),
        (f'{LATE}<send id="other" event="late" delay="1s"/>', "", ""),
        (
            '<send idlocation="n" event="late" delay="1s"/>' * 2 + '<cancel sendidexpr="n"/>',
            "",
            "",
        ),
    ],
)
def test_nothing_is_proved_past_delayed_events_that_are_not_told_apart(entry, more, declared):
    file = document(entry, more=more)
    assert verdicts(file, declared, "never M = a and M = b") == ["unknown"]


def test_explain_doubts_a_state_that_a_delayed_event_ends_unless_it_is_told_the_time():
    runs = ("", "wait 1ms", "late", "leave,late")
    assert [casewright.explain(document(LATE), events=run).exit_code for run in runs] == [
        3,
        0,
        0,
        2,
    ]
