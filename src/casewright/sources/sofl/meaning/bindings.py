"""Quantifiers, comprehensions and choices. Each of their variables gets a finite domain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from casewright.core.expressions import (
    TRUE,
    Binder,
    Binding,
    Bound,
    Compare,
    Expr,
    Gate,
    Not,
    Operation,
    conjunction,
    unbound_in,
)
from casewright.core.types import MapOf, SeqOf, SetOf, Type, unnamed
from casewright.sources.sofl.finite_domains import confined, negated
from casewright.sources.sofl.meaning.applications import as_ancestor, is_of_type
from casewright.sources.sofl.meaning.lattice import ANY, BOOL, INT, REAL, Typed, is_integral
from casewright.sources.sofl.meaning.narrowing import narrowing
from casewright.sources.sofl.meaning.operators import OPERATORS, SEQ, SET, element, fitting
from casewright.sources.sofl.syntax.tree import Node

if TYPE_CHECKING:
    from casewright.sources.sofl.meaning.expressions import Checker


def _names_type(checker: Checker, node: Node) -> bool:
    return not (node.form == "name" and checker.knows(node.value)) and checker.scope.is_type(node)


def _declare(checker: Checker, nodes: Sequence[Node]) -> tuple[Checker, list[Binder], Expr]:
    """The checker for the body, the binders, and what the invariants of their types ask."""
    binders, narrowed = [], []
    for node in nodes:
        name, domain = node.value, node.parts[0]
        outer = {used for typed in checker.names.values() for used in unbound_in(typed.expr)}
        while checker.knows(name) or name in outer:
            name += "'"
        if _names_type(checker, domain):
            declared = checker.scope.type(domain)
            binders.append(Binder(name, type=declared))
            narrowed.append(narrowing(Bound(name), declared, checker.scope))
        else:
            expr, collection = _domain(checker, domain)
            declared = element(collection)
            binders.append(Binder(name, expr))
        # The second entry keeps the name taken, even if an inner `let` hides the first.
        checker = checker.having(node.value, meaning := Typed(Bound(name), declared)).having(
            f" {name}", meaning
        )
    return checker, binders, conjunction(*narrowed)


def _domain(checker: Checker, node: Node) -> Typed:
    typed = checker.value(node, SET)
    if fitting(typed.type, SEQ) and not fitting(typed.type, SET):
        checker.scope.document.depart(node.span, "a sequence as a domain is read as its elems")
        expr, sequence = checker.narrowed(node, SEQ)
        return Typed(Operation("elems", (expr,)), SetOf(element(sequence)))
    return checker.narrowed(node, SET, "inset")


def _finite(
    checker: Checker, node: Node, binders: Sequence[Binder], fact: Expr
) -> tuple[Binder, ...]:
    found, loose = confined(binders, fact)
    for binder in loose:
        message = f"'{binder.name}' runs over all of {binder.type}, and nothing confines it"
        hint = "give it a set as its domain, or bounds on both sides"
        raise checker.error(node, "unsupported", message, hint)
    return (*found,)


def binding(checker: Checker, node: Node, want: Type | None) -> Typed:
    if node.form == "comprehension":
        return _comprehension(checker, node)
    if node.form == "choose":
        condition, body, binder = node.parts
        variable = Node("name", (), binder.value, binder.span)
        among = _comprehension(
            checker, replace(node, parts=(condition, variable, binder), value="set")
        )
        chosen = Typed(Operation("get", (among.expr,)), element(among.type))
        return checker.having(binder.value, chosen).branch(body, want)
    kind: Any = node.form
    inner, binders, narrowed = _declare(checker, node.parts[1:])
    body_expr = inner.predicate(node.parts[0])
    if kind == "forall":
        whole = body_expr if narrowed == TRUE else Gate("implies", (narrowed, body_expr))
    else:
        whole = conjunction(narrowed, body_expr)
    finite = _finite(checker, node, binders, negated(whole) if kind == "forall" else whole)
    return Typed(Binding(kind, finite, whole), BOOL)


def _implicit_binders(checker: Checker, node: Node) -> list[Node]:
    """In `{e | P}`, the undeclared names of `e` are bound, by `x inset D` or else as numbers."""
    condition, result = node.parts
    callees = {part.parts[0].value for part in result.walk() if part.form == "apply"}
    facts = condition.parts if condition.form == "and" else (condition,)
    domains = {
        fact.parts[0].value: fact.parts[1]
        for fact in reversed(facts)
        if fact.form == "inset" and fact.parts[0].form == "name"
    }
    names = {
        part.value: part.span
        for part in result.walk()
        if part.form == "name" and part.value not in callees
    }
    return [
        Node(
            "binder",
            (domains.get(name, Node("name", (), _kind(checker, condition, name), span)),),
            name,
            span,
        )
        for name, span in names.items()
        if not checker.knows(name)
    ]


def _kind(checker: Checker, condition: Node, name: str) -> str:
    """`int`, unless the condition takes a value for `name` from reals."""
    facts = [(fact, *fact.parts) for fact in condition.walk() if fact.form in ("inset", "=")]
    for relation, left, right in [
        *facts,
        *((fact, b, a) for fact, a, b in facts if fact.form == "="),
    ]:
        if left.form == "name" and left.value == name and all(map(checker.knows, right.names())):
            own = checker.value(right).type
            own = (
                element(own)
                if relation.form == "inset" and isinstance(unnamed(own), SetOf)
                else own
            )
            if fitting(own, REAL) and not is_integral(own) and own != ANY:
                return "real"
    return "int"


def _parts(checker: Checker, node: Node) -> tuple[Checker, list[Binder], Expr, list[Typed]]:
    condition, result, *written = node.parts
    inner, binders, narrowed = _declare(checker, written or _implicit_binders(checker, node))
    is_map = node.value == "set" and result.form == "maplet"
    results = [*map(inner.value, result.parts if is_map else [result])]
    return inner, binders, conjunction(narrowed, inner.predicate(condition)), results


def _comprehension(checker: Checker, node: Node) -> Typed:
    inner, binders, condition, results = _parts(checker, node)
    exprs, types = zip(*results, strict=True)
    finite = _finite(checker, node, binders, condition)
    if node.value == "set":
        kind: Any = "map" if types[1:] else "set"
        return Typed(
            Binding(kind, finite, condition, exprs), MapOf(*types) if types[1:] else SetOf(*types)
        )
    if len(finite) != 1 or not (
        (part := fitting(inner.names[f" {finite[0].name}"].type, REAL)) and part[1]
    ):
        message = "a sequence needs one variable, a number, to put its elements in order"
        raise checker.error(node, "type", message, "write [s(i) | i: inds(s) & P]")
    return Typed(Binding("seq", finite, condition, exprs), SeqOf(*types))


def membership(checker: Checker, node: Node) -> Typed:
    """Ranges, types and infinite sets are tested without being listed."""
    left, right = node.parts
    if checker.is_unknown(left) and not _names_type(checker, right):
        item = checker.value(left, element(checker.narrowed(right, SET, "inset").type))
    else:
        item = checker.value(left, INT if checker.is_unknown(left) else None)
    test: Expr | None = None
    if _names_type(checker, right):
        test = is_of_type(checker, item, checker.scope.type(right)).expr
    elif right.form == "set range":
        checker.require_comparable(node, item.type, INT)
        test = Operation(
            "between", (item.expr, *(checker.narrowed(part, INT).expr for part in right.parts))
        )
    elif right.form == "comprehension" and right.value == "set":
        _, binders, condition, results = _parts(checker, right)
        if confined(binders, condition)[1] and len(results) == 1:
            fact = conjunction(Compare("=", results[0].expr, item.expr), condition)
            test = Binding("exists", _finite(checker, right, binders, fact), fact)
    if test:
        return Typed(test if node.form == "inset" else Not(test), BOOL)
    among = checker.narrowed(right, SET, "inset", SetOf(item.type))
    item = as_ancestor(item, element(among.type))
    for member in right.parts if right.form == "set" else ():
        checker.matching(member, item.type)
    return checker.combined(node, node.form, OPERATORS[node.form], [item, among])
