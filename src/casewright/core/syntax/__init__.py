"""The scanners and parsers of predicates, type declarations and literal values."""

from collections.abc import Callable, Set

from casewright.core import limits
from casewright.core.diagnostics import SourceText
from casewright.core.expressions import Expr, conditions_in, depth
from casewright.core.syntax import boolean_algebra, tokens
from casewright.core.syntax.c_operators import refuse_c_operators
from casewright.core.syntax.parser import Parser, too_deep

SYNTAXES: dict[str, Callable[[SourceText], list[tokens.Token]]] = {
    "standard": tokens.scan,
    "algebra": boolean_algebra.scan,
}
_SPLIT = "split it into several requirements"


def parse(
    source: SourceText,
    syntax: str = "standard",
    *,
    flags: Set[str] | None = frozenset(),
    with_units: bool = False,
) -> Expr:
    """The tree of a predicate, not yet typed. Raises `InputError`.

    `flags` are the names, case-folded, that are known to be truth values. Beside any other name,
    what looks like one of C's operators is refused. None stands for all names. Only a caller that
    goes on to convert quantities such as `36 km/h` may ask for them, by `with_units`.
    """
    require_short(source)
    has_units = with_units and syntax == "standard"
    scanned = tokens.scan(source, with_units=True) if has_units else SYNTAXES[syntax](source)
    expr = Parser(source, scanned).predicate()
    if len(scanned) > min(limits.NESTING, limits.CONDITIONS):  # Each of those takes a token.
        require_shallow(expr, source)
    if syntax == "standard" and flags is not None:
        refuse_c_operators(expr, source, scanned, flags)
    return expr


def require_short(source: SourceText) -> None:
    if len(source.text) > limits.PREDICATE_CHARACTERS:
        message = f"the predicate is longer than {limits.PREDICATE_CHARACTERS:,} characters"
        raise source.error((0, len(source.text)), "too-large", message, _SPLIT)


def require_shallow(expr: Expr, source: SourceText) -> None:
    """Raises `InputError` if the predicate is nested too deeply, or has too many conditions."""
    whole = (0, len(source.text))
    if depth(expr) > limits.NESTING:
        raise too_deep(source, whole)
    if (count := len(conditions_in(expr))) > limits.CONDITIONS:
        message = f"the predicate has {count} conditions, and the limit is {limits.CONDITIONS}"
        raise source.error(whole, "too-large", message, _SPLIT)
