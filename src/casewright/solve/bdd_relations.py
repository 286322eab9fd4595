"""Relations composed of others, by iterative squaring (Burch, Clarke, McMillan, Dill and Hwang)."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from casewright.solve.bdd import BddSpace, StateSet, TransitionRelation
from casewright.solve.bdd_nodes import node_count

Image = Callable[[TransitionRelation, StateSet], StateSet]
NOW, THEN, SPARE = range(3)
"""The copies of a bit."""
_MOST_SQUARED = 20_000
"""The nodes of a relation that is still composed with another."""


def composed(
    space: BddSpace, first: TransitionRelation, second: TransitionRelation
) -> TransitionRelation | None:
    """Two relations that write the same variables, in turn. None if they are too large."""
    space.check_deadline()
    if max(node_count(first.holds), node_count(second.holds)) > _MOST_SQUARED:
        return None
    before = space.renamed(first.holds, first.written, {THEN: SPARE})
    after = space.renamed(second.holds, first.written, {NOW: SPARE})
    between = space.renamed(first.now, first.written, {NOW: SPARE})
    holds = space.product(before, after, between)
    return replace(first, holds=holds, top=min(first.top, second.top))


def repeated(space: BddSpace, relation: TransitionRelation) -> TransitionRelation | None:
    """The relation taken any number of times, or not at all. None if that is too large."""
    paths = replace(relation, holds=relation.holds | relation.same)
    while (longer := composed(space, paths, paths)) and longer.holds != paths.holds:
        paths = longer
    return longer


def returns(space: BddSpace, relation: TransitionRelation) -> StateSet | None:
    """The pairs of a state and a next one from which the relation can lead back to it."""
    if not (paths := repeated(space, relation)):
        return None
    return space.renamed(paths.holds, paths.written, {NOW: THEN, THEN: NOW})


def by_doubling(
    power: Callable[[int], TransitionRelation | None],
    image: Image,
    states: StateSet,
    bound: StateSet,
) -> StateSet:
    """The states, and those within a bound that `power(k)`, which is 2**k steps, leads to."""
    for times in itertools.count():
        relation = power(times)
        if not relation or (more := states | image(relation, states) & bound) == states:
            break
        states = more
    return states
