"""The waits of a test on sets of states. Each takes one image for each bit of the clocks."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import cast

from casewright.core.expressions import Compare, Const, Var
from casewright.core.units.quantities import simplest
from casewright.core.values import Inputs, Numeric
from casewright.solve.bdd import StateSet
from casewright.solve.bdd_clocks import running_down
from casewright.sources.statecharts.semantics.clocks import DUE
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

_ROUND_SECONDS = [Fraction(ms, 1000) for ms in (3_600_000, 600_000, 60_000, 10_000, 1000, 100, 10)]


class SymbolicWaits:
    """The waits of a model: until the next timer is due, or for some shorter time."""

    def __init__(self, model: SymbolicModel, *, ties: bool) -> None:
        """With `ties`, a shorter wait may end as a timer is due, or pass one that is blocked."""
        self._model, space, truth = model, model.space, model.encoding.truth
        self._clocks = model.rules.clocks
        self._due = space.any(truth(Compare("=", Var(name), Const(DUE))) for name in self._clocks)
        self._ends = space.true if ties else ~self._due
        relations = (model.relations[rule] for rule in model.rules.waits)
        self.relations = [replace(r, holds=r.holds & self._ends) for r in relations]
        """The relations in which 1, 2, 4, ... ticks pass, the longest first."""
        self._too_long = [~relation.holds.exists(relation.then) for relation in self.relations]

    def after_shorter(self, states: StateSet) -> StateSet:
        for relation in self.relations if states.satisfiable() else ():
            states |= relation.forward(states)
        return states & self._ends

    def before_shorter(self, states: StateSet) -> StateSet:
        states &= self._ends
        for relation in reversed(self.relations) if states.satisfiable() else ():
            states |= relation.backward(states)
        return states

    def after_longest(self, states: StateSet) -> StateSet:
        """The states in which the next timer has become due, and can fire."""
        if not states.satisfiable():
            return states
        for relation, too_long in zip(self.relations, self._too_long, strict=True):
            states = states & too_long | relation.forward(states)
        return states & self._due & ~self._model.may_wait

    def before_longest(self, states: StateSet) -> StateSet:
        states &= self._due & ~self._model.may_wait
        for relation in reversed(self.relations) if states.satisfiable() else ():
            states |= relation.backward(states)
        return states & ~self._due

    def roundest(self, values: Inputs, ends: StateSet) -> Numeric:
        """The seconds of a wait from clocks with `values` to one of `ends`, which all follow.

        It is a round figure near the middle, and so keeps away from the timers on both sides.
        """
        encoding, tick = self._model.encoding, self._model.rules.tick
        counts = cast(Mapping[str, int], values)
        if not (name := next((name for name in self._clocks if counts[name] > DUE), None)):
            return 0
        least = cast(int, encoding.least(ends, [name])[name])
        longest = counts[name] - least
        for ticks in _round_counts(longest, tick):
            if (ends & encoding.states_with({name: counts[name] - ticks})).satisfiable():
                return simplest(ticks * tick)
        return simplest(longest * tick)


class LooseWaits:
    """Waits in which each clock runs down at its own pace. They allow all that real waits do."""

    def __init__(self, model: SymbolicModel) -> None:
        space, encoding, clocks = model.space, model.encoding, model.rules.clocks
        self._may_wait = model.may_wait
        self._due = space.any(encoding.states_with({name: DUE}) for name in clocks)
        self.relations = [
            space.relation(model.stable & running_down(space, n), [n]) for n in clocks
        ]
        """For each clock, the relation in which it keeps its value or runs down."""

    def _after(self, states: StateSet) -> StateSet:
        for relation in self.relations if states.satisfiable() else ():
            states = relation.forward(states)
        return states

    def _before(self, states: StateSet) -> StateSet:
        for relation in self.relations if states.satisfiable() else ():
            states = relation.backward(states)
        return states

    def after_shorter(self, states: StateSet) -> StateSet:
        return self._after(states) & self._may_wait

    def before_shorter(self, states: StateSet) -> StateSet:
        return self._before(states & self._may_wait)

    def after_longest(self, states: StateSet) -> StateSet:
        return self._after(states) & self._due

    def before_longest(self, states: StateSet) -> StateSet:
        return self._before(states & self._due)


def _round_counts(longest: int, tick: Fraction) -> Iterator[int]:
    """Numbers of ticks up to `longest` that make round times: about a half, and then longer."""
    for eighths, unit in itertools.product((4, 6, 2, 7), (*_ROUND_SECONDS, tick)):
        aim = (longest + 1) * tick * eighths / 8
        seconds = round(aim / unit) * unit
        if abs(seconds - aim) <= aim / 4 and seconds % tick == 0:
            yield seconds // tick
