"""Lets the variables that an interrupt handler assigns change between any two reads."""

from collections.abc import Sequence, Set
from dataclasses import replace

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Expression, Instruction, Variable
from casewright.sources.c.program.rewriting import loads_in, with_operands


def with_volatile_reads(code: Sequence[Instruction], changing: Set[Variable]) -> list[Instruction]:
    def is_changing(value: Expression) -> bool:
        return isinstance(value, ir.Load) and ir.variable_at(value.address) in changing

    def changed(value: Expression) -> Expression:
        value = with_operands(value, changed)
        if isinstance(value, ir.Load) and is_changing(value):
            return replace(value, type=replace(value.type, volatile=True))
        return value

    return [
        with_operands(each, changed) if any(map(is_changing, loads_in(each))) else each
        for each in code
    ]
