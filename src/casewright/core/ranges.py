"""Finds, for a variable of an infinite type, a finite set outside which a predicate is false.

That is what lets plain evaluation decide `forall[i: nat] | i <= len(s) => ...`, and list the
results that a post-condition allows.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import reduce

from casewright.core.domains import every_value, plainest
from casewright.core.expressions import (
    FALSE,
    TRUE,
    Apply,
    Binder,
    Binding,
    Bound,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Not,
    Operation,
    Relation,
    conjunction,
    unbound_in,
)
from casewright.core.partial import may_fail
from casewright.core.types import Composite, Number, Type, members_of
from casewright.core.values import SetValue, is_number

OPPOSITE: dict[Relation, Relation] = {
    "=": "!=",
    "!=": "=",
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
}
_MIRRORED: dict[Relation, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def negated(expr: Expr) -> Expr:
    """The negation, with no `not` in front where there is another way to say it."""
    match expr:
        case Not(operand):
            return operand
        case Const(value):
            return Const(not value)
        case Compare(relation):
            return replace(expr, relation=OPPOSITE[relation])
        case Operation("inset" | "notin" as name):
            return replace(expr, name="notin" if name == "inset" else "inset")
    return Not(expr)


def confined(binders: Sequence[Binder], fact: Expr) -> tuple[list[Binder], list[Binder]]:
    """The binders that have or can be given finite domains, in a workable order, and the rest.

    Outside those domains, `fact` is false.
    """
    done, waiting = list[Binder](), list(binders)
    while found := _next_confined(waiting, fact):
        done.append(found)
        waiting = [each for each in waiting if each.name != found.name]
    return done, waiting


def _next_confined(waiting: Sequence[Binder], fact: Expr) -> Binder | None:
    unknown = {each.name for each in waiting}
    for each in waiting:
        if each.domain:
            if unknown.isdisjoint(unbound_in(each.domain)):
                return each
        elif each.type and (domain := candidates(Bound(each.name), each.type, fact, unknown)):
            return replace(each, domain=domain)
        elif each.type and every_value(each.type) is not None:
            return each
    return None


def candidates(target: Expr, declared: Type, fact: Expr, unknown: Set[str]) -> Expr | None:
    """A set with every value of `target` for which `fact` can be true. It has no `unknown`."""
    facts = list(_facts(fact))

    def known(expr: Expr) -> bool:
        return unknown.isdisjoint(unbound_in(expr))

    for options in _options(target, declared, facts):
        if known(options):
            # Where the bound is undefined, any one value shows what that does to the predicate.
            spare = Const(SetValue([plainest(declared)]))
            return Conditional(Defined(options), options, spare) if may_fail(options) else options
    for at, each in enumerate(facts):
        if isinstance(each, Gate) and each.kind == "or":
            others = conjunction(
                *(f for f in facts[:at] + facts[at + 1 :] if isinstance(f, Compare))
            )
            ways = (conjunction(way, others) for way in each.operands)
            sets = [s for way in ways if (s := candidates(target, declared, way, unknown))]
            if len(sets) == len(each.operands):
                return reduce(lambda a, b: Operation("union", (a, b)), sets)
    return _by_field(target, declared, fact, unknown)


def _facts(expr: Expr) -> Iterator[Expr]:
    """Conjuncts, with negations moved inwards and choices written as disjunctions."""
    match expr:
        case Gate("and", operands):
            for each in operands:
                yield from _facts(each)
        case Not(Gate("or", operands)):
            yield from _facts(Gate("and", tuple(map(negated, operands))))
        case Not(Gate("and", operands)):
            yield Gate("or", tuple(map(negated, operands)))
        case Not(Gate("implies", (premise, conclusion))):
            yield from _facts(Gate("and", (premise, negated(conclusion))))
        case Not(operand) if not isinstance(flipped := negated(operand), Not):
            yield from _facts(flipped)
        case Conditional(test, then, otherwise):
            yield Gate("or", (conjunction(test, then), conjunction(negated(test), otherwise)))
        case _:
            yield expr


def _options(target: Expr, declared: Type, facts: Sequence[Expr]) -> Iterator[Expr]:
    """Sets that hold every value that `facts` leave, the smallest kinds first."""
    if FALSE in facts:
        yield Const(SetValue())
    sides = [
        (relation, solved)
        for each in facts
        if isinstance(each, Compare)
        for relation, solved in _solved(target, each.relation, each.left, each.right)
    ]
    yield from (Operation("set", (value,)) for relation, value in sides if relation == "=")
    for each in facts:
        match each:
            case Operation("inset", (element, among)) if _bare(element) == target:
                yield among
            case Operation("between", (element, *ends)) if _bare(element) == target:
                yield Operation("set range", tuple(ends))
            case Operation("subset" | "psubset", (part, whole)) if _bare(part) == target:
                yield Operation("power", (whole,))
    match members_of(declared):
        case [Number(True, low, high)]:
            lows = [value for relation, value in sides if relation in (">", ">=")]
            highs = [value for relation, value in sides if relation in ("<", "<=")]
            for first in [*lows, *([] if low is None else [Const(low)])]:
                for last in [*highs, *([] if high is None else [Const(high)])]:
                    yield Operation("set range", (first, last))


def _bare(expr: Expr) -> Expr:
    return expr.arguments[0] if isinstance(expr, Operation) and expr.name == "as" else expr


def _solved(
    target: Expr, relation: Relation, left: Expr, right: Expr
) -> Iterator[tuple[Relation, Expr]]:
    """The comparison as `target` against something else, by undoing sums and constant factors."""

    def undo(relation: Relation, side: Expr, other: Expr) -> Iterator[tuple[Relation, Expr]]:
        flipped = _MIRRORED.get(relation, relation)
        match _bare(side):
            case found if found == target:
                yield relation, other
            case Apply("+", (a, b)):
                yield from undo(relation, a, Apply("-", (other, b)))
                yield from undo(relation, b, Apply("-", (other, a)))
            case Apply("-", (a, b)):
                yield from undo(relation, a, Apply("+", (other, b)))
                yield from undo(flipped, b, Apply("-", (a, other)))
            case Apply("*", (Const(n), a) | (a, Const(n))) if is_number(n) and n != 0:
                yield from undo(relation if n > 0 else flipped, a, Apply("/", (other, Const(n))))

    yield from undo(relation, left, right)
    yield from undo(_MIRRORED.get(relation, relation), right, left)


def _by_field(target: Expr, declared: Type, fact: Expr, unknown: Set[str]) -> Expr | None:
    match members_of(declared):
        case [Composite() as composite]:
            binders = []
            for at, part in enumerate(composite.parts):
                field = Operation("field", (target,), (composite, at))
                domain = candidates(field, part, fact, unknown)
                if domain is None and every_value(part) is None:
                    return None
                binders.append(Binder(f"{composite.name}.{at}", domain, part))
            whole = Operation("make", tuple(Bound(each.name) for each in binders), composite)
            return Binding("set", tuple(binders), TRUE, (whole,))
    return None
