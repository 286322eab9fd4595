"""Types an expression. Where a value may be of another member of a union, `as` narrows it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from casewright.core import limits
from casewright.core.diagnostics import InputError, closest, suggestion
from casewright.core.expressions import (
    UNDEFINED,
    Apply,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Not,
    Operation,
    depth,
    disjunction,
    walk,
)
from casewright.core.types import NIL, NOTHING, MapOf, SeqOf, SetOf, Type, unnamed
from casewright.core.values import SeqValue, Symbol
from casewright.sources.sofl.meaning import applications, bindings, definitions, operators
from casewright.sources.sofl.meaning.lattice import (
    ANY,
    BOOL,
    INT,
    REAL,
    Typed,
    comparable,
    join,
    type_of_literal,
)
from casewright.sources.sofl.meaning.operators import (
    ARITHMETIC,
    OPERATORS,
    Signature,
    element,
    fitting,
)
from casewright.sources.sofl.meaning.scopes import Scope
from casewright.sources.sofl.meaning.surroundings import Surroundings
from casewright.sources.sofl.syntax.tree import Node

_CONNECTIVES: dict[str, Any] = {"and": "and", "or": "or", "=>": "implies", "<=>": "iff"}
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
class Checker:
    scope: Scope
    around: Surroundings
    names: Mapping[str, Typed] = field(default_factory=dict)
    """Parameters, bound variables, and what `let` stands for."""

    def error(self, node: Node, code: str, message: str, hint: str) -> InputError:
        return self.scope.document.error(node.span, code, message, hint)

    def quote(self, node: Node) -> str:
        text = self.scope.document.quote(node.span)
        return f"`{text if len(text) <= 60 else text[:59] + '…'}`"

    def having(self, name: str, meaning: Typed) -> Checker:
        return replace(self, names={**self.names, name: meaning})

    def knows(self, name: str) -> bool:
        """Whether the name stands for a value."""
        declared = self.scope.names("constants", "stores")
        return name in self.names or name in self.around.names() or name in declared

    def whole(self, node: Node, want: Type | None = BOOL) -> Typed:
        """An expression that is part of no other."""
        typed = Typed(self.predicate(node), BOOL) if want == BOOL else self.value(node, want)
        return self.within_limits(typed, node)

    def within_limits(self, typed: Typed, node: Node) -> Typed:
        many = any(itertools.islice(walk(typed.expr), limits.EXPRESSION_NODES, None))
        if many or depth(typed.expr) > limits.NESTING:
            message = "the expression is too large, once each `let` is written out"
            raise self.error(node, "too-large", message, "move parts of it into functions")
        return typed

    def predicate(self, node: Node) -> Expr:
        if node.form == "tuple":
            self.scope.document.depart(node.span, "',' is read as 'and'")
            node = replace(node, form="and")
        if node.form == "literal" and isinstance(node.value, SeqValue):
            node = replace(node, form="prose", value=node.value.text)
        return replace(self.narrowed(node, BOOL).expr, span=node.span)

    def narrowed(
        self, node: Node, wanted: Type, operator: str = "", hint: Type | None = None
    ) -> Typed:
        typed = self.value(node, hint or {REAL: INT, ANY: None}.get(wanted, wanted))
        expr, actual = self.around.restrict(typed, wanted)
        if not (part := fitting(actual, wanted)):
            needed = operators.describe(wanted)
            message = f"{self.quote(node)} is of type {actual}, but {needed} is needed"
            kind = type(unnamed(actual))
            advice = _ADVICE.get((operator.replace("notin", "inset"), kind))
            raise self.error(node, "type", message, advice or "check the operator and its operands")
        return Typed(expr if part[1] else Operation("as", (expr,), part[0]), part[0])

    def matching(self, node: Node, other: Type) -> Typed:
        """A value that is to be compared with one of `other`, or to be used as one."""
        typed = applications.as_ancestor(self.value(node, other), other)
        self.require_comparable(node, typed.type, other)
        return typed

    def require_comparable(self, node: Node, own: Type, other: Type) -> None:
        if not (comparable(own, other) or NIL in (own, other)):
            message, hint = (
                f"{self.quote(node)} mixes the types {own} and {other}",
                "use values of one type",
            )
            if isinstance(node.value, Symbol) and (values := operators.symbols_of(other)):
                message, hint = (
                    f"<{node.value}> is not a value of {other}",
                    suggestion(node.value, values),
                )
            raise self.error(node, "type", message, hint)

    def value(self, node: Node, want: Type | None = None) -> Typed:
        """`want` is only a guide to the types of what is not declared."""
        match node:
            case Node("literal"):
                return Typed(Const(node.value), type_of_literal(node.value))
            case Node("name" | "initial"):
                return self._name(node, want)
            case Node("prose"):
                return self.around.informal(node, node.value, BOOL, ())
            case Node("not", (operand,)):
                return Typed(Not(self.predicate(operand)), BOOL)
            case Node(form, operands) if form in _CONNECTIVES:
                return Typed(Gate(_CONNECTIVES[form], (*map(self.predicate, operands),)), BOOL)
            case Node("=" | "<>" | "<" | "<=" | ">" | ">=", (left, right)):
                return Typed(self._comparison(node.form, left, right), BOOL)
            case Node("inset" | "notin"):
                return bindings.membership(self, node)
            case Node(form, operands) if signature := (ARITHMETIC | OPERATORS).get(form):
                return self.operation(node, form, signature, operands)
            case Node("set" | "seq" | "map"):
                return self._display(node, want)
            case Node("apply" | "field" | "tuple"):
                return applications.applied(self, node, want)
            case Node("forall" | "exists" | "exists!" | "comprehension" | "choose"):
                return bindings.binding(self, node, want)
            case Node("let", (bound, body)):
                inner = self.having(node.value, self.within_limits(self.value(bound), bound))
                return inner.branch(body, want)
            case Node("if", (test, then, otherwise)):
                return self._choice([(self.predicate(test), then)], otherwise, want)
            case Node("case"):
                return self._case(node, want)
        raise self.error(
            node,
            "syntax",
            f"{self.quote(node)} is not a value",
            "'->' belongs in a map or in modify",
        )

    def branch(self, node: Node, want: Type | None) -> Typed:
        return Typed(self.predicate(node), BOOL) if want == BOOL else self.value(node, want)

    def _name(self, node: Node, want: Type | None) -> Typed:
        name, scope = node.value, self.scope
        if node.form == "name" and name in self.names:
            return self.names[name]
        if found := self.around.variable(node) or (
            node.form == "name" and definitions.constant(scope, node)
        ):
            return found
        if node.form == "initial":
            message, hint = (
                f"'{name}' is not a store here, and so has no initial value",
                "leave out the '~'",
            )
            raise self.error(node, "unknown-name", message, hint)
        if name == "undefined":
            return Typed(UNDEFINED, NOTHING)
        if name in scope.symbols() or name in operators.symbols_of(want or NOTHING):
            scope.document.depart(node.span, "an enumeration's values are written in < >")
            return Typed(Const(Symbol(name)), type_of_literal(Symbol(name)))
        known = [*self.names, *self.around.names(), *scope.names("constants", "stores")]
        slip = closest(name, known, likeness=0.75)
        if not slip and want and (guess := self.around.undeclared(node, operators.settled(want))):
            return guess
        hint = f"did you mean '{slip}'?" if slip else "declare it, or mend its spelling"
        raise self.error(node, "unknown-name", f"'{name}' is not declared", hint)

    def is_unknown(self, node: Node) -> bool:
        """Whether its type has to come from what it is compared with."""
        if node.form == "apply" and node.parts[0].form == "name":
            return applications.is_undeclared(self, node.parts[0].value)
        return node.form == "name" and not self.knows(node.value)

    def _comparison(self, sign: str, left: Node, right: Node) -> Expr:
        relation: Any = "!=" if sign == "<>" else sign
        if sign not in ("=", "<>"):
            low, high = (self.narrowed(side, REAL).expr for side in (left, right))
            return Compare(relation, low, high, numeric=True)
        if self.is_unknown(left) or left.form == "literal":
            two = self.value(right, type_of_literal(left.value) if left.form == "literal" else None)
            one = self.matching(left, two.type)
        else:
            one = self.value(left)
            two = self.matching(right, one.type)
        numeric = all(
            (part := fitting(side.type, REAL)) and part[1] and side.type != NOTHING
            for side in (one, two)
        )
        return Compare(relation, one.expr, two.expr, numeric=numeric)

    def operation(
        self, node: Node, name: str, signature: Signature, operands: Sequence[Node]
    ) -> Typed:
        if len(operands) != len(signature.takes):
            message = f"{name} takes {len(signature.takes)}, but is given {len(operands)}"
            raise self.error(node, "type", message, "count the arguments")
        pairs = [*zip(operands, signature.takes, strict=True)]
        typed = [self.narrowed(*pair, name) for pair in pairs]
        if name == "**":
            typed[1] = self.around.restrict(typed[1], INT)
        for at, (operand, wanted) in enumerate(pairs if name in _JOINING else ()):
            if operand.form in ("set", "seq", "map"):  # Its items may inherit from the others.
                typed[at] = self.narrowed(operand, wanted, name, typed[1 - at].type)
        return self.combined(node, name, signature, typed)

    def combined(
        self, node: Node, name: Any, signature: Signature, typed: Sequence[Typed]
    ) -> Typed:
        exprs, types = zip(*typed, strict=True)
        if signature.compares:
            self.require_comparable(node, *signature.compares(*types))
        gives = signature.gives(*types) if callable(signature.gives) else signature.gives
        return Typed(Apply(name, exprs), gives)

    def _display(self, node: Node, want: Type | None) -> Typed:
        if node.form != "map":
            inner = element(want or NOTHING)
            items = [self.value(part, None if inner == NOTHING else inner) for part in node.parts]
            items = [applications.as_ancestor(item, inner) for item in items]
            kind: Callable[[Type], Type] = SetOf if node.form == "set" else SeqOf
            return Typed(
                Operation(
                    "set" if node.form == "set" else "seq", (*(item.expr for item in items),)
                ),
                kind(join(item.type for item in items)),
            )
        for odd in (part for part in node.parts if part.form != "maplet"):
            raise self.error(
                odd, "syntax", f"{self.quote(odd)} has no value in the map", "write key -> value"
            )
        sides = [self.value(side) for part in node.parts for side in part.parts]
        if isinstance(whole := unnamed(want or NOTHING), MapOf):
            sides[1::2] = [applications.as_ancestor(side, whole.value) for side in sides[1::2]]
        keys, values = (join(side.type for side in sides[at::2]) for at in (0, 1))
        return Typed(Operation("map", (*(side.expr for side in sides),)), MapOf(keys, values))

    def _case(self, node: Node, want: Type | None) -> Typed:
        subject, *arms = node.parts
        default = None if arms[-1].parts[1:] else arms.pop().parts[0]
        tests = [
            (
                disjunction(*(self._comparison("=", subject, part) for part in arm.parts[1:])),
                arm.parts[0],
            )
            for arm in arms
        ]
        return self._choice(tests, default, want)

    def _choice(
        self, tests: Sequence[tuple[Expr, Node]], default: Node | None, want: Type | None
    ) -> Typed:
        branches = [(test, self.branch(result, want)) for test, result in tests]
        expr, declared = self.branch(default, want) if default else (UNDEFINED, NOTHING)
        for test, branch in reversed(branches):
            expr, declared = Conditional(test, branch.expr, expr), join([branch.type, declared])
        return Typed(expr, declared)
