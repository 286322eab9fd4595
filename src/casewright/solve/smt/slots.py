"""The encoding that finds values: each collection is a length and a fixed number of slots.

It cannot see larger collections, so its `unsat` proves something only while it is `exact`.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from casewright.core import types
from casewright.core.domains import every_value
from casewright.core.expressions import Apply, Compare, Const, Definition, Expr, Var
from casewright.core.values import (
    Character,
    MapValue,
    Mark,
    Record,
    SeqValue,
    SetValue,
    Value,
    is_number,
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
    number,
    options_of,
    pair,
    part,
    truth,
)
from casewright.solve.smt.terms import Node, Term, Terms, free_in, sort_of
from casewright.solve.smt.universe import Universe, Unsupported

Model = Callable[[Term], bool | int | Fraction]

_LONGEST_RANGE = 2000
_LONGEST_RUN = 10_000
_SOME_OF_ANYTHING = types.OneOf((types.Number(), types.Boolean(), types.SeqOf(types.Char())))


@dataclass(frozen=True, slots=True)
class Room:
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


class Slots(Universe):
    def __init__(self, terms: Terms, room: Room, texts: Sequence[str]) -> None:
        """Strings get room for `texts`, and may have their characters."""
        super().__init__(terms)
        self.room, self.recursion = room, room.outer + 2
        self.exact = not room.runs
        """Whether nothing is lost but the inputs that `overflows` describe."""
        self.overflows: list[Expr] = []
        self.nested = False
        self._spare_letters = max(map(len, texts), default=0)
        self._letters = sorted(
            {ord(each) for each in "".join(texts)} - {*range(ord("a"), ord("z") + 1)}
        )
        self._run = terms.function(["Int"], "Int")
        self._starts: list[tuple[Term, Term]] = []

    def variable(self, name: str, declared: types.Type) -> Shape:
        return self._fresh(declared, Var(name))

    def _fresh(self, declared: types.Type, whole: Expr | None) -> Shape:
        """`whole` names the value, unless it is inside a collection or a union."""
        t = self.t
        match declared := types.unnamed(declared):
            case types.Only(mark):
                return Leaf(mark)
            case types.Boolean():
                return truth(t.unknown("Bool"))
            case types.Number(integral):
                return self._typed(number(t.unknown("Int" if integral else "Real")), declared)
            case types.Enumeration(values):
                term = t.unknown("Real" if Fraction in map(type, values) else "Int")
                return self._typed(Leaf("number" if declared.numeric else "symbol", term), declared)
            case types.Char():
                self.exact, code = False, t.unknown("Int")
                first, last = map(ord, "az" if self.room.is_small else " ~")
                others = (t.equal(code, each) for each in self._letters)
                self.facts.append(t.or_(t.between(first, code, last), *others))
                return Leaf("character", code)
            case types.Composite(_, _, parts):
                fields = (
                    self._fresh(each, whole and Apply("field", (whole,), (declared, at)))
                    for at, each in enumerate(parts)
                )
                return Fields(declared, tuple(fields))
            case types.OneOf(members):
                tag = t.unknown("Int")
                either: Shape = VOID
                for at, each in enumerate(members):
                    option = self._fresh(each, None)
                    either = self.merge(t.equal(tag, at), option, either)
                return either
            case types.SeqOf(element):
                spare = self._spare_letters if types.unnamed(element) == types.Char() else 0
                length, count = self._length(whole and Apply("len", (whole,)), spare)
                return Row(length, tuple(self._fresh(element, None) for _ in range(count)))
            case types.SetOf(element):
                return Many("set", tuple(self._members(element, whole)), distinct=True)
            case types.MapOf(keys, values):
                slots = self._members(keys, whole and Apply("dom", (whole,)))
                entries = (
                    Family(s.guard, pair(s.element, self._fresh(values, None))) for s in slots
                )
                return Many("map", tuple(entries), distinct=True)
        self.exact = False
        return self._fresh(_SOME_OF_ANYTHING, None)

    def _typed(self, leaf: Leaf, declared: types.Type) -> Leaf:
        """`leaf`, which is from now on asserted to be of the type."""
        self.facts.append(self.conforms(leaf, declared))
        return leaf

    def _length(self, size: Expr | None, spare: int = 0) -> tuple[Node, int]:
        count = (self.room.outer if size else self.room.inner) + spare
        if size:
            self.overflows.append(Compare(">", size, Const(count)))
        else:
            self.exact, self.nested = False, True
        self.facts.append(self.t.between(0, length := self.t.unknown("Int"), count))
        return length, count

    def _members(self, element: types.Type, whole: Expr | None) -> list[Family]:
        t = self.t
        if (values := every_value(element)) is not None:
            return [Family(t.unknown("Bool"), self.constant(value)) for value in values]
        length, count = self._length(whole and Apply("card", (whole,)))
        slots = [Family(t.less(at, length), self._fresh(element, None)) for at in range(count)]
        if isinstance(types.unnamed(element), types.Number):  # In order, which spares the solver.
            apart = (
                t.implies(b.guard, t.less(self.term(a.element), self.term(b.element)))
                for a, b in itertools.pairwise(slots)
            )
        else:
            apart = (
                t.implies(b.guard, t.not_(self.same(a.element, b.element)))
                for a, b in itertools.combinations(slots, 2)
            )
        self.facts.append(t.all_(apart))
        for slot in slots if self.room.runs else ():
            self._start_run(slot)
        return slots

    def _start_run(self, slot: Family) -> None:
        t = self.t
        if (start := _first_integer(slot.element)) is None:
            return
        self.facts.append(t.between(1, self._run(start), _LONGEST_RUN))
        for guard, other in self._starts:
            clear = [
                t.at_most(t.plus(a, self._run(a)), b) for a, b in ((start, other), (other, start))
            ]
            self.facts.append(
                t.implies(t.and_(guard, slot.guard), t.or_(t.equal(start, other), *clear))
            )
        self._starts.append((slot.guard, start))

    def weight(self, element: Shape) -> Term:
        """How many elements one slot stands for."""
        start = _first_integer(element) if self.room.runs else None
        return 1 if start is None else self._run(start)

    def assume(self, fact: Term) -> None:
        if fact is not True:
            self.exact = False
            assumed = self.t.implies(self.path, fact)
            self.assumed.append(self.t.forall(free_in(assumed), assumed))

    def integer_row(self, low: Term, high: Term) -> Row:
        t = self.t
        length = t.larger(t.plus(t.minus(high, low), 1), 0)
        fixed = not isinstance(length, Node) and length <= _LONGEST_RANGE
        count = length if fixed else self.room.outer + 1 + self._spare_letters
        assert isinstance(count, int)
        self.assume(t.at_most(length, count))
        return self.row(length, count, lambda at: number(t.plus(low, at, -1)))

    def integers(self, low: Term, high: Term) -> Many:
        return Many("set", self.elements(self.integer_row(low, high)).families, distinct=True)

    def size(self, many: Many) -> Term:
        if any(family.variables for family in many.families):
            raise Unsupported
        weights = [(each.guard, self.weight(each.element)) for each in self.firsts(many)]
        for _, weight in weights if self.room.runs else ():
            if isinstance(weight, Node):
                self.t.note(weight, self.t.at_most(1, weight))
        return self.t.sum(self.t.ite(guard, weight, 0) for guard, weight in weights)

    def choice(self, many: Many, context: Sequence[Node]) -> Shape:
        """The least number, or else the first slot. A proof must hold for any choice."""
        self.exact, t = False, self.t
        chosen: Shape = VOID
        found: Term = False
        for guard, element, *_ in self.opened(many):
            numbers = all(isinstance(e, Leaf) and e.kind == "number" for e in (element, chosen))
            less = numbers and t.less(self.term(element), self.term(chosen))
            chosen = self.merge(t.and_(guard, t.or_(t.not_(found), less)), element, chosen)
            found = t.or_(found, guard)
        return chosen

    def ordered(self, pairs: Many) -> Row:
        t, entries = self.t, list(self.opened(pairs))
        firsts = self.firsts(self.keys(Many("map", tuple(entries), pairs.distinct)))
        keys = [(each.guard, self.term(each.element)) for each in firsts]
        ranks = [
            t.sum(t.ite(t.and_(g, t.at_most(k, key)), 1, 0) for g, k in keys) for _, key in keys
        ]

        def item(at: Term) -> Shape:
            found: Shape = VOID
            for entry, rank in zip(entries, ranks, strict=True):
                here = t.and_(entry.guard, t.equal(rank, at))
                found = self.merge(here, part(entry.element, 1), found)
            return found

        return self.row(t.sum(t.ite(guard, 1, 0) for guard, _ in keys), len(keys), item)

    def beyond(self, function: Definition, context: Sequence[Node]) -> tuple[Term, Shape]:
        self.assume(False)
        return False, VOID

    def opaque(self, context: Sequence[Node]) -> tuple[Term, Term]:
        raise Unsupported

    def value(self, shape: Shape, model: Model) -> Value:
        """What `shape` is in a model, which is asked about `terms_of(shape)`."""
        match next(each for guard, each in options_of(shape) if model(guard)):
            case Leaf("truth" | "number", term):
                return model(term)
            case Leaf("symbol", term):
                return [*self.symbols][int(model(term))]
            case Leaf("character", term):
                return Character(int(model(term)))
            case Leaf(kind):
                return Mark(kind)
            case Fields(composite, items):
                return composite.make(self.value(item, model) for item in items)
            case Row(length, items):
                return SeqValue(self.value(item, model) for item in items[: int(model(length))])
            case Many(kind, families):
                present = [family.element for family in families if model(family.guard)]
        if kind == "set":
            return SetValue(value for each in present for value in self._run_of(each, model))
        return MapValue(
            (key, self.value(part(each, 1), model))
            for each in present
            for key in self._run_of(part(each, 0), model)
        )

    def _run_of(self, element: Shape, model: Model) -> Iterator[Value]:
        first = self.value(element, model)
        return (_shifted(first, by) for by in range(int(model(self.weight(element)))))

    def terms_of(self, shape: Shape) -> Iterator[Term]:
        match shape:
            case Leaf(_, term):
                yield term
            case Either(options):
                for guard, each in options:
                    yield from (guard, *self.terms_of(each))
            case Many(kind, families):
                for guard, element, *_ in families:
                    weight = self.weight(element if kind == "set" else part(element, 0))
                    yield from (guard, weight, *self.terms_of(element))
            case Row() | Fields():
                yield from [shape.length] if isinstance(shape, Row) else []
                yield from (term for item in shape.items for term in self.terms_of(item))


def _first_integer(element: Shape) -> Term | None:
    """The element if it is an integer, or else its first field if that is one."""
    if isinstance(element, Fields):
        return _first_integer(element.items[0]) if element.items else None
    whole = (
        isinstance(element, Leaf) and element.kind == "number" and sort_of(element.term) == "Int"
    )
    return element.term if whole and isinstance(element, Leaf) else None


def _shifted(value: Value, by: int) -> Value:
    if isinstance(value, Record) and by:
        return Record(value.name, value.fields, (_shifted(value.items[0], by), *value.items[1:]))
    return value + by if is_number(value) else value
