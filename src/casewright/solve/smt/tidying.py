"""Objectives that make a solution small, and plain to read."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from casewright.solve.smt.polishing import marks
from casewright.solve.smt.shapes import Either, Fields, Leaf, Many, Row, Shape, part
from casewright.solve.smt.slots import Slots
from casewright.solve.smt.terms import Term, sort_of

_NEGATIVE_COST = 100
_MOST_PLACED = 12


class Tidiness:
    def __init__(self, slots: Slots, shapes: Iterable[Shape], *, varied: int) -> None:
        """Numbers keep near zero; or if `varied`, near the `marks`."""
        self._slots, self.t, self._varied = slots, slots.t, varied
        self._marks: Iterator[int] = marks(varied)
        self._sizes: list[Term] = []
        self._distances: list[Term] = []
        self._reals: list[Term] = []
        shapes = sorted(shapes, key=lambda each: not isinstance(each, Leaf))
        for shape in shapes:
            self._visit(shape, True)

    @property
    def is_whole(self) -> bool:
        """Whether the leaves are few enough for the solver to place them too."""
        return len(self._distances) <= _MOST_PLACED

    @property
    def objectives(self) -> list[Term]:
        """The first matters most."""
        return [self.t.sum(self._sizes), self.t.sum(self._distances if self.is_whole else ())]

    def grids(self, finest: Fraction) -> Iterator[list[Term]]:
        """Facts that give each real few decimal places, and then more."""
        for step in (finest, finest / 1000) if self._reals else (finest,):
            steps = [self.t.unknown("Int") for _ in self._reals]
            yield [
                self.t.equal(r, self.t.times(n, step))
                for r, n in zip(self._reals, steps, strict=True)
            ]

    def _visit(self, shape: Shape, present: Term) -> None:
        t = self.t
        match shape:
            case Leaf():
                self._distances.append(t.ite(present, self._distance(shape), 0))
            case Fields():
                for item in shape.items:
                    self._visit(item, present)
            case Either(options):
                for guard, option in options:
                    self._visit(option, t.and_(present, guard))
            case Row(length, items):
                text = any(isinstance(item, Leaf) and item.kind == "character" for item in items)
                self._sizes.append(
                    t.ite(present, t.distance(length, int(text and self._varied > 0)), 0)
                )
                for at, each in enumerate(items):
                    self._visit(each, t.and_(present, t.less(at, length)))
            case Many(kind, families):
                for guard, element, *_ in families:
                    weight = self._slots.weight(element if kind == "set" else part(element, 0))
                    self._sizes.append(t.ite(there := t.and_(present, guard), weight, 0))
                    self._visit(element, there)

    def _distance(self, leaf: Leaf) -> Term:
        t = self.t
        match leaf.kind:
            case "truth":
                return t.ite(leaf.term, 1, 0)
            case "symbol":
                return leaf.term
            case "character":
                return t.distance(
                    leaf.term, ord("a") + bool(self._varied) * ((next(self._marks) - 1) % 26)
                )
            case "number":
                self._reals += [leaf.term] * (sort_of(leaf.term) == "Real")
                away = t.distance(leaf.term, next(self._marks) if self._varied else 0)
                return t.plus(away, t.ite(t.less(leaf.term, 0), _NEGATIVE_COST, 0))
        return 0
