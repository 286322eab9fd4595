"""What is struck through earns nothing, and what is hidden counts. The result says both."""

import openpyxl
import pytest
from openpyxl.formatting.rule import CellIsRule, FormulaRule
from openpyxl.styles import Font

import casewright

from support.charts import puml
from support.sofl import process
from support.workbooks import Styled, case_ids, said, save, shown, struck, struck_row

pytestmark = pytest.mark.usefixtures("folder")

TESTS = [["case", "a", "b", "expected", "note"], ["T1", 1, 1, 1], ["T2", 0, 1, 0]]
RULES = [["id", "predicate", "action", "note"], ["R1", "a", "Go"]]


def assessed(*rows, **options):
    return casewright.assess(predicates="a and b", tests=save("t.xlsx", [*TESTS, *rows], **options))


def subjects(result):
    return [suite.subject for suite in result.suites]


@pytest.mark.parametrize(
    "row",
    [
        struck_row("T3", 1, 0, 0),
        [*struck_row("T3", 1, 0, 0), "dropped in review"],
        ["T3", *struck_row(1, 0, 0)],
        struck_row([struck("T"), struck("3")], "=1+0", 0, 1),
    ],
)
def test_a_struck_test_earns_nothing_and_is_named(row):
    result = assessed(row)
    assert (case_ids(result), result.score.percent) == (["T1", "T2"], 50)
    assert said(result) == [("warning", "struck", "A4")]
    assert result.diagnostics[0].message == "T3 is struck through, and is left out"


@pytest.mark.parametrize("column", range(4))
def test_one_struck_cell_of_a_test_is_refused(column):
    row = ["T3", 1, 0, 0]
    row[column] = struck(row[column])
    result = assessed(row)
    assert (case_ids(result), said(result)) == (
        ["T1", "T2"],
        [("error", "struck", f"{'ABCD'[column]}4")],
    )


def test_a_struck_note_changes_nothing():
    result = assessed(["T3", 1, 0, 0, struck("to do")])
    assert (result.score.percent, said(result)) == (100, [])


def test_a_struck_first_cell_is_refused_even_if_its_column_is_not_read():
    tests = save("t.xlsx", [["title", "a"], [struck("old"), 1], ["new", 0]])
    result = casewright.assess(predicates="a", tests=tests)
    assert (len(case_ids(result)), said(result)) == (1, [("error", "struck", "A2")])


def test_a_struck_value_serves_none_of_the_requirements_that_share_its_row():
    tests = save("t.xlsx", [["s", "a"], ["x", 1], [struck("x"), 0], ["y", 0]])
    options = {"predicates": ['a and s != "y"', 'a or s = "y"'], "variables": "s: string"}
    result = casewright.assess(tests=tests, **options)
    assert set(case_ids(result)) == {"Sheet1-2", "Sheet1-4"}


def test_a_merged_cell_does_not_keep_a_struck_row_alive():
    result = assessed(
        struck_row("T3", None, 0, 0), then=lambda _, sheet: sheet.merge_range("B3:B4", 0)
    )
    assert (case_ids(result), said(result)) == (["T1", "T2"], [("warning", "struck", "A4")])


def test_a_struck_test_is_not_kept():
    tests = save("t.xlsx", [*TESTS, struck_row("T3", 1, 0, 0)])
    assert "T3" not in case_ids(casewright.generate(predicates="a and b", keep=tests))


@pytest.mark.parametrize(
    ("rule", "ids", "codes"),
    [
        ('=$E2="Obsolete"', ["T1", "T2"], [("warning", "struck", "A4")]),
        ('=$E2="dropped"', ["T1", "T2", "T3"], []),
        ('=$E2<>""', ["T1", "T2"], [("warning", "struck", "A4")]),
        ("=LEN($E2)>0", [], [("error", "struck", f"A{row}") for row in (2, 3, 4)]),
    ],
)
def test_a_conditional_format_strikes_too(rule, ids, codes):
    def strike(book, sheet):
        style = book.add_format({"font_strikeout": True})
        sheet.conditional_format("A2:E99", {"type": "formula", "criteria": rule, "format": style})

    result = assessed(["T3", 1, 0, 0, "obsolete"], then=strike)
    assert (case_ids(result), said(result)) == (ids, codes)


STATUSES = ["Obsolete", "obsolete ", "now deleted", None, 0, "0", 2, True]


def struck_under(rule):
    """For each of `STATUSES`: x if its requirement is left out, ? if refused, and - if read."""
    book = openpyxl.Workbook()
    book.active.append(["id", "predicate", "status"])
    for at, status in enumerate(STATUSES):
        book.active.append([f"R{at}", "a", status])
    book.active.conditional_formatting.add("A2:C9", rule)
    book.active.append(["last", "a"])
    book.save("r.xlsx")
    result = casewright.generate("r.xlsx")
    found = {d.place.line: "?" if d.severity == "error" else "x" for d in result.diagnostics}
    return "".join("-" if f"R{at}" in subjects(result) else found[at + 2] for at in range(8))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('OR($C2="obsolete", $C2="now deleted")', "x-x-----"),
        ("$C2<>0", "xxx--xxx"),
        ("$D2<>0", "--------"),
        ("AND(ISNUMBER($C2),NOT(1>=$C2))", "???--?x?"),
        ("$C2", "???--?xx"),
        ("$C2=TRUE()", "-------x"),
        ("$C2=1", "-------?"),
        ("ISBLANK($C2)", "---x----"),
        ('AND($C2<>"",$C$8=2)', "xxx-xxxx"),
        ('ISNUMBER(SEARCH("LETE",$C2))', "xxx----?"),
        ('NOT(ISERROR(SEARCH("del",$C2)))', "--x----?"),
        ('ISNUMBER(SEARCH("o*e",$C2))', "????????"),
        ('IFERROR(SEARCH("z",$C2),1)', "????????"),
        ("$C2+1=3", "????????"),
        ("Other!$C2=2", "????????"),
        ("OR($C2=2", "????????"),
    ],
)
def test_the_usual_rules_are_evaluated(formula, expected):
    assert struck_under(FormulaRule([formula], font=Font(strike=True))) == expected


def test_a_rule_on_the_value_of_the_cell_itself():
    assert struck_under(CellIsRule("equal", ['"R1"'], font=Font(strike=True))) == "-?------"


def test_a_row_or_column_of_no_size_is_hidden():
    book = openpyxl.load_workbook(save("t.xlsx", TESTS))
    # openpyxl leaves out a size of exactly 0.
    book.active.row_dimensions[2].height, book.active.column_dimensions["B"].width = 0.1, 0.01
    book.save("t.xlsx")
    result = casewright.assess(predicates="a and b", tests="t.xlsx")
    assert [found.message for found in result.diagnostics] == [
        "1 hidden row is read like any other: 2",
        "1 hidden column is read like any other: B",
    ]


def test_a_struck_requirement_makes_way_for_its_replacement():
    rows = [*RULES, [*struck_row("R2", "x > 30", "Stop"), "see below"], ["R2", "x > 40", "Stop"]]
    result = casewright.generate(save("r.xlsx", rows))
    assert [suite.decision.text for suite in result.suites] == ["a", "x > 40"]
    assert said(result) == [("warning", "struck", "A3")]


@pytest.mark.parametrize("column", range(3))
def test_one_struck_cell_of_a_requirement_is_refused(column):
    row = ["R2", "b", "Stop"]
    row[column] = struck(row[column])
    result = casewright.generate(save("r.xlsx", [*RULES, row]))
    assert (subjects(result), said(result)) == (["R1"], [("error", "struck", f"{'ABC'[column]}3")])


def test_struck_variables():
    variables = [["name", "min", "max"], struck_row("x", 0, 9), ["x", 0, 99]]
    variables += [["y", 0, struck(9)], [struck("z"), 0, 9]]
    result = casewright.generate(save("v.xlsx", variables), predicates=["x > 1", "y > 1", "z > 1"])
    [suite] = result.suites
    assert str(suite.decision.types["x"]).endswith(" 0..99")
    assert {("error", "struck", "C4"), ("error", "struck", "A5")} < set(said(result))


def test_a_struck_heading_takes_its_column_with_it():
    variables = save("v.xlsx", [["name", "min", struck("max"), "max"], ["x", 0, 9, 99]])
    result = casewright.generate(variables, predicates="x > 1")
    assert str(result.suites[0].decision.types["x"]).endswith(" 0..99")
    assert said(result) == [("warning", "struck", "C1")]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (["speed > ", struck("30"), " 40"], "speed >  40"),
        (["speed > 1", struck("0"), "5"], "speed > 15"),
        (["speed > 3", struck(" or x > "), "0"], "speed > 3 0"),
        (struck(["a and ", Styled("speed > 40", {"bold": True})]), "speed > 40"),
    ],
)
def test_a_struck_part_of_a_cell_is_left_out(cell, text):
    result = casewright.generate(save("r.xlsx", [["id", "predicate", "was"], ["R", "a", cell]]))
    assert result.suites[0].decision.attributes == {"was": text}
    assert said(result) == [("warning", "struck", "C2")]


def test_struck_tests_of_a_process():
    source = process("(x: int) y: bool post x > 0 and y or x <= 0 and not y")
    rows = [["case", "x", "expected y"], [shown(1, "000"), 1, True], struck_row("B", 0, False)]
    result = casewright.assess(source, tests=save("t.xlsx", [*rows, ["C", 0, struck(False)]]))
    assert case_ids(result) == ["001"]
    assert said(result) == [("warning", "struck", "A3"), ("error", "struck", "C4")]


GO, BACK = ["S1", "go", "B"], [None, "back", "A"]


@pytest.mark.parametrize(
    ("rows", "steps", "codes"),
    [
        ([struck_row(*GO), struck_row(*BACK)], {}, [("warning", "struck", "B2")]),
        ([GO, struck_row(*BACK)], {"S1": 1}, [("warning", "struck", "B3")]),
        ([GO, struck_row(*BACK), BACK], {}, [("error", "struck", "B3")]),
        ([struck_row(*GO), BACK], {}, [("error", "struck", "B2")]),
        ([GO, [None, "back", struck("A")]], {}, [("error", "struck", "C3")]),
        (
            [struck_row("S1", "(start)"), struck_row(*GO), ["S1", "(start)"], GO, BACK],
            {"S1": 2},
            [("warning", "struck", "B2")],
        ),
    ],
)
def test_struck_steps_of_a_sequence(rows, steps, codes):
    tests = save("t.xlsx", [["case", "event", "state"], *rows, [shown(2, '"S"0'), "go", "B"]])
    model = puml("[*] --> A ;; A --> B : go ;; B --> A : back")
    result = casewright.assess(*model, tests=tests)
    played = {case.id: len(case.steps) - 1 for case in result.suites[0].cases}
    assert (played, said(result)) == (steps | {"S2": 1}, codes)


def test_what_is_hidden_counts_and_is_counted():
    def hide(book, sheet):
        for number in (0, 2, 3, 5, 9):
            sheet.set_row(number, options={"hidden": True})
        sheet.set_column("C:C", options={"hidden": True})
        sheet.set_column("H:XFD", options={"hidden": True})
        book.add_worksheet().activate()
        sheet.hide()

    result = assessed(["T3", 1, 0, 0], ["T4", 0, 0, 0], ["T5", 0, 0, 0], then=hide)
    assert (result.score.percent, result.exit_code) == (100, 0)
    assert [found.message for found in result.diagnostics] == [
        "this sheet is hidden, and is read like any other: 5 rows",
        "3 hidden rows are read like any other: 3:4, 6",
        "1 hidden column is read like any other: C",
    ]
