"""The safe fixes: each writes into the drawing what is already assumed, so no run changes."""

from collections.abc import Iterator

from casewright.core.diagrams import Arrow, Label, Vertex
from casewright.statecharts.charts import Chart
from casewright.statecharts.lint.structure import Reach


def mend(chart: Chart) -> Iterator[str]:
    """Changes `chart.drawing`, and says how."""
    machine = chart.drawing
    drawn, started = {each.id: each for each in machine.vertices}, Reach(chart).started
    for region, guess in chart.guessed.items():
        if (first := drawn.get(guess.id)) and region in started and not chart.is_wrapper(region):
            machine.vertices.append(
                initial := Vertex(f"{first.id}[start]", "[*]", "initial", first.region, first.place)
            )
            machine.arrows.append(arrow := Arrow(initial, first, Label(), first.place))
            yield f"added `{arrow}`"
    for each in chart.vertices:
        if (
            (own := drawn.get(each.id))
            and own.kind in ("choice", "junction")
            and each.kind == "state"
        ):
            yield f"made the {own.kind} `{own.name}` a state, since its exits have triggers"
            own.kind = "state"
    guarded = {each.source for each in machine.arrows if each.label.guard}
    for arrow in [*machine.arrows]:
        before, kind = str(arrow), arrow.source.kind
        if kind == "final":
            machine.arrows.remove(arrow)
            yield f"removed `{before}`, which leaves a final state"
        elif kind == "initial" and arrow.label.triggers:
            arrow.label = arrow.label._replace(triggers=())
            yield f"removed the trigger of `{before}`"
        elif kind in ("choice", "junction") and arrow.source in guarded and not arrow.label.guard:
            arrow.label = arrow.label._replace(guard="else")
            yield f"gave `{before}` the guard [else]"
