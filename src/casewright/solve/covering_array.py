"""Covering arrays of strength two, under constraints that only an oracle knows.

Rows are built greedily, as in AETG (Cohen and others, 1997). Tabu search then does without one row
after another, as in TCA (Lin and others, 2015). Unlike TCA it is not given the forbidden tuples,
but learns them from the oracle. Effort is counted in steps, so the result is repeatable.

Levels are numbered across all factors, and a set of them is a bit set.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from casewright.core.formulas import set_bits, union
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_EFFORT = 5_000_000
"""The cells that the search may look at. It takes about two seconds."""
_CELLS_PER_QUESTION = 1500
_CELL, _CANDIDATE = 0.35, 1.0
"""The microseconds to look at a cell, and to weigh a level for a new row."""
_STEPS_PER_PAIR = 25
"""After so many steps for each pair without a smaller array, the search ends."""
_TABU_STEPS = 4
_RANDOM_MOVES = 0.001

Oracle = Callable[[Sequence[int], int | None], list[int] | frozenset[int]]
"""From some levels, and the number of a duty if the row has one: a valid row with those levels, as
one level for each factor. If it finds none: those of the levels that are to blame."""


class Duty(NamedTuple):
    """A row that is needed for another purpose, and may change as far as the oracle allows."""

    row: Sequence[int]
    barred: int = 0
    """The levels that it is known not to allow."""


def nearest_row(
    oracle: Oracle, levels: Sequence[int], duty: int | None, keep: Collection[int]
) -> list[int] | None:
    """A valid row with the levels in `keep`, and with the others unless they are to blame."""
    levels = [*levels]
    while isinstance(answer := oracle(levels, duty), frozenset):
        if not (loose := [level for level in levels if level in answer and level not in keep]):
            return None
        levels.remove(loose[-1])
    return answer


def covering_array(
    factors: Sequence[range],
    pairs: Collection[tuple[int, int]],
    duties: Sequence[Duty],
    oracle: Oracle,
    deadline: Deadline,
) -> tuple[list[list[int]], int]:
    """Few rows that have the feasible `pairs`, those of the duties first; and a bound on them.

    A pair is left out if the oracle finds no row for it, or the time runs out.
    """
    array = _Array(factors, pairs, duties, oracle)
    array.build(deadline)
    per_factors = Counter((array.factor_of[a], array.factor_of[b]) for a, b in pairs)
    bound = max(per_factors.values(), default=0)
    return array.shrunk(max(bound, len(duties)), deadline), bound


class _Array:
    """Rows by number, and for each level its partners in the wanted pairs that few rows have."""

    def __init__(
        self,
        factors: Sequence[range],
        pairs: Collection[tuple[int, int]],
        duties: Sequence[Duty],
        oracle: Oracle,
    ) -> None:
        self._factors, self._duties, self._oracle = factors, duties, oracle
        self.factor_of = [at for at, levels in enumerate(factors) for _ in levels]
        self._wanted = [0] * len(self.factor_of)
        for a, b in pairs:
            self._wanted[a] |= 1 << b
            self._wanted[b] |= 1 << a
        self._uncovered, self._once = [*self._wanted], [0] * len(self._wanted)
        self._open = dict.fromkeys((min(pair), max(pair)) for pair in pairs)
        """The uncovered pairs."""
        self._patience = _STEPS_PER_PAIR * len(pairs)
        self._rows: dict[int, list[int]] = {}
        self._masks: dict[int, int] = {}
        self._rows_with = [0] * len(self._wanted)
        self._forbidden = defaultdict[tuple[int, int | None], list[int]](list)
        """The forbidden tuples, by each of their levels and the duty that they are for."""
        self._unchecked: set[int] = set()
        self._changed_at: dict[tuple[int, int], int] = {}
        self._random, self._effort, self._step = random.Random(0), 0, 0

    def build(self, deadline: Deadline) -> None:
        for number, duty in enumerate(self._duties):
            is_free = self._open and not deadline.passed
            row = is_free and self._valid_row(self._greedy_row((), number), number, ())
            self._put(number, row or duty.row)
        while self._open and not deadline.passed:
            first = max(range(len(self._wanted)), key=self._need)
            second = max(set_bits(self._uncovered[first]), key=self._need)
            number, pair = len(self._rows), (first, second)
            if row := self._valid_row(self._greedy_row(pair, number), number, pair):
                self._put(number, row)
            else:
                self._give_up(first, second)

    def shrunk(self, least: int, deadline: Deadline) -> list[list[int]]:
        """The smallest valid array that the search comes across."""
        best, self._effort = [[*row] for row in self._rows.values()], 0
        while len(best) > least and not self._open:
            spare = (number for number in self._rows if self._duty(number) is None)
            self._remove(min(spare, key=self._sole_pairs))
            if not self._cover_again(deadline):
                break
            best = [[*row] for row in self._rows.values()]
        return best

    def _cover_again(self, deadline: Deadline) -> bool:
        """Changes cells until valid rows have every pair again. Returns whether they do."""
        last = self._step + self._patience
        while self._open or self._unchecked:
            if self._step > last or self._effort > _EFFORT or deadline.passed:
                return False
            if self._open:
                self._cover(*self._random.choice([*self._open]))
            else:
                number = self._unchecked.pop()
                if not (row := self._valid_row(self._rows[number], number, ())):
                    return False
                self._set_row(number, row)
        return True

    def _cover(self, a: int, b: int) -> None:
        """One step: the change of one cell that gives a row this pair, and loses the fewest."""
        self._step += 1
        spend(5 + len(self._open) / 100)
        best, moves = -len(self._wanted), list[tuple[int, int]]()
        for has, lacks in ((a, b), (b, a)):
            factor, uncovered = self.factor_of[lacks], self._uncovered[lacks]
            self._look_at(self._rows_with[has].bit_count())
            for number in set_bits(self._rows_with[has]):
                old, mask = self._rows[number][factor], self._masks[number]
                gain = (uncovered & mask).bit_count() - (self._once[old] & mask).bit_count()
                if (
                    gain >= best
                    and self._changed_at.get((number, factor), 0) <= self._step
                    and self._allows(mask ^ 1 << old, lacks, number)
                ):
                    moves = moves if gain == best else []
                    best = gain
                    moves.append((number, lacks))
        if moves and self._random.random() > _RANDOM_MOVES:
            self._set(*self._random.choice(moves))
        else:
            self._force(self._random.choice([*self._rows]), a, b)

    def _force(self, number: int, a: int, b: int) -> None:
        """Gives a row a pair, with whatever other changes that takes."""
        self._look_at(len(self._factors))
        if not (self._allows(0, a, number) and self._allows(1 << a, b, number)):
            return
        row = [*self._rows[number]]
        row[self.factor_of[a]], row[self.factor_of[b]] = a, b
        mask = _as_set(row)
        if self._allows(mask, a, number) and self._allows(mask, b, number):
            self._set(number, a)
            self._set(number, b)
        elif valid := self._valid_row(row, number, (a, b)):
            self._set_row(number, valid)

    def _greedy_row(self, start: Sequence[int], number: int) -> list[int]:
        """Levels that have many uncovered pairs. A factor is left out if none of its own fits."""
        chosen, mask = {self.factor_of[level]: level for level in start}, _as_set(start)
        others = [at for at in range(len(self._factors)) if at not in chosen]
        self._random.shuffle(others)
        spend(2 * _CANDIDATE * len(self._wanted))

        def worth(level: int) -> tuple[int, int]:
            return (self._uncovered[level] & mask).bit_count(), self._need(level)

        for at in others * 2:  # The second time, each choice knows all the others.
            mask &= ~(1 << chosen.pop(at)) if at in chosen else -1
            if able := [level for level in self._factors[at] if self._allows(mask, level, number)]:
                chosen[at] = max(able, key=worth)
                mask |= 1 << chosen[at]
        return [*chosen.values()]

    def _look_at(self, cells: int) -> None:
        self._effort += cells
        spend(_CELL * cells)

    def _need(self, level: int) -> int:
        return self._uncovered[level].bit_count()

    def _sole_pairs(self, number: int) -> int:
        mask = self._masks[number]
        return sum((self._once[level] & mask).bit_count() for level in self._rows[number])

    def _duty(self, number: int) -> int | None:
        return number if number < len(self._duties) else None

    def _allows(self, others: int, level: int, number: int) -> bool:
        """Whether a level can join others in a row, as far as is known."""
        tuples, mask = self._forbidden.get((level, None), ()), others | 1 << level
        if number < len(self._duties):
            if self._duties[number].barred >> level & 1:
                return False
            tuples = [*tuples, *self._forbidden.get((level, number), ())]
        return not tuples or all(each & mask != each for each in tuples)

    def _valid_row(
        self, levels: Sequence[int], number: int, keep: Collection[int]
    ) -> list[int] | None:
        return nearest_row(self._ask, levels, self._duty(number), keep)

    def _ask(self, levels: Sequence[int], duty: int | None) -> list[int] | frozenset[int]:
        self._effort += _CELLS_PER_QUESTION
        if isinstance(answer := self._oracle(levels, duty), frozenset):
            for level in answer:
                if _as_set(answer) not in (known := self._forbidden[level, duty]):
                    known.append(_as_set(answer))
        return answer

    def _put(self, number: int, row: Sequence[int]) -> None:
        self._rows[number], self._masks[number] = [*row], _as_set(row)
        spend(_CELL * len(row) ** 2 / 2)
        for at, level in enumerate(row):
            self._rows_with[level] |= 1 << number
            self._recount(level, row[:at])

    def _remove(self, number: int) -> None:
        row = self._rows.pop(number)
        spend(_CELL * len(row) * (len(row) + len(self._rows)) / 2)
        for at, level in enumerate(row):
            self._rows_with[level] ^= 1 << number
            self._recount(level, row[at + 1 :])

    def _set_row(self, number: int, valid: Sequence[int]) -> None:
        for level in valid:
            self._set(number, level)
        self._unchecked.discard(number)

    def _set(self, number: int, level: int) -> None:
        row, factor = self._rows[number], self.factor_of[level]
        if (old := row[factor]) != level:
            row[factor] = level
            self._masks[number] ^= 1 << old | 1 << level
            for changed in (old, level):
                self._rows_with[changed] ^= 1 << number
                self._recount(changed, row)
            self._unchecked.add(number)
            self._changed_at[number, factor] = self._step + _TABU_STEPS
            self._look_at(2 * len(row))

    def _recount(self, level: int, others: Iterable[int]) -> None:
        """Brings up to date whether each pair of `level` is in no row, or in just one."""
        rows_with, once, uncovered = self._rows_with, self._once, self._uncovered
        own, wanted, bit = rows_with[level], self._wanted[level], 1 << level
        few = once[level] | uncovered[level]
        for other in others:
            count = (own & rows_with[other]).bit_count()
            if (count > 1 and not few >> other & 1) or not wanted >> other & 1:
                continue
            if (count == 1) != once[other] >> level & 1:
                once[level] ^= 1 << other
                once[other] ^= bit
            if (count == 0) != uncovered[other] >> level & 1:
                uncovered[level] ^= 1 << other
                uncovered[other] ^= bit
                pair = (level, other) if level < other else (other, level)
                if count:
                    del self._open[pair]
                else:
                    self._open[pair] = None

    def _give_up(self, a: int, b: int) -> None:
        for partners in (self._wanted, self._uncovered):
            partners[a] ^= 1 << b
            partners[b] ^= 1 << a
        del self._open[min(a, b), max(a, b)]


def _as_set(levels: Iterable[int]) -> int:
    return union(1 << level for level in levels)
