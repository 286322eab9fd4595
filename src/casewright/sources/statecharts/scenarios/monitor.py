"""Follows the steps of some machines through a sequence diagram.

A message that the diagram has anywhere may happen only where it is drawn; others pass freely. Its
receiver has to take it by a transition.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from casewright.model.statecharts.designs import Output, Send
from casewright.sources.statecharts.scenarios.terms import (
    DONE,
    Line,
    Term,
    lines_in,
    may_end,
    onward,
)
from casewright.sources.statecharts.system import event_name


class Doing(NamedTuple):
    """What the monitor sees of a step."""

    machine: str | None
    event: str | None
    outside: bool
    fires: bool
    waits: bool
    """Whether its outside event is deferred."""
    said: Sequence[Send | Output]
    """What the monitor minds of it."""


class Stage(NamedTuple):
    rest: Term
    pending: tuple[Line, ...] = ()
    """Sent, and not yet taken."""
    passed: bool = False
    """Whether the line that this run is to show has happened."""


class Passage(NamedTuple):
    stage: Stage
    done: tuple[Line, ...] = ()
    """The lines that the step completes."""


class Monitor:
    def __init__(self, term: Term) -> None:
        self.term, self.lines = term, [*dict.fromkeys(lines_in(term))]
        self.onward = cache(lambda rest: [*dict.fromkeys(onward(rest))])
        self._holds = cache(lambda rest: {*lines_in(rest)})
        self._sends = {(line.name, line.receiver) for line in self.lines if line.kind == "send"}
        self._outputs = {(line.name, line.sender) for line in self.lines if line.kind == "output"}
        self.machines = {
            name for line in self.lines for name in (line.sender, line.receiver) if name
        }

    def minds(self, said: Send | Output) -> bool:
        if isinstance(said, Send):
            return any((said.message, receiver) in self._sends for receiver in said.receivers)
        return (event_name(said.text), said.by) in self._outputs

    def accepts(self, stage: Stage) -> bool:
        return stage.passed and not stage.pending and may_end(stage.rest)

    def after(self, stage: Stage, doing: Doing, shown: Line) -> list[Passage]:
        """Where the step can lead, on a way through the line `shown`."""
        passages = self._receive(stage, doing)
        for said in doing.said:
            passages = self._say(passages, said)
        found = []
        for own, done in passages:
            passed = own.passed or shown in (*done, *own.pending)
            if passed or shown in self._holds(own.rest):
                found.append(Passage(own._replace(passed=passed), done))
        return [*dict.fromkeys(found)]

    def stumble(self, stage: Stage, doing: Doing) -> tuple[Passage, Send | Output] | None:
        """How far a step gets, if it then says something out of turn."""
        passages = self._receive(stage, doing)
        for said in doing.said if passages else ():
            if not (later := self._say(passages, said)):
                return passages[0], said
            passages = later
        return None

    def _receive(self, stage: Stage, doing: Doing) -> list[Passage]:
        own = (doing.event, doing.machine)
        if doing.outside and doing.machine in self.machines:
            next_ = (e for e in self.onward(stage.rest) if e[0].kind == "arrival")
            return [
                Passage(stage._replace(rest=rest), (line,))
                if doing.fires
                else Passage(stage._replace(rest=rest, pending=(*stage.pending, line)))
                for line, rest in next_
                if (line.name, line.receiver) == own and (doing.fires or doing.waits)
            ]
        line = next((each for each in stage.pending if (each.name, each.receiver) == own), None)
        if line is None or doing.outside:
            return [Passage(stage)]
        at = stage.pending.index(line)
        left = stage._replace(pending=stage.pending[:at] + stage.pending[at + 1 :])
        return [Passage(left, (line,))] if doing.fires else []

    def _say(self, passages: list[Passage], said: Send | Output) -> list[Passage]:
        """The copies of one message to several machines may be drawn in any order."""
        if isinstance(said, Output):
            wanted = {(event_name(said.text), None)}
            return [e for own in passages for e, _ in self._match(own, said.by, wanted)]
        copies = {(said.message, receiver) for receiver in said.receivers} & self._sends
        ways = [(each, copies) for each in passages]
        for _ in copies:
            ways = [
                (e, left - {met})
                for own, left in ways
                for e, met in self._match(own, said.by, left)
            ]
        return [each for each, _ in ways]

    def _match(
        self, passage: Passage, machine: str, wanted: Iterable[tuple[str, str | None]]
    ) -> Iterator[tuple[Passage, tuple[str, str | None] | None]]:
        stage, done = passage
        sender = machine if machine in self.machines else None  # Or it is part of the environment.
        for line, rest in self.onward(stage.rest):
            is_own = line.kind != "arrival" and line.sender == sender
            if is_own and (met := (line.name, line.receiver)) in wanted:
                if line.receiver:
                    yield Passage(Stage(rest, (*stage.pending, line), stage.passed), done), met
                else:
                    yield Passage(stage._replace(rest=rest), (*done, line)), met
        if may_end(stage.rest):  # What comes after the end of the diagram is not its concern.
            yield Passage(stage._replace(rest=DONE), done), None
