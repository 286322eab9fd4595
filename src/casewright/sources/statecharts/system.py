"""Gives the labels of all machines their meaning: guards, actions, and who sends what to whom."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from casewright.core.diagnostics import Log, Place, suggestion
from casewright.core.expressions import (
    TRUE,
    Compare,
    Expr,
    Not,
    Var,
    conjunction,
    disjunction,
    rewritten,
)
from casewright.core.types import Boolean, Number
from casewright.core.values import listed
from casewright.model.statecharts.designs import Action, Assign, Output, Send
from casewright.model.statecharts.diagrams import Remark, Transition, Vertex
from casewright.sources.statecharts import phrases
from casewright.sources.statecharts.charts import CHANGE, RESTING, TIMER, Chart, is_else
from casewright.sources.statecharts.declarations import Declarations
from casewright.sources.statecharts.phrases import Assignment, Statement
from casewright.sources.statecharts.quantities import Quantities

QUEUE = 2
_ROOMY_QUEUE = 8
Behaviour = Literal["entry", "do", "exit"]
BEHAVIOURS: tuple[Behaviour, ...] = ("entry", "do", "exit")
Key = Transition | tuple[Vertex, Behaviour]
"""Of some actions."""
Written = Assignment | Statement
_CALL = re.compile(r"(?!(?i:after|at|timeout|every)\b)([\w.]+)\s*\(.*\)")


def event_name(text: str) -> str:
    """`start(n)` is the event `start`, but each `after(…)` is an event of its own."""
    return match[1] if (match := _CALL.fullmatch(text)) else text


def place_of(key: Key) -> Place:
    return (key if isinstance(key, Transition) else key[0]).place


class System:
    def __init__(self, charts: Sequence[Chart], declarations: Declarations, log: Log) -> None:
        self.charts = {chart.name: chart for chart in charts}
        self.events = {a: _events(a) for chart in charts for a in chart.transitions}
        self.tests: dict[str, Vertex] = {}
        """The variables that stand for a state being active."""
        self.listeners: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for chart in charts:
            heard = [
                *(e for a in chart.transitions for e in self.events[a]),
                *(event_name(e) for v in chart.vertices for e in v.defers),
            ]
            for event in heard:
                self.listeners[event][chart.name] = None
        self._states: defaultdict[tuple[Chart, str], list[Vertex]] = defaultdict(list)
        for chart in charts:
            for state in (vertex for vertex in chart.vertices if vertex.kind in RESTING):
                for name in {state.id, state.name}:
                    self._states[chart, name].append(state)
        written = {
            key: (chart, [self._with_tests(e, chart, key) for e in phrases.actions_of(text)])
            for chart in charts
            for key, text in _action_texts(chart)
        }
        every = dict.fromkeys(each for _, own in written.values() for each in own)
        self._numbers = frozenset(
            name for name, own in declarations.variables.items() if isinstance(own.type, Number)
        )
        self._stored = {e.variable for e in every if isinstance(e, Assignment)} | self._numbers
        untyped = {a: self._untyped_guard(a, chart) for chart in charts for a in chart.transitions}
        starts = (
            phrases.actions_of(f"{n} = {text}")
            for c in charts
            for n, text in c.drawing.initial_values.items()
        )
        self.quantities = Quantities(
            dict.fromkeys(untyped.values()),
            [each for each in every if isinstance(each, Assignment)],
            disturbed=(
                name for each in every if isinstance(each, Statement) for name in each.written
            ),
            initial={e.variable: e for own in starts for e in own if isinstance(e, Assignment)},
            declared=declarations.variables,
            given=dict.fromkeys(self.tests, Boolean()),
        )
        self.own_guards = {
            transition: self.quantities.guards[each] for transition, each in untyped.items()
        }
        """As written, with `else` left out."""
        self.guards = {a: self._with_else(a, chart) for chart in charts for a in chart.transitions}
        for chart in charts:
            for transition in (
                transition for transition in chart.transitions if transition.target.kind == "fork"
            ):
                prongs = (self.own_guards[each] for each in chart.leaving[transition.target])
                if guarded := [each for each in prongs if each != TRUE]:
                    self.guards[transition] = conjunction(self.guards[transition], *guarded)
        self.unread: dict[str, Place] = {}
        """The declared variables that an action changes in a way that is not modelled."""
        self.hidden = {
            name for c in charts for notation, name, _ in c.remarks if notation == "delayed send"
        }
        """What may be sent or output in a way that is not modelled: later, or on a condition."""
        self.unheard: list[tuple[Chart, Place, str]] = []
        """What is sent to nobody."""
        self.owners = {key: chart for key, (chart, _) in written.items()}
        self.actions = {
            key: (*(self._action(e, chart, key) for e in own),)
            for key, (chart, own) in written.items()
        }
        self.sent = {
            (a.message, to)
            for own in self.actions.values()
            for a in own
            if isinstance(a, Send)
            for to in a.receivers
        }
        declared = {name: size for name, (size, _) in declarations.queues.items()}
        self.unbounded = {chart.name for chart in charts if chart.drawing.unbounded} - {*declared}
        """The machines whose queue can be full only in the model."""
        self.queues = {name: self._room(name) for name in self.charts} | declared
        self.timers_lapse = False
        """Whether a timer that fires nothing arrives all the same, as it does in a test."""
        self._remark_on_activities()
        self._require_known(declarations, log)

    def _room(self, machine: str) -> int:
        """The assumed length of a queue, which holds at least what one label sends to it.

        One that has no limit gets a place for each action that adds to it.
        """
        counts = [
            sum(isinstance(action, Send) and machine in action.receivers for action in actions)
            for actions in self.actions.values()
        ]
        wanted = sum(counts) if machine in self.unbounded else max(counts, default=0)
        return max(QUEUE, min(wanted, _ROOMY_QUEUE))

    def outgrown(self, machine: str) -> str:
        """Why nothing is proved, if an `unbounded` queue can be full."""
        size = self.queues[machine]
        return f"the queue of {machine} can outgrow the {size} places that are assumed; declare it"

    def outside(self, machine: str) -> list[str]:
        """The triggers of a machine that no machine sends it."""
        own = (
            e for transition in self.charts[machine].transitions for e in self.events[transition]
        )
        return [each for each in dict.fromkeys(own) if (each, machine) not in self.sent]

    @property
    def unmodelled(self) -> str | None:
        """Why some runs of the machines are not runs of this model, and what to do.

        An event that is sent only in hidden ways is no reason, since it may come at any time.
        """
        if names := [f"`{each}`" for each in self.unread]:
            return f"an action changes {listed(names)} in a way that is not modelled; rewrite it"
        if names := sorted({f"`{message}`" for message, _ in self.sent if message in self.hidden}):
            return f"an action sends {listed(names)} later or on a condition; draw an arrow for it"
        return None

    def machine_named(self, lifeline: str | None, aliases: Mapping[str, str]) -> str | None:
        """Of `gate : Gate`, either side may name it; and so may the lifeline's alias."""
        if not lifeline:
            return None
        instance, _, kind = map(str.strip, lifeline.rpartition(":"))
        names = [lifeline, kind, instance, aliases.get(lifeline, "")]
        folded = {chart.casefold(): chart for chart in self.charts}
        alike = (folded[own] for name in names if (own := name.casefold()) in folded)
        return next((name for name in names if name in self.charts), None) or next(alike, None)

    def only_fires(self, event: str) -> bool:
        """Whether it arrives only where it fires a transition, as a timer does."""
        return not self.timers_lapse and bool(TIMER.match(event))

    def on_entry(self, state: Vertex) -> tuple[Action, ...]:
        return self.actions.get((state, "entry"), ()) + self.actions.get((state, "do"), ())

    def on_exit(self, state: Vertex) -> tuple[Action, ...]:
        return self.actions.get((state, "exit"), ())

    def effect(self, transition: Transition) -> tuple[Action, ...]:
        return self.actions.get(transition, ())

    def _untyped_guard(self, transition: Transition, chart: Chart) -> Expr:
        texts = [
            match[1]
            for trigger in transition.label.triggers
            if (match := CHANGE.fullmatch(trigger))
        ]
        texts += (
            [transition.label.guard] if transition.label.guard and not is_else(transition) else []
        )
        parts = (phrases.guard_of(text, self._numbers) for text in texts)
        guard = rewritten(conjunction(*parts), self._bit_test)
        return rewritten(guard, lambda node: self._state_test(node, chart, transition.source))

    def _bit_test(self, node: Expr) -> Expr | None:
        return phrases.bit_test(node.name, self._stored) if isinstance(node, Var) else None

    def _with_tests(self, action: Written, chart: Chart, key: Key) -> Written:
        if isinstance(action, Statement):
            return action
        near = key.source if isinstance(key, Transition) else key[0]
        value = rewritten(action.value, lambda node: self._state_test(node, chart, near))
        return replace(action, value=value)

    def _state_test(self, node: Expr, own: Chart, near: Vertex) -> Expr | None:
        """`in(State)`, `in(Other.State)` or `Other = State`."""
        match node:
            case Compare("=" | "!=" as relation, Var(machine), Var(state)) if (
                machine in self.charts
            ):
                test = self._test(self.charts[machine], state, near)
                return Not(test) if test and relation == "!=" else test
            case Var(name) if state := phrases.state_tested(name) or "":
                machine, _, inner = state.partition(".")
                other = self.charts.get(machine)
                named = self._test(other, inner, near) if other else None
                anywhere = (self._test(e, state, near) for e in (own, *self.charts.values()))
                if not (test := named or next(filter(None, anywhere), None)):
                    own.remarks.append(Remark("unknown state", state, near.place))
                return test or Var(f"in({state})")
        return None

    def _test(self, chart: Chart, name: str, near: Vertex) -> Expr | None:
        """Of several states with that name, it means the nearest."""
        if not (states := self._states.get((chart, name))):
            return None
        state = max(states, key=lambda each: len({*each.lineage[1:]} & {*near.lineage}))
        self.tests[variable := f"in({chart.name}.{state.id if states[1:] else name})"] = state
        return Var(variable)

    def _with_else(self, transition: Transition, chart: Chart) -> Expr:
        branching = transition.source.kind in ("choice", "junction", "initial")
        if not (is_else(transition) or (branching and not transition.label.guard)):
            return self.own_guards[transition]
        siblings = chart.leaving[transition.source]
        events = {*(self.events[transition] or [""])}
        rivals = (e for e in siblings if branching or events <= {*(self.events[e] or [""])})
        guarded = (e for e in rivals if e.label.guard or self.own_guards[e] != TRUE)
        guards = [self.own_guards[each] for each in guarded if not is_else(each)]
        return Not(disjunction(*guards)) if guards else TRUE

    def _action(self, written: Written, chart: Chart, key: Key) -> Action:
        if isinstance(written, Assignment):
            assign = self.quantities.assigns[written]
            is_stored = assign and self.quantities.all[assign.variable].role == "variable"
            if assign and is_stored:
                return assign
            self._remark_on_unread([written.variable], written.text, chart, key)
            return Output(written.text, chart.name)
        self._remark_on_unread(written.written, written.text, chart, key)
        self.hidden.update(written.conditional_names)
        message = event_name(written.text)
        machine, _, inner = message.replace("->", ".").partition(".")
        if machine in self.charts and inner and message not in self.listeners:
            if machine not in self.listeners.get(inner, ()):
                self.unheard.append((chart, place_of(key), written.text))
            return Send(inner, (machine,), chart.name)
        receivers = self.listeners.get(message, {})
        if receivers.keys() - {chart.name} or (written.sends and receivers):
            return Send(message, (*receivers,), chart.name)
        if written.sends:
            self.unheard.append((chart, place_of(key), written.text))
        return Output(written.text, chart.name)

    def _remark_on_unread(self, names: Sequence[str], text: str, chart: Chart, key: Key) -> None:
        known = [self.quantities.all[name] for name in names if name in self.quantities.all]
        if known:
            chart.remarks.append(Remark("unread assignment", text, place_of(key)))
        self.unread |= {each.name: place_of(key) for each in known if each.role == "variable"}

    def _remark_on_activities(self) -> None:
        for chart in self.charts.values():
            for state in chart.vertices:
                if any(
                    isinstance(each, Assign | Send) for each in self.actions.get((state, "do"), ())
                ):
                    chart.remarks.append(Remark("do activity", state.name, state.place))

    def _require_known(self, declarations: Declarations, log: Log) -> None:
        for name, (_, place) in declarations.queues.items():
            if name not in self.charts:
                log.error(
                    "unknown-name",
                    f"there is no machine '{name}'",
                    place,
                    suggestion(name, self.charts),
                )
        for name, place in declarations.fair.items():
            if name not in self.listeners:
                log.error(
                    "unknown-name",
                    f"'{name}' is no trigger",
                    place,
                    suggestion(name, self.listeners),
                )


def _events(transition: Transition) -> tuple[str, ...]:
    """A trigger on an arrow from a pseudostate, other than a join, is never waited for."""
    waits = transition.source.kind in ("state", "join")
    return (
        *dict.fromkeys(
            event_name(trigger)
            for trigger in transition.label.triggers
            if waits and not CHANGE.fullmatch(trigger)
        ),
    )


def _action_texts(chart: Chart) -> Iterator[tuple[Key, str]]:
    taken = (transition for transition in chart.transitions if transition.source.kind != "final")
    yield from ((each, each.label.action) for each in taken if each.label.action)
    for state in chart.vertices:
        for behaviour in (behaviour for behaviour in BEHAVIOURS if getattr(state, behaviour)):
            yield (
                (state, behaviour),
                "\n".join(_unbraced(each) for each in getattr(state, behaviour)),
            )


def _unbraced(text: str) -> str:
    return (
        text[1:-1] if text.startswith("{") and text.endswith("}") and text.count("{") == 1 else text
    )
