"""What a symbolic run has met, in the order in which it met it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from casewright.solve.smt.terms import Term
from casewright.sources.c.program.instructions import Procedure, StatementProbe
from casewright.sources.c.symbolic.state import Guard
from casewright.sources.c.syntax.tree import Span


class Site(NamedTuple):
    """Some text of a function."""

    procedure: Procedure
    span: Span


class Requirement(NamedTuple):
    """What has to hold, where the guard does, for the behaviour to be defined."""

    guard: Guard
    holds: Term
    failure: str
    """What happens otherwise, such as `overflows`."""
    site: Site
    may_be_assumed: bool = True
    """False if compilers define it though the standard does not. No proof then rests on it."""


@dataclass(eq=False, slots=True)
class Evaluation:
    """One evaluation of a decision, on all the paths that are merged there."""

    procedure: Procedure
    decision: int
    conditions: dict[int, tuple[Guard, Term]] = field(default_factory=dict)
    """For each position that was reached: where it is evaluated, and its truth."""


class Arrival(NamedTuple):
    procedure: Procedure
    probe: StatementProbe
    guard: Guard


class Cut(NamedTuple):
    """The runs that were not followed any further, because a bound was reached."""

    guard: Guard
    site: Site


Event = Requirement | Evaluation | Arrival | Cut
"""An evaluation is listed when it starts. So the requirements of its conditions come after it."""
