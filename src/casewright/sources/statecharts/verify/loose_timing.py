"""An abstraction of time in which short timers may fire early, and long ones late.

It has every run of the machines, so what it cannot reach they cannot. It keeps only that the short
timers beat the long ones. So its clocks are small whatever the durations, and its sets of states
do not tell the orders of many clocks apart.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from casewright.core.types import Number
from casewright.core.values import Value
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import RESOURCE_ERRORS, StateSet, check_deadline
from casewright.solve.bdd_clocks import clock_values
from casewright.sources.statecharts.semantics.clocks import DUE, Clocks
from casewright.sources.statecharts.semantics.components import with_variables
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.ctl import CtlAtom, ef_goal
from casewright.sources.statecharts.verify.properties import Property
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

MANY_CLOCKS, _MOST_UNITS = 5, 14
_RATIOS = (2, _MOST_UNITS)
"""How many short timers in a row a long one is still known to outlast, at first and at most."""
_AT_MOST = DUE + 1
_AT_LEAST = _AT_MOST + _MOST_UNITS + 1
"""A clock holds one of these plus some units: it is due after at most, or at least, that many."""


@dataclass(frozen=True, slots=True)
class TimeScale:
    """Timers of up to `short` ticks are short. Time is counted in a `unit` of some ticks."""

    short: int
    unit: int
    most: int
    """The units that are counted of a long timer."""

    def setting(self, exact: int) -> int:
        """The value of a loose clock for that of an exact one."""
        if (ticks := exact - DUE) <= 0:
            return exact
        if ticks <= self.short:
            return _AT_MOST + math.ceil(ticks / self.unit)
        return _AT_LEAST + min(ticks // self.unit, self.most)


def has_many_clocks(system: System) -> bool:
    """Whether exact timing is likely to cost so much that less should be tried first."""
    return len(system.clocks.names) >= MANY_CLOCKS


def timed_only_in(system: System, machines: Collection[str]) -> System | None:
    """A copy in which the timers of other machines come at any time; None if no or all would."""
    timers = system.clocks.timers
    clocks = Clocks(t if t.machine in machines else replace(t, seconds=None) for t in timers)
    if not 0 < len(clocks.names) < len(system.clocks.names):
        return None
    looser = with_variables(system, system.variables.all.values())
    looser.use_clocks(clocks)
    looser.timers_lapse = True
    return looser


def time_scales(clocks: Clocks) -> list[TimeScale]:
    """The scales to try, for each gap between two durations; or else for the only duration."""
    lengths = sorted({int(timer.seconds / clocks.tick) for timer in clocks.due if timer.seconds})
    gaps = [*itertools.pairwise(lengths)] or [(length, length) for length in lengths]
    scales = dict[TimeScale, None]()
    for ratio, (short, long) in itertools.product(_RATIOS, gaps):
        span = min(long, ratio * short)
        unit = short if span >= 2 * short else math.ceil(span / _MOST_UNITS)
        scales[TimeScale(short, unit, span // unit)] = None
    return [*scales]


class _LooseRules(RuleSet):
    """The rules of the machines with loose clocks, and with no waits."""

    def __init__(
        self,
        scale: TimeScale,
        system: System,
        reduced: ReducedSystem,
        messages: Collection[str],
        interrupt: Callable[[], None],
        ignored: Collection[str],
    ) -> None:
        self._scale, self.loose_clocks = scale, system.clocks.names
        super().__init__(system, reduced, messages, interrupt, ignored=ignored)
        self.types |= dict.fromkeys(self.clocks, Number(True, 0, _AT_LEAST + _MOST_UNITS))
        self.clocks = []

    def _stored_constant(self, name: str, value: Value) -> Value | None:
        if name in self.loose_clocks and isinstance(value, int):
            return self._scale.setting(value)
        return super()._stored_constant(name, value)


class LooseModel(SymbolicModel):
    """The machines on one time scale. Nothing but its `reachable` states has a meaning."""

    def __init__(
        self,
        scale: TimeScale,
        system: System,
        reduced: ReducedSystem,
        messages: Collection[str],
        ignored: Collection[str],
        deadline: Deadline,
    ) -> None:
        interrupt = partial(check_deadline, deadline)
        rules = _LooseRules(scale, system, reduced, messages, interrupt, ignored)
        super().__init__(rules, None, deadline)
        self._clocks, self._most = rules.loose_clocks, scale.most

    @cached_property
    def reachable(self) -> StateSet:
        space, clocks = self.space, self._clocks
        slips = (space.relation(self._slip(clock), [clock]) for clock in clocks)
        pause = self.any_inputs(self.relations[self.stutter].holds & self.may_wait)
        unit = space.all([pause, *map(self._one_unit, clocks)])
        wait = space.relation(unit, [*clocks, *self.rules.flags])
        return self.reached(self.initial, [*self.changes(self.relations), *slips, wait])

    def _slip(self, clock: str) -> StateSet:
        """That a timer becomes due, that a short one gains, or that a long one loses."""
        now, then = clock_values(self.space, clock)
        is_short = now.within(_AT_MOST, _AT_LEAST - 1)
        due = (is_short | now.equals(_AT_LEAST)) & then.equals(DUE)
        gains = is_short & then.within(_AT_MOST, _AT_LEAST) & then.below(now)
        loses = ~now.below(_AT_LEAST) & now.below(then) & then.below(_AT_LEAST + self._most + 1)
        return due | gains | loses

    def _one_unit(self, clock: str) -> StateSet:
        now, then = clock_values(self.space, clock)
        rests = now.below(_AT_MOST) | now.equals(_AT_LEAST)
        return rests.ite(then.equals(now), then.equals(now - 1) & ~now.equals(_AT_MOST))


def loose_proofs(
    properties: Iterable[Property], models: Iterator[LooseModel]
) -> dict[str, SymbolicModel]:
    """The text of each safety property that a loose model proves in time, with that model."""
    plain = (prop for prop in properties if not (prop.premises or prop.is_existential))
    goals = ((prop.source.text, ef_goal(prop.formula)) for prop in plain)
    left = {text: goal for text, goal in goals if isinstance(goal, CtlAtom)}
    proofs = dict[str, SymbolicModel]()
    with suppress(*RESOURCE_ERRORS):
        while left and (model := next(models, None)):
            for text in [text for text in left if not model.where(left[text]).satisfiable()]:
                proofs[text] = model
                del left[text]
    return proofs
