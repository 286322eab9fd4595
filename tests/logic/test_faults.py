import random
import re

import pytest

import casewright

from support import suite_for, trees, write

GAS = "gas < stdvalue and time <= pertime"


@pytest.mark.parametrize(("criterion", "count"), [("bor", 7), ("bro", 71)])
def test_the_gas_alarm_kills_every_mix_and_needs_every_case(criterion, count):
    suite = suite_for(GAS, criterion, faults=True)
    mixes = [mutant for mutant in suite.mutants if mutant.kind == f"{criterion}-mix"]
    assert [mutant.status for mutant in mixes] == ["detected"] * count
    assert all(any(mutant in mixes for mutant in lost) for lost in suite.lost_without().values())


def test_cases_are_labelled_by_their_constraints():
    labels = {case.constraint for case in suite_for(GAS, "bro", faults=True).cases}
    assert labels == {"(<,<)", "(<,=)", "(>,<)", "(=,<)", "(<,>)"}


def test_every_class_of_fault_is_injected():
    suite = suite_for("x > 1 and a or not b and c", faults=True)
    assert {mutant.kind for mutant in suite.mutants} == {
        *("operator", "negation", "relation", "constant"),
        *("ENF", "TNF", "TOF", "LOF", "LNF", "LRF", "LIF", "ORF+", "ORF*"),
    }


def as_python(mutant):
    return re.sub(r"(?<![<>!=])=(?!=)", "==", mutant.text.strip("`"))


def test_the_fate_of_each_mix_agrees_with_running_it():
    chance, fates = random.Random(0), set()
    atoms = [atom for atom in trees.COUPLED if "mode" not in atom]
    for _ in range(25):
        tree = trees.random_tree(chance, chance.sample(atoms, 3), ["and", "or"])
        text, everywhere = trees.text(tree), list(trees.all_inputs(tree))
        suite = suite_for(text, "bor", faults=True, variables=trees.DECLARED)
        for mutant in (mutant for mutant in suite.mutants if mutant.kind == "bor-mix"):
            differs = compile(f"({text}) != ({as_python(mutant)})", "mutant", "eval")
            detectors = [case.id for case in suite.cases if eval(differs, dict(case.inputs))]
            assert list(mutant.detected_by) == detectors, (text, mutant)
            equivalent = not any(eval(differs, dict(case)) for case in everywhere)
            assert (mutant.status == "equivalent") == equivalent, (text, mutant)
            assert mutant.witness is None or eval(differs, dict(mutant.witness))
            fates.add(mutant.status)
    assert fates >= {"detected", "equivalent"}


def test_a_test_far_from_the_boundary_misses_the_off_by_one(folder):
    write("t.csv", "x\n0\n100\n")
    [suite] = casewright.assess(predicates="x > 30", tests="t.csv", faults=True).suites
    constants = [mutant for mutant in suite.mutants if mutant.kind == "constant"]
    assert [(mutant.status, mutant.witness) for mutant in constants] == [
        ("undetected", {"x": 31}),
        ("undetected", {"x": 30}),
    ]


def test_a_mutant_that_differs_only_outside_the_range_is_equivalent():
    suite = suite_for("x > 0", faults=True, variables="x: 0..9")
    equivalent = [mutant.text for mutant in suite.mutants if mutant.status == "equivalent"]
    assert equivalent == ["`x > 0` written as `x != 0`"]
