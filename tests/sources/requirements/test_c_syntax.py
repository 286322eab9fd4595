"""Predicates in C: what is read as C, paths, undefined behaviour, targets and floats."""

from fractions import Fraction

import pytest

import casewright
from casewright import Status
from casewright.core.values import FloatSpecial

from support import codes, write

pytestmark = pytest.mark.usefixtures("folder")


def suite(predicate, *variables, syntax="c", **options):
    result = casewright.generate(
        predicates=predicate, variables=variables, syntax=syntax, **options
    )
    assert not [d for d in result.diagnostics if d.severity == "error"]
    return result.suites[0]


def statuses(*arguments, **options):
    return {obligation.status for obligation in suite(*arguments, **options).obligations}


def outcomes(name, *arguments, **options):
    cases = suite(*arguments, **options).cases
    return {case.inputs[name]: case.expected["outcome"] for case in cases}


def findings(predicate, *variables, syntax="c"):
    return casewright.check(predicates=predicate, variables=variables, syntax=syntax).findings


@pytest.mark.parametrize(
    "predicate",
    [
        "frame->id == 64 && frame->length > 2",
        "p && p->next",
        "n > cfg->limit",
        "(status & MASK) == MASK",
        "status & 0x04",
        "!(status & mask)",
        "word & other",
        "n < 8U",
        "x > 1.5f",
        "(word >> 4) == 3",
        "(uint8_t)n > 3",
        "(a ? n : 2) > 3",
    ],
)
def test_what_can_only_be_c_is_read_as_c(predicate):
    read = suite(predicate, "word, other: uint8", syntax="standard")
    assert "read as C" in read.notes[0]
    assert {obligation.status for obligation in read.obligations} == {Status.COVERED}


@pytest.mark.parametrize("predicate", ["p->x", "flags & 4 != 0", "status & READY"])
def test_what_could_be_either_is_refused(predicate):
    assert codes(casewright.generate(predicates=predicate)) == ["ambiguous"]


def test_a_rule_in_c_brings_machine_arithmetic_to_its_group():
    write("r.csv", "id,predicate,group\nA,n / 2 >= 3U,g\nB,n / 2 <= 2,g\n")
    assert casewright.check("r.csv", variables="n: uint8").findings == ()


@pytest.mark.parametrize(
    ("predicate", "declared", "expected"),
    [
        ("n / 10 > 25", "uint16_t", {260: True, 259: False}),
        ("n / 10 < -25", "int16_t", {-260: True, -259: False}),
        ("n >> 4 >= 3", "uint32_t", {48: True, 47: False}),
        ("++n > 15", "uint8_t", {15: True, 14: False}),
        ("n++ > 15", "uint8_t", {16: True, 15: False}),
        ("(n = getchar()) > 'A'", "int", {66: True, 65: False}),
        ("n > 0.5f", "float", {Fraction("0.50000006"): True, Fraction("0.5"): False}),
        ("n > 0.1", "float", {Fraction("0.1"): True, Fraction("0.099999994"): False}),
        ("n > 0.5f", "float 0.0..1.0 step 0.25", {Fraction("0.75"): True, Fraction("0.5"): False}),
    ],
)
def test_cases_are_the_neighbours_of_the_boundary(predicate, declared, expected):
    assert outcomes("n", predicate, f"n: {declared}") == expected


@pytest.mark.parametrize("predicate", ["n = 5", "++n > n", "n > 0 && (n = f()) > 1", "++m > 1"])
def test_other_side_effects_are_refused(predicate):
    result = casewright.generate(predicates=predicate, variables="n: int", syntax="c")
    assert codes(result) == ["unsupported"]


def test_the_target_decides_whether_a_difference_wraps():
    arguments = "a - b > 60000 && a < b", "a, b: uint16_t"
    assert statuses(*arguments, target="ip16") == {Status.COVERED}
    assert Status.INFEASIBLE in statuses(*arguments)


def test_cases_wrap_only_where_they_must():
    cases = suite("now - start > 1000", "now, start: uint32_t").cases
    assert all(case.inputs["now"] >= case.inputs["start"] for case in cases)


def test_nan_appears_only_where_it_is_needed_and_allowed():
    assert FloatSpecial.NAN not in outcomes("x", "x < 1 || x > 2", "x: double")
    assert outcomes("x", "!(x < 1) && !(x >= 1)", "x: double")[FloatSpecial.NAN]
    assert Status.INFEASIBLE in statuses("!(x < 1) && !(x >= 1)", "x: double 0.0..9.0")


def test_no_proof_rests_on_a_guessed_machine_type():
    obligations = suite("n / 2 == 3 && n > 7").obligations
    assert Status.INFEASIBLE not in {obligation.status for obligation in obligations}
    assert "declare it" in obligations[0].reason
    assert Status.INFEASIBLE in statuses("n / 2 == 3 && n > 7", "n: int")


def test_the_default_gives_a_witness_and_the_option_where_the_arithmetics_differ():
    arguments = "x / 2 == 3 and x != 6", "x: int32"
    reason = suite(*arguments, syntax="standard").obligations[0].reason
    assert "x = 7" in reason and "--arithmetic machine" in reason
    assert statuses(*arguments, syntax="standard", arithmetic="machine") == {Status.COVERED}
    assert Status.INFEASIBLE in statuses(*arguments, syntax="standard", arithmetic="exact")


@pytest.mark.parametrize(
    ("predicate", "cause", "witness"),
    [
        ("n + 1 > 0", "`n + 1` overflows int32", {"n": 2**31 - 1}),
        ("10 / n > 1", "`10 / n` divides by zero", {"n": 0}),
        ("n >= 0 && 1U << n > 4", "`n` is a shift count outside 0..31", {"n": 32}),
        ("p->x > 3 && p != NULL", "null pointer", {"p": "NULL"}),
        ("n >= 0 && n <= 4 && a[n] > 3", "past the end", {"n": 4}),
    ],
)
def test_check_gives_a_witness_of_undefined_behaviour(predicate, cause, witness):
    found = findings(predicate, "n: int", "uint8_t a[4]")
    [finding] = [finding for finding in found if finding.code == "undefined-behaviour"]
    assert cause in finding.message
    assert witness.items() <= finding.witness.items()


@pytest.mark.parametrize(
    "predicate",
    ["n < 9 && n + 1 > 0", "p && p->x > 3", "(p ? p->x : 0) > 3", "n >= 0 && n < 4 && a[n] > 3"],
)
def test_a_skipped_condition_has_no_undefined_behaviour(predicate):
    assert findings(predicate, "n: int", "uint8_t a[4]", "p->x: uint8_t") == ()


@pytest.mark.parametrize(
    "predicate", ["i == j && a[i] != a[j]", "i == 0 && a[i] > a[0]", "p == q && p->x != q->x"]
)
def test_one_place_has_one_value(predicate):
    variables = "i, j: uint8_t", "float a[4]" if ">" in predicate else "int a[4]", "p, q: pointer"
    assert "constant" in [finding.code for finding in findings(predicate, *variables)]


def test_a_macro_without_brackets_is_replaced_by_its_text():
    expected = {8: True, 7: False}
    assert outcomes("n", "n > SUM * 3", "n: uint8_t", "#define SUM 1 + 2") == expected
    assert (
        outcomes("n", "n > MORE", "n: int", "#define SUM 1 + 2", "#define MORE SUM * 3") == expected
    )
