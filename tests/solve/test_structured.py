"""The evaluator against plain Python, and both encodings against the evaluator."""

import random

import pytest

from casewright.core.diagnostics import Log, SourceText
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Compare, Const, Defined, Not, Var
from casewright.core.syntax.sofl_literals import read_literal
from casewright.core.values import show_value
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, Sat, StructuredProblem, Unsat
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.bounded import SizeBound
from casewright.sources.sofl.reader import read_predicates

from support import SCALE, seeds, sofl

DECLARED = [f"{name}: {sofl.TYPES[kind]}" for name, kind in sofl.VARIABLES.items()]


def decision(text, declared=DECLARED):
    found = read_predicates([text], declared, (), log := Log())
    assert [entry for entry in log if entry.severity == "error"] == [], text
    return found[0]


def samples(seed, count, depth):
    """Each a decision, inputs, and its truth there by the reference: True, False or None."""
    source = sofl.Expressions(random.Random(seed))
    for _ in range(count):
        text, meaning = source.of("bool", depth)
        read = decision(text)
        values = {name: source.value(kind) for name, kind in sofl.VARIABLES.items()}
        inputs = {
            v.name: read_literal(SourceText(values[v.name][1]), v.type) for v in read.variables
        }
        yield read, inputs, sofl.attempt(meaning, {name: pair[0] for name, pair in values.items()})


def verdicts(predicate):
    return {True: predicate, False: Not(predicate), None: Not(Defined(predicate))}


def fixed(inputs):
    return [Compare("=", Var(name), Const(value)) for name, value in inputs.items()]


@pytest.mark.parametrize("seed", seeds(2 * SCALE))
def test_evaluation_agrees_with_plain_python_and_survives_printing(seed):
    for read, inputs, truth in samples(seed, 200, 3):
        assert try_evaluate(read.predicate, inputs) is truth, (read.text, inputs)
        printed = decision(read.show(read.predicate))
        assert try_evaluate(printed.predicate, inputs) is truth, (printed.text, inputs)
        for variable in read.variables:
            value = inputs[variable.name]
            assert read_literal(SourceText(show_value(value)), variable.type) == value


@pytest.mark.parametrize("seed", seeds(2 * SCALE))
def test_the_bounded_encoding_gives_the_one_verdict_of_the_reference(seed):
    for read, inputs, truth in samples(100 + seed, 40, 2):
        problem = StructuredProblem(read.types)
        for verdict, fact in verdicts(read.predicate).items():
            found, _ = problem.solve_bounded(SizeBound(3, 3), [*fixed(inputs), fact], Deadline(20))
            assert found == (inputs if verdict is truth else NoValues.IMPOSSIBLE), (
                read.text,
                inputs,
            )


@pytest.mark.parametrize("seed", seeds(2 * SCALE))
def test_the_unbounded_encoding_never_refutes_what_is_so(seed):
    refuted = 0
    for read, inputs, truth in samples(200 + seed, 25, 2):
        problem, facts = StructuredProblem(read.types), verdicts(read.predicate)
        assert not problem.refutes([*fixed(inputs), facts[truth]], Deadline(0.1)), (
            read.text,
            inputs,
        )
        refuted += problem.refutes([*fixed(inputs), facts[not truth]], Deadline(0.2))
    assert refuted


def answer(text, seconds=30):
    read = decision(text, [*DECLARED, "t: seq of int", "w: string", "n: map string to nat"])
    return StructuredProblem(read.types, [read.predicate]).solve(
        [read.predicate], Deadline(seconds)
    )


@pytest.mark.parametrize(
    "text",
    [
        "card(a) > 500 and subset(b, a) and card(b) = 7",
        "card(inter(a, b)) = 20 and card(diff(a, b)) = 21",
        "len(s) = 7 and (forall[i, j: inds(s)] | i < j => s(i) > s(j))",
        'conc(w, "é!") = "café!" and n(w) = 2',
        "x * x * y = 147 and x > 1",
        "x = 2 and (forall[k: {1, ..., x}] | card({[i mod k] | i: a}) = k)",
        "card(ss) = 3 and dinter(ss) = {5}",
    ],
)
def test_finds_large_and_awkward_values(text):
    assert isinstance(answer(text), Sat)


@pytest.mark.parametrize(
    "text",
    [
        "card(union(a, b)) > card(a) + card(b)",
        "subset(dom(m), a) and card(rng(m)) > card(a)",
        "psubset(a, b) and card(a) >= card(b)",
        "card(elems(s)) > len(s)",
        "(forall[i: a] | 1 <= i <= 40) and card(a) > 40",
        "len(conc(s, t)) < len(t)",
        "x inset dom(domrb({x}, m))",
        "len(s) <= 3 and card(power(elems(s))) = 3",
    ],
)
def test_proves_for_every_size(text):
    assert answer(text) == Unsat()


def test_a_solution_that_is_out_of_reach_is_not_called_impossible():
    found = answer("card(elems(s)) = 100000", seconds=2)
    assert isinstance(found, Inconclusive)
    assert str(found) == f"none up to size {found.size}"


def test_a_minor_constraint_binds_solutions_and_proofs():
    declared = ["s: set of nat", "n: nat"]
    texts = ("n inset s", "n > 40 and card(s) = 2", "n < 40")
    member, minor, low = (decision(text, declared) for text in texts)
    constraints = [member.predicate, minor.predicate]
    fresh = (StructuredProblem(member.types, minor=[minor.predicate]) for _ in range(3))
    without = next(fresh).solve(constraints[:1], Deadline(20))
    simplest = next(fresh).simplify(constraints, without, Deadline(20))
    assert (simplest["n"], show_value(simplest["s"])) == (41, "{1, 41}")
    assert next(fresh).solve([*constraints, low.predicate], Deadline(20)) == Unsat()


def test_an_earlier_solution_answers_only_the_queries_that_it_meets():
    texts = ("n > 40", "n > 30", "n < 30")
    high, above, below = (decision(text, ["n: nat"]) for text in texts)
    problem = StructuredProblem(high.types)
    first = problem.solve([high.predicate], Deadline(20))
    assert problem.solve([above.predicate], Deadline(20)).inputs is first.inputs
    assert problem.solve([below.predicate], Deadline(20)).inputs["n"] < 30
