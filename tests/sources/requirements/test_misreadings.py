"""Input that could be read in a way that its author did not mean."""

from fractions import Fraction

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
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
    assert (result.score.covered, codes(result)) == (covered, expected)


def test_expectations_are_checked_or_said_not_to_be():
    assert codes(assessed("a", "a,Expected output\n1,0\n")) == ["wrong-outcome"]
    assert codes(assessed("a", "a,Result\n1,0\n")) == ["unused"]
    write("r.csv", "id,predicate,action\nR,a,Brake\n")
    write("t.csv", "a,expected action\n1,brake\n1,Go\n0,Brake\n0,\n")
    assert [
        finding.place.line for finding in casewright.assess("r.csv", tests="t.csv").findings
    ] == [
        3,
        4,
    ]


def test_no_shared_row_is_dropped_in_silence():
    assert "outside" in codes(assessed(["a", "a and b"], "a,b\n1,1\n0,0\n", assume="a or b"))
    assert codes(assessed("a and b", "requirement id,a,bb\n,1,1\n")) == ["header", "unused"]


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
    assert [obligation.status for obligation in suite.obligations] == ["infeasible", "covered"]


def test_percentages_and_struck_text_in_a_workbook():
    book = openpyxl.load_workbook(write_workbook("t.xlsx", Tests=[["x"], [0.85], [3]]))
    book.active["A2"].number_format, book.active["A3"].font = "0%", Font(strike=True)
    book.save("t.xlsx")
    assert codes(casewright.assess(predicates="x > 0.5", tests="t.xlsx")) == ["struck", "number"]


def test_two_divisions():
    suite = suite_for("a / b > 1 and a / c > 9", variables=dict.fromkeys("abc", "0..5"))
    assert "infeasible" in [obligation.status for obligation in suite.obligations]


@pytest.mark.parametrize("criterion", ["mcdc", "faults"])
def test_dropping_a_guard_is_a_fault_that_can_be_detected(criterion):
    suite = suite_for("n != 0 and t / n > 5", criterion, faults=True)
    assert {mutant.status for mutant in suite.mutants if mutant.kind == "LOF"} == {"detected"}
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


def test_a_value_is_not_lost_to_a_variable_of_its_name():
    declared = ["mode: {heat, cool, fan}", "fan: {on, off}"]
    assert suite_for("mode = fan and fan = on", variables=declared).score.total == 2
    shared = ["mode: {off, fan}", "fan: {on, off}"]
    assert error_for("mode = fan", variables=shared).code == "ambiguous"
    assert suite_for('mode = "fan"', variables=shared).score.total == 1


def test_a_range_that_shows_decimals_is_real():
    book = openpyxl.Workbook()
    for row in (["name", "min", "max"], ["ratio", 0.0, 1.0]):
        book.active.append(row)
    book.save("plain.xlsx")
    book.active["C2"].number_format = "0.00"
    book.save("shown.xlsx")
    plain, shown = (
        casewright.generate(name, predicates="ratio > 0.2 and ratio < 0.8")
        for name in ("plain.xlsx", "shown.xlsx")
    )
    assert (codes(shown), shown.score.total) == ([], 2)
    assert (codes(plain), plain.score.total) == ([], 2)
    assert [str(result.suites[0].decision.types["ratio"]) for result in (plain, shown)] == [
        "number 0..1",
        "real 0.0..1.0",
    ]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id|predicate|action|note\nR1|a || b||\n", ["row"]),
        ("id,predicate,action,note\nR1,volts > 4,5,Trip,\nR2,a,Go,\n", ["row"]),
        ("id,predicate\nR1,a,\nR2,b,\n", []),
    ],
)
def test_a_split_cell_shows_even_if_only_empty_cells_fall_off(table, expected):
    assert codes(casewright.generate(write("r.csv", table))) == expected


@pytest.mark.parametrize(
    "table",
    [
        "id;predicate\nR;load > 1.500",
        "name;range\nrpm;0..8.000",
        "name;values\nrpm;1.200|2.400",
        'name,values\nbaud,"1,200, 9,600"',
        'name,values\ngain,"0,5, 1,5"',
    ],
)
def test_a_separator_inside_a_number_is_never_guessed(table):
    assert "number" in codes(casewright.generate(write("r.csv", table)))


def test_names_that_differ_only_in_case_are_pointed_out():
    assert codes(casewright.generate(predicates="Speed > 30 and speed < 20")) == ["unknown-name"]


def test_text_that_looks_like_a_number_keeps_its_spelling():
    suite = suite_for('code = "01"', variables="code: string {01, 02}")
    assert [case.inputs["code"] for case in suite.cases] == ["01", "02"]
    assert suite_for('v = "1.10" or v = "1.1"', variables="v: {1.1, 1.10, beta}").score.total == 2


def test_a_range_must_fit_its_named_type():
    assert error_for("x > 200", variables="x: int8 0..300").code == "declaration"


def test_an_enumeration_with_no_values_reads_back():
    predicate = "mode = AUTO and requested = mode"
    casewright.write(casewright.generate(predicates=predicate), "t.csv")
    assert casewright.assess(predicates=predicate, tests="t.csv").score.percent == 100


def test_a_case_that_rounding_would_turn_has_a_note():
    suite = suite_for("x * 3 > 0.3")
    turned = [
        case.id
        for case in suite.cases
        if (float(case.inputs["x"]) * 3 > 0.3) != case.expected["outcome"]
    ]
    assert (
        [f"Calculated in double precision, {case} would have the other outcome." for case in turned]
        == [*suite.notes]
        != []
    )
    assert suite_for("x * 4 > 0.4").notes == ()


def test_parts_of_a_cell_that_are_struck_or_raised_do_not_join_a_number():
    struck, raised = InlineFont(strike=True), InlineFont(vertAlign="superscript")
    rows = [
        ["id", "predicate"],
        [7, CellRichText("speed > ", TextBlock(struck, "30"), "40")],
        ["B", CellRichText("count > 10", TextBlock(raised, "3"))],
    ]
    book = openpyxl.load_workbook(write_workbook("r.xlsx", Rules=rows), rich_text=True)
    book.active["A2"].number_format = '"REQ-"000'
    book.save("r.xlsx")
    result = casewright.generate("r.xlsx")
    assert codes(result) == ["struck", "syntax"]
    assert [(suite.subject, suite.decision.text) for suite in result.suites] == [
        ("REQ-007", "speed > 40")
    ]


@pytest.mark.parametrize(
    ("table", "declared", "expected"),
    [
        ("name,Data type,Min (km/h),Max [km/h]\nv,float32,0,25", "real 0.0..25.0 in float32", []),
        ("name,lower limit,upper limit,resolution\nv,0,50,10", "int 0..50 step 10", []),
        ('name;values\nv;"1,1250| 22,5"', "{1.125, 22.5}", []),
        ("name,type,Highest limit\nv,int,25", "int", ["unused"]),
    ],
)
def test_a_column_of_bounds_is_read_or_said_not_to_be(table, declared, expected):
    result = casewright.generate(write("v.csv", table), predicates="v > 20")
    assert (str(result.suites[0].decision.variables[0].type), codes(result)) == (declared, expected)


def test_columns_that_look_like_outcomes_or_traces_are_pointed_out():
    assert codes(assessed("a", "a,Soll\n1,F\n0,T\n")) == ["unused"]
    assert codes(assessed("a", "a,Traces to\n1,P1\n0,P1\n")) == ["unused"]


def test_rows_that_a_stray_quote_swallows_are_pointed_out():
    table = 'id,predicate,action\nR1,a,"Open\nR2,b,Shut\nR3,c,Cut 5"\n'
    assert codes(casewright.generate(write("r.csv", table))) == ["row"]


def test_the_api_does_not_write_over_a_source():
    result = casewright.generate(write("r.csv", "id,predicate\nR,a"))
    with pytest.raises(casewright.InputError, match="is an input"):
        casewright.write(result, "r.csv")


def test_the_format_of_a_cell_changes_no_input_and_no_trace():
    rows = [["requirement", "on", "n"], [1, 1, 31], [1, 0, 31], [1, 1, 30]]
    book = openpyxl.load_workbook(write_workbook("t.xlsx", Tests=rows))
    for column, shown in zip("ABC", ["0.0", "0.00", '"v"0'], strict=True):
        for cell in book.active[column]:
            cell.number_format = shown
    book.save("t.xlsx")
    result = casewright.assess(write("r.csv", "id,predicate\n1,on and n > 30"), tests="t.xlsx")
    assert (codes(result), result.score.percent) == ([], 100)
