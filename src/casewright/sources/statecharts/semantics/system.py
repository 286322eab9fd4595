"""The machines as one system: typed guards and actions, shared variables, and message routing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

from casewright.core import expressions as exp
from casewright.core.diagnostics import Log, Place, suggestion
from casewright.core.expressions import TRUE, Compare, Expr, Not, Var
from casewright.core.types import Boolean, Number
from casewright.core.values import listed
from casewright.model.statecharts.diagrams import Remark, Transition, Vertex
from casewright.model.statecharts.semantics import Action, Assign, If, Output, Send, flattened
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations
from casewright.sources.statecharts.semantics import action_language
from casewright.sources.statecharts.semantics.action_language import OpaqueAction, ParsedAssignment
from casewright.sources.statecharts.semantics.charts import (
    CHANGE_EVENT,
    STATE_KINDS,
    TIME_EVENT,
    Chart,
    is_else,
)
from casewright.sources.statecharts.semantics.unmodelled_notations import notation_stops
from casewright.sources.statecharts.semantics.variable_inference import VariableTable

_DEFAULT_QUEUE = 2
_LONGEST_ASSUMED_QUEUE = 8
Behaviour = Literal["entry", "do", "exit"]
BEHAVIOURS: tuple[Behaviour, ...] = ("entry", "do", "exit")
ActionSite = Transition | tuple[Vertex, Behaviour]
"""Where a list of actions is written: on a transition, or as a behaviour of a state."""
_ParsedAction = ParsedAssignment | OpaqueAction
_CALL = re.compile(r"(?!(?i:after|at|timeout|every)\b)([\w.]+)\s*\(.*\)")


def event_name(text: str) -> str:
    """The event that a trigger names: `start` for `start(n)`, but `after(…)` stays whole."""
    return match[1] if (match := _CALL.fullmatch(text)) else text


def place_of(site: ActionSite) -> Place:
    return (site if isinstance(site, Transition) else site[0]).place


class System:
    """The charts that run together, with the meaning of every label."""

    def __init__(self, charts: Sequence[Chart], declarations: CtlDeclarations, log: Log) -> None:
        self.charts = {chart.name: chart for chart in charts}
        chart_of = {transition: chart for chart in charts for transition in chart.transitions}
        self.events = {transition: _awaited_events(transition) for transition in chart_of}
        self.state_tests: dict[str, Vertex] = {}
        """The state that each Boolean variable of the form `in(Machine.State)` stands for."""
        self.listeners: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """For each event, the machines that have it as a trigger or defer it."""
        self._states: defaultdict[tuple[Chart, str], list[Vertex]] = defaultdict(list)
        for chart in charts:
            self._index(chart)
        texts = {chart: _action_texts(chart) for chart in charts}
        self.owners = {site: chart for chart in charts for site in texts[chart]}
        """The chart that each list of actions is written in."""
        parsed = {
            site: [
                self._with_state_tests(action, site)
                for action in action_language.parse_actions(text)
            ]
            for chart in charts
            for site, text in texts[chart].items()
        }
        actions = dict.fromkeys(chain(*parsed.values()))
        assignments = [action for action in actions if isinstance(action, ParsedAssignment)]
        opaque = (action for action in actions if isinstance(action, OpaqueAction))
        declared = declarations.variables
        numbers = (name for name in declared if isinstance(declared[name].type, Number))
        self._numbers = frozenset(numbers)
        self._stored = self._numbers | {assignment.variable for assignment in assignments}
        untyped = {edge: self._untyped_guard(edge, chart) for edge, chart in chart_of.items()}
        self.variables = VariableTable(
            dict.fromkeys(untyped.values()),
            assignments,
            disturbed=(name for action in opaque for name in action.assigned_names),
            initial={start.variable: start for chart in charts for start in _initialisers(chart)},
            declared=declared,
            given=dict.fromkeys(self.state_tests, Boolean()),
        )
        self.written_guards = {edge: self.variables.guards[untyped[edge]] for edge in untyped}
        """The typed guard of each transition as it is written, in which `else` is just true."""
        self.guards = {edge: self._full_guard(edge, chart) for edge, chart in chart_of.items()}
        """The condition under which each transition can be taken."""
        self.unmodelled_writes: dict[str, Place] = {}
        """The declared variables that an action changes in a way that is not modelled."""
        remarks = (remark for chart in charts for remark in chart.remarks)
        self.unmodelled_names = {
            name for notation, name, _ in remarks if notation == "delayed send"
        }
        """What may be sent or output in a way that is not modelled: later, or on a condition."""
        self.unreceived: list[tuple[Chart, Place, str]] = []
        """The sender, place and text of each message that no machine has as a trigger."""
        self.actions = {
            site: (*(self._action(action, site) for action in parsed[site]),) for site in parsed
        }
        self._stop_at_unmodelled_notations()
        sends = (a for a in flattened(chain(*self.actions.values())) if isinstance(a, Send))
        self.sent = {(send.message, receiver) for send in sends for receiver in send.receivers}
        """Each pair of a message and a machine that some action sends it to."""
        lengths = {name: length for name, (length, _) in declarations.queues.items()}
        self.unbounded = {chart.name for chart in charts if chart.drawing.unbounded} - {*lengths}
        """The machines whose queue can be full only in the model."""
        self.queues = {name: self._assumed_queue_length(name) for name in self.charts} | lengths
        self.timers_lapse = False
        """Whether a timer that fires nothing arrives all the same, as it does in a test."""
        self._remark_on_activities()
        self._check_declared_names(declarations, log)

    def _index(self, chart: Chart) -> None:
        awaited = (event for transition in chart.transitions for event in self.events[transition])
        deferred = (event_name(text) for vertex in chart.vertices for text in vertex.defers)
        for event in chain(awaited, deferred):
            self.listeners[event][chart.name] = None
        for state in (vertex for vertex in chart.vertices if vertex.kind in STATE_KINDS):
            for name in {state.id, state.name}:
                self._states[chart, name].append(state)

    def _stop_at_unmodelled_notations(self) -> None:
        for chart in self.charts.values():
            for element, stop in notation_stops(chart, self.variables.all):
                site: ActionSite = (element, "entry") if isinstance(element, Vertex) else element
                self.actions[site], self.owners[site] = (*self.actions.get(site, ()), stop), chart

    def _assumed_queue_length(self, machine: str) -> int:
        """The assumed length of a queue, which holds at least what one label sends to it.

        One that has no limit gets a place for each action that adds to it.
        """
        counts = [
            sum(
                isinstance(action, Send) and machine in action.receivers
                for action in flattened(actions)
            )
            for actions in self.actions.values()
        ]
        wanted = sum(counts) if machine in self.unbounded else max(counts, default=0)
        return max(_DEFAULT_QUEUE, min(wanted, _LONGEST_ASSUMED_QUEUE))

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
        """The triggers of a machine that no machine sends it, and so the environment may."""
        events = chain(*(self.events[edge] for edge in self.charts[machine].transitions))
        return [event for event in dict.fromkeys(events) if (event, machine) not in self.sent]

    @property
    def unmodelled(self) -> str | None:
        """A message that says why this model misses some runs of the machines; None if it has all.

        An event that is sent only in hidden ways is no reason, since it may come at any time.
        """
        if names := [f"`{name}`" for name in self.unmodelled_writes]:
            return f"an action changes {listed(names)} in a way that is not modelled; rewrite it"
        unmodelled = self.unmodelled_names.intersection(message for message, _ in self.sent)
        if names := sorted(f"`{message}`" for message in unmodelled):
            advice = "draw a transition for it"
            return f"an action sends {listed(names)} later or on a condition; {advice}"
        return None

    def machine_named(self, lifeline: str | None, aliases: Mapping[str, str]) -> str | None:
        """The machine that a lifeline stands for, by its alias or either side of `gate : Gate`."""
        if not lifeline:
            return None
        instance, _, kind = map(str.strip, lifeline.rpartition(":"))
        names = [lifeline, kind, instance, aliases.get(lifeline, "")]
        folded = {chart.casefold(): chart for chart in self.charts}
        alike = (folded[lower] for name in names if (lower := name.casefold()) in folded)
        return next((name for name in names if name in self.charts), None) or next(alike, None)

    def arrives_only_if_enabled(self, event: str) -> bool:
        """Whether an event arrives only where it fires a transition, as a time event does."""
        return not self.timers_lapse and bool(TIME_EVENT.match(event))

    def on_entry(self, state: Vertex) -> tuple[Action, ...]:
        """The entry actions of a state, followed by its do activity."""
        return self.actions.get((state, "entry"), ()) + self.actions.get((state, "do"), ())

    def on_exit(self, state: Vertex) -> tuple[Action, ...]:
        return self.actions.get((state, "exit"), ())

    def effect(self, transition: Transition) -> tuple[Action, ...]:
        """The actions on a transition."""
        return self.actions.get(transition, ())

    def _untyped_guard(self, transition: Transition, chart: Chart) -> Expr:
        label = transition.label
        texts = [match[1] for match in map(CHANGE_EVENT.fullmatch, label.triggers) if match]
        texts += [label.guard] if label.guard and not is_else(transition) else []
        parts = (action_language.parse_guard(text, self._numbers) for text in texts)
        guard = exp.rewritten(exp.conjunction(*parts), self._bit_test)
        return exp.rewritten(guard, lambda node: self._state_test(node, chart, transition.source))

    def _bit_test(self, node: Expr) -> Expr | None:
        return action_language.bit_test(node.name, self._stored) if isinstance(node, Var) else None

    def _with_state_tests(self, action: _ParsedAction, site: ActionSite) -> _ParsedAction:
        if isinstance(action, OpaqueAction):
            return action
        near = site.source if isinstance(site, Transition) else site[0]
        value = exp.rewritten(
            action.value, lambda node: self._state_test(node, self.owners[site], near)
        )
        return replace(action, value=value)

    def _state_test(self, node: Expr, home: Chart, near: Vertex) -> Expr | None:
        """What replaces `in(State)`, `in(Other.State)` or `Other = State`; None for other nodes."""
        match node:
            case Compare("=" | "!=" as relation, Var(name), Var(state)) if name in self.charts:
                test = self._in_state(self.charts[name], state, near)
                return Not(test) if test and relation == "!=" else test
            case Var(name) if state := action_language.state_tested(name) or "":
                machine, _, inner = state.partition(".")
                other, charts = self.charts.get(machine), (home, *self.charts.values())
                named = self._in_state(other, inner, near) if other else None
                anywhere = (self._in_state(chart, state, near) for chart in charts)
                if not (test := named or next(filter(None, anywhere), None)):
                    home.remarks.append(Remark("unknown state", state, near.place))
                return test or Var(f"in({state})")
        return None

    def _in_state(self, chart: Chart, name: str, near: Vertex) -> Expr | None:
        """The variable for a state being active. Of several with that name, it is the nearest."""
        if not (states := self._states.get((chart, name))):
            return None
        state = max(states, key=lambda state: len({*state.lineage[1:]} & {*near.lineage}))
        self.state_tests[variable := f"in({chart.name}.{state.id if states[1:] else name})"] = state
        return Var(variable)

    def _full_guard(self, transition: Transition, chart: Chart) -> Expr:
        """The guard with `else` spelt out, and with the guards beyond any fork that it enters."""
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
        branches = chart.outgoing[transition.target] if transition.target.kind == "fork" else ()
        guards = (self.written_guards[branch] for branch in branches)
        later = [guard for guard in guards if guard != TRUE]
        return exp.conjunction(guard, *later) if later else guard

    def _action(self, parsed: _ParsedAction, site: ActionSite) -> Action:
        """The typed assignment, routed message or output that a parsed action amounts to."""
        chart = self.owners[site]
        if isinstance(parsed, ParsedAssignment):
            assign = self.variables.assigns[parsed]
            if assign and self.variables.all[assign.variable].role == "variable":
                return assign
            self._remark_on_unread([parsed.variable], parsed.text, site)
            return Output(parsed.text, chart.name)
        self._remark_on_unread(parsed.assigned_names, parsed.text, site)
        self.unmodelled_names.update(parsed.conditional_names)
        message = event_name(parsed.text)
        machine, _, inner = message.replace("->", ".").partition(".")
        if machine in self.charts and inner and message not in self.listeners:
            if machine not in self.listeners.get(inner, ()):
                self.unreceived.append((chart, place_of(site), parsed.text))
            return Send(inner, (machine,), chart.name)
        receivers = self.listeners.get(message, {})
        if receivers.keys() - {chart.name} or (parsed.sends and receivers):
            return Send(message, (*receivers,), chart.name)
        if parsed.sends:
            self.unreceived.append((chart, place_of(site), parsed.text))
        return Output(parsed.text, chart.name)

    def _remark_on_unread(self, names: Sequence[str], text: str, site: ActionSite) -> None:
        variables, place = self.variables.all, place_of(site)
        if known := [name for name in names if name in variables]:
            self.owners[site].remarks.append(Remark("unread assignment", text, place))
        written = (name for name in known if variables[name].role == "variable")
        self.unmodelled_writes |= dict.fromkeys(written, place)

    def _remark_on_activities(self) -> None:
        for chart in self.charts.values():
            for state in chart.vertices:
                activity = self.actions.get((state, "do"), ())
                if any(isinstance(action, Assign | Send) for action in activity):
                    chart.remarks.append(Remark("do activity", state.name, state.place))

    def _check_declared_names(self, declarations: CtlDeclarations, log: Log) -> None:
        for name, (_, place) in declarations.queues.items():
            if name not in self.charts:
                hint = suggestion(name, self.charts)
                log.error("unknown-name", f"there is no machine '{name}'", place, hint)
        for name, place in declarations.fair.items():
            if name not in self.listeners:
                hint = suggestion(name, self.listeners)
                log.error("unknown-name", f"'{name}' is no trigger", place, hint)


def _awaited_events(transition: Transition) -> tuple[str, ...]:
    """The events that a transition waits for: none if it leaves a pseudostate other than a join."""
    triggers = transition.label.triggers if transition.source.kind in ("state", "join") else ()
    events = (event_name(trigger) for trigger in triggers if not CHANGE_EVENT.fullmatch(trigger))
    return (*dict.fromkeys(events),)


def _action_texts(chart: Chart) -> dict[ActionSite, str]:
    texts: dict[ActionSite, str] = {}
    for transition in chart.transitions:
        if transition.label.action and transition.source.kind != "final":
            texts[transition] = transition.label.action
    for state in chart.vertices:
        for behaviour in BEHAVIOURS:
            if lines := getattr(state, behaviour):
                texts[state, behaviour] = "\n".join(map(_unbraced, lines))
    return texts


def _initialisers(chart: Chart) -> Iterator[ParsedAssignment]:
    """The initial values that the diagram's own file gives, as assignments."""
    for name, text in chart.drawing.initial_values.items():
        actions = action_language.parse_actions(f"{name} = {text}")
        yield from (action for action in actions if isinstance(action, ParsedAssignment))


def _unbraced(text: str) -> str:
    is_block = text.startswith("{") and text.endswith("}") and text.count("{") == 1
    return text[1:-1] if is_block else text
