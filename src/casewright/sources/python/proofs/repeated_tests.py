"""When a test of names that were not bound anew must come out as it did before.

An object can change under its name, and through another. So this holds for an immutable value,
and for any other only within an *epoch*: a run of statements that are all quiet.
"""

import ast
from collections.abc import Hashable

from casewright.core.expressions import Compare, Expr
from casewright.core.types import Boolean
from casewright.sources.python.proofs.constraints import ConstraintSystem, Premise
from casewright.sources.python.proofs.module_names import ModuleNames
from casewright.sources.python.proofs.symbolic_state import SymbolicState
from casewright.sources.python.proofs.symbolic_values import PySymbol
from casewright.sources.python.syntax.ast_queries import bound_in, find_all, mentioned_in
from casewright.sources.python.syntax.outline import Function

_QUIET_EXPRESSIONS = (
    *(ast.Constant, ast.Name, ast.BoolOp, ast.UnaryOp, ast.IfExp, ast.JoinedStr),
    *(ast.FormattedValue, ast.Tuple, ast.List),
)
_QUIET_CALLS = {"print", "len", "isinstance", "abs", "bool", "str", "repr"}
_TRUTH_METHODS = {"__bool__", "__len__"}
_COMPARISON_METHODS = {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}


class RepeatedTests:
    """Ties each test in one function to the first that must come out the same."""

    def __init__(self, function: Function, names: ModuleNames, system: ConstraintSystem) -> None:
        self._names, self._system = names, system
        self._own_lists, self._aliased = _own_lists(function), _aliased(function)
        self._first: dict[Hashable, Expr] = {}

    def truth(self, test: ast.expr, state: SymbolicState) -> Expr | None:
        """The truth of a name, or of one comparison of names and constants, if it can be tied."""
        operands: list[ast.expr]
        match test:
            case ast.Name():
                operator, operands, methods = "", [test], _TRUTH_METHODS
            case ast.Compare(left, [comparison], [right]):
                operator, operands = type(comparison).__name__, [left, right]
                methods = _TRUTH_METHODS | _COMPARISON_METHODS
            case _:
                return None
        keys, symbols = list[Hashable](), dict[str, PySymbol]()
        for operand in operands:
            match operand:
                case ast.Constant(value):
                    keys.append(repr(value))
                case ast.Name(name) if name in state.locals and name not in self._own_lists:
                    symbols[name] = state.locals[name].symbol
                    keys.append(symbols[name])
                case _:
                    return None
        if not symbols:
            return None
        named, epoch = " and ".join(f"`{name}`" for name in symbols), None
        if all(symbol.is_immutable for symbol in symbols.values()):
            premise = f"the immutable type of {named}"
        elif (epoch := state.epoch) and not self._names.defines(*methods):
            premise = f"that no thread, operator or special method changes {named} between tests"
        else:
            return None
        if not (first := self._first.get(key := (operator, *keys, epoch))):
            return self._first.setdefault(key, self._system.unknown(Boolean()))
        return self._system.unknown(Boolean(), lambda v: Compare("=", v, first), Premise(premise))

    def is_quiet(self, node: ast.stmt, state: SymbolicState) -> bool:
        """Whether a statement, apart from the blocks of an `if`, plainly changes no object."""
        match node:
            case (
                ast.If(value)
                | ast.Expr(value)
                | ast.Return(value)
                | ast.Assign([ast.Name()], value)
                | ast.AnnAssign(ast.Name(), _, value)
            ):
                return not value or self._only_reads(value)
            case ast.AugAssign(
                ast.Name(name), ast.Add() | ast.Sub(), ast.Constant(int() | float())
            ) if name not in self._aliased:  # An array would change in place.
                return True
            case ast.AugAssign(ast.Name(name), _, value) if name in state.locals:
                return state.locals[name].symbol.is_immutable and self._only_reads(value)
        return isinstance(node, ast.Pass)

    def _only_reads(self, node: ast.AST) -> bool:
        """No attribute or item does: it may be a property, or that of a `defaultdict`."""
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "append"), given, []):
                return name in self._own_lists and all(map(self._only_reads, given))
            case ast.Call(function, given, []):
                is_known = self._names.origin(function) in _QUIET_CALLS
                return is_known and all(map(self._only_reads, given))
            case ast.BinOp(_, operator):
                is_quiet = not isinstance(operator, ast.LShift | ast.RShift)  # As of a stream.
            case ast.Compare(_, operators, rights):  # `in` uses up an iterator.
                searched = (
                    r
                    for o, r in zip(operators, rights, strict=True)
                    if isinstance(o, ast.In | ast.NotIn)
                )
                is_quiet = all(isinstance(r, ast.Tuple | ast.List | ast.Constant) for r in searched)
            case _:
                is_quiet = isinstance(node, _QUIET_EXPRESSIONS)
        parts = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        return is_quiet and all(map(self._only_reads, parts))


def _aliased(function: Function) -> set[str]:
    """The names on either side of a binding that may make no new object, such as `b = a[1:]`."""
    sides: list[ast.expr] = []
    for node in ast.walk(function):
        match node:
            case ast.Assign([_], value) | ast.AnnAssign(value=value) if isinstance(
                value, ast.Constant | ast.BinOp
            ):
                pass
            case ast.Assign(targets, value):
                sides += *targets, value
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.For(target, value):
                sides += target, value
    return mentioned_in(*sides)


def _own_lists(function: Function) -> set[str]:
    """The locals that hold a new list, which nothing else can reach before a `return`."""
    if mentioned_in(function) & {"locals", "vars"}:
        return set()
    made, harmless = set[str](), set[ast.AST]()
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Attribute(ast.Name() as receiver, "append")):
                harmless.add(receiver)
    for statement in function.body:
        match statement:
            case ast.Assign([ast.Name(name) as target], ast.List()) | ast.AnnAssign(
                ast.Name(name) as target, _, ast.List()
            ):
                made.add(name)
                harmless.add(target)
            case ast.Return():
                harmless.update(ast.walk(statement))
    shared = (n.names for n in ast.walk(function) if isinstance(n, ast.Global | ast.Nonlocal))
    used = {node.id for node in find_all(function, ast.Name) if node not in harmless}
    bindings = [*bound_in(function)] if made else []
    return {name for name in made.difference(used, *shared) if bindings.count(name) == 1}
