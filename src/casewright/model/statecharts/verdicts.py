"""The results of model checking: verdicts on properties and sequence diagrams, with traces."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from casewright.core.diagnostics import NOWHERE, Place
from casewright.core.values import Inputs, Numeric
from casewright.model.statecharts.diagrams import Vertex


@dataclass(frozen=True, slots=True, kw_only=True)
class TraceStep:
    """One step of one machine; or with no machine, the start or an idle step of a stable system."""

    machine: str | None
    event: str | None
    outside: bool
    inputs: Inputs
    """The values of the inputs as the step reads them."""
    states: Mapping[str, tuple[str, ...]]
    """The innermost active states of the machine that stepped, or of every machine at the start."""
    variables: Inputs
    """The new values of the state variables that changed."""
    outputs: tuple[str, ...]
    sent: tuple[tuple[str, str], ...]
    """Pairs of a message and its receiver."""
    fired: tuple[str, ...]
    active: frozenset[Vertex]
    """All the active states of the machines in `states`, as vertices of the drawing."""
    wait: Numeric = 0
    """The seconds that pass in it, if it is an idle step."""
    time: Numeric | None = None
    """The seconds from the start to its end. None if nothing is timed."""


@dataclass(frozen=True, slots=True)
class Trace:
    """A run of the machines, as a witness or a counterexample."""

    steps: tuple[TraceStep, ...] = ()
    loop: int | None = None
    """The steps from this one to the last repeat for ever."""
    inputs: Inputs | None = None
    """The values of the inputs after the last step."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """Whether one property holds of the machines."""

    text: str
    verdict: Literal["holds", "fails", "unknown"]
    trace: Trace = Trace()
    vacuous: bool = False
    delay: Numeric | None = None
    """For a timed property: the worst case in seconds, if it has one. The trace takes that long."""
    notes: tuple[str, ...] = ()
    place: Place = NOWHERE


@dataclass(frozen=True, slots=True)
class MessageVerdict:
    """Whether the machines never, sometimes or always send a message of a sequence diagram."""

    diagram: str
    message: str
    fate: Literal["never sent", "possible", "always sent", "unknown"]
    place: Place


@dataclass(frozen=True, slots=True, kw_only=True)
class DiagramVerdict:
    """Whether the machines can perform a sequence diagram."""

    diagram: str
    verdict: Literal["possible", "impossible", "unknown"]
    runs: tuple[Trace, ...] = ()
    """If it is possible: traces that between them have every message."""
    message: str | None = None
    """If it is impossible: the first message that cannot happen."""
    states: Mapping[str, tuple[str, ...]] | None = None
    """The states that the machines are in when `message` is due."""
    notes: tuple[str, ...] = ()
    place: Place = NOWHERE


@dataclass(frozen=True, slots=True)
class Relevance:
    """The transitions and machines that bear on one property, by how directly they do."""

    text: str
    levels: Mapping[int, tuple[str, ...]]
    """Transitions at levels 1 and 2, and machines at 3 and 4."""
    related: tuple[str, ...]
