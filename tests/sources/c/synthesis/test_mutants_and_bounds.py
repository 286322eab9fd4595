"""The mutants of C functions, and the least number of calls that a suite needs."""

import shutil
import subprocess

import pytest

from casewright.core.diagnostics import Log
from casewright.coverage.data import FileData
from casewright.coverage.parsed_file import ScoringOptions
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.synthesis.lower_bounds import least_calls
from casewright.sources.c.synthesis.mutation.mutants import mutants_of, text_with
from casewright.sources.c.synthesis.obligations import obligations_of
from casewright.sources.c.synthesis.probe_items import ProbeItems
from casewright.sources.c.synthesis.running import MUTANT_SWITCH
from casewright.sources.c.unit_file import UnitFile

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="it needs cc")

CONSTANT_CONTEXTS = """\
#include <assert.h>
#include <stdarg.h>
#include <stddef.h>
struct pair { int *first; int second : 3; int list[2]; };
enum { LIMIT = 4 };
int awkward(int n, int *p, double d, ...) {
    static const int table[2] = {1, 2 + 3};
    int local[LIMIT + 1] = {[2] = 7, [3 ... 4] = 1};
    struct pair pair = {0, .second = 1, .list[1] = n + 1}, *at = &(struct pair){NULL, 2};
    _Static_assert(LIMIT > 2, "");
    va_list rest;
    va_start(rest, d);
    n += va_arg(rest, int) + offsetof(struct pair, list[1]) + _Generic(n + 1, int: 1);
    va_end(rest);
    assert(n != 3);
    switch (n) { case LIMIT - 1: case 5 ... 6: p = n > 7 ? p : 0; }
    if (p == 0 || p != NULL && __builtin_expect(*p > 1, 0) || d / 2 < 1e300) n = n ?: 2;
    do n += ({ again: if (n++ < 0) goto again; 1; }) > 0; while (0);
    if (n == 9) for (;;); else while (n > 1) {}
    do; while (n < 0);
    return table[1] + local[2] + at->second + pair.second + sizeof(char[2]) + (int)(long)(void *)8;
}
"""


def read(tmp_path, text: str, criterion: str = "masking") -> UnitFile:
    (path := tmp_path / "unit.c").write_text(text)
    return UnitFile(read_unit(path), FileData(), ScoringOptions(criterion), Log())


def test_each_mutant_does_what_its_text_says(tmp_path):
    file = read(tmp_path, "#define TOP 9\nint f(int a, int b) {\n  return a < TOP && b;\n}\n")
    [mutants] = mutants_of(file, file.functions).values()
    meanings = {
        "`a < TOP && b` → `a < TOP || b`": lambda a, b: a < 9 or b,
        "`a < TOP` → `!(a < TOP)`": lambda a, b: a >= 9 and b,
        "`a < TOP` → `a <= TOP`": lambda a, b: a <= 9 and b,
        "`a < TOP` → `a != TOP`": lambda a, b: a != 9 and b,
        "`TOP` → `TOP + 1` in `a < TOP`": lambda a, b: a < 10 and b,
        "`TOP` → `TOP - 1` in `a < TOP`": lambda a, b: a < 8 and b,
        "`b` → `!(b)`": lambda a, b: a < 9 and not b,
    }
    assert [mutant.text for mutant in mutants] == [f"line 3: {text}" for text in meanings]
    loops = f"for (; {MUTANT_SWITCH} <= {len(mutants)}; {MUTANT_SWITCH}++)"
    loops += "for (int a = 7; a < 11; a++) for (int b = 0; b < 2; b++)"
    main = f"int putchar(int); int main(void) {{ {loops} putchar('0' + f(a, b)); }}"
    (tmp_path / "all.c").write_text(f"int {MUTANT_SWITCH};\n{text_with(file.unit, mutants)}{main}")
    subprocess.run(["cc", "-w", "all.c", "-o", "all"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "all"], capture_output=True, text=True).stdout
    every = [lambda a, b: a < 9 and b, *meanings.values()]
    assert printed == "".join(f"{f(a, b):d}" for f in every for a in range(7, 11) for b in (0, 1))


@pytest.mark.parametrize("compiler", ["cc", "clang-19"])
def test_what_must_be_constant_stays_so(tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"it needs {compiler}")
    file = read(tmp_path, CONSTANT_CONTEXTS)
    [mutants] = mutants_of(file, file.functions).values()
    assert {mutant.kind for mutant in mutants} >= {"constant", "comparison", "logical"}
    assert not [mutant for mutant in mutants if mutant.text.startswith("line 15")]
    (tmp_path / "all.c").write_text(f"int {MUTANT_SWITCH};\n{text_with(file.unit, mutants)}")
    strict = ["-Werror=int-conversion", "-fsyntax-only"]
    subprocess.run([compiler, *strict, "all.c"], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("body", "criterion", "calls"),
    [
        ("if (a) return 1; if (b) return 2; if (c) return 3;", "masking", 4),
        ("if (a) r = 1; if (b) r = 2; if (c) r = 3;", "masking", 2),
        ("if (a && b && c) r = 1;", "masking", 4),
        ("if (a && b && c) r = 1;", "unique-cause", 4),
        ("if (a) { if (b) r = 1; } else if (c) r = 2;", "masking", 4),
        ("if (a) r = 1; else return 2; r = b || c;", "masking", 4),
        ("switch (a) { case 1: r++; case 2: r++; }", "masking", 3),
        ("while (a--) if (b && c) r++;", "masking", 0),
        ("again: if (a-- && b) goto again;", "masking", 0),
    ],
)
def test_the_lower_bound_adds_up_what_one_call_cannot_do(tmp_path, body, criterion, calls):
    text = f"int f(int a, int b, int c) {{ int r = 0; {body} return r; }}\n"
    file = read(tmp_path, text, criterion)
    [scope] = file.functions
    obligations = obligations_of(file, scope, ProbeItems(file), paths=False)
    assert least_calls(scope.node, [each.goal for each in obligations], frozenset()) == calls
