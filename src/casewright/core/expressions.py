"""The expression tree that every source is read into.

Nodes hold no behaviour: evaluating, printing, typing and encoding each match on them. Two nodes are
equal when they say the same, wherever they were written.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import is_
from typing import Any, Literal, assert_never, final

from casewright.core.diagnostics import Span
from casewright.core.machine.numbers import MachineType
from casewright.core.operators import OperatorName, is_arithmetic, is_machine_operator
from casewright.core.types import Type
from casewright.core.values import Value, is_number, same

Connective = Literal["and", "or", "xor", "implies", "iff"]
Relation = Literal["=", "!=", "<", "<=", ">", ">="]

RELATIONS: tuple[Relation, ...] = ("<", "<=", "=", "!=", ">=", ">")
MIRRORED: dict[Relation, Relation] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""The relation that holds with the sides swapped, where that is another."""


@dataclass(frozen=True, slots=True)
class _Node:
    span: Span = field(default=(0, 0), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True, eq=False)
class Const(_Node):
    value: Value
    bare: bool = False
    """Whether text is an enumeration's value, written without quotes."""
    name: str | None = None
    """The name of the declared constant, if one was written."""
    machine: MachineType | None = None
    """The type that it has on a machine, if it is declared or its value does not show that."""
    unit: str = ""
    """The unit of a quantity such as `36 km/h`, until `core.units` has converted it."""

    def __eq__(self, other: object) -> bool:
        """Whether both calculate alike. How they are spelt, `bare` and `name`, does not count."""
        if not isinstance(other, Const) or type(other) is not type(self):
            return False
        is_alike = self.machine == other.machine and self.unit == other.unit
        return is_alike and same(self.value, other.value)

    def __hash__(self) -> int:
        return hash(self.value)


@dataclass(frozen=True, slots=True, eq=False)
class ConversionConst(Const):
    """The factor or offset that takes its left operand to another unit. Nobody wrote it."""


@final
@dataclass(frozen=True, slots=True)
class Var(_Node):
    """An input. An opaque call such as `valid(zip)` is one too, named by its whole text."""

    name: str
    arguments: tuple[Expr, ...] | None = field(default=None, compare=False, repr=False)
    """The arguments of an opaque call, as parsed. They are not among the node's `children`."""


@final
@dataclass(frozen=True, slots=True)
class Not(_Node):
    operand: Expr


@final
@dataclass(frozen=True, slots=True)
class Gate(_Node):
    """`and` and `or` take two operands or more; the other connectives take two."""

    kind: Connective
    operands: tuple[Expr, ...]
    short_circuits: bool = field(default=False, compare=False, repr=False)
    """Whether it is Structured Text's AND_THEN or OR_ELSE, beside which AND and OR need not."""


@final
@dataclass(frozen=True, slots=True)
class Compare(_Node):
    relation: Relation
    left: Expr
    right: Expr
    numeric: bool | None = field(default=None, compare=False)
    """Whether the sides are numbers, where their variables and constants do not show it."""


@dataclass(frozen=True, slots=True)
class Member(_Node):
    """`element in {options}`. A declared set has a `set_name`, and gets its options when typed."""

    element: Expr
    options: tuple[Expr, ...]
    set_name: str | None = None


@dataclass(frozen=True, slots=True)
class Apply(_Node):
    """An operator on its arguments. `detail` is its fixed part, such as a type or a position."""

    name: OperatorName
    arguments: tuple[Expr, ...]
    detail: Any = None


@dataclass(frozen=True, slots=True)
class Conditional(_Node):
    """Only the branch that is taken needs a value."""

    test: Expr
    then: Expr
    otherwise: Expr


@dataclass(frozen=True, slots=True)
class Defined(_Node):
    """Whether `operand` has a value."""

    operand: Expr


@dataclass(frozen=True, slots=True)
class Bound(_Node):
    """A parameter, or the variable of a `Binding`. It never has the name of another in scope."""

    name: str


@dataclass(frozen=True, slots=True)
class Binder:
    """A variable that runs over the values that are in the set `domain` and of `type`."""

    name: str
    domain: Expr | None = None
    type: Type | None = None


@dataclass(frozen=True, slots=True)
class Binding(_Node):
    """A quantifier; or a comprehension, whose `results` are an element, or a key and a value.

    A sequence has one binder, and follows the order of its values.
    """

    kind: Literal["forall", "exists", "exists!", "set", "seq", "map"]
    binders: tuple[Binder, ...]
    condition: Expr
    results: tuple[Expr, ...] = ()


@dataclass(eq=False, slots=True)
class Definition:
    """A function. It has no value for arguments, or with a result, outside their types."""

    name: str
    parameters: dict[str, Type]
    result: Type
    body: Expr = field(init=False, repr=False)
    """Set afterwards, since it may call the function itself."""


@dataclass(frozen=True, slots=True)
class Call(_Node):
    function: Definition
    arguments: tuple[Expr, ...]


SpecificationNode = Conditional | Defined | Bound | Binding | Call
"""The nodes that the standard syntax does not have."""
Expr = Const | Var | Not | Gate | Compare | Member | Apply | SpecificationNode

_LEAVES = (Var, Const, Bound)

TRUE = Const(True)
FALSE = Const(False)
UNDEFINED = Apply("undefined", ())


def children(expr: Expr) -> tuple[Expr, ...]:
    # The common nodes come first, by their types, which is far quicker than a pattern.
    if type(expr) is Gate:
        return expr.operands
    if type(expr) is Compare:
        return (expr.left, expr.right)
    if isinstance(expr, _LEAVES):
        return ()
    if isinstance(expr, (Not, Defined)):
        return (expr.operand,)
    if isinstance(expr, (Apply, Call)):
        return expr.arguments
    match expr:
        case Member(element, options):
            return (element, *options)
        case Conditional(test, then, otherwise):
            return (test, then, otherwise)
        case Binding(_, binders, condition, results):
            return (*(binder.domain for binder in binders if binder.domain), condition, *results)
        case _:
            assert_never(expr)


def is_scalar(node: Expr) -> bool:
    """Whether the node, leaving its children aside, is of exact arithmetic or logic on scalars."""
    if isinstance(node, (Var, Not, Gate, Member)):
        return True
    if isinstance(node, Compare):
        return node.numeric is not False  # Otherwise its sides may be of different kinds.
    if isinstance(node, Const):
        return isinstance(node.value, (bool, str)) or is_number(node.value)
    match node:
        case Apply():
            return is_arithmetic(node.name)
        case Conditional() | Defined() | Bound() | Binding() | Call():
            return False
        case _:
            assert_never(node)


def has_machine_operator(*exprs: Expr) -> bool:
    return any(isinstance(node, Apply) and is_machine_operator(node.name) for node in walk(*exprs))


def with_children(expr: Expr, new: Sequence[Expr]) -> Expr:
    """The node with these children, given in the order of `children`."""
    if len(old := children(expr)) == len(new) and all(map(is_, old, new)):
        return expr
    match expr:
        case Const() | Var() | Bound():
            return expr
        case Not() | Defined():
            return type(expr)(new[0], span=expr.span)
        case Gate():
            return Gate(expr.kind, tuple(new), expr.short_circuits, span=expr.span)
        case Apply() | Call():
            return replace(expr, arguments=tuple(new))
        case Compare():
            return Compare(expr.relation, new[0], new[1], expr.numeric, span=expr.span)
        case Member():
            return replace(expr, element=new[0], options=tuple(new[1:]))
        case Conditional():
            return replace(expr, test=new[0], then=new[1], otherwise=new[2])
        case Binding():
            rest = iter(new)
            binders = tuple(replace(b, domain=b.domain and next(rest)) for b in expr.binders)
            return replace(expr, binders=binders, condition=next(rest), results=tuple(rest))
        case _:
            assert_never(expr)


def rewritten(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """`expr` with each outermost part for which `rule` has a replacement replaced."""
    return rule(expr) or with_children(expr, [rewritten(child, rule) for child in children(expr)])


def substituted(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """`expr` with some of its variables replaced."""
    return rewritten(expr, lambda node: values.get(node.name) if isinstance(node, Var) else None)


def walk(*exprs: Expr) -> Iterator[Expr]:
    """Every node, parents first, left to right."""
    pending = [*exprs[::-1]]
    while pending:
        yield (node := pending.pop())
        if type(node) is Var or type(node) is Const:
            continue
        if type(node) is Compare:
            pending += node.right, node.left
        elif type(node) is Gate:
            pending += node.operands[::-1]
        else:
            pending += children(node)[::-1]


def walk_into_calls(*exprs: Expr) -> Iterator[Expr]:
    """Every node, as `walk` gives them, and also those in the arguments of opaque calls."""
    for node in walk(*exprs):
        yield node
        if isinstance(node, Var) and node.arguments:
            yield from walk_into_calls(*node.arguments)


def with_bodies(exprs: Sequence[Expr]) -> list[Expr]:
    """`exprs`, and the body of each function that they can call."""
    reached, seen = [*exprs], set[Definition]()
    for expr in reached:  # It grows on the way.
        for node in walk(expr):
            if isinstance(node, Call) and node.function not in seen:
                seen.add(node.function)
                reached.append(node.function.body)
    return reached


def depth(expr: Expr) -> int:
    levels, level = 0, [expr]
    while level:
        levels, level = levels + 1, [*chain.from_iterable(map(children, level))]
    return levels


def names_in(*exprs: Expr) -> list[str]:
    """The names of the variables, once each, in order of appearance."""
    names: dict[str, None] = {}
    pending = [*exprs[::-1]]
    while pending:  # This takes half the time of filtering `walk`.
        if type(node := pending.pop()) is Var:
            names[node.name] = None
        elif type(node) is Compare:
            pending += node.right, node.left
        elif type(node) is not Const:
            pending += children(node)[::-1]
    return [*names]


def unbound_in(expr: Expr) -> set[str]:
    """The names of the `Bound` variables that are bound outside `expr`."""
    if isinstance(expr, Bound):
        return {expr.name}
    names = {name for child in children(expr) for name in unbound_in(child)}
    return names - {binder.name for binder in expr.binders} if isinstance(expr, Binding) else names


def constants_in(*exprs: Expr) -> list[Value]:
    return [node.value for node in walk(*exprs) if isinstance(node, Const)]


def conditions_in(expr: Expr) -> list[Expr]:
    """Each occurrence of an atom, left to right. `true` and `false` are not conditions."""
    conditions, pending = list[Expr](), [expr]
    while pending:
        if isinstance(node := pending.pop(), (Gate, Not)):
            pending += children(node)[::-1]
        elif not isinstance(node, Const):
            conditions.append(node)
    return conditions


def negated(expr: Expr) -> Expr:
    """The negation of a predicate, with a constant folded and a double `not` removed."""
    if isinstance(expr, Const):
        return Const(not expr.value)
    return expr.operand if isinstance(expr, Not) else Not(expr)


def conjunction(*exprs: Expr) -> Expr:
    needed = tuple([expr for expr in exprs if expr is not TRUE and expr != TRUE])
    return Gate("and", needed) if len(needed) > 1 else needed[0] if needed else TRUE


def disjunction(*exprs: Expr) -> Expr:
    needed = tuple(expr for expr in exprs if expr != FALSE)
    return Gate("or", needed) if len(needed) > 1 else needed[0] if needed else FALSE


def conjuncts(expr: Expr) -> list[Expr]:
    """The operands of a conjunction, with nested ones flattened and `true` left out."""
    if isinstance(expr, Gate) and expr.kind == "and":
        return [conjunct for operand in expr.operands for conjunct in conjuncts(operand)]
    return [] if expr == TRUE else [expr]
