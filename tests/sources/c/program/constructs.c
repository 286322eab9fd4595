/* Each external function has one result for its arguments, and leaves the statics as they were. */
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#define TEST(name) long long name(int a, int b)
typedef unsigned long long Sum;

static Sum bytes(const void *start, size_t size) {
    Sum sum = 0;
    for (const unsigned char *at = start; size--; at++) sum = sum * 31 + *at;
    return sum;
}
#define BYTES(object) bytes(&(object), sizeof(object))

TEST(promotions) {
    unsigned char c = a; signed char s = b; unsigned short w = a; _Bool f = a & 6;
    return (c << 3) + ~c + (s >> 1) + (w > -1) + (a < 1u) + -f + (long)(char)a * 1000 + a / 3 + a % 3;
}
TEST(compound_assignments) {
    unsigned char c = a; int8_t s = b; _Bool f = a; long long wide = a; float x = b; uint16_t w = 9;
    c += 200; c >>= 1L; s *= 3; s /= 2u; f--; f ^= b; wide <<= 0; wide -= 1u; x /= 4; x++; w %= -4;
    c *= 1.5f * (c < 100);
    return c + s * 256LL + f * 70000LL + wide * 1000000 + (int)(x * 4) + w;
}
TEST(steps) {
    int v[4] = {a, b, 3, 4}, *p = v, i = 0;
    int first = *p++, second = (*p)++, third = ++*++p;
    v[i++] += 5; p -= 2; --i;
    return first + 10LL * second + 1000LL * third + *p + v[1] + (&v[3] - p) + 2[v] + i;
}

struct flags { unsigned one : 1, three : 3; signed small : 4; _Bool set : 1; int : 2; uint32_t big : 15; };
TEST(bit_fields) {
    struct flags f = {a, b, a, b, 77};
    long long sum = (f.one = 2) + (f.small = 9) + (f.three += 7) + (f.set = 4) + (f.three - 8 < 0);
    sum += f.one++; sum += ++f.one; f.big -= 78;
    return sum * 10000000 + f.big + f.small;
}
#pragma pack(push, 1)
struct packed { char c; int32_t n; unsigned low : 5, high : 7; };
#pragma pack(pop)
TEST(packing) {
    static const struct packed p = {1, 0x02030405, 17, 99};
    return BYTES(p) + offsetof(struct packed, n) + p.high;
}
TEST(unions) {
    union { uint32_t word; uint8_t byte[4]; float real; struct { uint16_t low, high; }; } u = {a};
    u.byte[1] = b; u.high ^= 0x100;
    long long before = u.word + u.low;
    u.real = 1.5f;
    return before + u.word;
}
union number { int whole; char letter; };
TEST(cast_to_union) { return ((union number)a).whole; }

enum colour { RED, GREEN = 5, BLUE };
enum sign { MINUS = -1, PLUS = 1 };
TEST(enumerations) {
    enum colour c = a; enum sign s = a; enum { LOCAL = BLUE * 2 } l = LOCAL;
    return (c < 0) + 2 * (s < 0) + 4 * (c > GREEN) + 8 * l + 1000 * sizeof c;
}

struct nest { int a; struct { int b; union { int c; char d; }; struct { int e[2]; }; }; int f; };
TEST(anonymous_members) {
    struct nest n = {.c = a, b, 7, .a = 1, 2}, *p = &n;
    p->e[1] += n.c;
    return n.a + 10 * p->b + 100LL * p->c + 10000LL * n.e[0] + 1000000LL * p->e[1] + n.f;
}
TEST(designators) {
    int v[8] = {[1 ... 3] = a, b, [6] = 6, [2] = 9};
    int m[3][2] = {1, 2, {3}, [2][1] = b}, r[2][3] = {[0 ... 1][1 ... 2] = 4};
    struct { char name[4]; int16_t n; } list[] = {"ab", 1, {{"c"}}, [3].n = a};
    int scalar = {b};
    return BYTES(v) + BYTES(m) * 3 + BYTES(r) * 5 + BYTES(list) * 7 + scalar;
}
static const union { uint32_t word; uint8_t byte; } switched = {.word = 0x01020304, .byte = 9};
static const struct { char c; long n; } padded[2] = {{1, 2}};
TEST(static_zeros) { return BYTES(switched) + BYTES(padded); }
TEST(automatic_zeros) {
    struct { char c; long n; unsigned bit : 1; int *p; double x; } s[2] = {{a}};
    return s[0].c + s[1].n + s[1].bit + !s[1].p + (s[0].x == 0);
}
static const struct { int count; int items[]; } flexible = {3, {4, 5, 6}};
TEST(flexible_array) { return flexible.items[flexible.count - 1]; }

static int twice(int n) { return 2 * n; }
static int thrice(int n) { return 3 * n; }
static const int *const literal = (const int[]){1, 2, 3} + 1;
static const struct link { const struct link *next; int n; } ring = {&(struct link){&ring, 8}, 7};
static const int folded[] = {sizeof(int) > 2 ? 10 : 20, BLUE && !RED, 0 ?: 4, (int)2.5, 1 ? 2 : 1 / 0};
static int (*const chosen)(int) = GREEN > 1 ? twice : thrice;
static const char *const names[] = {"zero", "one" + 1, 0};
TEST(static_initialisers) {
    return literal[1] + ring.next->n + ring.next->next->n + BYTES(folded) + chosen(a) + *names[1];
}
TEST(compound_literals) {
    struct pair { int x, y; } p = {a, b};
    p = (struct pair){p.y, p.x};
    int *q = &(int){a};
    *q += 1;
    return p.x * 1000LL + p.y + *q + (char[]){"xyz"}[2];
}
TEST(strings) {
    char exact[2] = "ab", longer[6] = "a\0b";
    return bytes("\a\b\f\n\r\t\v\\\"'?\x7f\200\377" "1\0012é", 20) + BYTES(exact) + BYTES(longer) + '\377';
}
TEST(wide_strings) {
    static const __typeof__(L'a') wide[] = L"a\x1234" "b\xff\n\u20ac";
    static const uint_least16_t pairs[] = u"\U0001F600é\xd800";
    return BYTES(wide) + BYTES(pairs) + U"x\U0001F600"[1] + u8"é"[1] + L'z';
}
TEST(function_name) { assert(a != 12345); return __func__[1] + sizeof __func__; }

static int arrays(int v[3], int m[][2], int f(int)) {
    __typeof__(v) p = v;
    __auto_type q = v;
    int **own = &v;
    v++, q += 2;
    return *v + *p + *q + **own + (*&v)[1] + m[1][1] + (*f)(2) + f(3) + sizeof v + sizeof p + (v - p);
}
TEST(array_parameters) { return arrays((int[]){a, b, 3}, (int[][2]){1, 2, 3, 4}, twice); }
static int old_style(c, x, p) char c; float x; int *p; { return c + (int)(x * 2) + *p; }
TEST(old_definitions) { return old_style(a, 1.5, &b); }

struct three { int v[3]; };
static struct three made(int n) { return (struct three){{n, n + 1, n + 2}}; }
static int changed(struct three t) { return t.v[0] = 9; }
TEST(struct_values) {
    struct three x = made(a), y, z;
    z = y = x;
    changed(x);
    return made(b).v[2] + (a > 0 ? x : made(1)).v[1] + (0, z).v[0] + (y = made(4)).v[1] + x.v[0];
}
TEST(function_pointers) {
    int (*table[])(int) = {twice, &thrice};
    return table[a & 1](b) + (**table)(1) + (b > 0 ? twice : thrice)(5) + (table[0] != 0);
}

TEST(missing_middle) {
    int n = a, first = n++ ?: 50;
    long long wider = (b > 0 && a > 0) ?: 1LL << 40;
    return first + n + wider + *((a ? &b : 0) ?: &n);
}
TEST(selections) {
    int n = 0;
    _Generic(a, int: n, default: b) = 4;
    __builtin_choose_expr(sizeof(char) == 1, n, b) += 1;
    return n + _Generic(1.0f, float: twice, default: thrice)(a) + _Generic(n++, long: 1.0, default: 7)
        + __builtin_choose_expr(0, n++, 20) + __builtin_types_compatible_p(int, long) + n;
}
TEST(conditions) {
    int n = 0;
    if (__builtin_expect(!!(a > 0 && b > 0), 1)) n += 1;
    if ((a > 0) & (b > 0) | !(a || b)) n += 2;
    if (n++, (char)(a && b) == 0 || a > b) n += 8;
    a ? (void)n++ : (void)0;
    return n + 100 * (a > b ? a > 0 : b && a) + 1000 * !(0.5 * a);
}
TEST(switches) {
    int n = 0;
    switch ((unsigned char)a) {
        n = 99;
    case 1 ... 7: n += 1; __attribute__((fallthrough));
    default: n += 2; break;
    case 256: case BLUE > 2 ? 0 : 9: switch (b) case 0: n += 4;
    }
    switch (b & 3) { case 0: do { n *= 2; case 3: n++; case 2: if (n & 1) continue; n += 3; } while (n < 20); }
    switch (a * 0x100000000) { case -0x300000000: n += 1000; }
    return n;
}
TEST(jumps) {
    int n = 0, i = 0;
    if (a > 0) goto inside;
again:
    for (; i < 4; i++) {
        n += i;
    inside:
        if (++n % 5 == 0) goto out;
        if (n & 1) continue;
        n += 2;
    }
out:
    if (n < 12 && (i = 1)) goto again;
    return n;
}
TEST(statement_expressions) {
    int n = 0;
    for (int i = 0; i < 5; i++) {
        int step = ({ if (i == 1) continue; if (i == b) break; if (a < -100) return -1; i * 2; });
        n += step;
    }
    return n + ({ __label__ done; int k = 1; if (a) goto done; k = 2; done: k; });
}
TEST(variable_lengths) {
    int n = 2, v[++n];
    typedef char Row[n++];
    (void)(char (*)[n++])0;
    __typeof__(n++) last = 2;
    for (int i = 0; i <= last; i++) v[i] = a + i;
    return v[2] * 100LL + n + sizeof(n++);
}

static long long order;
static void note(int *n) { order = order * 10 + *n; }
#define NOTED(name, n) int name __attribute__((cleanup(note))) = n
static int leaves(int a) {
    NOTED(x, 1);
    for (NOTED(i, 2); i < 5; i++) {
        NOTED(y, 6);
        if (i == 2) continue;
        if (a > 0) break;
        if (a < 0) goto out;
        NOTED(z, 7);
        return x = 8;
    }
out:
    return ({ NOTED(w, 9); w; });
}
TEST(cleanups) { order = 0; int n = leaves(a); return order * 10 + n; }
static int doubled(int) __attribute__((alias("twice")));
TEST(aliases) { return doubled(a); }

#ifdef __SIZEOF_INT128__
TEST(wide_integers) {
    unsigned __int128 n = (unsigned __int128)a << 70 | 0xFFFFFFFFFFFFFFFFu;
    return (n * 3 + 1) >> 66;
}
#endif
TEST(floats) {
    float x = a / 3.0f; double y = x + 0.1;
    return (long)(y * 1000) + (x == a / 3.0) + (-x < 0) + (__builtin_inff() > y) + (_Bool)0.25;
}
TEST(pointers) {
    struct nest n = {0};
    void *p = &n.f;
    struct nest *outer = (struct nest *)((char *)p - offsetof(struct nest, f));
    int m[2][3] = {{1, 2, 3}, {4, 5, 6}}, (*row)[3] = m;
    outer->a = a, row++;
    return n.a + (*row)[1] + (p + 1 > p) + (size_t)&((struct nest *)0)->b + (row - m) + (m[0])[2];
}
