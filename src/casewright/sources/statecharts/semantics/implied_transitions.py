"""Adds the transitions that labels imply and nobody draws.

A `do` activity may run again. A guard such as `[++n >= 3]` changes a variable even where it is
false. And a guard can have no value, which must stop a run and not pass for false.
"""

from collections.abc import Callable, Mapping, Sequence, Set

from casewright.core import expressions as exp
from casewright.core.expressions import TRUE, Expr, Not
from casewright.model.statecharts.diagrams import Label, Transition, Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    Send,
    Stop,
    expressions_in,
    flattened,
)
from casewright.sources.statecharts.action_language.side_effects import PureExpression
from casewright.sources.statecharts.semantics.charts import Chart, is_else
from casewright.sources.statecharts.semantics.parsed_labels import ActionSite, ParsedLabels
from casewright.sources.statecharts.semantics.step_sites import are_compatible


def repetition_of(state: Vertex) -> str:
    """The event on which the `do` activity of a state runs once more."""
    return f"do in {state.name}"


def _variables_in(actions: Sequence[Action]) -> set[str]:
    """The variables that some actions read or assign."""
    assigned = (action.variable for action in flattened(actions) if isinstance(action, Assign))
    return {*assigned, *exp.names_in(*expressions_in(actions))}


class ImpliedTransitions:
    """Adds transitions to a chart, with their events, guards and actions."""

    def __init__(
        self,
        chart: Chart,
        labels: ParsedLabels,
        actions: dict[ActionSite, tuple[Action, ...]],
        guards: dict[Transition, Expr],
    ) -> None:
        self._chart, self._labels, self._actions, self._guards = chart, labels, actions, guards

    def add_all(
        self, written: Mapping[Transition, PureExpression], is_tried: Callable[[Transition], Expr]
    ) -> None:
        """`is_tried` gives the condition under which the guard of a transition is read at all."""
        for transition in [*self._chart.transitions]:
            guard = written[transition]
            if guard.effects:
                self._add_effects(transition, guard)
            for condition, stop in guard.requirements:
                if condition == exp.FALSE:
                    self._stop(transition, stop)
                else:
                    fails = exp.conjunction(is_tried(transition), Not(condition))
                    self._add_beside(transition, fails, (stop,))
        for state in (vertex for vertex in self._chart.vertices if vertex.kind == "state"):
            activity = self._actions.get((state, "do"), ())
            if any(isinstance(action, Assign | Send | If) for action in activity):
                label = Label((repetition_of(state),))
                again = Transition(state, state, label, state.place, internal=True, drawn=False)
                self._add(again, label.triggers, TRUE, activity, len(self._chart.outgoing[state]))

    def _stop(self, transition: Transition, stop: Stop) -> None:
        """Makes the transition block wherever its guard is read. Its messages stay internal."""
        self._guards[transition] = TRUE
        self._set_actions(transition, (stop, *self._actions.get(transition, ())))

    def _set_actions(self, transition: Transition, actions: tuple[Action, ...]) -> None:
        self._actions[transition], self._labels.owners[transition] = actions, self._chart

    def _add_effects(self, transition: Transition, guard: PureExpression) -> None:
        """Runs a guard's changes whichever way it goes, or stops if their time matters."""
        others = [
            t for t in self._chart.outgoing[transition.source] if self._competes(t, transition)
        ]
        if not self._is_unambiguous(transition, others, _variables_in(guard.effects)):
            why = f"the guard of `{transition}` changes a variable at a time that matters"
            self._stop(
                transition, Stop("unmodelled", f"{why}; change it in an action before a choice")
            )
            return
        for taken in (transition, *others):
            self._set_actions(taken, guard.effects + self._actions.get(taken, ()))
        if not others and transition.source.kind == "state":
            self._add_beside(transition, Not(guard.value), guard.effects)

    def _competes(self, other: Transition, transition: Transition) -> bool:
        events, its_events = self._labels.events[transition], self._labels.events[other]
        is_same = not {*events}.isdisjoint(its_events) if events else not its_events
        return other is not transition and other.drawn and is_same

    def _is_unambiguous(
        self, transition: Transition, others: list[Transition], touched: Set[str]
    ) -> bool:
        """Whether the guard is read exactly once in a step, and nothing else sees when."""
        chart, source, events = self._chart, transition.source, self._labels.events
        is_read_once = source.kind == "choice" or (source.kind == "state" and events[transition])
        if not is_read_once or any(
            t.target.kind in ("junction", "join") for t in (transition, *others)
        ):
            return False
        if not all(
            events[t] == events[transition] and (is_else(t) or self._is_default(t)) for t in others
        ):
            return False
        for state in (v for v in chart.vertices if v.kind == "state" and are_compatible(v, source)):
            seen = _variables_in(self._actions.get((state, "exit"), ()))
            rivals = (t for t in chart.outgoing[state] if self._competes(t, transition))
            for rival in rivals if events[transition] and source not in state.lineage else ():
                if state not in source.lineage:  # It is in another region, and can fire too.
                    seen |= _variables_in(self._actions.get(rival, ()))
                    seen.update(exp.names_in(self._guards[rival]))
                elif not others:  # It is further out, and fires if the guard is false.
                    return False
            if not seen.isdisjoint(touched):
                return False
        return True

    def _is_default(self, branch: Transition) -> bool:
        return branch.source.kind == "choice" and not branch.label.guard

    def _add_beside(self, transition: Transition, guard: Expr, actions: tuple[Action, ...]) -> None:
        """Adds a transition on the same triggers, which stays in its state if it starts in one."""
        source, label = transition.source, Label(transition.label.triggers)
        is_internal = source.kind == "state"
        target = source if is_internal else transition.target
        twin = Transition(
            source, target, label, transition.place, internal=is_internal, drawn=False
        )
        position = self._chart.outgoing[source].index(transition) + 1
        self._add(twin, self._labels.events[transition], guard, actions, position)
        if transition in self._chart.initial_transitions.get(source.region, ()):
            self._chart.initial_transitions[source.region].append(twin)

    def _add(
        self,
        transition: Transition,
        events: tuple[str, ...],
        guard: Expr,
        actions: tuple[Action, ...],
        position: int,
    ) -> None:
        chart = self._chart
        if transition.source.kind in ("fork", "join"):  # The transition into it has their guards.
            return
        chart.transitions.append(transition)
        chart.outgoing[transition.source].insert(position, transition)
        self._labels.events[transition], self._guards[transition] = events, guard
        self._set_actions(transition, actions)
        for event in events:
            self._labels.listeners[event][chart.name] = None
