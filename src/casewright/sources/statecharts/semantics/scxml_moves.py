"""Reduces an SCXML machine to guarded moves.

A move's guard says that an atomic state *selects* its transition. The order of selection decides
conflicts, so a transition has a move for each place that it can have in that order, and the moves
on an event are listed in it. A step drops those in conflict, and runs the rest phase by phase.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from casewright.core.definedness import total
from casewright.core.expressions import TRUE, Const, Expr, Not, Var, conjunction, disjunction
from casewright.model.statecharts.diagrams import (
    CANCEL,
    HISTORIES,
    START,
    Region,
    Transition,
    Vertex,
)
from casewright.model.statecharts.semantics import Action, Assign
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, child_towards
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
from casewright.sources.statecharts.semantics.scxml_charts import (
    child_states,
    domain_of,
    histories_of,
    recorded_regions,
    segments,
    targets_of,
)

_Outgoing = Mapping[Vertex, Sequence[Transition]]
"""The transitions on one event, by their source, which has a key if it or a descendant has one."""


class _Search(NamedTuple):
    """A search for a transition from an atomic state in `origin`, and when it gets to a state."""

    origin: Vertex
    arrives: Expr


class ScxmlReducer(Reducer):
    def machine(self) -> ReducedMachine:
        chart, system = self._chart, self._system
        self._records = [*recorded_regions(chart)]
        self._phases: dict[Transition, tuple[Program, ...]] = {}
        position = {vertex: index for index, vertex in enumerate(chart.vertices)}
        moves, simultaneous = list[Move](), set[str | None]()
        for event, outgoing in self._transitions_by_event().items():
            placed = [pair for state in outgoing for pair in self._moves(state, event, outgoing)]
            moves += (move for _, move in sorted(placed, key=lambda pair: position[pair[0]]))
            if _are_concurrent(origin for origin, _ in placed):
                simultaneous.add(event)
        start = self._enter_inside(None, ())
        if chart.drawing.is_invoked:
            cleared = (Assign(self._record(*pair), Const(NO_STATE)) for pair in self._records)
            programs = {START: (*cleared, *start), CANCEL: self._exit_any(Region(None))}
            moves += (Move(e, TRUE, programs[e], (), (), frozenset(), ()) for e in programs)
        return ReducedMachine(
            () if chart.drawing.is_invoked else start,
            (*moves,),
            preempted_by={},
            defers={},
            queue=system.queues[chart.name],
            outside=(*system.outside_events(chart.name),),
            receptions=dict(self._receptions()),
            simultaneous=simultaneous,
        )

    def _commands(self, actions: Iterable[Action]) -> Program:
        return (*map(self._command, actions),)

    # Selecting transitions

    def _transitions_by_event(self) -> Mapping[str | None, _Outgoing]:
        by_event = defaultdict[str | None, dict[Vertex, list[Transition]]](dict)
        for transition in (t for t in self._chart.transitions if t.source.kind == "state"):
            for event in self._system.events[transition] or [None]:
                for state in transition.source.lineage:
                    by_event[event].setdefault(state, [])
                by_event[event][transition.source].append(transition)
        return by_event

    def _moves(
        self, state: Vertex, event: str | None, outgoing: _Outgoing
    ) -> Iterator[tuple[Vertex, Move]]:
        """The moves from a state, each with the origin of the first search that gets there."""
        searches = self._searches(state, outgoing) if outgoing[state] else []
        arrivals = [search.arrives for search in searches]
        passed: list[Expr] = []
        for transition in outgoing[state]:
            guard, domain = self._guard(transition), domain_of(self._chart, transition)
            read = GuardEvaluation(transition, conjunction(disjunction(*arrivals), *passed))
            exited = frozenset() if domain is None else self._regions_in(domain)
            phases = self._phases_of(transition)
            for index, (origin, arrives) in enumerate(searches):
                selected = conjunction(arrives, *map(Not, arrivals[:index]), *passed, guard)
                taken, reads = (transition,), () if index else (read,)
                program = (*chain(*phases),)
                yield origin, Move(event, selected, program, (state,), taken, exited, reads, phases)
            if guard == TRUE:
                return
            passed.append(Not(guard))

    def _searches(self, state: Vertex, outgoing: _Outgoing) -> list[_Search]:
        """The searches that can get to a state, since nothing inside it has been selected.

        Those that exclude every other search inside the state count as one.
        """
        children = child_states(self._chart, state)
        if not any(child in outgoing for child in children):
            return [_Search(state, self._active(state))]
        sole, others = list[Expr](), list[_Search]()
        for child in children:
            guards = [*map(self._guard, outgoing.get(child, ()))]
            for origin, arrives in [] if TRUE in guards else self._searches(child, outgoing):
                passes = conjunction(arrives, *map(Not, guards))
                if origin is child and not state.is_parallel:
                    sole.append(passes)
                else:
                    others.append(_Search(origin, passes))
        return [_Search(state, disjunction(*sole)), *others] if sole else others

    def _guard(self, transition: Transition) -> Expr:
        """The guard, which is false where it has no value."""
        return total(self._without_state_tests(self._system.guards[transition]))

    # Taking them

    def _phases_of(self, transition: Transition) -> tuple[Program, ...]:
        if transition not in self._phases:
            exits, entries = Program(), Program()
            if (domain := domain_of(self._chart, transition)) is not None:
                exits = self._exit_region(domain, [transition.source])
                entries = self._enter_inside(domain.owner, targets_of(self._chart, transition))
            self._phases[transition] = exits, self._content(transition), entries
        return self._phases[transition]

    def _content(self, transition: Transition) -> Program:
        parts = segments(self._chart, transition)
        return (*chain(*((part, *self._commands(self._system.effect(part))) for part in parts)),)

    def _record(self, history: Vertex, region: Region) -> str:
        return history_variable(self._variables[region], history)

    def _exit_state(self, state: Vertex, known: Sequence[Vertex]) -> Program:
        histories = histories_of(self._chart, state)
        program: Program = tuple(
            Assign(self._record(history, region), Var(self._variables[region]))
            for history, region in self._records
            if history in histories
        )
        if state.is_parallel:
            for child in reversed(child_states(self._chart, state)):
                program += self._exit_state(child, known)
        elif state in self._chart.regions:
            program += self._exit_region(Region(state), known)
        cleared = Assign(self._variables[state.region], Const(NO_STATE))
        return (*program, *self._commands(self._system.on_exit(state)), cleared)

    def _activate(self, state: Vertex) -> Program:
        entry = self._commands(self._system.on_entry(state))
        return (Assign(self._variables[state.region], Const(state.id)), *entry)

    def _enter_inside(self, owner: Vertex | None, targets: Sequence[Vertex]) -> Program:
        chart = self._chart
        if history := next((t for t in targets if t.kind in HISTORIES and t.parent is owner), None):
            is_empty = equals(self._record(history, Region(owner)), NO_STATE)
            defaults = chart.outgoing[history]
            default = self._by_default(defaults[0]) if defaults else self._enter_inside(owner, ())
            return branch_among(
                [(is_empty, default), (Not(is_empty), self._restore(history, owner))]
            )
        children = child_states(chart, owner)
        if children and not (owner and owner.is_parallel):
            if not (child := child_towards(Region(owner), targets)):
                return self._by_default(chart.initial_transitions[Region(owner)][0])
            children = [child]
        return (*chain(*(self._activate(c) + self._enter_inside(c, targets) for c in children)),)

    def _by_default(self, default: Transition) -> Program:
        targets = targets_of(self._chart, default)
        return self._content(default) + self._enter_inside(default.source.parent, targets)

    def _restore(self, history: Vertex, owner: Vertex | None) -> Program:
        """Enters the states inside `owner` that a history has recorded."""

        def reenter(state: Vertex) -> Program:
            is_deep = history.kind == "deep history"
            inside = self._restore(history, state) if is_deep else self._enter_inside(state, ())
            return self._activate(state) + inside

        program = Program()
        for region in self._chart.regions.get(owner, ()):
            states = (child for child in self._chart.children[region] if child.kind in STATE_KINDS)
            record = self._record(history, region)
            program += branch_among(
                [(equals(record, state.id), reenter(state)) for state in states]
            )
        return program


def _are_concurrent(states: Iterable[Vertex]) -> bool:
    """Whether two of the states lie in different children of one `<parallel>`."""
    regions = {outer.region for state in states for outer in state.lineage}
    return len(regions) > len({region.owner for region in regions})
