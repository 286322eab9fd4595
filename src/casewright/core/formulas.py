"""Propositional formulas over numbered atoms: the language in which criteria state their demands.

A *vector* gives every atom a truth value, as an integer whose bit i is atom i. A *cube* fixes only
some of them.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Literal, NamedTuple, TypeVar, assert_never

T = TypeVar("T")
FormulaKind = Literal["atom", "not", "and", "xor"]


class Formula:
    """A node of a formula's graph, shared by identity. Build with `atom`, `&`, `|`, `^` and `~`."""

    __slots__ = ("index", "operands", "operation")

    def __init__(
        self, operation: FormulaKind, operands: tuple[Formula, ...] = (), index: int = -1
    ) -> None:
        self.operation, self.operands, self.index = operation, operands, index

    def __invert__(self) -> Formula:
        if self is ALWAYS:
            return NEVER
        return self.operands[0] if self.operation == "not" else Formula("not", (self,))

    def __and__(self, other: Formula) -> Formula:
        if self is ALWAYS or other is NEVER:
            return other
        return self if other is ALWAYS or self is NEVER else Formula("and", (self, other))

    def __or__(self, other: Formula) -> Formula:
        return ~(~self & ~other)

    def __xor__(self, other: Formula) -> Formula:
        if self.operation == "xor" and self.operands[0] is other:
            return self.operands[1]
        return Formula("xor", (self, other))

    def equals(self, value: bool) -> Formula:
        """The formula if `value` is true, and else its negation."""
        return self if value else ~self


ALWAYS = Formula("and")
NEVER = Formula("not", (ALWAYS,))


def atom(index: int) -> Formula:
    return Formula("atom", index=index)


def all_of(formulas: Iterable[Formula]) -> Formula:
    operands = tuple([formula for formula in formulas if formula is not ALWAYS])
    if NEVER in operands:
        return NEVER
    return Formula("and", operands) if len(operands) > 1 else operands[0] if operands else ALWAYS


def any_of(formulas: Iterable[Formula]) -> Formula:
    return ~all_of(map(Formula.__invert__, formulas))


def fold(root: Formula, step: Callable[[Formula, list[T]], T], done: dict[Formula, T]) -> T:
    """The root's result, where `step` gives a node's from its operands'. `done` caches them."""
    pending = [root]
    while pending:
        node = pending[-1]
        if node in done:
            pending.pop()
        elif waiting := [operand for operand in node.operands if operand not in done]:
            pending += waiting
        else:
            done[pending.pop()] = step(node, [done[operand] for operand in node.operands])
    return done[root]


def restrict(root: Formula, index: int, value: bool) -> Formula:
    """`root` with one atom fixed. Parts that do not mention the atom are shared."""

    def step(node: Formula, operands: list[Formula]) -> Formula:
        if node.index == index:
            return ALWAYS.equals(value)
        if tuple(operands) == node.operands:
            return node
        match node.operation:
            case "atom":
                return node
            case "and":
                return all_of(operands)
            case "not":
                return ~operands[0]
            case "xor":
                return operands[0] ^ operands[1]
            case _:
                assert_never(node.operation)

    return fold(root, step, {})


def set_bits(bits: int) -> Iterator[int]:
    """The positions of the bits that are set, lowest first."""
    if bits.bit_count() < 64:
        positions = []
        while bits > 0:  # From the top, so that the integer shrinks.
            positions.append(top := bits.bit_length() - 1)
            bits ^= 1 << top
        yield from reversed(positions)
        return
    digits, position = f"{bits:b}"[::-1], -1
    while (position := digits.find("1", position + 1)) >= 0:
        yield position


def lowest_bit(bits: int) -> int:
    """The position of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


def union(sets: Iterable[int]) -> int:
    """The union of some bit sets."""
    return reduce(operator.or_, sets, 0)


class Cube(NamedTuple):
    """A partial assignment: the atoms in `mask` have the values in `bits`."""

    mask: int = 0
    bits: int = 0

    @classmethod
    def of(cls, vector: int, mask: int) -> Cube:
        return cls(mask, vector & mask)

    def literals(self) -> list[tuple[int, bool]]:
        return [(index, bool(self.bits >> index & 1)) for index in set_bits(self.mask)]

    def fixing(self, index: int, value: bool) -> Cube:
        return Cube(self.mask | 1 << index, self.bits & ~(1 << index) | value << index)

    def without(self, index: int) -> Cube:
        return Cube.of(self.bits, self.mask & ~(1 << index))

    def holds(self, vector: int) -> bool:
        """Whether the vector agrees with the cube."""
        return vector & self.mask == self.bits

    def formula(self) -> Formula:
        return all_of(atom(index).equals(value) for index, value in self.literals())


def cubes_of(root: Formula, most_splits: int) -> list[Cube] | None:
    """Disjoint cubes that make up the formula, by Shannon expansion, or None past the limit."""
    cubes, pending = [], [Cube()]
    while pending and most_splits >= 0:
        cube = pending.pop()
        result = fold(root, partial(_value_or_open_atom, cube), {})
        if isinstance(result, Formula):
            pending += (cube.fixing(result.index, value) for value in (True, False))
            most_splits -= 1
        elif result:
            cubes.append(cube)
    return None if pending else cubes


def _value_or_open_atom(
    cube: Cube, node: Formula, operands: list[bool | Formula]
) -> bool | Formula:
    """A node's value within a cube, or else an atom that it still depends on."""
    if node.operation == "atom":
        return bool(cube.bits >> node.index & 1) if cube.mask >> node.index & 1 else node
    if node.operation == "and" and False in operands:
        return False
    if waiting := [operand for operand in operands if isinstance(operand, Formula)]:
        return waiting[0]
    return node.operation == "and" or operands.count(True) == (node.operation == "xor")
