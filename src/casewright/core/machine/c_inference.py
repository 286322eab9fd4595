"""What the use of an undeclared name in C says of its type."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from casewright.core.diagnostics import SourceText
from casewright.core.expressions import (
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Not,
    Var,
    children,
    conjunction,
    names_in,
    walk,
    with_children,
)
from casewright.core.machine.dialect import guessed_type, on_machine
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.numbers import MachineInteger, Target
from casewright.core.machine.readings import has_machine_type
from casewright.core.types import POINTER, Enumeration, Number, Type

_BIT_OPERATORS = ("&", "|", "^", "~", "<<", ">>")


def as_standard(predicate: Expr) -> Expr:
    """A predicate from which `infer` learns what C's does.

    C takes any number for a truth value, so that use counts only for a name that has no other.
    """
    uses = [*_uses(predicate)]
    valued = set(names_in(*(use for use in uses if not isinstance(use, Var))))
    pointers = {name.partition("->")[0] for name in names_in(predicate) if "->" in name}
    pointers |= {name.removeprefix("*") for name in names_in(predicate) if name.startswith("*")}
    return conjunction(
        *(
            Compare("!=", use, Const("NULL", bare=True))
            if isinstance(use, Var) and use.name in pointers
            else use
            for use in uses
            if not (isinstance(use, Var) and use.name in valued)
        )
    )


def _uses(truth: Expr) -> Iterator[Expr]:
    """The conditions, and after each the tests of the choices in it."""
    if isinstance(truth, Not | Gate | Conditional):
        for child in children(truth):
            yield from _uses(child)
        return
    yield _without_tests(truth)
    for choice in (node for node in walk(truth) if isinstance(node, Conditional)):
        yield from _uses(choice.test)


def _without_tests(expr: Expr) -> Expr:
    """The expression with a sum of the two branches in place of each choice."""
    if isinstance(expr, Conditional):
        expr = Apply("+", (expr.then, expr.otherwise))
    return with_children(expr, [*map(_without_tests, children(expr))])


def require_one_meaning(
    predicate: Expr, source: SourceText, types: Mapping[str, Type], target: Target
) -> None:
    """Raises `InputError` if it matters whether a range with no type is held with a sign.

    That is in doubt where the narrowest type that holds it is unsigned, and is not promoted.
    """
    unsigned = {
        name: replace(declared, machine=kind)
        for name in names_in(predicate)
        if isinstance(declared := types.get(name), Number)
        if (kind := _narrowest_unsigned(declared)) and kind.bits >= target.int_bits
    }
    signed = CLowering(source, types, target).truth(predicate) if unsigned else None
    for name, declared in unsigned.items():
        if CLowering(source, {**types, name: declared}, target).truth(predicate) != signed:
            use = next(n for n in walk(predicate) if isinstance(n, Var) and n.name == name)
            message = f"what this calculates depends on whether the type of '{name}' has a sign"
            example = f"{name}: {declared.machine}_t {declared.low}..{declared.high}"
            raise source.error(use.span, "ambiguous", message, f"declare it, as in '{example}'")


def _narrowest_unsigned(declared: Number) -> MachineInteger | None:
    """The first unsigned type that holds a range of integers which has no machine type."""
    low, high = declared.low, declared.high
    if declared.machine or not declared.integral or low is None or high is None or low < 0:
        return None
    kinds = (MachineInteger(bits, signed=False) for bits in (8, 16, 32, 64))
    return next((kind for kind in kinds if high <= kind.high), None)


class MachineTypes:
    """Gives each variable of some predicates the type that their program has for it."""

    def __init__(self, predicates: Iterable[Expr], target: Target) -> None:
        predicates = [*predicates]
        operations = [node for node in walk(*predicates) if isinstance(node, Apply | Conditional)]
        # Only NaN is unequal to itself.
        nan_tests = (n for n in walk(*predicates) if isinstance(n, Compare) and n.left == n.right)
        self._floats = set(names_in(*nan_tests))
        self._calculated = {*names_in(*operations), *self._floats}
        bitwise = (n for n in operations if isinstance(n, Apply) and n.name in _BIT_OPERATORS)
        self._bitwise, self._target = set(names_in(*bitwise)), target

    def guessed(
        self, names: Iterable[str], types: Mapping[str, Type], inferred: Mapping[str, Type]
    ) -> set[str]:
        """The `names` of which nothing says what machine type they have, where that matters."""
        return {n for n in names if n in types and self._is_guessed(n, types[n], n in inferred)}

    def _is_guessed(self, name: str, declared: Type, inferred: bool) -> bool:
        is_open = isinstance(declared, Number) and (inferred or declared.prefers_whole)
        return is_open and not has_machine_type(declared) and name in self._calculated

    def of(
        self, names: Iterable[str], types: Mapping[str, Type], inferred: Mapping[str, Type]
    ) -> dict[str, Type]:
        """The types of those `names` that are variables."""
        return {n: self._type(n, types[n], n in inferred) for n in names if n in types}

    def _type(self, name: str, declared: Type, inferred: bool) -> Type:
        if isinstance(declared, Number) and self._is_guessed(name, declared, inferred):
            declared = replace(declared, prefers_whole=False) if name in self._floats else declared
            return guessed_type(declared, self._target, has_bits_read=name in self._bitwise)
        if inferred and isinstance(declared, Enumeration) and "NULL" in declared.values:
            return POINTER
        return declared if inferred else on_machine(declared, self._target)
