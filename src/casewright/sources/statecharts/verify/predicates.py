"""Reads the predicates in properties, which speak of states and messages as well as variables."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from casewright.core import expressions as exp
from casewright.core.diagnostics import InputError, SourceText, suggestion
from casewright.core.expressions import Apply, Compare, Const, Expr, Gate, Member, Not, Var
from casewright.core.syntax import parse
from casewright.core.typecheck.checker import check
from casewright.core.typecheck.inference import TRUTH_WORDS
from casewright.core.types import Boolean
from casewright.model.statecharts.diagrams import Message, Vertex
from casewright.model.statecharts.semantics import Output, Send
from casewright.sources.statecharts.semantics.charts import BRANCH_KINDS, STATE_KINDS, Chart
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.events import event_name
from casewright.sources.statecharts.semantics.guarded_moves import ReducedSystem
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.c_conditions import CConditions
from casewright.sources.statecharts.verify.step_rules import passing_message, sent_flag

_STATE_TEST = re.compile(r"""(?i)\b(?:is_?)?in\(["']?([\w.]+)["']?\)""")


def message_name(message: Message, names: Collection[str]) -> str | None:
    """The one of `names` that a message means. To the lifeline `Lamp`, `on` may be `lamp.on`."""
    if (name := event_name(message.text)) in names:
        return name
    dotted = {f"{part.strip()}.{name}".casefold() for part in (message.receiver or "").split(":")}
    return min((known for known in names if known.casefold() in dotted), default=None)


def _word(expr: Expr) -> str | None:
    if isinstance(expr, Var):
        return expr.name
    return str(expr.value) if isinstance(expr, Const) and not isinstance(expr.value, bool) else None


def _nameable(chart: Chart) -> list[Vertex]:
    """The vertices that a property can name: the states, and the choices and junctions drawn."""
    branches = (vertex for vertex in chart.drawn_vertex if vertex.kind in BRANCH_KINDS)
    return [*(vertex for vertex in chart.vertices if vertex.kind in STATE_KINDS), *branches]


class PredicateReader:
    def __init__(self, system: System, reduced: ReducedSystem) -> None:
        self._system, self._reduced = system, reduced
        self._types = {name: variable.type for name, variable in system.variables.all.items()}
        self._states: defaultdict[str, dict[Vertex, str]] = defaultdict(dict)
        for machine, chart in system.charts.items():
            for state in _nameable(chart):
                path = ".".join(vertex.name for vertex in reversed(state.lineage))
                ends = ["final"] if state.name == "[*]" and not state.parent else []
                for name in (state.name, state.id, path, *ends):
                    self._states[name][state] = self._states[f"{machine}.{name}"][state] = machine
        self._outputs = defaultdict[str, set[str]](set)
        for output in actions_of(system, Output):
            self._outputs[event_name(output.text)].add("".join(output.text.split()))
        outside = map(system.outside_events, system.charts)
        self.messages = {event for events in outside for event in events}
        self.messages.update((send.message for send in actions_of(system, Send)), self._outputs)
        self.watched: dict[str, None] = {}
        """The messages that predicates have named."""
        self._tests: dict[str, Expr] = {}
        self._c_conditions = CConditions(system)

    def predicate(self, source: SourceText) -> Expr:
        """The typed predicate in `source`, over the variables of the rules. Raises `InputError`."""
        text = source.text
        for (start, end), condition in reversed(self._c_conditions.within(source)):
            self._tests[name := f"_{len(self._tests)}"] = condition
            text = text[:start] + name.ljust(end - start) + text[end:]  # Places stay as they are.
        # Every name is known, so the check of types tells C's operators from connectives.
        try:
            return self._typed(replace(source, text=text))
        except InputError as error:
            if text == source.text:
                raise
            raise InputError(replace(error.diagnostic, excerpt=None)) from None

    def _typed(self, source: SourceText) -> Expr:
        expr = self._resolve(parse(source, flags=None), source)
        calls = (node for node in exp.walk(expr) if isinstance(node, Apply))
        for division in (call for call in calls if call.name in ("/", "%")):
            if not (isinstance(divisor := division.arguments[1], Const) and divisor.value):
                message = "a property can divide only by a number other than zero"
                raise source.error(division.span, "unsupported", message, "multiply it out")
        types = self._types | dict.fromkeys(self._tests, Boolean())
        enumerations = (getattr(declared, "values", ()) for declared in types.values())
        values = {str(value).casefold() for members in enumerations for value in members}
        for name in (node for node in exp.walk(expr) if isinstance(node, Var)):
            if name.name not in types and name.name.casefold() not in (*values, *TRUTH_WORDS):
                hint = suggestion(name.name, [*self._types, *self._system.charts, *sorted(values)])
                message = f"'{name.name}' is no variable, machine or value"
                raise source.error(name.span, "unknown-name", message, hint)
        return exp.substituted(check(expr, source, types), self._tests)

    def condition(self, text: str) -> Expr | None:
        """The predicate that a text in a diagram states; None if it is prose or has a message."""
        watched = {**self.watched}
        for spelling in (_STATE_TEST.sub(r"(\1)", text), f"`{text}`"):
            with contextlib.suppress(InputError):
                expr = self.predicate(SourceText(spelling))
                self.watched = watched
                return expr if self._reduced.types.keys() >= {*exp.names_in(expr)} else None
        self.watched = watched
        guard = self._c_conditions.as_guard(text)
        return guard if guard and self._reduced.types.keys() >= {*exp.names_in(guard)} else None

    def _resolve(self, expr: Expr, source: SourceText) -> Expr:
        match expr:
            case Not() | Gate():
                operands = [self._resolve(child, source) for child in exp.children(expr)]
                return exp.with_children(expr, operands)
            case Compare("=" | "!=" as relation, left, right) if self._is_machine(left):
                test = self._state(_word(left), _word(right) or "", right, source)
                return test if relation == "=" else Not(test)
            case Member(left, options) if self._is_machine(left):
                test_of = partial(self._state, _word(left), source=source)
                return exp.disjunction(*(test_of(_word(state) or "", state) for state in options))
            case Var(name) if name in self._tests:
                return expr
            case Var() | Const(str()):
                return self._resolve_name(_word(expr) or "", expr, source)
        return expr

    def _is_machine(self, expr: Expr) -> bool:
        return _word(expr) in self._system.charts and _word(expr) not in self._types

    def _resolve_name(self, name: str, expr: Expr, source: SourceText) -> Expr:
        message = name if name in self.messages else self._system.event_names.of_message(name)
        meanings = {
            "variable": name in self._types,
            "state": name in self._states,
            "message": message in self.messages and name not in self._types,
        }
        if name in self._types or message in self.messages:  # A choice is often named after either.
            meanings["state"] = any(v.kind in STATE_KINDS for v in self._states.get(name, ()))
        match [kind for kind, fits in meanings.items() if fits]:
            case ["variable"]:
                return Var(name)
            case ["state"]:
                return self._state(None, name, expr, source)
            case ["message"]:
                self._require_watchable(name, message, expr, source)
                return self._flag(message)
            case []:
                known = [*self._types, *self._states, *sorted(self.messages)]
                text = f"'{name}' is no state, message or variable"
                raise source.error(expr.span, "unknown-name", text, suggestion(name, known))
            case kinds:
                raise _ambiguous(f"'{name}' is a {' and a '.join(kinds)}", expr, source)

    def _require_watchable(self, name: str, message: str, expr: Expr, source: SourceText) -> None:
        """Refuses a message that its flag would misstate: one flag stands for all its arguments."""
        if message in self._system.hidden_outputs and message in self._outputs:
            text = f"'{message}' is also inside a conditional action, which is not modelled"
            raise source.error(expr.span, "unsupported", text, "draw a choice with guards")
        tight = "".join(name.split())
        if (
            tight != "".join(message.split())
            and tight != f"{message}()"
            and self._outputs.get(message) != {tight}
        ):
            text = f"a property cannot tell the arguments of '{message}' apart"
            hint = f"write {message}, or give each use a name of its own"
            raise source.error(expr.span, "unsupported", text, hint)

    def _state(self, machine: str | None, name: str, expr: Expr, source: SourceText) -> Expr:
        owners = self._states.get(name, {})
        states = [state for state, owner in owners.items() if machine in (None, owner)]
        if machine and name == "final" and states and all(state.name == "[*]" for state in states):
            return self._placeholder(self._reduced.finished(self._system.charts[machine]))
        states = [state for state in states if state.kind in STATE_KINDS] or states
        states = [state for state in states if machine and not state.parent] or states
        if not states:
            known = (vertex.name for vertex in _nameable(self._system.charts[machine or ""]))
            text = f"{machine} has no state '{name}'"
            raise source.error(expr.span, "unknown-name", text, suggestion(name, known))
        if states[1:]:
            raise _ambiguous(f"{len(states)} states are named '{name}'", expr, source)
        if states[0].kind in BRANCH_KINDS:
            return self._flag(passing_message(owners[states[0]], states[0]))
        return self._placeholder(self._reduced.active(states[0]))

    def _flag(self, message: str) -> Expr:
        self.watched[message] = None
        return self._placeholder(Var(sent_flag(message)))

    def _placeholder(self, test: Expr) -> Expr:
        """A Boolean variable that stands for the test while the predicate is typed."""
        self._tests[name := f"({test})"] = test
        return Var(name)


def _ambiguous(message: str, expr: Expr, source: SourceText) -> InputError:
    return source.error(expr.span, "ambiguous", message, "write Machine = Outer.State for a state")
