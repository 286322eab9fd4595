"""Normalises a drawn machine into a chart: submachines inlined, loose notation given one reading.

The drawing is left as it is. A chart has copies of its vertices and transitions.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import filterfalse, permutations

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.model.statecharts import diagrams as uml
from casewright.model.statecharts.diagrams import Label, Machine, Region, Remark, Transition, Vertex
from casewright.sources.statecharts.semantics.inexact_notations import NOTATIONS

STATE_KINDS = ("state", "final")
"""The kinds of vertex that are states and not pseudostates, so that a step can end at them."""
BRANCH_KINDS = ("choice", "junction")
CHANGE_EVENT = re.compile(r"(?i)when\s*\((.+)\)")
TIME_EVENT = re.compile(r"(?i)(after|timeout|every)(\s*\(|\s+[0-9])")


def is_else(transition: Transition) -> bool:
    return (transition.label.guard or "").lower() in ("else", "otherwise", "default")


@dataclass(eq=False, slots=True)
class Chart:
    """A state machine in normal form, indexed for execution and analysis."""

    drawing: Machine
    vertices: list[Vertex] = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    outgoing: dict[Vertex, list[Transition]] = field(default_factory=dict)
    incoming: dict[Vertex, list[Transition]] = field(default_factory=dict)
    children: dict[Region, list[Vertex]] = field(default_factory=dict)
    regions: dict[Vertex | None, list[Region]] = field(default_factory=dict)
    initial_transitions: dict[Region, list[Transition]] = field(default_factory=dict)
    """The initial transitions of each region. One that is not `drawn` may be assumed."""
    assumed_initial: dict[Region, Vertex] = field(default_factory=dict)
    """The state in which a region starts, if it has no initial transition."""
    history_regions: set[Region] = field(default_factory=set)
    """The regions that a history can restore."""
    downstream: dict[Vertex, set[Vertex]] = field(default_factory=dict)
    """For each pseudostate, the vertices that a step can go on to."""
    drawn_transition: dict[Transition, Transition] = field(default_factory=dict)
    """The transition of the drawing that each transition copies."""
    drawn_vertex: dict[Vertex, Vertex] = field(default_factory=dict)
    """The vertex of the drawing that each vertex copies."""

    @property
    def name(self) -> str:
        return self.drawing.name

    def innermost(self, active: Set[Vertex]) -> tuple[str, ...]:
        """The names of this machine's active states that contain no active state."""
        states = [vertex for vertex in self.vertices if vertex in active]
        parents = {state.parent for state in states}
        return (*(state.name for state in states if state not in parents),)

    def as_drawn(self, active: Set[Vertex]) -> list[Vertex]:
        """This machine's active states, as vertices of the drawing."""
        ordered = (vertex for vertex in self.vertices if vertex in active)
        return [self.drawn_vertex.get(vertex, vertex) for vertex in ordered]

    def subvertices(self, owner: Vertex | None) -> list[Vertex]:
        """The vertices directly inside a state, or at the top, with regions in the order drawn."""
        return [child for region in self.regions.get(owner, ()) for child in self.children[region]]

    def finals(self, owner: Vertex | None) -> Iterator[list[Vertex]]:
        """For each region of a state, or of the top, its final states."""
        for region in self.regions.get(owner, ()):
            yield [child for child in self.children[region] if child.kind == "final"]

    def is_wrapper(self, region: Region) -> bool:
        """Whether a region holds nothing but one composite state, as a frame around the rest."""
        children = [child for child in self.children[region] if child.kind != "initial"]
        return len(children) == 1 and children[0] in self.regions

    def widest_domain(self, sources: Sequence[Vertex], path: Sequence[Transition]) -> Region:
        """The region whose states `path` may exit, whichever branches of later choices it takes."""
        end = path[-1].target
        further = self.downstream[end] if end.kind in ("choice", "initial", "fork") else ()
        ends = [*sources, *([] if end.kind == "fork" else [end]), *further]
        junctions = self._junctions([*(segment.target for segment in path), *further])
        return _common_region([*ends, *junctions], path[0])

    def domain(self, ends: Sequence[Vertex], path: Sequence[Transition]) -> Region:
        """The region whose states `path` exits, up to the next choice or state: SCXML's domain."""
        junctions = self._junctions(segment.target for segment in path)
        return _common_region([*ends, *junctions], path[0])

    def _junctions(self, vertices: Iterable[Vertex]) -> list[Vertex]:
        """The junctions among `vertices`. An exit point counts as its state, which it leaves."""
        return [
            vertex.parent
            if self.drawn_vertex[vertex].kind == "exit point" and vertex.parent
            else vertex
            for vertex in vertices
            if vertex.kind == "junction"
        ]

    def continuations(self, vertex: Vertex) -> list[Transition]:
        """The transitions that a step can follow from a pseudostate."""
        return self.outgoing[vertex] or (
            self.initial_transitions[vertex.region] if vertex.kind in uml.HISTORIES else []
        )


def _unsupported(notation: str, element: str, place: Place) -> InputError:
    entry = NOTATIONS[notation]
    return refusal("unsupported", f"{element}: {entry.message}", place, entry.instead)


def build_chart(machine: Machine, machines: Mapping[str, Machine]) -> Chart:
    """The chart of `machine`, whose submachines are looked up in `machines`.

    Raises `InputError` for notation that is refused.
    """
    chart = Chart(machine)
    _inline(machine, None, chart, machines, (machine,))
    _split_triggers(chart)
    _separate_time_events(chart)
    _index(chart)
    _resolve_connection_points(chart)
    for vertex in chart.vertices:
        _normalise_kind(vertex, chart)
    _index(chart)
    for region in [*chart.children]:
        _find_initial(region, chart)
    _name_bare_transitions(chart)
    _check_pseudostate_paths(chart)
    _find_history_regions(chart)
    return chart


def _find_history_regions(chart: Chart) -> None:
    histories = [vertex for vertex in chart.vertices if vertex.kind in uml.HISTORIES]
    chart.history_regions = {history.region for history in histories}
    for history in histories:
        if not chart.history_regions.issuperset(chart.regions[history.parent]):
            owner = history.parent.name if history.parent else ""
            chart.remarks.append(Remark("parallel history", owner, history.place))
    deep = {history.region for history in histories if history.kind == "deep history"}
    for region in chart.children:
        if region.owner and any(outer.region in deep for outer in region.owner.lineage):
            chart.history_regions.add(region)


def _inline(
    machine: Machine,
    owner: Vertex | None,
    chart: Chart,
    machines: Mapping[str, Machine],
    stack: Sequence[Machine],
) -> None:
    """Copies `machine` into the chart under `owner`, and then each of its submachines."""
    prefix = f"{owner.id}." if owner else ""
    copies = {v: replace(v, id=prefix + v.id, entry=[*v.entry]) for v in machine.vertices}
    for drawn, copy in copies.items():
        copy.region = Region(copies[copy.parent] if copy.parent else owner, copy.region.number)
        chart.drawn_vertex[copy] = drawn
    chart.vertices += copies.values()
    chart.remarks += machine.remarks
    for transition in machine.transitions:
        source, target = copies[transition.source], copies[transition.target]
        chart.transitions.append(replace(transition, source=source, target=target))
        chart.drawn_transition[chart.transitions[-1]] = transition
    if len(chart.vertices) > limits.VERTICES or len(stack) > limits.DIAGRAM_NESTING:
        message = f"{chart.name} has more than {limits.VERTICES:,} vertices, with its submachines"
        raise refusal("too-large", message, machine.place, "split it into machines")
    for state in copies.values():
        if state.submachine is None:
            continue
        if (inner := machines.get(state.submachine)) in stack:
            raise _unsupported("recursive submachine", state.name, state.place)
        if inner:
            _inline(inner, state, chart, machines, (*stack, inner))
        else:
            chart.remarks.append(Remark("missing submachine", state.name, state.place))


def _index(chart: Chart) -> None:
    whole = Machine(chart.name, chart.drawing.place, chart.vertices)
    chart.children, chart.regions = whole.children(), whole.regions()
    chart.outgoing = {vertex: [] for vertex in chart.vertices}
    chart.incoming = {vertex: [] for vertex in chart.vertices}
    for transition in chart.transitions:
        chart.outgoing[transition.source].append(transition)
        chart.incoming[transition.target].append(transition)


def _split_triggers(chart: Chart) -> None:
    """Gives each trigger a transition of its own, where they would not all have the same guard."""
    transitions, chart.transitions = chart.transitions, []
    for transition in transitions:
        label, triggers = transition.label, transition.label.triggers
        if triggers[1:] and (is_else(transition) or any(map(CHANGE_EVENT.fullmatch, triggers))):
            labels = (label._replace(triggers=(trigger,)) for trigger in triggers)
            parts = [replace(transition, label=single) for single in labels]
            chart.drawn_transition |= dict.fromkeys(parts, chart.drawn_transition.pop(transition))
            chart.transitions += parts
        else:
            chart.transitions.append(transition)


def _separate_time_events(chart: Chart) -> None:
    """Renames time events so that states that may be active together do not share a timer."""
    regions = defaultdict(set)
    for transition in chart.transitions:
        for timer in filter(TIME_EVENT.match, transition.label.triggers):
            regions[timer].add(transition.source.region)
    shared = {timer for timer, users in regions.items() if len(users) > 1}
    for transition in chart.transitions:
        label, state = transition.label, transition.source.name
        if shared.intersection(label.triggers):
            names = (f"{name} in {state}" if name in shared else name for name in label.triggers)
            transition.label = label._replace(triggers=(*names,))


def _resolve_connection_points(chart: Chart) -> None:
    """Replaces each entry or exit point of a submachine state by the inner vertex of its name."""
    points = [vertex for vertex in chart.vertices if vertex.kind in ("entry point", "exit point")]
    for point in points:
        siblings = chart.subvertices(point.parent)
        inner = [other for other in siblings if other.name == point.name and other is not point]
        inner = [] if point.parent and point.parent.submachine is None else inner
        if inner or not (chart.outgoing[point] or point.parent is None):
            stand_in = inner[-1] if inner else point.parent
            assert stand_in
            for transition in chart.incoming[point]:
                transition.target = stand_in
            for transition in chart.outgoing[point]:
                transition.source = stand_in
            chart.vertices.remove(point)
            _index(chart)
        if not inner or inner[-1].kind != point.kind:
            chart.remarks.append(Remark(point.kind, point.name, point.place))


def _normalise_kind(vertex: Vertex, chart: Chart) -> None:
    """Changes the kind of a vertex that is approximated, or that is used as another kind."""
    outgoing, incoming = chart.outgoing[vertex], chart.incoming[vertex]
    if vertex.kind == "terminate":
        chart.remarks.append(Remark("terminate", vertex.name, vertex.place))
        vertex.kind, vertex.region = "final", Region(None)
    elif vertex.kind in ("entry point", "exit point"):
        vertex.kind = "junction" if outgoing else "final"
    elif vertex.kind in ("fork", "join"):
        branches, stems = (outgoing, incoming) if vertex.kind == "fork" else (incoming, outgoing)
        ends = [branch.target if vertex.kind == "fork" else branch.source for branch in branches]
        if not _are_orthogonal(ends) or (vertex.kind == "join" and len(stems) != 1):
            chart.remarks += [Remark("flat fork", vertex.name, vertex.place)] * (len(branches) > 1)
            vertex.kind = "junction"
        elif vertex.kind == "fork" and any(
            out.label.guard or out.label.triggers for out in outgoing
        ):
            chart.remarks.append(Remark("fork label", vertex.name, vertex.place))
    if vertex.kind in BRANCH_KINDS and any(out.label.triggers for out in outgoing):
        if vertex.kind == "choice":
            chart.remarks.append(Remark("triggered choice", vertex.name, vertex.place))
        vertex.kind = "state"
    elif vertex.kind not in STATE_KINDS and chart.regions.get(vertex):
        vertex.kind = "state"


def _are_orthogonal(states: Sequence[Vertex]) -> bool:
    """Whether these are several states that can be active at once, each in a region of its own."""
    if len(states) < 2 or any(state.kind not in (*STATE_KINDS, *uml.HISTORIES) for state in states):
        return False
    active: dict[Region, Vertex] = {}
    needed = (outer for state in states for outer in state.lineage)
    compatible = all(active.setdefault(state.region, state) is state for state in needed)
    return compatible and not any(a in b.lineage for a, b in permutations(states, 2))


def _find_initial(region: Region, chart: Chart) -> None:
    """Records the initial transitions of a region. If none is drawn, it adds one."""
    children, owner = chart.children[region], region.owner or ""
    initials = (child for child in children if child.kind == "initial")
    starts = [transition for initial in initials for transition in chart.outgoing[initial]]
    states = [child for child in children if child.kind == "state"]
    states = states or [child for child in children if child.kind == "final"]
    if not states:
        empty = Vertex(f"{owner}[empty {region.number}]", "", "state", region, children[0].place)
        states = [_add(empty, chart)]
    for history in (child for child in children if child.kind in uml.HISTORIES):
        if not chart.outgoing[history] and any(start.target is history for start in starts):
            _connect(history, states[0], chart)
    if not starts:
        inside = {*children}

        def is_entered(state: Vertex) -> bool:
            sources = (transition.source for transition in chart.incoming[state])
            live = (source for source in sources if source is not state and source.kind != "final")
            return any(not inside.isdisjoint(source.lineage) for source in live)

        first = chart.assumed_initial[region] = next(filterfalse(is_entered, states), states[0])
        initial = Vertex(f"{owner}[start {region.number}]", "[*]", "initial", region, first.place)
        starts = [_connect(_add(initial, chart), first, chart)]
    chart.initial_transitions[region] = starts


def _add(vertex: Vertex, chart: Chart) -> Vertex:
    chart.vertices.append(vertex)
    chart.children[vertex.region].append(vertex)
    chart.outgoing[vertex], chart.incoming[vertex] = [], []
    return vertex


def _connect(source: Vertex, target: Vertex, chart: Chart) -> Transition:
    transition = Transition(source, target, Label(), target.place, drawn=False)
    chart.transitions.append(transition)
    chart.outgoing[source].append(transition)
    chart.incoming[target].append(transition)
    return transition


def _name_bare_transitions(chart: Chart) -> None:
    """Gives an unlabelled transition beside other exits an event, which is what people mean."""
    for state, outgoing in chart.outgoing.items():
        exits = [transition for transition in outgoing if not transition.internal]
        if state.kind == "state" and len(exits) > 1 and not chart.drawing.ordered:
            for transition in exits:
                if transition.label == Label() and transition.target.kind != "join":
                    transition.label = Label((f"{state.name}->{transition.target.name}",))
                    if any(chart.finals(state)):
                        remark = Remark("bare completion", state.name, transition.place)
                        chart.remarks.append(remark)


def _check_pseudostate_paths(chart: Chart) -> None:
    """Fills `downstream`, and refuses paths that loop, multiply too far or leave their region."""
    stack, paths = list[Vertex](), dict[Vertex, int]()

    def visit(vertex: Vertex) -> set[Vertex]:
        if vertex in stack or len(stack) > limits.DIAGRAM_NESTING:
            raise _unsupported("pseudostate loop", vertex.name, vertex.place)
        if vertex.kind not in STATE_KINDS and vertex not in chart.downstream:
            targets = [transition.target for transition in chart.continuations(vertex)]
            stack.append(vertex)
            chart.downstream[vertex] = {*targets}.union(*map(visit, targets))
            stack.pop()
            if vertex.kind == "junction":
                paths[vertex] = sum(paths.get(target, 1) for target in targets)
                if paths[vertex] > (most := limits.COMPOUND_TRANSITIONS):
                    message = f"more than {most:,} ways lead on from {vertex.name}"
                    raise refusal("too-large", message, vertex.place, "make some junctions choices")
        return chart.downstream.get(vertex, set())

    for vertex in chart.vertices:
        ends = visit(vertex)
        if vertex.kind in ("initial", *uml.HISTORIES) and not _holds_all(vertex.region, ends):
            where = f"{vertex.name} in {(vertex.parent or chart).name}"
            raise _unsupported("escaping start", where, vertex.place)
    for transition in chart.transitions:
        if transition.source.lineage[-1].region != transition.target.lineage[-1].region:
            raise _unsupported("region crossing", str(transition), transition.place)


def is_within(vertex: Vertex, region: Region) -> bool:
    return any(outer.region == region for outer in vertex.lineage)


def child_towards(region: Region, vertices: Iterable[Vertex]) -> Vertex | None:
    """The vertex directly inside `region` that is, or contains, one of `vertices`."""
    lineages = (outer for vertex in vertices for outer in vertex.lineage)
    return next((outer for outer in lineages if outer.region == region), None)


def _holds_all(region: Region, vertices: Iterable[Vertex]) -> bool:
    return all(is_within(vertex, region) for vertex in vertices)


def _common_region(ends: Sequence[Vertex], first: Transition) -> Region:
    """The innermost region that holds all of `ends`. A local transition stays in its source."""
    if first.local and (others := [end for end in ends if end is not first.source]):
        for outer in others[0].lineage:
            if outer.parent is first.source and _holds_all(outer.region, others):
                return outer.region
    return next(outer.region for outer in ends[0].lineage if _holds_all(outer.region, ends))
