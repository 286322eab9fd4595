"""Replays a test sequence on the simulator, through every run that agrees with what was seen."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from casewright.core import limits
from casewright.core.units.quantities import simplest
from casewright.core.values import Inputs, Numeric
from casewright.model.statecharts.diagrams import Transition
from casewright.model.test_steps import Observation, SequenceStep
from casewright.runtime.work import spend
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.sequences.coverage_items import Item, Taken
from casewright.sources.statecharts.sequences.expected_steps import (
    ExpectedStep,
    Position,
    PossibleStep,
    hull,
    possible_steps,
)
from casewright.sources.statecharts.sequences.simulator import Simulator, StepResult, Stimulus
from casewright.sources.statecharts.sequences.step_graph import StepEdge, Walk
from casewright.sources.statecharts.sequences.timed_steps import TimedStepper
from casewright.sources.statecharts.sequences.tolerances import Tolerance

_STEP, _OPTION = 30, 20
"""Microseconds of work."""


@dataclass
class SequenceReplay:
    """The steps of a replayed sequence, and what they are sure to cover."""

    steps: list[SequenceStep] = field(default_factory=list)
    sure: dict[Item, int] = field(default_factory=dict)
    """What every run that agrees with the sequence does, and in which step."""
    departure: str | None = None
    """Why the model does not allow the step after the last."""
    tolerance: Tolerance | None = None
    """How far a timeout could be from when it was due. None if the waits were taken as exact."""

    @cached_property
    def first_uncertain(self) -> int | None:
        """The first step that may have an outcome after which the rest does not apply."""
        return next((i for i, s in enumerate(self.steps) if not (s.is_certain or s.rejoins)), None)

    def doubt_of(self, step: int) -> int | None:
        """The first step whose other outcomes could keep this one from being as expected."""
        if (first := self.first_uncertain) is not None and first <= step:
            return first
        return None if self.steps[step].is_certain else step


class Replayer:
    """Replays steps one by one, up to the first that the model does not allow.

    When `choosing`, each step instead takes one outcome, the one seen if it can, and expects it.
    """

    def __init__(
        self, simulator: Simulator, *, choosing: bool, tolerance: Tolerance | None = None
    ) -> None:
        self._simulator, self._choosing = simulator, choosing
        self._is_timed = bool(simulator.system.clocks.names)
        self.stepper = TimedStepper(simulator, tolerance, choosing=choosing)
        self._replay = SequenceReplay(tolerance=tolerance)
        self._belief: dict[Position, dict[Item, int]] = {Position(): {}}

    @property
    def position(self) -> Position:
        """The first of the positions that agree with the steps so far."""
        return next(iter(self._belief))

    def replay(self, script: Iterable[ExpectedStep]) -> SequenceReplay:
        all(map(self._take, script))
        self._conclude()
        return self._replay

    def _options(self, position: Position, expected: ExpectedStep) -> Iterable[PossibleStep]:
        if self._is_timed:
            return self.stepper.steps(position, expected)
        return possible_steps(self._simulator, position.now, expected.stimuli, {})

    def _take(self, expected: ExpectedStep) -> bool:
        """Adds a step to the replay, and says whether the model allows it."""
        simulator, replay, earlier = self._simulator, self._replay, self._belief
        options = [(old, new) for old in earlier for new in self._options(old, expected)]
        spend(_STEP + _OPTION * len(options))
        seen = {option.end: simulator.observe(option.end) for _, option in options}
        mismatches = {end: expected.mismatch(seen[end], end.after) for end in seen}
        fitting = [pair for pair in options if not mismatches[pair[1].end]]
        if not (fitting := fitting or (options if self._choosing else [])):
            replay.departure = self._departure(expected, [*mismatches.values()])
            return False
        (origin, first), inputs = fitting[0], dict(expected.stimuli[0].inputs)
        if self._choosing:
            plain = {name: free.initial for name, free in simulator.test_model.inputs.items()}
            inputs = plain | inputs | first.guesses
            options = [pair for pair in options if pair[1].guesses.items() <= inputs.items()]
            seen = {option.end: seen[option.end] for _, option in options}
            fitting = [pair for pair in options if seen[pair[1].end].is_like(seen[first.end])]
        self._belief, fired = {}, set()
        for old, (_, end, coverage, countdowns) in fitting:
            position = Position(end.after, countdowns, (*inputs.items(),))
            items = dict.fromkeys(coverage.sure, len(replay.steps)) | earlier[old]
            self._believe(position, items)
            fired |= {item.transition for item in coverage.sure if isinstance(item, Taken)}
        if self._is_timed and len(self._belief) > limits.OUTCOMES:
            raise ResourcesExhausted("too many runs fit it; record more, or lower --tolerance")
        wait = self.stepper.wait_of(origin, expected) if self._is_timed and origin.now else 0
        step = self._step(expected._replace(wait=wait), inputs, first, seen, fired)
        ends = {(option.end.after, option.countdowns) for _, option in options}
        replay.steps.append(
            step if step.is_certain or len(ends) > 1 else replace(step, rejoins=True)
        )
        if len(self._belief) == 1:
            self._conclude()
        return True

    def _believe(self, position: Position, items: dict[Item, int]) -> None:
        """Adds a position. Where it is one with another, only the items of both are kept."""
        for known in [*self._belief] if self._replay.tolerance else ():
            if known.now == position.now and (both := hull(known.countdowns, position.countdowns)):
                position = position._replace(countdowns=both)
                items = _shared(items, self._belief.pop(known))
        self._belief[position] = _shared(items, self._belief.get(position, items))

    def _conclude(self) -> None:
        """Moves the items that all the possible positions share into the replay's `sure`."""
        first, *others = found = self._belief.values()
        for item in [item for item in first if all(item in other for other in others)]:
            self._replay.sure.setdefault(item, max(items.pop(item) for items in found))

    def _departure(self, step: ExpectedStep, reasons: list[str | None]) -> str:
        simulator, position = self._simulator, self.position
        if mistiming := self.stepper.mistiming(position, step):
            return mistiming
        if step.may_begin and not reasons:  # The runs with other outputs were not followed.
            ends = (option.end for option in self._options(position, step._replace(may_begin=None)))
            reasons = [*filter(None, (step.mismatch(simulator.observe(e), e.after) for e in ends))]
        is_whole = len(step.stimuli[0].inputs) == len(simulator.test_model.inputs)
        for obstacle in simulator.obstacles(position.now, step.stimuli[0]) if is_whole else ():
            blocked = f"the model blocks a step here, because {obstacle.why}"
            return f"{reasons[0]}; {blocked}" if reasons else blocked
        if step.timers and self.stepper.until_due(position, step) is None and not reasons:
            return f"`{step.event}` cannot come now, since its timer is not running"
        if not reasons:
            what = f"take `{step.event}`" if step.event else "wait so long"
            return f"the machines cannot {what} now"
        others = f"; no other of its {len(reasons):,} outcomes fits" if reasons[1:] else ""
        return f"{reasons[0]}{others}"

    def _step(
        self,
        expected: ExpectedStep,
        inputs: Inputs,
        taken: PossibleStep,
        seen: dict[StepResult, Observation],
        fired: set[Transition],
    ) -> SequenceStep:
        model, end, others = self._simulator.test_model, taken.end, list[Observation]()
        for outcome in seen.values():
            others += [] if outcome in (seen[end], *others) else [outcome]
        charts, timers = model.charts.values(), [*taken.coverage.timeouts]
        event, is_timeout = expected.event, expected.is_timeout and bool(timers)
        if is_timeout:
            named = (timer for timer in timers if timer in expected.timers)
            timers.remove(timer := next(named, timers[0]))
            event = model.label(*timer)
        return SequenceStep(
            wait=simplest(expected.wait or 0),
            event=event,
            is_timeout=is_timeout,
            also_due=(*(model.label(*timer) or "" for timer in timers),),
            inputs=inputs,
            expected=seen[end],
            alternatives=(*others,),
            active=frozenset(s for chart in charts for s in chart.as_drawn(end.after.active)),
            fired=frozenset(
                c.drawn_transition[t] for t in fired for c in charts if t in c.drawn_transition
            ),
        )


def _shared(items: dict[Item, int], others: dict[Item, int]) -> dict[Item, int]:
    return {item: max(items[item], others[item]) for item in items if item in others}


def replay_walk(simulator: Simulator, walk: Walk) -> SequenceReplay:
    """The sequence of a planned walk, with the outcomes that a test expects of its steps."""
    return Replayer(simulator, choosing=True).replay(_script(walk, simulator))


def steps_in(walk: Walk, simulator: Simulator) -> int:
    """The number of steps in the sequence of a walk, where a wait and an event can be one."""
    return sum(1 for _ in _script(walk, simulator))


def _script(walk: Walk, simulator: Simulator) -> Iterator[ExpectedStep]:
    """The steps of a walk, with each wait joined to the next event, or ended a margin early."""
    carried: Numeric = 0
    for edge, following in itertools.zip_longest(walk, walk[1:]):
        step = _expected_step(edge, simulator)._replace(wait=carried + edge.stimulus.wait)
        left = simulator.time_left(edge.origin) if edge.origin and edge.stimulus.wait else None
        if edge.stimulus.stops_short:
            due = simulator.due_timers(edge.end.after)
            carried = min(map(simulator.test_model.timing.margin, due))
            inputs = (following or edge).stimulus.inputs  # They let an early timer be seen.
            yield step._replace(stimuli=[Stimulus(inputs)], wait=edge.stimulus.wait - carried)
        elif edge.stimulus.wait == left or (carried and not step.event):
            carried = 0
            yield step._replace(is_timeout=True)
        elif left and following and following.stimulus.event and not edge.meets:
            carried = edge.stimulus.wait
        else:
            carried = 0
            yield step


def _expected_step(edge: StepEdge, simulator: Simulator) -> ExpectedStep:
    """The step that repeats an edge. `simulator` may know more variables than the edge has."""
    wanted = simulator.observe(edge.end)

    def mismatch(seen: Observation, now: Configuration) -> str | None:
        known = {name: seen.variables[name] for name in wanted.variables if name in seen.variables}
        is_like = wanted.is_like(Observation(seen.states, known, seen.outputs))
        return None if is_like else "it is not the step that was planned"

    inputs, machine, event, *_ = edge.stimulus
    label = simulator.test_model.label(machine, event)
    return ExpectedStep(label, [Stimulus(inputs, machine, event)], mismatch)
