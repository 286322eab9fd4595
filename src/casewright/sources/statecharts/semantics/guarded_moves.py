"""Reduces the machines to guarded moves over plain variables, with no product of regions.

Each region is a variable that holds the id of its active state. Each compound transition is a
*move*: a guard, and a program with its exits, effects, choices and entries written out.

For one event, or for none, a machine's step takes the moves whose guards hold and that no other
such move preempts. It runs, in order, a maximal set of them whose exit regions are disjoint.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core.expressions import Compare, Const, Expr, Var, conjunction, disjunction
from casewright.core.types import ClosedScalar, Enumeration
from casewright.core.values import Value
from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.model.statecharts.semantics import Action, Assign, If, Output, Send, Stop
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart, child_towards
from casewright.sources.statecharts.semantics.system import System

NO_STATE = "-"
"""The value of a region that is not active, or of a history that is empty."""


class GuardEvaluation(NamedTuple):
    """A transition, and the condition under which a step evaluates its guard."""

    transition: Transition
    when: Expr


@dataclass(frozen=True, slots=True, eq=False)
class GuardedChoice:
    """A choice of any one option whose guard holds. If none does, the whole step is blocked."""

    options: tuple[tuple[Expr, Program], ...]
    guard_reads: tuple[GuardEvaluation, ...] = ()


Command = Assign | Send | Output | Stop | GuardedChoice | Transition
Program = tuple[Command, ...]
"""Commands in order. A transition among them only records that the step takes it."""


@dataclass(frozen=True, slots=True, eq=False)
class Move:
    """A compound transition on one event, or on none, as a guard and a program."""

    event: str | None
    guard: Expr
    program: Program
    sources: tuple[Vertex, ...]
    transitions: tuple[Transition, ...]
    exit_regions: frozenset[str]
    """The variables of the regions that it may exit."""
    guard_reads: tuple[GuardEvaluation, ...]


@dataclass(frozen=True, slots=True)
class ReducedMachine:
    """One machine as its initial program and its moves."""

    start: Program
    moves: tuple[Move, ...]
    preempted_by: Mapping[Move, Sequence[Move]]
    defers: Mapping[str, Expr]
    """For each event, the condition under which it is deferred unless a move takes it."""
    queue: int
    outside: tuple[str, ...]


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
        return _equals(*self.state_encoding[state])

    def finished(self, chart: Chart) -> Expr:
        """The condition that every top-level region of a machine is in a final state."""
        finished = (disjunction(*map(self.active, finals)) for finals in chart.finals(None))
        return conjunction(*finished)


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
        for state in (vertex for vertex in chart.vertices if vertex.kind in STATE_KINDS):
            encoding[state] = variables[name][state.region], state.id
    machines = {
        name: _Reducer(system, chart, variables[name], encoding).machine()
        for name, chart in system.charts.items()
    }
    return ReducedSystem(types, initial, machines, encoding)


def history_variable(region_variable: str) -> str:
    """The name of the variable that holds a region's last active state."""
    return f"{region_variable} history"


def _equals(variable: str, value: str) -> Expr:
    return Compare("=", Var(variable), Const(value))


def _branch(
    options: Sequence[tuple[Expr, Program]], reads: Iterable[GuardEvaluation] = ()
) -> Program:
    """A program that chooses among `options`, with no test if the only one is unguarded."""
    is_plain = len(options) == 1 and options[0][0] == exp.TRUE
    return options[0][1] if is_plain else (GuardedChoice((*options,), (*dict.fromkeys(reads),)),)


class _Reducer:
    def __init__(
        self,
        system: System,
        chart: Chart,
        variables: Mapping[Region, str],
        encoding: Mapping[Vertex, tuple[str, str]],
    ) -> None:
        self._system, self._chart = system, chart
        self._variables, self._encoding = variables, encoding
        self._tests = {name: self._active(state) for name, state in system.state_tests.items()}
        # Shared, so that the form stays as small as the drawing.
        self._branches, self._exit_any = cache(self._build_branches), cache(self._build_exit_any)
        self._restore, self._regions_in = cache(self._build_restore), cache(self._find_regions_in)

    def _active(self, state: Vertex) -> Expr:
        return _equals(*self._encoding[state])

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

    def _find_regions_in(self, region: Region) -> frozenset[str]:
        """The variables of a region and of all the regions inside it."""
        states, regions = self._chart.children[region], self._chart.regions
        nested = (self._regions_in(inner) for state in states for inner in regions.get(state, ()))
        return frozenset([self._variables[region]]).union(*nested)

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

    def _without_state_tests(self, expr: Expr) -> Expr:
        return exp.substituted(expr, self._tests) if self._tests else expr

    def _command(self, action: Action) -> Command:
        if isinstance(action, If):
            test = self._without_state_tests(action.test)
            then, otherwise = ((*map(self._command, p),) for p in (action.then, action.otherwise))
            return GuardedChoice(((test, then), (exp.Not(test), otherwise)))
        if isinstance(action, Assign):
            return Assign(action.variable, self._without_state_tests(action.value))
        return action

    def _program(self, sources: Sequence[Vertex], path: tuple[Transition, ...]) -> Program:
        """The exits, effects and entries of a compound transition, and any choice at its end."""
        chart, end = self._chart, path[-1].target
        forked = chart.outgoing[end] if end.kind == "fork" else []
        taken = (*path, *forked)
        actions = (action for segment in taken for action in self._system.effect(segment))
        effects = (*map(self._command, actions),)
        if path[0].internal:
            return taken + effects
        targets = [branch.target for branch in forked] or [end]
        domain = chart.domain([*sources, *targets], path)
        rest = self._branches(*chart.outgoing[end]) if end.kind in ("choice", "initial") else ()
        exits, entries = self._exit_region(domain, sources), self._enter(domain, targets)
        return taken + exits + effects + entries + rest

    def _build_branches(self, *transitions: Transition) -> Program:
        paths = [path for transition in transitions for path in self._paths(transition)]
        return _branch(
            [(self._guard(path), self._program([path[0].source], path)) for path in paths],
            (read for path in paths for read in self._guard_reads(path)),
        )

    def _exit_region(self, region: Region, known: Sequence[Vertex]) -> Program:
        """Exits the active state of a region. The states around `known` vertices need no test."""
        if not (child := child_towards(region, known)):
            return self._exit_any(region)
        return self._exit_state(child, known) if child.kind in STATE_KINDS else ()

    def _build_exit_any(self, region: Region) -> Program:
        states = (child for child in self._chart.children[region] if child.kind in STATE_KINDS)
        options = [(self._active(state), self._exit_state(state, ())) for state in states]
        return _branch([*options, (_equals(self._variables[region], NO_STATE), ())])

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
        options = [(_equals(history, state.id), reenter(state)) for state in states]
        return _branch([*options, (_equals(history, NO_STATE), self._branches(*default))])
