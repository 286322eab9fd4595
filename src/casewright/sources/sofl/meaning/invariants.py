"""Sorts a module's invariants into those of types and those of the state."""

import contextlib
import re
from dataclasses import dataclass, field

from casewright.core.expressions import TRUE, Bound, Definition, Expr, conjuncts, names_in
from casewright.sources.sofl.meaning.expressions import Checker
from casewright.sources.sofl.meaning.lattice import BOOL, Typed
from casewright.sources.sofl.meaning.scopes import Scope, Spoilt
from casewright.sources.sofl.meaning.surroundings import Informal, Stores
from casewright.sources.sofl.syntax.tree import Declaration, Node


@dataclass(slots=True)
class StateInvariants:
    facts: list[Expr] = field(default_factory=list)
    spoilt: set[str] = field(default_factory=set)
    """The stores that an invariant with an error may be about."""
    informal: bool = False


def _narrowed_type(scope: Scope, body: Node | None) -> Node | None:
    """The binder, if this is `forall[x: T] | P` for a named type and `P` is about no store."""
    if not body or body.form != "forall" or len(body.parts) != 2:
        return None
    binder, about = body.parts[1], body.names() - {body.parts[1].value}
    return (
        binder
        if scope.find("types", binder.parts[0]) and about.isdisjoint(scope.names("stores"))
        else None
    )


def declare_narrowings(scope: Scope) -> None:
    """Before any invariant is read, since one type's can speak of another type."""
    for invariant in scope.module.invariants:
        with contextlib.suppress(Spoilt):
            if binder := _narrowed_type(scope, invariant.body):
                declared = scope.type(binder.parts[0])
                definition = Definition(f"is_{declared}", {binder.value: declared}, BOOL)
                definition.body = TRUE
                is_own = (
                    binder.parts[0].form == "name" and binder.parts[0].value in scope.own["types"]
                )
                narrowings = scope.specification.narrowings.setdefault(declared, [])
                narrowings.append((definition, None if is_own else scope))
                scope.specification.meanings[id(invariant)] = definition


def read_invariants(scope: Scope, found: StateInvariants, *, of_types: bool) -> None:
    """Those of types are read first, in every module, because the others can rest on them."""
    for invariant in scope.module.invariants:
        binder = _narrowed_type(scope, invariant.body)
        if of_types == bool(binder or not invariant.body):
            _read(scope, invariant, binder, found)
    module = scope.module
    for unread in (
        item for item in (*module.constants, *module.types, *module.stores) if not item.body
    ):
        # It may be an invariant under a misspelt heading.
        found.spoilt.update(re.findall(r"\w+", scope.document.quote(unread.span))[1:])


def _read(
    scope: Scope, invariant: Declaration, binder: Node | None, found: StateInvariants
) -> None:
    checker, body = Checker(scope, Stores(scope)), invariant.body

    def narrow(body: Node, binder: Node) -> None:
        inner = checker.having(
            binder.value, Typed(Bound(binder.value), scope.type(binder.parts[0]))
        )
        scope.specification.meanings[id(invariant)].body = inner.whole(body.parts[0]).expr

    def read(body: Node) -> None:
        try:
            if binder:
                narrow(body, binder)
            else:
                found.facts += conjuncts(checker.whole(body).expr)
        except Informal as informal:
            message = "this invariant is not formal, and is neither assumed nor checked"
            scope.document.warn(informal.node.span, "informal", message, "write it as a formula")
            found.informal = True

    with contextlib.suppress(Spoilt):
        if body:
            return scope.guarded("the invariant", invariant.span, lambda: read(body))
    words = re.findall(r"\w+", scope.document.quote(invariant.span))
    if words[:1] == ["forall"] and words[2:] and words[2] in scope.names("types"):
        scope.specification.spoilt_types.add(words[2])
    found.spoilt.update(words)
    return None


def linked(stores: set[str], facts: list[Expr]) -> tuple[set[str], list[Expr]]:
    """The stores and the invariants that a chain of invariants ties to `stores`."""
    while True:
        tied = [
            fact for fact in facts if not names_in(fact) or not stores.isdisjoint(names_in(fact))
        ]
        if stores >= (reached := {*names_in(*tied)}):
            return stores, tied
        stores = stores | reached
