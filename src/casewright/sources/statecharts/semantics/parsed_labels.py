"""The labels of some machines as untyped guards and actions, with their messages routed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Literal

from casewright.core import expressions as exp
from casewright.core.diagnostics import Place
from casewright.core.expressions import TRUE, Compare, Expr, Var
from casewright.core.types import Enumeration
from casewright.model.statecharts.diagrams import Reception, Transition, Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    Cancel,
    DelayedSend,
    If,
    Output,
    Send,
    Stop,
    flattened,
    rewritten_actions,
)
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.guards import ordered_names, parse_guard
from casewright.sources.statecharts.action_language.side_effects import (
    PureExpression,
    assignment_of,
)
from casewright.sources.statecharts.action_language.statements import assigned_names, parse_actions
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations, CtlVariable
from casewright.sources.statecharts.semantics.call_readings import CallReadings
from casewright.sources.statecharts.semantics.charts import Chart, is_else
from casewright.sources.statecharts.semantics.events import (
    EventNames,
    arguments_of,
    event_name,
    triggers_of,
)
from casewright.sources.statecharts.semantics.state_tests import StateTests
from casewright.sources.statecharts.semantics.triggers import ChangeTrigger, parse_trigger

Behaviour = Literal["entry", "do", "exit"]
BEHAVIOURS: tuple[Behaviour, ...] = ("entry", "do", "exit")
ActionSite = Transition | tuple[Vertex, Behaviour | Reception]
"""Where actions are written: on a transition, in a state, or in a reception of the first state."""
_PARAMETER = re.compile(r"(?:\w+ )*([^\W\d]\w*)(?: ?:.*)?")


def vertex_of(site: ActionSite) -> Vertex:
    return site.source if isinstance(site, Transition) else site[0]


def place_of(site: ActionSite) -> Place:
    return (site if isinstance(site, Transition) else site[0]).place


class ParsedLabels:
    """What the labels say, before any name has a type."""

    def __init__(self, charts: Mapping[str, Chart], declarations: CtlDeclarations) -> None:
        self._charts, self.state_tests = charts, StateTests(charts)
        texts = {chart: _action_texts(chart) for chart in charts.values()}
        self.owners = {site: chart for chart in texts for site in texts[chart]}
        written = {site: text for of_chart in texts.values() for site, text in of_chart.items()}
        assigned = {name for text in {*written.values()} for name in assigned_names(text)}
        guards = {t.label.guard or "" for chart in charts.values() for t in chart.transitions}
        ordered = {name for guard in guards for name in ordered_names(guard)}
        self.scope = LabelScope(declarations.scope, declarations.arrays, assigned, ordered)
        parse = cache(partial(parse_actions, scope=self.scope))
        actions = {site: parse(text) for site, text in written.items()}
        self._name_events(flattened(chain(*actions.values())), declarations)
        self.unreceived: list[tuple[Chart, Place, str]] = []
        """The sender, place and text of each message that no machine has as a trigger."""
        self.actions = {site: self._routed(actions[site], site) for site in actions}
        self.declared = {**declarations.variables, **dict(self._parameters(declarations))}
        """The declared variables and inputs, with the parameters of events."""
        self._parse_guard = cache(partial(parse_guard, scope=self.scope))
        self.guards = {t: self._guard(t) for chart in charts.values() for t in chart.transitions}
        self._resolve_names()
        self.initial = [start for chart in charts.values() for start in self._initialisers(chart)]
        """The first values that the diagrams' own files give."""

    def _name_events(self, actions: Iterable[Action], declarations: CtlDeclarations) -> None:
        charts = self._charts.values()
        triggers = {t: triggers_of(t) for chart in charts for t in chart.transitions}
        deferred = {chart: [text for v in chart.vertices for text in v.defers] for chart in charts}
        messages = (_text_of(action) for action in actions if isinstance(action, Output | Send))
        awaited = dict.fromkeys(chain(*triggers.values(), *deferred.values()))
        self.event_names = names = EventNames(awaited, messages, declarations)
        self.events = {
            transition: (*dict.fromkeys(chain(*map(names.awaited, texts))),)
            for transition, texts in triggers.items()
        }
        self.listeners: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for chart in charts:
            fired = chain(*map(self.events.__getitem__, chart.transitions))
            received = (reception.event for reception in chart.drawing.receptions)
            for event in chain(fired, received, *map(names.awaited, deferred[chart])):
                self.listeners[event][chart.name] = None

    def _parameters(self, declarations: CtlDeclarations) -> Iterator[tuple[str, CtlVariable]]:
        """The variable of each parameter. It is an input, unless a machine sends the event."""
        actions = flattened(chain(*self.actions.values()))
        sent = {action.message for action in actions if isinstance(action, Send)}
        for event, parameters in self.event_names.parameters.items():
            place = declarations.events[event].place
            for name, its_type in parameters.values():
                yield name, CtlVariable(its_type, None, event not in sent, place)

    # Messages

    def _routed(self, actions: Iterable[Action], site: ActionSite) -> tuple[Action, ...]:
        routed: list[Action] = []
        for action in actions:
            if isinstance(action, If):
                branches = (self._routed(part, site) for part in (action.then, action.otherwise))
                routed.append(If(action.test, *branches))
            elif isinstance(action, DelayedSend):
                routed.append(replace(action, by=self.owners[site].name, state=vertex_of(site)))
            elif isinstance(action, Cancel):
                routed.append(replace(action, by=self.owners[site].name))
            else:
                routed += (
                    self._message(action, site) if isinstance(action, Output | Send) else [action]
                )
        return (*routed,)

    def _message(self, action: Output | Send, site: ActionSite) -> list[Action]:
        """The message, with the values of its parameters, or the output that an action is."""
        chart, text = self.owners[site], _text_of(action)
        if chart.drawing.ordered:
            return [_addressed(action, chart)]
        is_sent = isinstance(action, Send)
        machine, _, inner = text.replace("->", ".", 1).partition(".")
        if machine in self._charts and inner and event_name(text) not in self.listeners:
            event, receivers = self.event_names.of_message(inner), (machine,)
            is_received = machine in self.listeners.get(event, ())
        else:
            event, inner = self.event_names.of_message(text), text
            receivers = (*self.listeners.get(event, ()),)
            if self.event_names.is_undetermined(text):
                receivers = (*self.listeners.get(self.event_names.awaited(text)[-1], receivers),)
            if not ({*receivers} - {chart.name} or (is_sent and receivers)):
                self.unreceived += [(chart, place_of(site), text)] * is_sent
                return [Output(text, chart.name)]
            is_received = True
        self.unreceived += [(chart, place_of(site), text)] * (not is_received)
        if self.event_names.is_undetermined(inner):
            advice = f"declare its parameters, as in event {event}(value: 0..9)"
            return [
                Stop("unmodelled", f"which event `{text}` is depends on its arguments; {advice}")
            ]
        send = Send(event, receivers, chart.name, isinstance(action, Send) and action.is_raised)
        return [*self._arguments(event, inner, site), send]

    def _arguments(self, event: str, text: str, site: ActionSite) -> Iterator[Action]:
        """The assignments that hand the arguments of a message to its declared parameters."""
        if not (parameters := self.event_names.parameters.get(event)):
            return
        values = [parse_expression(normalised(part), self.scope) for part in arguments_of(text)]
        is_own = isinstance(site, Transition) and event in self.events[site]
        if is_own or len(values) != len(parameters) or None in values:
            why = "is sent while it is being handled" if is_own else "does not fit its declaration"
            yield Stop("unmodelled", f"`{text}` {why}")
            return
        for (name, _), value in zip(parameters.values(), filter(None, values), strict=True):
            yield from assignment_of(name, value, self.scope)

    # Guards

    def _guard(self, transition: Transition) -> PureExpression:
        label = transition.label
        triggers = map(parse_trigger, label.triggers)
        texts = [trigger.condition for trigger in triggers if isinstance(trigger, ChangeTrigger)]
        texts += [label.guard] if label.guard and not is_else(transition) else []
        parts = [*map(self._parse_guard, texts)]
        return PureExpression(
            exp.conjunction(*self._bindings(transition)[1], *(part.value for part in parts)),
            (*chain(*(part.effects for part in parts)),),
            (*chain(*(part.requirements for part in parts)),),
        )

    def _bindings(self, transition: Transition) -> tuple[dict[str, Expr], list[Expr]]:
        """The variable of each parameter that the trigger names, and the tests of its constants."""
        aliases, alternatives = dict[str, Expr](), list[Expr]()
        triggers = triggers_of(transition)
        for trigger in triggers:
            parameters = self.event_names.parameters.get(event_name(trigger), {})
            aliases |= {name: Var(variable) for name, (variable, _) in parameters.items()}
            tests = []
            for text, (variable, its_type) in zip(
                arguments_of(trigger), parameters.values(), strict=False
            ):
                is_value = isinstance(its_type, Enumeration) and text in its_type.values
                value = parse_expression(normalised(text), self.scope)
                if value and (is_value or not exp.names_in(value)):
                    tests.append(Compare("=", Var(variable), value))
                elif named := _PARAMETER.fullmatch(text):
                    aliases[named[1]] = Var(variable)
            alternatives.append(exp.conjunction(*tests))
        is_tested = alternatives and TRUE not in alternatives
        return aliases, [exp.disjunction(*alternatives)] if is_tested else []

    def _resolve_names(self) -> None:
        """Replaces the tests of states, the names of parameters, and the readings of calls."""
        for chart in self._charts.values():
            for transition in chart.transitions:
                resolve = self._resolver(transition, chart)
                self.guards[transition] = self.guards[transition].rewritten(resolve)
        for site, chart in self.owners.items():
            self.actions[site] = rewritten_actions(self.actions[site], self._resolver(site, chart))
        values = {transition: guard.value for transition, guard in self.guards.items()}
        readings = CallReadings(self._charts.values(), self.events, values, self.actions)
        for transition, guard in self.guards.items():
            self.guards[transition] = guard.rewritten(readings.of_guard(transition))
        for site, actions in self.actions.items():
            self.actions[site] = rewritten_actions(actions, readings.of_actions(site))

    def _resolver(self, site: ActionSite, chart: Chart) -> Callable[[Expr], Expr]:
        near = vertex_of(site)
        aliases = self._bindings(site)[0] if isinstance(site, Transition) else {}
        return lambda expr: self.state_tests.resolved(exp.substituted(expr, aliases), chart, near)

    def _initialisers(self, chart: Chart) -> Iterator[tuple[Assign, Chart]]:
        for name, text in chart.drawing.initial_values.items():
            actions = parse_actions(f"{name} = {text}", self.scope)
            known = (action for action in actions if isinstance(action, Assign))
            yield next(known, Assign(name, Var(f"({text})"))), chart


def _addressed(action: Output | Send, chart: Chart) -> Action:
    """An action of SCXML, in which a message goes to its sender unless it names a target."""
    if isinstance(action, Output):
        return Output(action.text, chart.name)
    event, _, target = action.message.partition(" to ")
    receiver = chart.drawing.sessions[target] if target else chart
    return Send(event, (receiver.name,), chart.name, action.is_raised)


def _text_of(action: Output | Send) -> str:
    return action.text if isinstance(action, Output) else action.message


def _action_texts(chart: Chart) -> dict[ActionSite, str]:
    texts: dict[ActionSite, str] = {}
    for transition in chart.transitions:
        if transition.label.action and transition.source.kind != "final":
            texts[transition] = transition.label.action
    for state in chart.vertices:
        for behaviour in BEHAVIOURS:
            if lines := getattr(state, behaviour):
                texts[state, behaviour] = "\n".join(lines)
    for reception in chart.drawing.receptions:
        texts[chart.vertices[0], reception] = reception.action
    return texts
