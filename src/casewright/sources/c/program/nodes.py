"""What lowering asks of clang's nodes, and libclang does not tell."""

import re
from collections.abc import Iterator

from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import EXPRESSION_KINDS, CursorKind, Node

_VARIABLE_LENGTH = re.compile(r"\[(?!\d*\])")


class Unsupported(Exception):
    """A construct has no lowering. The message names it."""


def is_implicit(node: Node) -> bool:
    """Whether a node is a conversion that the text does not show."""
    if node.kind != CursorKind.UNEXPOSED_EXPRESSION or len(children := node.children) != 1:
        return False
    return (children[0].start, children[0].end) == (node.start, node.end)


def without_parentheses(node: Node) -> Node:
    while node.kind == CursorKind.PARENTHESES:
        node = node.children[0]
    return node


def bare(node: Node) -> Node:
    """A node without its parentheses and implicit conversions."""
    while node.kind == CursorKind.PARENTHESES or is_implicit(node):
        node = node.children[0]
    return node


def operator_of(node: Node, text: FunctionText) -> str:
    """The sign of a unary or binary operator, or nothing for any other node."""
    if node.kind in (CursorKind.BINARY, CursorKind.COMPOUND_ASSIGNMENT):
        return text.between(*node.children)
    if node.kind != CursorKind.UNARY:
        return ""
    operand = node.children[0]
    return (text.code[node.start : operand.start] + text.code[operand.end : node.end]).strip()


def expressions_in(node: Node) -> list[Node]:
    """The children that are expressions, in the order of the text. Clang repeats some."""
    found = {(n.start, n.end): n for n in node.children if n.kind in EXPRESSION_KINDS}
    return [found[span] for span in sorted(found)]


def descendants(node: Node) -> Iterator[Node]:
    """A node and all those under it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def has_lost_initialiser(variable: Node, text: FunctionText) -> bool:
    """Whether clang has dropped it, as it does silently after an error in the variable's type."""
    declarator = text.code[variable.name_offset : text.next_token(variable.end) + 1]
    return "=" in declarator and not variable.initialiser


def is_variably_modified(node: Node) -> bool:
    """Whether its type has an array whose length is known only at run time."""
    return bool(_VARIABLE_LENGTH.search(node.type))
