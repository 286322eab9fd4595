"""Finds the states from which one machine can never take a transition again.

A search backwards for each machine would take time quadratic in their number. So a *home* state is
sought first, to which many states can come, as Xie and Beerel (1999) seek a bottom strongly
connected component. No machine that can fire after the home state is stuck in any of those.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from casewright.solve.bdd import ResourcesExhausted, StateSet
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

_FEW_MACHINES = 8
"""For no more than these, a home state is not worth its search."""
_ATTEMPTS, _HOME_SHARE = 8, 0.6


class _Home(NamedTuple):
    """Each state `before` can come to each state `after`."""

    before: StateSet
    after: StateSet


def stuck_states(
    model: SymbolicModel, waiting: Mapping[str, StateSet]
) -> Iterator[tuple[str, StateSet]]:
    """Each machine that can be stuck in some of its `waiting` states, with those states."""
    space, reachable = model.space, model.reachable
    steps = defaultdict[str | None, list[StateSet]](list)
    for rule in (rule for rule in model.relations if rule.takes):
        steps[rule.machine].append(model.enabled(rule))
    firing = {name: space.any(steps[name]) for name in waiting}
    suspects = [name for name in waiting if (waiting[name] & ~firing[name]).satisfiable()]
    home = _Home(space.false, space.false)
    if len(suspects) > _FEW_MACHINES and model.is_exact:
        with space.time_share(_HOME_SHARE), suppress(ResourcesExhausted):
            home = _home(model)
    elsewhere = reachable & ~home.before
    for name in suspects:
        space.check_deadline()
        fires_later = (home.after & firing[name]).satisfiable()
        states = (elsewhere if fires_later else reachable) & (waiting[name] & ~firing[name])
        if states.satisfiable():
            states &= ~model.until(reachable, firing[name] & reachable)
        if model.is_reached(states):
            yield name, states


def _home(model: SymbolicModel) -> _Home:
    """The states around one to which all its followers return, or around the last one tried."""
    space, reachable = model.space, model.reachable
    state, attempts = space.pick_state(model.initial), _ATTEMPTS
    while True:
        leading = model.until(reachable, model.any_inputs(state) & reachable)
        after = model.reached_from(state)
        if not (beyond := after & ~leading).satisfiable() or not attempts:
            # It takes a step for the inputs to be free.
            return _Home(reachable & model.preimage(model.relations, leading), after)
        state, attempts = space.pick_unlike(beyond, state), attempts - 1
