"""In each unit no run makes the condition in `(( ))` true. Its reason must have the given words."""

import re

import pytest

from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.proofs import Prover

PROOFS = {
    "a conflict, without what does not matter": (
        "int f(int x, int y) { if (y) return 0;\nif (x > 5)\nreturn (( x < 3 )) && y; return 0; }",
        "`x < 3` true (line 3) conflicts with `x > 5` true (line 2)$",
    ),
    "a type's range": (
        "int f(u8 x) { return (( x > 255 )) ? 1 : 2; }",
        "`x > 255` (line 1) is never true, as the type of `x` holds only 0 to 255$",
    ),
    "an overflow": (
        "int f(int x) { return x > 0 && (( x + 1 < 0 )); }",
        "assuming that `x + 1` (line 1) never overflows$",
    ),
    "an earlier dereference": (
        "int f(int *p) { int x = *p; return (( p == 0 )) ? x : 2; }",
        "assuming that `*p` (line 1) never follows a null pointer$",
    ),
    "a constant table": (
        "static const u8 t[] = {1, 2, 3}; int f(int i) { return (( t[i] > 3 )) ? 1 : 2; }",
        "assuming that `t[i]` (line 1) is never outside its object$",
    ),
    "a static that nothing changes": (
        "static int limit = 5; int f(void) { outside(); return (( limit > 5 )) ? 1 : 2; }",
        "nothing changes `limit`",
    ),
    "a test that is never reached": (
        "int f(u8 x, int y) { if (x < 0) return (( y )) ? 1 : 2; return 0; }",
        "`x < 0` (line 1) is never true",
    ),
    "a call that never returns": (
        "static void die(void) { abort(); } int f(int y) { die(); return (( y )) ? 1 : 2; }",
        "`die()` (line 1) never returns",
    ),
    "a label that never matches": (
        "int f(u8 x, int y) { switch (x & 3) { case 4: return (( y )) ? 1 : 2; } return 0; }",
        "`case 4:` (line 1) never matches",
    ),
    "a loop that its guard bounds": (
        """int f(u32 n) { u32 s = 0; if (n > 6) return 0; while (n--) s += 3;
            return (( s > 18 )) ? 1 : 2; }""",
        "the loop on line 1 ends within 9 turns",
    ),
    "a bound in a loop": (
        """int f(void) { int x = 0; while (outside()) if (++x >= 1000) x = 0;
            return (( x >= 1000 )) ? 1 : 2; }""",
        "each turn of the loop on line 1 leaves `x <= 999`",
    ),
    "a long counted loop": (
        """int f(void) { int i; for (i = 0; i < 50000; i++) outside();
            return (( i != 50000 )) ? 1 : 2; }""",
        "`i <= 50000`",
    ),
    "a relation in a loop": (
        """int f(const u8 *p, u16 n) { u16 zeros = 0;
            for (u16 i = 0; i < n; i++) if (!p[i]) zeros++; return (( zeros > n )) ? 1 : 2; }""",
        "`zeros <= i`",
    ),
    "a least and a greatest": (
        """int f(const u8 *v, u16 n) { u8 lo = v[0], hi = v[0]; for (int i = 1; i < n; i++) {
            if (v[i] < lo) lo = v[i]; if (v[i] > hi) hi = v[i]; } return (( lo > hi )) ? 1 : 2;
            }""",
        "`lo <= hi`",
    ),
    "members behind a pointer": (
        """struct d { u8 level, most; }; int f(struct d *d) { if (d->level > d->most) return 0;
        for (int n = 0; n < 9999; n++) if (d->level < d->most) d->level++;
        return (( d->level > d->most )) ? 1 : 2; }""",
        "`d->level <= d->most`",
    ),
    "a loop that only a type bounds": (
        """int f(const u8 *p, u8 n) { u32 s = 0; for (u8 i = 0; i < n; i++) s += p[i];
        return (( s > 255 * 255 )) ? 1 : 2; }""",
        "`s` is from 0 to 65025 there",
    ),
    "an element that is read again": (
        """int f(const u8 *a, u16 n) { u16 i = 0; while (i < n && a[i] != 7) i++;
        return i < n && (( a[i] != 7 )); }""",
        "",
    ),
    "fields within a length of 64 bits": (
        """int f(const u8 *p, size n) { size at = 0; while (at + 2 <= n) { u8 more = p[at + 1];
        if (more > n - at - 2) return 0; at += 2 + more; } return (( at > n )) ? 1 : 2; }""",
        "`at <= n`",
    ),
    "an even counter": (
        "int f(void) { u32 i = 0; while (outside()) i += 2; return (( i == 777 )) ? 1 : 2; }",
        "`i % 2 == 0`",
    ),
    "nested loops": (
        """int f(int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) if (( j < 0 )) return 1;
            return 0; }""",
        "`j >= ",
    ),
    "a member that a loop leaves alone": (
        """int f(void) { struct { int a, b; } s = {1, 2}; while (outside()) s.a++;
            return (( s.b != 2 )) ? 1 : 2; }""",
        "`s.b` is 2 there",
    ),
    "a counter between calls": (
        "int f(void) { static u16 n; if (++n == 999) n = 0; return (( n > 999 )) ? 1 : 2; }",
        "the program starts with `n <= 998`, which each call from outside keeps",
    ),
    "the values of a state": (
        """static int s;
        void a(void) { s = 10; }
        void b(void) { s = 30; }
        int f(int k) { return k == 20 && (( s == k )); }""",
        "`s == 0 || s == 10 || s == 30`",
    ),
    "two flags": (
        """static _Bool up, down;
        void raise(void) { if (!down) up = 1; }
        void stop(void) { up = down = 0; }
        void lower(void) { if (!up) down = 1; }
        int f(void) { return up && (( down )); }""",
        "`up == 0 || down == 0`",
    ),
    "a counter of one state": (
        """static enum { IDLE, RUN, DONE } state;
        static u8 ticks;
        int f(int go) { switch (state) { case IDLE: if (( ticks != 0 )) return -1;
            if (go) state = RUN; break; case RUN: if (++ticks >= 9) state = DONE; break;
            case DONE: ticks = 0; state = IDLE; } return 0; }""",
        "ticks == 0",
    ),
    "a ring buffer behind a pointer": (
        """static struct ring { u8 data[16], head, count; } ring;
        static void push(struct ring *r, u8 x) { if (r->count < 16) { r->data[r->head] = x;
            r->head = (r->head + 1) % 16; r->count++; } }
        void put(const u8 *p, int n) { while (n--) push(&ring, *p++); }
        void get(u8 *out) { if (ring.count) { *out = ring.data[0]; ring.count--; } }
        int f(void) { return (( ring.count > 16 )) ? 1 : 2; }""",
        "`ring.count <= 16`",
    ),
    "a static that memset clears": (
        """static struct { int a, n; } s;
        void reset(void) { memset(&s, 0, sizeof s); }
        int f(void) { if (s.n < 3) s.n++; return (( s.n > 3 )) ? 1 : 2; }""",
        "`s.n <= 3`",
    ),
    "an invariant across a stub": (
        """static u8 n;
        void tick(void) { if (n < 3) n++; outside(); }
        int f(void) { outside(); return (( n > 3 )) ? 1 : 2; }""",
        "`n <= 3`",
    ),
    "a stub that does not call back": (
        """int f(void) { static u8 n; if (++n == 3) { outside(); n = 0; }
            return (( n > 2 )) ? 1 : 2; }""",
        "assuming that `outside` will not",
    ),
    "a local that only a helper sees": (
        """static void set(int *p) { *p = 3; }
        int f(int *q) { int x; set(&x); *q = 0; outside(); return (( x != 3 )) ? 1 : 2; }""",
        "`x` is 3 there",
    ),
    "all the callers": (
        """static int h(int x) { return (( x > 5 )) ? 1 : 2; }
        static int g(int x) { return h(x & 3); }
        int f(int x) { return x < 0 ? h(x) : g(x); }""",
        "in a call of `g`",
    ),
    "a library function": (
        'int f(void) { char s[4] = "abc"; return (( strlen(s) > 3 )) ? 1 : 2; }',
        "is never true",
    ),
}


def marked(name):
    """The proofs about loops take the longest."""
    has_loop = re.search(r"\b(for|while) \(", PROOFS[name][0])
    return pytest.param(name, marks=[pytest.mark.slow] if has_loop else [])


@pytest.mark.parametrize("name", [*map(marked, PROOFS)])
def test_proof_and_its_reason(never_true, name):
    code, words = PROOFS[name]
    reason = never_true(code)
    assert reason
    assert words in f"{reason}$"


def test_a_vector_is_impossible_though_each_of_its_values_is_possible(unit_of):
    prover = Prover(unit_of("int f(int x, int y) { return (x > 5 || y) && x > 3; }"), 30)
    impossible = [
        v for v in ("T-T", "T-F", "FTT", "FTF", "FF-") if prover.against_vector("f", 0, v)
    ]
    assert impossible == ["T-F"]


def test_statements_and_cases(unit_of):
    code = "int f(u8 x) { switch (x % 2) { case 0: return 1; case 1: return 2; } return 3; }"
    unit = unit_of(code)
    prover, [function] = Prover(unit, 30), unit.functions.values()
    impossible = [
        (kind, function.text[statement.header.start : statement.header.end])
        for number, statement in enumerate(function.body.walk())
        for kind in ("statement", "case")
        if prover.against_statement("f", kind, number)
    ]
    assert impossible == [("case", "switch (x % 2)"), ("statement", "return 3;")]


def test_a_precondition_holds_only_of_calls_from_outside(tmp_path):
    test = "(int x) { return x > 9 ? 1 : 2; }\n"
    (path := tmp_path / "a.c").write_text(f"int f{test}int g{test}int h(void) {{ return g(10); }}")
    prover = Prover(read_unit(path, assumptions=["x < 5"]), 30)
    assert "assuming that `x < 5` holds" in prover.against_condition("f", 0, 0, True)
    assert prover.against_condition("g", 0, 0, True) is None


def test_a_limit_that_runs_out_proves_nothing_and_is_named(unit_of):
    prover = Prover(unit_of("int f(u32 a, u32 b) { return b && a % b >= b; }"), 0.001)
    assert prover.against_condition("f", 0, 1, True) is None
    assert prover.ran_out("f")
    assert "0.001 s" in prover.why_undecided("f")
