import pytest

import casewright

from support import ROOT, codes, write
from support.sofl import errors, module, process, scenarios

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("x > 0 and y = 1 or y = 2 and x <= 0", [("x > 0", "y = 1"), ("x <= 0", "y = 2")]),
        ("(x > 9 or x < 0) and y = 1", [("x > 9 or x < 0", "y = 1")]),
        ("y = 1 or y = 2", [("true", "y = 1 or y = 2")]),
        ("y = (if x > 0 then 1 else 2)", [("true", "y = (if x > 0 then 1 else 2)")]),
        (
            "if x > 0 then y = 1 else if x = 0 then y = 2 else y = 3",
            [("x > 0", "y = 1"), ("x <= 0 and x = 0", "y = 2"), ("x <= 0 and x <> 0", "y = 3")],
        ),
        ("case x of 1, 2 -> y = 1 end_case", [("x = 1 or x = 2", "y = 1")]),
        ("(x > 0 => y = 1) and (x < 0 => y = 2)", [("x > 0", "y = 1"), ("x < 0", "y = 2")]),
        ("y > 0 <=> x > 0", [("true", "y > 0 <=> x > 0")]),
        ("(x <= 0 or y = 1) and not (x < 0 and y <> 2)", [("x > 0", "y = 1"), ("x < 0", "y = 2")]),
        ("let d = x * 2 in d > 4 and y = d", [("x * 2 > 4", "y = x * 2")]),
        ("x > 0 && y = 1 || others && y = 2", [("x > 0", "y = 1"), ("x <= 0", "y = 2")]),
    ],
)
def test_scenarios_are_as_written(post, expected):
    assert scenarios(process(f"(x: int) y: int post {post}")) == expected


def test_a_local_links_the_halves_of_a_scenario():
    text = "(a, b: int) y: int local t: int FSF: t = a + b and t > 9 && y = t || others && y = 0"
    assert scenarios(process(text)) == [("a + b > 9", "y = a + b"), ("a + b <= 9", "y = 0")]


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("-4 div 3 = -2 and -4 rem 3 = 2 and 7 div -2 = -3", True),
        ("2 ** 3 ** 2 = 512 and 1 - 2 - 3 = -4", True),
        ("false => false => false", True),
        ("not 1 > 2 and 1 < 2 <= 2", True),
        ("(hd([]) > 0 or true) = true", True),
        ("(hd([]) > 0 and false) = true", False),
        ('"abc"(2) = \'b\' and "abc"(2, 3) = "bc" and [1](2, 1) = []', True),
        ("comp({1 -> 2, 3 -> 4}, {2 -> 5}) = {1 -> 5}", True),
        ("[i * i | i: int & -2 <= i < 2] = [4, 1, 0, 1]", True),
        ("{n | n inset {1, 2, 3} and n > 1} = {2, 3}", True),
        ("6 inset {n | n: nat & n mod 2 = 0} and 0 notin nat", True),
        ("exists[k: nat] | 7 = 2 * k", False),
        ("forall[i: {1, 2}] exists![j: {1, 2}] | i + j = 3", True),
        ("let i = 1 in forall[i: {2}] | i = 2", True),
        ("forall[i: {1}] | let j = i in forall[i: {2}] | j = 1", True),
        ("１ ≤ 2 ∧ 1 ∈ {1}", True),
    ],
)
def test_constant_expressions(text, truth):
    [suite] = casewright.generate(predicates=text, syntax="sofl", criterion="pc").suites
    assert [case.expected["outcome"] for case in suite.cases] == [truth]


DECLARED = "type Mode = {<on>, <off>}; var n: int;"
PROPER = "process P(x: int, b: bool) m: Mode ext wr n FSF: x = 1 and b && m = <on> and n = ~n + 1"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("module SYSTEM_M;", "Module SYSTEM_M"),
        ("end_process", "end process"),
        ("end_process", ""),
        ("end_module", ""),
        ("FSF:", "functional scenario form:"),
        ("FSF:", "FSF"),
        (") m: Mode", ") returns (m: Mode)"),
        ("b: bool", "b: boolean"),
        ("x = 1 and", "x == 1 and"),
        ("x = 1 and", "x = 1,"),
        ("m = <on>", "m = on"),
        ("{<on>, <off>}", "{on, off}"),
        ("~n + 1", "n + 1"),
        ("ext wr n", ""),
        ("var n", "var #n"),
        (", b: bool", ""),
    ],
)
def test_departures_are_read_with_a_warning(old, new):
    text = f"module SYSTEM_M;\n{DECLARED}\n{PROPER}\nend_process\nend_module"
    meant = scenarios(write("proper.sofl", text))
    assert codes(casewright.explain("proper.sofl")) == []
    assert scenarios(write("loose.sofl", text.replace(old, new))) == meant
    assert set(codes(casewright.explain("loose.sofl"))) == {"departure"}


def test_prose_is_an_input_in_a_guard_and_unchecked_in_a_definition():
    file = process(
        "() y: int FSF: the card is valid && y = 1 a receipt is printed || others && y = 0"
    )
    result = casewright.generate(file)
    assert codes(result) == ["informal", "informal"]
    assert sorted(
        (case.inputs["the card is valid"], case.expected["y"]) for case in result.suites[0].cases
    ) == [
        (False, 0),
        (True, 1),
    ]


@pytest.mark.parametrize(
    ("body", "code", "column", "hint"),
    [
        ("post y = amount +* 2", "syntax", 18, "operand"),
        ("post amount > 0 y = 1", "syntax", 17, "missing"),
        ("post y = amuont", "unknown-name", 10, "did you mean 'amount'"),
        ("post y = card(s)", "type", 15, "len(s)"),
        ("post mode = <of>", "type", 13, "did you mean 'off'"),
        ("pre y > 0", "type", 5, "inputs"),
        ("post y = ~amount", "unknown-name", 10, "'~'"),
        ("post forall[i: int] | i * i >= y", "unsupported", 6, "bounds"),
        ("post y = " + "(" * 500 + "1" + ")" * 500, "too-large", None, "function"),
        (
            "post " + "let a = amount in " + "let a = a + a in " * 30 + "y = a",
            "too-large",
            None,
            "function",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_has_its_place_and_costs_only_its_process(body, code, column, hint):
    bad = f"process Bad(amount: int, s: seq of int, mode: Mode) y: int\n{body}\nend_process"
    result = casewright.generate(
        module(f"{bad}\nprocess Good() y: int post y = 1 end_process", DECLARED)
    )
    [error] = errors(result)
    assert (error.code, error.place.line) == (code, 4)
    assert column in (None, error.place.column)
    assert hint in error.hint
    assert [suite.subject for suite in result.suites] == ["Good"]
    assert [(process.name, process.readable) for process in result.processes] == [
        ("Bad", False),
        ("Good", True),
    ]


@pytest.mark.parametrize(
    "declarations",
    [
        "type T = (nat |; var s: nat;",
        "type T = set of T; var s: nat;",
        "type T = nat; var s: nat; inv s <= ;",
        "type T = nat; var s: nat; inv s <= limit;",
        "type T = nat; var s: nat; inv forall[t: T] | t <;",
        "type T = nat; T = int; var s: nat;",
    ],
)
def test_a_bad_declaration_costs_the_processes_that_need_it(declarations):
    processes = "process A(t: T) ext wr s post s = t end_process process B() post true end_process"
    result = casewright.generate(module(processes, declarations))
    assert [suite.subject for suite in result.suites] == ["B"]
    assert errors(result)[-1].code == "skipped"


def test_modules_see_their_ancestors_and_name_the_others():
    write(
        "a.sofl",
        "module SYSTEM_A; const k = 2; type T = nat; end_module; module C; const k = 5; end_module",
    )
    write(
        "b.sofl",
        "module B / A; process P(t: T) y: int post y = k * C.k end_process "
        "process Q equal P end_process end_module",
    )
    result = casewright.generate("a.sofl", "b.sofl")
    assert {suite.subject: suite.cases[0].expected for suite in result.suites} == {
        "P": {"y": 10},
        "Q": {"y": 10},
    }


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_how_a_file_is_saved_does_not_matter(encoding, ending):
    original = ROOT / "examples" / "lockers.sofl"
    write("saved.asfl", original.read_text(encoding="utf-8").replace("\n", ending), encoding)
    assert scenarios("saved.asfl") == scenarios(original)
