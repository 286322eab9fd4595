"""What measured runs covered of a file, and what they left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from casewright.model.suites import Score, Status

MEASURES = ("statements", "decisions", "conditions", "paths")


class Extent(NamedTuple):
    """Where an expression stands. Columns count characters from 1, and the end is past the last."""

    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def lines(self) -> range:
        return range(self.line, self.end_line + 1)


@dataclass(frozen=True, slots=True)
class StatementCoverage:
    lines: range
    """The statement's lines, without those of its blocks."""
    status: Status
    reason: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ConditionCoverage:
    """A condition. It is covered when every obligation that concerns it is met."""

    text: str
    extent: Extent
    status: Status
    shown: frozenset[bool]
    """The values whose obligations are met."""
    reason: str | None = None


class WantedVector(NamedTuple):
    """A vector that would close a gap."""

    vector: str
    condition: int | None
    """The position of the condition that it is for, unless it is for the whole decision."""


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionCoverage:
    text: str
    extent: Extent
    seen: Mapping[str, tuple[str, ...]]
    """Each vector that ran, with the tests that showed it, if those were recorded."""
    outcomes: Mapping[bool, Status]
    conditions: tuple[ConditionCoverage, ...]
    wanted: tuple[WantedVector, ...]
    obligations: Score


@dataclass(frozen=True, slots=True, kw_only=True)
class PathCoverage:
    region: str
    """Such as `the loop at line 6`. Empty for a function's own paths."""
    segment: str
    """Names the region in stored data."""
    digits: str
    text: str
    lines: tuple[range, ...]
    status: Status
    distance: int
    """The number of branches by which it differs from the nearest path that ran."""
    reason: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FunctionCoverage:
    name: str
    lines: range
    entered: bool
    paths: tuple[PathCoverage, ...]
    """The paths, by region. Of the missing ones, those nearest to a path that ran come first."""
    uncut: int | None
    """If a region was cut for its size: the number of paths without any cut."""

    @property
    def score(self) -> Score:
        return Score.of(path.status for path in self.paths)


@dataclass(frozen=True, slots=True, kw_only=True)
class FileCoverage:
    path: str
    source: tuple[str, ...]
    statements: tuple[StatementCoverage, ...]
    decisions: tuple[DecisionCoverage, ...]
    functions: tuple[FunctionCoverage, ...]
    excluded: tuple[range, ...]
    """The lines of each statement that does not count."""
    stale: bool = False
    """Whether all its data is for another version of it."""
    partial: bool = False
    """Whether only some of its lines were asked for."""

    def statuses(self, measure: str) -> list[Status]:
        """The status of each item of one of `MEASURES`. A decision counts as its two outcomes."""
        return {
            "statements": lambda: [statement.status for statement in self.statements],
            "decisions": lambda: [s for d in self.decisions for s in d.outcomes.values()],
            "conditions": lambda: [c.status for d in self.decisions for c in d.conditions],
            "paths": lambda: [path.status for f in self.functions for path in f.paths],
        }[measure]()

    def score(self, measure: str) -> Score:
        return Score.of(self.statuses(measure))
