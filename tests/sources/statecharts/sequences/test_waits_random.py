"""Sequences for random timed machines, against a plain simulator."""

import math
import random
from fractions import Fraction

import pytest

import casewright

from support import SCALE, write
from support.charts import puml
from support.ticking import Ticking, as_text, jittered_log, label, random_arrows

pytestmark = pytest.mark.usefixtures("folder")

SEEDS = range(3, 3 + 2 * SCALE)


def obligations_of(arrow, suite):
    """The obligations about an arrow, by what follows the number in their ids."""
    own = (o for o in suite.obligations if o.about and o.about.source.name == arrow.source)
    return {o.id.partition(".")[2]: o for o in own if o.about.label.triggers == (arrow.trigger,)}


@pytest.mark.parametrize("seed", SEEDS)
def test_timed_sequences_agree_with_a_plain_simulator(seed, monkeypatch):
    steps = "casewright.sources.statecharts.sequences.symbolic_steps"
    monkeypatch.setattr(f"{steps}._FEW_CLOCK_VALUES", math.inf if seed % 2 else 0)
    arrows = random_arrows(random.Random(seed))
    body, ctl = as_text(arrows)
    result = casewright.generate(*(files := puml(body, ctl=ctl)), time_limit=60)
    [suite], plain = result.suites, Ticking(arrows)
    taken, possible = {case.id: plain.run(case) for case in suite.cases}, plain.possible_arrows()
    assert None not in taken.values()
    for arrow in arrows:
        asked = obligations_of(arrow, suite)
        assert (asked[""].status != "infeasible") == (arrow in possible), label(arrow)
        assert all(
            arrow in taken[id] for o in asked.values() for id in o.cases[:1] if ".c" not in o.id
        )
        for side, factor in (("early", Fraction(9, 10)), ("due", Fraction(11, 10))):
            if side in asked and asked[side].status == "covered":
                wrong = [
                    a._replace(seconds=a.seconds * factor) if a is arrow else a for a in arrows
                ]
                assert None in map(Ticking(wrong).run, suite.cases), (side, label(arrow))

    casewright.write(result, "tests.csv")
    scored = casewright.assess(*files, tests="tests.csv", time_limit=60)
    assert {found.code for found in (*scored.findings, *scored.diagnostics)} <= {"dead"}
    covered = casewright.Status("covered")
    assert {o.id for o in scored.suites[0].having(covered)} >= {o.id for o in suite.having(covered)}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_log_with_jitter_fits_and_covers_only_what_happened(seed):
    arrows = random_arrows(source := random.Random(seed))
    text, taken = jittered_log(Ticking(arrows), source, names_timeouts=seed % 2)
    body, ctl = as_text(arrows)
    scored = casewright.assess(*puml(body, ctl=ctl), tests=write("log.csv", text), time_limit=60)
    assert {found.code for found in (*scored.findings, *scored.diagnostics)} <= {"dead"}
    for arrow in arrows:
        assert arrow in taken or obligations_of(arrow, scored.suites[0])[""].status != "covered"
