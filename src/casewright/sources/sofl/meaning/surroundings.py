"""The variables that an expression can use, which depend on where it stands."""

from collections.abc import Collection, Sequence

from casewright.core.expressions import Expr, Var
from casewright.core.types import Type
from casewright.sources.sofl.meaning.lattice import Typed
from casewright.sources.sofl.meaning.scopes import Scope
from casewright.sources.sofl.syntax.tree import Node


class Informal(Exception):
    """Something has no formal meaning, in a place where no variable can stand for it."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.node = node


class Surroundings:
    """Of a constant or a function, which have no variables."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.document = scope, scope.document

    def names(self) -> Collection[str]:
        return ()

    def variable(self, node: Node) -> Typed | None:
        if self.scope.find("stores", node.value):
            message = f"the store '{node.value}' cannot be used here"
            raise self.document.error(node.span, "type", message, "pass it to the function")
        return None

    def informal(self, node: Node, text: str, declared: Type, arguments: Sequence[Expr]) -> Typed:
        """A stand-in for prose, or for a call of a function that is not specified."""
        raise Informal(node)

    def undeclared(self, node: Node, declared: Type) -> Typed | None:
        raise Informal(node)

    def restrict(self, value: Typed, needed: Type) -> Typed:
        """The value, now that an operator is applied to it that takes only the type `needed`."""
        return value


class Stores(Surroundings):
    """Of an invariant."""

    def variable(self, node: Node) -> Typed | None:
        declared = self.scope.store_type(node.value) if node.form == "name" else None
        return Typed(Var(node.value), declared) if declared else None

    def undeclared(self, node: Node, declared: Type) -> Typed | None:
        return None
