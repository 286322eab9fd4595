"""Typing environments: the variables that an expression can use, depending on where it stands."""

from collections.abc import Collection, Sequence

from casewright.core.expressions import Expr, Var
from casewright.core.types import Type
from casewright.sources.sofl.semantics.scopes import ModuleScope
from casewright.sources.sofl.semantics.type_lattice import Typed
from casewright.sources.sofl.syntax.tree import SoflNode


class NotFormal(Exception):
    """Something has no formal meaning, in a place where no variable can stand for it."""

    def __init__(self, node: SoflNode) -> None:
        super().__init__(node)
        self.node = node


class TypingEnvironment:
    """The environment of a constant or a function, which has no variables; the base of others."""

    def __init__(self, scope: ModuleScope) -> None:
        self.scope, self.document = scope, scope.document

    def names(self) -> Collection[str]:
        return ()

    def variable(self, node: SoflNode) -> Typed | None:
        """The variable that a name refers to, or None if it refers to none."""
        if self.scope.find("stores", node.value):
            message = f"the store '{node.value}' cannot be used here"
            raise self.document.error(node.span, "type", message, "pass it to the function")
        return None

    def informal(
        self, node: SoflNode, text: str, declared: Type, arguments: Sequence[Expr]
    ) -> Typed:
        """A stand-in for prose, or for a call of a function that is not specified."""
        raise NotFormal(node)

    def undeclared(self, node: SoflNode, declared: Type) -> Typed | None:
        """A new variable for a name that is not declared, or None if that is an error."""
        raise NotFormal(node)

    def restrict(self, value: Typed, needed: Type) -> Typed:
        """The value, now that an operator is applied to it that takes only the type `needed`."""
        return value


class InvariantEnvironment(TypingEnvironment):
    """The environment of an invariant, whose variables are the stores."""

    def variable(self, node: SoflNode) -> Typed | None:
        declared = self.scope.store_type(node.value) if node.form == "name" else None
        return Typed(Var(node.value), declared) if declared else None

    def undeclared(self, node: SoflNode, declared: Type) -> Typed | None:
        return None
