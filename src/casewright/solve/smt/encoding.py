"""The interface of the bounded and unbounded encodings: how each makes inputs, and counts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from casewright.core.expressions import Definition
from casewright.core.types import Type
from casewright.solve.smt import symbolic as sym
from casewright.solve.smt.symbolic import Guarded, SymSeq, SymSet, SymValue
from casewright.solve.smt.terms import Term, TermBuilder, TermNode
from casewright.solve.smt.value_operations import ValueOperations


class SmtEncoding(ValueOperations, ABC):
    """One way to represent collections, calls and choices as SMT terms."""

    max_recursion: int
    """How many calls of one function may be open at once."""

    def __init__(self, smt: TermBuilder) -> None:
        super().__init__(smt)
        self.facts: list[Term] = []
        """The axioms about the variables and their types."""
        self.assumed: list[Term] = []
        """What `assume` has added for the current query."""
        self.path: list[Term] = []
        """The conditions under which the expression that is being encoded is evaluated."""

    @abstractmethod
    def input_value(self, name: str, declared: Type) -> SymValue:
        """A new symbolic value for an input of this type."""

    @abstractmethod
    def assume(self, fact: Term) -> None:
        """Look only at inputs for which `fact` holds on this path, or raise `Unsupported`."""

    @abstractmethod
    def range_set(self, low: Term, high: Term) -> SymSet: ...

    @abstractmethod
    def range_sequence(self, low: Term, high: Term) -> SymSeq: ...

    @abstractmethod
    def size(self, collection: SymSet) -> Term:
        """The number of elements of a set."""

    @abstractmethod
    def some_element(self, collection: SymSet, context: Sequence[TermNode]) -> SymValue:
        """Some element of a set that is not empty."""

    @abstractmethod
    def sorted_sequence(self, pairs: SymSet) -> SymSeq:
        """The sequence of the pairs' second fields, in the order of the numbers in their first."""

    @abstractmethod
    def deep_call(self, function: Definition, context: Sequence[TermNode]) -> sym.PartialValue:
        """Whether a call that is too deep to unfold is defined, and its value."""

    @abstractmethod
    def unsupported_condition(self, context: Sequence[TermNode]) -> tuple[Term, Term]:
        """Where a condition that is `Unsupported` is true, and where it is false."""

    def distinct_members(self, collection: SymSet) -> list[Guarded]:
        """The members, those with variables first, each without the elements of earlier ones."""
        members = sorted(self.fresh_members(collection), key=lambda member: not member.variables)
        if collection.distinct:
            return members
        earlier = (SymSet("set", tuple(members[:count])) for count in range(len(members)))
        return [
            self.guarded(member, self.smt.not_(self.contains(before, member.element)))
            for member, before in zip(members, earlier, strict=True)
        ]
