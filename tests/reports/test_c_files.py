"""Sequences as C: they build cleanly, judge as the pytest files do, and overwrite nothing."""

import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

import casewright
from casewright.reports.c_files.interface import TimeUnit

from support import run, write
from support.c_programs import STRICT, build, needs_cc, run_program
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

PUMP = """[*] --> Off ;; Off --> On : set(level) [level > 2] / rate = level; share = 0.25; run()
state On { ;; [*] --> Low ;; -- ;; [*] --> Cold ;; }
On --> Off : stop / tint = RED; a(); b() ;; On --> Off : stop / tint = BLUE; a(); b()"""
PUMP_CTL = "event set(level : 0..5)\nvar rate : uint8 = 0\nvar tint : {RED, BLUE} = BLUE"
PUMP_ADAPTER = """
#include <stdio.h>
#include <stdlib.h>
#include "t_adapter.h"
#define BUG(name) (getenv(#name) != NULL)

static bool on, lit;
static cw_variables now;

void cw_print(const char *text) { fputs(text, stdout); }
int main(void) { return cw_run_sequences(); }

void cw_reset(const cw_inputs *inputs)
{
    const cw_variables first = {.tint = CW_TINT_BLUE};
    on = lit = false, now = first, (void)inputs;
}

void cw_send(cw_event event, const cw_inputs *inputs)
{
    if (event == CW_EVENT_SET && !on && inputs->level > 2 - BUG(guard)) {
        on = true, now.rate = (uint8_t)inputs->level, now.share = BUG(real) ? -0.025 : 0.2500001;
        for (int i = 0; i < (BUG(flood) ? 1000 : 1); i++) cw_record(CW_OUTPUT_RUN);
    } else if (event == CW_EVENT_STOP && on) {
        on = false, now.tint = BUG(other) ? CW_TINT_BLUE : CW_TINT_RED;
        cw_record(BUG(order) ? CW_OUTPUT_B : CW_OUTPUT_A);
        cw_record(BUG(order) ? CW_OUTPUT_A : CW_OUTPUT_B);
    }
    lit = lit || event == CW_EVENT_LIGHT;
}

void cw_observe(cw_observation *seen)
{
    seen->active[on ? CW_STATE_M_LOW : CW_STATE_M_OFF] = true;
    seen->active[CW_STATE_M_COLD] = on && !BUG(region);
    seen->active[lit ? CW_STATE_N_LIT : CW_STATE_N_DARK] = true;
    seen->variables = now;
    seen->unobserved[CW_VARIABLE_SHARE] = BUG(hidden);
    for (int i = 0; BUG(blind) && i < CW_NUMBER_OF_PARTS; i++) seen->unobserved[i] = true;
}
"""


@needs_cc
def test_a_failure_tells_what_was_expected_and_what_was_seen():
    files = puml(PUMP, "[*] --> Dark ;; Dark --> Lit : light", ctl=PUMP_CTL)
    casewright.write(casewright.generate(*files), "t.c")
    build("-DCW_NO_STDIO", "-DCW_NO_MAIN", "t.c", write("adapter.c", PUMP_ADAPTER))
    for allowed in ({}, {"other": 1}):  # Each outcome of `stop` is expected by one sequence.
        status, lines = run_program(**allowed)
        assert (status, lines[-2:]) == (0, ["PASS N-1", "2 passed, 0 failed, 1 skipped"])
    assert run_program(real=1, hidden=1)[0] == 0
    for bug, words in {
        "guard": "state of M: expected Off, but saw Low, Cold",
        "region": "state of M: expected Low, Cold, but saw Low",
        "real": "share: expected 2.5000000e-1, but saw -2.5000000e-2",
        "order": "outputs: expected a(); b(), but saw b(); a()",
        "flood": f"outputs: expected run(), but saw {'run(); ' * 6}...",
        "blind": "cw_observe() leaves everything unobserved",
    }.items():
        status, lines = run_program(**{bug: 1})
        assert status > 0
        assert lines[lines.index(f"  {words}") - 1].startswith("FAIL M-")


AWKWARD = """state "a */ b ??/" as X ;; state "待機" as Y ;; [*] --> X
X --> Y : go-on [errno > 1] / switch_ = 1; class = 2; NULL_ = 3; no = event; say("??! \\\\ é /*")
Y --> X : go on / doorOpen = true; door_open = false; big = 18446744073709551615u; uint8_t_ = 1
X --> X : 1st"""


@needs_cc
def test_any_name_or_text_gives_clean_c_and_cpp():
    ctl = "var no : {state, event} = state\nvar big : uint64 = 0\nvar class : int8 = -128"
    result = casewright.generate(*puml(AWKWARD, ctl=ctl))
    assert result.exit_code == 0
    casewright.write(result, 'é "t".c')
    build("-fsyntax-only", 'é "t".c')
    if shutil.which("c++"):
        subprocess.run(["c++", "-xc++", *STRICT, "-fsyntax-only", 'é "t".c'], check=True)


@pytest.mark.parametrize(
    ("waits", "unit"),
    [
        ([86_400, Fraction("0.001")], ("ms", 1000, "uint32_t")),
        ([86_400, Fraction("0.0001")], ("us", 10**6, "uint64_t")),
        ([Fraction(1, 3), Fraction("0.001")], ("ticks", 3000, "uint32_t")),
    ],
)
def test_the_unit_of_time_holds_every_wait(waits, unit):
    assert TimeUnit.holding(waits) == unit


def test_neither_file_is_written_if_one_was_edited():
    command = ["generate", *puml("[*] --> A ;; A --> B : go"), "-o", "t.c"]
    assert "wrote t_adapter.h" in run(*command).output
    assert run(*command).exit_code == 0
    for edited, other in (("t.c", "t_adapter.h"), ("t_adapter.h", "t.c")):
        write(edited, mine := Path(edited).read_text() + "int mine;\n")
        Path(other).unlink()
        assert f"{edited}: error[overwrite]" in run(*command).output
        assert (Path(edited).read_text(), Path(other).exists()) == (mine, False)
        assert run(*command, "--force").exit_code == 0
    assert Path("t_adapter.h.bak").read_text() == mine


def test_other_sources_are_told_that_they_have_no_c():
    done = run("generate", "-e", "a && b", "-o", "t.c")
    assert done.exit_code == 2
    assert "only the tests of C code and of state machines can be written as C" in done.output
