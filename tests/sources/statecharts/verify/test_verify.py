import json
import shutil
from pathlib import Path

import pytest

import casewright

from support import codes, run, write
from support.charts import explained, puml

pytestmark = pytest.mark.usefixtures("folder")

LINE = "[*] --> a ;; a --> b : / m() ;; b --> c ;; c --> d"
"""It has one run: a, b, c, and then d for ever."""


def checked(*bodies, ctl, **options):
    result = casewright.check(*puml(*bodies, ctl=ctl), **options)
    assert [diagnostic for diagnostic in result.diagnostics if diagnostic.severity == "error"] == []
    return result.properties


def found(*bodies, ctl=None):
    return {(f.code, f.severity) for f in casewright.check(*puml(*bodies, ctl=ctl)).findings}


@pytest.mark.parametrize(
    ("holding", "failing"),
    [
        ("REACHABLE(d)", "SAFE(M = d)"),
        ("live(m)", "LIVE(a and b)"),
        ("always m -> b", "never m"),
        ("never c before c", "never b before c"),
        ("eventually b before c", "eventually c before c"),
        ("never a after b", "never b after b"),
        ("always c between c and d", "always b between b and d"),
        ("never d between c and a", "never d after c until a"),
        ("eventually a between c and b", "eventually a after c until b"),
        ("b precedes c", "c precedes b"),
        ("always(not (a and b))", "CTL EF b xor a"),
        ("b precedes b", "a precedes c after b"),
        ("a leads to d", "b leads to a"),
        ("a leads to b before c", "a leads to c before c"),
        ("CTL A[M in {a, b} U c] & EX b", "CTL E[a U c] | AX c"),
    ],
)
def test_templates_patterns_and_scopes(holding, failing):
    assert [p.verdict for p in checked(LINE, ctl=f"{holding}\n{failing}")] == ["holds", "fails"]


def test_fairness():
    machines = "[*] --> a ;; a --> b ;; b --> c : tick", "[*] --> p ;; p --> p"

    def verdicts(more="", **options):
        return [p.verdict for p in checked(*machines, ctl=f"{more}LIVE(b)\nLIVE(c)", **options)]

    assert verdicts() == ["holds", "fails"]
    assert verdicts("fair tick\n") == ["holds", "holds"]
    assert verdicts("fair tick\n", fairness=False) == ["fails", "fails"]


def test_a_trace_is_shortest_and_a_loop_is_marked():
    body = "[*] --> a ;; a --> b : e ;; b --> c : f ;; a --> c : g [t > 6]"
    safe, live = checked(body, ctl="input t : 0..7\nSAFE(c)\nLIVE(c)")
    assert [(step.event, step.inputs) for step in safe.trace.steps[1:]] == [("g", {"t": 7})]
    assert (safe.trace.loop, live.trace.loop) == (None, 1)


def test_vacuity():
    own = checked(LINE, ctl="a and b leads to c\nCTL AG (a & b -> AF c)\na leads to c")
    assert [verdict.vacuous for verdict in own] == [True, True, False]


@pytest.mark.parametrize(
    ("body", "ctl", "advice"),
    [
        ("a --> a : e / n++ ;; a --> b : [n * n == 4 * n + 45 + n * 90]", "", "declare it"),
        (
            "a --> a : e / while (n < 2) n++ ;; a --> b : [n == 2]",
            "var n : 0..3 = 1",
            "not modelled",
        ),
        (
            "a --> a : e / n = read() ;; a --> b : [n * n == n + n + n + n + n + n + n && n > 2]",
            "var n : 0..99",
            "too little",
        ),
        ("a : entry / n = t ;; a --> b : [n > 1 && n < 0]", "input t : 0..9", "can leave"),
        ("a --> b : [t > 0.5]", "input t : 0.0..1.0", "with a step"),
    ],
)
def test_what_cannot_be_trusted_is_unknown(body, ctl, advice):
    (only,) = checked(f"[*] --> a ;; {body}", ctl=f"{ctl}\nSAFE(b)")
    assert (only.verdict, advice in only.notes[0]) == ("unknown", True)


def test_no_time_is_no_verdict():
    result = casewright.check(*puml(LINE, ctl="SAFE(d)"), time_limit=1e-9)
    assert (result.properties[0].verdict, result.exit_code) == ("unknown", 3)


@pytest.mark.parametrize(
    ("line", "code"),
    [("SAFE(M = z)", "unknown-name"), ("sometimes a", "syntax"), ("CTL E[a U]", "syntax")],
)
def test_a_bad_property_costs_only_itself(line, code):
    result = casewright.check(*puml(LINE, ctl=f"{line}\nLIVE(d)"))
    assert (codes(result), [verdict.verdict for verdict in result.properties]) == (
        [code, "deadlock"],
        ["holds"],
    )


def test_faults_with_no_properties():
    assert found("[*] --> a ;; a --> [*] : e") == found("[*] --> a ;; a --> Done : e") == set()
    assert found("[*] --> a ;; a --> b ;; b --> a") == {("livelock", "warning")}
    starved = "[*] --> P ;; state P { ;; [*] --> a ;; a --> b ;; b --> a ;; } ;; P --> z : stop"
    assert found(starved) == {("livelock", "warning")}
    assert found("[*] --> a ;; a --> a : e / n++", ctl="var n : 0..2") >= {("overflow", "error")}
    waiting = "[*] --> a ;; a --> b : m / ^k", "[*] --> p ;; p --> q : k / ^m"
    assert found(*waiting) == {
        ("deadlock", "error"),
        ("dead", "warning"),
        ("unreachable", "warning"),
    }
    hasty = "[*] --> a ;; a --> a : e / ^m", "[*] --> p ;; p --> q : m ;; q --> p : f"
    assert found(*hasty) == {("full", "warning"), ("discarded", "warning")}
    beaten = "state P { ;; [*] --> a ;; a --> a : e ;; } ;; [*] --> P ;; P --> P : e"
    assert found(beaten) == {("dead", "warning")}


def test_the_messages_of_a_sequence_diagram():
    machine = "[*] --> a ;; a --> b : / hi() ;; b --> [*] : e / bye() ;; z --> a : e / oh()"
    talk = write("s.puml", "M -> User : hi\nM -> User : bye\nM -> User : oh\nUser -> Log : x")
    result = casewright.check(*puml(machine), talk)
    assert [message.fate for message in result.messages] == [
        "always sent",
        "possible",
        "never sent",
    ]
    assert "impossible" in [finding.code for finding in result.findings]


CHAIN = "[*] --> a ;; a --> b : [y == 0] / j = 0 ;; b --> c : / i = j + 1 ;; c --> d : / x = i"
VARIABLES = "".join(f"var {name} : 0..2 = {int(name == 'y')}\n" for name in "xijy")


def test_an_abstraction_brings_back_the_guard_that_matters():
    (only,) = checked(CHAIN, ctl=f"{VARIABLES}SAFE(x, 1)", abstract=True)
    assert (only.verdict, only.notes) == (
        "holds",
        ("the abstraction removed y", "y had to come back"),
    )
    assert explained("model.puml", "model.ctl").relevance[0].related == ("i", "j", "x")
    text = run("export", "model.puml", "model.ctl", "--abstract").stdout
    assert "Unrefined" in text
    assert "a --> b : / j = 0" in text


def test_a_slice_brings_back_the_machine_that_matters():
    bodies = "[*] --> a ;; a --> s : [y] ;; a --> t : e", "[*] --> p ;; p --> q : / y = true", LINE
    (only,) = checked(*bodies, ctl="var y : bool\nREACHABLE(s)", slice=1)
    assert (only.verdict, only.notes[1]) == ("holds", "levels up to 3 had to come back")
    levels = explained("model.puml", "model.ctl").relevance[0].levels
    assert [levels[n] for n in (2, 3, 4)] == [("M: a --> t : e",), ("N",), ("O",)]
    assert run("export", "model.puml", "model.ctl", "--slice", "1").stdout.count("-->") == 2


def test_every_form_of_a_trace():
    files = puml("[*] --> a ;; a --> a : <x&y> / ^m", "[*] --> p ;; p --> q : m", ctl="SAFE(q)")
    outputs = ["-o", "t.puml", "-o", "t.html", "-o", "t.json", "--out-dir", "kept"]
    assert run("check", *files, *outputs).exit_code == 1
    assert [m.text for m in explained("t.puml").interactions[0].messages] == ["<x&y>", "m"]
    assert "<x&y>" not in (page := Path("t.html").read_text())
    assert page.count("<tr data-lit") == 3
    assert len(json.loads(Path("t.json").read_text())["properties"][0]["trace"]) == 3
    assert Path("kept/model.result").read_text() == "fails\tSAFE(q)\n"


@pytest.mark.skipif(not shutil.which("NuSMV"), reason="NuSMV is not on the PATH")
def test_names_that_nusmv_reserves_and_its_four_files():
    files = puml(
        "[*] --> next ;; next --> 停止 : case / count++", ctl="var count : 0..1\nSAFE(停止)"
    )
    assert run("check", *files, "--nusmv", "NuSMV", "--out-dir", "kept").exit_code == 1
    assert {path.suffix for path in Path("kept").iterdir()} == {".smv", ".out", ".result", ".ce"}
    assert "M = 停止" in Path("kept/model.ce").read_text()


def test_what_can_make_a_property_hold_by_mistake_is_said_beside_it():
    ctl = "var n : 0..2\nvar sensor : 0..9\n// a comment\nalways n <= 2 and sensor < 5"
    result = casewright.check(*puml("[*] --> a ;; a --> a : e / n++", ctl=ctl))
    assert [verdict.verdict for verdict in result.properties] == ["holds"]
    assert codes(result) == ["unused", "overflow"]


def test_a_timer_runs_only_in_its_state():
    body = "[*] --> a ;; a --> b : e ;; b --> a : after(3s)"
    assert checked(body, ctl="b precedes `after(3s)`")[0].verdict == "holds"


def test_a_deadlock_is_found_beside_properties():
    body = "[*] --> a ;; a --> b : go ;; b --> a : back [n > 0] / n = 0"
    result = casewright.check(*puml(body, ctl="var n : 0..1\nREACHABLE(b)"))
    assert (result.properties[0].verdict, codes(result)) == ("holds", ["dead", "deadlock"])


def test_a_search_for_deadlocks_that_ends_early_leaves_the_exit_status_alone(monkeypatch):
    monkeypatch.setattr("casewright.sources.statecharts.verify.run_findings._DEADLOCK_SHARE", 0)
    result = casewright.check(*puml("[*] --> a ;; a --> b : go", ctl="REACHABLE(b)"))
    assert (codes(result), result.exit_code) == (["skipped"], 0)


def test_a_choice_is_true_just_after_a_step_has_passed_it():
    body = """[*] --> a ;; state c <<choice>> ;; state lost <<choice>> ;; a --> c : e ;; b --> a : f
    c --> b : [p] ;; c --> a : [else] ;; a --> lost : g [in(b)] ;; lost --> a"""
    ctl = "REACHABLE(c)\nSAFE(M = lost)\nc precedes b\nalways (c -> b)\nCTL AG (c -> EX !c)"
    verdicts = [verdict.verdict for verdict in checked(body, ctl=ctl)]
    assert verdicts == ["holds", "holds", "holds", "fails", "holds"]


def test_a_verdict_names_the_events_that_it_takes_to_be_internal():
    [verdict] = checked("[*] --> a ;; a --> b : go / ^reset ;; b --> a : reset", ctl="LIVE(a)")
    assert "only the machines send `reset`" in verdict.notes[-1]
    assert verdict.notes[-1].endswith("`event reset`")


@pytest.mark.parametrize(
    ("invariant", "expected"), [("n == 1", []), ("n == 0", ["invariant"]), ("all ok", ["skipped"])]
)
def test_a_state_invariant_is_checked(invariant, expected):
    Path("m.uml").write_text(f"""<x xmi:type="uml:StateMachine" xmi:id="m"><region>
    <subvertex xmi:type="uml:Pseudostate" xmi:id="i"/>
    <subvertex xmi:id="a" name="a"><stateInvariant body="{invariant}"/></subvertex>
    <transition source="i" target="a"><effect body="n = 1"/></transition>
    <transition source="a" target="a"><trigger name="e"/></transition></region></x>""")
    assert codes(casewright.check("m.uml")) == expected


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("always (b -> (flags & 4) != 0)", "holds"),
        ("never flags & READY and a", "holds"),
        ("always M = a | flags >> 2 = 1 & b", "holds"),
        ("REACHABLE(n / 2 == 1 && b)", "holds"),
        ("REACHABLE(flags, READY)", "holds"),
        ("CTL AG (b -> AX !(flags ^ READY) || EX a)", "holds"),
        ("always (b ? 1 : 0) + n < 9", None),
        ("always (uint8_t)(n - 4) != 255", "fails"),
        ("always 6 / flags > 0", None),
        ("always n++ > 0", None),
    ],
)
def test_a_property_calculates_as_the_labels_do(line, verdict):
    body = "[*] --> a ;; a --> b : e / flags |= READY; n = 3 ;; b --> a : f / flags = 0"
    ctl = f"const READY = 0x04\nvar flags : uint8_t\nvar n : 0..3\n{line}"
    result = casewright.check(*puml(body, ctl=ctl))
    assert [found.verdict for found in result.properties] == [verdict] * bool(verdict)
    assert (result.exit_code == 2) == (not verdict)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a --> a : e / laps++", set()),
        ("a --> a : e [tries < LIMIT] ;; a --> b : e [tries >= LIMIT] ;; b --> a : f", set()),
        ("a --> a : e [n < LIMIT] / n++ ;; a --> b : e [n >= LIMIT]", {"deadlock"}),
        (
            "a --> a : e / n += 2 ;; a --> b : f [n > 2] ;; b --> a : g [n < 3]",
            {"deadlock", "dead"},
        ),
        ("a --> a : e / n++ ;; a --> a : f / n-- ;; a --> a : g [n == 2]", {"overflow"}),
    ],
)
def test_faults_are_decided_where_a_guessed_range_does_not_matter(body, expected):
    assert {code for code, _ in found(f"[*] --> a ;; {body}")} == expected


def test_a_counter_that_nothing_reads_leaves_the_properties_decided():
    verdicts = checked("[*] --> a ;; a --> a : e / laps++ ;; b --> a : f", ctl="SAFE(b)")
    assert [verdict.verdict for verdict in verdicts] == ["holds"]
