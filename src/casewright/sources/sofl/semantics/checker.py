"""The base of the type checker: its context, and the checks that all forms of expression share."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from casewright.core import limits
from casewright.core.diagnostics import InputError, suggestion
from casewright.core.expressions import Apply, Expr, depth, walk
from casewright.core.types import NIL, MapOf, SeqOf, SetOf, Type, unnamed
from casewright.core.values import SeqValue, Symbol
from casewright.sources.sofl.semantics import signatures
from casewright.sources.sofl.semantics.environments import TypingEnvironment
from casewright.sources.sofl.semantics.scopes import ModuleScope
from casewright.sources.sofl.semantics.signatures import Signature, fitting_part
from casewright.sources.sofl.semantics.type_invariants import as_ancestor
from casewright.sources.sofl.semantics.type_lattice import ANY, BOOL, INT, REAL, Typed, comparable
from casewright.sources.sofl.syntax.tree import SoflNode

_JOINING = ("union", "inter", "diff", "conc", "override")
_ADVICE: dict[tuple[str, type], str] = {
    ("+", SeqOf): "join sequences and strings with conc(s, t)",
    ("+", SetOf): "join sets with union(a, b)",
    ("card", SeqOf): "the length of a sequence is len(s)",
    ("card", MapOf): "the size of a map is card(dom(m))",
    ("len", SetOf): "the size of a set is card(s)",
    ("inset", SeqOf): "write elems(s) for the elements of a sequence",
    ("inset", MapOf): "write dom(m) for the keys of a map",
}


@dataclass(frozen=True, slots=True)
class SoflChecker(ABC):
    """What the typing rules need of a checker. Its subclass picks the rule for each form."""

    scope: ModuleScope
    environment: TypingEnvironment
    names: Mapping[str, Typed] = field(default_factory=dict)
    """What each parameter, bound variable and name of a `let` stands for."""

    @abstractmethod
    def value(self, node: SoflNode, want: Type | None = None) -> Typed:
        """The typed expression. `want` is only a guide to the types of what is not declared."""

    def error(self, node: SoflNode, code: str, message: str, hint: str) -> InputError:
        return self.scope.document.error(node.span, code, message, hint)

    def depart(self, node: SoflNode, message: str) -> None:
        self.scope.document.depart(node.span, message)

    def quote(self, node: SoflNode) -> str:
        text = self.scope.document.quote(node.span)
        return f"`{text if len(text) <= 60 else text[:59] + '…'}`"

    def with_name(self, name: str, value: Typed) -> Self:
        """A checker in which the name stands for the value."""
        return replace(self, names={**self.names, name: value})

    def in_module(self, scope: ModuleScope) -> Self:
        """A checker for the top level of a module, where its constants and functions stand."""
        return type(self)(scope, TypingEnvironment(scope))

    def knows(self, name: str) -> bool:
        """Whether the name stands for a value."""
        declared = self.scope.names("constants", "stores")
        return name in self.names or name in self.environment.names() or name in declared

    def top_level(self, node: SoflNode, want: Type | None = BOOL) -> Typed:
        """An expression that is part of no other, typed and checked against the limits of size."""
        return self.require_within_limits(self.branch(node, want), node)

    def require_within_limits(self, typed: Typed, node: SoflNode) -> Typed:
        many = any(itertools.islice(walk(typed.expr), limits.EXPRESSION_NODES, None))
        if many or depth(typed.expr) > limits.NESTING:
            message = "the expression is too large, once each `let` is written out"
            raise self.error(node, "too-large", message, "move parts of it into functions")
        return typed

    def predicate(self, node: SoflNode) -> Expr:
        if node.form == "tuple":
            self.depart(node, "',' is read as 'and'")
            node = replace(node, form="and")
        if node.form == "literal" and isinstance(node.value, SeqValue):
            node = replace(node, form="prose", value=node.value.text)
        return replace(self.operand(node, BOOL).expr, span=node.span)

    def operand(
        self, node: SoflNode, wanted: Type, operator: str = "", hint: Type | None = None
    ) -> Typed:
        """An operand of type `wanted`, cast with `as` if it may be another member of a union."""
        typed = self.value(node, hint or {REAL: INT, ANY: None}.get(wanted, wanted))
        expr, actual = self.environment.restrict(typed, wanted)
        if not (part := fitting_part(actual, wanted)):
            needed = signatures.describe_type(wanted)
            message = f"{self.quote(node)} is of type {actual}, but {needed} is needed"
            kind = type(unnamed(actual))
            advice = _ADVICE.get((operator.replace("notin", "inset"), kind))
            raise self.error(node, "type", message, advice or "check the operator and its operands")
        return Typed(expr if part[1] else Apply("as", (expr,), part[0]), part[0])

    def matching(self, node: SoflNode, other: Type) -> Typed:
        """A typed value that is to be compared with one of `other`, or to be used as one."""
        typed = as_ancestor(self.value(node, other), other)
        self.require_comparable(node, typed.type, other)
        return typed

    def require_comparable(self, node: SoflNode, actual: Type, other: Type) -> None:
        if not (comparable(actual, other) or NIL in (actual, other)):
            message = f"{self.quote(node)} mixes the types {actual} and {other}"
            hint = "use values of one type"
            if isinstance(node.value, Symbol) and (values := signatures.symbols_of(other)):
                message = f"<{node.value}> is not a value of {other}"
                hint = suggestion(node.value, values)
            raise self.error(node, "type", message, hint)

    def branch(self, node: SoflNode, want: Type | None) -> Typed:
        """A predicate if a Boolean is wanted, or else a value."""
        return Typed(self.predicate(node), BOOL) if want == BOOL else self.value(node, want)

    def is_unknown(self, node: SoflNode) -> bool:
        """Whether it is undeclared, so that its type has to come from what it is compared with."""
        if node.form == "apply" and node.parts[0].form == "name":
            name = node.parts[0].value
            built_in = name in (*signatures.FUNCTIONS, "modify") or name.startswith(("mk_", "is_"))
            return not (built_in or self.knows(name) or self.scope.find("functions", name))
        return node.form == "name" and not self.knows(node.value)

    def operation(
        self, node: SoflNode, name: str, signature: Signature, operands: Sequence[SoflNode]
    ) -> Typed:
        """A built-in operator applied to operands, which are checked against its signature."""
        if len(operands) != len(signature.takes):
            message = f"{name} takes {len(signature.takes)}, but is given {len(operands)}"
            raise self.error(node, "type", message, "count the arguments")
        pairs = [*zip(operands, signature.takes, strict=True)]
        typed = [self.operand(*pair, name) for pair in pairs]
        if name == "**":
            typed[1] = self.environment.restrict(typed[1], INT)
        for index, (operand, wanted) in enumerate(pairs if name in _JOINING else ()):
            if operand.form in ("set", "seq", "map"):  # Its items may inherit from the others.
                typed[index] = self.operand(operand, wanted, name, typed[1 - index].type)
        return self.combined(node, name, signature, typed)

    def combined(
        self, node: SoflNode, name: Any, signature: Signature, typed: Sequence[Typed]
    ) -> Typed:
        """An operator applied to operands that are typed already."""
        exprs, types = zip(*typed, strict=True)
        if signature.compares:
            self.require_comparable(node, *signature.compares(*types))
        gives = signature.gives(*types) if callable(signature.gives) else signature.gives
        return Typed(Apply(name, exprs), gives)
