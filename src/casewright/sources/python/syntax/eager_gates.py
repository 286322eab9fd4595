"""The gates that evaluate every operand: `any([a, b])`, `all((a, b))`, `&` and `|`."""

import ast
from typing import Literal, NamedTuple

from casewright.sources.python.syntax.ast_queries import Slot


class EagerGate(NamedTuple):
    kind: Literal["and", "or"]
    operands: list[Slot]
    function: str | None = None
    """`any` or `all`, if it is a call. The name may not stand for the built-in function."""


def eager_gate(node: ast.expr) -> EagerGate | None:
    """The gate that a node has the form of. `&` and `|` must join two or more comparisons."""
    match node:
        case ast.Call(ast.Name("any" | "all" as name), [ast.List(items) | ast.Tuple(items)], []):
            if len(items) > 1 and not any(isinstance(item, ast.Starred) for item in items):
                slots = [Slot(items, index) for index in range(len(items))]
                return EagerGate("or" if name == "any" else "and", slots, name)
        case ast.BinOp() if _comparisons(node) > 1:
            return _bitwise_gate(node)
    return None


def _bitwise_gate(node: ast.expr) -> EagerGate | None:
    """An `&` or `|` as a gate, whatever its operands are."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.BitAnd | ast.BitOr):
        return None
    kind: Literal["and", "or"] = "and" if isinstance(node.op, ast.BitAnd) else "or"
    return EagerGate(kind, [Slot(vars(node), "left"), Slot(vars(node), "right")])


def inner_gate(operand: ast.expr, outer: EagerGate) -> EagerGate | None:
    """The gate that an operand is. Within a tree of `&` and `|`, one comparison is enough."""
    if not outer.function and _comparisons(operand):
        return _bitwise_gate(operand) or eager_gate(operand)
    return eager_gate(operand)


def _comparisons(node: ast.expr) -> int:
    """How many operands of a tree of `&` and `|` are comparisons, or are Boolean by their form."""
    if gate := _bitwise_gate(node):
        return sum(_comparisons(slot.get()) for slot in gate.operands)
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    is_call = isinstance(node, ast.Call) and eager_gate(node) is not None
    return int(is_negation or is_call or isinstance(node, ast.Compare))
