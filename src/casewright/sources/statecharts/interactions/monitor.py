"""A monitor automaton that follows the steps of the machines through an interaction.

A message that the diagram has anywhere may happen only where it is drawn; others pass freely. Its
receiver has to take it by a transition. The same goes for a timer.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from casewright.model.statecharts.semantics import Output, Send
from casewright.runtime.work import spend
from casewright.sources.statecharts.interactions import regular_terms as terms
from casewright.sources.statecharts.interactions.regular_terms import (
    Guard,
    Guards,
    Occurrence,
    Regex,
)
from casewright.sources.statecharts.semantics.events import event_name
from casewright.sources.statecharts.semantics.timers import Timer

Emission = Send | Output
AT_THE_START = -1
_STEP, _DERIVATIVE = 4, 1
"""Microseconds of work."""
_Copy = tuple[str, str | None]
"""A message and its receiver, which is None for an output."""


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
    guards: tuple[tuple[Guard, int], ...] = ()
    """What must hold in the step, each before the emission of that index, or `AT_THE_START`."""
    advances: bool = False
    """Whether the step has a message that is drawn, from which the next delay is measured."""

    def advanced(self, guards: Guards, position: int) -> Iterator["MonitorMove"]:
        """The move on past some guards. There is none if time would have to pass within it."""
        if self.advances and any(guard.gap and guard.gap.seconds for guard in guards):
            return
        asked = (guard for guard in guards if not (self.advances and guard.gap))
        yield self._replace(guards=(*self.guards, *((g, position) for g in asked)), advances=True)


class Monitor:
    def __init__(self, term: Regex, machines: Collection[str], timers: Iterable[Timer]) -> None:
        """`machines` have lifelines, and any other is a part of the environment."""
        self.term, self.occurrences = term, [*dict.fromkeys(terms.occurrences_in(term))]
        self.derivatives = cache(lambda rest: [*dict.fromkeys(terms.derivatives(rest))])
        self._contents = cache(lambda rest: {*terms.occurrences_in(rest)})
        self._sends: set[_Copy] = {
            (o.name, o.receiver) for o in self.occurrences if o.kind == "send"
        }
        self._outputs = {(o.name, o.sender) for o in self.occurrences if o.kind == "output"}
        self._arrivals = {(o.name, o.receiver) for o in self.occurrences if o.kind == "arrival"}
        self._timers = {(timer.event, timer.machine) for timer in timers}
        self.machines, self._endings = machines, cache(terms.endings)

    def is_watched(self, emission: Send | Output) -> bool:
        if isinstance(emission, Send):
            return any((emission.message, to) in self._sends for to in emission.receivers)
        return (event_name(emission.text), emission.by) in self._outputs

    def is_timer(self, occurrence: Occurrence) -> bool:
        return (
            occurrence.kind == "arrival" and (occurrence.name, occurrence.receiver) in self._timers
        )

    def endings(self, state: MonitorState) -> list[Guards]:
        """The guards of each way in which a run can end here."""
        return self._endings(state.rest) if state.passed and not state.pending else []

    def after(self, state: MonitorState, view: StepView, required: Occurrence) -> list[MonitorMove]:
        """The moves that a step allows, if they can still pass the `required` occurrence."""
        spend(_STEP)
        moves = self._receive(state, view)
        for position, emission in enumerate(view.emissions):
            moves = self._emit(moves, emission, position)
        onwards = []
        for move in moves:
            later = move.state
            passed = later.passed or required in (*move.done, *later.pending)
            if passed or required in self._contents(later.rest):
                onwards.append(move._replace(state=later._replace(passed=passed)))
        return [*dict.fromkeys(onwards)]

    def violation(self, state: MonitorState, view: StepView) -> tuple[MonitorMove, Emission] | None:
        """If a step emits something out of order: how far it gets, and what that is."""
        moves = self._receive(state, view)
        for position, emission in enumerate(view.emissions if moves else ()):
            if not (later := self._emit(moves, emission, position)):
                return moves[0], emission
            moves = later
        return None

    def _receive(self, state: MonitorState, view: StepView) -> list[MonitorMove]:
        received = (view.event, view.machine)
        is_timer = view.outside and received in self._timers
        if is_timer and not (view.fires and received in self._arrivals):
            return [MonitorMove(state)]
        if view.outside and view.machine in self.machines:
            spend(_DERIVATIVE * len(self.derivatives(state.rest)))
            moves = [*self._beyond_the_end(MonitorMove(state), AT_THE_START)] if is_timer else []
            for guards, due, rest in self.derivatives(state.rest):
                is_due = due.kind == "arrival" and (due.name, due.receiver) == received
                if is_due and (view.fires or view.waits):
                    taken = MonitorMove(state._replace(rest=rest), (due,))
                    move = taken if view.fires else MonitorMove(state.awaiting(due, rest))
                    moves += move.advanced(guards, AT_THE_START)
            return moves
        occurrence = next((o for o in state.pending if (o.name, o.receiver) == received), None)
        if occurrence is None or view.outside:
            return [MonitorMove(state)]
        index = state.pending.index(occurrence)
        left = state._replace(pending=state.pending[:index] + state.pending[index + 1 :])
        return [MonitorMove(left, (occurrence,))] if view.fires else []

    def _emit(
        self, moves: list[MonitorMove], emission: Emission, position: int
    ) -> list[MonitorMove]:
        """The moves after one emission. Copies to several machines may be drawn in any order."""
        if isinstance(emission, Output):
            copies: set[_Copy] = {(event_name(emission.text), None)}
        else:
            copies = self._sends.intersection((emission.message, to) for to in emission.receivers)
        ways = [(move, copies) for move in moves]
        for _ in copies:
            ways = [
                (to, left - {met})
                for way, left in ways
                for to, met in self._match(way, emission.by, left, position)
            ]
        return [move for move, _ in ways]

    def _match(
        self, move: MonitorMove, machine: str, wanted: Collection[_Copy], position: int
    ) -> Iterator[tuple[MonitorMove, _Copy | None]]:
        state, done = move.state, move.done
        spend(_STEP + _DERIVATIVE * len(self.derivatives(state.rest)))
        sender = machine if machine in self.machines else None  # Or it is part of the environment.
        for guards, occurrence, rest in self.derivatives(state.rest):
            is_own = occurrence.kind != "arrival" and occurrence.sender == sender
            if is_own and (met := (occurrence.name, occurrence.receiver)) in wanted:
                if occurrence.receiver:
                    later = move._replace(state=state.awaiting(occurrence, rest))
                else:
                    later = move._replace(state=state._replace(rest=rest), done=(*done, occurrence))
                yield from ((onward, met) for onward in later.advanced(guards, position))
        yield from ((over, None) for over in self._beyond_the_end(move, position))

    def _beyond_the_end(self, move: MonitorMove, position: int) -> Iterator[MonitorMove]:
        """The moves that end the diagram. What comes after that is not its concern."""
        over = move._replace(state=move.state._replace(rest=terms.DONE))
        for guards in self._endings(move.state.rest):
            yield from over.advanced(guards, position)
