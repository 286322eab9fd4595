"""Larger machines: what shortening may not cost, and the quick ways against the plain ones."""

import os
import random
import subprocess
import sys
from dataclasses import replace

import pytest

import casewright
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import BddSpace, ResourcesExhausted
from casewright.sources.statecharts.sequences import search, shortest_tours, symbolic_steps
from casewright.sources.statecharts.sequences import test_model as models
from casewright.sources.statecharts.sequences.coverage_items import Taken
from casewright.sources.statecharts.sequences.targets import GuardTarget
from casewright.sources.statecharts.verify.encoding import Encoding

from support.charts import puml, random_machine, system_of

pytestmark = pytest.mark.usefixtures("folder")

GUARDS = ["", "", "[speed > 4 && armed]", "[tries < 2] / tries++", "[tries > 0] / tries = 0"]
DECLARED = "var tries : 0..2 = 0\ninput speed : 0..9\ninput armed : bool\n"


def guarded_ring(states, *more):
    chance, lines = random.Random(states), ["[*] --> S0", *more]
    for state in range(states):
        lines.append(f"S{state} --> S{(state + 1) % states} : next")
        for event in chance.sample("abcd", 3):
            target, guard = chance.randrange(states), chance.choice(GUARDS)
            lines.append(f"S{state} --> S{target} : {event} {guard}")
    return puml(" ;; ".join(lines), ctl=DECLARED)


def complete_length(files):
    [suite] = casewright.generate(*files).suites
    assert {obligation.status for obligation in suite.obligations} == {"covered"}
    return sum(len(case.steps) for case in suite.cases)


def test_shortening_costs_no_obligation_at_any_limit(monkeypatch):
    files, lengths = guarded_ring(14), []
    for seconds in (0, 0.003, 0.01, 0.03, 10):
        monkeypatch.setattr(
            search,
            "shortened",
            lambda *given, limit=seconds: shortest_tours.shortened(*given[:-1], Deadline(limit)),
        )
        lengths.append(complete_length(files))
    assert lengths[-1] < lengths[0] == max(lengths)


@pytest.mark.parametrize("attempts", [1, 3])
@pytest.mark.parametrize("kind", [GuardTarget, Taken])
def test_shortening_keeps_what_a_walk_met_by_luck(monkeypatch, kind, attempts):
    def with_no_targets_of_the_kind(walks, targets, *rest):
        kept = [target for target in targets if not isinstance(target, kind)]
        walks = [[replace(e, meets=e.meets.intersection(kept)) for e in walk] for walk in walks]
        return shortest_tours.shortened(walks, kept, *rest)

    monkeypatch.setattr(search, "shortened", with_no_targets_of_the_kind)
    monkeypatch.setattr(shortest_tours, "_ATTEMPTS", attempts)
    monkeypatch.setattr(search.SequenceSearch, "_still_open", lambda *_: [])
    assert complete_length(guarded_ring(4))


def test_the_walks_stand_if_shortening_meets_another_limit(monkeypatch):
    def exhausted(*_):
        raise ResourcesExhausted("one step has too many outcomes")

    monkeypatch.setattr(shortest_tours, "_neighbours", exhausted)
    stages = []
    run = search.SequenceSearch.run
    monkeypatch.setattr(
        search.SequenceSearch, "run", lambda *a: stages.append(run(*a)) or stages[0]
    )
    assert complete_length(guarded_ring(4))
    assert stages[0].failure is None


def test_the_place_of_a_large_region_in_the_order_changes_no_case(monkeypatch):
    files = guarded_ring(8, "S1 --> S5 : after(2 s)")
    [plain] = casewright.generate(*files).suites
    monkeypatch.setattr(symbolic_steps, "_MANY_STATES", 1)
    [reordered] = casewright.generate(*files).suites
    plain, reordered = (
        [(s.event, s.wait, s.inputs, s.covers) for case in suite.cases for s in case.steps]
        for suite in (plain, reordered)
    )
    assert plain == reordered != []


def test_an_image_that_drops_inputs_early_is_the_plain_one():
    chance, declared = random.Random(0), "var x : 0..2\ninput i : bool\n"
    systems = [system_of(guarded_ring(5, "S1 --> S3 : [speed > 7]", "S2 --> S0 : after(1 s)"))]
    for _ in range(8):
        systems.append(system_of(puml(random_machine(chance, "ab", "c", 1), ctl=declared)))
    for system in systems:
        steps = symbolic_steps.SymbolicSteps(models.TestModel(system, system.charts), Deadline(60))
        starts = steps.resets
        for _ in range(5):
            ends = steps.after(starts)
            assert ends == steps.configurations(steps.passing(starts).last)
            starts = steps.starts(ends)


@pytest.mark.parametrize(("owner", "name"), [(BddSpace, "relation"), (Encoding, "valid")])
def test_variables_come_in_a_fixed_order_where_the_work_depends_on_it(monkeypatch, owner, name):
    method, orders = getattr(owner, name), []
    monkeypatch.setattr(owner, name, lambda *given: orders.append(given[-1]) or method(*given))
    complete_length(guarded_ring(3))
    assert orders
    assert not any(isinstance(order, set | frozenset) for order in orders)


@pytest.mark.slow
def test_the_counted_work_depends_on_no_hash_or_address():
    files = guarded_ring(14, "S1 --> S5 : after(2 s)", "S3 : after(1 s) / tries = 1")
    program = (
        "import sys, casewright; from casewright.runtime import work\n"
        "counters, make = [], work.WorkCounter\n"
        "work.WorkCounter = lambda: counters.append(make()) or counters[-1]\n"
        "casewright.generate(*sys.argv[1:])\n"
        "print(sum(counter.microseconds for counter in counters))"
    )
    command = [sys.executable, "-c", program, *map(str, files)]
    first, second = (
        int(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}))
        for seed in "12"
    )
    assert first == second > 0
