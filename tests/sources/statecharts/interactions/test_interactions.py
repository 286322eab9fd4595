"""Sequence diagrams against the machines."""

import itertools
import random

import pytest

import casewright

from support import write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

CLIENT = (
    "[*] --> Idle ;; Idle --> Asking : ask / ^req ;; "
    "Asking --> Idle : yes / done() ;; Asking --> Idle : no"
)
SERVER = "[*] --> Up ;; Up : req [ok] / ^yes ;; Up : req [!ok] / ^no ;; Up --> Down : halt"
ASK = "U -> M : ask ;; M -> N : req"


def files(*diagrams, machines=(CLIENT, SERVER)):
    texts = (
        f"@startuml D{at}\n{e.replace(' ;; ', chr(10))}\n@enduml\n" for at, e in enumerate(diagrams)
    )
    return [*puml(*machines), write("story.puml", "".join(texts))]


def judged(*diagrams, **machines):
    [checked] = casewright.check(*files(*diagrams, **machines)).sequence_diagrams
    return checked


@pytest.mark.parametrize(
    ("diagram", "runs"),
    [
        (f"{ASK} ;; N --> M : yes ;; M -> U : done ;; M --> U", 1),
        (f"{ASK} ;; alt ok ;; N -> M : yes ;; else ;; N -> M : no ;; end", 2),
        (f"loop ;; {ASK} ;; N -> M : no ;; end ;; opt ;; U -> N : halt ;; end", 2),
        ("par ;; M -> U : done() ;; else ;; U -> M : ask ;; end", 1),
        ("U -> M : ask ;; U -> M : ask", 1),
    ],
)
def test_a_possible_diagram_has_runs_and_tests(diagram, runs):
    checked = judged(diagram)
    assert (checked.verdict, len(checked.runs)) == ("possible", runs)
    [suite] = casewright.generate(*files(diagram), only="D0").suites
    assert {obligation.status for obligation in suite.obligations} == {"covered"}


@pytest.mark.parametrize(
    ("diagram", "message", "state"),
    [
        (f"U -> N : halt ;; {ASK}", "req", ("N", "Down")),
        (f"{ASK} ;; N -> M : no ;; M -> U : done", "done", ("M", "Idle")),
        ("loop 2 times ;; U -> N : halt ;; end", "halt", ("N", "Down")),
        ("U -> N : halt ;; opt ;; N -> M : yes ;; end", "yes", ("M", "Idle")),
        ("M -> N : req ;; U -> M : ask", "req", ("N", "Up")),
    ],
)
def test_the_first_impossible_message_is_named(diagram, message, state):
    result = casewright.check(*files(diagram), only="D0")
    [checked], [finding] = result.sequence_diagrams, result.findings
    assert (checked.message, checked.states[state[0]]) == (message, state[1:])
    assert "{} is in `{}`".format(*state) in finding.message
    assert (finding.code, result.exit_code) == ("order", 1)


def test_a_reference_is_checked_where_it_stands():
    assert judged(f"{ASK} ;; ref over M : D1", "N -> M : yes").verdict == "possible"
    assert judged("U -> N : halt ;; ref over M : D1", ASK).message == "req"
    assert judged(f"{ASK} ;; ref over M : Elsewhere").verdict == "unknown"
    assert judged(f"{ASK} ;; ref over M : D0").verdict == "unknown"


def test_a_deferred_event_is_taken_later():
    machine = "[*] --> A ;; A : b / defer ;; A --> B : a ;; B --> C : b"
    assert judged("U -> M : b ;; U -> M : a", machines=[machine]).verdict == "possible"
    assert judged("U -> M : b", machines=[machine]).verdict == "impossible"


def random_diagram(source, numbers, depth):
    """Its lines, and its words, in which each message has its own number."""
    if not depth:
        event = source.choice("ab")
        return [f"U -> M : {event}"], {((event, next(numbers)),)}
    (one, first), (two, second) = (
        random_diagram(source, numbers, source.randrange(depth)) for _ in "ab"
    )
    match source.choice(["seq", "seq", "alt", "opt", "par"]):
        case "seq":
            return [*one, *two], {a + b for a in first for b in second}
        case "alt":
            return ["alt", *one, "else", *two, "end"], first | second
        case "opt":
            return ["opt", *one, "end", *two], {a + b for a in {*first, ()} for b in second}
    return ["par", *one, "else", *two, "end"], {
        e for a in first for b in second for e in shuffles(a, b)
    }


def shuffles(one, two):
    if not (one and two):
        return [one + two]
    return [a[:1] + rest for a, b in ((one, two), (two, one)) for rest in shuffles(a[1:], b)]


@pytest.mark.parametrize("seed", range(12))
def test_verdicts_agree_with_listing_every_word(seed):
    source = random.Random(seed)
    transitions = {(0, "a", 1), *((source.randrange(3), e, source.randrange(3)) for e in "abab")}
    machine = " ;; ".join(
        ["[*] --> s0", *(f"s{a} --> s{b} : {e}" for a, e, b in sorted(transitions))]
    )
    lines, words = random_diagram(source, itertools.count(), 3)

    def runs(word):
        states = {0}
        for event, _ in word:
            states = {b for a, e, b in transitions if a in states and e == event}
        return bool(states)

    is_possible = set().union(*filter(runs, words)) == set().union(*words)
    verdict = judged(" ;; ".join(lines), machines=[machine]).verdict
    assert verdict == ("possible" if is_possible else "impossible")


SWITCH = "[*] --> Off ;; Off --> On : on ;; On --> Off : off"


@pytest.mark.parametrize(
    ("machines", "diagram", "verdict"),
    [
        (
            [SWITCH],
            "loop 2 times ;; alt ;; U -> M : off ;; else ;; U -> M : on ;; end ;; end",
            "possible",
        ),
        ([SWITCH], "loop 2 tries ;; U -> M : on ;; end", "impossible"),
        (
            [SWITCH],
            "loop 3 ;; U -> M : on ;; break ;; end ;; U -> M : off ;; end ;; U -> M : off",
            "possible",
        ),
        ([SWITCH], "loop 3..1 ;; U -> M : on ;; end", "unknown"),
        ([SWITCH], 'participant "Main unit" as M ;; U -> M : off', "impossible"),
        ([SWITCH], 'U -> "a : M" : on ;; U -> "b : M" : off', "unknown"),
        (["[*] --> A : / beep()", SWITCH], "U -> N : on ;; N -> U : beep", "impossible"),
        (["[*] --> A : / beep()", SWITCH], "M -> N : beep", "impossible"),
        (["[*] --> A : / fan.on()"], "M -> Lamp : on", "impossible"),
        (["[*] --> A : / fan.on()"], "M -> Fan : on", "possible"),
        ([CLIENT, SERVER], "U -> M : ask ;; U -> N : req", "impossible"),
        (["[*] --> A : / d = 0 ;; A --> B : e / y = 10 / d"], "U -> M : e", "unknown"),
    ],
)
def test_what_a_diagram_means(machines, diagram, verdict):
    assert judged(diagram, machines=machines).verdict == verdict


def test_an_output_out_of_turn_is_the_cause():
    story = files(
        "U -> M : e ;; M -> U : y ;; M -> U : x", machines=["[*] --> A ;; A --> B : e / x; y"]
    )
    [finding] = casewright.check(*story, only="D0").findings
    assert finding.message == "`y` from M to U cannot happen here: M is in `A`, and `x` comes first"


def test_a_message_that_cannot_be_seen_is_not_covered():
    machines = ["[*] --> S ;; S --> T : go / ^m ;; S --> T : go", "[*] --> S ;; S --> S : m"]
    story = files("U -> M : go ;; M -> N : m", machines=machines)
    [suite] = casewright.generate(*story, only="D0").suites
    assert [obligation.status for obligation in suite.obligations] == ["covered", "undecided"]


LEVEL = "[*] --> A ;; A : e [level > 5] / high ;; A : e [level <= 5] / low"
PAYING = """[*] --> Shut ;; state c <<choice>> ;; Shut --> c : coin / n++ ;; Open --> Shut : push
c --> Open : [n >= 2] / n = 0; unlock ;; c --> Shut : [else] / beep"""
COIN, UNLOCK, BEEP = "U -> M : coin", "M -> U : unlock", "M -> U : beep"
COUNTER = "[*] --> A ;; A : inc [n < 3] / n++ ;; A --> B : done [n == 2]"
INC, DONE = "U -> M : inc", "U -> M : done"


def answers(first, second):
    return f"U -> M : e ;; alt {first} ;; M -> U : high ;; else {second} ;; M -> U : low ;; end"


@pytest.mark.parametrize(
    ("machine", "diagram", "verdict"),
    [
        (LEVEL, answers("level > 5", ""), "possible"),
        (LEVEL, answers("[level == 77]", "level < 2"), "possible"),
        (LEVEL, answers("level <= 5", ""), "impossible"),
        (LEVEL, answers("level > 5", "level > 6"), "impossible"),
        (LEVEL, answers("it is hot", "it is cold"), "possible"),
        (LEVEL, answers("level < 3 and it is hot", ""), "impossible"),
        (LEVEL, answers("level < 3 or it is hot", ""), "possible"),
        (LEVEL, answers("yes", "no"), "possible"),
        (
            PAYING,
            f"loop 2 ;; {COIN} ;; alt n >= 2 ;; {UNLOCK} ;; else ;; {BEEP} ;; end ;; end",
            "possible",
        ),
        (PAYING, f"{COIN} ;; opt n >= 2 ;; {BEEP} ;; end", "impossible"),
        (PAYING, f"{COIN} ;; opt M = Shut ;; {COIN} ;; end", "possible"),
        (PAYING, f"{COIN} ;; opt in(Open) ;; {COIN} ;; end", "impossible"),
        (COUNTER, f"loop n < 2 ;; {INC} ;; end ;; {DONE}", "possible"),
        (COUNTER, f"loop while n < 3 ;; {INC} ;; end ;; {DONE}", "impossible"),
        (COUNTER, f"loop until n == 2 ;; {INC} ;; end ;; {DONE}", "possible"),
        (COUNTER, f"loop n < 9 ;; {INC} ;; end", "impossible"),
        (COUNTER, f"loop 0..2 [n < 9] ;; {INC} ;; end ;; {DONE}", "possible"),
        (COUNTER, f"loop (0, 5) [n < 1] ;; {INC} ;; end ;; {DONE}", "impossible"),
        (COUNTER, f"loop ;; {INC} ;; break n == 2 ;; {DONE} ;; end ;; end", "possible"),
        (COUNTER, f"loop ;; {INC} ;; break n == 1 ;; end ;; end ;; {DONE}", "impossible"),
        (COUNTER, f"{INC} ;; opt n == 1 ;; {INC} ;; end ;; {INC} ;; {DONE}", "impossible"),
    ],
)
def test_a_guard_over_the_machines_decides_which_operand_is_taken(machine, diagram, verdict):
    assert judged(diagram, machines=[machine]).verdict == verdict


def test_a_guard_is_named_as_the_cause_and_is_met_by_the_tests():
    result = casewright.check(*files(answers("level <= 5", ""), machines=[LEVEL]), only="D0")
    assert result.findings[0].message.endswith("`level <= 5` does not hold")
    story = files(answers("level == 77", "level == 3"), machines=[LEVEL])
    [suite] = casewright.generate(*story, only="D0").suites
    assert {case.steps[-1].inputs["level"] for case in suite.cases} == {3, 77}


ON, OFF = "U -> M : on", "U -> M : off"


@pytest.mark.parametrize(
    ("diagram", "verdict", "faults"),
    [
        (f"group strict ;; {ON} ;; {OFF} ;; end", "possible", []),
        (f"critical ;; {OFF} ;; end", "impossible", ["order"]),
        (f"par ;; critical ;; {ON} ;; end ;; else ;; {OFF} ;; end", "unknown", []),
        (f"{ON} ;; group neg ;; {ON} ;; end ;; {OFF}", "possible", []),
        (f"{ON} ;; group neg ;; {OFF} ;; end", "possible", ["forbidden"]),
        (f"group assert ;; {ON} ;; end", "unknown", []),
        (f"group ignore {{x}} ;; {ON} ;; end", "unknown", []),
        (f"U -> M ** : new ;; {ON} ;; U -> M !! : delete", "possible", []),
        (f"{ON} ;; destroy M ;; {OFF}", "unknown", []),
        (f"{ON} ;; alt ;; destroy M ;; else ;; {OFF} ;; end", "possible", []),
    ],
)
def test_other_fragments_and_the_life_of_a_machine(diagram, verdict, faults):
    result = casewright.check(*files(diagram, machines=[SWITCH]), only="D0")
    assert result.sequence_diagrams[0].verdict == verdict
    assert [finding.code for finding in result.findings] == faults


def test_a_machine_is_created_late_only_if_its_start_cannot_be_noticed():
    diagram = f"{ON} ;; U -> N ** : new ;; U -> N : on"
    assert judged(diagram, machines=[SWITCH, SWITCH]).verdict == "possible"
    assert judged(diagram, machines=[SWITCH, f"{SWITCH} ;; Off : entry / hi"]).verdict == "unknown"


DIMMER = "[*] --> Off ;; Off --> On : set(v) [v > 50] / on() ;; Off : set(v) [v in {7, 8}] / hum()"


@pytest.mark.parametrize("declared", ["", "event set(v: 0..100)", "event set(level: uint8_t)"])
@pytest.mark.parametrize(
    ("argument", "verdict"),
    [("70", "possible"), ("7", "impossible"), ("30", "impossible"), ("any", "possible")],
)
def test_an_outside_event_has_the_arguments_that_are_drawn(declared, argument, verdict):
    given = files(f"U -> M : set({argument}) ;; M -> U : on", machines=[DIMMER])
    [checked] = casewright.check(*given, write("d.ctl", declared)).sequence_diagrams
    assert checked.verdict == verdict


def test_a_message_between_machines_has_the_arguments_that_are_drawn():
    sender, ctl = "[*] --> a ;; a --> b : go / ^set(70)", write("d.ctl", "event set(v: 0..100)")
    for argument, verdict in {"v = 70": "possible", "0": "impossible", "300": "impossible"}.items():
        given = files(f"U -> M : go ;; M -> N : set({argument})", machines=[sender, DIMMER])
        assert casewright.check(*given, ctl).sequence_diagrams[0].verdict == verdict
