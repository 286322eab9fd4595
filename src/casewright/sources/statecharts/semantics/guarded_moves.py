"""Reduces the machines to guarded moves over plain variables, with no product of regions.

Each region is a variable that holds the id of its active state. Each compound transition is a
*move*: a guard, and a program with its exits, effects, choices and entries written out.

For one event, or for none, a machine's step takes the moves whose guards hold and that no other
such move preempts. It runs, in order, a maximal set of them whose exit regions are disjoint.
`scxml_moves` says how SCXML differs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from casewright.core import expressions as exp
from casewright.core.expressions import Const, Expr, conjunction, disjunction
from casewright.core.types import ClosedScalar, Enumeration
from casewright.core.values import Value
from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.model.statecharts.semantics import Assign
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart, child_towards
from casewright.sources.statecharts.semantics.programs import (
    NO_STATE,
    GuardEvaluation,
    Move,
    Program,
    ReducedMachine,
    Reducer,
    branch_among,
    equals,
    history_variable,
)
from casewright.sources.statecharts.semantics.scxml_charts import recorded_regions
from casewright.sources.statecharts.semantics.scxml_moves import ScxmlReducer
from casewright.sources.statecharts.semantics.system import System


@dataclass(frozen=True, slots=True)
class ReducedSystem:
    """A system as typed variables and the moves of each machine."""

    types: Mapping[str, ClosedScalar]
    initial: Mapping[str, Value]
    """The value of every variable but the inputs, before any machine starts."""
    machines: Mapping[str, ReducedMachine]
    state_encoding: Mapping[Vertex, tuple[str, str]]
    """For each state, its region's variable and the value of that while the state is active."""

    def active(self, state: Vertex) -> Expr:
        """The condition that a state is active."""
        return equals(*self.state_encoding[state])

    def finished(self, chart: Chart) -> Expr:
        """The condition that every top-level region of a machine is in a final state."""
        finished = (disjunction(*map(self.active, finals)) for finals in chart.finals(None))
        return conjunction(*finished)

    def running(self, chart: Chart) -> Expr:
        """The condition that a machine has not finished and, if it is invoked, has started."""
        if not chart.drawing.is_invoked:
            return exp.Not(self.finished(chart))
        return disjunction(*(self.active(s) for s in chart.subvertices(None) if s.kind == "state"))


def reduce_system(system: System) -> ReducedSystem:
    """The system as guarded moves, which take the same steps as the interpreter does."""
    known = system.variables.all.values()
    types = {variable.name: variable.type for variable in known}
    initial = {variable.name: variable.initial for variable in known if variable.role == "variable"}
    variables: dict[str, dict[Region, str]] = {name: {} for name in system.charts}
    encoding: dict[Vertex, tuple[str, str]] = {}
    for name, chart in system.charts.items():
        for number, (region, children) in enumerate(chart.children.items()):
            variable = variables[name][region] = f"{name} region {number}"
            ids = [child.id for child in children if child.kind in STATE_KINDS]
            types[variable], initial[variable] = Enumeration((NO_STATE, *ids)), NO_STATE
            if region in chart.history_regions:
                types[history_variable(variable)] = types[variable]
                initial[history_variable(variable)] = NO_STATE
        for history, region in recorded_regions(chart):
            record = history_variable(variables[name][region], history)
            types[record], initial[record] = types[variables[name][region]], NO_STATE
        for state in (vertex for vertex in chart.vertices if vertex.kind in STATE_KINDS):
            encoding[state] = variables[name][state.region], state.id
    machines = {}
    for name, chart in system.charts.items():
        reducer = ScxmlReducer if chart.drawing.ordered else _UmlReducer
        machines[name] = reducer(system, chart, variables[name], encoding).machine()
    return ReducedSystem(types, initial, machines, encoding)


class _UmlReducer(Reducer):
    @cached_property
    def _branches(self) -> Callable[..., Program]:
        return cache(self._build_branches)

    @cached_property
    def _restore(self) -> Callable[..., Program]:
        return cache(self._build_restore)

    def machine(self) -> ReducedMachine:
        chart, system = self._chart, self._system
        moves = [*self._moves(None)]
        deferring = defaultdict(list)
        for state in (vertex for vertex in chart.vertices if vertex.kind in STATE_KINDS):
            for event in chain(*map(system.event_names.awaited, state.defers)):
                deferring[event].append(self._active(state))
        return ReducedMachine(
            self._enter_regions(None, ()),
            (*moves,),
            self._priorities(moves),
            defers={event: disjunction(*where) for event, where in deferring.items()},
            queue=system.queues[chart.name],
            outside=(*system.outside_events(chart.name),),
            receptions=dict(self._receptions()),
        )

    def _priorities(self, moves: Sequence[Move]) -> Mapping[Move, Sequence[Move]]:
        """For each move, the moves that preempt it."""
        outgoing: defaultdict[tuple[Vertex, str | None], list[Move]] = defaultdict(list)
        winners: defaultdict[Move, list[Move]] = defaultdict(list)
        for move in moves:
            if self._chart.drawing.ordered:
                earlier, first = outgoing[move.sources[0], move.event], move.transitions[0]
                winners[move] += [rival for rival in earlier if rival.transitions[0] is not first]
            for source in move.sources:
                outgoing[source, move.event].append(move)
        for move in moves:
            for outer in (outer for source in move.sources for outer in source.lineage[1:]):
                for loser in outgoing.get((outer, move.event), ()):
                    winners[loser].append(move)
        return dict(winners)

    def _moves(self, owner: Vertex | None) -> Iterator[Move]:
        chart = self._chart
        for state in (child for child in chart.subvertices(owner) if child.kind == "state"):
            for transition in chart.outgoing[state]:
                if transition.target.kind != "join":
                    yield from self._compound_moves((transition,), transition)
                elif transition is (joined := chart.incoming[transition.target])[0]:
                    yield from self._compound_moves(joined, chart.outgoing[transition.target][0])
            yield from self._moves(state)

    def _compound_moves(self, first: Sequence[Transition], last: Transition) -> Iterator[Move]:
        """The moves through `last`. `first` are the transitions into its join, or just itself."""
        sources, head = (*(segment.source for segment in first),), (*first, last)
        events = dict.fromkeys(event for segment in head for event in self._system.events[segment])
        ready = [*map(self._active, sources)]
        if not last.internal and not any(segment.label.triggers for segment in head):
            ready += map(self._completed, sources)
        for tail in self._paths(last):
            path = (*dict.fromkeys((*first, *tail)),)
            guard, reads = conjunction(*ready, self._guard(path)), self._guard_reads(path, *ready)
            exited = frozenset(self._variables[source.region] for source in sources)
            if not last.internal:
                exited |= self._regions_in(self._chart.widest_domain(sources, path))
            program = self._program(sources, path)
            for event in events or [None]:
                yield Move(event, guard, program, sources, path, exited, reads)

    def _completed(self, state: Vertex) -> Expr:
        """The condition that each region of `state` that has a final state is in one."""
        regions = filter(None, self._chart.finals(state))
        return conjunction(*(disjunction(*map(self._active, finals)) for finals in regions))

    def _paths(self, transition: Transition) -> list[tuple[Transition, ...]]:
        """Each path that starts with `transition` and goes on through any junctions."""
        if transition.target.kind != "junction":
            return [(transition,)]
        branches = self._chart.outgoing[transition.target]
        return [(transition, *path) for branch in branches for path in self._paths(branch)]

    def _guard(self, path: Sequence[Transition]) -> Expr:
        return self._without_state_tests(conjunction(*map(self._system.guards.__getitem__, path)))

    def _guard_reads(self, path: Sequence[Transition], *ready: Expr) -> tuple[GuardEvaluation, ...]:
        before = (conjunction(*ready, self._guard(path[:length])) for length in range(len(path)))
        return (*map(GuardEvaluation, path, before),)

    def _program(self, sources: Sequence[Vertex], path: tuple[Transition, ...]) -> Program:
        """The exits, effects and entries of a compound transition, and any choice at its end."""
        chart, end = self._chart, path[-1].target
        forked = chart.outgoing[end] if end.kind == "fork" else []
        taken = (*path, *forked)
        actions = (action for segment in taken for action in self._system.effect(segment))
        effects = (*map(self._command, actions),)
        rest = self._branches(*chart.outgoing[end]) if end.kind in ("choice", "initial") else ()
        if path[0].internal:
            return taken + effects + rest
        targets = [branch.target for branch in forked] or [end]
        domain = chart.domain([*sources, *targets], path)
        if sources[0].kind == "choice" and any(way.internal for way in chart.incoming[sources[0]]):
            sources = sources[0].lineage[1:]  # A state beside the choice is still active.
        exits, entries = self._exit_region(domain, sources), self._enter(domain, targets)
        return taken + exits + effects + entries + rest

    def _build_branches(self, *transitions: Transition) -> Program:
        paths = [path for transition in transitions for path in self._paths(transition)]
        return branch_among(
            [(self._guard(path), self._program([path[0].source], path)) for path in paths],
            (read for path in paths for read in self._guard_reads(path)),
        )

    def _exit_state(self, state: Vertex, known: Sequence[Vertex]) -> Program:
        inner = (self._exit_region(region, known) for region in self._chart.regions.get(state, ()))
        cleared = Assign(self._variables[state.region], Const(NO_STATE))
        return (*chain(*inner), *map(self._command, self._system.on_exit(state)), cleared)

    def _enter(self, region: Region, targets: Sequence[Vertex]) -> Program:
        if not (child := child_towards(region, targets)):
            return self._branches(*self._chart.initial_transitions[region])
        if child.kind in HISTORIES:
            default = (*self._chart.continuations(child),)
            return self._restore(region, default, child.kind == "deep history")
        if child.kind not in STATE_KINDS:
            return ()
        return self._activate(child) + self._enter_regions(child, targets)

    def _enter_regions(self, owner: Vertex | None, targets: Sequence[Vertex]) -> Program:
        regions = self._chart.regions.get(owner, ())
        return (*chain(*(self._enter(region, targets) for region in regions)),)

    def _activate(self, state: Vertex) -> Program:
        variable, value = self._encoding[state]
        assigns = [Assign(variable, Const(value))]
        if state.region in self._chart.history_regions:
            last = value if state.kind == "state" else NO_STATE
            assigns.append(Assign(history_variable(variable), Const(last)))
        return (*assigns, *map(self._command, self._system.on_entry(state)))

    def _build_restore(
        self, region: Region, default: tuple[Transition, ...], deep: bool
    ) -> Program:
        chart, history = self._chart, history_variable(self._variables[region])

        def reenter(state: Vertex) -> Program:
            if not deep:
                return self._activate(state) + self._enter_regions(state, ())
            regions, initial = chart.regions.get(state, ()), chart.initial_transitions
            restored = (self._restore(inner, (*initial[inner],), True) for inner in regions)
            return (*self._activate(state), *chain(*restored))

        states = (child for child in chart.children[region] if child.kind == "state")
        options = [(equals(history, state.id), reenter(state)) for state in states]
        return branch_among([*options, (equals(history, NO_STATE), self._branches(*default))])
