"""Sequences run on code that has all the machines, and that orders tied timers its own way."""

import runpy
import sys
from types import SimpleNamespace

import pytest

import casewright

from support import write
from support.c_programs import build, needs_cc, run_program
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

SIGN = (
    "[*] --> Dark ;; Dark --> Flash : go ;; Flash : every(1s) / toggle() ;; "
    "Flash --> Rest : after(2s) ;; Rest --> Dark : after(3s)"
)
HEART = "[*] --> Alive ;; Alive : every(700ms) / beat()"
IN_C = """
#include <stdlib.h>
#include "t_adapter.h"

static cw_state state;
static int now, since;

static void enter(cw_state next) { state = next, since = 0; }
void cw_reset(const cw_inputs *inputs) { (void)inputs, now = 0, enter(CW_STATE_DARK); }
void cw_send(cw_event event, const cw_inputs *inputs)
{
    if ((void)inputs, event == CW_EVENT_GO) enter(CW_STATE_FLASH);
}
void cw_observe(cw_observation *seen) { seen->active[state] = true; }
void cw_advance_ms(uint32_t ms)
{
    while (ms--) {
        if (++now % 700 == 0) cw_record(CW_OUTPUT_BEAT);
        if (++since == 2000 && state == CW_STATE_FLASH) enter(CW_STATE_REST);
        if (since == 1000 && state == CW_STATE_FLASH) cw_record(CW_OUTPUT_TOGGLE);
        if (since == atoi(getenv("REST")) && state == CW_STATE_REST) enter(CW_STATE_DARK);
    }
}
"""


class Firmware:
    """The sign stops flashing before its last toggle, and the heart beats beside it."""

    def __init__(self, rest):
        self.limits = {"Flash": (2000, "Rest"), "Rest": (rest, "Dark"), "Dark": (None, None)}

    def reset(self, inputs):
        self.state, self.now, self.since, self.outputs = "Dark", 0, 0, []

    def send(self, event, inputs):
        self.outputs = []
        if event == "go":
            self.state, self.since = "Flash", 0

    def advance(self, seconds):
        self.outputs = []
        for _ in range(round(seconds * 1000)):
            self.now, self.since = self.now + 1, self.since + 1
            self.outputs += ["beat()"] * (self.now % 700 == 0)
            if self.since == self.limits[self.state][0]:
                self.state, self.since = self.limits[self.state][1], 0
            self.outputs += ["toggle()"] * ((self.state, self.since) == ("Flash", 1000))

    def observe(self):
        return {"states": {"M": self.state}, "outputs": self.outputs}


def sign_sequences():
    return casewright.generate(*puml(SIGN, HEART), only="M")


def test_python_passes_over_other_machines_and_goes_on_after_a_tie(monkeypatch):
    monkeypatch.setitem(sys.modules, "firmware", SimpleNamespace())
    casewright.write(sign_sequences(), "t.py", against="firmware")
    tests = runpy.run_path("t.py")

    def run_all(rest):
        try:
            for name in tests["SEQUENCES"]:
                tests["test_sequence"](name, Firmware(rest))
        except pytest.skip.Exception as skip:
            pytest.fail(str(skip))

    run_all(3000)
    with pytest.raises(AssertionError):
        run_all(3300)


@needs_cc
def test_c_passes_over_other_machines_and_goes_on_after_a_tie():
    casewright.write(sign_sequences(), "t.c")
    build("t.c", write("adapter.c", IN_C))
    assert run_program(REST=3000)[1][-1].endswith("0 failed, 0 skipped")
    assert run_program(REST=3300)[0] == 1


def test_only_what_a_tied_step_shows_depends_on_its_outputs():
    reasons = {o.id: o.reason for o in sign_sequences().suites[0].obligations}
    assert "only if the outputs" in reasons["t4.early"]
    assert not reasons["t5.early"]


def test_machines_run_together_if_time_makes_one_give_an_output_of_the_other():
    files = puml("[*] --> A ;; A --> A : after(1s) / beat()", HEART)
    first = casewright.generate(*files, criterion="states").suites[0].cases[0]
    assert [*first.steps[0].expected.states] == ["M", "N"]
