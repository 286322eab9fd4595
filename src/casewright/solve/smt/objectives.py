"""The optimisation objectives that make a solution small, and plain to read."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import assert_never

from casewright.core.values import Mark
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.bounded import BoundedEncoding
from casewright.solve.smt.shrinking import varied_numbers
from casewright.solve.smt.symbolic import SymRecord, SymScalar, SymSeq, SymSet, SymValue
from casewright.solve.smt.terms import Term, sort_of

_NEGATIVE_COST = 100
_MAX_OPTIMISED_SCALARS = 12


class SimplicityObjectives:
    """The terms to minimise for some inputs: their sizes, and how far their scalars stray."""

    def __init__(self, encoding: BoundedEncoding, inputs: Iterable[SymValue], varied: int) -> None:
        """Numbers keep near zero; or if `varied`, near the `varied_numbers`."""
        self.encoding, self.smt, self._varied = encoding, encoding.smt, varied
        self._targets: Iterator[int] = varied_numbers(varied)
        self._sizes: list[Term] = []
        self._scalars: list[tuple[SymScalar, Term]] = []
        """Each scalar, with the condition under which it is part of the inputs."""
        self._floors: list[Term] = []
        """The facts that keep each variable of `_distances` from being too small."""
        for value in sorted(inputs, key=lambda value: not isinstance(value, SymScalar)):
            self._visit(value, True)
        optimised = self._scalars if self.covers_scalars else []
        self._distances = [self._distance(scalar, present) for scalar, present in optimised]

    @property
    def covers_scalars(self) -> bool:
        """Whether the scalars are few enough for the solver to optimise them too."""
        return len(self._scalars) <= _MAX_OPTIMISED_SCALARS

    @property
    def terms(self) -> list[Term]:
        """The objectives, of which the first matters most."""
        return [self.smt.sum(self._sizes), self.smt.sum(self._distances)]

    def grids(self, finest: Fraction) -> Iterator[list[Term]]:
        """The facts that define `terms` and give each real few decimal places, and then more."""
        reals = [scalar.term for scalar, _ in self._scalars if sort_of(scalar.term) == "Real"]
        for step in (finest, finest / 1000) if reals else (finest,):
            steps = [self.smt.fresh("Int") for _ in reals]
            multiples = (self.smt.times(count, step) for count in steps)
            yield [*map(self.smt.equal, reals, multiples), *self._floors]

    def _visit(self, value: SymValue, present: Term) -> None:
        smt = self.smt
        match value:
            case SymScalar():
                self._scalars.append((value, present))
            case SymRecord():
                for item in value.items:
                    self._visit(item, present)
            case sym.SymUnion(options):
                for guard, option in options:
                    self._visit(option, smt.and_(present, guard))
            case SymSeq(length, items):
                text = any(item.kind == "character" for item in items)
                best_length = int(text and self._varied > 0)
                self._sizes.append(smt.ite(present, smt.distance(length, best_length), 0))
                for position, item in enumerate(items):
                    self._visit(item, smt.and_(present, smt.less(position, length)))
            case SymSet(kind, members):
                for guard, element, *_ in members:
                    weight = self.encoding.weight(element, kind)
                    self._sizes.append(smt.ite(filled := smt.and_(present, guard), weight, 0))
                    self._visit(element, filled)
            case _:
                assert_never(value)

    def _distance(self, scalar: SymScalar, present: Term) -> Term:
        """How far a scalar is from the value that is wanted for it."""
        smt = self.smt
        match scalar.kind:
            case "truth":
                return smt.ite(smt.and_(present, scalar.term), 1, 0)
            case "symbol":
                return smt.ite(present, scalar.term, 0)
            case "character":
                letter = (next(self._targets) - 1) % 26 if self._varied else 0
                return self._away(scalar.term, ord("a") + letter, present)
            case "number":
                away = self._away(scalar.term, next(self._targets) if self._varied else 0, present)
                is_negative = smt.and_(present, smt.less(scalar.term, 0))
                return smt.plus(away, smt.ite(is_negative, _NEGATIVE_COST, 0))
            case Mark():
                return 0
            case _:
                assert_never(scalar.kind)

    def _away(self, term: Term, target: int, present: Term) -> Term:
        """A variable whose least value is the distance. Unlike `abs`, it needs no case split."""
        smt = self.smt
        away = smt.fresh(sort_of(term))
        is_near = smt.between(smt.minus(target, away), term, smt.plus(target, away))
        self._floors += [smt.at_most(0, away), smt.implies(present, is_near)]
        return away
