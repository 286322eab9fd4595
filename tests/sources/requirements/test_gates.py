"""A threshold is met only on evidence."""

import pytest

import casewright

from support import codes, run, write

pytestmark = pytest.mark.usefixtures("folder")

RULES = "id,predicate,action\nR1,hot,Open vent\nR2,wet,Close vent\nR3,smoke,Open vent\n"
UNKNOWN = "which no requirement asks for; for no action, write 'none'"


def assessed(table, rules=RULES, **options):
    write("r.csv", rules)
    return casewright.assess("r.csv", tests=write("t.csv", table), **options)


@pytest.mark.parametrize(
    ("row", "mistake"),
    [
        ("R1,1,,,open vent.", None),
        ("R1,1,1,,Close vent; Open vent", None),
        ("R1,0,,,nothing", None),
        ("R1,0,1,,Close vent", None),
        ("R1,0,,1,Open vent", None),
        ("R1,1,,,Close vent", "but the action is 'Open vent'"),
        ("R1,0,,,Open vent", "but R1 and R3 do not apply"),
        ("R1,0,,,Vent stays shut", None),
        ("R1,1,,,OPENVENT", None),
        ("R1,1,,,none", "but the action is 'Open vent'"),
        ("R1,0,,,Opne vent", UNKNOWN),
        ("R1,1,,,Open vent; explode", UNKNOWN),
        (",0,0,0,explode", UNKNOWN),
        (",1,0,0,none", "but the action is 'Open vent'"),
        ("R1,0,0,,Close vent", "but R2 does not apply"),
        (",1,1,0,Open vent", None),
        (",0,0,1,Open vent", None),
        (",0,0,0,nothing", None),
        (",1,0,0,Sound horn", "but the action is 'Open vent'"),
        (",0,0,0,Open vent", "but R1 and R3 do not apply"),
        (",1,0,0,Open vent; Close vent", "but R2 does not apply"),
    ],
)
def test_a_wrong_action_is_an_error_and_earns_nothing(row, mistake):
    result = assessed(f"requirement,hot,wet,smoke,expected action\n{row}\n", criterion="pc")
    assert [found.message.partition(", ")[2] for found in result.findings] == [mistake] * bool(
        mistake
    )
    assert (result.exit_code, result.score.covered > 0) == ((1, False) if mistake else (0, True))


@pytest.mark.parametrize(
    ("row", "expected", "covered"),
    [
        ("1,1,1,true", [], 3),
        ("0,0,0,false", [], 3),
        ("1,1,1,false", ["wrong-outcome"], 0),
        ("1,0,1,true", ["ambiguous"], 0),
        ("1,1,1,perhaps", ["value"], 0),
        ("1,0,1,", [], 3),
    ],
)
def test_a_row_of_several_requirements_is_checked_or_refused(row, expected, covered):
    result = assessed(f"hot,wet,smoke,expected\n{row}\n", criterion="pc")
    assert (codes(result), result.score.covered) == (expected, covered)


@pytest.mark.parametrize("heading", ["Then", "Action", "Exp. action", "Expected result"])
def test_actions_are_checked_under_other_headings(heading):
    rules = "id,predicate,action\nR1,hot,Open vent; Beep\n"
    result = assessed(f'hot,{heading}\n1,"Beep, open vent"\n0,Beep\n', rules)
    assert [(found.code, found.place.line) for found in result.findings] == [("wrong-outcome", 3)]


def test_a_column_of_what_the_tester_does_is_no_expectation():
    assert codes(assessed("requirement,hot,Action\nR1,1,Heat the rig\n", only="R1")) == []


def test_choosing_one_requirement_does_not_settle_an_ambiguous_row():
    assert codes(assessed("hot,wet,smoke,expected\n1,0,1,false\n", only="R1")) == ["ambiguous"]


@pytest.mark.parametrize(
    ("predicate", "severity"),
    [("speed > 300", "error"), ("speed >= 0", "error"), ("mode = ON and mode = OFF", "warning")],
)
def test_a_constant_predicate_is_reported_as_check_does_and_fails_the_gate(predicate, severity):
    options = {"predicates": ["speed > 30", predicate], "variables": "speed: 0..250"}
    write("t.csv", "speed,mode\n31,ON\n30,OFF\n")
    [finding] = casewright.check(**options).findings
    assert (finding.code, finding.severity) == ("constant", severity)
    assert casewright.generate(**options).findings == (finding,)
    result = casewright.assess(tests="t.csv", fail_under=0, **options)
    assert (result.findings, result.exit_code) == ((finding,), 1)


@pytest.mark.parametrize(("predicate", "rows"), [("x > 1", ""), ("x > 1", "500\n"), ("true", "")])
def test_no_threshold_is_met_without_a_test_that_counts(predicate, rows):
    write("t.csv", f"requirement id,case id,expected outcome,x\n{rows and 'P1,T,,'}{rows}")
    arguments = ["assess", "-e", predicate, "--var", "x: 0..9", "t.csv"]
    assert run(*arguments).exit_code == 0
    gated = run(*arguments, "--fail-under", 0)
    assert gated.exit_code == 1
    assert "no test counts" in gated.stdout
