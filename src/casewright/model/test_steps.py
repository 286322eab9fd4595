"""The steps of a test sequence for state machines."""

from collections.abc import Mapping
from dataclasses import dataclass

from casewright.core.values import Inputs, Numeric
from casewright.model.statecharts.diagrams import Transition, Vertex

START = "(start)"
"""The event of the first step, in a table."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What can be seen after a step."""

    states: Mapping[str, tuple[str, ...]]
    """The innermost active states of each machine."""
    variables: Inputs
    outputs: tuple[str, ...]

    def is_like(self, other: "Observation") -> bool:
        """Whether the two observations differ at most in the order of the outputs."""
        same_state = (self.states, self.variables) == (other.states, other.variables)
        return same_state and sorted(self.outputs) == sorted(other.outputs)


@dataclass(frozen=True, slots=True, kw_only=True)
class SequenceStep:
    """One step of a test: wait, set the inputs, send any event, and let the machines settle.

    A timeout step sets the inputs *before* its wait, so that they are in force when the timer
    fires. They set nothing off by themselves.
    """

    wait: Numeric = 0
    """The seconds that pass first. No timer is due before they are over."""
    event: str | None
    is_timeout: bool = False
    """Whether the event is a timer that the wait makes due, so that a clock can send it."""
    also_due: tuple[str, ...] = ()
    """The further timers that fire in the step, in an order that gives `expected`.

    They are due at the same instant, or have no length. A clock sends them too.
    """
    inputs: Inputs
    expected: Observation
    alternatives: tuple[Observation, ...] = ()
    """What else the model allows. The steps after this one follow from `expected`."""
    rejoins: bool = False
    """Whether those differ only in their outputs, so that the later steps follow from them too."""
    covers: tuple[str, ...] = ()
    active: frozenset[Vertex] = frozenset()
    """The active states, as vertices of the diagram as drawn."""
    fired: frozenset[Transition] = frozenset()

    @property
    def sent(self) -> str | None:
        """The event, unless a clock causes it."""
        return None if self.is_timeout else self.event

    @property
    def timeouts(self) -> tuple[str, ...]:
        """The events of all the timers that fire, in order."""
        return (self.event, *self.also_due) if self.is_timeout and self.event else self.also_due

    @property
    def outcomes(self) -> tuple[Observation, ...]:
        """All that the model allows, with the expected one first."""
        return self.expected, *self.alternatives

    @property
    def is_certain(self) -> bool:
        """Whether the allowed outcomes differ at most in the order of their outputs."""
        return all(map(self.expected.is_like, self.alternatives))
