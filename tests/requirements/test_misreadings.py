"""Input that could be read in a way that its author did not mean."""

from fractions import Fraction

import openpyxl
import pytest
from openpyxl.styles import Font

import casewright

from support import codes, error_for, suite_for, write, write_workbook

pytestmark = pytest.mark.usefixtures("folder")


def assessed(predicate, table, **options):
    return casewright.assess(predicates=predicate, tests=write("t.csv", table), **options)


@pytest.mark.parametrize(
    "predicate", ["d >= 2024-01-31", "d < 31/01/2024", "x in {1,000, 2,000}", "x in 5..1"]
)
def test_what_only_looks_like_arithmetic_is_refused(predicate):
    assert error_for(predicate).code == "syntax"


def test_a_value_does_not_become_a_flag():
    assert error_for("mode = AUTO or MANUAL", variables="mode: {AUTO, MANUAL}").code == "type"


def test_values_that_differ_only_in_case_are_pointed_out():
    assert codes(casewright.generate(predicates=["mode = ON", "mode = on"])) == ["unknown-name"]


@pytest.mark.parametrize(
    ("cell", "covered", "expected"),
    [("Y", 0, []), ("no", 1, []), ("-", 0, ["value"]), ("yse", 1, ["unknown-name"])],
)
def test_cells_of_an_inferred_enumeration(cell, covered, expected):
    result = assessed("insured = yes", f"insured\nyes\n{cell}\n")
    assert (result.score.met, codes(result)) == (covered, expected)


def test_expectations_are_checked_or_said_not_to_be():
    assert codes(assessed("a", "a,Expected output\n1,0\n")) == ["wrong-outcome"]
    assert codes(assessed("a", "a,Result\n1,0\n")) == ["unused"]
    write("r.csv", "id,predicate,action\nR,a,Brake\n")
    write("t.csv", "a,expected action\n1,brake\n1,Go\n0,Brake\n0,\n")
    assert [each.place.line for each in casewright.assess("r.csv", tests="t.csv").findings] == [
        3,
        4,
    ]


def test_no_shared_row_is_dropped_in_silence():
    assert "outside" in codes(assessed(["a", "a and b"], "a,b\n1,1\n0,0\n", assume="a or b"))
    assert codes(assessed("a and b", "requirement id,a,bb\n,1,1\n")) == ["header"]


def test_a_row_that_another_requirement_needs_is_not_redundant():
    assert assessed(["a", "a and b"], "a,b\n1,1\n0,1\n1,0\n", only="P1").redundant == ()


def test_rows_of_two_files_have_their_own_ids():
    kept = [write("one.csv", "req,a\np1,1\n"), write("two.csv", "a\n0\n")]
    assert [case.id for case in suite_for("a", keep=kept).cases] == ["one-row-2", "two-row-2"]


def test_numbers_in_a_file_with_semicolons():
    write("v.csv", 'name;type;max;values\nincome;int;100.000;\ndose;;;"0,5; 1,5"\n')
    result = casewright.generate("v.csv", predicates=["income > 5", "dose > 1"])
    assert codes(result) == ["number", "declaration"]
    assert {case.inputs["dose"] for case in result.suites[0].cases} == {Fraction(1, 2), 1.5}


def test_a_column_of_ranges():
    write("v.csv", "name,type,range\nx,int,0..3\n")
    [suite] = casewright.generate("v.csv", predicates="x > 5", criterion="pc").suites
    assert [each.status for each in suite.obligations] == ["infeasible", "covered"]


def test_percentages_and_struck_text_in_a_workbook():
    book = openpyxl.load_workbook(write_workbook("t.xlsx", Tests=[["x"], [0.85], [3]]))
    book.active["A2"].number_format, book.active["A3"].font = "0%", Font(strike=True)
    book.save("t.xlsx")
    assert codes(casewright.assess(predicates="x > 0.5", tests="t.xlsx")) == ["row", "number"]


def test_two_divisions():
    suite = suite_for("a / b > 1 and a / c > 9", variables=dict.fromkeys("abc", "0..5"))
    assert "infeasible" in [each.status for each in suite.obligations]


@pytest.mark.parametrize("criterion", ["mcdc", "faults"])
def test_dropping_a_guard_is_a_fault_that_can_be_detected(criterion):
    suite = suite_for("n != 0 and t / n > 5", criterion, faults=True)
    assert {each.status for each in suite.mutants if each.kind == "LOF"} == {"detected"}
    assert not suite.having("infeasible")


def test_a_late_guard_is_not_simplified_away():
    [finding] = casewright.check(predicates="t / n > 5 and n != 0").findings
    assert ("too late" in finding.message, finding.simpler) == (True, None)


@pytest.mark.parametrize(
    ("one", "two", "found"),
    [
        ("t / n > 5", "t / n <= 5", ["gap"]),
        ("mode != AUTO", "mode != MANUAL", ["overlap"]),
        ("valid(z)", "invalid(z)", ["gap", "overlap"]),
    ],
)
def test_findings_that_are_not_proved_are_warnings(one, two, found):
    result = casewright.check(
        write("r.csv", f"id,group,predicate,action\nA,g,{one},a\nB,g,{two},b")
    )
    assert (codes(result), result.exit_code) == (found, 0)


def test_the_simpler_predicate_keeps_odd_names_whole():
    [finding] = casewright.check(predicates="`a-b` > 2 and `a-b` > 1").findings
    assert finding.simpler == "`a-b` > 2"
