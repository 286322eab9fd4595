"""A machine as it runs: submachines written out, and each notation given its one reading.

The drawing is left as it is. A chart has copies of its vertices and arrows.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.model.statecharts.diagrams import (
    HISTORIES,
    Label,
    Machine,
    Region,
    Remark,
    Transition,
    Vertex,
)
from casewright.sources.statecharts.notations import NOTATIONS

RESTING = ("state", "final")
"""The kinds of vertex at which a step can end."""
CHANGE = re.compile(r"(?i)when\s*\((.+)\)")
TIMER = re.compile(r"(?i)(after|timeout|every)(\s*\(|\s+[0-9])")


def is_else(transition: Transition) -> bool:
    return (transition.label.guard or "").lower() in ("else", "otherwise", "default")


@dataclass(eq=False, slots=True)
class Chart:
    drawing: Machine
    vertices: list[Vertex] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    leaving: dict[Vertex, list[Transition]] = field(default_factory=dict)
    arriving: dict[Vertex, list[Transition]] = field(default_factory=dict)
    children: dict[Region, list[Vertex]] = field(default_factory=dict)
    regions: dict[Vertex | None, list[Region]] = field(default_factory=dict)
    starts: dict[Region, list[Transition]] = field(default_factory=dict)
    """The initial arrows of each region. One that is not `drawn` may be our guess."""
    guessed: dict[Region, Vertex] = field(default_factory=dict)
    """The first state of each region that has no initial arrow."""
    remembering: set[Region] = field(default_factory=set)
    """The regions that a history can restore."""
    beyond: dict[Vertex, set[Vertex]] = field(default_factory=dict)
    """For each pseudostate, the vertices that a step can go on to."""
    drawn_as: dict[Transition, Transition] = field(default_factory=dict)
    drawn_from: dict[Vertex, Vertex] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.drawing.name

    def innermost(self, active: Set[Vertex]) -> tuple[str, ...]:
        """The names of those of its states that are active, and hold no active state."""
        own = [vertex for vertex in self.vertices if vertex in active]
        return (*(each.name for each in own if all(inner.parent is not each for inner in own)),)

    def as_drawn(self, active: Set[Vertex]) -> list[Vertex]:
        return [self.drawn_from.get(vertex, vertex) for vertex in self.vertices if vertex in active]

    def is_wrapper(self, region: Region) -> bool:
        """Whether it holds nothing but one composite state, as a frame around the rest."""
        return [e in self.regions for e in self.children[region] if e.kind != "initial"] == [True]

    def widest_scope(self, sources: Sequence[Vertex], transitions: Sequence[Transition]) -> Region:
        """What a transition may leave, whichever branches of its choices it takes."""
        end = transitions[-1].target
        further = self.beyond[end] if end.kind in ("choice", "initial", "fork") else ()
        ends = [*sources, *([] if end.kind == "fork" else [end]), *further]
        return scope_of(
            [*ends, *self._passed([*(transition.target for transition in transitions), *further])],
            transitions[0],
        )

    def scope(self, ends: Sequence[Vertex], transitions: Sequence[Transition]) -> Region:
        """What a transition leaves, on its way to the next choice or state."""
        return scope_of(
            [*ends, *self._passed(transition.target for transition in transitions)], transitions[0]
        )

    def _passed(self, vertices: Iterable[Vertex]) -> list[Vertex]:
        """The junctions among them. To pass an exit point is to leave its state."""
        return [
            vertex.parent
            if self.drawn_from[vertex].kind == "exit point" and vertex.parent
            else vertex
            for vertex in vertices
            if vertex.kind == "junction"
        ]

    def onward(self, vertex: Vertex) -> list[Transition]:
        """The arrows that a step can follow from a pseudostate."""
        return self.leaving[vertex] or (
            self.starts[vertex.region] if vertex.kind in HISTORIES else []
        )


def refused(notation: str, element: str, place: Place) -> InputError:
    own = NOTATIONS[notation]
    return refusal("unsupported", f"{element}: {own.message}", place, own.instead)


def chart_of(machine: Machine, machines: Mapping[str, Machine]) -> Chart:
    """Raises `InputError` for notation that is refused."""
    chart = Chart(machine)
    _copy(machine, None, chart, machines, (machine,))
    _split_triggers(chart)
    _name_timers(chart)
    _index(chart)
    _read_points(chart)
    for vertex in chart.vertices:
        _settle_kind(vertex, chart)
    _index(chart)
    for region in [*chart.children]:
        _find_start(region, chart)
    _name_bare_transitions(chart)
    _require_progress(chart)
    histories = [vertex for vertex in chart.vertices if vertex.kind in HISTORIES]
    restored = {history.region for history in histories}
    for each in (
        history for history in histories if not restored.issuperset(chart.regions[history.parent])
    ):
        chart.remarks.append(
            Remark("parallel history", each.parent.name if each.parent else "", each.place)
        )
    deep = {history.region for history in histories if history.kind == "deep history"}
    inner = (
        r for r in chart.children if r.owner and any(e.region in deep for e in r.owner.lineage)
    )
    chart.remembering = {*restored, *inner}
    return chart


def _copy(
    machine: Machine,
    owner: Vertex | None,
    chart: Chart,
    machines: Mapping[str, Machine],
    open: Sequence[Machine],
) -> None:
    prefix = f"{owner.id}." if owner else ""
    copies = {
        vertex: replace(vertex, id=prefix + vertex.id, entry=[*vertex.entry])
        for vertex in machine.vertices
    }
    for each in copies.values():
        each.region = Region(copies[each.parent] if each.parent else owner, each.region.number)
    chart.vertices += copies.values()
    chart.remarks += machine.remarks
    chart.drawn_from |= {copy: each for each, copy in copies.items()}
    for transition in machine.transitions:
        chart.transitions.append(
            replace(transition, source=copies[transition.source], target=copies[transition.target])
        )
        chart.drawn_as[chart.transitions[-1]] = transition
    if len(chart.vertices) > limits.VERTICES or len(open) > limits.DIAGRAM_NESTING:
        message = f"{chart.name} has more than {limits.VERTICES:,} vertices, with its submachines"
        raise refusal("too-large", message, machine.place, "split it into machines")
    for each in (each for each in copies.values() if each.submachine is not None):
        if (inner := machines.get(each.submachine or "")) in open:
            raise refused("recursive submachine", each.name, each.place)
        if inner:
            _copy(inner, each, chart, machines, (*open, inner))
        else:
            chart.remarks.append(Remark("missing submachine", each.name, each.place))


def _index(chart: Chart) -> None:
    whole = Machine(chart.name, chart.drawing.place, chart.vertices)
    chart.children, chart.regions = whole.children(), whole.regions()
    chart.leaving = {vertex: [] for vertex in chart.vertices}
    chart.arriving = {vertex: [] for vertex in chart.vertices}
    for transition in chart.transitions:
        chart.leaving[transition.source].append(transition)
        chart.arriving[transition.target].append(transition)


def _split_triggers(chart: Chart) -> None:
    """Alternatives get an arrow each, where they would not all have the same guard."""
    transitions, chart.transitions = chart.transitions, []
    for transition in transitions:
        triggers = transition.label.triggers
        if triggers[1:] and (is_else(transition) or any(map(CHANGE.fullmatch, triggers))):
            parts = [
                replace(transition, label=transition.label._replace(triggers=(trigger,)))
                for trigger in triggers
            ]
            chart.drawn_as |= dict.fromkeys(parts, chart.drawn_as.pop(transition))
            chart.transitions += parts
        else:
            chart.transitions.append(transition)


def _name_timers(chart: Chart) -> None:
    """States that may be active together do not share a timer."""
    regions = defaultdict(set)
    for transition in chart.transitions:
        for each in filter(TIMER.match, transition.label.triggers):
            regions[each].add(transition.source.region)
    shared = {timer for timer, own in regions.items() if len(own) > 1}
    for transition in (
        transition
        for transition in chart.transitions
        if shared.intersection(transition.label.triggers)
    ):
        own = (
            f"{trigger} in {transition.source.name}" if trigger in shared else trigger
            for trigger in transition.label.triggers
        )
        transition.label = transition.label._replace(triggers=(*own,))


def _read_points(chart: Chart) -> None:
    """A point on a submachine state is the point, or the state, of its name inside."""
    points = [vertex for vertex in chart.vertices if vertex.kind in ("entry point", "exit point")]
    for point in points:
        siblings = (e for region in chart.regions[point.parent] for e in chart.children[region])
        inner = [
            e for e in siblings if e.name == point.name and e is not point and e in chart.leaving
        ]
        inner = [] if point.parent and point.parent.submachine is None else inner
        if inner or not (chart.leaving[point] or point.parent is None):
            stand_in = inner[-1] if inner else point.parent
            assert stand_in
            for transition in chart.arriving[point]:
                transition.target = stand_in
            for transition in chart.leaving[point]:
                transition.source = stand_in
            chart.vertices.remove(point)
            _index(chart)
        chart.remarks += [Remark(point.kind, point.name, point.place)] * (
            not inner or inner[-1].kind != point.kind
        )


def _settle_kind(vertex: Vertex, chart: Chart) -> None:
    leaving, arriving = chart.leaving[vertex], chart.arriving[vertex]
    if vertex.kind == "terminate":
        chart.remarks.append(Remark("terminate", vertex.name, vertex.place))
        vertex.kind, vertex.region = "final", Region(None)
    elif vertex.kind in ("entry point", "exit point"):
        vertex.kind = "junction" if leaving else "final"
    elif vertex.kind in ("fork", "join"):
        own, other = (leaving, arriving) if vertex.kind == "fork" else (arriving, leaving)
        ends = [each.target if vertex.kind == "fork" else each.source for each in own]
        if not _side_by_side(ends) or (vertex.kind == "join" and len(other) != 1):
            chart.remarks += [Remark("flat fork", vertex.name, vertex.place)] * (len(own) > 1)
            vertex.kind = "junction"
        elif vertex.kind == "fork" and any(e.label.guard or e.label.triggers for e in leaving):
            chart.remarks.append(Remark("fork label", vertex.name, vertex.place))
    if vertex.kind in ("choice", "junction") and any(each.label.triggers for each in leaving):
        if vertex.kind == "choice":
            chart.remarks.append(Remark("triggered choice", vertex.name, vertex.place))
        vertex.kind = "state"
    elif vertex.kind not in RESTING and chart.regions.get(vertex):
        vertex.kind = "state"


def _side_by_side(states: Sequence[Vertex]) -> bool:
    """Whether they can all be active at once, each in a region of its own."""
    chosen: dict[Region, Vertex] = {}
    apart = all(chosen.setdefault(e.region, e) is e for state in states for e in state.lineage)
    nested = any(
        a is b or a in b.lineage
        for at, a in enumerate(states)
        for b in (*states[:at], *states[at + 1 :])
    )
    return (
        len(states) > 1
        and apart
        and not nested
        and all(state.kind in (*RESTING, *HISTORIES) for state in states)
    )


def _find_start(region: Region, chart: Chart) -> None:
    own = chart.children[region]
    starts = [
        transition for each in own if each.kind == "initial" for transition in chart.leaving[each]
    ]
    states = [each for each in own if each.kind == "state"] or [e for e in own if e.kind in RESTING]
    if not states:
        states = [
            Vertex(
                f"{region.owner or ''}[empty {region.number}]", "", "state", region, own[0].place
            )
        ]
        _add(states[0], chart)
    for history in (each for each in own if each.kind in HISTORIES and not chart.leaving[each]):
        if any(each.target is history for each in starts):
            _connect(history, states[0], chart)
    if not starts:
        inside = {*own}
        unentered = (
            state
            for state in states
            if not any(
                a.source is not state
                and a.source.kind != "final"
                and not inside.isdisjoint(a.source.lineage)
                for a in chart.arriving[state]
            )
        )
        first = chart.guessed[region] = next(unentered, states[0])
        _add(
            initial := Vertex(
                f"{region.owner or ''}[start {region.number}]",
                "[*]",
                "initial",
                region,
                first.place,
            ),
            chart,
        )
        starts = [_connect(initial, first, chart)]
    chart.starts[region] = starts


def _add(vertex: Vertex, chart: Chart) -> None:
    chart.vertices.append(vertex)
    chart.children[vertex.region].append(vertex)
    chart.leaving[vertex], chart.arriving[vertex] = [], []


def _connect(source: Vertex, target: Vertex, chart: Chart) -> Transition:
    chart.transitions.append(
        transition := Transition(source, target, Label(), target.place, drawn=False)
    )
    chart.leaving[source].append(transition)
    chart.arriving[target].append(transition)
    return transition


def _name_bare_transitions(chart: Chart) -> None:
    """Beside other exits, people mean by a bare arrow that something unnamed happens."""
    for state, leaving in chart.leaving.items():
        exits = [each for each in leaving if not each.internal]
        if state.kind == "state" and len(exits) > 1 and not chart.drawing.ordered:
            for each in exits:
                if each.label == Label() and each.target.kind != "join":
                    each.label = Label((f"{state.name}->{each.target.name}",))
                    inner = (v for r in chart.regions.get(state, ()) for v in chart.children[r])
                    if any(vertex.kind == "final" for vertex in inner):
                        chart.remarks.append(Remark("bare completion", state.name, each.place))


def _require_progress(chart: Chart) -> None:
    """Each step has to come to rest, and a region has to start inside itself."""
    reaches, open = chart.beyond, list[Vertex]()
    paths: dict[Vertex, int] = {}

    def visit(vertex: Vertex) -> set[Vertex]:
        if vertex in open or len(open) > limits.DIAGRAM_NESTING:
            raise refused("pseudostate loop", vertex.name, vertex.place)
        if vertex.kind not in RESTING and vertex not in reaches:
            open.append(vertex)
            reaches[vertex] = {
                e
                for transition in chart.onward(vertex)
                for e in (transition.target, *visit(transition.target))
            }
            open.pop()
            paths[vertex] = (
                sum(paths.get(e.target, 1) for e in chart.leaving[vertex])
                if vertex.kind == "junction"
                else 1
            )
            if paths[vertex] > limits.COMPOUND_TRANSITIONS:
                message = (
                    f"more than {limits.COMPOUND_TRANSITIONS:,} ways lead on from {vertex.name}"
                )
                raise refusal("too-large", message, vertex.place, "make some junctions choices")
        return reaches.get(vertex, set())

    for each in chart.vertices:
        ends = visit(each)
        if each.kind in ("initial", *HISTORIES) and not all(
            is_within(e, each.region) for e in ends
        ):
            raise refused(
                "escaping start",
                f"{each.name} in {each.parent.name if each.parent else chart.name}",
                each.place,
            )
    for transition in chart.transitions:
        if transition.source.lineage[-1].region != transition.target.lineage[-1].region:
            raise refused("region crossing", str(transition), transition.place)


def is_within(vertex: Vertex, region: Region) -> bool:
    return any(each.region == region for each in vertex.lineage)


def scope_of(ends: Sequence[Vertex], first: Transition) -> Region:
    """The innermost region that holds all of `ends`. A local transition stays in its source."""
    others = [each for each in ends if each is not first.source]
    inner = (
        (e.region for e in others[0].lineage if e.parent is first.source)
        if first.local and others
        else ()
    )
    for region in inner:
        if all(is_within(each, region) for each in others):
            return region
    return next(
        e.region for e in ends[0].lineage if all(is_within(each, e.region) for each in ends)
    )
