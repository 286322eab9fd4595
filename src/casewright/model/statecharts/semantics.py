"""What the labels of a set of machines mean: their variables, inputs, actions and messages."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from casewright.core.expressions import Expr, names_in
from casewright.core.printing import show
from casewright.core.types import ClosedScalar, Enumeration, Number, Type
from casewright.core.units.durations import show_duration
from casewright.core.values import Inputs, Numeric, Value, is_number, show_value
from casewright.model.statecharts.diagrams import Interaction, Machine, Vertex
from casewright.model.statecharts.verdicts import Relevance

Role = Literal["variable", "input", "unknown"]


@dataclass(frozen=True, slots=True)
class StateVariable:
    """A state variable, an input or an unknown condition, which all the machines share."""

    name: str
    type: ClosedScalar
    role: Role
    """The environment sets an input, and also an unknown, which stands for a call or for prose."""
    initial: Value
    declared: bool

    def as_input(self) -> "StateVariable":
        return replace(self, role="input")

    @property
    def declaration(self) -> str:
        """The line of a `.ctl` file that would declare it."""
        shown = re.sub(r"^(?:int|real) (.*?)(?: in (\w+))?$", r"\2 \1", str(self.type)).strip()
        if isinstance(self.type, Enumeration) and not self.type.codes:
            shown = "{" + ", ".join(map(_as_declared, self.type.values)) + "}"
        if self.role == "variable":
            return f"var {self.name} : {shown} = {_as_declared(self.initial)}"
        return f"input {self.name if self.role == 'input' else f'`{self.name}`'} : {shown}"


def _as_declared(value: Value) -> str:
    """The value as a declaration has it: in quotes, if it is text and no name."""
    if not isinstance(value, str) or re.fullmatch(r"(?!(?i:true|false)$)[^\W\d]\w*", value):
        return show_value(value)
    return f"'{value}'" if '"' in value else f'"{value}"'


@dataclass(frozen=True, slots=True)
class Assign:
    """An action that sets a state variable."""

    variable: str
    value: Expr

    def __str__(self) -> str:
        return f"assigns {self.variable} = {show(self.value)}"


@dataclass(frozen=True, slots=True)
class Send:
    """An action that puts a message in the queue of each receiving machine."""

    message: str
    receivers: tuple[str, ...]
    by: str = field(default="", compare=False)
    is_raised: bool = False
    """Whether it is written `raise m`, which in SCXML goes before every event that was sent."""

    def __str__(self) -> str:
        return f"sends {self.message} to {', '.join(self.receivers)}"


@dataclass(frozen=True, slots=True)
class DelayedSend:
    """An action by which a machine sends itself an event later, as SCXML's `<send delay>` does."""

    event: str
    delay: str
    """As it is written. It is empty if it is worked out as the machine runs."""
    id: str
    has_new_id: bool
    """Whether `id` names a variable, which gets a new id each time."""
    by: str = ""
    state: Vertex | None = None
    """The vertex in which it is written, or from which its transition starts."""

    def __str__(self) -> str:
        return f"sends {self.event} after {self.delay or 'a delay that is not known'}"


@dataclass(frozen=True, slots=True)
class Cancel:
    """An action by which a machine withdraws the delayed events with an id, or with None all."""

    id: str | None
    by: str = ""

    def __str__(self) -> str:
        return f"cancels {self.id or 'every delayed event'}"


@dataclass(frozen=True, slots=True)
class Output:
    """An action that no machine receives, and so is visible only to the environment."""

    text: str
    by: str = field(default="", compare=False)
    """The machine that performs it."""

    def __str__(self) -> str:
        return f"outputs {self.text}"


@dataclass(frozen=True, slots=True)
class Stop:
    """An action that blocks the step: it has undefined behaviour, or its effect is not known.

    Runs that reach no such action are exact. Nothing is proved if one reaches an `unmodelled` one.
    """

    code: Literal["undefined", "unmodelled"]
    why: str

    def __str__(self) -> str:
        return f"stops, since {self.why}"


@dataclass(frozen=True, slots=True)
class If:
    """Actions that depend on a test, which always has a value."""

    test: Expr
    then: tuple["Action", ...]
    otherwise: tuple["Action", ...] = ()

    def __str__(self) -> str:
        then, otherwise = ("; ".join(map(str, part)) for part in (self.then, self.otherwise))
        return f"if {show(self.test)} {{{then}}}" + f" else {{{otherwise}}}" * bool(otherwise)


Action = Assign | Send | DelayedSend | Cancel | Output | Stop | If


def flattened(actions: Iterable[Action]) -> Iterator[Action]:
    """Each action, and after an `If` those inside it."""
    for action in actions:
        yield action
        if isinstance(action, If):
            yield from flattened((*action.then, *action.otherwise))


def rewritten_actions(
    actions: Iterable[Action], change: Callable[[Expr], Expr]
) -> tuple[Action, ...]:
    """The actions with `change` applied to each expression that they read, in order."""

    def changed(action: Action) -> Action:
        if isinstance(action, If):
            test, then = change(action.test), rewritten_actions(action.then, change)
            return If(test, then, rewritten_actions(action.otherwise, change))
        return replace(action, value=change(action.value)) if isinstance(action, Assign) else action

    return (*map(changed, actions),)


def replaced_actions(
    actions: Iterable[Action], replacements: Mapping[Action, Action]
) -> tuple[Action, ...]:
    """The actions, with others in place of some, at any depth."""
    return tuple(
        If(a.test, *(replaced_actions(part, replacements) for part in (a.then, a.otherwise)))
        if isinstance(a, If)
        else replacements.get(a, a)
        for a in actions
    )


def without_assignments(actions: Iterable[Action], names: Collection[str]) -> tuple[Action, ...]:
    """The actions, without those that assign one of these variables."""
    return tuple(
        If(a.test, *(without_assignments(part, names) for part in (a.then, a.otherwise)))
        if isinstance(a, If)
        else a
        for a in actions
        if not (isinstance(a, Assign) and a.variable in names)
    )


def expressions_in(actions: Iterable[Action]) -> list[Expr]:
    """The values that the actions assign, and the tests that they make."""
    reading = (action for action in flattened(actions) if isinstance(action, Assign | If))
    return [action.value if isinstance(action, Assign) else action.test for action in reading]


def is_read_after_write(name: str, actions: Iterable[Action]) -> bool:
    """Whether some way through the actions assigns a variable and then reads it."""
    is_written = False
    for action in actions:
        if is_written and name in names_in(*expressions_in([action])):
            return True
        if isinstance(action, If) and any(
            is_read_after_write(name, part) for part in (action.then, action.otherwise)
        ):
            return True
        is_written |= any(isinstance(a, Assign) and a.variable == name for a in flattened([action]))
    return False


def stored_value(value: Value | None, declared: Type) -> Value | None:
    """The value that a variable holds after this assignment, cast as in C; None on overflow."""
    if is_number(value) and isinstance(declared, Number):
        value = declared.cast(value)
    return value if value is not None and value in declared else None


@dataclass(frozen=True, slots=True)
class TimerMeaning:
    """The duration that a time trigger, or a delayed event, was understood to have."""

    event: str
    seconds: Numeric | None
    is_periodic: bool

    def __str__(self) -> str:
        if self.seconds is None:
            return "at any time, as no duration is known"
        return f"{'every' if self.is_periodic else 'after'} {show_duration(self.seconds)}"


@dataclass(frozen=True, slots=True)
class LabelMeaning:
    """The events, guard and actions that one label was understood to have."""

    events: tuple[str, ...]
    guard: str | None
    actions: tuple[Action, ...]
    timers: tuple[TimerMeaning, ...] = ()
    """The timers that give its events."""

    def __str__(self) -> str:
        def shown(event: str) -> str:
            times = dict.fromkeys(str(timer) for timer in self.timers if timer.event == event)
            return event + f", which comes {' or '.join(times)}" * bool(times)

        on = [f"on {' or '.join(map(shown, self.events))}"] * bool(self.events)
        return "; ".join([*on, *[f"if {self.guard}"] * bool(self.guard), *map(str, self.actions)])


@dataclass(frozen=True, slots=True, kw_only=True)
class StableConfiguration:
    """A snapshot of the machines once they are stable, after the start, an event or a new input."""

    event: str | None
    inputs: Inputs
    states: Mapping[str, tuple[str, ...]]
    """The innermost active states of each machine."""
    variables: Inputs
    outputs: tuple[str, ...]
    fired: tuple[str, ...]
    notes: tuple[str, ...]
    active: frozenset[Vertex]
    """All the active states, as vertices of the drawing."""
    doubts: tuple[tuple[str, str], ...] = ()
    """Each machine that may by now be in other states, with the reason."""
    time: Numeric | None = None
    """The seconds since the start. None if nothing is timed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Design:
    """The diagrams that were read, with their variables and the meaning of each label."""

    machines: tuple[Machine, ...] = ()
    interactions: tuple[Interaction, ...] = ()
    quantities: tuple[StateVariable, ...] = ()
    readings: Mapping[object, LabelMeaning]
    """The key is a transition, or a state and one of its behaviours, as in `(state, "entry")`."""
    outside: tuple[str, ...] = ()
    """The events that only the environment sends."""
    run: tuple[StableConfiguration, ...] = ()
    fixes: tuple[str, ...] = ()
    """What was changed, if it is a corrected copy."""
    relevance: tuple[Relevance, ...] = ()
    caveat: str = ""
    """A warning to be written on each exported diagram."""


def kind_of(vertex: Vertex, regions: int) -> str:
    """The kind of a vertex; for a state, `simple`, `composite`, `orthogonal` or `submachine`."""
    if vertex.kind != "state":
        return vertex.kind
    if vertex.submachine is not None:
        return "submachine"
    return ("simple", "composite", "orthogonal")[min(regions, 2)]
