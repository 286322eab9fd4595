"""The expression tree that every source is read into.

Nodes hold no behaviour: evaluating, printing, typing and encoding each match on them. Two nodes are
equal when they say the same, wherever they were written.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, assert_never

from casewright.core.diagnostics import Span
from casewright.core.values import Value

Connective = Literal["and", "or", "xor", "implies", "iff"]
Relation = Literal["=", "!=", "<", "<=", ">", ">="]
Function = Literal["+", "-", "*", "/", "%", "negate", "abs", "min", "max"]

RELATIONS: tuple[Relation, ...] = ("<", "<=", "=", "!=", ">=", ">")


@dataclass(frozen=True, slots=True)
class _Node:
    span: Span = field(default=(0, 0), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Const(_Node):
    value: Value
    bare: bool = field(default=False, compare=False)
    """Whether text is an enumeration's value, written without quotes."""


@dataclass(frozen=True, slots=True)
class Var(_Node):
    """An input. An opaque call such as `valid(zip)` is one too, named by its whole text."""

    name: str


@dataclass(frozen=True, slots=True)
class Not(_Node):
    operand: Expr


@dataclass(frozen=True, slots=True)
class Gate(_Node):
    """`and` and `or` take two operands or more; the other connectives take two."""

    kind: Connective
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Compare(_Node):
    relation: Relation
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class Member(_Node):
    """`element in {options}`. A declared set has a `set_name`, and gets its options when typed."""

    element: Expr
    options: tuple[Expr, ...]
    set_name: str | None = None


@dataclass(frozen=True, slots=True)
class Apply(_Node):
    function: Function
    arguments: tuple[Expr, ...]


Expr = Const | Var | Not | Gate | Compare | Member | Apply

TRUE = Const(True)


def children(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Const() | Var():
            return ()
        case Not(operand):
            return (operand,)
        case Gate(_, operands) | Apply(_, operands):
            return operands
        case Compare(_, left, right):
            return (left, right)
        case Member(element, options):
            return (element, *options)
        case _:
            assert_never(expr)


def with_children(expr: Expr, new: Sequence[Expr]) -> Expr:
    match expr:
        case Const() | Var():
            return expr
        case Not():
            return replace(expr, operand=new[0])
        case Gate():
            return replace(expr, operands=tuple(new))
        case Apply():
            return replace(expr, arguments=tuple(new))
        case Compare():
            return replace(expr, left=new[0], right=new[1])
        case Member():
            return replace(expr, element=new[0], options=tuple(new[1:]))
        case _:
            assert_never(expr)


def walk(*exprs: Expr) -> Iterator[Expr]:
    """Every node, parents first, left to right."""
    pending = list(reversed(exprs))
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(children(node)))


def depth(expr: Expr) -> int:
    levels, level = 0, [expr]
    while level:
        levels, level = levels + 1, [child for node in level for child in children(node)]
    return levels


def names_in(*exprs: Expr) -> list[str]:
    """The variables, once each, in order of appearance."""
    return list(dict.fromkeys(node.name for node in walk(*exprs) if isinstance(node, Var)))


def constants_in(*exprs: Expr) -> list[Value]:
    return [node.value for node in walk(*exprs) if isinstance(node, Const)]


def conditions_in(expr: Expr) -> list[Expr]:
    """Each occurrence of an atom, left to right. `true` and `false` are not conditions."""
    match expr:
        case Const():
            return []
        case Not() | Gate():
            return [each for child in children(expr) for each in conditions_in(child)]
        case _:
            return [expr]


def conjunction(*exprs: Expr) -> Expr:
    needed = tuple(each for each in exprs if each != TRUE)
    return Gate("and", needed) if len(needed) > 1 else needed[0] if needed else TRUE


def conjuncts(expr: Expr) -> list[Expr]:
    if isinstance(expr, Gate) and expr.kind == "and":
        return [each for operand in expr.operands for each in conjuncts(operand)]
    return [] if expr == TRUE else [expr]
