"""Each of `core.operations` on symbolic values, with the condition under which it is defined."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, assert_never

from casewright.core.operators import (
    GeneralOperator,
    MapOperator,
    OperatorName,
    SequenceOperator,
    SetOperator,
    is_arithmetic,
    is_of_maps,
    is_of_sequences,
    is_of_sets,
    is_sofl_arithmetic,
)
from casewright.core.values import Mark
from casewright.solve.smt.arithmetic import calculate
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


def _ends_of(operands: Sequence[Shape]) -> tuple[Shape, Shape]:
    """The first operand and the last, which may be one."""
    return (operands[0], operands[-1]) if operands else (VOID, VOID)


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
        self, name: OperatorName, detail: Any, given: Sequence[Shape], context: Sequence[Node]
    ) -> Partial:
        if is_arithmetic(name) or is_sofl_arithmetic(name):
            defined, term = calculate(self.u, name, [*map(self.u.term, given)], detail)
            return defined, number(term)
        if is_of_sets(name):
            result = self._on_sets(name, given, context)
        elif is_of_sequences(name):
            result = self._on_sequences(name, given)
        elif is_of_maps(name):
            result = self._on_maps(name, given)
        else:
            result = self._on_any(name, detail, given)
        return result if isinstance(result, tuple) else (True, result)

    def _on_any(
        self, name: GeneralOperator, detail: Any, given: Sequence[Shape]
    ) -> Partial | Shape:
        u, (value, *new) = self.u, given or [VOID]
        match name:
            case "undefined":
                return False, VOID
            case "is":
                return truth(u.conforms(value, detail))
            case "as":
                fitting = [o for _, o in options_of(value) if u.conforms(o, detail) is not False]
                return u.conforms(value, detail), fitting[0] if len(fitting) == 1 else value
            case "store":  # Only state machines assign, and decision diagrams encode them.
                raise Unsupported
            case "bound":
                return truth(self.t.not_(u.same(value, Leaf(Mark.NIL))))
            case "make":
                return Fields(detail, tuple(given))
            case "field":
                return part(u.narrowed(value, detail[0].layout), detail[1])
            case "modify":
                composite, changes = detail[0], dict(zip(detail[1], new, strict=True))
                old = u.narrowed(value, composite.layout)
                items = [changes.get(at, part(old, at)) for at in range(len(composite.parts))]
                return Fields(composite, tuple(items))
            case _:
                assert_never(name)

    def _on_sets(
        self, name: SetOperator, given: Sequence[Shape], context: Sequence[Node]
    ) -> Partial | Shape:
        t, u, (first, last) = self.t, self.u, _ends_of(given)
        a, b = self.as_set(first), self.as_set(last)
        match name:
            case "set":
                return Many("set", tuple(Family(True, item) for item in given))
            case "set range":
                return u.integers(*self._ends(first, last))
            case "between":
                numeric = t.any_(g for g, o in options_of(first) if u.narrowed(o, "number") is o)
                inside = t.between(u.term(given[1]), u.term(first), u.term(last))
                return truth(t.and_(numeric, t.is_integer(u.term(first)), inside))
            case "inset":
                return truth(u.contains(b, first))
            case "notin":
                return truth(t.not_(u.contains(b, first)))
            case "card":
                return number(u.size(a))
            case "union":
                return Many("set", a.families + b.families)
            case "inter":
                return u.keeping(a, lambda x: u.contains(b, x))
            case "diff":
                return u.keeping(a, lambda x: t.not_(u.contains(b, x)))
            case "subset":
                return truth(u.subset(a, b))
            case "psubset":
                return truth(t.and_(u.subset(a, b), t.not_(u.subset(b, a))))
            case "dunion":
                return self._union(a)
            case "dinter":
                everywhere = u.keeping(
                    self._union(a), lambda x: u.every(a, lambda s: u.contains(self.as_set(s), x))
                )
                return u.some(a, lambda _: True), everywhere
            case "power":
                return self._subsets(a)
            case "get":
                return u.some(a, lambda _: True), u.choice(a, context)
            case _:
                assert_never(name)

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

    def _on_sequences(self, name: SequenceOperator, given: Sequence[Shape]) -> Partial | Shape:
        t, u, (first, last) = self.t, self.u, _ends_of(given)
        row = self.as_row(first)
        match name:
            case "seq":
                return Row(len(given), tuple(given))
            case "seq range":
                return u.integer_row(*self._ends(first, last))
            case "len":
                return number(row.length)
            case "elems":
                return u.elements(row)
            case "inds":
                return u.positions(row)
            case "index":
                return t.between(1, u.term(last), row.length), u.item(row, self._integer(last))
            case "hd":
                return t.less(0, row.length), u.item(row, 1)
            case "tl":
                return t.less(0, row.length), self._slice(row, 2, row.length)
            case "slice":
                inside = t.and_(t.at_most(1, u.term(given[1])), t.at_most(u.term(last), row.length))
                return inside, self._slice(row, self._integer(given[1]), self._integer(last))
            case "conc":
                return self._joined(row, self.as_row(last))
            case "dconc":
                if row.index:
                    raise Unsupported
                present = (u.merge(g, inner, Row()) for g, inner, *_ in u.elements(row).families)
                return reduce(self._joined, map(self.as_row, present), Row())
            case _:
                assert_never(name)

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

    def _on_maps(self, name: MapOperator, given: Sequence[Shape]) -> Partial | Shape:
        t, u, (first, last) = self.t, self.u, _ends_of(given)
        m, n = self.as_map(first), self.as_map(last)

        def restricted(mapping: Many, side: int, among: Shape, keep: bool) -> Many:
            def test(entry: Shape) -> Term:
                inside = u.contains(self.as_set(among), part(entry, side))
                return inside if keep else t.not_(inside)

            return u.keeping(mapping, test)

        match name:
            case "map":
                entries = map(pair, given[::2], given[1::2])
                return self.mapping(Many("map", tuple(Family(True, entry) for entry in entries)))
            case "lookup":
                return u.lookup(m, last)
            case "dom":
                return u.keys(m)
            case "rng":
                return u.image(m, lambda entry: part(entry, 1))
            case "domrt" | "domrb":
                return restricted(n, 0, first, name == "domrt")
            case "rngrt" | "rngrb":
                return restricted(m, 1, last, name == "rngrt")
            case "override":
                rest = restricted(m, 0, u.keys(n), False)
                return Many("map", rest.families + n.families, rest.distinct and n.distinct)
            case "comp":
                linked = restricted(m, 1, u.keys(n), True)
                whole = u.image(
                    linked, lambda e: pair(part(e, 0), u.lookup(n, part(e, 1))[1]), "map"
                )
                return replace(whole, distinct=linked.distinct)
            case "inverse":
                return self.mapping(u.image(m, lambda e: pair(part(e, 1), part(e, 0)), "map"))
            case _:
                assert_never(name)

    def mapping(self, pairs: Many) -> Partial:
        """A map is defined if no key has two values."""
        t, u = self.t, self.u

        def agree(a: Shape, b: Shape) -> Term:
            return t.implies(u.same(part(a, 0), part(b, 0)), u.same(part(a, 1), part(b, 1)))

        defined = u.every(pairs, lambda a: u.every(pairs, lambda b: a is b or agree(a, b)))
        single = len(pairs.families) == 1 and not pairs.families[0].variables
        return defined, replace(pairs, distinct=single)
