"""Infers whether each undeclared name in the labels is a flag, a number or an enumeration."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import zip_longest

from casewright.core import expressions as exp
from casewright.core.expressions import Apply, Compare, Conditional, Const, Expr, Gate, Not, Var
from casewright.core.machine.numbers import Conversion, MachineFloat
from casewright.core.typecheck.inference import infer
from casewright.core.types import Number, Type
from casewright.core.values import is_number
from casewright.model.statecharts.semantics import Action, Assign, flattened
from casewright.sources.statecharts.action_language.names import first_reading


def infer_types(
    tests: Collection[Expr],
    actions: Iterable[Action],
    known: Mapping[str, Type],
    *,
    dividing_exactly: Iterable[Action],
) -> dict[str, Type]:
    """The type of each name in some untyped tests and actions. A number has no range.

    A quotient in one of the actions `dividing_exactly` is a real.
    """
    assigns = [action for action in flattened(actions) if isinstance(action, Assign)]
    written = dict.fromkeys([*tests, *(Compare("=", Var(a.variable), a.value) for a in assigns)])
    exprs = [plain for expr in written for plain in _without_choices(expr)]
    exact = (action for action in flattened(dividing_exactly) if isinstance(action, Assign))
    reals = [assign.variable for assign in exact if _has_quotient(assign.value)]
    reals += (a.variable for a in assigns if a.variable not in known and _has_float_cast(a.value))
    exprs += (Compare("<", Var(name), Const(Fraction(1, 2))) for name in reals)
    used = exp.names_in(*exprs)
    later = (name for name in used if name != first_reading(name) and first_reading(name) in used)
    exprs += (Compare("=", Var(name), Var(first_reading(name))) for name in later)
    numeric = _numeric_names(exprs, (name for name in known if isinstance(known[name], Number)))
    exprs = [_as_in_c(expr, numeric) for expr in exprs]
    # A name that is assigned is a variable, even where it looks like a value of another.
    assigned = {assign.variable for assign in assigns} - known.keys()
    exprs += (Compare("=", Var(name), Var(name)) for name in sorted(assigned))
    return {**infer([exprs], known)[0], **known}


def _has_quotient(value: Expr) -> bool:
    """Whether a quotient can be the value, or be part of a calculation that is."""
    if isinstance(value, Conditional):
        return _has_quotient(value.then) or _has_quotient(value.otherwise)
    return isinstance(value, Apply) and (
        value.name == "/" or any(map(_has_quotient, value.arguments))
    )


def _has_float_cast(value: Expr) -> bool:
    """Whether the value is cast to a float, or is calculated from something that is."""
    match value:
        case Apply("convert", _, Conversion(kind)):
            return isinstance(kind, MachineFloat)
        case Apply(_, operands):
            return any(map(_has_float_cast, operands))
    return False


def _without_choices(expr: Expr) -> Iterator[Expr]:
    """Copies of `expr` in which each branch stands for its choice, and then the tests."""
    yield from _branches(expr)
    for choice in (node for node in exp.walk(expr) if isinstance(node, Conditional)):
        yield from _branches(choice.test)


def _branches(expr: Expr) -> list[Expr]:
    if isinstance(expr, Conditional):
        return [*_branches(expr.then), *_branches(expr.otherwise)]
    options = [*map(_branches, exp.children(expr))]
    if all(
        len(option) == 1 and option[0] is child
        for option, child in zip(options, exp.children(expr), strict=True)
    ):
        return [expr]
    rows = zip_longest(*options)
    return [
        exp.with_children(expr, [pick or o[0] for pick, o in zip(row, options, strict=True)])
        for row in rows
    ]


def _numeric_names(exprs: Collection[Expr], declared: Iterable[str]) -> set[str]:
    """The names in arithmetic, in an ordering, or equated with a number that is no truth value."""
    names, equated = {*declared}, []
    for node in exp.walk(*exprs):
        if isinstance(node, Compare) and isinstance(node.left, Var) and isinstance(node.right, Var):
            equated.append({node.left.name, node.right.name})
        ordered = isinstance(node, Compare) and node.relation not in ("=", "!=")
        large = isinstance(node, Compare) and any(
            is_number(constant) and constant not in (0, 1) for constant in exp.constants_in(node)
        )
        if ordered or large or isinstance(node, Apply):
            names.update(exp.names_in(node))
    while joined := [pair for pair in equated if len(pair - names) == len(pair & names) == 1]:
        names = names.union(*joined)
    return names


def _as_in_c(guard: Expr, numbers: Collection[str]) -> Expr:
    """The guard with each number that stands as a condition compared with zero, as C does."""
    if isinstance(guard, Gate | Not):
        return exp.with_children(guard, [_as_in_c(child, numbers) for child in exp.children(guard)])
    is_numeric = isinstance(guard, Var) and guard.name in numbers
    return Compare("!=", guard, Const(0)) if is_numeric else guard
