"""Symbolic values. The outline of each is known, and its leaves are terms.

A value whose kind depends on the inputs is an `Either`, so unions and nil need no typing rules. A
`handle` is one term that stands for a whole value: equal handles mean equal values.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, assert_never

from casewright.core.types import Composite
from casewright.core.values import Mark
from casewright.solve.smt.terms import Node, Term, free_in


@dataclass(frozen=True, slots=True)
class Leaf:
    kind: Literal["truth", "number", "symbol", "character"] | Mark
    term: Term = 0


class Family(NamedTuple):
    """An element for each value of `variables` that meets `guard`. With none, it is one slot."""

    guard: Term
    element: Shape
    variables: tuple[Node, ...] = ()
    within: tuple[Node, ...] = ()
    """Sizes that may help to bound its own."""


@dataclass(frozen=True, slots=True)
class Many:
    """A set; or a map, as a set of pairs. Elements may repeat unless it is `distinct`."""

    kind: Literal["set", "map"]
    families: tuple[Family, ...] = ()
    distinct: bool = False
    handle: Term | None = None


@dataclass(frozen=True, slots=True)
class Row:
    """A sequence. Its `items` are slots; or with an `index`, one item in terms of that."""

    length: Term = 0
    items: tuple[Shape, ...] = ()
    index: Node | None = None
    handle: Term | None = None


@dataclass(frozen=True, slots=True)
class Fields:
    type: Composite
    items: tuple[Shape, ...]
    handle: Term | None = None


@dataclass(frozen=True, slots=True)
class Either:
    """The one option whose guard holds. No two are of one kind."""

    options: tuple[tuple[Term, Leaf | Many | Row | Fields], ...] = ()


Shape = Leaf | Many | Row | Fields | Either

VOID = Either()
"""Stands where there is no value."""
_PAIR = Composite("", (), ())


def number(term: Term) -> Leaf:
    return Leaf("number", term)


def truth(term: Term) -> Leaf:
    return Leaf("truth", term)


def pair(key: Shape, value: Shape) -> Fields:
    return Fields(_PAIR, (key, value))


def part(shape: Shape, at: int) -> Shape:
    """Of a pair, the key or the value."""
    return shape.items[at] if isinstance(shape, Fields) else VOID


def kind_of(shape: Leaf | Many | Row | Fields) -> Hashable:
    if isinstance(shape, Leaf | Many):
        return shape.kind
    return shape.type.layout if isinstance(shape, Fields) else "seq"


def options_of(shape: Shape) -> tuple[tuple[Term, Leaf | Many | Row | Fields], ...]:
    return shape.options if isinstance(shape, Either) else ((True, shape),)


def handle_of(shape: Shape) -> Term | None:
    if isinstance(shape, Either):
        return None
    return shape.term if isinstance(shape, Leaf) else shape.handle


def mapped(shape: Shape, change: Callable[[Term], Term]) -> Shape:
    """`shape` with each of its terms changed."""
    if isinstance(shape, Either):
        return Either(tuple((change(g), _mapped(each, change)) for g, each in shape.options))
    return _mapped(shape, change)


def _mapped(
    shape: Leaf | Many | Row | Fields, change: Callable[[Term], Term]
) -> Leaf | Many | Row | Fields:
    if isinstance(shape, Leaf):
        return Leaf(shape.kind, change(shape.term))
    handle = None if shape.handle is None else change(shape.handle)
    match shape:
        case Many():
            families = (
                family._replace(guard=change(family.guard), element=mapped(family.element, change))
                for family in shape.families
            )
            return replace(shape, families=tuple(families), handle=handle)
        case Row():
            items = tuple(mapped(item, change) for item in shape.items)
            return Row(change(shape.length), items, shape.index, handle)
        case Fields():
            return Fields(shape.type, tuple(mapped(item, change) for item in shape.items), handle)
        case _:
            assert_never(shape)


def free_of(shape: Shape) -> set[Node]:
    """The bound variables that it mentions and does not bind."""
    match shape:
        case Leaf(_, term):
            return {*free_in(term)}
        case Either(options):
            return {v for guard, each in options for v in (*free_in(guard), *free_of(each))}
        case Many(_, families):
            return {
                v
                for f in families
                for v in (*free_in(f.guard), *free_of(f.element))
                if v not in f.variables
            }
        case Row(length, items, index):
            return {v for item in items for v in free_of(item) if v is not index} | {
                *free_in(length)
            }
    return {v for item in shape.items for v in free_of(item)}
