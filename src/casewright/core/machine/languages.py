"""The programming languages whose conditions can be read as predicates."""

from collections.abc import Callable
from dataclasses import dataclass

from casewright.core.diagnostics import SourceText
from casewright.core.expressions import Expr
from casewright.core.machine.c_parser import Scope, parse_c
from casewright.core.machine.lowering import CLowering
from casewright.core.printing import Notation


@dataclass(frozen=True, slots=True)
class PredicateLanguage:
    notation: Notation
    parse: Callable[[SourceText, Scope], Expr]
    lowering: type[CLowering]


LANGUAGES = {"c": PredicateLanguage("c", parse_c, CLowering)}
"""Each language by its name in `--syntax`."""
