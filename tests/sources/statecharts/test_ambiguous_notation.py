"""Notation that is easy to misread, each with the run that it must give."""

import pytest

import casewright
from casewright.sources.statecharts.semantics.guarded_moves import reduce_system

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


def test_a_run_is_refused_at_a_step_whose_effect_is_not_known():
    result = casewright.explain(*puml(f"{TWO} ;; f --> b : [p] ;; f --> c"), events="e")
    assert ([error.code for error in result.diagnostics], len(result.design.run)) == (
        ["unsupported"],
        1,
    )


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
    files = puml("[*] --> a ;; a --> a : e [n < 2] / if (p)\\n n = 1")
    assert [moment.variables["n"] for moment in run_of(files, "e,p=true,e")] == [0, 0, 0, 1]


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
        states = [moment.states["m"] for moment in run_of([file], "y,x,y")]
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
    assert [(moment.states["M"], moment.variables["n"]) for moment in run] == [
        (("a",), 3),
        (("b",), 1),
    ]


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
    assert [message.sender + message.receiver for message in only.messages] == ["AB", "BC", "BA"]


@pytest.mark.parametrize("letter", "a温é")
def test_a_guard_in_prose_may_begin_with_a_long_word(letter, folder):
    design = explained(*puml(f"[*] --> A ;; A --> B : e [{letter * 200} is high]"))
    assert [variable.role for variable in design.quantities] == ["unknown"]


def test_a_guard_that_is_true_only_beside_a_division_by_zero_is_not_dead(folder):
    files = puml("[*] --> A ;; A --> A : e [1 / x > 5 || x == 0]", ctl="input x : 0..3")
    assert [finding.code for finding in casewright.check(*files).findings] == [
        "undefined-behaviour"
    ]


@pytest.mark.parametrize("piece", [",", "a,", "a|", "a, "])
def test_a_description_may_be_a_long_list(piece, folder):
    [machine] = explained(*puml(f"[*] --> A ;; A : {piece * 200}z")).machines
    assert len(machine.transitions) == 1


BAD = "SAFE(Bad)"


def verdict(files):
    result = casewright.check(*files)
    return result.properties[0].verdict if result.properties else result.diagnostics[0].code


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        *(
            (f"[*] --> {word} ;; {word}  --> Bad : go", "fails")
            for word in ("Set", "Note", "Title")
        ),
        ("[*] --> a ;; a --> Bad : go [t < 0]", "fails"),
        ("[*] --> a ;; a --> b : go [c == '/'] ;; b --> Bad", "fails"),
        ("[*] --> a : / n = 0 ;; a --> Bad : go /* or not */ [n > 0]", "unknown"),
        (r"[*] --> a : / n = 0 // safe state\nf() ;; a --> Bad : go // or not\n[n > 0]", "unknown"),
        ("[*] --> a ;; a : entry() / n = 1 ;; a --> Bad : [n == 0]", "holds"),
        ("[*] --> a ;; /' open ;; a --> Bad", "syntax"),
        ("[*] --> a ;; a --> Bad : go [n < 1 / n++", "syntax"),
        ("[*] --> a : / n = 0; size = 3 ;; a --> Bad : [n<size && n>5]", "unknown"),
        (
            "[*] --> a ;; a : entry / f(); ;; a : exit / g(); ;; a : q = 1; ;; a --> Bad : [!q]",
            "fails",
        ),
        ("[*] --> a ;; a : e / p = 1; ;; a : q = 1; ;; a --> Bad : [q == 1 && p == 0]", "holds"),
        *(
            (f"[*] --> a : / {action} ;; a --> Bad : [fan == 0]", "fails")
            for action in (
                r"if hot then\nfan = 1\nend",
                r"if (hot)\nbeep()\nfan = 1\nendif",
            )
        ),
        (r"[*] --> a : / if hot:\nfan = 1 ;; a --> Bad : [fan == 0]", "unknown"),
        ("[*] --> a : / if (hot) beep(); fan = 1 ;; a --> Bad : [fan == 0]", "holds"),
    ],
)
def test_nothing_drawn_is_lost_on_the_way_to_a_verdict(body, expected):
    assert verdict(puml(body, ctl=BAD)) == expected


def test_mermaid_loses_no_arrow_either():
    start, ctl = "stateDiagram\n[*] --> Hide\nnote right of Hide\n", write("m.ctl", BAD)
    assert verdict([write("m.mmd", f"{start}End Note\nHide  --> Bad"), ctl]) == "fails"
    assert verdict([write("m.mmd", f"{start}Hide --> Bad"), ctl]) == "syntax"
    text = "<!-- seen --> So:\n```mermaid\nstateDiagram\n[*] --> Bad\n```"
    assert verdict([write("m.md", text), ctl]) == "fails"


def test_a_send_on_a_condition_is_not_overlooked():
    sender = "[*] --> a ;; a : tick / if (hot) { ^alarm } ;; a : probe / ^alarm"
    files = puml(sender, "[*] --> w ;; w --> Bad : alarm", ctl="probe precedes Bad")
    assert verdict(files) == "fails"
    beeper = "[*] --> a : / while (hot) beep() ;; b --> a : / beep()"
    assert verdict(puml(beeper, ctl="never beep")) == "unsupported"


def test_a_property_does_not_pretend_to_see_arguments():
    body = "[*] --> a : / motor(1)"
    assert verdict(puml(body, ctl="never motor(0)")) == "unsupported"
    assert verdict(puml(body, ctl="never motor(1)")) == "fails"


def test_a_numbered_timeout_is_an_event_like_any_other():
    body = "state P { ;; [*] --> a ;; a --> b : timeout1 ;; } ;; [*] --> P ;; P --> c : timeout1"
    assert verdict(puml(body, "[*] --> t ;; t : tick / timeout1", ctl="tick precedes b")) == "holds"


def test_a_queue_that_is_too_short_is_named_beside_the_verdict():
    sender, receiver = (
        "[*] --> a ;; a --> Bad : go / ^p; ^q; ^r",
        "[*] --> w ;; w --> w : p | q | r",
    )
    result = casewright.check(*puml(sender, receiver, ctl=f"queue N 2\n{BAD}"))
    assert (result.findings[0].code, result.findings[0].fix) == ("full", "queue N 3")
    [verdict] = casewright.check(*puml(sender, receiver, ctl=BAD)).properties
    assert (verdict.verdict, verdict.notes[0]) == ("fails", "it assumes `queue N 3`")


@pytest.mark.parametrize(
    ("top", "inside", "expected"),
    [
        (
            '<data id="n">5</data>',
            '<transition cond="n > 3" target="Bad"><assign location="n" expr="0"/></transition>',
            "fails",
        ),
        ("<script>n = 5;</script>", '<transition cond="n == 0" target="Bad"/>', "holds"),
        (
            "",
            '<transition event="e" target="Bad"><send event="e" target="#_parent"/></transition>',
            "fails",
        ),
        (
            "",
            '<onentry><send event="e" delay="1s"/></onentry>'
            '<transition event="e" target="Bad"><raise event="e"/></transition>',
            "fails",
        ),
    ],
)
def test_scxml_loses_no_value_and_no_event(top, inside, expected):
    text = f'<scxml>{top}<state id="a">{inside}</state><state id="Bad"/></scxml>'
    assert verdict([write("m.scxml", text), write("m.ctl", BAD)]) == expected


def test_a_first_value_comes_from_the_class_of_the_machine():
    attribute = '<ownedAttribute name="n"><defaultValue value="{}"/></ownedAttribute>'
    machine = (
        '<m xmi:type="uml:StateMachine" xmi:id="m"><region>'
        '<subvertex name="a"><entry name="n = n + 1"/></subvertex></region></m>'
    )
    text = f"<x><c>{attribute.format(5)}{machine}</c><c>{attribute.format(9)}</c></x>"
    assert [variable.initial for variable in explained(write("m.uml", text)).quantities] == [5]


def test_no_two_machines_get_one_name():
    text = "".join(f"@startuml {name}\n[*] --> a\n@enduml\n" for name in ("M", "M", "M_2"))
    assert [machine.name for machine in explained(write("m.puml", text)).machines] == [
        "M",
        "M_3",
        "M_2",
    ]


@pytest.mark.parametrize("mask", [1, 2, 5, 6, 13])
def test_a_test_of_bits_agrees_with_python(mask):
    for guard in (f"n & {mask:#x}", f"(n & {mask}) == 4", f"!(n & {mask})"):
        files = puml(f"[*] --> a ;; a --> b : e [{guard}]", ctl="input n : 0..15")
        for n in range(16):
            taken = run_of(files, f"n={n},e")[-1].states == {"M": ("b",)}
            assert taken == bool(eval(guard.replace("!", "not "))), (guard, n)


@pytest.mark.parametrize(
    ("transitions", "state"),
    [
        ('<transition event="done.state.p" target="x"/><transition event="f" target="y"/>', "y"),
        ('<transition event="done" target="x"/>', "x"),
        ('<transition event="done.state.p" cond="ok" target="x"/>', "end"),
    ],
)
def test_the_end_of_an_scxml_state_is_an_event_in_its_turn(transitions, state):
    text = f"""<scxml><state id="p">{transitions}
    <transition event="arm"><assign location="ok" expr="true"/></transition>
    <state id="a"><transition event="go" target="end"><raise event="f"/></transition></state>
    <final id="end"/></state><state id="x"/><state id="y"/></scxml>"""
    assert run_of([write("m.scxml", text)], "go,arm")[-1].states == {"m": (state,)}


def test_a_machine_that_blinks_does_not_hide_one_that_is_stuck():
    waiter = "[*] --> a ;; a --> b : e / n = 1 ;; b --> a : [n == 0]"
    found = casewright.check(*puml(waiter, "[*] --> on ;; on --> on : after(1s)")).findings
    assert [finding.subject for finding in found if finding.code == "stuck"] == ["M"]


@pytest.mark.parametrize(
    "action",
    [
        "switch heater on; n = 1",
        "if (loud) beep(); n = 1; ^done",
        "if (loud) { beep() }; n = 1; ^end",
        "if loud then beep(); end; n = 1",
    ],
)
def test_an_assignment_beside_a_keyword_is_kept(action):
    files = puml(f"[*] --> a : / n = 0 ;; a --> b : e / {action} ;; b --> x : [n == 1]")
    assert run_of(files, "e")[-1].states == {"M": ("x",)}


def test_two_slashes_in_a_guard_divide():
    [machine] = explained(*puml("[*] --> a ;; a --> b : e [n // k > 1 and ok] / n = 0")).machines
    assert machine.transitions[-1].label.guard == "n // k > 1 and ok"


@pytest.mark.parametrize("script", ["beep(); // tell the user", "m = 4 // four", "/* a */ f('//')"])
def test_a_comment_in_an_scxml_script_ends_with_it(script):
    text = f"""<scxml><datamodel><data id="n" expr="0"/></datamodel><state id="a">
    <transition event="e" target="b"><script>{script}</script><assign location="n" expr="1"/>
    </transition></state><state id="b"><transition cond="n == 1" target="x"/></state>
    <state id="x"/></scxml>"""
    assert run_of([write("m.scxml", text)], "e")[-1].states == {"m": ("x",)}


@pytest.mark.parametrize(("raised", "verdict"), [(3, "fails"), (9, "unknown")])
def test_the_queue_of_an_scxml_machine_proves_nothing_by_being_short(raised, verdict):
    raises = '<raise event="f"/>' * raised
    text = f"""<scxml><state id="a"><transition event="e" target="x">{raises}</transition></state>
    <state id="x"><transition event="f" target="a"/></state></scxml>"""
    files = write("m.scxml", text), write("m.ctl", "AG !(m = x)")
    result = casewright.check(*files)
    assert [checked.verdict for checked in result.properties] == [verdict]
    assert "error" not in [finding.severity for finding in result.findings]
    assert not casewright.generate(files[0], criterion="states").suites[0].having("infeasible")


def test_a_bit_test_is_no_remainder():
    files = puml("[*] --> a ;; a --> a : e [n & 4]", ctl="input n : -8..7")
    assert "notation" not in [finding.code for finding in casewright.check(*files).findings]
