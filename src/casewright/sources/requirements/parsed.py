"""A requirement and its predicates, as they were parsed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from casewright.core.diagnostics import Place, SourceText
from casewright.core.expressions import Expr
from casewright.core.machine.languages import PredicateLanguage
from casewright.core.values import Value
from casewright.model.rule_groups import HitPolicy, TableLayout


@dataclass(frozen=True, slots=True)
class Predicate:
    """A predicate as parsed, with the text that errors point into."""

    source: SourceText
    expr: Expr
    is_default: bool = False
    """Whether the text is `otherwise`. Its meaning is found once its group has been read."""
    language: PredicateLanguage | None = None
    """The programming language that it is written in, if it is."""

    def with_expr(self, expr: Expr) -> "Predicate":
        if expr is self.expr:
            return self
        return Predicate(self.source, expr, self.is_default, self.language)


@dataclass(frozen=True, slots=True)
class Assignment:
    output: str
    equation: Predicate
    """That the output equals its value. It is resolved and typed like any other predicate."""


@dataclass(frozen=True, slots=True)
class Requirement:
    """A requirement as it was written: parsed, but not yet typed."""

    id: str
    predicate: Predicate
    assumptions: tuple[Predicate, ...] = ()
    action: str | None = None
    group: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    assignments: tuple[Assignment, ...] = ()
    action_source: SourceText | None = None
    """The cell of its action, if that is free text which may turn out to assign."""
    prose: tuple[str, ...] = ()
    """In a group that assigns: the parts of its action that do not."""


@dataclass(frozen=True, slots=True)
class TableHeader:
    """What a decision table says beside its rules, which are a group of requirements."""

    name: str
    place: Place
    policy: HitPolicy = HitPolicy.ANY
    layout: TableLayout | None = None
    blanks: Mapping[str, Value] = field(default_factory=dict)
    ranks: Mapping[str, int] = field(default_factory=dict)
    """By the id of each rule."""
