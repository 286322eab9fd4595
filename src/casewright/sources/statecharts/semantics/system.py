"""The machines as one system: typed guards and actions, shared variables, and message routing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain

from casewright.core import expressions as exp
from casewright.core.diagnostics import Log, suggestion
from casewright.core.expressions import TRUE, Expr, Not
from casewright.core.values import Value
from casewright.model.statecharts.diagrams import Reception, Transition, Vertex
from casewright.model.statecharts.semantics import Action, If, Send, flattened
from casewright.sources.statecharts.action_language.durations import DurationReader
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations
from casewright.sources.statecharts.semantics.charts import (
    Chart,
    is_else,
)
from casewright.sources.statecharts.semantics.clocks import Clocks
from casewright.sources.statecharts.semantics.implied_transitions import ImpliedTransitions
from casewright.sources.statecharts.semantics.parsed_labels import ActionSite, ParsedLabels
from casewright.sources.statecharts.semantics.timers import timers_of, timers_of_delayed_sends
from casewright.sources.statecharts.semantics.triggers import is_time_trigger
from casewright.sources.statecharts.semantics.typed_labels import TypedLabels
from casewright.sources.statecharts.semantics.unmodelled_notations import notation_stops

_DEFAULT_QUEUE = 2
_LONGEST_ASSUMED_QUEUE = 8


class System:
    """The charts that run together, with the meaning of every label."""

    def __init__(self, charts: Sequence[Chart], declarations: CtlDeclarations, log: Log) -> None:
        self.charts = {chart.name: chart for chart in charts}
        parsed = ParsedLabels(self.charts, declarations)
        typed = TypedLabels(parsed, charts, log)
        self.scope, self.event_names = parsed.scope, parsed.router.names
        self.parameters = parsed.parameters.of_event
        """For each declared parameter of an event, the name and type of its variable."""
        self.events = parsed.events
        """The events that each transition waits for."""
        self.listeners = parsed.listeners
        """For each event, the machines that have it as a trigger or defer it."""
        self.state_tests = parsed.state_tests.variables
        """The state that each Boolean variable of the form `in(Machine.State)` stands for."""
        self.owners, self.actions = parsed.owners, typed.actions
        """The chart that each list of actions is written in, and those actions."""
        self.variables, self.unreceived = typed.variables, parsed.router.unreceived
        self.written_guards = {
            transition: guard.value for transition, guard in typed.guards.items()
        }
        """The typed guard of each transition as it is written, in which `else` is just true."""
        self.guards = {t: self._full_guard(t, chart) for chart in charts for t in chart.transitions}
        """The condition under which each transition can be taken."""
        for chart in charts:
            implied = ImpliedTransitions(chart, parsed, self.actions, self.guards)
            implied.add_all(typed.guards, partial(self._is_tried, chart=chart))
        self.written_guards = dict.fromkeys(self.guards, TRUE) | self.written_guards
        self._stop_at_unmodelled_notations()
        self.hidden_outputs = typed.unread.hidden_names
        """The words in the loops that are not read, any of which may be an output."""
        self.hidden_variables = {name for chart in charts for name in chart.drawing.hidden}
        """The clocks, and the variables that a reader added, which no test or trace shows."""
        self._defined_by = {n: flags for c in charts for n, flags in c.drawing.defined_by.items()}
        self._receptions = defaultdict[tuple[str, str | None], list[Reception]](list)
        for chart in charts:
            for reception in chart.drawing.receptions:
                self._receptions[chart.name, reception.event].append(reception)
        self._from_outside = {
            name for name, event in declarations.events.items() if not event.parameters
        }
        sends = (a for a in flattened(chain(*self.actions.values())) if isinstance(a, Send))
        self.sent = {(send.message, receiver) for send in sends for receiver in send.receivers}
        """Each pair of a message and a machine that some action sends it to."""
        lengths = {name: length for name, (length, _) in declarations.queues.items()}
        self.unbounded = {chart.name for chart in charts if chart.drawing.unbounded} - {*lengths}
        """The machines whose queue can be full only in the model."""
        self.queues = self._assumed_queue_lengths() | lengths
        plain = DurationReader(self.scope, {}, declarations.time_unit, declarations.inherited_units)
        self.durations = plain.declaring(declarations.durations, log)
        timers = chain(
            *(timers_of(chart, self.events, self.actions, self.durations, log) for chart in charts)
        )
        unsent = (timer for timer in timers if (timer.event, timer.machine) not in self.sent)
        unsent = (timer for timer in unsent if timer.event not in self._from_outside)
        delayed = timers_of_delayed_sends(self.actions, self.durations, self._from_outside)
        self.clocks = Clocks(())
        self.use_clocks(Clocks([*unsent, *delayed]))
        self.timers_lapse = False
        """Whether a timer that fires nothing arrives all the same, as it does in a test."""
        self._check_declared_names(declarations, log)

    def use_clocks(self, clocks: Clocks) -> None:
        """Replaces the clocks, and their variables."""
        old, new = ({v.name: v for v in some.variables} for some in (self.clocks, clocks))
        known = self.variables.all
        self.variables.all = {name: known[name] for name in known if name not in old} | new
        self.clocks, self.hidden_variables = clocks, self.hidden_variables - {*old} | {*new}

    def _stop_at_unmodelled_notations(self) -> None:
        for chart in self.charts.values():
            for element, stop in notation_stops(chart, self.variables.all):
                site: ActionSite = (element, "entry") if isinstance(element, Vertex) else element
                self.actions[site], self.owners[site] = (*self.actions.get(site, ()), stop), chart

    def _assumed_queue_lengths(self) -> dict[str, int]:
        """The assumed length of each queue, which holds at least what one label sends to it.

        One that has no limit gets a place for each action that adds to it.
        """
        wanted = Counter[str]()
        for actions in self.actions.values():
            sends = (action for action in flattened(actions) if isinstance(action, Send))
            for to, count in Counter(to for send in sends for to in {*send.receivers}).items():
                wanted[to] = wanted[to] + count if to in self.unbounded else max(wanted[to], count)
        return {
            name: max(_DEFAULT_QUEUE, min(wanted[name], _LONGEST_ASSUMED_QUEUE))
            for name in self.charts
        }

    @property
    def tests(self) -> list[Expr]:
        """The guards, and the tests that actions make."""
        actions = flattened(chain(*self.actions.values()))
        return [*self.guards.values(), *(a.test for a in actions if isinstance(a, If))]

    def queue_bound_reason(self, machine: str) -> str:
        """The message that says why nothing is proved, if an `unbounded` queue can be full."""
        size = self.queues[machine]
        return f"the queue of {machine} can outgrow the {size} places that are assumed; declare it"

    def outside_events(self, machine: str) -> list[str]:
        """The triggers of a machine that no machine sends it, or that are delayed or declared."""
        chart = self.charts[machine]
        triggers = chain(*map(self.events.__getitem__, chart.transitions))
        events = dict.fromkeys([*triggers, *(r.event for r in chart.drawing.receptions)])
        own = {event for event in events if (event, machine) in self.sent} - self._from_outside
        own |= chart.drawing.own_events - (
            set() if chart.drawing.is_invoked else self._from_outside
        )
        return [e for e in events if e not in own or (machine, e) in self.clocks.arrivals]

    def visible(self, variables: Iterable[tuple[str, Value]]) -> dict[str, Value]:
        """The variables that a test can see: not the hidden ones, nor those with no value yet."""
        values = dict(variables)
        return {
            name: value
            for name, value in values.items()
            if name not in self.hidden_variables
            and all(map(values.get, self._defined_by.get(name, ())))
        }

    def matching_event(self, machine: str, name: str) -> str | None:
        """The event that an SCXML machine takes for one that none of its descriptors names."""
        prefixes = self.charts[machine].drawing.prefixes
        longest = max((p for p in prefixes if f"{name}.".startswith(p)), key=len, default=None)
        return None if longest is None else prefixes[longest]

    def on_reception(self, machine: str, event: str | None) -> tuple[Action, ...]:
        """What a machine does on taking an event, whether or not that fires a transition."""
        first, receptions = self.charts[machine].vertices[0], self._receptions.get((machine, event))
        return (*chain(*(self.actions[first, reception] for reception in receptions or ())),)

    def carries_values(self, message: str) -> bool:
        """Whether a message has declared parameters, so that a queue can hold only one of it."""
        return message in self.parameters

    def machine_named(self, lifeline: str | None, aliases: Mapping[str, str]) -> str | None:
        """The machine that a lifeline stands for, by its alias or either side of `gate : Gate`."""
        if not lifeline:
            return None
        instance, _, kind = map(str.strip, lifeline.rpartition(":"))
        names = [lifeline, kind, instance, aliases.get(lifeline, "")]
        folded = {chart.casefold(): chart for chart in self.charts}
        alike = (folded[lower] for name in names if (lower := name.casefold()) in folded)
        return next((name for name in names if name in self.charts), None) or next(alike, None)

    def arrives_only_if_enabled(self, machine: str, event: str) -> bool:
        """Whether an event arrives only where it fires, as a timer of no known duration does."""
        is_free = not self.timers_lapse and (machine, event) not in self.clocks.events
        return is_free and is_time_trigger(event) and not self.charts[machine].drawing.ordered

    def on_entry(self, state: Vertex) -> tuple[Action, ...]:
        """The entry actions of a state, its do activity, and what starts its timers."""
        written = self.actions.get((state, "entry"), ()) + self.actions.get((state, "do"), ())
        return written + self.clocks.on_entry.get(state, ())

    def on_exit(self, state: Vertex) -> tuple[Action, ...]:
        """The exit actions of a state, and what stops its timers."""
        return self.actions.get((state, "exit"), ()) + self.clocks.on_exit.get(state, ())

    def effect(self, transition: Transition) -> tuple[Action, ...]:
        """The actions on a transition."""
        return self.actions.get(transition, ())

    def _full_guard(self, transition: Transition, chart: Chart) -> Expr:
        """The guard with `else` spelt out, and with those of the transitions tried before it."""
        guard = self.written_guards[transition]
        branching = transition.source.kind in ("choice", "junction", "initial")
        if is_else(transition) or (branching and not transition.label.guard):
            events = {*(self.events[transition] or [""])}
            rivals = [
                self.written_guards[rival]
                for rival in chart.outgoing[transition.source]
                if branching or events <= {*(self.events[rival] or [""])}
                if (rival.label.guard or self.written_guards[rival] != TRUE) and not is_else(rival)
            ]
            guard = Not(exp.disjunction(*rivals)) if rivals else TRUE
        elif (is_tried := self._is_tried(transition, chart)) != TRUE:
            guard = exp.conjunction(guard, is_tried)
        return guard

    def _is_tried(self, transition: Transition, chart: Chart) -> Expr:
        """The condition that no transition of a lower rank, on all of its events, is enabled."""
        events, rank = {*(self.events[transition] or [""])}, transition.rank
        earlier = [
            self.written_guards[rival]
            for rival in chart.outgoing[transition.source]
            if rival.rank is not None and (rank is None or rival.rank < rank)
            if events <= {*(self.events[rival] or [""])}
        ]
        return Not(exp.disjunction(*earlier)) if earlier else TRUE

    def _check_declared_names(self, declarations: CtlDeclarations, log: Log) -> None:
        for name, (_, place) in declarations.queues.items():
            if name not in self.charts:
                hint = suggestion(name, self.charts)
                log.error("unknown-name", f"there is no machine '{name}'", place, hint)
        declared = {name: event.place for name, event in declarations.events.items()}
        for name, place in (declarations.fair | declared).items():
            if name not in self.listeners:
                hint = suggestion(name, self.listeners)
                log.error("unknown-name", f"'{name}' is no trigger", place, hint)
