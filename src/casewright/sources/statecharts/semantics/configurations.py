"""The state of a system between steps, and a step from one such state to the next."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from casewright.core.values import Value
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import Output, Send

Records = frozenset[tuple[Vertex, Vertex]]
"""Each history of SCXML, with each state that was active when its parent was last exited."""


@dataclass(frozen=True, slots=True)
class Configuration:
    """The whole state of a system between steps: active states, history, variables and queues."""

    active: frozenset[Vertex]
    history: frozenset[Vertex]
    """The last state of each region that a history can restore."""
    variables: tuple[tuple[str, Value], ...]
    queues: tuple[tuple[str, ...], ...]
    """The waiting messages of each machine, in the order of the machines."""
    raised: frozenset[tuple[str, tuple[str, ...]]] = frozenset()
    """Each SCXML machine whose internal queue is not empty, with that queue."""
    recorded: Records = frozenset()


@dataclass(frozen=True, slots=True)
class MachineStep:
    """One run-to-completion step of one machine, and the configuration that it leads to."""

    machine: str | None
    """The machine that steps. None for the initial step, which starts every machine."""
    event: str | None
    outside: bool
    after: Configuration
    fired: tuple[Transition, ...] = ()
    emitted: tuple[Send | Output, ...] = ()
    guards_read: tuple[tuple[Transition, Configuration], ...] = ()
    """Each transition from a pseudostate whose guard it read, with the configuration then."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*(action.text for action in self.emitted if isinstance(action, Output)),)

    @property
    def sent(self) -> tuple[Send, ...]:
        return (*(action for action in self.emitted if isinstance(action, Send)),)


class BlockReason(NamedTuple):
    """The reason why a step is blocked."""

    code: Literal["overflow", "queue", "choice", "undefined", "unmodelled"]
    why: str
