"""What the two encodings do differently: how they make unknown values, and how they count."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from casewright.core.expressions import Definition
from casewright.core.types import Type
from casewright.solve.smt.algebra import Algebra
from casewright.solve.smt.shapes import Family, Many, Row, Shape
from casewright.solve.smt.terms import Node, Term, Terms


class Unsupported(Exception):
    """This encoding has no way to say it."""


class Universe(Algebra, ABC):
    recursion: int
    """How many calls of one function may be open at once."""

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        self.facts: list[Term] = []
        """Of the variables and their types."""
        self.assumed: list[Term] = []
        self.path: Term = True
        """Where the expression that is being encoded is needed."""

    @abstractmethod
    def variable(self, name: str, declared: Type) -> Shape: ...

    @abstractmethod
    def assume(self, fact: Term) -> None:
        """Look only at inputs for which `fact` holds on this path, or raise `Unsupported`."""

    @abstractmethod
    def integers(self, low: Term, high: Term) -> Many: ...

    @abstractmethod
    def integer_row(self, low: Term, high: Term) -> Row: ...

    @abstractmethod
    def size(self, many: Many) -> Term:
        """Of a set."""

    @abstractmethod
    def choice(self, many: Many, context: Sequence[Node]) -> Shape:
        """An element of a set that has one."""

    @abstractmethod
    def ordered(self, pairs: Many) -> Row:
        """The second halves of pairs, in the order of the numbers that are their first halves."""

    @abstractmethod
    def beyond(self, function: Definition, context: Sequence[Node]) -> tuple[Term, Shape]:
        """Whether a call that is too deep to unfold is defined, and its value."""

    @abstractmethod
    def opaque(self, context: Sequence[Node]) -> tuple[Term, Term]:
        """Where a condition that is `Unsupported` is true, and where it is false."""

    def firsts(self, many: Many) -> list[Family]:
        """The families, those with variables first, each without the elements of earlier ones."""
        families = sorted(self.opened(many), key=lambda each: not each.variables)
        if many.distinct:
            return families
        repeats = (
            self.contains(Many("set", tuple(families[:at])), each.element)
            for at, each in enumerate(families)
        )
        return [
            each._replace(guard=self.t.and_(each.guard, self.t.not_(repeat)))
            for each, repeat in zip(families, repeats, strict=True)
        ]
