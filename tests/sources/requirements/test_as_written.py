"""Signals, declarations and conditions as they are copied from lists and from code."""

from fractions import Fraction

import pytest

import casewright

from support import codes, error_for, suite_for, write

pytestmark = pytest.mark.usefixtures("folder")

SIGNALS = """Signal,Type,Factor,Offset,Min,Max,Unit,Value table
Dist,uint8,1,0,0,200,cm,250=NoObject
Temp,uint8,1,-40,-40,214,degC,255=SNA
Spd,uint16,0.01,0,0,300,km/h,65535=SNA
"""
TEMPERATURES = ["t, u: -40..150 °C", "REF = 68 °F"]


def values(suite, name):
    return {case.inputs[name] for case in suite.cases}


def scaled(factor, high, raw="uint8"):
    return write("s.csv", f"Signal,Type,Factor,Min,Max\nx,{raw},{factor},0,{high}\n")


def findings(predicate, **options):
    return casewright.check(predicates=predicate, **options).findings


@pytest.mark.parametrize(
    ("cell", "value", "as_typed"),
    [
        ("NoObject", 250, None),
        ("250=NoObject", 250, None),
        ("500", 50, "500 mm"),
        ("0x14U", 2, "20 mm"),
    ],
)
def test_a_heading_converts_numbers_and_not_names(cell, value, as_typed):
    tests = write("t.csv", f"case,Dist (mm)\nT1,{cell}\n")
    result = casewright.assess(write("s.csv", SIGNALS), predicates="Dist < 30", tests=tests)
    [case] = result.suites[0].cases
    assert (case.inputs["Dist"], case.as_typed.get("Dist")) == (value, as_typed)


@pytest.mark.parametrize(
    ("declared", "cell", "value"),
    [
        ("uint8", "0x10U", 16),
        ("uint32 ms", "2UL", 2),
        ("float", "1.5f", Fraction(3, 2)),
        ("uint16 ml", "2L", 2000),
    ],
)
def test_a_cell_may_be_a_literal_of_c(declared, cell, value):
    tests = write("t.csv", f"case,a\nT1,{cell}\n")
    result = casewright.assess(predicates="a > 3", variables=f"a: {declared}", tests=tests)
    assert values(result.suites[0], "a") == {value}


@pytest.mark.parametrize(
    "predicate",
    ["t - 293.15 K > 5", "t - 5 K > 20", "t - REF > 5 K", "t - REF > 9 °F"],
)
def test_a_constant_off_a_temperature_has_its_one_sensible_reading(predicate):
    assert values(suite_for(predicate, variables=TEMPERATURES), "t") == {25, 26}


@pytest.mark.parametrize(
    "predicate",
    ["t - 68 °F > 5", "t - REF > 5", "t - 300 K > 5", "t - REF > u - 20 °C", "t - 9 °F > 300 K"],
)
def test_what_could_be_a_reference_or_a_difference_is_refused(predicate):
    assert error_for(predicate, variables=TEMPERATURES).code == "ambiguous"


@pytest.mark.parametrize(
    ("factor", "raw", "high", "top"),
    [
        ("0.392157", "uint8", 100, "100.000035"),
        ("0.392156862745098", "uint8", 100, "100"),
        ("0.39215686274509803", "uint8", 100, "100"),
        ("0.001526", "uint16", 100, "100.00641"),
        ("0.00390625", "uint16", "250.996", "250.99609375"),
        ("0.125", "uint16", 8160, "8160"),
        ("0.4", "uint8", 99, "98.8"),
    ],
)
def test_rounding_drops_no_raw_value(factor, raw, high, top):
    [suite] = casewright.generate(scaled(factor, high, raw), predicates="x > 1").suites
    assert suite.decision.types["x"].high == Fraction(top)


def test_a_step_with_no_decimal_form_has_cases_on_the_boundary_which_read_back():
    signals, boundary = scaled("100/255", 100), {Fraction(100 * raw, 255) for raw in (127, 128)}
    assert values(casewright.generate(signals, predicates="x > 50").suites[0], "x") == boundary
    tests = write("t.csv", "case,x\nT1,2540/51\nT2,50.1960784313725\n")
    [suite] = casewright.assess(signals, predicates="x > 50", tests=tests).suites
    assert values(suite, "x") == boundary


@pytest.mark.parametrize(
    ("predicate", "syntax"),
    [
        ("static_cast<uint8_t>(n) < n", "standard"),
        ("static_cast<std::uint8_t>(n) < n", "c"),
        ("uint8_t(n) < n", "c"),
        ("(boolean)n < n", "c"),
        ("if (n > 255) {", "standard"),
        ("} else if (n > 255) { // high", "c"),
        ("while (n > 255)", "standard"),
        ("return n > 255;", "c"),
    ],
)
def test_casts_and_statements_are_read(predicate, syntax):
    suite = suite_for(predicate, variables="VAR(uint16, AUTOMATIC) n;", syntax=syntax)
    assert [*suite.decision.types] == ["n"]
    assert {(c.inputs["n"] > 255, c.expected["outcome"]) for c in suite.cases} == {
        (True, True),
        (False, False),
    }


def test_a_template_is_no_comparison():
    assert error_for("narrow<uint8_t>(n) > 3").code == "unsupported"
    assert error_for("static_cast<uint8_t>(n) > 3", arithmetic="exact").code == "syntax"


@pytest.mark.parametrize("syntax", ["standard", "c"])
def test_a_proof_names_what_it_takes_not_to_overflow(syntax):
    wide, narrow = (
        findings("a + b < a && b > 0", variables=f"a, b: {type}", syntax=syntax)[0].message
        for type in ("int32", "int8")
    )
    assert wide.endswith("this assumes that `a + b` does not overflow")
    assert "overflow" not in narrow


@pytest.mark.parametrize(
    ("declaration", "shown"),
    [
        ("v [km/h]: uint8", "uint8 km/h"),
        ("v: uint8 [km/h]", "uint8 km/h"),
        ("v: uint8 0.1V", "uint8 0.1V"),
        ("v: real 10 ms", "real 10 ms"),
        ("v: 0..255 0.1V", "int 0..255 0.1V"),
        ("v: real l/100km", "real l/100km"),
        ("v: 0..30 l/100km", "int 0..30 l/100km"),
    ],
)
def test_a_declaration_gives_its_unit(declaration, shown):
    assert [*map(str, suite_for("v > 3", variables=declaration).decision.variables)] == [
        f"v: {shown}"
    ]


def test_whole_blocks_declare_constants_and_variables():
    blocks = """VAR CONSTANT N : INT := 5; (* it's *) M : INT := N + 1; END_VAR
    VAR_INPUT x : INT; END_VAR"""
    assert values(suite_for("x > M", variables=blocks, syntax="st"), "x") == {6, 7}


@pytest.mark.parametrize("syntax", ["standard", "c"])
def test_a_value_name_belongs_to_its_signal(syntax):
    predicates = ["Temp == SNA || Spd == SNA", "Temp == NoObject"]
    result = casewright.generate(write("s.csv", SIGNALS), predicates=predicates, syntax=syntax)
    assert codes(result) == ["unknown-name"]
    assert "Constants: `SNA = 215` for `Temp`, `SNA = 655.35` for `Spd`" in result.suites[0].notes


@pytest.mark.parametrize(
    ("predicate", "syntax", "code"),
    [
        ("!(x > 5) && !(x <= 5)", "c", "undecided"),
        ("x < y || x >= y", "c", "undecided"),
        ("x > 5 OR x <= 5", "st", "undecided"),
        ("x > 5 && x < 3", "c", "constant"),
        ("x == 5 || x != 5", "c", "constant"),
        ("x > 5 or x <= 5", "standard", "constant"),
    ],
)
def test_an_undeclared_number_of_a_program_may_be_nan(predicate, syntax, code):
    assert [finding.code for finding in findings(predicate, syntax=syntax)] == [code]


@pytest.mark.parametrize(
    ("predicate", "target", "expected"),
    [("x - 5 > 0", "ip16", ["ambiguous"]), ("x / 2 > 7", "ip16", []), ("x - 5 > 0", "ilp32", [])],
)
def test_a_range_needs_a_type_where_its_sign_matters(predicate, target, expected):
    options = {"variables": "x: 0..50000", "syntax": "c", "target": target}
    assert codes(casewright.generate(predicates=predicate, **options)) == expected


@pytest.mark.parametrize(
    ("type", "status", "found"), [("int32", "undecided", []), ("int16", "equivalent", ["dead"])]
)
def test_a_guard_against_overflow_is_not_idle(type, status, found):
    predicate, variables = "a < 100 and a + 1 < 50", f"a: {type}"
    mutants = suite_for(predicate, variables=variables, faults=True).mutants
    assert next(m for m in mutants if m.text.endswith("`a != 100`")).status == status
    assert [finding.code for finding in findings(predicate, variables=variables)] == found


def test_a_bound_beyond_the_floats_is_refused():
    assert error_for("f > 1", variables="f: float 0..1e39").code == "declaration"


def test_a_pytest_file_gives_a_float32_all_its_digits(tmp_path):
    result = casewright.generate(predicates="f > 0.1 && f <= 0.1f", variables="f: float")
    casewright.write(result, path := tmp_path / "test_f.py", against="impl:f")
    assert "pytest.param(0.10000000149011612, True" in path.read_text()
