"""Random SOFL expressions, each with its meaning in plain Python; and ways to drive the reader.

Nothing of the meaning is shared with the product. A set is a frozenset, a sequence a tuple, and a
map a frozenset of pairs. Whatever is undefined raises one of `UNDEFINED`.
"""

import itertools
import math
from fractions import Fraction

import casewright

from support import write

UNDEFINED = (LookupError, ZeroDivisionError)
TYPES = {
    "int": "int",
    "set": "set of int",
    "seq": "seq of int",
    "map": "map int to int",
    "sets": "set of set of int",
    "pair": "int * bool",
    "mixed": "int | bool",
}
VARIABLES = {"x": "int", "y": "int", "a": "set", "b": "set", "s": "seq", "m": "map"}
VARIABLES |= {"ss": "sets", "p": "pair", "u": "mixed"}


def need(condition, value=None):
    if not condition:
        raise LookupError
    return value


def as_map(pairs):
    pairs = frozenset(pairs)
    return need(len(dict(pairs)) == len(pairs), pairs)


def subsets(whole):
    sizes = range(len(whole) + 1)
    return frozenset(frozenset(c) for n in sizes for c in itertools.combinations(whole, n))


def attempt(meaning, env):
    try:
        return meaning(env)
    except UNDEFINED:
        return None


def some(truths):
    truths = list(truths)
    return True in truths or need(None not in truths, False)


def every(truths):
    return not some(None if truth is None else not truth for truth in truths)


STRICT = [
    ("int", "({} + {})", "int int", lambda x, y: x + y),
    ("int", "({} - {})", "int int", lambda x, y: x - y),
    ("int", "(2 * {})", "int", lambda x: 2 * x),
    ("int", "(-{})", "int", lambda x: -x),
    ("int", "abs({})", "int", abs),
    ("int", "({} ** 2)", "int", lambda x: x * x),
    ("int", "({} div {})", "int int", lambda x, y: (x // abs(y)) * (1 if y > 0 else -1)),
    ("int", "({} rem {})", "int int", lambda x, y: x % abs(y)),
    ("int", "floor({} / {})", "int int", lambda x, y: math.floor(Fraction(x, y))),
    ("int", "card({})", "set", len),
    ("int", "card({})", "sets", len),
    ("int", "len({})", "seq", len),
    ("int", "hd({})", "seq", lambda s: s[0]),
    ("int", "get({})", "set", lambda s: sorted(s)[0]),
    ("int", "{}({})", "seq int", lambda s, i: need(i >= 1, s)[i - 1]),
    ("int", "{}({})", "map int", lambda m, k: dict(m)[k]),
    ("int", "{}(1)", "pair", lambda p: p[0]),
    ("int", "({} + 0)", "mixed", lambda u: need(type(u) is int, u)),
    ("pair", "mk_({}, {})", "int bool", lambda x, b: (x, b)),
    ("pair", "modify({}, 1 -> {})", "pair int", lambda p, x: (x, p[1])),
    ("set", "{{{}, {}}}", "int int", lambda x, y: frozenset({x, y})),
    ("set", "{{1, ..., {} rem 4}}", "int", lambda n: frozenset(range(1, n % 4 + 1))),
    ("set", "union({}, {})", "set set", frozenset.union),
    ("set", "inter({}, {})", "set set", frozenset.intersection),
    ("set", "diff({}, {})", "set set", frozenset.difference),
    ("set", "dunion({})", "sets", lambda ss: frozenset().union(*ss)),
    ("set", "dinter({})", "sets", lambda ss: frozenset.intersection(*need(ss, ss))),
    ("set", "elems({})", "seq", frozenset),
    ("set", "inds({})", "seq", lambda s: frozenset(range(1, len(s) + 1))),
    ("set", "dom({})", "map", lambda m: frozenset(dict(m))),
    ("set", "rng({})", "map", lambda m: frozenset(dict(m).values())),
    ("sets", "{{{}, {}}}", "set set", lambda a, b: frozenset({a, b})),
    ("sets", "power(inter({}, {{0, 1}}))", "set", lambda a: subsets(a & {0, 1})),
    ("seq", "[{}, {}]", "int int", lambda x, y: (x, y)),
    ("seq", "[1, ..., {} rem 3]", "int", lambda n: tuple(range(1, n % 3 + 1))),
    ("seq", "tl({})", "seq", lambda s: need(s, s)[1:]),
    ("seq", "conc({}, {})", "seq seq", lambda s, t: s + t),
    ("seq", "dconc([{}, {}])", "seq seq", lambda s, t: s + t),
    (
        "seq",
        "{}({}, {})",
        "seq int int",
        lambda s, i, j: need(i >= 1 and j <= len(s), s)[i - 1 : max(j, 0)],
    ),
    ("map", "{{{} -> {}, {} -> 1}}", "int int int", lambda k, v, j: as_map([(k, v), (j, 1)])),
    ("map", "override({}, {})", "map map", lambda m, n: as_map((dict(m) | dict(n)).items())),
    ("map", "domrt({}, {})", "set map", lambda s, m: as_map(e for e in m if e[0] in s)),
    ("map", "domrb({}, {})", "set map", lambda s, m: as_map(e for e in m if e[0] not in s)),
    ("map", "rngrt({}, {})", "map set", lambda m, s: as_map(e for e in m if e[1] in s)),
    ("map", "rngrb({}, {})", "map set", lambda m, s: as_map(e for e in m if e[1] not in s)),
    ("map", "inverse({})", "map", lambda m: as_map((v, k) for k, v in m)),
    (
        "map",
        "comp({}, {})",
        "map map",
        lambda m, n: as_map((k, w) for k, v in m for j, w in n if j == v),
    ),
    ("bool", "({} < {})", "int int", lambda x, y: x < y),
    ("bool", "({} >= {})", "int int", lambda x, y: x >= y),
    *(("bool", "({} = {})", f"{t} {t}", lambda x, y: x == y) for t in TYPES if t != "mixed"),
    ("bool", "({} <> {})", "mixed int", lambda u, x: type(u) is bool or u != x),
    ("bool", "is_nat({})", "mixed", lambda u: type(u) is int and u > 0),
    ("bool", "({} inset {})", "int set", lambda x, s: x in s),
    ("bool", "({} notin {})", "set sets", lambda x, s: x not in s),
    ("bool", "subset({}, {})", "set set", lambda a, b: a <= b),
    ("bool", "psubset({}, {})", "set set", lambda a, b: a < b),
    ("bool", "(not {})", "bool", lambda b: not b),
    ("bool", "({} <=> {})", "bool bool", lambda a, b: a == b),
]


class Expressions:
    def __init__(self, random):
        self.random, self.numbers = random, itertools.count()

    def of(self, kind, depth, bound=()):
        """A text, and a function from the values of the variables to its value."""
        choose = self.random.choice
        if kind == "mixed" or (kind != "bool" and (depth <= 0 or self.random.random() < 0.15)):
            names = [n for n, own in VARIABLES.items() if own == kind] + [*bound] * 2 * (
                kind == "int"
            )
            if kind == "int" and self.random.random() < 0.3:
                number = choose(range(3))
                return str(number), lambda env: number
            return (name := choose(names)), lambda env: env[name]
        if depth > 0 and self.random.random() < (0.4 if kind == "bool" else 0.15):
            return self._lazy(kind, depth - 1, bound)
        _, form, kinds, meaning = choose([entry for entry in STRICT if entry[0] == kind])
        texts, parts = zip(*(self.of(e, depth - 1, bound) for e in kinds.split()), strict=True)
        return form.format(*texts), lambda env: meaning(*[part(env) for part in parts])

    def _lazy(self, kind, depth, bound):
        form = self.random.choice(
            {"bool": "and or => forall exists exists! if"}.get(kind, "if image image").split()
        )
        (p, test), (q, other) = (self.of("bool", depth, bound) for _ in range(2))
        if form in ("and", "or", "=>"):
            first = (lambda env: not test(env)) if form == "=>" else test
            join = every if form == "and" else some
            return f"({p} {form} {q})", lambda env: join([attempt(first, env), attempt(other, env)])
        if form == "if" or kind not in ("bool", "set", "seq", "map"):
            (a, then), (b, otherwise) = (self.of(kind, depth, bound) for _ in range(2))
            return f"(if {p} then {a} else {b})", lambda env: (then if test(env) else otherwise)(
                env
            )
        return self._binding(form, kind, depth, bound)

    def _binding(self, form, kind, depth, bound):
        name, (d, domain) = f"i{next(self.numbers)}", self.of("set", depth, bound)
        (p, test), (e, result) = (
            self.of(option, depth, (*bound, name)) for option in ("bool", "int")
        )

        def scopes(env):
            return [env | {name: value} for value in sorted(domain(env))]

        def quantifier(env):
            truths = [attempt(test, scope) for scope in scopes(env)]
            if form == "exists!":
                return truths.count(True) <= 1 and need(None not in truths, True in truths)
            return (every if form == "forall" else some)(truths)

        def pairs(env):
            return [(scope[name], result(scope)) for scope in scopes(env) if test(scope)]

        tail = f"{e} | {name}: {d} & {p}"
        return {
            "bool": (f"({form}[{name}: {d}] | {p})", quantifier),
            "set": (f"{{{tail}}}", lambda env: frozenset(v for _, v in pairs(env))),
            "seq": (f"[{tail}]", lambda env: tuple(v for _, v in pairs(env))),
            "map": (f"{{{name} -> {tail}}}", lambda env: frozenset(pairs(env))),
        }[kind]

    def value(self, kind):
        """A small one, and its text."""
        random = self.random
        numbers = [random.randint(-1, 3) for _ in range(random.randint(0, 3))]
        number, truth = random.randint(-1, 3), random.random() < 0.5
        match kind:
            case "set":
                return frozenset(numbers), f"{{{', '.join(map(str, numbers))}}}"
            case "seq":
                return tuple(numbers), str(numbers)
            case "map":
                pairs = {key: random.randint(0, 2) for key in numbers}.items()
                return frozenset(pairs), f"{{{', '.join(f'{k} -> {v}' for k, v in pairs) or '->'}}}"
            case "sets":
                inner = [self.value("set") for _ in numbers[:2]]
                return frozenset(v for v, _ in inner), f"{{{', '.join(text for _, text in inner)}}}"
            case "pair":
                return (number, truth), f"mk_({number}, {str(truth).lower()})"
            case "mixed" if truth:
                return number > 0, str(number > 0).lower()
        return number, str(number)


def module(processes, declarations=""):
    """Writes a specification, and gives its name."""
    return write("spec.sofl", f"module SYSTEM_M;\n{declarations}\n{processes}\nend_module\n")


def process(text, declarations=""):
    return module(f"process P{text}\nend_process;", declarations)


def errors(result):
    return [diagnostic for diagnostic in result.diagnostics if diagnostic.severity == "error"]


def scenarios(file, **options):
    result = casewright.explain(file, **options)
    assert errors(result) == []
    first = result.processes[0]
    return [
        (first.show(scenario.guard), first.show(scenario.defines)) for scenario in first.scenarios
    ]


def suite(file, **options):
    result = casewright.generate(file, **{"time_limit": 60} | options)
    assert errors(result) == []
    return result.suites[0]


def findings(file, **options):
    result = casewright.check(file, **{"time_limit": 60} | options)
    assert errors(result) == []
    return result.findings
