"""Asks whether a goal can be reached, of smaller models first.

The cone of influence gives the true answer. A slice has fewer steps, so only what it reaches is
true of the whole. An abstraction has more, so only what it cannot reach is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from casewright.core.expressions import Compare, Const, Expr, Var, names_in, walk
from casewright.core.values import listed
from casewright.model.statecharts.designs import Assign
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.solve.bdd import Set
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.reduction import Reduced
from casewright.sources.statecharts.system import System
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.rules import Rules

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Focus:
    """The part of a system that a predicate is about."""

    levels: Mapping[str, int]
    """Of each machine: 2 if it is the predicate's, 3 if it shares with one that is, else 4."""
    way: Collection[Transition]
    """Level 1: the arrows from which the predicate's states can be reached."""
    related: Collection[str]
    """Its variables, and those that are assigned to them."""


def focus_of(predicates: Iterable[Expr], system: System, reduced: Reduced, rules: Rules) -> Focus:
    named = {*names_in(*(predicates := [*predicates]))}
    uses, owners = defaultdict[str, set[str]](set), set[str]()
    for rule in rules.all:
        uses[rule.machine or ""] |= rules.uses(rule)
        writes = (n for n in named if rule.updates.get(n) not in (None, rules.flags.get(n)))
        if any(writes):
            owners.add(rule.machine or "")
    shared = {name for each in owners for name in uses[each]}
    levels = {m: 2 if m in owners else 3 if uses[m] & shared else 4 for m in system.charts}
    tests = {(node.left, node.right) for node in walk(*predicates) if isinstance(node, Compare)}
    way: list[Transition] = []
    for chart in (system.charts[chart] for chart in system.charts if chart in owners):
        places = ((v, reduced.places[v]) for v in chart.vertices if v in reduced.places)
        goals = [v for v, (cell, value) in places if (Var(cell), Const(value)) in tests]
        way += _leading_to(goals, chart) if goals else chart.transitions
    sources = defaultdict(set)
    for each in (e for own in system.actions.values() for e in own if isinstance(e, Assign)):
        sources[each.variable].update(names_in(each.value))
    return Focus(levels, {*way}, _closed(named, sources).intersection(system.quantities.all))


def _leading_to(goals: Collection[Vertex], chart: Chart) -> list[Transition]:
    before = {v: {e.source for e in chart.arriving[v]} | {*v.lineage} for v in chart.vertices}
    for vertex in (vertex for vertex in chart.vertices if vertex.parent):
        # An arrow from a composite state may be taken from any state in it.
        before[vertex.lineage[1]].update([vertex] if chart.leaving[vertex.lineage[1]] else ())
    kept = _closed(goals, before)
    return [transition for transition in chart.transitions if transition.target in kept]


def _closed(start: Iterable[T], onward: Mapping[T, Collection[T]]) -> set[T]:
    found = ring = {*start}
    while ring := {each for own in ring for each in onward.get(own, ())} - found:
        found = found | ring
    return found


class Search:
    """For the states in which one predicate holds."""

    def __init__(self, model: Model, predicate: Expr) -> None:
        self._model, self.goal = model, model.encoding.truth(predicate)
        self.notes: list[str] = []
        rules, needs = model.rules, defaultdict[str, set[str]](set)
        steps = [relation for relation in model.relations if relation is not model.stay]
        for rule in steps:
            for name in rule.updates:
                needs[name] |= rules.uses(rule)
        named = names_in(predicate)
        kept = _closed(named, needs)
        self.rules = [step for step in steps if not kept.isdisjoint(step.updates)]
        if len(self.rules) == len(steps) or not rules.flags.keys().isdisjoint(named):
            self.rules = [*model.relations]

    def reached(self) -> Set:
        model = self._model
        if len(self.rules) == len(model.relations):
            return model.reachable
        return model.reached(model.initial, model.changes(self.rules))

    def sliced(self, focus: Focus, level: int) -> Set | None:
        """The states of the first slice that reaches the goal. Its rules are then the search's."""
        model, whole = self._model, self.rules
        for at in range(level, 4):
            kept = [
                each
                for each in whole
                if focus.levels.get(each.machine or "", 2) <= max(at, 2)
                and (at > 1 or all(transition in focus.way for transition, _ in each.takes[:1]))
            ]
            gone = [name for name, own in focus.levels.items() if own > at]
            removed = ["the arrows that lead elsewhere"] if at == 1 else []
            removed += [each for each in gone if focus.levels[each] > 2]
            self.notes += [f"slice {at} removed {listed(removed) if removed else 'nothing'}"] * (
                at == level
            )
            states = model.reached(model.initial, model.changes(kept))
            if (states & self.goal).satisfiable():
                self.notes += [f"levels up to {at} had to come back"] * (at > level)
                self.rules = kept
                return states
        self.notes.append("all of it had to come back: a slice cannot show that nothing gets there")
        return None

    def excluded(self, focus: Focus, variables: Collection[str]) -> bool:
        """Whether the goal is out of reach even when some `variables` may be anything."""
        model, space = self._model, self._model.space
        hidden = [variable for variable in variables if variable not in focus.related]
        self.notes.append(f"the abstraction removed {listed(hidden) if hidden else 'nothing'}")
        while hidden:
            bits = space.bits(hidden) & space.bits(hidden, then=True)
            loose = [replace(e, holds=e.holds.exists(bits)) for e in model.changes(self.rules)]
            if not (model.reached(model.initial.exists(bits), loose) & self.goal).satisfiable():
                return True
            seen = (rule for rule in self.rules if not {*rule.updates} <= {*hidden})
            needed = {name for each in seen for name in model.rules.uses(each)}
            back = [each for each in hidden if each in needed] or hidden
            self.notes.append(f"{listed(back)} had to come back")
            hidden = [each for each in hidden if each not in back]
        return False
