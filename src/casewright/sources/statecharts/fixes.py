"""The safe fixes: each writes into the drawing what is already assumed, so no run changes."""

from collections.abc import Iterator

from casewright.model.statecharts.diagrams import Label, Transition, Vertex
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.lint.structure import Reach


def mend(chart: Chart) -> Iterator[str]:
    """Changes `chart.drawing`, and says how."""
    machine = chart.drawing
    drawn, started = {vertex.id: vertex for vertex in machine.vertices}, Reach(chart).started
    for region, guess in chart.guessed.items():
        if (first := drawn.get(guess.id)) and region in started and not chart.is_wrapper(region):
            machine.vertices.append(
                initial := Vertex(f"{first.id}[start]", "[*]", "initial", first.region, first.place)
            )
            machine.transitions.append(
                transition := Transition(initial, first, Label(), first.place)
            )
            yield f"added `{transition}`"
    for each in chart.vertices:
        if (
            (own := drawn.get(each.id))
            and own.kind in ("choice", "junction")
            and each.kind == "state"
        ):
            yield f"made the {own.kind} `{own.name}` a state, since its exits have triggers"
            own.kind = "state"
    guarded = {transition.source for transition in machine.transitions if transition.label.guard}
    for transition in [*machine.transitions]:
        before, kind = str(transition), transition.source.kind
        if kind == "final":
            machine.transitions.remove(transition)
            yield f"removed `{before}`, which leaves a final state"
        elif kind == "initial" and transition.label.triggers:
            transition.label = transition.label._replace(triggers=())
            yield f"removed the trigger of `{before}`"
        elif (
            kind in ("choice", "junction")
            and transition.source in guarded
            and not transition.label.guard
        ):
            transition.label = transition.label._replace(guard="else")
            yield f"gave `{before}` the guard [else]"
