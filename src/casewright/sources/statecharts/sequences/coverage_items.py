"""Coverage items: what a step can be seen to do. An obligation asks for one, or for two vectors."""

from dataclasses import dataclass
from typing import Literal

from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.sources.statecharts.semantics.timers import Timer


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


Aspect = Literal["due", "unbroken", "whole", "early", "again", "restart", "inner"]
"""What a step shows of a timeout.

- `due`: it fires when it is due. `unbroken`: after a wait of more than its margin. `whole`: after
  one wait of all its duration.
- `early`: the step before it ended within its margin, and it had not fired by then.
- `again`: it is periodic, and its first period is over.
- `restart`: as `early`, after a self-transition has started it afresh.
- `inner`: it has run on through a transition within its state.
"""


@dataclass(frozen=True, slots=True)
class TimedOut:
    """The transition fired as its timer became due."""

    transition: Transition
    timer: Timer
    aspect: Aspect

    @property
    def variants(self) -> list["TimedOut"]:
        """The items that meet its obligation, the best test first."""
        better: tuple[Aspect, ...] = ("whole", "unbroken") if self.aspect == "due" else ()
        return [*(TimedOut(self.transition, self.timer, aspect) for aspect in better), self]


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


Structural = Taken | Visited | TakenInTurn | Ignored | TimedOut
Item = Structural | Evaluated | Accepted


def element_of(item: Structural) -> Transition | Vertex:
    """The transition or the state that an item is about."""
    match item:
        case Taken(transition) | TakenInTurn(_, transition) | TimedOut(transition):
            return transition
        case Visited(state) | Ignored(state):
            return state
