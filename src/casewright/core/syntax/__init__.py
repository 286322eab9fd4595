"""Predicates and type declarations, as people write them."""

from collections.abc import Callable

from casewright.core import limits
from casewright.core.diagnostics import Source
from casewright.core.expressions import Expr, conditions_in, depth
from casewright.core.syntax import algebra, tokens
from casewright.core.syntax.parser import Parser, too_deep

SYNTAXES: dict[str, Callable[[Source], list[tokens.Token]]] = {
    "standard": tokens.scan,
    "algebra": algebra.scan,
}


def parse(source: Source, syntax: str = "standard") -> Expr:
    """The tree of a predicate, not yet typed. Raises `InputError`."""
    whole = (0, len(source.text))
    if len(source.text) > limits.PREDICATE_CHARACTERS:
        message = f"the predicate is longer than {limits.PREDICATE_CHARACTERS:,} characters"
        raise source.error(whole, "too-large", message, "split it into several requirements")
    expr = Parser(source, SYNTAXES[syntax](source)).predicate()
    if depth(expr) > limits.NESTING:
        raise too_deep(source, whole)
    if (count := len(conditions_in(expr))) > limits.CONDITIONS:
        message = f"the predicate has {count} conditions, and the limit is {limits.CONDITIONS}"
        raise source.error(whole, "too-large", message, "split it into several requirements")
    return expr
