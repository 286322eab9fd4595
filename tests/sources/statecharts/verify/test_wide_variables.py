"""Variables of 16 and 32 bits: what firmware does with them, and leaps against plain rounds."""

import random
import shutil

import pytest

import casewright

from support import SCALE, seeds, write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

SEEDS = seeds(2 * SCALE)
COUNTING = "[*] --> A ;; A --> B : tick / n++ ;; B --> A : [n < 50000] ;; B --> Done : [n >= 50000]"


def checked(body, ctl):
    return casewright.check(*puml(body, ctl=ctl), time_limit=60).properties


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr("casewright.core.limits.RUN_STEPS", 100)


@pytest.mark.parametrize(
    ("body", "declared", "holding", "failing"),
    [
        (
            "A : set / flags |= 1u << bit ;; A --> B : e [(flags & 0x80000004u) == 0x80000004u]",
            "input bit : 0..31\nvar flags : uint32_t",
            "always (B -> flags > 2147483651)",
            "always (B -> flags > 2147483652)",
        ),
        (
            "A --> B : e [adc > 3000 && adc > last + 100] / last = adc ;; B --> A : f",
            "input adc : uint16_t\nvar last : uint16_t",
            "SAFE(last, 3000)",
            "SAFE(last, 65535)",
        ),
        (
            "A --> W : go / start = now ;; W --> B : poll [now - start > 5000] / end = now",
            "input now : uint32_t\nvar start : uint32_t\nvar end : uint32_t",
            "always (B -> end != start + 5000)",
            "always (B -> end > start)",
        ),
        (
            "A --> B : e [adc * 3.3f / 4095 > 2.5f] / last = adc",
            "input adc : uint32_t\nvar last : uint32_t",
            "SAFE(last, 3102)",
            "SAFE(last, 3103)",
        ),
        (
            "A : tick / n += 1000 ;; A --> B : e [n < 1000 && n > 0]",
            "var n : uint16_t",
            "SAFE(n, 4)",
            "SAFE(B)",
        ),
    ],
)
def test_every_value_is_verified(body, declared, holding, failing):
    holds, fails = checked(f"[*] --> A ;; {body}", f"{declared}\n{holding}\n{failing}")
    assert (holds.verdict, fails.verdict, bool(fails.trace.steps)) == ("holds", "fails", True)


@pytest.mark.usefixtures("short_runs")
def test_a_long_count_is_decided_without_its_trace():
    ctl = "var n : uint32_t\nfair tick\nLIVE(Done)\nalways n <= 50000\nSAFE(Done)\nSAFE(n, 20)"
    live, bounded, far, near = checked(COUNTING, ctl)
    assert [p.verdict for p in (live, bounded, far, near)] == ["holds", "holds", "fails", "fails"]
    assert (far.trace.steps, len(near.trace.steps)) == ((), 40)
    assert "the run is not shown" in far.notes[0]


@pytest.mark.parametrize("nusmv", [None, shutil.which("NuSMV")], ids=["built-in", "NuSMV"])
def test_only_a_stop_that_can_be_reached_makes_a_verdict_unknown(nusmv):
    def verdicts(mask):
        stop = f'if (n & {mask}) {{ __unmodelled("why"); }} else {{ n ^= 256; }}'
        files = puml(f"[*] --> A ;; A : e / {stop}", ctl="var n : uint16\nSAFE(n, 256)\nSAFE(n, 1)")
        return [p.verdict for p in casewright.check(*files, nusmv=nusmv, time_limit=60).properties]

    assert (verdicts(1), verdicts(256)) == (["fails", "holds"], ["fails", "unknown"])


def test_a_product_of_wide_variables_is_unknown(monkeypatch):
    monkeypatch.setattr("casewright.core.limits.CIRCUIT_NODES", 2000)
    ctl = "input a : int16_t\ninput b : int16_t\nSAFE(B)"
    [only] = checked("[*] --> A ;; A --> B : e [a * b == 123456]", ctl)
    assert only.notes == (
        "a product has too many values to verify; narrow the range of `a` and `b`",
    )


def test_wide_inputs_are_plain_or_on_boundaries_and_prove_what_is_infeasible():
    body = "[*] --> A ;; A --> B : e [flags & 4] ;; B --> C : e [t / 10 < -4] / last = t"
    ctl = "input flags : uint32_t\ninput t : int16_t\nvar last : int16_t"
    files = puml(f"{body} ;; C --> D : e [last > -50]", ctl=ctl)
    [suite] = casewright.generate(*files, time_limit=60).suites
    inputs = [step.inputs for case in suite.cases for step in case.steps]
    assert {given["flags"] for given in inputs} == {0, 4}
    assert {given["t"] for given in inputs} == {0, -49, -50}
    assert {o.id[:2] for o in suite.obligations if o.status != "covered"} == {"t4"}
    assert not suite.having(casewright.Status.UNDECIDED)


@pytest.mark.usefixtures("short_runs")
def test_what_needs_a_long_count_is_undecided_and_the_rest_is_settled():
    files = puml(f"{COUNTING} ;; A --> Never : e [n > 50000]", ctl="var n : uint32_t")
    [suite] = casewright.generate(*files, criterion="transitions", time_limit=60).suites
    *near, far, never = suite.obligations
    assert ({o.status for o in near}, never.status) == ({"covered"}, "infeasible")
    assert far.reason == "no sequence of 100 steps meets it; raise --max-steps"


def test_a_sequence_diagram_is_refuted_beside_a_free_running_counter():
    body = "[*] --> A ;; A : tick / n++ ;; A --> B : go [n > 3] / done() ;; B : stop / halt()"
    files = puml(body, ctl="var n : uint32_t")
    story = write("story.puml", "@startuml D\nU -> M : go\nM -> U : halt\nM -> U : done\n@enduml\n")
    [only] = casewright.check(*files, story, time_limit=60).sequence_diagrams
    assert only.verdict == "impossible"


def counting_machine(source):
    guards = ["", "", "[n < 40]", "[n > 30]", "[m != n]", "[m % 4 == 1]", "[i]", "[n - m > 9]"]
    actions = ["n++", "n += 3", "n--", "m = (m + 1) % 34", "m = n", "n = 0", "o()", "n++; m++"]
    choose, lines = source.choice, ["[*] --> A", "A --> B : e", "B --> C : f", "C --> A : tick"]
    for state in "AABBCC":
        event = choose(["tick", "tick", "e", "f", ""])
        guard = choose(guards[2 * (not event) :])
        lines.append(f"{state} --> {choose('ABC')} : {event} {guard} / {choose(actions)}")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", SEEDS)
def test_leaps_change_no_verdict_and_no_obligation(seed, monkeypatch):
    source = random.Random(seed)
    lines = ["var n : 0..47", "var m : 0..39", "input i : bool", "fair tick"]
    for goal in ("C", "n > 44", "m = 33 and B", "n = m + 7"):
        lines += [f"never {goal}", f"A leads to {goal}", f"CTL AG EF ({goal})"]
        lines += [f"CTL E[(i | n < 20) U ({goal})]"]
    files = puml(counting_machine(source), ctl="\n".join(lines))

    def outcome():
        verdicts = [p.verdict for p in casewright.check(*files, time_limit=60).properties]
        [suite] = casewright.generate(*files, time_limit=60).suites
        return verdicts, [o.status == "infeasible" for o in suite.obligations]

    monkeypatch.setattr("casewright.sources.statecharts.sequences.reachability.LONG_WAY", 2)
    monkeypatch.setattr("casewright.sources.statecharts.sequences.greedy_walks.LONG_WAY", 2)
    leaping = outcome()
    monkeypatch.setattr("casewright.sources.statecharts.verify.value_lists._MOST_TABULATED", 99)
    assert leaping == outcome()


def test_a_wide_variable_that_only_names_a_turn_stands_above_what_it_selects():
    turns = range(40)
    lines = (f"on --> on : [turn == {n} && ask{n}] / turn = {(n + 1) % 40}\n" for n in turns)
    model = write("turns.puml", f"@startuml\n[*] --> on\n{''.join(lines)}@enduml\n")
    declared = "".join(f"input ask{n} : bool\n" for n in turns)
    asked = write("turns.ctl", f"{declared}var turn : 0..99 = 0\nREACHABLE(turn = 39)")
    assert [p.verdict for p in casewright.check(model, asked).properties] == ["holds"]
