import random

import pytest

import casewright

from support import codes, run
from support.charts import explained, puml, run_of

pytestmark = pytest.mark.usefixtures("folder")


def statesmith(body, settings="", ctl=None):
    return puml(f"{body} ;; /'! $CONFIG : toml\n{settings}\n'/", ctl=ctl)


def moments(files, events):
    return [(*now.states["M"], *now.outputs) for now in run_of(files, events)]


def verdicts(files):
    return [outcome.verdict for outcome in casewright.check(*files).properties]


COUNTER = """[*] --> on ;; on : enter / n = 0; ;; on : exit / left(); ;; on : 1. INC / n++; add();
on --> off : 2. inc [n >= 2] ;; off --> on : (Inc, RESET)"""


def test_an_internal_behaviour_lets_the_next_be_tried_in_the_same_step():
    files = puml(COUNTER, ctl="var n : 0..2\nnever (on and n = 2)\nREACHABLE(off)")
    assert moments(files, "INC,INC,INC")[1:] == [
        ("on", "add()"),
        ("off", "add()", "left()"),
        ("on",),
    ]
    result = casewright.check(*files)
    assert (codes(result), verdicts(files)) == ([], ["holds", "holds"])
    [suite] = casewright.generate(*files, criterion="transitions").suites
    assert {obligation.status for obligation in suite.obligations} == {"covered"}


def test_a_guard_alone_waits_for_do_only_in_statesmith():
    body = "[*] --> a ;; a --> b : [true] ;; b : do / work();"
    assert moments(statesmith(body), "do,do") == [("a",), ("b",), ("b", "work()")]
    assert moments(puml(body), "")[0][0] == "b"


def test_points_are_choices_inside_their_state():
    body = """state P { ;; state "entry : in" as i ;; state "exit : out" as o
    state "$choice" as c ;; i --> c : / first(); ;; c --> x : else ;; c --> y : [true]
    y --> o : go / second(); ;; }
    [*] --> a ;; a --> P : go via entry in ;; P --> a : via exit out
    P : (enter, exit) / edge(); ;; P : enter [false] / never();"""
    assert moments(puml(body), "go,go")[1:] == [
        ("y", "edge()", "first()"),
        ("a", "second()", "edge()"),
    ]


def test_notes_aliases_and_a_history_that_is_continued():
    body = """state P { ;; state "$initial_state" as i ;; state "$H" as h ;; i --> h ;; h --> Q
    state Q { ;; state "$HC" as c ;; [*] --> a ;; a --> b : go ;; }
    state "$PARENT_ALIAS" as alias ;; } ;; state "$NOTES" as n { ;; n1 --> b : go ;; }
    [*] --> P ;; alias --> z : out ;; z --> P : back"""
    assert moments(puml(body), "go,out,back") == [("a",), ("b",), ("z",), ("b",)]
    assert codes(casewright.check(*puml(body))) == []


def test_the_settings_give_types_and_shorthands():
    settings = '''[RenderConfig]
    VariableDeclarations = """
        uint8_t n; // It wraps.
        struct Bus * bus;"""
    TriggerMap = """
        KEY => UP, DOWN_*
        """'''
    body = "[*] --> a ;; a : key / sm->vars.n--; ;; a --> b : DOWN_HELD [n == 254]"
    last = run_of(statesmith(body, settings), "UP,DOWN_HELD")[-1]
    assert (last.states, last.variables["n"]) == ({"M": ("b",)}, 254)


def test_a_variable_that_the_machine_at_most_clears_is_an_input():
    settings = 'RenderConfig.AutoExpandedVars = "uint8_t ticks, held : 1, n, unused;"'
    files = statesmith("[*] --> a ;; a --> a : [held && ticks > 5] / ticks = 0; n++;", settings)
    roles = {variable.name: variable.role for variable in explained(*files).quantities}
    assert roles == {"ticks": "input", "held": "input", "n": "variable"}


def test_javascript_gives_first_values():
    settings = 'RenderConfig.AutoExpandedVars = "n: 2, bus: null,"'
    assert run_of(statesmith("[*] --> a ;; a : e / n--;", settings), "e")[-1].variables == {"n": 1}


@pytest.mark.parametrize(
    ("body", "settings", "code"),
    [
        ('state "$ORTHO 1 : A" as a', "", "unsupported"),
        ("a --> b : e via entry x", "", "unknown-name"),
        ("a : e [g] / f(); ;; " * 31, "", "too-large"),
        ("a : e / f();", "[RenderConfig", "syntax"),
        ("a : e / f();", 'RenderConfig.TriggerMap = "E => /x.*/"', "unsupported"),
        (
            '[H] --> P ;; state P { ;; state "$HC" as c ;; state Q { ;; state q ;; } ;; }',
            "",
            "unsupported",
        ),
    ],
)
def test_what_is_refused(body, settings, code):
    assert codes(casewright.explain(*statesmith(f"[*] --> a ;; {body}", settings))) == [code]


PARENTS = {"P": None, "Q": "P", "a": "Q", "b": "Q", "c": "P", "d": None}
STARTS = {None: "P", "P": "Q", "Q": "a"}
NESTING = "state P { ;; state Q { ;; [*] --> a ;; state b ;; } ;; [*] --> Q ;; state c ;; }"


def lineage(state):
    return [state, *lineage(PARENTS[state])] if state else []


def dispatch(behaviours, state, n, event):
    """What the generated code does: the state and the counter after an event, and the calls."""
    calls = []
    for owner in lineage(state):
        is_consumed = False
        for number, (source, target, trigger, wanted) in enumerate(behaviours):
            if (source, trigger) != (owner, event) or wanted not in (None, n):
                continue
            if not target:
                calls.append(f"act{number}()")
                n, is_consumed = 1 - n, event != "do"
                continue
            kept = [s for s in lineage(source) if s in lineage(target)][source == target :]
            calls += [*(f"exit_{s}()" for s in lineage(state) if s not in kept), f"act{number}()"]
            while target in STARTS:
                target = STARTS[target]
            calls += (f"enter_{s}()" for s in reversed(lineage(target)) if s not in kept)
            return target, 1 - n, calls
        if is_consumed:
            break
    return state, n, calls


@pytest.mark.parametrize("seed", range(12))
def test_runs_are_those_of_the_generated_code(seed):
    choose = random.Random(seed).choice
    states, events = [*PARENTS], ["e", "do"]
    behaviours = [
        (choose(states), choose([None, choose(states)]), events[number % 2], choose([None, 0, 1]))
        for number in range(18)
    ]
    lines = [NESTING, "[*] --> P ;; state d"]
    lines += (f"{s} : enter / enter_{s}(); ;; {s} : exit / exit_{s}();" for s in states)
    for number, (source, target, event, wanted) in enumerate(behaviours):
        ends, guard = f"{source} --> {target}" if target else source, f"[n == {wanted}]"
        label = f"{event} {guard * (wanted is not None)} / act{number}(); n = 1 - n;"
        lines.append(f"{ends} : {number}. {label}")
    files = statesmith(" ;; ".join(lines), ctl="var n : 0..1")
    sent, state, n, expected = [choose(events) for _ in range(25)], "a", 0, []
    for event in sent:
        state, n, calls = dispatch(behaviours, state, n, event)
        expected.append((state, *calls))
    assert moments(files, ",".join(sent))[1:] == expected
    if seed < 3:
        assert run("export", *files, "-o", "copy.puml").exit_code == 0
        assert moments(["copy.puml", files[1]], ",".join(sent))[1:] == expected
        [suite] = casewright.generate(*files, criterion="states").suites
        assert "undecided" not in {obligation.status for obligation in suite.obligations}


def test_behaviours_are_shown_as_drawn():
    assert len(explained(*puml(COUNTER)).machines[0].transitions) == 4
