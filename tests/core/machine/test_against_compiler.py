"""A predicate in C means what a C compiler makes of it, and so does the text that shows it."""

import random
import shutil
from functools import cache

import pytest

from casewright.core.definedness import has_value
from casewright.core.diagnostics import InputError, SourceText
from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.machine.c_parser import Scope, parse_c
from casewright.core.machine.c_types import type_named
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.numbers import FLOAT32, FLOAT64, TARGETS
from casewright.core.printing import show
from casewright.core.types import Boolean, Number

from support import SCALE
from support.c_expressions import (
    C_TYPES,
    FLOATS,
    HOST,
    compiled_results,
    random_expression,
    random_inputs,
)

SEEDS = range(SCALE)


@cache
def types_on(target):
    kinds = {name: type_named(kind, TARGETS[target]) for name, kind in C_TYPES.items()}
    return {name: Number.of_machine(kind) if kind else Boolean() for name, kind in kinds.items()}


def parsed(text, target=HOST):
    """The lowering for a text, and its tree."""
    source, types = SourceText(text), types_on(target)
    tree = parse_c(source, Scope(TARGETS[target], types))
    return CLowering(source, types, TARGETS[target]), tree


def predicate(text, target=HOST):
    lowering, tree = parsed(text, target)
    return lowering.truth(tree)


def outcome(predicate, inputs):
    """The truth value, or None where there is undefined behaviour."""
    return evaluate(predicate, inputs) if evaluate(has_value(predicate), inputs) else None


def as_case(row):
    formats = {name: FLOAT32 if kind == "float" else FLOAT64 for name, kind in FLOATS.items()}
    return {**row, **{name: format.written(row[name]) for name, format in formats.items()}}


@cache
def sample(seed):
    """Expressions and inputs. A constant part that has no value is refused, reached or not."""
    chance, expressions = random.Random(seed), []
    while len(expressions) < 400:
        expression = random_expression(chance, chance.randint(1, 4))
        try:
            predicate(expression.text)
            expressions.append(expression)
        except InputError as error:
            assert "this constant overflows" in str(error), expression.text
    return expressions, [random_inputs(chance) for _ in range(12)]


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler named cc on the PATH")
@pytest.mark.parametrize("seed", SEEDS)
def test_types_values_and_undefined_behaviour_are_those_of_a_compiler(seed, tmp_path):
    expressions, rows = sample(seed)
    by_row, cases, wrong = compiled_results(expressions, rows, tmp_path), [*map(as_case, rows)], {}
    for expression, results in zip(expressions, zip(*by_row, strict=True), strict=True):
        lowering, tree = parsed(expression.text)
        number, truth = lowering.promoted(lowering.number(tree)), lowering.truth(tree)
        for inputs, expected in zip(cases, results, strict=True):
            value = try_evaluate(number.expr, inputs)
            found = None if value is None else (str(number.kind), value), outcome(truth, inputs)
            # As text, NaN equals itself and -0.0 is not 0.0.
            if repr(found) != repr((expected, expected and bool(expected[1]))):
                wrong[expression.text] = found, expected, inputs
            elif isinstance(value, int):
                assert number.low <= value <= number.high, expression.text
    assert not wrong, min(wrong.items(), key=lambda item: len(item[0]))


@pytest.mark.parametrize("target", [HOST, "avr"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_predicate_is_shown_as_c_with_the_same_meaning(seed, target):
    expressions, rows = sample(seed)
    cases, wrong = [*map(as_case, rows[:6])], {}
    for text in (expression.text for expression in expressions):
        try:
            first = predicate(text, target)
        except InputError:  # With a smaller `int`, more constants overflow.
            continue
        second = predicate(shown := show(first, "c"), target)
        if first != second and any(outcome(first, c) != outcome(second, c) for c in cases):
            wrong[text] = shown
    assert not wrong, sorted(wrong.items(), key=lambda item: len(item[0]))[:5]


@pytest.mark.parametrize(
    ("text", "on_32_bits", "on_16_bits"),
    [
        ("u16 + 1 == 0", False, True),
        ("u16 > -1", True, False),
        ("~u16 == 0", False, True),
        ("-1 > 0x8000", False, True),
        ("-1 < 32768", True, True),
        ("-1L < 1U", False, True),
        ("u8 * u8 > 0", True, None),
        ("u8 << 8 > 0", True, None),
        ("u16 * u16 == 1", None, True),
        ("sizeof(int) == 2 && UINT_MAX == UINT16_MAX", False, True),
    ],
)
def test_the_size_of_int_changes_the_outcome(text, on_32_bits, on_16_bits):
    found = (outcome(predicate(text, t), {"u8": 255, "u16": 65535}) for t in ("ilp32", "ip16"))
    assert (*found,) == (on_32_bits, on_16_bits)


def test_undefined_behaviour_inside_a_compared_truth_value_counts():
    compared = predicate("((1 / s8 > 0 && flag) == flag) + 1 > 0")
    assert outcome(compared, {"s8": 0, "flag": False}) is None
