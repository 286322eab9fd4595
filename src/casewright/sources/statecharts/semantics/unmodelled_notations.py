"""The stops that stand for notation with no known effect, so that nothing is proved past it."""

import re
from collections.abc import Collection, Iterator

from casewright.model.statecharts.diagrams import Remark, Transition, Vertex
from casewright.model.statecharts.semantics import Stop
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.inexact_notations import NOTATIONS

_ASSIGNED = re.compile(
    r"([^\W\d][\w.]*+(?:\[[0-9]+\])*+)\s*+"
    r"(?:(?:[-+*/%|&^:]|<<|>>)?=(?!=)\s*+\S|(?:\+\+|--)\s*+(?:;|$))"
    r"|(?:\+\+|(?<![\w-])--)([^\W\d][\w.]*+)"
)


def notation_stops(
    chart: Chart, variables: Collection[str]
) -> Iterator[tuple[Transition | Vertex, Stop]]:
    """Each transition, or state to be entered, whose effect is not known, with its stop."""
    described = {
        state: Remark("description", line, state.place)
        for state in chart.vertices
        for line in state.descriptions
        if any((before or after) in variables for before, after in _ASSIGNED.findall(line))
    }
    for element, (notation, name, _) in (described | chart.unmodelled).items():
        _, message, instead = NOTATIONS[notation]
        yield element, Stop("unmodelled", f"`{name}`: " * bool(name) + f"{message}; {instead}")
