"""Finds the guards that wait for other code to undo what the diagram has just done.

In `Idle --> Wait : go / busy = 1` and `Wait --> Idle : [!busy]`, an interrupt must clear `busy`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from casewright.core import expressions as exp
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Const, Expr
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import Action, Assign, flattened
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.parsed_labels import ActionSite


def handshakes(
    charts: Iterable[Chart],
    guards: Mapping[Transition, Expr],
    actions: Mapping[ActionSite, Sequence[Action]],
) -> Iterator[tuple[Transition, str]]:
    """Each transition with a variable that keeps its guard false.

    The variable is assigned on every way into the source, and nowhere to another value.
    """
    values = defaultdict[str, set[Expr]](set)
    for action in flattened(chain(*actions.values())):
        if isinstance(action, Assign):
            values[action.variable].add(action.value)
    only = {name: value for name, (value, *others) in values.items() if not others}

    def assigns(site: ActionSite, name: str) -> bool:
        return Assign(name, only[name]) in actions.get(site, ())

    def is_set_in(state: Vertex, name: str, chart: Chart) -> bool:
        ways = [way for way in chart.incoming[state] if way.source is not state]
        on_all = bool(ways) and all(assigns(way, name) for way in ways)
        return on_all or assigns((state, "entry"), name)

    for chart in charts:
        for transition in chart.transitions:
            for test in exp.conjuncts(guards[transition]):
                name, *others = exp.names_in(test) or [""]
                if others or not isinstance(value := only.get(name), Const):
                    continue
                is_false = try_evaluate(test, {name: value.value}) is False
                if is_false and any(is_set_in(s, name, chart) for s in transition.source.lineage):
                    yield transition, name
