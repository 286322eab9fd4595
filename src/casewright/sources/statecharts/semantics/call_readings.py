"""Numbers the readings of each call, so that two which can differ within one step are two inputs.

The guards that start a step share one reading, `adc()`. So does a choice, unless an output or an
assignment can come before it. Each call in an action is a reading of its own, such as `adc()#2`.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TypeVar

from casewright.core import expressions as exp
from casewright.core.expressions import Expr, Var
from casewright.model.statecharts.diagrams import Transition, Vertex, are_concurrent
from casewright.model.statecharts.semantics import Action, Assign, Output, expressions_in, flattened
from casewright.sources.statecharts.action_language import names
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.step_sites import (
    READ_AFTER_ACTIONS,
    Site,
    are_compatible,
    branches_at,
    exit_sites,
    sites_before,
    sites_from,
    with_junctions,
)

S = TypeVar("S", bound=Site)
Renaming = Callable[[Expr], Expr]


class CallReadings:
    """The final name of each reading in some untyped guards and actions."""

    def __init__(
        self,
        charts: Iterable[Chart],
        events: Mapping[Transition, Sequence[str]],
        guards: Mapping[Transition, Expr],
        actions: Mapping[S, Sequence[Action]],
    ) -> None:
        self._charts, self._events = [*charts], events
        self._guards = guards
        self._actions: dict[Site, Sequence[Action]] = {site: actions[site] for site in actions}
        self._names: defaultdict[Site, dict[str, str]] = defaultdict(dict)
        readings: dict[Site, list[str]] = {
            site: _unknowns(expressions_in(at_site)) for site, at_site in actions.items()
        }
        self._shared: set[tuple[Site, str]] = set()
        self._read_at: dict[Transition, Vertex] = {}
        for chart in self._charts:
            for vertex in (v for v in chart.vertices if v.kind in READ_AFTER_ACTIONS):
                branches = [*branches_at(vertex, chart)]
                self._read_at |= dict.fromkeys(branches, vertex)
                calls = _unknowns(map(guards.__getitem__, branches))
                if calls and self._follows_action(vertex, chart):
                    readings[vertex] = calls
                else:
                    self._shared.update((vertex, call) for call in calls)
        self._number({site: read for site, read in readings.items() if read})

    def of_guard(self, transition: Transition) -> Renaming:
        """A function that gives the readings in a guard their final names."""
        return self.of_actions(self._read_at.get(transition, transition.source))

    def of_actions(self, site: Site) -> Renaming:
        """A function that gives the readings at a site their final names."""
        final = self._names.get(site, {})

        def rename(node: Expr) -> Expr | None:
            return (
                replace(node, name=final.get(node.name, node.name))
                if isinstance(node, Var)
                else None
            )

        return lambda expr: exp.rewritten(expr, rename) if final else expr

    def _number(self, readings: Mapping[Site, Sequence[str]]) -> None:
        """Gives each reading the least number that no other in one of its steps has."""
        taken: defaultdict[tuple[Site, str], set[int]] = defaultdict(set)
        places = Counter(names.first_reading(n) for read in readings.values() for n in read)
        places.update(
            _unknowns(guard for t, guard in self._guards.items() if t.source not in readings)
        )
        for site in sorted(readings, key=_order_in_a_step):
            is_alone = all(places[names.first_reading(name)] == 1 for name in readings[site])
            steps = () if is_alone else (step for step in self._steps if site in step)
            company = {site}.union(*steps)
            for name in readings[site]:
                call = names.first_reading(name)
                used = set[int]().union(*(taken[other, call] for other in company))
                used |= {1} if any((other, call) in self._shared for other in company) else set()
                number = next(n for n in itertools.count(1) if n not in used)
                taken[site, call].add(number)
                self._names[site][name] = names.reading(call, number) if number > 1 else call

    @cached_property
    def _steps(self) -> list[set[Site]]:
        """Sets of the sites that one step may pass. A state stands for the guards that leave it."""
        start, steps = set[Site](), []
        for chart in self._charts:
            onwards = cache(lambda t, chart=chart: {*sites_from(t, chart)})
            for region in chart.regions.get(None, ()):
                for initial in chart.initial_transitions[region]:
                    start |= {initial.source, *onwards(initial)}
            first = [t for t in chart.transitions if t.source.kind == "state"]
            for transition in first:
                step = {*exit_sites(transition, chart), *onwards(transition)}
                for other in (t for t in first if self._is_tried_with(t, transition)):
                    guards = map(self._guards.__getitem__, with_junctions(other, chart))
                    self._shared.update((other.source, call) for call in _unknowns(guards))
                    step.add(other.source)
                    if are_concurrent(other.source, transition.source):
                        step |= {*exit_sites(other, chart), *onwards(other)}
                steps.append(step)
        return [start, *steps]

    def _is_tried_with(self, other: Transition, transition: Transition) -> bool:
        """Whether the guard of `other` can be read in a step that takes the transition."""
        events = {*self._events[other]}
        is_triggered = not events or not events.isdisjoint(self._events[transition])
        return is_triggered and are_compatible(other.source, transition.source)

    def _follows_action(self, vertex: Vertex, chart: Chart) -> bool:
        """Whether a step can output or assign before a pseudostate. Calls may read variables."""
        earlier = (self._actions.get(site, ()) for site in sites_before(vertex, chart))
        return any(isinstance(a, Output | Assign) for a in flattened(itertools.chain(*earlier)))


def _unknowns(exprs: Iterable[Expr]) -> list[str]:
    return [*filter(names.is_read_anew, exp.names_in(*exprs))]


def _order_in_a_step(site: Site) -> int:
    if isinstance(site, tuple):
        return 0 if site[1] == "exit" else 4
    if isinstance(site, Vertex):
        return 2
    return 1 if site.source.kind == "state" else 3
