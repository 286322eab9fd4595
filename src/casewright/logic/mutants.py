"""Single faults in a predicate as it is written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from casewright.core.expressions import (
    RELATIONS,
    Connective,
    Const,
    Expr,
    Gate,
    Not,
    children,
    with_children,
)
from casewright.core.printing import show
from casewright.logic.structure import Structure

_SWAPS: dict[Connective, tuple[Connective, ...]] = {
    "and": ("or",),
    "or": ("and",),
    "xor": ("and", "or"),
    "iff": ("and", "or", "implies"),
    "implies": ("and", "iff"),
}


@dataclass(frozen=True, slots=True)
class Mutant:
    kind: str
    predicate: Expr
    original: Expr
    """The part of the predicate that has the fault."""
    faulty: Expr

    def __str__(self) -> str:
        return f"`{show(self.original)}` written as `{show(self.faulty)}`"


def single_faults(structure: Structure, *, relations: bool) -> Iterator[Mutant]:
    """Swapped connectives, missing or extra negations and, if asked for, wrong relations."""

    def within(expr: Expr, negated: bool) -> Iterator[Mutant]:
        for kind, faulty in _slips(expr, negated):
            yield Mutant(kind, faulty, expr, faulty)
        if relations and structure.compares_numbers(expr):
            for other in (replace(expr, relation=r) for r in RELATIONS if r != expr.relation):
                yield Mutant("relation", other, expr, other)
        if isinstance(expr, Not | Gate):
            parts = children(expr)
            for at, part in enumerate(parts):
                for mutant in within(part, isinstance(expr, Not)):
                    whole = with_children(expr, [*parts[:at], mutant.predicate, *parts[at + 1 :]])
                    yield replace(mutant, predicate=whole)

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
