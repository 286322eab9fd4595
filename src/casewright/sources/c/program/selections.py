"""Finds the operand that `_Generic` or `__builtin_choose_expr` selects."""

from casewright.sources.c.program.nodes import Unsupported, expressions_in, is_implicit
from casewright.sources.c.syntax.decisions import selectable_arms
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import CursorKind, Node


def selectable(node: Node, text: FunctionText) -> list[Node]:
    """The operands of which one is selected, or none for any other expression."""
    if node.kind == CursorKind.GENERIC:
        if arms := selectable_arms(node, expressions_in(node), text):
            return arms
        raise Unsupported("this `_Generic`")
    is_choice = text.code.startswith("__builtin_choose_expr", node.start)
    if is_choice and len(node.children) == 3 and not is_implicit(node):
        test, then, otherwise = node.children
        if test.start > node.start:
            return [then if test.folded() else otherwise]
    return []
