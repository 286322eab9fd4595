"""The SMT encoding means what the evaluator means."""

import itertools
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings

import casewright
from casewright.core.definedness import has_value, total
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Compare, Const, Gate, Not, Var
from casewright.core.operators import OPERATORS, OperatorName, Undefined, names_of
from casewright.core.types import Boolean, Enumeration, Number
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import counted_apart
from casewright.solve.smt import z3_process
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.scalar import ScalarProblem

from support import SCALE, codes
from support.expressions import TYPES, VALUES, inputs, numbers, predicates

EVERY = [dict(zip(VALUES, row, strict=True)) for row in itertools.product(*VALUES.values())]


def possible(values, *constraints):
    fixed = [Compare("=", Var(name), Const(value)) for name, value in values.items()]
    found = ScalarProblem(TYPES).solve([*fixed, *constraints], Deadline(60))
    assert found is not NoValues.UNKNOWN
    return found is not NoValues.IMPOSSIBLE


def left_to_right(expr, values):
    match expr:
        case Not(operand):
            return not left_to_right(operand, values)
        case Gate("and" | "or" as kind, operands):
            return (all if kind == "and" else any)(left_to_right(e, values) for e in operands)
        case Gate("implies", (premise, conclusion)):
            return not left_to_right(premise, values) or left_to_right(conclusion, values)
        case Gate(kind, (one, two)):
            return (left_to_right(one, values) == left_to_right(two, values)) == (kind == "iff")
    return evaluate(expr, values)


@settings(max_examples=200 * SCALE)
@given(numbers, inputs)
def test_a_number_has_one_value_in_both(expr, values):
    if evaluate(has_value(expr), values):
        same = Compare("=", expr, Const(evaluate(expr, values)))
        assert possible(values, same)
        assert not possible(values, Not(same))


@settings(max_examples=150 * SCALE)
@given(predicates, inputs)
def test_a_predicate_has_one_value_in_both(expr, values):
    truth = evaluate(total(expr), values)
    assert possible(values, total(expr)) == truth
    assert possible(values, Not(total(expr))) != truth


@settings(max_examples=50 * SCALE)
@given(predicates)
def test_the_solver_agrees_with_enumeration(expr):
    solutions = [values for values in EVERY if evaluate(total(expr), values)]
    found = ScalarProblem(TYPES).solve([total(expr)], Deadline(2))
    if found is NoValues.IMPOSSIBLE:
        assert not solutions
    elif found is not NoValues.UNKNOWN:
        assert found in solutions


@settings(max_examples=150 * SCALE)
@given(predicates, inputs)
def test_has_value_predicts_short_circuit_evaluation(expr, values):
    try:
        truth = left_to_right(expr, values)
    except Undefined:
        assert not evaluate(has_value(expr), values)
    else:
        assert evaluate(has_value(expr), values)
        assert evaluate(expr, values) == truth


HALF = Fraction(1, 2)


@pytest.mark.parametrize(
    ("declared", "values"),
    [
        (Boolean(), [False, True]),
        (Enumeration(("OFF", "ON")), ["OFF", "ON"]),
        (Enumeration((1, 5)), [1, 5]),
        (Enumeration((HALF, 3 * HALF)), [HALF, 3 * HALF]),
        (Enumeration((-HALF, 1, Fraction(2))), [-HALF, 1, Fraction(2)]),
        (Number(True, -3, 8, 5), [-3, 2, 7]),
        (Number(False, HALF, Fraction(3), Fraction(1)), [HALF, 3 * HALF, 5 * HALF]),
    ],
    ids=str,
)
def test_the_solver_finds_each_value_of_a_type_and_no_other(declared, values):
    problem, found = ScalarProblem({"x": declared}), []
    for _ in values:
        others = [Compare("!=", Var("x"), Const(value)) for value in found]
        found.append(problem.solve(others, Deadline(60))["x"])
    assert [*map(repr, sorted(found))] == [*map(repr, values)]
    others = [Compare("!=", Var("x"), Const(value)) for value in found]
    assert problem.solve(others, Deadline(60)) is NoValues.IMPOSSIBLE


def test_each_operator_has_a_meaning():
    assert OPERATORS.keys() == names_of(OperatorName)


def test_a_worker_that_dies_costs_one_answer():
    assert z3_process.check("(assert (nonsense))", "", Deadline(10))[0] == "unknown"
    assert z3_process.check("(assert false)", "", Deadline(10))[0] == "unsat"


def test_a_worker_that_overruns_is_replaced(monkeypatch):
    hard = "(declare-const x Int)(declare-const y Int)(declare-const z Int)"
    hard += "(assert (= (+ (* x x x) (* y y y) (* z z z)) 33))"
    with monkeypatch.context() as patch:
        patch.setattr(z3_process, "backstop_for", lambda seconds: 0.05)
        with counted_apart() as counter:
            assert z3_process.check(hard, "x", Deadline(600)).verdict == "overrun"
    assert counter.clock_struck
    assert z3_process.check("(assert true)", "", Deadline(10))[0] == "sat"


def subset_sum(count=28):
    weights = [random.Random(at).randrange(10**6, 10**7) for at in range(count)]
    script = "".join(f"(declare-const b{at} Int)(assert (<= 0 b{at} 1))" for at in range(count))
    total = " ".join(f"(* {weight} b{at})" for at, weight in enumerate(weights))
    return f"{script}(assert (= (+ {total}) {sum(weights) // 2}))"


def cubic_equations(count=4):
    chance, names = random.Random(1), [f"x{at}" for at in range(count)]
    script = "".join(f"(declare-const {name} Real)" for name in names)
    for _ in names:
        terms = (f"(* {factor} {' '.join(chance.choices(names, k=3))})" for factor in range(2, 7))
        script += f"(assert (= (+ {' '.join(terms)}) 1))"
    return script


@pytest.mark.parametrize(
    ("script", "series"),
    [(subset_sum(), 0), (cubic_equations(), None)],
    ids=["branches", "roots"],
)
def test_steps_that_z3_counts_too_little_cost_more(script, series):
    with counted_apart():
        answer = z3_process.check(script, "", Deadline(0.01), series=series)
    assert answer.effort > 150_000, "the limit allows at most 50,000 units"


@pytest.mark.parametrize("series", [0, None])
def test_a_costly_query_ends_near_its_limit_and_uses_it_up(series):
    with counted_apart() as counter:
        answer = z3_process.check(subset_sum(), "", deadline := Deadline(0.3), series=series)
    assert (answer.verdict, deadline.passed) == ("unknown", True)
    assert counter.microseconds < 450_000


def test_a_solver_that_cannot_start_is_named(monkeypatch, folder):
    monkeypatch.setattr(z3_process, "_library_path", lambda: str(folder / "missing"))
    monkeypatch.setattr(z3_process, "_workers", [])
    result = casewright.generate(predicates="x * y > z * z + 7")
    assert (codes(result), result.suites) == (["installation"], ())
