"""Specifications that could be read in a way that their authors did not mean."""

import pytest

import casewright

from support import codes, write
from support.sofl import module, process, suite

pytestmark = pytest.mark.usefixtures("folder")

IDS = "type A = nat; B = nat; Id = A | B; inv forall[a: A] | a < 5; forall[b: B] | b > 9;"
STORE = "var n: nat0; inv n <= 3;"


def found(file, time_limit=60, **options):
    result = casewright.check(file, time_limit=time_limit, **options)
    return [
        f"{report.severity} {report.code}" for report in (*result.diagnostics, *result.findings)
    ]


@pytest.mark.parametrize(
    ("text", "declarations", "expected"),
    [
        ("(x: int) comment: bool\npost x > 0 and comment = true", "", ["error gap"]),
        ("(x: int) y: int\ncomment: halves\npost x > 0 and y = 1", "", ["error syntax"]),
        ("(i: Id) r: int\npost i < 5 and r = 0 or i > 9 and r = 1", IDS, []),
        (
            "(a, b: set of real) r: set of real\npost r = {x | x inset a or x inset b}"
            " and subset(a, r)",
            "",
            [],
        ),
        (
            "()\next wr n\npost ~n >= 0 and n = ~n + 1 or n = ~n",
            STORE,
            ["warning overlap", "warning invariant"],
        ),
        (
            "(a, b: bool) r: int\npost if a then (r = 0 or b and r = 1) else r = 2",
            "",
            ["warning overlap"],
        ),
        ("()\npost n = 0", STORE, ["warning departure", "warning gap"]),
        (
            "() r: int\next rd n\npost n < 4 and r = 1",
            "var n: nat0; invariant n <= 3;",
            ["error syntax", "error skipped"],
        ),
        ("()\next wr u\npost u = nil", "var u: string;", ["warning type", "warning infeasible"]),
        ("()\next wr u\npost u = nil", "var u: string | nil;", []),
        (
            "(x: int) y: int\nlocal t: int\npost t = f(x) and y = t",
            "function f(x: int): int end_function;",
            ["warning informal"] * 2,
        ),
    ],
)
def test_what_check_finds(text, declarations, expected):
    assert found(process(text, declarations)) == expected


def test_a_child_does_not_narrow_the_types_of_its_parent():
    body = "process P(d: Day) r: int post d <= 5 and r = 0 end_process; end_module;"
    child = f"module Child / Top; inv forall[d: Day] | d <= 5; {body}"
    result = casewright.check(write("s.sofl", f"module Top; type Day = nat; {body}\n{child}"))
    assert [(finding.subject, finding.code) for finding in result.findings] == [("Top.P", "gap")]


def test_an_assumption_about_a_store_passes_over_its_initialisation():
    file = module(
        "process Init() ext wr n post n = 0 end_process;\n"
        "process P() r: int ext rd n post n < 2 and r = 0 end_process;",
        STORE,
    )
    assert found(file, assume="n < 2") == []


def test_a_function_that_is_not_specified_is_still_a_function():
    text = "(a, b: int) r: int\npost if a = b and f(a) <> f(b) then r = 1 else r = 0"
    obligations = suite(process(text, "function f(x: int): int end_function;")).obligations
    assert [obligation.status for obligation in obligations if obligation.id == "s1"] == [
        "infeasible"
    ]


def test_a_process_with_no_scenario_is_refused():
    file = process("(x: int) y: int\nFSF: others && undefined")
    assert codes(casewright.generate(file)) == ["contradiction"]


def test_the_initial_value_is_taken_from_its_own_column():
    file = process("()\next wr n\npost n = ~n + 1", "var n: nat0;")
    result = casewright.assess(file, tests=write("t.csv", "Initial n,n\n1,9"))
    assert codes(result) == ["wrong-outcome"]


def test_a_field_may_be_named_like_a_method_of_dict():
    write("impl.py", "import copy\ndef P(o): return copy.deepcopy(o).items + o.keys")
    declared = "type O = composed of items: nat keys: nat end;"
    file = process("(o: O) r: int\npost r = o.items + o.keys", declared)
    assert casewright.assess(file, against="impl").exit_code == 0


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("(a, b: set of nat) r: set of nat\npost r = diff(a, b)", "P(a, b): return a"),
        ("(k: nat)\next wr m\npost m = domrb({k}, ~m)", "P(k, m): return m"),
        ("(k: nat)\next wr m\npost m = override(~m, {k -> 0})", "P(k, m): return {k: 0} | m"),
        ("()\next wr m\npost m = {->}", "P(m): return m"),
        ("(s: seq of string) n: int\npost n = card(elems(s))", "P(s): return len(s)"),
    ],
)
def test_code_that_skips_an_operation_on_collections_fails(text, wrong):
    write("impl.py", f"def {wrong}")
    result = casewright.assess(process(text, "var m: map nat to int;"), against="impl")
    assert {*codes(result)} == {"failed"}


def test_a_difference_of_floats_may_keep_their_error():
    write("impl.py", "def P(a, b): return a - b")
    file, tests = process("(a, b: real) r: real\npost r = a - b"), "a,b\n100000.39,100000.38"
    assert codes(casewright.assess(file, tests=write("t.csv", tests), against="impl")) == []


@pytest.mark.parametrize(
    "post",
    [
        "all = union(~all, {s}) and r = s",
        "all = union({s}, ~all) and r = modify(s, no -> 1)",
        "s inset ~all and r = s and all = {} or s notin ~all and r = s and all = {}",
    ],
)
def test_a_composite_stands_for_its_ancestor_in_a_collection_too(post):
    types = "type R = composed of no: nat end; S / R = composed of beds: nat end;"
    text = f"(s: S) r: R\next wr all\npost {post}"
    assert found(process(text, f"{types} var all: set of R;")) == []


def test_a_writer_that_an_invariant_does_not_bind_is_named():
    top = "module Top; var n: nat; process P() ext wr n post n = ~n + 1 end_process; end_module;"
    file = write("s.sofl", f"{top}\nmodule Shelf / Top; inv n <= 5; end_module;")
    assert found(file) == ["warning skipped"]


def test_so_is_a_writer_that_the_invariant_of_a_type_does_not_bind():
    top = "module Top; type L = nat; var n: L; process P() ext wr n post n = 9 end_process;"
    text = f"{top} end_module;\nmodule Shelf / Top; inv forall[l: L] | l < 5; end_module;"
    assert found(write("s.sofl", text)) == ["warning skipped"]


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("(x, y: int) r: int\npost x = y and f(x) > 0 and f(y) = 0.5 and r = 1", "warning dead"),
        ("(a: real) r: nat\npre a = 0.5\npost card({x | a = x}) = 1 and r = 1", "error dead"),
        ("() r: int\next rd u\npost u <> nil and r = 1 or not (u <> nil) and r = 2", "error dead"),
        ("(x: nat) r: nat\ndecom D\ncomment By cash, or by\n  pre-paid card.", "error syntax"),
    ],
)
def test_what_may_be_meant_is_not_ruled_out(text, wrong):
    assert wrong not in found(process(text, "var u: string;"), time_limit=6)


def test_a_choice_on_purpose_excuses_no_overlap_outside_it():
    post = "x > 0 and (r = 1 or y > 0 and r = 2) or x >= 0 and r = 3 or x < 0 and r = 4"
    overlaps = found(process(f"(x, y: int) r: int\npost {post}"))
    assert sorted(overlaps) == ["error overlap", "error overlap", "warning overlap"]
