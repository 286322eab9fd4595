"""Reads the parts of a property that calculate, in the language of the labels."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from casewright.core import expressions as exp
from casewright.core.definedness import may_fail
from casewright.core.diagnostics import InputError, SourceText, Span
from casewright.core.expressions import Expr
from casewright.sources.statecharts.action_language.expressions import (
    LONE_EQUALS,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.guards import parse_guard
from casewright.sources.statecharts.action_language.label_types import label_types
from casewright.sources.statecharts.action_language.names import words_in
from casewright.sources.statecharts.action_language.side_effects import without_side_effects
from casewright.sources.statecharts.readers.labels import outside_brackets
from casewright.sources.statecharts.semantics.system import System

_CONNECTIVES = (
    re.compile(r"(?i)<?[-=]>|[→↔∧∨⊕¬]|\b(?:and|or|xor|not|implies|iff)\b"),
    re.compile(r"&&|\|\|"),
    re.compile(r"[&|]|!(?!=)"),
)
"""Where a text is cut, in this order, until a part speaks only of variables and constants."""
_OPERATOR = re.compile(r"[+*/%&|^~?]|[\w)]\s*-(?!>)|<<|>>|\[\s*[^0-9\s]|\)\s*\w|\bsizeof\b")
_QUOTED = re.compile(r"`[^`]*`")


class CConditions:
    """Finds and types the conditions that have arithmetic, bit operations or named constants."""

    def __init__(self, system: System) -> None:
        self._scope, variables = system.scope, system.variables.all
        self._types = {name: var.type for name, var in variables.items()} | {
            **system.variables.types
        }
        values = (value for var in variables.values() for value in getattr(var.type, "values", ()))
        self._names = {*variables, *values}
        is_script = {chart.drawing.language for chart in system.charts.values()} == {"javascript"}
        language = label_types(
            "javascript" if is_script else "c", self._types, self._scope.names.target
        )
        self._truth = language.truth

    def within(self, source: SourceText) -> list[tuple[Span, Expr]]:
        """Each such condition of a predicate, typed, with where it is. Raises `InputError`."""
        return [*self._within(source, 0, len(source.text), 0)]

    def as_guard(self, text: str) -> Expr | None:
        """The typed condition, if a text is a guard that only reads variables and has a value."""
        pure = parse_guard(text, self._scope)
        read = exp.names_in(pure.value)
        if read and self._names.issuperset(read) and not (pure.effects or pure.requirements):
            with suppress(InputError):
                return None if may_fail(typed := self._truth(pure.value)) else typed
        return None

    def _within(
        self, source: SourceText, start: int, end: int, level: int
    ) -> Iterator[tuple[Span, Expr]]:
        part = source.text[start:end]
        start, text = start + len(part) - len(part.lstrip()), part.strip()
        masked, end = _QUOTED.sub(lambda name: "_" * len(name[0]), text), start + len(text)
        constants = self._scope.names.constants
        if not (_OPERATOR.search(masked) or any(word in constants for word in words_in(masked))):
            return
        top = {index for index, _ in outside_brackets(masked)}
        if top == {0} and text[0] + text[-1] == "()":
            yield from self._within(source, start + 1, end - 1, 0)
        elif level and (condition := self._condition(source, (start, end))):
            yield (start, end), condition
        elif level < len(_CONNECTIVES):
            cuts = [
                cut.span() for cut in _CONNECTIVES[level].finditer(masked) if cut.start() in top
            ]
            for (_, first), (last, _) in pairwise([(0, 0), *cuts, (len(text), 0)]):
                yield from self._within(source, start + first, start + last, level + 1)

    def _condition(self, source: SourceText, span: Span) -> Expr | None:
        """The typed condition; None if the text is no formula, or names more than variables."""
        text = source.text[slice(*span)]
        if not (parsed := parse_expression(LONE_EQUALS.sub("==", normalised(text)), self._scope)):
            return None
        pure = without_side_effects(parsed, self._scope)
        if not self._names.issuperset(exp.names_in(pure.value)) or not exp.children(parsed):
            return None
        if pure.effects:
            raise source.error(span, "unsupported", "a property cannot assign", "write ==")
        try:
            typed = self._truth(pure.value)
        except InputError as error:
            fault = error.diagnostic
            raise source.error(span, fault.code, fault.message, fault.hint) from None
        if pure.requirements or may_fail(typed):
            message = f"`{text}` may have no value, by a divisor, an overflow or a subscript"
            hint = "divide and subscript by constants, and cast to a type that is wide enough"
            raise source.error(span, "unsupported", message, hint)
        return typed
