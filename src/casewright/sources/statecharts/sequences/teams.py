"""Which machines run together, and a system of just those."""

import copy
from collections.abc import Collection, Iterable
from typing import TypeVar

from casewright.core.expressions import (
    Expr,
    Var,
    names_in,
)
from casewright.model.statecharts.designs import Assign, Quantity, Send
from casewright.sources.statecharts.system import System

A = TypeVar("A", Assign, Send)


def groups(system: System) -> list[list[str]]:
    """Machines belong together if they share a variable, a message or a test of a state."""
    owner = {vertex: name for name, chart in system.charts.items() for vertex in chart.vertices}
    group = {name: {name} for name in system.charts}
    users: dict[str, str] = {}
    for name in system.charts:
        names = names_in(*_expressions(system, [name]))
        stored = (name for name in names if name not in system.tests and is_variable(system, name))
        others = {users.setdefault(each, name) for each in stored}
        others |= {owner[system.tests[name]] for name in names if name in system.tests}
        others |= {to for each in actions_of(system, [name], Send) for to in each.receivers}
        merged = group[name].union(*(group[each] for each in others))
        group |= dict.fromkeys(merged, merged)
    order = [*system.charts]
    return [sorted(each, key=order.index) for each in {id(e): e for e in group.values()}.values()]


def is_variable(system: System, name: str) -> bool:
    return system.quantities.all[name].role == "variable"


def actions_of(system: System, machines: Collection[str], kind: type[A]) -> list[A]:
    own = (own for key, own in system.actions.items() if system.owners[key].name in machines)
    return [action for actions in own for action in actions if isinstance(action, kind)]


def _expressions(system: System, machines: Collection[str]) -> list[Expr]:
    guards = (
        system.guards[transition]
        for name in machines
        for transition in system.charts[name].transitions
    )
    sides = (
        side for e in actions_of(system, machines, Assign) for side in (Var(e.variable), e.value)
    )
    return [*guards, *sides]


def with_quantities(system: System, quantities: Iterable[Quantity]) -> System:
    changed = copy.copy(system)
    changed.quantities = copy.copy(system.quantities)
    changed.quantities.all = {quantity.name: quantity for quantity in quantities}
    return changed


def part_of(system: System, machines: Collection[str]) -> System:
    names = {*names_in(*_expressions(system, machines))}
    part = with_quantities(
        system, (each for each in system.quantities.all.values() if each.name in names)
    )
    part.charts = {name: chart for name, chart in system.charts.items() if name in machines}
    part.guards = {a: system.guards[a] for chart in part.charts.values() for a in chart.transitions}
    part.actions = {
        k: own for k, own in system.actions.items() if system.owners[k].name in machines
    }
    part.owners = {**system.owners}
    part.tests = {name: state for name, state in system.tests.items() if name in names}
    part.sent = {each for each in system.sent if each[1] in machines}
    part.unread = {name: place for name, place in system.unread.items() if name in names}
    part.timers_lapse = True
    return part
