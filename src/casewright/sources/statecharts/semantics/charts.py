"""A chart: a state machine in normal form, indexed for execution and analysis."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from casewright.model.statecharts import diagrams as uml
from casewright.model.statecharts.diagrams import Label, Machine, Region, Remark, Transition, Vertex

STATE_KINDS = ("state", "final")
"""The kinds of vertex that are states and not pseudostates, so that a step can end at them."""
BRANCH_KINDS = ("choice", "junction")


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
    unmodelled: dict[Transition | Vertex, Remark] = field(default_factory=dict)
    """The transitions that have no known effect, and the states whose entry has none."""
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

    def has_one_state(self, region: Region) -> bool:
        """Whether a region holds nothing but one state, so that it can start only there."""
        return sum(child.kind != "initial" for child in self.children[region]) == 1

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
            if self.drawn_vertex.get(vertex, vertex).kind == "exit point" and vertex.parent
            else vertex
            for vertex in vertices
            if vertex.kind == "junction"
        ]

    def continuations(self, vertex: Vertex) -> list[Transition]:
        """The transitions that a step can follow from a pseudostate."""
        return self.outgoing[vertex] or (
            self.initial_transitions[vertex.region] if vertex.kind in uml.HISTORIES else []
        )

    def index(self) -> None:
        """Brings the indexes up to date, after a change of ends or regions."""
        whole = Machine(self.drawing.name, self.drawing.place, self.vertices)
        self.children, self.regions = whole.children(), whole.regions()
        self.outgoing = {vertex: [] for vertex in self.vertices}
        self.incoming = {vertex: [] for vertex in self.vertices}
        for transition in self.transitions:
            self.outgoing[transition.source].append(transition)
            self.incoming[transition.target].append(transition)

    def add(self, vertex: Vertex) -> Vertex:
        self.vertices.append(vertex)
        self.children.setdefault(vertex.region, []).append(vertex)
        self.outgoing[vertex], self.incoming[vertex] = [], []
        return vertex

    def add_part(self, whole: Vertex, kind: uml.VertexKind, region: Region) -> Vertex:
        """A new vertex that does part of the work of a drawn one, and has its name."""
        id = f"{whole.id}[{len(self.vertices)}]"
        return self.add(Vertex(id, whole.name, kind, region, whole.place))

    def connect(self, source: Vertex, target: Vertex, guard: str | None = None) -> Transition:
        """A new transition that the drawing only implies."""
        transition = Transition(source, target, Label(guard=guard), target.place, drawn=False)
        self.transitions.append(transition)
        self.outgoing[source].append(transition)
        self.incoming[target].append(transition)
        return transition

    def stop_at(self, transitions: Iterable[Transition], notation: str, vertex: Vertex) -> None:
        """Records that the transitions have no known effect, because of how `vertex` is drawn."""
        self.unmodelled |= dict.fromkeys(transitions, Remark(notation, vertex.name, vertex.place))


def is_within(vertex: Vertex, region: Region) -> bool:
    return any(outer.region == region for outer in vertex.lineage)


def child_towards(region: Region, vertices: Iterable[Vertex]) -> Vertex | None:
    """The vertex directly inside `region` that is, or contains, one of `vertices`."""
    lineages = (outer for vertex in vertices for outer in vertex.lineage)
    return next((outer for outer in lineages if outer.region == region), None)


def holds_all(region: Region, vertices: Iterable[Vertex]) -> bool:
    return all(is_within(vertex, region) for vertex in vertices)


def _common_region(ends: Sequence[Vertex], first: Transition) -> Region:
    """The innermost region that holds all of `ends`. A local transition stays in its outer end."""
    if first.local and first.target in first.source.lineage[1:]:
        return next(outer.region for outer in first.source.lineage if outer.parent is first.target)
    if first.local and (others := [end for end in ends if end is not first.source]):
        for outer in others[0].lineage:
            if outer.parent is first.source and holds_all(outer.region, others):
                return outer.region
    return next(outer.region for outer in ends[0].lineage if holds_all(outer.region, ends))
