"""Plays the steps of a test on the interpreter, and gives every outcome that the model allows.

The machines *pause* where they are stable, or where they could go on for ever. A step makes one
move, and then runs on to a pause. Its inputs stay as they are all the while.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from casewright.core import limits
from casewright.core.evaluate import evaluate
from casewright.core.values import Inputs, Value
from casewright.logic.structure import Structure
from casewright.model.statecharts.diagrams import Transition
from casewright.model.test_steps import Observation
from casewright.solve.bdd import Exhausted
from casewright.sources.statecharts.interpreter import Configuration, Interpreter, Obstacle, Step
from casewright.sources.statecharts.sequences.facts import (
    Fact,
    Followed,
    Heard,
    Ignored,
    Read,
    Took,
    Visited,
)
from casewright.sources.statecharts.sequences.guards import edges_of, reading
from casewright.sources.statecharts.sequences.rig import Rig
from casewright.sources.statecharts.system import System


class Stimulus(NamedTuple):
    inputs: tuple[tuple[str, Value], ...]
    machine: str | None = None
    event: str | None = None


class End(NamedTuple):
    now: Configuration
    outputs: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Evidence:
    """Of the runs that look alike."""

    sure: frozenset[Fact] = frozenset()
    """What all of them do."""
    possible: frozenset[Fact] = frozenset()

    @classmethod
    def of(cls, facts: Iterable[Fact]) -> "Evidence":
        return cls(own := frozenset(facts), own)

    def __add__(self, later: "Evidence") -> "Evidence":
        return Evidence(self.sure | later.sure, self.possible | later.possible)

    def __or__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.sure & other.sure, self.possible | other.possible)


Outcomes = dict[End, Evidence]


class Player:
    def __init__(self, rig: Rig, system: System, guards: Mapping[Transition, Structure]) -> None:
        self.rig, self.system, self.guards = rig, system, guards
        self.edges = {
            transition: edges_of(guard, rig.finite) for transition, guard in guards.items()
        }
        self._runs: dict[Hashable, _Runs] = {}
        self._looks: dict[Configuration, Observation] = {}

    def _with(self, stimulus: Stimulus) -> "_Runs":
        if stimulus.inputs not in self._runs:
            self._runs[stimulus.inputs] = _Runs(self, dict(stimulus.inputs))
        return self._runs[stimulus.inputs]

    def play(self, now: Configuration | None, stimulus: Stimulus) -> Outcomes:
        """From None, it is the start. Raises `Exhausted` if the outcomes are too many.

        Inputs may be left out. The first of those that the step reads raises `KeyError`.
        """
        return self._with(stimulus).step(now, stimulus.machine, stimulus.event)

    def obstacles(self, now: Configuration | None, stimulus: Stimulus) -> Collection[Obstacle]:
        runs = _Runs(self, dict(stimulus.inputs))
        runs.step(now, stimulus.machine, stimulus.event)
        return runs.interpreter.obstacles

    def observe(self, end: End) -> Observation:
        if not (seen := self._looks.get(end.now)):
            states = {name: own.innermost(end.now.active) for name, own in self.rig.charts.items()}
            variables = {
                name: value for name, value in end.now.variables if name in self.rig.variables
            }
            seen = self._looks[end.now] = Observation(states, variables, ())
        return Observation(seen.states, seen.variables, end.outputs)


def merged(outcomes: Iterable[tuple[End, Evidence]]) -> Outcomes:
    found: Outcomes = {}
    for end, evidence in outcomes:
        found[end] = found[end] | evidence if end in found else evidence
        if len(found) > limits.OUTCOMES:
            raise Exhausted(f"one step has more than {limits.OUTCOMES:,} outcomes")
    return found


def then(outcomes: Outcomes, more: Callable[[Configuration], Outcomes]) -> Outcomes:
    """Two steps as one."""
    return merged(
        (End(end.now, first.outputs + end.outputs), own + other)
        for first, own in outcomes.items()
        for end, other in more(first.now).items()
    )


class _Runs:
    """For one set of values of the inputs."""

    def __init__(self, player: Player, inputs: Inputs) -> None:
        self._rig, self._system, self._guards = player.rig, player.system, player.guards
        self._edges = player.edges
        self.interpreter = Interpreter(player.system, inputs)
        self._moves: dict[Configuration, list[Step]] = {}
        self._restless: dict[Hashable, bool] = {}
        self._ends: dict[Configuration, Outcomes] = {}
        self._budget = 0

    def step(self, now: Configuration | None, machine: str | None, event: str | None) -> Outcomes:
        self._budget = limits.SETTLING
        if now is None:
            return self._onward(None, self.interpreter.starts())
        if machine is None or event is None:
            return self._onward(now, self._own(now)) or self._settle(now)
        if self._pauses(now):  # Otherwise, what the new inputs set off comes before the event.
            return self._onward(now, self.interpreter.arrivals(now, machine, event))
        return then(self._settle(now), lambda each: self.step(each, machine, event))

    def _own(self, now: Configuration) -> list[Step]:
        if now not in self._moves:
            if (budget := self._budget - 1) < 0:
                raise Exhausted(f"one step passes more than {limits.SETTLING:,} configurations")
            self._budget, self._moves[now] = budget, self.interpreter.steps(now)
        return self._moves[now]

    def _pauses(self, now: Configuration) -> bool:
        return not self._own(now) or self._is_restless(now)

    def _is_restless(self, now: Configuration) -> bool:
        """Whether a cycle can be reached. To meet what is still being searched is to close one."""
        variables = (
            *(variable for variable in now.variables if variable[0] not in self._rig.idle),
        )
        if (key := (now.active, now.history, variables, now.queues)) not in self._restless:
            self._restless[key] = True
            try:
                found = False
                for each in self._own(now):
                    if found := self._is_restless(each.after):
                        break
            except (Exhausted, KeyError):
                del self._restless[key]
                raise
            self._restless[key] = found
        return self._restless[key]

    def _settle(self, now: Configuration) -> Outcomes:
        if now not in self._ends:
            if self._pauses(now):
                self._ends[now] = {End(now, ()): Evidence.of(self._waiting(now))}
            else:
                self._ends[now] = self._onward(now, self._own(now))
        return self._ends[now]

    def _onward(self, now: Configuration | None, steps: Iterable[Step]) -> Outcomes:
        found: list[tuple[End, Evidence]] = []
        for step in steps:
            first = Evidence.of(self._facts(now, step))
            for end, evidence in self._settle(step.after).items():
                found.append((End(end.now, step.outputs + end.outputs), first + evidence))
        return merged(found)

    def _waiting(self, now: Configuration) -> Iterator[Read]:
        """The guards that keep a machine from going on with no event."""
        for machine in self._rig.charts if self._guards else ():
            if not self.interpreter.is_eager(now, machine):
                tried = self.interpreter.tried(now, machine, None)
                yield from self._readings(((each, now) for each in tried), ())

    def _readings(
        self, tried: Iterable[tuple[Transition, Configuration]], fired: Collection[Transition]
    ) -> Iterator[Read]:
        for transition, now in (each for each in tried if each[0] in self._guards):
            values = self.interpreter.values(now)
            if (
                vector := reading(self._guards[transition], values, fired=transition in fired)
            ) is not None:
                yield Read(transition, vector)
                edges = (
                    at for at, each in self._edges[transition].items() if evaluate(each, values)
                )
                yield Read(transition, vector, sum(1 << edge for edge in edges))

    def _facts(self, now: Configuration | None, step: Step) -> Iterator[Fact]:
        yield from map(Visited, step.after.active - now.active if now else step.after.active)
        yield from self._readings(step.tried, step.fired)
        for transition in step.fired:
            for each in (transition, *self._rig.twins(transition, step.event)):
                yield Took(each, step.event if self._system.events[each][1:] else None)
            if transition.source.kind != "state" and self._rig.came:
                yield from (
                    Followed(e, transition) for e in step.fired if e.target is transition.source
                )
        if not (now and step.machine):
            return
        chart, before = self._rig.charts[step.machine], dict(now.variables)
        for transition in (each for each in step.fired if each.source in self._rig.came):
            if number := before[self._rig.came[transition.source]]:
                assert isinstance(number, int)
                yield Followed(chart.arriving[transition.source][number - 1], transition)
        for event in {None, step.event} if self._guards else ():
            tried = self.interpreter.tried(now, step.machine, event)
            yield from self._readings(((each, now) for each in tried), step.fired)
        if step.event and step.fired:
            yield Heard(step.machine, step.event)
        if step.event and step.outside and not step.fired and step.after == now:
            yield from (Ignored(each, step.event) for each in now.active if each in chart.leaving)
