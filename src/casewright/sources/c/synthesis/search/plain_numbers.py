"""The numbers that a person would sooner write than a given one."""

import math

from casewright.model.c_types import IntegerType
from casewright.sources.c.synthesis.harness.drafts import Cell, fitted

_MOST_CONSTANTS = 4
"""The code's own numbers that are tried in place of one number."""


def is_character(cell: Cell) -> bool:
    return isinstance(cell.type, IntegerType) and cell.type.is_plain_char


def plainer_than(cell: Cell) -> list[int | float]:
    """The numbers that would read better than the one in a cell, the best first."""
    value, type = cell.value, cell.type
    if value == 0:
        return [0] if math.copysign(1, value) < 0 else []
    candidates: list[int | float]
    if isinstance(type, IntegerType) and type.enumerators:
        named = [number for _, number in type.enumerators]
        candidates = [*named[:6], max(named) + 1] if value not in named else []
    elif is_character(cell):
        is_printable = ord(" ") <= value <= ord("~")
        candidates = [*b"a1"] if is_printable else [*b"aA1 "]
    else:
        candidates = [1, *_smaller(value, cell)]
    values = [*dict.fromkeys(fitted(each, cell.machine) for each in candidates)]
    return values[: values.index(value)] if value in values else values


def _smaller(value: int | float, cell: Cell) -> list[int | float]:
    """Numbers of the same sign: round ones, and those at the limits that the code sets."""
    sign, size = (-1 if value < 0 else 1), (abs(value) if math.isfinite(value) else math.inf)
    constants = (fitted(each, cell.machine) for each in cell.owner.usage.numbers)
    limits = {n + step for n in constants for step in (0, sign) if 1 < sign * (n + step) <= size}
    sizes = [1, 2, 3, 10, 100, 1000, *sorted(map(abs, limits))[-_MOST_CONSTANTS:]]
    smaller = sorted(each for each in sizes if each <= size)
    if size != math.inf and size not in smaller:
        rounded = [float(f"{size:.{digits}e}") for digits in range(2)]
        power = 10.0 ** min(math.floor(math.log10(size)), 300)
        smaller += [*([0.5, 0.1] if size < 1 else []), power, *rounded]
    return [sign * each for each in smaller]
