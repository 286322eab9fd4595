"""Lints predicates for misspelt names, and for inferred types that the author may not mean."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import chain

from casewright.core.diagnostics import Log, SourceText, closest, suggestion
from casewright.core.expressions import Compare, Const, Expr, Var, walk
from casewright.core.misspellings import MisspellingIndex
from casewright.core.printing import show
from casewright.core.typecheck.inference import TRUTH_WORDS
from casewright.core.types import Boolean, Enumeration, Number, Type
from casewright.core.values import is_number, listed, show_value
from casewright.sources.requirements.declared_variables import DeclaredVariables

_TYPO_LIKENESS = 0.85
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[0-9]+")
_SPELL_ALIKE = "spell them alike, or declare them"
_SHORTEST_WORD = 4
"""Shorter words, as in `wheel_fl` and `wheel_rl`, differ by a letter on purpose."""


class PredicateLint:
    """Checks the names that are not declared, and the types that were inferred for them."""

    def __init__(
        self, declared: DeclaredVariables, guesses: Sequence[Mapping[str, Type]], log: Log
    ) -> None:
        """`guesses` has the inferred types of each requirement."""
        self._declared, self._log = declared, log
        names = {**declared.types, **declared.constants}
        self._nearest = cache(lambda name: closest(name, names, likeness=_TYPO_LIKENESS))
        self._declared_like = cache(partial(_intended, known=MisspellingIndex(names)))
        guessed = MisspellingIndex(dict.fromkeys(chain(*guesses)))
        self._inferred_like = cache(partial(_intended, known=guessed))
        self._reported: set[frozenset[str]] = set()

    def _is_new(self, *names: str) -> bool:
        """Whether this is the first time that these names are reported together."""
        is_new = frozenset(names) not in self._reported
        self._reported.add(frozenset(names))
        return is_new

    def check_names(self, expr: Expr, source: SourceText, inferred: Mapping[str, Type]) -> None:
        """Catch undeclared names that look like misspellings. Raises `InputError`."""
        for node in walk(expr) if inferred else ():
            if not (isinstance(node, Var) and node.name in inferred and len(node.name) > 1):
                continue
            name, intended = node.name, self._declared_like(node.name)
            if meant := intended or self._nearest(name):
                hint = f"did you mean '{meant}'? If not, declare it"
                error = source.error(node.span, "unknown-name", f"'{name}' is not declared", hint)
                if intended or self._declared.from_table:
                    raise error
                self._log.add(error.as_warning())
            elif (other := self._inferred_like(name)) and self._is_new(name, other):
                message = f"'{name}' and '{other}' are taken for different variables"
                self._log.add(
                    source.error(node.span, "unknown-name", message, _SPELL_ALIKE).as_warning()
                )

    def check_types(self, expr: Expr, source: SourceText, inferred: Mapping[str, Type]) -> None:
        """Catch `mode = AUTO or MANUAL`, `ON` beside `on`, and the like. Raises `InputError`."""
        names = [node for node in walk(expr) if isinstance(node, Var)]
        if alike := _case_variants([name for name in inferred if len(name) > 1]):
            message = f"{alike} are taken for different variables"
            self._log.warn("unknown-name", message, source.place, _SPELL_ALIKE)
        for name in (node.name for node in names):
            known = inferred.get(name) or self._declared.types.get(name)
            if not isinstance(known, Enumeration):
                continue
            words = [node for node in names if node.name in known.values]
            if known.open:
                self._check_values(name, known, words, source)
            elif flag := next((v for v in words if inferred.get(v.name) == Boolean()), None):
                message = f"'{flag.name}' is a value of {name}, but stands as a condition"
                hint = f"write '{name} = {flag.name}', or declare a flag of that name"
                raise source.error(flag.span, "type", message, hint)
        if inferred:
            _check_orders(expr, source, self._declared.types, inferred)
        _check_fractions(expr, source, self._declared.types, self._log)

    def _check_values(
        self, name: str, inferred: Enumeration, words: Sequence[Var], source: SourceText
    ) -> None:
        """Warns of doubtful values of `name`. `words` are those that stand without quotes."""
        if alike := _case_variants([*map(str, inferred.values)]):
            message = f"{alike} are taken for different values of {name}"
            hint = "spell them alike, or declare the variable"
            self._log.warn("unknown-name", message, hint=hint)
        for word in words:
            stands_out = word.name.isupper() and not name.isupper()
            if not (stands_out or word.name.lower() in TRUTH_WORDS) and self._is_new(name):
                message = f"'{word.name}' is taken for a value of '{name}', and not for a variable"
                as_value, as_variable = f"{name}: {{{word.name}, …}}", f"{name}, {word.name}: int"
                hint = f"to say which it is, declare '{as_value}' or '{as_variable}'"
                self._log.add(source.error(word.span, "guess", message, hint).as_warning())


def _intended(name: str, known: MisspellingIndex) -> str | None:
    """A known name from which `name` can hardly differ on purpose."""
    return next((other for other in known.meant_by(name) if _is_typo(name, other)), None)


def _is_typo(name: str, other: str) -> bool:
    """Whether it is a typo, as `levle` for `level`, but not `timer` or `TIME` for `time`."""
    if name.casefold() == other.casefold():
        return False
    words, others = ([word.casefold() for word in _WORD.findall(text)] for text in (name, other))
    if "".join(words) == "".join(others):
        return True
    changed = [pair for pair in zip(words, others, strict=False) if pair[0] != pair[1]]
    return len(words) == len(others) and all(
        min(len(a), len(b)) >= _SHORTEST_WORD and not (a.startswith(b) or b.startswith(a))
        for a, b in changed
    )


def _check_orders(
    expr: Expr, source: SourceText, types: Mapping[str, Type], inferred: Mapping[str, Type]
) -> None:
    """Refuses `gear >= Q`, where `Q` is neither a value of `gear` nor declared."""
    for node in (node for node in walk(expr) if isinstance(node, Compare)):
        for side, other in ((node.left, node.right), (node.right, node.left)):
            known = types.get(side.name) if isinstance(side, Var) else None
            is_unknown = isinstance(other, Var) and other.name in inferred
            if isinstance(known, Enumeration) and known.codes and is_unknown:
                message = f"'{show(other)}' is not a value of {show(side)}, and is not declared"
                hint = suggestion(show(other), map(str, known.values))
                raise source.error(other.span, "unknown-name", message, hint)


def _check_fractions(expr: Expr, source: SourceText, types: Mapping[str, Type], log: Log) -> None:
    """Warns where an integer is compared with a fraction: 0..1 may have meant 0.0..1.0."""
    for node in walk(expr):
        if not isinstance(node, Compare):
            continue
        match node:
            case Compare(_, Const(unit=unit), _) | Compare(_, _, Const(unit=unit)) if unit:
                pass  # It is yet to be converted, and then a fraction is no slip.
            case Compare(_, Var(name), Const(value)) | Compare(_, Const(value), Var(name)):
                known = types.get(name)
                if (
                    isinstance(known, Number)
                    and known.integral
                    and is_number(value)
                    and value.denominator > 1
                ):
                    message = f"'{name}' is an integer, and is compared with {show_value(value)}"
                    hint = "if it can be a fraction, give it the type real"
                    log.add(source.error(node.span, "type", message, hint).as_warning())


def _case_variants(names: Sequence[str]) -> str:
    """The names that differ from another only in letter case, listed in a phrase."""
    spellings = Counter(map(str.casefold, names))
    return listed([f"'{name}'" for name in names if spellings[name.casefold()] > 1])
