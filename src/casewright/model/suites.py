"""Cases, the status of each obligation, and the mutants that the cases detect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import TYPE_CHECKING, Literal

from casewright.core.values import Value, listed

if TYPE_CHECKING:
    from casewright.model.c_sources import CTest
    from casewright.model.call_scripts import Script
    from casewright.model.decisions import Decision
    from casewright.model.existing_tests import Verdict
    from casewright.model.processes import Process
    from casewright.model.rule_groups import RuleGroup
    from casewright.model.statecharts.diagrams import Transition, Vertex
    from casewright.model.test_steps import SequenceStep


class Status(StrEnum):
    COVERED = "covered"
    INFEASIBLE = "infeasible"
    JUSTIFIED = "justified"
    MISSING = "missing"
    UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True, kw_only=True)
class Obligation:
    """One thing that a criterion asks of a suite."""

    id: str
    text: str
    status: Status
    cases: tuple[str, ...] = ()
    """The case that meets it, or the two of an independence pair."""
    reason: str | None = None
    """Why it is infeasible, justified or undecided; or what its being covered depends on."""
    suggested: tuple[str, ...] = ()
    """If it is missing: cases that would meet it, one or both from the suite's `additions`."""
    about: Transition | Vertex | None = None
    """For a state machine: the transition or vertex that it is about."""
    rule: str | None = None
    """In a group: the rule that it is about."""
    conditions: tuple[int, ...] = ()
    """If it is about one clause of that rule's predicate: the positions at which that occurs."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Case:
    id: str
    inputs: Mapping[str, Value]
    expected: Mapping[str, Value]
    """`outcome`, with the `action` where it is true and a record of any `outputs`; or the outputs
    of a process."""
    covers: tuple[str, ...]
    vector: str = ""
    """`T` or `F` for each condition, in lower case where short-circuit skips it."""
    constraint: str | None = None
    """Under `bor` and `bro`, such as `(<,=)`."""
    given: bool = False
    """Whether it is an existing test from the user's table."""
    counts: bool = True
    """False for an existing test that earns nothing, because it expects the wrong outcome."""
    script: Script | CTest | None = None
    """For code: the test itself. Its inputs and results are then as JSON has them."""
    scenario: int | None = None
    """For a process: the number of its scenario, unless it breaks the pre-condition."""
    open: tuple[str, ...] = ()
    """The outputs for which `expected` has only one of the values that may be allowed."""
    oracle: str | None = None
    """If any are open: the predicate that a result has to meet."""
    verdict: Verdict | None = None
    """How the code did, if code was run on it."""
    steps: tuple[SequenceStep, ...] = ()
    """For machines, in place of `inputs` and `expected`. The first is the start."""
    ignored_outputs: tuple[str, ...] = ()
    """What the machines that the steps leave out may output meanwhile, on their own."""
    as_typed: Mapping[str, str] = field(default_factory=dict)
    """The inputs that an existing test gives in other units, such as `25 mph`."""
    applying: tuple[str, ...] = ()
    """In a group: the rules that apply."""
    rules: tuple[str, ...] = ()
    """In a group: the rules of the obligations that it meets, to which it is traced."""
    invalid: tuple[str, ...] = ()
    """The inputs that it sets outside their ranges. It then expects nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Mutant:
    """The predicate or function with a fault, or with several."""

    id: str
    kind: str
    text: str
    status: Literal["detected", "undetected", "equivalent", "undecided"]
    detected_by: tuple[str, ...] = ()
    witness: Mapping[str, Value] | None = None
    """If it is undetected: inputs that would detect it."""


@dataclass(frozen=True, slots=True)
class Score:
    """The number of things covered, out of the number that count."""

    covered: int
    total: int

    @classmethod
    def of(cls, statuses: Iterable[Status]) -> Score:
        """The score, where infeasible and justified do not count, and undecided counts as unmet."""
        counts = Counter(statuses)
        covered = counts[Status.COVERED]
        return cls(covered, covered + counts[Status.MISSING] + counts[Status.UNDECIDED])

    @classmethod
    def sum(cls, scores: Iterable[Score]) -> Score:
        parts = list(scores)
        return cls(sum(part.covered for part in parts), sum(part.total for part in parts))

    def is_below(self, threshold: float | None) -> bool:
        return threshold is not None and self.percent < Fraction(str(threshold))

    @property
    def percent(self) -> Fraction:
        return Fraction(100 * self.covered, self.total) if self.total else Fraction(100)

    @property
    def rounded(self) -> float:
        """The percentage to one decimal place, rounded down so that only all of it is 100."""
        return self.percent * 10 // 1 / 10

    def __str__(self) -> str:
        if not self.total:
            return "nothing to score"
        return f"{self.rounded:g}% ({self.covered:,} of {self.total:,})"


def coverage(obligations: Iterable[Obligation]) -> Score:
    return Score.of(obligation.status for obligation in obligations)


def mutation_score(mutants: Iterable[Mutant]) -> Score:
    """The mutants detected, out of those that are not proved equivalent."""
    counts = Counter(mutant.status for mutant in mutants)
    return Score(counts["detected"], counts.total() - counts["equivalent"])


@dataclass(frozen=True, slots=True, kw_only=True)
class Suite:
    """The cases for one subject under one criterion."""

    decision: Decision
    criterion: str
    conditions: tuple[str, ...] = ()
    cases: tuple[Case, ...]
    obligations: tuple[Obligation, ...]
    lower_bound: int
    """No smaller suite has the kept rows and meets the obligations that this one covers."""
    notes: tuple[str, ...] = ()
    additions: tuple[Case, ...] = ()
    """The fewest further cases found that meet the missing obligations."""
    mutants: tuple[Mutant, ...] | None = None
    """The mutants of the predicate or function. None unless faults were injected."""
    has_all_detectors: bool = True
    """Whether each mutant lists every case that detects it, and not only the first."""
    process: Process | None = None
    group: RuleGroup | None = None

    @property
    def subject(self) -> str:
        return self.decision.subject

    @property
    def minimal(self) -> bool:
        """Whether the suite is complete, and proved to be as small as any."""
        return len(self.cases) == self.lower_bound and self.score.percent == 100

    @property
    def score(self) -> Score:
        return coverage(self.obligations)

    def having(self, status: Status) -> list[Obligation]:
        return [obligation for obligation in self.obligations if obligation.status == status]

    def needed_case_ids(self) -> set[str]:
        """The ids of the cases that an obligation uses or suggests, and enough detectors."""
        used: set[str] = set()
        for obligation in self.obligations:
            used.update(obligation.cases, obligation.suggested)
        for mutant in self.mutants or ():
            if used.isdisjoint(mutant.detected_by):
                used.update(mutant.detected_by[:1])
        return used

    def why_not_runnable(self, case: Case) -> str | None:
        """For a process: why a call with this case could not be judged, or None if it could."""
        if case.scenario is None:
            return "it breaks the pre-condition, so any behaviour is right"
        if informal := [f"`{name}`" for name in case.inputs if not name.isidentifier()]:
            return f"{listed(informal)} cannot be arranged by a call"
        return "no result is known to be allowed" if case.oracle and not case.expected else None

    def lost_without(self) -> dict[str, list[Mutant]]:
        """For each case, by id, the mutants that no other case detects."""
        lost: dict[str, list[Mutant]] = {case.id: [] for case in self.cases}
        for mutant in self.mutants or ():
            if len(mutant.detected_by) == 1 and mutant.detected_by[0] in lost:
                lost[mutant.detected_by[0]].append(mutant)
        return lost
