"""Pictures of the machines, on which a trace lights up the active states."""

from markupsafe import Markup

from casewright.core.diagnostics import InputError
from casewright.core.results import Result
from casewright.core.verdicts import TraceStep
from casewright.reports import svg, words

_MOST_ARROWS = 200


class Stage:
    """It has no pictures if the machines are large, or Graphviz is not installed."""

    def __init__(self, result: Result) -> None:
        machines = result.design.machines if result.design and words.traces(result) else ()
        machines = machines if sum(len(each.arrows) for each in machines) <= _MOST_ARROWS else ()
        try:
            self.pictures = {each.name: Markup(svg.picture(each)) for each in machines}
        except InputError:
            self.pictures = {}
        self._marks = {v: (m.name, f"v{at}") for m in machines for at, v in enumerate(m.vertices)}

    def lit(self, step: TraceStep) -> dict[str, list[str]]:
        """By machine: the classes of its active states."""
        marks = sorted(self._marks[each] for each in step.active if each in self._marks)
        return {name: [mark for own, mark in marks if own == name] for name in step.states}
