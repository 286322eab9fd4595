"""The boundary values of a process's inputs: the sizes of collections, and numeric limits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core import limits, types
from casewright.core.definedness import holds
from casewright.core.types import Char, Composite, MapOf, Number, SeqOf, SetOf, Type
from casewright.core.values import is_number
from casewright.model.processes import Process, plain_name

_SIZES: dict[str, tuple[exp.Relation, int, str]] = {
    "empty": ("=", 0, "is empty"),
    "one": ("=", 1, "has one element"),
    "several": (">=", 3, "has three elements or more"),
}


class Boundary(NamedTuple):
    """A fact about the inputs that some case should meet, with its obligation's id and text."""

    id: str
    text: str
    fact: exp.Expr
    size: exp.Expr | None = None
    """The size that it fixes, if any. No case is at two boundaries of the same size."""
    fallback: "Boundary | None" = None
    """The weaker boundary that replaces it if it is impossible."""


def only_just(test: exp.Expr) -> exp.Expr | None:
    """The fact that an inequality holds with at most one unit to spare; None for other tests."""
    if not isinstance(test, exp.Compare) or test.relation in ("=", "!="):
        return None
    sides = (test.right, test.left) if "<" in test.relation else (test.left, test.right)
    spare = exp.Const(0 if "=" in test.relation else 1)
    return exp.conjunction(test, exp.Compare("<=", exp.Apply("-", sides), spare))


def input_boundaries(process: Process) -> Iterator[Boundary]:
    """The boundaries of the inputs that the process uses. Some may be impossible."""
    used = {*exp.names_in(process.pre)}
    for scenario in process.scenarios:
        used.update(exp.names_in(scenario.guard, scenario.defines, scenario.constraints))
    for variable in process.inputs:
        if variable.name in used:
            yield from _size_boundaries(exp.Var(variable.name), variable.type, process)
    comparisons = {
        edge: comparison
        for assumption in process.decision.assumptions
        for comparison, edge in _limits(assumption.expr, sizes_only=False)
        if not used.isdisjoint(exp.names_in(edge))
    }
    near = (edge for edge in comparisons if not _is_too_large(comparisons[edge]))
    for number, edge in enumerate(near, 1):
        text = f"`{process.show(comparisons[edge])}` is at its limit"
        yield Boundary(f"limit{number}", text, holds(edge))


def limit_notes(process: Process) -> list[str]:
    """A note on each limit of a size that is too large for a case to reach."""
    facts = (assumption.expr for assumption in process.decision.assumptions)
    comparisons = (limit for fact in facts for limit, _ in _limits(fact, sizes_only=True))
    return [
        f"No case is at the limit of `{process.show(limit)}`, which is over {limits.BOUNDARY_SIZE}."
        for limit in dict.fromkeys(filter(_is_too_large, comparisons))
    ]


def _bounds_a_size(comparison: exp.Compare) -> bool:
    sides = exp.children(comparison)
    return any(isinstance(side, exp.Apply) and side.name in ("card", "len") for side in sides)


def _is_too_large(comparison: exp.Compare) -> bool:
    constants = (child for child in exp.children(comparison) if isinstance(child, exp.Const))
    numbers = [constant.value for constant in constants if is_number(constant.value)]
    return _bounds_a_size(comparison) and max(numbers, default=0) > limits.BOUNDARY_SIZE


def _size_boundaries(value: exp.Expr, declared: Type, process: Process) -> Iterator[Boundary]:
    members, name = types.members_of(declared), plain_name(process.show(value))
    kinds = [member for member in members if isinstance(member, SetOf | SeqOf | MapOf | Composite)]
    for member in kinds[:1]:
        typed = exp.Apply("as", (value,), member) if members[1:] else value
        if isinstance(member, Composite):
            for index, part in enumerate(member.parts):
                field = exp.Apply("field", (typed,), (member, index))
                yield from _size_boundaries(field, part, process)
            continue
        keys = exp.Apply("dom", (typed,)) if isinstance(member, MapOf) else typed
        size = exp.Apply("len" if isinstance(member, SeqOf) else "card", (keys,))
        for id, (relation, count, words) in _SIZES.items():
            fact = holds(exp.Compare(relation, size, exp.Const(count)))
            plain = Boundary(f"{name}.{id}", f"`{name}` {words}", fact, size)
            has_order = id == "several" and _is_number_sequence(member)
            yield _unordered(plain, typed) if has_order else plain
        if isinstance(member, SeqOf) and types.unnamed(member.element) != Char():
            repeats = exp.Compare("<", exp.Apply("card", (exp.Apply("elems", (typed,)),)), size)
            yield Boundary(f"{name}.repeat", f"`{name}` has an element twice", holds(repeats))


def _is_number_sequence(declared: Type) -> bool:
    return isinstance(declared, SeqOf) and isinstance(types.unnamed(declared.element), Number)


def _unordered(several: Boundary, sequence: exp.Expr) -> Boundary:
    """The boundary `several`, with the first three elements neither rising nor falling."""
    first, second, third = (exp.Apply("index", (sequence, exp.Const(n))) for n in (1, 2, 3))
    mixed = exp.conjunction(exp.Compare("<", second, third), exp.Compare("<", third, first))
    fact = exp.conjunction(several.fact, holds(mixed))
    return several._replace(text=f"{several.text}, in no order", fact=fact, fallback=several)


def _limits(expr: exp.Expr, *, sizes_only: bool) -> Iterator[tuple[exp.Compare, exp.Expr]]:
    """Each comparison that bounds a number, and where it only just holds."""
    match expr:
        case exp.Gate("and" | "or", operands):
            for operand in operands:
                yield from _limits(operand, sizes_only=sizes_only)
        case exp.Gate("implies", (premise, conclusion)):
            for comparison, edge in _limits(conclusion, sizes_only=sizes_only):
                yield comparison, exp.conjunction(premise, edge)
        case exp.Binding("forall", _, condition):
            for comparison, edge in _limits(condition, sizes_only=True):
                yield comparison, replace(expr, kind="exists", condition=edge)
        case exp.Compare() if (limit := only_just(expr)) and (
            _bounds_a_size(expr) or not sizes_only
        ):
            yield expr, limit
