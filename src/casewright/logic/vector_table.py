"""A list of vectors, on all of which a formula is evaluated at once.

A set of rows is an integer whose bit i stands for row i. The same table serves as a truth table to
choose cases from, and as a suite to score.
"""

import itertools
from collections.abc import Iterator, Sequence

from casewright.core.formulas import Formula, fold, lowest_bit, set_bits
from casewright.logic.goals import Pair, Point, Query
from casewright.runtime.work import spend

_MOST_COMPARED = 20_000
_FEW_ROWS = 16
"""In a table of no more rows than this, all the options for a pair are found at once and kept."""
_WORTH_COUNTING = 20
_NODE, _ROW = 0.5, 0.0001
"""The microseconds for a node of a formula, and for each row on which it is evaluated."""


class RowSets:
    """Rows, known only by the set of those in which each atom is true."""

    def __init__(self, columns: Sequence[int], size: int) -> None:
        self.all, self._columns = (1 << size) - 1, columns
        self._rows: dict[Formula, int] = {}
        self._options: dict[Pair, list[tuple[int, int]]] = {}
        self._cost, self._nodes_counted = _NODE + _ROW * size, 0

    def where(self, formula: Formula) -> int:
        """The set of rows in which `formula` holds."""
        if (rows := self._rows.get(formula) if self.all else 0) is not None:
            return rows
        try:
            rows = self._evaluate(formula)
        except RecursionError:  # Going from the leaves up suits any depth, at three times the cost.
            rows = fold(formula, lambda node, _: self._evaluate(node), self._rows)
        if (work := self._cost * (len(self._rows) - self._nodes_counted)) > _WORTH_COUNTING:
            spend(work)
            self._nodes_counted = len(self._rows)
        return rows

    def _evaluate(self, node: Formula) -> int:
        known, operation = self._rows, node.operation
        if operation == "atom":
            rows = self._columns[node.index]
        elif operation == "not":
            if (part := known.get(node.operands[0])) is None:
                part = self._evaluate(node.operands[0])
            rows = self.all ^ part
        elif len(node.operands) == 2:
            first, second = node.operands
            if (rows := known.get(first, -1)) < 0:
                rows = self._evaluate(first)
            if (part := known.get(second)) is None:
                part = self._evaluate(second)
            rows = rows & part if operation == "and" else rows ^ part
        else:
            rows = self.all
            for operand in node.operands:
                if (part := known.get(operand)) is None:
                    part = self._evaluate(operand)
                rows = rows & part if operation == "and" else rows ^ part
        known[node] = rows
        return rows

    def pair_options(self, pair: Pair, among: int = -1) -> Iterator[tuple[int, int]]:
        """Pairs of row sets such that any row of one makes `pair` with any row of the other."""
        if among != -1 or self.all >> _FEW_ROWS:
            return self._search_pair(pair, among)
        if (options := self._options.get(pair)) is None:
            options = self._options[pair] = [*self._search_pair(pair, among)]
        return iter(options)

    def _search_pair(self, pair: Pair, among: int) -> Iterator[tuple[int, int]]:
        if not (firsts := self.where(pair.first) & among):
            return
        pending, clashes = [(firsts, self.where(pair.second) & among, 0)], pair.clashes
        known, where = self._rows.get, self.where
        while pending:
            firsts, seconds, index = pending.pop()
            spend(1 + self._cost * (len(clashes) - index) / 3)
            for f, g in clashes[index:] if seconds else ():
                index += 1
                if (in_f := known(f)) is None:
                    in_f = where(f)
                if not (clashing := firsts & in_f):
                    continue
                if (in_g := known(g)) is None:
                    in_g = where(g)
                if not (barred := seconds & in_g):
                    continue
                if clashing != firsts:
                    pending.append((clashing, seconds ^ barred, index))
                    firsts ^= clashing
                elif not (seconds := seconds ^ barred):
                    break
            if seconds:
                yield firsts, seconds

    def options(self, query: Query, among: int = -1) -> Iterator[tuple[int, ...]]:
        """The ways to meet a query, each with a set of rows for each of its cases."""
        if isinstance(query, Pair):
            yield from self.pair_options(query, among)
        elif rows := self.where(query.formula) & among:
            yield (rows,)

    def rows_for(self, query: Query, among: int = -1) -> tuple[int, ...] | None:
        """The row or the two rows that meet `query`, if there are any."""
        if isinstance(query, Point):
            rows = self.where(query.formula) & among
            return (lowest_bit(rows),) if rows else None
        option = next(self.pair_options(query, among), None)
        return option and (lowest_bit(option[0]), lowest_bit(option[1]))


class VectorTable(RowSets):
    def __init__(self, vectors: Sequence[int], width: int) -> None:
        columns = [0] * width
        if vectors:
            digits = "".join(map(format, reversed(vectors), itertools.repeat(f"0{width}b")))
            columns = [int(digits[start::width], 2) for start in range(width - 1, -1, -1)]
        super().__init__(columns, len(vectors))
        self.vectors = vectors

    def vectors_for(self, query: Query) -> tuple[int, ...] | None:
        rows = self.rows_for(query)
        return rows and tuple(map(self.vectors.__getitem__, rows))

    def closest_rows_for(self, query: Query, among: int = -1) -> tuple[int, ...] | None:
        """As `rows_for`, but of several pairs the one whose vectors are most alike."""
        if isinstance(query, Point):
            return self.rows_for(query, among)
        options = self.pair_options(query, among)
        if len(first := [*itertools.islice(options, 2)]) == 1:
            [(firsts, seconds)] = first
            if firsts.bit_count() == seconds.bit_count() == 1:
                return lowest_bit(firsts), lowest_bit(seconds)
        sides = itertools.chain(first, options)
        pairs = (pair for a, b in sides for pair in itertools.product(set_bits(a), set_bits(b)))
        return min(
            itertools.islice(pairs, _MOST_COMPARED),
            key=lambda rows: (self.vectors[rows[0]] ^ self.vectors[rows[1]]).bit_count(),
            default=None,
        )
