"""Conditions that look alike are one clause only if a machine calculates them alike."""

import pytest

import casewright


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("x / 2 == 3 and not (x / 2.0 == 3)", ["x: int32"]),
        ("x > -1.0 and not (x > -1)", ["x: uint32"]),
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
