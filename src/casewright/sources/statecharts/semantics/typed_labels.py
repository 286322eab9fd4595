"""Gives the parsed labels their types, and settles what becomes of the parts that have none."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from casewright.core import expressions as exp
from casewright.core.definedness import has_value, may_fail, total
from casewright.core.diagnostics import InputError, Log, Place
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import TRUE, Apply, Compare, Const, Expr, Gate, Not, Var
from casewright.core.printing import show
from casewright.core.types import Boolean, Number, Type
from casewright.core.values import Inputs, Value, listed
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    Output,
    Stop,
    expressions_in,
    flattened,
    stored_value,
)
from casewright.sources.statecharts.action_language import names
from casewright.sources.statecharts.action_language.expressions import BIT_OPERATORS
from casewright.sources.statecharts.action_language.label_types import CLabelTypes, label_types
from casewright.sources.statecharts.action_language.side_effects import PureExpression, Requirement
from casewright.sources.statecharts.action_language.statements import assigned_names, is_branching
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.handshakes import handshakes
from casewright.sources.statecharts.semantics.parsed_labels import ParsedLabels, place_of
from casewright.sources.statecharts.semantics.type_inference import infer_types
from casewright.sources.statecharts.semantics.variable_inference import VariableTable

_ELEMENT = re.compile(rf"({names.VARIABLE})\[.*\][\w.]*")
_WRITES_MEMORY = re.compile(r"(?:mem|str)n?(?:set|cpy|move|cat)\s*\(\s*&?([\w.]+)")
_BIT_MACRO = re.compile(
    r"(?i)(?:(?:set|clear|clr|reset|toggle|flip|write|modify)_?(?:bits?|flags?|reg)"
    r"|(?:bit|flag)s?_?(?:set|clear|clr|reset|toggle|flip|write)|sbi|cbi)\s*\(\s*([\w.]+)\s*,"
)
"""A macro that assigns its first argument. The second may be a mask, or a position."""
_NO_PLAIN_VALUE = {"null", "undefined", "NaN", "Infinity"}


class TypedLabels:
    """The typed guards and actions of some machines, and their variables."""

    def __init__(self, parsed: ParsedLabels, charts: Iterable[Chart], log: Log) -> None:
        self.parsed, self.log, charts = parsed, log, [*charts]
        self.declared = {**parsed.declared}
        written = [*chain(*parsed.actions.values(), *(g.effects for g in parsed.guards.values()))]
        written += (start for start, _ in parsed.initial)
        self.assigned = {a.variable for a in flattened(written) if isinstance(a, Assign)}
        self.types = self._inferred_types(written, charts)
        self.known = {*self.types}
        self.hidden_names: set[str] = set()
        """The words in the loops that are not read, any of which may be an output."""
        self.unknown_starts: set[str] = set()
        """The undeclared names whose first values cannot be worked out, and which are so inputs."""
        initial = self._first_values()
        self.guards = {
            transition: _Typer(self, chart, transition.place).guard(parsed.guards[transition])
            for chart in charts
            for transition in chart.transitions
        }
        self.actions = {
            site: _Typer(self, chart, place_of(site)).actions(parsed.actions[site])
            for site, chart in parsed.owners.items()
        }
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
            if name not in self.declared and names.first_reading(name) in self.declared:
                self.declared[name] = self.declared[names.first_reading(name)]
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
    """Types the label at one place."""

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
        written = (
            r._replace(condition=total(self._test(r.condition))) for r in parsed.requirements
        )
        requirements = (*written, *self._requirements(value))
        return PureExpression(value, self.actions(parsed.effects), requirements)

    def _requirements(self, expr: Expr, *, of_value: bool = True) -> Iterator[Requirement]:
        """What must hold for a typed expression to have a known value."""
        for name in exp.names_in(expr):
            if names.is_unknown(name) and (
                array := self._assigned_array(names.first_reading(name))
            ):
                yield Requirement(exp.FALSE, _undeclared_array(array))
        if of_value and may_fail(expr):
            why = f"`{show(expr, 'c')}` can overflow, or divide by zero"
            stop = Stop("unmodelled" if self._is_javascript else "undefined", why)
            yield Requirement(total(has_value(expr)), stop)

    def _assigned_array(self, name: str) -> str | None:
        """The array of which `name` is an element, if some action assigns an element of it."""
        prefix = f"{element[1]}[" if (element := _ELEMENT.fullmatch(name)) else None
        return (
            element[1]
            if element and any(n.startswith(prefix or "") for n in self._labels.assigned)
            else None
        )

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
            is_path = not names.is_unknown(name) or names.is_call(name) or _ELEMENT.fullmatch(name)
            is_value = not (self._is_javascript and name in _NO_PLAIN_VALUE)
            if not ((is_path and is_value) or name in self._declared or name.startswith("in(")):
                self._refuse_if_known(name, "it is no expression")
            elif name not in self._declared and self._is_number(whole := name.partition(".")[0]):
                message = f"`{name}` is a member of `{whole}`, which is declared as a number"
                self._log_error("syntax", message, f"use a mask, or declare {name}")

    def _is_number(self, name: str) -> bool:
        return name in self._declared and isinstance(self._declared[name].type, Number)

    def _refuse_if_known(self, text: str, why: str) -> None:
        """Logs an error if a part that is not read is script, or has a declared name."""
        if self._is_javascript:
            message = f"`{text}` is script beyond plain expressions: {why}"
            self._log_error("unsupported", message, "use numbers, truth values and strings")
        elif declared := [
            f"`{word}`" for word in dict.fromkeys(names.words_in(text)) if word in self._declared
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
            typed = If(test, self.actions(action.then), self.actions(action.otherwise))
            return PureExpression(test, (), (*self._requirements(test),)).checked(typed)
        if isinstance(action, Assign):
            return self._assignment(action)
        return self._output(action) if isinstance(action, Output) else (action,)

    def _is_input(self, name: str) -> bool:
        declared = self._declared.get(name)
        return declared.is_input if declared else name in self._labels.unknown_starts

    def _assignment(self, assign: Assign) -> tuple[Action, ...]:
        text = f"{assign.variable} = {show(assign.value, 'c')}"
        if self._is_input(assign.variable):
            return (Output(text, self._chart.name),)
        try:
            typed = self._language.assignment(assign.variable, assign.value)
        except InputError as error:
            if self._is_javascript or assign.variable in self._declared:
                self._refuse_if_known(text, error.diagnostic.message)
            return Output(text, self._chart.name), self._unknown_value(assign.variable, text)
        for value in expressions_in([typed]):
            self._refuse_prose(value)
        if isinstance(typed, If) and may_fail(typed.test):
            return PureExpression(TRUE, (), (*self._requirements(typed.test),)).checked(typed)
        needs = (
            r
            for value in expressions_in([typed])
            for r in self._requirements(value, of_value=False)
        )
        return PureExpression(TRUE, (), (*needs,)).checked(typed)

    def first_value(self, start: Assign, earlier: Inputs) -> Value | None:
        """The first value of a variable, or None if it cannot be worked out from `earlier` ones."""
        with suppress(InputError):
            typed = self._language.assignment(start.variable, start.value)
            if isinstance(typed, Assign) and earlier.keys() >= {*exp.names_in(typed.value)}:
                return stored_value(try_evaluate(typed.value, earlier), self._types[start.variable])
        if self._is_javascript and start.variable not in self._declared:
            self._refuse_if_known(f"{start.variable} = {show(start.value, 'c')}", "it has no value")
        return None

    def _unknown_value(self, name: str, text: str) -> Assign:
        """The action that gives a variable whatever an action that is not read leaves in it."""
        self._types[unknown := f"{name} after `{text}`".replace("`", "'")] = self._types[name]
        if declared := self._declared.get(name):
            self._declared[unknown] = declared.as_input()
        return Assign(name, Var(unknown))

    def _output(self, output: Output) -> tuple[Action, ...]:
        """The output, and what it does to the variables that it seems to assign."""
        text, labels = output.text, self._labels
        written = [name for name in assigned_names(text) if not self._is_input(name)]
        if self._is_javascript and (written or is_branching(text)):
            self._refuse_if_known(text, "it is no plain assignment")
        macro = _BIT_MACRO.match(text)
        is_variable = macro and (macro[1] in self._declared or macro[1] in labels.assigned)
        if macro and is_variable and not self._is_input(macro[1]):
            why = f"what `{text}` does with `{macro[1]}` is not known; write it with |=, &= or ^="
            return (Stop("unmodelled", why),)
        for name in (*written, *(f"{array}[]" for array in _WRITES_MEMORY.findall(text))):
            element = _ELEMENT.fullmatch(name) if name not in labels.known else None
            if element and any(known.startswith(f"{element[1]}[") for known in labels.known):
                if element[1] in labels.parsed.scope.arrays:
                    return (
                        Stop(
                            "unmodelled",
                            f"what `{text}` writes into `{element[1]}` is not modelled",
                        ),
                    )
                return (_undeclared_array(element[1]),)
        changed = [name for name in written if name in labels.known]
        if is_branching(text):
            labels.hidden_names.update(words := names.words_in(text)[1:])
            if affected := [
                f"`{n}`" for n in (*changed, *filter(labels.parsed.listeners.__contains__, words))
            ]:
                advice = "write it with if and else, or draw it"
                return (
                    Stop(
                        "unmodelled",
                        f"what `{text}` does with {listed(affected)} is not modelled; {advice}",
                    ),
                )
        stored = (name for name in changed if name in self._declared or name in labels.assigned)
        return output, *(self._unknown_value(name, text) for name in stored)


def _undeclared_array(name: str) -> Stop:
    advice = f"declare it, as in var {name} : 0..9[4]"
    return Stop(
        "unmodelled", f"`{name}` has a subscript that varies, and no known length; {advice}"
    )
