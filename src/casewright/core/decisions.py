"""A decision: the form in which every source hands its logic to the criteria."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from casewright.core.diagnostics import NOWHERE, Diagnostic, Place
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Expr
from casewright.core.printing import Notation, show
from casewright.core.types import Type, Variable
from casewright.core.values import Inputs

NO_DIVISION_BY_ZERO = "nothing is divided by zero"
"""The text of the assumptions that a predicate's own divisions make."""


@dataclass(frozen=True, slots=True)
class Assumption:
    """A fact that every case respects. `expr` has a value for all inputs."""

    text: str
    expr: Expr
    shared: bool = False
    """Whether it is a fact about the whole system, and not the scope of one requirement."""
    minor: bool = False
    """Whether it is costly, and seldom the reason why something is impossible."""


@dataclass(frozen=True, slots=True)
class Decision:
    """A typed predicate, and the context in which it is reached.

    Wherever the assumptions hold, the predicate has a value.
    """

    subject: str
    text: str
    predicate: Expr
    variables: tuple[Variable, ...]
    assumptions: tuple[Assumption, ...] = ()
    action: str | None = None
    group: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    """What else the source says of the subject, carried into reports untouched."""
    place: Place = NOWHERE
    notation: Notation = "standard"

    def show(self, expr: Expr) -> str:
        return show(expr, self.notation)

    def refusing(self, diagnostic: Diagnostic) -> Diagnostic:
        """`diagnostic` as one about this decision."""
        place = diagnostic.place if diagnostic.place.file else self.place
        return replace(diagnostic, place=place, message=f"{self.subject}: {diagnostic.message}")

    @property
    def types(self) -> dict[str, Type]:
        return {variable.name: variable.type for variable in self.variables}

    @property
    def assumed(self) -> list[str]:
        """The assumptions in words."""
        return list(dict.fromkeys(each.text for each in self.assumptions))

    def objection(self, inputs: Inputs) -> str | None:
        """Why `inputs` is no case of this decision, or None if it is one."""
        for variable in self.variables:
            if inputs[variable.name] not in variable.type:
                return f"it is outside {variable}"
        for assumption in self.assumptions:
            if not evaluate(assumption.expr, inputs):
                return f"it breaks the assumption that {assumption.text}"
        return None
