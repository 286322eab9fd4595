"""Formulas, escapes, merged ranges and sizes, as the programs that write workbooks leave them."""

import random
from pathlib import Path

import openpyxl
import pytest

import casewright
from casewright.core import limits
from casewright.reports.sheets.grids import Sheet
from casewright.reports.sheets.workbook import render_sheets

from support import write, write_workbook
from support.workbooks import case_ids, edit, rows_of, said, save

pytestmark = pytest.mark.usefixtures("folder")

RULES = [["id", "predicate", "note"], ["R1", "speed > 100"], ["R2", "a"]]
VARIABLES = [["name", "min", "max"], ["speed", 0, "=2*125"]]


def subjects(result):
    return [suite.subject for suite in result.suites]


def cells(name):
    return {row.number: row.cells for row in rows_of(name)}


def merged(name, *ranges):
    listed = "".join(f'<mergeCell ref="{area}"/>' for area in ranges)
    return edit(name, "</sheetData>", f"</sheetData><mergeCells>{listed}</mergeCells>")


@pytest.mark.parametrize(
    "make",
    [
        lambda: write_workbook("r.xlsx", Variables=VARIABLES, Rules=RULES),
        lambda: save("r.xlsx", VARIABLES, RULES),
        lambda: save("r.xlsx", VARIABLES, RULES, then=lambda book, _: book.set_calc_mode("manual")),
        lambda: edit(save("r.xlsx", VARIABLES, RULES), "<f>2*125</f>", '<f t="shared" si="0"/>'),
        lambda: edit(save("r.xlsx", VARIABLES, RULES), "><f>2*125</f><v>0", ' t="e"><v>#REF!'),
    ],
)
def test_a_bound_with_no_result_costs_the_requirements_that_need_it(make):
    result = casewright.generate(make())
    assert (subjects(result), said(result)[0]) == (["R2"], ("error", "row", "C2"))


def test_a_calculated_formula_stands_for_its_result():
    def calculate(book, sheet):
        sheet.write_formula("B2", "=1-1", None, 0)
        sheet.write_formula("C2", "=2*125", None, 250)

    save("r.xlsx", VARIABLES, RULES, then=calculate)
    assert said(casewright.generate("r.xlsx"))[0] == ("error", "row", "B2")
    result = casewright.generate(edit("r.xlsx", ' fullCalcOnLoad="1"', "", "xl/workbook.xml"))
    assert str(result.suites[0].decision.types["speed"]).endswith(" 0..250")


def test_each_cell_of_an_array_formula_lacks_its_result():
    rows = [["case", "a"], ["T1"], ["T2"], ["T3", 1]]
    save("t.xlsx", rows, then=lambda _, sheet: sheet.write_array_formula("B2:B3", "{=X1:X2}"))
    result = casewright.assess(predicates="a", tests="t.xlsx")
    assert case_ids(result) == ["T3"]
    assert (
        result.diagnostics[0].message == "the formula was never calculated (and 1 more such cell)"
    )


def test_a_formula_that_nothing_needs_costs_nothing():
    result = casewright.generate(save("r.xlsx", [["=TODAY()"], RULES[0], ["R1", "a", "=1+1"]]))
    assert (said(result), result.suites[0].decision.attributes) == ([], {"note": "=1+1"})
    tests = [["requirement", "case", "a", "speed"], ["R1", "T1", 1, "=1"], ["R1", "T2", "=1"]]
    result = casewright.assess("r.xlsx", predicates="speed > 1", tests=save("t.xlsx", tests))
    assert (case_ids(result), said(result)) == (["T1"], [("error", "row", "C3")])


def test_a_heading_or_a_name_with_no_result_could_be_any():
    rules = save("r.xlsx", [["id", "predicate", "=X1"], ["R1", "a", "not a"], ["R2", "a"]])
    result = casewright.generate(rules)
    assert (subjects(result), said(result)) == (["R2"], [("error", "row", "C1")])
    result = casewright.generate(save("v.xlsx", [VARIABLES[0], ["=X1", 0, 9]]), predicates="x > 1")
    assert (subjects(result), said(result)) == ([], [("error", "row", "A2")])


@pytest.mark.parametrize("inline", [False, True])
def test_escapes_read_back(inline):
    texts = ["REG_x0041_ON", "_x005F_", "ax005F_b", "a\x01b", "a\rb", "_x", "<r>&amp;", "𝔁"]
    assert cells(save("t.xlsx", [texts], constant_memory=inline)) == {1: texts}


def test_any_text_that_we_write_reads_back():
    chance = random.Random(1)
    pieces = ["_", "x005F", "x0041", "_x0041_", "<r>", "</r>", "\x01", "\r", "\ufdd0", "\uffff"]
    texts = ["".join(chance.choices(pieces, k=6)).strip() for _ in range(2000)]
    Path("t.xlsx").write_bytes(render_sheets([Sheet("Sheet1", texts, [dict(enumerate(texts))])]))
    assert cells("t.xlsx") == {1: texts, 2: texts}


@pytest.mark.parametrize("text", ["REG_x0041_ON", "_x005F_x0041_", "<r>_x0041_</r>"])
def test_our_own_workbook_scores_in_full(text):
    options = {"predicates": f'mode = "{text}"', "variables": "mode: string"}
    casewright.write(casewright.generate(**options), "t.xlsx")
    assert casewright.assess(tests="t.xlsx", **options).score.percent == 100


def test_cells_agree_with_another_reader():
    chance = random.Random(1)
    choices = [None, None, "a & b", "é\n日本", 0, -3, 2.5, 1e-9, 10**14]
    rows = [[chance.choice(choices) for _ in range(30)] for _ in range(300)]
    sheet = openpyxl.load_workbook(save("t.xlsx", rows)).active
    expected = {
        (c.row, c.column): str(c.value) for row in sheet for c in row if c.value is not None
    }
    assert expected == {
        (number, column): text
        for number, row in cells("t.xlsx").items()
        for column, text in enumerate(row, 1)
        if text
    }


def test_cells_need_no_references_and_phonetic_guides_are_not_text():
    row = "<row><c/><c t='inlineStr'><is><t>速度</t><rPh><t>ソクド</t></rPh></is></c></row>"
    save("t.xlsx", [["a"]])
    assert cells(edit("t.xlsx", "</sheetData>", f"{row}</sheetData>")) == {
        1: ["a"],
        2: ["", "速度"],
    }


@pytest.mark.parametrize("dimension", ["A1", "A1:XFD1048576"])
def test_the_stated_dimension_is_not_believed(dimension):
    edit(save("r.xlsx", RULES), 'ref="A1:C3"', f'ref="{dimension}"')
    assert subjects(casewright.generate("r.xlsx")) == ["R1", "R2"]


def test_a_merged_range_hides_what_it_covers():
    save("t.xlsx", [["a", "b", "c"], ["d", "e", "f"], ["g", "h"], [None, "i"]])
    assert cells(merged("t.xlsx", "B1:XFD1048576")) == {1: ["a", "b"], 2: ["d", "b"], 3: ["g", "b"]}


def test_many_merged_ranges_and_a_far_cell():
    save("r.xlsx", RULES, then=lambda _, sheet: sheet.write("XFD3", "far"))
    result = casewright.generate(merged("r.xlsx", *(f"D{n}:E{n}" for n in range(1, 10_000))))
    assert result.suites[1].decision.attributes == {"column XFD": "far"}


@pytest.mark.parametrize(
    ("limit", "rows", "after"),
    [
        ("WORKBOOK_CELLS", '<row><c r="XFD1"><v>1</v></c></row>' * 7, ""),
        ("WORKBOOK_CELLS", "", "<mergeCells>" + '<mergeCell ref="A:A"/>' * 4000 + "</mergeCells>"),
        ("WORKBOOK_ELEMENTS", "<row/>" * 100_000, ""),
        ("FILE_BYTES", "", "<x/>" * 100_000),
    ],
    ids=["far column", "overlapping ranges", "empty rows", "other XML"],
)
def test_what_would_take_too_long_is_refused(monkeypatch, limit, rows, after):
    monkeypatch.setattr(limits, limit, 100_000)
    edit(save("r.xlsx", RULES), "</sheetData>", f"{rows}</sheetData>{after}")
    assert said(casewright.generate("r.xlsx")) == [("error", "too-large", None)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<worksheet", '<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet'),
        ("</worksheet>", ""),
        ('r="B2"', 'r="ZZZZZZ2"'),
        ("<v>1</v>", "<v>99</v>"),
    ],
)
def test_a_damaged_sheet_is_refused(old, new):
    assert said(casewright.generate(edit(save("r.xlsx", RULES), old, new))) == [
        ("error", "file", None)
    ]


def test_no_damage_to_the_file_gives_a_crash_or_another_table():
    whole, chance = Path(save("r.xlsx", RULES)).read_bytes(), random.Random(1)
    expected = cells("r.xlsx")
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        Path("r.xlsx").write_bytes(damaged)
        try:
            assert cells("r.xlsx") == expected
        except casewright.InputError as error:
            assert error.diagnostic.code in ("file", "too-large")


def test_a_point_among_decimal_commas_may_separate_thousands():
    def assessed(tests):
        return said(casewright.assess(predicates="x > 0.5", tests=tests))

    refused = [("error", "number", "A3")]
    assert assessed(write("t.tsv", "x\tnote\n0,5\n1.280\n")) == refused
    assert assessed(save("t.xlsx", [["x"], ["0,5"], ["1.280"]])) == refused
    assert assessed(save("t.xlsx", [["x"], ["0,5"], [1.281]])) == []
    assert assessed(write("t.tsv", "x\tnote\n0.5\t3,4\n1.280\n")) == []


def test_a_row_with_a_separator_too_many_is_refused():
    result = casewright.generate(write("r.csv", "id,predicate,action\nR1,v > 4,5,\nR2,a,Go\n"))
    assert (subjects(result), said(result)) == (["R2"], [("error", "row", "D2")])
