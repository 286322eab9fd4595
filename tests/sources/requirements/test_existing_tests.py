"""Tables of tests, as people write them."""

import pytest

import casewright

from support import codes, run, write, write_workbook

pytestmark = pytest.mark.usefixtures("folder")


def assessed(table, predicate="speed > 30 and armed", **options):
    return casewright.assess(predicates=predicate, tests=write("t.csv", table), **options)


@pytest.mark.parametrize(
    "table",
    [
        "speed,armed\n31,true\n30,true\n31,false\n",
        "Brake tests\n\nArmed;Speed (km/h);Note\nYES;31;a\nyes;30,0;b\n\nNo;31;c\n",
        "id,speed,armed,expected\nA,31,1,T\nB,30,1,F\n# spare\nC,31,0,\n",
        "id,speed,armed\nP1,３１,on\nP1,30,on\nP1,31,off\n",
    ],
)
def test_spelling_makes_no_difference(table):
    result = assessed(table)
    assert (result.score.percent, codes(result)) == (100, [])


def test_a_workbook_with_native_values():
    write_workbook("t.xlsx", Tests=[["speed", "armed"], [31, True], [30.0, True], [31, False]])
    result = casewright.assess(predicates="speed > 30 and armed", tests="t.xlsx")
    assert result.score.percent == 100


def test_a_row_with_the_wrong_outcome_is_an_error_and_earns_nothing():
    result = assessed("case,speed,armed,expected\nA,31,true,true\nB,30,true,true\n")
    [finding] = result.findings
    assert (finding.code, finding.place.line, result.exit_code) == ("wrong-outcome", 3, 1)
    assert result.score.covered == 0


@pytest.mark.parametrize("options", [{"variables": "speed: 0..250"}, {"assume": "speed <= 250"}])
def test_an_impossible_row_earns_nothing(options):
    result = assessed("speed,armed\n999,true\n30,true\n", **options)
    assert (codes(result), result.score.covered) == (["outside"], 0)


def test_every_bad_cell_is_named_and_the_rest_is_scored():
    result = assessed("speed,armed\nfast,true\n31,-\n31,true\n30,true\n")
    assert [diagnostic.place.cell for diagnostic in result.diagnostics] == ["A2", "B3"]
    assert (result.exit_code, result.score.covered) == (2, 1)


def test_tests_that_cannot_be_read_give_no_score():
    result = assessed("this,that\n1,2\n")
    assert (codes(result), result.suites) == (["header"], ())


def test_the_threshold_is_not_reached_by_rounding():
    table = "speed,armed\n31,true\n30,true\n"
    assert assessed(table, fail_under=50).exit_code == 0
    assert assessed(table, fail_under=50.01).exit_code == 1


def test_new_ids_go_on_from_those_kept():
    write("t.csv", "case id,a,b\nP1-7,true,true\nmine,true,true\n")
    [suite] = casewright.generate(predicates="a and b", keep="t.csv").suites
    assert [case.id for case in suite.cases] == ["P1-7", "mine", "P1-8", "P1-9"]


def test_the_kept_file_is_never_overwritten(folder):
    write("t.csv", "a\ntrue\n")
    assert run("generate", "-e", "a", "--keep", "t.csv", "-o", "t.csv").exit_code == 2
    assert (folder / "t.csv").read_text() == "a\ntrue\n"
