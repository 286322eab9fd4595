"""Finds units for the variables that were declared with none, from what they are compared with."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from fractions import Fraction

from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Member,
    Var,
    children,
    names_in,
    walk,
)
from casewright.core.machine.st_types import unit_of_time
from casewright.core.types import Enumeration, Number, Type
from casewright.core.units.registry import alike, is_unit, same_unit

_KEEPING_UNITS = ("+", "-", "%", "negate", "abs", "min", "max", "floor", "ceil")


def unit_of(leaf: Expr, units: Mapping[str, str]) -> str:
    """The unit of a variable, a named constant or a quantity. Anything else has none."""
    if isinstance(leaf, Const):
        return leaf.unit or units.get(leaf.name or "", "")
    return units.get(leaf.name, "") if isinstance(leaf, Var) else ""


def units_of_times(types: Mapping[str, Type]) -> dict[str, str]:
    """The units of the variables whose types count time, as a PLC's `TIME` counts in ms."""
    return {name: unit for name, declared in types.items() if (unit := unit_of_time(declared))}


def adopted_units(
    predicates: Iterable[Expr], units: Mapping[str, str], types: Mapping[str, Type]
) -> dict[str, str]:
    """The units of the variables that have none in `units`.

    Such a variable takes that of the first quantity beside it. Failing that it needs none, unless
    it meets variables in two units of one dimension; then it takes the first of those.
    """
    groups, adopted = [], dict[str, str]()
    for predicate in predicates:
        for comparison in (node for node in walk(predicate) if isinstance(node, Compare | Member)):
            groups.append(terms := [*_terms(children(comparison))])
            unit = _unit_beside_quantity(terms, units)
            for name in _without_unit(terms, units, types) if unit else ():
                words = {*words_in(unit)} - {name}
                may_be_variable = words & types.keys() or words & {*names_in(predicate)}
                may_be_share = unit == "%" and _may_be_relative(terms, types.get(name))
                if is_unit(unit) and not (may_be_variable or may_be_share):
                    adopted.setdefault(name, unit)
    known, met = {**units, **adopted}, defaultdict[str, list[str]](list)
    for terms in groups if known else ():
        for name in _without_unit(terms, known, types):
            met[name] += filter(None, (unit_of(term, known) for term in terms))
    for name, spellings in met.items():
        if any(not same_unit(spellings[0], u) and alike(spellings[0], u) for u in spellings):
            adopted[name] = spellings[0]
    return adopted


def words_in(unit: str) -> list[str]:
    """The parts of a unit that could also be the names of variables."""
    return re.findall(r"[^\W\d]\w*", unit)


def _unit_beside_quantity(terms: list[Expr], units: Mapping[str, str]) -> str:
    """If there is a quantity among the terms: the first unit of a variable, or else its own."""
    if not any(isinstance(term, Const) and unit_of(term, units) for term in terms):
        return ""
    ordered = sorted(terms, key=lambda term: isinstance(term, Const))
    return next(filter(None, (unit_of(term, units) for term in ordered)))


def _terms(sides: Iterable[Expr]) -> Iterator[Expr]:
    """The parts of a comparison's sides that must all have one dimension."""
    for side in sides:
        if isinstance(side, Apply) and side.name in _KEEPING_UNITS:
            yield from _terms(side.arguments)
        else:
            yield side


def _without_unit(terms: list[Expr], units: Container[str], types: Mapping[str, Type]) -> list[str]:
    names = (term.name for term in terms if isinstance(term, Var) and term.name not in units)
    return [name for name in names if may_have_unit(types.get(name))]


def may_have_unit(declared: Type | None) -> bool:
    """Whether the type is of numbers, or is not declared."""
    is_listed = isinstance(declared, Enumeration) and declared.numeric
    return is_listed or isinstance(declared, Number | None)


def _may_be_relative(terms: list[Expr], declared: Type | None) -> bool:
    """Whether a percentage may be a share of something: `x > y + 10 %`, or x runs from 0 to 1."""
    is_ratio = isinstance(declared, Number) and declared.high == Fraction(1)
    return is_ratio or sum(not isinstance(term, Const) for term in terms) > 1
