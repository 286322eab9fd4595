"""Entry and exit points, terminate, forks, joins and choices, as UML and their users mean them."""

import random

import pytest

import casewright

from support.charts import puml, run_of

pytestmark = pytest.mark.usefixtures("folder")

POINTS = """[*] --> a ;; P : entry / nP ;; P : exit / xP ;; b : entry / nb ;; b : exit / xb
state P { ;; state i <<entryPoint>> ;; state o <<exitPoint>> ;; state t <<terminate>>
[*] --> first ;; state b ;; } ;; a --> i : e / one"""
REGIONS = """[*] --> a ;; a --> i : e ;; i --> b ;; i --> c ;; o --> z
state P { ;; state i <<entryPoint>> ;; state o <<exitPoint>> ;; [*] --> x ;; state b
-- ;; [*] --> y ;; state c ;; c --> d : f ;; } ;; b --> o ;; d --> o"""
FORK = "[*] --> s ;; state f <<fork>> ;; s --> f : go"
JOINED = f"{FORK} ;; state j <<join>> ;; f --> a ;; f --> b ;; j --> z"
NESTED = f"""{JOINED} ;; state g <<fork>> ;; state k <<join>> ;; a --> g : e ;; g --> c ;; g --> d
c --> k : h ;; d --> k : h ;; k --> j ;; b --> j"""
CHOICE = "[*] --> a ;; state c <<choice>> ;; a --> c : e"
ENDING = "[*] --> P ;; state P { ;; [*] --> a ;; a --> [*] : e ;; } ;; P --> b ;; P --> c : f"


@pytest.mark.parametrize(
    ("body", "events", "states", "outputs"),
    [
        (f"{POINTS} ;; i --> b : / two", "e", "b", "one nP two nb"),
        (f"{POINTS} ;; i --> b : [p]", "e", "a", ""),
        (POINTS, "e", "first", "one nP"),
        (
            f"{POINTS} ;; i --> b ;; b --> o : f / two ;; o --> a : / end",
            "e,f",
            "a",
            "xb two xP end",
        ),
        (f"{POINTS} ;; i --> b ;; b --> o : f ;; P --> z", "e,f", "z", "xb xP"),
        (f"{POINTS} ;; a --> t : f / last", "f", "t", "last"),
        (REGIONS, "e", "b c", ""),
        (REGIONS, "e,f", "z", ""),
        (f"{JOINED} ;; a --> j ;; b --> j", "go", "z", ""),
        (f"{JOINED} ;; a --> j : e ;; b --> j : h", "go", "a b", ""),
        (f"{JOINED} ;; a --> j : e ;; b --> j : h", "go,e", "b j", ""),
        (f"{JOINED} ;; a --> j : e ;; b --> j : h", "go,h,e", "z", ""),
        (f"{JOINED} ;; a --> c : e ;; a --> j : h ;; c --> j ;; b --> j", "go,e", "z", ""),
        (f"{JOINED} ;; a --> j : e ;; b --> j : h ;; a --> s : abort", "go,h,abort", "s", ""),
        (NESTED, "go,e", "b c d", ""),
        (NESTED, "go,e,h", "z", ""),
        (f"{FORK} ;; f --> a : / x ;; f --> b : / y", "go", "a b", "x y"),
        (f"{FORK} ;; f --> a : e ;; f --> b", "go,e", "a b", ""),
        (f"{FORK} ;; f --> a : [p] ;; f --> b", "p=true,go", "a b", ""),
        (f"{FORK} ;; f --> a ;; f --> b ;; a --> [*] : e ;; b --> [*] : h", "go,e", "b [*]", ""),
        (f"{FORK} ;; f --> a ;; f --> b ;; a --> [*] : e ;; b --> [*] : h", "go,e,h", "[*]", ""),
        ("[*] --> a ;; state j <<join>> ;; a --> j : e ;; b --> j : e ;; j --> b", "e", "b", ""),
        (f"{CHOICE} ;; c --> x : n < 1 ;; c --> y : n >= 1", "e", "x", ""),
        (f"{CHOICE} ;; c --> x : it is late ;; c --> y : [else]", "it is late=true,e", "x", ""),
        (ENDING, "", "a", ""),
        (ENDING, "e", "b", ""),
    ],
)
def test_the_states_and_the_order_of_actions(body, events, states, outputs):
    last = run_of(puml(body), events)[-1]
    assert (last.states["M"], last.outputs) == (tuple(states.split()), tuple(outputs.split()))


def test_a_flat_fork_has_no_findings_and_can_be_tested_whole():
    files = puml(f"{NESTED} ;; z --> [*]")
    assert casewright.check(*files).findings == ()
    [suite] = casewright.generate(*files).suites
    assert {obligation.status for obligation in suite.obligations} == {"covered"}


def test_only_what_lies_past_a_missing_submachine_is_unknown():
    body = "[*] --> a ;; a --> b : e ;; a --> c : f ;; c : include / Other ;; c --> d : g"
    result = casewright.check(*puml(body, ctl="REACHABLE(b)\nSAFE(d)"))
    assert [verdict.verdict for verdict in result.properties] == ["holds", "unknown"]
    [suite] = casewright.generate(*puml(body)).suites
    assert [o.status for o in suite.obligations] == ["covered"] * 2 + ["undecided"] * 2


def test_a_description_is_in_doubt_only_if_it_seems_to_assign_a_variable_of_the_machines():
    assert casewright.check(*puml("[*] --> a ;; a : fan = 1 ;; a --> a : e")).findings == ()


@pytest.mark.parametrize("seed", range(6))
def test_a_flat_fork_runs_as_the_same_branches_do_in_regions(seed):
    source = random.Random(seed)

    def branch(name):
        ends = [(0, 1), *((source.randrange(2), source.randrange(2)) for _ in range(2))]
        events = source.sample("efgh", 3)
        return [
            f"{name}{a} --> {name}{b} : {e} / {name}_{e}"
            for (a, b), e in zip(ends, events, strict=True)
        ]

    left, right = branch("a"), branch("b")
    bars = [FORK, "state j <<join>>", "f --> a0", "f --> b0", "a1 --> j", "b1 --> j", "j --> s"]
    regions = ["state P {", "state a0", "state a1", "--", "state b0", "state b1", "}"]
    events = ",".join(
        source.choice(["go", *(line.split()[4] for line in left + right)]) for _ in range(20)
    )
    flat, drawn = (
        [({*now.states["M"]}, now.outputs) for now in run_of(puml(" ;; ".join(lines)), events)]
        for lines in ([*bars, *left, *right], [*regions, *bars, *left, *right])
    )
    assert flat == drawn
