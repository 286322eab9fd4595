"""Follows a sequence on the interpreter, through every run that agrees with what was seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from casewright.core import limits
from casewright.core.values import Inputs, Value
from casewright.model.statecharts.diagrams import Transition
from casewright.model.test_steps import Observation, SequenceStep
from casewright.solve.bdd import Exhausted
from casewright.sources.statecharts.interpreter import Configuration
from casewright.sources.statecharts.sequences.facts import Fact, Took
from casewright.sources.statecharts.sequences.hops import Hop
from casewright.sources.statecharts.sequences.player import (
    End,
    Evidence,
    Outcomes,
    Player,
    Stimulus,
    then,
)
from casewright.sources.statecharts.verify.encoding import values_of


class Cue(NamedTuple):
    """A step to follow."""

    event: str | None
    stimuli: Sequence[Stimulus]
    """There are several if the event goes to several machines, each in its turn."""
    objection: Callable[[Observation, Configuration], str | None]
    """How an outcome differs from what was seen, if it does."""


@dataclass(slots=True)
class Course:
    steps: list[SequenceStep] = field(default_factory=list)
    sure: dict[Fact, int] = field(default_factory=dict)
    """What every such run does, and in which step."""
    departure: str | None = None
    """Why the model does not allow the step after the last."""

    @property
    def fork(self) -> int | None:
        """The first step that may well have another outcome."""
        unsure = (at for at, each in enumerate(self.steps) if not each.is_certain)
        return next(unsure, None)


class _Option(NamedTuple):
    origin: Configuration | None
    guesses: dict[str, Value]
    """For the inputs that the step reads, and that were never recorded."""
    end: End
    evidence: Evidence


def cue_of(hop: Hop, player: Player) -> Cue:
    """`player` may know of more variables than the one that made the hop."""
    wanted = player.observe(hop.end)

    def objection(seen: Observation, now: Configuration) -> str | None:
        known = {name: seen.variables[name] for name in wanted.variables}
        is_like = wanted.is_like(Observation(seen.states, known, seen.outputs))
        return None if is_like else "it is not the step that was planned"

    return Cue(
        player.rig.label(hop.stimulus.machine, hop.stimulus.event), [hop.stimulus], objection
    )


def follow(player: Player, cues: Iterable[Cue], *, choosing: bool) -> Course:
    """When `choosing`, each step takes one outcome, the one seen if it can, and expects it."""
    course = Course()
    belief: dict[Configuration | None, dict[Fact, int]] = {None: {}}
    for at, cue in enumerate(cues):
        options = [each for now in belief for each in _options(player, now, cue)]
        seen = {option.end: player.observe(option.end) for option in options}
        objections = {end: cue.objection(own, end.now) for end, own in seen.items()}
        fitting = [option for option in options if not objections[option.end]]
        if not (fitting := fitting or (options if choosing else [])):
            course.departure = _departure(player, next(iter(belief)), cue, [*objections.values()])
            break
        first, inputs = fitting[0], dict(cue.stimuli[0].inputs)
        if choosing:
            plain = {name: each.initial for name, each in player.rig.inputs.items()}
            inputs = plain | inputs | first.guesses
            options = [option for option in options if option.guesses.items() <= inputs.items()]
            seen = {option.end: seen[option.end] for option in options}
            fitting = [option for option in options if seen[option.end].is_like(seen[first.end])]
        earlier, belief, fired = belief, {}, set()
        for now, _, end, evidence in fitting:
            facts = dict.fromkeys(evidence.sure, at) | earlier[now]
            other = belief.get(end.now, facts)
            belief[end.now] = {e: max(own, other[e]) for e, own in facts.items() if e in other}
            fired |= {each.transition for each in evidence.sure if isinstance(each, Took)}
        course.steps.append(_step(player, cue.event, inputs, first.end, seen, fired))
        if len(belief) == 1:
            _conclude(course, belief)
    _conclude(course, belief)
    return course


def _conclude(course: Course, belief: dict[Configuration | None, dict[Fact, int]]) -> None:
    first, *others = belief.values()
    for fact in [each for each in first if all(each in other for other in others)]:
        course.sure.setdefault(fact, max(own.pop(fact) for own in belief.values()))


def _options(player: Player, now: Configuration | None, cue: Cue) -> Iterator[_Option]:
    rig, pending = player.rig, [dict[str, Value]()]
    for guesses in pending:
        try:
            outcomes = _play(player, now, cue, guesses)
        except KeyError as error:
            if (name := error.args[0]) not in rig.inputs:
                raise
            values = values_of(name, rig.finite.quantities.all[name].type)
            pending += [guesses | {name: value} for value in values]
            if name in rig.ranges.sampled or len(pending) > limits.OUTCOMES:
                raise Exhausted(f"it does not record the input `{name}`; add a column") from None
        else:
            yield from (_Option(now, guesses, *each) for each in outcomes.items())


def _play(player: Player, now: Configuration | None, cue: Cue, guesses: Inputs) -> Outcomes:
    first, *others = (e._replace(inputs=(*e.inputs, *guesses.items())) for e in cue.stimuli)
    outcomes = player.play(now, first)
    for stimulus in others:
        outcomes = then(outcomes, partial(player.play, stimulus=stimulus))
    return outcomes


def _departure(
    player: Player, now: Configuration | None, cue: Cue, objections: Sequence[str | None]
) -> str:
    is_whole = len(cue.stimuli[0].inputs) == len(player.rig.inputs)
    if is_whole and (obstacles := [each.why for each in player.obstacles(now, cue.stimuli[0])]):
        blocked = f"the model blocks a step here, because {obstacles[0]}"
        return f"{objections[0]}; {blocked}" if objections else blocked
    if not objections:
        return f"the machines cannot take `{cue.event}` now"
    others = f"; no other of its {len(objections):,} outcomes fits" if objections[1:] else ""
    return f"{objections[0]}{others}"


def _step(
    player: Player,
    event: str | None,
    inputs: Inputs,
    end: End,
    seen: dict[End, Observation],
    fired: set[Transition],
) -> SequenceStep:
    charts, others = player.rig.charts.values(), list[Observation]()
    for each in seen.values():
        others += [] if each == seen[end] or each in others else [each]
    return SequenceStep(
        event=event,
        inputs=inputs,
        expected=seen[end],
        alternatives=(*others,),
        active=frozenset(each for chart in charts for each in chart.as_drawn(end.now.active)),
        fired=frozenset(c.drawn_as[each] for each in fired for c in charts if each in c.drawn_as),
    )
