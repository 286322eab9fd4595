import itertools
import random
from unittest.mock import ANY

import pytest

import casewright

from support import ROOT
from support.sofl import findings, module, process

pytestmark = pytest.mark.usefixtures("folder")

STATE = """type Small = nat; var n: nat0; ids: set of nat; owners: map nat to nat;
inv n <= 9; subset(dom(owners), ids); forall[s: Small] | s < 5;"""


@pytest.mark.parametrize(
    ("text", "code", "severity", "witness"),
    [
        ("(x: int) y: int post x > 0 and y = 1 or x < 0 and y = 2", "gap", "error", {"x": 0}),
        ("(x: int) y: int post (x > 0 => y = 1) and (x < 0 => y = 2)", "gap", "error", {"x": 0}),
        ("(x: int) y: int FSF: x >= 3 && y = 1 || x <= 3 && y = 2", "overlap", "error", {"x": 3}),
        ("(x: int) y: int FSF: x >= 3 && y = x || x <= 3 && y = 3", "overlap", "warning", {"x": 3}),
        ("(x: nat) y: int FSF: x > 0 && y = 1 || x = 0 && y = 2", "dead", "error", None),
        ("(x: nat) y: int FSF: x > 0 && y = 1 || others && y = 2", "dead", "warning", None),
        ("() y: int ext rd n pre n > 9 post y = 1", "dead", "error", None),
        ("(x: int) y: real post y = 1 / x", "undefined", "error", {"x": 0}),
        ("(x: nat0) y: nat post y = x", "infeasible", "error", {"x": 0}),
        ("(x: nat) y: Small post y = x", "infeasible", "error", {"x": 5}),
        ("(x: nat0) y: int pre x < 3 post 2 * y = x", "infeasible", "error", {"x": 1}),
        ("(x: nat0) y: int post 0 < y < x + 1", "infeasible", "error", {"x": 0}),
        ("(x: nat) y: int local t: Small FSF: t = x && y = 1", "gap", "error", {"x": 5}),
        (
            "(k: nat) y: bool post y = (forall[i: nat] | i <= {1 -> 9}(k) => i < 5)",
            "undefined",
            "error",
            {"k": 2},
        ),
        ("(k: nat) ext wr n post n >= ~n + k", "invariant", "error", ANY),
        ("() ext wr n post n = ~n + 1", "invariant", "error", {"n": 9}),
        ("() ext wr n post n >= ~n", "invariant", "warning", {"n": 0}),
        ("() y: int FSF: it is raining && y = 1", "gap", "warning", {"it is raining": False}),
    ],
)
def test_each_fault_has_a_small_witness(text, code, severity, witness):
    [found] = findings(process(text, STATE))
    assert (found.code, found.severity, found.subject, found.witness) == (
        code,
        severity,
        "P",
        witness,
    )


@pytest.mark.parametrize(
    "text",
    [
        "(x: Small) y: int FSF: x < 3 && y = 1 || x = 3 or x = 4 && y = 2",
        "(i: nat) y: int ext rd ids rd owners "
        "FSF: i notin ids && y = 0 || i inset dom(owners) && y = 1 || others && y = 2",
        "(s: seq of int) y: int post hd(s) > 0 and s <> [] and y = 1 "
        "or (s = [] or hd(s) <= 0) and y = 0",
        "(x: int) y: int post (x > 0 => y > 0) and (x > 5 => y > 1) and (x <= 0 => y = 0)",
        "(x: nat) y: real post y > x",
        "(x: int) y: int post (x <= 0 or y = 1) and (x > 0 or y = 2)",
        "(x, z: int) y, w: int post (x > 0 => (z > 0 => y = 1)) and w = 2",
        "(n: int | z: sign) y: bool post y = (bound(n) and exists[k: nat] | n = 2 * k)",
        "(s: set of int) y: int pre 1 inset s post let x = get(s) in x > 0 and y = x",
        "(s: set of int) y: int pre s <> {} post y = get(s)",
        "(x: int) y, z: int post (if x > 0 then y = 1 else y = 2) "
        "and (if x > 5 then z = 1 else z = 2)",
        "(x: int) y: int FSF: x > 0 && y = 1 || others && undefined",
        "(a: int | b: int) c: int | d: int post bound(a) and c = a or bound(b) and d = b",
        "(x: int) y: nat post x > 0 and y = x or x <= 0 and y = nil",
        "(i: nat) ext wr ids post ids = union(~ids, {i})",
    ],
)
def test_a_sound_process_has_no_finding(text):
    assert findings(process(text, STATE)) == ()


def test_a_store_that_the_process_does_not_name_is_in_the_witness():
    [found] = findings(process("(i: nat) ext wr ids post ids = diff(~ids, {i})", STATE))
    assert found.code == "invariant"
    assert {name: repr(value) for name, value in found.witness.items()} == {
        "i": "1",
        "ids": "{1}",
        "owners": "{1 -> 1}",
    }


def test_a_type_has_the_invariants_of_its_ancestors_and_not_of_its_namesakes():
    types = """type A = composed of n: nat end; B / A = composed of m: nat end; Id = nat;
    inv forall[a: A] | a.n < 5; function size(a: A): nat == a.n end_function"""
    other = "end_module module N; type Id = nat; inv forall[i: Id] | i < 9;"
    text = "(b: B, i: Id) y: int FSF: size(b) < 5 and i > 9 && y = 1 || i <= 9 && y = 2"
    assert findings(module(f"process P{text} end_process\n{other}", types)) == ()


def test_init_has_to_establish_the_invariants():
    [found] = findings(module("process Init() ext wr n post n = 10 end_process", STATE))
    assert (found.code, found.witness) == ("invariant", {})


def test_what_is_only_out_of_reach_is_undecided():
    text = "(s: seq of int) y: int FSF: card(elems(s)) < 100000 && y = 1"
    result = casewright.check(process(text), time_limit=2)
    assert ([finding.code for finding in result.findings], result.exit_code) == (["undecided"], 3)


def test_the_examples():
    assert findings(ROOT / "examples" / "lockers.sofl") == ()


@pytest.mark.parametrize("seed", range(12))
def test_findings_agree_with_enumeration(seed):
    choose = random.Random(seed).choice

    def guard():
        parts = (f"{choose('xn')} {choose(['<', '>=', '=='])} {choose('0123x')}" for _ in range(2))
        return f" {choose(['and', 'or'])} ".join(parts)

    lines = [(guard(), choose(["n + x", "n - 1", "n", "x", "3 // x"])) for _ in range(3)]
    expected, live = set(), set()
    for x, n in itertools.product(range(4), repeat=2):
        results = {}
        for at, (condition, result) in enumerate(lines):
            if eval(condition, {"x": x, "n": n}):
                results[at] = None if "//" in result and not x else eval(result, {"x": x, "n": n})
        live |= results.keys()
        expected |= {"gap"} if not results else {"overlap"} if len(results) > 1 else set()
        for value in results.values():
            expected.add(
                "undefined"
                if value is None
                else "infeasible"
                if value < 0
                else "invariant" * (value > 3)
            )
    expected |= {"dead" * (len(live) < 3)}
    clauses = (
        f"{guard} && s = {outcome}".replace("==", "=").replace("//", "div")
        for guard, outcome in lines
    )
    fsf = " || ".join(clauses).replace("and", "&").replace("n", "~s").replace(" & ", " and ")
    file = process(f"(x: nat0) ext wr s pre x <= 3 FSF: {fsf}", "var s: nat0; inv s <= 3;")
    assert {finding.code for finding in findings(file)} == expected - {""}
