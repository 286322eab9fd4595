"""What can be asked of any symbolic value: equality, membership, choice and type.

All of it is written over families, and so serves slots and quantifiers alike.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from casewright.core import types
from casewright.core.values import (
    Character,
    MapValue,
    Mark,
    Record,
    SeqValue,
    SetValue,
    Value,
)
from casewright.solve.smt.shapes import (
    VOID,
    Either,
    Family,
    Fields,
    Leaf,
    Many,
    Row,
    Shape,
    handle_of,
    kind_of,
    mapped,
    number,
    options_of,
    pair,
    part,
    truth,
)
from casewright.solve.smt.terms import Node, Term, Terms, free_in, sort_of

Test = Callable[[Shape], Term]


class Algebra:
    def __init__(self, terms: Terms) -> None:
        self.t = terms
        self.symbols: dict[str, int] = {}

    def constant(self, value: Value) -> Shape:
        match value:
            case bool():
                return truth(value)
            case str():
                return Leaf("symbol", self.symbols.setdefault(value, len(self.symbols)))
            case Mark():
                return Leaf(value)
            case Character(code):
                return Leaf("character", code)
            case SetValue():
                slots = tuple(Family(True, self.constant(item)) for item in value.items)
                return Many("set", slots, distinct=True)
            case MapValue():
                slots = tuple(Family(True, pair(*map(self.constant, p))) for p in value.pairs)
                return Many("map", slots, distinct=True)
            case SeqValue():
                return Row(len(value.items), tuple(map(self.constant, value.items)))
            case Record():
                layout = types.Composite(
                    value.name, value.fields, (types.NOTHING,) * len(value.items)
                )
                return Fields(layout, tuple(map(self.constant, value.items)))
            case _:
                return number(value)

    # Families

    def substitute(self, shape: Shape, values: Mapping[Node, Term]) -> Shape:
        return mapped(shape, lambda term: self.t.substitute(term, values))

    def instance(self, family: Family, values: Mapping[Node, Term]) -> tuple[Term, Shape]:
        return self.t.substitute(family.guard, values), self.substitute(family.element, values)

    def opened(self, many: Many) -> Iterator[Family]:
        """Its families, with variables that nothing else mentions."""
        for family in many.families:
            if family.variables:
                fresh = tuple(self.t.variable(variable.sort) for variable in family.variables)
                instance = self.instance(family, dict(zip(family.variables, fresh, strict=True)))
                yield Family(*instance, fresh, family.within)
            elif family.guard is not False:
                yield family

    def some(self, many: Many, test: Test) -> Term:
        t = self.t
        return t.any_(
            t.exists(each.variables, t.and_(each.guard, test(each.element)))
            for each in self.opened(many)
        )

    def every(self, many: Many, test: Test) -> Term:
        return self.t.not_(self.some(many, lambda element: self.t.not_(test(element))))

    def keeping(self, many: Many, test: Test) -> Many:
        kept = (f._replace(guard=self.t.and_(f.guard, test(f.element))) for f in self.opened(many))
        return Many(many.kind, tuple(kept), many.distinct)

    def image(
        self, many: Many, change: Callable[[Shape], Shape], kind: Literal["set", "map"] = "set"
    ) -> Many:
        return Many(kind, tuple(f._replace(element=change(f.element)) for f in self.opened(many)))

    def inside(self, outer: Family, inner: Many) -> Iterator[Family]:
        """The families of a collection that depends on an element of `outer`."""
        for each in self.opened(inner):
            guard, variables = (
                self.t.and_(outer.guard, each.guard),
                outer.variables + each.variables,
            )
            yield Family(guard, each.element, variables, outer.within + each.within)

    def keys(self, many: Many) -> Many:
        """Of a map; or a set itself."""
        if many.kind == "set":
            return many
        return replace(self.image(many, lambda each: part(each, 0)), distinct=many.distinct)

    def locate(self, family: Family, key: Shape, wanted: Shape) -> dict[Node, Term] | None:
        """If the family is indexed by `key` itself: the index at which that is `wanted`."""
        if isinstance(key, Either) or isinstance(wanted, Either) or kind_of(key) != kind_of(wanted):
            return None
        own, theirs = handle_of(key), handle_of(wanted)
        if (
            family.variables != (own,)
            or theirs is None
            or sort_of(theirs) != family.variables[0].sort
        ):
            return None
        return {family.variables[0]: theirs}

    def contains(self, many: Many, wanted: Shape) -> Term:
        def within(family: Family) -> Term:
            if index := self.locate(family, family.element, wanted):
                return self.t.substitute(family.guard, index)
            return self.some(Many("set", (family,)), lambda each: self.same(each, wanted))

        return self.t.any_(map(within, many.families))

    def pick(self, variables: tuple[Node, ...], test: Term) -> dict[Node, Term]:
        """Values of `variables` that meet `test`, if any do."""
        t, context = self.t, [each for each in free_in(test) if each not in variables]
        picked = {variable: t.unknown(variable.sort, context) for variable in variables}
        for each in picked.values():
            t.note(each, t.implies(test, t.substitute(test, picked)))
        return {**picked}

    def lookup(self, mapping: Many, key: Shape) -> tuple[Term, Shape]:
        """Whether the map has the key, and its value there."""
        found: Term = False
        value: Shape = VOID
        for family in self.opened(mapping):
            index = self.locate(family, part(family.element, 0), key)
            if index is None:
                matches = self.t.and_(family.guard, self.same(part(family.element, 0), key))
                family = family._replace(guard=matches)
                index = self.pick(family.variables, matches)
            here, entry = self.instance(family, index) if index else family[:2]
            found, value = self.t.or_(found, here), self.merge(here, part(entry, 1), value)
        return found, value

    # Sequences

    def item(self, row: Row, at: Term) -> Shape:
        """Anything, where `at` is out of range."""
        if row.index:
            return self.substitute(row.items[0], {row.index: self.t.cast(at, "Int")})
        if not isinstance(at, Node):
            return row.items[int(at) - 1] if 1 <= at <= len(row.items) else VOID
        item: Shape = VOID
        for position, each in enumerate(row.items, 1):
            item = self.merge(self.t.equal(at, position), each, item)
        return item

    def row(self, length: Term, slots: int | None, item: Callable[[Term], Shape]) -> Row:
        if slots is None:
            return Row(length, (item(index := self.t.variable("Int")),), index)
        count = slots if isinstance(length, Node) else min(slots, int(length))
        return Row(length, tuple(item(at) for at in range(1, count + 1)))

    def positions(self, row: Row) -> Many:
        if row.index:
            index = self.t.variable("Int")
            return Many(
                "set", (Family(self.t.between(1, index, row.length), number(index), (index,)),)
            )
        count = range(1, len(row.items) + 1)
        return Many(
            "set", tuple(Family(self.t.at_most(n, row.length), number(n)) for n in count), True
        )

    def elements(self, row: Row) -> Many:
        return self.image(self.positions(row), lambda at: self.item(row, self.term(at)))

    # Any value

    def term(self, shape: Shape, kind: Hashable = "number") -> Term:
        """The term of a value that is known to be a number, or of another `kind`."""
        leaf = self.narrowed(shape, kind)
        return leaf.term if isinstance(leaf, Leaf) else False if kind == "truth" else 0

    def narrowed(self, shape: Shape, kind: Hashable) -> Shape:
        return next((each for _, each in options_of(shape) if kind_of(each) == kind), VOID)

    def same(self, one: Shape, two: Shape) -> Term:
        t = self.t
        if isinstance(one, Leaf) and isinstance(two, Leaf):
            return one.kind == two.kind and t.equal(one.term, two.term)
        return t.any_(
            t.and_(first, second, self._same_kind(a, b))
            for first, a in options_of(one)
            for second, b in options_of(two)
            if kind_of(a) == kind_of(b)
        )

    def _same_kind(self, one: Shape, two: Shape) -> Term:
        a, b = handle_of(one), handle_of(two)
        if a is None or b is None or (sort_of(a) != sort_of(b) and not isinstance(one, Leaf)):
            return self._same_parts(one, two)
        equal = self.t.equal(a, b)
        if isinstance(one, Many | Row) and isinstance(equal, Node) and not equal.free:
            self.t.note(equal, self.t.implies(self._same_parts(one, two), equal))
        return equal

    def _same_parts(self, one: Shape, two: Shape) -> Term:
        t = self.t
        if one is two:
            return True
        match one, two:
            case Fields(), Fields():
                return t.all_(map(self.same, one.items, two.items))
            case Row(), Row():
                if (as_long := t.equal(one.length, two.length)) is False:
                    return False
                shorter = min(one, two, key=lambda row: (bool(row.index), len(row.items)))
                alike = self.every(
                    self.positions(shorter),
                    lambda at: self.same(
                        self.item(one, self.term(at)), self.item(two, self.term(at))
                    ),
                )
                return t.and_(as_long, alike)
        assert isinstance(one, Many) and isinstance(two, Many)
        return t.and_(self.subset(one, two), self.subset(two, one))

    def subset(self, small: Many, large: Many) -> Term:
        def has_pair(entry: Shape) -> Term:
            found, value = self.lookup(large, part(entry, 0))
            return self.t.and_(found, self.same(value, part(entry, 1)))

        if small.kind == "map" and any(family.variables for family in large.families):
            return self.every(small, has_pair)
        return self.every(small, lambda each: self.contains(large, each))

    def merge(self, test: Term, then: Shape, otherwise: Shape) -> Shape:
        """`then` where `test` holds. A value that is void is never looked at, and so left out."""
        t = self.t
        if then is VOID or otherwise is VOID or then is otherwise:
            return otherwise if then is VOID else then
        if not isinstance(test, Node):
            return then if test else otherwise
        first, second = ({kind_of(s): (g, s) for g, s in options_of(e)} for e in (then, otherwise))
        options = []
        for kind in first | second:
            (here, a), (there, b) = (each.get(kind, (False, None)) for each in (first, second))
            merged = self._merge_kind(test, a, b) if a and b else a or b
            assert merged is not None
            options.append((t.ite(test, here, there), merged))
        return options[0][1] if len(options) == 1 else Either(tuple(options))

    def _merge_kind(self, test: Node, one: Shape, two: Shape) -> Leaf | Many | Row | Fields:
        t, a, b = self.t, handle_of(one), handle_of(two)
        if isinstance(one, Leaf) and isinstance(two, Leaf):
            return Leaf(one.kind, t.ite(test, one.term, two.term))
        handle = None if a is None or b is None or sort_of(a) != sort_of(b) else t.ite(test, a, b)
        match one, two:
            case Fields(), Fields():
                items = (self.merge(test, x, y) for x, y in zip(one.items, two.items, strict=True))
                return Fields(one.type, tuple(items), handle)
            case Row(), Row():
                row = self.row(
                    t.ite(test, one.length, two.length),
                    None if one.index or two.index else max(len(one.items), len(two.items)),
                    lambda at: self.merge(test, self.item(one, at), self.item(two, at)),
                )
                return replace(row, handle=handle)
        assert isinstance(one, Many) and isinstance(two, Many)
        halves = self.keeping(one, lambda _: test), self.keeping(two, lambda _: t.not_(test))
        distinct = one.distinct and two.distinct
        return Many(one.kind, halves[0].families + halves[1].families, distinct, handle)

    def conforms(self, shape: Shape, declared: types.Type) -> Term:
        return self.t.any_(
            self.t.and_(guard, self._conforms(option, member))
            for guard, option in options_of(shape)
            for member in types.members_of(declared)
        )

    def _conforms(self, shape: Leaf | Many | Row | Fields, declared: types.Type) -> Term:
        t = self.t
        match declared, shape:
            case types.Anything(), _:
                return True
            case (types.Boolean(), Leaf("truth")) | (types.Char(), Leaf("character")):
                return True
            case types.Only(mark), Leaf(kind):
                return kind is mark
            case types.Enumeration(values), Leaf():
                return t.any_(self.same(shape, self.constant(value)) for value in values)
            case types.Number(_, low, high), Leaf("number", term):
                steps = t.minus(term, declared.origin) if declared.origin else term
                steps = t.over(steps, declared.step) if declared.step else steps
                return t.and_(
                    low is None or t.at_most(low, term),
                    high is None or t.at_most(term, high),
                    declared.spacing is None or t.is_integer(steps),
                )
            case types.SetOf(element), Many("set"):
                return self._each_conforms(shape, element)
            case types.SeqOf(element), Row():
                return self._each_conforms(self.elements(shape), element)
            case types.MapOf(keys, values), Many("map"):
                both = self.keys(shape), self.image(shape, lambda entry: part(entry, 1))
                return t.all_(map(self._each_conforms, both, (keys, values)))
            case types.Composite(), Fields() if declared.layout == shape.type.layout:
                return t.all_(map(self.conforms, shape.items, declared.parts))
        return False

    def _each_conforms(self, many: Many, declared: types.Type) -> Term:
        if isinstance(declared, types.Anything):
            return True
        return self.every(many, lambda each: self.conforms(each, declared))
