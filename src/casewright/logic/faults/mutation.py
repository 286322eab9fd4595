"""The mutation operators: faults in a predicate as it is written."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from casewright.core import limits
from casewright.core.definedness import has_value
from casewright.core.expressions import (
    RELATIONS,
    Apply,
    Connective,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    children,
    conditions_in,
    names_in,
    walk,
    with_children,
)
from casewright.core.formulas import Formula
from casewright.core.machine.numbers import Conversion, MachineInteger
from casewright.core.machine.readings import is_float
from casewright.core.operators import is_machine_operator
from casewright.core.types import Enumeration, Number, Type
from casewright.core.values import Numeric, decimal_places, is_number, show_value
from casewright.logic.boolean_structure import Structure

_SWAPS: dict[Connective, tuple[Connective, ...]] = {
    "and": ("or",),
    "or": ("and",),
    "xor": ("and", "or"),
    "iff": ("and", "or", "implies"),
    "implies": ("and", "iff"),
}
_SUFFIXED = re.compile(r"(?i)(?:0x[0-9a-f]++|0b[01]++|[0-9.]++(?:e[-+]?[0-9]++)?)([ulf]+)")


class Fault(NamedTuple):
    """A mutant of the predicate, as a formula over the atoms."""

    kind: str
    text: str
    formula: Formula
    about: tuple[int, ...] = ()
    """The clauses on whose boundaries a case that detects it should sit."""
    where: str = ""
    """For a fault in the DNF: the ids of its term and literals."""


def single_faults(
    structure: Structure, *, relations: bool, constants: bool = False
) -> Iterator[Fault]:
    """Each swapped connective and missing or extra `not`; if asked, wrong relations and numbers."""

    def within(expr: Expr, negated: bool) -> Iterator[tuple[str, Expr, Expr, Expr]]:
        """The kind of each fault, the part that has it, what that becomes, and what `expr` does."""
        changes = [*_operator_faults(expr, negated)]
        changes += [("relation", new) for new in _other_relations(expr, structure) if relations]
        changes += [("constant", new) for new in off_by_one(expr, structure)] if constants else []
        yield from ((kind, expr, new, new) for kind, new in changes)
        for index, child in enumerate(children(expr) if isinstance(expr, Not | Gate) else ()):
            for kind, old, new, mutant in within(child, isinstance(expr, Not)):
                yield kind, old, new, _with_child(expr, index, mutant)

    show = structure.decision.show
    for kind, old, new, mutant in within(structure.decision.predicate, False):
        about = tuple(structure.index[clause] for clause in conditions_in(old))
        text = f"`{show(old)}` written as `{show(new)}`"
        yield Fault(kind, text, structure.formula(mutant), about)


def _with_child(expr: Expr, index: int, child: Expr) -> Expr:
    return with_children(expr, [*children(expr)[:index], child, *children(expr)[index + 1 :]])


def _operator_faults(expr: Expr, negated: bool) -> Iterator[tuple[str, Expr]]:
    if isinstance(expr, Not):
        yield "negation", expr.operand
    elif not negated and not isinstance(expr, Const):  # Under a `not`, one more undoes that one.
        yield "negation", Not(expr)
    if isinstance(expr, Gate):
        # `a and b and c` is `(a and b) and c`, and either operator can be the wrong one.
        for index in range(1, len(expr.operands)):
            before, (operand, *after) = expr.operands[:index], expr.operands[index:]
            left = Gate(expr.kind, before) if index > 1 else before[0]
            for kind in _SWAPS[expr.kind]:
                swapped = Gate(kind, (left, operand))
                yield "operator", Gate(expr.kind, (swapped, *after)) if after else swapped


def is_large_set(clause: Expr) -> bool:
    return isinstance(clause, Member) and len(clause.options) > limits.MUTATED_MEMBERS


def off_by_one(clause: Expr, structure: Structure) -> Iterator[Expr]:
    """Each variant of `clause` that has one of its constants a step higher, or lower."""
    if not structure.is_numeric(clause) or is_large_set(clause):
        return
    types = [structure.decision.types[name] for name in names_in(clause)]
    steps = [kind.step for kind in types if isinstance(kind, Number) and kind.step]
    is_unsigned = not structure.decision.target and _may_be_unsigned(clause, types)

    def within(expr: Expr, compared: bool) -> Iterator[Expr]:
        if isinstance(expr, Const) and is_number(expr.value):
            last_place = Fraction(1, 10 ** max(decimal_places(expr.value) or 0, 1))
            step = last_place if isinstance(expr.value, Fraction) else 1
            # A threshold moves by a step of its variable, or it would often not move at all.
            step = min(steps) if compared and steps else step
            values = (expr.value + step, expr.value - step)
            # An unsigned operand would take a negative constant for a large one.
            wanted = (value for value in values if not (is_unsigned and value < 0))
            yield from (_with_value(expr, value) for value in wanted)
        # Where an integer can wrap was worked out from the constants as they are.
        is_fixed = (
            isinstance(expr, Apply)
            and (is_unsigned or is_machine_operator(expr.name))
            and not is_float(expr)
        )
        for index, child in enumerate(() if is_fixed else children(expr)):
            yield from (_with_child(expr, index, new) for new in within(child, expr is clause))

    # A set with another member no longer goes by its name.
    clause = replace(clause, set_name=None) if isinstance(clause, Member) else clause
    # A float that is divided by zero has a value on a machine, and none in exact arithmetic.
    must_keep_divisors = structure.decision.target and structure.has_float(clause)
    for variant in within(clause, False):
        if not must_keep_divisors or has_value(variant) == has_value(clause):
            yield variant


def _suffix(constant: Const) -> str:
    """What gives a literal of C its type, such as `UL` or `f`."""
    literal = _SUFFIXED.fullmatch(constant.name or "")
    return literal[1] if literal else ""


def _with_value(constant: Const, value: Numeric) -> Const:
    suffix = _suffix(constant)
    return Const(value, name=show_value(value) + suffix if suffix else None)


def _may_be_unsigned(clause: Expr, types: Sequence[Type]) -> bool:
    """Whether part of the clause may be calculated in an unsigned type. A byte is promoted."""
    nodes = [*walk(clause)]
    details = (node.detail for node in nodes if isinstance(node, Apply))
    kinds = [declared.machine for declared in types if isinstance(declared, Number | Enumeration)]
    kinds += [detail.type for detail in details if isinstance(detail, Conversion)]
    return any(isinstance(k, MachineInteger) and not k.signed and k.bits > 8 for k in kinds) or any(
        isinstance(node, Const) and "u" in _suffix(node).lower() for node in nodes
    )


def mixed_mutants(structure: Structure, *, relations: bool) -> Iterator[Expr]:
    """Every mix of swapped `and` and `or` with wrong conditions, those with fewest faults first.

    A wrong condition is negated or, with `relations`, a comparison with another relation.
    """

    def rebuilt(expr: Expr, pick: Callable[[int], int]) -> Expr:
        """A mutant. Told how many faults a place has, `pick` says which it gets; 0 is none."""
        match expr:
            case Not(operand):
                return Not(rebuilt(operand, pick))
            case Gate("and" | "or" as kind, (first, *rest)):
                left, open_kind = rebuilt(first, pick), None
                for operand in rest:
                    now, right = _SWAPS[kind][0] if pick(1) else kind, rebuilt(operand, pick)
                    earlier = children(left) if now == open_kind else (left,)
                    left, open_kind = Gate(now, (*earlier, right)), now
                return left
            case Gate():
                return with_children(expr, [rebuilt(operand, pick) for operand in expr.operands])
            case Const():
                return expr
        forms = [expr, *(_other_relations(expr, structure) if relations else ())]
        forms += [Not(expr)] * (len(forms) == 1)
        return forms[pick(len(forms) - 1)]

    ways: list[int] = []

    def count(here: int) -> int:
        ways.append(here)
        return 0

    def mutant(chosen: dict[int, int]) -> Expr:
        places = itertools.count()
        return rebuilt(structure.decision.predicate, lambda _: chosen.get(next(places), 0))

    rebuilt(structure.decision.predicate, count)
    for faults in range(1, len(ways) + 1):
        for places in itertools.combinations(range(len(ways)), faults):
            for picks in itertools.product(*(range(1, ways[place] + 1) for place in places)):
                yield mutant(dict(zip(places, picks, strict=True)))


def _other_relations(clause: Expr, structure: Structure) -> list[Expr]:
    if not structure.compares_numbers(clause):
        return []
    return [replace(clause, relation=other) for other in RELATIONS if other != clause.relation]
