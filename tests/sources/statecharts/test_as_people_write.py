"""Declarations, behaviours and arguments mean the same, however they are laid out."""

from xml.sax.saxutils import escape

import pytest

import casewright

from support import write
from support.charts import puml, run_of

pytestmark = pytest.mark.usefixtures("folder")

N = "var n : uint8_t ;; var m : 0..9"
SET = "event s(v: 0..9)"


def model(body, ctl=N):
    return puml(f"[*] --> a ;; {body}", ctl=ctl.replace(" ;; ", "\n"))


def verdict(body, ctl):
    result = casewright.check(*model(body, f"{ctl} ;; REACHABLE(b)"))
    errors = (d.code for d in result.diagnostics if d.severity == "error")
    return next(errors, None) or result.properties[0].verdict


@pytest.mark.parametrize(
    ("lines", "n"),
    [
        ("entry / n++ // n = 7", 1),
        (r"entry / // n = 7\n(void)n++", 1),
        (r"entry / if (m) // set\nn = 1", 0),
        (r"entry / t = '\0' + 'A'; n = t", 65),
        (r"entry / n = '\n' + '\\r'", 23),
        ("entry / n = 3; memset(&n, 0, sizeof n)", 0),
        (r"entry / n |= 2\n| 4", 6),
        (r"entry / n\n= 1\n+2", 3),
        (r"entry / n = 6\nn /= 2", 3),
        ("entry / m = 6; ;; n=m / 2;", 3),
        ("entry / if (m) { ;; n = 1; ;; } else { ;; n = 2; ;; }", 2),
        ("entry / beep(); ;; if (m) ;; n = 1;", 0),
        ("entry [m == 0] / n++ ;; entry [m] / n = 7", 1),
        ("entry, exit / n++", 1),
        ("//upon entering// / n = 1 ;; + 2;", 3),
        ("entry / m = 5; n = constrain(9, 1, m) + bitRead(m, 2)", 6),
        ("entry / n = 1; exit / n = 2", 1),
    ],
)
def test_what_an_entry_action_leaves(lines, n):
    body = " ;; ".join(f"a : {line}" for line in lines.split(" ;; "))
    assert run_of(model(body))[0].variables["n"] == n


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a --> b : e [n == 0][m > 0]", "fails"),
        ('a --> b : "e [m > 0] / beep()"', "fails"),
        ("a --> b : m > 0", "fails"),
        ("a --> b : e [M.m > 0]", "syntax"),
        ("a --> b : e [adc() - adc() > 1]", "unknown"),
        ("a --> b : e if m", "fails"),
        ("a --> b : e [m > 0] or [n == 0]", "holds"),
        (r"a --> b : e [m > 0] / n++\nf [m == 0] / n--; n = 1", "holds"),
        ("a --> z : e [!m], f [m] / n++ ;; z --> b : [n == 1]", "holds"),
        (r"a --> a : e\nn++ ;; a --> b : [n]", "unknown"),
        ("[*] --> z : n = 1 ;; a --> b : [n]", "unknown"),
        (r'state "a\nentry / n++" as a ;; a --> b : [n]', "holds"),
        ('state "m > 0?" as c <<choice>> ;; a --> c : e ;; c --> b : yes ;; c --> a : no', "fails"),
        ("a --> b : s(v > 8) [v < 9]", "fails"),
        ("a --> z : s(v) [v == 3] ;; z --> b : e [v != 3]", "unknown"),
        ("state c <<choice>> ;; a --> c : e ;; c --> b : m ;; c --> a : !m", "fails"),
        ("a : button pressed / n++ ;; a --> b : [n == 2]", "holds"),
        ("a : e / memcpy(&n, &m, 1) ;; a --> b : [n]", "unknown"),
        ("a : e / memcpy(&n, received, 1) ;; a --> b : [n]", "holds"),
        ("a : e / n = m ** 2 ;; a --> b : [n]", "unknown"),
        (r"a : e / #if 0\nn = 1\n#endif ;; a --> b : [n]", "unknown"),
    ],
)
def test_no_condition_or_change_is_passed_over(body, expected):
    assert verdict(body, f"{N} ;; {SET}" if "s(v" in body else N) == expected


@pytest.mark.parametrize(
    ("ctl", "guard", "expected"),
    [
        ("#define L 2+1 ;; var n : 0..9 = 4", "n != L * 2", "fails"),
        ("#define L 2+1 ;; var n : 0..9 = 4", "n = L * 2 and n > 0", "holds"),
        ("#define top BIT(2) // bit ;; var n : 0..9 = 3", "n & top", "fails"),
        (
            "/* old ;; #define L 9 ;; */ ;; static const int L = 2; ;; input n : 0..L",
            "n > 2",
            "fails",
        ),
        ("var n : 0..9 ;; # define n before n is used", "n", "fails"),
        ("enum e : char { A = 1 << 1, B = BIT(2) } ;; var enum e s = B", "s == 2 * A", "holds"),
        ("#if 0 ;; #define L 9 ;; #endif", "L", "unsupported"),
        ("var n : 0..9 ;; #define FULL (n > 3)", "FULL", "unsupported"),
        ("enum Mode { ;; A, // first ;; B ;; }; ;; var s : Mode = B", "s < B", "fails"),
        ("var uint8_t q[2][2] = {{1}, {3}}", "q[1][0] != 3 || q[0][1]", "fails"),
        ("const uint8_t q[] = {1, 2, 3}; ;; input i : 0..2", "q[i] > 3", "fails"),
        ("var q : 0..9[2]", "*q", "syntax"),
        ("var p->x : 0..9 = 2", "p->x != 2", "fails"),
        ("input adc : 0..3 ;; event e()", "adc() > 3", "fails"),
    ],
)
def test_declarations_can_be_pasted_from_c(ctl, guard, expected):
    assert verdict(f"a --> b : e [{guard}]", ctl) == expected


@pytest.mark.parametrize("ctl", [f"const HIGH = 8 ;; {SET}", "const HIGH = 8 ;; input v : 0..9"])
def test_the_arguments_of_an_event_count_in_a_run_and_in_a_log(ctl):
    files = model("a --> b : s(v) [v > 7]", ctl)
    run = run_of(files, "s(v = 3),s(HIGH)")
    assert [step.states["M"] for step in run[1:]] == [("a",), ("b",)]
    log = write("log.csv", "event,state\ns(3),b\n")
    assert "wrong-outcome" in {f.code for f in casewright.assess(*files, tests=log).findings}


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        *[
            (g, "impossible")
            for g in ("!m", "this->m > 5U", "m => 5", "L > 5", "!(m == 3 || wet day)")
        ],
        ("2m > 50", "unknown"),
        ("m is small", "possible"),
    ],
)
def test_the_guard_of_a_fragment_is_read_as_a_label(guard, expected):
    files = model("a --> b : e", "var m : 0..9 = 3 ;; const L = 2")
    drawn = write("s.puml", f"@startuml S\nactor U\nopt {guard}\nU -> M : e\nend\n@enduml")
    assert casewright.check(*files, drawn).sequence_diagrams[0].verdict == expected


@pytest.mark.parametrize("action", ["++n", "n |= 1", "n := n + 1", "n = n + STEP"])
def test_xmi_gives_defaults_and_one_body_of_several_languages(action):
    attributes = "".join(
        f'<ownedAttribute name="{name}" isReadOnly="{fixed}"><defaultValue value="{value}"/>'
        "</ownedAttribute>"
        for name, fixed, value in (("n", "false", 2), ("STEP", "true", 1))
    )
    bodies = f"<language>C</language><body>{escape(action)}</body>" * 2
    text = (
        '<uml:Model xmlns:xmi="http://www.omg.org/XMI" xmlns:uml="http://www.omg.org/UML">'
        f'<packagedElement xmi:type="uml:StateMachine" xmi:id="M" name="M">{attributes}<region>'
        f'<subvertex xmi:type="uml:State" xmi:id="a" name="a"><entry>{bodies}</entry></subvertex>'
        "</region></packagedElement></uml:Model>"
    )
    assert run_of([write("m.uml", text)])[0].variables["n"] == 3


def test_a_volatile_variable_is_not_taken_to_be_the_machines_alone():
    result = casewright.check(*model("a --> b : [n > 0]", "var volatile uint8_t n ;; SAFE(b)"))
    assert "volatile" in result.diagnostics[0].message
    assert "holds" not in [verdict.verdict for verdict in result.properties]
