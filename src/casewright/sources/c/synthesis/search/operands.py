"""Changes the inputs that a comparison seems to have read, so that it comes out another way.

This is the input-to-state replacement of Aschermann and others, "REDQUEEN" (2019), on typed values.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

from casewright.core.machine.numbers import MachineFloat, MachineInteger, MachineType
from casewright.model.c_types import IntegerType
from casewright.sources.c.synthesis.harness.drafts import Cell, Numbers, Part, cells_of, fitted
from casewright.sources.c.synthesis.harness.random_numbers import next_to
from casewright.sources.c.synthesis.runs import Comparison

_MOST_FILLED = 64
"""The zeros at the end of an array that are looked at."""


class _Window(NamedTuple):
    """Bytes that may have been read as one number."""

    buffer: Numbers
    start: int
    width: int
    order: Literal["little", "big"]


def turn_comparison(comparison: Comparison, parts: list[Part], random: Random) -> bool:
    """Put one operand, or a number next to it, where the other stands among the inputs.

    If neither stands there, some input is moved by their difference, which is right for a sum.
    """
    for each in parts:
        if isinstance(each, Numbers):
            each.values += [0] * (min(each.length, _MOST_FILLED) - len(each.values))
    if not (cells := cells_of(parts)):
        return False
    machine: MachineType = MachineInteger(8 * comparison.size, signed=True)
    operands = [fitted(comparison.left, machine), fitted(comparison.right, machine)]
    if comparison.is_float:
        machine = MachineFloat(8 * comparison.size)
        operands = [machine.decoding(comparison.left), machine.decoding(comparison.right)]
    random.shuffle(operands)
    is_exact = operands[0] != operands[1] and random.random() < 0.6
    pairs = [
        (old, new if is_exact else next_to(new, machine, random))
        for old, new in (operands, operands[::-1])
    ]
    if random.random() < 0.85 and any(_replace(*pair, cells, parts, random) for pair in pairs):
        return True
    old, new = pairs[0]
    cell = random.choice(cells)
    cell.set(cell.value + (new - old) * random.choice((1, 1, 1, 1, 2, 4)))
    return True


def _replace(
    old: int | float, new: int | float, cells: list[Cell], parts: list[Part], random: Random
) -> bool:
    found: list[Cell | _Window] = [cell for cell in cells if _holds(cell, old, new)]
    if isinstance(old, int) and isinstance(new, int) and not (found and -128 <= new < 256):
        found += _windows(old, new, parts)
    if not found:
        return False
    for place in found if random.random() < (0.3 if old else 0.05) else [random.choice(found)]:
        if isinstance(place, _Window):
            buffer, start, width, order = place
            written = (int(new) % (1 << 8 * width)).to_bytes(width, order)
            buffer.values[start : start + width] = as_elements(written, buffer)
        else:
            place.set(new)
    return True


def _holds(cell: Cell, old: int | float, new: int | float) -> bool:
    """Whether a cell has one number, and could have the other."""
    if isinstance(machine := cell.machine, MachineFloat):
        return cell.value == old
    return (
        _fits(old, machine.bits) and _fits(new, machine.bits) and cell.value == fitted(old, machine)
    )


def _fits(number: int | float, bits: int) -> bool:
    return -(1 << bits - 1) <= number < 1 << bits


def _windows(old: int, new: int, parts: list[Part]) -> Iterator[_Window]:
    width = next((n for n in (2, 4) if _fits(old, 8 * n) and _fits(new, 8 * n)), 8)
    orders: tuple[Literal["little", "big"], ...] = ("little", "big")
    for buffer in byte_buffers(parts):
        for order in orders:
            pattern = (old % (1 << 8 * width)).to_bytes(width, order)
            yield from (_Window(buffer, at, width, order) for at in _starts(pattern, buffer))


def turn_digits(comparison: Comparison, parts: list[Part], random: Random) -> Numbers | None:
    """The same for an operand that was read from text. The result is the changed buffer."""
    texts = [each for each in byte_buffers(parts) if _is_text(each)]
    if comparison.is_float or not texts:
        return None
    machine = MachineInteger(8 * comparison.size, signed=True)
    old, new = map(machine.wrap, random.sample((comparison.left, comparison.right), 2))
    old, new = (old, new) if new or random.random() < 0.2 else (new, old)
    new += random.choice((0, 1, -1))
    for form in (b"%d", b"%X", b"%x"):
        if found := [(text, at) for text in texts for at in _starts(form % old, text)]:
            text, at = random.choice(found)
            text.values[at : at + len(form % old)] = form % new
            return text
    if old:
        return None
    text = random.choice(texts)  # Text that is no number is often read as zero.
    at = random.choice((0, len(text.values)))
    text.values[at:at] = b"%d" % new
    return text


def _is_text(buffer: Numbers) -> bool:
    return isinstance(buffer.element, IntegerType) and buffer.element.is_plain_char


def match_bytes(compared: tuple[bytes, bytes], parts: list[Part], random: Random) -> Numbers | None:
    """Write one side of a `strcmp` or its kin over the other. The result is the changed buffer."""
    for old, new in random.sample([compared, compared[::-1]], 2):
        old = old.rstrip(b"\0")
        found = [
            (buffer, at)
            for buffer in byte_buffers(parts)
            for at in (_starts(old, buffer) if old else [len(buffer.values)])
        ]
        if found and old != new:
            buffer, at = random.choice(found)
            buffer.values[at : at + len(old)] = as_elements(new.rstrip(b"\0"), buffer)
            return buffer
    return None


def byte_buffers(parts: list[Part]) -> list[Numbers]:
    return [each for each in parts if isinstance(each, Numbers) and each.element.machine.bits == 8]


def as_elements(data: Sequence[int | float], buffer: Numbers) -> list[int | float]:
    return [fitted(each, buffer.element.machine) for each in data]


def _starts(pattern: bytes, buffer: Numbers) -> Iterator[int]:
    data, at = bytes(int(each) & 0xFF for each in buffer.values), -1
    while (at := data.find(pattern, at + 1)) >= 0:
        yield at
