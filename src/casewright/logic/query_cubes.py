"""A query as cubes, such that any vectors in them meet it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TypeVar

from casewright.core.formulas import Cube, Formula
from casewright.logic.goals import Point, Query
from casewright.runtime.work import spend

T = TypeVar("T")
_MOST_CUBES = 2000


class TooManyCubes(Exception):
    pass


class QueryCubes:
    """Puts formulas into disjunctive normal form. Those of one decision share the work."""

    def __init__(self) -> None:
        self._cubes: dict[tuple[Formula, bool], list[Cube]] = {}

    def of(self, query: Query) -> list[tuple[Cube, ...]]:
        """Every way to meet a query, with a cube for each case. May raise `TooManyCubes`."""
        if isinstance(query, Point):
            return [(cube,) for cube in self._where(query.formula, True)]
        firsts, seconds = self._where(query.first, True), self._where(query.second, True)
        pairs = [(first, second) for first in firsts for second in seconds]
        return _limited([kept for pair in pairs for kept in self._avoiding(pair, query.clashes)])

    def _avoiding(
        self, whole: tuple[Cube, Cube], clashes: Sequence[tuple[Formula, Formula]]
    ) -> list[tuple[Cube, Cube]]:
        """The parts of a pair of cubes in which no clash holds."""
        spend(2 + 3 * len(clashes))
        pairs, may_hold = [whole], self._may_hold
        for f, g in clashes:
            if may_hold(f, whole[0]) and may_hold(g, whole[1]):
                pairs = _limited([part for pair in pairs for part in self._parted(pair, f, g)])
        return pairs

    def _parted(
        self, pair: tuple[Cube, Cube], f: Formula, g: Formula
    ) -> Iterator[tuple[Cube, Cube]]:
        """The parts of a pair of cubes in which `f` is false in the first, or `g` in the second."""
        first, second = pair
        if self._may_hold(f, first) and self._may_hold(g, second):
            yield from ((cube, second) for cube in _products([first], self._where(f, False)))
            yield from ((first, cube) for cube in _products([second], self._where(g, False)))
        else:
            yield pair

    def _may_hold(self, formula: Formula, cube: Cube) -> bool:
        mask, bits = cube
        for other_mask, other_bits in self._where(formula, True):
            if not (bits ^ other_bits) & mask & other_mask:
                return True
        return False

    def _where(self, formula: Formula, value: bool) -> list[Cube]:
        if (cubes := self._cubes.get((formula, value))) is None:
            cubes = self._cubes[formula, value] = self._expanded(formula, value)
        return cubes

    def _expanded(self, formula: Formula, value: bool) -> list[Cube]:
        operands, where = formula.operands, self._where
        match formula.operation:
            case "atom":
                return [Cube().fixing(formula.index, value)]
            case "not":
                return where(operands[0], not value)
            case "xor":
                ways = (
                    _products(where(operands[0], v), where(operands[1], v != value))
                    for v in (True, False)
                )
                return _limited([cube for cubes in ways for cube in cubes])
        if not value:
            return _limited(
                [*dict.fromkeys(c for operand in operands for c in where(operand, False))]
            )
        mask = bits = 0  # Most operands are one cube, and those need no products.
        sums = []
        for operand in operands:
            if len(cubes := where(operand, True)) != 1:
                sums.append(cubes)
                continue
            [(its_mask, its_bits)] = cubes
            if (bits ^ its_bits) & mask & its_mask:
                return []
            mask, bits = mask | its_mask, bits | its_bits
        return reduce(_products, sorted(sums, key=len), [Cube(mask, bits)])


def _products(firsts: Sequence[Cube], seconds: Sequence[Cube]) -> list[Cube]:
    """The intersections that are not empty. A cube that one of `seconds` holds stays whole."""
    spend(len(firsts) * (2 + len(seconds)))
    cubes: dict[Cube, None] = {}
    for first in firsts:
        mask, bits = first
        parts = [Cube(mask | m, bits | b) for m, b in seconds if not (bits ^ b) & mask & m]
        cubes |= dict.fromkeys([first] if first in parts else parts)
    return _limited([*cubes])


def _limited(items: list[T]) -> list[T]:
    if len(items) > _MOST_CUBES:
        raise TooManyCubes
    return items
