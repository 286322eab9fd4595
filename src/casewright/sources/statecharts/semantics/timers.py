"""The timers of some machines: their time triggers, and the events that they send with a delay."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from casewright.core.diagnostics import Log, Place
from casewright.core.expressions import Const
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.core.values import Numeric
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    Cancel,
    DelayedSend,
    Send,
    Stop,
    flattened,
    replaced_actions,
)
from casewright.sources.statecharts.action_language.durations import DurationReader
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart
from casewright.sources.statecharts.semantics.parsed_labels import ActionSite, place_of, vertex_of
from casewright.sources.statecharts.semantics.triggers import TimeTrigger, parse_trigger


@dataclass(frozen=True, slots=True)
class Timer:
    """A time trigger of one state, which starts when the state is entered; or a delayed send."""

    machine: str
    state: Vertex
    event: str
    seconds: Numeric | None
    """None if its duration is not known. Then it has no clock, and may come at any time."""
    is_periodic: bool
    place: Place
    send: DelayedSend | None = None
    """The action that starts it, if entering its state does not."""
    outlives_state: bool = False
    """Whether it may still run once its state is left, as a delayed send does unless cancelled."""
    may_block: bool = False
    """Whether its step may be blocked while its state has other timers, which have to run on."""


def timers_of(
    chart: Chart,
    events: Mapping[Transition, Sequence[str]],
    actions: Mapping[ActionSite, Sequence[Action]],
    durations: DurationReader,
    log: Log,
) -> list[Timer]:
    """One timer for each state and time trigger of a chart. SCXML has no such triggers."""
    timers: dict[tuple[Vertex, str], Timer] = {}
    deferred = (parse_trigger(text) for state in chart.vertices for text in state.defers)
    held = {trigger.duration for trigger in deferred if isinstance(trigger, TimeTrigger)}
    for transition in () if chart.drawing.ordered else chart.transitions:
        state, place = transition.source, transition.place
        for event in events[transition]:
            if isinstance(trigger := parse_trigger(event), TimeTrigger):
                length = durations.seconds(trigger.duration, trigger.default_unit)
                if trigger.is_periodic and length == 0:
                    log.error("value", f"`{event}` would fire for ever", place, "give it a period")
                if trigger.duration in held or not _counts_from_entry(trigger, state):
                    length = None
                timer = Timer(chart.name, state, event, length, trigger.is_periodic, place)
                timers.setdefault((state, event), timer)
    counts = Counter(state for state, _ in timers)
    for state, event in (key for key in timers if counts[key[0]] > 1):
        waiting = (
            transition for transition in chart.outgoing[state] if event in events[transition]
        )
        may_block = any(_may_block(transition, chart, actions) for transition in waiting)
        timers[state, event] = replace(timers[state, event], may_block=may_block)
    # An event cannot be both due at one time and free to come at any.
    free = {timer.event for timer in timers.values() if timer.seconds is None}
    return [replace(t, seconds=None) if t.event in free else t for t in timers.values()]


def _may_block(
    transition: Transition, chart: Chart, actions: Mapping[ActionSite, Sequence[Action]]
) -> bool:
    """Whether a transition may meet a closed choice, an overflow, a full queue or a `Stop`."""
    source, target = transition.source, transition.target
    sites: list[ActionSite] = [transition]
    if not transition.internal:
        entered = {target, *target.lineage} - {*source.lineage[1:]}
        if target.kind not in STATE_KINDS or not entered.isdisjoint(chart.regions):
            return True
        left = (v for v in chart.vertices if source in v.lineage or v in source.lineage)
        sites += [(target, "entry"), (target, "do"), *((state, "exit") for state in left)]
    return any(
        not isinstance(action.value, Const)
        if isinstance(action, Assign)
        else isinstance(action, Send | Stop)
        for site in sites
        for action in flattened(actions.get(site, ()))
    )


def _counts_from_entry(trigger: TimeTrigger, source: Vertex) -> bool:
    """Whether a trigger starts with a state. `after 5s in total` may start elsewhere."""
    own = re.escape(fold_lookalikes(source.name)) + "( #[0-9]+)?"
    return source.kind == "state" and (not trigger.state or bool(re.fullmatch(own, trigger.state)))


def timers_of_delayed_sends(
    actions: dict[ActionSite, tuple[Action, ...]],
    durations: DurationReader,
    from_outside: Collection[str],
) -> list[Timer]:
    """One timer for each state and delayed send. In `actions`, one that can have none stops.

    A step on an event does not tell where that came from. So an event that has a clock cannot
    also come at any time.
    """
    sends = [(a, s) for s in actions for a in flattened(actions[s]) if isinstance(a, DelayedSend)]
    seconds = {send: durations.seconds(send.delay) for send, _ in sends}
    timed = {(send.by, send.event) for send in seconds if seconds[send] is not None}
    timers: dict[DelayedSend, Timer] = {}
    for send, site in sends:
        why = ""
        if send.event in from_outside:
            why = "is declared to come from outside too"
        elif seconds[send] is None and (send.by, send.event) in timed:
            why = "has a known delay in one place, and not in another"
        if why:
            stop = Stop("unmodelled", f"the delayed `{send.event}` {why}; rename one of the two")
            actions[site] = replaced_actions(actions[site], {send: stop})
            continue
        state = vertex_of(site)
        is_cancelled = Cancel(send.id, send.by) in actions.get((state, "exit"), ())
        outlives = send in timers or site != (state, "entry") or not is_cancelled
        timers[send] = Timer(
            send.by, state, send.event, seconds[send], False, place_of(site), send, outlives
        )
    return [*timers.values()]
