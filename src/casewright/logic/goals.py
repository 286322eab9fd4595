"""Goals: what a criterion asks for, in a form that can be solved for and checked against cases."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from casewright.core.formulas import ALWAYS, Formula


class LevelPair(NamedTuple):
    """Two levels, by their numbers among those of all factors, in a case in which `where` holds."""

    first: int
    second: int
    where: Formula = ALWAYS


@dataclass(slots=True, eq=False)  # Not frozen, which would triple the cost of making one.
class Point:
    """A query for one case in which `formula` holds."""

    formula: Formula
    exclusive: bool = False
    """Whether no case can meet both this point and another that is `exclusive`."""
    criterion: str = ""
    """Among several: the one that asks. `exclusive` speaks only of its points."""
    levels: LevelPair | None = None
    """If it asks for no more than two levels: those."""


@dataclass(frozen=True, slots=True, eq=False)
class Pair:
    """A query for a case in `first` and a case in `second`, which are disjoint.

    For each clash `(f, g)`, `f` must not hold in the first case while `g` holds in the second.
    """

    first: Formula
    second: Formula
    clashes: tuple[tuple[Formula, Formula], ...]
    major: int | None = None
    """The major clause or condition: the one in which the two cases differ, if just one does.

    Pairs with different majors cannot form a cycle, so n of them need n + 1 cases or more.
    """
    family: Hashable = None
    """Pairs of different families share no case."""
    criterion: str = ""
    """Among several: the one that asks. `major` and `family` speak only of its pairs."""


Query = Point | Pair


@dataclass(slots=True, eq=False)
class Goal:
    """An obligation as a formula, whose status is not known yet."""

    id: str
    text: str
    query: Query
    about: tuple[int, ...]
    """The clauses on whose boundaries its cases should sit."""
    structural_reason: str
    """The reason to give if the predicate's form alone rules it out."""


@dataclass(frozen=True, slots=True)
class GoalSet:
    """The goals that a criterion sets for one decision, with notes for the report."""

    goals: list[Goal]
    notes: tuple[str, ...] = ()


RowsByGoal = Mapping[Goal, tuple[int, ...]]
"""For each goal that a table meets, the rows that meet it."""

BOOLEANS = {True: "true", False: "false"}
"""The two truth values, with their words."""

EQUIVALENT = "the fault leaves the predicate's meaning unchanged"
