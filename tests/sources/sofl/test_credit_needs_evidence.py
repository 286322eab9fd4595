"""A suite, and a threshold on its score, rest on evidence alone."""

import pytest

import casewright
from casewright.runtime.deadline import CUT_SHORT
from casewright.solve.smt import StructuredProblem

from support import codes, write
from support.sofl import process

pytestmark = pytest.mark.usefixtures("folder")


def assess_code(text, code="def P(x):\n    return -5\n", **options):
    write("code_under_test.py", code)
    return casewright.assess(process(text), against="code_under_test", **options)


@pytest.mark.parametrize(
    "conditions",
    ["pre the door is shut\npost y = x + 1", "post y < 0 and y is the right fee", "pre x > 0"],
)
def test_a_case_that_was_not_run_or_not_judged_earns_nothing(conditions):
    result = assess_code(f"(x: nat) y: int\n{conditions}", fail_under=0)
    assert result.score.covered == 0 < result.score.total
    assert {case.verdict for case in result.suites[0].cases} == {"skipped"}
    assert result.exit_code == 1


def test_without_a_threshold_it_is_undecided_and_detects_no_mutant():
    text = "(x: nat) y: int\npre the door is shut\npost x > 3 and y = 1 or x <= 3 and y = 2"
    result = assess_code(text, faults=True)
    assert result.exit_code == 3
    assert {mutant.status for mutant in result.suites[0].mutants} <= {"undetected", "equivalent"}


def test_code_that_cannot_be_called_earns_nothing():
    result = assess_code("(x: nat) y: int post y = x", code="")
    assert (result.exit_code, result.score.covered) == (2, 0)


def test_a_case_that_breaks_the_precondition_is_not_run_and_earns_nothing():
    result = assess_code("(x: int) y: int pre x > 0 post y = -5", invalid=True)
    assert [obligation.id for obligation in result.suites[0].having("missing")] == ["pre1"]
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("conditions", "code"),
    [
        ("post (x <= 18 => y = 5) and (x >= 18 => y = 9)", "overlap"),
        ("FSF: x <= 18 && y = 5 || x >= 18 && y = 9", "overlap"),
        ("post y = 1 and (x > 5 => y = 2)", "infeasible"),
        (
            "post (x < 3 => y <> 1) and (x > 1 => y <> 2) and (x < 9 => y inset {1, 2})",
            "infeasible",
        ),
        ("post x > 0 and y = 1 or x < 0 and y = 2", "dead"),
        ("pre x > 5 and x < 3 post y = x", "dead"),
    ],
)
def test_generate_and_assess_report_a_contradiction_as_check_does(conditions, code):
    file = process(f"(x: nat) y: nat\n{conditions}")
    checked = {
        (finding.code, finding.severity, finding.message)
        for finding in casewright.check(file).findings
    }
    tests = write("tests.csv", "x\n30\n")
    for result in casewright.generate(file), casewright.assess(file, tests=tests, fail_under=0):
        found = {(finding.code, finding.severity, finding.message) for finding in result.findings}
        assert found <= checked
        assert (code, "error") in {finding[:2] for finding in found}
        assert result.exit_code == 1


def test_overlapping_scenarios_that_agree_are_no_fault():
    file = process("(x: nat) y: nat post (x <= 18 => y > 5) and (x >= 18 => y < 9)")
    assert codes(casewright.generate(file)) == []


def test_a_dead_scenario_beside_prose_fails_the_gate():
    file = process("(x: nat) y: nat FSF: x > 0 && y is the fee || x < 0 && y = 2")
    tests = write("tests.csv", "x\n1\n")
    assert casewright.assess(file, tests=tests).exit_code == 0
    assert casewright.assess(file, tests=tests, fail_under=0).exit_code == 1


def test_a_row_is_wrong_where_no_result_is_allowed():
    tests = write("tests.csv", "x,expected y\n1,1\n2,1\n")
    result = casewright.assess(process("(x: nat) y: nat post y = x - 1"), tests=tests, fail_under=0)
    assert [finding.code for finding in result.findings] == ["wrong-outcome"]
    assert result.exit_code == 1


def test_no_proof_rests_on_an_undeclared_number_being_whole():
    file = process("() y: nat FSF: temp > 59 and temp < 60 && y = 1 || others && y = 2")
    [suite] = casewright.generate(file).suites
    assert suite.score.percent == 100
    assert any("`temp` has a fraction" in note for note in suite.notes)
    [suite] = casewright.generate(file, variables="temp: int").suites
    assert [obligation.id for obligation in suite.having("infeasible")] == ["s1"]
    file = process("() y: nat FSF: temp <= 59 && y = 1 || temp >= 60 && y = 2")
    [gap] = casewright.check(file).findings
    assert 59 < gap.witness["temp"] < 60


def test_nor_does_one_about_a_lone_predicate():
    [suite] = casewright.generate(predicates="t > 59 and t < 60", syntax="sofl").suites
    assert not suite.having("infeasible")
    [suite] = casewright.generate(predicates="card(s) > 1 and t > 59", syntax="sofl").suites
    assert {case.inputs["t"] for case in suite.cases} == {59, 60}


def test_nor_does_one_about_a_masked_condition():
    file = process("(a: bool) r: int post (t <= 59 or t >= 60) and a and r = 1 or not a and r = 2")
    [suite] = casewright.generate(file).suites
    assert {obligation.status for obligation in suite.obligations} == {"covered"}
    assert sum(case.inputs["t"] % 1 != 0 for case in suite.cases) == 1


@pytest.mark.parametrize(
    ("conditions", "if_undeclared", "if_whole"),
    [
        ("post t < 60 and r = 1 or t > 59 and r = 2", ["overlap"], []),
        ("post t > 59 and t < 60 and r = 1 or (t <= 59 or t >= 60) and r = 2", [], ["dead"]),
        ("pre t > 59 and t < 60 post r = 1", [], ["dead"]),
    ],
)
def test_nor_does_a_check(conditions, if_undeclared, if_whole):
    file = process(f"() r: int {conditions}")
    for variables, expected in ((), if_undeclared), ("t: int", if_whole):
        assert [
            finding.code for finding in casewright.check(file, variables=variables).findings
        ] == expected


@pytest.mark.parametrize("use", ["t inset s", "floor(t) = 59", "t notin {1, 2}", "t ** 2 > 0"])
def test_an_operator_that_takes_fractions_leaves_them_possible(use):
    predicate = f"t > 59 and t < 60 and {use}"
    [suite] = casewright.generate(predicates=predicate, syntax="sofl").suites
    assert any(59 < case.inputs["t"] < 60 for case in suite.cases)


@pytest.mark.parametrize(
    "use", ["t mod 2 = 0", "(t + 1) div 2 > 3", "2 inset {1, ..., t}", "2 ** t > 3", "half(t) > 3"]
)
def test_one_that_is_undefined_on_fractions_shows_an_integer(use):
    text = (
        f"module M; process P() r: int pre t > 0 and t < 9 and {use} post r = 1 end_process; "
        "function half(n: int): int == n div 2 end_function; end_module;"
    )
    [suite] = casewright.generate(write("whole.sofl", text)).suites
    assert [*map(str, suite.decision.variables)] == ["t: int (inferred)"]


def test_cases_are_whole_where_whole_numbers_will_do():
    file = process("() r: int post 2 * t > 5 and k inset s and r = 1 or 2 * t <= 5 and r = 2")
    [suite] = casewright.generate(file).suites
    values = (
        n
        for case in suite.cases
        for n in (case.inputs["t"], case.inputs["k"], *case.inputs["s"].items)
    )
    assert {*map(type, values)} == {int}


def test_values_that_time_left_untidy_get_a_note(monkeypatch):
    file, tidy = process("(s: set of nat) y: nat0 post y = card(s)"), StructuredProblem.simplify

    def too_late(problem, constraints, found, deadline, **options):
        deadline.expire()
        return tidy(problem, constraints, found, deadline, **options)

    assert casewright.generate(file, time_limit=60).suites[0].notes == ()
    monkeypatch.setattr(StructuredProblem, "simplify", too_late)
    assert casewright.generate(file, time_limit=60).suites[0].notes == (CUT_SHORT,)


def test_choices_in_calls_that_lie_too_deep_get_a_note():
    calls = "".join(f"function f{n}(x: int): int == f{n + 1}(x) end_function;\n" for n in range(3))
    last = "function f3(x: int): int == if x > 7 then 1 else 2 end_function;"
    text = (
        f"module M; process P(x: int) y: int post y = f0(x) end_process; {calls}{last} end_module;"
    )
    [suite] = casewright.generate(write("deep.sofl", text)).suites
    assert suite.notes == ("Choices that lie more than 3 calls deep have no cases.",)
