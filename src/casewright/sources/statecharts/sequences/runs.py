"""The steps of a test on sets of states. `player` has the same rules for one state at a time.

A *start* is a configuration with the inputs and the stimulus of a step, which hold until it ends.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from casewright.core.types import Number
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import Relation, Set, tick
from casewright.sources.statecharts.interpreter import Configuration
from casewright.sources.statecharts.reduction import reduce_system
from casewright.sources.statecharts.sequences.player import Stimulus
from casewright.sources.statecharts.sequences.rig import Rig
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.replay import values_in
from casewright.sources.statecharts.verify.rules import Rule, Rules

_STIMULUS = "the stimulus"
_NO_EVENT, _RESET = 0, 1


class Spots(NamedTuple):
    """Some states, by where they stand in a step."""

    first: Set
    """Just before the machines start, or an event arrives."""
    own: Set
    """Just before a machine steps by itself."""
    passed: Set
    """Just after any move."""
    last: Set

    def within(self, states: Set) -> "Spots":
        return Spots(*(each & states for each in self))

    def joined(self, other: "Spots") -> "Spots":
        return Spots(*(one | two for one, two in zip(self, other, strict=True)))

    def met(self, other: "Spots") -> "Spots":
        return Spots(*(one & two for one, two in zip(self, other, strict=True)))

    def __bool__(self) -> bool:
        return any(each.satisfiable() for each in self)


class Runs:
    def __init__(self, rig: Rig, deadline: Deadline) -> None:
        system = rig.finite
        self.rig, self.reduced = rig, reduce_system(system)
        self.rules = Rules(system, self.reduced, (), lambda: tick(deadline))
        events = [(name, event) for name in system.charts for event in system.outside(name)]
        self._events = dict(enumerate(events, _RESET + 1))
        extra = {_STIMULUS: Number(True, 0, len(events) + _RESET)}
        self.model = model = Model(self.rules, None, deadline, extra)
        self.space, self.encoding = space, encoding = model.space, model.encoding
        self.nowhere = Spots(*[space.false] * 4)
        self._stimuli = {own: space.equal(_STIMULUS, at) for at, own in self._events.items()}
        self._quiet, self._reset = (space.equal(_STIMULUS, e) for e in (_NO_EVENT, _RESET))
        self._chosen = space.bits([_STIMULUS, *self.rules.inputs])
        self._valid = encoding.valid([_STIMULUS, *self.rules.inputs])
        self.resets = self._reset & self._valid
        self._own = [each.relation for each in model.own]
        self._arrivals = [*self._arrival_relations()]
        self.pauses = model.stable | self._restless()
        self._ahead = space.closure(self._own)
        self._behind = space.closure(self._own, backward=True)
        self._busy = model.reachable & ~self.pauses

    def _arrival_relations(self) -> Iterator[Relation]:
        """One for each machine."""
        for machine in self.rig.charts:
            if duties := [each for each in self.model.arrivals if each.machine == machine]:
                written = {name for e in duties for rule in e.rules for name in rule.updates}
                asked = (
                    replace(e.relation, holds=e.relation.holds & self.asking(e.rules[0]))
                    for e in duties
                )
                yield self.space.joined(asked, written)

    def _restless(self) -> Set:
        found, last = self.model.reachable, None
        while found != last:
            found, last = found & self.space.before(found, self._own), found
        return found

    def asking(self, rule: Rule) -> Set:
        """The stimulus of the start, or of a rule for an outside event."""
        return self._stimuli[rule.machine, rule.event or ""] if rule.machine else self._reset

    def at(self, rule: Rule, states: Set) -> Spots:
        """Where the rule is about to be taken, in `states`."""
        if rule.machine and not rule.outside:
            return self.nowhere._replace(own=states)
        return self.nowhere._replace(first=states & self.asking(rule))

    def configurations(self, states: Set) -> Set:
        return states.exists(self._chosen)

    def starts(self, configurations: Set) -> Set:
        return configurations & self._valid & (self._quiet | self.pauses & ~self._reset)

    def _moved(self, states: Set, relations: Iterable[Relation]) -> Set:
        return self.space.any(
            relation.forward(states) for relation in relations if states.satisfiable()
        )

    def spots(self, starts: Set) -> Spots:
        """All that the steps from `starts` go through."""
        self.space.tick()
        quiet = starts & self._quiet
        moved = self._moved(starts, [*self._arrivals, self._starting])
        moved |= self._moved(quiet, self._own)
        busy = self._ahead(moved & self._busy, self._busy)
        passed = moved | self._moved(busy, self._own)
        return Spots(starts, quiet | busy, passed, passed & self.pauses | quiet & self.model.stable)

    @cached_property
    def _starting(self) -> Relation:
        return replace(self.model.starting, holds=self.model.starting.holds & self._reset)

    def leading(self, spots: Spots) -> Set:
        """The starts of the steps that can go through `spots`."""
        self.space.tick()
        space, found = self.space, spots.first | spots.own & self._quiet
        found |= spots.last & self._quiet & self.model.stable
        after = spots.passed | spots.last & self.pauses | spots.own & self._busy
        if not after.satisfiable():
            return found
        if self._busy.satisfiable():
            after |= self._behind(self._busy & space.before(after, self._own), self._busy)
        found |= space.any(each.backward(after) for each in (*self._arrivals, self._starting))
        return found | self._quiet & space.before(after, self._own)

    def after(self, starts: Set) -> Set:
        return self.configurations(self.spots(starts).last)

    def before(self, configurations: Set) -> Set:
        return self.leading(self.nowhere._replace(last=configurations))

    def holding(self, now: Configuration) -> Set:
        return self.encoding.having(values_in(now, self.reduced, self.rules))

    def exactly(self, now: Configuration, stimulus: Stimulus) -> Set:
        inputs = self.encoding.having(dict(stimulus.inputs))
        return self.holding(now) & inputs & self.sending(stimulus)

    def stimulus(self, starts: Set) -> Stimulus:
        """The plainest, of some starts with one configuration."""
        values = self.encoding.least(starts, [_STIMULUS, *self.rules.inputs])
        number = values.pop(_STIMULUS)
        assert isinstance(number, int)
        return Stimulus((*values.items(),), *self._events.get(number, ()))

    def sending(self, stimulus: Stimulus) -> Set:
        """The starts with its event, whatever their inputs."""
        if stimulus.machine is None or stimulus.event is None:
            return self._quiet | self._reset
        return self._stimuli[stimulus.machine, stimulus.event]
