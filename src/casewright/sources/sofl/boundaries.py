"""The edges of a process's inputs: the sizes of its collections, and its limits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from casewright.core import limits
from casewright.core.definedness import holds
from casewright.core.expressions import (
    Apply,
    Binding,
    Compare,
    Const,
    Expr,
    Gate,
    Operation,
    Var,
    children,
    conjunction,
    names_in,
)
from casewright.core.types import (
    Char,
    Composite,
    MapOf,
    Number,
    SeqOf,
    SetOf,
    Type,
    members_of,
    unnamed,
)
from casewright.core.values import is_number
from casewright.model.processes import Process, plain_name

_SIZES = {
    "empty": ("=", 0, "is empty"),
    "one": ("=", 1, "has one element"),
    "several": (">=", 3, "has three elements or more"),
}


class Boundary(NamedTuple):
    id: str
    text: str
    fact: Expr
    rivals: Expr | None = None
    """No case is at two boundaries that have the same one."""
    otherwise: "Boundary | None" = None
    """What stands in for it if it is impossible."""


def only_just(test: Expr) -> Expr | None:
    """Where a comparison of order holds with no more than one unit to spare."""
    if not isinstance(test, Compare) or test.relation in ("=", "!="):
        return None
    sides = (test.right, test.left) if "<" in test.relation else (test.left, test.right)
    return conjunction(
        test, Compare("<=", Apply("-", sides), Const(0 if "=" in test.relation else 1))
    )


def of(process: Process) -> list[Boundary]:
    """Some may be impossible."""
    written = [
        process.pre,
        *(
            part
            for scenario in process.scenarios
            for part in (scenario.guard, scenario.defines, scenario.besides)
        ),
    ]
    used = {*names_in(*written)}
    found = [
        boundary
        for variable in process.inputs
        if variable.name in used
        for boundary in _sizes(Var(variable.name), variable.type, process)
    ]
    edges = {
        edge: comparison
        for assumption in process.decision.assumptions
        for comparison, edge in _limits(assumption.expr, sizes_only=False)
        if not used.isdisjoint(names_in(edge))
    }
    near = ((edge, each) for edge, each in edges.items() if not _is_far(each))
    for number, (edge, comparison) in enumerate(near, 1):
        found.append(
            Boundary(f"limit{number}", f"`{process.show(comparison)}` is at its limit", holds(edge))
        )
    return found


def notes(process: Process) -> list[str]:
    comparisons = (
        comparison
        for assumption in process.decision.assumptions
        for comparison, _ in _limits(assumption.expr, sizes_only=True)
    )
    return [
        f"No case is at the limit of `{process.show(comparison)}`, which is over {limits.BOUNDARY_SIZE}."
        for comparison in dict.fromkeys(filter(_is_far, comparisons))
    ]


def _is_size(comparison: Compare) -> bool:
    return any(
        isinstance(child, Operation) and child.name in ("card", "len")
        for child in children(comparison)
    )


def _is_far(comparison: Compare) -> bool:
    sides = (child.value for child in children(comparison) if isinstance(child, Const))
    return _is_size(comparison) and any(
        is_number(side) and side > limits.BOUNDARY_SIZE for side in sides
    )


def _sizes(value: Expr, declared: Type, process: Process) -> Iterator[Boundary]:
    members, name = members_of(declared), plain_name(process.show(value))
    kinds = [member for member in members if isinstance(member, SetOf | SeqOf | MapOf | Composite)]
    for member in kinds[:1]:
        own = Operation("as", (value,), member) if members[1:] else value
        if isinstance(member, Composite):
            for at, part in enumerate(member.parts):
                yield from _sizes(Operation("field", (own,), (member, at)), part, process)
            continue
        keys = Operation("dom", (own,)) if isinstance(member, MapOf) else own
        size = Operation("len" if isinstance(member, SeqOf) else "card", (keys,))
        for id, (relation, count, words) in _SIZES.items():
            fact = holds(Compare("=" if relation == "=" else ">=", size, Const(count)))
            plain = Boundary(f"{name}.{id}", f"`{name}` {words}", fact, size)
            yield _unordered(plain, own) if id == "several" and _is_of_numbers(member) else plain
        if isinstance(member, SeqOf) and unnamed(member.element) != Char():
            repeats = Compare("<", Operation("card", (Operation("elems", (own,)),)), size)
            yield Boundary(f"{name}.repeat", f"`{name}` has an element twice", holds(repeats))


def _is_of_numbers(declared: Type) -> bool:
    return isinstance(declared, SeqOf) and isinstance(unnamed(declared.element), Number)


def _unordered(several: Boundary, sequence: Expr) -> Boundary:
    first, second, third = (Operation("index", (sequence, Const(n))) for n in (1, 2, 3))
    mixed = conjunction(Compare("<", second, third), Compare("<", third, first))
    fact = conjunction(several.fact, holds(mixed))
    return several._replace(text=f"{several.text}, in no order", fact=fact, otherwise=several)


def _limits(expr: Expr, *, sizes_only: bool) -> Iterator[tuple[Compare, Expr]]:
    """Each comparison that bounds a number, and where it only just holds."""
    match expr:
        case Gate("and" | "or", operands):
            yield from (
                found for operand in operands for found in _limits(operand, sizes_only=sizes_only)
            )
        case Gate("implies", (premise, conclusion)):
            yield from (
                (comparison, conjunction(premise, edge))
                for comparison, edge in _limits(conclusion, sizes_only=sizes_only)
            )
        case Binding("forall", _, condition):
            inner = _limits(condition, sizes_only=True)
            yield from (
                (comparison, replace(expr, kind="exists", condition=edge))
                for comparison, edge in inner
            )
        case Compare() if (edge := only_just(expr)) and (_is_size(expr) or not sizes_only):
            yield expr, edge
