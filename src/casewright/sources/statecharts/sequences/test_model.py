"""The test model of some machines: as drawn, without guessed ranges, and with finite types."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

from casewright.core.definedness import may_fail
from casewright.core.expressions import TRUE, Const, names_in
from casewright.core.types import Number, Variable
from casewright.core.values import Numeric, listed, show_value
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    StateVariable,
    Stop,
    flattened,
    without_assignments,
)
from casewright.sources.statecharts.semantics import components
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.components import unbounded
from casewright.sources.statecharts.semantics.events import overwritten
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.sequences.finite_ranges import FiniteRanges
from casewright.sources.statecharts.sequences.timing import Timing
from casewright.sources.statecharts.verify.step_rules import StepBound
from casewright.sources.statecharts.verify.unread_variables import unread_variables


class TestModel:
    def __init__(
        self,
        system: System,
        machines: Collection[str],
        *,
        pairs: bool = False,
        delays: Collection[Numeric] = (),
    ) -> None:
        """With `pairs`, hidden *entry variables* hold the transition that entered each state.

        The tick also divides `delays`, which are seconds that a sequence has to wait.
        """
        self.system = system = components.subsystem(system, machines)
        if delays:
            system.use_clocks(system.clocks.measuring(delays))
        self.timing = Timing(system)
        self.charts, known = system.charts, system.variables.all
        self.owners = {vertex: chart for chart in self.charts.values() for vertex in chart.vertices}
        self.variables = [name for name in known if components.is_variable(system, name)]
        self.observable = [name for name in self.variables if name not in system.hidden_variables]
        self.inputs = {name: known[name] for name in known if name not in self.variables}
        self.irrelevant = self._irrelevant()
        """Counters and variables of a guessed range that change nothing else. None is searched."""
        self.entry_variables: dict[Vertex, str] = {}
        for chart in self.charts.values() if pairs else ():
            self._record_entries(chart)
        relevant = [known[name] for name in known if name not in self.irrelevant]
        self.unbounded = components.with_variables(system, map(unbounded, known.values()))
        """The system with no guessed range, which gives what a test expects."""
        self.reduced = components.with_variables(system, map(unbounded, relevant))
        """The same without the irrelevant variables."""
        actions = system.actions
        self.reduced.actions = {
            key: without_assignments(actions[key], self.irrelevant) for key in actions
        }
        self.ranges = FiniteRanges(self.reduced, relevant)
        self.finite = components.with_variables(self.reduced, self.ranges.variables)

    @property
    def artificial_bounds(self) -> list[StepBound]:
        """The bounds that can block a step in the finite model, and not in the machines."""
        queues = (StepBound("queue", name) for name in self.charts if name in self.system.unbounded)
        stops: Iterable[Stop] = (
            stop for stop in components.actions_of(self.system, Stop) if stop.code == "unmodelled"
        )
        valued = (m for m, _ in sorted(self.system.sent) if self.system.carries_values(m))
        stops = chain(
            stops,
            self.system.clocks.stops,
            (Stop("unmodelled", overwritten(message)) for message in valued),
        )
        ranges = (StepBound("overflow", name) for name in self.ranges.narrowed)
        return [*dict.fromkeys(StepBound(stop.code, stop.why) for stop in stops), *ranges, *queues]

    def incompleteness(self, met: Iterable[StepBound]) -> str | None:
        """Why the finite model may lack some runs, given the bounds that block steps in it."""
        advice = "declare a range or a type such as int32"
        for code, name in (bound for bound in met if bound in self.artificial_bounds):
            if code == "unmodelled":
                return name
            if code == "queue":
                return self.system.queue_bound_reason(name)
            return f"`{name}` can leave the range that was searched, so nothing is proved; {advice}"
        for name in filter(self.variables.__contains__, self.system.variables.maybe_set_outside()):
            return f"something else may set `{name}`, so nothing is proved; declare it"
        for name in self.ranges.sampled:
            return f"not all values of `{name}` were tried, so nothing is proved; {advice}"
        for name, value in self.ranges.fractions.items():
            return f"`{name}` may be {show_value(value)}, so nothing is proved; declare it"
        return None

    @cached_property
    def receivers(self) -> Mapping[str, Sequence[str]]:
        """For each outside event, the machines that it can go to."""
        machines = defaultdict(list)
        for machine in self.charts:
            for event in self.system.outside_events(machine):
                machines[event].append(machine)
        return {**machines}

    def label(self, machine: str | None, event: str | None) -> str | None:
        """The name of an event, with its machine if several can take it."""
        return f"{machine}.{event}" if event and self.receivers[event][1:] else event

    @property
    def input_variables(self) -> tuple[Variable, ...]:
        inputs = map(unbounded, self.inputs.values())
        return (*(Variable(free.name, free.type, not free.declared) for free in inputs),)

    def equivalent_transitions(self, transition: Transition, event: str | None) -> list[Transition]:
        """Other transitions that are enabled whenever it fires on `event`, and do the same."""
        system, chart = self.system, self.owners[transition.source]

        def behaviour(other: Transition) -> object:
            return other.target, other.internal, other.local, system.effect(other)

        return [
            other
            for other in chart.outgoing[transition.source]
            if other is not transition
            and event in system.events[other]
            and system.guards[other] in (TRUE, system.guards[transition])
            and behaviour(other) == behaviour(transition)
            and not (chart.drawing.ordered or transition.target.kind == "join")
        ]

    @cached_property
    def assumed(self) -> str | None:
        """What a proof takes for granted of undeclared names that guards read."""
        known, read = self.system.variables.all, names_in(*self.system.tests)
        names = [f"`{n}`" for n in read if n in self.observable and not known[n].declared]
        return f"only the diagram changes {listed(names)}" if names else None

    def with_assumptions(self, proof: str) -> str:
        """The reason of a proof, with what it assumes."""
        return f"{proof}, given that {self.assumed}" if self.assumed else proof

    def is_invisible(self, transition: Transition) -> bool:
        """Whether taking the transition changes nothing that a test can see at once."""
        state, actions = transition.source, self._actions_of_loop(transition)
        hidden = (isinstance(a, Assign) and a.variable not in self.observable for a in actions)
        is_simple = transition.internal or state not in self.owners[state].regions
        return transition.target is state and is_simple and all(hidden)

    def may_pass_unseen(self, transition: Transition) -> bool:
        """Whether it is a loop of which the search can tell if it changes anything, each time."""
        actions = (
            self._actions_of_loop(transition) if transition.target is transition.source else None
        )
        return actions is not None and not any(
            isinstance(action, Assign) and action.variable in self.irrelevant for action in actions
        )

    def _actions_of_loop(self, transition: Transition) -> list[Action]:
        """What a transition from a state to itself may do, whatever the tests in its actions."""
        system, chart = self.system, self.owners[transition.source]
        inside = () if transition.internal else chart.vertices
        states = (vertex for vertex in inside if transition.source in vertex.lineage)
        around = (a for state in states for a in (*system.on_exit(state), *system.on_entry(state)))
        return [a for a in flattened((*system.effect(transition), *around)) if type(a) is not If]

    def _irrelevant(self) -> set[str]:
        known, assigns = self.system.variables.all, components.actions_of(self.system, Assign)
        declared = {name for name in known if known[name].declared}
        declared -= unread_variables(self.system, only_totals=True)
        needed = {*names_in(*self.system.tests), *declared}
        needed |= {assign.variable for assign in assigns if may_fail(assign.value)}
        while more := {*names_in(*(a.value for a in assigns if a.variable in needed))} - needed:
            needed |= more
        return {*self.variables} - needed

    def _record_entries(self, chart: Chart) -> None:
        actions, owners = self.system.actions, self.system.owners
        for region, children in enumerate(chart.children.values()):
            name, states = f"{chart.name} came {region}", [v for v in children if v.kind == "state"]
            most = max((len(chart.incoming[state]) for state in states), default=0)
            numbers = Number(True, 0, most)
            self.system.variables.all[name] = StateVariable(name, numbers, "variable", 0, True)
            for state in states:
                self.entry_variables[state], owners[state, "exit"] = name, chart
                actions[state, "exit"] = (*actions.get((state, "exit"), ()), Assign(name, Const(0)))
                for number, transition in enumerate(chart.incoming[state], 1):
                    effect = (*self.system.effect(transition), Assign(name, Const(number)))
                    actions[transition], owners[transition] = effect, chart

    def entry_number(self, transition: Transition) -> int:
        """The value of the entry variable of a transition's target, once it has been taken."""
        return self.owners[transition.target].incoming[transition.target].index(transition) + 1
