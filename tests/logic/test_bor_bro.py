"""BOR and BRO suites kill every mutant that they promise to."""

import itertools
import random
import re

import pytest

from support import SCALE, suite_for, trees, values_of

RELATIONS = ("<", "<=", "==", "!=", ">=", ">")
ALARM = "gas < stdvalue ∧ time ≤ pertime"


def mixes(tree, *, relations, negations=True):
    """Every tree of the same shape, with the number of faults in it."""
    if isinstance(tree, str):
        forms = [(tree, 0)]
        if relations and (found := re.fullmatch(r"([^']+) (<=?|>=?|==|!=) ([^']+)", tree)):
            forms += [(f"{found[1]} {r} {found[3]}", 1) for r in RELATIONS if r != found[2]]
    elif tree[0] == "not":
        return [
            (("not", t), n) for t, n in mixes(tree[1], relations=relations, negations=negations)
        ]
    else:
        sides = [mixes(part, relations=relations, negations=negations) for part in tree[1:]]
        forms = [
            ((kind, a, b), m + n + (kind != tree[0]))
            for (a, m), (b, n) in itertools.product(*sides)
            for kind in {"and", "or", tree[0]}
            if kind == tree[0] or tree[0] in ("and", "or", "xor")
        ]
    return forms + [(("not", form), n + 1) for form, n in forms if negations]


def differs(tree, mutant, rows):
    def value(mutant, row):
        return trees.holds(mutant, trees.truth_of(mutant, row))

    return any(value(tree, row) != value(mutant, row) for row in rows)


@pytest.mark.parametrize(
    ("criterion", "size", "count"), [("bor", 4, 3 * SCALE), ("bor", 5, 1), ("bro", 3, 2)]
)
def test_a_singular_predicate_kills_any_mix_of_faults(criterion, size, count):
    chance = random.Random(size)
    for _ in range(count):
        leaves = [f"v{at} {chance.choice(RELATIONS)} 0" for at in range(size)]
        tree = trees.random_tree(chance, leaves, ["and", "or"])
        suite = suite_for(trees.text(tree), criterion)
        assert "any mix" in suite.notes[0]
        rows = [case.inputs for case in suite.cases]
        names = [f"v{at}" for at in range(size)]
        everything = [
            dict(zip(names, values, strict=True))
            for values in itertools.product((-1, 0, 1), repeat=size)
        ]
        mutants = [mutant for mutant, _ in mixes(tree, relations=criterion == "bro")]
        for mutant in chance.sample(mutants, min(len(mutants), 1500)):
            assert differs(tree, mutant, rows) or not differs(tree, mutant, everything), mutant


@pytest.mark.parametrize("criterion", ["bor", "bro"])
def test_any_other_predicate_kills_each_single_fault(criterion):
    chance = random.Random(criterion)
    for _ in range(25):
        leaves = chance.choices(trees.COUPLED, k=3)
        tree = trees.random_tree(chance, leaves, ["and", "or", "and", "or", "xor"])
        suite = suite_for(trees.text(tree), criterion, variables=trees.DECLARED)
        rows, everything = [case.inputs for case in suite.cases], list(trees.all_inputs(tree))
        for mutant, faults in mixes(tree, relations=criterion == "bro"):
            if faults == 1:
                assert differs(tree, mutant, rows) or not differs(tree, mutant, everything), mutant


@pytest.mark.parametrize(
    ("predicate", "reason"),
    [
        ("a and b or a and c", "occurs more than once"),
        ("x > 5 and x > 3", "cannot be met"),
        ("a xor b", "other than"),
    ],
)
def test_the_note_says_why_the_full_guarantee_is_lost(predicate, reason):
    [note] = suite_for(predicate, "bor").notes
    assert "single faults only" in note
    assert reason in note


def test_gas_alarm_bor_kills_seven_mutants_and_needs_every_case():
    suite = suite_for(ALARM, "bor")
    assert [obligation.id for obligation in suite.obligations] == ["(t,t)", "(f,t)", "(t,f)"]
    tree = ("and", "gas < stdvalue", "time <= pertime")
    left, right = ([leaf, ("not", leaf)] for leaf in tree[1:])
    mutants = set(itertools.product(("and", "or"), left, right)) - {tree}
    rows = [case.inputs for case in suite.cases]
    assert len(mutants) == 7
    assert all(differs(tree, mutant, rows) for mutant in mutants)
    for fewer in itertools.combinations(rows, 2):
        assert not all(differs(tree, mutant, fewer) for mutant in mutants)


def test_gas_alarm_bro_kills_seventy_one_mutants():
    suite = suite_for(ALARM, "bro")
    assert {obligation.id for obligation in suite.obligations} == {
        "(<,<)",
        "(<,=)",
        "(>,<)",
        "(=,<)",
        "(<,>)",
    }
    tree = ("and", "gas < stdvalue", "time <= pertime")
    mutants = [mutant for mutant, faults in mixes(tree, relations=True, negations=False) if faults]
    assert len(mutants) == 71
    assert all(differs(tree, mutant, [case.inputs for case in suite.cases]) for mutant in mutants)
    gaps = [(g - s, t - p) for g, s, t, p in values_of(suite, "gas", "stdvalue", "time", "pertime")]
    assert sorted(gaps) == [(-1, -1), (-1, 0), (-1, 1), (0, -1), (1, -1)]
