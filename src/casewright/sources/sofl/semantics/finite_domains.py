"""Finds, for a variable of an infinite type, a finite set outside which a predicate is false.

That is what lets plain evaluation decide `forall[i: nat] | i <= len(s) => ...`, and list the
results that a post-condition allows.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce

from casewright.core import expressions as exp
from casewright.core.definedness import fails, may_fail
from casewright.core.domains import every_value, simplest_value
from casewright.core.types import Composite, Number, Type, members_of
from casewright.core.values import SetValue, is_number

_NEGATED: dict[exp.Relation, exp.Relation] = {"=": "!=", "<": ">=", ">": "<="}
_NEGATED |= {negation: relation for relation, negation in _NEGATED.items()}


def negated(expr: exp.Expr) -> exp.Expr:
    """The negation, with no `not` in front where there is another way to say it."""
    match expr:
        case exp.Not(operand):
            return operand
        case exp.Const(value):
            return exp.Const(not value)
        case exp.Compare(relation):
            return replace(expr, relation=_NEGATED[relation])
        case exp.Apply("inset" | "notin" as name):
            return replace(expr, name="notin" if name == "inset" else "inset")
    return exp.Not(expr)


def confine_binders(
    binders: Sequence[exp.Binder], fact: exp.Expr, *, only_true: bool = False
) -> tuple[list[exp.Binder], list[exp.Binder]]:
    """The binders that have or can be given finite domains, in a workable order, and the rest.

    Outside those domains, `fact` is false. Where a bound is undefined, so is the domain; or if
    `only_true` values matter, the domain then has one value, at which the fact is not true.
    """
    done, waiting = list[exp.Binder](), list(binders)
    while ready := _DomainFinder(fact, {b.name for b in waiting}, only_true).first(waiting):
        done.append(ready)
        waiting = [binder for binder in waiting if binder.name != ready.name]
    return done, waiting


@dataclass(frozen=True, slots=True)
class _DomainFinder:
    """Looks in `fact` for domains that depend on none of the `unknown` variables."""

    fact: exp.Expr
    unknown: Set[str]
    only_true: bool

    def _is_known(self, expr: exp.Expr) -> bool:
        return self.unknown.isdisjoint(exp.unbound_in(expr))

    def first(self, waiting: Sequence[exp.Binder]) -> exp.Binder | None:
        """The first of the binders that can be given a finite domain now, with that domain."""
        for binder in waiting:
            if binder.domain:
                if self._is_known(binder.domain):
                    return binder
            elif binder.type and (domain := self.candidates(exp.Bound(binder.name), binder.type)):
                return replace(binder, domain=domain)
            elif binder.type and every_value(binder.type) is not None:
                return binder
        return None

    def candidates(self, target: exp.Expr, declared: Type) -> exp.Expr | None:
        """A set with every value of `target` for which the fact can be true."""
        facts = list(_normal_conjuncts(self.fact))
        for options in filter(self._is_known, _enclosing_sets(target, declared, facts)):
            if not may_fail(options):
                return options
            ruled_out = fails(exp.conjunction(*filter(self._is_known, facts)))
            spare: exp.Expr = exp.Conditional(ruled_out, exp.Const(SetValue()), exp.UNDEFINED)
            spare = exp.Const(SetValue([simplest_value(declared)])) if self.only_true else spare
            return exp.Conditional(exp.Defined(options), options, spare)
        for gate in facts:
            if isinstance(gate, exp.Gate) and gate.kind == "or":
                rest = (fact for fact in facts if not isinstance(fact, exp.Gate))
                others = [f for f in rest if isinstance(f, exp.Compare) or self._is_known(f)]
                ways = (replace(self, fact=exp.conjunction(way, *others)) for way in gate.operands)
                sets = [domain for way in ways if (domain := way.candidates(target, declared))]
                if len(sets) == len(gate.operands):
                    return reduce(lambda a, b: exp.Apply("union", (a, b)), sets)
        return self._by_field(target, declared)

    def _by_field(self, target: exp.Expr, declared: Type) -> exp.Expr | None:
        """The candidates for a composite: every combination of the candidates for its fields."""
        match members_of(declared):
            case [Composite() as composite]:
                binders = []
                for index, part in enumerate(composite.parts):
                    field = exp.Apply("field", (target,), (composite, index))
                    domain = self.candidates(field, part)
                    if domain is None and every_value(part) is None:
                        return None
                    binders.append(exp.Binder(f"{composite.name}.{index}", domain, part))
                fields = tuple(exp.Bound(binder.name) for binder in binders)
                whole = exp.Apply("make", fields, composite)
                return exp.Binding("set", tuple(binders), exp.TRUE, (whole,))
        return None


def _normal_conjuncts(expr: exp.Expr) -> Iterator[exp.Expr]:
    """Conjuncts, with negations moved inwards and choices written as disjunctions."""
    match expr:
        case exp.Gate("and", operands):
            for operand in operands:
                yield from _normal_conjuncts(operand)
        case exp.Not(exp.Gate("or", operands)):
            yield from _normal_conjuncts(exp.Gate("and", tuple(map(negated, operands))))
        case exp.Not(exp.Gate("and", operands)):
            yield exp.Gate("or", tuple(map(negated, operands)))
        case exp.Not(exp.Gate("implies", (premise, conclusion))):
            yield from _normal_conjuncts(exp.Gate("and", (premise, negated(conclusion))))
        case exp.Not(operand) if not isinstance(flipped := negated(operand), exp.Not):
            yield from _normal_conjuncts(flipped)
        case exp.Conditional(test, then, otherwise):
            ways = (exp.conjunction(test, then), exp.conjunction(negated(test), otherwise))
            yield exp.Gate("or", ways)
        case _:
            yield expr


def _enclosing_sets(
    target: exp.Expr, declared: Type, facts: Sequence[exp.Expr]
) -> Iterator[exp.Expr]:
    """Sets that hold every value that `facts` leave, the smallest kinds first."""
    if exp.FALSE in facts:
        yield exp.Const(SetValue())
    comparisons = (fact for fact in facts if isinstance(fact, exp.Compare))
    sides = [side for comparison in comparisons for side in _solved(target, comparison)]
    yield from (exp.Apply("set", (value,)) for relation, value in sides if relation == "=")
    for fact in facts:
        match fact:
            case exp.Apply("inset", (element, among)) if without_cast(element) == target:
                yield among
            case exp.Apply("between", (element, *ends)) if without_cast(element) == target:
                yield exp.Apply("set range", tuple(ends))
            case exp.Apply("subset" | "psubset", (part, whole)) if without_cast(part) == target:
                yield exp.Apply("power", (whole,))
    match members_of(declared):
        case [Number(True, low, high)]:
            lows = [value for relation, value in sides if relation in (">", ">=")]
            highs = [value for relation, value in sides if relation in ("<", "<=")]
            for first in [*lows, *([] if low is None else [exp.Const(low)])]:
                for last in [*highs, *([] if high is None else [exp.Const(high)])]:
                    yield exp.Apply("set range", (first, last))


def without_cast(expr: exp.Expr) -> exp.Expr:
    """The operand of a cast with `as`, or else the expression itself."""
    return expr.arguments[0] if isinstance(expr, exp.Apply) and expr.name == "as" else expr


def _solved(target: exp.Expr, comparison: exp.Compare) -> Iterator[tuple[exp.Relation, exp.Expr]]:
    """The comparison as `target` against something else, by undoing sums and constant factors."""

    def undo(
        relation: exp.Relation, side: exp.Expr, other: exp.Expr
    ) -> Iterator[tuple[exp.Relation, exp.Expr]]:
        flipped = exp.MIRRORED.get(relation, relation)
        match without_cast(side):
            case bare if bare == target:
                yield relation, other
            case exp.Apply("+", (a, b)):
                yield from undo(relation, a, exp.Apply("-", (other, b)))
                yield from undo(relation, b, exp.Apply("-", (other, a)))
            case exp.Apply("-", (a, b)):
                yield from undo(relation, a, exp.Apply("+", (other, b)))
                yield from undo(flipped, b, exp.Apply("-", (a, other)))
            case exp.Apply("*", (exp.Const(n), a) | (a, exp.Const(n))) if is_number(n) and n != 0:
                quotient = exp.Apply("/", (other, exp.Const(n)))
                yield from undo(relation if n > 0 else flipped, a, quotient)

    relation, left, right = comparison.relation, comparison.left, comparison.right
    mirrored = exp.MIRRORED.get(relation, relation)
    for sign, side, other in ((relation, left, right), (mirrored, right, left)):
        if isinstance(without_cast(side), exp.Apply) and not comparison.numeric:
            other = exp.Apply("as", (other,), Number(False))  # It may be nil.
        yield from undo(sign, side, other)
