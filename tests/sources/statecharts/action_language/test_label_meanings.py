"""Guards and actions mean what their authors wrote, or what rests on them is unknown."""

import pytest

import casewright
from casewright import Status

from support import codes
from support.charts import explained, puml, run_of

pytestmark = pytest.mark.usefixtures("folder")


def check(*bodies, ctl):
    return casewright.check(*puml(*bodies, ctl=ctl.replace(" ;; ", "\n")))


def verdict(*bodies, ctl):
    result = check(*bodies, ctl=f"{ctl} ;; SAFE(Bad)")
    return result.properties[0].verdict if result.properties else codes(result)[0]


def inputs(body, ctl=None):
    return [v.name for v in explained(*puml(body, ctl=ctl)).quantities if v.role != "variable"]


N = "var n : 0..3 = 0"
F = "var uint8_t f = 4"


@pytest.mark.parametrize(
    ("body", "ctl", "expected"),
    [
        ("a --> Bad : e [++n >= 3]", N, "fails"),
        ("a --> Bad : e [n++ >= 3]", "var n : uint8_t = 0", "fails"),
        ("a --> b : e [++n >= 2] ;; a --> a : e [else] ;; b --> Bad : [n != 2]", N, "holds"),
        ("a --> Bad : e [n > 0 && ++n > 1]", N, "holds"),
        ("a --> b : e [++n >= 2] ;; a --> Bad : e [n == 3]", N, "unknown"),
        ("a --> Bad : [++n > 9]", N, "unknown"),
        ("a --> a : e / n = n ^mask ;; a --> Bad : [n == 2]", f"{N} ;; const mask = 2", "fails"),
        ("a : entry / n = 3 ;; a --> Bad : [n / 2 == 1]", N, "fails"),
        ("a : entry / k = -3 ;; a --> Bad : [k % 2 == 1]", "var k : -3..3", "holds"),
        ("a --> a : e / k++ ;; a --> Bad : [k == 0]", "var k : uint8_t = 254", "fails"),
        (
            "a : entry / if (n) m = 1; else m = 2 ;; a --> Bad : [m == 1]",
            f"{N} ;; var m : 0..2",
            "holds",
        ),
        (
            "a : entry / m = n ? ON : OFF ;; a --> Bad : [m == ON]",
            f"{N} ;; var m : {{ON, OFF}}",
            "holds",
        ),
        (
            "a : entry / q.x = 1; q->y = 2 ;; a --> Bad : [q.x + q.y != 3]",
            "var q.x, q.y : 0..2",
            "holds",
        ),
        ("a : e [n < 3] / b[n++] = 1 ;; a --> Bad : [b[3]]", f"{N} ;; var b : 0..1[4]", "holds"),
        ("a : e [n < 3] / b[++n] = 1 ;; a --> Bad : [b[3]]", f"{N} ;; var b : 0..1[4]", "fails"),
        ("a : entry / b[n] = 1 ;; a --> Bad : [b[3] == 1]", N, "unknown"),
        ("a : e / b[0] = 1 ;; a --> Bad : f [b[n] == 5]", N, "unknown"),
        ("a : do / n++ ;; a --> Bad : [n >= 3]", N, "fails"),
        ("a --> b : e / read(&n) ;; b --> Bad : [n == 2]", N, "fails"),
        ("a --> b : e / n = the next one ;; b --> Bad : [n == 2]", N, "fails"),
        ("a --> b : e / while (n < 2) n++ ;; b --> Bad : [n == 3]", N, "unknown"),
        ("b --> a : e / while (n < 2) n++ ;; a --> Bad : [n == 3]", N, "holds"),
        ("a --> Bad : e [2n > 100]", N, "syntax"),
        ("a --> Bad : e [n > 100km]", N, "syntax"),
        ("a --> Bad : e [n is high]", f"{N} ;; input `n is high` : bool", "fails"),
        ("a : entry / ready = 0 ;; a --> Bad : [ready]", "", "unknown"),
        ("a : entry / ready = 0 ;; a --> Bad : [ready]", "var ready : bool", "holds"),
        ("a --> b : e / ^reset ;; a --> Bad : reset ;; b --> a : reset", "", "holds"),
        ("a --> b : e / ^reset ;; a --> Bad : reset ;; b --> a : reset", "event reset", "fails"),
        ("a --> b : e / ^key(OK) ;; b --> Bad : key(NO) ;; b --> c : key(OK)", "", "holds"),
        (
            "a : set(k) [k < 3] / n = k ;; a --> Bad : [n == 3]",
            f"{N} ;; event set(v: 0..9)",
            "holds",
        ),
        ("a --> Bad : e [(f & 4) = 0]", F, "holds"),
        ("a --> Bad : e [(f >> 2) = 1 && (f ? 1 : 2) = 1]", F, "fails"),
        ("a : entry / f = 4 ;; a : g / f = 0 ;; a --> Bad : e [(f & 2) = 2]", F, "holds"),
        ("a : entry / f |= BIT(1) ;; a --> Bad : e [f != 6 || !(f & _BV(2))]", F, "holds"),
        ("a : entry / SET_BIT(f, 1) ;; a --> Bad : [f != 4]", F, "unknown"),
        ("a : entry / bitClear(f, 2) ;; a --> Bad : [f != 4]", F, "unknown"),
        ("a : entry / SET_BIT(PORTB, f); SET_LED(f, 1) ;; a --> Bad : [f != 4]", F, "holds"),
        ("a : entry / if (f) return; f = 0 ;; a --> Bad : [f == 4]", F, "unknown"),
        ("a : entry / if (f) return; else f = 0 ;; a --> Bad : [f == 4]", F, "fails"),
        (
            "a --> Bad : [sizeof(b) / sizeof b[0] != 3 || sizeof b != 6]",
            "var int16_t b[3]",
            "holds",
        ),
        ("a --> Bad : e [f.0]", F, "syntax"),
        ("a --> Bad : e [f => 5 || f =< 3]", F, "holds"),
        ("a --> Bad : e [x => y && x < y]", "input x, y : 0..3", "holds"),
        ("a --> Bad : e [p => q]", "var p, q : bool", "fails"),
        ("a --> Bad : e [f != 1 << PIN]", f"{F}; // flags ;; #define PIN 2u /* LED */", "holds"),
        ("a --> Bad : e [f != 4]", f"{F} ;; #define the rest later ;; #define P GPIOA", "holds"),
        ("a --> Bad : e [f]", "static uint8_t f;", "declaration"),
        ("a --> b : e / ^go (Up) ;; b --> c : go (Up) ;; b --> Bad : go (Down)", "", "holds"),
        ("a --> Bad : set(7) [v != 7]", "event set(v: 0..9)", "holds"),
    ],
)
def test_verdicts(body, ctl, expected):
    assert verdict(f"[*] --> a ;; {body}", ctl=ctl) == expected


def test_a_message_carries_its_arguments():
    receiver, ctl = "[*] --> w ;; w --> Bad : set(v) [v != 2]", "event set(v: 0..9)"
    assert verdict("[*] --> a ;; a --> b : e / ^set(1 + 1)", receiver, ctl=ctl) == "holds"
    assert verdict("[*] --> a ;; a --> b : e / ^set(3)", receiver, ctl=ctl) == "fails"
    assert verdict("[*] --> a ;; a --> b : e / ^set(3); ^set(2)", receiver, ctl=ctl) == "unknown"


CHOICE = "state c <<choice>> ;; [*] --> a ;; c --> a : [f()] ;; c --> b : [else]"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{CHOICE} ;; a --> c : e [f()]", ["f()"]),
        (f"{CHOICE} ;; a --> c : e [f()] / n = 1", ["f()", "f()#2"]),
        (f"{CHOICE} ;; a --> c : e [f()] / drain()", ["f()", "f()#2"]),
        (f"{CHOICE} ;; a --> c : e [f()] ;; a : exit / drain()", ["f()", "f()#2"]),
        (f"{CHOICE} ;; a --> c : e / drain()", ["f()"]),
        ("[*] --> a ;; a : e / x = f() - f()", ["f()", "f()#2"]),
        ("[*] --> a ;; a : e / x = f() ;; a : g / y = f()", ["f()"]),
        ("[*] --> a ;; a --> b : e [f() > 1] ;; b : entry / x = f()", ["f()", "f()#2"]),
    ],
)
def test_a_call_is_read_anew_after_what_could_change_it(body, expected):
    assert sorted(inputs(body)) == expected


@pytest.mark.parametrize(
    "body",
    [
        "a : e / n++ ;; a : f / b[n] = 1",
        "a : e / n++ ;; a --> a : f [b[n]]",
        "a : f [6 / n > 1] / go()",
    ],
)
def test_undefined_behaviour_is_a_finding_with_a_run(body):
    found = check(f"[*] --> a ;; {body}", ctl=f"{N} ;; var b : 0..1[2]").findings
    assert [bool(f.trace) for f in found if f.code == "undefined-behaviour"] == [True]


def test_a_guard_that_counts_gets_a_sequence_that_counts():
    files = puml("[*] --> a ;; a --> b : wrong [++n >= 3] ;; b --> a : reset / n = 0", ctl=N)
    [suite] = casewright.generate(*files).suites
    assert {obligation.status for obligation in suite.obligations} == {Status.COVERED}
    assert [moment.variables["n"] for moment in run_of(files, "wrong,wrong,wrong")] == [0, 1, 2, 3]


def test_a_flag_that_only_other_code_sets_is_not_called_infeasible():
    [suite] = casewright.generate(*puml("[*] --> a ;; a --> a : e [ready] / ready = 0")).suites
    assert Status.INFEASIBLE not in {obligation.status for obligation in suite.obligations}


def test_the_target_gives_int_its_size():
    files = puml("[*] --> a ;; a --> Bad : [x - y > 5]", ctl="var uint16_t x = 0, y = 1")
    states = (
        casewright.explain(*files, events="", target=t).design.run[0].states
        for t in ("ilp32", "ip16")
    )
    assert [*states] == [{"M": ("a",)}, {"M": ("Bad",)}]


def test_explain_takes_the_arguments_of_an_event():
    files = puml("[*] --> a ;; a : set(v) / n = v", ctl=f"{N}\nevent set(v: 0..3)")
    assert run_of(files, "set(2)")[-1].variables == {"n": 2}


@pytest.mark.parametrize("text", ["", "two words", "a,b", "1", "true", "x-y"])
def test_the_declarations_that_explain_shows_can_be_pasted(text):
    body = f'[*] --> a ;; a : e / mode = "{text}" ;; a : f [mode == "{text}"] / mode = "eco"'
    [guessed] = explained(*puml(body)).quantities
    [declared] = explained(*puml(body, ctl=guessed.declaration)).quantities
    assert (declared.type.values, declared.initial) == (guessed.type.values, guessed.initial)


def test_no_run_is_shown_of_a_model_with_errors():
    result = casewright.explain(*puml("[*] --> a ;; a --> b : e [2n > 1]", ctl=N), events="e")
    assert (codes(result), result.design.run) == (["syntax"], ())


@pytest.mark.parametrize(
    ("action", "value", "expected"),
    [
        ("uint8_t p = 1, q = 257; n = q + p", 2, "holds"),
        ("uint8_t t; t = 258; n = t / 2", 1, "holds"),
        ("bool t = 2; n = t", 1, "holds"),
        ("bool p = 0, q = 2; n = q", 1, "holds"),
        ("uint8_t *p = &n; *p = 2", 2, "unknown"),
        ("long beep; n = 1", 1, "holds"),
        ("int n = 2", 0, "unknown"),
        ("int t = 1; { int t = 2; } n = t", 1, "unknown"),
        ("int t = 1 ;; b : entry / n = t", 1, "unknown"),
        ("uint8_t t = 255; t++; n = t > 0 ;; b : exit / int t = 1", 0, "unknown"),
    ],
)
def test_a_declaration_gives_its_type_and_never_assigns_a_namesake(action, value, expected):
    body = f"[*] --> a ;; a --> b : e / {action} ;; b --> Bad : f [n != {value}]"
    assert verdict(body, ctl=N) == expected
