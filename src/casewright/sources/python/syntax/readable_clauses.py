"""Which decisions have conditions that can be read even where short-circuit skips them."""

import ast

from casewright.sources.python.recording.safe_eval import METHODS, OPERATORS, Term
from casewright.sources.python.syntax.decisions import DecisionSite
from casewright.sources.python.syntax.outline import PythonScope


class _Opaque(Exception):
    pass


def readable_clauses(site: DecisionSite, scope: PythonScope) -> tuple[Term, ...] | None:
    """A term for each condition, or None if one may have a side effect on built-in values."""
    if site.eager:
        return None  # It skips nothing.
    # Reading a frame would disturb its `locals()`, and a class's namespace may be user code.
    if len(site.conditions) < 2 or scope.introspects or isinstance(scope.node, ast.ClassDef):
        return None
    try:
        return tuple(_term(leaf.expr) for leaf in site.conditions)
    except _Opaque:
        return None


def _term(expr: ast.expr) -> Term:
    match expr:
        case ast.Constant(value):
            return "constant", value
        case ast.Name(name) if not name.startswith("__"):  # A class mangles those.
            return "name", name
        case ast.Attribute(of, name) if not name.startswith("__"):
            return "attribute", _term(of), ("constant", name)
        case ast.Tuple(items):
            return "tuple", *map(_term, items)
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(items) | ast.Set(items)]):
            return _applied(op, left, ast.Tuple(items, ast.Load()))
        case ast.Compare(left, [op], [right]) | ast.BinOp(left, op, right):
            return _applied(op, left, right)
        case ast.UnaryOp(sign, operand):
            return _applied(sign, operand)
        case ast.Subscript(whole, index):
            return _applied(expr, whole, index)
        case ast.Call(ast.Name("len" | "abs") as function, [argument], []):
            return "function", _term(function), _term(argument)
        case ast.Call(ast.Attribute(of, name), arguments, []) if name in METHODS:
            return "method", ("constant", name), _term(of), *map(_term, arguments)
    raise _Opaque


def _applied(operator: ast.AST, *operands: ast.expr) -> Term:
    if type(operator).__name__ not in OPERATORS:
        raise _Opaque
    return type(operator).__name__, *map(_term, operands)
