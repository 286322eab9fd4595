"""Each row of docs/diagrams-semantics.md, on the interpreter."""

import pytest

from casewright.sources.statecharts.semantics.interpreter import Interpreter

from support import write
from support.charts import explained, puml, run_of, system_of

pytestmark = pytest.mark.usefixtures("folder")

NESTED = """[*] --> P
state P {
  [*] --> a
  a : exit / xa
  --
  [*] --> b
  b : exit / xb
}
state Q {
  [*] --> c : / ic
  c : entry / nc
}
P : exit / xP
Q : entry / nQ"""
HISTORY = """[*] --> P
state P {
  [*] --> a
  a --> Q : e
  state Q {
    [*] --> b
    b --> c : e
    c --> [*] : f
  }
}
P --> Out : out
Out --> P[H] : shallow
Out --> P[H*] : deep"""
FORKED = """[*] --> a ;; state f <<fork>> ;; state j <<join>>
state P {
  state b
  b --> b2 : e
  --
  state c
  c --> c2 : g
}
a --> f : go ;; f --> b ;; f --> c ;; b2 --> j ;; c2 --> j ;; j --> z"""
CHOOSING = "[*] --> a ;; state c <<{}>> ;; a --> c : e / x = 1 ;; c --> new : [x == 1] ;; c --> old"


@pytest.mark.parametrize(
    ("body", "events", "states", "outputs"),
    [
        (f"{NESTED} ;; P --> Q : e / t", "e", "c", "xa xb xP t nQ ic nc"),
        (f"{NESTED} ;; P --> Q : e ;; a : e / inner", "e", "a b", "inner"),
        (f"{NESTED} ;; a --> a : e / one ;; b --> b : e / two", "e", "a b", "xa one xb two"),
        (f"{NESTED} ;; P --> a : <<local>> e", "e", "a b", "xa"),
        (f"{NESTED} ;; P --> a : e", "e", "a b", "xa xb xP"),
        ("[*] --> a ;; a --> b : [x == 0] / x = 1 ;; a --> c : e", "", "b", ""),
        ("[*] --> P ;; state P { ;; [*] --> a ;; a --> [*] : e ;; } ;; P --> z", "", "a", ""),
        ("[*] --> P ;; state P { ;; [*] --> a ;; a --> [*] : e ;; } ;; P --> z", "e", "z", ""),
        ("[*] --> a ;; a --> b", "", "b", ""),
        ("[*] --> a ;; a --> b ;; a --> c : e", "", "a", ""),
        ("[*] --> a ;; a --> b ;; a --> c : e", "a->b", "b", ""),
        (CHOOSING.format("junction"), "e", "old", ""),
        (CHOOSING.format("choice"), "e", "new", ""),
        ("[*] --> c ;; state c <<choice>> ;; c --> a : e ;; c --> b : f", "f", "b", ""),
        (FORKED, "go,e", "b2 c", ""),
        (FORKED, "go,e,g", "z", ""),
        (HISTORY, "e,e,out,shallow", "b", ""),
        (HISTORY, "e,e,out,deep", "c", ""),
        (HISTORY, "e,e,f,out,deep", "b", ""),
        ("[*] --> a ;; a --> b : e ;; b --> c : f", "f,e", "b", ""),
        ("[*] --> a ;; a : f / defer ;; a --> b : e ;; b --> c : f", "f,e", "c", ""),
        ("[*] --> a ;; a --> b : e / ^m ;; b --> c : m / ^lost", "e", "c", "lost"),
        ("[*] --> a ;; a --> b : e [in(a)] ;; b --> c : when(level > 2)", "e,level=3", "c", ""),
        ("[*] --> a ;; a --> b : e [g()] ;; a --> c : e [!g()]", "g()=true,e", "b", ""),
        ("[*] --> a ;; a --> b : e [n > 5] ;; a --> c : e [else]", "e", "c", ""),
    ],
)
def test_one_machine(body, events, states, outputs):
    last = run_of(puml(body), events)[-1]
    assert (last.states["M"], last.outputs) == (tuple(states.split()), tuple(outputs.split()))


@pytest.mark.parametrize(
    ("action", "states"),
    [("^m", "ccc"), ("send m", "ccc"), ("m()", "ccc"), ("N.m", "bcb"), ("^other", "bbb")],
)
def test_messages_are_routed(action, states):
    listener = "[*] --> b ;; b --> c : m"
    last = run_of(
        puml(f"[*] --> a ;; a --> b : e / {action} ;; b --> c : m", listener, listener), "e"
    )[-1]
    assert "".join(names[0] for names in last.states.values()) == states


def test_machines_share_variables_and_interleave():
    system = system_of(puml("[*] --> a ;; a --> b : / x = 1", "[*] --> a ;; a --> b : / x = 2"))
    interpreter = Interpreter(system, {})
    steps = interpreter.internal_steps(interpreter.initial_steps()[0].after)
    assert {(step.machine, step.after.variables) for step in steps} == {
        ("M", (("x", 1),)),
        ("N", (("x", 2),)),
    }


def test_every_tie_is_a_step_and_a_run_says_so():
    files = puml("[*] --> a ;; a --> b : e ;; a --> c : e")
    interpreter = Interpreter(system_of(files), {})
    assert len(interpreter.event_steps(interpreter.initial_steps()[0].after, "M", "e")) == 2
    assert "tie" in run_of(files, "e")[-1].notes[0]


def test_only_what_no_machine_sends_comes_from_outside_and_only_when_idle():
    files = puml("[*] --> a ;; a --> b : / ^m ;; a --> c : e", "[*] --> a ;; a --> b : m")
    assert explained(*files).outside == ("e",)
    interpreter = Interpreter(system_of(files), {})
    assert interpreter.event_steps(interpreter.initial_steps()[0].after, "M", "e") == []


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        ("a --> b : e / beep; x = x + 4", "x would be 4, outside int 0..3"),
        ("a --> b : e / beep; ^m; ^m", "the queue of N has no room for m"),
        ("state c <<choice>> ;; a --> c : e / beep ;; c --> b : [x > 0]", "no branch of c is open"),
    ],
)
def test_a_blocked_step_does_not_happen_at_all(rest, why):
    files = puml(
        f"[*] --> a ;; {rest}",
        "[*] --> a ;; a --> a : m",
        ctl="VAR x : 0..3 # n\nqueue N 1\nfair e",
    )
    last = run_of(files, "e")[-1]
    assert (last.states["M"], last.outputs, last.notes[-1]) == (("a",), (), f"blocked: {why}")


def test_a_run_that_never_settles_says_so():
    assert "does not settle" in run_of(puml("[*] --> a ;; a --> b ;; b --> a"))[0].notes[0]


def test_a_submachine_runs_inside_each_state_that_includes_it():
    files = puml(
        "[*] --> S ;; S : include / N ;; T : include / N ;; S --> T",
        "[*] --> a ;; a --> [*] : e / done",
    )
    assert [(moment.states, moment.outputs) for moment in run_of(files, "e")] == [
        ({"M": ("a",)}, ()),
        ({"M": ("a",)}, ("done",)),
    ]


def test_in_scxml_the_first_transition_wins():
    text = """<scxml initial="a b"><datamodel><data id="n" expr="2"/></datamodel><parallel id="p">
    <state id="r"><state id="x"/><state id="a"><transition event="e" cond="n gt 1" target="x"/>
    <transition event="e" target="a"/></state></state><state id="b"/></parallel></scxml>"""
    run = run_of([write("m.scxml", text)], "e")
    assert [(moment.states["m"], moment.notes) for moment in run] == [
        (("a", "b"), ()),
        (("x", "b"), ()),
    ]
