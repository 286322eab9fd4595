"""Random timed machines: verdicts and worst-case delays against plain enumeration over ticks."""

import math
import random

import pytest

import casewright
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

from support import SCALE
from support.charts import calculate_by_bits, puml
from support.timed_machines import Scope, TickGraph, TimedMachines, TooManyStates

pytestmark = pytest.mark.usefixtures("folder")

SEEDS = range(2 * SCALE)
DURATIONS = [[1, 2, 3], [2, 3, 5], [2, 4, 6], [1, 2, 40], [2, 3, 37]]


def random_predicate(source, machines, graph):
    state, other, x = *source.choices(machines.states, k=2), source.randrange(3)
    text, test = source.choice(
        [
            *[(state.name, lambda now: state in now.active)] * 4,
            (f"not {state.name}", lambda now: state not in now.active),
            (f"x = {x}", lambda now: now.x == x),
            (f"{state.name} and {other.name}", lambda now: {state, other} <= now.active),
        ]
    )
    return f"({text})", graph.where(test)


def random_property(source, machines, graph):
    """Its text, whether it holds, and the milliseconds of its worst case if it has one."""
    (p, one), (q, two), (o, opening), (c, closing) = (
        random_predicate(source, machines, graph) for _ in range(4)
    )
    words, *ends = source.choice(
        [
            *[("", None, None, False)] * 4,
            (f" after {o}", opening, None, False),
            (f" before {c}", None, closing, True),
            (f" after {o} until {c}", opening, closing, False),
            (f" between {o} and {c}", opening, closing, True),
        ]
    )
    scope, kind = Scope(graph, *ends), source.randrange(7)
    if kind == 0:
        return f"REACHABLE({p} and {q})", bool(one & two), None
    if kind == 1:
        return f"never {p}{words}", not scope.reaches(one), None
    if kind == 2:
        holds = not scope.misses(one, two)
        worst = scope.longest(one, graph.all - two) if holds else None
        return f"{p} leads to {q}{words}", holds, None if worst == math.inf else worst
    if kind == 3:
        text, worst = f"{p} lasts at least", scope.shortest(one)
    elif kind == 4:
        text, worst = f"{p} lasts at most", scope.longest(one, one)
    else:
        text = f"{p} leads to {q} within"
        worst = math.inf if scope.misses(one, two) else scope.longest(one, graph.all - two)
    near = 3 if worst in (None, math.inf) else worst
    bound = max(near + source.choice([-1, -0.5, 0, 0, 0.5, 1]), 0.5)
    holds = worst is None or (worst >= bound if kind == 3 else worst <= bound)
    return f"{text} {bound:g}ms{words}", holds, None if worst == math.inf else worst


def random_case(seed):
    source = random.Random(seed)
    while True:
        count, linked = source.choice([1, 2, 2]), source.random() < 0.7
        machines = TimedMachines(source, source.choice(DURATIONS), count, linked=linked)
        try:
            graph = TickGraph(machines, per_ms=1 + seed % 2, most=1500)
        except TooManyStates:
            continue
        if machines.timers and len(graph.all) > 40:
            properties = [random_property(source, machines, graph) for _ in range(8)]
            for pair in (source.sample(machines.states, 2) for _ in range(3)):
                is_met = any(now.active.issuperset(pair) for now in graph.situations)
                properties.append((f"never {pair[0].name} and {pair[1].name}", not is_met, None))
            return machines, properties


def leap_always(monkeypatch):
    calculate_by_bits(monkeypatch)
    monkeypatch.setattr("casewright.sources.statecharts.verify.symbolic_model._INTRICATE", 0)


def bound_always(monkeypatch):
    for name in ("verifier.SEVERAL_CLOCKS", "bounded_model._SAMPLE_ROUNDS"):
        monkeypatch.setattr(f"casewright.sources.statecharts.verify.{name}", 1)
    for name in ("_EXACT_SHARE", "_SHARE_AMONG_MANY"):
        monkeypatch.setattr(f"casewright.sources.statecharts.verify.bounded_model.{name}", 0)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_bound_on_the_reachable_states_changes_no_finding_but_races(seed, monkeypatch):
    machines, _ = random_case(seed)
    files = puml(*machines.bodies, ctl="\n".join(machines.declarations))

    def findings():
        found = casewright.check(*files, time_limit=60).findings
        return [(f.code, f.message) for f in found if f.code not in ("race", "skipped")]

    with monkeypatch.context() as patch:
        patch.setattr(SymbolicModel, "after_some_wait", lambda model, states: states)
        exact = findings()
    bound_always(monkeypatch)
    assert findings() == exact


@pytest.mark.parametrize("seed", SEEDS)
def test_verdicts_and_delays_agree_with_enumeration(seed, monkeypatch):
    machines, properties = random_case(seed)
    lines = [*machines.declarations, *(text for text, *_ in properties)]
    files = puml(*machines.bodies, ctl="\n".join(lines))
    if seed % 3:
        leap_always(monkeypatch)
    if seed % 4 > 1:
        monkeypatch.setattr("casewright.sources.statecharts.verify.loose_timing.MANY_CLOCKS", 1)
    if seed % 7 in (1, 3, 5):
        bound_always(monkeypatch)
    options = [{}, {"slice": 1}, {"abstract": True}, {}, {"slice": 2, "abstract": True}][seed % 5]
    result = casewright.check(*files, time_limit=60, **options)
    assert [d.message for d in result.diagnostics if d.severity == "error"] == []
    horizon = 2 * sum(timer.milliseconds for timer in machines.timers)
    for verdict, (text, holds, worst) in zip(result.properties, properties, strict=True):
        assert verdict.verdict == ("holds" if holds else "fails"), (text, verdict.notes)
        delay = None if verdict.delay is None else verdict.delay * 1000
        assert delay == worst or (delay is None and worst > horizon), text
