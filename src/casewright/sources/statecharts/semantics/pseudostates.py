"""Rewrites entry points, exit points, terminate and worded choices into the kinds that execute.

Each rewriting keeps the order of actions that UML 2.5 gives. Where none would, the step stops.
"""

import re
from collections.abc import Sequence
from itertools import combinations

from casewright.model.statecharts.diagrams import Region, Transition, Vertex, are_concurrent
from casewright.sources.statecharts.semantics.charts import (
    BRANCH_KINDS,
    STATE_KINDS,
    Chart,
)
from casewright.sources.statecharts.semantics.forks import normalise_forks_and_joins

_COMPARISON = re.compile(r"[=!]=|(?<![-=<>])[<>](?![<>])|[≤≥≠]|&&|^!\w|\w [=&] \w")
_ANSWERS = {"yes": "{}", "true": "{}", "no": "!({})", "false": "!({})"}


def normalise_pseudostates(chart: Chart) -> None:
    """Leaves no entry point, exit point or terminate, and no branch that waits for an event."""
    _merge_connection_points(chart)
    for vertex in [*chart.vertices]:
        if vertex.kind not in STATE_KINDS and chart.regions.get(vertex):
            vertex.kind = "state"
        elif vertex.kind == "entry point":
            _normalise_entry_point(vertex, chart)
        elif vertex.kind == "exit point":
            _normalise_exit_point(vertex, chart)
        elif vertex.kind == "terminate":
            _normalise_terminate(vertex, chart)
        elif vertex.kind == "choice":
            _read_answers_as_guards(vertex.name, chart.outgoing[vertex])
            _read_words_as_guards(chart.outgoing[vertex])
    chart.index()
    normalise_forks_and_joins(chart)
    for vertex in chart.vertices:
        if vertex.kind in BRANCH_KINDS and any(t.label.triggers for t in chart.outgoing[vertex]):
            vertex.kind = "state"


def _merge_connection_points(chart: Chart) -> None:
    """Replaces each point of a submachine state by the inner vertex of its name.

    An entry point that leads nowhere is replaced by its state, which then starts by default.
    """
    for point in [v for v in chart.vertices if v.kind in ("entry point", "exit point")]:
        state = point.parent
        siblings = chart.subvertices(state) if state and state.submachine is not None else []
        inner = [other for other in siblings if other.name == point.name and other is not point]
        is_default = point.kind == "entry point" and not chart.outgoing[point]
        if stand_in := inner[-1] if inner else state if is_default else None:
            for transition in chart.incoming[point]:
                transition.target = stand_in
            for transition in chart.outgoing[point]:
                transition.source = stand_in
            chart.vertices.remove(point)
            chart.index()


def _region_inside(state: Vertex | None, vertex: Vertex) -> Region | None:
    """The region of `state` that holds `vertex`, if one does."""
    return next((outer.region for outer in vertex.lineage if outer.parent is state), None)


def _have_effects(transitions: Sequence[Transition]) -> bool:
    return any(transition.label.action for transition in transitions)


def _normalise_entry_point(point: Vertex, chart: Chart) -> None:
    """Its state is entered before the effects that follow it, and after their guards are read."""
    state, outgoing = point.parent, chart.outgoing[point]
    targets = [transition.target for transition in outgoing]
    regions = {_region_inside(state, target) for target in targets}
    forks = any(are_concurrent(*pair) for pair in combinations(targets, 2))
    point.kind = "fork" if forks else "junction" if outgoing else "final"
    if len(regions) == 1:
        point.region = regions.pop() or point.region
    waits = any(transition.label.triggers for transition in outgoing)
    if state and (state.entry or state.do) and _have_effects(outgoing) and not waits:
        if forks or any(transition.label.guard for transition in outgoing):
            chart.stop_at([out for out in outgoing if out.label.action], "entry point", point)
        else:
            point.kind = "choice"


def _normalise_exit_point(point: Vertex, chart: Chart) -> None:
    """Its state is left after the effects that lead to it. With no way on, it ends its region."""
    state, incoming, outgoing = point.parent, chart.incoming[point], chart.outgoing[point]
    sources = [transition.source for transition in incoming]
    regions = {_region_inside(state, source) for source in sources}
    joins = any(are_concurrent(*pair) for pair in combinations(sources, 2))
    point.kind = "final" if not outgoing else "join" if joins else "junction"
    if len(regions) == 1:
        point.region = regions.pop() or point.region
    waits = any(transition.label.triggers for transition in outgoing)
    if state and state.exit and outgoing and _have_effects(incoming) and not waits:
        if joins or any(transition.label.guard for transition in outgoing):
            chart.stop_at([way for way in incoming if way.label.action], "exit point", point)
        else:
            point.kind = "choice"


def _normalise_terminate(vertex: Vertex, chart: Chart) -> None:
    """Makes a terminate a final state of the top, if that would run no exit action."""
    for transition in chart.incoming[vertex]:
        around = [outer for outer in vertex.lineage[1:] if outer in transition.source.lineage[1:]]
        beside = [other for other in chart.vertices if are_concurrent(other, vertex)]
        if any(state.exit for state in (*around, *beside)) or chart.regions[None][1:]:
            chart.stop_at([transition], "terminate", vertex)
    vertex.kind, vertex.region = "final", vertex.lineage[-1].region


def _read_answers_as_guards(question: str, branches: Sequence[Transition]) -> None:
    """Reads `yes` and `no` after a choice whose name is a comparison as that, and its negation."""
    for branch in branches if _COMPARISON.search(question) else ():
        triggers, guard, _ = branch.label
        if answer := _ANSWERS.get("".join([*triggers, guard or ""]).lower()):
            guard = answer.format(question.rstrip("? "))
            branch.label = branch.label._replace(triggers=(), guard=guard)


def _read_words_as_guards(branches: Sequence[Transition]) -> None:
    """Reads the words after a choice as guards, if some compare or a branch has only a guard."""
    labels = [branch.label for branch in branches]
    compares = any(_COMPARISON.search(words) for label in labels for words in label.triggers)
    is_guarded = compares or any(label.guard and not label.triggers for label in labels)
    if is_guarded and not any(label.guard and label.triggers for label in labels):
        for branch in (branch for branch in branches if branch.label.triggers):
            words = " || ".join(branch.label.triggers)
            branch.label = branch.label._replace(triggers=(), guard=words)
