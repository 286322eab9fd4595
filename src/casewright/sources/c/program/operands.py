"""Finds the expressions in instructions."""

from collections.abc import Iterator, Sequence

from casewright.sources.c.program import instructions as ir


def operands_of(node: ir.Instruction | ir.Expression) -> Sequence[ir.Expression]:
    """The expressions directly inside an instruction or an expression."""
    match node:
        case ir.Let(_, value) | ir.ConditionProbe(_, _, value):
            return [value]
        case ir.Store(place, value):
            return [place, value]
        case ir.Call(_, callee, arguments):
            return [callee, *arguments]
        case ir.Jump(_, condition):
            return [condition] if condition else []
        case ir.Load(_, address):
            return [address]
        case ir.Convert(_, operand) | ir.Negate(_, operand):
            return [operand]
        case ir.Offset(_, pointer, index):
            return [pointer, index]
        case ir.Arithmetic() | ir.Compare() | ir.Difference():
            return [node.left, node.right]
    return []


def nodes_in(body: Sequence[ir.Instruction]) -> Iterator[ir.Instruction | ir.Expression]:
    """Some instructions, with all the instructions and expressions inside them."""
    for instruction in ir.walk(body):
        pending: list[ir.Instruction | ir.Expression] = [instruction]
        while pending:
            yield (node := pending.pop())
            pending += operands_of(node)


def named_callee(call: ir.Call) -> ir.Procedure | None:
    """The function that a call names, if it does not go through a pointer."""
    target = call.callee.target if isinstance(call.callee, ir.AddressOf) else None
    return target if isinstance(target, ir.Procedure) else None
