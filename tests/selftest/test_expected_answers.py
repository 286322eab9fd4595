"""The bundled cases are complete, and their answers follow from the definitions."""

import itertools
from collections import Counter

import pytest

from casewright.logic.criteria import CRITERIA
from casewright.selftest.answers import ANSWERS, agrees
from casewright.selftest.cases import load_cases
from casewright.sources.statecharts.descriptor import SOURCE as DIAGRAMS

from support import ROOT
from support.brute_force import Reference, fewest, met

CASES = {case.id: case for case in load_cases()}
RULE = Reference(("or", ("and", "x > 2", "x > 1"), "a"))
ROWS = {(x, a): RULE.row({"x": x, "a": a}) for x in (1, 2, 3) for a in (True, False)}
ON_THE_TRUTH_TABLE = [name for name in CRITERIA if name not in ("bor", "bro")]


def tally(obligations, rows):
    return Counter(
        "covered" if met(witnesses, rows) else "missing" if witnesses else "infeasible"
        for witnesses in obligations
    )


def test_ids_are_unique():
    assert len(CASES) == len(load_cases())


def test_every_criterion_has_a_case():
    asked = {(e.source, e.command, e.options.get("criterion")) for e in CASES.values()}
    assert asked >= set(itertools.product(["requirements"], ["generate", "assess"], CRITERIA))
    assert asked >= set(itertools.product(["diagrams"], ["generate"], DIAGRAMS.own_criteria))


def test_every_source_has_a_case_for_each_of_its_commands():
    asked = {(case.source, case.command) for case in CASES.values()}
    asked |= {(case.source, call[0]) for case in CASES.values() for call in case.before}
    shared = ["generate", "check", "explain"]
    commands = {
        "requirements": [*shared, "assess"],
        "sofl": [*shared, "assess"],
        "diagrams": [*shared, "assess", "export"],
        "python": [*shared, "run", "report", "combine"],
    }
    assert asked == {(source, command) for source in commands for command in commands[source]}


def test_every_answer_is_used_and_is_in_the_manual():
    assert {name for case in CASES.values() for name in case.expected} == set(ANSWERS)
    page = (ROOT / "docs" / "selftest.md").read_text(encoding="utf-8")
    assert [name for name in ANSWERS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("criterion", ON_THE_TRUTH_TABLE)
def test_expected_suites_are_the_smallest_by_brute_force(criterion):
    case, obligations = CASES[f"requirements.{criterion}.generate"], RULE.obligations(criterion)
    assert "(x > 2 and x > 1) or a" in case.files["rule.csv"]
    assert case.expected["size"] == fewest(obligations)
    assert case.expected["tally"] == tally(obligations, set(RULE.rows))
    for inputs in itertools.combinations(ROWS, case.expected["size"]):
        shown = [f"{x},{'FT'[a]}:{'FT'[RULE.p(ROWS[x, a])]}" for x, a in inputs]
        complete = "missing" not in tally(obligations, {ROWS[values] for values in inputs})
        assert agrees(case.expected["rows"], shown) == complete


@pytest.mark.parametrize("criterion", ON_THE_TRUTH_TABLE)
def test_expected_scores_are_those_of_brute_force(criterion):
    case = CASES[f"requirements.{criterion}.assess"]
    cells = (line.split(",") for line in case.files[case.options["tests"]].splitlines()[1:])
    rows = {ROWS[int(x), a == "true"] for x, a in cells}
    assert case.expected["tally"] == tally(RULE.obligations(criterion), rows)
    assert case.expected["tally"]["missing"]
