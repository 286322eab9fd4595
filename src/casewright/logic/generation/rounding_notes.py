"""Notes on the cases that depend on how numbers are represented or rounded."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from casewright.core.definedness import total
from casewright.core.evaluate import evaluate
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Member,
    Var,
    children,
    is_scalar,
    names_in,
    walk,
    with_children,
)
from casewright.core.operators import Undefined
from casewright.core.surds import Surd
from casewright.core.typecheck.math_functions import no_rounding_ties
from casewright.core.values import Inputs, Value, listed
from casewright.model.decisions import Decision
from casewright.model.suites import Case


def rounding_notes(decision: Decision, cases: Sequence[Case]) -> list[str]:
    """Notes on the cases that IEEE 754 doubles, or another rule for halves, could change."""
    nodes = [*walk(decision.predicate)]
    if Apply not in map(type, nodes):
        return []
    if not all(map(is_scalar, nodes)) or any(a.role == "agreement" for a in decision.assumptions):
        return []
    clauses = (node for node in nodes if isinstance(node, Compare | Member))
    calculating = [c for c in clauses if any(isinstance(node, Apply) for node in walk(c))]
    fragile = []
    stays_whole = all(map(_keeps_whole_numbers, walk(*calculating)))
    read = names_in(*calculating)
    for case in cases:
        if stays_whole and Fraction not in [type(case.inputs[name]) for name in read]:
            continue
        with suppress(Undefined, OverflowError):
            if not any(_differs_in_doubles(clause, case.inputs) for clause in calculating):
                continue
            outcome = evaluate(_in_doubles(decision.predicate, case.inputs), {})
            fragile += [case.id] * (outcome != case.expected["outcome"])
    preferences = [total(tie) for tie in no_rounding_ties(decision.predicate)]
    halves = [case.id for case in cases if not all(evaluate(p, case.inputs) for p in preferences)]
    notes = {
        "Calculated in double precision, {} would have the other outcome.": fragile,
        "In {}, `round` may take a half away from zero. Python takes it to an even number.": halves,
    }
    return [text.format(_first_few(ids)) for text, ids in notes.items() if ids]


def fraction_notes(decision: Decision, cases: Sequence[Case]) -> list[str]:
    """A note on each number that may have to be whole, but has a fraction in some case."""
    needing: defaultdict[str, list[str]] = defaultdict(list)
    for case in cases if any(variable.prefers_whole for variable in decision.variables) else ():
        for name in decision.guessed_fractions(case.inputs):
            needing[name].append(case.id)
    return [
        f"`{name}` has a fraction in {_first_few(ids)}. If it can only be whole, declare it as int."
        for name, ids in needing.items()
    ]


def _first_few(ids: Sequence[str]) -> str:
    return listed([*ids[:3], *[f"{len(ids) - 3:,} more"] * (len(ids) > 3)])


def _keeps_whole_numbers(node: Expr) -> bool:
    """Whether the node brings in no fraction, which is all that `_in_doubles` would round."""
    if isinstance(node, Apply):
        return node.name in ("+", "-", "*", "negate", "abs", "min", "max")
    return not (isinstance(node, Const) and isinstance(node.value, Fraction))


def _differs_in_doubles(condition: Expr, inputs: Inputs) -> bool:
    """Whether the condition has another value when it is calculated in doubles."""
    return evaluate(_in_doubles(condition, inputs), {}) != evaluate(condition, inputs)


def _in_doubles(expr: Expr, inputs: Inputs) -> Expr:
    """`expr` with each number and each result of arithmetic rounded to the nearest double."""
    expr = with_children(expr, [_in_doubles(child, inputs) for child in children(expr)])
    if not isinstance(expr, Var | Const | Apply):
        return expr
    value: Value | Surd = evaluate(expr, inputs)
    return Const(Fraction(float(value)) if isinstance(value, Fraction | Surd) else value)
