"""Solves the `xor` gates of an equation by Gauss-Jordan elimination over GF(2).

A SAT solver needs exponential time to give a CRC a chosen value. After elimination each bit of the
equation has an operand of its own, which propagation sets.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from casewright.solve.circuits.gates import FALSE, TRUE, Circuit

_LEAST_OVERLAP = 2
"""Elimination pays if an operand is in more than so many bits of the equation, on average."""


class ParityEquations:
    """A row is a set of operands, as the bits of an integer. Its lowest bit stands for `TRUE`."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._operands = [TRUE]
        self._rows = {TRUE: 1}

    def all_false(self, literals: Sequence[int]) -> int:
        """The literal that says that none of these holds."""
        circuit, rows = self._circuit, [self._row(each) for each in dict.fromkeys(literals)]
        operands = [row >> 1 for row in rows]
        if sum(map(int.bit_count, operands)) > _LEAST_OVERLAP * reduce(or_, operands).bit_count():
            literals = [reduce(circuit.xor, self._members(row), FALSE) for row in _reduced(rows)]
        return -circuit.any_(literals)

    def _row(self, literal: int) -> int:
        if (number := abs(literal)) not in self._rows:
            match self._circuit.gates[number]:
                case "xor", a, b:
                    self._rows[number] = self._row(a) ^ self._row(b)
                case _:
                    self._rows[number] = 1 << len(self._operands)
                    self._operands.append(number)
        return self._rows[number] ^ (literal < 0)

    def _members(self, row: int) -> Iterator[int]:
        while row:
            yield self._operands[(row & -row).bit_length() - 1]
            row &= row - 1


def _reduced(rows: Sequence[int]) -> list[int]:
    """Rows with the same solutions, of which none has the highest bit of another."""
    basis: list[int] = []
    for row in rows:
        for other in basis:
            row = min(row, row ^ other)
        if row:
            basis = [*(min(other, other ^ row) for other in basis), row]
    return basis
