"""Gives the parsed labels their types, and refuses or stops at the parts that have none."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TypeVar, cast

from casewright.core import expressions as exp
from casewright.core.definedness import has_value, may_fail, total
from casewright.core.diagnostics import InputError, Log, Place
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import TRUE, Apply, Compare, Const, Expr, Gate, Not, Var
from casewright.core.printing import show
from casewright.core.types import Boolean, Number, Type
from casewright.core.values import Inputs, Value, listed
from casewright.model.statecharts.diagrams import Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    Output,
    Stop,
    expressions_in,
    flattened,
    is_read_after_write,
    stored_value,
)
from casewright.sources.statecharts.action_language import names
from casewright.sources.statecharts.action_language.expressions import BIT_OPERATORS, LONE_EQUALS
from casewright.sources.statecharts.action_language.label_types import CLabelTypes, label_types
from casewright.sources.statecharts.action_language.side_effects import (
    DefinednessCheck,
    PureExpression,
    checked,
)
from casewright.sources.statecharts.action_language.statements import is_branching
from casewright.sources.statecharts.action_language.writes import assigned_names
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.handshakes import handshakes
from casewright.sources.statecharts.semantics.parsed_labels import (
    ActionSite,
    ParsedLabels,
    place_of,
)
from casewright.sources.statecharts.semantics.step_sites import (
    READ_AFTER_ACTIONS,
    branches_at,
    sites_after,
)
from casewright.sources.statecharts.semantics.type_inference import infer_types
from casewright.sources.statecharts.semantics.unread_effects import UnreadEffects, undeclared_array
from casewright.sources.statecharts.semantics.variable_inference import VariableTable

_ELEMENT = re.compile(rf"({names.VARIABLE})\[.*\][\w.]*")
T = TypeVar("T")
_NO_PLAIN_VALUE = {"null", "undefined", "NaN", "Infinity"}


class TypedLabels:
    """The typed guards and actions of some machines, and their variables."""

    def __init__(self, parsed: ParsedLabels, charts: Iterable[Chart], log: Log) -> None:
        self.parsed, self.log, charts = parsed, log, [*charts]
        self.declared = {**parsed.declared}
        written = [*chain(*parsed.actions.values(), *(g.effects for g in parsed.guards.values()))]
        written += (start for start, _ in parsed.initial)
        self.assigned = {a.variable for a in flattened(written) if isinstance(a, Assign)}
        self.unknown_starts: set[str] = set()
        """The undeclared names whose first values cannot be worked out, and which are so inputs."""
        self.types = self._inferred_types(written, charts)
        self._typed: dict[Hashable, object] = {}
        initial = self._first_values()
        inputs = {name for name in self.types if self.is_input(name)}
        values = (guard.value for guard in parsed.guards.values())
        self.unread = UnreadEffects(
            self.types,
            self.declared,
            stored={*self.assigned, *self.declared} - inputs,
            read={*exp.names_in(*values, *expressions_in(written))},
            inputs=inputs,
            listeners=parsed.listeners,
        )
        self.guards = {
            transition: self._guard(parsed.guards[transition], chart, transition.place)
            for chart in charts
            for transition in chart.transitions
        }
        self.actions = {
            site: (*chain(*(self._action(a, chart, place_of(site)) for a in parsed.actions[site])),)
            for site, chart in parsed.owners.items()
        }
        for site, chart in parsed.owners.items():
            self.actions[site] += (*self._stops_at_assigned_inputs(site, chart),)
        actions = [*chain(*self.actions.values(), *(g.effects for g in self.guards.values()))]
        tests = {transition: guard.value for transition, guard in self.guards.items()}
        self.variables = VariableTable(
            self.types,
            tests.values(),
            actions,
            initial=initial,
            declared=self.declared,
            private=[s.variable for s, c in parsed.initial if c.drawing.language == "javascript"],
            given=parsed.state_tests.variables.keys(),
            handshakes=handshakes(charts, tests, self.actions),
        )

    def _guard(self, guard: PureExpression, chart: Chart, place: Place) -> PureExpression:
        key = None if guard.effects or guard.requirements else (chart, id(guard.value))
        return self._once(key, lambda: _Typer(self, chart, place).guard(guard))

    def _action(self, action: Action, chart: Chart, place: Place) -> tuple[Action, ...]:
        key = (chart, action.variable, id(action.value)) if isinstance(action, Assign) else None
        return self._once(key, lambda: _Typer(self, chart, place).actions([action]))

    def _once(self, key: Hashable | None, typing: Callable[[], T]) -> T:
        """The result of typing an expression, which the labels that share its text share.

        Not if it has an error, which each place gets, or an unknown that is new each time.
        """
        if key in self._typed:
            return cast(T, self._typed[key])
        known, typed = len(self.types), typing()
        if key and len(self.types) == known and not self.log.failed:
            self._typed[key] = typed
        return typed

    def is_input(self, name: str) -> bool:
        declared = self.declared.get(name)
        return declared.is_input if declared else name in self.unknown_starts

    def _stops_at_assigned_inputs(self, site: ActionSite, chart: Chart) -> Iterator[Stop]:
        """A stop for each input that a site assigns, and that the same step can then read."""
        parsed, own = self.parsed, self.parsed.actions[site]
        assigned = (action.variable for action in flattened(own) if isinstance(action, Assign))
        if not (inputs := [*dict.fromkeys(filter(self.is_input, assigned))]):
            return
        later = sites_after(site, chart)
        read = expressions_in(chain(*(parsed.actions[s] for s in parsed.actions if s in later)))
        choices = (v for v in later if isinstance(v, Vertex) and v.kind in READ_AFTER_ACTIONS)
        read += (parsed.guards[t].value for v in choices for t in branches_at(v, chart))
        for name in inputs:
            if name in exp.names_in(*read) or is_read_after_write(name, own):
                why = f"the input `{name}` is assigned, and then read in the same step"
                yield Stop("unmodelled", f"{why}; copy it to a variable first")

    def _first_values(self) -> dict[str, Value]:
        """The first values that are declared, or that the diagrams' files give."""
        values = {name: v.initial for name, v in self.declared.items() if v.initial is not None}
        for start, chart in self.parsed.initial:
            value = _Typer(self, chart, chart.drawing.place).first_value(start, values)
            if value is not None:
                values.setdefault(start.variable, value)
            elif start.variable not in self.declared:
                self.unknown_starts.add(start.variable)
        return values

    def _inferred_types(self, actions: list[Action], charts: list[Chart]) -> dict[str, Type]:
        parsed = self.parsed
        guards = [guard.value for guard in parsed.guards.values()]
        tests = [*guards, *(a.test for a in flattened(actions) if isinstance(a, If))]
        for name in exp.names_in(*guards, *expressions_in(actions)):
            call = names.first_reading(name)
            if name not in self.declared and call in self.declared:
                self.declared[name] = self.declared[call]
            elif name not in self.declared and self.is_input(call.removesuffix("()")):
                self.declared[name] = self.declared[call.removesuffix("()")]
        known: dict[str, Type] = dict.fromkeys(parsed.state_tests.variables, Boolean())
        known |= {name: variable.type for name, variable in self.declared.items()}
        in_javascript = (s for s, c in parsed.owners.items() if c.drawing.language == "javascript")
        exact = [*chain(*map(parsed.actions.__getitem__, in_javascript))]
        exact += (
            start for start, chart in parsed.initial if chart.drawing.language == "javascript"
        )
        return infer_types(
            [*map(self.without_unknown_bits, tests)], actions, known, dividing_exactly=exact
        )

    def without_unknown_bits(self, test: Expr) -> Expr:
        """The test, with one unknown for a mask such as `status & READY` of undeclared names."""
        if isinstance(test, Gate | Not):
            return exp.with_children(test, [*map(self.without_unknown_bits, exp.children(test))])
        masks = (n for n in exp.walk(test) if isinstance(n, Apply) and n.name in BIT_OPERATORS)
        read = exp.names_in(test)
        if not (read[1:] and any(masks)) or any(
            n in self.declared or n in self.assigned for n in read
        ):
            return test
        match test:
            case Compare("=" | "!=" as relation, bits, Const(0)):
                unknown = Var(show(bits, "c"))
                return unknown if relation == "!=" else Not(unknown)
            case Compare("!=", left, right):
                return Not(Var(show(Compare("=", left, right), "c")))
        return Var(show(test, "c"))


class _Typer:
    """Types the guard or the actions that are written at one place."""

    def __init__(self, labels: TypedLabels, chart: Chart, place: Place) -> None:
        self._labels, self._chart, self._place = labels, chart, place
        self._types, self._declared = labels.types, labels.declared
        self._is_javascript = chart.drawing.language == "javascript"
        target = labels.parsed.scope.names.target
        self._language: CLabelTypes = label_types(chart.drawing.language, self._types, target)

    def guard(self, parsed: PureExpression) -> PureExpression:
        if parsed == PureExpression(TRUE):
            return parsed
        value = self._test(parsed.value)
        changes, stop = self._changes_by_calls(value)
        if stop or (changes and (parsed.effects or parsed.requirements)):
            stop = stop or _unordered(changes)
            return PureExpression(value, (), (DefinednessCheck(exp.FALSE, stop),))
        value = exp.substituted(value, {change.variable: change.value for change in changes})
        written = (
            r._replace(condition=total(self._test(r.condition))) for r in parsed.requirements
        )
        requirements = (*written, *self._requirements(value))
        return PureExpression(value, (*changes, *self.actions(parsed.effects)), requirements)

    def _changes_by_calls(self, expr: Expr) -> tuple[list[Assign], Stop | None]:
        """What the calls in an expression change before its value is found, or else a stop."""
        unread, read = self._labels.unread, [*map(names.first_reading, exp.names_in(expr))]
        calls = [name for name in read if names.is_read_anew(name)]
        comparing = (LONE_EQUALS.sub("==", call) for call in calls)
        if stop := next(filter(None, map(unread.stop_in, comparing)), None):
            return [], stop
        changes = [unread.any_value(n, call) for call in calls for n in unread.addressed(call)]
        is_first = not any(map(unread.addressed, read[1:]))
        return changes, None if is_first else _unordered(changes)

    def _requirements(self, expr: Expr) -> list[DefinednessCheck]:
        """What must hold for a typed test to have a known value."""
        return [*self._known_elements(expr), *self._definedness(expr)]

    def _known_elements(self, expr: Expr) -> Iterator[DefinednessCheck]:
        for name in filter(names.is_unknown, exp.names_in(expr)):
            if array := self._assigned_array(names.first_reading(name)):
                yield DefinednessCheck(exp.FALSE, undeclared_array(array))

    def _definedness(self, expr: Expr) -> Iterator[DefinednessCheck]:
        if may_fail(expr):
            why = f"`{show(expr, 'c')}` can overflow, or divide by zero"
            stop = Stop("unmodelled" if self._is_javascript else "undefined", why)
            yield DefinednessCheck(total(has_value(expr)), stop)

    def _assigned_array(self, name: str) -> str | None:
        """The array of which `name` is an element, if an element of it is assigned or declared."""
        if not (element := _ELEMENT.fullmatch(name)):
            return None
        stored = (name for name, variable in self._declared.items() if not variable.is_input)
        known = chain(self._labels.assigned, stored)
        return element[1] if any(other.startswith(f"{element[1]}[") for other in known) else None

    def _test(self, expr: Expr) -> Expr:
        """The typed test. A condition that cannot be typed becomes an unknown."""
        if isinstance(expr, Gate | Not):
            return exp.with_children(expr, [*map(self._test, exp.children(expr))])
        if (simpler := self._labels.without_unknown_bits(expr)) is not expr:
            return self._test(simpler)
        try:
            typed = self._language.truth(expr)
        except InputError as error:
            self._refuse_if_known(text := show(expr, "c"), error.diagnostic.message)
            self._types[name := f"({text})"] = Boolean()
            return Var(name)
        self._refuse_prose(typed)
        return typed

    def _refuse_prose(self, typed: Expr) -> None:
        for name in map(names.first_reading, exp.names_in(typed)):
            is_path = names.is_path(name)
            is_value = not (self._is_javascript and name in _NO_PLAIN_VALUE)
            if not ((is_path and is_value) or name in self._declared or name.startswith("in(")):
                self._refuse_if_known(name, "it is no expression")
            elif name not in self._declared and self._is_number(whole := name.partition(".")[0]):
                message = f"`{name}` is a member of `{whole}`, which is declared as a number"
                self._log_error("syntax", message, f"use a mask, or declare {name}")
            elif (
                name not in self._declared
                and (own := name.removeprefix(f"{self._chart.name}.")) in self._declared
            ):
                message = f"`{name}` may be the declared `{own}`, or another variable"
                self._log_error("syntax", message, f"write {own}, or declare {name}")

    def _is_number(self, name: str) -> bool:
        return name in self._declared and isinstance(self._declared[name].type, Number)

    def _refuse_if_known(self, text: str, why: str) -> None:
        """Logs an error if a part that is not read is script, or has a declared name."""
        if self._is_javascript:
            message = f"`{text}` is script beyond plain expressions: {why}"
            self._log_error("unsupported", message, "use numbers, truth values and strings")
        elif declared := [
            f"`{word}`"
            for word in dict.fromkeys(names.words_in(text))
            if word in self._declared or word in self._labels.parsed.scope.arrays
        ]:
            message = f"`{text}` names the declared {listed(declared)}, but cannot be read: {why}"
            hint = f"write it in C; or to leave it to the tester, declare input `{text}` : bool"
            self._log_error("syntax", message, hint)

    def _log_error(self, code: str, message: str, hint: str) -> None:
        self._labels.log.error(code, message, self._place, hint)

    def actions(self, parsed: Iterable[Action]) -> tuple[Action, ...]:
        return (*chain.from_iterable(map(self._action, parsed)),)

    def _action(self, action: Action) -> tuple[Action, ...]:
        if isinstance(action, If):
            test = self._test(action.test)
            changes, stop = self._changes_by_calls(test)
            typed = If(test, self.actions(action.then), self.actions(action.otherwise))
            return (stop,) if stop else (*changes, *checked(self._requirements(test), typed))
        if isinstance(action, Assign):
            return self._assignment(action)
        return self._output(action) if isinstance(action, Output) else (action,)

    def _assignment(self, assign: Assign) -> tuple[Action, ...]:
        text = f"{assign.variable} = {show(assign.value, 'c')}"
        if self._labels.is_input(assign.variable):
            return (Output(text, self._chart.name),)
        changes, stop = self._changes_by_calls(assign.value)
        if stop := stop or self._labels.unread.stop_at_assignment(assign.variable, text):
            return (stop,)
        try:
            typed = self._language.assignment(assign.variable, assign.value)
        except InputError as error:
            if self._is_javascript or assign.variable in self._declared:
                self._refuse_if_known(text, error.diagnostic.message)
            unknown = self._labels.unread.any_value(assign.variable, text)
            return *changes, Output(text, self._chart.name), unknown
        values = expressions_in([typed])
        for value in values:
            self._refuse_prose(value)
        needs = [need for value in values for need in self._known_elements(value)]
        needs += self._definedness(typed.test) if isinstance(typed, If) else ()
        return *changes, *checked(needs, typed)

    def first_value(self, start: Assign, earlier: Inputs) -> Value | None:
        """The first value of a variable, or None if it cannot be worked out from `earlier` ones."""
        with suppress(InputError):
            typed = self._language.assignment(start.variable, start.value)
            if isinstance(typed, Assign) and earlier.keys() >= {*exp.names_in(typed.value)}:
                return stored_value(try_evaluate(typed.value, earlier), self._types[start.variable])
        if self._is_javascript and start.variable not in self._declared:
            self._refuse_if_known(f"{start.variable} = {show(start.value, 'c')}", "it has no value")
        return None

    def _output(self, output: Output) -> tuple[Action, ...]:
        text = output.text
        assigned = [name for name in assigned_names(text) if not self._labels.is_input(name)]
        if self._is_javascript and (assigned or is_branching(text)):
            self._refuse_if_known(text, "it is no plain assignment")
        return self._labels.unread.of_output(output)


def _unordered(changes: Iterable[Assign]) -> Stop:
    changed = listed([f"`{change.variable}`" for change in changes])
    why = f"a call changes {changed} in the middle of an expression"
    return Stop("unmodelled", f"{why}; call it in a statement of its own")
