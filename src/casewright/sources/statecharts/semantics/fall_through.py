"""Lets the event of an internal transition go on to the later transitions, as in StateSmith.

Such a transition is led to a choice that leaves every state active. The branches of that choice
copy the later transitions, so their guards are read after the action and in the same step.
"""

from dataclasses import replace

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.model.statecharts.diagrams import Label, Region, Transition, Vertex
from casewright.sources.statecharts.semantics.charts import Chart

_NEVER_CONSUMED = "do"
"""The event that goes on to the enclosing states even after an internal transition."""


def continue_after_internal_transitions(chart: Chart) -> None:
    """Rewrites a chart in which each transition has one trigger."""
    chains = _Chains(chart)
    for (state, event), rivals in chains.rivals.items():
        tried = (
            rival for outer in state.lineage for rival in chains.rivals.get((outer, event), ())
        )
        if sum(rival.internal for rival in tried) > (most := limits.CHAINED_BEHAVIOURS):
            message = f"{state.name} has more than {most} behaviours on {event}"
            raise refusal("too-large", message, rivals[0].place, "merge some, with if and else")
    for (state, event), rivals in chains.rivals.items():
        for index, rival in enumerate(rivals):
            if rival.internal and (choice := chains.choice_at(state, event, index + 1)):
                rival.target = choice
            if rival.internal and not rival.label.guard:
                chains.superseded.update(rivals[index + 1 :])
                break
    for transition in chains.superseded & chains.copied:
        chart.transitions.remove(transition)
        del chart.drawn_transition[transition]
    chart.index()


class _Chains:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._choices: dict[tuple[Vertex, str, int], Vertex] = {}
        self.rivals: dict[tuple[Vertex, str], list[Transition]] = {}
        """The transitions of each state on each event, in the order in which they are tried."""
        self.copied: set[Transition] = set()
        self.superseded: set[Transition] = set()
        """The transitions that are only ever tried after an internal one has been taken."""
        for transition in sorted(chart.transitions, key=lambda transition: transition.rank or 0):
            for event in transition.label.triggers if transition.source.kind == "state" else ():
                self.rivals.setdefault((transition.source, event), []).append(transition)

    def choice_at(self, state: Vertex, event: str, start: int) -> Vertex | None:
        """The choice that tries a state's transitions from `start` on; None if none is left."""
        if not self.rivals.get((state, event), [])[start:]:
            goes_on = event == _NEVER_CONSUMED and state.parent
            return self.choice_at(state.parent, event, 0) if goes_on and state.parent else None
        if (state, event, start) not in self._choices:
            self._choices[state, event, start] = self._new_choice(state, event, start)
        return self._choices[state, event, start]

    def _new_choice(self, state: Vertex, event: str, start: int) -> Vertex:
        chart, rivals = self._chart, self.rivals[state, event]
        choice = chart.add_part(state, "choice", self._region_of_choices(state))
        if not start or any(rival.label.guard for rival in rivals[:start] if rival.internal):
            choice.name += f" after {rivals[start - 1].label if start else 'a substate has run do'}"
        for index, rival in enumerate(rivals[start:], start):
            target = rival.target
            if rival.internal:
                target = self.choice_at(state, event, index + 1) or state
            chart.transitions.append(copy := replace(rival, source=choice, target=target))
            chart.drawn_transition[copy] = chart.drawn_transition[rival]
            self.copied.add(rival)
            if not rival.label.guard:
                return choice
        onward = self.choice_at(state, event, len(rivals)) or state
        otherwise = Transition(choice, onward, Label(guard="else"), state.place, True, drawn=False)
        chart.transitions.append(otherwise)
        return choice

    def _region_of_choices(self, state: Vertex) -> Region:
        """Inside a composite state, so that a transition to one of its substates stays local."""
        return self._chart.regions.get(state, [state.region])[0]
