"""Symbolic values: the structure of each is known, and its leaves are SMT terms.

A value whose kind depends on the inputs is a `SymUnion`, so unions and nil need no typing rules. A
`handle` is one term that stands for a whole value: equal handles mean equal values.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

from casewright.core.types import Composite
from casewright.core.values import Mark
from casewright.solve.smt.terms import Term, TermNode, free_in

SetKind = Literal["set", "map"]
_Rewrite = Callable[[Term], Term]


class _Symbolic:
    """Views of a value as the kind that it is known to be. Any other gives an arbitrary result.

    Each class has a `kind`, which equal values share. Its `map_terms` rewrites each of its terms,
    and its `free_variables` are the bound variables that it mentions and does not itself bind.
    """

    __slots__ = ()

    def variants(self) -> tuple[tuple[Term, Variant], ...]:
        """Each kind of value that this can be, with the condition under which it is."""
        return ((True, cast(Variant, self)),)

    def narrowed(self, kind: Hashable) -> SymValue:
        """The variant of this kind, or `VOID` if there is none."""
        for _, variant in self.variants():
            if variant.kind == kind:
                return variant
        return VOID

    def as_number(self) -> Term:
        return value.term if isinstance(value := self.narrowed("number"), SymScalar) else 0

    def as_truth(self) -> Term:
        return isinstance(value := self.narrowed("truth"), SymScalar) and value.term

    def as_set(self, kind: SetKind = "set") -> SymSet:
        return value if isinstance(value := self.narrowed(kind), SymSet) else SymSet(kind)

    def as_sequence(self) -> SymSeq:
        return value if isinstance(value := self.narrowed("seq"), SymSeq) else SymSeq()

    def field(self, position: int) -> SymValue:
        """A field of a record. Field 0 of a map's entry is its key, and field 1 its value."""
        return self.items[position] if isinstance(self, SymRecord) else VOID


@dataclass(frozen=True, slots=True)
class SymScalar(_Symbolic):
    """A truth value, number, enumeration's value or character as one term; or nil or a signal."""

    kind: Literal["truth", "number", "symbol", "character"] | Mark
    term: Term = 0

    @property
    def handle(self) -> Term:
        return self.term

    def map_terms(self, rewrite: _Rewrite) -> SymScalar:
        return SymScalar(self.kind, rewrite(self.term))

    def free_variables(self) -> set[TermNode]:
        return {*free_in(self.term)}


class Guarded(NamedTuple):
    """A member of a set: `element`, for each value of `variables` that meets `guard`.

    With no variables it is one slot, which is filled where the guard holds.
    """

    guard: Term
    element: SymValue
    variables: tuple[TermNode, ...] = ()
    size_hints: tuple[TermNode, ...] = ()
    """Cardinalities that may help to bound its own."""


@dataclass(frozen=True, slots=True)
class SymSet(_Symbolic):
    """A set; or a map, as a set of pairs. Elements may repeat unless it is `distinct`."""

    kind: SetKind
    members: tuple[Guarded, ...] = ()
    distinct: bool = False
    handle: Term | None = None

    def map_terms(self, rewrite: _Rewrite) -> SymSet:
        handle = self.handle and rewrite(self.handle)
        members = tuple(
            Guarded(rewrite(guard), element.map_terms(rewrite), variables, hints)
            for guard, element, variables, hints in self.members
        )
        return replace(self, members=members, handle=handle)

    def free_variables(self) -> set[TermNode]:
        inner = ((v, m) for m in self.members for v in (*free_in(m.guard), *_free(m.element)))
        return {variable for variable, member in inner if variable not in member.variables}


@dataclass(frozen=True, slots=True)
class SymSeq(_Symbolic):
    """A sequence. Its `items` are slots; or with an `index`, one item in terms of that variable."""

    length: Term = 0
    items: tuple[SymValue, ...] = ()
    index: TermNode | None = None
    handle: Term | None = None
    kind = "seq"

    def map_terms(self, rewrite: _Rewrite) -> SymSeq:
        handle = self.handle and rewrite(self.handle)
        items = tuple(item.map_terms(rewrite) for item in self.items)
        return SymSeq(rewrite(self.length), items, self.index, handle)

    def free_variables(self) -> set[TermNode]:
        return _free(*self.items) - {self.index} | {*free_in(self.length)}


@dataclass(frozen=True, slots=True)
class SymRecord(_Symbolic):
    type: Composite
    items: tuple[SymValue, ...]
    handle: Term | None = None

    @property
    def kind(self) -> Hashable:
        return self.type.layout

    def map_terms(self, rewrite: _Rewrite) -> SymRecord:
        handle = self.handle and rewrite(self.handle)
        return SymRecord(self.type, tuple(item.map_terms(rewrite) for item in self.items), handle)

    def free_variables(self) -> set[TermNode]:
        return _free(*self.items)


@dataclass(frozen=True, slots=True)
class SymUnion(_Symbolic):
    """A guarded union: the one option whose guard holds. No two are of one kind."""

    options: tuple[tuple[Term, Variant], ...] = ()
    kind = handle = None

    def variants(self) -> tuple[tuple[Term, Variant], ...]:
        return self.options

    def map_terms(self, rewrite: _Rewrite) -> SymUnion:
        return SymUnion(tuple((rewrite(g), value.map_terms(rewrite)) for g, value in self.options))

    def free_variables(self) -> set[TermNode]:
        return {v for guard, value in self.options for v in (*free_in(guard), *_free(value))}


Variant = SymScalar | SymSet | SymSeq | SymRecord
"""A symbolic value of one known kind."""
SymValue = Variant | SymUnion
PartialValue = tuple[Term, SymValue]
"""The condition under which there is a value, and the value there."""

VOID = SymUnion()
"""The union of nothing, which stands where there is no value."""
_PAIR = Composite("", (), ())


def _free(*values: SymValue) -> set[TermNode]:
    return {variable for value in values for variable in value.free_variables()}


def number(term: Term) -> SymScalar:
    return SymScalar("number", term)


def truth(term: Term) -> SymScalar:
    return SymScalar("truth", term)


def pair(key: SymValue, value: SymValue) -> SymRecord:
    return SymRecord(_PAIR, (key, value))


def listed(elements: Iterable[SymValue], kind: SetKind = "set", distinct: bool = False) -> SymSet:
    """The set or map with just these elements."""
    return SymSet(kind, tuple(Guarded(True, element) for element in elements), distinct)


def numbers_where(guard: Term, variable: TermNode, *size_hints: TermNode) -> SymSet:
    """The set of the values of `variable` that meet `guard`."""
    return SymSet("set", (Guarded(guard, number(variable), (variable,), size_hints),))
