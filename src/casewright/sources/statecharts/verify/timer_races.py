"""Finds pairs of timers that can be due at one instant, and whose order then matters."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from casewright.core import limits
from casewright.core.values import Value, listed, show_value
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.semantics.configurations import Configuration, MachineStep
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.interpreter import Interpreter
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.replay import configuration_with
from casewright.sources.statecharts.verify.step_rules import StepRule
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel


class Timeout(NamedTuple):
    machine: str
    event: str


class RaceOutcome(NamedTuple):
    """What can be seen once both timers have been handled. The outputs are sorted."""

    states: tuple[tuple[str, tuple[str, ...]], ...]
    variables: tuple[tuple[str, Value], ...]
    outputs: tuple[str, ...]
    changes: tuple[tuple[str, Value, Value], ...]
    """For each variable that the search ignores: its initial value, and what would become of it."""

    def contrast(self, other: "RaceOutcome") -> str:
        """In words, the first respect in which it differs from another outcome."""
        if states := [pair for pair in self.states if pair not in other.states]:
            return listed([f"{machine} is in {', '.join(active)}" for machine, active in states])
        if values := [pair for pair in self.variables if pair not in other.variables]:
            return listed([f"{name} = {show_value(value)}" for name, value in values])
        for name, old, new in (change for change in self.changes if change not in other.changes):
            return f"{name} would go from {show_value(old)} to {show_value(new)}"
        return f"it outputs {'; '.join(self.outputs) or 'nothing'}"


class Race(NamedTuple):
    """Two timeouts that can be due together, and whose order matters."""

    timeouts: tuple[Timeout, Timeout]
    outcomes: tuple[RaceOutcome, RaceOutcome]
    """For each timeout, an outcome of its coming first. The two differ."""
    state: StateSet
    """A reachable state in which both are due."""


class RaceFinder:
    """Takes states with two timers due from the model, and tries both orders on the interpreter."""

    def __init__(self, model: SymbolicModel, system: System, reduced: ReducedSystem) -> None:
        self._model, self._system, self._reduced = model, system, reduced
        self._clocks = {variable.name for variable in system.clocks.variables}
        self._rules = defaultdict[Timeout, list[StepRule]](list)
        for rule in model.relations:
            if model.rules.is_timeout(rule):
                self._rules[Timeout(rule.machine or "", rule.event or "")].append(rule)

    def races(self) -> Iterator[Race]:
        model = self._model
        due = {t: model.space.any(map(model.enabled, rules)) for t, rules in self._rules.items()}
        for first, second in itertools.combinations(due, 2):
            model.space.check_deadline()
            ties = model.reachable & due[first] & due[second]
            if ties.satisfiable() and (shared := self._interaction(first, second)):
                alone = due[first] & ~due[second], due[second] & ~due[first]
                either_order = model.space.all(map(self._at_any_time, alone))
                yield from itertools.islice(self._try(first, second, ties, either_order, shared), 1)

    def _interaction(self, *timeouts: Timeout) -> set[str]:
        """The variables on which the outcome of two timeouts may depend; none if they commute."""
        first, second = (self._consequences(timeout) for timeout in timeouts)
        if first[0].isdisjoint(second[1]) and second[0].isdisjoint(first[1]):
            return set()
        return (first[1] | second[1]) - self._clocks

    def _consequences(self, timeout: Timeout) -> tuple[set[str], set[str]]:
        """The variables that a timeout, and the steps that it sets off, may write, and may use."""
        model, flags = self._model, self._model.rules.flags
        written = {name for rule in self._rules[timeout] for name in rule.updates} - {*flags}
        used = {name for rule in self._rules[timeout] for name in model.rules.uses(rule)}
        waiting = [*model.internal]
        while woken := [group for group in waiting if not written.isdisjoint(group.names)]:
            waiting = [group for group in waiting if group not in woken]
            for rule in (rule for group in woken for rule in group.rules):
                written |= rule.updates.keys() - flags
                used |= model.rules.uses(rule)
        return written, used

    def _at_any_time(self, states: StateSet) -> StateSet:
        """Those of the states that come before any timeout of their instant, with any clocks."""
        return (self._before_timeouts & states).exists(self._model.space.bits(self._clocks))

    @cached_property
    def _before_timeouts(self) -> StateSet:
        model, timeouts = self._model, {*itertools.chain(*self._rules.values())}
        others = (rule for rule in model.relations if rule.machine and rule not in timeouts)
        waited = model.after(model.relations[model.rules.waits[-1]], model.reachable)
        return model.reached(waited, model.changes(others))

    def _try(
        self, first: Timeout, second: Timeout, ties: StateSet, mild: StateSet, names: set[str]
    ) -> Iterator[Race]:
        """The races in some of the ties. In the `mild`, either timer can come first anyway."""
        model, space = self._model, self._model.space
        for states, compared in ((ties & ~mild, slice(None)), (ties & mild, slice(1))):
            for _ in range(limits.RACE_STATES):
                if not states.satisfiable():
                    break
                space.check_deadline()
                values = model.encoding.read(state := space.pick_state(states), model.rules.types)
                states &= ~model.encoding.states_with({name: values[name] for name in names})
                orders = (
                    self._outcomes(values, first, second),
                    self._outcomes(values, second, first),
                )
                seen = [{outcome[compared]: outcome for outcome in order} for order in orders]
                if all(seen) and seen[0].keys() != seen[1].keys():
                    pairs = itertools.product(*(order.items() for order in seen))
                    shown = next((a, b) for (x, a), (y, b) in pairs if x != y)
                    yield Race((first, second), shown, state)

    def _outcomes(self, values: dict[str, Value], *order: Timeout) -> list[RaceOutcome]:
        """What follows if the timeouts are taken in this order, as far as they are still due."""
        system, rules = self._system, self._model.rules
        interpreter = Interpreter(system, {name: values[name] for name in rules.inputs})
        start = configuration_with(values, system, self._reduced, rules)
        runs: list[tuple[Configuration, tuple[str, ...], int]] = [(start, (), 0)]
        seen, outcomes = {*runs}, []
        for now, outputs, taken in itertools.islice(runs, limits.OUTCOMES):
            steps: list[MachineStep] = interpreter.internal_steps(now) if taken else []
            while not steps and taken < len(order):
                steps, taken = interpreter.event_steps(now, *order[taken]), taken + 1
            if not steps:
                states = ((name, c.innermost(now.active)) for name, c in system.charts.items())
                shown = system.visible(now.variables).items()
                variables = (pair for pair in shown if pair[0] not in rules.ignored)
                changes = (
                    (name, values[name], new) for name, new in shown if name in rules.ignored
                )
                outcomes.append(RaceOutcome((*states,), (*variables,), outputs, (*changes,)))
            for step in steps:
                if (run := (step.after, (*sorted(outputs + step.outputs),), taken)) not in seen:
                    seen.add(run)
                    runs.append(run)
        return outcomes if len(runs) <= limits.OUTCOMES else []
