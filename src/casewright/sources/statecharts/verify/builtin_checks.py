"""The checks that need no property: deadlock, livelock, overflow, races, and unreached parts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from casewright.core.expressions import Expr
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import StateVariable, Stop, flattened
from casewright.model.statecharts.verdicts import Trace
from casewright.runtime.deadline import StageTimer
from casewright.solve.bdd import ResourcesExhausted, StateSet
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.lint.structure import StaticReachability
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.parsed_labels import place_of
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.verify.guessed_bounds import blocking_states, incompleteness
from casewright.sources.statecharts.verify.step_rules import StepBound, both
from casewright.sources.statecharts.verify.stuck_machines import stuck_states
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel
from casewright.sources.statecharts.verify.timer_races import Race, RaceFinder

_BRANCHES = ("choice", "junction")
_END = re.compile(r"(?i)end(ed)?|done|final|finish(ed)?|halt(ed)?|terminated|completed?|exit")
_OUTCOME = re.compile(
    r"(?i)stopped|closed|cancell?ed|aborted|failed|failure|succeeded|success|rejected|expired"
    r"|deleted|destroyed|archived"
)
"""The name of an end in a life cycle that runs once, though of a trap in a machine that goes on."""


def undecided(reason: str, system: System) -> Finding:
    """The finding that some runs were not checked. If a `Stop` is the reason, it has its place."""
    stop, first = Stop("unmodelled", reason), next(iter(system.charts.values()))
    sites = (site for site, actions in system.actions.items() if stop in flattened(actions))
    if site := next(sites, None):
        message = "runs are not checked beyond this point"
        return finding("undecided", system.owners[site].name, message, place_of(site), reason)
    message = "the runs of the machines were not all checked"
    return finding("undecided", first.name, message, first.drawing.place, reason)


def halted_states(model: SymbolicModel) -> StateSet:
    """The reachable states from which no transition can ever fire again."""
    firing = model.space.any(model.enabled(rule) for rule in model.relations if rule.takes)
    firing |= model.after_some_wait(firing)  # This spares most searches their waits.
    # A step that overflows is a finding of its own, and no deadlock as well.
    firing |= model.space.any(blocking_states(model, "overflow", "undefined").values())
    return model.reachable & ~model.until(model.reachable, firing & model.reachable)


class BuiltinChecks:
    def __init__(
        self,
        model: SymbolicModel,
        system: System,
        reduced: ReducedSystem,
        trace: Callable[[StateSet], Trace],
        clock: StageTimer,
        *,
        others_go_on: bool = False,
    ) -> None:
        """With `others_go_on`, the system is a part, beside which another never comes to a halt."""
        self._clock, self._others_go_on = clock, others_go_on
        self._model, self._system, self._reduced, self._trace = model, system, reduced, trace
        variables = system.variables.all.values()
        self._exact = all(variable.declared for variable in variables)

    def overflows(self) -> Iterator[Finding]:
        blocked = blocking_states(self._model, "overflow", "undefined")
        return (self._blocked(*key, states) for key, states in blocked.items())

    def all(self) -> Iterator[Finding]:
        """Every finding. Those with no trace come last, if no guessed range cut the runs short."""
        blocked = blocking_states(self._model, "overflow", "undefined", "queue")
        yield from (self._blocked(*key, states) for key, states in blocked.items())
        yield from self._discarded()
        if reason := incompleteness(self._model, self._system):
            known = self._system.variables.all
            if not any(b.code == "overflow" and not known[b.name].declared for _, b in blocked):
                # An overflow of a guessed range has said it already.
                raise ResourcesExhausted(reason)
            return
        yield from [deadlock] if (deadlock := self.deadlock()) else self._stuck_machines()
        reachable, is_reached, taken = self._model.reachable, self._model.is_reached, self._taken()
        settling = self._model.until(reachable, self._model.stable & reachable)
        busy = reachable & ~settling
        yield from self.livelocks(busy | self._model.timelocked)
        has_livelock = is_reached(busy)
        for chart in self._system.charts.values():
            targets = (transition.target for transition in chart.transitions if transition in taken)
            passed = {vertex for target in targets for vertex in target.lineage}
            states = (vertex for vertex in chart.vertices if vertex.kind == "state")
            seen = {s for s in states if s in passed or is_reached(self._active(s) & reachable)}
            sources = seen | {vertex for vertex in passed if vertex.kind in _BRANCHES}
            lost = self._unreached(chart, seen)
            if has_livelock:  # What a livelock starves is a part of that finding.
                sources -= {s for s in seen if not is_reached(self._active(s) & settling)}
                lost = [s for s in lost if any(t.source in sources for t in chart.incoming[s])]
            for state in lost:
                message, fix = f"no run reaches `{state.name}`", "mend the guards on the way"
                yield finding("unreachable", chart.name, message, state.place, fix)
            overtaken = [*self._never_due(chart, sources)]
            yield from (self._dead_timeout(timer) for timer in overtaken)
            yield from _untaken(chart, taken | self._waiting_for(overtaken), sources)
        yield from self._races()

    def _races(self) -> Iterator[Finding]:
        if self._model.is_exact:
            yield from map(self._race, RaceFinder(self._model, self._system, self._reduced).races())
        else:
            name, chart = next(iter(self._system.charts.items()))
            message = "races are not looked for, since too many timers run side by side"
            yield finding("skipped", name, message, chart.drawing.place, "raise --time-limit")

    def _never_due(self, chart: Chart, reached: set[Vertex]) -> Iterator[Timer]:
        for timer, is_due in self._system.clocks.due.items():
            if timer.machine == chart.name and timer.state in reached and not timer.send:
                states = self._model.encoding.truth(is_due) & self._model.reachable
                yield from [] if self._model.is_reached(states) else [timer]

    def _waiting_for(self, timers: Sequence[Timer]) -> set[Transition]:
        """The transitions that have no trigger but these timers."""
        charts, events = self._system.charts, self._system.events
        pairs = {(timer.state, timer.event) for timer in timers}
        leaving = (t for timer in timers for t in charts[timer.machine].outgoing[timer.state])
        return {t for t in leaving if events[t] and pairs >= {(t.source, e) for e in events[t]}}

    def _dead_timeout(self, timer: Timer) -> Finding:
        state = timer.state.name
        message = f"the timeout `{timer.event}` can never fire: "
        message += f"`{state}` is always left, or entered again, before it is due"
        fix = "shorten it, move it to a state around, or make a self-transition internal"
        return finding("dead", timer.machine, message, timer.place, fix)

    def _race(self, race: Race) -> Finding:
        (first, second), (one, other) = race.timeouts, race.outcomes
        owner = f" of {first.machine}" * (first.machine != second.machine)
        message = f"`{first.event}`{owner} and `{second.event}` can be due at the same instant. "
        message += f"If the former comes first, {one.contrast(other)}; "
        message += f"otherwise {other.contrast(one)}"
        fix = "change a duration, or guard one of them"
        fault = self._traced("race", second.machine, message, fix, race.state)
        timers = (t for t in self._system.clocks.timers if (t.machine, t.event) == second)
        active = (t for t in timers if (self._active(t.state) & race.state).satisfiable())
        return replace(fault, place=next((timer.place for timer in active), fault.place))

    def broken_invariant(self, chart: Chart, state: Vertex, invariant: Expr) -> Iterator[Finding]:
        """The finding, if any, that a state can be active while its invariant is false."""
        states = (
            self._model.reachable & self._active(state) & ~self._model.encoding.truth(invariant)
        )
        if self._model.is_reached(states):
            message = f"`{state.name}` can be active while `{state.invariant}` is false"
            fix = "mend the transitions into it, or its invariant"
            fault = self._traced("invariant", chart.name, message, fix, states, certain=True)
            yield replace(fault, place=state.place)

    def _traced(
        self,
        code: str,
        machine: str,
        message: str,
        fix: str,
        states: StateSet,
        *,
        certain: bool = False,
    ) -> Finding:
        place = self._system.charts[machine].drawing.place
        certain = certain and self._exact and not incompleteness(self._model, self._system)
        untraced = finding(code, machine, message, place, fix, certain=certain)
        if (trace := self._trace(states)).steps:
            return replace(untraced, trace=trace)
        return replace(untraced, message=f"{message}; the run is too long to show")

    def _blocked(self, machine: str, bound: StepBound, states: StateSet) -> Finding:
        if bound.code == "queue":
            message = f"it can have to wait, because the queue of {bound.name} is full"
            fix = f"queue {bound.name} {self._system.queues[bound.name] + 1}"
            return self._traced("full", machine, message, fix, states)
        if bound.code == "undefined":
            message = f"a step can have undefined behaviour: {bound.name}"
            return self._traced(
                "undefined-behaviour", machine, message, "guard it", states, certain=True
            )
        variable = self._system.variables.all[bound.name]
        message = f"a step can leave `{variable.name}` with no value in {variable.type}"
        if variable.declared:
            fix = "guard the step, or widen the range"
            return self._traced("overflow", machine, message, fix, states, certain=True)
        message += ", which is only assumed; runs past that are not checked"
        fix = f"var {variable.name} : LOW..HIGH"
        return self._traced("overflow", machine, message, fix, states)

    def _discarded(self) -> Iterator[Finding]:
        model = self._model
        for rule in (rule for rule in model.relations if rule.discards):
            if model.is_reached(states := model.enabled(rule) & model.reachable):
                message = f"`{rule.event}` can be sent to it in a state that discards it"
                fix = f"STATE : {rule.event} / defer"
                yield self._traced("discarded", rule.machine or "", message, fix, states)

    def _active(self, state: Vertex) -> StateSet:
        return self._model.encoding.truth(self._reduced.active(state))

    def deadlock(self) -> Finding | None:
        """The finding, if any, that all the machines can come to a halt before they have ended."""
        model, space, charts = self._model, self._model.space, self._system.charts
        dead = space.false if self._others_go_on else halted_states(model)
        for name, chart in charts.items() if model.is_reached(dead) else ():
            stuck = dead & self._waiting(chart)
            running = model.encoding.truth(self._reduced.running(chart))
            running &= ~space.any(self._active(v) for v in chart.vertices if _is_end(v, chart))
            states = stuck if model.is_reached(stuck) else dead & running
            if model.is_reached(states):
                message = "no transition can ever fire again, "
                message += "and this machine is not in a final state"
                fix = "draw a way on, or a transition to [*]"
                if awaited := self._awaited(states):
                    message = f"it waits for ever, unless something else changes `{awaited.name}`"
                    fix = awaited.as_input().declaration
                return self._traced("deadlock", name, message, fix, states, certain=states == stuck)
        return None

    def _awaited(self, states: StateSet) -> StateVariable | None:
        """The variable, if in all these states a guard waits for other code to change one."""
        variables = self._system.variables
        for transition, name in variables.awaited.items():
            is_open = transition.source.kind == "state" and name in variables.all
            if is_open and not self._model.is_reached(states & ~self._active(transition.source)):
                return variables.all[name]
        return None

    def livelocks(self, busy: StateSet) -> Iterator[Finding]:
        timers = (g for g in self._model.external if self._model.rules.is_timeout(g.rules[0]))
        for group in (*self._model.internal, *timers):
            if self._model.is_reached(states := busy & group.enabled):
                message = "the machines can come to step for ever, and never be stable again"
                fix = f"give a transition of the loop a {'duration' if group.event else 'trigger'}"
                yield self._traced("livelock", group.machine, message, fix, states)
                break

    def _stuck_machines(self) -> Iterator[Finding]:
        """Findings for machines that can never fire again while others, if only blinking, go on.

        This is a stage of its own, so that many machines leave the other checks their time.
        """
        charts = self._system.charts
        if len(charts) == 1 and not self._others_go_on:
            return
        waiting = {name: self._waiting(chart) for name, chart in charts.items()}
        message = "it can never take a transition again, though its state has a way out"
        self._model.space.deadline = self._clock.restart()
        try:
            for name, states in stuck_states(self._model, waiting):
                yield self._traced("stuck", name, message, "see what it waits for", states)
        except ResourcesExhausted as error:
            message = "whether a machine can be stuck while others go on was not settled"
            first = next(iter(charts.values()))
            yield finding("undecided", first.name, message, first.drawing.place, str(error))
        self._model.space.deadline = self._clock.restart()

    def _waiting(self, chart: Chart) -> StateSet:
        """The states in which the machine is in a state that has an outgoing transition."""
        states = (v for v in chart.vertices if v.kind == "state" and chart.outgoing[v])
        return self._model.space.any(map(self._active, states))

    def _taken(self) -> set[Transition]:
        model, taken = self._model, set[Transition]()
        for rule in (model.rules.start, *model.relations):
            model.space.check_deadline()
            states = model.space.true if rule is model.rules.start else model.reachable
            for transition, when in (pair for pair in rule.takes if pair[0] not in taken):
                starts = model.encoding.possible(both(when, rule.guard)) & states
                if starts.satisfiable() if rule is model.rules.start else model.is_reached(starts):
                    taken.add(transition)
        return taken

    def _unreached(self, chart: Chart, seen: set[Vertex]) -> list[Vertex]:
        """The outermost states that no run reaches, though transitions lead to them."""
        connected = StaticReachability(chart).vertices
        drawn_seen = {chart.drawn_vertex.get(vertex) for vertex in seen}
        return [
            state
            for state, drawn in chart.drawn_vertex.items()
            if state.kind == "state" and state in connected and drawn not in drawn_seen
            if not state.parent or state.parent in seen
        ]


def _is_end(state: Vertex, chart: Chart) -> bool:
    """Whether a state has no way out, and a name that says that it is meant to have none."""
    is_alone = all(not chart.regions[outer.parent][1:] for outer in state.lineage)
    has_way_out = any(chart.outgoing[outer] for outer in state.lineage)
    if state.kind != "state" or has_way_out or not is_alone:
        return False
    return bool(
        _END.fullmatch(state.name) or (_OUTCOME.fullmatch(state.name) and _runs_once(chart))
    )


def _runs_once(chart: Chart) -> bool:
    """Whether no transition leads back to a state in which a region starts."""
    firsts = (start.target for starts in chart.initial_transitions.values() for start in starts)
    entries = (transition for first in firsts for transition in chart.incoming[first])
    return all(t.source.kind == "initial" or t.source is t.target for t in entries)


def _untaken(chart: Chart, taken: set[Transition], reached: set[Vertex]) -> Iterator[Finding]:
    used = {*map(chart.drawn_transition.get, taken.intersection(chart.transitions))}
    for transition, drawn in chart.drawn_transition.items():
        if transition.source in reached and transition.drawn and drawn not in used:
            why = "its guard is false, its event does not come, or another transition wins"
            fix = "mend it, or delete it"
            if transition.label.triggers and (first := _immediate_exit(transition.source, chart)):
                why, fix = f"`{first}` has no trigger, so it is taken first", "give that a trigger"
            message = f"no run takes `{transition}`: {why}"
            yield finding("dead", chart.name, message, transition.place, fix)


def _immediate_exit(state: Vertex, chart: Chart) -> Transition | None:
    """The transition that leaves a simple state as soon as it is entered, if one does."""
    exits = chart.outgoing[state] if state.kind == "state" and state not in chart.regions else ()
    bare = (t for t in exits if not (t.label.triggers or t.label.guard or t.internal))
    return next((transition for transition in bare if transition.target.kind != "join"), None)
