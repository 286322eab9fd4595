"""Reachability queries that try smaller models first: cone of influence, slices and abstractions.

The cone of influence gives the true answer. A slice has fewer steps, so only what it reaches is
true of the whole. An abstraction has more, so only what it cannot reach is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from casewright.core.expressions import Compare, Const, Expr, Var, names_in, walk
from casewright.core.values import listed
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import Assign
from casewright.solve.bdd import RESOURCE_ERRORS, StateSet
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.rules import RuleSet
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

T = TypeVar("T")
_MOST_OF_IT = 0.75
"""With more of the rules in a cone, all are searched, since other questions can use the result."""


@dataclass(frozen=True, slots=True)
class SliceLevels:
    """How closely each machine, transition and variable bears on some predicates."""

    levels: Mapping[str, int]
    """For each machine: 2 if the predicates name it, 3 if it shares with such a one, else 4."""
    transitions: Collection[Transition]
    """Level 1: the transitions from which the predicate's states can be reached."""
    related: Collection[str]
    """The predicates' variables, and those that are assigned to them."""


def slice_levels(
    predicates: Iterable[Expr], system: System, reduced: ReducedSystem, rules: RuleSet
) -> SliceLevels:
    """The level at which each part of the system joins a slice for these predicates."""
    named = {*names_in(*(predicates := [*predicates]))}
    uses, owners = defaultdict[str, set[str]](set), set[str]()
    for rule in rules.all:
        uses[rule.machine or ""] |= rules.uses(rule)
        if any(rule.updates.get(name) not in (None, rules.flags.get(name)) for name in named):
            owners.add(rule.machine or "")
    shared = {name for owner in owners for name in uses[owner]}
    levels = {m: 2 if m in owners else 3 if uses[m] & shared else 4 for m in system.charts}
    tests = {(node.left, node.right) for node in walk(*predicates) if isinstance(node, Compare)}
    transitions: list[Transition] = []
    for chart in (chart for name, chart in system.charts.items() if name in owners):
        encoding = reduced.state_encoding
        places = ((vertex, encoding[vertex]) for vertex in chart.vertices if vertex in encoding)
        goals = [v for v, (cell, value) in places if (Var(cell), Const(value)) in tests]
        transitions += _leading_to(goals, chart) if goals else chart.transitions
    sources = defaultdict(set)
    for assign in actions_of(system, Assign):
        sources[assign.variable].update(names_in(assign.value))
    related = _closure(named, sources).intersection(system.variables.all)
    return SliceLevels(levels, {*transitions}, related)


def _leading_to(goals: Collection[Vertex], chart: Chart) -> list[Transition]:
    before = {v: {t.source for t in chart.incoming[v]} | {*v.lineage} for v in chart.vertices}
    for vertex in (vertex for vertex in chart.vertices if vertex.parent):
        # A transition from a composite state may be taken from any state in it.
        before[vertex.lineage[1]].update([vertex] if chart.outgoing[vertex.lineage[1]] else ())
    kept = _closure(goals, before)
    return [transition for transition in chart.transitions if transition.target in kept]


def _closure(start: Iterable[T], successors: Mapping[T, Collection[T]]) -> set[T]:
    reached = frontier = {*start}
    while frontier := {later for node in frontier for later in successors.get(node, ())} - reached:
        reached = reached | frontier
    return reached


class ReachabilityQuery:
    """Asks whether a predicate can become true, using only the rules in its cone of influence."""

    def __init__(self, model: SymbolicModel, predicate: Expr) -> None:
        self._model, self.goal = model, model.encoding.truth(predicate)
        self.notes: list[str] = []
        rules, needs = model.rules, defaultdict[str, set[str]](set)
        steps = [rule for rule in model.relations if rule is not model.stutter]
        for rule in steps:
            for name in rule.updates:
                needs[name] |= rules.uses(rule)
        named = names_in(predicate)
        kept = _closure(named, needs)
        self.rules = [step for step in steps if not kept.isdisjoint(step.updates)]
        if len(self.rules) == len(steps) or not rules.flags.keys().isdisjoint(named):
            self.rules = [*model.relations]
        elif any(rule.ticks for rule in self.rules):  # A wait needs the flags to be lowered.
            self.rules.append(model.stutter)

    def reached(self) -> StateSet:
        model = self._model
        if len(self.rules) > _MOST_OF_IT * len(model.relations):
            return model.reachable
        return model.reached(model.initial, model.changes(self.rules))

    def reached_by_slice(self, slices: SliceLevels, level: int) -> StateSet | None:
        """The states of the first slice from `level` up that reaches the goal. Keeps its rules."""
        model, whole = self._model, self.rules
        for size in range(level, 4):
            kept = [r for r in whole if slices.levels.get(r.machine or "", 2) <= max(size, 2)]
            if size == 1:
                kept = [r for r in kept if not r.takes or r.takes[0][0] in slices.transitions]
            if size == level:
                removed = ["the transitions that lead elsewhere"] if size == 1 else []
                removed += [name for name, rank in slices.levels.items() if rank > max(size, 2)]
                self.notes.append(f"slice {size} removed {listed(removed) or 'nothing'}")
            states = model.reached(model.initial, model.changes(kept))
            if (states & self.goal).satisfiable():
                self.notes += [f"levels up to {size} had to come back"] * (size > level)
                self.rules = kept
                return states
        self.notes.append("all of it had to come back: a slice cannot show that nothing gets there")
        return None

    def reached_soon_by_owners(self, slices: SliceLevels) -> StateSet | None:
        """The states of slice 2, if it soon reaches the goal. Then it keeps its rules."""
        model = self._model
        kept = [rule for rule in self.rules if slices.levels.get(rule.machine or "", 2) == 2]
        with model.space.time_share(0.25), suppress(*RESOURCE_ERRORS):
            if len(kept) < len(self.rules):
                states = model.reached(model.initial, model.changes(kept))
                if (states & self.goal).satisfiable():
                    self.rules = kept
                    return states
        return None

    def is_excluded_by_abstraction(self, slices: SliceLevels, variables: Collection[str]) -> bool:
        """Whether the goal is out of reach even when some `variables` may be anything."""
        model, space = self._model, self._model.space
        hidden = [variable for variable in variables if variable not in slices.related]
        self.notes.append(f"the abstraction removed {self._listed(hidden) or 'nothing'}")
        while hidden:
            bits = space.bits(hidden) & space.bits(hidden, then=True)
            abstract = [replace(r, holds=r.holds.exists(bits)) for r in model.changes(self.rules)]
            if not (model.reached(model.initial.exists(bits), abstract) & self.goal).satisfiable():
                return True
            visible = (rule for rule in self.rules if not {*rule.updates} <= {*hidden})
            needed = {name for rule in visible for name in model.rules.uses(rule)}
            restored = [name for name in hidden if name in needed] or hidden
            self.notes.append(f"{self._listed(restored)} had to come back")
            hidden = [name for name in hidden if name not in restored]
        return False

    def _listed(self, variables: Iterable[str]) -> str:
        clocks = self._model.rules.clocks
        names = ("the timing" if n.removesuffix(" timer") in clocks else n for n in variables)
        return listed([*dict.fromkeys(names)])
