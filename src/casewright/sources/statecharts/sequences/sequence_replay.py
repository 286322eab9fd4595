"""Replays a test sequence on the simulator, through every run that agrees with what was seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from casewright.core import limits
from casewright.core.values import Inputs, Value
from casewright.model.statecharts.diagrams import Transition
from casewright.model.test_steps import Observation, SequenceStep
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.sequences.coverage_items import Item, Taken
from casewright.sources.statecharts.sequences.simulator import (
    Outcomes,
    Simulator,
    StepCoverage,
    StepResult,
    Stimulus,
    followed_by,
)
from casewright.sources.statecharts.sequences.step_graph import StepEdge, Walk
from casewright.sources.statecharts.verify.value_lists import values_of


class ExpectedStep(NamedTuple):
    """A step to replay: what to send, and how to compare its outcome with what was observed."""

    event: str | None
    stimuli: Sequence[Stimulus]
    """There are several if the event goes to several machines, each in its turn."""
    mismatch: Callable[[Observation, Configuration], str | None]
    """How an outcome differs from what was seen, if it does."""


@dataclass(slots=True)
class SequenceReplay:
    """The steps of a replayed sequence, and what they are sure to cover."""

    steps: list[SequenceStep] = field(default_factory=list)
    sure: dict[Item, int] = field(default_factory=dict)
    """What every run that agrees with the sequence does, and in which step."""
    departure: str | None = None
    """Why the model does not allow the step after the last."""

    @property
    def first_uncertain(self) -> int | None:
        """The first step that may well have another outcome."""
        return next((index for index, step in enumerate(self.steps) if not step.is_certain), None)


class _PossibleStep(NamedTuple):
    origin: Configuration | None
    guesses: dict[str, Value]
    """Values for the inputs that the step reads, and that were never recorded."""
    end: StepResult
    coverage: StepCoverage


def _expected_step(edge: StepEdge, simulator: Simulator) -> ExpectedStep:
    """The step that repeats an edge. `simulator` may know more variables than the edge has."""
    wanted = simulator.observe(edge.end)

    def mismatch(seen: Observation, now: Configuration) -> str | None:
        known = {name: seen.variables[name] for name in wanted.variables if name in seen.variables}
        is_like = wanted.is_like(Observation(seen.states, known, seen.outputs))
        return None if is_like else "it is not the step that was planned"

    label = simulator.test_model.label(edge.stimulus.machine, edge.stimulus.event)
    return ExpectedStep(label, [edge.stimulus], mismatch)


def replay_walk(simulator: Simulator, walk: Walk) -> SequenceReplay:
    """The sequence of a planned walk, with the outcomes that a test expects of its steps."""
    return replay_sequence(simulator, (_expected_step(e, simulator) for e in walk), choosing=True)


def replay_sequence(
    simulator: Simulator, script: Iterable[ExpectedStep], *, choosing: bool
) -> SequenceReplay:
    """Replays the steps up to the first that the model does not allow.

    When `choosing`, each step instead takes one outcome, the one seen if it can, and expects it.
    """
    replay = SequenceReplay()
    belief: dict[Configuration | None, dict[Item, int]] = {None: {}}
    for index, expected in enumerate(script):
        options = [option for now in belief for option in _possible_steps(simulator, now, expected)]
        seen = {option.end: simulator.observe(option.end) for option in options}
        mismatches = {end: expected.mismatch(seen[end], end.after) for end in seen}
        fitting = [option for option in options if not mismatches[option.end]]
        if not (fitting := fitting or (options if choosing else [])):
            now, differences = next(iter(belief)), [*mismatches.values()]
            replay.departure = _departure(simulator, now, expected, differences)
            break
        first, inputs = fitting[0], dict(expected.stimuli[0].inputs)
        if choosing:
            plain = {name: free.initial for name, free in simulator.test_model.inputs.items()}
            inputs = plain | inputs | first.guesses
            options = [c for c in options if c.guesses.items() <= inputs.items()]
            seen = {option.end: seen[option.end] for option in options}
            fitting = [c for c in options if seen[c.end].is_like(seen[first.end])]
        earlier, belief, fired = belief, {}, set()
        for now, _, end, coverage in fitting:
            items = dict.fromkeys(coverage.sure, index) | earlier[now]
            other = belief.get(end.after, items)
            belief[end.after] = {i: max(items[i], other[i]) for i in items if i in other}
            fired |= {item.transition for item in coverage.sure if isinstance(item, Taken)}
        replay.steps.append(_step(simulator, expected.event, inputs, first.end, seen, fired))
        if len(belief) == 1:
            _conclude(replay, belief)
    _conclude(replay, belief)
    return replay


def _conclude(replay: SequenceReplay, belief: dict[Configuration | None, dict[Item, int]]) -> None:
    """Moves the items that all the possible configurations share into `replay.sure`."""
    first, *others = belief.values()
    for item in [item for item in first if all(item in other for other in others)]:
        replay.sure.setdefault(item, max(items.pop(item) for items in belief.values()))


def _possible_steps(
    simulator: Simulator, now: Configuration | None, expected: ExpectedStep
) -> Iterator[_PossibleStep]:
    model, pending = simulator.test_model, [dict[str, Value]()]
    for guesses in pending:
        try:
            outcomes = _simulate(simulator, now, expected, guesses)
        except KeyError as error:
            if (name := error.args[0]) not in model.inputs:
                raise
            values = values_of(name, model.finite.variables.all[name].type)
            if name in model.ranges.sampled or len(pending) + values.size > limits.OUTCOMES:
                reason = f"it does not record the input `{name}`; add a column"
                raise ResourcesExhausted(reason) from None
            pending += [guesses | {name: value} for value in values]
        else:
            yield from (_PossibleStep(now, guesses, *outcome) for outcome in outcomes.items())


def _simulate(
    simulator: Simulator, now: Configuration | None, expected: ExpectedStep, guesses: Inputs
) -> Outcomes:
    first, *others = (s._replace(inputs=(*s.inputs, *guesses.items())) for s in expected.stimuli)
    outcomes = simulator.simulate(now, first)
    for stimulus in others:
        outcomes = followed_by(outcomes, partial(simulator.simulate, stimulus=stimulus))
    return outcomes


def _departure(
    simulator: Simulator, now: Configuration | None, step: ExpectedStep, reasons: list[str | None]
) -> str:
    is_whole = len(step.stimuli[0].inputs) == len(simulator.test_model.inputs)
    for obstacle in simulator.obstacles(now, step.stimuli[0]) if is_whole else ():
        blocked = f"the model blocks a step here, because {obstacle.why}"
        return f"{reasons[0]}; {blocked}" if reasons else blocked
    if not reasons:
        return f"the machines cannot take `{step.event}` now"
    others = f"; no other of its {len(reasons):,} outcomes fits" if reasons[1:] else ""
    return f"{reasons[0]}{others}"


def _step(
    simulator: Simulator,
    event: str | None,
    inputs: Inputs,
    end: StepResult,
    seen: dict[StepResult, Observation],
    fired: set[Transition],
) -> SequenceStep:
    charts, others = simulator.test_model.charts.values(), list[Observation]()
    for outcome in seen.values():
        others += [] if outcome in (seen[end], *others) else [outcome]
    return SequenceStep(
        event=event,
        inputs=inputs,
        expected=seen[end],
        alternatives=(*others,),
        active=frozenset(state for chart in charts for state in chart.as_drawn(end.after.active)),
        fired=frozenset(
            c.drawn_transition[t] for t in fired for c in charts if t in c.drawn_transition
        ),
    )
