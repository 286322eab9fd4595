"""What undeclared names are taken to be, and what is refused."""

import itertools
from fractions import Fraction

import pytest

import casewright
from casewright.core.types import Number

from support import error_for, suite_for


def types(suite):
    return "; ".join(f"{variable.name}: {variable.type}" for variable in suite.decision.variables)


@pytest.mark.parametrize(
    ("predicate", "inferred"),
    [
        (
            "(printerstatus = ON) ∧ (printertray != empty)",
            "printerstatus: {ON, …}; printertray: {empty, …}",
        ),
        ("gas < stdvalue", "gas: number; stdvalue: number"),
        ("t > 36.6 and t < limit", "t: real; limit: real"),
        ("x = y", "x: number; y: number"),
        ("x = y and y", "x: bool; y: bool"),
        ("speed = limit and speed > 0", "speed: number; limit: number"),
        ("ON = pump or pump = Mode.idle", "pump: {ON, Mode.idle, …}"),
        ("gear in {P, N} and wanted = gear", "gear: {P, N, …}; wanted: {…}"),
        ("name = 'x' and name != alias", "name: string; alias: string"),
        ("armed = true and armed != off", "armed: bool"),
        ("valid(zip) and len(zip) = 5", "valid(zip): bool; len(zip): number"),
        ("status(pump) = OK", "status(pump): {OK, …}"),
    ],
)
def test_inference(predicate, inferred):
    suite = suite_for(predicate)
    assert types(suite) == inferred
    assert all(variable.inferred for variable in suite.decision.variables)


def test_requirements_share_what_they_know_in_any_order():
    predicates = [
        "t > 3 and t < 4",
        "t < u",
        "u > 0.5",
        "mode = A",
        "mode = B",
        "speed = limit",
        "speed > 1",
    ]
    for ordered in (predicates, predicates[::-1]):
        found = {s.decision.text: types(s) for s in casewright.generate(predicates=ordered).suites}
        assert found["t > 3 and t < 4"] == "t: real"
        assert found["mode = A"] in ("mode: {A, B, …}", "mode: {B, A, …}")
        assert found["speed = limit"] == "speed: number; limit: number"


def test_a_name_used_in_two_ways_is_left_to_each_requirement():
    result = casewright.generate(predicates=["a and idle", "a > 1", "state = idle"])
    assert list(map(types, result.suites)) == [
        "a: bool; idle: bool",
        "a: number",
        "state: {idle, …}",
    ]


def test_declared_names_and_values_match_in_any_letter_case():
    suite = suite_for("Speed > 1 and MODE = on", variables=["speed: 0..9", "mode: {OFF, ON}"])
    assert suite.conditions == ("speed > 1", "mode = ON")


def test_membership_in_a_declared_set():
    suite = suite_for("gear in Moving", variables=["gear: {P, R, N, D}", "Moving: {R, D}"])
    assert [dict(case.inputs) for case in suite.cases] == [{"gear": "R"}, {"gear": "P"}]


def test_equal_truth_values_expose_their_conditions():
    assert suite_for("(a and b) = (x > 1)").conditions == ("a", "b", "x > 1")


@pytest.mark.parametrize(
    ("predicate", "declared", "code", "words"),
    [
        ("x and b", "x: int", "type", "'x' is an integer, but a truth value"),
        ("x + 1", (), "type", "truth value is needed"),
        ("a and a > 1", (), "type", "a number is needed"),
        ("x = 1 or x = 'one'", (), "type", "is a string"),
        ("gear > P", "gear: {P, D}", "type", "only numbers can be ordered"),
        ("mode = STANBY", "mode: {OFF, STANDBY}", "unknown-name", "did you mean 'STANDBY'?"),
        ("mode = 3", "mode: {OFF, ON}", "unknown-name", "not a value of mode"),
        ("x in Allowed", (), "unknown-name", "not a declared set"),
    ],
)
def test_type_errors(predicate, declared, code, words):
    error = error_for(predicate, variables=declared)
    assert error.code == code
    assert words in str(error)


def test_a_near_miss_of_a_declared_name_is_pointed_out():
    [warning] = casewright.generate(predicates="speed2 > 1", variables="speed: int").diagnostics
    assert (warning.severity, warning.code) == ("warning", "unknown-name")
    assert "did you mean 'speed'?" in warning.hint


def test_a_number_is_in_a_type_as_plain_arithmetic_says():
    numbers = [-2, 0, 3, *(Fraction(top, 6) for top in range(-14, 21))]
    ends, steps = [None, -2, Fraction(-1, 3), Fraction(5, 2)], [None, 2, Fraction(1, 2)]
    for integral, low, high, step in itertools.product((True, False), ends, ends, steps):
        declared = Number(integral, low, high, step)
        for number in numbers:
            is_within = (low is None or low <= number) and (high is None or number <= high)
            is_on_step = not declared.spacing or (number - declared.origin) % declared.spacing == 0
            assert (number in declared) == (is_within and is_on_step)
