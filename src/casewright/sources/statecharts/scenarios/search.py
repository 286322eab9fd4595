"""Looks for a run of the machines through a sequence diagram, breadth first on sets of states."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from casewright.model.statecharts.designs import Output, Send
from casewright.model.statecharts.diagrams import Message
from casewright.solve.bdd import Relation, Set
from casewright.sources.statecharts.scenarios.monitor import Doing, Monitor, Stage
from casewright.sources.statecharts.scenarios.terms import Line
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.rules import Rule


class _Way(NamedTuple):
    """A rule, in the cases in which it says just these things."""

    rule: Rule
    doing: Doing
    relation: Relation


class Stride(NamedTuple):
    rule: Rule
    doing: Doing
    before: Set
    after: Set
    """Single states, both with the inputs that the step reads."""
    done: tuple[Line, ...]


@dataclass(slots=True)
class Outcome:
    run: list[Stride]
    """Through the diagram; or if there is a `culprit`, to where that one is due."""
    culprit: Line | None = None
    cause: str = ""


@dataclass(slots=True)
class _Progress:
    layers: list[dict[Stage, Set]] = field(default_factory=list)
    done: set[Line] = field(default_factory=set)
    stumbles: list[tuple[int, Stage, Set, Stage, Send | Output]] = field(default_factory=list)
    """Each with its layer, its stage and states there, the stage it gets to, and what it says."""


class RunSearch:
    def __init__(self, model: Model, monitor: Monitor, pauses: Set | None = None) -> None:
        """With `pauses`, inputs change and events come only there, and the run ends there."""
        self._model, self._space, self._monitor = model, model.space, monitor
        self._pauses = model.space.true if pauses is None else pauses
        self._valid = model.encoding.valid(model.rules.inputs)
        self._starts = [*self._ways_of(model.rules.start)]
        rules = (each for each in model.rules.all if each in model.relations)
        self._ways = [each for rule in rules for each in self._ways_of(rule)]

    def _ways_of(self, rule: Rule) -> Iterator[_Way]:
        encoding = self._model.encoding
        where = self._valid & (self._pauses if rule.outside else self._space.true)
        cases = [(where & encoding.truth(rule.guard), tuple[Send | Output, ...]())]
        for said, when, _ in rule.happenings:
            if isinstance(said, Send | Output) and self._monitor.minds(said):
                self._space.tick()
                says = encoding.truth(when)
                split = (
                    e for s, own in cases for e in ((s & says, (*own, said)), (s & ~says, own))
                )
                cases = [each for each in split if each[0].satisfiable()]
        waits = rule.outside and not rule.takes and bool(rule.updates)
        for states, own in cases:
            doing = Doing(rule.machine, rule.event, rule.outside, bool(rule.takes), waits, own)
            yield _Way(rule, doing, encoding.relation(rule, states))

    def _loosened(self, states: Set) -> Set:
        """With what the environment can make of them."""
        return states | self._model.loose(states & self._pauses) & self._valid

    def through(self, line: Line) -> Outcome:
        space, monitor = self._space, self._monitor
        progress = _Progress([{Stage(monitor.term): self._valid}])
        seen: dict[Stage, Set] = defaultdict(lambda: space.false)
        while layer := self._next(progress, line, seen):
            progress.layers.append(layer)
            for stage, states in layer.items():
                if monitor.accepts(stage) and (end := states & self._pauses).satisfiable():
                    return Outcome(self._back(progress.layers, stage, end, line))
        return self._failure(progress, line)

    def _next(self, progress: _Progress, line: Line, seen: dict[Stage, Set]) -> dict[Stage, Set]:
        found: dict[Stage, Set] = {}
        for stage, states in progress.layers[-1].items():
            self._space.tick()
            loose = self._loosened(states)
            for way in self._ways if progress.layers[1:] else self._starts:
                passages = self._monitor.after(stage, way.doing, line)
                if not passages and way.doing.said:
                    self._note_stumble(progress, stage, states, way)
                if passages and (after := way.relation.forward(loose)).satisfiable():
                    for later, done in passages:
                        progress.done.update(done)
                        if (new := after & ~seen[later]).satisfiable():
                            seen[later] |= new
                            found[later] = found.get(later, self._space.false) | new
        return found

    def _note_stumble(self, progress: _Progress, stage: Stage, states: Set, way: _Way) -> None:
        if found := self._monitor.stumble(stage, way.doing):
            able = self._model.loose(way.relation.holds.exists(way.relation.then)) & states
            if able.satisfiable():
                (later, done), said = found
                progress.done.update(done)
                progress.stumbles.append((len(progress.layers) - 1, stage, able, later, said))

    def _back(
        self, layers: Sequence[dict[Stage, Set]], stage: Stage, end: Set, line: Line
    ) -> list[Stride]:
        run, now = [], self._space.one(end)
        for at in reversed(range(len(layers) - 1)):
            self._space.tick()
            stride, stage, now = next(self._origins(layers[at], stage, now, line, first=not at))
            run.append(stride)
        return run[::-1]

    def _origins(
        self, layer: dict[Stage, Set], stage: Stage, now: Set, line: Line, *, first: bool
    ) -> Iterator[tuple[Stride, Stage, Set]]:
        for way in self._starts if first else self._ways:
            if not (sources := way.relation.backward(now)).satisfiable():
                continue
            for earlier, states in layer.items():
                passages = self._monitor.after(earlier, way.doing, line)
                done = next((done for later, done in passages if later == stage), None)
                if done is not None and (own := sources & self._loosened(states)).satisfiable():
                    before = self._space.one(own)
                    reached = before & states
                    if not reached.satisfiable():
                        reached = self._space.one(self._model.loose(before) & states & self._pauses)
                    yield Stride(way.rule, way.doing, before, now, done), earlier, reached

    def _failure(self, progress: _Progress, line: Line) -> Outcome:
        """The culprit is the first line that is due at some point, and never comes about."""
        monitor, layers = self._monitor, progress.layers
        stages = [(at, *each) for at, layer in enumerate(layers) for each in layer.items() if at]

        def due(stage: Stage) -> set[Line]:
            return {*stage.pending, *(each for each, _ in monitor.onward(stage.rest))}

        ever = due(Stage(monitor.term)).union(*(due(stage) for _, stage, _ in stages))
        ever = ever.union(*(due(later) for *_, later, _ in progress.stumbles))
        culprit = next(
            (line for line in monitor.lines if line in ever and line not in progress.done), line
        )
        own = (culprit.name, culprit.receiver)
        drops = self._space.any(
            self._model.able(each.rule)
            for each in self._ways
            if each.rule.discards and (each.rule.event, each.rule.machine) == own
        )
        queued = [(*e, drops, "it is discarded") for e in stages if culprit in e[1].pending]
        waiting = [each for each in stages if culprit in due(each[1])]
        true, stable = self._space.true, self._model.stable
        early = [
            (at, stage, states, true, f"`{_words(said)}` comes first")
            for at, stage, states, later, said in progress.stumbles
            if culprit in due(later)
        ]
        resting, busy = ([(*each, own, "") for each in waiting] for own in (stable, true))
        first, second = (resting, early) if culprit.kind == "arrival" else (early, resting)
        for at, stage, states, wanted, cause in (*queued, *first, *second, *busy):
            if (telling := states & wanted).satisfiable():
                return Outcome(self._back(layers[: at + 1], stage, telling, line), culprit, cause)
        return Outcome([], culprit)

    def covering(self) -> Iterator[tuple[Line, Outcome]]:
        """For each message in turn, unless a run before it has that message too."""
        settled = set[Message]()
        copies = defaultdict(list)
        for line in self._monitor.lines:
            copies[line.message].append(line)
        for message, (first, *others) in copies.items():
            if message not in settled:
                if (outcome := self.through(first)).culprit:
                    outcome = next((e for e in map(self.through, others) if not e.culprit), outcome)
                yield first, outcome
                settled |= set() if outcome.culprit else messages_in(outcome.run)


def _words(said: Send | Output) -> str:
    return said.text if isinstance(said, Output) else said.message


def fewest(runs: list[list[Stride]]) -> list[list[Stride]]:
    """Without those whose messages the others have."""
    for run in [*runs]:
        others = [each for each in runs if each is not run]
        runs = others if messages_in(run) <= set().union(*map(messages_in, others)) else runs
    return runs


def messages_in(run: Sequence[Stride]) -> set[Message]:
    return {line.message for each in run for line in each.done}
