"""Finds, for a variable of an infinite type, a finite set outside which a predicate is false.

That is what lets plain evaluation decide `forall[i: nat] | i <= len(s) => ...`, and list the
results that a post-condition allows.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce

from casewright.core.definedness import fails, may_fail
from casewright.core.domains import every_value, simplest_value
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
    Relation,
    conjunction,
    unbound_in,
)
from casewright.core.types import Composite, Number, Type, members_of
from casewright.core.values import SetValue, is_number

_NEGATED: dict[Relation, Relation] = {"=": "!=", "<": ">=", ">": "<="}
_NEGATED |= {negation: relation for relation, negation in _NEGATED.items()}


def negated(expr: Expr) -> Expr:
    """The negation, with no `not` in front where there is another way to say it."""
    match expr:
        case Not(operand):
            return operand
        case Const(value):
            return Const(not value)
        case Compare(relation):
            return replace(expr, relation=_NEGATED[relation])
        case Apply("inset" | "notin" as name):
            return replace(expr, name="notin" if name == "inset" else "inset")
    return Not(expr)


def confine_binders(
    binders: Sequence[Binder], fact: Expr, *, only_true: bool = False
) -> tuple[list[Binder], list[Binder]]:
    """The binders that have or can be given finite domains, in a workable order, and the rest.

    Outside those domains, `fact` is false. Where a bound is undefined, so is the domain; or if
    `only_true` values matter, the domain then has one value, at which the fact is not true.
    """
    done, waiting = list[Binder](), list(binders)
    while ready := _DomainFinder(fact, {b.name for b in waiting}, only_true).first(waiting):
        done.append(ready)
        waiting = [binder for binder in waiting if binder.name != ready.name]
    return done, waiting


@dataclass(frozen=True, slots=True)
class _DomainFinder:
    """Looks in `fact` for domains that depend on none of the `unknown` variables."""

    fact: Expr
    unknown: Set[str]
    only_true: bool

    def _is_known(self, expr: Expr) -> bool:
        return self.unknown.isdisjoint(unbound_in(expr))

    def first(self, waiting: Sequence[Binder]) -> Binder | None:
        """The first of the binders that can be given a finite domain now, with that domain."""
        for binder in waiting:
            if binder.domain:
                if self._is_known(binder.domain):
                    return binder
            elif binder.type and (domain := self.candidates(Bound(binder.name), binder.type)):
                return replace(binder, domain=domain)
            elif binder.type and every_value(binder.type) is not None:
                return binder
        return None

    def candidates(self, target: Expr, declared: Type) -> Expr | None:
        """A set with every value of `target` for which the fact can be true."""
        facts = list(_normal_conjuncts(self.fact))
        for options in filter(self._is_known, _enclosing_sets(target, declared, facts)):
            if not may_fail(options):
                return options
            ruled_out = fails(conjunction(*filter(self._is_known, facts)))
            spare: Expr = Conditional(ruled_out, Const(SetValue()), UNDEFINED)
            spare = Const(SetValue([simplest_value(declared)])) if self.only_true else spare
            return Conditional(Defined(options), options, spare)
        for gate in facts:
            if isinstance(gate, Gate) and gate.kind == "or":
                rest = (fact for fact in facts if not isinstance(fact, Gate))
                others = [f for f in rest if isinstance(f, Compare) or self._is_known(f)]
                ways = (replace(self, fact=conjunction(way, *others)) for way in gate.operands)
                sets = [domain for way in ways if (domain := way.candidates(target, declared))]
                if len(sets) == len(gate.operands):
                    return reduce(lambda a, b: Apply("union", (a, b)), sets)
        return self._by_field(target, declared)

    def _by_field(self, target: Expr, declared: Type) -> Expr | None:
        """The candidates for a composite: every combination of the candidates for its fields."""
        match members_of(declared):
            case [Composite() as composite]:
                binders = []
                for index, part in enumerate(composite.parts):
                    field = Apply("field", (target,), (composite, index))
                    domain = self.candidates(field, part)
                    if domain is None and every_value(part) is None:
                        return None
                    binders.append(Binder(f"{composite.name}.{index}", domain, part))
                fields = tuple(Bound(binder.name) for binder in binders)
                whole = Apply("make", fields, composite)
                return Binding("set", tuple(binders), TRUE, (whole,))
        return None


def _normal_conjuncts(expr: Expr) -> Iterator[Expr]:
    """Conjuncts, with negations moved inwards and choices written as disjunctions."""
    match expr:
        case Gate("and", operands):
            for operand in operands:
                yield from _normal_conjuncts(operand)
        case Not(Gate("or", operands)):
            yield from _normal_conjuncts(Gate("and", tuple(map(negated, operands))))
        case Not(Gate("and", operands)):
            yield Gate("or", tuple(map(negated, operands)))
        case Not(Gate("implies", (premise, conclusion))):
            yield from _normal_conjuncts(Gate("and", (premise, negated(conclusion))))
        case Not(operand) if not isinstance(flipped := negated(operand), Not):
            yield from _normal_conjuncts(flipped)
        case Conditional(test, then, otherwise):
            yield Gate("or", (conjunction(test, then), conjunction(negated(test), otherwise)))
        case _:
            yield expr


def _enclosing_sets(target: Expr, declared: Type, facts: Sequence[Expr]) -> Iterator[Expr]:
    """Sets that hold every value that `facts` leave, the smallest kinds first."""
    if FALSE in facts:
        yield Const(SetValue())
    sides = [side for fact in facts if isinstance(fact, Compare) for side in _solved(target, fact)]
    yield from (Apply("set", (value,)) for relation, value in sides if relation == "=")
    for fact in facts:
        match fact:
            case Apply("inset", (element, among)) if without_cast(element) == target:
                yield among
            case Apply("between", (element, *ends)) if without_cast(element) == target:
                yield Apply("set range", tuple(ends))
            case Apply("subset" | "psubset", (part, whole)) if without_cast(part) == target:
                yield Apply("power", (whole,))
    match members_of(declared):
        case [Number(True, low, high)]:
            lows = [value for relation, value in sides if relation in (">", ">=")]
            highs = [value for relation, value in sides if relation in ("<", "<=")]
            for first in [*lows, *([] if low is None else [Const(low)])]:
                for last in [*highs, *([] if high is None else [Const(high)])]:
                    yield Apply("set range", (first, last))


def without_cast(expr: Expr) -> Expr:
    """The operand of a cast with `as`, or else the expression itself."""
    return expr.arguments[0] if isinstance(expr, Apply) and expr.name == "as" else expr


def _solved(target: Expr, comparison: Compare) -> Iterator[tuple[Relation, Expr]]:
    """The comparison as `target` against something else, by undoing sums and constant factors."""

    def undo(relation: Relation, side: Expr, other: Expr) -> Iterator[tuple[Relation, Expr]]:
        flipped = MIRRORED.get(relation, relation)
        match without_cast(side):
            case bare if bare == target:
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
    mirrored = MIRRORED.get(relation, relation)
    for sign, side, other in ((relation, left, right), (mirrored, right, left)):
        if isinstance(without_cast(side), Apply) and not comparison.numeric:
            other = Apply("as", (other,), Number(False))  # It may be nil.
        yield from undo(sign, side, other)
