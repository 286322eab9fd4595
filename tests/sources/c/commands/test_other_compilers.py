"""Runs that another compiler has measured, and targets whose programs cannot run here."""

import subprocess
from pathlib import Path

import pytest

import casewright
from casewright.coverage.parsed_file import ScoringOptions
from casewright.sources.base.request import Request
from casewright.sources.c.building.host_differences import host_differences
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.descriptor import SOURCE
from casewright.sources.c.invocation import CInvocation

from support import slow, write
from support.c_programs import program
from support.compiler_driver import cc

KEPT = """\
#include <float.h>
#define TINY (2 * DBL_EPSILON)
int near(double x, int strict) {
    if (x < TINY && strict)
        return 1;
    return 0;
}
int over(int x) { return x > LIMIT ? 1 : 0; }
int main(void) { return near(0, 1) + over(7); }
"""


def opened(name, keep=(), **options):
    request = Request("generate", SOURCE, [name], options, tests=[*map(Path, keep)])
    invocation = CInvocation(request)
    [(file, functions)] = invocation.files(ScoringOptions())
    return file, functions, [each.message for each in invocation.log]


@pytest.mark.parametrize("keep", [".casewright", slow(".")])
def test_runs_are_kept_across_compilers_but_not_across_macros(keep):
    clang = program("clang-19", "clang")
    assert cc(clang, "-DLIMIT=5", write("m.c", KEPT)).status == 0
    subprocess.run(["./a.out"], check=False)
    file, (near, over, _), [warning] = opened("m.c", [keep], compiler="gcc", defines="LIMIT=9")
    assert [*file.recorded.vectors[near.decisions[0].key]] == ["TT"]
    assert [each.key in file.recorded.statements for each in near.statements] == [True, False]
    assert any(key.startswith(near.path_prefix) for key in file.recorded.paths)
    assert (over.decisions[0].key in file.recorded.vectors, "`over`" in warning) == (False, True)


PORTED = """\
#include <stdint.h>
#include <string.h>
struct node { struct node *next; uint32_t key; uint8_t data[4]; };
union word { uint32_t whole; uint8_t bytes[4]; };
static const uint16_t table[] = {1, 2, 3};
int hal_read(uint8_t *into);
int plain_char(char c) { return c > 127; }
int fixed(uint32_t a, int16_t b) { return a + b > 9 || (uint8_t)a < sizeof table; }
int members(struct node *n) { return n != NULL && n->next->data[1] == table[n->key % 3]; }
int stubbed(void) { uint8_t got[2]; memset(got, 0, sizeof got); return hal_read(got) && got[1]; }
int sense(int channel);
static int limit;
__attribute__((weak)) int hook(int a) { return a; }
int hooked(int a) { return hook(a) > 0; }
int any_order(int a) { limit = a; return sense(1) > limit; }
int locked(int a) { __asm__ volatile("nop\\n\\t" "nop" ::: "memory"); return a; }
int differs_order(void) { return sense(1) - sense(2); }
int differs_by_write(uint8_t *p) { return hal_read(p) + *p; }
int differs_assembly(void) { __asm__("nop; ret"); return 1; }
int differs_long(long a) { return a > 0; }
int differs_by_callee(int a) { return differs_long(a); }
int differs_size(unsigned a) { return a > sizeof(struct node); }
int differs_union(uint32_t a) { union word w = {a}; return w.bytes[0]; }
int differs_cast(uint32_t a) { return *(uint8_t *)&a; }
int differs_copy(const uint8_t *from) { uint32_t a; memcpy(&a, from, 4); return a == 1; }
int differs_wrap(uint32_t a) { return a + 1UL == 0; }
int differs_if(int a) {
#ifdef __powerpc__
    a++;
#endif
    return a;
}
"""


def test_a_function_that_may_differ_on_the_host_is_found():
    cross, path = program("powerpc-linux-gnu-gcc"), Path(write("m.c", PORTED))
    target, host = read_unit(path, [cross]), read_unit(path, flags=["-funsigned-char"])
    differences, names = host_differences(target, host), [f.name for f in target.own_functions]
    assert [n for n in names if n in differences] == [n for n in names if n.startswith("differs")]
    assert "`long` is signed with 32 bits on the target" in differences["differs_by_callee"]


@pytest.mark.slow
def test_no_test_calls_what_may_differ_and_proofs_are_for_the_target():
    cross = program("powerpc-linux-gnu-gcc")
    text = "int sign(char c) { return c < 0 ? 1 : 2; }\nint low(int a) { return *(char *)&a; }\n"
    file, functions, errors = opened(write("m.c", text), compiler=cross)
    if file.host is file.unit:
        pytest.skip("this machine runs programs for PowerPC")
    assert ([scope.name for scope in functions], len(errors)) == (["sign"], 1)
    assert "-funsigned-char" in file.host.flags
    assert not file.host.program.procedures["low"].is_external
    [finding] = casewright.check("m.c", compiler=cross, time_limit=100).findings
    assert "`c < 0` is always false" in finding.message


def test_assembly_of_another_processor_costs_only_the_functions_that_use_it():
    source = """\
static inline void irq_off(void) { __asm volatile("no such instruction" ::: "memory"); }
void lock(void) { irq_off(); __asm("nor this"); }
int plain(int a) { return a > 3; }
int masked(int a) { __asm volatile("cpsid i" ::: "memory"); __asm__("dsb; isb"); return a; }
"""
    file, functions, refusals = opened(write("fw.c", source))
    assert [each.name for each in functions] == ["plain", "masked"]
    assert [each.split("`")[1] for each in refusals] == ["irq_off", "lock"]
    subprocess.run([*file.host.compiler, *file.host.flags, "-c", "fw.c"], check=True)
