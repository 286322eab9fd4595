"""Each of `core.operations` on symbolic values, with the condition under which it is defined."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

from casewright.core import operators as plain
from casewright.core.values import Mark, is_number
from casewright.solve.smt.shapes import (
    VOID,
    Family,
    Fields,
    Leaf,
    Many,
    Row,
    Shape,
    number,
    options_of,
    pair,
    part,
    truth,
)
from casewright.solve.smt.terms import Node, Term
from casewright.solve.smt.universe import Universe, Unsupported

Partial = tuple[Term, Shape]
"""Where there is a value, and what it is there."""

_MOST_SUBSETS_OF = 9
_EXPONENTS = range(-4, 33)


class Operations:
    def __init__(self, universe: Universe) -> None:
        self.u, self.t = universe, universe.t

    def as_set(self, shape: Shape, kind: Any = "set") -> Many:
        found = self.u.narrowed(shape, kind)
        return found if isinstance(found, Many) else Many(kind)

    def as_map(self, shape: Shape) -> Many:
        return self.as_set(shape, "map")

    def as_row(self, shape: Shape) -> Row:
        found = self.u.narrowed(shape, "seq")
        return found if isinstance(found, Row) else Row()

    def _integer(self, shape: Shape) -> Term:
        return self.t.cast(self.u.term(shape), "Int")

    def _ends(self, low: Shape, high: Shape) -> tuple[Term, Term]:
        t, first = self.t, self._integer(low)
        return t.ite(t.is_integer(self.u.term(low)), first, t.plus(first, 1)), self._integer(high)

    def apply(
        self, name: str, detail: Any, given: Sequence[Shape], context: Sequence[Node]
    ) -> Partial:
        if name == "get":
            among = self.as_set(given[0])
            return self.u.some(among, lambda _: True), self.u.choice(among, context)
        for group in (self._general, self._numbers, self._sets, self._sequences, self._maps):
            if (result := group(name, *([] if detail is None else [detail]), *given)) is not None:
                return result if isinstance(result, tuple) else (True, result)
        raise Unsupported

    def _general(self, *call: Any) -> Partial | Shape | None:
        u = self.u
        match call:
            case ("undefined",):
                return False, VOID
            case "is", wanted, value:
                return truth(u.conforms(value, wanted))
            case "as", wanted, value:
                fitting = [o for _, o in options_of(value) if u.conforms(o, wanted) is not False]
                return u.conforms(value, wanted), fitting[0] if len(fitting) == 1 else value
            case "bound", value:
                return truth(self.t.not_(u.same(value, Leaf(Mark.NIL))))
            case "make", composite, *items:
                return Fields(composite, tuple(items))
            case "field", (composite, at), record:
                return part(u.narrowed(record, composite.layout), at)
            case "modify", (composite, positions), record, *new:
                old, changes = (
                    u.narrowed(record, composite.layout),
                    dict(zip(positions, new, strict=True)),
                )
                items = [changes.get(at, part(old, at)) for at in range(len(composite.parts))]
                return Fields(composite, tuple(items))
        return None

    def _numbers(self, *call: Any) -> Partial | Shape | None:
        t, term = self.t, self.u.term
        match call:
            case "+" | "-" | "*" as sign, a, b:
                combine: dict[str, Callable[[Term, Term], Term]] = {
                    "+": t.plus,
                    "-": t.minus,
                    "*": t.times,
                }
                return number(combine[sign](term(a), term(b)))
            case "/", a, b:
                return t.not_(t.equal(term(b), 0)), number(t.over(term(a), term(b)))
            case "div" | "rem" | "mod" as name, a, b:
                divide: Callable[[Term, Term], Term] = t.div if name == "div" else t.mod
                return t.not_(t.equal(term(b), 0)), number(divide(*map(self._integer, (a, b))))
            case "negate", a:
                return number(t.minus(0, term(a)))
            case "abs", a:
                return number(t.distance(term(a), 0))
            case "floor", a:
                return number(self._integer(a))
            case "**", a, b:
                return self._power(term(a), term(b))
        return None

    def _power(self, base: Term, exponent: Term) -> Partial:
        t = self.t
        if is_number(base) and is_number(exponent):
            try:
                return True, self.u.constant(plain.OPERATIONS["**"](base, exponent))
            except plain.Undefined:
                return False, VOID
            except plain.Unevaluable:
                raise Unsupported from None
        exponents = [n for n in _EXPONENTS if t.equal(exponent, n) is not False]
        self.u.assume(t.any_(t.equal(exponent, n) for n in exponents))
        power: Term = Fraction(0)
        for at, n in enumerate(exponents):
            product = reduce(t.times, [base] * abs(n)) if n else 1
            power = t.ite(
                not at or t.equal(exponent, n), t.over(1, product) if n < 0 else product, power
            )
        return t.or_(t.not_(t.equal(base, 0)), t.at_most(0, exponent)), number(power)

    def _sets(self, *call: Any) -> Partial | Shape | None:
        t, u, of = self.t, self.u, self.as_set
        match call:
            case "set", *items:
                return Many("set", tuple(Family(True, item) for item in items))
            case "set range", low, high:
                return u.integers(*self._ends(low, high))
            case "between", x, low, high:
                numeric = t.any_(g for g, o in options_of(x) if u.narrowed(o, "number") is o)
                inside = t.between(u.term(low), u.term(x), u.term(high))
                return truth(t.and_(numeric, t.is_integer(u.term(x)), inside))
            case "inset", x, s:
                return truth(u.contains(of(s), x))
            case "notin", x, s:
                return truth(t.not_(u.contains(of(s), x)))
            case "card", s:
                return number(u.size(of(s)))
            case "union", a, b:
                return Many("set", of(a).families + of(b).families)
            case "inter", a, b:
                return u.keeping(of(a), lambda x: u.contains(of(b), x))
            case "diff", a, b:
                return u.keeping(of(a), lambda x: t.not_(u.contains(of(b), x)))
            case "subset", a, b:
                return truth(u.subset(of(a), of(b)))
            case "psubset", a, b:
                return truth(t.and_(u.subset(of(a), of(b)), t.not_(u.subset(of(b), of(a)))))
            case "dunion", sets:
                return self._union(of(sets))
            case "dinter", sets:
                everywhere = u.keeping(
                    self._union(of(sets)),
                    lambda x: u.every(of(sets), lambda s: u.contains(of(s), x)),
                )
                return u.some(of(sets), lambda _: True), everywhere
            case "power", s:
                return self._subsets(of(s))
        return None

    def _union(self, sets: Many) -> Many:
        u = self.u
        inner = (f for each in u.opened(sets) for f in u.inside(each, self.as_set(each.element)))
        return Many("set", tuple(inner))

    def _subsets(self, whole: Many) -> Many:
        slots = self.u.firsts(whole)
        if len(slots) > _MOST_SUBSETS_OF or any(slot.variables for slot in slots):
            raise Unsupported
        subsets = (
            Family(
                self.t.all_(each.guard for each in chosen),
                Many("set", tuple(Family(True, each.element) for each in chosen), distinct=True),
            )
            for size in range(len(slots) + 1)
            for chosen in itertools.combinations(slots, size)
        )
        return Many("set", tuple(subsets), distinct=True)

    def _sequences(self, *call: Any) -> Partial | Shape | None:
        t, u, of = self.t, self.u, self.as_row
        match call:
            case "seq", *items:
                return Row(len(items), tuple(items))
            case "seq range", low, high:
                return u.integer_row(*self._ends(low, high))
            case "len", s:
                return number(of(s).length)
            case "elems", s:
                return u.elements(of(s))
            case "inds", s:
                return u.positions(of(s))
            case "index", s, at:
                return t.between(1, u.term(at), of(s).length), u.item(of(s), self._integer(at))
            case "hd", s:
                return t.less(0, of(s).length), u.item(of(s), 1)
            case "tl", s:
                return t.less(0, of(s).length), self._slice(of(s), 2, of(s).length)
            case "slice", s, first, last:
                inside = t.and_(t.at_most(1, u.term(first)), t.at_most(u.term(last), of(s).length))
                return inside, self._slice(of(s), self._integer(first), self._integer(last))
            case "conc", a, b:
                return self._joined(of(a), of(b))
            case "dconc", rows:
                if of(rows).index:
                    raise Unsupported
                present = (u.merge(g, row, Row()) for g, row, *_ in u.elements(of(rows)).families)
                return reduce(self._joined, map(of, present), Row())
        return None

    def _slice(self, row: Row, first: Term, last: Term) -> Row:
        t, before = self.t, self.t.minus(first, 1)
        slots = len(row.items) - (max(before, 0) if isinstance(before, int) else 0)
        return self.u.row(
            t.larger(t.minus(last, before), 0),
            None if row.index else max(slots, 0),
            lambda at: self.u.item(row, t.plus(at, before)),
        )

    def _joined(self, a: Row, b: Row) -> Row:
        t, u = self.t, self.u

        def item(at: Term) -> Shape:
            early = t.at_most(at, a.length)
            return u.merge(early, u.item(a, at), u.item(b, t.minus(at, a.length)))

        slots = None if a.index or b.index else len(a.items) + len(b.items)
        return u.row(t.plus(a.length, b.length), slots, item)

    def _maps(self, *call: Any) -> Partial | Shape | None:
        t, u, of = self.t, self.u, self.as_map

        def restricted(mapping: Shape, side: int, among: Shape, keep: bool) -> Many:
            def test(entry: Shape) -> Term:
                inside = u.contains(self.as_set(among), part(entry, side))
                return inside if keep else t.not_(inside)

            return u.keeping(of(mapping), test)

        match call:
            case "map", *items:
                entries = map(pair, items[::2], items[1::2])
                return self.mapping(Many("map", tuple(Family(True, entry) for entry in entries)))
            case "lookup", m, key:
                return u.lookup(of(m), key)
            case "dom", m:
                return u.keys(of(m))
            case "rng", m:
                return u.image(of(m), lambda entry: part(entry, 1))
            case "domrt" | "domrb" as name, s, m:
                return restricted(m, 0, s, name == "domrt")
            case "rngrt" | "rngrb" as name, m, s:
                return restricted(m, 1, s, name == "rngrt")
            case "override", m, n:
                rest = restricted(m, 0, u.keys(of(n)), False)
                return Many("map", rest.families + of(n).families, rest.distinct and of(n).distinct)
            case "comp", m, n:
                linked = restricted(m, 1, u.keys(of(n)), True)
                whole = u.image(
                    linked, lambda e: pair(part(e, 0), u.lookup(of(n), part(e, 1))[1]), "map"
                )
                return replace(whole, distinct=linked.distinct)
            case "inverse", m:
                return self.mapping(u.image(of(m), lambda e: pair(part(e, 1), part(e, 0)), "map"))
        return None

    def mapping(self, pairs: Many) -> Partial:
        """A map is defined if no key has two values."""
        t, u = self.t, self.u

        def agree(a: Shape, b: Shape) -> Term:
            return t.implies(u.same(part(a, 0), part(b, 0)), u.same(part(a, 1), part(b, 1)))

        defined = u.every(pairs, lambda a: u.every(pairs, lambda b: a is b or agree(a, b)))
        single = len(pairs.families) == 1 and not pairs.families[0].variables
        return defined, replace(pairs, distinct=single)
