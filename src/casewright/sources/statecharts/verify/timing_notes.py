"""The notes that say what a verdict assumes about time."""

from casewright.core.units.durations import show_duration
from casewright.core.values import listed
from casewright.model.statecharts.verdicts import Trace
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.verify.properties import Property


def timing_notes(system: System, prop: Property, trace: Trace | None) -> list[str]:
    """The notes on a verdict. `trace` is None if it is about all runs, whatever their timing."""
    notes, timers = [], system.clocks.timers
    if trace is not None:
        free = (timer for timer in timers if timer.seconds is None)
        met = (t for t in free if prop.is_branching or _depends_on(trace, t, system))
        if events := [*dict.fromkeys(f"`{timer.event}`" for timer in met)]:
            notes.append(
                f"it depends on {listed(events)}, which may come at any time or never, since no "
                "duration is known; give one, as in after(200ms) or const DELAY = 200ms"
            )
    if prop.is_branching and system.clocks.names[1:]:  # With one clock, ticks change nothing.
        notes.append(f"it assumes that time passes in ticks of {show_duration(system.clocks.tick)}")
    return notes


def _depends_on(trace: Trace, timer: Timer, system: System) -> bool:
    """Whether the timer fires in the run, or its state stays active while time may pass."""
    if timer.send:  # It outlives its state.
        return not trace.steps or any(s.event == timer.event or s.wait for s in trace.steps)
    drawn, is_active = system.charts[timer.machine].drawn_vertex.get(timer.state), False
    for index, step in enumerate(trace.steps):
        is_in_loop = trace.loop is not None and index >= trace.loop
        has_fired = (step.machine, step.event) == (timer.machine, timer.event)
        if is_active and (has_fired or step.wait or is_in_loop):
            return True
        if timer.machine in step.states:
            is_active = drawn in step.active
    return not trace.steps
