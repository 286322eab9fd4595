import itertools
import random

import pytest

import casewright

from support import brute_force, trees


def explained(predicate, **options):
    [explanation] = casewright.explain(predicates=predicate, **options).explanations
    return explanation


def row_of(letters):
    return tuple(letter == "T" for letter in letters)


def test_the_truth_table_agrees_with_brute_force():
    chance = random.Random(0)
    for _ in range(60):
        tree = trees.small_tree(chance, trees.COUPLED)
        reference = brute_force.Reference(tree)
        explanation = explained(trees.text(tree), variables=trees.DECLARED)
        assert len(explanation.table) == 2**reference.width
        for ours in explanation.table:
            row = row_of(ours.values)
            assert (ours.outcome, ours.feasible) == (reference.p(row), row in reference.rows)
            assert bool(ours.reason) != ours.feasible
            active = [n for at, n in enumerate(explanation.labels) if reference.active(row, at)]
            assert list(ours.determining) == active


def test_normal_forms_and_points_agree_with_brute_force():
    chance = random.Random(1)
    for _ in range(60):
        tree = trees.small_tree(chance, trees.FLAGS)
        reference, explanation = brute_force.Reference(tree), explained(trees.text(tree))
        terms = [
            frozenset((at, mark == "T") for at, mark in enumerate(implicant.pattern) if mark != "-")
            for implicant in explanation.implicants
        ]
        assert set(terms) in map(set, brute_force.minimal_dnfs(reference.p, reference.width))
        for term, ours in zip(terms, explanation.implicants, strict=True):
            true = [row for row in reference.rows if brute_force.term_holds(term, row)]
            unique = {r for r in true if not brute_force.dnf_holds(set(terms) - {term}, r)}
            assert set(map(row_of, ours.unique_true)) == unique
            for (at, _), points in zip(sorted(term), ours.near_false.values(), strict=True):
                flipped = {brute_force.flip(row, at) for row in true}
                assert set(map(row_of, points)) == {r for r in flipped if not reference.p(r)}
        for row in reference.rows:
            names = reference.truth(row) | {"true": True, "false": False}
            assert eval(explanation.negation, names) != reference.p(row)


def test_terms_that_are_redundant_or_not_prime_are_named():
    assert explained("ab + a'c + bc", syntax="algebra").remarks == (
        "`b and c` is redundant: the other terms cover it.",
    )
    assert explained("a + a'b", syntax="algebra").remarks == (
        "`not a and b` is not prime: `not a` can be left out.",
    )


@pytest.mark.parametrize("count", range(1, 8))
def test_a_map_has_two_to_six_clauses_and_neighbours_that_differ_in_one(count):
    map = explained(" or ".join("abcdefg"[:count])).map
    assert bool(map) == (2 <= count <= 6)
    for codes in (map.rows, map.columns) if map else ():
        for one, two in itertools.pairwise([*codes, codes[0]]):
            assert sum(a != b for a, b in zip(one, two, strict=True)) == 1


def test_the_root_of_the_tree_has_the_gas_alarms_sets():
    root = explained("gas < stdvalue and time <= pertime").tree[0]
    assert (set(root.true), set(root.false)) == ({"(<,<)", "(<,=)"}, {"(>,<)", "(=,<)", "(<,>)"})
