"""Finds, for a variable of an infinite type, a finite set outside which a predicate is false.

That is what lets plain evaluation decide `forall[i: nat] | i <= len(s) => ...`, and list the
results that a post-condition allows.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce

from casewright.core.definedness import fails, may_fail
from casewright.core.domains import every_value, plainest
from casewright.core.expressions import (
    FALSE,
    MIRRORED,
    TRUE,
    UNDEFINED,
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
from casewright.core.operators import is_arithmetic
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


def confined(
    binders: Sequence[Binder], fact: Expr, *, only_true: bool = False
) -> tuple[list[Binder], list[Binder]]:
    """The binders that have or can be given finite domains, in a workable order, and the rest.

    Outside those domains, `fact` is false. Where a bound is undefined, so is the domain; or if
    `only_true` values matter, the domain then has one value, at which the fact is not true.
    """
    done, waiting = list[Binder](), list(binders)
    while found := _Finder(fact, {binder.name for binder in waiting}, only_true).first(waiting):
        done.append(found)
        waiting = [binder for binder in waiting if binder.name != found.name]
    return done, waiting


@dataclass(frozen=True, slots=True)
class _Finder:
    fact: Expr
    unknown: Set[str]
    only_true: bool

    def _known(self, expr: Expr) -> bool:
        return self.unknown.isdisjoint(unbound_in(expr))

    def first(self, waiting: Sequence[Binder]) -> Binder | None:
        for binder in waiting:
            if binder.domain:
                if self._known(binder.domain):
                    return binder
            elif binder.type and (domain := self.candidates(Bound(binder.name), binder.type)):
                return replace(binder, domain=domain)
            elif binder.type and every_value(binder.type) is not None:
                return binder
        return None

    def candidates(self, target: Expr, declared: Type) -> Expr | None:
        """A set with every value of `target` for which the fact can be true."""
        facts = list(_facts(self.fact))
        for options in filter(self._known, _options(target, declared, facts)):
            if not may_fail(options):
                return options
            ruled_out = fails(conjunction(*filter(self._known, facts)))
            spare: Expr = Conditional(ruled_out, Const(SetValue()), UNDEFINED)
            spare = Const(SetValue([plainest(declared)])) if self.only_true else spare
            return Conditional(Defined(options), options, spare)
        for at, split in enumerate(facts):
            if isinstance(split, Gate) and split.kind == "or":
                others = [
                    other
                    for other in facts[:at] + facts[at + 1 :]
                    if isinstance(other, Compare) or self._known(other)
                ]
                others = [other for other in others if not isinstance(other, Gate)]
                ways = (replace(self, fact=conjunction(way, *others)) for way in split.operands)
                sets = [s for way in ways if (s := way.candidates(target, declared))]
                if len(sets) == len(split.operands):
                    return reduce(lambda a, b: Operation("union", (a, b)), sets)
        return self._by_field(target, declared)

    def _by_field(self, target: Expr, declared: Type) -> Expr | None:
        match members_of(declared):
            case [Composite() as composite]:
                binders = []
                for at, part in enumerate(composite.parts):
                    domain = self.candidates(Operation("field", (target,), (composite, at)), part)
                    if domain is None and every_value(part) is None:
                        return None
                    binders.append(Binder(f"{composite.name}.{at}", domain, part))
                whole = Operation(
                    "make", tuple(Bound(binder.name) for binder in binders), composite
                )
                return Binding("set", tuple(binders), TRUE, (whole,))
        return None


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
        for fact in facts
        if isinstance(fact, Compare)
        for relation, solved in _solved(target, fact)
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


def _solved(target: Expr, comparison: Compare) -> Iterator[tuple[Relation, Expr]]:
    """The comparison as `target` against something else, by undoing sums and constant factors."""

    def undo(relation: Relation, side: Expr, other: Expr) -> Iterator[tuple[Relation, Expr]]:
        flipped = MIRRORED.get(relation, relation)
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

    relation, left, right = comparison.relation, comparison.left, comparison.right
    for own, side, other in (
        (relation, left, right),
        (MIRRORED.get(relation, relation), right, left),
    ):
        calculates = isinstance(bare := _bare(side), Apply) and is_arithmetic(bare.name)
        may_be_nil = calculates and not comparison.numeric
        yield from undo(
            own, side, Operation("as", (other,), Number(False)) if may_be_nil else other
        )
