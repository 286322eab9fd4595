"""The fixes of `export --fix`. Each draws what is already assumed, so no run changes."""

from collections.abc import Iterator

from casewright.model.statecharts.diagrams import Label, Transition, Vertex
from casewright.sources.statecharts.lint.structure import StaticReachability, is_creation
from casewright.sources.statecharts.semantics.charts import BRANCH_KINDS, Chart


def apply_safe_fixes(chart: Chart) -> Iterator[str]:
    """Applies the safe fixes to `chart.drawing` in place, and yields a description of each."""
    machine = chart.drawing
    drawn = {vertex.id: vertex for vertex in machine.vertices}
    started = StaticReachability(chart).started
    for region, guess in chart.assumed_initial.items():
        if (first := drawn.get(guess.id)) and region in started and not chart.has_one_state(region):
            initial = Vertex(f"{first.id}[start]", "[*]", "initial", first.region, first.place)
            machine.vertices.append(initial)
            machine.transitions.append(Transition(initial, first, Label(), first.place))
            yield f"added `{machine.transitions[-1]}`"
    for copy in chart.vertices:
        vertex = drawn.get(copy.id)
        if vertex and vertex.kind in BRANCH_KINDS and copy.kind == "state":
            yield f"made the {vertex.kind} `{vertex.name}` a state, since its exits have triggers"
            vertex.kind = "state"
    guarded = {transition.source for transition in machine.transitions if transition.label.guard}
    for transition in [*machine.transitions]:
        before, source, label = str(transition), transition.source, transition.label
        if source.kind == "final":
            machine.transitions.remove(transition)
            yield f"removed `{before}`, which leaves a final state"
        elif source.kind == "initial" and label.triggers and not is_creation(transition, chart):
            transition.label = label._replace(triggers=())
            yield f"removed the trigger of `{before}`"
        elif source.kind in BRANCH_KINDS and source in guarded and not label.guard:
            transition.label = label._replace(guard="else")
            yield f"gave `{before}` the guard [else]"
