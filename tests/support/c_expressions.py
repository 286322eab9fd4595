"""Random expressions in C, and what a C compiler makes of them."""

import math
import struct
import subprocess
from typing import NamedTuple

INTEGERS = {
    f"{s}{bits}": f"{'u' * (s == 'u')}int{bits}_t" for bits in (8, 16, 32, 64) for s in "su"
}
FLOATS = {"f": "float", "g": "float", "d": "double"}
C_TYPES = {**INTEGERS, **FLOATS, "flag": "bool"}
HOST = "lp64" if struct.calcsize("l") == 8 else "ilp32"

_CASTS = [
    *INTEGERS.values(),
    "char",
    "unsigned char",
    "short",
    "unsigned",
    "long",
    "size_t",
    "bool",
]
_WHOLE = """0 1 1 2 2 3 5 7 8 15 31 32 63 100 255 1U 2u 0U 8U 1L 3UL 1LL 1ULL 0x0F 0xFFu 0x80 0b101
017 0x7FFFFFFF 0x80000000 2147483648 0xFFFFFFFF 4294967295U 0x8000000000000000 'A' '\\n' '\\xFF'
'\\0' true false INT_MAX INT_MIN UINT_MAX UINT8_MAX INT8_MIN UINT16_MAX UINT32_MAX INT64_MIN
LONG_MAX ULLONG_MAX SIZE_MAX CHAR_MIN CHAR_BIT sizeof(long) sizeof(u16)""".split()  # noqa: SIM905
_REAL = """0.0 0.1 0.1f 0.5 1.5f 2. .25F 3.0f 1e3 1e-45f 16777217.0 16777217.0f 2147483648.0 1e30f
1e300 255.5 FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_EPSILON INFINITY NAN M_PI""".split()  # noqa: SIM905
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_TIGHT = len(_LEVELS) + 1
_CHECKS = {"+": "ADD", "-": "SUB", "*": "MUL", "/": "DIV", "%": "REM", "<<": "SHL", ">>": "SHR"}
_ABS = {"abs": "int", "labs": "long", "llabs": "long long"}

# A sanitizer misses what the compiler has folded or narrowed, so each operation checks itself.
_PRELUDE = r"""
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
static int undefined;
#define MIN(a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define MAX(a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })
#define SIGNED(x) ((__typeof__(x))-1 < 0)
#define BOTH(a, b, bad, result) ({ __auto_type a_ = (a); __auto_type b_ = (b); \
    __typeof__(a_ + b_) x = a_, y = b_, r = 0; if (bad) undefined = 1; else r = result; r; })
#define ADD(a, b) BOTH(a, b, SIGNED(x) && __builtin_add_overflow(x, y, &r), x + y)
#define SUB(a, b) BOTH(a, b, SIGNED(x) && __builtin_sub_overflow(x, y, &r), x - y)
#define MUL(a, b) BOTH(a, b, SIGNED(x) && __builtin_mul_overflow(x, y, &r), x * y)
#define NO_QUOTIENT (y == 0 || (SIGNED(x) && y == -1 && __builtin_sub_overflow(0, x, &r)))
#define DIV(a, b) BOTH(a, b, NO_QUOTIENT, x / y)
#define REM(a, b) BOTH(a, b, NO_QUOTIENT, x % y)
#define SHIFT(a, b, bad, result) ({ __auto_type a_ = +(a); __auto_type b_ = (b); \
    if (b_ < 0 || b_ >= 8 * sizeof a_ || (bad)) undefined = 1; else a_ = result; a_; })
#define SHL(a, b) SHIFT(a, b, \
    SIGNED(a_) && (a_ < 0 || (uint64_t)a_ >> (8 * sizeof a_ - 1 - b_)), a_ << b_)
#define SHR(a, b) SHIFT(a, b, 0, a_ >> b_)
#define ABS(a) ({ __auto_type n_ = (a); n_ < 0 ? SUB(0, n_) : n_; })
#define TRUNCATE(type, a) ({ double w_ = trunc(a); int s_ = (type)-1 < 0; type r_ = 0; \
    double end_ = ldexp(1, 8 * sizeof(type) - s_); \
    if (w_ >= -end_ * s_ && w_ < end_) r_ = w_; else undefined = 1; r_; })
static void real(double x, int size) { printf("float%d %a\n", 8 * size, x); }
static void whole(long long x, int size) { printf("int%d %lld\n", 8 * size, x); }
static void natural(unsigned long long x, int size) { printf("uint%d %llu\n", 8 * size, x); }
#define SHOW(checked, plain) undefined = 0; { __auto_type c_ = (checked); } \
    if (undefined) puts("undefined"); else { __auto_type v_ = +(plain); \
    _Generic(v_, float: real, double: real, int: whole, long: whole, long long: whole, \
             default: natural)(v_, sizeof v_); }
"""


class CExpression(NamedTuple):
    text: str
    checked: str
    """The same in macros, which note any undefined behaviour."""
    is_float: bool = False
    precedence: int = _TIGHT

    def within(self, precedence):
        return f"({self.text})" if self.precedence < precedence else self.text


def random_expression(chance, depth, *, floats=True):
    """An expression with no more brackets than C needs."""

    def operand(*, floats=floats):
        return random_expression(chance, depth - chance.choice((1, 1, 2)), floats=floats)

    if depth <= 0:
        is_float = floats and chance.random() < 0.3
        names, literals = ([*FLOATS], _REAL) if is_float else ([*INTEGERS, "flag"], _WHOLE)
        text = chance.choice(names if chance.random() < 0.6 else literals)
        return CExpression(text, text, is_float)
    match chance.choice(["binary"] * 7 + ["unary", "cast", "cast", "choice", "call"]):
        case "binary":
            sign = chance.choice([*_PRECEDENCE, "+", "-", "*", "/", "=="])
            is_test = _PRECEDENCE[sign] in (1, 2, 6, 7)
            takes_floats = is_test or (floats and sign in "+-*/")
            a, b = operand(floats=takes_floats), operand(floats=takes_floats)
            is_float, level = not is_test and (a.is_float or b.is_float), _PRECEDENCE[sign]
            checked = f"({a.checked} {sign} {b.checked})"
            if sign in _CHECKS and not is_float:
                checked = f"{_CHECKS[sign]}({a.checked}, {b.checked})"
            text = f"{a.within(level)} {sign} {b.within(level + 1)}"
            return CExpression(text, checked, is_float, level)
        case "unary":
            sign = chance.choice("-~!+")
            a = operand(floats=sign == "!" or (floats and sign != "~"))
            is_checked = sign == "-" and not a.is_float
            checked = f"SUB(0, {a.checked})" if is_checked else f"({sign} {a.checked})"
            return CExpression(f"{sign} {a.within(_TIGHT)}", checked, a.is_float and sign != "!")
        case "cast":
            to, a = chance.choice(_CASTS + ["float", "double"] * 3 * floats), operand(floats=True)
            return CExpression(f"({to}){a.within(_TIGHT)}", _cast(to, a), to in FLOATS.values())
        case "choice":
            test, a, b = operand(floats=True), operand(), operand()
            text = f"{test.within(1)} ? {a.text} : {b.text}"
            checked = f"({test.checked} ? {a.checked} : {b.checked})"
            return CExpression(text, checked, a.is_float or b.is_float, 0)
    functions = ["fabs", "sqrt", "floor", "ceil", "round"] * floats
    name = chance.choice([*_ABS, "MIN", "MAX", *functions, *(f"{f}f" for f in functions)])
    a, b = operand(), operand()
    if name in _ABS:
        return CExpression(f"{name}({a.text})", f"ABS({_cast(_ABS[name], a)})")
    if name.isupper():
        text, checked = f"{name}({a.text}, {b.text})", f"{name}({a.checked}, {b.checked})"
        return CExpression(text, checked, a.is_float or b.is_float)
    return CExpression(f"{name}({a.text})", f"{name}({a.checked})", True)


def _cast(to, operand):
    truncates = operand.is_float and to not in ("bool", "float", "double")
    return f"TRUNCATE({to}, {operand.checked})" if truncates else f"(({to}){operand.checked})"


def random_inputs(chance):
    """A value for each variable, which is small, at an end of its type, or anywhere in it."""
    inputs = {"flag": chance.random() < 0.5}
    for name in INTEGERS:
        size = 2 ** int(name[1:])
        low = -size // 2 if name[0] == "s" else 0
        ends = [low, low + size - 1, low + chance.randrange(size), max(low, -1)]
        inputs[name] = chance.choice([*ends, 0, 1, chance.randint(max(low, -9), 33)])
    for name in FLOATS:
        edges = [math.nan, math.inf, -math.inf, -0.0, 0.0, 1e-45, 2.0**31, 2.0**24, 0.1, -0.5, 2.5]
        number = chance.choice([*edges, *(chance.uniform(-300, 300) for _ in range(6))])
        inputs[name] = number if name == "d" else struct.unpack("f", struct.pack("f", number))[0]
    return inputs


def _literal(value):
    if not isinstance(value, float):
        return f"{value % 2**64}ULL"
    return value.hex().replace("nan", "NAN").replace("inf", "INFINITY")


def compiled_results(expressions, rows, folder):
    """For each row, each expression's promoted type and its value; or None if it is undefined."""
    parameters = ", ".join(f"{kind} {name}" for name, kind in C_TYPES.items())
    lines, calls = [_PRELUDE], []
    for n, expression in enumerate(expressions):
        shown = f"SHOW({expression.checked}, {expression.text})"
        lines.append(f"static void e{n}({parameters}) {{ {shown} }}")
        calls.append(f"e{n}({', '.join(C_TYPES)});")
    lines.append(f"static void all({parameters}) {{ {' '.join(calls)} }}")
    runs = (f"all({', '.join(_literal(row[name]) for name in C_TYPES)});" for row in rows)
    (folder / "referee.c").write_text("\n".join([*lines, "int main(void) {", *runs, "}"]))
    options = ["-w", "-fsigned-char", "-ffp-contract=off", "-fno-builtin", "-frounding-math"]
    subprocess.run(["cc", *options, "referee.c", "-o", "referee", "-lm"], cwd=folder, check=True)
    printed = subprocess.check_output([folder / "referee"], text=True).splitlines()
    results = map(_result, printed)
    return [[next(results) for _ in expressions] for _ in rows]


def _result(line):
    kind, _, value = line.partition(" ")
    return (kind, float.fromhex(value) if "float" in kind else int(value)) if value else None
