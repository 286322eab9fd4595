"""The Karnaugh map beside a suite is drawn as the one that `explain` works out in full."""

import pytest

import casewright
from casewright.logic.explain import karnaugh_map

from support import BRAKES


def drawn(map):
    cells = {values: (row.outcome, row.feasible) for values, row in map.cells.items()}
    terms = [(term.id, term.text, term.pattern) for term in map.implicants]
    return map.labels, map.clauses, map.rows, map.columns, cells, terms


@pytest.mark.parametrize(
    "predicate",
    [
        None,
        "a and b or not a and c",
        "x > 5 and x < 3 or y = ON and y = OFF or z",
        "x / y > 2 or y = 0 or x + y > 3 and x < 0",
    ],
)
def test_the_map_of_a_suite_agrees_with_that_of_explain(predicate):
    result = (
        casewright.explain(predicates=[predicate]) if predicate else casewright.explain(*BRAKES)
    )
    explained = [each for each in result.explanations if each.map]
    assert explained
    for each in explained:
        assert drawn(karnaugh_map(each.decision, seconds=10)) == drawn(each.map)
