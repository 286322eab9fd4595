"""The encoding that proves: values of any size, as handles with quantified facts about them.

Take each compound type's values as a sort, and each function for what it is named after. Every fact
here is then true, so `unsat` is a proof. Not every truth is here, so `sat` means nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from casewright.core import types
from casewright.core.expressions import Definition
from casewright.core.values import SeqValue, Value
from casewright.solve.smt.counting import Counts
from casewright.solve.smt.shapes import (
    VOID,
    Family,
    Fields,
    Leaf,
    Many,
    Row,
    Shape,
    free_of,
    handle_of,
    number,
    pair,
    part,
    truth,
)
from casewright.solve.smt.terms import Node, Term, Terms, free_in, sort_of
from casewright.solve.smt.universe import Universe, Unsupported

_LONGEST_LISTED = 16
_TEXT = types.SeqOf(types.Char())


class Unbounded(Universe):
    recursion = 1

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        self.counts = Counts(terms)
        self._patterns: dict[types.Type, tuple[Node, Shape]] = {}
        self._texts: dict[SeqValue, Shape] = {}

    def variable(self, name: str, declared: types.Type) -> Shape:
        shape = self._value(declared, self.t.unknown(self._sort(declared)))
        self.facts.append(self._proper(shape, declared))
        return shape

    def constant(self, value: Value) -> Shape:
        """A string gets a handle, so that it can be a key."""
        if not (isinstance(value, SeqValue) and value.items and value.is_text):
            return super().constant(value)
        if value not in self._texts:
            listed, handle = super().constant(value), self.t.unknown(self._sort(_TEXT))
            assert isinstance(listed, Row)
            self.t.note(handle, self.same(listed, self._value(_TEXT, handle)))
            self._texts[value] = replace(listed, handle=handle)
        return self._texts[value]

    def _sort(self, declared: types.Type) -> str:
        return self._pattern(declared)[0].sort

    def _value(self, declared: types.Type, handle: Term) -> Shape:
        variable, shape = self._pattern(declared)
        return self.substitute(shape, {variable: handle})

    def _proper(self, shape: Shape, declared: types.Type) -> Term:
        """What the sort of a value does not say of its type."""
        return self.conforms(shape, declared) if isinstance(shape, Leaf) else True

    def _pattern(self, declared: types.Type) -> tuple[Node, Shape]:
        """A handle of this type, and the value that it stands for."""
        if (declared := types.unnamed(declared)) not in self._patterns:
            self._patterns[declared] = self._new_pattern(declared)
        return self._patterns[declared]

    def _new_pattern(self, declared: types.Type) -> tuple[Node, Shape]:
        t = self.t
        match declared:
            case types.Boolean():
                return (term := t.variable("Bool")), truth(term)
            case types.Number(integral):
                return (term := t.variable("Int" if integral else "Real")), number(term)
            case types.Enumeration() | types.Char():
                named = isinstance(declared, types.Enumeration)
                if isinstance(declared, types.Enumeration) and declared.numeric:
                    return (term := t.variable("Real")), number(term)
                return (term := t.variable("Int")), Leaf("symbol" if named else "character", term)
            case types.Only(mark):
                return t.variable("Int"), Leaf(mark)
        handle = t.variable(t.new_sort())
        return handle, self._compound(declared, handle)

    def _compound(self, declared: types.Type, handle: Node) -> Shape:
        t = self.t
        match declared:
            case types.Composite(_, _, parts):
                held = [t.unknown(self._sort(part), [handle]) for part in parts]
                made = t.function([each.sort for each in held], handle.sort)(*held)
                self._axiom(t.equal(made, handle))
                return Fields(declared, tuple(map(self._held, parts, held)), handle)
            case types.OneOf(members):
                tag = t.unknown("Int", [handle])
                either: Shape = VOID
                for at, each in enumerate(members):
                    option = self._held(each, t.unknown(self._sort(each), [handle]))
                    either = self.merge(t.equal(tag, at), option, either)
                return either
            case types.SeqOf(element):
                length, index = t.unknown("Int", [handle]), t.variable("Int")
                self._axiom(t.at_most(0, length))
                item = self._held(element, t.unknown(self._sort(element), [handle, index]))
                return Row(length, (item,), index, handle)
            case types.SetOf(element):
                return self._keyed("set", element, handle, lambda key, _: key)
            case types.MapOf(keys, values):

                def entry(key: Shape, index: Node) -> Shape:
                    held = t.unknown(self._sort(values), [handle, index])
                    return pair(key, self._held(values, held))

                return self._keyed("map", keys, handle, entry)
        raise Unsupported

    def _keyed(
        self,
        kind: Literal["set", "map"],
        keys: types.Type,
        handle: Node,
        element: Callable[[Shape, Node], Shape],
    ) -> Many:
        index = self.t.variable(self._sort(keys))
        key = self._value(keys, index)
        guard = self.t.and_(self.t.unknown("Bool", [handle, index]), self._proper(key, keys))
        return Many(kind, (Family(guard, element(key, index), (index,)),), True, handle)

    def _held(self, declared: types.Type, term: Node) -> Shape:
        shape = self._value(declared, term)
        self._axiom(self._proper(shape, declared))
        return shape

    def _axiom(self, fact: Term) -> None:
        self.facts.append(self.t.forall(free_in(fact), fact))

    def assume(self, fact: Term) -> None:
        if fact is not True:
            raise Unsupported

    def positions(self, row: Row) -> Many:
        return self.integers(1, row.length) if row.index else super().positions(row)

    def integers(self, low: Term, high: Term) -> Many:
        t = self.t
        if isinstance(low, int) and isinstance(high, int) and high - low < _LONGEST_LISTED:
            return Many("set", tuple(Family(True, number(n)) for n in range(low, high + 1)), True)
        inside = t.between(low, index := t.variable("Int"), high)
        size = self.counts.of((index,), inside)
        t.note(size, t.equal(size, self.integer_row(low, high).length))
        return Many("set", (Family(inside, number(index), (index,), (size,)),), distinct=True)

    def integer_row(self, low: Term, high: Term) -> Row:
        length = self.t.larger(self.t.plus(self.t.minus(high, low), 1), 0)
        return self.row(length, None, lambda at: number(self.t.plus(low, at, -1)))

    def size(self, many: Many) -> Term:
        return self.t.sum(map(self._size, self.firsts(many)))

    def _size(self, family: Family) -> Term:
        t, (guard, element, variables, within) = self.t, family
        if not variables:
            return t.ite(guard, 1, 0)
        indices, handle = self.counts.of(variables, guard, within), handle_of(element)
        if variables == (handle,):
            return indices
        if handle is None:
            size = self.counts.unknown(variables, guard, *free_of(element))
        else:
            value = t.variable(sort_of(handle))
            size = self.counts.of(
                (value,), t.exists(variables, t.and_(guard, t.equal(handle, value)))
            )
        t.note(size, t.at_most(size, indices))
        return size

    def choice(self, many: Many, context: Sequence[Node]) -> Shape:
        t, chosen = self.t, list[tuple[Term, Shape]]()
        for each in self.opened(many):
            chosen.append(
                self.instance(each, {v: t.unknown(v.sort, context) for v in each.variables})
            )
        which = t.unknown("Int", context)
        present = (t.and_(t.equal(which, at), guard) for at, (guard, _) in enumerate(chosen))
        fact = t.implies(self.some(many, lambda _: True), t.any_(present))
        self._axiom(fact)
        element: Shape = VOID
        for at, (_, option) in enumerate(chosen):
            element = self.merge(t.equal(which, at), option, element)
        return element

    def ordered(self, pairs: Many) -> Row:
        t, families = self.t, list(self.opened(pairs))
        if len(families) != 1 or families[0].variables != (
            handle_of(part(families[0].element, 0)),
        ):
            raise Unsupported
        [(guard, entry, (variable,), within)] = families
        length = self.counts.of((variable,), guard, within)
        first, second = t.variable("Int"), t.variable("Int")
        key = t.unknown(variable.sort, [*length.free, first])
        inside = t.between(1, first, length)
        t.note(key, t.implies(inside, t.substitute(guard, {variable: key})))
        rises = t.less(key, t.substitute(key, {first: second}))
        t.note(key, t.implies(t.and_(inside, t.between(t.plus(first, 1), second, length)), rises))
        return Row(length, (self.substitute(part(entry, 1), {variable: key}),), first)

    def beyond(self, function: Definition, context: Sequence[Node]) -> tuple[Term, Shape]:
        sort = self._sort(function.result)
        result = self._value(function.result, held := self.t.unknown(sort, context))
        self.t.note(held, self._proper(result, function.result))
        return self.t.unknown("Bool", context), result

    def opaque(self, context: Sequence[Node]) -> tuple[Term, Term]:
        true, false = (self.t.unknown("Bool", context) for _ in range(2))
        return true, self.t.and_(false, self.t.not_(true))
