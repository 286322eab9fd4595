"""Rewrites forks and joins as people draw them into those of UML, whose branches have regions.

A *flat* fork has no composite state around its branches. It becomes that state itself.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

from casewright.model.statecharts.diagrams import (
    HISTORIES,
    Label,
    Region,
    Transition,
    Vertex,
    are_concurrent,
)
from casewright.sources.statecharts.semantics.charts import (
    STATE_KINDS,
    Chart,
    child_towards,
    is_else,
    is_within,
)


def normalise_forks_and_joins(chart: Chart) -> None:
    """Leaves only forks and joins whose transitions have orthogonal states at their far ends."""
    for bar in _of_kind("join", chart):
        if chart.outgoing[bar][1:]:
            fork = chart.add_part(bar, "fork", bar.region)
            for segment in chart.outgoing[bar]:
                segment.source = fork
            chart.connect(bar, fork)
            chart.index()
    flat: set[Vertex] = set()
    for fork in _of_kind("fork", chart):
        _normalise_fork(fork, chart)
        flat |= {fork} if fork.kind == "state" else set()
        chart.index()
    for join in _of_kind("join", chart):
        _normalise_join(join, chart, flat)
        chart.index()


def _of_kind(kind: str, chart: Chart) -> list[Vertex]:
    return [vertex for vertex in chart.vertices if vertex.kind == kind]


def _all_concurrent(vertices: Sequence[Vertex]) -> bool:
    return all(are_concurrent(*pair) for pair in combinations(vertices, 2))


def _normalise_fork(fork: Vertex, chart: Chart) -> None:
    segments = [*chart.outgoing[fork]]
    if not segments[1:]:
        fork.kind = "junction"
        return
    if any(map(is_else, segments)) or not (
        _all_concurrent([segment.target for segment in segments]) or _enclose(fork, chart)
    ):
        fork.kind = "junction"
        chart.stop_at(chart.incoming[fork], "flat fork", fork)
        return
    _test_guards_first(fork, segments, chart)
    for segment in segments:
        if segment.label.triggers or segment.target.kind not in (*STATE_KINDS, *HISTORIES):
            is_flat = fork.kind == "state"
            region = segment.source.region if is_flat else segment.target.region
            waiting = chart.add_part(fork, "state", region)
            chart.connect(segment.source, waiting)
            segment.source = waiting


def _test_guards_first(fork: Vertex, segments: Sequence[Transition], chart: Chart) -> None:
    """Moves the guards after a fork to a junction before it. Only a false one is in doubt."""
    guarded = [
        segment for segment in segments if segment.label.guard and not segment.label.triggers
    ]
    if not guarded:
        return
    junction = chart.add_part(fork, "junction", fork.region)
    for stem in chart.incoming[fork]:
        stem.target = junction
    chart.connect(junction, fork, " && ".join(f"({segment.label.guard})" for segment in guarded))
    chart.stop_at([chart.connect(junction, fork, "else")], "fork guard", fork)
    for segment in guarded:
        segment.label = segment.label._replace(guard=None)


def _enclose(fork: Vertex, chart: Chart) -> bool:
    """Makes a flat fork a state with a region for each branch. False if they are not distinct."""
    segments = chart.outgoing[fork]
    targets = [segment.target for segment in segments]
    regions = (outer.region for outer in targets[0].lineage)
    if not (home := next((r for r in regions if all(is_within(t, r) for t in targets)), None)):
        return False
    branches = [_branch(segment, home, chart) for segment in segments]
    exits = [_exits(*pair, chart) for pair in zip(segments, branches, strict=True)]
    joins = {out.target for leaving in exits for out in leaving if out.target.kind == "join"}
    is_choice = not joins and all(out.label.triggers or out.label.guard for out in segments)
    is_shared = (
        not branch and segment.target.kind not in ("join", "final")
        for segment, branch in zip(segments, branches, strict=True)
    )
    if is_choice or any(is_shared):
        return False
    fork.kind, fork.region = "state", home
    for number, (segment, branch) in enumerate(zip(segments, branches, strict=True)):
        segment.source = chart.add_part(fork, "initial", Region(fork, number))
        for vertex in branch:
            vertex.region = segment.source.region
    _end_branches(fork, exits, joins, chart)
    return True


def _branch(segment: Transition, home: Region, chart: Chart) -> set[Vertex]:
    """The vertices of `home` that a run can reach only through this transition from a fork."""
    fork = segment.source
    successors = defaultdict[Vertex | None, set[Vertex | None]](set)
    predecessors = defaultdict[Vertex | None, set[Vertex | None]](set)
    for other in (other for other in chart.transitions if other is not segment):
        source, target = (child_towards(home, [end]) for end in (other.source, other.target))
        successors[source].add(target)
        predecessors[target].add(source)
    before = {child_towards(home, [stem.source]) for stem in chart.incoming[fork]}
    branch, frontier = set[Vertex](), {child_towards(home, [segment.target])}
    while new := {v for v in frontier - branch - before if v and v is not fork}:
        branch |= new
        frontier = {later for vertex in new for later in successors[vertex]}
    while shared := {v for v in branch if v.kind == "final" or not predecessors[v] <= branch}:
        branch -= shared
    return branch


def _exits(segment: Transition, branch: set[Vertex], chart: Chart) -> list[Transition]:
    """The transitions that leave a branch. If it is empty, that is the one from its fork."""
    inside = (out for out in chart.transitions if not branch.isdisjoint(out.source.lineage))
    return [out for out in (segment, *inside) if branch.isdisjoint(out.target.lineage)]


def _end_branches(
    fork: Vertex, exits: Sequence[Sequence[Transition]], joins: set[Vertex], chart: Chart
) -> None:
    """Lets the branches end at a join of them all, or else each in a final state of its own.

    Beside such a join, any other way out ends all the branches, as it would from drawn regions.
    Without one it is in doubt, since the fork may be meant as a choice.
    """
    everything = {out for leaving in exits for out in leaving}
    whole = {
        join
        for join in joins
        if everything.issuperset(chart.incoming[join])
        and all(any(out.target is join for out in leaving) for leaving in exits)
    }
    finals: dict[int, Vertex] = {}
    for number, leaving in enumerate(exits):
        for out in (out for out in leaving if out.target not in whole):
            if out.target.kind == "final" and out.target.region == fork.region and not joins:
                finals[number] = out.target
                out.target = chart.add_part(out.target, "final", Region(fork, number))
            elif not whole or out.target.kind == "join":
                chart.stop_at([out], "branch exit", fork)
    if len(finals) == len(exits):
        chart.connect(fork, finals[0])


def _normalise_join(join: Vertex, chart: Chart, flat_forks: Collection[Vertex]) -> None:
    """Makes a join a junction if it only merges; otherwise gives each branch a place to wait."""
    segments = chart.incoming[join]
    sources = [segment.source for segment in segments]
    pairs = combinations(sources, 2)
    if not (chart.outgoing[join] and any(are_concurrent(*pair) for pair in pairs)):
        join.kind = "junction"
        return
    if _all_concurrent(sources):
        groups = [(segment.source.region, [segment]) for segment in segments]
    elif _are_alternatives(by_region := _by_region(segments)):
        groups = [*by_region.items()]
    else:
        join.kind = "junction"
        chart.stop_at(segments, "partial join", join)
        return
    is_flat = any(outer in flat_forks for outer in sources[0].lineage)
    for region, group in groups:
        first = group[0]
        is_labelled = is_flat and first.label != Label()
        if group[1:] or first.source.kind not in STATE_KINDS or is_labelled:
            waiting = chart.add_part(join, "state", region)
            for segment in group:
                segment.target = waiting
            chart.connect(waiting, join)


def _by_region(segments: Sequence[Transition]) -> dict[Region, list[Transition]]:
    """The transitions by the region of their sources, at the outermost level where those part."""
    lineages = [segment.source.lineage[::-1] for segment in segments]
    levels = zip(*lineages, strict=False)
    level = next((level for level in levels if len({*level}) > 1), None)
    groups = defaultdict(list)
    for segment, outer in zip(segments, level or [segments[0].source] * len(segments), strict=True):
        groups[outer.region].append(segment)
    return groups


def _are_alternatives(by_region: dict[Region, list[Transition]]) -> bool:
    """Whether no two transitions from one of these regions can be enabled together."""
    pairs = (pair for group in by_region.values() for pair in combinations(group, 2))
    return not any(are_concurrent(first.source, second.source) for first, second in pairs)
