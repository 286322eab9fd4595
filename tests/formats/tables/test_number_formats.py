"""Ids are read as they are shown, and values as they are stored."""

from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import casewright
from casewright.formats.tables.number_formats import NumberFormat

from support import write
from support.workbooks import case_ids, edit, rows_of, said, save, shown

pytestmark = pytest.mark.usefixtures("folder")

SECOND_OF_JANUARY = 45293
AS_LIBREOFFICE_SHOWS = [
    (7, "000", "007"),
    (1.1, "0.00", "1.10"),
    (9.995, "0.00", "10.00"),
    (1.1, "0.0#", "1.1"),
    (7, '"REQ-"000', "REQ-007"),
    (7, r"\R\E\Q\-000", "REQ-007"),
    (7, '"REQ-"General', "REQ-7"),
    ("ab", '"REQ-"@', "REQ-ab"),
    ("ab", '"REQ-"000', "ab"),
    (123, r"0\.0\.0", "1.2.3"),
    (1234567, r"0\.0\.0", "12345.6.7"),
    (7, '00"."00', "00.07"),
    (1234567, "#,##0", "1,234,567"),
    (1234.5678, '0.0,"k"', "1.2k"),
    (-7, "0.00_);(0.00)", "(7.00)"),
    (-7, "[Blue]000", "-007"),
    (0, '"A"0;"B"0;"C"0;"D"@', "C0"),
    (123, '[<10]"S"00;[<1000]"M"000;"L"0', "M123"),
    (45293, '[<10]"S"00;[<1000]"M"000;"L"0', "L45293"),
    (0.85, "0.0%;[Red]-0.0%", "85.0%"),
    (45293, "0.00E+00", "4.53E+04"),
    (0.005, "##0.0E+0", "5.0E-3"),
    (2.5, "# ?/?", "2 1/2"),
    (2.5, "# ?/8", "2 4/8"),
    (SECOND_OF_JANUARY, "d-mmm", "2-Jan"),
    (SECOND_OF_JANUARY, "mmm-yy", "Jan-24"),
    (SECOND_OF_JANUARY, "d.m", "2.1"),
    (SECOND_OF_JANUARY, "dddd, mmmm d, yyyy", "Tuesday, January 2, 2024"),
    (0.85, "h:mm AM/PM", "8:24 PM"),
    (0.005, "mm:ss.0", "07:12.0"),
    (2.5, "[h]:mm:ss", "60:00:00"),
]


@pytest.mark.parametrize(("value", "code", "text"), AS_LIBREOFFICE_SHOWS)
def test_a_value_is_shown_as_a_spreadsheet_shows_it(value, code, text):
    assert NumberFormat(code).show(value) == text


@given(st.decimals(0, 10**7, places=4), st.integers(1, 9), st.integers(1, 5))
def test_digits_agree_with_decimal_arithmetic(number, before, after):
    rounded = number.quantize(Decimal(10) ** -after, ROUND_HALF_UP)
    code = f"{'0' * before}.{'0' * after}"
    assert NumberFormat(code).show(float(number)) == f"{rounded:0{len(code)}f}"
    assert NumberFormat(f"#,##0.{'0' * after}").show(float(number)) == f"{rounded:,f}"


@given(
    st.lists(st.sampled_from([*'0#?.,%/@;"\\_*[]<=5ymdhse ', "E+", "AM/PM", "[h]", "[<1]"])),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_no_format_hides_a_value_or_fails(parts, number):
    number_format = NumberFormat("".join(parts))
    assert number_format.exact(number)
    assert isinstance(number_format.show(number), str)


def test_ids_groups_and_carried_cells_are_read_as_shown():
    rows = [["id", "predicate", "group", "parent"]]
    rows += [[shown(1.1, code), "a", shown(1.1, code), shown(7, "000")] for code in ("0.0", "0.00")]
    rows += [[shown(SECOND_OF_JANUARY, built_in), "a"] for built_in in (14, 16)]
    rows += [[shown(5, ";;;"), "a"]]
    suites = casewright.generate(save("r.xlsx", rows)).suites
    assert [suite.subject for suite in suites] == ["1.1", "1.10", "1/2/2024", "2-Jan", "5"]
    assert [suite.decision.group for suite in suites[:2]] == ["1.1", "1.10"]
    assert suites[0].decision.attributes == {"parent": "007"}


def test_dates_may_count_from_1904_or_be_stored_as_text():
    [row] = rows_of(save("a.xlsx", [[shown(1, "d-mmm-yyyy")]], date_1904=True))
    assert row.label(0) == "2-Jan-1904"
    save("b.xlsx", [[shown(1, "d-mmm")]])
    [row] = rows_of(edit("b.xlsx", "><v>1<", ' t="d"><v>2024-03-05T00:00:00Z<'))
    assert row.label(0) == "5-Mar"


def test_a_test_names_the_requirement_that_it_shows():
    write("r.csv", "id,predicate\n1.1,a\n1.10,a\n007,a\n")
    tests = [["requirement", "case", "a"], [shown(1.1, "0.00"), shown(1, '"T"00'), 1], [7, "T2", 1]]
    result = casewright.assess("r.csv", tests=save("t.xlsx", tests))
    assert [[case.id for case in suite.cases] for suite in result.suites] == [[], ["T01"], ["T2"]]


@pytest.mark.parametrize(
    "code", ["0%", "0.0%;[Red]-0.0%", "0 %", "0%_)", '0%" load"', 10, "d.m", "yyyy", "[h]", 31]
)
def test_a_percentage_or_a_date_is_no_number(code):
    tests = save("t.xlsx", [["x"], [shown(0.85, code)]])
    result = casewright.assess(predicates="x > 0.5", tests=tests)
    assert (said(result), case_ids(result)) == ([("error", "number", "A2")], [])


@pytest.mark.parametrize("code", ['0"%"', r"0\%", "0_%", "0", "0,", '0" days"', "0 km/h", "[Red]0"])
def test_any_other_format_leaves_the_value_alone(code):
    tests = save("t.xlsx", [["x"], [shown(85.4, code)]])
    [suite] = casewright.assess(predicates="x > 0.5", tests=tests).suites
    assert float(suite.cases[0].inputs["x"]) == 85.4


@pytest.mark.parametrize(
    ("code", "kind"),
    [("0.0", "real"), ("#,##0.00", "real"), ('0" v0.0"', "number"), ("000", "number")],
)
def test_a_bound_is_real_if_it_shows_decimals(code, kind):
    variables = save("v.xlsx", [["name", "min", "max"], ["x", 0, shown(9, code)]])
    [suite] = casewright.generate(variables, predicates="x > 1").suites
    assert str(suite.decision.types["x"]).startswith(kind)


@pytest.mark.parametrize("code", ["General%", "0.0E+00%", "0%", "# ?/?%"])
def test_a_percentage_beyond_the_range_of_floats(code):
    assert NumberFormat(code).show(-1.7e308) == NumberFormat(code).exact(-1.7e308) == "-1.7e+310%"


def test_the_greatest_float_rounds_without_overflow():
    assert NumberFormat('General" m"').show(1.7976931348623157e308) == "1.79769313486232e+308"
