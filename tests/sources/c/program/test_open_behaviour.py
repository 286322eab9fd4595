"""Where C or a linker leaves something open, the instructions allow it, and little else."""

import pytest

from casewright.sources.c.program.instructions import Jump
from tests.support.c_lowering import Results, lowered, missing_probes, unmodelled
from tests.support.c_programs import needs

pytestmark = needs("gcc")
PRELUDE = """
#include <setjmp.h>
#include <stdarg.h>
static int n, list[4], *p;
static int digit(int d) { n = n * 10 + d; return d; }
static int point(void) { p = &n; return 1; }
static int sum(int a, int b, int c) { return a + b + c; }
static int other(int count, ...) { va_list v; va_start(v, count); return va_arg(v, int); }
static struct { unsigned long long wide : 40; } bits = {1};
static jmp_buf top;
extern void hook(void) __attribute__((weak));
__attribute__((weak)) int usual(void) { return 1; }
__attribute__((weak)) const int limit = 1;
inline int only_inline(void) { return 1; }
inline int also_external(void) { return 1; }
extern int also_external(void);
static int kept __attribute__((section(".noinit")));
static int first;
extern int second __attribute__((alias("first")));
static _Atomic int shared;
"""
EXACTLY = {
    "return n + digit(1);": [1, 2],
    "return n + n + digit(1);": [1, 2, 3],
    "digit(1) + digit(2); return n;": [12, 21],
    "sum(digit(1), digit(2), digit(3)); return n;": [123, 132, 213, 231, 312, 321],
    "digit(digit(1)) + digit(2); return n;": [112, 121, 211],
    "(digit(1), digit(2)) + digit(3); return n;": [123, 132, 312],
    "list[n] = digit(1); return list[0] * 10 + list[1];": [10, 1],
    "n += digit(2); return n;": [2, 4],
    "n = digit(2) + 1; return n;": [3],
    "int v[] = {n, digit(1)}; return v[0];": [0, 1],
    "return sum(n, 0, 0) * 10 + digit(1);": [1, 11],
    "return *p + point();": [1],
    "p = list, n = 5; return *p + point();": [1, 6],
    "return (list[0] ? 7 : n) + digit(1);": [1, 2],
    "return digit(1) && digit(2) ? n : 0;": [12],
    "p = &n; return n + ({ *p = 5; 1; });": [1, 6],
    "list[n] = ++n; return list[0] * 10 + list[1];": [10, 1],
    "int k = 3; return k + digit(1);": [4],
    "sum(digit(1), ({ return n; 0; }), 0);": [0, 1],
    "return _Generic(list, int *: 1, char *: 2);": [1],
    "typedef int T; return _Generic(n, T: 1, default: 2);": [1, 2],
    "void *to[] = {&&a, &&b}; goto *to[1]; a: return 1; b: return 2; c: return 3;": [1, 2],
    'asm goto("" : : : : b); a: return 1; c: return 3; b: return 2;': [1, 2],
    "return hook != 0;": [0, 1],
    "return also_external();": [1],
    "return bits.wide;": [1],
    "struct { char c; int i; } s = {1}; return s.i;": [0],
}
AT_LEAST = {
    "digit(1) + digit(2) + digit(3) + digit(4) + digit(5); return n;": [12345, 54321, 31524],
    "return (n ? 5 : n) + digit(1);": [1, 2, 6],
    "n = 1; if (setjmp(top)) return n; n = 2; longjmp(top, 1);": [2],
    "return __builtin_LINE();": [1, 1000],
    "return other(1, 7);": [7],
    "int m = 2, v[m][m]; return sizeof v + (v[1] - v[0]) + (&v[1] - &v[0]);": [19],
    "return bits.wide - 2;": [-1, 2**40 - 1],
    "return usual();": [1, 2],
    "return limit;": [1, 2],
    "return only_inline();": [1, 2],
    "return kept;": [0, 1],
    "first = 0, second = 1; return first;": [1],
    "shared = 0; return shared;": [0, 1],
    "return ++shared;": [-(2**31)],
    "__atomic_store_n(&n, 4, 0); return n;": [4],
    "return sizeof(char) + __PRETTY_FUNCTION__[0];": [1 + ord("f"), 1 + ord("l")],
    "struct { char c; int i; } s = {1}; return ((char *)&s)[1];": [0, 1],
    "union { char c; int i; } u = {0}; return u.i;": [0, 256],
    "union { int i; char c; } u = {.c = 0}; return u.i;": [0, 256],
    "int v[] = {[0] = digit(1), [0] = 2}; return n;": [0, 1],
    'int k = 0; asm("" : "+r"(k)); return k;': [0, 1],
    "_Complex double z = 1; __real__ z = 2; return z;": [2],
    "for (;;) { while (({ break; 1; })); return 1; } return 2;": [1, 2],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    names = {body: f"f{number}" for number, body in enumerate({**EXACTLY, **AT_LEAST})}
    functions = (f"long long {name}(void) {{ {body} }}\n" for body, name in names.items())
    program = lowered(tmp_path_factory.mktemp("open"), PRELUDE + "".join(functions))
    assert not program.doubt
    return lambda body: Results(program, names[body])


@pytest.mark.parametrize("body", EXACTLY)
def test_the_results_are_those_that_a_compiler_may_give(results, body):
    assert results(body).are(*EXACTLY[body])


@pytest.mark.parametrize("body", AT_LEAST)
def test_the_results_include_those_that_a_compiler_may_give(results, body):
    possible = results(body)
    assert [value for value in AT_LEAST[body] if value not in possible] == []


@pytest.mark.parametrize(
    ("expression", "vectors"),
    [
        ("wait(a) + (a > 0 && a < 9)", {"F", "TF", "TT"}),
        ("(wait(a), a > 0 && a < 9)", {"TF", "TT"}),
        ("(n == 0) & (count() == 1)", {"FT", "TT"}),
        ("count() + (n == 0 && a)", {"F", "TF", "TT"}),
    ],
)
def test_a_decision_has_the_vectors_of_every_order(tmp_path, expression, vectors):
    program = lowered(
        tmp_path,
        f"""static int n;
        static int count(void) {{ return ++n; }}
        static int wait(int a) {{ switch (a) case 1 ... 99: return 0; again: goto again; }}
        int f(void) {{ volatile int v; int a = v; return {expression}; }}""",
    )
    assert Results(program, "f").vectors() == vectors


def test_operands_that_could_meet_only_by_undefined_behaviour_need_no_choice(tmp_path):
    text = "struct s { char *b; int n, x; }; void f(struct s *s) { s->b[s->n++] = s->x; }"
    assert not any(isinstance(each, Jump) for each in lowered(tmp_path, text).procedures["f"].body)


def test_assembly_keeps_the_probes_of_its_operands_and_takes_only_addresses_it_needs(tmp_path):
    text = 'void f(int in, int out, int cell) { asm("" : "=r"(out) : "r"(in && out), "m"(cell)); }'
    program = lowered(tmp_path, text)
    assert (unmodelled(program), missing_probes(program)) == (["inline assembly"], [])
    assert [p.name for p in program.procedures["f"].parameters if p.address_taken] == ["cell"]


def test_what_is_not_modelled_has_no_probes_and_exposes_what_it_names(tmp_path):
    text = """static int n, m; static int g(void) { return 0; }
        int f(_Complex int z) { if (m) return __real__ (z + (n && g())); return 0; }"""
    program = lowered(tmp_path, text)
    assert missing_probes(program) == ["n", "g()"]
    everything = [*program.variables, *program.procedures.values()]
    assert [each.name for each in everything if each.is_used_unseen] == ["n", "g"]


@pytest.mark.parametrize(
    "text",
    [
        "__attribute__((constructor)) static void it(void) {}",
        "static void it(void) __attribute__((__destructor__)); static void it(void) {}",
        "[[gnu::used]] static void it(void) {}",
        "static void __attribute__((signal)) it(void) {}",
        'static int it __attribute__((section(".shared"))) = 1;',
        'static int it; __asm__(".long it");',
        'static void it(void) {} void f(void) { __asm__("nop\\n\\tcall\\tit"); }',
        'void f(void) { static int it; __asm__("incl it.0"); }',
        'static int it __asm__("other");',
        "static int it;\n#pragma weak other = it\n",
        "#pragma vector = 4\nstatic void it(void) {}",
    ],
)
def test_what_can_be_reached_unseen_says_so(tmp_path, text):
    program = lowered(
        tmp_path, f"static int plain; static void unused(void) {{}}\n{text}", "-std=gnu2x"
    )
    everything = [*program.variables, *program.procedures.values()]
    assert [each.name for each in everything if each.is_used_unseen][:1] == ["it"]


def test_what_an_interrupt_handler_assigns_can_change_at_any_time(tmp_path):
    text = """static int ticks, other;
        static void tick(void) { ticks++; }
        __attribute__((signal)) void handler(void) { tick(); }
        long long f(void) { ticks = other = 0; return (ticks != 0) + other; }"""
    assert Results(lowered(tmp_path, text), "f").are(0, 1)


@pytest.mark.parametrize(
    "body",
    [
        "int g(void) { return 1; } *p = g();",
        "struct { int v[*p + 1]; } s; s.v[0] = 1; *p = s.v[0];",
    ],
)
def test_a_system_header_that_clang_cannot_parse_may_do_anything(tmp_path, body):
    (tmp_path / "vendor.h").write_text(f"static inline void set(int *p) {{ {body} }}")
    text = "#include <vendor.h>\nlong long f(void) { int n = 0; set(&n); return n; }"
    assert 1 in Results(lowered(tmp_path, text, "-isystem", str(tmp_path)), "f")


def test_an_atomic_is_still_one_when_clang_needs_it_hidden(tmp_path):
    text = """#include <stdatomic.h>
        static atomic_int a; static _Atomic(int *) b; static struct { _Atomic char c; } s;
        void g(void) { atomic_store(&a, 1); _Atomic int local = a && b; }
        long long f(void) { a = 0, b = 0, s.c = 0; return !a + 2 * !b + 4 * !s.c; }"""
    program = lowered(tmp_path, text)
    assert Results(program, "f").are(*range(8))
    assert (unmodelled(program), missing_probes(program), program.doubt) == ([], [], "")
