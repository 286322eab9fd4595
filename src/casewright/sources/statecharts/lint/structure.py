"""Finds faults in how the vertices are joined: unreachable states and misused pseudostates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from casewright.core.values import listed
from casewright.model.findings import Finding
from casewright.model.statecharts.diagrams import HISTORIES, Region, Transition, Vertex
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.semantics.charts import BRANCH_KINDS, Chart

_MOST_NAMED = 8


def findings(chart: Chart) -> Iterator[Finding]:
    """The findings on a machine that follow from its graph, whatever the guards say."""
    # Where the machine is used as a submachine, its entry points are ways into it.
    kinds = {
        vertex: chart.drawn_vertex.get(vertex, vertex).kind for vertex in chart.subvertices(None)
    }
    reach = StaticReachability(
        chart, [vertex for vertex in kinds if kinds[vertex] == "entry point"]
    )
    for region, children in chart.children.items():
        yield from _initial_faults(chart, region, reach)
        states = (child for child in children if child.kind == "state" and child.name)
        lost = [state for state in states if state not in reach.vertices]
        if lost and (not region.owner or region.owner in reach.vertices):
            names = [f"`{state.name}`" for state in lost[:_MOST_NAMED]]
            names += [f"{len(lost) - _MOST_NAMED:,} more"] if lost[_MOST_NAMED:] else []
            message = f"no transition leads from the start to {listed(names)}"
            fix = f"STATE --> {lost[0].name} : EVENT"
            yield finding("unreachable", chart.name, message, lost[0].place, fix)
    for transition in chart.drawing.transitions:
        name = transition.source.name
        if transition.source.kind == "final":
            message = f"`{transition}` leaves a final state, and is never taken"
            fix = f"delete it, or write: state {name}"
            yield finding("final", chart.name, message, transition.place, fix, certain=True)
        elif transition.source.kind == "junction" and transition.label.triggers:
            message = f"`{transition}` has a trigger after a junction, so {name} is read as a state"
            fix = f"STATE --> {name} : {' | '.join(transition.label.triggers)}"
            yield finding("junction", chart.name, message, transition.place, fix, certain=True)
    for vertex in chart.vertices:
        if vertex.kind in BRANCH_KINDS and not chart.outgoing[vertex]:
            message = f"the {vertex.kind} `{vertex.name}` has no branch, so no transition "
            message += "into it is ever taken"
            fix = f"{vertex.name} --> STATE : [else]"
            yield finding("gap", chart.name, message, vertex.place, fix, certain=True)


def _initial_faults(chart: Chart, region: Region, reach: "StaticReachability") -> Iterator[Finding]:
    fault, owner = partial(finding, "initial", chart.name), (region.owner or chart).name
    first, starts = chart.assumed_initial.get(region), chart.initial_transitions[region]
    if first and region in reach.started and not chart.has_one_state(region):
        message = f"{owner} has no initial state, so it starts in `{first.name}`"
        yield fault(message, (region.owner or first).place, f"[*] --> {first.name}")
    single_start = f"[*] --> {starts[0].target.name}"
    if starts[1:]:
        targets = listed([f"`{start.target.name}`" for start in starts])
        message = f"{owner} has {len(starts)} initial transitions, to {targets}"
        guarded = any(start.label.guard for start in starts)
        fix = "state start <<choice>>\n[*] --> start" if guarded else single_start
        yield fault(message, starts[1].place, fix, certain=not guarded)
    for start in starts:
        if start.label.triggers and not is_creation(start, chart):
            message = f"`{start}` has a trigger, but an initial transition is taken at once"
            fix = str(replace(start, label=start.label._replace(triggers=())))
            yield fault(message, start.place, fix)
    for initial in (child for child in chart.children[region] if child.kind == "initial"):
        if not chart.outgoing[initial]:
            message = f"an initial pseudostate of {owner} has no transition"
            yield fault(message, initial.place, single_start, certain=True)
        for transition in chart.incoming[initial]:
            message = f"`{transition}` enters an initial pseudostate"
            fix = str(replace(transition, target=starts[0].target))
            yield fault(message, transition.place, fix, certain=True)


def is_creation(start: Transition, chart: Chart) -> bool:
    """Whether the trigger of an initial transition just names what starts the whole machine."""
    others = (other for other in chart.transitions if other.source.kind != "initial")
    is_awaited = any({*start.label.triggers} & {*other.label.triggers} for other in others)
    is_only = not chart.initial_transitions.get(start.source.region, [])[1:]
    return not start.source.parent and is_only and not is_awaited


def _leads_on(transition: Transition) -> bool:
    return not transition.internal or transition.target.kind == "choice"


class StaticReachability:
    """The vertices that transitions lead to from the start, whatever their guards."""

    def __init__(self, chart: Chart, entries: Sequence[Vertex] = ()) -> None:
        """A run may also start at one of the `entries`."""
        self._chart, self._pending = chart, list[Vertex]()
        self.vertices: set[Vertex] = set()
        self.started: set[Region] = set()
        """The regions that can be entered by their initial transitions."""
        for region in chart.regions.get(None, ()):
            self._start(region)
        self._add(entries)
        while self._pending or self._restore():
            vertex = self._pending.pop()
            if vertex.kind in HISTORIES and not chart.outgoing[vertex]:
                self._start(vertex.region)
            outgoing = [] if vertex.kind == "final" else chart.outgoing[vertex]
            targets = [transition.target for transition in outgoing if _leads_on(transition)]
            for together in [targets] if vertex.kind == "fork" else ([end] for end in targets):
                self._enter(together, vertex)

    def _restore(self) -> bool:
        """Starts the insides of the states that a shallow history restores; whether that is new."""
        for history in [vertex for vertex in self.vertices if vertex.kind == "shallow history"]:
            for state in self.vertices.intersection(self._chart.children[history.region]):
                for region in self._chart.regions.get(state, ()):
                    self._start(region)
        return bool(self._pending)

    def _start(self, region: Region) -> None:
        if region not in self.started:
            self.started.add(region)
            self._add([start.source for start in self._chart.initial_transitions[region]])

    def _add(self, vertices: Sequence[Vertex]) -> None:
        self._pending += [vertex for vertex in vertices if vertex not in self.vertices]
        self.vertices.update(vertices)

    def _enter(self, targets: Sequence[Vertex], source: Vertex) -> None:
        entered = [outer for target in targets for outer in target.lineage]
        self._add(entered)
        targeted, still_active = {state.region for state in entered}, source.lineage[1:]
        for state in entered:
            if state in targets or state not in still_active or state.is_parallel:
                for region in self._chart.regions.get(state, ()):
                    if region not in targeted or state.is_parallel:
                        self._start(region)
