"""Faults in a predicate as it is written."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from casewright.core import limits
from casewright.core.expressions import (
    RELATIONS,
    Connective,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    children,
    names_in,
    with_children,
)
from casewright.core.types import Number
from casewright.core.values import decimal_places, is_number
from casewright.logic.structure import Structure
from casewright.model.decisions import Decision

_SWAPS: dict[Connective, tuple[Connective, ...]] = {
    "and": ("or",),
    "or": ("and",),
    "xor": ("and", "or"),
    "iff": ("and", "or", "implies"),
    "implies": ("and", "iff"),
}


@dataclass(frozen=True, slots=True)
class Fault:
    kind: str
    predicate: Expr
    original: Expr
    """The part of the predicate that has the fault."""
    faulty: Expr

    def text(self, decision: Decision) -> str:
        return f"`{decision.show(self.original)}` written as `{decision.show(self.faulty)}`"


def single_faults(
    structure: Structure, *, relations: bool, constants: bool = False
) -> Iterator[Fault]:
    """Swapped connectives and missing or extra negations; if asked, wrong relations and numbers."""

    def within(expr: Expr, negated: bool) -> Iterator[Fault]:
        for kind, faulty in _slips(expr, negated):
            yield Fault(kind, faulty, expr, faulty)
        for faulty in _other_relations(expr, structure) if relations else ():
            yield Fault("relation", faulty, expr, faulty)
        for faulty in off_by_one(expr, structure) if constants else ():
            yield Fault("constant", faulty, expr, faulty)
        if isinstance(expr, Not | Gate):
            parts = children(expr)
            for at, part in enumerate(parts):
                for fault in within(part, isinstance(expr, Not)):
                    whole = with_children(expr, [*parts[:at], fault.predicate, *parts[at + 1 :]])
                    yield replace(fault, predicate=whole)

    return within(structure.decision.predicate, False)


def _slips(expr: Expr, negated: bool) -> Iterator[tuple[str, Expr]]:
    if isinstance(expr, Not):
        yield "negation", expr.operand
    elif not negated and not isinstance(expr, Const):  # Under a `not`, one more undoes that one.
        yield "negation", Not(expr)
    if isinstance(expr, Gate):
        # `a and b and c` is `(a and b) and c`, and either operator can be the wrong one.
        for at in range(1, len(expr.operands)):
            before, operand, after = expr.operands[:at], expr.operands[at], expr.operands[at + 1 :]
            left = Gate(expr.kind, before) if at > 1 else before[0]
            for kind in _SWAPS[expr.kind]:
                swapped = Gate(kind, (left, operand))
                yield "operator", Gate(expr.kind, (swapped, *after)) if after else swapped


def is_large_set(clause: Expr) -> bool:
    return isinstance(clause, Member) and len(clause.options) > limits.MUTATED_MEMBERS


def off_by_one(clause: Expr, structure: Structure) -> Iterator[Expr]:
    """`clause` with one of its constants a step higher, or lower."""
    if not structure.is_numeric(clause) or is_large_set(clause):
        return
    types = [structure.decision.types[name] for name in names_in(clause)]
    steps = [kind.step for kind in types if isinstance(kind, Number) and kind.step]

    def within(expr: Expr, compared: bool) -> Iterator[Expr]:
        if isinstance(expr, Const) and is_number(expr.value):
            last_place = Fraction(1, 10 ** max(decimal_places(expr.value) or 0, 1))
            step = last_place if isinstance(expr.value, Fraction) else 1
            # A threshold moves by a step of its variable, or it would often not move at all.
            step = min(steps) if compared and steps else step
            yield from (Const(expr.value + step), Const(expr.value - step))
        for at, part in enumerate(parts := children(expr)):
            for changed in within(part, expr is clause):
                yield with_children(expr, [*parts[:at], changed, *parts[at + 1 :]])

    # A set with another member no longer goes by its name.
    clause = replace(clause, set_name=None) if isinstance(clause, Member) else clause
    yield from within(clause, False)


def mixes(structure: Structure, *, relations: bool) -> Iterator[Expr]:
    """Every mix of swapped `and` and `or` with wrong conditions, those with fewest faults first.

    A wrong condition is negated or, with `relations`, a comparison with another relation.
    """

    def rebuilt(expr: Expr, pick: Callable[[int], int]) -> Expr:
        """`pick` is told in how many ways a place can be wrong, and says which; 0 is none."""
        match expr:
            case Not(operand):
                return Not(rebuilt(operand, pick))
            case Gate("and" | "or" as kind, (first, *rest)):
                left, open_kind = rebuilt(first, pick), None
                for operand in rest:
                    now, right = _SWAPS[kind][0] if pick(1) else kind, rebuilt(operand, pick)
                    earlier = children(left) if now == open_kind else (left,)
                    left, open_kind = Gate(now, (*earlier, right)), now
                return left
            case Gate():
                return with_children(expr, [rebuilt(operand, pick) for operand in expr.operands])
            case Const():
                return expr
        forms = [expr, *(_other_relations(expr, structure) if relations else ())]
        forms += [Not(expr)] * (len(forms) == 1)
        return forms[pick(len(forms) - 1)]

    ways: list[int] = []

    def count(here: int) -> int:
        ways.append(here)
        return 0

    def mutant(chosen: dict[int, int]) -> Expr:
        places = itertools.count()
        return rebuilt(structure.decision.predicate, lambda _: chosen.get(next(places), 0))

    rebuilt(structure.decision.predicate, count)
    for faults in range(1, len(ways) + 1):
        for places in itertools.combinations(range(len(ways)), faults):
            for picks in itertools.product(*(range(1, ways[place] + 1) for place in places)):
                yield mutant(dict(zip(places, picks, strict=True)))


def _other_relations(clause: Expr, structure: Structure) -> list[Expr]:
    if not structure.compares_numbers(clause):
        return []
    return [replace(clause, relation=other) for other in RELATIONS if other != clause.relation]
