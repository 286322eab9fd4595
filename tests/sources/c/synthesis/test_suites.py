"""`generate` for C, from the source to a test file that is built and run."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import casewright
from casewright.core.diagnostics import UsageError
from casewright.model.result import Result
from casewright.model.suites import Status, Suite
from casewright.sources.c.proofs import Prover
from casewright.sources.c.synthesis import searches, solving, suites
from casewright.sources.c.synthesis.runs import Fault

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="it needs cc")

SOURCE = """\
volatile unsigned char status;

static int is_high(int level) { return level > 90 ? 1 : 0; }

int alarm(int level, int armed) {
    if (armed && is_high(level)) return 2;
    return 0;
}
int gear(unsigned lever) {
    switch (lever & 1) {
    case 0: return 10;
    case 1: return 20;
    }
    return 0;
}
int half(int n) { return n / 2; }
int ratio(int n) {
    if (n == 77) return 100 / (n - 77);
    return 0;
}
int edge(void) { return status == 1 && status == 2; }
int guarded(int n) {
    if (n == 5) return 1; /* casewright: justify: the caller never gives 5 */
    return 0;
}
static int unused(int n) { return n > 1 ? 3 : 4; }
int broken(void) { int two[2] = {1, 2}, at = 2; return two[at]; }
"""
LADDER = """\
int ladder(unsigned n, int on) {
    if (n == 0) return 1;
    if (n == 123456789 && on) return 2;
    return 3;
}
"""


def generated(folder: Path, text: str, **options) -> Result:
    (source := folder / "unit.c").write_text(text)
    return casewright.generate(source, **options)


def statuses(suite: Suite) -> Counter[str]:
    return Counter(obligation.status.value for obligation in suite.obligations)


def passes(folder: Path, source: str) -> bool:
    (folder / "unit.c").write_text(source)
    subprocess.run(["cc", "-w", "test.c", "-lm", "-o", "test"], cwd=folder, check=True)
    return not subprocess.run([folder / "test"], capture_output=True).returncode


@pytest.fixture(scope="module")
def folder(tmp_path_factory) -> Path:
    return tmp_path_factory.mktemp("suites")


@pytest.fixture(scope="module")
def result(folder) -> Result:
    result = generated(folder, SOURCE, faults=True, time_limit=3)
    casewright.write(result, folder / "test.c")
    return result


@pytest.fixture(scope="module")
def suite(result) -> dict[str, Suite]:
    return {each.subject: each for each in result.suites}


def test_no_step_fails(result):
    assert not result.diagnostics


def test_written_tests_pass_and_fail_on_a_shifted_limit(result, folder):
    assert passes(folder, SOURCE)
    assert not passes(folder, SOURCE.replace("> 90", ">= 90"))
    assert not passes(folder, SOURCE.replace("> 90", "> 91"))


def test_a_static_function_is_covered_through_its_caller(suite):
    assert statuses(suite["is_high"]) == {"covered": 2}
    cases = [*suite["is_high"].cases, *suite["alarm"].cases]
    assert {call.function for case in cases for call in case.script.script.calls} == {"alarm"}
    assert {90, 91} <= {case.inputs["level"] for case in cases}


def test_each_case_of_a_switch_is_covered_or_proved(suite):
    assert [(o.text, o.status) for o in suite["gear"].obligations] == [
        ("line 10: `switch (lever & 1)` selects no case", "infeasible"),
        ("line 11: `switch (lever & 1)` selects `case 0`", "covered"),
        ("line 12: `switch (lever & 1)` selects `case 1`", "covered"),
    ]
    assert suite["gear"].lower_bound == 2


def test_a_function_without_decisions_is_called_once(suite):
    assert [o.text for o in suite["half"].obligations] == ["line 16: `half` runs"]
    assert suite["half"].minimal
    assert {mutant.status for mutant in suite["half"].mutants} == {"detected"}


def test_undefined_behaviour_is_a_finding_and_never_a_test(result, suite):
    [finding] = [each for each in result.findings if each.subject == "ratio"]
    assert (finding.severity, finding.place.line, finding.witness) == ("warning", 18, {"n": 77})
    assert 77 not in [case.inputs["n"] for case in suite["ratio"].cases]
    assert statuses(suite["ratio"])["covered"] == 1


def test_a_fault_that_no_caller_can_avoid_is_an_error(result, suite):
    assert [each.severity for each in result.findings if each.subject == "broken"] == ["error"]
    assert not suite["broken"].cases


def test_what_needs_changing_hardware_is_undecided_with_its_reads(suite):
    reasons = {each.reason for each in suite["edge"].having(Status.UNDECIDED)}
    assert reasons == {
        "only changing hardware can give it, such as where `status` gives 1 on line 21, "
        "then `status` gives 2 on line 21"
    }


def test_a_pragma_justifies_what_no_test_covers(suite):
    justified = suite["guarded"].having(Status.JUSTIFIED)
    assert {each.reason for each in justified} == {"the caller never gives 5"}


def test_a_function_that_nothing_calls_is_never_covered(suite):
    assert suite["unused"].obligations
    assert "covered" not in statuses(suite["unused"])


def test_a_criterion_that_needs_skipped_values_is_refused(tmp_path):
    with pytest.raises(UsageError, match="racc needs the values"):
        generated(tmp_path, LADDER, criterion="racc")


def test_no_proof_stands_once_a_run_has_refuted_one(tmp_path, monkeypatch):
    monkeypatch.setattr(searches.Searches, "_search_briefly", lambda *_: None)
    monkeypatch.setattr(
        Prover, "against_vector", lambda _, __, decision, vector: "no" if vector == "F-" else None
    )
    result = generated(tmp_path, LADDER, time_limit=2)
    assert "infeasible" not in statuses(result.suites[0])
    assert [each.code for each in result.diagnostics] == ["unproved"]


@pytest.mark.slow
def test_only_confirmation_covers(tmp_path, monkeypatch):
    fault = Fault("failed-check", "its check fails")
    monkeypatch.setattr(suites, "confirm", lambda _, scripts, **__: [fault] * len(scripts))
    [suite] = generated(tmp_path, LADDER, time_limit=2).suites
    assert not suite.cases
    assert statuses(suite) == {"undecided": 6}


@pytest.mark.slow
def test_a_failed_step_does_not_stop_other_functions(tmp_path, monkeypatch):
    def fail_on_ladder(unit, harness, shapes, budget):
        return {}[0] if shapes[0].calls[0].function == "ladder" else {}

    monkeypatch.setattr(solving, "undefined_scripts", fail_on_ladder)
    result = generated(tmp_path, LADDER + "int one(void) { return 1; }\n", criterion="path")
    assert [(each.code, each.place.line) for each in result.diagnostics] == [("internal", 1)]
    assert [statuses(each) for each in result.suites] == [{"covered": 3}, {"covered": 1}]


@pytest.mark.slow
def test_keep_adds_only_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unit.c").write_text(LADDER)
    calls = "ladder(0, 0); ladder(1, 0); ladder(123456789, 1);"
    (tmp_path / "own.c").write_text(f"int ladder(unsigned, int); int main(void) {{ {calls} }}")
    build = [sys.executable, "-m", "casewright", "cc", "cc", "unit.c", "own.c", "-o", "own"]
    subprocess.run(build, check=True)
    subprocess.run(["./own"])
    [suite] = casewright.generate("unit.c", keep=".casewright").suites
    assert [case.inputs for case in suite.cases] == [{"n": 123456789, "on": 0}]
    assert statuses(suite) == {"covered": 6}


@pytest.mark.slow
def test_workers_give_the_same_suites(tmp_path):
    (first := tmp_path / "first.c").write_text(LADDER)
    (second := tmp_path / "second.c").write_text("int sign(int n) { return n < 0 ? -1 : 1; }\n")

    def outline(jobs: int) -> list[object]:
        found = casewright.generate(first, second, jobs=jobs, criterion="unique-cause").suites
        return [([(c.id, c.inputs, c.expected) for c in s.cases], s.obligations) for s in found]

    assert len(alone := outline(1)) == 2
    assert outline(2) == alone


TASK = """\
int receive(int *item);
void lamp(int on);
void task(void) {
    lamp(0);
    lamp(0);
    for (;;) {
        int item = 0;
        switch (receive(&item)) { case 0: break; default: if (item > 3) lamp(1); }
    }
}
int wait(void) { int turns = 0; while (1) { lamp(2); if (++turns == 9) break; } return turns; }
"""


@pytest.mark.slow
def test_a_task_that_never_returns_is_left_from_a_stub(tmp_path):
    result = generated(tmp_path, TASK)
    assert [set(statuses(suite)) for suite in result.suites] == [{"covered"}] * 2
    assert not result.findings
    casewright.write(result, tmp_path / "test.c")
    assert passes(tmp_path, TASK)
    assert not passes(tmp_path, TASK.replace("item > 3", "item > 4"))
    assert not passes(tmp_path, TASK.replace("for (;;)", ""))


DRIVER = """\
struct operations { int (*read)(int); };
void attach(void (*handler)(void));
static int ticks;
static void tick(void) { if (++ticks > 2) ticks = 0; }
static int get(int limit) { return ticks > limit ? 1 : 0; }
static int spare(int limit) { return limit ? 1 : 0; }
static const struct operations used = {get}, unused = {spare};
const struct operations *const driver = &used;
void start(void) { attach(tick); }
"""


@pytest.mark.slow
def test_a_static_function_is_called_directly_only_if_its_address_is_given_away(tmp_path):
    result = generated(tmp_path, DRIVER)
    found = {suite.subject: set(statuses(suite)) for suite in result.suites}
    assert "covered" not in found.pop("spare")
    assert found == {name: {"covered"} for name in ("tick", "get", "start")}
    assert not result.diagnostics
    casewright.write(result, tmp_path / "test.c")
    assert passes(tmp_path, DRIVER)


@pytest.mark.slow
def test_memory_is_aligned_alike_by_every_compiler_if_the_source_can_tell(tmp_path):
    text = "int head(char *p) { return p && !((unsigned long)p & 1) ? p[1] : -1; }\n"
    casewright.write(generated(tmp_path, text), tests := tmp_path / "tests.c")
    assert "] __attribute__((aligned(16))) = " in tests.read_text()
