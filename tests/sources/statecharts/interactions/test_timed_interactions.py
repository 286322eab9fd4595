"""Sequence diagrams against machines that have timers."""

import random

import pytest

import casewright

from support import SCALE, write
from support.charts import puml

pytestmark = pytest.mark.usefixtures("folder")

DOOR = (
    "[*] --> Shut ;; Shut --> Open : push ;; Open --> Shut : after(10s) / lock ;; "
    "Open --> Stuck : after(30s) / alarm ;; Open : every(3s) / blink ;; Open : peek / seen"
)
PUSH, LOCK = "U -> M : push ;; ", " ;; M -> U : lock"


def files(diagram, machine=DOOR):
    story = f"@startuml D\n{diagram.replace(' ;; ', chr(10))}\n@enduml\n"
    return [*puml(machine), write("story.puml", story)]


def judged(diagram, machine=DOOR):
    [checked] = casewright.check(*files(diagram, machine)).sequence_diagrams
    return checked


def suite_of(diagram, machine=DOOR):
    [suite] = casewright.generate(*files(diagram, machine), only="D").suites
    return suite


@pytest.mark.parametrize(
    ("diagram", "seconds"),
    [
        (f"{PUSH}...{LOCK}", 10),
        (f"{PUSH}M -> M : after 10 seconds{LOCK}", 10),
        (f"{PUSH}...10 seconds later...{LOCK}", 10),
        (f"{PUSH}...4.5s... ;; U -> M : peek ;; ...5s... ;; ...500 ms later...{LOCK}", 10),
        (f"{PUSH}U -> Guard : call ;; ...2 s later...{LOCK}", 10),
        (f"{PUSH}loop 2 times ;; ...3s... ;; M -> U : blink ;; end", 6),
        (f"{PUSH}...5 minutes later... ;; U -> M : push", 300),
    ],
)
def test_the_runs_and_the_tests_of_a_diagram_wait(diagram, seconds):
    [run] = judged(diagram).runs
    assert run.steps[-1].time == seconds
    suite = suite_of(diagram)
    assert {obligation.status for obligation in suite.obligations} == {"covered"}
    [case] = suite.cases
    assert sum(step.wait for step in case.steps) == seconds
    assert all(step.is_timeout for step in case.steps if "after" in (step.event or ""))
    assert suite.obligations[-1].id in case.steps[-2 if "loop" in diagram else -1].covers


@pytest.mark.parametrize(
    ("diagram", "message"),
    [
        (f"{PUSH}M -> U : alarm", "alarm"),
        (f"{PUSH}M -> M : after(30s)", "after(30s)"),
        (f"{PUSH}M -> U : blink{LOCK}", "lock"),
        (f"{PUSH}...9 s later...{LOCK}", "lock"),
        (f"{PUSH}...11 s later... ;; U -> M : peek", "peek"),
        (f"{PUSH}...10s... ;; M -> M : after(10s) ;; ...10s...{LOCK}", "lock"),
    ],
)
def test_a_message_that_cannot_come_in_time_is_impossible(diagram, message):
    checked = judged(diagram)
    assert (checked.verdict, checked.message) == ("impossible", message)
    assert suite_of(diagram).obligations[-1].status == "infeasible"


@pytest.mark.parametrize(
    "constraint",
    [
        "...up to 5 s later...",
        "...an hour later...",
        "{a} <-> {b} : < 5s",
        "par ;; ...10s... ;; else ;; U -> M : peek ;; end",
        "loop ;; ...1s... ;; end",
    ],
)
def test_no_verdict_rests_on_ignoring_a_time(constraint):
    assert judged(f"{PUSH}{constraint}{LOCK}").verdict == "unknown"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("DurationConstraint", "unknown"), ("TimeConstraint", "unknown"), ("Constraint", "possible")],
)
def test_no_verdict_rests_on_ignoring_a_time_in_xmi(kind, expected):
    story = f"""<XMI><x xmi:type="uml:Interaction" xmi:id="i" name="D">
        <lifeline xmi:id="u" name="U"/><lifeline xmi:id="m" name="M"/>
        <fragment xmi:id="s" covered="u"/><fragment xmi:id="r" covered="m"/>
        <message xmi:id="p" name="push" sendEvent="s" receiveEvent="r"/>
        <ownedRule xmi:type="uml:{kind}" xmi:id="c" constrainedElement="s r">
        <specification><min value="1s"/><max value="2s"/></specification></ownedRule></x></XMI>"""
    [checked] = casewright.check(*puml(DOOR), write("story.uml", story)).sequence_diagrams
    assert checked.verdict == expected
    assert ("`{1s..2s}`" in " ".join(checked.notes)) == (expected == "unknown")


def test_a_verdict_names_the_times_that_it_could_not_compare():
    checked = judged(
        f"{PUSH}...1 s later...{LOCK}", "[*] --> A ;; A : push / on ;; A : after(x) / lock"
    )
    assert checked.verdict == "possible"
    assert [note.rpartition(": ")[2] for note in checked.notes] == ["`1 s later`", "`after(x)`"]


def test_no_test_sends_an_event_just_as_a_timer_is_due():
    diagram = f"{PUSH}...10 s later... ;; U -> M : peek"
    assert judged(diagram).verdict == "possible"
    assert {obligation.status for obligation in suite_of(diagram).obligations} == {"undecided"}


def can_follow(table, story):
    """Whether a flat machine has a run through a story, by a search of whole seconds.

    `table` maps a state and an event or a timeout to a target and an output. A story is a list of
    messages, each with the seconds since the last or None.
    """
    drawn, pending = {message for _, message in story}, [(0, 0, 0, 0)]
    for state, age, index, gap in pending:
        if index == len(story):
            return True
        (delay, wanted), moves = story[index], []
        if (state, age) not in table:
            moves.append((state, min(age + 1, 9), index, min(gap + 1, 9)))
        for trigger in (trigger for trigger in (age, wanted) if (state, trigger) in table):
            target, output = table[state, trigger]
            if wanted in (trigger, output) and delay in (None, gap):
                moves.append((target, 0, index + 1, 0))
            elif trigger == age and output not in drawn:
                moves.append((target, 0, index, gap))
        pending += [move for move in moves if move not in pending]
    return False


@pytest.mark.parametrize("seed", range(SCALE))
def test_verdicts_and_tests_agree_with_a_search_of_whole_seconds(seed):
    source = random.Random(seed)
    for _ in range(6):
        table, lines = {}, ["[*] --> S0"]
        for state in range(3):
            for trigger in (*source.sample("ab", source.randint(1, 2)), source.randint(1, 3)):
                is_timer = isinstance(trigger, int)
                target, output = source.randrange(3), source.choice("xy") if is_timer else None
                table[state, trigger] = target, output
                label = f"after({trigger}s) / {output}" if is_timer else trigger
                lines.append(f"S{state} --> S{target} : {label}")
        story = [(source.choice([None, None, 1, 2, 3]), source.choice("abxy")) for _ in range(3)]
        diagram = " ;; ".join(
            f"...{delay} s later... ;; " * bool(delay)
            + f"{'U -> M' if message in 'ab' else 'M -> U'} : {message}"
            for delay, message in story
        )
        machine, is_possible = " ;; ".join(lines), can_follow(table, story)
        verdict = judged(diagram, machine).verdict
        assert verdict == ("possible" if is_possible else "impossible"), (machine, diagram)
        statuses = {obligation.status for obligation in suite_of(diagram, machine).obligations}
        assert statuses <= ({"covered", "undecided"} if is_possible else {"infeasible"})
