"""Notation that is easy to misread, each with the run that it must give."""

import pytest

import casewright
from casewright.statecharts.reduction import reduce_system

from support import write
from support.charts import explained, puml, run_of, system_of

pytestmark = pytest.mark.usefixtures("folder")

P = "state P { ;; [*] --> a ;; state b ;; } ;; [*] --> P ;; P : exit / out() ;; P : entry / in()"
TWO = "state P { ;; state b ;; -- ;; state c ;; } ;; [*] --> a ;; state f <<fork>> ;; a --> f : e"
ENDS = "state P { ;; [*] --> a ;; a --> [*] : e ;; } ;; [*] --> P"


@pytest.mark.parametrize(
    ("body", "events", "state"),
    [
        ("[*] --> s ;; s --> y : a [else] ;; s --> x : a | b [p]", "p=true,a", "x"),
        ("[*] --> s ;; s --> x : when(u) | when(v)", "v=true", "x"),
        ("[*] --> s ;; s --> x : go | when(w)", "go", "x"),
        (f"{TWO} ;; f --> b : [p] ;; f --> c", "e", "a"),
        (f"{ENDS} ;; P --> x : when(t > 3)", "t=4", "x"),
        (f"{P} ;; a --> b : after(5s) ;; P --> x : after(5s)", "after(5s) in P", "x"),
        ("[*] --> a : / q = 5; r = q ;; a --> x : [r]", "", "x"),
        ("[*] --> a : / n = 1 ^m ;; a --> x : m [n == 1]", "", "x"),
        ("[*] --> a : / send k, send m ;; a --> x : m", "", "x"),
        ("[*] --> a : / p = q = 2 ;; a --> x : [p + q == 4]", "", "x"),
        ("[*] --> a ;; a : entry / was = in(a) ;; a --> x : [was]", "", "x"),
        ("[*] --> a ;; a --> x : [mode != AUTO] / mode = AUTO", "", "x"),
        ("state c <<choice>> ;; [*] --> c ;; c --> y : if n > 0 ;; c --> x : if n <= 0", "", "x"),
        ("<style> ;; stateDiagram { ;; } ;; </style> ;; [*] --> x", "", "x"),
        ("[*] --> a ;; a --> x : data[0] received", "data[0] received", "x"),
    ],
)
def test_plantuml(body, events, state):
    assert run_of(puml(body), events)[-1].states == {"M": (state,)}


def test_a_junction_outside_a_state_leaves_it():
    files = puml(f"{P} ;; state j <<junction>> ;; a --> j : e ;; j --> b")
    assert run_of(files, "e")[-1].outputs == ("out()", "in()")


def test_many_regions_and_many_marks_take_no_time():
    regions = " ;; -- ;; ".join(f"[*] --> a{n} ;; a{n} --> b{n} : e" for n in range(25))
    files = puml(f"state P {{ ;; {regions} ;; }} ;; [*] --> P ;; a24 --> x : e")
    assert len(run_of(files, "e")[-1].fired) == 25
    assert casewright.check(*puml(f"[*] --> a {'#' * 60} x !")).exit_code == 2


def test_only_states_defer():
    files = puml("state c <<choice>> ;; [*] --> c ;; c --> a ;; c : e / defer")
    assert reduce_system(system_of(files)).machines["M"].defers == {}


def test_an_assignment_on_the_line_after_if_is_not_taken_as_certain():
    found = casewright.check(*puml("[*] --> a ;; a --> a : e [n < 2] / if (p)\\n n = 1")).findings
    assert "is read as an output" in found[0].message


def test_what_holds_in_c_is_no_error():
    body = "[*] --> a ;; a --> b : e [rc && rc != 1] ;; a --> b : f [x / 2 == 1 && x == 3]"
    assert casewright.check(*puml(body, ctl="input x : 0..5")).exit_code == 0


SCXML = """<scxml><data id="n" expr="2"/><data id="k" expr="n + 1"/>
<parallel id="p"><transition event="done.state.p" cond="k == 3" target="c"/>
<state id="a"><state id="a1"><transition event="x" target="af"/></state><final id="af"/></state>
<state id="b"><state id="b1"><transition event="y" cond="In('af')" target="bf"/></state>
<final id="bf"/></state></parallel>
<state id="c"><transition target="d"><raise event="error.hot"/></transition>
<state id="c1"/><final id="cf"/></state>
<state id="d"><transition event="error" target="z"/></state><final id="z"/></scxml>"""


def test_scxml_completion_prefixes_and_data_survive_export():
    casewright.write(casewright.export(write("m.scxml", SCXML)), "copy.puml")
    for file in ("m.scxml", "copy.puml"):
        states = [each.states["m"] for each in run_of([file], "y,x,y")]
        assert states == [("a1", "b1"), ("a1", "b1"), ("af", "b1"), ("z",)]


def test_xmi_defaults_and_names():
    text = """<XMI><Documentation exporter="Enterprise Architect"/>
    <ownedAttribute name="n"><defaultValue value="3"/></ownedAttribute>
    <x xmi:type="uml:StateMachine" xmi:id="m" name="M"><region>
    <subvertex xmi:id="a" name="a"/><subvertex xmi:id="b" name="b"/>
    <transition source="a" target="b" name="close"/><transition source="b" target="b">
    <guard><specification body="return n > 1;"/></guard><effect body="n--"/></transition>
    <transition source="b" target="a"><guard><specification xmi:type="uml:LiteralBoolean"/></guard>
    </transition></region></x></XMI>"""
    run = run_of([write("m.xmi", text)], "close")
    assert [(e.states["M"], e.variables["n"]) for e in run] == [(("a",), 3), (("b",), 1)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.puml", "A -> B ++ : call\nB ->> C : post\nreturn ok"),
        ("s.mmd", "sequenceDiagram\nA->>B: call; B-)C: post; B-->>A: ok"),
        (
            "s.md",
            "<!--\n```mermaid\nsequenceDiagram\nX->>Y: old\n```\n-->\n"
            "> ```plantuml\n> A -> B : call\n> B ->> C : post\n> B --> A : ok\n> ```",
        ),
    ],
)
def test_sequences(name, text):
    (only,) = explained(write(name, text)).interactions
    assert [each.sender + each.receiver for each in only.messages] == ["AB", "BC", "BA"]


@pytest.mark.parametrize("letter", "a温é")
def test_a_guard_in_prose_may_begin_with_a_long_word(letter, folder):
    design = explained(*puml(f"[*] --> A ;; A --> B : e [{letter * 200} is high]"))
    assert [each.role for each in design.quantities] == ["unknown"]


def test_a_guard_that_is_true_only_beside_a_division_by_zero_is_not_dead(folder):
    files = puml("[*] --> A ;; A --> A : e [1 / x > 5 || x == 0]", ctl="input x : 0..3")
    assert casewright.check(*files).findings == ()


@pytest.mark.parametrize("piece", [",", "a,", "a|", "a, "])
def test_a_description_may_be_a_long_list(piece, folder):
    [machine] = explained(*puml(f"[*] --> A ;; A : {piece * 200}z")).machines
    assert len(machine.arrows) == 1
