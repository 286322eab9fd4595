"""Timed sequences on separate implementations: they pass, and expose each wrong duration."""

import runpy
import sys
from types import SimpleNamespace

import pytest

import casewright

from support import ROOT, write
from support.c_programs import build, needs_cc, run_program
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

EXAMPLES = ROOT / "examples"
DURATIONS = {"REPLY_MS": 800, "BACKOFF_MS": 1500, "JOIN_MS": 6000}
DURATIONS |= {"PING_MS": 2000, "SILENCE_MS": 4500}
WRONG = [{name: ms * tenths // 10} for name, ms in DURATIONS.items() for tenths in (9, 11)]


@pytest.fixture(scope="module")
def radio():
    result = casewright.generate(EXAMPLES / "radio.puml", EXAMPLES / "radio.ctl", time_limit=120)
    assert (result.exit_code, result.score.percent) == (0, 100)
    return result


@pytest.fixture
def failures_of(monkeypatch):
    """Turns a result into a function that runs its pytest file, and counts the failures."""
    monkeypatch.setitem(sys.modules, "unused", SimpleNamespace())

    def load(result):
        casewright.write(result, "generated.py", against="unused")
        tests = runpy.run_path("generated.py")

        def fails(name, adapter):
            try:
                tests["test_sequence"](name, adapter)
            except AssertionError:
                return True
            except pytest.skip.Exception as skip:
                pytest.fail(skip.msg)
            return False

        return lambda adapter: sum(fails(name, adapter) for name in tests["SEQUENCES"])

    return load


@needs_cc
def test_in_c(radio):
    casewright.write(radio, "test_radio.c")
    settings = (f'#define {name} strtoul(getenv("{name}"), NULL, 10)\n' for name in DURATIONS)
    write("durations.h", "#include <stdlib.h>\n" + "".join(settings))
    sources = ["test_radio.c", EXAMPLES / "radio_adapter.c", EXAMPLES / "radio.c"]
    build("-I.", "-include", "durations.h", *sources)
    status, lines = run_program(**DURATIONS)
    assert (status, lines[-1].partition(", ")[2]) == (0, "0 failed, 0 skipped")
    assert [wrong for wrong in WRONG if run_program(**DURATIONS | wrong)[0] != 1] == []


# Sismic has no periodic timer, so a region of its own sends the pings.
RADIO_IN_SISMIC = """
statechart:
  name: Radio
  preamble: boosted = False
  root state:
    name: Radio
    initial: Asleep
    states:
      - name: Asleep
        transitions:
          - {event: wake, guard: "inputs['battery'] >= 20", target: Joining}
      - name: Joining
        initial: Calling
        transitions:
          - guard: after(JOIN_MS / 1000)
            target: Asleep
            action: out('give_up()'); boosted = False
        states:
          - name: Calling
            on entry: out('call()'); has_tried = False
            transitions:
              - {guard: after(REPLY_MS / 1000), target: Resting, action: boosted = True}
              - {event: accept, target: Online}
          - name: Resting
            transitions:
              - guard: after(BACKOFF_MS / 1000) and not has_tried and inputs['channel_free()']
                target: Calling
              - guard: after(BACKOFF_MS / 1000) and not has_tried and not inputs['channel_free()']
                action: has_tried = True
      - name: Online
        transitions:
          - {event: sleep, target: Asleep, action: boosted = False}
        parallel states:
          - name: pings
            initial: pinging
            states:
              - name: pinging
                transitions:
                  - {guard: after(PING_MS / 1000), target: pinging, action: out('ping()')}
          - name: reception
            initial: Listening
            states:
              - name: Listening
                transitions:
                  - {event: heartbeat, target: Listening}
                  - {event: data, action: out('store()')}
                  - {guard: after(SILENCE_MS / 1000), target: Joining, action: out('lost()')}
"""


class SismicAdapter:
    def __init__(self, chart, durations):
        self.chart, self.durations, self.inputs, self.outputs = chart, durations, {}, []

    def reset(self, inputs):
        from sismic.clock import SimulatedClock
        from sismic.interpreter import Interpreter

        context = {**self.durations, "inputs": self.inputs, "out": self.outputs.append}
        self.machine = Interpreter(self.chart, initial_context=context, clock=SimulatedClock())
        self.send(None, inputs)

    def send(self, event, inputs):
        self.inputs.update(inputs)
        if event:
            self.machine.queue(event)
        self.advance(0)

    def advance(self, seconds):
        self.outputs.clear()
        self.machine.clock.time += seconds
        self.machine.execute()

    def observe(self):
        states = {"Asleep", "Calling", "Resting", "Listening"} & {*self.machine.configuration}
        variables = {"boosted": self.machine.context["boosted"]}
        return {"states": {"Radio": states}, "variables": variables, "outputs": self.outputs}


def test_on_sismic(radio, failures_of):
    chart = pytest.importorskip("sismic.io").import_from_yaml(RADIO_IN_SISMIC)
    failures = failures_of(radio)
    assert failures(SismicAdapter(chart, DURATIONS)) == 0
    assert [wrong for wrong in WRONG if not failures(SismicAdapter(chart, DURATIONS | wrong))] == []


BLINKER = """[*] --> A ;; A --> B : after(100ms) / b() ;; B --> C : after(0.7s) [ready] / c()
B --> A : back ;; C --> D : after(0ms) / d() ;; D --> A : after(2.3s) / a()"""
TIMERS = {"A": ("100ms", 0.1, "B"), "B": ("0.7s", 0.7, "C"), "C": ("0ms", 0, "D")}
TIMERS |= {"D": ("2.3s", 2.3, "A")}


class BlinkerWithoutClock:
    def reset(self, inputs):
        self.state, self.outputs, self.now, self.deadline = "A", [], 0.0, 0.1

    def enter(self, state):
        self.state, self.deadline = state, self.now + TIMERS[state][1]

    def time_out(self, inputs):
        self.deadline = float("inf")
        if self.state != "B" or inputs["ready"]:
            self.enter(TIMERS[self.state][2])
            self.outputs.append(f"{self.state.lower()}()")

    def send(self, event, inputs):
        self.outputs = []
        if event == f"after({TIMERS[self.state][0]})":
            self.time_out(inputs)
        elif event == "back" and self.state == "B":
            self.enter("A")

    def observe(self):
        return {"states": {"M": self.state}, "outputs": self.outputs}


class BlinkerThatAddsFloats(BlinkerWithoutClock):
    def reset(self, inputs):
        super().reset(inputs)
        self.inputs = inputs

    def send(self, event, inputs):
        assert event in (None, "back")
        super().send(event, inputs)
        self.inputs = inputs

    def advance(self, seconds):
        self.outputs, self.now = [], self.now + seconds
        while self.now >= self.deadline:
            self.time_out(self.inputs)


def test_an_adapter_may_add_up_floats_or_have_no_clock(failures_of):
    failures = failures_of(casewright.generate(*puml(BLINKER)))
    assert failures(BlinkerThatAddsFloats()) == failures(BlinkerWithoutClock()) == 0
