"""In each unit some run makes the condition in `(( ))` true, though it looks as if none could."""

import pytest

ALIASING = {
    "two pointers": "int f(int *a, int *b) { *a = 0; *b = 1; if (( *a )) return 1; return 0; }",
    "a global": "int g; int f(int *p) { g = 0; *p = 1; if (( g )) return 1; return 0; }",
    "a global, read by pointer": "int g; int f(int *p) { *p = 0; g = 1; return (( *p )) ? 1 : 2; }",
    "bytes": "int f(int *a, char *b) { *a = 0; b[3] = 1; return (( *a )) ? 1 : 2; }",
    "a static that was given away": """
        static int s;
        int *at(void) { return &s; }
        int f(void) { return (( s )) ? 1 : 2; }
    """,
    "a static in a struct's pointer": """
        static int s;
        struct { int *p; } pub = { &s };
        int f(void) { return (( s )) ? 1 : 2; }
    """,
    "a static as a number": """
        static int s;
        size at(void) { return (size)&s; }
        int f(void) { return (( s )) ? 1 : 2; }
    """,
    "a static given to a stub": """
        static int s;
        void init(void) { take(&s); }
        int f(void) { s = 0; outside(); return (( s )) ? 1 : 2; }
    """,
    "a static behind a static pointer": """
        static int s, t, *p = &t;
        void aim(void) { p = &s; }
        void put(void) { *p = 7; }
        int f(void) { return (( s == 7 )) ? 1 : 2; }
    """,
    "a static behind a pointer, in one call": """
        static int s, *p;
        void aim(void) { p = &s; }
        int f(void) { s = 0; *p = 1; return (( s )) ? 1 : 2; }
    """,
    "a static read through a pointer": """
        static int s, *p;
        void aim(void) { p = &s; }
        int f(void) { int a = *p; s++; return (( a != *p )) ? 1 : 2; }
    """,
    "a static that a helper sets": """
        static int s;
        static void set(int *p, int v) { *p = v; }
        void put(int v) { set(&s, v); }
        int f(void) { return (( s == 9 )) ? 1 : 2; }
    """,
    "a static that memcpy sets": """
        static int s;
        void put(int *v) { memcpy(&s, v, 4); }
        int f(void) { return (( s == 9 )) ? 1 : 2; }
    """,
    "what memset returns": """
        static char s[4];
        char *at(void) { return memset(s, 0, 4); }
        int f(void) { return (( s[1] )) ? 1 : 2; }
    """,
    "what strtol stores": """
        static char s[4];
        void at(char **e) { strtol(s, e, 10); }
        int f(void) { return (( s[0] )) ? 1 : 2; }
    """,
    "a pointer that a loop moves": """
        int f(int n) { char a[99] = {0}, *p = a; while (n-- && outside()) *p++ = 1;
            return (( a[60] )) ? 1 : 2; }
    """,
    "a pointer that a loop aims": """
        int f(int n) { int x = 0, y = 0, *p = &y;
            for (int i = 0; i < n; i++) if (i == 999) p = &x; *p = 1; return (( x )) ? 1 : 2; }
    """,
    "a pointer to const": "int f(void) { int x = 0; look(&x); return (( x )) ? 1 : 2; }",
    "a pointer kept by a stub": """
        int f(void) { int x; take(&x); x = 0; outside(); return (( x )) ? 1 : 2; }
    """,
    "a union": """
        int f(void) { union { float f; u32 u; } v; v.f = 1; return (( v.u > 1 )) ? 1 : 2; }
    """,
    "neighbouring bit-fields": """
        static struct { u8 a : 4, b : 4; } s;
        void put(u8 v) { *(u8 *)&s = v; }
        int f(void) { return (( s.b == 9 )) ? 1 : 2; }
    """,
    "errno": "int f(int *e, double x) { *e = 0; sin(x); return (( *e )) ? 1 : 2; }",
    "symbols of the linker": """
        extern u32 first, last;
        int f(void) { u32 *p = &first; p[5] = 1; return (( p + 5 < &last )) ? 1 : 2; }
    """,
    "symbols that coincide": """
        extern u32 a, b;
        int f(void) { a = 0; b = 1; return (( &a == &b )) ? 1 : 2; }
    """,
}
CALLS = {
    "a callback": """
        static int s;
        void set(void) { s = 1; }
        int f(void) { s = 0; outside(); return (( s )) ? 1 : 2; }
    """,
    "a callback that sees a passing value": """
        static int busy;
        void work(void) { busy = 1; outside(); busy = 0; }
        int f(void) { return (( busy )) ? 1 : 2; }
    """,
    "a callback from a loop": """
        static int s;
        void set(void) { s++; }
        int f(int n) { s = 0; for (int i = 0; i < n; i++) if (i > 999) outside();
            return (( s )) ? 1 : 2; }
    """,
    "a callback that passes a value on": """
        static int busy, seen;
        void work(void) { busy = 1; outside(); busy = 0; }
        void note(void) { seen = busy; }
        int f(void) { return (( seen )) ? 1 : 2; }
    """,
    "qsort": """
        static int n;
        static int order(const void *a, const void *b) { return n++; }
        int f(int *v) { n = 0; qsort(v, 9, 4, order); return (( n )) ? 1 : 2; }
    """,
    "longjmp": """
        static int busy;
        int f(void *to) { if (( busy )) return 1; busy = 1; if (to) longjmp(to, 1); busy = 0;
            return 0; }
    """,
    "a pointer to the caller": """
        int f(int (*g)()) { static int depth; if (( depth )) return 1; depth = 1; g(g);
            depth = 0; return 0; }
    """,
    "an inner call of an external function": """
        static int s;
        int f(void) { return (( s )) ? 1 : 2; }
        void g(void) { s = 1; f(); s = 0; }
    """,
    "an inner call through a table": """
        static int s;
        static int f(void) { return (( s )) ? 1 : 2; }
        static int (*const table[])(void) = { f };
        static void run(int (*g)(void)) { g(); }
        void g(void) { s = 1; run(table[0]); s = 0; }
    """,
    "a second caller": """
        static int h(int x) { return (( x > 5 )) ? 1 : 2; }
        int f(void) { return h(1); }
        int g(int x) { return h(x); }
    """,
    "a static function that was given away": """
        static int h(int x) { return (( x > 5 )) ? 1 : 2; }
        int f(void) { take(h); return h(1); }
    """,
    "a static function that nothing calls": "static int h(int x) { return (( x > 5 )) ? 1 : 2; }",
    "recursion": """
        static int h(int x) { if (( x == 50 )) return 0; return h(x + 1); }
        int f(void) { return h(0); }
    """,
    "recursion through two": """
        static int g(int);
        static int h(int x) { return (( x == 50 )) ? 0 : g(x); }
        static int g(int x) { return h(x + 1); }
        int f(void) { return h(0); }
    """,
    "what recursion changes": """
        static int s;
        static void h(int n) { if (n > 9) s = 1; else h(n + 1); }
        int f(void) { s = 0; h(0); return (( s )) ? 1 : 2; }
    """,
    "a caller's local, in recursion": """
        static void h(int n, int *p) { if (n) h(n - 1, p); else *p = 1; }
        int f(void) { int x = 0; h(5, &x); return (( x )) ? 1 : 2; }
    """,
    "deep calls": "static int h0(int x) { return (( x == 14 )) ? 1 : 2; }"
    + "".join(f"static int h{n + 1}(int x) {{ return h{n}(x + 1); }}" for n in range(14))
    + "int f(void) { return h14(0); }",
    "a constructor": """
        static int s;
        __attribute__((constructor)) static void init(void) { s = 1; }
        int f(void) { return (( s )) ? 1 : 2; }
    """,
    "a cleanup": """
        static int s;
        static void done(int *p) { s = 1; }
        int f(void) { s = 0; { __attribute__((cleanup(done))) int x = 0; }
            return (( s )) ? 1 : 2; }
    """,
    "a weak definition": """
        __attribute__((weak)) int hook(void) { return 0; }
        int f(void) { return (( hook() )) ? 1 : 2; }
    """,
    "a weak declaration": """
        __attribute__((weak)) void hook(void);
        int f(void) { return (( hook == 0 )) ? 1 : 2; }
    """,
    "an alias": """
        static int h(int x) { return (( x > 5 )) ? 1 : 2; }
        int f(void) { return h(1); }
        int g(int) __attribute__((alias("h")));
    """,
    "a function of a header": """
# 1 "shared.h"
        static inline int h(int x) { return (( x > 5 )) ? 1 : 2; }
        int f(void) { return h(1); }""",
    "either order of operands": """
        static int s;
        static int bump(void) { s = 1; return 0; }
        static int pair(int a, int b) { return a + b; }
        int f(void) { s = 0; return (( pair(s, bump()) == 0 )) ? 1 : 2; }
    """,
}
LOOPS = {
    "a long loop": """
        int f(void) { int x = 0; for (int i = 0; i < 100000; i++) if (i == 70000) x = 1;
            return (( x )) ? 1 : 2; }
    """,
    "a late turn": """
        int f(int n) { for (int i = 0; i < n; i++) if (( i == 1000 )) return 1; return 0; }
    """,
    "just past the bound": """
        int f(u8 n) { int i = 0; while (i < n && n <= 17) i++; return (( i == 17 )) ? 1 : 2; }
    """,
    "wraparound": "int f(void) { u16 i = 1; while (outside()) i++; return (( i == 0 )) ? 1 : 2; }",
    "an odd step that wraps": """
        int f(void) { u8 i = 0; while (outside()) i += 3; return (( i % 3 == 1 )) ? 1 : 2; }
    """,
    "a step past the limit": """
        int f(int n) { int i = 0; if (n < 0) return 0; while (i < n) i += 2;
            return (( i > n )) ? 1 : 2; }
    """,
    "a chain of copies": """
        int f(void) { int a = 0, b = 0, c = 0, i = 0; while (outside()) { c = b; b = a;
            if (++i > 500) a = 1; } return (( c )) ? 1 : 2; }
    """,
    "an inner loop": """
        int f(int n) { int x = 0;
            for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) if (j > 400) x = 1;
            return (( x )) ? 1 : 2; }
    """,
    "a jump into a loop": """
        int f(int k) { int i = 0; if (k) { i = 500; goto in; }
            for (; i < 9 && outside(); i++) { in: if (( i > 9 )) return 1; } return 0; }
    """,
    "a jump out of a late turn": """
        int f(void) { int i = 0; while (outside()) if (++i > 900) goto out; return 0;
            out: return (( i > 900 )) ? 1 : 2; }
    """,
    "a callee's store": """
        static int s;
        static void h(int i) { if (i > 900) s = 1; }
        int f(int n) { s = 0; for (int i = 0; i < n; i++) h(i); return (( s )) ? 1 : 2; }
    """,
    "an element": """
        int f(int n) { u8 a[4] = {0}; for (int i = 0; i < n; i++) a[i & 3] = i > 900;
            return (( a[2] )) ? 1 : 2; }
    """,
    "through a pointer": """
        int f(int n, int *p, int *q) { *p = 0; for (int i = 0; i < n; i++) if (i > 900) *q = 1;
            return (( *p )) ? 1 : 2; }
    """,
    "memset": """
        int f(int n) { int x = 0; for (int i = 0; i < n; i++) if (i > 900) memset(&x, 1, 4);
            return (( x )) ? 1 : 2; }
    """,
    "members that another pointer reaches": """
        struct d { u8 level, most; };
        int f(struct d *d, u8 *q) { if (d->level > d->most) return 0;
            for (int n = 0; n < 9999; n++) if (n > 900) ++*q;
                else if (d->level < d->most) d->level++;
            return (( d->level > d->most )) ? 1 : 2; }
    """,
    "a loop in two contexts": """
        static int count(int i) { while (outside()) if (i < 9) i++; return i; }
        int f(int k) { count(0); return (( count(k) > 9 )) ? 1 : 2; }
    """,
}
STATE = {
    "many calls": "int f(void) { static u32 n; return (( ++n == 4000000000u )) ? 1 : 2; }",
    "a counter that wraps": "int f(void) { static u8 n = 1; n++; return (( n == 0 )) ? 1 : 2; }",
    "a limit that another function skips": """
        static u8 n;
        void skip(void) { n += 2; }
        int f(void) { if (++n == 5) n = 0; return (( n > 5 )) ? 1 : 2; }
    """,
    "an initial value": """
        static int n = 9;
        void reset(void) { n = 0; }
        int f(void) { return (( n > 5 )) ? 1 : 2; }
    """,
    "an initial address": """
        static int x, *p = &x;
        void reset(void) { p = 0; }
        int f(void) { return (( p )) ? 1 : 2; }
    """,
    "an early return": """
        static int s;
        int f(int k) { if (( s )) return 1; s = 1; if (k) return 2; s = 0; return 0; }
    """,
    "an external global": "int n; int f(void) { return (( n > 5 )) ? 1 : 2; }",
    "a static that a global feeds": """
        int g;
        static int s;
        void copy(void) { s = g; }
        int f(void) { return (( s )) ? 1 : 2; }
    """,
    "a chain of writers": """
        static int a, b, c;
        void third(void) { if (b) c = 1; }
        void second(void) { if (a) b = 1; }
        void first(void) { a = 1; }
        int f(void) { return (( c )) ? 1 : 2; }
    """,
    "an interrupt of an endless loop": """
        static int ready;
        void run(void) { ready = 1; for (;;) {} }
        int handler(void) { return (( ready )) ? 1 : 2; }
    """,
    "an interrupt handler that sees a passing value": """
        static int busy;
        void work(void) { busy = 1; busy = 0; }
        __attribute__((used)) static int handler(void) { return (( busy )) ? 1 : 2; }
    """,
    "a volatile static": "static volatile int s; int f(void) { s = 0; return (( s )) ? 1 : 2; }",
    "an atomic static": "static _Atomic int s; int f(void) { s = 0; return (( s )) ? 1 : 2; }",
    "a volatile read of a plain static": """
        static int s;
        int f(void) { return (( *(volatile int *)&s )) ? 1 : 2; }
    """,
    "a section that is not cleared": """
        __attribute__((section(".noinit"))) static int s;
        int f(void) { return (( s == 7 )) ? 1 : 2; }
    """,
    "assembly": """int f(void) { int x = 0; __asm__("" : "=r"(x)); return (( x )) ? 1 : 2; }""",
    "assembly in another function": """
        static int s;
        void poke(void) { __asm__("incl s"); }
        int f(void) { return (( s )) ? 1 : 2; }
    """,
    "assembly that keeps an address": """
        static int s;
        void give(int **p) { __asm__("" : "=r"(*p) : "0"(&s)); }
        int f(int *p) { take(&p); s = 0; *p = 1; return (( *&s )) ? 1 : 2; }
    """,
    "assembly that keeps a local": """
        int f(void) { int x, *p, *own = &x; __asm__("" : "=r"(p) : "0"(&x)); *own = 0; *p = 1;
            return (( x )) ? 1 : 2; }
    """,
}
VALUES = {
    "unsigned wraparound": "int f(u32 x) { return (( x + 1 < x )) ? 1 : 2; }",
    "narrowing": "int f(u8 x) { u8 y = x + 1; return (( y < x )) ? 1 : 2; }",
    "a later overflow": """
        int f(int x) { int r = (( x == 2147483647 )) ? 1 : 2; return r + (x + 1); }
    """,
    "a later null pointer": "int f(int *p) { int r = (( p == 0 )) ? 1 : 2; return r + *p; }",
    "an overflow on another path": """
        int f(int x, int k) { if (k) x = x + 1; return (( x == 2147483647 )) && !k; }
    """,
    "a shift into the sign": "int f(u8 x) { return (( (x << 24) < 0 )) ? 1 : 2; }",
    "NaN": "int f(float x) { return !(x < 0) && !(x >= 0) && (( x != 1 )); }",
    "absorption": "int f(float x) { return x > 0 && (( x + 1 == x )); }",
    "an unnamed enumerator": "enum e { A, B }; int f(enum e x) { return (( x > B )) ? 1 : 2; }",
    "malloc": "int f(void) { return (( malloc(1) == 0 )) ? 1 : 2; }",
    "a register at zero": "int f(void) { return (( *(volatile int *)0 )) ? 1 : 2; }",
    "a high address": """
        int f(void) { char *p = (char *)-16; return (( p + 4 == (char *)-12 )) ? 1 : 2; }
    """,
    "an initialiser that overflows": """
        static const long month = 30 * 24 * 60 * 60 * 1000;
        long f(int x) { long m = x > 9 ? month : 0; return (( x == 3 )) ? m : 2; }
    """,
    "symbols of the linker": """
        extern struct entry { int key; } first, last;
        int f(void) { return (( &first == &last )) ? 1 : 2; }
    """,
    "the padding of a copy": """
        struct s { char c; int i; };
        int f(struct s *p) { struct s a = *p; return (( ((u8 *)&a)[1] != ((u8 *)p)[1] )) ? 1 : 2; }
    """,
    "a volatile that memcpy reads": """
        static volatile u8 rx[2];
        int f(void) { u8 a, b; memcpy(&a, (void *)rx, 1); memcpy(&b, (void *)rx, 1);
            return (( a != b )) ? 1 : 2; }
    """,
    "an operand of a turn that goes back": """
        int f(u8 a) { int n = 0, x;
            again: n++; x = n + ({ if (a == 1 && n < 3) goto again; 0; });
            return (( x == 1 )) ? 1 : 2; }
    """,
    "a long double": "int f(long double x) { return x > 0 && (( x > 1 )); }",
}
TRAPS = {**ALIASING, **CALLS, **STATE, **VALUES}


@pytest.mark.parametrize("name", TRAPS)
def test_what_can_happen_is_not_proved_impossible(never_true, name):
    assert never_true(TRAPS[name]) is None


@pytest.mark.slow
@pytest.mark.parametrize("name", LOOPS)
def test_what_a_late_turn_can_do_is_not_proved_impossible(never_true, name):
    assert never_true(LOOPS[name]) is None


@pytest.mark.parametrize(
    ("triple", "flags", "is_proved"),
    [
        ("x86_64-linux-gnu", (), True),
        ("x86_64-linux-gnu", ("-march=native",), False),
        ("x86_64-linux-gnu", ("-ffast-math",), False),
        ("aarch64-linux-gnu", (), False),
        ("aarch64-linux-gnu", ("-ffp-contract=off",), True),
        ("i686-linux-gnu", ("-ffp-contract=off",), False),
    ],
)
def test_no_proof_rests_on_a_rounding_that_may_be_left_out(
    never_true, unit_of, triple, flags, is_proved
):
    code = "int f(void) { float a = 0.1f, p = a * a; return (( a * a - p != 0 )) ? 1 : 2; }"
    profile = unit_of("").profile._replace(triple=triple)
    assert bool(never_true(code, profile=profile, flags=flags)) == is_proved
