"""The things that a generated test can cover, and the goals that are made of them."""

from collections.abc import Sequence
from typing import NamedTuple

from casewright.coverage.data import FileData


class CoverageItem(NamedTuple):
    """Something that a call can cover, or bring about."""

    kind: str
    """`vector`, `path` or `statement`; `broken` for a conjunct of a precondition; `detects` for a
    mutant; or `crash`, with the name of an exception and its line."""
    where: str
    what: str = ""


Coverage = frozenset[CoverageItem]
CoverageGoal = Sequence[tuple[Coverage, ...]]
"""Any one of these options meets a goal. An option needs an item from each of its sets."""


def coverage_of(facts: FileData) -> Coverage:
    """The vectors, paths and statements that were recorded, as coverage items."""
    rows = (*facts.vectors.items(), *facts.clauses.items())
    vectors = [CoverageItem("vector", key, vector) for key, seen in rows for vector in seen]
    paths = [CoverageItem("path", key, path) for key, seen in facts.paths.items() for path in seen]
    return frozenset([*vectors, *paths, *(CoverageItem("statement", k) for k in facts.statements)])


def items_in(goals: Sequence[CoverageGoal]) -> Coverage:
    return frozenset().union(*(side for goal in goals for option in goal for side in option))


def meets(goal: CoverageGoal, coverage: Coverage | set[CoverageItem]) -> bool:
    return any(not any(map(coverage.isdisjoint, option)) for option in goal)


def goal_of(*items: CoverageItem) -> CoverageGoal:
    """The goal that any one of these items meets."""
    return [(frozenset(items),)]
