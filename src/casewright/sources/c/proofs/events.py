"""What an abstract run has met. On any one path, events are listed in the order of execution."""

from typing import NamedTuple

from casewright.solve.smt.intervals import Interval
from casewright.solve.smt.terms import Term
from casewright.sources.c.building.unit import Precondition
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.proofs.invariants import Invariant
from casewright.sources.c.proofs.places import Place
from casewright.sources.c.symbolic.state import Guard
from casewright.sources.c.symbolic.trace import Arrival, Site


class Defined(NamedTuple):
    """That some code does not have this undefined behaviour."""

    site: Site
    failure: str


class LoopSite(NamedTuple):
    procedure: Procedure
    loop: ir.Loop


Scope = LoopSite | None
"""Where an invariant holds: at the start of a loop's later turns, or else between calls."""


class Inductive(NamedTuple):
    scope: Scope
    invariant: Invariant


Premise = Defined | Precondition | Inductive


class Assumption(NamedTuple):
    premise: Defined | Precondition
    guard: Guard
    holds: Term


class InvariantPoint(NamedTuple):
    """Where those invariants of a scope that speak only of these places are checked or assumed."""

    scope: Scope
    guard: Guard
    values: dict[Place, Term]
    is_check: bool


class LoopBound(NamedTuple):
    """The solver has shown that a loop starts no more than so many turns."""

    site: LoopSite
    turns: int


class Operands(NamedTuple):
    comparison: ir.Compare
    left: Interval
    right: Interval


class Test(NamedTuple):
    """A condition is evaluated, or a `switch` tries a label."""

    site: Site
    guard: Guard
    truth: Term
    probe: ir.ConditionProbe | None = None
    """None for a label, which is true where it matches."""
    evaluation: int = 0
    """The same for the conditions of one evaluation of a decision."""
    operands: Operands | None = None


Event = Assumption | InvariantPoint | LoopBound | Test | Arrival
