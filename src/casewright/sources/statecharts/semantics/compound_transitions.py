"""Which of UML's compound transitions are ready, which have priority, and which fire together."""

from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple, TypeVar

from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.sources.statecharts.semantics.charts import Chart, is_within

T = TypeVar("T")


class CompoundTransition(NamedTuple):
    """A path from active states, through any junctions, to the next state, choice or fork."""

    sources: tuple[Vertex, ...]
    transitions: tuple[Transition, ...]


def active_states(active: Set[Vertex], chart: Chart, owner: Vertex | None) -> Iterator[Vertex]:
    """The active states inside `owner`: outer ones first, and regions in the order drawn."""
    for region in chart.regions.get(owner, ()):
        for state in filter(active.__contains__, chart.children[region]):
            yield from (state, *active_states(active, chart, state))


def is_ready(transition: Transition, active: Set[Vertex], chart: Chart, triggered: bool) -> bool:
    """Whether its source is active and, for a completion transition, has completed."""
    unfinished = map(active.isdisjoint, filter(None, chart.finals(transition.source)))
    return transition.source in active and (triggered or transition.internal or not any(unfinished))


def has_priority(first: CompoundTransition, second: CompoundTransition) -> bool:
    """Whether `first` preempts `second`: by a deeper source."""
    return any(outer in inner.lineage[1:] for inner in first.sources for outer in second.sources)


def may_exit(first: CompoundTransition, second: CompoundTransition, chart: Chart) -> bool:
    """Whether `first` shares a source with `second`, or may exit one of its sources."""
    if not {*first.sources}.isdisjoint(second.sources):
        return True
    if first.transitions[0].internal:
        return False
    domain = chart.widest_domain(first.sources, first.transitions)
    return any(is_within(source, domain) for source in second.sources)


def maximal_sets(items: Sequence[T], clash: Callable[[T, T], bool]) -> Iterator[list[T]]:
    """Each set of items with no clash in it, to which no item can be added."""

    def grow(chosen: list[T], free: list[T], tried: list[T]) -> Iterator[list[T]]:
        if not free and not tried:
            yield sorted(chosen, key=items.index)
        # Each such set has the first free item, or one that clashes with it.
        for pick in [item for item in free if item is free[0] or clash(item, free[0])]:
            free = [item for item in free if item is not pick]
            fitting = ([item for item in group if not clash(item, pick)] for group in (free, tried))
            yield from grow([*chosen, pick], *fitting)
            tried = [*tried, pick]

    return grow([], [*items], [])
