"""Which decisions have conditions that can be read even where short-circuit skips them."""

import ast
from typing import Any

from casewright.python.decisions import Site
from casewright.python.outline import Scope
from casewright.python.recording.peeking import Operand, Test


class _Opaque(Exception):
    pass


def readable_clauses(site: Site, scope: Scope) -> tuple[Test, ...] | None:
    """A test for each condition, if all are variables, constants, or comparisons of them."""
    # Reading a frame would disturb its `locals()`, and a class's namespace may be user code.
    if len(site.conditions) < 2 or scope.introspects or isinstance(scope.node, ast.ClassDef):
        return None
    try:
        return tuple(_test(leaf.expr) for leaf in site.conditions)
    except _Opaque:
        return None


def _test(expr: ast.expr) -> Test:
    match expr:
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(items) | ast.Set(items)]):
            return type(op).__name__, _operand(left), _operand(ast.Tuple(items, ast.Load()))
        case ast.Compare(left, [op], [right]):
            return type(op).__name__, _operand(left), _operand(right)
    return "Truth", _operand(expr), (False, None)


def _operand(expr: ast.expr) -> Operand:
    if isinstance(expr, ast.Name) and not expr.id.startswith("__"):  # A class mangles those.
        return True, expr.id
    return False, _constant(expr)


def _constant(expr: ast.expr) -> Any:
    match expr:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Tuple(items):
            return tuple(map(_constant, items))
    raise _Opaque
