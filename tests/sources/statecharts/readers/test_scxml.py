"""What SCXML's data, events, timers and invocations mean, and what is refused."""

import pytest

import casewright

from support import write
from support.charts import run_of

pytestmark = pytest.mark.usefixtures("folder")

ENDS = '<final id="pass"/><final id="fail"/>'
OTHERWISE = '<transition event="*" target="fail"/>'
ON_ERROR = f'<transition event="error.execution" target="pass"/>{OTHERWISE}'


def document(body, data="", attributes=""):
    values = (part.partition("=") for part in data.split())
    data = "".join(f'<data id="{name}" expr="{value}"/>' for name, _, value in values)
    head = f'<scxml name="M" datamodel="ecmascript" {attributes}>'
    return write("m.scxml", f"{head}<datamodel>{data}</datamodel>{body}{ENDS}</scxml>")


def state(entry, transitions):
    return f'<state id="a"><onentry>{entry}</onentry>{transitions}</state>'


def passes_if(cond, event=""):
    on = f'event="{event}"' if event else ""
    return f'<transition {on} cond="{cond}" target="pass"/><transition {on} target="fail"/>'


def invoking(child, transitions, attributes="", params=""):
    content = f'<content><scxml datamodel="ecmascript">{child}</scxml></content>'
    invoke = f'<invoke id="c" {attributes}>{params}{content}</invoke>'
    return f'<state id="a">{invoke}{transitions}</state>'


def verdicts(file, properties):
    result = casewright.check(file, write("m.ctl", properties))
    return [checked.verdict for checked in result.properties]


@pytest.mark.parametrize(
    ("data", "entry", "transitions"),
    [
        ("n=7 q", '<assign location="q" expr="n / 2"/>', passes_if("q === 3.5")),
        ("n=-7", "", passes_if("n % 4 == -3 &amp;&amp; Math.pow(n, 2) == 49")),
        ("n=1 k=n+1", "<script>if (k) { n += k\nn++ } else n = 0</script>", passes_if("n == 4")),
        (
            "s='on'",
            "<script>s = s == 'on' ? 'On' : 'on'</script>",
            passes_if("s &amp;&amp; s != 'on'"),
        ),
        ("n=1", "", passes_if("n !== '1' &amp;&amp; !In('nowhere') &amp;&amp; _name == 'M'")),
        (
            "n",
            '<if cond="n === undefined"><assign location="n" expr="2"/></if>',
            passes_if("n == 2"),
        ),
        ("n=null", "<script>if (!n) n = 3</script>", passes_if("typeof n == 'number'")),
        ("o={a:1}", '<assign location="o" expr="[2]"/>', passes_if("true")),
        (
            "n=0",
            '<foreach array="[4,5]" item="v" index="i"><script>n += v * i</script></foreach>',
            passes_if("n == 5"),
        ),
        (
            "e='x'",
            """<assign location="e" expr="'y'"/><send eventexpr="e"/>""",
            passes_if("_event.name == 'y'", "*"),
        ),
        ("n=2", '<send event="e" namelist="n"/>', passes_if("_event.data.n == 2", "e")),
        ("", '<raise event="e"/>', passes_if("_event.type == 'internal'", "e")),
        ("", '<assign location="nowhere" expr="1"/><raise event="e"/>', ON_ERROR),
        ("", '<assign location="_name" expr="1"/>', ON_ERROR),
        ("n=return", "", ON_ERROR),
        ("", '<send event="e" target="nowhere"/>', ON_ERROR),
        ("", '<foreach array="7" item="v"/>', ON_ERROR),
        (
            "",
            '<send event="t" delay="1s"/><raise event="e"/>',
            f"{passes_if('true', 'e')}{OTHERWISE}",
        ),
    ],
)
def test_plain_content_runs(data, entry, transitions):
    file = document(state(entry, transitions), data)
    assert run_of([file])[-1].states == {"M": ("pass",)}


@pytest.mark.parametrize(
    ("data", "entry", "cond", "named"),
    [
        ("", "<script>function f() {}</script>", "true", "`function`"),
        ("", '<script src="lib.js"/>', "true", "lib.js"),
        ("o={a:1}", "", "o.a == 1", "`o.a`"),
        ("n=1", "", "n == '1'", "compares a number with a string"),
        ("n=1", "", "n++ == 1", "`++`"),
        ("", "", "Math.random() > 0.5", "`Math.random`"),
        (
            "n",
            '<if cond="false"><assign location="n" expr="1"/></if>',
            "n == 0",
            "before it is set",
        ),
        ("n=0", "", "1 / n > 1", "is zero"),
        ("n=0", '<assign location="n" expr="n + 0.1"/>', "true", "rounds"),
        ("", '<assign location="n" expr="1"/>', "true", "`n` is not declared"),
    ],
)
def test_what_is_not_plain_is_named_and_proves_nothing(data, entry, cond, named):
    first = '<state id="first"><transition event="go" target="a"/></state>'
    file = document(first + state(entry, passes_if(cond)), data)
    [error] = casewright.explain(file, events="go").diagnostics
    assert (error.code, named in error.message) == ("unsupported", True)
    assert verdicts(file, "SAFE(pass)\nSAFE(fail)\nREACHABLE(first)") == [
        "unknown",
        "unknown",
        "holds",
    ]
    assert not casewright.generate(file, criterion="transitions").suites[0].having("infeasible")


def test_a_variable_is_expected_only_once_it_has_a_value():
    file = document(state("", '<transition event="e"><script>n = 1</script></transition>'), "n")
    [case] = casewright.generate(file).suites[0].cases
    assert [step.expected.variables for step in case.steps] == [{}, {"n": 1}]


def test_late_binding_waits_for_the_first_entry():
    first = """<state id="first"><transition cond="typeof n == 'undefined'" target="a"/></state>"""
    again = '<transition cond="n == 1" target="a"><assign location="n" expr="2"/></transition>'
    late = (
        f'<state id="a"><datamodel><data id="n" expr="1"/></datamodel>{again}{passes_if("n == 2")}'
    )
    file = document(f"{first}{late}</state>", attributes='binding="late"')
    assert run_of([file])[-1].states == {"M": ("pass",)}


def test_the_data_of_an_outside_event_must_be_given():
    file = document(state("", passes_if("_event.data.n > 2", "e")))
    assert [error.code for error in casewright.explain(file, events="e").diagnostics] == ["value"]
    assert run_of([file], "_event.data.n=3,e")[-1].states == {"M": ("pass",)}


def test_a_recording_may_send_any_event_that_a_descriptor_matches():
    file = document(state("", '<transition event="door.*" target="pass"/>'))
    tests = write("tests.csv", "event,state\ndoor.open,pass\n")
    assert casewright.assess(file, tests=tests, criterion="transitions").exit_code == 0


CHILD = """<datamodel><data id="n" expr="0"/><data id="k" expr="0"/></datamodel>
<state id="on"><onentry><script>k++</script><send event="up" target="#_parent"/></onentry>
<onexit><send event="down" target="#_parent"/></onexit>
<transition event="stop" cond="n == 2 &amp;&amp; k == 1" target="off"/></state><final id="off"/>"""
PARENT = """<transition event="again" target="a"/><transition event="leave" target="b"/>
<transition event="up"><log label="up"/></transition>
<transition event="done.invoke.c" target="pass"/>"""
AFTER = '<state id="b"><transition event="done.invoke" target="fail"/></state>'


def test_an_invoked_machine_starts_afresh_and_ends_with_its_state():
    body = invoking(CHILD, PARENT, 'autoforward="true"', '<param name="n" expr="2"/>')
    run = run_of([document(body + AFTER)], "again,stop")
    assert [(*moment.states.values(), moment.outputs) for moment in run] == [
        (("a",), ("on",), ("log(up)",)),
        (("a",), ("on",), ("log(up)",)),
        (("pass",), (), ("down to #_parent",)),
    ]


def test_an_invoked_machine_is_checked_and_tested_with_its_parent():
    stop = '<transition event="up"><send event="stop" target="#_c"/></transition>'
    file = document(invoking(CHILD, stop + PARENT, params='<param name="n" expr="2"/>') + AFTER)
    assert (
        verdicts(file, "queue M_c 3\nREACHABLE(pass)\nSAFE(fail)\nREACHABLE(off)") == ["holds"] * 3
    )
    suites = casewright.generate(file, criterion="states").suites
    assert [len(suite.having("covered")) for suite in suites] == [2, 2]


@pytest.mark.parametrize(
    ("src", "codes"),
    [("file:child.scxml", []), ("missing.scxml", ["unsupported"]), ("m.scxml", ["too-large"])],
)
def test_an_invoked_document_may_be_a_file_beside_its_parent(src, codes):
    write("child.scxml", '<scxml><final id="end"/></scxml>')
    done = '<transition event="done.invoke" target="pass"/>'
    result = casewright.explain(document(state("", f'<invoke src="{src}"/>{done}')), events="")
    assert [error.code for error in result.diagnostics] == codes
    assert codes or result.design.run[0].states["M"] == ("pass",)


def test_a_state_that_is_left_at_once_invokes_nothing():
    file = document(invoking(CHILD, '<transition target="b"/>') + AFTER)
    assert verdicts(file, "SAFE(on)") == ["holds"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('<state id="a"><transition target="pass fail"/></state>', "contradiction"),
        ('<state id="a"><initial><transition/></initial><state id="b"/></state>', "syntax"),
        (
            '<state id="a"><history id="h"><transition target="h"/></history><state/></state>',
            "unsupported",
        ),
        ('<state id="a" initial="pass"><state id="b"/></state>', "unsupported"),
    ],
)
def test_bad_targets_are_refused(body, code):
    assert [error.code for error in casewright.explain(document(body)).diagnostics] == [code]
