"""Each model of a library function allows what the compiled function does, and mostly no more."""

import ctypes
import math
import subprocess
from collections.abc import Callable, Sequence
from itertools import product
from random import Random
from typing import cast

import pytest

from casewright.core.machine.numbers import FLOAT64, MachineInteger
from casewright.coverage.paths import deep_stack
from casewright.runtime.deadline import Deadline
from casewright.solve.circuits.blasting import InputBuilder
from casewright.solve.circuits.inputs import InputSolver
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.symbolic.executor import Executor, Returned
from casewright.sources.c.symbolic.library import library_result
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.symbolic.trace import Requirement
from casewright.sources.c.symbolic.values import Value

pytestmark = pytest.mark.slow
WORD, WORK = MachineInteger(64, signed=True), 1e7
HEADERS = ("ctype", "math", "stdio", "stdlib", "string", "strings", "arpa/inet")
PRELUDE = """
typedef long long word;
static int sign(int n) { return (n > 0) - (n < 0); }
static double real(word n) { union { word n; double x; } u = {n}; return u.x; }
static word bits(double x) { union { double x; word n; } u = {x}; return x == x ? u.n : -1; }
#define TEXTS union { word n; char s[16]; } p = {.s = ""}, q = {.s = ""}; p.n = a; q.n = b; \\
    char *s = p.s, *t = q.s; unsigned n = (a >> 56) & 7
#define AT(found) (found ? (char *)found - s : -1)
"""
NUMBERS = [1, -1, 2, 255, 0x80, 0x1234, 2**31 - 1, -(2**31) + 1, 2**32 + 6, -(2**62) + 0x0102030405]
CODES = [-1, 0, 9, 13, 31, *b" !/09:@AFGZ[`afgz{~", 127]
REALS = [0.0, -0.0, 0.5, -0.5, 2.5, -7.75, 2.0, 1e300, 5e-324, math.inf, -math.inf]
TEXTS = [b"", b"a", b"ab", b"abc\0x", b"abd\0\0\0\0\3", b"ab\xf0d\0\0\0\5", b"b\0c\0\0\0\0\7"]
CLASSES = ["upper", "lower", "alpha", "digit", "xdigit", "space", "print", "graph", "blank"]
CLASSES += ["cntrl", "punct", "alnum"]
FLOAT_TESTS = ("isnan", "isinf", "isfinite", "isnormal")
RELATIONS = ("less", "lessequal", "greater", "greaterequal", "lessgreater", "unordered")


def encodings(numbers: Sequence[float]) -> list[int]:
    return [WORD.wrap(FLOAT64.encoding(each)) for each in numbers]


def returning(*expressions: str) -> list[str]:
    return [f"return {each};" for each in expressions]


WORDS = [int.from_bytes(each.ljust(8, b"\0"), "little") for each in TEXTS]
EXACT = [
    (
        NUMBERS,
        returning(
            "abs((int)a)", "llabs(a)", "htons(a)", "ntohl(a)", "ffs(a)", "__builtin_parity(a)"
        )
        + returning(*(f"__builtin_bswap{bits}(a)" for bits in (16, 32, 64)))
        + returning(
            *(f"__builtin_{f}{s}(a)" for f in ("clz", "ctz", "popcount") for s in ("", "ll"))
        )
        + [
            f"{type} r; int o = __builtin_{name}_overflow((int)a, (short)b, &r); return 2L * r + o;"
            for type, name in product(
                ("int", "unsigned char"),
                ("add", "sub", "mul"),
            )
        ],
    ),
    (
        CODES,
        returning(*(f"!(is{name})(a)" for name in CLASSES), "(tolower)(a)", "(toupper)(a)")
        + returning("isalpha(a) + isspace(a) + ispunct(a) + isxdigit(a) + iscntrl(a)")
        + returning("(*__ctype_b_loc())[a]", "(*__ctype_toupper_loc())[a]"),
    ),
    (
        encodings([*REALS, math.nan]),
        returning(
            *(f"bits({f}(real(a)))" for f in ("fabs", "floor", "ceil", "trunc", "round", "rint"))
        )
        + returning("bits(sqrtf(real(a)))", "bits(floorf(real(a)))", "fpclassify(real(a))")
        + returning(*(f"!{name}(real(a))" for name in FLOAT_TESTS))
        + returning(*(f"!is{name}(real(a), real(b))" for name in RELATIONS)),
    ),
    (encodings(REALS), returning("!signbit(real(a))", "bits(copysign(real(a), real(b)))")),
    (
        encodings(REALS[2:]),
        returning("bits(fmin(real(a), real(b)))", "bits(fmax(real(a), real(b)))"),
    ),
    (
        WORDS,
        [
            f"TEXTS; {body}"
            for body in (
                *returning("strlen(s)", "strnlen(t, n)", "sign(strcmp(s, t))"),
                *returning("sign(strncmp(s, t, n))", "sign(memcmp(s, t, n))"),
                *returning("AT(strchr(s, t[0]))", "AT(memchr(s, t[1], n))"),
                *(
                    f"{call}; return p.n;"
                    for call in (
                        *("memcpy(s + 1, t, n)", "memcpy(s + n, t, 3)", "memmove(s + 1, s, n)"),
                        *("memset(s, b, n)", "memset(s + 2, 0x1A5, 3)", "memset(s + n, 0, 2)"),
                        *("strcpy(s + 1, t)", "strncpy(s, t, n)", "strcat(s, t)"),
                    )
                ),
                'printf("%.0s", s); return p.n;',
            )
        ],
    ),
]
INEXACT = [
    ([128, 200, 255, ord("i")], returning("(isalpha)(a)", "isupper(a)", "(toupper)(a)")),
    (
        encodings([0.0, -0.0, math.nan, 1.0]),
        returning("bits(fmin(real(a), real(b)))", "bits(sin(real(a)))"),
    ),
    (
        NUMBERS,
        [
            "word *p = calloc(2, 8); if (!p) return 1; a = p[1]; free(p); return a;",
            "word *p = malloc(8); if (!p) return 1; *p = a; p = realloc(p, 16); return p ? *p : 0;",
            "char s[200] = {0}; memset(s, 'x', 100 + (a & 63)); return strlen(s) + s[120];",
        ],
    ),
]
CASES = [
    (body, samples, groups is EXACT)
    for groups in (EXACT, INEXACT)
    for samples, bodies in groups
    for body in bodies
]


class WithLibrary(Executor):
    def loop(self, loop: ir.Loop, state: State | None) -> State | None:
        raise AssertionError("no case has a loop")

    def call(
        self, callee: ir.Procedure | None, call: ir.Call, arguments: Sequence[Value], state: State
    ) -> Returned | None:
        assert callee
        if (value := library_result(self, callee, call, arguments, state)) is not None:
            return Returned(state, value)
        return self.inline(callee, arguments, state)


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> tuple[ir.Program, ctypes.CDLL]:
    source = tmp_path_factory.mktemp("library") / "calls.c"
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS)
    functions = (f"word f{n}(word a, word b) {{ {case[0]} }}\n" for n, case in enumerate(CASES))
    source.write_text(includes + PRELUDE + "".join(functions))
    library = source.with_suffix(".so")
    command = ["cc", "-w", "-shared", "-fPIC", "-fno-builtin", source, "-o", library, "-lm"]
    subprocess.run(command, check=True)
    return read_unit(source).program, ctypes.CDLL(str(library))


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case[0] for case in CASES])
def test_model_agrees_with_compiled_function(
    built: tuple[ir.Program, ctypes.CDLL], number: int
) -> None:
    (program, library), (body, samples, is_exact) = built, CASES[number]
    prototype = ctypes.CFUNCTYPE(*[ctypes.c_longlong] * 3)
    compiled: Callable[[int, int], int] = prototype((f"f{number}", library))
    smt = InputBuilder(Deadline(math.inf))
    executor, solver = WithLibrary(program, smt), InputSolver(smt)
    a, b = smt.input(WORD, 0), smt.input(WORD, 0)
    pairs = [
        *zip(samples, samples, strict=True),
        *Random(0).sample([*product(samples, repeat=2)], 16),
    ]
    with deep_stack():
        returned = executor.inline(program.procedures[f"f{number}"], [a, b], executor.start())
        assert returned
        needs = (each for each in executor.trace if isinstance(each, Requirement))
        defined = smt.all_(
            smt.implies(smt.all_(n.guard), n.holds) for n in needs if n.may_be_assumed
        )
        for x, y in pairs:
            given = [smt.equal(a, x), smt.equal(b, y), defined]
            agrees = smt.equal(cast(Term, returned.value), compiled(x, y))
            assert solver.may_hold([*given, agrees], WORK), (body, x, y)
            assert not (is_exact and solver.may_hold([*given, smt.not_(agrees)], WORK)), (x, y)


def test_printing_that_can_store_has_no_model(tmp_path_factory: pytest.TempPathFactory) -> None:
    source = tmp_path_factory.mktemp("printing") / "printing.c"
    calls = (
        'printf("%I5hn", &n)',
        "printf(format, &n)",
        'fprintf(file, "x")',
        'fputs("x", stderr)',
    )
    source.write_text(
        "#include <stdio.h>\nshort n; char *volatile format; FILE *file;\n"
        f"void f(void) {{ {'; '.join(calls)}; }}"
    )
    has_model = []

    class Noting(WithLibrary):
        def call(self, callee, call, arguments, state):
            has_model.append(library_result(self, callee, call, arguments, state) is not None)
            return Returned(state, 0)

    program = read_unit(source).program
    executor = Noting(program, InputBuilder(Deadline(math.inf)))
    executor.inline(program.procedures["f"], [], executor.start())
    assert has_model == [False, False, False, True]
