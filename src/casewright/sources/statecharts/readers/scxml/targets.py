"""Refuses the targets that SCXML forbids, and those on which its processors disagree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from casewright.core.diagnostics import refusal
from casewright.model.statecharts.diagrams import HISTORIES, Machine, Transition, Vertex


def check_targets(machine: Machine) -> None:
    """Raises `InputError` for the first transition whose targets have no single meaning."""
    outgoing = defaultdict[Vertex, list[Transition]](list)
    for transition in machine.transitions:
        outgoing[transition.source].append(transition)
    owners = {vertex.parent for vertex in machine.vertices if vertex.kind in HISTORIES}
    for transition in (t for t in machine.transitions if t.source.kind != "fork"):
        source, targets = transition.source, _targets(transition, outgoing)
        for first, second in combinations(targets, 2):
            if not _are_orthogonal(first, second):
                message = f"'{first.name}' and '{second.name}' cannot be entered together"
                hint = "name at most one state in each child of a <parallel>"
                raise refusal("contradiction", message, transition.place, hint)
        if source.kind in HISTORIES and not all(_is_default(source, end) for end in targets):
            message = f"the default of '{source.name}' must be a state inside its parent"
            raise refusal("unsupported", message, transition.place, "name such a state")
        for history in (end for end in targets if end.kind in HISTORIES and source.kind == "state"):
            if _is_disputed(transition, history, outgoing, owners):
                message = f"processors differ on what a transition to '{history.name}' "
                message += "from inside its parent exits or runs"
                hint = "draw it from the parent, or to a state"
                raise refusal("unsupported", message, transition.place, hint)


def _targets(
    transition: Transition, outgoing: Mapping[Vertex, Sequence[Transition]]
) -> list[Vertex]:
    end = transition.target
    return [branch.target for branch in outgoing[end]] if end.kind == "fork" else [end]


def _are_orthogonal(*targets: Vertex) -> bool:
    """Whether two targets are in different children of a `<parallel>`. A history is its parent."""
    first, second = (t.lineage[1:] if t.kind in HISTORIES else t.lineage for t in targets)
    common = next((state for state in first if state in second), None)
    return bool(common and common.is_parallel and common not in (first[0], second[0]))


def _is_default(history: Vertex, target: Vertex) -> bool:
    is_sibling = target.kind in HISTORIES and target.parent is history.parent
    return history.parent in (*target.lineage[1:], None) and not is_sibling


def _is_disputed(
    transition: Transition,
    history: Vertex,
    outgoing: Mapping[Vertex, Sequence[Transition]],
    history_owners: set[Vertex | None],
) -> bool:
    """Whether the recommendation's algorithm and its text part ways on a transition to a history.

    From inside the parent, the algorithm leaves out the content of the default. And if the states
    that it restores lie close to the source, it enters states around them that it has not exited.
    """
    parent, around = history.parent, transition.source.lineage[0 if transition.local else 1 :]
    if parent not in around:
        return False
    between, defaults = around[: around.index(parent)], outgoing[history]
    if any(default.label.action for default in defaults) and not parent.is_parallel:
        return True
    ends = [end for default in defaults for end in _targets(default, outgoing)]
    is_near = history.kind == "deep history" or any(
        state in end.lineage[1:] for state in between for end in ends
    )
    matters = (s.exit or s.is_parallel or s in history_owners for s in between)
    return bool(between) and is_near and (parent.is_parallel or any(matters))
