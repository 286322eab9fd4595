"""A symbolic model for several clocks, whose reachable states may be too intricate to find.

Clocks that run side by side take every phase to each other, though few questions depend on that.
So `reachable` may instead be a bound: what is reached if timers can be due early. No step leaves
it, so every formula has its exact value on it. A search backwards, which meets only the clocks
that matter, then tells whether the states that were found are real.
"""

from contextlib import suppress
from functools import cached_property

from casewright.solve.bdd import RESOURCE_ERRORS, StateSet
from casewright.solve.bdd_clocks import gain
from casewright.solve.bdd_nodes import node_count
from casewright.sources.statecharts.verify.loose_timing import MANY_CLOCKS
from casewright.sources.statecharts.verify.step_rules import STOPWATCH
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

SEVERAL_CLOCKS = 3
_EXACT_SHARE, _SHARE_AMONG_MANY = 0.6, 0.15
"""The part of the time that is spent on the reachable states themselves."""
_SAMPLE_ROUNDS, _SAMPLE_NODES = 16, 5000


class BoundedModel(SymbolicModel):
    @cached_property
    def reachable(self) -> StateSet:
        space, start = self.space, self.any_inputs(self.initial)
        is_many = len({*space.clocks} - {STOPWATCH}) >= MANY_CLOCKS
        share = _SHARE_AMONG_MANY if is_many else _EXACT_SHARE
        with space.time_share(share), suppress(*RESOURCE_ERRORS):
            return self.reached_from(start)
        steps = self.changes(rule for rule in self.relations if not rule.ticks)
        gains = (gain(space, clock) for clock in space.clocks)
        bound = space.closure([*steps, *gains])(start, space.true) & self._valid
        self.is_exact = False
        return bound

    @cached_property
    def _sample(self) -> StateSet:
        """Some states that are surely reachable, which spare most questions their search."""
        states = self.any_inputs(self.initial)
        for _ in range(_SAMPLE_ROUNDS):
            for relation in self._changes if node_count(states) < _SAMPLE_NODES else ():
                self.space.check_deadline()
                states |= relation.forward(states)
        return states

    def is_reached(self, states: StateSet) -> bool:
        if self.is_exact or not states.satisfiable():
            return states.satisfiable()
        goal = self.any_inputs(states)
        if not (goal & self._sample).satisfiable():
            goal = self._origins(goal, self.any_inputs(self.reachable))
        return (goal & self._sample).satisfiable()
