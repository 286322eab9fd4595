"""Proofs and cases of random functions over 8-bit inputs, against every run that they have."""

import itertools
import re
from collections import Counter

import pytest

import casewright
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.proofs import Prover

from support import SCALE
from support.c_programs import needs_cc
from support.small_c_functions import (
    RandomFunction,
    every_vector,
    recording_text,
    vectors_printed_by,
)

pytestmark = needs_cc
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 2 * SCALE))]


def written(folder, seed, count):
    functions = [RandomFunction(f"f{n}", f"{seed} {n}") for n in range(count)]
    (source := folder / "random.c").write_text("".join(each.text for each in functions))
    return functions, source


def has(vectors, partial):
    return any(re.match(partial.replace("-", "."), vector) for vector in vectors)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_vector_that_some_run_shows_is_proved_impossible(tmp_path, seed):
    functions, source = written(tmp_path, seed, 3)
    possible, unit = every_vector(functions, tmp_path), read_unit(source)
    prover, impossible = Prover(unit, 2), Counter()
    for function in unit.functions.values():
        for number, decision in enumerate(function.decisions):
            line = function.line + function.text.count("\n", 0, decision.span.start)
            for marks in itertools.product("-TF", repeat=len(decision.conditions)):
                reason = prover.against_vector(function.name, number, vector := "".join(marks))
                if has(possible[line], vector):
                    assert not reason, f"line {line}, {vector}"
                elif vector.strip("-"):
                    impossible[bool(reason)] += 1
    assert impossible[True] > impossible[False]


@pytest.mark.parametrize("seed", SEEDS)
def test_covered_is_what_the_written_tests_show_and_infeasible_what_no_run_does(tmp_path, seed):
    functions, source = written(tmp_path, f"cases {seed}", 2)
    possible = every_vector(functions, tmp_path)
    result = casewright.generate(source, criterion="cc", time_limit=2)
    casewright.write(result, tests := tmp_path / "tests.c")
    source.write_text(recording_text(functions))
    shown, statuses = vectors_printed_by(tests), Counter()
    assert not result.findings
    for obligation in (each for suite in result.suites for each in suite.obligations):
        if match := re.fullmatch(r"(\d+):\d+\.c(\d)\.(true|false)", obligation.id):
            line, outcome = int(match[1]), "-" * (int(match[2]) - 1) + match[3][0].upper()
            statuses[obligation.status] += 1
            assert has(shown[line], outcome) == (obligation.status == "covered"), obligation
            assert has(possible[line], outcome) <= (obligation.status != "infeasible"), obligation
    assert statuses["undecided"] <= statuses.total() // 5 < statuses["covered"]
