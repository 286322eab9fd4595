"""What the solver finds for C is checked on compiled code."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pytest

from casewright.coverage.items import CoverageItem
from casewright.model.c_scripts import CScript
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.sources.c.building.unit import Unit, read_unit
from casewright.sources.c.synthesis import solving
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.running import MUTANT_SWITCH, Runner
from casewright.sources.c.synthesis.runs import statement_item, vector_item
from casewright.sources.c.synthesis.solving.volatile_reads import described

SOURCE = """\
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#define GOAL(test) if (test) return 1; return 0
volatile uint8_t status;
int mode;
struct flags { unsigned on : 1; int trim : 4; const char *name; };
extern int sample(uint16_t *out);
extern void report(int code);

int crc(const uint8_t *data, size_t length) {
    uint16_t c = 0xFFFF;
    for (size_t i = 0; i < length; i++) {
        c ^= data[i] << 8;
        for (int bit = 0; bit < 8; bit++) c = c & 0x8000 ? c << 1 ^ 0x1021 : c << 1;
    }
    GOAL(length == 11 && c == 0xBEEF);
}
int text(const struct flags *f) { GOAL(f && f->trim == -3 && !strcmp(f->name, "a longer name")); }
int absent(const int *p, int n) { GOAL(!p && n * 3 == 51); }
int real(float x) { GOAL(x * 1.8f + 32 == 451); }
int stubbed(void) {
    uint16_t a = 0, b = 0;
    if (mode == 77 && sample(&a) == 5) sample(&b);
    GOAL(a == 1234 && b == a + 1);
}
int callback(int (*next)(void)) { int first = next(); GOAL(first - next() == 999); }
int registers(void) { GOAL(*(volatile uint32_t *)0x40021000 == 0xC0FFEE); }
int waiting(int n) { while (!(status & 4)) {} GOAL(n * 5 == 1235 + status); }
static int stage;
void key(uint32_t k) { stage = k == 0x4567u * (stage + 1u) ? stage + 1 : 0; }
int unlocked(void) { GOAL(stage == 3); }
int assumed(int n) { GOAL(n % 1000 == 7); }

int overflowing(int n) { int next = n + 1; GOAL(n > 0 && next < 0); }
int uninitialised(int n) { int unset; if (n) unset = 1; GOAL(unset == 2); }
int overreading(const uint8_t *data, size_t length) { GOAL(data[length] == 1); }
int disallowed(int n) { GOAL(n == -5); }

int indexed(int i, int d) { static const int t[4] = {1}; return i < 0 || i > 4 ? 0 : t[i] / d; }
int polled(void) {
    int tries = 0;
    while (status != 0x80 && tries < 5) tries++;
    GOAL(tries == 2);
}

static const int mutant = 0;
int limited(int n, int *out) {
    if (mutant == 1 ? n >= 100 : n > 100) *out = 1;
    if (mutant == 2 ? n >= 5000 : n > 5000) n = 5000;
    report(n == (mutant == 3 ? 71 : 70));
    return n;
}
"""
REACHABLE = (
    "crc",
    "text",
    "absent",
    "real",
    "stubbed",
    "callback",
    "registers",
    "unlocked",
    "assumed",
)
UNREACHABLE = ("overflowing", "uninitialised", "overreading", "disallowed", "polled")


@pytest.fixture(scope="module")
def unit(tmp_path_factory: pytest.TempPathFactory) -> Unit:
    (path := Path(tmp_path_factory.mktemp("solving"), "subject.c")).write_text(SOURCE)
    whole = read_unit(path, assumptions=["n > 2000"])
    chosen = {name: whole.preconditions[name] for name in ("assumed", "disallowed")}
    return replace(whole, preconditions=chosen)


@pytest.fixture(scope="module")
def harness(unit: Unit) -> Harness:
    return Harness(unit.program)


@pytest.fixture(scope="module")
def runner(unit: Unit) -> Iterator[Runner]:
    with Runner(unit) as runner:
        yield runner


def ample() -> Deadline:
    return Deadline(5)


def goal_in(unit: Unit, function: str) -> CoverageItem:
    """The `return 1` of a function's `GOAL`."""
    outline = unit.program.procedures[function].outline
    assert outline
    return statement_item(function, "statement", len([*outline.body.walk()]) - 2)


def reaching(unit: Unit, harness: Harness, function: str, deadline: Deadline) -> list[CScript]:
    shapes, wanted = harness.first_scripts(function), [goal_in(unit, function)]
    return solving.scripts_reaching(unit, harness, shapes, wanted, deadline)


@pytest.mark.parametrize("function", REACHABLE)
def test_script_reaches_its_goal(
    unit: Unit, harness: Harness, runner: Runner, function: str
) -> None:
    [script] = reaching(unit, harness, function, ample())
    run = runner.run(script)
    assert run.fault is None
    assert goal_in(unit, function) in run.coverage


@pytest.mark.parametrize("function", UNREACHABLE)
def test_no_script_is_given_that_is_no_test(unit: Unit, harness: Harness, function: str) -> None:
    assert reaching(unit, harness, function, ample()) == []


def test_sequence_has_only_the_calls_that_it_needs(unit: Unit, harness: Harness) -> None:
    [script] = reaching(unit, harness, "unlocked", ample())
    assert [call.function for call in script.calls] == ["key", "key", "key", "unlocked"]


def test_goals_share_a_script(unit: Unit, harness: Harness, runner: Runner) -> None:
    wanted = {vector_item("stubbed", 0, "TT"), vector_item("stubbed", 1, "TF")}
    shapes = harness.first_scripts("stubbed")
    [script] = solving.scripts_reaching(unit, harness, shapes, wanted, ample())
    assert wanted <= runner.run(script).coverage


def test_large_code_is_entered_one_branch_at_a_time(tmp_path: Path) -> None:
    padding = "".join(f"if (n == {number}) return 2;" for number in range(300))
    (path := tmp_path / "large.c").write_text(
        f"static int other(int n) {{ {padding} return 3; }}\n"
        "int f(int a, int b) { if (a == 123) if (b == a * 7) return 1; return a ? 0 : other(0); }"
    )
    unit = read_unit(path)
    harness, wanted = Harness(unit.program), [vector_item("f", n, "T") for n in (0, 1)]
    found = solving.scripts_reaching(unit, harness, harness.first_scripts("f"), wanted, ample())
    values = [[each.value for each in script.calls[0].arguments] for script in found]
    assert values == [[123, 0], [123, 861]]


def test_endless_polling_costs_little(unit: Unit, harness: Harness, runner: Runner) -> None:
    [script] = reaching(unit, harness, "waiting", deadline := Deadline(1))
    assert goal_in(unit, "waiting") in runner.run(script).coverage
    assert deadline.remaining > 0.95


def test_small_budget_ends_a_search_early(unit: Unit, harness: Harness) -> None:
    whole = Deadline(1)
    assert reaching(unit, harness, "crc", Deadline(0.001, within=whole)) == []
    assert whole.remaining > 0.99


def test_each_undefined_behaviour_is_brought_about(
    unit: Unit, harness: Harness, runner: Runner
) -> None:
    found = solving.undefined_scripts(unit, harness, harness.first_scripts("indexed"), ample())
    arguments = {
        place.failure: [each.value for each in script.calls[0].arguments]
        for place, script in found.items()
    }
    assert arguments == {"is outside its object": [4, 0], "divides by zero": [0, 0]}
    assert all(runner.run(script).fault for script in found.values())


def test_reads_of_changing_hardware_are_described(unit: Unit, harness: Harness) -> None:
    goal, steady = goal_in(unit, "polled"), vector_item("polled", 0, "TF")
    shapes, text = harness.first_scripts("polled"), unit.program.procedures["polled"].text
    found = solving.changing_reads(unit, harness, shapes, [goal, steady], ample())
    assert [*found] == [goal]
    assert described(found[goal], lambda _, span: (text[slice(*span)], 7)) == (
        "`status` gives 0 on line 7 (2 times), then `status` gives 0x80 on line 7"
    )


def test_mutants_are_told_apart_at_their_boundaries(unit: Unit, harness: Harness) -> None:
    text = unit.preprocessed.text.replace("mutant ==", f"{MUTANT_SWITCH} ==")
    schema, shapes = solving.read_schema(unit, text), harness.first_scripts("limited")
    found = solving.scripts_distinguishing(schema, harness, shapes, [1, 2, 3], ample())
    values = {
        number: each.calls[-1].arguments[0].value if isinstance(each, CScript) else each
        for number, each in found.items()
    }
    assert values.pop(3) in (70, 71)
    assert values == {1: 100, 2: NoValues.IMPOSSIBLE}
