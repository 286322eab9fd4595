"""The values that an undeclared number may have beside the whole ones that are assumed for it.

No proof may rest on their absence: `temp <= 59` and `temp >= 60` leave 59.5.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction

from casewright.core.expressions import Compare, Const, Expr, Member, constants_in, names_in, walk
from casewright.core.types import Enumeration, Number
from casewright.core.values import Numeric, is_number
from casewright.sources.statecharts.sequences.teams import with_quantities
from casewright.sources.statecharts.system import System

_BELOW, _AT, _ABOVE = range(3)


def _outcome_key(tests: Iterable[Expr]) -> Callable[[Numeric], object]:
    """A key that is equal for two numbers if each comparison with a constant treats them alike."""
    cuts, equated = list[tuple[Numeric, int]](), set[Numeric]()
    for test in tests:
        constants = [*filter(is_number, constants_in(test))]
        if isinstance(test, Compare) and test.relation not in ("=", "!="):
            is_below = (test.relation in ("<", ">=")) != isinstance(test.left, Const)
            cuts += [(constant, _BELOW if is_below else _ABOVE) for constant in constants]
        else:
            equated.update(constants)
    cuts.sort()
    return lambda value: (bisect.bisect(cuts, (value, _AT)), value if value in equated else None)


def missed_values(system: System, name: str, assumed: Iterable[Numeric]) -> list[Numeric]:
    """One value of an input for each outcome of the guards that no `assumed` value gives."""
    nodes = walk(*system.guards.values())
    tests = [n for n in nodes if isinstance(n, Compare | Member) and name in names_in(n)]
    key, marks = _outcome_key(tests), sorted({0, *filter(is_number, constants_in(*tests))})
    candidates: list[Numeric] = [marks[0] - 1]
    if name in system.quantities.maybe_fractional:
        candidates += [Fraction(low + high, 2) for low, high in itertools.pairwise(marks)]
    reached = {*map(key, assumed)}
    return [*{key(value): value for value in candidates if key(value) not in reached}.values()]


def widened(system: System) -> tuple[System, dict[str, Numeric]] | None:
    """The system whose inputs also have their `missed_values`, with one of those for each input.

    Returns None if no value is missed.
    """
    quantities, examples = {**system.quantities.all}, {}
    for name, quantity in system.quantities.all.items():
        guess = quantity.type
        if quantity.declared or quantity.role == "variable" or not isinstance(guess, Number):
            continue
        marks = filter(is_number, [0, *system.quantities.marks[name]])
        assumed = sorted({value for mark in marks for value in guess.around(mark, 1)})
        if guess.integral and (missed := missed_values(system, name, assumed)):
            values = sorted(assumed, key=lambda value: (value < 0, abs(value))) + missed
            quantities[name] = replace(quantity, type=Enumeration(tuple(values)))
            examples[name] = missed[0]
    return (with_quantities(system, quantities.values()), examples) if examples else None
