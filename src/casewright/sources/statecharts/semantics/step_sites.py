"""The places in a chart at which one step may run actions or read guards, and their order."""

from collections.abc import Iterator

from casewright.model.statecharts.diagrams import HISTORIES, Transition, Vertex
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart, is_within

Site = Transition | tuple[Vertex, object] | Vertex
"""An effect, a behaviour of a state, or the guards that leave a pseudostate."""
READ_AFTER_ACTIONS = ("choice", "initial", *HISTORIES)
"""The kinds of pseudostate whose guards are read after some actions of the step."""


def are_compatible(first: Vertex, second: Vertex) -> bool:
    """Whether two states can be active at once."""
    active = {state.region: state for state in first.lineage}
    return all(active.get(state.region, state) is state for state in second.lineage)


def with_junctions(transition: Transition, chart: Chart) -> Iterator[Transition]:
    """A transition, and those after junctions whose guards are read together with its own."""
    yield transition
    if transition.target.kind == "junction":
        yield from branches_at(transition.target, chart)


def branches_at(vertex: Vertex, chart: Chart) -> Iterator[Transition]:
    """The transitions whose guards are read together at a vertex."""
    for transition in chart.outgoing[vertex]:
        yield from with_junctions(transition, chart)


def exit_sites(transition: Transition, chart: Chart) -> list[Site]:
    """The exit behaviours that a transition may run."""
    if transition.internal:
        return []
    domain = chart.widest_domain([transition.source], [transition])
    states = (v for v in chart.vertices if v.exit and is_within(v, domain))
    return [(state, "exit") for state in states if are_compatible(state, transition.source)]


def sites_from(transition: Transition, chart: Chart) -> Iterator[Site]:
    """The effect of a transition, and then each site that a step may pass on from there."""
    pending, seen = [transition], {transition}
    for current in pending:  # It grows on the way.
        yield current
        target, later = current.target, list[Transition]()
        if target.kind not in STATE_KINDS:
            later += chart.continuations(target)
            yield target
        if current.source.kind != "state":
            yield from exit_sites(current, chart)
        for state in _entered_states(current, chart):
            yield from ((state, "entry"), (state, "do"))
            for region in chart.regions.get(state, ()):
                if state is target or not is_within(target, region):
                    later += chart.initial_transitions[region]
                    yield chart.initial_transitions[region][0].source
        pending += (t for t in later if t not in seen)
        seen.update(later)


def _entered_states(transition: Transition, chart: Chart) -> list[Vertex]:
    if transition.internal:
        return []
    target = transition.target
    domain = chart.domain([transition.source, target], [transition])
    entered = [state for state in target.lineage if is_within(state, domain)]
    if target.kind in HISTORIES:
        entered += (v for v in chart.vertices if is_within(v, target.region))
    return [vertex for vertex in entered if vertex.kind in STATE_KINDS]


def sites_after(site: Transition | tuple[Vertex, object], chart: Chart) -> set[Site]:
    """The other sites that a step may pass after an effect or a behaviour."""
    if isinstance(site, Transition):
        return {*sites_from(site, chart)} - {site}
    state, behaviour = site
    if behaviour == "exit":
        outer: set[Site] = {(vertex, "exit") for vertex in state.lineage[1:]}
        leaving = (t for t in chart.transitions if site in exit_sites(t, chart))
        return outer.union(*(sites_from(t, chart) for t in leaving)) - {site}
    inner = [vertex for vertex in chart.vertices if state in vertex.lineage[1:]]
    later: set[Site] = {(state, "do"), *inner, *((v, b) for v in inner for b in ("entry", "do"))}
    later.update(t for v in inner if v.kind not in STATE_KINDS for t in chart.outgoing[v])
    return later - {site}


def sites_before(vertex: Vertex, chart: Chart) -> Iterator[Site]:
    """The actions that a step may have run when it comes to a pseudostate."""
    pending, seen = [vertex], {vertex}
    for current in pending:  # It grows on the way.
        ways_in = [*chart.incoming[current]]
        if owner := current.parent if current.kind == "initial" else None:
            yield from ((owner, "entry"), (owner, "do"))
            ways_in += (way for way in chart.incoming[owner] if not way.internal)
        for transition in ways_in:
            yield transition
            source = transition.source
            yield from exit_sites(transition, chart) if source.kind == "state" else ()
            around = () if transition.internal else current.lineage[1:]
            entered = (state for state in around if state not in source.lineage[1:])
            yield from ((state, part) for state in entered for part in ("entry", "do"))
            if source.kind not in STATE_KINDS and source not in seen:
                seen.add(source)
                pending.append(source)
