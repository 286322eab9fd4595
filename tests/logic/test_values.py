"""Values sit on boundaries and are otherwise plain; what cannot be tested says why."""

from fractions import Fraction

import pytest

from casewright.logic.theory_solvers.scalar_smt import ScalarSolver
from casewright.runtime.deadline import CUT_SHORT

from support import error_for, suite_for, values_of


@pytest.mark.parametrize(
    ("predicate", "declared", "values"),
    [
        ("x > 30", "int", "30 31"),
        ("x >= -7", "int", "-8 -7"),
        ("30 > x", "0..250", "29 30"),
        ("x = 5", "int", "4 5"),
        ("x != 0", "int", "0 1"),
        ("x > 30", "0..100 step 5", "30 35"),
        ("x > 4", "1..100 step 5", "1 6"),
        ("x > 2.5", "real", "2.5 2.6"),
        ("x > 2.55", "0.0..5.0", "2.55 2.56"),
        ("x < 2.4", "0.0..5.0 step 0.25", "2.25 2.5"),
        ("x > 3", "{1, 2, 5, 10}", "2 5"),
        ("x in {10, 20}", "int", "9 10"),
        ("2 * x + 1 > 1000001", "int", "500000 500001"),
        ("abs(x - 50) < 3", "int", "47 48"),
        ("x * 3 > 1", "real", "0.3 0.4"),
        ("x / 4 >= 2.5", "int", "9 10"),
        ("x > 1.0 and x < 1.1", "real", "1.0 1.01 1.1"),
        ("x > 650 or x > 500 and b", "int", "500 501 650 651"),
        ("x > 5 or x = 6 and b", "int", "5 6"),
    ],
)
def test_boundaries(predicate, declared, values):
    suite = suite_for(predicate, variables={"x": declared})
    assert sorted({case.inputs["x"] for case in suite.cases}) == list(map(Fraction, values.split()))


def test_two_variables_are_small_and_not_negative():
    assert values_of(suite_for("a > b"), "a", "b") == [(0, 0), (1, 0)]


def test_a_variable_that_the_case_is_not_about_is_plain():
    assert (False, 0) in values_of(suite_for("armed and t < 100"), "armed", "t")


def test_a_guarded_division_is_tested_at_zero():
    suite = suite_for("n != 0 and total / n > 5")
    assert values_of(suite, "n", "total") == [(0, 0), (1, 5), (1, 6)]


def test_an_unguarded_division_never_gets_zero():
    suite = suite_for("total / n > 5 or n = 0", "masking")
    assert all(case.inputs["n"] != 0 for case in suite.cases)
    assert "divided by zero" in suite.having("infeasible")[0].reason


def test_a_clause_without_a_value_does_not_count_as_false():
    suite = suite_for("n = 0 or total / n > 5", "cc")
    [false] = [obligation for obligation in suite.obligations if obligation.id == "c2.false"]
    assert next(case for case in suite.cases if case.id in false.cases).inputs["n"] != 0


def test_a_value_with_no_decimal_form_is_undecided_and_not_infeasible():
    suite = suite_for("3 * x = 1", "pc", variables={"x": "real"})
    assert [obligation.status for obligation in suite.obligations] == ["undecided", "covered"]


@pytest.mark.parametrize(
    ("predicate", "options", "reason"),
    [
        ("x > 10 and x > 5", {}, "`x > 10` cannot be true while `x > 5` is false"),
        ("x > 300", {"variables": "x: 0..250"}, "`x > 300` cannot be true, given `x: int 0..250`"),
        ("x > 1 and x < 2", {"variables": "x: int"}, "given `x: int`"),
        (
            "a and b",
            {"assume": "a -> b"},
            "`a` cannot be true while `b` is false, given that `a -> b`",
        ),
        (
            "x < y and y < z and x < z",
            {},
            "`x < y` cannot be true while `y < z` is true and `x < z`",
        ),
        ("m = A and m != B", {}, "given `m: {A, B, …} (inferred)`"),
        ("a or a and b", {}, "skipped or a later condition decides"),
    ],
)
def test_reasons(predicate, options, reason):
    reasons = [
        obligation.reason for obligation in suite_for(predicate, **options).having("infeasible")
    ]
    assert any(reason in text for text in reasons), reasons


def test_a_reason_leaves_out_ranges_that_play_no_part():
    [gap] = suite_for("x > 10 and x > 5", variables="x: 0..99").having("infeasible")
    assert "0..99" not in gap.reason


def test_contradictory_assumptions_are_an_error_and_no_proof():
    error = error_for("x > 1", assume=["x > 5", "x < 3", "x != 77"])
    assert error.code == "contradiction"
    assert error.message.endswith("given that `x > 5` and that `x < 3`")


def test_an_assumption_brings_its_other_variables_along():
    suite = suite_for("speed > 30", assume=["speed > 0 -> ignition", "fan = ON"])
    assert [dict(case.inputs) for case in suite.cases] == [
        {"speed": 31, "ignition": True},
        {"speed": 30, "ignition": True},
    ]


def test_strings_get_a_value_that_nobody_named():
    suite = suite_for("name = 'other' or name = ''")
    assert values_of(suite, "name") == [("",), ("other",), ("other2",)]


@pytest.mark.parametrize("criterion", ["mcdc", "pc", "coc", "faults", "ic", "bor", "bro"])
@pytest.mark.parametrize("predicate", ["true", "a and false", "1 > 2 or a", "a or not a"])
def test_constants_break_nothing(predicate, criterion):
    suite = suite_for(predicate, criterion)
    assert suite.minimal
    assert all(obligation.reason for obligation in suite.having("infeasible"))


def test_values_that_a_time_limit_kept_off_their_boundaries_get_a_note(monkeypatch):
    predicate, types = "speed - 2 * wheel > 8", ["speed: 0..5000", "wheel: 0..5000"]
    assert suite_for(predicate, variables=types).notes == ()
    choose = ScalarSolver.choose

    def choose_too_late(part, cube, gaps):
        part._deadline.expire()
        return choose(part, cube, gaps)

    monkeypatch.setattr(ScalarSolver, "choose", choose_too_late)
    suite = suite_for(predicate, variables=types)
    assert suite.score.percent == 100
    assert suite.notes == (CUT_SHORT,)


@pytest.mark.parametrize(
    ("predicate", "declared", "values"),
    [
        ("(x & 0x40U) != 0U", "uint32_t", [0, 64]),
        ("(x & 6) == 2 && (8 & x)", "uint16_t", [0, 2, 10]),
        ("(x & 4) && x > 1000", "uint16_t", [0, 999, 1004]),
        ("(x & 4) && (x & 1)", "0..4", [0, 4]),
    ],
)
def test_a_masked_word_has_only_the_bits_that_it_needs(predicate, declared, values):
    suite = suite_for(predicate, variables=[f"x: {declared}"], syntax="c")
    assert values_of(suite, "x") == [(value,) for value in sorted(values)]
