"""Circuits agree with Python's arithmetic, and the solver finds inputs that do not rest on luck."""

import math
import operator
import zlib
from collections.abc import Callable
from functools import reduce
from itertools import product
from random import Random

import pytest

from casewright.core.machine.numbers import FLOAT32, FLOAT64, MachineFloat, MachineInteger
from casewright.core.machine.operations import (
    float_quotient,
    truncated_quotient,
    truncated_remainder,
)
from casewright.coverage.paths import deep_stack
from casewright.runtime.deadline import Deadline
from casewright.solve.circuits import words
from casewright.solve.circuits.blasting import InputBuilder
from casewright.solve.circuits.floats import FloatCircuits
from casewright.solve.circuits.gates import TRUE, Circuit
from casewright.solve.circuits.inputs import InputSolver, Solution
from casewright.solve.circuits.words import Word
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.terms import Term

BYTE, SMALL = MachineInteger(8, signed=False), MachineInteger(4, signed=True)
WORK = 1e6


def problem() -> tuple[InputBuilder, InputSolver]:
    smt = InputBuilder(Deadline(100))
    return smt, InputSolver(smt)


OPERATIONS: dict[str, tuple[Callable[..., Term], Callable[[int, int], int]]] = {
    "+": (InputBuilder.plus, operator.add),
    "-": (InputBuilder.minus, operator.sub),
    "*": (InputBuilder.times, operator.mul),
    "/": (InputBuilder.quot, lambda a, b: truncated_quotient(a, b or 1)),
    "%": (InputBuilder.crem, lambda a, b: truncated_remainder(a, b or 1)),
    "^": (lambda smt, a, b: smt.bitwise("^", a, b), operator.xor),
    "&": (lambda smt, a, b: smt.bitwise("&", a, b), operator.and_),
    "|": (lambda smt, a, b: smt.bitwise("|", a, b), operator.or_),
    "<<": (lambda smt, a, b: smt.shifted(a, b, 7, left=True), lambda a, b: a << max(b, 0)),
    ">>": (lambda smt, a, b: smt.shifted(a, b, 7, left=False), lambda a, b: a >> max(b, 0)),
    "<": (lambda smt, a, b: smt.ite(smt.less(a, b), 1, 0), operator.lt),
    "==": (lambda smt, a, b: smt.ite(smt.equal(a, b), 1, 0), operator.eq),
}


@pytest.mark.parametrize("sign", OPERATIONS)
def test_integer_operator_has_only_the_right_result(sign: str) -> None:
    (build, expected), (smt, solver) = OPERATIONS[sign], problem()
    a, b = smt.input(SMALL, 0), smt.input(SMALL, 0)
    result = build(smt, a, b)
    for x, y in product(range(SMALL.low, SMALL.high + 1), repeat=2):
        given, is_right = [smt.equal(a, x), smt.equal(b, y)], smt.equal(result, int(expected(x, y)))
        solution = solver.solve([*given, is_right], WORK)
        assert isinstance(solution, Solution)
        assert solution[result] == expected(x, y)
        assert solver.solve([*given, smt.not_(is_right)], WORK) is NoValues.IMPOSSIBLE


def value_of(word: Word) -> int:
    return sum((bit == TRUE) << position for position, bit in enumerate(word))


def samples(format: MachineFloat, count: int) -> list[float]:
    random, largest = Random(format.bits), format.decoding(format.last_ordinal)
    tiny = [format.decoding(n) for n in (1, 3, 1 << format.precision - 1)]
    edges = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 2.0**format.precision, largest, math.inf, *tiny]
    numbers = [math.nan, *edges, *(-each for each in edges)]
    numbers += [format.decoding(random.getrandbits(format.bits)) for _ in range(count)]
    numbers += [random.uniform(-300, 300) for _ in range(count)]
    return [format.nearest(each) if math.isfinite(each) else each for each in numbers]


def encoded(number: float, format: MachineFloat) -> Word:
    return words.constant(format.encoding(number), format.bits)


def shown(word: Word) -> str:
    return repr(MachineFloat(len(word)).decoding(value_of(word)))


@pytest.mark.parametrize("format", [FLOAT32, FLOAT64], ids=str)
def test_operators_on_two_floats_round_as_the_processor_does(format: MachineFloat) -> None:
    floats, pairs = FloatCircuits(Circuit()), [*product(samples(format, 6), repeat=2)]
    for x, y in Random(0).sample(pairs, 100):
        a, b = encoded(x, format), encoded(y, format)
        results = floats.plus(a, b), floats.minus(a, b), floats.times(a, b), floats.divided(a, b)
        expected = x + y, x - y, x * y, float_quotient(x, y)
        assert [*map(shown, results)] == [repr(format.nearest(each)) for each in expected], (x, y)
        truths = floats.less(a, b), floats.at_most(a, b), floats.equal(a, b)
        assert [each == TRUE for each in truths] == [x < y, x <= y, x == y], (x, y)


@pytest.mark.parametrize("format", [FLOAT32, FLOAT64], ids=str)
def test_roots_and_conversions_round_as_the_processor_does(format: MachineFloat) -> None:
    floats, other = FloatCircuits(Circuit()), MachineFloat(96 - format.bits)
    for x in samples(format, 10):
        a = encoded(x, format)
        assert shown(floats.square_root(a)) == repr(
            math.nan if x < 0 else format.nearest(math.sqrt(x))
        )
        assert shown(floats.of_float(a, other.bits)) == repr(other.nearest(x))
        for mode, rounded in (("RTN", math.floor), ("RTP", math.ceil), ("RNE", round)):
            whole = math.copysign(rounded(x), x) if math.isfinite(x) else x
            assert shown(floats.to_integral(a, mode)) == repr(whole)
        if abs(x) < 2**62:
            assert value_of(floats.to_integer(a, 64)) == int(x) % 2**64
            integer = words.constant(3 * int(x) + 1, 66)
            assert shown(floats.of_integer(integer, format.bits)) == repr(
                format.nearest(3 * int(x) + 1)
            )


def test_crc_with_a_table_is_given_a_chosen_value() -> None:
    smt, solver = problem()
    table = [zlib.crc32(bytes([n]), 0xFFFFFFFF) ^ 0xFFFFFFFF for n in range(256)]
    data, crc = [smt.input(BYTE, 0) for _ in range(6)], 0xFFFFFFFF
    for byte in data:
        index = smt.wrapped(smt.bitwise("^", crc, byte), BYTE)
        entry = reduce(lambda e, n: smt.ite(smt.equal(index, n), table[n], e), range(1, 256), 0)
        crc = smt.bitwise("^", entry, smt.shifted(crc, 8, 8, left=False))
    with deep_stack():
        solution = solver.solve([smt.equal(crc, 0x21524110), smt.equal(data[0], 0x7F)], WORK)
    assert isinstance(solution, Solution)
    found = bytes(solution[each] for each in data)
    assert (found[0], zlib.crc32(found)) == (0x7F, 0xDEADBEEF)


def test_solution_never_rests_on_an_unknown() -> None:
    smt, solver = problem()
    chosen, unknown = smt.input(BYTE, 0), smt.any_integer(BYTE)
    value = smt.ite(smt.equal(chosen, 7), 3, unknown)
    solution = solver.solve([smt.equal(value, 3)], WORK)
    assert isinstance(solution, Solution)
    assert solution[chosen] == 7
    assert solver.solve([smt.equal(value, 4)], WORK) is NoValues.IMPOSSIBLE


def test_nearest_solution_changes_only_the_last_input_of_a_sum() -> None:
    smt, solver = problem()
    data = [smt.input(BYTE, n) for n in (1, 2, 3, 4)]
    solution = solver.nearest([smt.equal(smt.sum(data), 100)], WORK)
    assert solution
    assert [solution[each] for each in data] == [1, 2, 3, 94]
