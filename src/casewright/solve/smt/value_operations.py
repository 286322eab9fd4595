"""The basic operations on symbolic values: equality, membership, if-then-else and type tests.

All are written over guarded elements, and so serve the bounded and the unbounded encoding alike.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import assert_never, cast

from casewright.core import types
from casewright.core.values import (
    Character,
    FloatSpecial,
    MapValue,
    Mark,
    Record,
    SeqValue,
    SetValue,
    Value,
)
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.symbolic import Guarded, SymRecord, SymScalar, SymSeq, SymSet, SymValue
from casewright.solve.smt.terms import Term, TermBuilder, TermNode, Unsupported, free_in, sort_of

_Bindings = Mapping[TermNode, Term]
Test = Callable[[SymValue], Term]


class ValueOperations:
    """Builds symbolic values, and the terms that say something about them."""

    def __init__(self, smt: TermBuilder) -> None:
        self.smt = smt
        self.symbols: dict[str, int] = {}
        """The integer that stands for each name of an enumeration."""

    def constant(self, value: Value) -> SymValue:
        match value:
            case bool():
                return sym.truth(value)
            case int() | Fraction():
                return sym.number(value)
            case FloatSpecial():
                return self.special_float(value)
            case str():
                return SymScalar("symbol", self.symbols.setdefault(value, len(self.symbols)))
            case Mark():
                return SymScalar(value)
            case Character(code):
                return SymScalar("character", code)
            case SetValue():
                return sym.listed(map(self.constant, value.items), distinct=True)
            case MapValue():
                entries = (sym.pair(*map(self.constant, entry)) for entry in value.pairs)
                return sym.listed(entries, "map", distinct=True)
            case SeqValue():
                return SymSeq(len(value.items), tuple(map(self.constant, value.items)))
            case Record():
                parts = (types.NOTHING,) * len(value.items)
                layout = types.Composite(value.name, value.fields, parts)
                return SymRecord(layout, tuple(map(self.constant, value.items)))
            case _:
                assert_never(value)

    def special_float(self, value: FloatSpecial) -> SymValue:
        """NaN or an infinity, which exact arithmetic does not have."""
        raise Unsupported

    # Sets and maps

    def substitute(self, value: SymValue, values: _Bindings) -> SymValue:
        return value.map_terms(lambda term: self.smt.substitute(term, values))

    def instance(self, member: Guarded, values: _Bindings) -> sym.PartialValue:
        """The guard and the element of a member, for these values of its variables."""
        return self.smt.substitute(member.guard, values), self.substitute(member.element, values)

    def fresh_members(self, collection: SymSet) -> Iterator[Guarded]:
        """The members of a set or map, with variables that nothing else mentions."""
        for member in collection.members:
            if member.variables:
                fresh = tuple(self.smt.variable(variable.sort) for variable in member.variables)
                instance = self.instance(member, dict(zip(member.variables, fresh, strict=True)))
                yield Guarded(*instance, fresh, member.size_hints)
            elif member.guard is not False:
                yield member

    def exists(self, collection: SymSet, test: Test) -> Term:
        """The term that says that some element passes `test`."""
        members = self.fresh_members(collection)
        return self.smt.any_(self.somewhere(member, test(member.element)) for member in members)

    def somewhere(self, member: Guarded, condition: Term) -> Term:
        """The term that says that `condition` holds for some element that the member stands for."""
        return self.smt.exists(member.variables, self.smt.and_(member.guard, condition))

    def is_inhabited(self, collection: SymSet) -> Term:
        return self.exists(collection, lambda _: True)

    def forall(self, collection: SymSet, test: Test) -> Term:
        """The term that says that every element passes `test`."""
        return self.smt.not_(self.exists(collection, lambda element: self.smt.not_(test(element))))

    def filter(self, collection: SymSet, test: Test) -> SymSet:
        """The elements that pass `test`."""
        kept = (self.guarded(m, test(m.element)) for m in self.fresh_members(collection))
        return SymSet(collection.kind, tuple(kept), collection.distinct)

    def guarded(self, member: Guarded, condition: Term) -> Guarded:
        """The member with a further condition in its guard."""
        return member._replace(guard=self.smt.and_(member.guard, condition))

    def image(self, collection: SymSet, change: Callable[[SymValue], SymValue]) -> SymSet:
        """The set of what `change` makes of each element."""
        changed = (m._replace(element=change(m.element)) for m in self.fresh_members(collection))
        return SymSet("set", tuple(changed))

    def nested_members(self, outer: Guarded, inner: SymSet) -> Iterator[Guarded]:
        """The members of a collection that depends on an element of `outer`, for all of those."""
        for member in self.fresh_members(inner):
            guard = self.smt.and_(outer.guard, member.guard)
            hints = outer.size_hints + member.size_hints
            yield Guarded(guard, member.element, outer.variables + member.variables, hints)

    def keys(self, collection: SymSet) -> SymSet:
        """The keys of a map. A set is returned as it is."""
        if collection.kind == "set":
            return collection
        keys = self.image(collection, lambda entry: entry.field(0))
        return replace(keys, distinct=collection.distinct)

    def values(self, mapping: SymSet) -> SymSet:
        return self.image(mapping, lambda entry: entry.field(1))

    def _index_of(self, member: Guarded, key: SymValue, wanted: SymValue) -> _Bindings | None:
        """The index at which the member's `key` is `wanted`, if `key` is itself its index."""
        if key.kind != wanted.kind or member.variables != (key.handle,) or wanted.handle is None:
            return None
        [index] = member.variables
        return {index: wanted.handle} if sort_of(wanted.handle) == index.sort else None

    def contains(self, collection: SymSet, wanted: SymValue) -> Term:
        def holds_it(member: Guarded) -> Term:
            if index := self._index_of(member, member.element, wanted):
                return self.smt.substitute(member.guard, index)
            return self.exists(SymSet("set", (member,)), lambda other: self.equal(other, wanted))

        return self.smt.any_(map(holds_it, collection.members))

    def _skolemise(self, variables: tuple[TermNode, ...], test: Term) -> _Bindings:
        """Skolem terms for values of `variables` that meet `test`, if any do."""
        smt, context = self.smt, [free for free in free_in(test) if free not in variables]
        picked = {variable: smt.fresh(variable.sort, context) for variable in variables}
        for witness in picked.values():
            smt.add_axiom(witness, smt.implies(test, smt.substitute(test, picked)))
        return picked

    def lookup(self, mapping: SymSet, key: SymValue) -> sym.PartialValue:
        """Whether the map has the key, and its value there."""
        has_key: Term = False
        value: SymValue = sym.VOID
        for member in self.fresh_members(mapping):
            index = self._index_of(member, member.element.field(0), key)
            if index is None:
                member = self.guarded(member, self.equal(member.element.field(0), key))
                index = self._skolemise(member.variables, member.guard)
            matches, entry = self.instance(member, index) if index else member[:2]
            has_key = self.smt.or_(has_key, matches)
            value = self.merge(matches, entry.field(1), value)
        return has_key, value

    # Sequences

    def item(self, seq: SymSeq, position: Term) -> SymValue:
        """The item at a position. It is arbitrary where that is out of range."""
        if seq.index:
            return self.substitute(seq.items[0], {seq.index: self.smt.cast(position, "Int")})
        if not isinstance(position, TermNode):
            return seq.items[int(position) - 1] if 1 <= position <= len(seq.items) else sym.VOID
        return self.choose(position, seq.items, first=1)

    def sequence(self, length: Term, slots: int | None, item: Callable[[Term], SymValue]) -> SymSeq:
        """The sequence with `item(i)` at each `i`: in `slots`, or if None, in terms of an index."""
        if slots is None:
            return SymSeq(length, (item(index := self.smt.variable("Int")),), index)
        count = slots if isinstance(length, TermNode) else min(slots, int(length))
        return SymSeq(length, tuple(map(item, range(1, count + 1))))

    def positions(self, seq: SymSeq) -> SymSet:
        """The set of a sequence's indices, which count from 1."""
        if seq.index:
            inside = self.smt.between(1, index := self.smt.variable("Int"), seq.length)
            return sym.numbers_where(inside, index)
        indices = range(1, len(seq.items) + 1)
        slots = (Guarded(self.smt.at_most(n, seq.length), sym.number(n)) for n in indices)
        return SymSet("set", tuple(slots), distinct=True)

    def elements(self, seq: SymSeq) -> SymSet:
        return self.image(self.positions(seq), lambda index: self.item(seq, index.as_number()))

    # Any value

    def equal(self, left: SymValue, right: SymValue) -> Term:
        """The term that says that two values are equal."""
        if isinstance(left, SymScalar) and isinstance(right, SymScalar):
            return left.kind == right.kind and self.smt.equal(left.term, right.term)
        return self.smt.any_(
            self.smt.and_(first, second, self._equal_variants(a, b))
            for first, a in left.variants()
            for second, b in right.variants()
            if a.kind == b.kind
        )

    def _equal_variants(self, left: sym.Variant, right: sym.Variant) -> Term:
        a, b = left.handle, right.handle
        if a is None or b is None or sort_of(a) != sort_of(b) or isinstance(left, SymScalar):
            return self._equal_parts(left, right)
        equal = self.smt.equal(a, b)
        if isinstance(left, SymSet | SymSeq) and isinstance(equal, TermNode) and not equal.free:
            self.smt.add_axiom(equal, self.smt.implies(self._equal_parts(left, right), equal))
        return equal

    def _equal_parts(self, left: sym.Variant, right: sym.Variant) -> Term:
        """Whether two values of one kind are equal part by part, whatever their handles."""
        if left is right:
            return True
        match left:
            case SymScalar():
                return self.equal(left, right)
            case SymRecord():
                return self.smt.all_(map(self.equal, left.items, cast(SymRecord, right).items))
            case SymSeq():
                return self._equal_items(left, right.as_sequence())
            case SymSet():
                right = right.as_set(left.kind)
                return self.smt.and_(self.subset(left, right), self.subset(right, left))
            case _:
                assert_never(left)

    def _equal_items(self, left: SymSeq, right: SymSeq) -> Term:
        def agree(index: SymValue) -> Term:
            return self.equal(*(self.item(seq, index.as_number()) for seq in (left, right)))

        if (as_long := self.smt.equal(left.length, right.length)) is False:
            return False
        shorter = min(left, right, key=lambda seq: (bool(seq.index), len(seq.items)))
        return self.smt.and_(as_long, self.forall(self.positions(shorter), agree))

    def subset(self, small: SymSet, large: SymSet) -> Term:
        def has_pair(entry: SymValue) -> Term:
            has_key, value = self.lookup(large, entry.field(0))
            return self.smt.and_(has_key, self.equal(value, entry.field(1)))

        if small.kind == "map" and any(member.variables for member in large.members):
            return self.forall(small, has_pair)
        return self.forall(small, lambda element: self.contains(large, element))

    def merge(self, test: Term, then: SymValue, otherwise: SymValue) -> SymValue:
        """`then` where `test` holds, and else `otherwise`. `VOID` is never read, so is left out."""
        if then is sym.VOID or otherwise is sym.VOID or then is otherwise:
            return otherwise if then is sym.VOID else then
        if not isinstance(test, TermNode):
            return then if test else otherwise
        first = {value.kind: (guard, value) for guard, value in then.variants()}
        second = {value.kind: (guard, value) for guard, value in otherwise.variants()}
        options = []
        for kind, (_, only) in (first | second).items():
            (here, a), (there, b) = first.get(kind, (False, None)), second.get(kind, (False, None))
            merged = self._merge_kind(test, a, b) if a and b else only
            options.append((self.smt.ite(test, here, there), merged))
        return options[0][1] if len(options) == 1 else sym.SymUnion(tuple(options))

    def _merge_kind(self, test: TermNode, left: sym.Variant, right: sym.Variant) -> sym.Variant:
        smt, a, b = self.smt, left.handle, right.handle
        if isinstance(left, SymScalar):
            return SymScalar(left.kind, smt.ite(test, left.term, cast(SymScalar, right).term))
        handle = None if a is None or b is None or sort_of(a) != sort_of(b) else smt.ite(test, a, b)
        match left:
            case SymRecord():
                items = map(partial(self.merge, test), left.items, cast(SymRecord, right).items)
                return SymRecord(left.type, tuple(items), handle)
            case SymSeq():
                assert isinstance(right, SymSeq)
                seq = self.sequence(
                    smt.ite(test, left.length, right.length),
                    None if left.index or right.index else max(len(left.items), len(right.items)),
                    lambda index: self.merge(test, self.item(left, index), self.item(right, index)),
                )
                return replace(seq, handle=handle)
            case SymSet():
                assert isinstance(right, SymSet)
                members = self.filter(left, lambda _: test).members
                members += self.filter(right, lambda _: smt.not_(test)).members
                return SymSet(left.kind, members, left.distinct and right.distinct, handle)
            case _:
                assert_never(left)

    def choose(self, tag: Term, options: Iterable[SymValue], first: int = 0) -> SymValue:
        """The option whose position, counted from `first`, is `tag`."""
        chosen: SymValue = sym.VOID
        for position, option in enumerate(options, first):
            chosen = self.merge(self.smt.equal(tag, position), option, chosen)
        return chosen

    def conforms(self, value: SymValue, declared: types.Type) -> Term:
        """The term that says that the value is of the type."""
        return self.smt.any_(
            self.smt.and_(guard, self._conforms(option, member))
            for guard, option in value.variants()
            for member in types.members_of(declared)
        )

    def _conforms(self, value: sym.Variant, declared: types.Concrete) -> Term:
        smt, kind = self.smt, value.kind
        match declared:
            case types.Anything():
                return True
            case types.Boolean():
                return kind == "truth"
            case types.Char():
                return kind == "character"
            case types.String():
                return kind == "symbol"
            case types.Singleton(mark):
                return kind is mark
            case types.Enumeration(values):
                matches = (self.equal(value, self.constant(option)) for option in values)
                return isinstance(value, SymScalar) and smt.any_(matches)
            case types.Number():
                return kind == "number" and self._in_range(value.as_number(), declared)
            case types.SetOf(element):
                return kind == "set" and self._all_conform(value.as_set(), element)
            case types.SeqOf(element):
                items = self.elements(value.as_sequence())
                return kind == "seq" and self._all_conform(items, element)
            case types.MapOf(keys, values):
                sides = self.keys(mapping := value.as_set("map")), self.values(mapping)
                return kind == "map" and smt.all_(map(self._all_conform, sides, (keys, values)))
            case types.Composite(_, _, parts):
                fields = value.items if isinstance(value, SymRecord) else ()
                return kind == declared.layout and smt.all_(map(self.conforms, fields, parts))
            case _:
                assert_never(declared)

    def _in_range(self, term: Term, declared: types.Number) -> Term:
        smt = self.smt
        steps = smt.minus(term, declared.origin) if declared.origin else term
        steps = smt.divide(steps, declared.step) if declared.step else steps
        return smt.and_(
            declared.low is None or smt.at_most(declared.low, term),
            declared.high is None or smt.at_most(term, declared.high),
            declared.spacing is None or smt.is_integer(steps),
        )

    def _all_conform(self, collection: SymSet, declared: types.Type) -> Term:
        if isinstance(declared, types.Anything):
            return True
        return self.forall(collection, lambda element: self.conforms(element, declared))
