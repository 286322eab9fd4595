"""Signal lists as suppliers write them: scaling, value tables and calibration values."""

import random
from fractions import Fraction

import pytest

import casewright

from support import codes, error_for, write

pytestmark = pytest.mark.usefixtures("folder")
GEAR = "gear: {0=P, 1=R, 2=N, 3=D}"


def listed(header, *rows, predicate="x = x", **options):
    path = write("v.csv", "\n".join((header, *rows)) + "\n")
    return casewright.generate(path, predicates=predicate, **options)


def type_of(header, row):
    [decision] = listed(header, row).decisions
    return decision.types["x"]


def outcomes(result, name):
    assert codes(result) == []
    return {case.inputs[name]: case.expected["outcome"] for case in result.suites[0].cases}


@pytest.mark.parametrize(
    ("header", "row", "meant"),
    [
        ("Signal name,Data type,Factor,Offset", "x,uint8_t,0.5,-40", "real -40.0..87.5 step 0.5"),
        ("Signal name,Data type,Factor,Offset", "x,sint16,1,0", "int16"),
        ("Signal name,Data type,Factor,Offset", "x,U8,1,-40", "int -40..215"),
        ("Signal name,Data type,Factor,Offset", "x,single,1,0", "float32"),
        ("Signal name,Data type,Factor,Offset", "x,boolean,1,0", "bool"),
        ("Signal,Type,Scale", "x,uint8,-2", "int -510..0 step 2"),
        ("Signal,Type,Resolution", "x,uint8,1/4", "real 0.0..63.75 step 0.25"),
        ("Signal,Type,Resolution", "x,uint8,2^-2", "real 0.0..63.75 step 0.25"),
        ("Signal,Type,Resolution", "x,uint8,0.4 %/bit", "real 0.0..102.0 step 0.4"),
        ("Signal,Type,Factor,Min,Max", "x,uint8,0.4,1,99", "real 1.2..98.8 step 0.4"),
        ("Signal,Type,Factor,Min (raw),Max (raw)", "x,uint8,2,1,99", "int 2..198 step 2"),
        ("Signal,Type,Length (bits)", "x,unsigned,40", f"int 0..{2**40 - 1}"),
        ("Signal,Type,Length (bits)", "x,uint8,3", "int 0..7 in uint8"),
        ("Signal,Type", "x,uint12", "int 0..4095"),
        ("Signal,Length (bits),Signed", "x,4,yes", "int -8..7"),
        ("Signal,Length (bits),Signed", "x,1,no", "bool"),
        ("Signal,Length (bits),Min,Max", "x,4,-3,99", "int -3..7"),
        ("Signal,Length (bits),Signed,Min,Max", "x,4,no,0,0", "int 0..15"),
        ("Signal,Start Bit,Size,Value type", "x,8,4,Signed", "int -8..7"),
        ("Signal Name 信号名称,Bit Length (Bit),Signed", "x,4,", "int 0..15"),
        ("Signal,bits,Signed,Max. Value(phys) 最大值,Max. Value (Hex)", "x,4,no,9,5", "int 0..9"),
        ("Signal,bits,Sign", "y,4,+\nx,4,-", "int -8..7"),
        ("Signal,bits,Signed,Value", "x,4,no,3", "int 0..15"),
        ("Signal,bits,Signed,Value description", "x,4,no,wheel speed", "int 0..15"),
        ("Signal,bits,Signed,Max,Invalid Value (Hex)", "x,4,no,9,F", "int 0..15"),
        ("Signal,Type,Range", "x,8bit,0 through 100 (75 default)", "int 0..100"),
        ("Signal,Type,Data type", "x,Input,uint8", "uint8"),
        ("Signal,Type,Initial value", "x,uint8,5", "uint8"),
        ("Signal,Type,Direction,Value", "x,uint8,in,5", "uint8"),
        ("Signal,Type,Values", "x,int,0-100", "int 0..100"),
    ],
)
def test_usual_rows(header, row, meant):
    assert str(type_of(header, row)) == meant


def test_a_scaled_signal_has_the_values_of_its_raw_ones_within_its_limits():
    draw = random.Random(18)
    for _ in range(25):
        factor, offset = draw.choice(["0.3", "-0.25", "2", "1"]), draw.choice(["0", "-1.1", "3"])
        low, high, signed = draw.randint(-9, -2), draw.randint(4, 20), draw.choice([True, False])
        row = f"x,4,{signed},{factor},{offset},{low},{high}"
        declared = type_of("name,bits,signed,factor,offset,min,max", row)
        for raw in (Fraction(half, 2) for half in range(-40, 40)):
            value = raw * Fraction(factor) + Fraction(offset)
            is_raw = raw in (range(-8, 8) if signed else range(16))
            assert (value in declared) == (is_raw and low <= value <= high), row


@pytest.mark.parametrize(
    ("header", "rows", "meant", "code"),
    [
        ("name,type,Size", ["x,uint16,2"], "uint16", "unused"),
        ("name,type,Offset", ["x,uint16,0x4"], "uint16", "unused"),
        ("name,type,Offset", ["y,uint16,0", "x,uint16,2", "z,uint16,4"], "uint16", "unused"),
        ("name,type,Offset", ["y,bool,0.0", "z,bool,0.1", "x,uint16,2.0"], "uint16", "unused"),
        ("name,type,Resolution (bits)", ["x,uint16,12"], "uint16", "unused"),
        ("name,value", ["Author,Ann", "Title,Brakes", "x,3"], "number", "skipped"),
        ("name,bits,factor", ["x,4,1"], "int -8..15", "guess"),
    ],
)
def test_what_a_list_leaves_open_narrows_no_type(header, rows, meant, code):
    result = listed(header, *rows, predicate="x > 1")
    assert (str(result.decisions[0].types["x"]), codes(result)) == (meant, [code])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("name,type,factor", ["x,uint8,0"]),
        ("name,type,gain", ["x,uint8,10"]),
        ("name,type,resolution", ["x,uint16,12 bit"]),
        ("name,type,signed", ["x,uint8,yes"]),
        ("name,type,factor,min,max", ["x,uint8,0.1,30,40"]),
        ("name,type,scale,offset", ["x,uint16,1,0", "y,uint16,1,2", "z,uint16,1,4"]),
        ("name,type,values", ["x,uint8,0=Off; 256=On"]),
        ("name,type,values", ["x,enum,Off; 1=On"]),
        ("name,type,value", ["x,uint8,300"]),
        ("name,type,value", ["x,uint8,3", "x,uint8,4"]),
    ],
)
def test_a_row_in_doubt_is_refused(header, rows):
    assert listed(header, *rows, predicate="x > 1").decisions == ()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Name,Value", "LIMIT,2.5"),
        ("Constant,Data type,Value,Min,Max", 'LIMIT,single,"2,5",0,9'),
        ("Name,Type,Value", "LIMIT,constant,5 / 2"),
        ("Name,Type,Direction,Initial value", "LIMIT,real,Calibration,2.5"),
        ("Name,Category,Type,Factor,Default", "LIMIT,Parameter,uint8,0.5,2.5"),
    ],
)
def test_rows_that_are_constants(header, row):
    result = listed(header, row, predicate="x > LIMIT", variables="x: 0.0..9.0 step 0.5")
    assert outcomes(result, "x") == {3: True, Fraction(5, 2): False}
    assert list(result.decisions[0].types) == ["x"]


@pytest.mark.parametrize(
    "written",
    [
        *("0=Off; 1=On; 2=Not sure", "0: Off, 1: On, 2: Not sure", "0 = Off 1 = On 2 = Not sure"),
        *('0 "Off" 1 "On" 2 "Not sure" ;', "0x0 = Off\n0x1 = On\n0x2 = Not sure"),
        *("Off=0, On=1, Not sure=2", "Off (0) | On (1) | Not sure (2)", "2=Not sure/0=Off/1=On"),
        *("0 - Off; 1 - On; 2 - Not sure", "0 Off\n1 On\n2 Not sure", "00=Off,01=On,10=Not sure"),
        "{0: 'Off', 1: 'On', 2: 'Not sure'}",
    ],
)
@pytest.mark.parametrize("type", ["enum", "uint8"])
def test_usual_value_tables(written, type):
    cell = written.replace('"', '""')
    declared = type_of("name,type,Value table", f'x,{type},"{cell}"')
    assert str(declared) == "{0=Off, 1=On, 2=Not sure}"


@pytest.mark.parametrize("written", ["{5 V, 12 V}", "{2-door, 4-door}", "{08:00, 12:30}"])
def test_names_that_start_with_digits_have_no_numbers(written):
    assert type_of("name,values", f'x,"{written}"').codes == ()


@pytest.mark.parametrize("syntax", ["standard", "c"])
@pytest.mark.parametrize(
    ("predicate", "true"),
    [
        *((text, "ND") for text in ("gear >= N", "R < gear", "gear > 1", "gear + 1 > N")),
        *((text, "R") for text in ("gear == 1", "gear == R", "gear == ONE", "gear - 1 == 0")),
    ],
)
def test_numbered_values_are_ordered_and_match_by_name_or_number(predicate, true, syntax):
    result = casewright.generate(predicates=predicate, variables=[GEAR, "ONE = 1"], syntax=syntax)
    found = outcomes(result, "gear")
    assert {*found.values()} == {True, False}
    assert all(outcome == (gear in true) for gear, outcome in found.items())


@pytest.mark.parametrize(
    ("predicate", "other", "code"),
    [
        ("gear >= Q", "y: int", "unknown-name"),
        ("gear = 7", "y: int", "unknown-name"),
        ("gear = N", "N = 5", "ambiguous"),
        ("gear = wanted", "wanted: {1=P, 2=R}", "ambiguous"),
        ("x = spare", "x: {0=Off, 1=spare, 2=spare}", "ambiguous"),
    ],
)
def test_a_value_in_doubt_is_refused(predicate, other, code):
    assert error_for(predicate, variables=[GEAR, other]).code == code


def test_cells_of_tests_match_by_name_or_number():
    write("t.csv", "gear,expected\n1,F\nn,T\n0x3,T\n0=P,F\nR (1),F\n2 (N),T\n")
    result = casewright.assess(predicates="gear >= N", tests="t.csv", variables=GEAR)
    assert outcomes(result, "gear") == {"P": False, "R": False, "N": True, "D": True}


@pytest.mark.parametrize(
    "row",
    [
        "x,uint8,,,255=invalid",
        "x,uint8,,,0=Off; 255=invalid",
        "x,uint8,,,0=Off; 1=On; 2-254=reserved; 255=invalid",
        "x,uint8,0,255,0=Off; 1=On; 255=invalid",
        "x,uint8,0,250,254=error; 255=invalid",
        "x,,,,255=invalid",
    ],
)
@pytest.mark.parametrize("syntax", ["standard", "c"])
def test_special_values_leave_a_number_all_its_values(row, syntax):
    header = "name,type,min,max,values"
    for predicate, value in (("x == 77", 77), ("x == invalid", 255)):
        assert outcomes(listed(header, row, predicate=predicate, syntax=syntax), "x")[value]


def test_no_case_lies_between_the_limits_and_a_special_value():
    table = "name,type,factor,max,values", "x,uint8,0.5,100,0xFF=SNA"
    found = outcomes(listed(*table, predicate="x > 100"), "x")
    assert found == {Fraction("127.5"): True, 100: False}


def test_a_truth_value_may_have_names():
    result = listed("name,type,values", "x,boolean,0=On; 1=Off", predicate="x = On")
    assert outcomes(result, "x") == {False: True, True: False}


@pytest.mark.parametrize("rows", [["x,uint8,100"], ["y,uint8,0", "z,uint8,40", "x,uint8,100"]])
def test_an_offset_that_may_be_an_address_is_refused_until_it_is_mapped(rows):
    result = listed("name,type,Offset", *rows)
    assert (codes(result), result.decisions) == (["ambiguous"], ())
    assert "--column offset='Offset'" in result.diagnostics[0].hint
    mapped = listed("name,type,Offset", *rows, columns={"offset": "Offset"})
    assert str(mapped.decisions[0].types["x"]) == "int 100..355"


def test_an_offset_is_added_if_it_is_the_minimum_or_its_heading_has_a_unit_of_values():
    assert str(type_of("name,type,Offset (rpm)", "x,uint8,500")) == "int 500..755"
    assert str(type_of("name,type,Offset (bytes)", "x,uint8,500")) == "uint8"
    assert str(type_of("name,type,Offset,Min", "x,uint8,2000,2000")) == "int 2000..2255"


@pytest.mark.parametrize(
    ("row", "is_noted"),
    [("x,uint8,,,", True), ("x,,2,,", True), ("x,,1,,", False), ("x,uint8,,0,1", False)],
)
def test_a_note_says_where_names_hide_values_of_the_type(row, is_noted):
    result = listed("name,type,bits,min,max,values", f"{row},0=Off; 1=On", predicate="x > On")
    assert any("only its named values" in note for note in result.suites[0].notes) == is_noted
