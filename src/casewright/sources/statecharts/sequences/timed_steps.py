"""Takes the steps of a sequence with time, in which each timer may come within a tolerance.

The time that is left is kept beside the configuration, as an interval for each clock. In the
configuration a running clock holds a half-integer, so that a whole number shows that it was set.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import chain

from casewright.core import limits
from casewright.core.units.durations import show_duration
from casewright.core.values import Numeric, Value, is_number
from casewright.runtime.work import spend
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.semantics.clocks import DUE
from casewright.sources.statecharts.semantics.configurations import Configuration
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.sequences.coverage_items import Taken, TimedOut
from casewright.sources.statecharts.sequences.expected_steps import (
    Countdown,
    ExpectedStep,
    Position,
    PossibleStep,
    hull,
    possible_steps,
)
from casewright.sources.statecharts.sequences.simulator import (
    Simulator,
    StepCoverage,
    StepResult,
    Stimulus,
)
from casewright.sources.statecharts.sequences.tolerances import EXACT, Tolerance

_HALF = Fraction(1, 2)
_MOVE = 40
"""The microseconds of work for a move, and again for each clock that runs."""
_RECENT = 8
"""Runs are met in the order of time, so only the last few can overlap a new one."""


def _with_values(now: Configuration, values: Mapping[str, Value]) -> Configuration:
    return replace(now, variables=(*(dict(now.variables) | dict(values)).items(),))


def _unlisted(run: PossibleStep) -> PossibleStep:
    """The run without its list of timeouts, which a step shows only from the end of its wait."""
    return run._replace(coverage=replace(run.coverage, timeouts=()))


def _merge_into(alike: list[PossibleStep], run: PossibleStep) -> PossibleStep | None:
    """Adds a run to some that end alike, as one with a run whose times overlap. None if not new."""
    for index in reversed(range(len(alike))[-_RECENT:]):
        known = alike[index]
        if (countdowns := hull(known.countdowns, run.countdowns)) is not None:
            if countdowns == known.countdowns and known.coverage.sure <= run.coverage.sure:
                return None
            alike[index] = known._replace(
                coverage=known.coverage | run.coverage, countdowns=countdowns
            )
            return alike[index]
    alike.append(run)
    return run


def _key(timer: Timer) -> tuple[str, str]:
    return timer.machine, timer.event


class TimedStepper:
    """Gives every way in which the machines can take a step that may wait."""

    def __init__(
        self, simulator: Simulator, tolerance: Tolerance | None, *, choosing: bool
    ) -> None:
        """With no `tolerance`, the waits are those of a test: all that is due fires in its step."""
        self._simulator, self._timing = simulator, simulator.test_model.timing
        self._is_exact, self._tolerance = tolerance is None, tolerance or EXACT
        self._choosing, self._awaited = choosing, cache(self._timer_of)

    def steps(self, position: Position, step: ExpectedStep) -> list[PossibleStep]:
        if position.now is None:
            starts = possible_steps(self._simulator, None, step.stimuli, {})
            return [self._counted(start, (), 0, 0) for start in starts]
        if (wait := self.wait_of(position, step)) is None:
            return []
        setting = Stimulus(step.stimuli[0].inputs)
        runs = [PossibleStep({}, StepResult(position.now, ()), StepCoverage(), position.countdowns)]
        if not step.is_timeout:
            runs = self._passing(runs, Stimulus(position.inputs), wait, step)
            runs = self._acting(map(_unlisted, runs), step.stimuli, wait)
        elif step.timers:
            runs = self._passing(self._acting(runs, [setting], 0), setting, wait, step)
            firing = partial(self._firing, inputs=setting, wait=wait, step=step, named=True)
            runs = [later for run in runs for later in firing(_unlisted(run))]
        else:
            runs = self._acting(runs, [setting], 0)
        return [
            run._replace(
                countdowns=(*(self._not_before(c.later(-wait), 0) for c in run.countdowns),)
            )
            for run in self._passing(runs, setting, wait, step._replace(timers=()))
            if not (self._is_exact and any(c.latest <= wait for c in run.countdowns))
        ]

    def wait_of(self, position: Position, step: ExpectedStep) -> Numeric | None:
        """A step's wait; or if none was recorded, until its timer is due. None if it never is."""
        if step.wait is not None or not step.timers:
            return step.wait or 0
        return self.until_due(position, step)

    def until_due(self, position: Position, step: ExpectedStep) -> Numeric | None:
        """The seconds until a timer that the step names is due; None if none is running."""
        waits = (
            countdown.latest + (timer.seconds or 0) - (countdown.timer.seconds or 0)
            for countdown in position.countdowns
            for timer in self._timing.from_now_on(countdown.timer)
            if _key(timer) in step.timers
        )
        return min(waits, default=None)

    def mistiming(self, position: Position, step: ExpectedStep) -> str | None:
        """How early or late a timer is, if the step would fit with that timer at another time."""
        if step.wait is None or position.now is None:
            return None
        wait, observe = step.wait, self._simulator.observe
        for countdown in position.countdowns:
            named = [t for t in self._timing.from_now_on(countdown.timer) if _key(t) in step.timers]
            timer = named[0] if named else countdown.timer
            due = countdown.later((timer.seconds or 0) - (countdown.timer.seconds or 0))
            off = wait - min(max(wait, due.earliest), due.latest)
            moved = (c.later(off) if c is countdown else c for c in position.countdowns)
            ends = (run.end for run in self.steps(position._replace(countdowns=(*moved,)), step))
            if off and any(not step.mismatch(observe(end), end.after) for end in ends):
                how = "early" if off < 0 else "late" if named else "late, or more"
                most = self._slack(timer)
                most = min(most, countdown.length * _HALF) if off < 0 else most
                allowed = f"--tolerance allows {show_duration(most)}"
                return f"`{timer.event}` comes {show_duration(max(off, -off))} {how}; {allowed}"
        return None

    def _slack(self, timer: Timer) -> Numeric:
        return self._tolerance.of(timer.seconds or 0)

    def _soonest(self, countdown: Countdown) -> Numeric:
        return countdown.earliest - min(self._slack(countdown.timer), countdown.length * _HALF)

    def _last(self, countdown: Countdown) -> Numeric:
        return countdown.latest + self._slack(countdown.timer)

    def _not_before(self, countdown: Countdown, time: Numeric) -> Countdown:
        """A countdown whose timer has not come by some time."""
        earliest = max(countdown.earliest, time - self._slack(countdown.timer))
        return countdown._replace(earliest=earliest)

    def _timer_of(self, now: Configuration, clock: str) -> Timer:
        stopped = dict.fromkeys(self._timing.clocks.names, DUE + 1)
        return self._simulator.due_timers(_with_values(now, stopped | {clock: DUE}))[0]

    # Moves within a step

    def _acting(
        self, runs: Iterable[PossibleStep], stimuli: Sequence[Stimulus], time: Numeric
    ) -> list[PossibleStep]:
        return [
            self._joined(run, self._counted(move, run.countdowns, time, time))
            for run in runs
            for move in self._moves(run, stimuli, time, ())
        ]

    def _moves(
        self,
        run: PossibleStep,
        stimuli: Sequence[Stimulus],
        time: Numeric,
        due: Sequence[Countdown],
    ) -> Iterator[PossibleStep]:
        """The outcomes of some stimuli. A clock that was set less than a tick ago looks so."""
        spend(_MOVE * (1 + len(run.countdowns)))
        tick, counts = self._timing.clocks.tick, dict[str, Value]()
        for countdown in run.countdowns:
            if countdown in due:
                counts[countdown.clock] = DUE
            elif countdown.latest - time > countdown.length - tick:
                counts[countdown.clock] = DUE + countdown.length / tick - _HALF
        now = _with_values(run.end.after, counts)
        return possible_steps(self._simulator, now, stimuli, run.guesses)

    def _counted(
        self,
        move: PossibleStep,
        countdowns: Iterable[Countdown],
        earliest: Numeric,
        latest: Numeric,
    ) -> PossibleStep:
        """A move that came between two times, with the countdowns that it keeps or starts."""
        now, old = move.end.after, {countdown.clock: countdown for countdown in countdowns}
        values, running = dict(now.variables), list[Countdown]()
        for clock in self._timing.clocks.names:
            if is_number(count := values[clock]) and count > DUE:
                length = (count - DUE) * self._timing.clocks.tick
                new = Countdown(clock, self._awaited(now, clock), earliest, latest, length)
                running.append(old[clock] if count % 1 else new.later(length))
        now = _with_values(now, {countdown.clock: DUE + _HALF for countdown in running})
        return move._replace(end=move.end._replace(after=now), countdowns=(*running,))

    def _joined(self, run: PossibleStep, move: PossibleStep) -> PossibleStep:
        """A run with one more move. Unless they are being chosen, unrecorded inputs may change."""
        end = move.end._replace(outputs=run.end.outputs + move.end.outputs)
        guesses = move.guesses if self._choosing else {}
        return PossibleStep(guesses, end, run.coverage + move.coverage, move.countdowns)

    def _passing(
        self, runs: Iterable[PossibleStep], inputs: Stimulus, wait: Numeric, step: ExpectedStep
    ) -> list[PossibleStep]:
        """The runs after any timers that can come within the wait, and all that have to."""
        known = defaultdict[object, list[PossibleStep]](list)
        pending, budget = deque(runs), limits.SETTLING
        while pending:
            run = pending.popleft()
            if not self._choosing and step.may_begin and not step.may_begin(run.end.outputs):
                continue
            if merged := _merge_into(known[(*run.guesses.items(),), self._seen(run, step)], run):
                if (budget := budget - 1 - len(run.end.outputs) // 100) < 0:
                    raise ResourcesExhausted("too many timeouts can come between two of its steps")
                pending += self._firing(merged, inputs, wait, step, named=False)
        ends = chain(*known.values())
        return [end for end in ends if all(self._last(c) >= wait for c in end.countdowns)]

    def _seen(self, run: PossibleStep, step: ExpectedStep) -> StepResult:
        """The end of a run, with its outputs only if they matter."""
        return run.end if self._choosing or step.may_begin else run.end._replace(outputs=())

    def _firing(
        self, run: PossibleStep, inputs: Stimulus, wait: Numeric, step: ExpectedStep, *, named: bool
    ) -> Iterator[PossibleStep]:
        """The runs in which one more timer comes: the `named` one as the wait ends, or another."""
        limit = min([wait, *map(self._last, run.countdowns)])
        for fired in (
            countdown for countdown in run.countdowns if self._soonest(countdown) <= limit
        ):
            is_named = _key(fired.timer) in step.timers
            first = wait if named else max(0, self._soonest(fired))
            tied = [countdown for countdown in run.countdowns if countdown.window == fired.window]
            for due in [tied] if self._is_exact or not tied[1:] else [[fired], tied]:
                for move in self._moves(run, [inputs], min(wait, fired.latest), due):
                    fires = any(isinstance(item, Taken) for item in move.coverage.sure)
                    if move.coverage.timeouts and (is_named if named else not (is_named and fires)):
                        move = self._shown(move, fired, wait, step, named=named)
                        move = self._restarted(move, run, fired, first, limit)
                        if self._seen(move, step) == StepResult(run.end.after, ()):
                            move = self._idling(move, run, fired, wait)
                        yield self._joined(run, move)

    def _restarted(
        self, move: PossibleStep, run: PossibleStep, fired: Countdown, first: Numeric, last: Numeric
    ) -> PossibleStep:
        """A timeout between two times, whose successor may also count from when it was due."""
        others = (self._not_before(countdown, first) for countdown in run.countdowns)
        move = self._counted(move, others, first, last)
        due = fired._replace(latest=min(fired.latest, last + self._slack(fired.timer)))

        def continued(new: Countdown) -> Countdown:
            follows = new.clock == fired.clock and self._timing.follows(new.timer, fired.timer)
            return new.hull(due.later(new.length)) if follows else new

        return move._replace(countdowns=(*map(continued, move.countdowns),))

    def _idling(
        self, move: PossibleStep, run: PossibleStep, fired: Countdown, wait: Numeric
    ) -> PossibleStep:
        """A period that changes nothing, with as many more as pass before anything else comes."""
        others = [countdown for countdown in move.countdowns if countdown.clock != fired.clock]
        ends = {countdown.clock: countdown.latest for countdown in run.countdowns}
        if not fired.timer.is_periodic or any(ends[c.clock] != c.latest for c in others):
            return move
        slack, period = self._slack(fired.timer), fired.length
        horizon = min([wait, *map(self._soonest, others)]) - period - 2 * slack

        def skipped(own: Countdown) -> Countdown:
            periods = max(0, (horizon - own.latest) // (period + slack))
            earliest, latest = own.earliest - periods * slack, own.latest + periods * slack
            own = own._replace(earliest=earliest, latest=latest).later(periods * period)
            return own._replace(earliest=max(own.earliest, own.latest - period - 2 * slack))

        return move._replace(
            countdowns=(*(c if c in others else skipped(c) for c in move.countdowns),)
        )

    def _shown(
        self,
        move: PossibleStep,
        fired: Countdown,
        wait: Numeric,
        step: ExpectedStep,
        *,
        named: bool,
    ) -> PossibleStep:
        """A timeout, without the claims about its time that the steps around it do not bear out."""
        slack = self._slack(fired.timer)
        is_on_time = fired.latest - slack <= wait <= fired.earliest + slack
        is_on_time |= named and fired.latest - fired.earliest <= slack
        unseen = 0 if fired.latest <= slack else fired.latest
        items = frozenset(
            item
            for item in self._timing.shown_after(unseen, move.coverage.sure)
            if not isinstance(item, TimedOut)
            or (step.wait is not None and (is_on_time or item.aspect in ("early", "restart")))
        )
        return move._replace(coverage=replace(move.coverage, sure=items))
