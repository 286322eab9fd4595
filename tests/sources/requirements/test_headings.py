"""Headings, ranges and types as people write them."""

import pytest

import casewright

from support import codes, error_for, write

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    "header",
    [
        "Req ID,Condition,Notes",
        "Req. No.,Expression,Notes",
        "ReqID,Logic,Requirement",
        "REQ-ID,Conditions,No",
        "Rule,When,Then",
        "#,Guard,Notes",
        "ID,Predicate,Condition",
    ],
)
def test_usual_headings_of_requirements(header):
    result = casewright.generate(write("r.csv", f"{header}\nR1,a and b,some words\n"))
    assert (codes(result), result.subjects) == ([], ("R1",))
    assert result.suites[0].decision.text == "a and b"


def test_two_columns_that_could_be_the_predicate_need_a_choice():
    write("r.csv", "id,When,Condition\nR1,a,b\n")
    assert codes(casewright.generate("r.csv")) == ["header"]
    assert casewright.generate("r.csv", columns={"predicate": "When"}).decisions[0].text == "a"


@pytest.mark.parametrize(
    ("table", "meant"),
    [
        ("No,Signal name,Type,Min,Max,Condition\n1,x,int,0,9,engine is on", "int 0..9"),
        ("No,Name,Type,When\n1,x,int,always", "int"),
        ("Tag,Range\nx,0-5", "number 0..5"),
        ("name,type\nx [V],0..5\nx (rear),0..9", "int 0..5"),
    ],
)
def test_lists_of_signals(table, meant):
    [decision] = casewright.generate(write("v.csv", table), predicates="x > 1").decisions
    assert str(decision.types["x"]) == meant


def test_requirements_may_have_a_name_and_a_type():
    write("r.csv", "ID,Name,Type,Condition\nR1,Overspeed,Safety,speed > 30\n")
    assert casewright.generate("r.csv").subjects == ("R1",)


def test_directions_and_units_under_other_headings():
    write("v.csv", "name,type,Usage,Eng. Unit\na,int,Input,s\nb,int,Input,kg\nc,int,Output,\n")
    assert codes(casewright.generate("v.csv", predicates=["a > b", "c > 1"])) == ["unit", "output"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((text, "int 0..250") for text in ("0-250", "0 – 250", "0 to 250", "from 0 TO 250")),
        *((text, "int 0..250") for text in ("[0, 250]", "[0,250]", "[0; 250]", "[0..250]")),
        *((text, "int 0..250") for text in ("0...250", "0…250", "0～250", "0x0-0xFA", "(0-250)")),
        ("-40-125", "int -40..125"),
        ("-40 - -10", "int -40..-10"),
        ("1-2000", "int 1..2000"),
        ("±5", "int -5..5"),
        ("0.5-1.5", "real 0.5..1.5"),
        ("0,5 - 1,5", "real 0.5..1.5"),
        ("1e-3-1e3", "real 0.001..1000.0"),
        ("0-100 step 5", "int 0..100 step 5"),
    ],
)
def test_usual_ranges(written, meant):
    in_table = write("v.csv", f'name,type,range\nx,{meant.split()[0]},"{written}"\n')
    for result in (
        casewright.generate(in_table, predicates="x > 1"),
        casewright.generate(predicates="x > 1", variables=f"x: {written}"),
    ):
        assert str(result.decisions[0].types["x"]) == meant


@pytest.mark.parametrize(
    "written", ["[0, 250)", "(0, 1)", "0-1,000", "250-0", "1-2-3", "[1, 2, 3]"]
)
def test_a_range_in_doubt_is_refused(written):
    assert error_for("x > 1", variables=f"x: {written}").place.file == "--var"


@pytest.mark.parametrize(
    ("row", "meant"),
    [("uint8_t,", "uint8"), ("sint16,", "int16"), ("uint8_t,0-250", "int 0..250 in uint8")],
)
def test_types_of_c(row, meant):
    write("v.csv", f"name,type,range\nx,{row}\n")
    assert str(casewright.generate("v.csv", predicates="x > 1").decisions[0].types["x"]) == meant
