"""Reads the predicates in properties, which speak of states and messages as well as variables."""

from collections import defaultdict

from casewright.core.diagnostics import InputError, Source, suggestion
from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    Var,
    children,
    disjunction,
    substituted,
    walk,
    with_children,
)
from casewright.core.syntax import parse
from casewright.core.typecheck.checker import check
from casewright.core.typecheck.inference import TRUTH_WORDS
from casewright.core.types import Boolean
from casewright.model.statecharts.designs import Output, Send
from casewright.model.statecharts.diagrams import Vertex
from casewright.sources.statecharts.reduction import Reduced
from casewright.sources.statecharts.system import System, event_name
from casewright.sources.statecharts.verify.rules import flag


def _word(expr: Expr) -> str | None:
    if isinstance(expr, Var):
        return expr.name
    return str(expr.value) if isinstance(expr, Const) and not isinstance(expr.value, bool) else None


class Names:
    def __init__(self, system: System, reduced: Reduced) -> None:
        self._system, self._reduced = system, reduced
        self._types = {name: each.type for name, each in system.quantities.all.items()}
        self._states: defaultdict[str, dict[Vertex, str]] = defaultdict(dict)
        for machine, chart in system.charts.items():
            for state in (vertex for vertex in chart.vertices if vertex in reduced.places):
                path = ".".join(each.name for each in reversed(state.lineage))
                ends = ["final"] if state.name == "[*]" and not state.parent else []
                for name in (state.name, state.id, path, *ends):
                    self._states[name][state] = self._states[f"{machine}.{name}"][state] = machine
        actions = [each for own in system.actions.values() for each in own]
        self._outputs = defaultdict[str, set[str]](set)
        for output in (action for action in actions if isinstance(action, Output)):
            self._outputs[event_name(output.text)].add("".join(output.text.split()))
        self.messages = {
            *(e for machine in system.charts for e in system.outside(machine)),
            *(action.message for action in actions if isinstance(action, Send)),
            *self._outputs,
        }
        self.watched: dict[str, None] = {}
        """The messages that predicates have named."""
        self._tests: dict[str, Expr] = {}

    def predicate(self, source: Source) -> Expr:
        """On the variables of the rules. Raises `InputError`."""
        # Every name is known, so the check of types tells C's operators from connectives.
        expr = self._resolved(parse(source, flags=None), source)
        for each in (
            node for node in walk(expr) if isinstance(node, Apply) and node.name in ("/", "%")
        ):
            if not (isinstance(divisor := each.arguments[1], Const) and divisor.value):
                message = "a property can divide only by a number other than zero"
                raise source.error(each.span, "unsupported", message, "multiply it out")
        types = self._types | dict.fromkeys(self._tests, Boolean())
        values = {str(e).casefold() for t in types.values() for e in getattr(t, "values", ())}
        for name in (
            node for node in walk(expr) if isinstance(node, Var) and node.name not in types
        ):
            if name.name.casefold() not in (*values, *TRUTH_WORDS):
                hint = suggestion(name.name, [*self._types, *self._system.charts, *sorted(values)])
                message = f"'{name.name}' is no variable, machine or value"
                raise source.error(name.span, "unknown-name", message, hint)
        return substituted(check(expr, source, types), self._tests)

    def _resolved(self, expr: Expr, source: Source) -> Expr:
        match expr:
            case Not() | Gate():
                return with_children(
                    expr, [self._resolved(child, source) for child in children(expr)]
                )
            case Compare("=" | "!=" as relation, left, right) if self._is_machine(left):
                test = self._state(_word(left), _word(right) or "", right, source)
                return test if relation == "=" else Not(test)
            case Member(left, options) if self._is_machine(left):
                tests = (
                    self._state(_word(left), _word(option) or "", option, source)
                    for option in options
                )
                return disjunction(*tests)
            case Var() | Const(str()):
                return self._bare(_word(expr) or "", expr, source)
        return expr

    def _is_machine(self, expr: Expr) -> bool:
        return _word(expr) in self._system.charts and _word(expr) not in self._types

    def _bare(self, name: str, expr: Expr, source: Source) -> Expr:
        message = name if name in self.messages else event_name(name)
        meanings = {
            "variable": name in self._types,
            "state": name in self._states,
            "message": message in self.messages and name not in self._types,
        }
        match [kind for kind, fits in meanings.items() if fits]:
            case ["variable"]:
                return Var(name)
            case ["state"]:
                return self._state(None, name, expr, source)
            case ["message"]:
                self._require_watchable(name, message, expr, source)
                self.watched[message] = None
                return self._standing(Var(flag(message)))
            case []:
                known = [*self._types, *self._states, *sorted(self.messages)]
                text = f"'{name}' is no state, message or variable"
                raise source.error(expr.span, "unknown-name", text, suggestion(name, known))
            case kinds:
                raise _ambiguous(f"'{name}' is a {' and a '.join(kinds)}", expr, source)

    def _require_watchable(self, name: str, message: str, expr: Expr, source: Source) -> None:
        """One flag stands for a message, whatever its arguments, and only where it is modelled."""
        if message in self._system.hidden and message in self._outputs:
            text = f"'{message}' is also inside a conditional action, which is not modelled"
            raise source.error(expr.span, "unsupported", text, "draw a choice with guards")
        tight = "".join(name.split())
        if name != message and tight != f"{message}()" and self._outputs.get(message) != {tight}:
            text = f"a property cannot tell the arguments of '{message}' apart"
            hint = f"write {message}, or give each use a name of its own"
            raise source.error(expr.span, "unsupported", text, hint)

    def _state(self, machine: str | None, name: str, expr: Expr, source: Source) -> Expr:
        states = [s for s, own in self._states.get(name, {}).items() if machine in (None, own)]
        if machine and name == "final" and states and all(state.name == "[*]" for state in states):
            return self._standing(self._reduced.finished(self._system.charts[machine]))
        states = [state for state in states if machine and not state.parent] or states
        if not states:
            known = (
                vertex.name
                for vertex in self._system.charts[machine or ""].vertices
                if vertex in self._reduced.places
            )
            text = f"{machine} has no state '{name}'"
            raise source.error(expr.span, "unknown-name", text, suggestion(name, known))
        if states[1:]:
            raise _ambiguous(f"{len(states)} states are named '{name}'", expr, source)
        return self._standing(self._reduced.active(states[0]))

    def _standing(self, test: Expr) -> Expr:
        """A truth value that stands for the test while the predicate is typed."""
        self._tests[name := f"({test})"] = test
        return Var(name)


def _ambiguous(message: str, expr: Expr, source: Source) -> InputError:
    return source.error(expr.span, "ambiguous", message, "write Machine = Outer.State for a state")
