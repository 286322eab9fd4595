"""What the labels of some machines mean together: their variables, guards, actions and messages."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from casewright.core.expressions import Expr
from casewright.core.printing import show
from casewright.core.types import Number, Type
from casewright.core.values import Inputs, Value, is_number, show_value
from casewright.model.statecharts.diagrams import Interaction, Machine, Vertex
from casewright.model.statecharts.verdicts import Relevance

Role = Literal["variable", "input", "unknown"]


@dataclass(frozen=True, slots=True)
class Quantity:
    """A variable of the machines."""

    name: str
    type: Type
    role: Role
    """The environment sets an input, and an unknown: a call, or prose."""
    initial: Value
    declared: bool

    def as_input(self) -> "Quantity":
        return replace(self, role="input")

    @property
    def declaration(self) -> str:
        """As a line of the `.ctl` file."""
        shown = str(self.type).removeprefix("int ").removeprefix("real ")
        if self.role == "variable":
            return f"var {self.name} : {shown} = {show_value(self.initial)}"
        return f"input {self.name if self.role == 'input' else f'`{self.name}`'} : {shown}"


@dataclass(frozen=True, slots=True)
class Assign:
    variable: str
    value: Expr

    def __str__(self) -> str:
        return f"assigns {self.variable} = {show(self.value)}"


@dataclass(frozen=True, slots=True)
class Send:
    message: str
    receivers: tuple[str, ...]
    by: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"sends {self.message} to {', '.join(self.receivers)}"


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    by: str = field(default="", compare=False)
    """The machine."""

    def __str__(self) -> str:
        return f"outputs {self.text}"


Action = Assign | Send | Output


def stored(value: Value | None, declared: Type) -> Value | None:
    """What a variable holds once it is assigned, as in C; or None if that overflows."""
    if is_number(value) and isinstance(declared, Number):
        value = declared.cast(value)
    return value if value is not None and value in declared else None


@dataclass(frozen=True, slots=True)
class Reading:
    """How one label was read."""

    events: tuple[str, ...]
    guard: str | None
    actions: tuple[Action, ...]

    def __str__(self) -> str:
        on = [f"on {' or '.join(self.events)}"] * bool(self.events)
        return "; ".join([*on, *[f"if {self.guard}"] * bool(self.guard), *map(str, self.actions)])


@dataclass(frozen=True, slots=True, kw_only=True)
class Moment:
    """A system once it is stable again, after the start or an event."""

    event: str | None
    inputs: Inputs
    states: Mapping[str, tuple[str, ...]]
    """By machine: the innermost active ones."""
    variables: Inputs
    outputs: tuple[str, ...]
    fired: tuple[str, ...]
    notes: tuple[str, ...]
    active: frozenset[Vertex]
    """As drawn."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Design:
    """The diagrams that were read, and what was made of them."""

    machines: tuple[Machine, ...] = ()
    interactions: tuple[Interaction, ...] = ()
    quantities: tuple[Quantity, ...] = ()
    readings: Mapping[object, Reading]
    """By arrow, and by `(state, "entry")` and the like."""
    outside: tuple[str, ...] = ()
    """The events that only the environment sends."""
    run: tuple[Moment, ...] = ()
    fixes: tuple[str, ...] = ()
    """What was changed, if it is a corrected copy."""
    relevance: tuple[Relevance, ...] = ()
    caveat: str = ""
    """To be written on each diagram."""


def kind_of(vertex: Vertex, regions: int) -> str:
    """With states told apart by the number of their regions."""
    if vertex.kind != "state":
        return vertex.kind
    return (
        "submachine"
        if vertex.submachine is not None
        else ("simple", "composite", "orthogonal")[min(regions, 2)]
    )
