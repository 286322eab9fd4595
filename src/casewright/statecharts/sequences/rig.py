"""The machines that are tested together, and the finite model of them that is searched."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from casewright.core import limits
from casewright.core.diagrams import Arrow, Vertex
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Member,
    Var,
    children,
    conditions_in,
    constants_in,
    names_in,
)
from casewright.core.systems import Assign, Quantity, Send
from casewright.core.types import Enumeration, Number, Variable
from casewright.core.values import Numeric, decimal_places, is_number, listed
from casewright.statecharts.charts import Chart
from casewright.statecharts.system import System

_SLACK = 8
"""How far a guessed range is widened at least, so that a counter can step over its last mark."""


def groups(system: System) -> list[list[str]]:
    """Machines belong together if they share a variable, a message or a test of a state."""
    owner = {vertex: name for name, chart in system.charts.items() for vertex in chart.vertices}
    group = {name: {name} for name in system.charts}
    users: dict[str, str] = {}
    for name in system.charts:
        names = names_in(*_expressions(system, [name]))
        stored = (e for e in names if e not in system.tests and _is_variable(system, e))
        others = {users.setdefault(each, name) for each in stored}
        others |= {owner[system.tests[each]] for each in names if each in system.tests}
        others |= {to for each in _sends(system, [name]) for to in each.receivers}
        merged = group[name].union(*(group[each] for each in others))
        group |= dict.fromkeys(merged, merged)
    order = [*system.charts]
    return [sorted(each, key=order.index) for each in {id(e): e for e in group.values()}.values()]


def _is_variable(system: System, name: str) -> bool:
    return system.quantities.all[name].role == "variable"


def _sends(system: System, machines: Collection[str]) -> Iterator[Send]:
    own = (own for key, own in system.actions.items() if system.owners[key].name in machines)
    return (each for actions in own for each in actions if isinstance(each, Send))


def _assigns(system: System, machines: Collection[str]) -> Iterator[Assign]:
    own = (own for key, own in system.actions.items() if system.owners[key].name in machines)
    return (each for actions in own for each in actions if isinstance(each, Assign))


def _expressions(system: System, machines: Collection[str]) -> list[Expr]:
    guards = (system.guards[each] for name in machines for each in system.charts[name].arrows)
    sides = (side for e in _assigns(system, machines) for side in (Var(e.variable), e.value))
    return [*guards, *sides]


def _with(system: System, quantities: Iterable[Quantity]) -> System:
    changed = copy.copy(system)
    changed.quantities = copy.copy(system.quantities)
    changed.quantities.all = {each.name: each for each in quantities}
    return changed


def _part(system: System, machines: Collection[str]) -> System:
    names = {*names_in(*_expressions(system, machines))}
    part = _with(system, (each for each in system.quantities.all.values() if each.name in names))
    part.charts = {name: chart for name, chart in system.charts.items() if name in machines}
    part.guards = {a: system.guards[a] for chart in part.charts.values() for a in chart.arrows}
    part.actions = {
        k: own for k, own in system.actions.items() if system.owners[k].name in machines
    }
    part.owners = {**system.owners}
    part.tests = {name: state for name, state in system.tests.items() if name in names}
    part.sent = {each for each in system.sent if each[1] in machines}
    part.unread = {name: place for name, place in system.unread.items() if name in names}
    part.timers_lapse = True
    return part


class Rig:
    def __init__(self, system: System, machines: Collection[str], *, pairs: bool = False) -> None:
        """With `pairs`, hidden variables remember the arrow by which each state was entered."""
        self.given = given = _part(system, machines)
        self.charts = given.charts
        self.owners = {vertex: own for own in self.charts.values() for vertex in own.vertices}
        self.variables = [name for name in given.quantities.all if _is_variable(given, name)]
        self.inputs = {n: e for n, e in given.quantities.all.items() if n not in self.variables}
        self.idle = self._idle()
        """Variables of a guessed range that change nothing else. The search leaves them out."""
        self.came: dict[Vertex, str] = {}
        for chart in self.charts.values() if pairs else ():
            self._remember(chart)
        known = given.quantities.all.values()
        self.whole = _with(given, map(self._unbounded, known))
        """With no guessed range, for what a test expects."""
        self.lean = _with(
            self.whole, (self._unbounded(e) for e in known if e.name not in self.idle)
        )
        self.lean.actions = {
            key: (*(e for e in own if not (isinstance(e, Assign) and e.variable in self.idle)),)
            for key, own in given.actions.items()
        }
        self.doubt: str | None = None
        """Why the finite model may lack some runs, if that is known before the search."""
        self.finite = _with(self.lean, (self._finite(e) for e in known if e.name not in self.idle))
        for name in given.unread:
            self.doubt = f"an action changes `{name}` in a way that is not modelled; rewrite it"

    @cached_property
    def receivers(self) -> Mapping[str, Sequence[str]]:
        """For each outside event, the machines that it can go to."""
        found = defaultdict(list)
        for machine in self.charts:
            for event in self.given.outside(machine):
                found[event].append(machine)
        return {**found}

    def label(self, machine: str | None, event: str | None) -> str | None:
        """An event, with its machine if there is a choice."""
        return f"{machine}.{event}" if event and self.receivers[event][1:] else event

    @property
    def settable(self) -> tuple[Variable, ...]:
        return (
            *(
                Variable(e.name, e.type, not e.declared)
                for e in map(self._unbounded, self.inputs.values())
            ),
        )

    def twins(self, arrow: Arrow, event: str | None) -> list[Arrow]:
        """Other arrows that are open whenever it fires on `event`, and do just the same."""
        system, chart = self.given, self.owners[arrow.source]

        def deed(each: Arrow) -> object:
            return each.target, each.internal, each.local, system.effect(each)

        return [
            each
            for each in chart.leaving[arrow.source]
            if each is not arrow
            and event in system.events[each]
            and system.guards[each] in (TRUE, system.guards[arrow])
            and deed(each) == deed(arrow)
            and not (chart.drawing.ordered or arrow.target.kind == "join")
        ]

    @cached_property
    def assumed(self) -> str | None:
        """Of undeclared variables that guards read. Code outside may well change them too."""
        known, read = self.given.quantities.all, names_in(*self.given.guards.values())
        names = [
            f"`{each}`" for each in read if each in self.variables and not known[each].declared
        ]
        return f"only the diagram changes {listed(names)}" if names else None

    def _idle(self) -> set[str]:
        known, assigns = self.given.quantities.all, [*_assigns(self.given, self.charts)]
        needed = {*names_in(*self.given.guards.values()), *(n for n in known if known[n].declared)}
        while more := {*names_in(*(e.value for e in assigns if e.variable in needed))} - needed:
            needed |= more
        return {*self.variables} - needed

    def _remember(self, chart: Chart) -> None:
        actions, owners = self.given.actions, self.given.owners
        for at, own in enumerate(chart.children.values()):
            name, states = f"{chart.name} came {at}", [e for e in own if e.kind == "state"]
            most = max((len(chart.arriving[each]) for each in states), default=0)
            self.given.quantities.all[name] = Quantity(
                name, Number(True, 0, most), "variable", 0, True
            )
            for state in states:
                self.came[state], owners[state, "exit"] = name, chart
                actions[state, "exit"] = (*self.given.on_exit(state), Assign(name, Const(0)))
                for number, arrow in enumerate(chart.arriving[state], 1):
                    actions[arrow] = (*self.given.effect(arrow), Assign(name, Const(number)))
                    owners[arrow] = chart

    def number_of(self, arrow: Arrow) -> int:
        """What the hidden variable of its target holds after it."""
        return self.owners[arrow.target].arriving[arrow.target].index(arrow) + 1

    def _unbounded(self, own: Quantity) -> Quantity:
        if own.declared or not isinstance(own.type, Number):
            return own
        return replace(own, type=Number(own.type.integral))

    def _finite(self, own: Quantity) -> Quantity:
        if not isinstance(declared := own.type, Number):
            return own
        if own.role != "variable":
            return self._finite_input(own, declared)
        if not own.declared and declared.high is not None and declared.low is not None:
            slack = max(_SLACK, (declared.high - declared.low) // 8)
            declared = replace(declared, low=declared.low - slack, high=declared.high + slack)
        if _is_small(declared):
            return replace(own, type=declared)
        assert is_number(own.initial)
        stores = [e.value for e in _assigns(self.given, self.charts) if e.variable == own.name]
        values = {own.initial, *filter(is_number, constants_in(*stores))}
        if names_in(*stores):  # It may go further, but then the step is seen to overflow.
            spacing = declared.spacing or _resolution(values)
            steps = range(-_SLACK, limits.VARIABLE_VALUES // 4)
            values |= {declared.cast(own.initial + each * spacing) for each in steps}
        allowed = self._unbounded(own).type
        kept = Enumeration((*sorted(each for each in values if each in allowed),))
        return replace(own, type=kept, declared=False)

    def _finite_input(self, own: Quantity, declared: Number) -> Quantity:
        """One that is only compared with constants needs just the values at and beside them."""
        guards = (e for each in self.lean.guards.values() for e in conditions_in(each))
        uses = [each for each in guards if own.name in names_in(each)]
        stores = [
            e.value for e in _assigns(self.lean, self.charts) if own.name in names_in(e.value)
        ]
        if stores or not all(map(_is_constant_test, uses)):
            if own.declared and _is_small(declared):
                return own
            advice = f"at most {limits.VARIABLE_VALUES:,} values"
            self.doubt = f"not all values of `{own.name}` were tried; declare it, with {advice}"
        others = [self.given.quantities.all.get(name) for name in names_in(*uses, *stores)]
        types = [e.type for e in others if e and isinstance(e.type, Number)]
        ends = (end for e in (declared, *types) for end in (e.low, e.high))
        marks = {0, *(e for e in (*ends, *constants_in(*uses), own.initial) if is_number(e))}
        unbounded = self._unbounded(own).type
        assert isinstance(unbounded, Number)
        spacing = declared.spacing or _resolution(marks)
        values = {value for mark in marks for value in unbounded.around(mark, spacing)}
        plain = sorted(values, key=lambda each: (each != own.initial, each < 0, abs(each)))
        return replace(own, type=Enumeration((*plain,)), declared=True)


def _is_small(declared: Number) -> bool:
    if declared.low is None or declared.high is None or not declared.spacing:
        return False
    return (declared.high - declared.low) // declared.spacing < limits.VARIABLE_VALUES


def _is_constant_test(condition: Expr) -> bool:
    others: Sequence[Expr] = [e for e in children(condition) if not isinstance(e, Const)]
    return isinstance(condition, Compare | Member) and [*map(type, others)] == [Var]


def _resolution(marks: Collection[Numeric]) -> Fraction:
    """The last decimal place written; or the next, if that leaves no room between two marks."""
    step = Fraction(1, 10 ** max([1, *(decimal_places(each) or 0 for each in marks)]))
    return step / 10 if any(each + step in marks for each in marks) else step
