"""Points out where a predicate may have been read in a way that its author did not mean."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from casewright.core.diagnostics import InputError, Log, Source, closest
from casewright.core.expressions import Compare, Const, Expr, Var, walk
from casewright.core.misspellings import Spellings
from casewright.core.typecheck.inference import TRUTH_WORDS
from casewright.core.types import Boolean, Enumeration, Number, Type
from casewright.core.values import is_number, listed, show_value
from casewright.sources.requirements.variables import Declared

_SLIP_LIKENESS = 0.85
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[0-9]+")
_SHORTEST_WORD = 4
"""Shorter words, as in `wheel_fl` and `wheel_rl`, differ by a letter on purpose."""


class Doubts:
    """Questions the names that are not declared, and the types that were inferred for them."""

    def __init__(self, declared: Declared, guesses: Sequence[Mapping[str, Type]], log: Log) -> None:
        """`guesses` has the inferred types of each requirement."""
        self._declared, self._log = declared, log
        self._nearest = cache(lambda name: closest(name, declared.types, likeness=_SLIP_LIKENESS))
        self._declared_names = Spellings(declared.types)
        self._inferred_names = Spellings(dict.fromkeys(name for own in guesses for name in own))
        self._questioned: set[frozenset[str]] = set()

    def _is_new(self, *names: str) -> bool:
        """Whether this is the first time that these names are questioned together."""
        is_new = frozenset(names) not in self._questioned
        self._questioned.add(frozenset(names))
        return is_new

    def question_names(self, expr: Expr, source: Source, inferred: Mapping[str, Type]) -> None:
        """Catch undeclared names that look like misspellings. Raises `InputError`."""
        for node in walk(expr):
            if not (isinstance(node, Var) and node.name in inferred and len(node.name) > 1):
                continue
            name, slip = node.name, _slip_for(node.name, self._declared_names)
            if meant := slip or self._nearest(name):
                hint = f"did you mean '{meant}'? If not, declare it"
                error = source.error(node.span, "unknown-name", f"'{name}' is not declared", hint)
                if slip or self._declared.from_table:
                    raise error
                _warn(error, self._log)
            elif (other := _slip_for(name, self._inferred_names)) and self._is_new(name, other):
                message = f"'{name}' and '{other}' are taken for different variables"
                hint = "spell them alike, or declare them"
                _warn(source.error(node.span, "unknown-name", message, hint), self._log)

    def question_guesses(self, expr: Expr, source: Source, inferred: Mapping[str, Type]) -> None:
        """Catch `mode = AUTO or MANUAL`, `ON` beside `on`, and the like. Raises `InputError`."""
        names = [node for node in walk(expr) if isinstance(node, Var)]
        if alike := _alike(name for name in inferred if len(name) > 1):
            message = f"{alike} are taken for different variables"
            self._log.warn(
                "unknown-name", message, source.place, "spell them alike, or declare them"
            )
        for subject in names:
            own = inferred.get(subject.name) or self._declared.types.get(subject.name)
            if isinstance(own, Enumeration) and own.open:
                words = [node for node in names if node.name in own.values]
                self._question_values(subject.name, own, words, source)
            elif isinstance(own, Enumeration):
                for node in (node for node in names if node.name in own.values):
                    if inferred.get(node.name) == Boolean():
                        message = (
                            f"'{node.name}' is a value of {subject.name}, but stands as a condition"
                        )
                        hint = (
                            f"write '{subject.name} = {node.name}', or declare a flag of that name"
                        )
                        raise source.error(node.span, "type", message, hint)
        _question_fractions(expr, source, self._declared.types, self._log)

    def _question_values(
        self, name: str, inferred: Enumeration, words: Sequence[Var], source: Source
    ) -> None:
        """`words` are the values of the variable `name` that the predicate has without quotes."""
        if alike := _alike(map(str, inferred.values)):
            message = f"{alike} are taken for different values of {name}"
            self._log.warn(
                "unknown-name", message, hint="spell them alike, or declare the variable"
            )
        for word in words:
            stands_out = word.name.isupper() and not name.isupper()
            if not (stands_out or word.name.lower() in TRUTH_WORDS) and self._is_new(name):
                message = f"'{word.name}' is taken for a value of '{name}', and not for a variable"
                hint = (
                    f"to say which it is, declare '{name}: {{{word.name}, …}}' "
                    f"or '{name}, {word.name}: int'"
                )
                _warn(source.error(word.span, "guess", message, hint), self._log)


def _slip_for(name: str, known: Spellings) -> str | None:
    """A known name from which `name` can hardly differ on purpose."""
    return next((other for other in known.meant_by(name) if _is_accident(name, other)), None)


def _is_accident(one: str, other: str) -> bool:
    """`levle` for `level` is one. `timer` beside `time`, or `TIME` beside `time`, is not."""
    if one.casefold() == other.casefold():
        return False
    words, others = ([word.casefold() for word in _WORD.findall(name)] for name in (one, other))
    if "".join(words) == "".join(others):
        return True
    changed = [pair for pair in zip(words, others, strict=False) if pair[0] != pair[1]]
    return len(words) == len(others) and all(
        min(len(a), len(b)) >= _SHORTEST_WORD and not (a.startswith(b) or b.startswith(a))
        for a, b in changed
    )


def _question_fractions(expr: Expr, source: Source, types: Mapping[str, Type], log: Log) -> None:
    """Whoever declares the range 0..1 and compares with 0.5 may have meant 0.0..1.0."""
    for node in walk(expr):
        match node:
            case Compare(_, Var(name), Const(value)) | Compare(_, Const(value), Var(name)):
                own = types.get(name)
                if isinstance(own, Number) and own.integral and is_number(value) and value % 1:
                    message = f"'{name}' is an integer, and is compared with {show_value(value)}"
                    hint = "if it can be a fraction, give it the type real"
                    _warn(source.error(node.span, "type", message, hint), log)


def _alike(names: Iterable[str]) -> str:
    """Those that differ only in letter case, as a phrase."""
    every = [*names]
    spellings = Counter(each.casefold() for each in every)
    return listed([f"'{each}'" for each in every if spellings[each.casefold()] > 1])


def _warn(error: InputError, log: Log) -> None:
    log.add(replace(error.diagnostic, severity="warning"))
