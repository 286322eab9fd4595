"""What a step can be seen to do. An obligation asks for one of these, or for two readings."""

from dataclasses import dataclass

from casewright.model.statecharts.diagrams import Transition, Vertex


@dataclass(frozen=True, slots=True)
class Took:
    transition: Transition
    event: str | None = None
    """Only if the arrow has several triggers."""


@dataclass(frozen=True, slots=True)
class Visited:
    state: Vertex


@dataclass(frozen=True, slots=True)
class Followed:
    """`second` is the next arrow from the vertex that `first` led to."""

    first: Transition
    second: Transition


@dataclass(frozen=True, slots=True)
class Ignored:
    state: Vertex
    event: str


@dataclass(frozen=True, slots=True)
class Read:
    """The guard was read, with these values of its atoms. If it was true, its arrow fired."""

    transition: Transition
    vector: int
    edges: int = 0
    """Clauses that were on their boundaries."""


@dataclass(frozen=True, slots=True)
class Heard:
    """The event fired a transition."""

    machine: str
    event: str


Plain = Took | Visited | Followed | Ignored
Fact = Plain | Read | Heard


def about(fact: Plain) -> Transition | Vertex:
    match fact:
        case Took(transition) | Followed(_, transition):
            return transition
        case Visited(state) | Ignored(state):
            return state
