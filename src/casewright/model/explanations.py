"""What `explain` says of a decision. A row of clause values is written as `TFT`."""

from collections.abc import Mapping
from dataclasses import dataclass

from casewright.core.diagnostics import Place
from casewright.model.coverage import Extent, PathCoverage
from casewright.model.decisions import Decision


@dataclass(frozen=True, slots=True, kw_only=True)
class TruthRow:
    values: str
    outcome: bool
    feasible: bool | None
    """Whether some inputs give these values. None if that is undecided."""
    reason: str | None
    determining: tuple[str, ...]
    """The labels of the clauses that determine the outcome here."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Implicant:
    """A term of a minimal DNF. Its points are listed only where there is a truth table."""

    id: str
    text: str
    pattern: str
    """`T`, `F` or `-` for each clause."""
    unique_true: tuple[str, ...] = ()
    near_false: Mapping[str, tuple[str, ...]] | None = None
    """The near false points of each literal."""

    def covers(self, values: str) -> bool:
        return all(mine in ("-", theirs) for mine, theirs in zip(self.pattern, values, strict=True))


@dataclass(frozen=True, slots=True, kw_only=True)
class KarnaughMap:
    """A Karnaugh map. The first clauses label the rows, the others the columns, in Gray code."""

    labels: tuple[str, ...]
    clauses: tuple[str, ...]
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    cells: Mapping[str, TruthRow]
    """The truth table, keyed by a row's values followed by a column's."""
    implicants: tuple[Implicant, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class TreeNode:
    """A node of the syntax tree, with its BOR or BRO sets."""

    depth: int
    text: str
    true: tuple[str, ...]
    false: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    """The views of one decision. One that is too large is empty or None, and `notes` says so."""

    decision: Decision
    labels: tuple[str, ...]
    """For each clause: its own name if that is short, and otherwise its id."""
    clauses: tuple[str, ...]
    table: tuple[TruthRow, ...]
    determines: Mapping[str, str]
    """The condition under which each clause determines the outcome, by its label."""
    dnf: str | None
    negation: str | None
    implicants: tuple[Implicant, ...]
    remarks: tuple[str, ...]
    """Which of the terms as written are redundant, and which are not prime."""
    method: str
    """`bor` or `bro`."""
    tree: tuple[TreeNode, ...]
    map: KarnaughMap | None
    notes: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.decision.subject


@dataclass(frozen=True, slots=True)
class DecisionExplanation:
    """A decision in Python code, in terms of its function's inputs."""

    text: str
    extent: Extent
    in_inputs: str
    """The text with each local replaced by what it was computed from."""
    reached: str
    """What the tests before it require, in the same terms."""

    @property
    def is_rewritten(self) -> bool:
        plain = str.maketrans("'", '"', " ()_")
        return self.in_inputs.translate(plain) != self.text.translate(plain)


@dataclass(frozen=True, slots=True, kw_only=True)
class FunctionExplanation:
    name: str
    place: Place
    decisions: tuple[DecisionExplanation, ...]
    paths: tuple[PathCoverage, ...]
    uncut: int | None
