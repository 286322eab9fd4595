"""Coverage items: what a step can be seen to do. An obligation asks for one, or for two vectors."""

from dataclasses import dataclass

from casewright.model.statecharts.diagrams import Transition, Vertex


@dataclass(frozen=True, slots=True)
class Taken:
    transition: Transition
    event: str | None = None
    """The trigger, only if the transition has several."""


@dataclass(frozen=True, slots=True)
class Visited:
    state: Vertex


@dataclass(frozen=True, slots=True)
class TakenInTurn:
    """Two transitions, of which `second` is the next from the vertex that `first` led to."""

    first: Transition
    second: Transition


@dataclass(frozen=True, slots=True)
class Ignored:
    state: Vertex
    event: str


@dataclass(frozen=True, slots=True)
class Evaluated:
    """The guard was read, with these values of its atoms. If it was true, its transition fired."""

    transition: Transition
    vector: int
    boundaries: int = 0
    """The clauses that were on their boundaries, as a bit mask."""


@dataclass(frozen=True, slots=True)
class Accepted:
    """The event fired a transition."""

    machine: str
    event: str


Structural = Taken | Visited | TakenInTurn | Ignored
Item = Structural | Evaluated | Accepted


def element_of(item: Structural) -> Transition | Vertex:
    """The transition or the state that an item is about."""
    match item:
        case Taken(transition) | TakenInTurn(_, transition):
            return transition
        case Visited(state) | Ignored(state):
            return state
