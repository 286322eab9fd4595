"""Generating sequences, scoring recorded ones, and running them on code."""

import itertools
import json
import subprocess
import sys
from fractions import Fraction

import pytest

import casewright
from casewright.logic.criteria import CRITERIA

from support import ROOT, codes, run, write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

TURNSTILE = [ROOT / "examples" / f"turnstile.{suffix}" for suffix in ("puml", "ctl")]
TOGGLE = "[*] --> A ;; A --> B : go / on() ;; B --> A : back"


def suite(body, ctl=None, **options):
    result = casewright.generate(*puml(body, ctl=ctl), **options)
    assert result.diagnostics == ()
    return result.suites[0]


def unmet(own):
    return {o.id: (o.status, o.reason) for o in own.obligations if o.status != "covered"}


def events(own):
    return [[step.event for step in case.steps] for case in own.cases]


def scored(body, text, ctl=None, **options):
    return casewright.assess(*puml(body, ctl=ctl), tests=write("log.csv", text), **options)


@pytest.mark.parametrize("ctl", [None, "var n : 0..255", "var n : 0..65535"])
def test_a_counter_gets_there(ctl):
    own = suite("[*] --> A ;; A : tick / n++ ;; A --> B : go [n >= 200]", ctl)
    assert unmet(own) == {}
    assert [len(event) for event in events(own)] == [203]
    assert events(own)[0][-3:] == ["go", "tick", "go"]
    assert own.cases[0].steps[-1].expected.variables == {"n": 200}


def test_a_vector_that_no_run_has_is_infeasible():
    body = "[*] --> A ;; A --> B : e / n = 2 ;; B --> A : f [n > 1 && ok] / n = 0"
    assert unmet(suite(body, "var n : 0..3")) == {
        "t3.c1.false": ("infeasible", "no step reads the guard with `n > 1` false")
    }


def test_a_guessed_range_proves_nothing():
    own = suite("[*] --> A ;; A : e / n = n + 2 ;; A --> B : f [n % 2 == 1]")
    assert unmet(own)["t3"][0] == "undecided"


def test_a_counter_that_no_guard_reads_needs_no_range():
    own = suite("[*] --> A ;; A : e / n++ ;; A --> B : f [x && !x]", criterion="transitions")
    assert unmet(own)["t3"][0] == "infeasible"
    assert own.cases[0].steps[-1].expected.variables == {"n": 1}


def test_what_needs_a_change_within_a_step_says_so():
    own = suite("[*] --> A ;; A --> B : e [x] ;; B --> C : [x] ;; B --> D : [!x]")
    assert "before the machines are stable" in unmet(own)["t4"][1]


@pytest.mark.parametrize(
    ("guard", "ctl", "values"),
    [
        ("v > 30", "input v : 0..65535", {30, 31}),
        ("v >= 36.5", None, {Fraction("36.4"), Fraction("36.5")}),
        ("v > 10 && v < 20", "input v : 0..99", {10, 11, 20}),
    ],
)
def test_inputs_sit_on_the_boundaries(guard, ctl, values):
    own = suite(f"[*] --> A ;; A : e [{guard}] / o()", ctl)
    assert {step.inputs["v"] for step in own.cases[0].steps[1:]} == values


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_guard_with_a_free_context_needs_what_its_predicate_does(criterion):
    guard = "a && (b || v > 3)"
    own = suite(f"[*] --> A ;; A : e [{guard}] / o()", "input v : 0..9", criterion=criterion)
    [plain] = casewright.generate(predicates=guard, variables="v: 0..9", criterion=criterion).suites
    statuses = {o.id.removeprefix("t2."): o.status for o in own.obligations[2:]}
    assert statuses == {obligation.id: obligation.status for obligation in plain.obligations}
    assert len(own.cases[0].steps) - 1 <= len(plain.cases) + 1


def test_a_timer_can_run_out_while_its_guard_is_false():
    assert events(suite("[*] --> A ;; A --> B : after(T) [hot]")) == [[None, *["after(T)"] * 2]]


def test_the_tour_is_the_shortest():
    transitions = (
        "A --> B : a ;; B --> A : b ;; B --> B : c ;; B --> C : d ;; C --> B : e ;; A --> C : f"
    )
    assert [*map(len, events(suite(f"[*] --> A ;; {transitions}")))] == [7]


def test_pairs_are_consecutive():
    own = suite(f"{TOGGLE} ;; B --> B : stay", criterion="transition-pairs")
    [taken] = events(own)
    pairs = {(None, "go"), ("back", "go")} | {
        (a, b) for a in ("go", "stay") for b in ("stay", "back")
    }
    assert set(itertools.pairwise(taken)) == pairs


def test_invalid_events_are_sent_in_each_state():
    own = suite(TOGGLE, invalid=True)
    steps = own.cases[0].steps
    sent = {(a.expected.states["M"], b.event) for a, b in itertools.pairwise(steps)}
    assert sent == {((state,), event) for state in "AB" for event in ("go", "back")}


def test_sequences_are_bounded_and_end_where_they_should():
    body = f"{TOGGLE} ;; A : idle / o() ;; B --> C : on ;; C --> B : off ;; A --> [*] : quit"
    own = suite(body, max_steps=5, to_final=True)
    assert all(len(event) <= 5 and event[-1] == "quit" for event in events(own))
    assert {id: status for id, (status, _) in unmet(own).items()} == {
        "t5": "undecided",
        "t6": "undecided",
    }


def test_a_tie_is_avoided_or_else_listed():
    body = "[*] --> A ;; A --> B : e [x] ;; A --> C : e [y] ;; B --> D : f ;; B --> E : f"
    own = suite(body, criterion="transitions")
    for step in (step for case in own.cases for step in case.steps):
        states = {outcome.states["M"] for outcome in (step.expected, *step.alternatives)}
        assert (states == {("D",), ("E",)}) if step.event == "f" else len(states) == 1
    assert [obligation.id for obligation in own.obligations if obligation.reason] == ["t4", "t5"]


def test_a_machine_that_never_settles_takes_one_transition_a_step():
    [case] = suite("[*] --> On ;; On --> Off : / dark() ;; Off --> On : / light()").cases
    assert [(step.event, step.expected.outputs) for step in case.steps] == [
        (None, ()),
        (None, ("dark()",)),
        (None, ("light()",)),
    ]


def test_machines_that_share_nothing_are_tested_apart():
    result = casewright.generate(*puml(TOGGLE, TOGGLE))
    assert [[*suite.cases[0].steps[0].expected.states] for suite in result.suites] == [["M"], ["N"]]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json"])
def test_what_is_written_scores_in_full(suffix):
    body = '[*] --> A ;; state "=B, b" as B ;; A --> B : =go [event > 1.5] / f(1, "x; y")'
    files = puml(
        f"{body} ;; B --> A : go ;; B --> [*] : halt / step = 1",
        "[*] --> C ;; C --> C : go [in(M.A)]",
    )
    assert run("generate", *files, "--invalid", "-o", f"t.{suffix}", "-o", "t.html").exit_code == 0
    result = casewright.assess(*files, tests=f"t.{suffix}", invalid=True, fail_under=100)
    assert (codes(result), result.exit_code, result.redundant) == ([], 0, ())


def test_json_has_the_fixed_keys():
    document = json.loads(run("generate", *puml(TOGGLE), "--format", "json").stdout)
    start, go, _ = document["suites"][0]["cases"][0]["steps"]
    assert (start["event"], go["event"], go["inputs"]) == (None, "go", {})
    assert go["expected"] == {"states": {"M": ["B"]}, "variables": {}, "outputs": ["on()"]}


@pytest.mark.parametrize(
    ("row", "said"), [("back,B,", "the state `B`"), ("back,A,on()", "the outputs `on()`")]
)
def test_a_recording_counts_until_it_leaves_the_model(row, said):
    result = scored(TOGGLE, f"event,state,outputs\ngo,B,on\n{row}\ngo,B,on()")
    [finding] = result.findings
    assert (finding.place.line, result.exit_code, result.score.covered) == (3, 1, 2)
    assert f"step 2 (`back`): it has {said}" in finding.message


def test_a_recording_earns_only_what_every_fitting_run_does():
    body = "[*] --> A ;; A --> B : e ;; A --> C : e ;; B --> D : f / o()"
    assert scored(body, "event\ne").score.covered == 1
    assert scored(body, "event,outputs\ne,\nf,o()").score.covered == 3


def test_an_input_that_was_not_recorded_may_have_been_anything():
    body = "[*] --> A ;; A --> B : e [!ok] ;; A --> C : e [ok]"
    assert scored(body, "event\ne", criterion="transitions").score.covered == 1
    seen = scored(body, "event,state\ne,C", criterion="transitions")
    assert (codes(seen), seen.score.covered) == ([], 2)
    kept = suite(body, keep="log.csv").cases[0].steps[1]
    assert (kept.inputs, kept.expected.states) == ({"ok": True}, {"M": ("C",)})


def test_a_guard_with_no_trigger_is_tested_just_short_of_its_boundary():
    own = suite("[*] --> A ;; A --> B : go [t < 180] ;; B --> A : [t >= 200]", "input t : 0..300")
    assert {179, 180, 199, 200} <= {step.inputs["t"] for step in own.cases[0].steps}


def test_a_wide_input_can_be_latched():
    ctl = "input x : 0..65535\nvar v : 0..65535"
    assert unmet(suite("[*] --> A ;; A --> B : e / v = x ;; B --> C : f [v == 3000]", ctl)) == {}


def test_no_proof_rests_on_a_guessed_integer():
    own = suite("[*] --> A ;; A --> B : e [x > 1 && x < 2]", criterion="transitions")
    assert unmet(own)["t2"] == ("undecided", "`x` may be 1.5, so nothing is proved; declare it")


def test_a_recording_may_pass_a_guessed_range():
    rows = "".join(f"e,{n}\n" for n in range(1, 40))
    assert (
        codes(scored("[*] --> A ;; A : e / n++ ;; A --> B : f [n > 1]", f"event,n\n{rows}")) == []
    )


def test_a_bad_cell_costs_its_sequence_alone():
    result = scored(TOGGLE, "case,event\none,go\none,bakc\ntwo,go")
    [error] = result.diagnostics
    assert (error.place.line, error.hint) == (3, "did you mean 'back'?")
    assert [case.id for case in result.suites[0].cases] == ["two"]


@pytest.mark.parametrize("slip", ["ONE", "one."])
def test_a_slip_in_an_id_does_not_make_two_sequences_of_one(slip):
    result = scored(TOGGLE, f"case,event\none,go\n{slip},go\ntwo,go")
    assert [(diagnostic.code, diagnostic.place.line) for diagnostic in result.diagnostics] == [
        ("ambiguous", 3)
    ]
    assert [case.id for case in result.suites[0].cases] == ["two"]


@pytest.mark.parametrize(
    ("rows", "ids"),
    [("\uff41,go\na,back", ["\uff41"]), ("a,go\nA,(start)\nA,go", ["a", "A"])],
)
def test_ids_that_look_alike_are_read_where_there_is_no_doubt(rows, ids):
    result = scored(TOGGLE, f"case,event\n{rows}")
    assert (codes(result), [case.id for case in result.suites[0].cases]) == ([], ids)


def test_kept_sequences_are_completed_and_reasons_are_heard():
    entry = "subject='M'\ncriterion='mcdc'\nobligation='t4'\npredicate='B --> C : x'\nreason='No.'"
    file = write("why.toml", f"format = 1\n[[justification]]\n{entry}")
    own = suite(
        f"{TOGGLE} ;; B --> C : x", keep=write("log.csv", "id,event\nM-1,go"), justifications=file
    )
    assert [case.id for case in own.cases] == ["M-1", "M-2"]
    assert unmet(own) == {"t4": ("justified", "No.")}


def test_out_of_time_nothing_is_claimed():
    own = suite("[*] --> A ;; A --> B : e [x && y]", time_limit=1e-9)
    assert {obligation.status for obligation in own.obligations} == {"undecided"}


BUGS = {
    "credit >= FARE": "credit > FARE",
    "self.credit, self.is_open = 0, True": "self.is_open = True",
    "elif self.motor.blocked():": "else:",
    "min(self.visitors + 1, MOST_VISITORS)": "self.visitors + 1",
    "if self.is_open or self.is_jammed:": "if self.is_open:",
    "self.motor.lock()": "pass",
    '{"Gate": state}': '{"gate": state}',
}


def test_the_example_passes_and_each_planted_bug_is_caught():
    code = (ROOT / "examples" / "turnstile.py").read_text()
    result = casewright.generate(*TURNSTILE, invalid=True)
    for at, (right, wrong) in enumerate([("", ""), *BUGS.items()]):
        assert right in code
        write(f"gate{at}.py", code.replace(right, wrong))
        casewright.write(result, f"test_gate{at}.py", against=f"gate{at}:Adapter")
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "--tb=no", "-p", "no:xdist"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    outcomes = [line.partition(".py")[0] for line in lines if " test_gate" in line]
    assert outcomes == [
        "PASSED test_gate0",
        *(f"FAILED test_gate{at + 1}" for at in range(len(BUGS))),
    ]


def test_independent_machines_may_each_count_in_an_undeclared_variable():
    counting = "[*] --> A ;; A --> A : up_{0} [{0} < 3] / {0}++ ;; A --> B : go_{0} [{0} >= 2]"
    result = casewright.generate(*puml(counting.format("k"), counting.format("n")))
    assert [unmet(own) for own in result.suites] == [{}, {}]
