"""The steps of a test of some machines."""

from collections.abc import Mapping
from dataclasses import dataclass

from casewright.core.values import Inputs
from casewright.model.statecharts.diagrams import Transition, Vertex

START = "(start)"
"""The event of the first step, in a table."""


@dataclass(frozen=True, slots=True)
class Observation:
    """What can be seen after a step."""

    states: Mapping[str, tuple[str, ...]]
    """By machine: the innermost active ones."""
    variables: Inputs
    outputs: tuple[str, ...]

    def is_like(self, other: "Observation") -> bool:
        """Whether they differ at most in the order of the outputs."""
        own, others = ((e.states, e.variables, sorted(e.outputs)) for e in (self, other))
        return own == others


@dataclass(frozen=True, slots=True, kw_only=True)
class SequenceStep:
    """Set the inputs, send the event if there is one, and let the machines settle."""

    event: str | None
    inputs: Inputs
    expected: Observation
    alternatives: tuple[Observation, ...] = ()
    """What else the model allows. The steps after this one follow from `expected`."""
    covers: tuple[str, ...] = ()
    active: frozenset[Vertex] = frozenset()
    """As drawn."""
    fired: frozenset[Transition] = frozenset()

    @property
    def is_certain(self) -> bool:
        return all(map(self.expected.is_like, self.alternatives))
