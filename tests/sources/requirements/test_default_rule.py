"""`otherwise` is the rest of its group."""

import pytest

import casewright

from support import codes, values_of, write

pytestmark = pytest.mark.usefixtures("folder")


def rules(*rows):
    return write("r.csv", "\n".join(["id,predicate,action,group,assume", *rows]))


@pytest.mark.parametrize("word", ["otherwise", "ELSE", "Default:", "(otherwise)"])
def test_it_applies_where_no_other_rule_does(word):
    table = rules(f"C,{word},Low,Fan", "A,temp > 90,High,fan", "X,armed,Beep,alarm")
    [suite] = casewright.generate(table, only="C").suites
    outcomes = {case.inputs["temp"]: case.expected for case in suite.cases}
    assert outcomes == {90: {"outcome": True, "action": "Low"}, 91: {"outcome": False}}
    assert codes(casewright.check(table, only="fan")) == []


def test_it_applies_outside_the_assumption_of_another_rule():
    table = rules("A,temp > 90,High,fan,running", "B,otherwise,Low,fan")
    [suite] = casewright.generate(table, only="B").suites
    assert values_of(suite, "running", "temp") == [(False, 91), (True, 90), (True, 91)]
    assert codes(casewright.check(table)) == []


def test_its_conditions_are_not_called_dead():
    table = rules("A,t > 90,On,g", "B,t > 60,On,g", "C,otherwise,Off,g")
    assert codes(casewright.check(table)) == []


def test_one_that_is_never_reached_is_only_a_warning():
    result = casewright.check(rules("A,hot,On,g", "B,not hot,Off,g", "C,otherwise,Fail,g"))
    assert (codes(result), result.exit_code) == (["dead"], 0)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["A,hot,On", "B,otherwise,Off"], ["row"]),
        (["B,otherwise,Off,g", "C,else,On,g"], ["duplicate", "duplicate"]),
        (["A,hot and,On,g", "B,otherwise,Off,g"], ["syntax", "skipped"]),
        (["A,hot + (1 > 2) > 1,On,g", "B,otherwise,Off,g"], ["type", "skipped"]),
        (["A,x in {1, 2},On,g,hot", "B,otherwise,Off,g"], ["row", "skipped"]),
    ],
)
def test_it_is_refused_where_the_rest_is_not_known(rows, expected):
    result = casewright.generate(rules(*rows))
    assert codes(result) == expected
    assert "B" not in result.subjects


def test_an_error_in_another_group_does_not_cost_it():
    result = casewright.generate(rules("X,a and,Go,h", "A,hot,On,g", "B,otherwise,Off,g"))
    assert result.subjects == ("A", "B")


def test_a_declared_flag_of_that_name_is_a_variable():
    [suite] = casewright.generate(predicates="default", variables="default: bool").suites
    assert values_of(suite, "default") == [(False,), (True,)]
