"""Searches a symbolic model for a run that shows a property to hold or to fail."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from casewright.core.diagnostics import UsageError
from casewright.core.units.durations import show_duration
from casewright.core.values import Numeric
from casewright.solve import bdd
from casewright.sources.statecharts.semantics.components import is_variable
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify import slicing
from casewright.sources.statecharts.verify.ctl import (
    NEVER,
    CtlAtom,
    CtlFormula,
    ef_goal,
    endless,
    focused,
    has_eg,
    not_,
    sees_each_tick,
    with_bound,
    without_eg,
)
from casewright.sources.statecharts.verify.delays import extreme_delay
from casewright.sources.statecharts.verify.loose_timing import has_many_clocks
from casewright.sources.statecharts.verify.properties import Property
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel
from casewright.sources.statecharts.verify.witnesses import Witness, WitnessBuilder

_TIME_STOPS = "the machines can come to step for ever in no time; mend that livelock"


@dataclass(frozen=True, slots=True)
class VerifyOptions:
    seconds: float = 10.0
    """For building the model, and then for each question."""
    fairness: bool = True
    slice: int | None = None
    abstract: bool = False
    nusmv: str | None = None

    def __post_init__(self) -> None:
        if self.slice not in (None, 1, 2, 3, 4):
            raise UsageError("--slice takes a level from 1 to 4")


class Answer(NamedTuple):
    """What a search found out about a property."""

    found: bool
    """Whether some initial state satisfies the property's formula."""
    witness: Witness | None = None
    notes: Sequence[str] = ()
    delay: Numeric | None = None


class PropertySearch:
    """Answers properties on one model."""

    def __init__(
        self, model: SymbolicModel, system: System, reduced: ReducedSystem, options: VerifyOptions
    ) -> None:
        self._model, self._system, self._reduced, self._options = model, system, reduced, options

    def answer(self, prop: Property) -> Answer:
        model, formula, timed = self._model, prop.formula, prop.timed
        if model.rules.has_timers:
            formula, timed = focused(formula), timed and focused(timed)
        if timed and model.rules.has_timers and has_eg(formula) and self._is_bounded(timed):
            formula = without_eg(formula)
        answer = self._search(formula)
        if answer.found or not timed:
            return answer
        found = model.starts_of(timed).satisfiable()
        can_lock = not found and model.timelocked.satisfiable()
        if can_lock and model.with_timelocks().starts_of(endless(timed)).satisfiable():
            raise bdd.ResourcesExhausted(_TIME_STOPS)
        if worst := self._worst_case(timed):
            return worst._replace(found=found, notes=[*answer.notes, *worst.notes])
        return self._search(timed)

    def response_time(self, prop: Property) -> Answer:
        """The worst case of a `leads to` with no deadline; or a note that it is too long."""
        late, rules = focused(prop.lateness or NEVER), self._model.rules
        note = (
            f"it can take more than {show_duration((self._model.horizon_ticks - 1) * rules.tick)}"
        )
        is_late = self._model.starts_of(late).satisfiable()
        return self._worst_case(late) or Answer(False, None, [note] * is_late)

    def _worst_case(self, timed: CtlFormula) -> Answer | None:
        """The extreme delay of a timed formula, with its run; None if the stopwatch finds none."""
        if not (worst := extreme_delay(self._model, timed)):
            return None
        note = f"the worst case is {show_duration(worst.seconds)}"
        return Answer(True, self._search(worst.formula).witness, [note], worst.seconds)

    def _is_bounded(self, timed: CtlFormula) -> bool:
        """Whether a delay is soon shown to have a bound, so that no run waits for ever."""
        model = self._model
        longest = with_bound(timed, (model.horizon_ticks - 1) * model.rules.tick)
        with model.space.time_share(0.7), suppress(bdd.ResourcesExhausted):
            return not (model.timelocked | model.starts_of(longest)).satisfiable()
        return False

    def _search(self, formula: CtlFormula) -> Answer:
        """Whether some initial state satisfies the formula, and a run that shows it."""
        model = self._model
        single = model.space.is_single(model.initial)
        if isinstance(goal := ef_goal(formula), CtlAtom):
            return self._reach(goal)
        if single and isinstance(goal := ef_goal(not_(formula)), CtlAtom):
            answer = self._reach(goal)
            return answer._replace(found=not answer.found)
        notes = ["no reduction keeps this kind of verdict, so all of the model had to come back"]
        notes = notes if self._options.slice or self._options.abstract else []
        if model.rules.has_timers and sees_each_tick(formula):
            model = model.tick_by_tick()
        found = (start := model.starts_of(formula)).satisfiable()
        can_lock = has_eg(formula) and model.timelocked.satisfiable()
        if can_lock and model.with_timelocks().starts_of(formula).satisfiable() != found:
            raise bdd.ResourcesExhausted(_TIME_STOPS)
        return Answer(
            found, WitnessBuilder(model).satisfy(formula, start) if found else None, notes
        )

    def _reach(self, goal: CtlAtom) -> Answer:
        model, options, states = self._model, self._options, None
        query = slicing.ReachabilityQuery(model, goal.predicate)
        if options.slice or options.abstract or has_many_clocks(self._system):
            focus = slicing.slice_levels([goal.predicate], self._system, self._reduced, model.rules)
            variables = [n for n in self._system.variables.all if is_variable(self._system, n)]
            if options.abstract and query.is_excluded_by_abstraction(focus, variables):
                return Answer(False, None, query.notes)
            if options.slice:
                states = query.reached_by_slice(focus, options.slice)
            elif has_many_clocks(self._system):
                states = query.reached_soon_by_owners(focus)
        states = query.reached() if states is None else states
        if not model.is_reached(target := states & query.goal):
            return Answer(False, None, query.notes)
        witness = WitnessBuilder(model, query.rules).reach(target, states, goal)
        return Answer(True, witness, query.notes)
