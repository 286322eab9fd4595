"""Where two readings are likely, none is chosen in silence, and no proof rests on a guess."""

import itertools
import math
from fractions import Fraction

import pytest

import casewright
from casewright import Status

from support import codes, error_for, suite_for, values_of, write

pytestmark = pytest.mark.usefixtures("folder")


def names(suite):
    return [variable.name for variable in suite.decision.variables]


@pytest.mark.parametrize(
    ("predicate", "column"),
    [
        ("p->x", 2),
        ("frame->id == 64 && frame->length > 2", 6),
        ("p && p->next", 7),
        ("!p->ready", 3),
        ("n > cfg->limit", 8),
        ("p->x + 1 > 2", 2),
        ("get(1)->x", 7),
        ("(p)->x", 4),
        ("valid(p->x)", 8),
        ("(status & MASK) == MASK", 9),
        ("(status & ready) != 0", 9),
        ("(a | b) > 0", 4),
        ("status & 0x04", 8),
        ("flags & 4 != 0", 7),
        ("status & MASK == MASK", 8),
        ("status & READY", 8),
        ("!(status & mask)", 10),
        ("status & ~ERRORS", 8),
        ("(flags & wanted) && armed", 8),
        ("(flags & wanted) and armed", 8),
        ("status & (READY | BUSY)", 8),
        ("~x == y", 1),
        ("FLAGS & READY_BIT", 7),
        ("flags & bit", 7),
        ("status & wanted == wanted", 8),
    ],
)
def test_exact_arithmetic_refuses_the_operators_of_c_by_name(predicate, column):
    error = error_for(predicate, arithmetic="exact")
    assert (error.code, error.place.column) == ("ambiguous", column)
    assert "C's" in error.message


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a -> b", "a implies b"),
        ("(a and b)->c", "(a and b) implies c"),
        ("x > 1->b", "x > 1 implies b"),
        ("a->(b or c)", "a implies (b or c)"),
        ("on->b", "on implies b"),
        ("a & b | ~c", "a and b or not c"),
        ("A & B", "A and B"),
        ("ABS & brake | ESP", "ABS and brake or ESP"),
        ("PUMP & VALVE", "PUMP and VALVE"),
        ("armed & speed > 30", "armed and speed > 30"),
        ("(x > 1) & (y > 2) && c", "(x > 1) and (y > 2) and c"),
        ("(on & READY) == c", "(on and READY) iff c"),
        ("~(x > 3)", "not x > 3"),
    ],
)
def test_connectives_between_truth_values_keep_their_meaning(written, meant):
    suites = (suite_for(text, variables="on, READY: bool") for text in (written, meant))
    assert len({suite.decision.predicate for suite in suites}) == 1


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ("1234,1234,true\n1111,1234,false", "number"),
        ("0123,0123,true\n123,0123,false", "string"),
        ("ab,ab,true\n12,ab,false", "string"),
        ("yes,T,true\nno,T,false", "bool"),
    ],
)
def test_a_column_shows_that_a_name_is_a_variable(rows, kind):
    write("t.csv", f"pin,Stored pin,expected\n{rows}\n")
    result = casewright.assess(predicates="pin = stored_pin", tests="t.csv")
    assert codes(result) == []
    assert [str(own) for own in result.suites[0].decision.types.values()] == [kind, kind]
    assert result.score.covered >= 1


def test_a_variable_that_a_column_shows_takes_the_declared_type():
    write("t.csv", "mode,last_mode\nON,ON\nON,OFF\n")
    options = {"predicates": "mode = last_mode", "variables": "mode: {ON, OFF}"}
    assert casewright.assess(tests="t.csv", fail_under=100, **options).exit_code == 0


@pytest.mark.parametrize(
    "table", ["mode,Auto\nOFF,1\n", "mode,AUTO\nOFF,\n", "mode,AUTO\nMANUAL,yes\n"]
)
def test_an_unrelated_column_does_not_make_a_value_a_variable(table):
    [suite] = casewright.assess(predicates="mode = AUTO", tests=write("t.csv", table)).suites
    assert names(suite) == ["mode"]


def test_a_word_that_the_column_holds_is_a_value_even_beside_its_own_column():
    write("t.csv", "state,idle\nidle,1\nother,0\n")
    result = casewright.assess(predicates=["state = idle", "idle"], tests="t.csv")
    assert [names(suite) for suite in result.suites] == [["state"], ["idle"]]


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        ("pin = stored_pin", ["guess"]),
        ("PIN = STORED_PIN", ["guess"]),
        ("state = idle or state = busy", ["guess"]),
        ("pump = ON", []),
        ("insured = yes", []),
        ('state = "idle"', []),
    ],
)
def test_a_name_that_is_taken_for_a_value_is_stated(predicate, expected):
    assert codes(casewright.generate(predicates=predicate)) == expected


def test_two_spellings_in_one_predicate_are_never_one_name():
    assert error_for("timeout > TIMEOUT", variables="timeout: 0..100").code == "ambiguous"
    assert names(suite_for("timeout > TIMEOUT")) == ["timeout", "TIMEOUT"]
    both = suite_for("timeout > TIMEOUT", variables=["timeout: 0..100", "TIMEOUT: 50"])
    assert values_of(both, "timeout") == [(50,), (51,)]
    assert names(suite_for("TIMEOUT > 5", variables="timeout: 0..100")) == ["timeout"]


@pytest.mark.parametrize(
    ("written", "declared"),
    [
        ("levle", "level"),
        ("tmep", "temp"),
        ("sped", "speed"),
        ("presure", "pressure"),
        ("oil_lavel", "oil_level"),
        ("doorOpen", "door_open"),
    ],
)
def test_a_slip_for_a_declared_name_is_refused(written, declared):
    error = error_for(f"{written} > 5", variables=f"{declared}: 0..9")
    assert f"did you mean '{declared}'?" in error.hint


@pytest.mark.parametrize(
    ("written", "declared"),
    [("wheel_fl", "wheel_rl"), ("timer", "time"), ("speed2", "speed1"), ("left", "lift")],
)
def test_a_name_that_differs_on_purpose_is_read(written, declared):
    assert names(suite_for(f"{written} > 5", variables=f"{declared}: 0..9")) == [written]


def test_undeclared_names_one_slip_apart_are_pointed_out_once():
    result = casewright.generate(predicates=["level > 1", "levle < 5", "levle = 3"])
    assert codes(result) == ["unknown-name"]


def test_one_declaration_can_list_names():
    suite = suite_for("left > right + d(a, b)", variables=["left, right: 10..100", "d(a, b): 1"])
    assert [str(own) for own in suite.decision.types.values()] == [*["int 10..100"] * 2, "int 1..1"]
    write("v.csv", 'name,type\n"left, right",10..100\n')
    [suite] = casewright.generate("v.csv", predicates="left > right").suites
    assert not any(variable.inferred for variable in suite.decision.variables)


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        *((word, ["output"]) for word in ("out", "Output", "OUT (CAN)", "Tx")),
        *((word, []) for word in ("in", "inout", "In/Out", "local", "")),
        ("sideways", ["guess"]),
    ],
)
def test_an_output_is_no_input(direction, expected):
    write("v.csv", f"name,type,direction\nspeed,0..250,in\nwarning,bool,{direction}\n")
    result = casewright.generate("v.csv", predicates=["speed > 30 -> warning", "speed > 9"])
    assert codes(result) == expected
    assert len(result.suites) == 2 - (expected == ["output"])


@pytest.mark.parametrize(
    "predicate",
    ["level > 1 and level < 2", "2 * x = 5", "x > y and x < y + 1", "x % 2 != 0 and x % 2 != 1"],
)
def test_nothing_is_infeasible_for_lack_of_fractions(predicate):
    result = casewright.generate(predicates=predicate)
    [suite] = result.suites
    assert (result.exit_code, suite.having(Status.INFEASIBLE)) == (0, [])
    assert sum("has a fraction" in note for note in suite.notes) == 1


def test_a_gap_between_integers_is_found_unless_they_are_declared():
    write("r.csv", "id,predicate,action,group\nA,temp <= 59,Off,fan\nB,temp >= 60,On,fan\n")
    [gap] = casewright.check("r.csv").findings
    assert (gap.code, gap.severity) == ("gap", "warning")
    assert 59 < gap.witness["temp"] < 60
    assert codes(casewright.check("r.csv", variables="temp: int")) == []
    assert codes(casewright.check("r.csv", write("v.csv", "name,min,max\ntemp,0,99\n"))) == ["gap"]


@pytest.mark.parametrize("criterion", ["pc", "cc", "cacc", "masking"])
def test_cases_are_whole_where_integers_meet_the_same_obligations(criterion):
    relations = ["x > 5", "x < 6", "x >= 6", "x <= 5"]
    compared = 0
    for one, two in itertools.permutations(relations, 2):
        predicate = f"({one} or a) and ({two} or b)"
        declared = suite_for(predicate, criterion, variables="x: int")
        if not declared.having(Status.INFEASIBLE):
            suite, compared = suite_for(predicate, criterion), compared + 1
            assert all(type(case.inputs["x"]) is int for case in suite.cases)
            assert (len(suite.cases), suite.score.percent) == (len(declared.cases), 100)
    assert compared


def test_a_test_may_give_an_undeclared_number_a_fraction():
    result = casewright.assess(predicates="temp > 59", tests=write("t.csv", "temp\n59.5\n59\n"))
    assert (codes(result), result.score.percent) == ([], 100)


IN_PYTHON = {"sqrt": math.sqrt, "floor": math.floor, "ceil": math.ceil, "round": round, "pow": pow}


@pytest.mark.parametrize(
    ("predicate", "declared", "values"),
    [
        ("sqrt(x) > 3", "0..100", "9 10"),
        ("sqrt(x) > 3", "real", "9 9.1"),
        ("sqrt(x) < 1.5", "int", "2 3"),
        ("pow(x, 0.5) >= 1000", "int", "999999 1000000"),
        ("floor(x) > 3", "real", "3.9 4"),
        ("floor(x / 4) >= 2", "int", "7 8"),
        ("ceil(x) >= 3", "real", "2 2.1"),
        ("round(x) >= 3", "real", "2.4 2.6"),
        ("round(x) >= 3", "0.0..5.0 step 0.5", "2 3"),
        ("round(x, 1) >= 2.5", "0.00..10.00 step 0.01", "2.44 2.46"),
        ("pow(x, 2) > 50", "0..", "7 8"),
        ("pow(2, x) > 1000", "0..32", "9 10"),
        ("pow(x, -1) > 0.3", "1..", "3 4"),
    ],
)
def test_functions_are_evaluated_and_tested_at_their_boundaries(predicate, declared, values):
    suite = suite_for(predicate, variables=f"x: {declared}")
    assert values_of(suite, "x") == [(Fraction(value),) for value in values.split()]
    for case in suite.cases:
        assert eval(predicate, IN_PYTHON, dict(case.inputs)) == case.expected["outcome"]


@pytest.mark.parametrize(
    "expression",
    ["floor(x / 3)", "ceil(x / 3)", "round(x / 2)", "round(x / 8, 2)", "pow(x / 2, 3)", "sqrt(x)"],
)
def test_the_solver_and_enumeration_agree_on_functions(expression):
    """A short range is enumerated, and the same values in a long one are left to the solver."""
    for bound in ("-2", "-0.13", "1", "2"):
        options = {"predicate": f"{expression} = {bound} or {expression} > 2", "criterion": "coc"}
        enumerated = suite_for(variables="x: -9..9", **options)
        solved = suite_for(variables="x: int", assume="x >= -9 and x <= 9", **options)
        assert [o.status for o in solved.obligations] == [o.status for o in enumerated.obligations]


def test_a_column_may_give_the_result_of_a_call_in_place_of_its_argument():
    own = "requirement id,case id,expected outcome"
    write("t.csv", "sqrt(x)\n4\n3\n")
    result = casewright.assess(predicates="sqrt(x) > 3", tests="t.csv")
    assert (codes(result), result.score.percent) == ([], 100)
    write("t.csv", f"{own},sqrt(x),x\nP1,T1,true,4,3\n")
    assert codes(casewright.assess(predicates="sqrt(x) > 3", tests="t.csv")) == ["wrong-outcome"]


def test_roots_are_exact():
    result = casewright.check(predicates="sqrt(x) * sqrt(4 * x) = 2 * x", variables="x: 0..50")
    assert "always true" in result.findings[0].message


def test_a_half_that_cannot_be_avoided_gets_a_note():
    suite = suite_for("round(x) = 3", variables="x: {1, 2.5}")
    assert any("half away from zero" in note for note in suite.notes)


@pytest.mark.parametrize(
    ("predicate", "code"),
    [
        ("pow(x, 1.5) > 2", "unsupported"),
        ("pow(2, n) > 2", "unsupported"),
        ("sqrt(x, y) > 2", "syntax"),
        ("pow(pow(x, 64), 64) > 2", "too-large"),
        ("sqrt(a) + sqrt(b) + sqrt(c) + sqrt(d) + sqrt(e) > 2", "too-large"),
    ],
)
def test_a_call_with_no_exact_value_is_refused(predicate, code):
    assert error_for(predicate).code == code


@pytest.mark.parametrize(
    ("predicate", "marked"),
    [
        ("sin(x) > 0 and x < 4", ["sin(x)"]),
        ("valid(zip) and len(zip) = 5", ["valid(zip)", "len(zip)"]),
        ("valid(zip) and x < 4", []),
        ("`sqrt(x)` > 3 and y < 4", []),
    ],
)
def test_another_call_beside_its_arguments_is_marked(predicate, marked):
    notes = [note for note in suite_for(predicate).notes if "must arrange" in note]
    assert [note.split("`")[1] for note in notes] == marked
