"""Reduces the notation to guarded steps over plain variables, with no product of regions.

Each region is a variable that holds the id of its active state. Each compound transition is a
*move*: a guard, and a program with its exits, effects, choices and entries written out.

For one event, or for none, a machine's step takes the moves whose guards hold and that no other
such move beats. It runs, in order, a largest set of them whose claims do not meet.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Var,
    conjunction,
    disjunction,
    substituted,
)
from casewright.core.types import Enumeration, Type
from casewright.core.values import Value
from casewright.model.statecharts.designs import Action, Assign
from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.sources.statecharts.charts import RESTING, Chart
from casewright.sources.statecharts.system import System, event_name

NOWHERE = "-"
"""The value of a region that is not active, or of a history that is empty."""


class Look(NamedTuple):
    """An arrow, and where its guard is read."""

    transition: Transition
    when: Expr


@dataclass(frozen=True, slots=True, eq=False)
class Branch:
    """Any one option whose guard holds. If none does, the whole step does not happen."""

    options: tuple[tuple[Expr, Program], ...]
    looks: tuple[Look, ...] = ()


Program = tuple[Action | Branch | Transition, ...]
"""An arrow does nothing. It says that the step takes that arrow of the drawing."""


@dataclass(frozen=True, slots=True, eq=False)
class Move:
    event: str | None
    guard: Expr
    program: Program
    sources: tuple[Vertex, ...]
    transitions: tuple[Transition, ...]
    claims: frozenset[str]
    """The regions that it may leave."""
    looks: tuple[Look, ...]


@dataclass(frozen=True, slots=True)
class ReducedMachine:
    start: Program
    moves: tuple[Move, ...]
    beaten_by: Mapping[Move, Sequence[Move]]
    defers: Mapping[str, Expr]
    """Where each event waits, unless a move takes it."""
    queue: int
    outside: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Reduced:
    types: Mapping[str, Type]
    initial: Mapping[str, Value]
    """Of all but the inputs, before any machine starts."""
    machines: Mapping[str, ReducedMachine]
    places: Mapping[Vertex, tuple[str, str]]
    """For each state: the variable, and its value while the state is active."""

    def active(self, state: Vertex) -> Expr:
        return _is(*self.places[state])

    def finished(self, chart: Chart) -> Expr:
        """That each region of the top is in a final state."""
        regions = (chart.children[each] for each in chart.regions.get(None, ()))
        finals = ([self.active(e) for e in own if e.kind == "final"] for own in regions)
        return conjunction(*(disjunction(*each) for each in finals))


def reduce_system(system: System) -> Reduced:
    cells = {
        name: {r: f"{name} region {n}" for n, r in enumerate(c.children)}
        for name, c in system.charts.items()
    }
    places = {
        vertex: (cells[name][vertex.region], f"{vertex.id}")
        for name, chart in system.charts.items()
        for vertex in chart.vertices
        if vertex.kind in RESTING
    }
    types = {name: each.type for name, each in system.quantities.all.items()}
    initial = {
        n: each.initial for n, each in system.quantities.all.items() if each.role == "variable"
    }
    for name, chart in system.charts.items():
        for region, cell in cells[name].items():
            values = Enumeration((NOWHERE, *(e.id for e in chart.children[region] if e in places)))
            for each in (cell, *[memory_of(cell)] * (region in chart.remembering)):
                types[each], initial[each] = values, NOWHERE
    machines = {
        n: _Reducer(system, c, cells[n], places).machine() for n, c in system.charts.items()
    }
    return Reduced(types, initial, machines, places)


def memory_of(cell: str) -> str:
    return f"{cell} history"


def _is(variable: str, value: str) -> Expr:
    return Compare("=", Var(variable), Const(value))


def _branch(options: Sequence[tuple[Expr, Program]], looks: Iterable[Look] = ()) -> Program:
    is_plain = len(options) == 1 and options[0][0] == TRUE
    return options[0][1] if is_plain else (Branch((*options,), (*dict.fromkeys(looks),)),)


class _Reducer:
    def __init__(
        self,
        system: System,
        chart: Chart,
        cells: Mapping[Region, str],
        places: Mapping[Vertex, tuple[str, str]],
    ) -> None:
        self._system, self._chart, self._cells, self._places = system, chart, cells, places
        self._tests = {name: _is(*places[state]) for name, state in system.tests.items()}
        # Shared, so that the form stays as small as the drawing.
        self._follow, self._leave_any = cache(self._following), cache(self._leaving_any)
        self._restore, self._under = cache(self._restoring), cache(self._regions_under)

    def machine(self) -> ReducedMachine:
        chart, system = self._chart, self._system
        moves = [*self._moves(None)]
        deferring = defaultdict(list)
        for state in (vertex for vertex in chart.vertices if vertex.kind in RESTING):
            for event in state.defers:
                deferring[event_name(event)].append(_is(*self._places[state]))
        return ReducedMachine(
            start=(
                *(c for region in chart.regions.get(None, ()) for c in self._enter(region, ())),
            ),
            moves=(*moves,),
            beaten_by=self._priorities(moves),
            defers={event: disjunction(*where) for event, where in deferring.items()},
            queue=system.queues[chart.name],
            outside=(*system.outside(chart.name),),
        )

    def _priorities(self, moves: Sequence[Move]) -> Mapping[Move, Sequence[Move]]:
        leaving: defaultdict[tuple[Vertex, str | None], list[Move]] = defaultdict(list)
        beaten: defaultdict[Move, list[Move]] = defaultdict(list)
        for move in moves:
            if self._chart.drawing.ordered:
                beaten[move] += [
                    e
                    for e in leaving[move.sources[0], move.event]
                    if e.transitions[0] is not move.transitions[0]
                ]
            for source in move.sources:
                leaving[source, move.event].append(move)
        for move in moves:
            for outer in (outer for source in move.sources for outer in source.lineage[1:]):
                for each in leaving.get((outer, move.event), ()):
                    beaten[each].append(move)
        return dict(beaten)

    def _moves(self, owner: Vertex | None) -> Iterator[Move]:
        chart = self._chart
        for state in (
            e
            for region in chart.regions.get(owner, ())
            for e in chart.children[region]
            if e.kind == "state"
        ):
            for transition in chart.leaving[state]:
                if transition.target.kind != "join":
                    yield from self._compound((transition,), transition)
                elif transition is (arriving := chart.arriving[transition.target])[0]:
                    yield from self._compound((*arriving,), chart.leaving[transition.target][0])
            yield from self._moves(state)

    def _compound(self, first: tuple[Transition, ...], onward: Transition) -> Iterator[Move]:
        sources = (*(each.source for each in first),)
        events = dict.fromkeys(e for each in (*first, onward) for e in self._system.events[each])
        triggered = any(each.label.triggers for each in (*first, onward))
        waiting = [] if triggered or onward.internal else [*map(self._finished, sources)]
        for path in self._paths(onward):
            transitions = (*dict.fromkeys((*first, *path)),)
            ready = (*(_is(*self._places[source]) for source in sources), *waiting)
            guard, looks = (
                conjunction(*ready, self._guard(transitions)),
                self._looks(transitions, *ready),
            )
            claims = frozenset(self._cells[source.region] for source in sources)
            claims |= (
                frozenset()
                if onward.internal
                else self._under(self._chart.widest_scope(sources, transitions))
            )
            program = self._segment(sources, transitions)
            yield from (
                Move(each, guard, program, sources, transitions, claims, looks)
                for each in events or [None]
            )

    def _finished(self, state: Vertex) -> Expr:
        regions = (self._chart.children[each] for each in self._chart.regions.get(state, ()))
        finals = ([_is(*self._places[e]) for e in own if e.kind == "final"] for own in regions)
        return conjunction(*(disjunction(*each) for each in finals if each))

    def _regions_under(self, region: Region) -> frozenset[str]:
        inner = (
            r for state in self._chart.children[region] for r in self._chart.regions.get(state, ())
        )
        return frozenset([self._cells[region]]).union(*map(self._under, inner))

    def _paths(self, transition: Transition) -> list[tuple[Transition, ...]]:
        if transition.target.kind != "junction":
            return [(transition,)]
        return [
            (transition, *path)
            for each in self._chart.leaving[transition.target]
            for path in self._paths(each)
        ]

    def _guard(self, transitions: Sequence[Transition]) -> Expr:
        return self._plain(conjunction(*map(self._system.guards.__getitem__, transitions)))

    def _looks(self, transitions: Sequence[Transition], *ready: Expr) -> tuple[Look, ...]:
        before = (
            conjunction(*ready, self._guard(transitions[:at])) for at in range(len(transitions))
        )
        return (*map(Look, transitions, before),)

    def _plain(self, expr: Expr) -> Expr:
        return substituted(expr, self._tests) if self._tests else expr

    def _acts(self, actions: Sequence[Action]) -> Program:
        return (
            *(
                Assign(action.variable, self._plain(action.value))
                if isinstance(action, Assign)
                else action
                for action in actions
            ),
        )

    def _segment(self, sources: Sequence[Vertex], transitions: tuple[Transition, ...]) -> Program:
        end = transitions[-1].target
        prongs = self._chart.leaving[end] if end.kind == "fork" else []
        taken = (*transitions, *prongs)
        effects = self._acts([action for each in taken for action in self._system.effect(each)])
        if transitions[0].internal:
            return taken + effects
        targets = [each.target for each in prongs] or [end]
        scope = self._chart.scope([*sources, *targets], transitions)
        onward = (
            self._follow(*self._chart.leaving[end]) if end.kind in ("choice", "initial") else ()
        )
        return taken + self._leave(scope, sources) + effects + self._enter(scope, targets) + onward

    def _following(self, *transitions: Transition) -> Program:
        paths = [path for transition in transitions for path in self._paths(transition)]
        return _branch(
            [(self._guard(path), self._segment([path[0].source], path)) for path in paths],
            (each for path in paths for each in self._looks(path)),
        )

    def _leave(self, region: Region, known: Sequence[Vertex]) -> Program:
        """`known` vertices are where control is, so the states around them need no test."""
        own = _child(region, known)
        if not own:
            return self._leave_any(region)
        return self._exit(own, known) if own.kind in RESTING else ()

    def _leaving_any(self, region: Region) -> Program:
        states = (each for each in self._chart.children[region] if each.kind in RESTING)
        options = [(_is(*self._places[state]), self._exit(state, ())) for state in states]
        return _branch([*options, (_is(self._cells[region], NOWHERE), ())])

    def _exit(self, state: Vertex, known: Sequence[Vertex]) -> Program:
        inner = (
            c for region in self._chart.regions.get(state, ()) for c in self._leave(region, known)
        )
        return (
            *inner,
            *self._acts(self._system.on_exit(state)),
            Assign(self._cells[state.region], Const(NOWHERE)),
        )

    def _enter(self, region: Region, targets: Sequence[Vertex]) -> Program:
        if not (own := _child(region, targets)):
            return self._follow(*self._chart.starts[region])
        if own.kind in HISTORIES:
            return self._restore(region, (*self._chart.onward(own),), own.kind == "deep history")
        if own.kind not in RESTING:
            return ()
        return (
            *self._arrive(own),
            *(c for r in self._chart.regions.get(own, ()) for c in self._enter(r, targets)),
        )

    def _arrive(self, state: Vertex) -> Program:
        cell, value = self._places[state]
        remembered = Assign(memory_of(cell), Const(value if state.kind == "state" else NOWHERE))
        memory = [remembered] * (state.region in self._chart.remembering)
        return (Assign(cell, Const(value)), *memory, *self._acts(self._system.on_entry(state)))

    def _restoring(self, region: Region, default: tuple[Transition, ...], deep: bool) -> Program:
        chart, memory = self._chart, memory_of(self._cells[region])

        def again(state: Vertex) -> Program:
            regions = chart.regions.get(state, ())
            inner = (
                self._restore(r, (*chart.starts[r],), True) if deep else self._enter(r, ())
                for r in regions
            )
            return (*self._arrive(state), *(command for each in inner for command in each))

        options = [
            (_is(memory, each.id), again(each))
            for each in chart.children[region]
            if each.kind == "state"
        ]
        return _branch([*options, (_is(memory, NOWHERE), self._follow(*default))])


def _child(region: Region, vertices: Sequence[Vertex]) -> Vertex | None:
    """The vertex of `region` that is, or holds, one of `vertices`."""
    return next(
        (each for vertex in vertices for each in vertex.lineage if each.region == region), None
    )
