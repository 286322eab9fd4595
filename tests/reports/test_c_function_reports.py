"""Every format shows the same tests of C, and no edited file of tests is overwritten."""

import csv
import json
import subprocess
from pathlib import Path

import openpyxl
import pytest

import casewright
from casewright.core.diagnostics import InputError

from support.c_programs import needs_cc

pytestmark = [needs_cc, pytest.mark.slow, pytest.mark.usefixtures("folder")]

VALVE = """int pressure(int channel);
enum mode { OFF, ON };
static int limit = 30;
int vent(enum mode mode) { return mode == ON && pressure(2) > limit; }
"""
RATIO = "static int limit = 7;\nint ratio(int a, int b) { return a > limit ? a / b : 0; }\n"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    (folder / "valve.c").write_text(VALVE)
    (folder / "ratio.c").write_text(RATIO)
    return casewright.generate(folder / "valve.c", folder / "ratio.c")


def test_each_source_gets_a_file_whose_tests_name_their_cases_and_obligations(result):
    casewright.write(result, "test.c")
    assert sorted(path.name for path in Path().glob("*.c")) == ["test_ratio.c", "test_valve.c"]
    for suite in result.suites:
        file = Path("test_valve.c" if suite.subject.endswith("vent") else "test_ratio.c")
        subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", file, "-lm"], check=True)
        printed = subprocess.run(["./a.out"], capture_output=True, text=True, check=True).stdout
        assert printed.splitlines()[:-1] == [f"{case.id} ... ok" for case in suite.cases]
        assert all(f"{each.text} [{each.id}]" in file.read_text() for each in suite.obligations)


def test_an_edited_file_is_not_overwritten(result):
    casewright.write(result, "test.c")
    casewright.write(result, "test.c", framework="unity")
    edited = Path("test_valve.c").read_text().replace("TEST_ASSERT", "/* mine */ TEST_ASSERT")
    Path("test_valve.c").write_text(edited)
    with pytest.raises(InputError, match="edited"):
        casewright.write(result, "test.c")
    assert "/* mine */" in Path("test_valve.c").read_text()


def test_tables_json_and_html_show_the_same_cases_and_the_values_of_a_crash(result):
    for suffix in ("csv", "xlsx", "json", "html", "txt"):
        casewright.write(result, f"t.{suffix}")
    rows = [*csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines(keepends=True))]
    [true] = [row for row in rows if row["expected values"] == "result == 1"][:1]
    assert int(true["stub replies"].removeprefix("pressure gives ")) > 30
    assert (true["inputs"], true["call"]) == ("mode = ON", "vent(ON)")
    assert true["expected stub calls"] == "pressure(2)"
    book = openpyxl.load_workbook("t.xlsx")
    ids = [case.id for suite in result.suites for case in suite.cases]
    assert [row[1] for row in book["Cases"].values][1:] == [row["case id"] for row in rows] == ids
    data = json.loads(Path("t.json").read_text())
    cases = {case["id"]: case for suite in data["suites"] for case in suite["cases"]}
    shown = cases[true["case id"]]
    assert (shown["inputs"], shown["expected"]) == ({"mode": "ON"}, {"result": 1})
    assert shown["stub_calls"] == ["pressure(2)"]
    [crash] = data["findings"]
    assert crash["witness"]["b"] == 0 and crash["call"].endswith(", 0)")
    findings = " ".join(str(cell) for row in book["Findings"].values for cell in row)
    for text in (Path("t.html").read_text(), Path("t.txt").read_text(), findings):
        assert crash["call"] in text
    assert true["stub replies"] in Path("t.html").read_text()


def test_a_testers_column_survives_when_the_workbook_is_written_again(result):
    casewright.write(result, "t.xlsx")
    sheet = (book := openpyxl.load_workbook("t.xlsx"))["Cases"]
    column = sheet.max_column + 1
    sheet.cell(1, column, "reviewer")
    sheet.cell(2, column, "AB")
    book.save("t.xlsx")
    assert casewright.write(result, "t.xlsx") == ()
    assert openpyxl.load_workbook("t.xlsx")["Cases"].cell(2, column).value == "AB"
