"""Conditions that look alike are one clause only if a machine calculates them alike."""

import pytest

import casewright


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("x / 2 == 3 and not (x / 2.0 == 3)", ["x: int32"]),
        ("x > -1.0 and not (x > -1)", ["x: uint32"]),
        ("x == 0xFFFFFFFF", ["x: int32"]),
        ("a > b and not (a * 1000 > b)", ["a: uint32 s", "b: uint32 ms"]),
    ],
)
def test_constants_of_one_value_but_two_kinds_prove_nothing(text, variables):
    findings = casewright.check(predicates=text, variables=variables).findings
    assert {finding.code for finding in findings} == {"undecided"}


@pytest.mark.parametrize(
    ("text", "is_repeated"),
    [("f() > 0 && f() < 0", True), ("f() && !f()", True), ("isnan(f()) && n && !n", False)],
)
def test_a_proof_says_if_it_takes_a_call_to_give_one_result_twice(text, is_repeated):
    [finding] = casewright.check(predicates=text, syntax="c").findings
    assert ("takes `f()` to give the same result at each call" in finding.message) == is_repeated
    assert finding.severity == ("warning" if is_repeated else "error")


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ("*p == 1 && p[0] == 2", "c"),
        ("*p == 1 && p[i] == 2 && i == 0", "c"),
        ("(*p).x == 1 && p->x == 2", "c"),
        ("a[i] = 1 AND A[2] = 2 AND i = 2", "st"),
    ],
)
def test_two_spellings_of_one_place_have_one_value(text, syntax):
    [suite] = casewright.generate(predicates=text, syntax=syntax, variables={"i": "0..3"}).suites
    assert not any(case.expected["outcome"] for case in suite.cases)
