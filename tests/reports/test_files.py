import json
from pathlib import Path

import openpyxl
import pytest

import casewright

from support import BRAKES, read_csv, write

pytestmark = pytest.mark.usefixtures("folder")


def saved(name, *sources, **options):
    casewright.write(casewright.generate(*sources, **options), name)
    return Path(name)


@pytest.mark.parametrize("name", ["brakes.txt", "brakes.csv"])
def test_reports_of_the_example(name, gold):
    gold(name, saved(name, *BRAKES).read_text(encoding="utf-8-sig"))


def test_json(gold):
    path = saved("out.json", predicates=["x > 2.5 and x > 1", "a and"])
    gold("suite.json", json.dumps(json.loads(path.read_text()), indent=1) + "\n")


def test_the_workbook_is_fit_to_hand_over():
    book = openpyxl.load_workbook(saved("out.xlsx", *BRAKES))
    assert book.sheetnames == ["Summary", "Cases", "Trace", "Infeasible", "Variables", "Run"]
    assert all(sheet.freeze_panes and sheet.freeze_panes.endswith("2") for sheet in book)
    assert book["Summary"].column_dimensions["B"].width > 40
    headings, *cases = book["Cases"].values
    assert len(cases) == sum(row[4] for row in list(book["Summary"].values)[1:])
    first = dict(zip(headings, cases[0], strict=True))
    assert (first["speed (km/h)"], first["expected outcome"], first["ASIL"]) == (31, True, "B")
    traced = {id for row in list(book["Trace"].values)[1:] if row[4] for id in row[4].split(" / ")}
    assert traced == {row[1] for row in cases}
    assert [row[:2] for row in book["Infeasible"].values][1:] == [("BRK-12", "c3.false")]


def test_rows_that_could_not_be_read_show_in_the_workbook():
    book = openpyxl.load_workbook(saved("out.xlsx", predicates=["a", "b and"]))
    assert book["Problems"]["C2"].value == "syntax"


@pytest.mark.parametrize(
    "text", ["=1+1", "@SUM(A1)", "-2+3", "{=A1}", "<r>&</r>", "http://a.test", "007"]
)
def test_users_text_stays_text(text):
    write("r.csv", f"id,predicate,action,{text}\n{text},s = '{text}',{text},{text}\n")
    book = openpyxl.load_workbook(saved("out.xlsx", "r.csv"))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert [cell.value for cell in book["Cases"][2]].count(text) == 4
    row = read_csv(saved("out.csv", "r.csv"))[0]
    assert not any(cell.startswith(tuple("=+-@")) for cell in (*row, *row.values()))
    assert row["s"].removeprefix("'") == text


def test_control_characters_do_not_reach_the_terminal():
    write("r.csv", "id,predicate,action\nR\x1b[2J1,a,\x07ring\n")
    assert not {"\x1b", "\x07"} & set(saved("out.txt", "r.csv").read_text())


def test_long_numbers_keep_every_digit():
    options = {"predicates": "x > 12345678901234567890.5"}
    assert (
        openpyxl.load_workbook(saved("o.xlsx", **options))["Cases"]["D2"].value
        == "12345678901234567890.6"
    )
    assert "12345678901234567890.6" in saved("o.json", **options).read_text()


def test_the_same_input_gives_the_same_workbook():
    assert saved("a.xlsx", *BRAKES).read_bytes() == saved("b.xlsx", *BRAKES).read_bytes()
