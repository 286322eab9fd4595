"""Random predicates over machine types, and their meaning on every input.

The meaning comes from parsing and evaluating the text, which other tests hold to a compiler. No
solver takes part.
"""

import itertools
import re
from fractions import Fraction
from functools import cache

from casewright.core.definedness import has_value
from casewright.core.diagnostics import SourceText
from casewright.core.evaluate import evaluate
from casewright.core.machine.c_parser import Scope, parse_c
from casewright.core.machine.dialect import Dialect
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.numbers import FLOAT32, TARGETS
from casewright.core.syntax import parse
from casewright.core.syntax.declarations import parse_type
from casewright.core.values import FloatSpecial

from support import brute_force, trees

TARGET = TARGETS["ilp32"]
_NEAR = [Fraction(n) for n in ("0", "0.1", "0.3", "0.5", "1", "2.5", "-1", "16777216", "3e38")]
_FLOATS = [near for number in _NEAR for near in FLOAT32.neighbours(number)]

INTEGERS = {
    "s": ("int8 -3..3", range(-3, 4)),
    "b": ("uint8 251..255", range(251, 256)),
    "u": ("uint32 0..4", range(5)),
    "top": ("uint32 4294967292..4294967295", range(2**32 - 4, 2**32)),
    "big": ("int32 2147483644..2147483647", range(2**31 - 4, 2**31)),
    "low": ("int32 -2147483648..-2147483646", range(-(2**31), 3 - 2**31)),
    "n": ("int16 -4..8 step 3", range(-4, 9, 3)),
}
FLOATS = {
    "tenth": ("float 0..0.5 step 0.1", [Fraction(n, 10) for n in range(6)]),
    "d": ("double 0.1..0.4 step 0.1", [Fraction(n, 10) for n in range(1, 5)]),
    "f": ("float", [*_FLOATS, *FloatSpecial]),
    "g": ("float 0..1", [*(x for x in _FLOATS if 0 <= x <= 1), FloatSpecial.NEGATIVE_ZERO]),
}
"""Each declaration with the values to try. Those of `f` and `g` are only a sample."""
DECLARED = {name: declared for name, (declared, _) in (INTEGERS | FLOATS).items()}
VALUES = {name: values for name, (_, values) in (INTEGERS | FLOATS).items()}
TYPES = {n: parse_type(SourceText(t), Dialect(arithmetic="both")) for n, t in DECLARED.items()}
RELATIONS = ["<", "<=", "==", "!=", ">=", ">"]


def random_condition(chance, names, *, in_c):
    """A comparison, often with a value that its left side can have."""
    has_floats = not FLOATS.keys().isdisjoint(names)
    x, y = chance.choice(names), chance.choice(names)
    k = chance.choice(["1", "2", "3", *["0.1", "0.5"] * has_floats, *["2U"] * in_c])
    forms = [x, x, f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} / {y}", f"-{x}"]
    forms += [f"{x} + {k}", f"{x} - {k}", f"{x} * {k}", f"{x} / {k}", f"{k} - {x}"]
    if in_c:
        forms += [
            f"(uint8_t){x}",
            f"(int8_t)({x} + {k})",
            f"({x} > {y} ? {x} : {k})",
            f"(float){x}",
        ]
    if not has_floats:
        forms += [f"{x} % {k}", f"{x} % {y}"]
        forms += [f"({x} & {k})", f"({x} ^ {y})", f"~{x}", f"{x} << {y}", f"{x} >> {k}"] * in_c
    left = chance.choice(forms)
    value = chance.choice(VALUES[x])
    near = "0" if isinstance(value, FloatSpecial) else f"{float(value):.10g}"
    suffix = "f" if in_c and "." in near and chance.random() < 0.5 else ""
    return f"{left} {chance.choice(RELATIONS)} {chance.choice([y, k, '0', near + suffix])}"


def random_tree(chance, names, *, in_c, size=3):
    clauses = [random_condition(chance, names, in_c=in_c) for _ in range(chance.randint(1, size))]
    return trees.random_tree(chance, clauses, ["and", "or"])


def random_names(chance, *, floats):
    first = chance.choice([*(FLOATS if floats else INTEGERS)])
    return [first, chance.choice([*INTEGERS, *[*FLOATS] * 2 * floats])]


def as_c(text):
    """A predicate of the standard syntax in C's spelling."""
    for word, sign in {" and ": " && ", " or ": " || ", "not ": "!", " = ": " == "}.items():
        text = text.replace(word, sign)
    return text


@cache
def _meaning(text, arithmetic):
    source = SourceText(as_c(text) if arithmetic == "machine" else text)
    if arithmetic == "exact":
        expr = parse(source, "standard", flags=None)
    else:
        expr = CLowering(source, TYPES, TARGET).truth(parse_c(source, Scope(TARGET, TYPES)))
    return has_value(expr), expr


def outcome(text, inputs, arithmetic):
    """The truth value of a predicate, or None if it has none."""
    defined, expr = _meaning(text, arithmetic)
    return evaluate(expr, inputs) if evaluate(defined, inputs) else None


def names_in(*texts):
    return [name for name in VALUES if re.search(rf"\b{name}\b", " ".join(texts))]


def all_inputs(arithmetic, *texts):
    names = names_in(*texts)
    rows = itertools.product(*(VALUES[name] for name in names))
    usable = (r for r in rows if arithmetic == "machine" or FloatSpecial not in map(type, r))
    return [dict(zip(names, row, strict=True)) for row in usable]


class MachineReference(brute_force.Reference):
    """The criteria by their definitions, in one arithmetic. A clause with no value is false."""

    def __init__(self, tree, arithmetic, assumption="true"):
        self.tree, self.clauses, self.arithmetic = tree, trees.clauses(tree), arithmetic
        self.width, self.text, self.assumption = len(self.clauses), trees.text(tree), assumption
        self.inputs = [*filter(self.is_valid, all_inputs(arithmetic, self.text, assumption))]
        self.rows = sorted(set(map(self.row, self.inputs)))

    def outcome(self, inputs, text=None):
        return outcome(text or self.text, inputs, self.arithmetic)

    def is_valid(self, inputs):
        return self.outcome(inputs, self.assumption) and self.outcome(inputs) is not None

    def row(self, inputs):
        return tuple(bool(self.outcome(inputs, clause)) for clause in self.clauses)

    @property
    def is_total(self):
        return all(self.outcome(i, c) is not None for i in self.inputs for c in self.clauses)
