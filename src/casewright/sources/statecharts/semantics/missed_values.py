"""Finds the values that an undeclared number may have beside the whole ones assumed for it.

No proof may rest on their absence: `temp <= 59` and `temp >= 60` leave 59.5.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from casewright.core.expressions import Compare, Const, Expr, Member, constants_in, names_in, walk
from casewright.core.types import Enumeration, Number
from casewright.core.values import Numeric, is_number, show_value
from casewright.model.statecharts.semantics import without_assignments
from casewright.sources.statecharts.semantics.components import with_variables
from casewright.sources.statecharts.semantics.system import System

_BELOW, _AT, _ABOVE = range(3)


def _outcome_key(comparisons: Iterable[Expr]) -> Callable[[Numeric], object]:
    """A key that is equal for two numbers if each comparison with a constant treats them alike."""
    cuts, equated = list[tuple[Numeric, int]](), set[Numeric]()
    for comparison in comparisons:
        constants = [*filter(is_number, constants_in(comparison))]
        if isinstance(comparison, Compare) and comparison.relation not in ("=", "!="):
            is_below = (comparison.relation in ("<", ">=")) != isinstance(comparison.left, Const)
            cuts += [(constant, _BELOW if is_below else _ABOVE) for constant in constants]
        else:
            equated.update(constants)
    cuts.sort()
    return lambda value: (bisect.bisect(cuts, (value, _AT)), value if value in equated else None)


def _comparisons_by_name(system: System) -> defaultdict[str, list[Expr]]:
    comparisons = defaultdict[str, list[Expr]](list)
    for node in walk(*system.tests):
        for name in names_in(node) if isinstance(node, Compare | Member) else ():
            comparisons[name].append(node)
    return comparisons


def missed_values(system: System, name: str, assumed: Iterable[Numeric]) -> list[Numeric]:
    """One value of an input for each outcome of the guards that no `assumed` value gives."""
    return _missed(system, name, assumed, _comparisons_by_name(system)[name])


def _missed(
    system: System, name: str, assumed: Iterable[Numeric], comparisons: Sequence[Expr]
) -> list[Numeric]:
    key = _outcome_key(comparisons)
    constants = sorted({0, *filter(is_number, constants_in(*comparisons))})
    candidates: list[Numeric] = [constants[0] - 1]
    if name in system.variables.maybe_fractional:
        candidates += [Fraction(low + high, 2) for low, high in itertools.pairwise(constants)]
    reached = {*map(key, assumed)}
    return [*{key(value): value for value in candidates if key(value) not in reached}.values()]


def with_missed_values(system: System) -> tuple[System, list[str]] | None:
    """The system in which undeclared names have the values that may be missed, and those in words.

    Inputs get their `missed_values`, and a variable that may be set from outside is an input.
    Returns None if nothing is missed.
    """
    outside = system.variables.maybe_set_outside()
    variables = {n: v.as_input() if n in outside else v for n, v in system.variables.all.items()}
    examples = [f"something else sets `{name}`" for name in outside]
    comparisons = _comparisons_by_name(system)
    for name, variable in variables.items():
        guess = variable.type
        if name in system.variables.words:
            continue
        if variable.declared or variable.role == "variable" or not isinstance(guess, Number):
            continue
        constants = filter(is_number, [0, *system.variables.related_constants[name]])
        assumed = sorted({value for constant in constants for value in guess.around(constant, 1)})
        if guess.integral and (missed := _missed(system, name, assumed, comparisons[name])):
            values = sorted(assumed, key=lambda value: (value < 0, abs(value))) + missed
            variables[name] = replace(variable, type=Enumeration(tuple(values)))
            examples.append(f"`{name}` can be {show_value(missed[0])}")
    if not examples:
        return None
    wider = with_variables(system, variables.values())
    wider.actions = {
        site: without_assignments(system.actions[site], outside) for site in system.actions
    }
    return wider, examples
