"""Decides which actions are messages, which event each is, and which machines receive it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from casewright.core.diagnostics import Place
from casewright.model.statecharts.diagrams import Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Cancel,
    DelayedSend,
    If,
    Output,
    Send,
    Stop,
    flattened,
)
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.side_effects import assignment_of
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.event_parameters import EventParameters
from casewright.sources.statecharts.semantics.events import (
    EventNames,
    arguments_of,
    contrasted_words,
    event_name,
    triggers_of,
)


class Sender(NamedTuple):
    """Where some actions are written."""

    chart: Chart
    vertex: Vertex
    place: Place
    handled: Collection[str]
    """The events on which they run."""


class MessageRouter:
    """The events that some machines wait for, and the messages that their `actions` send."""

    def __init__(
        self,
        charts: Mapping[str, Chart],
        actions: Iterable[Action],
        parameters: EventParameters,
        scope: LabelScope,
    ) -> None:
        self._charts, self._parameters, self._scope = charts, parameters.of_event, scope
        triggers = {t: triggers_of(t) for chart in charts.values() for t in chart.transitions}
        deferred = {c: [text for v in c.vertices for text in v.defers] for c in charts.values()}
        words = {*contrasted_words(triggers)}.difference(scope.assigned, scope.names.types)
        self.names = EventNames(
            dict.fromkeys(chain(*triggers.values(), *deferred.values())),
            (_text_of(a) for a in flattened(actions) if isinstance(a, Output | Send)),
            constants={*scope.names.constants, *words},
            with_parameters=self._parameters,
        )
        self.events = {
            transition: (*dict.fromkeys(chain(*map(self.names.awaited, texts))),)
            for transition, texts in triggers.items()
        }
        """The events that each transition waits for."""
        self.listeners: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """For each event, the machines that have it as a trigger or defer it."""
        for chart in charts.values():
            fired = chain(*map(self.events.__getitem__, chart.transitions))
            received = (reception.event for reception in chart.drawing.receptions)
            for event in chain(fired, received, *map(self.names.awaited, deferred[chart])):
                self.listeners[event][chart.name] = None
        self.unreceived: list[tuple[Chart, Place, str]] = []
        """The sender, place and text of each message that no machine has as a trigger."""
        self.sent_arguments = defaultdict[str, list[list[str]]](list)
        """For each event, the arguments of each message that has been routed."""

    def routed(self, actions: Iterable[Action], sender: Sender) -> tuple[Action, ...]:
        """The actions, in which each message has its sender and its receivers."""
        result, chart = list[Action](), sender.chart
        for action in actions:
            match action:
                case If(test, then, otherwise):
                    result.append(
                        If(test, self.routed(then, sender), self.routed(otherwise, sender))
                    )
                case DelayedSend():
                    result.append(replace(action, by=chart.name, state=sender.vertex))
                case Cancel():
                    result.append(replace(action, by=chart.name))
                case Output() | Send() if chart.drawing.ordered:
                    result.append(_addressed(action, chart))
                case Output() | Send():
                    result += self._message(action, sender)
                case _:
                    result.append(action)
        return (*result,)

    def _message(self, action: Output | Send, sender: Sender) -> list[Action]:
        """The message, with the values of its parameters, or the output that an action is."""
        chart, text, is_sent = sender.chart, _text_of(action), isinstance(action, Send)
        machine, _, call = text.replace("->", ".", 1).partition(".")
        if not (machine in self._charts and call and event_name(text) not in self.listeners):
            machine, call = "", text
        is_undetermined = self.names.is_undetermined(call)
        events = self.names.awaited(call) if is_undetermined else [self.names.of_message(call)]
        listening = (*dict.fromkeys(chain(*(self.listeners.get(event, ()) for event in events))),)
        if not (machine or {*listening} - {chart.name} or (is_sent and listening)):
            self.unreceived += [(chart, sender.place, text)] * is_sent
            return [Output(text, chart.name)]
        if machine and machine not in listening:
            self.unreceived.append((chart, sender.place, text))
        receivers = (machine,) if machine else listening
        is_raised = isinstance(action, Send) and action.is_raised
        sends = [Send(event, receivers, chart.name, is_raised) for event in events]
        if is_undetermined:  # The messages stay, or their events would come from outside.
            advice = f"declare its parameters, as in event {event_name(call)}(value: 0..9)"
            why = f"which event `{text}` is depends on its arguments; {advice}"
            return [Stop("unmodelled", why), *sends]
        self.sent_arguments[events[0]].append(arguments_of(call))
        return [*self._arguments(events[0], call, sender.handled), *sends]

    def _arguments(self, event: str, call: str, handled: Collection[str]) -> Iterator[Action]:
        """The assignments that hand the arguments of a message to its declared parameters."""
        if not (parameters := self._parameters.get(event)):
            return
        values = [parse_expression(normalised(part), self._scope) for part in arguments_of(call)]
        if event in handled:
            yield Stop("unmodelled", f"`{call}` is sent while it is being handled")
        elif len(values) != len(parameters) or None in values:
            yield Stop("unmodelled", f"`{call}` does not fit its declaration")
        else:
            for (name, _), value in zip(parameters.values(), filter(None, values), strict=True):
                yield from assignment_of(name, value, self._scope)


def _addressed(action: Output | Send, sender: Chart) -> Action:
    """An action of SCXML, in which a message goes to its sender unless it names a target."""
    if isinstance(action, Output):
        return Output(action.text, sender.name)
    event, _, target = action.message.partition(" to ")
    receiver = sender.drawing.sessions[target] if target else sender
    return Send(event, (receiver.name,), sender.name, action.is_raised)


def _text_of(action: Output | Send) -> str:
    return action.text if isinstance(action, Output) else action.message
