"""A process of a specification: its scenarios, and the results that each allows.

The initial value of a written store `s` is the variable `~s`, and its final value is `s`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from casewright.core.diagnostics import Place
from casewright.core.expressions import TRUE, Expr
from casewright.core.types import Type, Variable
from casewright.model.decisions import Assumption, Decision


def plain_name(variable: str) -> str:
    """The name of a variable without the `~` that marks the initial value of a store."""
    return variable.removeprefix("~")


@dataclass(frozen=True, slots=True, kw_only=True)
class Scenario:
    """A functional scenario: a guard on the inputs, and the defining condition of the result."""

    number: int
    guard: Expr
    defines: Expr
    types: Mapping[str, Type]
    """The type of each output in this scenario: nil, if its port is not produced."""
    constraints: Expr = TRUE
    """What else a result must meet: other implications, and the invariants of its types."""
    origin: Literal["written", "implied", "others", "derived"] = "written"
    """`implied` ones may hold together. A `derived` one is a combination that nobody wrote."""
    disjunctions: frozenset[tuple[Expr, bool]] = frozenset()
    """The disjunctions that it takes a side of, and whether that side has a guard of its own."""
    place: Place


@dataclass(frozen=True, slots=True, kw_only=True)
class Process:
    """A SOFL process, typed and split into scenarios. One with an error is not `readable`."""

    name: str
    module: str
    decision: Decision
    """The inputs and their context. The assumptions that are not `shared` are the pre-condition."""
    readable: bool = True
    pre: Expr = TRUE
    outputs: tuple[Variable, ...] = ()
    """The output variables, and then the stores that the process writes."""
    locals: tuple[Variable, ...] = ()
    """Unknowns of the post-condition. A result is allowed if some values of them allow it."""
    stores: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    """The stores that only an invariant ties to the process."""
    invariants: tuple[Assumption, ...] = ()
    """The state invariants that the process could break, as they read on the final state."""
    scenarios: tuple[Scenario, ...] = ()
    complete: bool = True
    """False if the process says that it leaves the other inputs undefined."""
    uncertain: bool = False
    """Whether some of it is prose or undeclared, so that what is found in it is not certain."""

    @property
    def subject(self) -> str:
        return self.decision.subject

    @property
    def inputs(self) -> tuple[Variable, ...]:
        return self.decision.variables

    @property
    def shared_assumptions(self) -> list[Assumption]:
        """All its assumptions except the pre-condition."""
        return [assumption for assumption in self.decision.assumptions if assumption.shared]

    def access(self, store: str) -> str:
        """How the process uses a store, in the words that reports show."""
        written = any(output.name == store for output in self.outputs)
        return "wr" if written else "tied by an invariant" if store in self.linked else "rd"

    def show(self, expr: Expr) -> str:
        return self.decision.show(expr)
