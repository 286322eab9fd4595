"""Takes expressions and instructions apart, and makes changed copies of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Expression, Instruction
from casewright.sources.c.program.operands import operands_of

Part = TypeVar("Part", bound=Expression | Instruction)
_OPERANDS: Mapping[type, tuple[str, ...]] = {
    ir.Load: ("address",),
    ir.Convert: ("operand",),
    ir.Negate: ("operand",),
    ir.Arithmetic: ("left", "right"),
    ir.Compare: ("left", "right"),
    ir.Offset: ("pointer", "index"),
    ir.Difference: ("left", "right"),
    ir.Let: ("value",),
    ir.ConditionProbe: ("value",),
}


def _evaluated(part: Expression | Instruction) -> Sequence[Expression]:
    """The expressions that it evaluates. Of the place of a store, that is only the address."""
    return [part.place.address, part.value] if isinstance(part, ir.Store) else operands_of(part)


def with_operands(part: Part, change: Callable[[Expression], Expression]) -> Part:
    """A copy in which each expression that it evaluates is changed, in their order."""
    new, changes = [*map(change, _evaluated(part))], dict[str, object]()
    match part:
        case ir.Store(place):
            changes = {"place": replace(place, address=new[0]), "value": new[1]}
        case ir.Call():
            changes = {"callee": new[0], "arguments": tuple(new[1:])}
        case ir.Jump():
            changes = {"condition": new[0]} if new else {}
        case _:
            changes = dict(zip(_OPERANDS.get(type(part), ()), new, strict=True))
    return replace(part, **changes) if changes else part  # type: ignore[arg-type]


def loads_in(part: Expression | Instruction) -> Iterator[ir.Load]:
    pending = [part]
    while pending:
        if isinstance(each := pending.pop(), ir.Load):
            yield each
        pending += _evaluated(each)


def result_of(instruction: Instruction) -> ir.Temporary | None:
    if isinstance(instruction, ir.Let):
        return instruction.temporary
    return instruction.result if isinstance(instruction, ir.Call) else None
