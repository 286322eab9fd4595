"""Code in which C leaves the order of evaluation open."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Expression, Instruction
from casewright.sources.c.program.rewriting import Part, with_operands


@dataclass(frozen=True, slots=True)
class Unordered:
    """The code of several operands. A compiler may interleave them in any way."""

    parts: Sequence[Code]


Code = list[Instruction | Unordered]


def in_text_order(code: Code) -> Iterator[Instruction]:
    for item in code:
        if isinstance(item, Unordered):
            for part in item.parts:
                yield from in_text_order(part)
        else:
            yield item


def without_loads(value: Expression, code: Code) -> Expression:
    """The value in terms of temporaries. The loads that fill those are added to `code`."""
    value = operands_without_loads(value, code)
    if not isinstance(value, ir.Load):
        return value
    code.append(ir.Let(temporary := ir.Temporary(value.type), value))
    return temporary


def operands_without_loads(part: Part, code: Code) -> Part:
    parts: list[Code] = []

    def in_own_part(operand: Expression) -> Expression:
        parts.append([])
        return without_loads(operand, parts[-1])

    changed = with_operands(part, in_own_part)
    add_unordered(parts, code)
    return changed


def add_unordered(parts: Sequence[Code], code: Code) -> None:
    if len(parts := [part for part in parts if part]) > 1:
        code.append(Unordered(parts))
    elif parts:
        code += parts[0]
