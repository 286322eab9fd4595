"""A monitor automaton that follows the steps of the machines through an interaction.

A message that the diagram has anywhere may happen only where it is drawn; others pass freely. Its
receiver has to take it by a transition.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from casewright.model.statecharts.semantics import Output, Send
from casewright.sources.statecharts.interactions import regular_terms as terms
from casewright.sources.statecharts.interactions.regular_terms import Occurrence, Regex
from casewright.sources.statecharts.semantics.system import event_name

Emission = Send | Output


class StepView(NamedTuple):
    """What the monitor sees of a step."""

    machine: str | None
    event: str | None
    outside: bool
    fires: bool
    waits: bool
    """Whether its outside event is deferred."""
    emissions: Sequence[Send | Output]
    """The step's sends and outputs that occur somewhere in the interaction."""


class MonitorState(NamedTuple):
    rest: Regex
    pending: tuple[Occurrence, ...] = ()
    """The messages that were sent, and not yet taken."""
    passed: bool = False
    """Whether the occurrence that this run is to show has happened."""

    def awaiting(self, occurrence: Occurrence, rest: Regex) -> "MonitorState":
        return MonitorState(rest, (*self.pending, occurrence), self.passed)


class MonitorMove(NamedTuple):
    state: MonitorState
    done: tuple[Occurrence, ...] = ()
    """The occurrences that the step completes."""


class Monitor:
    def __init__(self, term: Regex) -> None:
        self.term, self.occurrences = term, [*dict.fromkeys(terms.occurrences_in(term))]
        self.derivatives = cache(lambda rest: [*dict.fromkeys(terms.derivatives(rest))])
        self._contents = cache(lambda rest: {*terms.occurrences_in(rest)})
        self._sends = {(o.name, o.receiver) for o in self.occurrences if o.kind == "send"}
        self._outputs = {(o.name, o.sender) for o in self.occurrences if o.kind == "output"}
        self.machines = {name for o in self.occurrences for name in (o.sender, o.receiver) if name}

    def is_watched(self, emission: Send | Output) -> bool:
        if isinstance(emission, Send):
            return any((emission.message, to) in self._sends for to in emission.receivers)
        return (event_name(emission.text), emission.by) in self._outputs

    def accepts(self, state: MonitorState) -> bool:
        return state.passed and not state.pending and terms.is_nullable(state.rest)

    def after(self, state: MonitorState, view: StepView, required: Occurrence) -> list[MonitorMove]:
        """The moves that a step allows, if they can still pass the `required` occurrence."""
        moves = self._receive(state, view)
        for emission in view.emissions:
            moves = self._emit(moves, emission)
        onwards = []
        for later, done in moves:
            passed = later.passed or required in (*done, *later.pending)
            if passed or required in self._contents(later.rest):
                onwards.append(MonitorMove(later._replace(passed=passed), done))
        return [*dict.fromkeys(onwards)]

    def violation(self, state: MonitorState, view: StepView) -> tuple[MonitorMove, Emission] | None:
        """If a step emits something out of order: how far it gets, and what that is."""
        moves = self._receive(state, view)
        for emission in view.emissions if moves else ():
            if not (later := self._emit(moves, emission)):
                return moves[0], emission
            moves = later
        return None

    def _receive(self, state: MonitorState, view: StepView) -> list[MonitorMove]:
        received = (view.event, view.machine)
        if view.outside and view.machine in self.machines:
            arrivals = (pair for pair in self.derivatives(state.rest) if pair[0].kind == "arrival")
            due = [(o, rest) for o, rest in arrivals if (o.name, o.receiver) == received]
            if view.fires:
                return [MonitorMove(state._replace(rest=rest), (o,)) for o, rest in due]
            return [MonitorMove(state.awaiting(o, rest)) for o, rest in due if view.waits]
        occurrence = next((o for o in state.pending if (o.name, o.receiver) == received), None)
        if occurrence is None or view.outside:
            return [MonitorMove(state)]
        index = state.pending.index(occurrence)
        left = state._replace(pending=state.pending[:index] + state.pending[index + 1 :])
        return [MonitorMove(left, (occurrence,))] if view.fires else []

    def _emit(self, moves: list[MonitorMove], emission: Send | Output) -> list[MonitorMove]:
        """The moves after one emission. Copies to several machines may be drawn in any order."""
        if isinstance(emission, Output):
            wanted = {(event_name(emission.text), None)}
            return [later for move in moves for later, _ in self._match(move, emission.by, wanted)]
        copies = {(emission.message, receiver) for receiver in emission.receivers} & self._sends
        ways = [(move, copies) for move in moves]
        for _ in copies:
            ways = [
                (to, left - {met})
                for way, left in ways
                for to, met in self._match(way, emission.by, left)
            ]
        return [move for move, _ in ways]

    def _match(
        self, move: MonitorMove, machine: str, wanted: Iterable[tuple[str, str | None]]
    ) -> Iterator[tuple[MonitorMove, tuple[str, str | None] | None]]:
        state, done = move
        sender = machine if machine in self.machines else None  # Or it is part of the environment.
        for occurrence, rest in self.derivatives(state.rest):
            is_own = occurrence.kind != "arrival" and occurrence.sender == sender
            if is_own and (met := (occurrence.name, occurrence.receiver)) in wanted:
                if occurrence.receiver:
                    yield MonitorMove(state.awaiting(occurrence, rest), done), met
                else:
                    yield MonitorMove(state._replace(rest=rest), (*done, occurrence)), met
        if terms.is_nullable(state.rest):  # What comes after the diagram is not its concern.
            yield MonitorMove(state._replace(rest=terms.DONE), done), None
