"""Named constants, typedefs and the declarations of C."""

from fractions import Fraction

import pytest

import casewright

from support import codes, error_for, write

pytestmark = pytest.mark.usefixtures("folder")


def generated(predicate, *variables, **options):
    result = casewright.generate(predicates=predicate, variables=variables, **options)
    assert codes(result) == []
    return result.suites[0]


def values_of(name, suite):
    return {case.inputs[name] for case in suite.cases}


@pytest.mark.parametrize("syntax", ["standard", "c"])
@pytest.mark.parametrize(
    "declarations",
    [
        ["N = 15"],
        ["N = 0x0FU"],
        ["N: uint8 = 15"],
        ["N := 15"],
        ["N = (A + 2)", "A = 13"],
        ["#define N ((1U << 4) - 1) /* mask */"],
        ["static const uint8_t N = 15u; // limit"],
        ["N = ((tick_t) 15)", "typedef base_t tick_t", "typedef unsigned long base_t;"],
        ["N = 'A' - 50U"],
        ["enum {M = 14, N};"],
        ["typedef enum level {M = 0x0E, N} level_t;"],
        ["N = M - 240", "M = UINT8_MAX"],
    ],
)
def test_a_constant_is_no_input_and_its_value_is_shown(declarations, syntax):
    suite = generated("x > N", "x: uint8_t", *declarations, syntax=syntax)
    assert [dict(case.inputs) for case in suite.cases] == [{"x": 16}, {"x": 15}]
    assert suite.decision.show(suite.decision.predicate) == "x > N"
    assert "Constants: `N = 15`" in suite.notes


@pytest.mark.parametrize(
    ("declarations", "code"),
    [
        (["N = M", "M = N + 1"], "declaration"),
        (["N = N"], "declaration"),
        (["N: uint8 = 300"], "declaration"),
        (["N = 1 / 0"], "declaration"),
        (["N = y + 1"], "unknown-name"),
        (["N ="], "declaration"),
        (["#define N 1 + 2"], "ambiguous"),
        (["#define N(a) 1"], "unsupported"),
        (["N = A / 2", "A: uint8 = 5"], "ambiguous"),
        (["typedef a_t b_t", "typedef b_t a_t"], "declaration"),
        (["N = A * A", "A = 5 m"], "unit"),
    ],
)
def test_a_constant_in_doubt_is_refused(declarations, code):
    result = casewright.generate(predicates="x > N", variables=declarations)
    assert (set(codes(result)), result.decisions) == ({code}, ())


def test_a_value_means_what_its_language_says():
    assert values_of("x", generated("x >= N", "x: 0.0..9.0 step 1", "N = 5 / 2")) == {2, 3}
    assert values_of("x", generated("x >= N", "x: 0..9", "#define N (5 / 2)")) == {1, 2}


def test_a_float_constant_keeps_its_type_on_the_machine():
    assert Fraction("0.1") in values_of("x", generated("x = K", "x: float", "K: float = 0.1"))
    [suite] = casewright.generate(
        predicates="x == K", variables=["x: float", "K = 0.1"], syntax="c"
    ).suites
    assert [case.expected["outcome"] for case in suite.cases] == [False]


def test_an_initial_value_makes_no_constant():
    result = casewright.generate(predicates="n > 3", variables="uint8_t n = 5")
    assert (codes(result), values_of("n", result.suites[0])) == (["guess"], {3, 4})


def test_a_slip_for_a_constant_is_refused():
    assert error_for("x > LIMTI", variables="LIMIT = 5").code == "unknown-name"


@pytest.mark.parametrize(
    ("declaration", "name", "meant"),
    [
        ("uint8_t a, b", "b", "uint8"),
        ("extern volatile unsigned long long a;", "a", "uint64"),
        ("int a", "a", "int32"),
        ("const _Bool a", "a", "bool"),
        ("struct node *a, *b", "b", "pointer"),
        ("uint8_t * const a", "a", "pointer"),
        ("uint8_t *a", "*a", "uint8"),
        ("a: const char *", "a", "pointer"),
        ("unsigned a : 3", "a", "int 0..7 in int32"),
        ("signed int b : 1, a : 4", "a", "int -8..7 in int32"),
        ("uint8_t buf[8]", "buf[2]", "uint8"),
        ("buf: int16_t[8]", "buf[i + 1]", "int16"),
        ("p->rows: uint8_t[2][4]", "p->rows[1][j]", "uint8"),
        ("p->x: uint16_t", "p->x", "uint16"),
        ("uint16_t p->x", "p->x", "uint16"),
        ("f(a, b): uint16_t", "f(a, b)", "uint16"),
        ("ns::a: uint16_t", "ns::a", "uint16"),
        ("enum mode {IDLE, RUN = 4, STOP} a", "a", "{0=IDLE, 4=RUN, 5=STOP}"),
    ],
)
def test_declarations_of_c(declaration, name, meant):
    [declared] = generated(f"{name} != 0", declaration, syntax="c").decision.types.values()
    assert str(declared) == meant


def test_the_size_of_an_array_is_known():
    declarations = "uint16_t buf[N]", "N = 4", "n: uint8_t"
    suite = generated("n < sizeof(buf) / sizeof(buf[0])", *declarations, syntax="c")
    assert values_of("n", suite) == {3, 4}


def test_a_table_may_use_a_typedef():
    write("v.csv", "name,type\nx,tick_t\n")
    result = casewright.generate("v.csv", predicates="x > 1", variables="typedef uint16_t tick_t")
    assert str(result.decisions[0].types["x"]) == "uint16"


@pytest.mark.parametrize(("cell", "expected"), [("5.0", []), ("9", ["value"])])
def test_tests_must_agree_with_a_constant(cell, expected):
    write("t.csv", f"x,LIMIT,expected\n6,5,T\n5,{cell},F\n")
    result = casewright.assess(predicates="x > LIMIT", tests="t.csv", variables="LIMIT = 5")
    assert codes(result) == expected
