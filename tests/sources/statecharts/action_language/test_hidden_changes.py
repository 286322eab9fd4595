"""No verdict rests on a change that a label makes unseen, or on a name with two meanings."""

import runpy
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import casewright

from support import codes, write
from support.charts import explained, puml, run_of

pytestmark = pytest.mark.usefixtures("folder")

N = "var n : 0..3 = 0 ;; var m : 0..9 = 0"
CHOICE = "state c <<choice>> ;; c --> a : [else]"


def check(body, *others, ctl=N, claim="SAFE(Bad)"):
    lines = f"{ctl} ;; {claim}".replace(" ;; ", "\n")
    return casewright.check(*puml(f"[*] --> a ;; {body}", *others, ctl=lines))


def verdict(*bodies, **options):
    result = check(*bodies, **options)
    return result.properties[0].verdict if result.properties else codes(result)[0]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("/ ok = read(&n)", "fails"),
        ("[read(&n)]", "fails"),
        ("[read(&n) && n == 1]", "holds"),
        ("[n == 1 && read(&n)]", "unknown"),
        ("/ if (read(&n)) go()", "fails"),
        ("/ read((char *)&n)", "fails"),
        ("/ read(&n); m = n; read(&n); n = n == m ? 0 : 2", "fails"),
        ("/ uart_send(&n, 1)", "holds"),
        ("/ use((const char *)&n)", "holds"),
        ("/ p = &n; *p = 2", "unknown"),
        ("[f(n++)]", "unknown"),
        ("/ put(n++)", "holds"),
        ("/ put(n++); put(++n)", "fails"),
        ('/ n = 1; log("n++", n)', "holds"),
        ("/ m == 0 ? n++ : m++", "holds"),
        (r"/ n = 1\n + 1", "fails"),
        (r"/ n = 2 -\n 1", "holds"),
        (r"/ n = 2\n- beep()", "fails"),
        (r"/ n = 1\n- beep()", "holds"),
        (r"/ n = 2\n* beep()", "fails"),
        (r"/ m = m + 1\n- n = 2", "fails"),
        (r"/ - m = 1\n- n = m + 1\n- beep()", "fails"),
        (r"/ n = m + 2\n- level()", "unknown"),
        (r"/ m = 1; n = 3\n- m", "fails"),
        ("/ n = 2 and m = 0", "fails"),
        ("/ set n = 1", "holds"),
        ("/ n = (n + 1) mod 4", "unknown"),
        ("/ n = 1 ms", "unknown"),
        *[
            (f"/ {words}", "unknown")
            for words in ("increment n", "set n to 2", "add 2 to n", "inc(n)")
        ],
        *[
            (f"/ {code}", "unknown")
            for code in ("n <- 2", "n, m = 2, 1", "n + = 2", "f(++ n)", "n + 1")
        ],
        *[(f"/ {words}", "holds") for words in ("show n", "set the dial to n", "set(n)")],
        (r"/ n = 1\n^ done", "holds"),
        ("[g(n = 1)] / n = 2", "fails"),
        ("/ n = 2; n = n // 2", "unknown"),
        ("/ n = 1 // start", "holds"),
        ("/ n = n ^mask", "fails"),
        ("/ x = 2; y = 1; if (x & y) n = 2", "holds"),
        ("/ m = ';' == 59; n = m + 1", "fails"),
        ("/ uint8_t t = 255; t++; if (t == 0) n = 2", "fails"),
        ("/ static int t = 0; t++; n = t", "unknown"),
        ("[n - 1u > 5 and n == 0] / n = 2", "fails"),
        ("[f(n) is g(n)]", "syntax"),
        ("/ Fan::speed = 2; Pump::speed = 1; n = Fan::speed", "unknown"),
    ],
)
def test_whether_a_label_can_leave_two_in_n(label, expected):
    assert verdict(f"a --> b : e {label} ;; b --> Bad : [n == 2]") == expected


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        *[(writes, "unknown") for writes in ("read(&s)", "s = t", "fill(q)", "ok = get(&q[0])")],
        *[(reads, "holds") for reads in ("send(&s)", "memcpy(out, q, 2)", "use(q[0])", "use(s)")],
    ],
)
def test_an_array_or_a_structure_can_be_changed_whole(action, expected):
    body = f"a --> b : e / {action} ;; b --> Bad : [s.x == 2 || q[1] == 2]"
    assert verdict(body, ctl="var s.x : 0..3 ;; var q : 0..3[2]") == expected


@pytest.mark.parametrize(
    ("body", "ctl", "expected"),
    [
        ("a --> Bad : s(x, y) [x + y == 3 && (x & y)]", "event s(x: 0..3, y: 0..3)", "holds"),
        ("a --> Bad : s(x) [x == 'A']", "event s(x: uint8_t)", "fails"),
        (
            f"{CHOICE} ;; a --> c : s(k) [k > 1] ;; c --> Bad : [k == 0]",
            "event s(v: 0..3)",
            "holds",
        ),
        (
            "a --> Bad : s(0) [++n > 9] ;; a --> Bad : f [false]",
            f"{N} ;; event s(v: 1..3)",
            "holds",
        ),
        ("a : s(n) / this->n = n ;; a --> Bad : [n == 2]", f"{N} ;; event s(n: 0..3)", "fails"),
        ("a : s(n) / this->n = n ;; a --> Bad : [n == 2]", N, "unknown"),
        ("a --> Bad : s(n) [n > this->n]", f"{N} ;; event s(n: 0..3)", "unknown"),
        ("a : s(k) / k = 0; n = k ;; a --> Bad : [n]", f"{N} ;; event s(v: 0..3)", "unknown"),
    ],
)
def test_a_parameter_has_the_value_of_its_event(body, ctl, expected):
    assert verdict(body, ctl=ctl) == expected


@pytest.mark.parametrize(
    ("message", "receiver", "expected"),
    [
        ("s(3)", "w --> Bad : s(v) [v != 3]", "unknown"),
        ("s(n)", "w --> Bad : s(n) [n != 0]", "holds"),
        ("s(n)", "w --> Bad : s(3)", "unknown"),
        ("k(up); ^k(down)", "w --> z : k(up) ;; w --> Bad : k(down)", "holds"),
        ("k(UP, 1); ^k(DOWN, 1)", "w --> z : k(UP, t) ;; w --> Bad : k(DOWN, t)", "holds"),
        ("k(DOWN, 1); ^k(UP, 1)", "w --> z : k(UP, t) ;; w --> Bad : k(DOWN, t)", "fails"),
    ],
)
def test_arguments_choose_among_triggers(message, receiver, expected):
    assert verdict(f"a --> b : e / ^{message}", f"[*] --> w ;; {receiver}") == expected


@pytest.mark.parametrize("label", ["[f(n++)] / ^go", "/ while (n) { ^go }"])
def test_a_message_in_a_label_that_is_not_modelled_does_not_come_from_outside(label):
    assert verdict(f"z --> a : e {label}", "[*] --> w ;; w --> Bad : go") == "holds"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{CHOICE} ;; a --> c : e [x] / x = 0 ;; c --> Bad : [!x]", "unknown"),
        ("a --> b : e [x] / x = 0 ;; b : entry / n = x ;; b --> Bad : [!n]", "unknown"),
        ("a --> b : e [x] ;; a : exit / x = 0 ;; b : entry / n = x ;; b --> Bad : [!n]", "unknown"),
        ("a --> b : e [x] / n = x; x = 0 ;; b --> Bad : [!n]", "holds"),
    ],
)
def test_an_input_that_is_assigned_is_not_read_as_it_was(body, expected):
    assert verdict(body, ctl=f"{N} ;; input x : 0..1") == expected


def test_a_call_is_read_anew_after_a_behaviour_that_falls_through():
    body = "' StateSmith ;; a : 1. e [f()] / drain(); n = 1; ;; a --> Bad : 2. e [n && !f()]"
    assert verdict(f"{body} ;; a --> b : 3. e") == "fails"


def test_a_do_activity_with_a_test_repeats():
    assert verdict("a : do / if (n == 2) alarm() ;; a : e / n = 2", claim="never alarm") == "fails"


def test_a_guard_that_is_never_tried_is_not_undefined():
    found = check("a --> b : 1. e [n == 0] ;; a --> Bad : 2. e [6 / n > 1]").findings
    assert "undefined-behaviour" not in {finding.code for finding in found}


def test_a_variable_hides_a_machine_of_its_name():
    body = "a : e / M = b ;; a --> Bad : [M == b] ;; b --> a : f"
    assert verdict(body, ctl="var M : {a, b}") == "fails"


def test_a_cast_to_float_keeps_the_fraction_of_a_quotient():
    files = puml("[*] --> a ;; a : entry / n = 3; r = (float)n / 2; float t = n; u = t / 2")
    assert [run_of(files)[0].variables[name] for name in "ru"] == [1.5, 1.5]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("double 0..1 step 0.1", "unknown"),
        ("0..1 step 0.1", "holds"),
        ("float 0..1 step 0.5", "holds"),
    ],
)
def test_no_proof_rests_on_a_float_that_adds_exactly(declared, expected):
    body = "a : entry / t = 0.5; t += 0.5 ;; a --> Bad : [t != 1]"
    assert verdict(body, ctl=f"var t : {declared}") == expected


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_sequences_compare_a_float_as_c_does():
    guards = ["t > 0.1", "t >= 0.7", "t <= 0.3f", "t == 0.5", "t > 100000000", "t * 3 > 0.9f"]
    lines = (f"a : e{number} [{guard}] / hit()" for number, guard in enumerate(guards))
    files = puml(" ;; ".join(["[*] --> a", *lines]), ctl="input float t")
    assert explained(*files).quantities[0].declaration == "input t : float32"
    casewright.write(casewright.generate(*files), "test_m.py", against="math")
    steps = [step for steps in runpy.run_path("test_m.py")["SEQUENCES"].values() for step in steps]
    tried = [
        (guards[int(do.event[1:])], i["t"], seen["outputs"]) for do, i, seen in steps if do.event
    ]
    assert all(struct.unpack("f", struct.pack("f", t)) == (t,) for _, t, _ in tried)
    assert len({(guard, bool(outputs)) for guard, _, outputs in tried}) == 2 * len(guards)
    tests = (
        f"t = {t!r}; if (({guard}) != {len(outputs)}) return 1;" for guard, t, outputs in tried
    )
    write("m.c", f"int main(void) {{ volatile float t; {' '.join(tests)} }}")
    subprocess.run(["cc", "m.c", "-o", "m"], check=True)
    subprocess.run([Path("m").resolve()], check=True)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("[n & 1 == 0]", "fails"), ("[n | 1 == 2]", "holds"), ("/ n = n or 3", "unsupported")],
)
def test_sismic_has_the_operators_of_python(label, expected):
    states = f'state "a" as a {{\na --> Bad : e {label}\n}}\nstate "Bad" as Bad {{\n}}'
    file = write("m.puml", f'state "r" as r {{\n[*] --> a\n{states}\n}}')
    result = casewright.check(file, write("m.ctl", "var n : 0..3 = 0\nSAFE(Bad)"))
    assert (result.properties[0].verdict if result.properties else codes(result)[0]) == expected
