"""The functions of a translation unit, reduced to what coverage is about.

Offsets count the bytes of a function's preprocessed text, which is held as Latin-1.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # `casewright cc` loads this package for each file, and needs no outline.
    from casewright.coverage.outline import Shape

Kind = Literal[
    "simple",
    "declaration",
    "exit call",
    "return",
    "goto",
    "asm goto",
    "break",
    "continue",
    "if",
    "switch",
    "while",
    "do",
    "for",
    "label",
    "case",
    "default",
    "fallthrough",
]
"""A declaration is a statement only if it does something. An exit call never returns."""
LABELS = ("label", "case", "default")
LOOPS = ("while", "do", "for")
JUMPS = ("return", "goto", "break", "continue", "exit call")
_STATIC = re.compile(r"(?<!\[)\bstatic\b")
_MOST_EAGER_CONDITIONS = 12
"""Each combination of their values takes a flag."""


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, other: Span) -> bool:
        return self.start <= other.start and other.end <= self.end


class Constant(NamedTuple):
    """An operand of a decision that is a constant expression."""

    span: Span
    value: bool


class Effects(NamedTuple):
    """What some code does that can keep it from finishing."""

    callees: frozenset[str] = frozenset()
    """An empty name stands for a pointer to a function, an `asm` or a statement expression."""
    may_fault: bool = False
    """Whether it follows a pointer or divides."""
    may_overflow: bool = False


_UNKNOWN_EFFECTS = Effects(frozenset([""]))


@dataclass(eq=False, slots=True)
class Decision:
    """A test, or any other `&&` or `||`. It has no conditions if all its operands are constant."""

    span: Span
    shape: Shape
    conditions: list[Span]
    constants: list[Constant]
    yields_operand: bool = False
    """Whether it is the `a` of GNU's `a ?: b`."""
    dead_by: Span | None = None
    """The constant test of a `?:` that never lets it run."""
    eager: bool = False
    """Whether its operators are `&` and `|`, which skip no condition."""

    @property
    def unmeasured(self) -> str | None:
        """Why it has no probes, if it has none."""
        if self.eager and len(self.conditions) > _MOST_EAGER_CONDITIONS:
            return f"`&` and `|` join more than {_MOST_EAGER_CONDITIONS} conditions"
        return None


@dataclass(eq=False, slots=True)
class Statement:
    """A statement. A label is one of its own, which ends at its colon."""

    kind: Kind
    span: Span
    """With its blocks, and the attributes or loop pragmas before it."""
    header: Span
    """Without those. For a `do`, it is the `while (...)` at the end."""
    blocks: list[Block]
    test: Decision | None
    """The test of an `if` or a loop."""
    decisions: list[Decision]
    """The others in its header, with those inside GNU's statement expressions."""
    target: int | None = None
    """For a `goto` that is not computed: where its label starts."""
    effects: Effects = _UNKNOWN_EFFECTS
    """Those of its header. They are not stored."""
    constant: int | None = None
    """For a `switch` on a constant expression: its value, as clang has it."""

    @property
    def counts(self) -> bool:
        """Whether it is part of statement coverage."""
        return self.kind not in (*LABELS, "fallthrough")

    @property
    def is_label(self) -> bool:
        return self.kind in LABELS

    @property
    def every_decision(self) -> list[Decision]:
        return [self.test, *self.decisions] if self.test else self.decisions

    @property
    def cases(self) -> list[Statement]:
        """The labels of a `switch`, wherever in its body they stand."""
        inside = self.blocks[0].walk(into_switches=False)
        return [statement for statement in inside if statement.kind in ("case", "default")]

    @property
    def has_default(self) -> bool:
        return any(label.kind == "default" for label in self.cases)


@dataclass(eq=False, slots=True)
class Block:
    """The body of a function, a branch, a loop or a `switch`. Braces inside it are dissolved."""

    span: Span
    statements: list[Statement]

    def walk(self, *, into_switches: bool = True) -> Iterator[Statement]:
        """Its statements and all those inside them, in the order of the text."""
        pending = self.statements[::-1]
        while pending:
            yield (statement := pending.pop())
            if into_switches or statement.kind != "switch":
                for block in reversed(statement.blocks):
                    pending += reversed(block.statements)


@dataclass(eq=False, slots=True, kw_only=True)
class Function:
    name: str
    file: str
    """As the preprocessor names it."""
    line: int
    """The line of that file at which `text` starts."""
    text: str
    """The definition, with the preprocessor's line markers."""
    body: Block
    indirect_targets: list[int]
    """Where the labels start that a computed `goto` or an `asm goto` can reach."""
    hidden_jumps: list[Statement]
    """Each `asm goto`, and each jump out of a statement expression."""
    calls_returning_twice: list[Span]
    """Each call of `setjmp`, `vfork` or the like."""
    unmeasured: str | None = None
    """Why it gets no probes. Its body is then empty."""

    @property
    def is_static(self) -> bool:
        """Whether its definition says so. No other unit can then replace it."""
        return bool(_STATIC.search(self.text, 0, self.body.span.start))

    @property
    def decisions(self) -> list[Decision]:
        return [decision for statement in self.body.walk() for decision in statement.every_decision]
