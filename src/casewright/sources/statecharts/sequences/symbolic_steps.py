"""The steps of a test on sets of states. `simulator` has the same rules for one state at a time.

A *start* is a configuration with the inputs and the stimulus of a step, which hold until it ends.
A wait is a stimulus, whose step is later joined to that of the next event.
"""

import copy
import math
import operator
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from casewright.core.types import ClosedScalar, Number
from casewright.core.values import Numeric
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.bdd import StateSet, TransitionRelation, check_deadline
from casewright.solve.bdd_leaps import leaping_closure
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.semantics.guarded_moves import reduce_system
from casewright.sources.statecharts.semantics.interpreter import Interpreter
from casewright.sources.statecharts.sequences.simulator import Stimulus
from casewright.sources.statecharts.sequences.symbolic_waits import LooseWaits, SymbolicWaits
from casewright.sources.statecharts.sequences.test_model import TestModel
from casewright.sources.statecharts.verify.replay import configuration_values
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.step_rules import StepRule
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

_STIMULUS = "the stimulus"
_NO_EVENT, _RESET = 0, 1
_IMAGE, _INPUT = 40, 6
"""Microseconds of work, beside that of the nodes made."""
_MANY_STATES = 32
_FEW_CLOCK_VALUES = 100_000
"""Up to so many combinations, the values of several clocks are explored as they are."""


class StepStates(NamedTuple):
    """Sets of states, by where they stand within a step of a test."""

    first: StateSet
    """Just before the machines start, or an event arrives."""
    internal: StateSet
    """Just before a machine steps by itself."""
    passed: StateSet
    """Just after any move."""
    last: StateSet

    def within(self, states: StateSet) -> "StepStates":
        return StepStates(*(part & states for part in self))

    def __or__(self, other: "StepStates") -> "StepStates":
        return StepStates(*map(operator.or_, self, other))

    def __and__(self, other: "StepStates") -> "StepStates":
        return StepStates(*map(operator.and_, self, other))

    def __bool__(self) -> bool:
        return any(part.satisfiable() for part in self)


class SymbolicSteps:
    def __init__(
        self, test_model: TestModel, deadline: Deadline, *, horizon: Numeric | None = None
    ) -> None:
        """With a `horizon`, the rules have a stopwatch. Only `model` and `pauses` allow for it."""
        system = test_model.finite
        self.test_model, self.reduced = test_model, reduce_system(system)
        self.rules = RuleSet(
            system, self.reduced, (), lambda: check_deadline(deadline), horizon=horizon
        )
        outside = ((name, event) for name in system.charts for event in system.outside_events(name))
        events = [event for event in outside if event not in system.clocks.events]
        self._events, last = dict(enumerate(events, _RESET + 1)), len(events) + _RESET
        self.is_timed = self.rules.has_timers
        extra: dict[str, ClosedScalar] = {_STIMULUS: Number(True, 0, last + 3 * self.is_timed)}
        extra |= {name: self.rules.types[name] for name in self._dominant_region()}
        self.model = model = SymbolicModel(self.rules, None, deadline, extra)
        self.space, self.encoding = space, encoding = model.space, model.encoding
        self.empty = StepStates(*[space.false] * 4)
        self._states: dict[Configuration, StateSet] = {}
        self._stimuli = {event: space.equal(_STIMULUS, n) for n, event in self._events.items()}
        self.no_event, self._reset = (space.equal(_STIMULUS, n) for n in (_NO_EVENT, _RESET))
        waits = (
            space.equal(_STIMULUS, last + n) if self.is_timed else space.false for n in (1, 2, 3)
        )
        self.timeout, self._almost, self._shorter = waits
        """The stimuli that wait: until the next timer fires, until just before, and for less."""
        self.waiting = self.timeout | self._almost | self._shorter
        self._chosen = space.bits([_STIMULUS, *self.rules.inputs])
        self._valid = encoding.valid([_STIMULUS, *self.rules.inputs])
        self.resets = self._reset & self._valid
        self._arrivals = [g for g in model.external if (g.machine, g.event) in self._stimuli]
        self.own_steps = [*model.internal, *(g for g in model.external if g not in self._arrivals)]
        """The steps that need no stimulus: those of each machine, and of each timer."""
        self._internal = [group.relation for group in self.own_steps]
        starting = replace(model.starting, holds=model.starting.holds & self._reset)
        self._first_moves = [*self._arrival_relations(), starting]
        self._ahead = leaping_closure(space, self._internal)
        self._behind = leaping_closure(space, self._internal, backward=True)
        sizes = [encoding.values[clock].size for clock in system.clocks.names]
        self.has_intricate_clocks = bool(sizes[1:]) and math.prod(sizes) > _FEW_CLOCK_VALUES
        self.bound = self._loosely_reachable() if self.has_intricate_clocks else model.reachable
        """The states of all runs, if inputs and events may come at any moment; and maybe more."""
        self._pause(model.may_wait | self._divergent(), ties=False)

    def _dominant_region(self) -> list[str]:
        """The variable of a large region that has most of the states, if there is one.

        It goes above the inputs in the order, so that a step from one state meets only that
        state's guards. Several regions there would multiply each other's guards.
        """
        sizes = Counter(name for name, _ in self.reduced.state_encoding.values())
        least = max(_MANY_STATES, sizes.total() // 2 + 1)
        return [name for name, size in sizes.items() if size >= least]

    def _pause(self, pauses: StateSet, *, ties: bool) -> None:
        """Has the steps end at `pauses`."""
        model, space = self.model, self.space
        self.pauses, self._busy = pauses, self.bound & ~pauses
        self._resting, self._real_waits = pauses & model.stable, SymbolicWaits(model, ties=ties)
        self.waits: SymbolicWaits | LooseWaits = self._real_waits
        timers = (group.enabled for group in self.own_steps if group.event)
        is_due = space.false if ties else space.any(timers)
        self._possible = self._valid & (
            self.no_event & (model.stable | pauses | ~is_due)
            | (self._shorter if ties else self.waiting) & model.may_wait
            | ~self.waiting & ~self._reset & pauses & ~is_due
        )
        used_up = space.bits([_STIMULUS, *filter(self._is_read_only_first, self.rules.inputs)])
        self._projected_moves = [replace(m, now=m.now & used_up) for m in self._first_moves]
        """The first moves, which also drop the stimulus and the inputs that nothing reads later."""

    def _is_read_only_first(self, name: str) -> bool:
        """Whether what follows the first move of a step is the same for all values of an input."""
        bits, valid = self.space.bits([name]), self._valid
        later = (*(relation.holds for relation in self._internal), self.pauses, self._busy)
        return all((part := states & valid) == part.exists(bits) & valid for states in later)

    def with_ties(self) -> "SymbolicSteps":
        """The same, if inputs and events could also come at the instant at which a timer is due.

        These steps reach all that any waits in real time can, so it is they that a proof is about.
        """
        tied = copy.copy(self)
        tied._pause(self.pauses | self.model.stable, ties=True)
        return tied

    def loosened(self) -> "SymbolicSteps":
        """The same with loose waits. They reach all that `with_ties` does, and are far simpler.

        Timers of one instant may come apart, so only one of no length leaves a tie.
        """
        has_ties = any(timer.seconds == 0 for timer in self.test_model.timing.clocks.due)
        loose = self.with_ties() if has_ties else copy.copy(self)
        loose.waits, loose._possible = LooseWaits(self.model), loose._possible | self._possible
        return loose

    def _loosely_reachable(self) -> StateSet:
        model = self.model
        steps = model.changes(rule for rule in model.relations if not rule.ticks)
        waits = (replace(r, holds=model.any_inputs(r.holds)) for r in LooseWaits(model).relations)
        return model.reached(model.initial, [*steps, *waits])

    def _arrival_relations(self) -> Iterator[TransitionRelation]:
        """For each machine, the relation in which the stimulus's event arrives at it."""
        for machine in self.test_model.charts:
            if groups := [g for g in self._arrivals if g.machine == machine]:
                written = {name for g in groups for rule in g.rules for name in rule.updates}
                pairs = ((g.relation, self.stimulus_of(g.rules[0])) for g in groups)
                asked = (replace(relation, holds=relation.holds & sent) for relation, sent in pairs)
                yield self.space.union_of(asked, sorted(written))

    def first_moves(self) -> Iterator[tuple[StateSet, TransitionRelation]]:
        """Each way in which a step after the start can begin: its stimulus, and its first move."""
        yield from ((self.no_event, relation) for relation in self._internal)
        yield from ((self.stimulus_of(g.rules[0]), g.relation) for g in self._arrivals)

    def _divergent(self) -> StateSet:
        states, last = self.bound, None
        while states != last:
            states, last = states & self.space.preimage(states, self._internal), states
        return states

    def stimulus_of(self, rule: StepRule) -> StateSet:
        """The stimulus of the start, or of a rule for an outside event."""
        return self._stimuli[rule.machine, rule.event or ""] if rule.machine else self._reset

    def at(self, rule: StepRule, states: StateSet) -> StepStates:
        """The states, at the place within a step where the rule is about to be taken."""
        if rule.machine and self.rules.is_urgent(rule):
            return self.empty._replace(internal=states)
        return self.empty._replace(first=states & self.stimulus_of(rule))

    def union(self, parts: Iterable[StepStates]) -> StepStates:
        return reduce(operator.or_, parts, self.empty)

    def configurations(self, states: StateSet) -> StateSet:
        """The configurations of some states: without their inputs and stimulus."""
        return states.exists(self._chosen)

    def starts(self, configurations: StateSet) -> StateSet:
        """The starts that a test can make of some configurations."""
        return configurations & self._possible

    def _moved(self, states: StateSet, relations: Iterable[TransitionRelation]) -> StateSet:
        if not states.satisfiable():
            return self.space.false
        return self.space.any(relation.forward(states) for relation in relations)

    def passing(self, starts: StateSet) -> StepStates:
        """All the states that the steps from `starts` go through."""
        return self._passing(starts, self._moved(starts, self._first_moves))

    def _passing(self, starts: StateSet, moved: StateSet) -> StepStates:
        """The same, given the states after the first moves that an event or the start makes."""
        spend(_IMAGE)
        self.space.check_deadline()
        no_event = starts & self.no_event
        due = self.waits.after_longest(starts & (self.timeout | self._almost))
        stepping = no_event | due & self.timeout
        moved |= self._moved(stepping, self._internal)
        moved |= self.waits.after_shorter(starts & self._shorter)
        busy = self._ahead(moved & self._busy, self._busy)
        passed = moved | self._moved(busy, self._internal)
        last = passed & self.pauses | no_event & self._resting | due & self._almost
        return StepStates(starts, stepping | busy, passed, last)

    def starts_through(self, states: StepStates) -> StateSet:
        """The starts of the steps that can go through `states`."""
        spend(_IMAGE)
        self.space.check_deadline()
        space, stepping = self.space, states.internal
        starts = states.first | states.last & self.no_event & self._resting
        after = states.passed | states.last & self.pauses | states.internal & self._busy
        if after.satisfiable():
            if self._busy.satisfiable():
                before = self._busy & space.preimage(after, self._internal)
                after |= self._behind(before, self._busy)
            starts |= space.any(first.backward(after) for first in self._first_moves)
            starts |= self.waits.before_shorter(after & self._shorter)
            stepping |= space.preimage(after, self._internal)
        due = stepping & self.timeout | states.last & self._almost
        return starts | stepping & self.no_event | self.waits.before_longest(due)

    def after(self, starts: StateSet) -> StateSet:
        """The configurations in which the steps from `starts` can end."""
        moved = self._moved(starts, self._projected_moves) & self._valid
        return self.configurations(self._passing(starts, moved).last)

    def before(self, configurations: StateSet) -> StateSet:
        """The starts of the steps that can end in one of the configurations."""
        return self.starts_through(self.empty._replace(last=configurations))

    def state_of(self, now: Configuration) -> StateSet:
        if now not in self._states:
            values = configuration_values(now, self.reduced, self.rules)
            self._states[now] = self.encoding.states_with(values)
        return self._states[now]

    def start_with(self, now: Configuration, stimulus: Stimulus) -> StateSet:
        inputs = self.encoding.states_with(dict(stimulus.inputs))
        return self.state_of(now) & inputs & self.sending(stimulus)

    def plainest(self, starts: StateSet) -> StateSet:
        """Those of some starts that have the plainest stimulus, whatever their inputs."""
        return self.space.least(starts, _STIMULUS)[1]

    def stimulus(self, now: Configuration | None, starts: StateSet, landing: StateSet) -> Stimulus:
        """The plainest stimulus among some starts from `now`. A wait ends within `landing`."""
        spend(_INPUT * (1 + len(self.rules.inputs)))
        values = self.encoding.least(starts, [_STIMULUS, *self.rules.inputs])
        start, number = starts & self.encoding.states_with(values), values.pop(_STIMULUS)
        assert isinstance(number, int)
        stimulus = Stimulus((*values.items(),), *self._events.get(number, ()))
        if now and (start & self._shorter).satisfiable():
            ends = self._real_waits.after_shorter(start) & landing
            return stimulus._replace(wait=self._real_waits.roundest(dict(now.variables), ends))
        if now and (start & (self.timeout | self._almost)).satisfiable():
            left = Interpreter(self.test_model.finite, {}).time_left(now) or 0
            return stimulus._replace(wait=left, stops_short=(start & self._almost).satisfiable())
        return stimulus

    def sending(self, stimulus: Stimulus) -> StateSet:
        """The starts with the event of a stimulus, or its wait for a timer, whatever the inputs."""
        if stimulus.machine is not None and stimulus.event is not None:
            return self._stimuli[stimulus.machine, stimulus.event]
        if stimulus.wait:
            return self._almost if stimulus.stops_short else self.timeout
        return self.no_event | self._reset
