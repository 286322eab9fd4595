"""Which test steps are reachable, which are best avoided, and how far the final states are."""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property, partial

from casewright.core import limits
from casewright.core.expressions import TRUE, conjunction, disjunction
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import ResourcesExhausted, StateSet
from casewright.solve.bdd_leaps import leaping_closure
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.sequences.step_relations import step_relations
from casewright.sources.statecharts.sequences.symbolic_steps import StepStates, SymbolicSteps
from casewright.sources.statecharts.sequences.target_states import TargetStates

LONG_WAY = 32
"""The steps after which it is worth the cost to leap."""


class Reachability:
    def __init__(
        self, symbolic: SymbolicSteps, deadline: Deadline, steps: float, to_final: bool
    ) -> None:
        """Explores sequences of at most `steps` steps, for a part of the time that is left."""
        deadline = deadline.share(0.85 if symbolic.space.counters else 0.5)  # A leap may fail.
        self.symbolic, self.target_states, self.steps = symbolic, TargetStates(symbolic), steps
        blocked, bounds = self.target_states.blocked, symbolic.test_model.artificial_bounds
        stopping = {bound: blocked(bound.__eq__) for bound in bounds}
        leaving = {bound: symbolic.starts_through(states) for bound, states in stopping.items()}
        self.sound = ~symbolic.space.any(leaving.values())
        """The starts of the steps that stay within the ranges and queues that are searched."""
        self.starts, late = symbolic.space.false, None
        self._relations = cache(partial(step_relations, symbolic))
        self._can_leap = bool(symbolic.space.counters)
        for layer in self._leaping_layers(self.sound):
            self.starts |= layer
            if deadline.passed:
                late = "not all runs were explored in time; raise --time-limit"
                break
        self.seen = symbolic.passing(self.starts)
        asked = symbolic.resets | symbolic.starts(symbolic.configurations(self.seen.last))
        met = (bound for bound, starts in leaving.items() if (starts & asked).satisfiable())
        self.incompleteness = late or symbolic.test_model.incompleteness(met)
        self.distant = [] if late else [*self._distant_timers()]
        """The timers that no sequence of the allowed length can wait for."""
        self.is_late, self._all_starts = bool(late), self.starts
        due = map(symbolic.test_model.timing.clocks.due.__getitem__, self.distant)
        firing = symbolic.empty._replace(internal=symbolic.encoding.truth(disjunction(*due)))
        self._avoided = symbolic.union([firing, *stopping.values()])
        near = ~symbolic.starts_through(firing)
        self.starts, self.sound = self.starts & near, self.sound & near
        self.ends = self._ends() if to_final else []
        """The configurations that are at most 0, 1, 2, ... steps from the final states."""
        self._finishable_starts = cache(lambda left: symbolic.before(self.finishable(left)))

    def with_steps(self, symbolic: SymbolicSteps) -> "Reachability":
        """These configurations with other steps, which reach no more than these do."""
        other = copy.copy(self)
        other.symbolic, other.sound = symbolic, ~symbolic.starts_through(self._avoided)
        reached = symbolic.starts(symbolic.configurations(self.usable.last))
        other.starts = (reached | symbolic.resets) & other.sound
        for name in ("untied", "preferences"):
            vars(other).pop(name, None)
        return other

    def within(self, reachable: StateSet) -> tuple["Reachability", "Reachability"]:
        """What is left of these runs within the states of all real ones; and those, to prove by.

        A loose run stands for a tie by other states than it has, so what is left proves nothing.
        """
        left, real = copy.copy(self), copy.copy(self)
        real.seen = real.unconstrained = self._anywhere_in(reachable)
        left.seen, left.usable = self.seen & real.seen, self.usable & real.seen
        return left, real

    def _anywhere_in(self, states: StateSet) -> StepStates:
        return StepStates(states | self.symbolic.resets, states, states, states)

    def _distant_timers(self) -> Iterator[Timer]:
        """Each timer during which other timers keep every wait so short that it takes too many."""
        symbolic, timing = self.symbolic, self.symbolic.test_model.timing
        most = limits.RUN_STEPS if self.steps == math.inf else int(self.steps)
        for timer in timing.clocks.due:
            if (least := Fraction(timer.seconds or 0, most)) > timing.clocks.tick:
                active = TRUE if timer.send else symbolic.reduced.active(timer.state)
                running = symbolic.encoding.truth(conjunction(active, timing.runs(timer)))
                waiting = self.starts & symbolic.model.may_wait & ~symbolic.resets & running
                longer = waiting & symbolic.encoding.truth(timing.can_wait(least))
                if waiting.satisfiable() and not longer.satisfiable():
                    yield timer

    def layers(self, starts: StateSet, allowed: StateSet, left: float) -> Iterator[StateSet]:
        """The starts of the first step, of the second, and so on, from new configurations only."""
        symbolic, is_first = self.symbolic, starts == self.symbolic.resets
        seen = symbolic.space.false if is_first else symbolic.configurations(starts)
        while left > 0 and (starts := starts & allowed & self._in_reach(left - 1)).satisfiable():
            yield starts
            new = symbolic.after(starts) & ~seen
            seen, starts, left = seen | new, symbolic.starts(new), left - 1

    def _leaping_layers(self, allowed: StateSet) -> Iterator[StateSet]:
        """All the `layers` from the start. If a count makes them many, the rest are one."""
        symbolic = self.symbolic
        for depth, layer in enumerate(self.layers(symbolic.resets, allowed, math.inf)):
            if depth == LONG_WAY and (rest := self._closure(layer, allowed)) is not None:
                yield symbolic.starts(rest) & allowed
                return
            yield layer

    def may_lead(self, starts: StateSet, targets: StateSet) -> bool:
        """False only if no steps lead from the configurations of some starts to those of others."""
        origins = self._closure(targets, self.sound, backward=True)
        return origins is None or (origins & starts).satisfiable()

    def _closure(
        self, starts: StateSet, allowed: StateSet, *, backward: bool = False
    ) -> StateSet | None:
        """The configurations that follow or precede those of `starts`. None if leaping fails."""
        space = self.symbolic.space
        if self._can_leap:
            with space.time_share(0.6), suppress(ResourcesExhausted):
                if (relations := self._relations(allowed)) is not None:
                    close = leaping_closure(space, relations, backward=backward)
                    return close(self.symbolic.configurations(starts), space.true)
        self._can_leap = False
        return None

    def _ends(self) -> list[StateSet]:
        symbolic, charts = self.symbolic, self.symbolic.test_model.charts.values()
        ending = (c for c in charts if any(v.kind == "final" and not v.parent for v in c.vertices))
        ends = [symbolic.encoding.truth(conjunction(*map(symbolic.reduced.finished, ending)))]
        steps = self.starts & ~symbolic.resets
        while len(ends) < 2 or ends[-1] != ends[-2]:
            ends.append(ends[-1] | symbolic.configurations(symbolic.before(ends[-1]) & steps))
        return ends[:-1]

    def finishable(self, left: float) -> StateSet:
        """The configurations from which a sequence can end as it should in `left` steps."""
        if left == math.inf or left + 1 >= len(self.ends):
            return self.symbolic.space.true
        return self.ends[int(left)] | ~self.ends[-1]

    def _in_reach(self, left: float) -> StateSet:
        allowed = self.finishable(left)
        return allowed if allowed == self.symbolic.space.true else self._finishable_starts(left)

    def _passing(self, permitted: StateSet) -> StepStates:
        allowed = self.starts & permitted
        if self.steps != math.inf:
            layers = self.layers(self.symbolic.resets, allowed, self.steps)
        elif allowed == self._all_starts:
            return self.seen
        else:  # A leap is not found among `starts`, in which the clocks depend on each other.
            layers = (layer & allowed for layer in self._leaping_layers(self.sound & permitted))
        return self.symbolic.passing(self.symbolic.space.any(layers))

    @cached_property
    def usable(self) -> StepStates:
        """The states that sequences of the allowed length go through."""
        return self._passing(self.symbolic.space.true)

    @cached_property
    def deterministic(self) -> StepStates:
        """The states that those sequences go through with no nondeterministic choice."""
        return self._passing(self.untied)

    @cached_property
    def unconstrained(self) -> StepStates:
        """The states that runs go through if inputs and events may come at any moment."""
        return self._anywhere_in(self.symbolic.bound)

    @cached_property
    def untied(self) -> StateSet:
        """The starts of the steps that have no nondeterministic choice, and are not blocked."""
        blocked = self.target_states.blocked(lambda bound: bound.code != "queue")
        return ~self.symbolic.starts_through(self.target_states.ties() | blocked)

    @cached_property
    def preferences(self) -> list[StateSet]:
        """Ever larger sets of starts: with one run, with no choice or blocked step, and all."""
        untied = self.starts & self.untied
        alone = untied & ~self.symbolic.starts_through(self.target_states.races())
        return [*dict.fromkeys([alone, untied, self.starts])]
