"""Numbers the readings of each call, so that two which can differ within one step are two inputs.

The guards that start a step share one reading, `adc()`. So does a choice, until an action has run
that could change the result. Each call in an action is a reading of its own, such as `adc()#2`.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import TypeVar

from casewright.core import expressions as exp
from casewright.core.expressions import Expr, Var
from casewright.model.statecharts.diagrams import HISTORIES, Transition, Vertex
from casewright.model.statecharts.semantics import Action, Assign, Output, expressions_in, flattened
from casewright.sources.statecharts.action_language import names
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart, is_within

Site = Transition | tuple[Vertex, object] | Vertex
"""An effect, a behaviour of a state, or the guards that leave a pseudostate."""
S = TypeVar("S", bound=Site)
Renaming = Callable[[Expr], Expr]
_LATER_GUARDS = ("choice", "initial", *HISTORIES)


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
            for vertex in (vertex for vertex in chart.vertices if vertex.kind in _LATER_GUARDS):
                branches = [*_through_junctions(vertex, chart)]
                self._read_at |= dict.fromkeys(branches, vertex)
                calls = _unknowns(map(guards.__getitem__, branches))
                changed = [call for call in calls if self._may_change(call, vertex, chart)]
                readings[vertex] = changed
                self._shared.update((vertex, call) for call in calls if call not in changed)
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
            entering = cache(lambda t, chart=chart: {*_sites_after(t, chart)})
            for region in chart.regions.get(None, ()):
                for initial in chart.initial_transitions[region]:
                    start |= {initial.source, *entering(initial)}
            first = [t for t in chart.transitions if t.source.kind == "state"]
            for transition in first:
                step = {*_exits(transition, chart), *entering(transition)}
                for other in (t for t in first if are_compatible(t.source, transition.source)):
                    events = {*self._events[other]}
                    if not events or not events.isdisjoint(self._events[transition]):
                        read = (
                            self._guards[t]
                            for t in (other, *_through_junctions(other.target, chart, only=True))
                        )
                        self._shared.update((other.source, call) for call in _unknowns(read))
                        step.add(other.source)
                        if (
                            other.source not in transition.source.lineage
                            and transition.source not in other.source.lineage
                        ):
                            step |= {*_exits(other, chart), *entering(other)}
                steps.append(step)
        return [start, *steps]

    def _may_change(self, call: str, vertex: Vertex, chart: Chart) -> bool:
        """Whether an action before a pseudostate, in the same step, could change the result."""
        arguments = {*names.words_in(call)}
        for site in _sites_before(vertex, chart):
            actions = self._actions.get(site, ())
            if call in map(names.first_reading, _unknowns(expressions_in(actions))):
                return True
            for action in flattened(actions):
                if isinstance(action, Output) or (
                    isinstance(action, Assign) and action.variable in arguments
                ):
                    return True
        return False


def _unknowns(exprs: Iterable[Expr]) -> list[str]:
    return [*filter(names.is_read_anew, exp.names_in(*exprs))]


def _order_in_a_step(site: Site) -> int:
    if isinstance(site, tuple):
        return 0 if site[1] == "exit" else 4
    if isinstance(site, Vertex):
        return 2
    return 1 if site.source.kind == "state" else 3


def _through_junctions(vertex: Vertex, chart: Chart, *, only: bool = False) -> Iterator[Transition]:
    """The transitions whose guards are read together at a vertex; with `only`, at a junction."""
    for transition in () if only and vertex.kind != "junction" else chart.outgoing[vertex]:
        yield transition
        yield from _through_junctions(transition.target, chart, only=True)


def are_compatible(first: Vertex, second: Vertex) -> bool:
    """Whether two states can be active at once."""
    active = {state.region: state for state in first.lineage}
    return all(active.get(state.region, state) is state for state in second.lineage)


def _exits(transition: Transition, chart: Chart) -> list[Site]:
    """The exit behaviours that a transition may run."""
    if transition.internal:
        return []
    domain = chart.widest_domain([transition.source], [transition])
    states = (v for v in chart.vertices if v.exit and is_within(v, domain))
    return [(state, "exit") for state in states if are_compatible(state, transition.source)]


def _sites_after(transition: Transition, chart: Chart) -> Iterator[Site]:
    """The effect of a transition, and all that a step may pass on from there."""
    pending, seen = [transition], {transition}
    for current in pending:  # It grows on the way.
        yield current
        target, later = current.target, list[Transition]()
        if current.internal:
            continue
        domain = chart.domain([current.source, target], [current])
        entered = [state for state in target.lineage if is_within(state, domain)]
        if target.kind in HISTORIES:
            entered += (v for v in chart.vertices if is_within(v, target.region))
        if target.kind not in STATE_KINDS:
            later += chart.continuations(target)
            yield target
        for state in (vertex for vertex in entered if vertex.kind in STATE_KINDS):
            yield from ((state, "entry"), (state, "do"))
            for region in chart.regions.get(state, ()):
                if state is target or not is_within(target, region):
                    later += chart.initial_transitions[region]
                    yield chart.initial_transitions[region][0].source
        pending += (t for t in later if t not in seen)
        seen.update(later)


def _sites_before(vertex: Vertex, chart: Chart) -> Iterator[Site]:
    """The actions that a step may have run when it comes to a pseudostate."""
    pending, seen = [vertex], {vertex}
    for current in pending:  # It grows on the way.
        owner = current.parent if current.kind == "initial" else None
        yield from ((state, part) for state in [owner] if state for part in ("entry", "do"))
        for transition in (*chart.incoming[current], *(chart.incoming[owner] if owner else ())):
            if transition.internal:
                continue
            yield transition
            yield from _exits(transition, chart) if transition.source.kind == "state" else ()
            outer = (
                state for state in current.lineage[1:] if state not in transition.source.lineage[1:]
            )
            yield from ((state, part) for state in outer for part in ("entry", "do"))
            if transition.source.kind not in STATE_KINDS and transition.source not in seen:
                seen.add(transition.source)
                pending.append(transition.source)
