"""Faults in how the vertices are joined."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from casewright.core.values import listed
from casewright.model.results import Finding
from casewright.model.statecharts.diagrams import HISTORIES, Region, Vertex
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.lint.findings import finding

_MOST_NAMED = 8


def faults(chart: Chart) -> Iterator[Finding]:
    reach = Reach(chart)
    for region, own in chart.children.items():
        yield from _initial(chart, region, reach)
        lost = [
            each
            for each in own
            if each.kind == "state" and each.name and each not in reach.vertices
        ]
        if lost and (not region.owner or region.owner in reach.vertices):
            names = [f"`{each.name}`" for each in lost[:_MOST_NAMED]] + [
                f"{len(lost) - _MOST_NAMED:,} more"
            ] * bool(lost[_MOST_NAMED:])
            message = f"no arrow leads from the start to {listed(names)}"
            yield finding(
                "unreachable",
                chart.name,
                message,
                lost[0].place,
                f"STATE --> {lost[0].name} : EVENT",
            )
    for transition in chart.drawing.transitions:
        if transition.source.kind == "final":
            message = f"`{transition}` leaves a final state, and is never taken"
            yield finding(
                "final",
                chart.name,
                message,
                transition.place,
                f"delete it, or write: state {transition.source.name}",
                certain=True,
            )
        elif transition.source.kind == "junction" and transition.label.triggers:
            name = transition.source.name
            message = f"`{transition}` has a trigger after a junction, so {name} is read as a state"
            fix = f"STATE --> {transition.source.name} : {' | '.join(transition.label.triggers)}"
            yield finding("junction", chart.name, message, transition.place, fix, certain=True)
    for vertex in chart.vertices:
        if vertex.kind in ("choice", "junction") and not chart.leaving[vertex]:
            message = f"the {vertex.kind} `{vertex.name}` has no branch, so no arrow "
            message += "into it is ever taken"
            yield finding(
                "gap",
                chart.name,
                message,
                vertex.place,
                f"{vertex.name} --> STATE : [else]",
                certain=True,
            )


def _initial(chart: Chart, region: Region, reach: "Reach") -> Iterator[Finding]:
    where, own = region.owner.name if region.owner else chart.name, chart.children[region]
    if (
        (first := chart.guessed.get(region))
        and region in reach.started
        and not chart.is_wrapper(region)
    ):
        message = f"{where} has no initial state, so it starts in `{first.name}`"
        yield finding(
            "initial", chart.name, message, (region.owner or first).place, f"[*] --> {first.name}"
        )
    starts = chart.starts[region]
    if starts[1:]:
        targets = listed([f"`{each.target.name}`" for each in starts])
        message = f"{where} has {len(starts)} initial arrows, to {targets}"
        guarded = any(each.label.guard for each in starts)
        fix = (
            "state start <<choice>>\n[*] --> start"
            if guarded
            else f"[*] --> {starts[0].target.name}"
        )
        yield finding("initial", chart.name, message, starts[1].place, fix, certain=not guarded)
    for transition in (each for each in starts if each.label.triggers):
        message = f"`{transition}` has a trigger, but an initial arrow is taken at once"
        yield finding(
            "initial",
            chart.name,
            message,
            transition.place,
            str(replace(transition, label=transition.label._replace(triggers=()))),
        )
    for initial in (each for each in own if each.kind == "initial"):
        if not chart.leaving[initial]:
            message = f"an initial pseudostate of {where} has no arrow"
            yield finding(
                "initial",
                chart.name,
                message,
                initial.place,
                f"[*] --> {starts[0].target.name}",
                certain=True,
            )
        for transition in chart.arriving[initial]:
            message = f"`{transition}` enters an initial pseudostate"
            yield finding(
                "initial",
                chart.name,
                message,
                transition.place,
                str(replace(transition, target=starts[0].target)),
                certain=True,
            )


class Reach:
    """What arrows lead to from the start, whatever their guards."""

    def __init__(self, chart: Chart) -> None:
        self._chart, self._pending = chart, list[Vertex]()
        self.vertices: set[Vertex] = set()
        self.started: set[Region] = set()
        """The regions that can be entered by their initial arrows."""
        for region in chart.regions.get(None, ()):
            self._start(region)
        while self._pending:
            vertex = self._pending.pop()
            if vertex.kind in HISTORIES and not chart.leaving[vertex]:
                self._start(vertex.region)
            targets = [
                each.target
                for each in chart.leaving[vertex]
                if not each.internal and vertex.kind != "final"
            ]
            for each in [targets] if vertex.kind == "fork" else ([target] for target in targets):
                self._enter(each, vertex)

    def _start(self, region: Region) -> None:
        if region not in self.started:
            self.started.add(region)
            self._add([each.source for each in self._chart.starts[region]])

    def _add(self, vertices: Sequence[Vertex]) -> None:
        self._pending += [vertex for vertex in vertices if vertex not in self.vertices]
        self.vertices.update(vertices)

    def _enter(self, targets: Sequence[Vertex], source: Vertex) -> None:
        line = [each for target in targets for each in target.lineage]
        self._add(line)
        aimed, around = {each.region for each in line}, source.lineage[1:]
        for state in (each for each in line if each in targets or each not in around):
            for region in (
                each for each in self._chart.regions.get(state, ()) if each not in aimed
            ):
                self._start(region)
