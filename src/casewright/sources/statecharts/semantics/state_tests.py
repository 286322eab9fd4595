"""Finds the states that `in(State)`, `in(Other.State)` and `Other = State` mean."""

from collections import defaultdict
from collections.abc import Mapping, Set

from casewright.core import expressions as exp
from casewright.core.diagnostics import closest
from casewright.core.expressions import Compare, Expr, Not, Var
from casewright.model.statecharts.diagrams import Remark, Vertex
from casewright.sources.statecharts.action_language.names import state_tested
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart


class StateTests:
    """Replaces each test of a state by a Boolean variable."""

    def __init__(self, charts: Mapping[str, Chart], *, variables: Set[str]) -> None:
        """One of the `variables` hides a machine of the same name in `Other = State`."""
        self._charts, self._comparable = charts, charts.keys() - variables
        self.variables: dict[str, Vertex] = {}
        """The state that each variable of the form `in(Machine.State)` stands for."""
        self._states: defaultdict[tuple[Chart, str], list[Vertex]] = defaultdict(list)
        for chart in charts.values():
            for state in (vertex for vertex in chart.vertices if vertex.kind in STATE_KINDS):
                for name in {state.id, state.name}:
                    self._states[chart, name].append(state)

    def resolved(self, expr: Expr, home: Chart, near: Vertex) -> Expr:
        """The expression with its tests replaced. It is written at the vertex `near`."""
        return exp.rewritten(expr, lambda node: self._test(node, home, near))

    def _test(self, node: Expr, home: Chart, near: Vertex) -> Expr | None:
        match node:
            case Compare("=" | "!=" as relation, Var(name), Var(state)) if name in self._comparable:
                test = self._in_state(self._charts[name], state, near)
                return Not(test) if test and relation == "!=" else test
            case Var(name) if state := state_tested(name) or "":
                machine, _, inner = state.partition(".")
                other, charts = self._charts.get(machine), (home, *self._charts.values())
                named = self._in_state(other, inner, near) if other else None
                anywhere = (self._in_state(chart, state, near) for chart in charts)
                test = named or next(filter(None, anywhere), None)
                if not test and (other or self._is_slip(state) or home.drawing.ordered):
                    home.remarks.append(Remark("unknown state", state, near.place))
                return test or Var(f"in({state})")
        return None

    def _is_slip(self, name: str) -> bool:
        """Whether the name is so close to that of a drawn state that it must mean that one."""
        return bool(closest(name, (drawn for _, drawn in self._states), likeness=0.8))

    def _in_state(self, chart: Chart, name: str, near: Vertex) -> Expr | None:
        """The variable for a state being active. Of several with that name, it is the nearest."""
        if not (states := self._states.get((chart, name))):
            return None
        state = max(states, key=lambda state: len({*state.lineage[1:]} & {*near.lineage}))
        self.variables[variable := f"in({chart.name}.{state.id if states[1:] else name})"] = state
        return Var(variable)
