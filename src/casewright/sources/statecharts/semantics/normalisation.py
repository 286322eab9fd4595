"""Normalises a drawn machine into a chart: submachines inlined, loose notation given one reading.

The drawing is left as it is. A chart has copies of its vertices and transitions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.model.statecharts import diagrams as uml
from casewright.model.statecharts.diagrams import Label, Machine, Region, Remark, Transition, Vertex
from casewright.sources.statecharts.semantics.charts import (
    STATE_KINDS,
    Chart,
    holds_all,
    is_else,
)
from casewright.sources.statecharts.semantics.fall_through import (
    continue_after_internal_transitions,
)
from casewright.sources.statecharts.semantics.inexact_notations import unsupported
from casewright.sources.statecharts.semantics.pseudostates import normalise_pseudostates
from casewright.sources.statecharts.semantics.time_triggers import normalise_time_triggers
from casewright.sources.statecharts.semantics.triggers import is_change_trigger


def build_chart(machine: Machine, machines: Mapping[str, Machine]) -> Chart:
    """The chart of `machine`, whose submachines are looked up in `machines`.

    Raises `InputError` for notation that is refused.
    """
    chart = Chart(machine)
    _inline(machine, None, chart, machines, (machine,))
    _split_triggers(chart)
    chart.index()
    if not machine.ordered:
        normalise_pseudostates(chart)
        normalise_time_triggers(chart)
    if machine.falls_through:
        continue_after_internal_transitions(chart)
    for region in [*chart.children]:
        _find_initial(region, chart)
    _name_bare_transitions(chart)
    _check_pseudostate_paths(chart)
    if not machine.ordered:  # In SCXML, each history keeps a record of its own.
        _find_history_regions(chart)
    return chart


def _find_history_regions(chart: Chart) -> None:
    histories = [vertex for vertex in chart.vertices if vertex.kind in uml.HISTORIES]
    chart.history_regions = {history.region for history in histories}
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
    for remark in machine.missing_files[:1]:
        _stand_in_for_file(
            remark, chart, [copy for copy in copies.values() if copy.parent is owner]
        )
    for transition in machine.transitions:
        source, target = copies[transition.source], copies[transition.target]
        chart.transitions.append(replace(transition, source=source, target=target))
        chart.drawn_transition[chart.transitions[-1]] = transition
    if len(chart.vertices) > limits.VERTICES or len(stack) > limits.DIAGRAM_NESTING:
        message = f"{chart.name} has more than {limits.VERTICES:,} vertices, with its submachines"
        raise refusal("too-large", message, machine.place, "split it into machines")
    for state in copies.values():
        if not state.submachine:
            continue
        if (inner := machines.get(state.submachine)) in stack:
            raise unsupported("recursive submachine", state.name, state.place)
        if inner:
            _inline(inner, state, chart, machines, (*stack, inner))
        else:
            chart.unmodelled[state] = Remark("missing submachine", state.submachine, state.place)


def _stand_in_for_file(missing: Remark, chart: Chart, outermost: Sequence[Vertex]) -> None:
    """Lets an event of unknown effect come in any state, for the transitions that are not read."""
    label = Label((f"an event of {missing.element}",))
    for state in (vertex for vertex in outermost if vertex.kind == "state"):
        chart.transitions.append(Transition(state, state, label, missing.place, True, drawn=False))
        chart.unmodelled[chart.transitions[-1]] = missing


def _split_triggers(chart: Chart) -> None:
    """Gives each trigger a transition of its own, where they would not all have the same guard."""
    transitions, chart.transitions = chart.transitions, []
    is_ranked = chart.drawing.falls_through or any(t.rank is not None for t in transitions)
    for transition in transitions:
        label, triggers = transition.label, transition.label.triggers
        has_rivals = is_else(transition) or is_ranked
        if triggers[1:] and (has_rivals or any(map(is_change_trigger, triggers))):
            labels = (label._replace(triggers=(trigger,)) for trigger in triggers)
            parts = [replace(transition, label=single) for single in labels]
            chart.drawn_transition |= dict.fromkeys(parts, chart.drawn_transition.pop(transition))
            chart.transitions += parts
        else:
            chart.transitions.append(transition)


def _find_initial(region: Region, chart: Chart) -> None:
    """Records the initial transitions of a region. If none is drawn, it adds one."""
    children, owner = chart.children[region], region.owner or ""
    initials = (child for child in children if child.kind == "initial")
    starts = [transition for initial in initials for transition in chart.outgoing[initial]]
    states = [child for child in children if child.kind == "state"]
    states = states or [child for child in children if child.kind == "final"]
    if not states:
        empty = Vertex(f"{owner}[empty {region.number}]", "", "state", region, children[0].place)
        states = [chart.add(empty)]
    for history in (child for child in children if child.kind in uml.HISTORIES):
        if not chart.outgoing[history] and any(start.target is history for start in starts):
            chart.connect(history, states[0])
    if not starts:
        inside = {*children}

        def is_entered(state: Vertex) -> bool:
            sources = (transition.source for transition in chart.incoming[state])
            live = (source for source in sources if source is not state and source.kind != "final")
            return any(not inside.isdisjoint(source.lineage) for source in live)

        first = chart.assumed_initial[region] = next(filterfalse(is_entered, states), states[0])
        initial = Vertex(f"{owner}[start {region.number}]", "[*]", "initial", region, first.place)
        starts = [chart.connect(chart.add(initial), first)]
    chart.initial_transitions[region] = starts


def _name_bare_transitions(chart: Chart) -> None:
    """Gives an unlabelled transition beside other exits an event, which is what people mean.

    From a state with a final state inside, it stays a completion transition.
    """
    for state, outgoing in chart.outgoing.items():
        exits = [transition for transition in outgoing if not transition.internal]
        waits = chart.drawing.ordered or any(chart.finals(state))
        if state.kind == "state" and len(exits) > 1 and not waits:
            for transition in exits:
                if transition.label == Label() and transition.target.kind != "join":
                    transition.label = Label((f"{state.name}->{transition.target.name}",))


def _check_pseudostate_paths(chart: Chart) -> None:
    """Fills `downstream`, and refuses paths that loop, multiply too far or leave their region."""
    stack, paths = list[Vertex](), dict[Vertex, int]()

    def visit(vertex: Vertex) -> set[Vertex]:
        if vertex in stack or len(stack) > limits.DIAGRAM_NESTING:
            raise unsupported("pseudostate loop", vertex.name, vertex.place)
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
        is_confined = not (vertex.parent and vertex.parent.is_parallel)
        if (
            vertex.kind in ("initial", *uml.HISTORIES)
            and is_confined
            and not holds_all(vertex.region, ends)
        ):
            where = f"{vertex.name} in {(vertex.parent or chart).name}"
            raise unsupported("escaping start", where, vertex.place)
    for transition in chart.transitions:
        if transition.source.lineage[-1].region != transition.target.lineage[-1].region:
            raise unsupported("region crossing", str(transition), transition.place)
