"""A step to replay, and the ways in which the machines can take it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from casewright.core import limits
from casewright.core.values import Inputs, Numeric, Value
from casewright.model.test_steps import Observation
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.sequences.simulator import (
    Outcomes,
    Simulator,
    StepCoverage,
    StepResult,
    Stimulus,
    followed_by,
)
from casewright.sources.statecharts.verify.value_lists import values_of


class ExpectedStep(NamedTuple):
    """A step to replay: what to send, and how to compare its outcome with what was observed."""

    event: str | None
    stimuli: Sequence[Stimulus]
    """There are several if the event goes to several machines, each in its turn."""
    mismatch: Callable[[Observation, Configuration], str | None]
    """How an outcome differs from what was seen, if it does."""
    wait: Numeric | None = 0
    """The seconds since the step before. None if they were not recorded."""
    is_timeout: bool = False
    timers: Collection[tuple[str, str]] = ()
    """If it names its timeout: the machines and events of which one has to fire."""
    may_begin: Callable[[Sequence[str]], bool] | None = None
    """Whether the recorded outputs begin with some. None if there are none to go by."""


class Countdown(NamedTuple):
    """A clock that runs. A log may leave open just when it is due, in seconds from now."""

    clock: str
    timer: Timer
    earliest: Numeric
    latest: Numeric
    length: Numeric
    """The seconds that it was set to."""

    def later(self, seconds: Numeric) -> "Countdown":
        return self._replace(earliest=self.earliest + seconds, latest=self.latest + seconds)

    @property
    def window(self) -> tuple[Numeric, Numeric]:
        return self.earliest, self.latest

    def overlaps(self, other: "Countdown") -> bool:
        return self.earliest <= other.latest and other.earliest <= self.latest

    def hull(self, other: "Countdown") -> "Countdown":
        """The countdown that is due at any time of the two, or between them."""
        earliest, latest = min(self.earliest, other.earliest), max(self.latest, other.latest)
        return self._replace(earliest=earliest, latest=latest)


def hull(some: Sequence[Countdown], others: Sequence[Countdown]) -> tuple[Countdown, ...] | None:
    """Countdowns that stand for both of two sets for the same clocks, if their times overlap."""
    pairs = [*zip(some, others, strict=True)]
    return (*(a.hull(b) for a, b in pairs),) if all(a.overlaps(b) for a, b in pairs) else None


class Position(NamedTuple):
    """Where a replay may stand between two steps."""

    now: Configuration | None = None
    countdowns: tuple[Countdown, ...] = ()
    inputs: tuple[tuple[str, Value], ...] = ()
    """The inputs that are in force while time passes."""


class PossibleStep(NamedTuple):
    """One way in which the machines can take a step."""

    guesses: dict[str, Value]
    """Values for the inputs that the step reads, and that were never recorded."""
    end: StepResult
    coverage: StepCoverage
    countdowns: tuple[Countdown, ...] = ()


def possible_steps(
    simulator: Simulator, now: Configuration | None, stimuli: Sequence[Stimulus], known: Inputs
) -> Iterator[PossibleStep]:
    """The outcomes of some stimuli in turn, for all values of the inputs that are not `known`."""
    model, pending = simulator.test_model, [{**known}]
    for guesses in pending:
        try:
            outcomes = _simulate(simulator, now, stimuli, guesses)
        except KeyError as error:
            if (name := error.args[0]) not in model.inputs:
                raise
            values = values_of(name, model.finite.variables.all[name].type)
            if name in model.ranges.sampled or len(pending) + values.size > limits.OUTCOMES:
                reason = f"it does not record the input `{name}`; add a column"
                raise ResourcesExhausted(reason) from None
            pending += [guesses | {name: value} for value in values]
        else:
            yield from (PossibleStep(guesses, *outcome) for outcome in outcomes.items())


def _simulate(
    simulator: Simulator, now: Configuration | None, stimuli: Sequence[Stimulus], guesses: Inputs
) -> Outcomes:
    first, *others = (
        s._replace(inputs=(*({**guesses} | dict(s.inputs)).items(),)) for s in stimuli
    )
    outcomes = simulator.simulate(now, first)
    for stimulus in others:
        outcomes = followed_by(outcomes, partial(simulator.simulate, stimulus=stimulus))
    return outcomes
