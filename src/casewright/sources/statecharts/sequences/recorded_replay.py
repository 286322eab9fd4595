"""Replays a recorded sequence: as it was, to score it, or as a correct test, to keep it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.core import limits
from casewright.core.diagnostics import Place, refusal
from casewright.core.values import Numeric
from casewright.solve.bdd import RESOURCE_ERRORS, ResourcesExhausted, exhaustion_reason
from casewright.sources.statecharts.sequences.expected_steps import ExpectedStep
from casewright.sources.statecharts.sequences.recorded_sequences import RecordedTest
from casewright.sources.statecharts.sequences.recorded_steps import steps_to_replay
from casewright.sources.statecharts.sequences.sequence_replay import Replayer, SequenceReplay
from casewright.sources.statecharts.sequences.simulator import Simulator, Stimulus
from casewright.sources.statecharts.sequences.tolerances import EXACT, Tolerance


class RecordedReplay(NamedTuple):
    replay: SequenceReplay
    departure: tuple[str, Place] | None
    """How and where the recording leaves the model, if it does."""
    origins: Sequence[Place]
    """For each step of a kept sequence, its row; or the file alone, if the step was added."""


def replay_recording(
    recording: RecordedTest, simulator: Simulator, tolerance: Tolerance, *, scored: bool
) -> RecordedReplay:
    """A scored recording counts up to where it leaves the model, and a kept one is corrected."""
    written, script = zip(*steps_to_replay(recording, simulator.test_model), strict=True)
    places, rows = [step.place for step in written], list[int | None]()
    try:
        _require_start(recording, script[0], simulator)
        replay = kept = _as_recorded(recording, script, simulator, tolerance)
        if not scored:
            replayer = Replayer(simulator, choosing=True)
            kept = replayer.replay(_as_test(script, replayer, rows))
    except RESOURCE_ERRORS as error:
        message = f"{recording.id} cannot be followed: {exhaustion_reason(error)}"
        raise refusal("too-large", message, recording.place) from None
    added, first = Place(recording.place.file), len(written) - len(recording.steps)
    origins = [added if row is None else places[row] for row in rows[first:]]
    if not replay.departure:
        return RecordedReplay(kept, None, origins)
    index = len(replay.steps)
    step = f"step {index}" + (f" (`{script[index].event}`)" if script[index].event else "")
    message = f"{recording.id} leaves the model at {step}: {replay.departure}"
    return RecordedReplay(kept, (message, places[index]), origins)


def _require_start(recording: RecordedTest, start: ExpectedStep, simulator: Simulator) -> None:
    """Refuses a log that does not tell when the machines started, if a timer started with them."""
    if recording.has_timestamps and recording.steps[0].wait is None:
        replayer = Replayer(simulator, choosing=False)
        replayer.replay([start])
        for countdown in replayer.position.countdowns:
            message = f"{recording.id} does not say when `{countdown.timer.event}` started"
            hint = "begin with a row that has the event (start), and its time"
            raise refusal("ambiguous", message, recording.place, hint)


def _as_recorded(
    recording: RecordedTest,
    script: Sequence[ExpectedStep],
    simulator: Simulator,
    tolerance: Tolerance,
) -> SequenceReplay:
    """Timestamps were measured. Waits are taken to be those of a test, unless they do not fit."""
    is_timed = bool(simulator.system.clocks.names)
    if not (is_timed and recording.has_timestamps):
        exact = Replayer(simulator, choosing=False).replay(script)
        if not (is_timed and exact.departure):
            return exact
    allowed = tolerance if any(step.wait for step in script) else EXACT
    return Replayer(simulator, choosing=False, tolerance=allowed).replay(script)


def _as_test(
    script: Sequence[ExpectedStep], replayer: Replayer, rows: list[int | None]
) -> Iterator[ExpectedStep]:
    """The steps, with each timeout as a step of its own, just when it is due.

    Each has to be replayed before the next is asked for. `rows` gets the index of its origin.
    """
    for row, step in enumerate(script):
        due = replayer.stepper.until_due(replayer.position, step)
        if step.timers and due is None and not step.wait:
            continue  # Its timer has fired beside another, or cannot fire at all.
        left: Numeric = (step.wait or 0) if due is None else due
        inputs = step.stimuli[0].inputs if step.is_timeout else replayer.position.inputs
        while countdowns := replayer.position.countdowns:
            wait = min(countdown.latest for countdown in countdowns)
            if wait > left or (wait == left and (step.is_timeout or not step.event)):
                break
            if len(rows) > len(script) + limits.RUN_STEPS:
                raise ResourcesExhausted(f"it passes more than {limits.RUN_STEPS:,} timeouts")
            rows.append(None)
            yield ExpectedStep(None, [Stimulus(inputs)], lambda *_: None, wait, is_timeout=True)
            due = replayer.stepper.until_due(replayer.position, step)
            left = left - wait if due is None else due
        rows.append(row)
        if any(countdown.latest == left for countdown in replayer.position.countdowns):
            yield step._replace(wait=left, is_timeout=True)
        elif step.is_timeout:
            yield step._replace(event=None, wait=left, is_timeout=False, timers=())
        else:
            yield step._replace(wait=left)
