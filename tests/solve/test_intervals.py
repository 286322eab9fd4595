"""The terms of `IntervalBuilder` have the values and the ranges that Python's integers give."""

import operator
from random import Random

import pytest

from casewright.core.machine.numbers import MachineInteger
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import z3_process
from casewright.solve.smt.incremental import Core, IncrementalSolver, Model
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.linear_relaxation import LinearRelaxation
from casewright.solve.smt.terms import text_of

TYPES = [MachineInteger(bits, signed) for bits in (1, 3, 8, 32) for signed in (False, True)]
CONSTANTS = (0, 1, -1, 2, 3, 7, -8, 12, 255, 256, -(2**31))
EFFORT = 10**7


def quotient(a, b):
    return abs(a) // abs(b or 1) * (-1 if (a < 0) != (b < 0) else 1)


def wrapped(a, type):
    return (a - type.low) % 2**type.bits + type.low


def operations(smt, type):
    """Each as the builder does it, and as Python does."""
    yield smt.plus, operator.add
    yield smt.minus, operator.sub
    yield smt.times, operator.mul
    yield smt.quot, quotient
    yield smt.crem, lambda a, b: a - quotient(a, b) * (b or 1)
    yield smt.minimum, min
    for sign, plain in (("&", operator.and_), ("|", operator.or_), ("^", operator.xor)):
        yield (lambda a, b, sign=sign: smt.bitwise(sign, a, b)), plain
    for left, plain in ((True, operator.lshift), (False, operator.rshift)):
        yield (
            lambda a, b, left=left: smt.shifted(a, b, 7, left=left),
            lambda a, b, plain=plain: plain(a, b if 0 <= b <= 7 else 0),
        )
    yield (lambda a, _: smt.wrapped(a, type)), lambda a, _: wrapped(a, type)
    for test, plain in (
        (smt.less, operator.lt),
        (smt.at_most, operator.le),
        (smt.equal, operator.eq),
    ):
        yield (
            lambda a, b, test=test: smt.ite(test(a, b), 12, 3),
            lambda a, b, plain=plain: 12 if plain(a, b) else 3,
        )


@pytest.mark.parametrize("seed", range(12))
def test_values_and_ranges_agree_with_python(seed):
    random, smt = Random(seed), IntervalBuilder(Deadline(60))
    inputs = []
    for type in TYPES:
        value = random.choice([type.low, type.high, 0, random.randint(type.low, type.high)])
        inputs.append((smt.any_integer(type), value))
    pairs = [*inputs, *((each, each) for each in CONSTANTS)]
    while len(pairs) < 200:
        (a, x), (b, y) = random.choices(pairs, k=2)
        build, plain = random.choice([*operations(smt, random.choice(TYPES))])
        if (interval := smt.interval(term := build(a, b))).magnitude < 2**70:
            assert plain(x, y) in interval.within(interval.low, interval.high)
            pairs.append((term, plain(x, y)))
    facts, terms = [smt.equal(*each) for each in inputs], [term for term, _ in pairs]
    model = IncrementalSolver(smt).check(facts, [], terms, Deadline(60), EFFORT)
    assert [*map(model, terms)] == [value for _, value in pairs]
    values = "".join(f"(assert (= {text_of(term)} {text_of(value)}))" for term, value in pairs)
    relaxed = LinearRelaxation(smt).definitions(terms) + values
    assert z3_process.check(relaxed, "", Deadline(60), series=None)[0] == "sat"


def test_the_order_of_wide_sums_takes_little_effort():
    smt, word = IntervalBuilder(Deadline(60)), MachineInteger(64, signed=False)
    at, size, length = (smt.any_integer(word) for _ in range(3))
    room, end = smt.wrapped(smt.minus(length, at), word), smt.wrapped(smt.plus(at, size), word)
    facts = [smt.at_most(at, length), smt.at_most(size, room), smt.less(length, end)]
    assert IncrementalSolver(smt).check(facts, [], [], Deadline(60), 100_000) == Core([])


def test_a_core_has_the_assumptions_that_conflict_even_after_the_worker_is_lost():
    smt = IntervalBuilder(Deadline(60))
    x, y = (smt.any_integer(MachineInteger(8, signed=True)) for _ in range(2))
    solver, assumptions = IncrementalSolver(smt), [smt.less(x, -5), smt.less(y, 3)]
    model = solver.check([], assumptions, [x], Deadline(60), EFFORT)
    assert isinstance(model, Model)
    assert model(x) < -5
    assert z3_process.ask(["no such method"], Deadline(60)).verdict == "unknown"
    assert solver.check([smt.less(0, x)], assumptions, [], Deadline(60), EFFORT) == Core(
        assumptions[:1]
    )


def test_a_query_that_needs_more_than_its_effort_has_no_answer():
    smt = IntervalBuilder(Deadline(60))
    x, y = (smt.any_integer(MachineInteger(32, signed=False)) for _ in range(2))
    is_product = smt.equal(smt.times(x, y), 2_147_483_647 * 2_147_483_629)
    solver = IncrementalSolver(smt)
    assert solver.check([is_product], [], [], Deadline(60), 100_000) is None
    assert isinstance(solver.check([smt.less(x, y)], [], [], Deadline(60), 100_000), Model)
