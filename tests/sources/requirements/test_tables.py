"""A table as people save it gives the same result as a clean one, or says what is wrong."""

import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

import casewright
from casewright.core import limits

from support import write, write_workbook

pytestmark = pytest.mark.usefixtures("folder")

CLEAN = 'id,predicate,action\nR1,"gear in {D, R} or a || b",Go\nR2,speed > 30,Stop\n'
ROWS = [
    ["id", "predicate", "action"],
    ["R1", "gear in {D, R} or a || b", "Go"],
    ["R2", "speed > 30", "Stop"],
]


def read(*sources, **options):
    result = casewright.generate(*sources, **options)
    assert result.exit_code == 0, result.diagnostics
    return [(s.subject, s.decision.action, s.cases) for s in result.suites]


def problems(*sources, **options):
    result = casewright.generate(*sources, **options)
    return [(d.code, str(d.place)) for d in result.diagnostics], [s.subject for s in result.suites]


def joined(separator, rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        joined(";"),
        joined("\t"),
        joined(" ; "),
        "sep=;\n" + joined(";"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.replace("id,predicate,action", " ID ,Predicate,ＡＣＴＩＯＮ"),
        "Brake rules; draft 3\n\nOwner:,Chassis\n" + CLEAN,
        CLEAN.replace("R2", "id,predicate,action\n# stopping\nR2"),
        joined(";", [["", *row[::-1]] for row in ROWS]),
    ],
)
def test_forms_of_the_same_table(text):
    assert read(write("other.csv", text)) == read(write("clean.csv", CLEAN))


JAPANESE = "id,predicate,action\nR1,速度 > 30 and ドアが開いている,警報を鳴らしてブレーキをかける\n"
CHINESE = "id,predicate,action\nR1,速度 > 30 and 车门打开,发出警报并且自动刹车\n"
WESTERN = (
    "id,predicate,action\nR1,température > 30 and porte_fermée,Arrêter le moteur – déjà vérifié\n"
)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,predicate\nR1,¬a∧b∨c≤1→d\n", "utf-8"),
        ("id,predicate\n1,é\n", "utf-8"),
        (JAPANESE, "utf-8-sig"),
        (JAPANESE, "utf-16"),
        (CLEAN, "utf-16-le"),
        (JAPANESE, "cp932"),
        (CHINESE, "gbk"),
        (WESTERN, "cp1252"),
        ("id,predicate\nR1,¬a and b\n", "cp1252"),
        ("id,predicate\nR1,a×b > 3\n", "cp1252"),
        ("id,predicate,action\nR1,a and b,\x1b[0m\n", "utf-8"),
    ],
)
def test_encodings(text, encoding):
    clean = read(write("clean.csv", text))
    assert clean[0][2][0].inputs.keys() <= set(re.findall(r"\w+", text))
    assert read(write("other.csv", text, encoding)) == clean
    assert read("other.csv", encoding=encoding) == clean
    guessed = [diagnostic.code for diagnostic in casewright.generate("other.csv").diagnostics]
    assert guessed == ["encoding"] * (not encoding.startswith("utf"))


def test_a_workbook_with_a_title_and_a_sheet_of_variables():
    variables = [["Name", "Type", "Min", "Max", "Step"], ["speed", "real", 0, 99.9, 0.1 + 0.2]]
    write_workbook("r.xlsx", Rules=[["Brakes"], [], *ROWS], Signals=variables)
    assert read("r.xlsx") == read(write("r.csv", CLEAN), variables="speed: 0..99.9 step 0.3")


def test_every_bad_cell_is_named_in_one_run_and_the_rest_is_processed():
    rules = [
        ["id", "predicate", "assume"],
        ["R1", "a and"],
        ["R2", "b"],
        ["R3", "c >", "or"],
        [None, "d"],
    ]
    rules += [["R2", "e"], ["R6", "level > 1"], ["R7", "sped > 1"], ["R8"], ["R9", "=A1"]]
    variables = [["name", "type", "min", "max"], ["level", "int", 9, "high"], ["speed", "int"]]
    found, subjects = problems(
        write_workbook("r.xlsx", Rules=rules, Signals=variables, Notes=[["hi"]])
    )
    assert subjects == ["R2"]
    assert sorted(found) == [
        ("declaration", "r.xlsx:Rules!B7"),
        ("duplicate", "r.xlsx:Rules!B6"),
        ("number", "r.xlsx:Signals!D2"),
        ("row", "r.xlsx:Rules!A5"),
        ("row", "r.xlsx:Rules!B10"),
        ("row", "r.xlsx:Rules!B9"),
        ("skipped", "r.xlsx:Notes"),
        ("syntax", "r.xlsx:Rules!B2"),
        ("syntax", "r.xlsx:Rules!B4"),
        ("syntax", "r.xlsx:Rules!C4"),
        ("unknown-name", "r.xlsx:Rules!B8"),
    ]


def test_a_text_file_gives_line_column_and_cell():
    write("r.csv", 'id,predicate\n\nR1,"a and\nb"\nR2,x > > 1\n')
    assert problems("r.csv") == ([("syntax", "r.csv:5:8 (cell B4)")], ["R1"])


def test_a_stray_quote_or_separator_costs_one_row():
    write("r.csv", 'id,predicate\nR1,"a and b\nR2,c\nR3,x > 1,5\nR4,d\n')
    found, subjects = problems("r.csv")
    assert [code for code, _ in found] == ["row", "row"]
    assert subjects == ["R2", "R4"]


def test_headings_are_mapped_and_other_columns_carried():
    write("r.csv", "Req No,Rule,Owner,group\nR1,a or b,Chassis,lamps\n")
    [error] = casewright.generate("r.csv").diagnostics
    assert "'Req No', 'Rule'" in error.message
    [suite] = casewright.generate("r.csv", columns={"id": "req no", "predicate": "Rule"}).suites
    assert (suite.decision.attributes, suite.decision.group) == ({"Owner": "Chassis"}, "lamps")


def test_a_mapped_heading_that_is_absent_is_an_error():
    assert problems(write("r.csv", CLEAN), columns={"assume": "Given"}) == (
        [("header", "r.csv:1")],
        [],
    )


def test_a_merged_cell_applies_to_each_of_its_rows():
    book = openpyxl.load_workbook(write_workbook("r.xlsx", Rules=ROWS))
    book.active.merge_cells("C2:C3")
    book.active["XFD1048576"].number_format = "0.0"
    book.save("r.xlsx")
    assert [action for _, action, _ in read("r.xlsx")] == ["Go", "Go"]


@pytest.mark.parametrize(
    ("row", "declared"),
    [
        ("x;;0;9;;", "number 0..9"),
        ("x;Real;0;2,5;0,5;", "real 0.0..2.5 step 0.5"),
        ("x;uint8;;100;-;", "int 0..100 in uint8"),
        ("x;0..5;;;;", "int 0..5"),
        ("x;int;;;;1 | 2 | 5", "{1, 2, 5}"),
    ],
)
def test_variable_rows(row, declared):
    write("v.csv", f"name;type;min;max;step;values\n{row}\n")
    [suite] = casewright.generate("v.csv", predicates="x > 1").suites
    assert str(suite.decision.types["x"]) == declared


@pytest.mark.parametrize(
    "row", ["x;int;0;1,000;;", "x;enum;;;;", "x;string;0;5;;", "x;int;0;3;;1|7", "x;;;;;"]
)
def test_a_bad_variable_row_is_never_replaced_by_a_guess(row):
    write("v.csv", f"name;type;min;max;step;values\n{row}\n")
    assert problems("v.csv", predicates=["x > 1", "y > 1"])[1] == ["P2"]


def test_files_that_cannot_be_read():
    write("empty.csv", ""), write("old.xls", "x"), write("broken.xlsx", "x"), write("ok.csv", CLEAN)
    found, subjects = problems("none.csv", "empty.csv", "old.xls", "broken.xlsx", "ok.csv")
    assert [code for code, _ in found] == ["file", "header", "file", "file"]
    assert subjects == ["R1", "R2"]


def test_oversized_files_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    Path("big.csv").write_text("x" * 10_001)
    with zipfile.ZipFile("big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 100_001)
    assert problems("big.csv", "big.xlsx")[0] == [
        ("too-large", "big.csv"),
        ("too-large", "big.xlsx"),
    ]
