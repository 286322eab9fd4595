"""Some machines as they are tested: as drawn, without guessed ranges, and as a finite model."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from casewright.core import limits
from casewright.core.definedness import may_fail
from casewright.core.expressions import (
    TRUE,
    Const,
    names_in,
)
from casewright.core.types import Number, Variable
from casewright.core.values import listed, show_value
from casewright.model.statecharts.designs import Assign, Quantity
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.sequences.ranges import Ranges, unbounded
from casewright.sources.statecharts.sequences.teams import (
    actions_of,
    is_variable,
    part_of,
    with_quantities,
)
from casewright.sources.statecharts.system import System
from casewright.sources.statecharts.verify.rules import Block


class Rig:
    def __init__(self, system: System, machines: Collection[str], *, pairs: bool = False) -> None:
        """With `pairs`, hidden variables remember the arrow by which each state was entered."""
        self.given = given = part_of(system, machines)
        self.charts = given.charts
        self.owners = {vertex: own for own in self.charts.values() for vertex in own.vertices}
        self.variables = [name for name in given.quantities.all if is_variable(given, name)]
        self.inputs = {n: e for n, e in given.quantities.all.items() if n not in self.variables}
        self.idle = self._idle()
        """Variables of a guessed range that change nothing else. The search leaves them out."""
        self.came: dict[Vertex, str] = {}
        for chart in self.charts.values() if pairs else ():
            self._remember(chart)
        known = given.quantities.all.values()
        self.whole = with_quantities(given, map(unbounded, known))
        """With no guessed range, for what a test expects."""
        self.lean = with_quantities(
            self.whole, (unbounded(e) for e in known if e.name not in self.idle)
        )
        self.lean.actions = {
            key: (*(e for e in own if not (isinstance(e, Assign) and e.variable in self.idle)),)
            for key, own in given.actions.items()
        }
        self.ranges = Ranges(self.lean, (each for each in known if each.name not in self.idle))
        self.finite = with_quantities(self.lean, self.ranges.quantities)

    @property
    def artefacts(self) -> list[Block]:
        """What can hold a step up in the finite model, and not in the machines."""
        queues = (Block("queue", chart) for chart in self.charts if chart in self.given.unbounded)
        return [*(Block("overflow", each) for each in self.ranges.narrowed), *queues]

    def doubt(self, met: Iterable[Block]) -> str | None:
        """Why the finite model may lack some runs, given what holds steps up in it."""
        advice = f"declare a range of at most {limits.VARIABLE_VALUES:,} values"
        if self.given.unmodelled:
            return self.given.unmodelled
        for code, name in (each for each in met if each in self.artefacts):
            if code == "queue":
                return self.given.outgrown(name)
            return f"`{name}` can leave the range that was searched, so nothing is proved; {advice}"
        for name in self.ranges.sampled:
            return f"not all values of `{name}` were tried, so nothing is proved; {advice}"
        for name, value in self.ranges.fractions.items():
            return f"`{name}` may be {show_value(value)}, so nothing is proved; declare it"
        return None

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
                for e in map(unbounded, self.inputs.values())
            ),
        )

    def twins(self, transition: Transition, event: str | None) -> list[Transition]:
        """Other arrows that are open whenever it fires on `event`, and do just the same."""
        system, chart = self.given, self.owners[transition.source]

        def deed(each: Transition) -> object:
            return each.target, each.internal, each.local, system.effect(each)

        return [
            each
            for each in chart.leaving[transition.source]
            if each is not transition
            and event in system.events[each]
            and system.guards[each] in (TRUE, system.guards[transition])
            and deed(each) == deed(transition)
            and not (chart.drawing.ordered or transition.target.kind == "join")
        ]

    @cached_property
    def assumed(self) -> str | None:
        """What a proof takes for granted of undeclared names that guards read."""
        known, read = self.given.quantities.all, names_in(*self.given.guards.values())
        names = [f"`{e}`" for e in read if e in self.variables and not known[e].declared]
        return f"only the diagram changes {listed(names)}" if names else None

    def qualified(self, proof: str) -> str:
        return f"{proof}, given that {self.assumed}" if self.assumed else proof

    def is_invisible(self, transition: Transition) -> bool:
        """Whether taking it changes nothing."""
        system, state = self.given, transition.source
        around = () if transition.internal else (*system.on_exit(state), *system.on_entry(state))
        actions = (*system.effect(transition), *around)
        hidden = (
            isinstance(action, Assign) and action.variable not in self.variables
            for action in actions
        )
        is_simple = transition.internal or state not in self.owners[state].regions
        return transition.target is state and is_simple and all(hidden)

    def _idle(self) -> set[str]:
        known, assigns = self.given.quantities.all, [*actions_of(self.given, self.charts, Assign)]
        needed = {*names_in(*self.given.guards.values()), *(n for n in known if known[n].declared)}
        needed |= {each.variable for each in assigns if may_fail(each.value)}
        while more := {*names_in(*(e.value for e in assigns if e.variable in needed))} - needed:
            needed |= more
        return {*self.variables} - needed

    def _remember(self, chart: Chart) -> None:
        actions, owners = self.given.actions, self.given.owners
        for at, own in enumerate(chart.children.values()):
            name, states = f"{chart.name} came {at}", [e for e in own if e.kind == "state"]
            most = max((len(chart.arriving[state]) for state in states), default=0)
            self.given.quantities.all[name] = Quantity(
                name, Number(True, 0, most), "variable", 0, True
            )
            for state in states:
                self.came[state], owners[state, "exit"] = name, chart
                actions[state, "exit"] = (*self.given.on_exit(state), Assign(name, Const(0)))
                for number, transition in enumerate(chart.arriving[state], 1):
                    actions[transition] = (
                        *self.given.effect(transition),
                        Assign(name, Const(number)),
                    )
                    owners[transition] = chart

    def number_of(self, transition: Transition) -> int:
        """What the hidden variable of its target holds after it."""
        return self.owners[transition.target].arriving[transition.target].index(transition) + 1
