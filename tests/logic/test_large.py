"""Predicates with too many conditions for a truth table, and searches that run out of time."""

import random

import pytest

import casewright

from support import ROOT, suite_for, trees


def singular(size, seed=0):
    return trees.random_tree(random.Random(seed), [f"v{at}" for at in range(size)], ["and", "or"])


def needed(tree):
    """The true and the false cases that masking needs, by the sum-and-maximum rule."""
    if isinstance(tree, str):
        return 1, 1
    if tree[0] == "not":
        return needed(tree[1])[::-1]
    (t, f), (u, g) = needed(tree[1]), needed(tree[2])
    return (max(t, u), f + g) if tree[0] == "and" else (t + u, max(f, g))


@pytest.mark.parametrize("criterion", ["mcdc", "unique-cause", "racc"])
def test_a_hundred_singular_conditions_get_a_pair_each(criterion):
    tree = singular(100)
    suite = suite_for(trees.text(tree), criterion)
    assert len(suite.cases) == suite.lower_bound == 101
    inputs = {case.id: case.inputs for case in suite.cases}
    for at, obligation in enumerate(suite.obligations):
        one, two = (inputs[id] for id in obligation.cases)
        assert trees.holds(tree, one) != trees.holds(tree, two)
        assert [name for name in one if one[name] != two[name]] == [f"v{at}"]


@pytest.mark.parametrize("criterion", ["masking", "gacc", "cacc", "bor"])
def test_point_criteria_are_minimal_on_a_large_singular_predicate(criterion):
    tree = singular(60, seed=3)
    suite = suite_for(trees.text(tree), criterion, time_limit=60)
    assert len(suite.cases) == suite.lower_bound == sum(needed(tree))


@pytest.mark.parametrize("criterion", ["mcdc", "racc"])
def test_a_large_coupled_predicate_is_minimal(criterion):
    text = " or ".join(f"(mode = M{n} and x{n} > 0 and x{n} < 9 and ok{n})" for n in range(6))
    suite = suite_for(text, criterion, time_limit=60)
    assert suite.minimal
    assert {obligation.status for obligation in suite.obligations} == {"covered"}


def test_a_search_cut_short_gives_a_whole_suite_and_an_honest_bound():
    result = casewright.generate(
        ROOT / "examples" / "tcas.csv", criterion="mnfp", only="12", time_limit=2
    )
    [suite] = result.suites
    assert suite.lower_bound <= 33 <= len(suite.cases) + 1
    assert not suite.having("undecided")
    assert result.exit_code == 0


def test_a_timeout_proves_nothing():
    cubes = "x*x*x + y*y*y = z*z*z + 33 and w > 0"
    result = casewright.generate(predicates=cubes, time_limit=2)
    [suite] = result.suites
    assert {obligation.status for obligation in suite.obligations} == {"undecided"}
    assert not suite.minimal
    assert result.exit_code == 3


@pytest.mark.parametrize("criterion", ["mcdc", "racc", "masking", "bro"])
def test_no_time_at_all_rules_nothing_out(criterion):
    suite = suite_for("x + y > 3 and (x - y < 2 or b)", criterion, time_limit=1e-9)
    assert {obligation.status for obligation in suite.obligations} == {"undecided"}


def test_a_large_set_of_numbers_is_not_tried_one_by_one():
    codes = ", ".join(map(str, range(0, 14_000, 7)))
    suite = suite_for("code in KNOWN and on", variables=f"KNOWN: {{{codes}}}", faults=True)
    assert (len(suite.cases), suite.score.percent) == (3, 100)
    assert "set of more than 16" in suite.notes[-1]
