"""No proof, and no clean check, rests on what is only guessed of a label."""

import itertools
import operator
import random
from fractions import Fraction

import pytest

import casewright
from casewright.runtime.deadline import CUT_SHORT
from casewright.sources.statecharts.semantics.missed_values import missed_values
from casewright.sources.statecharts.sequences import search

from support import codes, write
from support.charts import puml, system_of

pytestmark = pytest.mark.usefixtures("folder")

CHOICE = (
    "state C <<choice>> ;; [*] --> A ;; A --> C : e ;; C --> A : [t <= 59] ;; C --> A : [t >= 60]"
)
WITH_ELSE = f"{CHOICE} ;; C --> B : [else] ;; B --> A : e"
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
RELATIONS |= {"==": operator.eq, "!=": operator.ne}


def verdicts(*files):
    return [verdict.verdict for verdict in casewright.check(*files).properties]


def statuses(*files):
    [suite] = casewright.generate(*files).suites
    return {obligation.status for obligation in suite.obligations}


def test_a_gap_between_whole_numbers_is_found_unless_they_are_declared():
    [gap] = casewright.check(*puml(CHOICE)).findings
    assert gap.code == "gap"
    assert 59 < gap.witness["t"] < 60
    assert codes(casewright.check(*puml(CHOICE, ctl="input t : 0..99"))) == []


@pytest.mark.parametrize(
    "body", [WITH_ELSE, WITH_ELSE.replace("t <= 59", "t == 0").replace("t >= 60", "t > 0")]
)
def test_a_verdict_that_a_fraction_or_a_sign_would_change_is_unknown(body):
    rules = "SAFE(B)\nREACHABLE(B)\nCTL AG EF A"
    assert verdicts(*puml(body, ctl=rules)) == ["unknown", "unknown", "holds"]
    assert verdicts(*puml(body, ctl=f"input t : 0..99\n{rules}")) == ["holds", "fails", "holds"]


def test_what_only_a_fraction_reaches_is_not_infeasible():
    assert statuses(*puml(WITH_ELSE)) == {"covered", "undecided"}
    assert statuses(*puml(WITH_ELSE, ctl="input t : 0..99")) == {"covered", "infeasible"}
    copied = "[*] --> A ;; A --> A : read / x = t ;; A --> B : e [x > 59 && x < 60]"
    [suite] = casewright.generate(*puml(copied), criterion="transitions").suites
    assert [obligation.status for obligation in suite.obligations] == [
        "covered",
        "covered",
        "undecided",
    ]


def test_a_remainder_does_not_show_that_a_number_is_whole():
    body = "[*] --> A ;; A --> B : e [t > 59 && t < 60] ;; A --> A : f [t % 10 == 3]"
    assert statuses(*puml(body)) == {"covered", "undecided"}
    assert "dead" not in codes(casewright.check(*puml(body)))
    assert "infeasible" in statuses(*puml(body, ctl="input t : 0..99"))
    parity = WITH_ELSE.replace("t <= 59", "t % 2 == 0").replace("t >= 60", "t % 2 == 1")
    assert verdicts(*puml(parity, ctl="SAFE(B)")) == ["unknown"]


@pytest.mark.parametrize(
    ("guard", "calls"),
    [
        ("root(x) > 3 && x < 0", ["root(x)"]),
        ("odd(n) && even(n)", ["odd(n)", "even(n)"]),
        ("valid(x) && x < 0 && the door's shut?", ["valid(x)"]),
        ("root(x) > 3 && y < 0", []),
    ],
)
def test_a_call_beside_its_own_argument_gets_a_note(guard, calls):
    [suite] = casewright.generate(*puml(f"[*] --> A ;; A --> B : e [{guard}]")).suites
    assert [note.split("`")[1] for note in suite.notes if "is not evaluated" in note] == calls


def test_missed_values_agree_with_trying_every_half():
    choose = random.Random(3).choice
    for _ in range(40):
        tests = [(choose([*RELATIONS]), choose(range(4)), choose([True, False])) for _ in range(3)]
        guards = (f"{n} {sign} t" if turned else f"t {sign} {n}" for sign, n, turned in tests)
        transitions = " ;; ".join(f"A --> A : e [{guard}]" for guard in ["t > 9", *guards])
        system = system_of(puml(f"[*] --> A ;; {transitions}"))

        def outcomes(values, tests=tests):
            return {
                (t > 9, *(RELATIONS[s](*(n, t) if turned else (t, n)) for s, n, turned in tests))
                for t in values
            }

        missed = missed_values(system, "t", range(11))
        assert outcomes([*range(11), *missed]) == outcomes(Fraction(n, 2) for n in range(-4, 24))
        assert len(outcomes(missed) - outcomes(range(11))) == len(missed)


def test_a_check_that_could_not_look_for_deadlocks_says_so():
    result = casewright.check(*puml("[*] --> A ;; A --> B : e [a * a > b + b]"))
    assert (codes(result), result.exit_code) == (["undecided"], 3)
    assert "declare it" in result.findings[0].fix


def test_an_assumed_queue_holds_what_one_label_sends():
    bodies = "[*] --> A ;; A --> B : e / ^m; ^m; ^m", "[*] --> C ;; C --> C : m"
    assert verdicts(*puml(*bodies, ctl="SAFE(B)")) == ["fails"]


@pytest.mark.parametrize(
    ("guard", "ctl", "inputs"),
    [
        ("(status & MASK) == MASK", None, ["(status & MASK) == MASK"]),
        ("status & READY", None, ["status & READY"]),
        ("status & mask", "input status : 0..7\ninput mask : 0..7", ["status", "mask"]),
        ("ok && !(status | mask)", "input status : 0..7", ["status", "ok", "mask"]),
    ],
)
def test_bit_operations_are_no_conjunction(guard, ctl, inputs):
    [suite] = casewright.generate(
        *puml(f"[*] --> A ;; A --> A : e [{guard}] / go()", ctl=ctl)
    ).suites
    assert [variable.name for variable in suite.decision.variables] == inputs


@pytest.mark.parametrize("guard", ["p->ready", "next()->ready", "slots[1]->ready"])
def test_a_member_is_one_condition(guard):
    [suite] = casewright.generate(*puml(f"[*] --> A ;; A --> B : e [{guard}]")).suites
    assert [variable.name for variable in suite.decision.variables] == [guard.replace("->", ".")]


def test_arrows_that_are_too_many_to_compare_are_named():
    transitions = " ;; ".join(f"A --> A : e [n == {n}]" for n in range(31))
    assert "skipped" in codes(casewright.check(*puml(f"[*] --> A ;; {transitions}")))


def test_the_gate_fails_on_a_guard_that_never_holds_or_a_wrong_state():
    sound = "[*] --> A ;; A --> B : e"
    for body, state in itertools.product([sound, f"{sound} ;; B --> A : f [x && !x]"], "BA"):
        log = write("log.csv", f"event,state\ne,{state}\n")
        result = casewright.assess(*puml(body), tests=log, criterion="transitions", fail_under=0)
        assert result.exit_code == (0 if (body, state) == (sound, "B") else 1)


def test_sequences_that_time_left_long_get_a_note(monkeypatch):
    files, shortened = puml("[*] --> A ;; A --> B : e ;; B --> A : f"), search.shortened

    def too_late(*arguments):
        arguments[-1].expire()
        return shortened(*arguments)

    assert casewright.generate(*files).suites[0].notes == ()
    monkeypatch.setattr(search, "shortened", too_late)
    [suite] = casewright.generate(*files).suites
    assert (suite.score.percent, suite.notes) == (100, (CUT_SHORT,))


@pytest.mark.parametrize(
    ("action", "guard"),
    [
        ("x = 0", "x"),
        ("x &= ~4", "x & 4"),
        ("x |= 1", "(x & 2) != 0"),
        ("x = BUSY", "x == IDLE"),
        ("y()", "x > 0] / x-- ;; B : f [x > 0"),
    ],
)
def test_nothing_is_claimed_of_a_variable_that_other_code_evidently_changes(action, guard):
    body = f"[*] --> A ;; A --> B : e / {action} ;; B --> C : g [{guard}] ;; C --> C : e"
    findings = casewright.check(*puml(body)).findings
    assert all(found.fix.startswith("input x :") for found in findings)
    assert verdicts(*puml(body, ctl="SAFE(C)")) == ["unknown"]
    assert "infeasible" not in statuses(*puml(body))


@pytest.mark.parametrize(
    "body",
    [
        "A --> B : e [!x] / x = 1 ;; B --> A : f ;; B --> C : g [!x] ;; A --> A : h / x = 0",
        "A --> B : e / x |= 4 ;; B --> A : f / x &= ~4 ;; B --> C : g [!(x & 4)]",
        "A --> B : e [x < 2] / x++ ;; B --> A : f ;; B --> C : g [x > 2]",
    ],
)
def test_a_variable_that_the_diagram_changes_both_ways_is_its_own(body):
    assert verdicts(*puml(f"[*] --> A ;; {body}", ctl="SAFE(C)")) == ["holds"]


def test_a_state_that_waits_for_its_own_flag_asks_who_clears_it():
    body = "[*] --> A ;; A --> B : e / busy = 1 ;; B --> A : [!busy && ok]"
    found = casewright.check(*puml(body)).findings
    assert [(f.code, f.fix) for f in found] == [
        (c, "input busy : bool") for c in ("dead", "deadlock")
    ]
    assert found[1].message == "it waits for ever, unless something else changes `busy`"
    assert codes(casewright.check(*puml(body, ctl=found[0].fix))) == []
