"""`check`, `explain`, `--assume` and `report --prove` on C."""

import json
import subprocess
from pathlib import Path

import pytest

import casewright
from casewright.sources.c.building.unit import read_unit

from support import write
from support.compiler_driver import cc

MARKED = """\
#include <assert.h>
#define BOOST 0
#define BETWEEN(x, low, high) ((x) >= (low) && (x) <= (high))
#define STOP(code) do { return code; } while (0)
int total;
int f(unsigned char a, int b) {
    assert(a < 256);
    if (BETWEEN(a, 0, 9))               // constant-condition
        total = 1;
    if (b && BOOST && a > 3)            // constant-condition
        total = 2;                      // unreachable
    if (a > 255 &&                      // constant-condition
        (b || 1)) {
        total = 3;                      // unreachable!
        if (a > 300) total = 4;
    }
    if (a > 256)                        /* casewright: justify: the type may grow */
        total = 5;
    while (1) {
        if (b > 5) STOP(1);
        if (b > 7)                      // constant-condition
            return -1;                  // unreachable
        b++;
    }
}
"""


def test_findings_stand_on_their_lines():
    result = casewright.check(write("m.c", MARKED), time_limit=100)
    found = [(f.place.line, f.code + "!" * (f.severity == "error")) for f in result.findings]
    lines = enumerate(MARKED.splitlines(), 1)
    assert found == [(n, line.split("// ")[1]) for n, line in lines if "// " in line]
    assert "in `BETWEEN(a, 0, 9)` is always true" in result.findings[0].message


def test_code_that_no_proof_follows_is_not_undecided():
    text = (
        "int f(const char *s) { int n = 0; while (*s) n = n * 31 + *s++; return n == 7 ? 1 : 0; }"
    )
    assert casewright.check(write("m.c", text), time_limit=100).exit_code == 0


def test_explain_gives_the_tests_that_lead_to_each_decision():
    text = """int f(int a, int b, int m) {
        if (a < 0 || b) return 0;
        switch (m) {
        case 1: case 2: if (a == 1) b++;
        case 3: if (a == 2) goto out; break;
        default: while (a > 3) if (--a == 9) b++;
        }
    out:
        return a && b;
    }"""
    [function] = casewright.explain(write("m.c", text)).functions
    others = "!(a < 0 || b) && m != 1 && m != 2 && m != 3"
    assert {each.text: each.reached for each in function.decisions} == {
        "a < 0 || b": "True",
        "a == 1": "!(a < 0 || b) && (m == 1 || m == 2)",
        "a == 2": "!(a < 0 || b)",
        "a > 3": others,
        "--a == 9": f"{others} && a > 3",
        "a && b": "True",
    }


ASSUMED = """\
#include <string.h>
#define LIMIT 8
enum mode { OFF, ON } mode;
struct box { int index; };
volatile int port;
static int inner(int only_here) { return only_here; }
int put(struct box *to, int index) { return index > LIMIT ? 0 : inner(to->index); }
int old(text, index) const char *text; long index; { return text[index]; }
int other(struct box *, int);
int again(void) { struct box b = {0}; return put(&b, 1); }
int (*pick(int n))(struct box *, int) { return n ? other : 0; }
"""


def test_an_assumption_holds_for_each_function_that_has_its_names():
    texts = ["index < LIMIT // of the box", "mode == ON", "to->index > 0", "strlen(text) < 4", "n"]
    unit = read_unit(Path(write("m.c", ASSUMED)), assumptions=texts)
    given = {name: [texts.index(p.text) for p in each] for name, each in unit.preconditions.items()}
    assert given == {"put": [0, 1, 2], "again": [1], "old": [0, 1, 3], "pick": [1, 4]}
    assert [function.name for function in unit.functions.values()] == [
        "inner",
        "put",
        "old",
        "again",
        "pick",
    ]


def test_proofs_take_an_assumption_as_given():
    result = casewright.check(write("m.c", ASSUMED), assume="index < LIMIT", time_limit=100)
    [finding] = (each for each in result.findings if each.code == "constant-condition")
    assert (finding.place.line, "index < LIMIT" in finding.message) == (7, True)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("index = 3", "unsupported", "it assigns"),
        ("port > 0", "unsupported", "reads a volatile"),
        ("inner(n)", "unsupported", "calls `inner`"),
        ("n > 0) || (1", "syntax", "not a C expression"),
        ("n >", "unknown-name", "expected expression"),
        ("indx > 0", "unknown-name", "indx"),
        ("only_here > 0", "unknown-name", "external linkage"),
        ("n > 3 && n < 2", "contradiction", "`pick`"),
        ("to->index > 3 && !to->index", "contradiction", "`put`"),
    ],
)
def test_a_bad_assumption_stops_the_run(text, code, words):
    result = casewright.check(write("m.c", ASSUMED), assume=text, time_limit=100)
    [error] = result.diagnostics
    assert (error.code, words in error.sentence, result.subjects) == (code, True, ())


SUBJECT = """\
enum { LIMIT = CONFIGURED };
static int armed;
int over(unsigned char a) {
    if (a > LIMIT)
        return 1;
    return 0;
}
int fire(int a) { return armed && a; }
"""


def build_and_run(main, *flags):
    write("m.c", SUBJECT)
    write("test_m.c", main)
    assert cc("cc", "-w", *flags, "test_m.c", "-o", "program").status == 0
    subprocess.run(["./program"], check=False)


def statuses(**options):
    result = casewright.report(prove=True, time_limit=100, **options)
    [file] = result.files
    found = {each.text: [str(c.status) for c in each.conditions] for each in file.decisions}
    return found, [each.message for each in result.diagnostics], result


def test_a_report_proves_with_the_flags_of_every_measured_build():
    build_and_run("int main(void) { return over(1); }", "-DCONFIGURED=255", "m.c")
    found, warnings, result = statuses()
    assert (found["a > LIMIT"], found["armed && a"], warnings) == (
        ["infeasible"],
        ["missing", "infeasible"],
        [],
    )
    assert [s.lines.start for s in result.files[0].statements if s.status == "infeasible"] == [5]
    assert result.settings["flags of m.c"] == "cc -DCONFIGURED=255 (from the measured build)"
    assert cc("cc", "-DCONFIGURED=9", "-c", "m.c").status == 0  # Its tokens are the same.
    assert statuses()[0]["a > LIMIT"] == ["missing"]


def test_what_ran_outranks_a_proof():
    build_and_run(
        '#include "m.c"\nint main(void) { armed = 1; return fire(0) + over(1); }',
        "-DCONFIGURED=255",
    )
    found, [warning], _ = statuses()
    assert (found["a > LIMIT"], found["armed && a"]) == (["infeasible"], ["missing"] * 2)
    assert "nothing is proved of `fire`" in warning


@pytest.mark.slow
def test_nothing_is_proved_where_the_flags_give_other_code():
    main = '#define a b\n#include "m.c"\nint main(void) { return over(1); }'
    build_and_run(main, "-DCONFIGURED=255")
    found, [warning], _ = statuses()
    assert (found["a > LIMIT"], "as measured" in warning) == (["missing"], True)


@pytest.mark.slow
def test_a_record_without_flags_still_opens_and_proves_only_with_those_that_are_given():
    build_and_run("int main(void) { return over(1); }", "-DCONFIGURED=255", "m.c")
    for path in Path(".casewright-c").glob("*.current"):
        record = json.loads(path.read_text())
        new = ("directory", "compiler", "flags", "keywords")
        path.write_text(json.dumps({key: record[key] for key in record if key not in new}))
    found, [warning], _ = statuses()
    assert (found["a > LIMIT"], "not known how it was compiled" in warning) == (["missing"], True)
    assert statuses(defines="CONFIGURED=255")[0]["a > LIMIT"] == ["infeasible"]


def test_explain_does_not_negate_a_negation():
    tests = "!ok(p[0])", "!(a || b)", "!a == b", "a"
    body = "".join(f"if ({test}) return 1;\n" for test in tests)
    write("m.c", f"int ok(int);\nint f(int *p, int a, int b) {{\n{body}return 0; }}\n")
    [function] = casewright.explain("m.c").functions
    assert function.decisions[-1].reached == "ok(p[0]) && (a || b) && !(!a == b)"
