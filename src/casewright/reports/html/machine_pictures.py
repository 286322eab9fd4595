"""Pictures of the machines, which show coverage, and on which a run lights up the active states."""

from collections import defaultdict

from markupsafe import Markup

from casewright.core.diagnostics import InputError
from casewright.model.result import Result
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import StableConfiguration
from casewright.model.statecharts.verdicts import TraceStep
from casewright.model.suites import Status
from casewright.model.test_steps import SequenceStep
from casewright.reports import phrases
from casewright.reports.diagrams import svg

_MOST_TRANSITIONS = 200
SIGNS = {
    Status.MISSING: "✗",
    Status.UNDECIDED: "?",
    Status.COVERED: "✓",
    Status.JUSTIFIED: "§",
    Status.INFEASIBLE: "∅",
}
"""A part of a drawing shows the first of these that any of its obligations has."""


class MachinePictures:
    """An SVG of each machine, or none if they are large or Graphviz is not installed."""

    def __init__(self, result: Result, *, always: bool = False) -> None:
        is_shown = always or result.suites or phrases.titled_traces(result)
        machines = result.design.machines if result.design and is_shown else ()
        if sum(len(machine.transitions) for machine in machines) > _MOST_TRANSITIONS:
            machines = ()
        present = defaultdict[int, set[Status]](set)
        for suite in result.suites:
            for obligation in suite.obligations:
                if obligation.about:
                    present[obligation.about.serial].add(obligation.status)
        statuses = {part: min(among, key=[*SIGNS].index) for part, among in present.items()}
        signs = {part: SIGNS[status] for part, status in statuses.items()}
        try:
            self.pictures = {m.name: Markup(svg.picture(m, signs)) for m in machines}
        except InputError:
            self.pictures = {}
        self._marks: dict[int, tuple[str, str]] = {}
        for machine in machines:
            for index, vertex in enumerate(machine.vertices):
                self._marks[vertex.serial] = machine.name, f"v{index}"
            for index, transition in enumerate(machine.transitions):
                self._marks[transition.serial] = machine.name, f"a{index}"
        self.statuses: dict[str, dict[str, Status]] = {machine.name: {} for machine in machines}
        """The coverage of each vertex and transition, by its machine and its CSS class."""
        for serial, (name, mark) in self._marks.items():
            self.statuses[name] |= {mark: statuses[serial]} if serial in statuses else {}

    def active_classes(
        self, step: TraceStep | SequenceStep | StableConfiguration
    ) -> dict[str, list[str]]:
        """The CSS classes of each machine's active states, and of transitions that a test took."""
        parts: list[Vertex | Transition]
        if isinstance(step, SequenceStep):
            parts, machines = [*step.active, *step.fired], step.expected.states
        else:
            parts, machines = [*step.active], step.states
        marks = sorted(self._marks[part.serial] for part in parts if part.serial in self._marks)
        return {name: [mark for owner, mark in marks if owner == name] for name in machines}
