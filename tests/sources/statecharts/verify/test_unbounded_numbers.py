"""Findings with no declared ranges, against those with ranges that are plainly wide enough."""

import random

import pytest

import casewright

from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")


def faults(body, ctl=None):
    findings = casewright.check(*puml(body, ctl=ctl)).findings
    return {(f.code, f.place.line) for f in findings if f.code not in ("overlap", "misspelling")}


@pytest.mark.parametrize("seed", range(6))
def test_a_saturated_counter_and_a_sign_give_the_same_faults(seed):
    source, lines = random.Random(seed), ["[*] --> s0", "s0 --> s0 : tick / STEP"]
    for number in range(7):
        relation = source.choice(["<", "<=", "==", "!=", ">=", ">"])
        guard = source.choice([f"n {relation} {source.randrange(1, 5)}", f"level {relation} limit"])
        action = source.choice(["STEP", "n = 0", "n = 2", "beep()"])
        ends = f"s{source.randrange(3)} --> s{source.randrange(4)}"
        lines.append(f"{ends} : e{number} [{guard}] / {action}")
    body = " ;; ".join(lines)
    declared = "var n : 0..9\ninput level : -3..3\ninput limit : -3..3"
    plain = faults(body.replace("STEP", "if (n < 8) n += 2"), declared)
    assert faults(body.replace("STEP", "n += 2")) == plain
