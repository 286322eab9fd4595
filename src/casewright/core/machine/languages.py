"""The programming languages whose conditions can be read as predicates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from casewright.core.diagnostics import SourceText
from casewright.core.expressions import Expr
from casewright.core.machine.c_parser import Scope, parse_c
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.st_inference import implied_types
from casewright.core.machine.st_lowering import StLowering
from casewright.core.machine.st_parser import parse_st
from casewright.core.printing import Notation
from casewright.core.types import Type


@dataclass(frozen=True, slots=True)
class PredicateLanguage:
    notation: Notation
    parse: Callable[[SourceText, Scope], Expr]
    lowering: type[CLowering]
    implied_types: Callable[[Sequence[Expr], Mapping[str, Type]], dict[str, Type]] | None = None
    """The types that parsed predicates give away for the names that are not among the declared."""


LANGUAGES = {
    "c": PredicateLanguage("c", parse_c, CLowering),
    "st": PredicateLanguage("st", parse_st, StLowering, implied_types),
}
"""Each language by its name in `--syntax`."""
