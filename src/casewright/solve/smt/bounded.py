"""The bounded encoding, which finds values: a collection is a length and a fixed number of slots.

It cannot see larger collections, so its `unsat` proves something only while it is `exact`.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from string import ascii_lowercase
from typing import assert_never

from casewright.core import types
from casewright.core.domains import every_value
from casewright.core.expressions import Apply, Compare, Const, Definition, Expr, Var
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.encoding import SmtEncoding
from casewright.solve.smt.symbolic import Guarded, SymRecord, SymScalar, SymSeq, SymSet, SymValue
from casewright.solve.smt.terms import Term, TermBuilder, TermNode, Unsupported, free_in, sort_of

_LONGEST_RANGE = 2000
_LONGEST_RUN = 10_000
_SAMPLE_OF_ANYTHING = types.OneOf((types.Number(), types.Boolean(), types.SeqOf(types.Char())))


@dataclass(frozen=True, slots=True)
class SizeBound:
    """The number of slots in a collection, and in one that is inside another."""

    outer: int
    inner: int
    runs: bool = False
    """Whether an integer in a set or among a map's keys stands for a run of them.

    Only `card` sees the difference, so what is found is a guess, to be replayed. But a few slots
    then stand for the regions of a Venn diagram, of any size.
    """

    @property
    def is_small(self) -> bool:
        return max(self.outer, self.inner) <= 4 and not self.runs


class BoundedEncoding(SmtEncoding):
    """Represents each collection by as many slots as a `SizeBound` allows."""

    def __init__(self, smt: TermBuilder, bound: SizeBound, texts: Sequence[str]) -> None:
        """Strings get enough slots for `texts`, and may have their characters."""
        super().__init__(smt)
        self.bound, self.max_recursion = bound, bound.outer + 2
        self.exact = not bound.runs
        """Whether nothing is lost but the inputs that `overflows` describe."""
        self.overflows: list[Expr] = []
        self.nested = False
        """Whether some collection lies inside another value, and so has the inner bound."""
        self._spare_letters = max(map(len, texts), default=0)
        self._letters = sorted(map(ord, set("".join(texts)) - set(ascii_lowercase)))
        self._run_length = smt.function(["Int"], "Int")
        self._starts: list[tuple[Term, Term]] = []
        self._typed: dict[int, tuple[SymValue, types.Type]] = {}
        """Each input and part of one, by its identity, with the type that `facts` give it."""

    def input_value(self, name: str, declared: types.Type) -> SymValue:
        return self._fresh(declared, Var(name))

    def conforms(self, value: SymValue, declared: types.Type) -> Term:
        if (typed := self._typed.get(id(value))) and typed[1] == types.unnamed(declared):
            return True
        return super().conforms(value, declared)

    def _fresh(self, declared: types.Type, expr: Expr | None = None) -> SymValue:
        """A new value of the type. `expr` names it, unless it is inside a collection or a union."""
        value = self._new_value(declared, expr)
        self._typed[id(value)] = value, types.unnamed(declared)
        return value

    def _new_value(self, declared: types.Type, expr: Expr | None) -> SymValue:
        smt = self.smt
        match declared:
            case types.Named(_, base):
                return self._fresh(base, expr)
            case types.Singleton(mark):
                return SymScalar(mark)
            case types.Boolean():
                return sym.truth(smt.fresh("Bool"))
            case types.Number(integral):
                scalar = sym.number(smt.fresh("Int" if integral else "Real"))
            case types.Enumeration(values):
                term = smt.fresh("Real" if Fraction in map(type, values) else "Int")
                scalar = SymScalar("number" if declared.numeric else "symbol", term)
            case types.Char():
                self.exact, code = False, smt.fresh("Int")
                first, last = map(ord, "az" if self.bound.is_small else " ~")
                others = (smt.equal(code, letter) for letter in self._letters)
                self.facts.append(smt.or_(smt.between(first, code, last), *others))
                return SymScalar("character", code)
            case types.Composite(_, _, parts):
                fields = (
                    self._fresh(field, expr and Apply("field", (expr,), (declared, index)))
                    for index, field in enumerate(parts)
                )
                return SymRecord(declared, tuple(fields))
            case types.OneOf(variants):
                return self.choose(smt.fresh("Int"), map(self._fresh, variants))
            case types.SeqOf(element):
                spare = self._spare_letters if types.unnamed(element) == types.Char() else 0
                length, count = self._length(expr and Apply("len", (expr,)), spare)
                return SymSeq(length, tuple(self._fresh(element) for _ in range(count)))
            case types.SetOf(element):
                return SymSet("set", tuple(self._key_slots(element, expr)), distinct=True)
            case types.MapOf(keys, values):
                slots = self._key_slots(keys, expr and Apply("dom", (expr,)))
                entries = (Guarded(g, sym.pair(key, self._fresh(values))) for g, key, *_ in slots)
                return SymSet("map", tuple(entries), distinct=True)
            case types.Anything() | types.String():
                self.exact = False
                return self._fresh(_SAMPLE_OF_ANYTHING)
            case _:
                assert_never(declared)
        self.facts.append(self.conforms(scalar, declared))
        return scalar

    def _length(self, size: Expr | None, spare: int = 0) -> tuple[TermNode, int]:
        """A new collection's length and number of slots. `size` names that length, if given."""
        count = (self.bound.outer if size else self.bound.inner) + spare
        if size:
            self.overflows.append(Compare(">", size, Const(count)))
        else:
            self.exact, self.nested = False, True
        self.facts.append(self.smt.between(0, length := self.smt.fresh("Int"), count))
        return length, count

    def _key_slots(self, element: types.Type, expr: Expr | None) -> list[Guarded]:
        """The slots for the distinct elements of a new set, or the keys of a new map."""
        smt = self.smt
        if (values := every_value(element)) is not None:
            return [Guarded(smt.fresh("Bool"), self.constant(value)) for value in values]
        length, count = self._length(expr and Apply("card", (expr,)))
        slots = [Guarded(smt.less(index, length), self._fresh(element)) for index in range(count)]
        ordered = isinstance(types.unnamed(element), types.Number)  # That breaks the symmetry.

        def differ(a: SymValue, b: SymValue) -> Term:
            return smt.less(a.as_number(), b.as_number()) if ordered else smt.not_(self.equal(a, b))

        pairs = itertools.pairwise(slots) if ordered else itertools.combinations(slots, 2)
        distinct = (smt.implies(b.guard, differ(a.element, b.element)) for a, b in pairs)
        self.facts.append(smt.all_(distinct))
        for slot in slots if self.bound.runs else ():
            self._start_run(slot)
        return slots

    def _start_run(self, slot: Guarded) -> None:
        """Let the slot stand for a run of integers, which overlaps no other run."""
        smt = self.smt
        if (start := _first_integer(slot.element)) is None:
            return
        self.facts.append(smt.between(1, self._run_length(start), _LONGEST_RUN))
        for guard, other in self._starts:
            orders = (start, other), (other, start)
            clear = [smt.at_most(smt.plus(a, self._run_length(a)), b) for a, b in orders]
            both = smt.and_(guard, slot.guard)
            self.facts.append(smt.implies(both, smt.or_(smt.equal(start, other), *clear)))
        self._starts.append((slot.guard, start))

    def weight(self, element: SymValue, kind: sym.SetKind = "set") -> Term:
        """How many elements of a set, or entries of a map, one slot stands for."""
        key = element if kind == "set" else element.field(0)
        start = _first_integer(key) if self.bound.runs else None
        return 1 if start is None else self._run_length(start)

    def assume(self, fact: Term) -> None:
        if fact is not True:
            self.exact = False
            assumed = self.smt.implies(self.smt.all_(self.path), fact)
            self.assumed.append(self.smt.forall(free_in(assumed), assumed))

    def range_sequence(self, low: Term, high: Term) -> SymSeq:
        length = self.smt.range_length(low, high)
        count = self.bound.outer + 1 + self._spare_letters
        count = length if isinstance(length, int) and length <= _LONGEST_RANGE else count
        self.assume(self.smt.at_most(length, count))
        return self.sequence(length, count, lambda index: sym.number(self.smt.plus(low, index, -1)))

    def range_set(self, low: Term, high: Term) -> SymSet:
        return SymSet("set", self.elements(self.range_sequence(low, high)).members, distinct=True)

    def size(self, collection: SymSet) -> Term:
        if any(member.variables for member in collection.members):
            raise Unsupported
        weights = [(m.guard, self.weight(m.element)) for m in self.distinct_members(collection)]
        for _, weight in weights if self.bound.runs else ():
            if isinstance(weight, TermNode):
                self.smt.add_axiom(weight, self.smt.at_most(1, weight))
        return self.smt.sum(self.smt.ite(guard, weight, 0) for guard, weight in weights)

    def some_element(self, collection: SymSet, context: Sequence[TermNode]) -> SymValue:
        """The least number, or else the first slot. A proof must hold for any choice."""
        self.exact, smt = False, self.smt
        chosen: SymValue = sym.VOID
        any_yet: Term = False
        for guard, element, *_ in self.fresh_members(collection):
            numbers = element.kind == chosen.kind == "number"
            less = numbers and smt.less(element.as_number(), chosen.as_number())
            chosen = self.merge(smt.and_(guard, smt.or_(smt.not_(any_yet), less)), element, chosen)
            any_yet = smt.or_(any_yet, guard)
        return chosen

    def sorted_sequence(self, pairs: SymSet) -> SymSeq:
        smt, entries = self.smt, list(self.fresh_members(pairs))
        unique = self.distinct_members(self.keys(SymSet("map", tuple(entries), pairs.distinct)))
        keys = [(slot.guard, slot.element.as_number()) for slot in unique]
        ranks = [smt.count(smt.and_(g, smt.at_most(k, key)) for g, k in keys) for _, key in keys]

        def item(position: Term) -> SymValue:
            chosen: SymValue = sym.VOID
            for entry, rank in zip(entries, ranks, strict=True):
                is_here = smt.and_(entry.guard, smt.equal(rank, position))
                chosen = self.merge(is_here, entry.element.field(1), chosen)
            return chosen

        return self.sequence(smt.count(guard for guard, _ in keys), len(keys), item)

    def deep_call(self, function: Definition, context: Sequence[TermNode]) -> sym.PartialValue:
        self.assume(False)
        return False, sym.VOID

    def unsupported_condition(self, context: Sequence[TermNode]) -> tuple[Term, Term]:
        raise Unsupported


def _first_integer(element: SymValue) -> Term | None:
    """The element if it is an integer, or else its first field if that is one."""
    if isinstance(element, SymRecord):
        return _first_integer(element.items[0]) if element.items else None
    is_integer = element.kind == "number" and sort_of(element.as_number()) == "Int"
    return element.handle if is_integer else None
