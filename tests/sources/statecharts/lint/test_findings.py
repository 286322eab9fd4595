import pytest

import casewright
from casewright.sources.statecharts.semantics.inexact_notations import NOTATIONS

from support import ROOT, write
from support.charts import puml, run_of

pytestmark = pytest.mark.usefixtures("folder")


def drawn(*files):
    """The findings of `check`, less those that come with a run."""
    return [finding for finding in casewright.check(*files).findings if not finding.trace]


ASKING = "[*] --> a ;; state c <<choice>> ;; a --> c : e"
CHOICE = f"{ASKING} ;; c --> a : [n > 0]"


@pytest.mark.parametrize(
    ("body", "code", "severity", "fix"),
    [
        ("state b ;; a --> b : e", "initial", "warning", "[*] --> a"),
        ("[*] --> a ;; [*] --> b", "initial", "error", "[*] --> a"),
        ("[*] --> a : e / f() ;; a --> a : e", "initial", "warning", "[*] --> a : / f()"),
        ("[*] --> a : [g()]", "initial", "warning", "[*] --> a"),
        ("state i <<start>> ;; i --> a ;; a --> i : e", "initial", "error", "a --> a : e"),
        ("[*] --> a ;; state i <<start>>", "initial", "error", "[*] --> a"),
        (
            "[*] --> a ;; state z <<end>> ;; a --> z ;; z --> a",
            "final",
            "error",
            "delete it, or write: state z",
        ),
        (
            "[*] --> j ;; state j <<junction>> ;; j --> b : e",
            "junction",
            "error",
            "STATE --> j : e",
        ),
        (
            f"{ASKING} ;; c --> a : [ok] ;; c --> a : [failed && n > 3]",
            "gap",
            "warning",
            "c --> STATE : [else]",
        ),
        (CHOICE, "gap", "warning", "c --> STATE : [else]"),
        (f"{CHOICE} ;; c --> a : [n < 2]", "overlap", "warning", "c --> a : [(n < 2) && !(n > 0)]"),
        (
            "[*] --> a ;; a --> b : e [p && !p]",
            "dead",
            "error",
            "mend the guard, or delete the transition",
        ),
        (
            "[*] --> a ;; a --> b : e [g() && !g()]",
            "dead",
            "warning",
            "mend the guard, or delete the transition",
        ),
        ("[*] --> a : / t = 0 ;; a --> b : [t > 50]", "dead", "warning", "input t : 0..51"),
        ("[*] --> a ;; b --> a : e", "unreachable", "warning", "STATE --> b : EVENT"),
        ("[*] --> a ;; a : reset / ^rest", "unreceived", "warning", "STATE --> NEXT : rest"),
        (
            "[*] --> a ;; a --> b : [it is late] ;; a --> c : [the door opens]",
            "overlap",
            "warning",
            "a --> c : [(the door opens) && !(it is late)]",
        ),
        ("[*] --> Running ;; Running --> Runing : e", "misspelling", "warning", "Running"),
        (
            "[*] --> a ;; a --> b : toggle ;; b --> a : toggle ;; b --> b : toggel",
            "misspelling",
            "warning",
            "toggle",
        ),
        ("[*] --> a ;; a --> a : e [cuont < 2] / count++", "misspelling", "warning", "count"),
    ],
)
def test_each_fault_has_a_fix(body, code, severity, fix):
    [found] = [
        finding for finding in drawn(*puml(body)) if not finding.message.startswith("no run")
    ]
    assert (found.code, found.severity, found.subject, found.fix) == (code, severity, "M", fix)
    assert found.place.line


@pytest.mark.parametrize(
    "body",
    [
        f"{CHOICE} ;; c --> a : [n <= 0]",
        f"{CHOICE} ;; c --> a",
        "[*] --> a ;; a --> b : inputOK ;; a --> stateA : inputNOK ;; "
        "a --> stateB : lock ;; b --> a : unlock",
        "[*] --> b ;; state P { ;; state b ;; state c ;; } ;; b --> c : e",
        "[*] --> a ;; a --> b ;; a --> c",
        "[*] --> P ;; state P { ;; state only ;; }",
        "[*] --> a ;; a --> b : Exit (box present) ;; a --> c : Exit (box absent)",
        "[*] --> a ;; a --> b : e ['0' <= text[i] <= '9'] ;; a --> c : e [else]",
        f"{ASKING} ;; c --> a : [ok] ;; c --> b : [bad && n < 3] ;; c --> a : [bad && n >= 3]",
        "[*] --> P ;; state P <<end>> { ;; [*] --> a ;; } ;; P --> P : e",
        "[*] --> a : power on ;; a --> a : e / ^shown",
        f"{ASKING} ;; c --> a : [in stock] ;; c --> b : [sold out]",
        f"{ASKING} ;; c --> a : [yes] ;; c --> b : [no]",
        f"{ASKING} ;; c --> a : [isValid()] ;; c --> b : [isInvalid()]",
        f"{ASKING} ;; c --> a : [kind == 'A'] ;; c --> b : [kind == 'B']",
        "[*] --> a ;; a --> b : e [role_host] ;; a --> c : e [role_join]",
        "[*] --> a : / timer_ms = 0 ;; a --> b : [timer_ms > 50]",
        "[*] --> a ;; a --> b : e [in(Elsewhere)]",
        "[*] --> a ;; state p <<entryPoint>> ;; p --> b ;; a --> a : e",
    ],
)
def test_no_false_alarm(body):
    assert drawn(*puml(body)) == []


def test_a_declared_range_makes_a_dead_guard_certain():
    [found] = [
        finding
        for finding in drawn(*puml("[*] --> a ;; a --> b : [n > 3]", ctl="input n : 0..3"))
        if finding.code == "dead"
    ]
    assert (found.severity, "input n : 0..3" in found.message) == ("error", True)


def test_a_sequence_diagram_is_held_to_the_triggers_of_its_machines():
    [found] = drawn(*puml("[*] --> a ;; a --> b : e", "User -> M : e ;; User -> M : f"))
    assert (found.code, found.subject) == ("unreceived", "N")


def test_fixes_change_no_run_and_leave_nothing_that_they_mend():
    body = """state c <<choice>> ;; state k <<choice>> ;; state z <<end>>
    a --> c : e ;; c --> k : [n > 0]
    c --> P ;; k --> z : f ;; z --> a ;; state P { ;; [*] --> b : e ;; }"""
    result = casewright.export(*(files := puml(body)), fix=True)
    casewright.write(result, "fixed.puml")
    assert (len(result.design.fixes), drawn("fixed.puml")) == (5, [])
    for events in ("e", "n=1,e,f"):
        assert [moment.states for moment in run_of(["fixed.puml"], events)] == [
            moment.states for moment in run_of(files, events)
        ]


INSIDE = "[*] --> a\nstate P {{\n[*] --> b\nstate p <<{}>>\n}}\n"
FORK = "[*] --> s\ns --> f : go\nstate f <<fork>>\n"
SAMPLES = {
    "entry point": INSIDE.format("entryPoint") + "a --> p\np --> b : [c] / f()\nP : entry / g()",
    "exit point": INSIDE.format("exitPoint")
    + "a --> P\nb --> p : e / f()\np --> a : [c]\nP : exit / g()",
    "terminate": INSIDE.format("terminate") + "a --> P\nb --> p : e\nP : exit / g()",
    "do activity": "[*] --> a\na : do / n = 1",
    "missing include": "[*] --> a\n!include other.iuml",
    "missing submachine": "[*] --> a\na : include / Other",
    "flat fork": FORK + "f --> a : yes\nf --> b : no",
    "branch exit": FORK + "f --> a\nf --> b\na --> z : e\nb --> z : e",
    "partial join": "[*] --> P\nstate P {\nstate Q {\nstate a\n--\nstate b\n}\nstate c\n}\n"
    "state j <<join>>\na --> j\nb --> j\nc --> j\nj --> z",
    "semicolon": "stateDiagram\n[*] --> a : / f(); g()",
    "unread assignment": "[*] --> a\na --> a : e [n > 0] / n <<= 1",
    "unknown state": "[*] --> Idle\nIdle --> Idle : e [in(Idlee)]",
    "fork guard": FORK + "f --> a : [p]\nf --> b",
    "description": "[*] --> a\na : fan = 1\na --> b : [fan == 1]",
    "division": "[*] --> a\na --> a : e [n / 2 == 1]",
    "remainder": "[*] --> a\na --> a : e / n = (n - 1) % 4",
    "unread bits": "[*] --> a\na --> a : e [n & MASK] / n = 1",
    "any event": (
        "n.uml",
        '<x xmi:type="uml:StateMachine" xmi:id="m"><region><subvertex xmi:id="a" name="a"/>'
        '<transition source="a" target="a"><trigger xmi:type="uml:AnyReceiveEvent"/></transition>'
        "</region></x>",
    ),
    "recursive submachine": "@startuml M\n[*] --> a\na : include / M\n@enduml",
    "pseudostate loop": "[*] --> c\nstate c <<choice>>\nc --> c : [g()]",
    "escaping start": "state a\nstate P {\n[*] --> a\n}",
    "region crossing": "[*] --> a\n--\n[*] --> b\na --> b : e",
}


@pytest.mark.parametrize("notation", NOTATIONS)
def test_each_notation_gets_the_message_that_the_manual_gives(notation):
    sample, (fate, message, instead) = SAMPLES[notation], NOTATIONS[notation]
    result = casewright.check(
        write(*sample) if isinstance(sample, tuple) else write("n.puml", sample)
    )
    if fate == "undecided":
        assert result.exit_code == 3
        assert any(f"{message}; {instead}" in finding.fix for finding in result.findings)
    else:
        said = result.diagnostics if fate == "refused" else result.findings
        assert any(finding.message.endswith(message) for finding in said)
    row = f"| {notation} | {fate} | {message} | {instead} |"
    assert row in (ROOT / "docs" / "diagrams-notation.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "bodies",
    [
        [
            "state P { ;; [*] --> a ;; state Q { ;; [*] --> first ;; state second ;; } ;; } ;; "
            "[*] --> a ;; a --> second : e ;; P --> away : f ;; away --> P[H] : g"
        ],
        ["[*] --> a ;; a : e / PORTB ^= _BV(PB5); DDRB &= ~(1u << PIN); r |= BIT(N + 1)"],
        ["[*] --> a : start [the port is free] ;; a --> a : e"],
        ["[*] --> a ;; a --> b : error (early) ;; a --> a : error ;; b --> a : e"],
        ["[*] --> a ;; a --> b : go ;; b --> Stopped : stop ;; b --> Failed : fault"],
        ["[*] --> a ;; a --> a : timerElapsed", "[*] --> a ;; a --> a : TimerElapsed"],
    ],
)
def test_what_an_author_evidently_means_is_no_finding(bodies):
    assert casewright.check(*puml(*bodies)).findings == ()


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("a --> b : go ;; b --> a : pause ;; b --> Stopped : stop", "can ever fire again"),
        ("a --> a : set (n) [n > 1] ;; a --> a : set", "can both be taken"),
        ("a --> a : Elapsed ;; a --> a : Elasped", "`Elasped` may be a slip for `Elapsed`"),
        ("a --> b : /start ;; a --> a : e ;; b --> b : f", "has no trigger, so it is taken first"),
        (
            "state c <<choice>> ;; a --> c : e ;; c --> a : [n == 0] ;; c --> a : [n > 0]",
            "if `n` cannot be negative, declare that",
        ),
    ],
)
def test_a_finding_names_its_likely_cause(body, said):
    [found] = casewright.check(*puml(f"[*] --> a ;; {body}")).findings
    assert said in found.message
