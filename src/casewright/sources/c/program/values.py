"""What the lowering of one kind of construct needs for the expressions inside it."""

from typing import Protocol

from casewright.sources.c.program.instructions import Expression, Load
from casewright.sources.c.syntax.libclang import Node


class Values(Protocol):
    def value(self, node: Node) -> Expression:
        """Emit the effects of an expression, and return what is left of it.

        Its loads have not happened yet, so the next instruction must use it, or save it.
        """

    def discard(self, node: Node) -> None:
        """Evaluate an expression for its effects."""

    def constant(self, node: Node) -> Expression:
        """The value to which clang folds an expression."""

    def initialise(self, place: Load, node: Node) -> None:
        """Give a new object its first value."""
