"""Adds to a machine what its tool implies and UML would draw."""

from collections import defaultdict
from collections.abc import Callable

from casewright.model.statecharts.diagrams import Label, Machine, Region, Transition, Vertex


def _start_in(state: Vertex, machine: Machine) -> None:
    region = state.region
    id = f"{region.owner or ''}[initial {region.number}]"
    machine.vertices.append(initial := Vertex(id, "[*]", "initial", region, state.place))
    machine.transitions.append(Transition(initial, state, Label(), state.place, drawn=False))


def start_lone_states(machine: Machine) -> None:
    """Adds an initial transition to a state that is alone at the top, or in a parallel region."""
    regions = machine.regions()
    for region, (first, *others) in machine.children().items():
        if not others and (not region.owner or regions[region.owner][1:]):
            _start_in(first, machine)


def rest_in_composites(machine: Machine) -> None:
    """Lets a composite state that has no initial transition be active with no substate."""
    targets = {transition.target for transition in machine.transitions if not transition.internal}
    for (owner, number), children in machine.children().items():
        if owner and owner in targets and all(child.kind != "initial" for child in children):
            name, region = f"{owner.name} (no substate)", Region(owner, number)
            machine.vertices.append(Vertex(f"{owner}[itself]", name, "state", region, owner.place))
            _start_in(machine.vertices[-1], machine)


def make_marked_states_final(machine: Machine) -> None:
    """Reads a bare `X --> [*]` as the mark of a final state `X`, and not as a transition."""
    marks = [t for t in machine.transitions if t.target.kind == "final" and t.label == Label()]
    ends = {mark.target for mark in marks}
    machine.transitions = [t for t in machine.transitions if t.target not in ends]
    machine.vertices = [vertex for vertex in machine.vertices if vertex not in ends]
    for state in {mark.source for mark in marks} - {t.source for t in machine.transitions}:
        state.kind = "final"


def rank_as_written(machine: Machine, is_in_order: Callable[[list[Transition]], bool]) -> None:
    """Ranks the transitions of a state that share an event, if the file has kept their order.

    An unguarded one before the last shows that the file has left guards out.
    """
    rivals = defaultdict[tuple[Vertex, tuple[str, ...]], list[Transition]](list)
    for transition in machine.transitions:
        rivals[transition.source, transition.label.triggers].append(transition)
    for group in rivals.values():
        if group[1:] and all(rival.label.guard for rival in group[:-1]) and is_in_order(group):
            for rank, transition in enumerate(group, 1):
                transition.rank = rank


def take_at_once(machine: Machine) -> None:
    """Makes each transition with no trigger wait for neither an outside event nor a final state."""
    finishing = {vertex.parent for vertex in machine.vertices if vertex.kind == "final"}
    for transition in machine.transitions:
        source, label = transition.source, transition.label
        if source.kind == "state" and not label.triggers and not transition.internal:
            if source in finishing:
                transition.label = Label((f"when({label.guard or 'true'})",), None, label.action)
            elif label == Label():
                transition.label = Label(guard="true")
