"""What became of a property of some machines."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from casewright.core.diagnostics import NOWHERE, Place
from casewright.core.values import Inputs
from casewright.model.statecharts.diagrams import Vertex


@dataclass(frozen=True, slots=True, kw_only=True)
class TraceStep:
    """One step of one machine. With no machine: the start, or a stable system staying as it is."""

    machine: str | None
    event: str | None
    outside: bool
    inputs: Inputs
    """As the step reads them."""
    states: Mapping[str, tuple[str, ...]]
    """The innermost active ones of the machine that stepped; at the start, of all."""
    variables: Inputs
    """Those that changed."""
    outputs: tuple[str, ...]
    sent: tuple[tuple[str, str], ...]
    """Each message with a receiver."""
    fired: tuple[str, ...]
    active: frozenset[Vertex]
    """Of the same machines, as drawn."""


@dataclass(frozen=True, slots=True)
class Trace:
    steps: tuple[TraceStep, ...] = ()
    loop: int | None = None
    """The steps from this one to the last repeat for ever."""
    inputs: Inputs | None = None
    """After the last step."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    text: str
    verdict: Literal["holds", "fails", "unknown"]
    trace: Trace = Trace()
    vacuous: bool = False
    notes: tuple[str, ...] = ()
    place: Place = NOWHERE


@dataclass(frozen=True, slots=True)
class MessageFate:
    """Of a message of a sequence diagram."""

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
    """If they can: together these have every message."""
    message: str | None = None
    """If they cannot: the first that cannot happen."""
    states: Mapping[str, tuple[str, ...]] | None = None
    """Where the machines then are."""
    notes: tuple[str, ...] = ()
    place: Place = NOWHERE


@dataclass(frozen=True, slots=True)
class Relevance:
    """What a property is about."""

    text: str
    levels: Mapping[int, tuple[str, ...]]
    """Arrows at levels 1 and 2, and machines at 3 and 4."""
    related: tuple[str, ...]
