"""Puts into words why no test sequence can meet an obligation."""

from casewright.core.formulas import ALWAYS
from casewright.core.values import listed, show_value
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.goals import Goal
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.runtime.deadline import Deadline
from casewright.sources.statecharts.lint.structure import StaticReachability
from casewright.sources.statecharts.semantics.charts import STATE_KINDS
from casewright.sources.statecharts.sequences import coverage_items as items
from casewright.sources.statecharts.sequences.guard_context import GuardContext
from casewright.sources.statecharts.sequences.reachability import Reachability
from casewright.sources.statecharts.sequences.structural_criteria import state_phrase

_NEEDS_UNSTABLE_STIMULUS = (
    "it needs an input to change, or an event to come, before the machines are stable; "
    "no step of a test can arrange that"
)
_UNTIMELY: dict[items.Aspect, str] = {
    "again": "no run takes it after the first period",
    "restart": "no run takes it after a self-transition that came once time had passed",
    "inner": "no run takes it after such a transition that came once time had passed",
}


def _entered_by(vertex: Vertex) -> Vertex:
    """The composite state of an initial pseudostate; and any other vertex itself."""
    return vertex.parent if vertex.kind == "initial" and vertex.parent else vertex


class Infeasibility:
    """Words the reasons why no run meets an obligation."""

    def __init__(self, reach: Reachability) -> None:
        self.reach, self._states = reach, reach.target_states
        charts = reach.symbolic.test_model.charts.values()
        reachable = (StaticReachability(chart).vertices for chart in charts)
        self._connected = {vertex for vertices in reachable for vertex in vertices}

    def of_item(self, item: items.Structural) -> str | None:
        """Why the item is infeasible; None if it can be met, or if that is not known."""
        reach = self.reach
        vertex = part if isinstance(part := items.element_of(item), Vertex) else part.source
        if (states := self._states.of(item)) & reach.seen:
            return None
        if reach.incompleteness:
            return self._disconnected(vertex)
        if states & reach.unconstrained:
            return _NEEDS_UNSTABLE_STIMULUS
        return self._unreached(vertex) or self._cause(item)

    def _disconnected(self, vertex: Vertex) -> str | None:
        if vertex in self._connected:
            return None
        if (state := _entered_by(vertex)) in self._connected:
            return f"every transition into {state_phrase(state)} goes past its initial state"
        return f"no transition from the start leads to {state_phrase(state)}"

    def _unreached(self, vertex: Vertex) -> str | None:
        if reason := self._disconnected(vertex):
            return reason
        state, anyhow = _entered_by(vertex), self.reach.unconstrained
        is_dead = state.kind in STATE_KINDS and not self._states.of(items.Visited(state)) & anyhow
        return f"no run reaches {state_phrase(state)}" if is_dead else None

    def _cause(self, item: items.Structural) -> str:
        match item:
            case items.Visited():
                return "no run reaches it"
            case items.Ignored(_, event):
                return f"there, `{event}` cannot arrive, or always fires a transition"
            case items.TakenInTurn(first, second):
                return self._untaken(first) or self._untaken(second) or "no run takes them in turn"
            case items.Taken(transition, event):
                return self._untaken(transition, event) or f"`{event}` never fires it"
            case items.TimedOut(transition, timer, aspect):
                taken = items.Taken(transition, timer.event)
                if not self._states.of(taken) & self.reach.unconstrained:
                    return self._cause(taken)
                reason = _UNTIMELY.get(aspect, "no run takes it on that timer")
                is_loop = self.reach.symbolic.test_model.may_pass_unseen(transition)
                return reason + ", so that a test could see it" * is_loop

    def _starved(self, transition: Transition, event: str | None) -> str | None:
        """The reason, if the triggers are timers that never become due."""
        symbolic, model = self.reach.symbolic, self.reach.symbolic.test_model
        machine, clocks = model.owners[transition.source].name, model.timing.clocks
        events = [event] if event else model.system.events[transition]
        for name in events:
            if not (timers := model.timing.timers_of(machine, transition, name)):
                return None
            is_due = clocks.events[machine, name] if timers[0].send else clocks.due[timers[0]]
            if (symbolic.encoding.truth(is_due) & self.reach.unconstrained.internal).satisfiable():
                return None
        names = listed([f"`{name}`" for name in events])
        return names and f"{names} is starved: no run lets its timer run until it is due"

    def _untaken(self, transition: Transition, event: str | None = None) -> str | None:
        anyhow = self.reach.unconstrained
        if self._states.of(items.Taken(transition)) & anyhow:
            return self._starved(transition, event)
        if reason := self._unreached(transition.source) or self._starved(transition, event):
            return reason
        if not self._states.guard_read(transition) & anyhow:
            cause = "its event does not come there, or another transition wins"
            return f"no run tries `{transition}`: {cause}"
        if not self._states.guard_read(transition, enabled=True) & anyhow:
            return f"in no run is the guard of `{transition}` true when it is read"
        return f"wherever `{transition}` is enabled, its step is blocked or does not need it"

    def of_goal(
        self, transition: Transition, goal: Goal, proof: Infeasible, space: SearchSpace
    ) -> str:
        """Why a goal of a guard is infeasible, given the proof that it is."""
        reach, guard = self.reach, space.structure
        guard_states = self._states.guard_states(transition, guard)
        if not reach.incompleteness:
            deadline = Deadline(space.deadline.seconds)
            context = GuardContext(guard, guard_states, reach.unconstrained, deadline, whole=True)
            if isinstance(SearchSpace(guard, deadline, context=context).find(goal.query), tuple):
                return _NEEDS_UNSTABLE_STIMULUS
            if not guard_states.where(ALWAYS) & reach.unconstrained:
                return self._untaken(transition) or goal.structural_reason
        if proof.conflicts is None:
            return "every combination of the conditions that a run has was tried"
        reasons = []
        for conflict in proof.conflicts:
            values = [f"`{guard.names[i]}` {show_value(v)}" for i, v in conflict.cube.literals()]
            reasons.append(f"no step reads the guard with {listed(values)}")
        return "; ".join(reasons) or goal.structural_reason
