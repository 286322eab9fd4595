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
from casewright.reports import words
from casewright.reports.diagrams import svg

_MOST_ARROWS = 200
SIGNS = {
    Status.MISSING: "✗",
    Status.UNDECIDED: "?",
    Status.COVERED: "✓",
    Status.JUSTIFIED: "§",
    Status.INFEASIBLE: "∅",
}
"""A part of a drawing shows the first of these that any of its obligations has."""


class Stage:
    """It has no pictures if the machines are large, or Graphviz is not installed."""

    def __init__(self, result: Result, *, always: bool = False) -> None:
        is_shown = always or result.suites or words.traces(result)
        machines = result.design.machines if result.design and is_shown else ()
        machines = (
            machines
            if sum(len(machine.transitions) for machine in machines) <= _MOST_ARROWS
            else ()
        )
        found = defaultdict[int, set[Status]](set)
        for each in (obligation for suite in result.suites for obligation in suite.obligations):
            if each.about:
                found[each.about.serial].add(each.status)
        statuses = {
            part: next(each for each in SIGNS if each in own) for part, own in found.items()
        }
        signs = {part: SIGNS[own] for part, own in statuses.items()}
        try:
            self.pictures = {
                machine.name: Markup(svg.picture(machine, signs)) for machine in machines
            }
        except InputError:
            self.pictures = {}
        self._marks: dict[int, tuple[str, str]] = {}
        for own in machines:
            self._marks |= {
                each.serial: (own.name, f"v{at}") for at, each in enumerate(own.vertices)
            }
            self._marks |= {
                each.serial: (own.name, f"a{at}") for at, each in enumerate(own.transitions)
            }
        self.statuses: dict[str, dict[str, Status]] = {machine.name: {} for machine in machines}
        """By machine, and by the class of the part."""
        for part, (machine, mark) in self._marks.items():
            self.statuses[machine] |= {mark: statuses[part]} if part in statuses else {}

    def lit(self, step: TraceStep | SequenceStep | StableConfiguration) -> dict[str, list[str]]:
        """By machine: the classes of its active states, and in a test of the arrows just taken."""
        parts: list[Vertex | Transition]
        if isinstance(step, SequenceStep):
            parts, machines = [*step.active, *step.fired], step.expected.states
        else:
            parts, machines = [*step.active], step.states
        marks = sorted(self._marks[part.serial] for part in parts if part.serial in self._marks)
        return {name: [mark for own, mark in marks if own == name] for name in machines}
