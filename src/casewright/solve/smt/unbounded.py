"""The unbounded encoding, which proves: values of any size, as handles with quantified axioms.

Take each compound type's values as a sort, and each function for what it is named after. Every
axiom here is then true, so `unsat` is a proof. Not every truth is here, so `sat` means nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from casewright.core import types
from casewright.core.expressions import Definition
from casewright.core.values import SeqValue, Value
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.cardinalities import Cardinalities
from casewright.solve.smt.encoding import SmtEncoding
from casewright.solve.smt.symbolic import Guarded, SymRecord, SymScalar, SymSeq, SymSet, SymValue
from casewright.solve.smt.terms import Term, TermBuilder, TermNode, Unsupported, free_in, sort_of

_LONGEST_LISTED = 16
_CompoundType = types.Composite | types.OneOf | types.SeqOf | types.SetOf | types.MapOf
_TEXT = types.SeqOf(types.Char())


class UnboundedEncoding(SmtEncoding):
    """Represents each compound value by a handle, of an uninterpreted sort."""

    max_recursion = 1

    def __init__(self, smt: TermBuilder) -> None:
        super().__init__(smt)
        self.cardinalities = Cardinalities(smt)
        self._templates: dict[types.Type, tuple[TermNode, SymValue]] = {}
        self._texts: dict[SeqValue, SymValue] = {}

    def input_value(self, name: str, declared: types.Type) -> SymValue:
        symbolic = self._value(declared, self.smt.fresh(self._sort(declared)))
        self.facts.append(self._type_constraint(symbolic, declared))
        return symbolic

    def constant(self, value: Value) -> SymValue:
        """The symbolic form of a value. A string gets a handle, so that it can be a key."""
        if not (isinstance(value, SeqValue) and value.items and value.is_text):
            return super().constant(value)
        if value not in self._texts:
            listed, handle = super().constant(value), self.smt.fresh(self._sort(_TEXT))
            assert isinstance(listed, SymSeq)
            self.smt.add_axiom(handle, self.equal(listed, self._value(_TEXT, handle)))
            self._texts[value] = replace(listed, handle=handle)
        return self._texts[value]

    def _sort(self, declared: types.Type) -> str:
        return self._template(declared)[0].sort

    def _value(self, declared: types.Type, handle: Term) -> SymValue:
        """The value of the type that a handle stands for."""
        variable, symbolic = self._template(declared)
        return self.substitute(symbolic, {variable: handle})

    def _type_constraint(self, symbolic: SymValue, declared: types.Type) -> Term:
        """The constraint of a type that its sort does not express, such as a range."""
        return self.conforms(symbolic, declared) if isinstance(symbolic, SymScalar) else True

    def _template(self, declared: types.Type) -> tuple[TermNode, SymValue]:
        """A variable for a handle of this type, and the value in terms of that variable."""
        if (declared := types.unnamed(declared)) not in self._templates:
            self._templates[declared] = self._new_template(declared)
        return self._templates[declared]

    def _new_template(self, declared: types.Concrete | types.OneOf) -> tuple[TermNode, SymValue]:
        smt = self.smt
        match declared:
            case types.Boolean():
                return (term := smt.variable("Bool")), sym.truth(term)
            case types.Number(integral):
                return (term := smt.variable("Int" if integral else "Real")), sym.number(term)
            case types.Enumeration() if declared.numeric:
                return (term := smt.variable("Real")), sym.number(term)
            case types.Enumeration():
                return (term := smt.variable("Int")), SymScalar("symbol", term)
            case types.Char():
                return (term := smt.variable("Int")), SymScalar("character", term)
            case types.Singleton(mark):
                return smt.variable("Int"), SymScalar(mark)
            case types.String() | types.Anything():
                raise Unsupported
        handle = smt.variable(smt.new_sort())
        return handle, self._compound(declared, handle)

    def _compound(self, declared: _CompoundType, handle: TermNode) -> SymValue:
        smt = self.smt
        match declared:
            case types.Composite(_, _, parts):
                held = [smt.fresh(self._sort(field), [handle]) for field in parts]
                made = smt.function([*map(sort_of, held)], handle.sort)(*held)
                self._axiom(smt.equal(made, handle))
                return SymRecord(declared, tuple(map(self._typed_value, parts, held)), handle)
            case types.OneOf(variants):
                options = (self._selected(variant, handle) for variant in variants)
                return self.choose(smt.fresh("Int", [handle]), options)
            case types.SeqOf(element):
                length, index = smt.fresh("Int", [handle]), smt.variable("Int")
                self._axiom(smt.at_most(0, length))
                return SymSeq(length, (self._selected(element, handle, index),), index, handle)
            case types.SetOf(element):
                return self._keyed(handle, element, None)
            case types.MapOf(keys, values):
                return self._keyed(handle, keys, values)
            case _:
                assert_never(declared)

    def _keyed(self, handle: TermNode, keys: types.Type, values: types.Type | None) -> SymSet:
        """A set, or a map to `values`, whose keys meet a new predicate of its handle."""
        index = self.smt.variable(self._sort(keys))
        key = self._value(keys, index)
        is_key = self.smt.fresh("Bool", [handle, index])
        guard = self.smt.and_(is_key, self._type_constraint(key, keys))
        element = sym.pair(key, self._selected(values, handle, index)) if values else key
        members = (Guarded(guard, element, (index,)),)
        return SymSet("map" if values else "set", members, distinct=True, handle=handle)

    def _selected(self, declared: types.Type, *whole: TermNode) -> SymValue:
        """The part that a new selector function picks from a handle, perhaps at an index."""
        return self._typed_value(declared, self.smt.fresh(self._sort(declared), whole))

    def _typed_value(self, declared: types.Type, term: TermNode) -> SymValue:
        """The value that `term` stands for, with an axiom that it is of the type."""
        symbolic = self._value(declared, term)
        self._axiom(self._type_constraint(symbolic, declared))
        return symbolic

    def _axiom(self, fact: Term) -> None:
        self.facts.append(self.smt.forall(free_in(fact), fact))

    def assume(self, fact: Term) -> None:
        if fact is not True:
            raise Unsupported

    def positions(self, seq: SymSeq) -> SymSet:
        return self.range_set(1, seq.length) if seq.index else super().positions(seq)

    def range_set(self, low: Term, high: Term) -> SymSet:
        smt = self.smt
        if isinstance(low, int) and isinstance(high, int) and high - low < _LONGEST_LISTED:
            return sym.listed(map(sym.number, range(low, high + 1)), distinct=True)
        inside = smt.between(low, index := smt.variable("Int"), high)
        size = self.cardinalities.of((index,), inside)
        smt.add_axiom(size, smt.equal(size, self.range_sequence(low, high).length))
        return replace(sym.numbers_where(inside, index, size), distinct=True)

    def range_sequence(self, low: Term, high: Term) -> SymSeq:
        length = self.smt.range_length(low, high)
        return self.sequence(length, None, lambda index: sym.number(self.smt.plus(low, index, -1)))

    def size(self, collection: SymSet) -> Term:
        return self.smt.sum(map(self._size, self.distinct_members(collection)))

    def _size(self, member: Guarded) -> Term:
        smt, (guard, element, variables, size_hints) = self.smt, member
        if not variables:
            return smt.ite(guard, 1, 0)
        indices, handle = self.cardinalities.of(variables, guard, *size_hints), element.handle
        if variables == (handle,):
            return indices
        if handle is None:
            size = self.cardinalities.abstract(variables, guard, *element.free_variables())
        else:
            value = smt.variable(sort_of(handle))
            is_element = smt.exists(variables, smt.and_(guard, smt.equal(handle, value)))
            size = self.cardinalities.of((value,), is_element)
        smt.add_axiom(size, smt.at_most(size, indices))
        return size

    def some_element(self, collection: SymSet, context: Sequence[TermNode]) -> SymValue:
        smt = self.smt
        options = [
            self.instance(member, {v: smt.fresh(v.sort, context) for v in member.variables})
            for member in self.fresh_members(collection)
        ]
        tag = smt.fresh("Int", context)
        present = (smt.and_(smt.equal(tag, n), guard) for n, (guard, _) in enumerate(options))
        self._axiom(smt.implies(self.is_inhabited(collection), smt.any_(present)))
        return self.choose(tag, (element for _, element in options))

    def sorted_sequence(self, pairs: SymSet) -> SymSeq:
        smt, members = self.smt, list(self.fresh_members(pairs))
        if [m.variables == (m.element.field(0).handle,) for m in members] != [True]:
            raise Unsupported  # It takes one member, whose variable is the number.
        [(guard, entry, (variable,), size_hints)] = members
        length = self.cardinalities.of((variable,), guard, *size_hints)
        first, second = smt.variable("Int"), smt.variable("Int")
        key = smt.fresh(variable.sort, [*length.free, first])
        inside = smt.between(1, first, length)
        smt.add_axiom(key, smt.implies(inside, smt.substitute(guard, {variable: key})))
        rises = smt.less(key, smt.substitute(key, {first: second}))
        is_later = smt.between(smt.plus(first, 1), second, length)
        smt.add_axiom(key, smt.implies(smt.and_(inside, is_later), rises))
        return SymSeq(length, (self.substitute(entry.field(1), {variable: key}),), first)

    def deep_call(self, function: Definition, context: Sequence[TermNode]) -> sym.PartialValue:
        sort = self._sort(function.result)
        result = self._value(function.result, held := self.smt.fresh(sort, context))
        self.smt.add_axiom(held, self._type_constraint(result, function.result))
        return self.smt.fresh("Bool", context), result

    def unsupported_condition(self, context: Sequence[TermNode]) -> tuple[Term, Term]:
        true, false = (self.smt.fresh("Bool", context) for _ in range(2))
        return true, self.smt.and_(false, self.smt.not_(true))
