"""Random C functions that calculate with many types. Under `-fwrapv` their behaviour is defined."""

_TYPES = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t"]
_SCALARS = [*_TYPES, "char", "_Bool", "int", "unsigned"]
_PRELUDE = """#include <stdint.h>
#define PACKED __attribute__((packed))
#ifdef __AVR__ /* Clang does not know that gcc packs every bit-field there. */
#pragma pack(1)
#endif
static int g, h, table[4], *cursor;
static int bump(int n) { g = g * 3 + n; return g & 15; }
static int swap(int n) { int old = h; h = n; cursor = &table[n & 3]; return old; }
static int peek(void) { return g - *cursor; }
"""
_SHARED = ["g", "h", "*cursor", "table[g & 3]", "table[1]"]
_SIGNS = [
    "+",
    "-",
    "*",
    "&",
    "|",
    "^",
    "<",
    "<=",
    "==",
    "!=",
    "&&",
    "||",
    ",",
    "/",
    "%",
    ">>",
    "<<",
]
_NUMBERS = ["0", "1", "-1", "7", "200", "255u", "-129", "40000", "0x80000000", "3LL", "'a'"]


class _Function:
    def __init__(self, random):
        self._random, self._calls = random, 0
        self._places = ["a", "b", "v0", "v1", "v2", "*p", "list[a & 1]", "u.bytes[b & 3]", "u.word"]
        self._places += [f"{base}f{n}" for base in ("s.", "q->") for n in range(4)]

    def _member(self, number):
        if self._random.random() < 0.4:
            return f"{self._random.choice(_SCALARS)} f{number};"
        sign = self._random.choice(["signed", "unsigned"])
        return f"{sign} f{number} : {self._random.randint(1, 16)};"

    def _operation(self, sign, left, right):
        if sign in ("/", "%"):
            right = f"(({right} & 7) + 1)"
        return left, f"({right} & 7)" if sign in (">>", "<<") else right

    def expression(self, depth):
        random, choice = self._random, self._random.choice
        if self._calls and random.random() < 0.3:
            self._calls -= 1
            return choice(["bump({})", "swap({})", "peek()"]).format(self.expression(depth - 1))
        if depth <= 0:
            return choice(choice([self._places, self._places, _SHARED, _NUMBERS]))
        first, kind = self.expression(depth - 1), random.random()
        if kind < 0.25:
            return f"({choice(['-', '~', '!', f'({choice(_SCALARS)})'])} {first})"
        second = self.expression(depth - random.randint(1, 2))
        if kind < 0.35:
            return f"({first} ? {choice([second, second, ''])} : {self.expression(0)})"
        left, right = self._operation(sign := choice(_SIGNS), first, second)
        return f"({left} {sign} {right})"

    def statement(self, calls=0):
        random, self._calls = self._random, calls
        place = random.choice(_SHARED if calls else self._places)
        if not calls and random.random() < 0.2:
            return f"sum = sum * 31 + {random.choice(['({})++', '--({})']).format(place)};"
        sign = random.choice(["", "", "+", "-", "*", "^", "|", "/", "%", ">>", "<<"])
        _, value = self._operation(sign, place, self.expression(2))
        assignment = f"{place} {sign}= {value};"
        if calls:
            return assignment
        forms = ["{}", "sum += {}", f"if ({self.expression(1)}) {{}}", "for (int i = 2; i--;) {}"]
        return random.choice(forms).format(assignment)

    def text(self, name):
        choice, own = self._random.choice, self._random.choice(_TYPES)
        packed, members = choice(["", "PACKED"]), " ".join(map(self._member, range(4)))
        lines = [
            f"long long {name}(int a, int b) {{",
            "uint64_t sum = 0; g = a; h = b; cursor = table;",
            "for (int i = 0; i < 4; i++) table[i] = i + b;",
            f"{own} v0 = a, list[2] = {{b, 3}}, *p = b & 1 ? &v0 : list;",
            f"{choice(_SCALARS)} v1 = b; {choice(_SCALARS)} v2 = 100;",
            f"struct {packed} {{ {members} }} s = {{a, b, 5}}, *q = &s;",
            "union { uint32_t word; uint8_t bytes[4]; } u = {a};",
            *(self.statement() for _ in range(5)),
            self.statement(calls=2),
            *(f"sum = sum * 31 + {place};" for place in (*self._places[:13], *_SHARED)),
            "return sum; }",
        ]
        return "\n".join(lines)


def random_functions(random, names):
    """One statement of each has calls whose order can matter."""
    return "\n".join([_PRELUDE, *(_Function(random).text(name) for name in names), ""])
