"""The connected components of a system: which machines run together, and a system of just those."""

import copy
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TypeVar

from casewright.core.components import components
from casewright.core.expressions import Expr, Var, names_in
from casewright.core.types import Number
from casewright.model.statecharts import semantics
from casewright.sources.statecharts.semantics.system import System

A = TypeVar("A", semantics.Assign, semantics.If, semantics.Output, semantics.Send, semantics.Stop)


def machine_groups(system: System) -> list[list[str]]:
    """The names of the machines, grouped by sharing a variable, a message or a test of a state."""
    owner = {vertex: name for name, chart in system.charts.items() for vertex in chart.vertices}

    def links(machine: str) -> set[object]:
        names, tests = names_in(*_expressions(system, [machine])), system.state_tests
        variables = (name for name in names if name not in tests and is_variable(system, name))
        others = [owner[tests[name]] for name in names if name in tests]
        others += (
            to for send in actions_of(system, semantics.Send, [machine]) for to in send.receivers
        )
        return {*variables, *(system.charts[name] for name in (machine, *others))}

    return components([*system.charts], links)


def is_variable(system: System, name: str) -> bool:
    return system.variables.all[name].role == "variable"


def actions_of(system: System, kind: type[A], machines: Collection[str] | None = None) -> list[A]:
    """The actions of one kind in some machines, or by default in all."""
    return [
        action
        for action in semantics.flattened(_actions(system, machines))
        if isinstance(action, kind)
    ]


def _actions(system: System, machines: Collection[str] | None) -> list[semantics.Action]:
    keys = (k for k in system.actions if machines is None or system.owners[k].name in machines)
    return [action for key in keys for action in system.actions[key]]


def read_by_actions(system: System, machines: Collection[str] | None = None) -> list[Expr]:
    """The values that the actions of some machines assign, and the tests that they make."""
    return semantics.expressions_in(_actions(system, machines))


def _expressions(system: System, machines: Collection[str]) -> list[Expr]:
    guards = (system.guards[t] for name in machines for t in system.charts[name].transitions)
    assigned = (Var(assign.variable) for assign in actions_of(system, semantics.Assign, machines))
    return [*guards, *assigned, *read_by_actions(system, machines)]


def unbounded(variable: semantics.StateVariable) -> semantics.StateVariable:
    """The variable without the range that was guessed for it."""
    if variable.declared or not isinstance(variable.type, Number):
        return variable
    return replace(variable, type=Number(variable.type.integral))


def with_variables(system: System, variables: Iterable[semantics.StateVariable]) -> System:
    """A copy of the system that has these state variables and inputs in place of its own."""
    changed = copy.copy(system)
    changed.variables = copy.copy(system.variables)
    changed.variables.all = {variable.name: variable for variable in variables}
    return changed


def subsystem(system: System, machines: Collection[str]) -> System:
    """A copy of the system with only these machines, and the variables that they use."""
    names = {*names_in(*_expressions(system, machines))}
    known = system.variables.all
    part = with_variables(system, (known[name] for name in known if name in names))
    part.charts = {name: chart for name, chart in system.charts.items() if name in machines}
    part.guards = {t: system.guards[t] for chart in part.charts.values() for t in chart.transitions}
    owned = (key for key in system.actions if system.owners[key].name in machines)
    part.actions = {key: system.actions[key] for key in owned}
    part.owners = {**system.owners}
    part.state_tests = {name: state for name, state in system.state_tests.items() if name in names}
    part.sent = {pair for pair in system.sent if pair[1] in machines}
    part.use_clocks(system.clocks.of_machines(machines))
    part.timers_lapse = True
    return part
