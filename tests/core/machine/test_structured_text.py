"""Conditions in Structured Text mean what controllers calculate, and nothing where they differ."""

import random
from fractions import Fraction

import pytest

import casewright
from casewright.core.definedness import has_value, nonzero_divisors
from casewright.core.diagnostics import Place, SourceText
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import conjunction
from casewright.core.machine.c_parser import Scope
from casewright.core.machine.dialect import Dialect
from casewright.core.machine.st_lowering import StLowering
from casewright.core.machine.st_parser import parse_st
from casewright.core.printing import show
from casewright.core.syntax.declarations import parse_type
from casewright.model.suites import Status

from support import error_for, suite_for, values_of, write

ST = Dialect("st", "machine")
DECLARED = {
    "b": "BYTE",
    "w": "WORD",
    "s": "SINT",
    "i": "INT",
    "j": "INT",
    "u": "UINT",
    "d": "DINT",
    **dict.fromkeys("pq", "BOOL"),
    "x": "REAL",
    "y": "LREAL",
    "t": "TIME",
    "lt": "LTIME",
    "now": "TOD",
    "stamp": "DT",
    "day": "DATE",
    "name": "STRING(20)",
    "state": "{Idle, Run}",
    "a[i, j]": "INT",
}


def source_of(text):
    return SourceText(text, Place("-e", 1))


TYPES = {name: parse_type(source_of(text), ST) for name, text in DECLARED.items()}


def lowered(text):
    source = source_of(text)
    return StLowering(source, TYPES, ST.target).truth(parse_st(source, Scope(ST.target, TYPES)))


def outcome(predicate, inputs):
    """True, False, or None where the predicate has no value."""
    needs = conjunction(has_value(predicate), *nonzero_divisors(predicate))
    return try_evaluate(predicate, inputs) if try_evaluate(needs, inputs) else None


MEANINGS = [
    ("w = 16#FF + 2#1010_0001 + 8#17 + WORD#16#10 + W#16#1 + 1_000", {"w": 1448}, True),
    ("i = INT#-3 and x = REAL#1.5 & y < 1.5E3", {"i": -3, "x": 1.5, "y": 0}, True),
    ("t = T#5s OR t = time#1h2m3.5s", {"t": 3_723_500}, True),
    ("lt = LTIME#1us + T#1d_2ms", {"lt": 86_400_002_001_000}, True),
    ("now + T#1s = TOD#12:30:01.5", {"now": 45_000_500}, True),
    ("now + T#1s > TOD#12:00", {"now": 86_399_500}, None),
    ("stamp - DT#1970-01-02-00:00:00 = T#2s", {"stamp": 86_402}, True),
    ("stamp + t > DT#1970-01-01-00:00:00", {"stamp": 5, "t": 1}, None),
    ("day = D#1971-01-01", {"day": 365}, True),
    ("t * 2 > T#1s AND TIME_TO_DINT(t) = 600", {"t": 600}, True),
    ("t - T#1s > T#0s", {"t": 0}, None),
    ("w.7 AND NOT w.%X0 AND i.15", {"w": 128, "i": -1}, True),
    ("NOT w = 16#FFFE", {"w": 1}, True),
    ("(w AND NOT WORD#16#0F OR 1) = 16#101", {"w": 0x10E}, True),
    ("p OR q XOR q AND FALSE", {"p": True, "q": True}, True),
    ("p = i < 3", {"p": False, "i": 3}, True),
    ("p > q", {"p": True, "q": False}, True),
    ("NOT p = 1", {"p": False}, True),
    ("IF (* a *) A[I,J] > /* b */ 0 {c} THEN // d", {"a[i, j]": 1}, True),
    ("#state = E_State#idle AND STATE <> E_State.Run", {"state": "Idle"}, True),
    ("name = 'it$'s $41$N'", {"name": "it's A\n"}, True),
    ("i / 2 = -3 AND i MOD 2 = -1", {"i": -7}, True),
    ("i + 1 > i", {"i": 32767}, None),
    ("i + d > i", {"i": 32767, "d": 1}, True),
    ("TO_WORD(w + 1) = 0 AND WORD_TO_INT(w) = -1", {"w": 65535}, True),
    ("DINT_TO_INT(d) = 0", {"d": 65536}, None),
    ("i < u", {"i": -1, "u": 1}, None),
    ("(i AND 16#8000) <> 0 AND (i AND w) = 1 AND (s OR 1) < 0", {"i": -1, "w": 1, "s": -2}, True),
    ("b = 300", {"b": 44}, False),
    ("j <> 0 AND i / j > 1", {"i": 1, "j": 0}, None),
    ("j <> 0 AND_THEN i / j > 1", {"i": 1, "j": 0}, False),
    ("j = 0 OR_ELSE i MOD j > 1", {"i": 1, "j": 0}, True),
    ("x = 0 OR 1.0 / x > 2", {"x": 0}, None),
    ("u >= 5 AND u - 5 > 1", {"u": 0}, False),
    ("x = 0.1", {"x": Fraction("0.1")}, True),
    ("i * 0.1 > 0.3", {"i": 3}, None),
    ("REAL_TO_INT(x) = -3 AND TRUNC(x) = -2", {"x": Fraction("-2.6")}, True),
    ("REAL_TO_INT(x) = 3", {"x": 2.5}, None),
    ("TO_SINT(x) > 0", {"x": 128}, None),
    ("INT_TO_REAL(i) / 2 = 3.5 AND i ** 2 / 2 = 24.5 AND 2 ** i = 128", {"i": 7}, True),
    ("SQRT(x) = 3 AND x ** 2 = 81", {"x": 9}, True),
    ("SQRT(x) > 3", {"x": -9}, None),
    ("BOOL_TO_INT(p) + TO_INT(i > 0) = 2 AND INT_TO_BOOL(i)", {"p": True, "i": 5}, True),
    ("LIMIT(MX := 9, IN := i, MN := 2) = 9 AND MAX(i, 3, 20) = 20", {"i": 15}, True),
    ("LIMIT(j, i, 0) = 0", {"i": 0, "j": 1}, None),
    ("SEL(p, 1, 2) = 2 AND MUX(i, 5, 6, 7) = 6", {"p": True, "i": 1}, True),
    ("SEL(p, q, NOT q)", {"p": True, "q": False}, True),
    ("MUX(i, 5, 6) = 6", {"i": 2}, None),
    ("SHL(b, 2) = 16#14 AND ROR(b, 1) = 16#A2 AND ROL(b, 0) = b", {"b": 0x45}, True),
    ("SHR(b, i) = 0", {"b": 1, "i": 8}, None),
    ("SHR(i, 1) = 0", {"i": -2}, None),
    ("ABS(s) > 0", {"s": -128}, None),
]


@pytest.mark.parametrize(("text", "inputs", "expected"), MEANINGS)
def test_a_condition_has_the_value_that_all_vendors_give(text, inputs, expected):
    predicate = lowered(text)
    assert outcome(predicate, inputs) is expected
    assert outcome(lowered(show(predicate, "st")), inputs) is expected


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("w AND 16#0F = 5", "type", "write (w AND 1) = 1"),
        ("NOT i > 0 AND p + 1 > 0", "type", "BOOL_TO_INT"),
        ("i == 1", "syntax", "has '='"),
        ("p && q", "syntax", "has 'AND'"),
        ("i := 1", "syntax", "has '='"),
        ("i = 16#FFFF", "ambiguous", "in decimal"),
        ("x > 1.0E40", "type", "too large"),
        ("w.16", "type", "has no bit 16"),
        ("w.Ready", "unknown-name", "--var 'Ready = 3'"),
        ("b = BYTE#256", "type", "from 0 to 255"),
        ("w = 16#FG", "syntax", "16#FF"),
        ("t > T#5", "syntax", "T#1m30s"),
        ("t > T#1us", "type", "whole ms"),
        ("day > D#2023-02-29", "syntax", "not a time"),
        ("t > i", "type", "not a duration"),
        ("now > T#1s", "type", "not a time of day"),
        ("t * t > T#1s", "type", "TIME_TO_DINT"),
        ("-x ** 2 > 1", "ambiguous", "(-x) ** n"),
        ("x ** y > 1", "unsupported", "library"),
        ("(w AND SHL(1, i)) <> 0", "type", "WORD#16#0F"),
        ("DWORD_TO_REAL(w) > 1", "ambiguous", "UDINT_TO_REAL"),
        ("LIMIT(1, i) > 0", "syntax", "LIMIT(MN, IN, MX)"),
        ("x MOD 2 = 0", "type", "integers"),
        ('name = "text"', "ambiguous", "single quotes"),
        ("state = E_State.Stop", "unknown-name", "not a value of state"),
        ("(" * 500 + "p" + ")" * 500, "too-large", "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_wrong_or_unknown_is_refused_with_a_hint(text, code, words):
    error = error_for(text, syntax="st", variables=DECLARED)
    assert error.code == code
    assert words in f"{error.message} {error.hint}"


def test_undeclared_names_get_the_types_that_their_use_gives_away():
    text = "Timer.ET >= T#5s AND timer.et < pt AND %IW2 > 7 AND p <> 0 AND_THEN p^.ok AND %IX0.1"
    suite = suite_for(text, syntax="st")
    assert {v.name: (str(v.type), v.unit) for v in suite.decision.variables} == {
        **dict.fromkeys(("Timer.ET", "pt"), ("TIME", "ms")),
        **dict.fromkeys(("p^.ok", "%IX0.1"), ("bool", "")),
        "%IW2": ("WORD", ""),
        "p": ("pointer", ""),
    }


def test_letter_case_counts_neither_in_an_assumption_nor_in_an_array():
    options = {"assume": "X < 1", "variables": ["a: ARRAY[1..3] OF INT"]}
    suite = suite_for("x > 0 OR A[i] > 0", syntax="st", **options)
    assert len(suite.decision.variables) == 2
    assert "A[i]: INT" in map(str, suite.decision.variables)


def test_other_syntaxes_know_the_types_but_keep_their_own_int():
    variables = {"a": "DINT", "b": "word", "n": "INT"}
    suite = suite_for("a > 0 and b > 0 and n > 40000", variables=variables)
    assert [str(variable.type) for variable in suite.decision.variables] == ["DINT", "WORD", "int"]


@pytest.mark.parametrize(
    ("text", "declarations", "values"),
    [
        ("n >= 100", ["n : INT(-5..100) := 3;"], [99, 100]),
        ("n >= 0", ["n: WORD(16#F..16#FF)"], [15]),
        ("n < T#1h", ["n: TIME(T#1s..T#5s)"], [5000]),
        ("n > E.Idle", ["n: (Idle := 4, Run)"], ["Idle", "Run"]),
        ("n = E#Run", ["n AT %IW2 : INT(3..4)", "Run = 4"], [3, 4]),
        ("n = 'a'", ["n: CHAR(97..98)"], [97, 98]),
        ("n = ''", ["n: STRING[80]"], ["", "other"]),
        ("n > Delay", ["n: TIME", "DELAY = T#2s"], [2000, 2001]),
        ("(n AND mask) = 1", ["n: BYTE(0..1)", "MASK: BYTE = 16#0F"], [0, 1]),
    ],
)
def test_declarations_are_read_as_a_var_block_has_them(text, declarations, values):
    suite = suite_for(text, "pc", syntax="st", variables=declarations)
    assert values_of(suite, "n") == [(value,) for value in values]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("j <> 0 AND i / j > 1", "`i / j` divides by zero"),
        ("b + 1 > 5", "`b + 1` overflows BYTE"),
        ("MUX(b, 1, 2) > 1", "`MUX(b, 1, 2)` has no such input"),
    ],
)
def test_check_shows_where_controllers_differ(text, cause):
    variables = {"b": "BYTE", "i, j": "INT(0..9)"}
    findings = casewright.check(predicates=text, syntax="st", variables=variables).findings
    assert any(cause in finding.message for finding in findings)


def reasons(text, status, variables=DECLARED, **options):
    suite = suite_for(text, syntax="st", variables=variables, **options)
    return " ".join(obligation.reason for obligation in suite.having(status))


@pytest.mark.parametrize(
    ("text", "witness"),
    [
        ("i * 100 > 50000", "i = 501, where `i * 100` overflows INT"),
        ("b + 1 < b", "b = 255, where `b + 1` overflows BYTE"),
        ("t < T#0s", "t = -1 ms, where `t` is negative"),
        ("t < T#0s AND TIME_TO_DWORD(t) > 5", "`t` is negative"),
        ("j <> 0 AND i / j > 1", "`i / j` divides by zero"),
        ("x = 0.0 AND 1.0 / x > 2.0", "`1.0 / x` divides by zero"),
        ("i < 0 AND i > u", "i = -1"),
    ],
)
def test_what_only_some_controllers_reach_is_undecided(text, witness):
    assert witness in reasons(text, Status.UNDECIDED)
    assert not reasons(text, Status.INFEASIBLE)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("i + j > 10 AND i + j > 5", {}),
        ("i + j > 200", {"assume": "i + j < 100"}),
        ("t > T#5s AND t < T#1s", {}),
        ("t < T#0s", {"variables": {"t": "TIME(T#0s..T#1h)"}}),
        ("i * 100 > 30000", {"variables": {"i": "INT(0..300)"}}),
    ],
)
def test_what_no_controller_reaches_is_proved_without_a_vendor(text, options):
    assert "cannot be true" in (why := reasons(text, Status.INFEASIBLE, **options))
    assert "undefined" not in why
    assert not reasons(text, Status.UNDECIDED, **options)


def test_no_reason_says_that_a_term_cannot_overflow():
    suite = suite_for("i * 100 > 500 OR j > 5", "faults", syntax="st", variables=DECLARED)
    why = [obligation.reason for obligation in suite.having(Status.INFEASIBLE)]
    assert why and not any("defined(" in reason for reason in why)


def test_a_guard_that_short_circuits_is_not_in_doubt():
    options = {"syntax": "st", "variables": {"i, j": "UINT"}}
    assert not casewright.check(predicates="j <> 0 AND_THEN i / j > 1", **options).findings


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("w.Ready AND NOT w.3", ["w"]),
        ("w.GVL.Busy AND NOT w.4", ["w"]),
        ("a[k].READY AND NOT a[k].3", ["a[k]"]),
        ("other.READY AND NOT other.3", ["other"]),
        ("motor.Ready AND w.3", ["motor.Ready", "w"]),
    ],
)
def test_a_constant_selects_a_bit_of_a_word_but_not_of_a_structure(text, names):
    variables = ["w: WORD", "a: ARRAY[1..3] OF WORD", "READY = 3", "GVL.Busy: INT = 4"]
    suite = suite_for(text, syntax="st", variables=variables)
    assert [variable.name for variable in suite.decision.variables] == names
    assert any(case.expected["outcome"] for case in suite.cases) == (len(names) == 2)


def test_existing_tests_may_have_its_literals(tmp_path):
    tests = write(tmp_path / "tests.csv", "t (s),w\nT#1m1ms,16#FF\n60,2#1\nT#2m,0\n")
    variables = {"t": "TIME", "w": "WORD"}
    options = {"predicates": "t > T#1m AND w > 0", "syntax": "st", "variables": variables}
    [suite] = casewright.assess(tests=tests, **options).suites
    assert values_of(suite, "t", "w") == [(60_000, 1), (60_001, 255), (120_000, 0)]


class Controller:
    """Calculates random terms of one type plainly, with the choices of one vendor."""

    def __init__(self, bits, signed, register, inputs):
        self.bits, self.signed, self.register, self.inputs = bits, signed, register, inputs

    def stored(self, number, bits):
        low = -(1 << bits - 1) if self.signed else 0
        return (number - low) % (1 << bits) + low

    def value(self, term):
        if not isinstance(term, tuple):
            return self.inputs.get(term, term)
        name, a, b = term[0], self.value(term[1]), self.value(term[2])
        if name in ("SHL", "SHR", "ROL", "ROR"):
            digits = format(a % (1 << self.bits), f"0{self.bits}b")
            moved = {
                "SHL": digits[b:] + "0" * b,
                "SHR": "0" * b + digits[: self.bits - b],
                "ROL": digits[b:] + digits[:b],
                "ROR": digits[self.bits - b :] + digits[: self.bits - b],
            }
            return self.stored(int(moved[name], 2), self.bits)
        if name in ("/", "MOD"):
            quotient = int(Fraction(a, b))
            return self.stored(quotient if name == "/" else a - b * quotient, self.register)
        results = {"+": a + b, "-": a - b, "*": a * b, "MIN": min(a, b), "MAX": max(a, b)}
        return self.stored(
            (results | {"AND": a & b, "OR": a | b, "XOR": a ^ b})[name], self.register
        )


def random_term(rng, names, depth):
    if not depth:
        return rng.choice(names)
    name = rng.choice(
        [*"+-*/", "MOD", "MIN", "MAX", "AND", "OR", "XOR", "SHL", "SHR", "ROL", "ROR"]
    )
    is_constant = name[:2] in ("SH", "RO") or rng.random() < 0.4
    right = rng.randint(1, 7) if is_constant else random_term(rng, names, rng.randrange(depth))
    return name, random_term(rng, names, depth - 1), right


def written(term):
    if not isinstance(term, tuple):
        return str(term)
    name, a, b = term[0], written(term[1]), written(term[2])
    is_call = name[:2] in ("SH", "RO", "MI", "MA")
    return f"{name}({a}, {b})" if is_call else f"({a} {name} {b})"


@pytest.mark.parametrize("seed", range(40))
def test_controllers_of_each_width_agree_with_every_outcome(seed):
    rng = random.Random(seed)
    names = rng.choice([["b"], ["s"], ["i", "j"], ["w", "u"]])
    kind = TYPES[names[0]].machine
    term, limit = random_term(rng, names, rng.randint(1, 3)), rng.randint(0, 9)
    text = f"{written(term)} > {limit}"
    predicate, ends = lowered(text), (kind.low, kind.high, 0, 1, 2, 9, kind.wrap(-3))
    samples = [{n: rng.choice((*ends, rng.randint(0, 127))) for n in names} for _ in range(100)]
    known = [(inputs, outcome(predicate, inputs)) for inputs in samples]
    if seed % 4 == 0:
        suite = suite_for(text, "pc", syntax="st", variables=DECLARED)
        generated = [(case.inputs, case.expected["outcome"]) for case in suite.cases]
        assert {result for _, result in known} - {None} <= {result for _, result in generated}
        known += generated
    for inputs, result in known:
        for register in (kind.bits, 32, 64) if result is not None else ():
            controller = Controller(kind.bits, kind.signed, register, inputs)
            assert (controller.value(term) > limit) == result, (text, inputs, register)
